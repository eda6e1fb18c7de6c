"""The host's process is not ours."""

import pytest
from runtime.support import eventually, has_ended, run_script

pytestmark = pytest.mark.usefixtures("artefacts")

LAUNCH = """
        memory = rig.buffer([0] * 100_000)
        kernel = rig.kernel("kernel void k(global int *a) { a[get_global_id(0)] += 7; }", memory)
        rig.queue.launch(kernel, (100_000,)).wait()
"""


def test_no_llvm_no_handlers_and_a_cache_hit_starts_no_process():
    report = """
        from lanewise.compiler import server
        handlers = lambda: [x for x in open("/proc/self/status") if x.startswith("SigCgt")][0]
        caught = int(handlers().split()[1], 16) & 2**31 - 1  # The C library keeps two above.
        print("llvmlite" in sys.modules, caught, len(server._servers) > 0)
    """
    only_sigint = 2
    run_script(LAUNCH + report)
    assert run_script(LAUNCH + report).split() == ["False", str(only_sigint), "False"]


def test_idle_workers_sleep_for_good():
    script = """
        from pathlib import Path
        def activity():
            tasks = [task / "status" for task in Path("/proc/self/task").iterdir()]
            texts = [text for task in tasks if "Name:\\tlanewise" in (text := task.read_text())]
            lines = [line for text in texts for line in text.splitlines()]
            return len(texts), [line for line in lines if "ctxt" in line or "State" in line]
        def is_still():
            before = activity()
            time.sleep(0.05)
            return activity() == before and "running" not in str(before)
        eventually(is_still)
        print(activity()[0] == rig.device.info.compute_units)
    """
    assert run_script(LAUNCH + script) == "True\n"


def test_a_forked_child_can_compile_and_launch():
    script = """
        import warnings
        warnings.simplefilter("ignore")
        flag = np.zeros(1, np.int32)
        wrapped = runtime.Memory.wrap(rig.context, flag.ctypes.data, 4)
        spin = rig.kernel("kernel void k(volatile global int *f) { while (!*f) {} }", wrapped)
        unfinished = rig.queue.launch(spin, (1,))
        if not (child := os.fork()):
            rig.queue.launch(kernel, (100_000,))
            source = "kernel void k(global int *a) { a[get_global_id(0)] *= -3; }"
            rig.queue.launch(rig.kernel(source, memory), (100_000,))
            print(unfinished.wait(), *set(rig.read(memory)), flush=True)
            os._exit(0)
        os.waitpid(child, 0)
        flag[0] = 1
        print(unfinished.wait(), *set(rig.read(memory)))
    """
    assert run_script(LAUNCH + script) == "-1 -42\n0 7\n"


def test_exit_amid_work_is_clean_and_takes_the_server_along():
    script = """
        import marshal
        from runtime.test_server import job, server_id
        print(server_id())
        job("stalls", "/never").start(1)
        for _ in range(5000):
            rig.queue.launch(kernel, (100_000,))
    """
    pid = int(run_script(LAUNCH + script))
    eventually(lambda: has_ended(pid))


def test_a_kernel_that_is_never_launched_starts_no_server_after_a_cache_hit():
    script = """
        from lanewise.compiler import server
        program = rig.program("kernel void k(global int *a) { *a = 1; } kernel void unused() {}")
        rig.queue.launch(set_arguments(runtime.Kernel(program, "k"), rig.buffer([0])), (1,)).wait()
    """
    run_script(script)
    report = """
        runtime.Kernel(program, "unused")
        print(len(server._servers))
    """
    assert run_script(script + report) == "0\n"


def test_a_host_that_reaps_all_its_children_does_not_wait_for_the_server():
    script = """
        from runtime.test_server import server_id
        pid = server_id()
        try:
            print(os.waitpid(-1, os.WNOHANG))
        except ChildProcessError:
            print("no children", server_id() == pid)
    """
    assert run_script(script) == "no children True\n"


def test_a_host_that_adopts_orphans_is_left_no_zombie_and_no_file():
    script = """
        import ctypes
        from lanewise.compiler import server
        from runtime.test_server import server_id
        set_child_subreaper = 36
        ctypes.CDLL(None).prctl(set_child_subreaper, ctypes.c_ulong(1))
        server.IDLE_SECONDS = 0.01
        files = os.listdir("/proc/self/fd")
        pid = server_id()
        eventually(lambda: not os.path.exists(f"/proc/{pid}"))
        eventually(lambda: os.listdir("/proc/self/fd") == files)
    """
    assert run_script(script) == ""
