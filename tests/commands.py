"""Running other programs, and lanewise's own command."""

import os
import subprocess
import sys

LANEWISE = (sys.executable, "-m", "lanewise")
TIME_LIMIT_S = 300


def run(*command, cwd=None, stdin=None, timeout=TIME_LIMIT_S, **variables):
    """Run a command with these variables changed; None removes one."""
    merged = os.environ | variables
    environment = {name: str(value) for name, value in merged.items() if value is not None}
    return subprocess.run(
        command,
        cwd=cwd,
        input=stdin,
        env=environment,
        capture_output=True,
        text=True,
        timeout=timeout,
    )


def output(*command, **options):
    """What a command prints. It must succeed."""
    result = run(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
