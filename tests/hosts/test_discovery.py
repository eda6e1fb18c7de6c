"""How programs find lanewise: PyOpenCL's folder, `lanewise run` and `lanewise register`."""

import json
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from commands import LANEWISE, output, run
from hosts.support import compile_host

from lanewise import built

DRIVER = built.path("liblanewise.so")
CLINFO = ("clinfo", "--list")
PYOPENCL = (
    sys.executable,
    "-c",
    "import pyopencl\nfor p in pyopencl.get_platforms(): print('Platform:', p.name)",
)

pytestmark = pytest.mark.usefixtures("artefacts")


def platforms(*command, **variables):
    lines = output(*command, **variables).splitlines()
    return sorted(line.split(": ")[1] for line in lines if line.startswith("Platform"))


@pytest.fixture(scope="module")
def other_vendor(tmp_path_factory):
    """A vendors folder that holds one other platform."""
    folder = tmp_path_factory.mktemp("other vendör")
    library = compile_host("other_vendor.c", folder / "libother.so", "-shared", "-fPIC")
    (folder / "other.icd").write_text(f"{library}\n")
    return folder


@pytest.mark.parametrize("lister", [CLINFO, PYOPENCL], ids=["clinfo", "pyopencl"])
def test_listed_once_however_many_ways_it_is_found(lister, other_vendor, tmp_path):
    shutil.copy(other_vendor / "other.icd", tmp_path)
    for name in "first", "second":
        (tmp_path / f"{name}.icd").write_text(f"{DRIVER}\n")
    found = platforms(*lister, OCL_ICD_VENDORS=tmp_path, OCL_ICD_FILENAMES=DRIVER)
    assert found == ["lanewise", "other"]


def test_listed_once_beside_a_second_installation(tmp_path):
    shutil.copytree(Path(built.FOLDER).parent, tmp_path / "lanewise")
    (tmp_path / "first.icd").write_text(f"{DRIVER}\n")
    (tmp_path / "second.icd").write_text(f"{tmp_path}/lanewise/_built/liblanewise.so\n")
    assert platforms(*CLINFO, OCL_ICD_VENDORS=tmp_path) == ["lanewise"]


def test_each_loader_of_a_process_lists_it_even_when_reopened():
    script = """
import ctypes, _ctypes, pyopencl
print(len(pyopencl.get_platforms()))
for _ in range(2):
    loader, count = ctypes.CDLL("libOpenCL.so.1"), ctypes.c_uint()
    loader.clGetPlatformIDs(0, None, ctypes.byref(count))
    print(count.value)
    _ctypes.dlclose(loader._handle)
"""
    assert output(sys.executable, "-c", script).split() == ["1", "1", "1"]


def test_pyopencl_needs_no_set_up_and_keeps_other_vendors(other_vendor):
    assert platforms(*PYOPENCL, OCL_ICD_VENDORS=other_vendor) == ["lanewise", "other"]


@pytest.mark.parametrize(
    ("variable", "name"),
    [
        ("OCL_ICD_VENDORS", ""),
        ("OCL_ICD_VENDORS", "other.icd"),
        ("OCL_ICD_VENDORS", "libother.so"),
        ("OPENCL_VENDOR_PATH", ""),
    ],
)
def test_run_keeps_the_vendors_that_were_visible(other_vendor, variable, name):
    variables = {"OCL_ICD_VENDORS": None, variable: other_vendor / name}
    assert platforms(*LANEWISE, "run", "--", *CLINFO, **variables) == ["lanewise", "other"]


def test_run_within_run(other_vendor):
    command = (*LANEWISE, "run", *LANEWISE, "run", *PYOPENCL)
    assert platforms(*command, OCL_ICD_VENDORS=other_vendor) == ["lanewise", "other"]


@pytest.mark.parametrize("lister", [CLINFO, PYOPENCL], ids=["clinfo", "pyopencl"])
def test_only_hides_other_vendors(lister, other_vendor):
    variables = {"OCL_ICD_VENDORS": other_vendor, "OCL_ICD_FILENAMES": other_vendor / "libother.so"}
    assert platforms(*LANEWISE, "run", "--only", "--", *lister, **variables) == ["lanewise"]


def test_as_gpu():
    def first_type(*options):
        report = output(*LANEWISE, "run", *options, "--", *LANEWISE, "devices", "--json")
        return json.loads(report)["devices"][0]["type"]

    assert (first_type(), first_type("--as-gpu")) == ("CPU", "GPU")


def test_run_supplies_a_loader_where_none_works(tmp_path):
    (tmp_path / "libOpenCL.so.1").touch()
    assert run(*CLINFO, LD_LIBRARY_PATH=tmp_path).returncode == 127
    assert platforms(*LANEWISE, "run", *CLINFO, LD_LIBRARY_PATH=tmp_path) == ["lanewise"]


def test_run_needs_no_writable_home(tmp_path):
    variables = {"XDG_CACHE_HOME": "/proc/none", "TMPDIR": tmp_path, "OCL_ICD_VENDORS": None}
    assert "lanewise" in platforms(*LANEWISE, "run", *CLINFO, **variables)


def test_clinfo_reports_no_error():
    result = run(*LANEWISE, "run", "--only", "--", "clinfo")
    assert (result.returncode, result.stderr) == (0, "")
    assert "OpenCL 3.1" in result.stdout
    assert not [line for line in result.stdout.splitlines() if ": error " in line]


@pytest.mark.parametrize(
    ("script", "status"),
    [("exit 42", 42), ("kill -TERM $$", -signal.SIGTERM), ("kill -PIPE $$", -signal.SIGPIPE)],
)
def test_run_passes_on_the_exit_status(script, status):
    assert run(*LANEWISE, "run", "--", "sh", "-c", script).returncode == status


def test_run_passes_on_arguments_and_locale_as_they_are():
    words = ["--only", "--", "two words", "$HOME", "~", "*", "é", ""]
    assert output(*LANEWISE, "run", "printf", "%s\n", *words).splitlines() == words
    plain = dict.fromkeys(["LANG", "LC_ALL", "LC_CTYPE"])
    assert "LC_CTYPE" not in output(*LANEWISE, "run", "env", **plain)


@pytest.mark.parametrize(("program", "status"), [("no-such-program", 127), (os.devnull, 126)])
def test_run_says_why_a_program_cannot_start(program, status):
    result = run(*LANEWISE, "run", "--", program)
    assert result.returncode == status
    (line,) = result.stderr.splitlines()
    assert program in line


def test_register_and_unregister(tmp_path):
    folder = tmp_path / "new földer"
    output(*LANEWISE, "register", "--dir", folder)
    assert platforms(*CLINFO, OCL_ICD_VENDORS=folder) == ["lanewise"]
    assert output(*LANEWISE, "unregister", "--dir", folder).startswith("Removed")
    assert not list(folder.iterdir())
    assert output(*LANEWISE, "unregister", "--dir", folder).startswith("Nothing to remove")


def test_register_says_why_it_cannot_write(tmp_path):
    (tmp_path / "file").touch()
    result = run(*LANEWISE, "register", "--dir", tmp_path / "file/vendors")
    assert result.returncode == 1
    assert result.stderr.endswith("lanewise.icd: Not a directory\n")
