"""Devices under test: in this process, or offered to another as a plug-in."""

from pathlib import Path

from lanewise import runtime
from lanewise.cli.checks.bench import Bench
from lanewise.compiler.frontends import opencl_c

HERE = Path(__file__).parent


def bench_for(device, source):
    bench = Bench(device)
    program, _ = opencl_c.build(source.encode(), "-cl-std=CL3.0")
    bench.program = runtime.Program(bench.context, program)
    return bench


def offer(folder, **providers):
    """The variables under which a process finds these entry points."""
    lines = [f"{name} = {provider}\n" for name, provider in providers.items()]
    (folder / "offered-1.dist-info").mkdir()
    (folder / "offered-1.dist-info/entry_points.txt").write_text(
        "[lanewise.devices]\n" + "".join(lines)
    )
    return {"PYTHONPATH": f"{folder}:{HERE.parent}"}
