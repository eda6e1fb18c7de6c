"""`lanewise run --profile`, and what it shares with `--check`: staying behind as the parent."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from commands import LANEWISE, output, run
from hosts.support import compile_host

from lanewise.api.okra import sdk as okra

pytestmark = pytest.mark.usefixtures("artefacts")

EXAMPLES = Path(__file__).parents[2] / "examples"

PRELUDE = """
import os, numpy as np, pyopencl as cl
devices = cl.get_platforms()[0].get_devices()
context, data = cl.Context(devices), np.zeros(1 << 16, np.int32)
source = "kernel void bump(global int *x) { x[get_global_id(0)]++; }"
bump, buffer = cl.Program(context, source).build().bump, cl.Buffer(context, 0, data.nbytes)
"""
TWO_DEVICES = """
timed = cl.CommandQueue(context, devices[0], cl.command_queue_properties.PROFILING_ENABLE)
plain, far = cl.CommandQueue(context, devices[0]), cl.CommandQueue(context, devices[1])
events = [cl.enqueue_fill_buffer(timed, buffer, np.int32(5), 0, data.nbytes)]
for queue in [timed, plain] * 3 + [far]:
    events.append(bump(queue, (64,), (16,), buffer, wait_for=events[-1:]))
cl.enqueue_copy(far, data, buffer)
print(data[0], events[1].profile.end - events[1].profile.start)
try:
    bump(far, (1,), None, None).wait()
except cl.Error:
    print("failed")
"""
FORK = """
first, second = cl.CommandQueue(context), cl.CommandQueue(context)
event = bump(first, data.shape, None, buffer)
bump(second, data.shape, None, buffer, wait_for=[event]).wait()
bump(second, data.shape, None, buffer)
if not os.fork():
    for _ in range(100):
        bump(second, (1,), None, buffer)
    second.finish()
    os._exit(0)
os.wait()
second.finish()
os._exit(0)
"""


def profile(tmp_path, *command, options=(), **variables):
    file = tmp_path / "the tracé.json"
    variables = {"XDG_CACHE_HOME": tmp_path, "TMPDIR": tmp_path} | variables
    result = run(
        *LANEWISE, "run", "--only", *options, "--profile", file, "--", *command, **variables
    )
    assert not list(tmp_path.glob("lanewise-*"))
    events = json.loads(file.read_text())["traceEvents"]
    names = {
        (each["pid"], each.get("tid")): each["args"]["name"] for each in events if each["ph"] == "M"
    }
    spans = [each for each in events if each["ph"] == "X"]
    for span in spans:
        span["process"], span["track"] = names[span["pid"], None], names[span["pid"], span["tid"]]
        assert span["ts"] > 0 <= span["dur"]
    for place in {(span["pid"], span["tid"]) for span in spans}:  # Perfetto drops overlaps.
        track = [span for span in spans if (span["pid"], span["tid"]) == place]
        assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-3 for a, b in pairwise(track))
    return result, spans


def of(spans, category):
    return [span for span in spans if span["cat"] == category]


@pytest.mark.parametrize("options", [(), ("--trace",)], ids=["alone", "traced"])
def test_all_devices_and_queues(tmp_path, options):
    command = sys.executable, "-c", PRELUDE + TWO_DEVICES
    result, spans = profile(tmp_path, *command, options=options, LANEWISE_DEVICES="cpu,riscv")
    value, own_ns, failed = result.stdout.split()
    assert (result.returncode, value, failed) == (0, "12", "failed")

    *kernels, faulty = sorted(of(spans, "kernel"), key=lambda span: span["ts"])
    assert "bad address" in faulty["args"]["error"]
    assert [span["track"].split()[0] for span in kernels] == ["cpu"] * 6 + ["riscv"]
    assert len({span["track"] for span in kernels}) == 3
    assert all(span["args"] == {"global size": [64], "local size": [16]} for span in kernels)
    assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-3 for a, b in pairwise(kernels))
    assert options or round(kernels[0]["dur"] * 1e3) == int(own_ns)

    # The write is the buffer's move to the second device, which the program never asked for.
    moves = [
        (each["name"], each["track"].split()[0], each["args"]) for each in of(spans, "transfer")
    ]
    size = {"bytes": 1 << 18}
    assert moves == [("fill", "cpu", size), ("write", "riscv", size), ("read", "riscv", size)]
    compiles = {span["name"] for span in of(spans, "compile")}
    assert compiles >= {"OpenCL C front end", "bump: machine code", "bump: load on riscv"}

    total = re.search(r"^kernel +bump +cpu +6 +([\d.]+) ", result.stderr, re.MULTILINE)[1]
    assert float(total) == pytest.approx(sum(span["dur"] for span in kernels[:6]) / 1e3, abs=1e-3)
    assert re.search(r"^transfer +read +riscv +1 .* 256.0 KiB$", result.stderr, re.MULTILINE)


def test_children_in_any_language_and_after_fork(tmp_path):
    host = compile_host("host.c", tmp_path / "c-host")
    script = '"$1" compute & "$2" -c "$3"; wait'
    result, spans = profile(
        tmp_path, "sh", "-c", script, "sh", host, sys.executable, PRELUDE + FORK
    )
    assert (result.returncode, result.stdout) == (0, "done\n")
    counts = Counter(
        (span["pid"], span["process"][:6], span["name"]) for span in of(spans, "kernel")
    )
    found = sorted((process, name, count) for (_, process, name), count in counts.items())
    assert found == [("c-host", "scale", 1), ("python", "bump", 3), ("python", "bump", 100)]


OTHER_DOORS = """
set -e
cc "$1/okra/squares.c" -o okra "-l$4" && ./okra "$1/okra/squares.hsail"
glslangValidator -V "$1/vulkan/dot.comp" -o dot.spv
cc "$1/vulkan/dot.c" -lvulkan -o vulkan && ./vulkan dot.spv
"$2" -c "$3"
"""
PYTHON_KERNEL = """
import numpy as np, lanewise as lw
@lw.kernel
def ones(x):
    x[lw.global_id(0)] = 1
for _ in range(5):
    ones[4](np.zeros(4))
"""


def test_the_other_front_doors(tmp_path):
    words = EXAMPLES, sys.executable, PYTHON_KERNEL, okra.LIBRARY.stem.removeprefix("lib")
    result, spans = profile(tmp_path, "sh", "-c", OTHER_DOORS, "sh", *words, cwd=tmp_path)
    assert result.returncode == 0, result
    launches = Counter(span["process"][:6] for span in of(spans, "kernel"))
    assert (launches["okra"], bool(launches["vulkan"]), launches["python"]) == (1, True, 5)
    front_ends = {f"{name} front end" for name in ("HSAIL", "shader", "Python")}
    assert {span["name"] for span in of(spans, "compile")} >= front_ends


@pytest.mark.parametrize(
    ("script", "status"),
    [("exit 42", 42), *((f"kill -{n} $$", -signal.Signals[f"SIG{n}"]) for n in ("PIPE", "KILL"))],
)
def test_the_status_is_the_programs(tmp_path, script, status):
    result, spans = profile(tmp_path, "sh", "-c", script)
    assert (result.returncode, spans) == (status, [])
    assert "ran nothing on lanewise" in result.stderr


WAITER = """
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, wanted := {signal.SIGINT, signal.SIGTERM})
print(flush=True)
while (number := signal.sigwait(wanted)) == signal.SIGINT:
    print("interrupted", flush=True)
sys.exit(number)
"""


def test_signals_reach_the_program_once(tmp_path):
    keyboard, terminal = pty.openpty()
    command = *LANEWISE, "run", "--profile", tmp_path / "t.json", sys.executable, "-c", WAITER
    with subprocess.Popen(
        ("setsid", "--ctty", *command), stdin=terminal, stdout=subprocess.PIPE, text=True
    ) as child:
        child.stdout.readline()
        for interrupt in lambda: os.write(keyboard, b"\x03"), lambda: child.send_signal(2):
            interrupt()
            assert child.stdout.readline() == "interrupted\n"
        child.terminate()
        assert child.stdout.read() == ""
    os.close(keyboard)
    os.close(terminal)
    assert child.returncode == signal.SIGTERM
    assert json.loads((tmp_path / "t.json").read_text())["traceEvents"] == []


def test_failures_are_named_and_lose_nothing(tmp_path):
    result = run(*LANEWISE, "run", "--profile", tmp_path / "none/t.json", "echo", "ran")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.endswith("t.json: No such file or directory\n")

    (earlier := tmp_path / "t.json").write_text("earlier")
    assert run(*LANEWISE, "run", "--profile", earlier, "no-such-program").returncode == 127
    assert earlier.read_text() == "earlier"

    records = (
        """printf '[1, "kernel", "k", "cpu", 1, 0, 2000000, {}]\\n[1, "ker' >>$LANEWISE_PROFILE"""
    )
    result = run(*LANEWISE, "run", "--profile", "/dev/full", "sh", "-c", records)
    assert result.returncode == 1
    assert re.search(r"kernel +k +cpu +1 +2.000.*\n.*cut short.*: 1\n.*No space", result.stderr)


def test_nothing_of_it_is_loaded_when_it_is_off():
    script = PRELUDE + "bump(cl.CommandQueue(context), (1,), None, buffer).wait()\n"
    script += "import sys; print([m for m in sys.modules if 'lanewise' in m and 'profil' in m])"
    assert "devices.profile" not in output(sys.executable, "-c", script)


def test_run_imports_no_other_command():
    imports = run(sys.executable, "-X", "importtime", "-m", "lanewise", "run", "true").stderr
    names = set(re.findall(r"\| +([\w.]+)$", imports, re.MULTILINE))
    assert "lanewise.cli.vendors" in names
    assert not names & {"rich", "pynvml", "elftools", "lanewise.compiler", "lanewise.runtime"}


NEVER_WAITS = """
import time
bump(queue := cl.CommandQueue(context), ((1 << 16) + 1,), None, buffer)
while not os.path.getsize(os.environ["LANEWISE_CHECK_LOG"]):
    time.sleep(0.01)
os._exit(0)
"""


def test_a_launch_that_is_never_waited_for_is_profiled_and_checked(tmp_path):
    command = sys.executable, "-c", PRELUDE + NEVER_WAITS
    result, spans = profile(tmp_path, *command, options=["--check"])
    assert (result.returncode, [span["name"] for span in of(spans, "kernel")]) == (1, ["bump"])
    assert "reads index 65536" in result.stderr


def test_check_fails_a_program_that_ignores_its_faults():
    script = PRELUDE + "bump(queue := cl.CommandQueue(context), (1 << 16,), None, buffer)\n"
    script += "queue.finish()\n"
    command = *LANEWISE, "run", "--only", "--check", "--", sys.executable, "-c"
    result = run(*command, script)
    assert (result.returncode, result.stderr) == (0, "")
    faulty = script.replace("(1 << 16,)", "((1 << 16) + 1,)")
    for ending, status in ("", 1), ("os._exit(7)", 7):
        result = run(*command, faulty + ending)
        assert result.returncode == status
        assert re.fullmatch(r"lanewise: .*bump.*\nlanewise: 1 fault was found\n", result.stderr)
