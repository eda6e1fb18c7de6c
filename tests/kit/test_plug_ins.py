"""Devices from other packages: making one, checking it, and surviving a broken one."""

import json
import os
import re
import sys
import venv

import pytest
from commands import LANEWISE, output, run
from kit.support import HERE, offer

import lanewise

TUTORIAL = HERE.parents[1] / "docs/devices.md"


def test_the_tutorial_can_be_followed(tmp_path):
    """In a new environment, which sees this one's packages and downloads none."""
    venv.create(tmp_path / "venv", symlinks=True)
    (site,) = (tmp_path / "venv").glob("lib/*/site-packages")
    (site / "outer.pth").write_text("\n".join(filter(os.path.isabs, sys.path)))
    for command in "pip", "lanewise":
        (script := tmp_path / "venv/bin" / command).write_text(
            f'#!/bin/sh\npython -m {command} "$@"'
        )
        script.chmod(0o755)
    variables = {"PATH": f"{tmp_path}/venv/bin:{os.environ['PATH']}", "PIP_NO_INDEX": 1}
    variables |= {"PIP_NO_BUILD_ISOLATION": 0, "PIP_NO_DEPS": 1, "PIP_NO_CACHE_DIR": 0}
    tutorial = TUTORIAL.read_text().partition("## Tutorial")[2].partition("\n## ")[0]
    (program,) = re.findall(r"```python\n(.*?)```", tutorial, re.DOTALL)
    (tmp_path / "double.py").write_text(program)
    steps = re.findall(r"```sh\n(.*?)```", tutorial, re.DOTALL)
    printed = "".join(output("bash", "-ec", step, cwd=tmp_path, **variables) for step in steps)
    assert "checks passed" in printed
    assert re.search(r"Device #\d: acme\n", printed)
    assert "acme [0. 2. 4. 6.]" in printed
    sources = [*(tmp_path / "acme").glob("*.py"), tmp_path / "acme/pyproject.toml"]
    assert sum(file.read_text().count("\n") for file in sources) <= 150
    assert f"lanewise>={lanewise.__version__}" in sources[-1].read_text()


@pytest.mark.parametrize("name", ["cpu", "1st", "a b", "a,b", "../up", 'x"', "é", "a-", "a" * 65])
def test_new_device_refuses_a_bad_name(name, tmp_path, invoke):
    assert invoke("new-device", name, "--dir", tmp_path / "new").exit_code == 2
    assert not any(tmp_path.iterdir())


def test_new_device_overwrites_nothing(tmp_path, invoke):
    (tmp_path / "README.md").write_text("mine")
    assert "is not empty" in invoke("new-device", "my-chip", "--dir", tmp_path).stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("mistake", "symptom", "suspect"),
    [
        ("Misaligned", "multiple of 128", "`allocate`"),
        ("Leaky", "free bytes", "`free`"),
        ("ReadsWords", "at offset 1", "`read`"),
        ("WritesWords", "writes at odd offsets", "`write`"),
        ("Hangs", "no answer in 0.5 s", "`free`"),
        ("Buggy", "AttributeError", "`run`"),
        ("Crashes", "Killed", "`run`"),
        ("OneUnit", "each work-group runs once", "`run`"),
        ("NoFloats", "__floatsidf", "features"),
        ("OneScratchpad", "local memory", "`scratchpads`"),
    ],
)
def test_check_device_names_what_to_look_at(mistake, symptom, suspect, tmp_path):
    variables = offer(tmp_path, chip=f"kit.broken:offer_{mistake}")
    options = ("--timeout", "0.5") * (mistake == "Hangs")
    result = run(*LANEWISE, "check-device", "chip", *options, **variables)
    problem, _, advice = result.stderr.rpartition("Look at ")
    assert (result.returncode, result.stdout.count("FAILED")) == (1, 1)
    assert symptom in problem
    assert suspect in advice


def test_check_device_says_why_a_device_is_missing():
    result = run(*LANEWISE, "check-device", "nonesuch")
    assert (result.returncode, "no installed package offers it" in result.stderr) == (1, True)


def test_broken_plug_ins_are_left_out_and_harm_no_other(tmp_path):
    variables = offer(tmp_path, a="kit.broken:exits", b="kit.broken:offer_Unkind", c="absent:f")
    report = json.loads(output(*LANEWISE, "devices", "--json", **variables))
    assert report["devices"][0]["type"] == "CPU"
    for name, reason in {"a": "no driver", "b": "'toaster'", "c": "No module named"}.items():
        assert reason in report["left_out"][name]
