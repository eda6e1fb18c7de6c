"""Building and running the host programs."""

from pathlib import Path

from commands import output, run

PROGRAMS = Path(__file__).parent / "programs"


def assert_done(*command, **variables):
    result = run(*command, **variables)
    assert (result.returncode, result.stdout, result.stderr) == (0, "done\n", ""), result


def compile_host(source, target, *options):
    compiler = "g++" if source.endswith(".cpp") else "gcc"
    output(compiler, PROGRAMS / source, "-o", target, *options, "-pthread", "-lOpenCL", "-lm")
    return target
