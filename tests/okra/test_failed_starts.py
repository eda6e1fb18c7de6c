"""However Python fails to start, a library says why once, in one line, and the host lives on."""

import os
import shutil
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from commands import output, run

from lanewise import built
from lanewise.api.okra import sdk

MINOR = sys.version_info.minor
LIBPYTHON = f"libpython3.{MINOR}.so.1.0"


@pytest.fixture
def reason(okra_host):
    """Runs the host, and gives what it was told."""

    def find(library=sdk.LIBRARY, **variables):
        result = run(okra_host, "python_cannot_start", LD_LIBRARY_PATH=library.parent, **variables)
        assert result.returncode == 0, result
        last_error, done = result.stdout.splitlines()
        assert (result.stderr, done) == (f"lanewise: cannot start: {last_error}\n", "done")
        return last_error

    return find


def fake_python(prefix, minor=MINOR):
    for folder in "bin", "lib":
        (prefix / folder).mkdir()
    (prefix / f"bin/python3.{minor}").touch()
    return prefix / f"bin/python3.{minor}"


def misplaced_library(package):
    (package / "_built").mkdir(parents=True)
    return Path(shutil.copy(sdk.LIBRARY, package / "_built"))


def test_two_libraries_say_it_once_between_them(reason):
    assert reason(LANEWISE_PYTHON="/nowhere", ALSO_OPENCL=1).startswith("/nowhere is not a Python")


def test_a_line_break_in_the_reason(reason):
    assert reason(LANEWISE_PYTHON="/no\nwhere").startswith("/no where is not")


def test_no_python_is_found(reason, tmp_path):
    assert "name it in LANEWISE_PYTHON" in reason(misplaced_library(tmp_path / "a/b/c/lanewise"))


def test_the_library_was_copied_away(reason, tmp_path):
    assert "use a symbolic link" in reason(Path(shutil.copy(sdk.LIBRARY, tmp_path)))


def test_python_is_too_old(reason, tmp_path):
    assert reason(LANEWISE_PYTHON=fake_python(tmp_path, 9)).endswith("not Python 3.11 or newer")


def test_the_host_has_an_old_python_of_its_own(reason, tmp_path):
    (tmp_path / "old.c").write_text("int Py_IsInitialized(void) { return 1; }")
    output("gcc", "-shared", "-fPIC", "old.c", "-o", "old.so", cwd=tmp_path)
    said = reason(LD_PRELOAD=tmp_path / "old.so")
    assert said == "this program's Python is not Python 3.11 or newer"


def test_libpython_is_missing_or_damaged(reason, tmp_path):
    python = fake_python(tmp_path)
    assert "No such file" in reason(LANEWISE_PYTHON=python)
    (tmp_path / "lib" / LIBPYTHON).write_bytes(bytes(999))
    assert "invalid ELF header" in reason(LANEWISE_PYTHON=python)


def test_the_standard_library_is_missing(reason, tmp_path):
    python = fake_python(tmp_path)
    (tmp_path / "lib" / LIBPYTHON).symlink_to(Path(sysconfig.get_config_var("LIBDIR"), LIBPYTHON))
    assert "standard library" in reason(LANEWISE_PYTHON=python)


@pytest.mark.parametrize(
    ("package", "expected"),
    [
        (None, "No module named 'lanewise'"),
        ("raise RuntimeError('two\\nlines')", "two lines"),
        ("raise MemoryError", "MemoryError()"),
        ("raise SystemExit(3)", "3"),
        ("__version__ = '0.0'", "but this Python has lanewise 0.0"),
    ],
)
def test_lanewise_cannot_be_imported(reason, tmp_path, package, expected):
    venv.create(tmp_path / "bare", symlinks=True)
    folder = tmp_path / "site/lanewise"
    library = misplaced_library(folder if package else tmp_path / "site/renamed")
    if package:
        (folder / "__init__.py").write_text(package)
        os.symlink(built.__file__, folder / "built.py")
    assert expected in reason(library, LANEWISE_PYTHON=tmp_path / "bare/bin/python")
