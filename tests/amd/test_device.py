"""The device, against a double of ROCr that checks each call; and against the real library."""

import json
import os
import re
import sys
from pathlib import Path

import pytest
from hosts.support import output

from lanewise.devices import amd
from lanewise.devices.interface import UnavailableError

pytestmark = pytest.mark.usefixtures("artefacts")

HERE = Path(__file__).parent
SCENARIOS = re.findall(r"\ndef (\w+_\w+)\(", (HERE / "scenarios.py").read_text())
# The null device stands in for /dev/kfd, which only ROCr itself opens.
COMMAND = """
import os
from lanewise.cli.app import app
from lanewise.devices import amd
from lanewise.devices.amd import rocr, self_test
amd.DRIVER = os.devnull
{}
app()
"""


@pytest.fixture(scope="module")
def double(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rocr")
    options = "-shared", "-fPIC", "-Wall", "-Werror", "-Wl,-soname,libhsa-runtime64.so.1"
    sources = HERE.glob("double/*.c")
    output("cc", *options, *sources, "-o", folder / "libhsa-runtime64.so.1")
    return {"LD_LIBRARY_PATH": folder, "LANEWISE_DEVICES": "amd"}


@pytest.fixture
def survey(double, tmp_path):
    """What `lanewise devices` says: the names of the GPUs, and why any is left out."""

    def survey(chips, change="", **variables):
        command = sys.executable, "-c", COMMAND.format(change), "devices", "--json"
        variables = double | {"XDG_CACHE_HOME": tmp_path, "DOUBLE_CHIPS": chips} | variables
        report = json.loads(output(*command, **variables))
        return [device["name"] for device in report["devices"]], report["left_out"].get("amd")

    return survey


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(double, name):
    output(sys.executable, HERE / "scenarios.py", name, DOUBLE_CHIPS="gfx1100,gfx942", **double)


def test_cards_that_pass_are_offered_and_not_tested_again(survey):
    assert survey("gfx90a,gfx1201") == (["Double 0", "Double 1"], None)
    assert survey("gfx90a,gfx1201", DOUBLE_FLAW="crash") == (["Double 0", "Double 1"], None)


@pytest.mark.parametrize(
    ("change", "variables"),
    [
        ("", {"DOUBLE_UUID": "another"}),
        ("os.uname = lambda: os.uname_result('abcde')", {}),
        ("from lanewise import cache; cache._stamp = b'another release'", {}),
    ],
    ids=["card", "driver", "release"],
)
def test_failure_is_remembered_until_something_changes(survey, change, variables):
    reason = "Double 0 at 0000:02:01.0: it failed its self-test: ids: work-item 0 got 0, not 301"
    assert survey("gfx1100", DOUBLE_FLAW="idle") == ([], reason)
    assert survey("gfx1100") == ([], reason)
    assert survey("gfx1100", change, **variables) == (["Double 0"], None)


@pytest.mark.parametrize(
    ("flaw", "reason"),
    [
        ("crash", "it ended with status 3"),
        ("fault", "a kernel faulted on the GPU at address 0xbad000"),
        ("copies", "the GPU failed to copy memory"),
    ],
)
def test_flawed_card_is_left_out_beside_a_good_one(survey, flaw, reason):
    names, said = survey("gfx942,gfx942", DOUBLE_FLAW=flaw)
    assert names == ["Double 0"]
    assert said.startswith(f"Double 1 at 0000:03:01.0: it failed its self-test: {reason}")


def test_card_that_hangs_is_left_out(survey):
    names, said = survey("gfx942", "self_test.SECONDS = 2", DOUBLE_FLAW="hang")
    assert (names, said.endswith("self-test: no answer in 2 s")) == ([], True)


def test_full_card_gets_another_chance(survey):
    assert "could not run: Double 0 cannot spare" in survey("gfx942", DOUBLE_FLAW="full")[1]
    assert survey("gfx942") == (["Double 0"], None)


def test_unknown_chip_is_named(survey):
    assert "its chip gfx1030 is not one of gfx90a, " in survey("gfx1030")[1]


def test_no_gpu_or_library_is_explained(survey):
    assert survey("") == ([], "ROCr finds no GPU")
    assert "is not installed: libabsent.so" in survey("", "rocr.LIBRARY = 'libabsent.so'")[1]


def test_real_library_finds_no_gpu(survey):
    names, said = survey("", LD_LIBRARY_PATH=None, ROCR_VISIBLE_DEVICES="-1")
    assert (names, said.startswith("ROCr finds no GPU")) == ([], True)


def test_missing_or_forbidden_driver_is_explained(monkeypatch, tmp_path):
    monkeypatch.setattr(amd, "DRIVER", str(tmp_path / "kfd"))
    with pytest.raises(UnavailableError, match="driver is not loaded"):
        amd.devices()
    (tmp_path / "kfd").touch(0)
    if not os.geteuid():  # Root may open anything.
        monkeypatch.setattr(os, "access", lambda path, mode: False)
    with pytest.raises(UnavailableError, match=r"no permission .* `render`"):
        amd.devices()
