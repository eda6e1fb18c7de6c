"""Building and running the host programs."""

import os
import subprocess
import sys
from pathlib import Path

PROGRAMS = Path(__file__).parent / "programs"
LANEWISE = (sys.executable, "-m", "lanewise")
TIME_LIMIT_S = 240


def run(*command, cwd=None, timeout=TIME_LIMIT_S, **variables):
    """Run a command with these variables changed; None removes one."""
    merged = os.environ | variables
    environment = {name: str(value) for name, value in merged.items() if value is not None}
    return subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=timeout
    )


def output(*command, **options):
    """What a command prints. It must succeed."""
    result = run(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def assert_done(*command, **variables):
    result = run(*command, **variables)
    assert (result.returncode, result.stdout, result.stderr) == (0, "done\n", ""), result


def compile_host(source, target, *options):
    compiler = "g++" if source.endswith(".cpp") else "gcc"
    output(compiler, PROGRAMS / source, "-o", target, *options, "-pthread", "-lOpenCL", "-lm")
    return target
