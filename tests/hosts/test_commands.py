"""`lanewise demo` and `devices`, and the page that documents the settings."""

import json
from pathlib import Path

from commands import LANEWISE, output, run

from lanewise import __version__, settings


def test_demo_checks_three_kernels_without_a_loader(artefacts, tmp_path):
    (tmp_path / "libOpenCL.so.1").touch()
    text = output(*LANEWISE, "demo", LD_LIBRARY_PATH=tmp_path, OCL_ICD_VENDORS=tmp_path)
    assert text.count(" correct ") == 3
    assert "@@@@" in text


def test_devices_agrees_with_pyopencl(context):
    (device,) = json.loads(output(*LANEWISE, "devices", "--json"))["devices"]
    (expected,) = context.devices
    assert (device["name"], device["compute_units"]) == (expected.name, expected.max_compute_units)
    assert expected.name in output(*LANEWISE, "devices", COLUMNS=200)


def test_without_a_device_the_commands_say_why(artefacts):
    assert "abacus" in output(*LANEWISE, "devices", LANEWISE_DEVICES="abacus")
    result = run(*LANEWISE, "demo", LANEWISE_DEVICES="abacus")
    assert (result.returncode, result.stdout) == (1, "")
    assert "there is no device" in result.stderr


def test_version():
    assert output(*LANEWISE, "--version") == f"lanewise {__version__}\n"


def test_every_setting_is_documented():
    page = (Path(__file__).parents[2] / "docs/running.md").read_text()
    names = [value.name for value in vars(settings).values() if isinstance(value, settings.Setting)]
    assert [name for name in names if f"| `{name}` |" not in page] == []
