"""The cache on hosts that are hard on it, and `lanewise cache`."""

import json
import os
import random
import signal
import subprocess
import sys

import pytest
from commands import LANEWISE, output, run
from diagnosis.machine import UNPRIVILEGED

from lanewise import cache

SCRIPT = """
from array import array
from lanewise.cli.client import Client, Session
client, values = Client(), array("i", range(100))
source = "kernel void k(global int *x) { x[get_global_id(0)] *= 3; }"
session = Session(client, client.devices()[0], source)
buffer = session.buffer(values)
session.run(session.kernel("k", buffer), [100])
session.read(buffer, values)
print(sum(values))
"""
PROGRAM = (sys.executable, "-c", SCRIPT)
RIGHT = (0, "14850\n", "")

# Every process writes and reads the same few entries, in a shard so small that it is ever trimmed.
CHURN = """
import random, sys
from lanewise import cache
cache.LIMIT_BYTES, choose, hits = 256 * 200_000, random.Random(sys.argv[1]).randrange, 0
sys.stdin.read()
for _ in range(100):
    number = choose(12)
    cache.put(f"00{number}", bytes([number]) * 30_000)
    for number in number, choose(12):
        found = cache.get(f"00{number}")
        assert found in (None, bytes([number]) * 30_000)
        hits += bool(found)
print(hits)
"""


@pytest.fixture
def home(machine, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(machine.variables["XDG_CACHE_HOME"]))
    return machine.variables["XDG_CACHE_HOME"]


@pytest.fixture
def failing_disk(machine, home):
    # The linker cuts LD_PRELOAD at spaces.
    library = machine.compile("../failing_disk.so", "failing_disk.c").resolve()
    return {"LD_PRELOAD": library, "FAILING_FOLDER": home}


def outcome(*command, **variables):
    result = run(*command, **variables)
    return result.returncode, result.stdout, result.stderr


def files(home):
    return sorted(path for path in home.rglob("*") if path.is_file())


def test_an_unwritable_home(machine, home):
    home.rmdir()
    home.parent.chmod(0o555)
    temporary = machine.folder("tmp")
    variables = {"HOME": home.parent, "XDG_CACHE_HOME": None, "TMPDIR": temporary}
    for _ in range(2):
        assert outcome(*UNPRIVILEGED, *LANEWISE, "run", *PROGRAM, **variables) == RIGHT
    assert not home.exists()
    assert [path.name for path in temporary.iterdir()] == [f"lanewise-{os.geteuid()}"]


def test_a_temporary_folder_that_others_can_write_to_is_not_used(machine):
    planted = machine.folder(f"tmp/lanewise-{os.geteuid()}")
    planted.chmod(0o777)
    variables = {"XDG_CACHE_HOME": "/proc/none", "TMPDIR": planted.parent}
    assert "lanewise" in output(*LANEWISE, "run", "clinfo", "--list", **variables)
    assert not list(planted.iterdir())


def test_a_full_disk(machine, home, failing_disk):
    command = *LANEWISE, "run", *PROGRAM
    assert outcome(*command, TMPDIR=machine.folder("tmp"), **failing_disk) == RIGHT
    assert files(home) == []
    machine.doctor(**failing_disk).find("warning", "cache", "No space left on device")


def test_a_process_killed_while_it_writes(home, failing_disk):
    assert run(*PROGRAM, KILLS=1, **failing_disk).returncode == -signal.SIGKILL
    (draft,) = files(home)
    assert draft.stat().st_size
    assert outcome(*PROGRAM) == RIGHT
    output(*LANEWISE, "cache", "--clear")
    assert files(home) == []


def test_a_damaged_cache_is_mended(home):
    assert outcome(*PROGRAM) == RIGHT
    entries = {path: path.read_bytes() for path in files(home)}
    first, second = list(entries.values())[:2]
    noise = random.Random(0).randbytes
    for damage in (
        lambda data: data[: len(data) // 2],
        lambda data: data[:40] + noise(8) + data[48:],
        lambda data: second if data == first else first,  # Whole, but another's.
    ):
        for path, data in entries.items():
            path.write_bytes(damage(data))
        assert outcome(*PROGRAM) == RIGHT
    assert all(cache.get(path.parent.name + path.name) for path in files(home))


def test_things_of_the_wrong_kind_in_the_cache(home):
    for key in "00pipe", "01folder", "02shard":
        cache.put(key, b"contents")
    pipe, folder, shard = files(home)
    for path in pipe, folder, shard:
        path.unlink()
    os.mkfifo(pipe)
    folder.mkdir()
    shard.parent.rmdir()
    shard.parent.touch()
    assert [cache.get(key) for key in ("00pipe", "01folder", "02shard")] == [None] * 3
    output(*LANEWISE, "cache", "--clear")
    assert list((home / "lanewise").iterdir()) == []


def together(commands):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    children = [subprocess.Popen(command, text=True, **pipes) for command in commands]
    for child in children:
        child.stdin.close()
    results = []
    for child in children:
        with child:
            results.append((child.wait(240), child.stdout.read(), child.stderr.read()))
    return results


def test_16_processes_start_with_one_empty_cache(home):
    assert together([PROGRAM] * 16) == [RIGHT] * 16
    assert files(home)
    assert all(cache.get(path.parent.name + path.name) for path in files(home))


def test_16_processes_churn_one_shard(home):
    results = together([(sys.executable, "-c", CHURN, str(seed)) for seed in range(16)])
    assert [(status, errors) for status, _, errors in results] == [(0, "")] * 16
    assert all(int(hits) for _, hits, _ in results)
    assert not [path for path in files(home) if "." in path.name]
    assert sum(path.stat().st_size for path in files(home)) <= 200_000 + 30_016


def test_the_command_shows_and_clears(home):
    for key in "00a", "ffb":
        cache.put(key, bytes(1008))
    output(*LANEWISE, "run", "true")
    usage = json.loads(output(*LANEWISE, "cache", "--json"))
    assert usage == {
        "folder": f"{home}/lanewise",
        "entries": 2,
        "bytes": 2048,
        "limit_bytes": 2**30,
    }
    assert "Removed  2 entries, 2.0 KiB\nHolds    0 entries" in output(
        *LANEWISE, "cache", "--clear"
    )
    # A running program may yet start another, which needs this.
    assert [path.name for path in files(home)] == ["lanewise.icd"]
    assert "LANEWISE_NO_CACHE is set" in output(*LANEWISE, "cache", LANEWISE_NO_CACHE=1)


def test_clear_says_what_it_cannot_remove(home):
    cache.put("00a", b"contents")
    (home / "lanewise/00").chmod(0o555)
    status, _, errors = outcome(*UNPRIVILEGED, *LANEWISE, "cache", "--clear")
    assert (status, "lanewise/00/a" in errors) == (1, True)
