"""Programs of their own, which find the driver as a user's would."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from commands import LANEWISE, output, run

from lanewise.api.vulkan import sdk

EXAMPLES = Path(__file__).parents[2] / "examples" / "vulkan"
VALIDATED = {"VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation"}  # It prints to stdout.


def device_names(report):
    return re.findall(r"deviceName\s*= (.*)", report)


def test_vulkaninfo_through_a_copy_of_the_sdk_alone(tmp_path):
    folder = tmp_path / "é sdk"
    for _ in range(2):
        output(*LANEWISE, "sdk", folder, PATH="")  # Without javac, which is slow.
    (manifest,) = shutil.copytree(folder, tmp_path / "copy").glob("vulkan/*.json")
    shutil.rmtree(folder)
    report = output(
        "vulkaninfo",
        "--show-formats",
        VK_DRIVER_FILES=manifest,
        LANEWISE_DEVICES="cpu,riscv",
        **VALIDATED,
    )
    assert [name.split()[0] for name in device_names(report)] == ["lanewise"] * 2
    assert "VUID" not in report and "FORMAT_R32G32B32A32_SFLOAT" in report


def test_the_sdk_finds_lanewise_or_says_that_it_has_gone(tmp_path, monkeypatch):
    (home := tmp_path / "é \U0001f600").symlink_to(sdk.LIBRARY.parent)
    monkeypatch.setattr(sdk, "LIBRARY", home / sdk.LIBRARY.name)
    sdk.write(tmp_path)
    manifest = tmp_path / "vulkan" / sdk.MANIFEST.name
    assert manifest.with_name(sdk.LIBRARY.name).is_file()
    names = device_names(output("vulkaninfo", "--summary", VK_DRIVER_FILES=manifest))
    assert "lanewise" in names[0]
    home.unlink()
    result = run("vulkaninfo", "--summary", VK_DRIVER_FILES=manifest)
    assert result.returncode == 1 and "run `lanewise sdk` again" in result.stderr


def test_run_adds_the_driver_to_those_already_there():
    def seen(*options, **variables):
        names = "VK_DRIVER_FILES", "VK_ICD_FILENAMES", "VK_ADD_DRIVER_FILES"
        program = f"import json, os; print(json.dumps(list(map(os.getenv, {names}))))"
        command = *LANEWISE, "run", *options, sys.executable, "-c", program
        return json.loads(output(*command, **dict.fromkeys(names) | variables))

    ours = str(sdk.MANIFEST)
    assert seen(VK_ADD_DRIVER_FILES=f"{ours}:/a.json") == [None, None, f"/a.json:{ours}"]
    assert seen(VK_ICD_FILENAMES="/a.json") == [None, f"/a.json:{ours}", None]
    assert seen("--only", VK_DRIVER_FILES="/a.json") == [ours, ours, None]


@pytest.mark.parametrize("device", ["cpu", "riscv"])
def test_the_glsl_example(tmp_path, device):
    output("glslangValidator", "-V", EXAMPLES / "dot.comp", "-o", tmp_path / "dot.spv")
    output("gcc", EXAMPLES / "dot.c", "-Wall", "-Werror", "-lvulkan", "-o", tmp_path / "dot")
    variables = {"VK_DRIVER_FILES": None, "LANEWISE_DEVICES": device, **VALIDATED}
    printed = output(*LANEWISE, "run", "./dot", "dot.spv", cwd=tmp_path, **variables)
    assert re.fullmatch(r"lanewise \(.*\): (\d+), expected \1\n", printed)


def wgpu_example(prelude="", **variables):
    program = f"{prelude}; import runpy; runpy.run_path({str(EXAMPLES / 'blur_wgpu.py')!r})"
    return run(sys.executable, "-c", program.lstrip("; "), WGPU_BACKEND_TYPE="Vulkan", **variables)


def test_wgpu_as_it_comes():
    """It breaks one rule on any driver of Vulkan 1.1: its layouts carry a structure of 1.2."""
    result = wgpu_example(**VALIDATED)
    assert result.returncode == 0 and result.stdout.endswith(": right\n"), result
    found = set(re.findall(r"Validation \w+: \[ (\S+)", result.stdout))
    assert found <= {"VUID-VkDescriptorSetLayoutCreateInfo-pNext-pNext"}


def test_wgpu_takes_vulkan_1_2_only_with_a_flag():
    """Once the first run succeeds, `WANT_CONFORMANCE` can go."""
    as_others = "from lanewise.api.vulkan import instances; instances.WANT_CONFORMANCE.clear()"
    hidden = wgpu_example(as_others, WGPU_ALLOW_UNDERLYING_NONCOMPLIANT_ADAPTER="1")
    assert "StopIteration" in hidden.stderr
    flagged = (
        "from wgpu.backends.wgpu_native.extras import set_instance_extras;"
        "set_instance_extras(flags=['AllowUnderlyingNoncompliantAdapter'])"
    )
    result = wgpu_example(f"{as_others}; {flagged}", **VALIDATED)
    assert re.fullmatch(r"lanewise \(.*\): right\n", result.stdout), result


def test_wgpu_in_ordinary_use():
    program = Path(__file__).with_name("wgpu_uses.py")
    result = run(sys.executable, program, WGPU_BACKEND_TYPE="Vulkan")
    assert (result.returncode, result.stdout) == (0, "done\n"), result.stderr
    assert "cube images are not supported" in result.stderr
