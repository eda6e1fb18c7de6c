"""Programs in C and Java, built against what `lanewise sdk` writes."""

import shutil
from pathlib import Path

import pytest
from commands import LANEWISE, output, run
from hosts.support import assert_done

from lanewise.api.okra import sdk

EXAMPLES = Path(__file__).parents[2] / "examples/okra"
SQUARES = "".join(f"{n * n}.0\n" for n in range(10))
LINK = "-l" + sdk.LIBRARY.stem.removeprefix("lib")
FOUND = {"LD_LIBRARY_PATH": sdk.LIBRARY.parent}
QUICK_JVM = "-XX:TieredStopAtLevel=1", "-Xmx64m"

# They share what is compiled once.
pytestmark = pytest.mark.xdist_group("okra hosts")


@pytest.fixture(scope="module")
def java(sdk_folder, tmp_path_factory):
    classes, jar = tmp_path_factory.mktemp("classes"), sdk_folder / "lib/okra.jar"
    sources = Path(__file__).parent / "programs/Host.java", EXAMPLES / "Squares.java"
    output("javac", "-cp", jar, "-d", classes, *sources)
    return "java", "-ea", *QUICK_JVM, "-cp", f"{jar}:{classes}"


@pytest.mark.parametrize("kernel", ["squares.hsail", "squares.cl"])
def test_c_example(sdk_folder, tmp_path, kernel):
    program, lib = tmp_path / "squares", sdk_folder / "lib"
    options = f"-I{sdk_folder}/include", f"-L{lib}", f"-Wl,-rpath,{lib}", LINK
    output("gcc", "-Wall", "-Werror", EXAMPLES / "squares.c", "-o", program, *options)
    assert output(program, EXAMPLES / kernel) == SQUARES


@pytest.mark.parametrize("kernel", ["squares.hsail", "squares.cl"])
def test_java_example(java, kernel):
    assert output(*java, "Squares", EXAMPLES / kernel) == SQUARES


def test_lanewise_run_makes_header_and_library_found(artefacts, tmp_path):
    script = f'gcc "$0" -o squares {LINK} && ./squares "$1" && command -v {sdk.LIBRARY.name}'
    command = "sh", "-c", script, EXAMPLES / "squares.c", EXAMPLES / "squares.cl"
    assert output(*LANEWISE, "run", "--", *command, cwd=tmp_path) == f"{SQUARES}{sdk.LIBRARY}\n"


def test_the_sdk_without_a_jdk_and_written_twice(artefacts, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    for _ in range(2):
        assert sdk.write(tmp_path) == ["okra.jar is left out: there is no javac on the PATH"]
    assert [file.name for file in (tmp_path / "lib").iterdir()] == [sdk.LIBRARY.name]


def test_a_copy_of_the_sdks_library_works(sdk_folder, okra_host, tmp_path):
    shutil.copy(sdk_folder / "lib" / sdk.LIBRARY.name, tmp_path)
    assert_done(okra_host, "two_libraries_race_to_start_python", LD_LIBRARY_PATH=tmp_path)


def test_both_libraries_load_libpthread_as_okras_programs_expect(sdk_folder):
    for library in sdk.LIBRARY, sdk_folder / "lib" / sdk.LIBRARY.name:
        assert "[libpthread.so.0]" in output("readelf", "--dynamic", library)


def test_the_sdk_says_if_lanewise_has_gone(okra_host, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    (home := tmp_path / "gone").symlink_to(sdk.LIBRARY.parent)
    monkeypatch.setattr(sdk, "LIBRARY", home / sdk.LIBRARY.name)
    sdk.write(tmp_path)
    home.unlink()
    result = run(okra_host, "python_cannot_start", LD_LIBRARY_PATH=tmp_path / "lib")
    last_error, done = result.stdout.splitlines()
    assert last_error.startswith(f"{home}/") and last_error.endswith("run `lanewise sdk` again")
    assert (result.stderr, done) == (f"lanewise: cannot start: {last_error}\n", "done")


def test_lanewise_run_makes_the_jar_found(artefacts, tmp_path):
    for command in (
        ("javac", "-d", ".", EXAMPLES / "Squares.java"),
        ("java", *QUICK_JVM, "Squares", EXAMPLES / "squares.hsail"),
    ):
        printed = output(*LANEWISE, "run", "--", *command, cwd=tmp_path, CLASSPATH=None)
    assert printed == SQUARES


def test_registered_memory_on_the_simulator(okra_host):
    result = run(okra_host, "registered_memory", LANEWISE_DEVICES="riscv,cpu", **FOUND)
    assert result.stdout == "done\n", result.stderr


def test_the_default_device_must_share_memory(okra_host):
    options = {"LANEWISE_DEVICES": "riscv", **FOUND}
    assert_done(okra_host, "no_device_shares_memory", **options)
    result = run(okra_host, "no_device_shares_memory", OKRA_VERBOSE=1, **options)
    assert result.stderr.startswith("lanewise: okra_get_context: no device shares")


def test_two_libraries_share_one_interpreter(okra_host):
    for _ in range(3):
        assert_done(okra_host, "two_libraries_race_to_start_python", **FOUND)


@pytest.mark.parametrize(
    "options_and_scenarios",
    [
        # The JVM checks our use of JNI, and prints what it finds.
        "-Xcheck:jni -XX:-UseCompressedOops -XX:+UseG1GC Host everyType objects badInput linking",
        "-XX:+UseSerialGC -XX:-UseCompressedOops Host objects simulator abandonedKernelsLetGo",
        "-XX:+UseParallelGC -XX:-UseCompressedOops Host objects threadsAndCollections",
        "-Xcheck:jni -Xmx1g Host lowHeap lowHeap",
        "-Xmx6g Host highHeap highHeap",
        "-XX:+UseZGC Host objectsAreRefused",
    ],
)
def test_java_host(java, options_and_scenarios):
    result = run(*java, *options_and_scenarios.split(), LANEWISE_DEVICES="cpu,riscv")
    assert result.stdout == "done\n", result.stdout + result.stderr
