"""The short form of `python -m soak`."""

import sys
from pathlib import Path

import pytest
from commands import output

pytestmark = pytest.mark.usefixtures("artefacts")


def soak(*options, **variables):
    return output(
        sys.executable, "-m", "soak", *options, cwd=Path(__file__).parents[1], **variables
    )


def test_launches_and_each_kind_of_object_leave_nothing():
    lines = soak("--launches=20000", "--cycles=2000", "--seconds=0", LANEWISE_SPECIALISE="never")
    assert len(lines.splitlines()) == 12


@pytest.mark.parametrize(
    ("devices", "check", "steps"), [("cpu", None, 1000), ("cpu", 1, 200), ("cpu,riscv", None, 60)]
)
def test_random_calls_from_eight_threads(devices, check, steps):
    options = "--launches=0", "--cycles=0", f"--steps={steps}"
    said = soak(*options, LANEWISE_DEVICES=devices, LANEWISE_CHECK=check)
    assert said == f"{8 * steps} random steps in 8 threads\n"
