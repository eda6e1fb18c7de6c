#!/usr/bin/env python3
"""Time the cases that have a shader in glsl/ on lanewise's Vulkan driver and on lavapipe.

A shader stands in for its case's kernel: the buffers are bindings from 0, and the scalars are push
constants. It needs `glslangValidator`. Ratios above 1 favour lanewise.
"""

from __future__ import annotations

import argparse
import math
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import harness
import numpy as np
import run
from harness import Array, Bench, Shape, dims
from numpy.typing import DTypeLike
from platforms import Platform, Record, serve

from lanewise.api.vulkan import sdk

HERE = Path(__file__).resolve().parent
GROUPS = {1: (256,), 2: (16, 16)}  # Of a shader whose case leaves the choice to the platform.
ROBUST = {"PhysicalDeviceFeatures": ["robustBufferAccess"]}


class VulkanBench(Bench):
    def __init__(self, job: Record, seed: int) -> None:
        sys.path.append(str(HERE.parent / "tests"))
        from vulkan.client import Client, compile_glsl

        super().__init__(None, None, job["size"], seed)
        self._client = Client(job["name"], ROBUST if job["robust"] else None)
        self._code = compile_glsl((HERE / "glsl" / f"{Path(job['case']).stem}.comp").read_text())

    def local(self, nbytes: int) -> None:
        """A shader declares its own shared memory."""

    def launch(self, kernel: str, items: Shape, group: Shape | None, *args: Any) -> None:
        super().launch(kernel, items, group or GROUPS[len(dims(items))], *args)

    def build(self, source: str, options: str) -> float:
        start, pipeline = time.perf_counter(), None
        with self._client.record() as self._commands:
            for _, total, group, args in self._launches:
                buffers = [each for each in args if isinstance(each, SimpleNamespace)]
                push = b"".join(each.tobytes() for each in args if isinstance(each, np.generic))
                pipeline = pipeline or self._client.pipeline(self._code, len(buffers))
                groups = [items // size for items, size in zip(total, group, strict=True)]
                self._commands.dispatch(pipeline, buffers, groups, push)
        return time.perf_counter() - start

    def run(self) -> float:
        """Seconds from the submission to the fence."""
        for array, pristine in self._restores:
            array.mem.array[...] = pristine.mem.array
        start = time.perf_counter()
        self._client.run(self._commands)
        return time.perf_counter() - start

    def _allocate(self, shape: tuple[int, ...], dtype: DTypeLike, flags: Any, image: bool) -> Array:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        return Array(self._client.buffer(np.zeros(size, np.uint8)), shape, np.dtype(dtype))

    def _transfer(self, array: Array, dest: Any, source: Any) -> None:
        to, start = (getattr(each, "array", each).reshape(-1) for each in (dest, source))
        to.view(np.uint8)[:] = start.view(np.uint8)


class Driver(Platform):
    def run(self, script: Path, job: Record, cache: Path, timeout: float) -> Record:
        return super().run(Path(__file__), job, cache, timeout)


def main() -> int:
    names = sorted(path.stem for path in (HERE / "glsl").glob("*.comp"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lavapipe", type=Path, help="its manifest, such as lvp_icd.x86_64.json")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--robust", action="store_true", help="turn robust buffer access on")
    parser.add_argument("--rounds", type=int, default=2, help="processes per driver and case")
    parser.add_argument("--seconds", type=float, default=0.15, help="timed span of each round")
    parser.add_argument("--timeout", type=float, default=120, help="seconds per process")
    args = parser.parse_args()
    args.size, args.memory = "small", False  # The large sizes are beyond lavapipe's limits.
    drivers: list[Platform] = [
        Driver(label, {"name": name, "robust": args.robust}, {"VK_DRIVER_FILES": str(manifest)})
        for label, name, manifest in (
            ("lanewise", "lanewise", sdk.MANIFEST),
            ("lavapipe", "llvmpipe", args.lavapipe.resolve()),
        )
    ]
    print(f"{'':<16}{'warm, ms':>28}  {'cold, ms':>28}")
    print(f"{'case':<16}" + f"{'lanewise':>10}{'lavapipe':>10}{'ratio':>8}  " * 2)
    rows = {}
    for name in args.only:
        rows[name] = run.measure(HERE / "cases" / f"{name}.py", drivers, args)
        run.print_row(name, rows[name], "lanewise", ["lavapipe"], 2)
    failures = [
        f"{name} on {label}: {result['status'].upper()}, {result['detail']}"
        for name, row in rows.items()
        for label, result in row.items()
        if result["status"] != "ok"
    ]
    summary = run.sentence(run.verdict(rows, "lanewise", ["lavapipe"], "ms"), len(rows))
    print("", *failures, f"warm: {summary}", sep="\n")
    return int(bool(failures))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--job"]:
        serve(lambda job: harness.measure(job, VulkanBench))
    else:
        sys.exit(main())
