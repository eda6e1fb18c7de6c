"""Installs outside the checkout. Dependencies are linked from this environment, not downloaded."""

import shutil
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from commands import output
from hosts.support import assert_done

ROOT = Path(__file__).parents[2]
SITE = f"lib/python3.{sys.version_info.minor}/site-packages"
BUILD_LIMIT_S = 900

# The wheel is built once, so its tests share a process under `pytest -n`.
pytestmark = pytest.mark.xdist_group("installation")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the working tree as it is now, without what git ignores."""
    folder = tmp_path_factory.mktemp("repository")
    names = output("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).split("\0")
    for name in filter(lambda name: (ROOT / name).is_file(), names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for command in ("init",), ("add", "."), (*author, "commit", "--no-gpg-sign", "-m", "All"):
        output("git", *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """Built from the sdist, with no compiler on the path."""
    folder = tmp_path_factory.mktemp("dist")
    command = (sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, repository)
    output(*command, PATH=folder, timeout=BUILD_LIMIT_S)
    (file,) = folder.glob("*.whl")
    return file


def link_dependencies(site):
    site.mkdir(parents=True, exist_ok=True)
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if entry.name == "pyopencl":  # The wheel puts a file in here.
            shutil.copytree(entry, site / entry.name, ignore=shutil.ignore_patterns("*.icd"))
        elif "lanewise" not in entry.name and entry.suffix != ".pth" and entry.stem != "pyopencl":
            (site / entry.name).symlink_to(entry)


def install(python, *arguments, **variables):
    options = ("--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir")
    output(python, "-m", "pip", "install", *options, *arguments, timeout=BUILD_LIMIT_S, **variables)


def check_installation(prefix, python, c_host, **variables):
    nowhere = {"cwd": prefix, "OCL_ICD_VENDORS": prefix, "LANG": "C", "LC_ALL": None} | variables
    lanewise = prefix / "bin/lanewise"
    assert output(lanewise, "demo", **nowhere).count(" correct ") == 3
    report = output(lanewise, "run", "--", "clinfo", **nowhere)
    assert "lanewise" in report
    assert ": error " not in report
    script = "import pyopencl; print(*[p.name for p in pyopencl.get_platforms()])"
    assert output(python, "-c", script, **nowhere) == "lanewise\n"
    # Registered, the library has only its own location by which to find Python.
    output(lanewise, "register", "--dir", prefix, **nowhere)
    assert (prefix / "lanewise.icd").read_text().startswith(str(prefix))
    assert_done(c_host, "compute", **nowhere | {"PYTHONUSERBASE": None, "PATH": None})


def test_wheel_in_an_environment_with_spaces_and_accents(wheel, c_host, tmp_path):
    prefix = tmp_path / "my énv"
    venv.create(prefix, symlinks=False)
    link_dependencies(prefix / SITE)
    install(prefix / "bin/python", wheel)
    check_installation(prefix, prefix / "bin/python", c_host)


def test_wheel_in_a_users_home(wheel, c_host, tmp_path):
    prefix, python = tmp_path / ".local", sys._base_executable
    link_dependencies(prefix / SITE)
    user = {"PYTHONUSERBASE": prefix}
    install(python, "--user", wheel, PIP_BREAK_SYSTEM_PACKAGES=1, **user)
    check_installation(prefix, python, c_host, **user)


def test_pyopencl_imports_only_if_it_is_installed_somewhere(wheel, tmp_path):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    install(sys.executable, "--target", ours, wheel)
    (theirs / "pyopencl").mkdir(parents=True)
    (theirs / "pyopencl/__init__.py").write_text("from pyopencl.part import NAME")
    (theirs / "pyopencl/part.py").write_text("NAME = 'real'")
    script = (
        "try: from pyopencl import NAME\nexcept ModuleNotFoundError: NAME = 'absent'\nprint(NAME)"
    )
    for path, expected in ((ours, "absent"), (f"{ours}:{theirs}", "real")):
        assert output(sys.executable, "-S", "-c", script, PYTHONPATH=path) == expected + "\n"


def test_git_url(repository, c_host, tmp_path):
    venv.create(tmp_path, symlinks=True)
    link_dependencies(tmp_path / SITE)
    install(tmp_path / "bin/python", f"git+{repository.as_uri()}")
    check_installation(tmp_path, tmp_path / "bin/python", c_host)
