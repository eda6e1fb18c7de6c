"""Programs in C, C++ and Java, in which the library has to start Python."""

import sys

import pytest
from commands import output, run
from hosts.support import PROGRAMS, assert_done, compile_host

from lanewise import built
from lanewise.api.opencl.entry_points import SYMBOL_VERSIONS


@pytest.mark.parametrize(
    "scenario",
    [
        "compute",
        "listing_starts_no_python",
        "threads_race_the_first_call",
        "short_threads_leave_nothing",
        "fork_beside_a_busy_thread",
        "exit_beside_a_busy_thread",
        "floating_point_state",
        "callback_calls_back_in",
        "bad_arguments",
        "repeated_arguments",
    ],
)
def test_c_host(c_host, scenario):
    assert_done(c_host, scenario)


@pytest.mark.parametrize(
    "scenario",
    [
        "calls_from_atexit",
        "process_is_left_alone",
        "children_are_ignored",
        "standard_files_are_closed",
        "no_child_is_left",
    ],
)
def test_c_host_that_runs_the_compiler(c_host, scenario, tmp_path):
    assert_done(c_host, scenario, LC_ALL="C.UTF-8", XDG_CACHE_HOME=tmp_path)


def test_the_users_python_settings_do_not_reach_ours(c_host, tmp_path):
    (tmp_path / "array.py").write_text("raise SystemExit('the wrong module')")
    strays = {"PYTHONHOME": "/nowhere", "PYTHONPATH": tmp_path, "PYTHONVERBOSE": "1"}
    assert_done(c_host, "compute", cwd=tmp_path, XDG_CACHE_HOME=tmp_path, **strays)


def test_a_host_may_have_no_path_and_no_home(c_host):
    assert_done(c_host, "compute", PATH=None, HOME="/proc/none", XDG_CACHE_HOME=None)


def test_one_line_says_that_there_is_no_python(c_host):
    result = run(c_host, "python_is_missing", LANEWISE_PYTHON="/nowhere/python")
    assert result.stdout == "done\n"
    assert (
        result.stderr == "lanewise: cannot start: /nowhere/python is not a Python 3 interpreter\n"
    )


def test_one_line_says_that_there_is_no_libpython(c_host, tmp_path):
    python = tmp_path / "bin" / f"python3.{sys.version_info.minor}"
    python.parent.mkdir()
    python.touch()
    result = run(c_host, "python_is_missing", LANEWISE_PYTHON=python)
    assert result.stdout == "done\n"
    (line,) = result.stderr.splitlines()
    assert "install the libpython3.X package" in line


def test_a_program_linked_to_the_system_loader_runs_on_ours(c_host):
    assert_done(c_host, "compute", LD_LIBRARY_PATH=built.path("loader"), OCL_ICD_VENDORS="/proc")


def exports(library):
    lines = output("nm", "-D", "--defined-only", library).splitlines()
    return {name for _, kind, name in map(str.split, lines) if kind != "A"}


def test_our_loader_has_every_symbol_version_of_the_systems(artefacts):
    ours = exports(built.path("loader/libOpenCL.so.1"))
    assert len(ours) == len(SYMBOL_VERSIONS)
    assert exports(output("gcc", "-print-file-name=libOpenCL.so").strip()) <= ours


def test_the_driver_exports_only_what_loaders_need(artefacts):
    wanted = {"clIcdGetPlatformIDsKHR", "clGetPlatformInfo", "clGetExtensionFunctionAddress"}
    assert exports(built.path("liblanewise.so")) == wanted | {"lanewise_process_1"}


def test_cpp_static_and_thread_local_destructors(artefacts, tmp_path):
    assert_done(compile_host("statics.cpp", tmp_path / "statics"))


def test_java_host(artefacts, tmp_path):
    """-Xcheck:jni prints a warning if a signal handler has changed."""
    library = compile_host("jni.c", tmp_path / "libhost.so", "-shared", "-fPIC")
    assert_done("java", "-Xcheck:jni", PROGRAMS / "Host.java", library, JAVA_TOOL_OPTIONS=None)
