#!/usr/bin/env python3
"""Time Python kernels against the same cases in OpenCL C and in Numba, and time a tiny launch."""

from __future__ import annotations

import argparse
import importlib
import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import harness
import numpy as np
import overheads
from platforms import Platform, Record, add_arguments, choose, open_device, serve

HERE = Path(__file__)
CASES = "saxpy,blackscholes,mandelbrot,nbody,matmul_naive,stencil2d,stencil3d,conv2d,kmeans"
CASES += ",montecarlo,transpose,spmv,matvec,bitonic"
FORMS = "python", "opencl", "numba"


class PythonBench(harness.Bench):
    """Runs a case's launches through a function, on NumPy arrays or on arrays that a GPU holds."""

    def __init__(self, job: Record, seed: int) -> None:
        super().__init__(None, None, job["size"], seed)
        module = "with_numba" if job["form"] == "numba" else "with_lanewise"
        ported = importlib.import_module(f"python_cases.{module}")
        self._launch = getattr(ported, job["name_of_case"])
        self._empty, self._wait, self._get = np.empty, lambda: None, np.asarray
        if job["type"] == "gpu" and job["form"] == "numba":
            self._empty, self._wait = ported.cuda.device_array, ported.cuda.synchronize
            self._get = lambda array: array.copy_to_host()
        elif job["type"] == "gpu":
            ported.lw.set_device("gpu")
            self._empty = ported.lw.empty

    def build(self, source: str, options: str) -> float:
        return 0.0  # The first run compiles.

    def restore(self) -> None:
        for array, pristine in self._restores:
            if not hasattr(pristine, "host"):
                pristine.host = self._get(pristine.mem)
            self._transfer(array, array.mem, pristine.host)
        self._wait()

    def time_launches(self) -> float:
        start = time.perf_counter()
        for *_, arguments in self._launches:
            self._launch(*arguments)
        self._wait()
        return time.perf_counter() - start

    def _allocate(self, shape: Any, dtype: Any, flags: Any, image: bool) -> harness.Array:
        return harness.Array(self._empty(shape, dtype), shape, np.dtype(dtype))

    def _transfer(self, array: harness.Array, dest: Any, source: Any) -> None:
        values = source if dest is array.mem else self._get(source)
        values = values.view(array.dtype).reshape(array.shape)
        if hasattr(dest, "copy_to_device"):
            dest.copy_to_device(values)
        else:
            dest[...] = values


def tiny_launch(job: Record) -> Record:
    """The kernel of `overheads.py`, launched and finished."""
    counts = np.zeros(overheads.SLOTS, np.uint32)
    if job["form"] == "python":
        import lanewise as lw

        @lw.kernel(device=job["type"])
        def bump(counts, slot, amount):
            if lw.global_id(0) == 0:
                counts[slot] += amount

        held = lw.to_device(counts, "gpu") if job["type"] == "gpu" else counts

        def launch() -> None:
            bump[1](held, 0, 1)

        def total() -> int:
            return int(held[0])
    else:
        import pyopencl as cl

        context, queue = open_device(job)
        kernel = cl.Kernel(cl.Program(context, overheads.SOURCE).build(), "bump")
        kernel.set_scalar_arg_dtypes([None, np.int32, np.uint32])
        buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=counts)

        def launch() -> None:
            kernel(queue, (1,), None, buffer, 0, 1)
            queue.finish()

        def total() -> int:
            cl.enqueue_copy(queue, counts, buffer)
            return int(counts[0])

    seconds = overheads.seconds(launch, 10_000)
    if total() != 11_001:
        return {"status": "wrong", "detail": "a launch was lost"}
    return {"status": "ok", "times_ms": [seconds * 1e3], "first_result_ms": 0}


def measure(job: Record) -> Record:
    if "case" not in job:
        return tiny_launch(job)
    return harness.measure(job, harness.opencl_bench if job["form"] == "opencl" else PythonBench)


def summary(rounds: list[Record]) -> Record:
    if failed := next((each for each in rounds if each["status"] != "ok"), None):
        return failed
    warm = median(median(each["times_ms"]) for each in rounds)
    return {"status": "ok", "warm": warm, "first": median(r["first_result_ms"] for r in rounds)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default=f"{CASES},launch", help="cases, or `launch`")
    parser.add_argument("--forms", default=",".join(FORMS))
    parser.add_argument("--size", choices=("small", "large"), default="small")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.5)
    parser.add_argument("--numba-path", metavar="DIR", help="where Numba is, if not installed here")
    add_arguments(parser)
    args = parser.parse_args()
    results: dict[str, dict[str, Record]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        platforms, absent = choose(args, Path(scratch))
        if args.subject in absent:
            return 1
        numba = {"BENCHMARK_DEVICE": args.type} | (
            {"PYTHONPATH": args.numba_path} if args.numba_path else {}
        )
        runners = {
            form: Platform(
                form, platforms[0].info, platforms[0].env | (numba if form == "numba" else {})
            )
            for form in args.forms.split(",")
        }
        for name in args.only.split(","):
            job = {"size": args.size, "seconds": args.seconds, "name_of_case": name}
            job |= {} if name == "launch" else {"case": str(HERE.with_name("cases") / f"{name}.py")}
            entrants = [runners["python"], *platforms] if name == "launch" else runners.values()
            rounds: dict[str, list[Record]] = {each.label: [] for each in entrants}
            for _ in range(args.rounds):
                for each in entrants:
                    cache = Path(tempfile.mkdtemp(dir=scratch))
                    reply = each.run(HERE, job | {"form": each.label}, cache, args.timeout)
                    rounds[each.label].append(reply)
            results[name] = {label: summary(done) for label, done in rounds.items()}
            print(f"{name:13}", " | ".join(cell(name, *pair) for pair in results[name].items()))
            sys.stdout.flush()
    for rival in FORMS[1:]:
        compare(results, rival)
    if args.json:
        args.json.write_text(json.dumps(results, indent=1))
    return int(any(each["status"] != "ok" for row in results.values() for each in row.values()))


def cell(name: str, label: str, result: Record) -> str:
    if result["status"] != "ok":
        return f"{label} {result['status'].upper()}: {result['detail']}"
    if name == "launch":
        return f"{label} {result['warm'] * 1e3:.2f} us"
    return f"{label} {result['warm']:8.3f} ms, first {result['first']:5.0f}"


def compare(results: dict[str, dict[str, Record]], rival: str) -> None:
    pairs = [(row.get("python", {}), row.get(rival, {})) for row in results.values()]
    pairs = [pair for pair in pairs if all("warm" in each for each in pair)]
    for figure in ("warm", "first") if pairs else ():
        ratios = [theirs[figure] / ours[figure] for ours, theirs in pairs]
        print(
            f"{figure}, {rival}'s time over Python's: geometric mean {geometric_mean(ratios):.2f}, "
            f"least {min(ratios):.2f}; at least 0.8 in {sum(r >= 0.8 for r in ratios)} "
            f"and 1 in {sum(r >= 1 for r in ratios)} of {len(ratios)}"
        )


if __name__ == "__main__":
    serve(measure) if "--job" in sys.argv else sys.exit(main())
