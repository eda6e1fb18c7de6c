"""Work-items of one sub-group that wait for each other, though they run in step."""

import subprocess
import sys

import pytest

# A process of its own, so that a hang ends.
_HOST = """
import sys
import numpy as np
import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
program = cl.Program(context, sys.stdin.read()).build("-cl-std=CL3.0")
for kernel in program.all_kernels():
    print(kernel.function_name, end=" ", flush=True)
    state, out = np.zeros(32, np.int32), np.zeros(240, np.int32)
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=a) for a in (state, out)]
    kernel(queue, (240,), (40,), *buffers)
    cl.enqueue_copy(queue, state, buffers[0])
    cl.enqueue_copy(queue, out, buffers[1])
    print(state[0], *out, flush=True)
"""

# Each adds `id` to the total once.
_BODIES = {
    "plain": "LOCK(0); *total += id; UNLOCK(0);",
    "flagged": """for (bool done = false; !done;)
        if (!atomic_cmpxchg(locks, 0, 1)) { *total += id; UNLOCK(0); done = true; }""",
    "polite": "while (atomic_xchg(locks, 1)) while (*locks) {} *total += id; UNLOCK(0);",
    "counting": """while (atomic_xchg(locks, 1)) atomic_inc(locks + 9);
        *total += id; UNLOCK(0);""",
    "tickets": """int mine = atomic_inc(locks);
        while (locks[1] != mine) {} *total += id; atomic_inc(locks + 1);""",
    "two_locks": """LOCK(id % 3); LOCK(id % 3 + 1); atomic_add(total, id);
        UNLOCK(id % 3 + 1); UNLOCK(id % 3);""",
    "repeated": """int parts[8] = {0}; parts[id % 5] = id;
        for (int i = 0; i <= id % 8 + 4 && i < 8; i++) {
            LOCK(0); *total += parts[i]; UNLOCK(0);
        }""",
    "between_meetings": """for (int i = 0; i < 3 + locks[9]; i++) {
            if (id % 3 == i) { LOCK(0); *total += id; UNLOCK(0); }
            sum += sub_group_reduce_max(id) - sub_group_reduce_min(id) + 1 - get_sub_group_size();
            barrier(CLK_GLOBAL_MEM_FENCE);
        }""",
    "either_side": """if (id % 2) { LOCK(0); *total += id; UNLOCK(0); }
        sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
        if (id % 2 == 0) { LOCK(0); *total += id; UNLOCK(0); }""",
    "lock_free": """int seen;
        do seen = *total; while (atomic_cmpxchg(total, seen, seen + id) != seen);
        out[id] = seen;""",
    "earlier_group": """int part = sub_group_reduce_add(id);
        if (!get_sub_group_local_id()) {
            while (*locks != get_group_id(0) * get_num_sub_groups() + get_sub_group_id()) {}
            *total += part; atomic_inc(locks);
        }""",
}


@pytest.mark.parametrize("setting", ["SPECIALISE=never", "SPECIALISE=always", "CHECK=1"])
def test_locks_work_in_kernels_that_use_sub_groups(artefacts, monkeypatch, setting):
    monkeypatch.setenv(*f"LANEWISE_{setting}".split("="))
    source = """
        #define LOCK(n) while (atomic_cmpxchg(locks + n, 0, 1)) {}
        #define UNLOCK(n) atomic_xchg(locks + n, 0)
    """
    for name, body in _BODIES.items():
        source += f"""kernel void {name}(volatile global int *total, global int *out) {{
            volatile global int *locks = total + 1;
            int id = get_global_id(0), sum = sub_group_reduce_min(id);
            {body}
            out[id] = sum + sub_group_scan_exclusive_add(1);
        }}"""
    host = [sys.executable, "-c", _HOST]
    said = subprocess.check_output(host, input=source, text=True, timeout=120)
    results = {name: list(map(int, rest)) for name, *rest in map(str.split, said.splitlines())}
    assert results == {name: [sum(range(240)), *range(240)] for name in _BODIES}
