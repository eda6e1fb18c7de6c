"""A seeded sample of piglit's OpenCL tests, from Debian's package."""

import os
import random
from pathlib import Path

import pytest
from outside.piglit import list_tests, run

SAMPLE = 30
(ROOT,) = Path("/usr/lib").glob("*/piglit")
TESTS = list_tests(ROOT)
# docs/conformance.md gives the reason for each.
NOT_PASSED = (
    "api@clgetcommandqueueinfo",
    "api@clgetdeviceinfo",
    "api@clgetextensionfunctionaddressforplatform",
    "api@clsetkernelarg",
    "include-directories",
    "should-skip",
    "amdgcn",
    "-generic",
    "interop@",
)
EXPECTED = sorted(name for name in TESTS if not any(part in name for part in NOT_PASSED))


@pytest.mark.parametrize("name", random.Random(0).sample(EXPECTED, SAMPLE))
def test_piglit(artefacts, name):
    settings = {"PIGLIT_SOURCE_DIR": str(ROOT), "PIGLIT_CL_PLATFORM": "lanewise"}
    verdict, output = run(TESTS[name], ROOT, os.environ | settings, timeout=300)
    assert verdict == "pass", output[-2000:]
    assert "Platform: lanewise" in output  # Piglit passes a test that finds no platform.
