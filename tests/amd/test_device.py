"""The device, against a double of ROCr that checks each call; and against the real library."""

import json
import os
import re
import sys
from pathlib import Path

import pytest
from commands import LANEWISE, output, run

from lanewise.devices import amd
from lanewise.devices.amd import self_test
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


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ("stream.AmdStream._last_copy = lambda self: []", "not equal"),
        ("Gpu.copy = lambda *given, copy=Gpu.copy: copy(*given[:-1], None)", "not equal"),
        ("modules.IN_ORDER = 0x0B00", "HSA_FENCE_SCOPE_SYSTEM"),
        ("modules.IN_ORDER = 0x1400", "HSA_PACKET_HEADER_BARRIER"),
        ("hsa.queue_load_read_index_scacquire = lambda queue: 2**62", "HSA_PACKET_TYPE_INVALID"),
        ("hsa.amd_agents_allow_access = lambda *given: 0", "each->agents"),
        ("system()._arguments_pool = system()._host_pool", "KERNARG"),
        (
            "stream.AmdStream._add = lambda _, signal, *rest: vars(signal).update(has_ended=1)",
            "users",
        ),
        ("stream.AmdStream._put = lambda self, *given: host_memory.copy(*given)", "Segmentation"),
    ],
    ids=["packet", "copy", "fence", "barrier", "wrap", "access", "pool", "signal", "touch"],
)
def test_double_catches(double, mistake, words):
    imports = "from lanewise.devices.amd import modules, stream; hsa, Gpu = stream.hsa, stream.Gpu"
    command = sys.executable, "-Xfaulthandler", HERE / "scenarios.py"
    variables = {"DOUBLE_CHIPS": "gfx1100", "MISTAKE": f"{imports}; {mistake}"} | double
    result = run(*command, "launches_and_copies_keep_their_order", **variables)
    assert result.returncode
    assert words in result.stderr


def test_cards_that_pass_are_offered_and_not_tested_again(survey):
    assert survey("gfx90a,gfx1201") == (["Double 0", "Double 1"], None)
    assert survey("gfx90a,gfx1201", DOUBLE_FLAW="crash") == (["Double 0", "Double 1"], None)


@pytest.mark.parametrize(
    ("change", "variables"),
    [
        ("", {"DOUBLE_UUID": "another"}),
        ("", {"HSA_ENABLE_SDMA": "0"}),
        ("os.uname = lambda: os.uname_result('abcde')", {}),
        ("from lanewise import cache; cache._stamp = b'another release'", {}),
    ],
    ids=["card", "setting", "driver", "release"],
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


def test_self_test_ends_without_its_host(double):
    program = self_test._PROGRAM.format(0.5)
    variables = {"DOUBLE_CHIPS": "gfx942", "DOUBLE_FLAW": "hang"} | double
    assert "Timeout" in run(sys.executable, "-c", program, "0", timeout=60, **variables).stderr


def test_doctor_gives_the_same_reasons(double, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, lanewise.devices.amd as amd; amd.DRIVER = os.devnull"
    )
    variables = {"DOUBLE_CHIPS": "gfx1030,gfx942", "DOUBLE_FLAW": "idle", "PYTHONPATH": tmp_path}
    variables |= {"OCL_ICD_VENDORS": tmp_path, "LANEWISE_DEVICES": None}
    report = run(*LANEWISE, "doctor", "--json", "--root", tmp_path, **double | variables).stdout
    assert "its chip gfx1030 is not one of" in report
    assert "Double 1 at 0000:03:01.0: it failed its self-test: ids" in report


def test_full_card_gets_another_chance(survey):
    for flaw, words in ("full", "Double 0 cannot"), ("queues", "ROCr"), ("scratch", "the GPU had"):
        assert f"could not run: {words}" in survey("gfx942", DOUBLE_FLAW=flaw)[1]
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
