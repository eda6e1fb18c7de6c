#!/usr/bin/env python3
"""Time checked mode against unchecked kernels and against Oclgrind (Debian's `oclgrind`).

Run it under `lanewise run`. A report of checked mode counts as a failure: the cases have no faults.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
import tempfile
import threading
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean, median

from platforms import Platform, Record, choose, serve

HERE = Path(__file__).resolve().parent
OCLGRIND = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"


def run_once(job: Record) -> Record:
    """Oclgrind would need hours for some cases, so a run that is cut short gives a lower bound."""
    from harness import load

    def give_up() -> None:
        reply = {"status": "ok", "times_ms": [job["limit"] * 1e3], "cut_short": True}
        Path(job["reply"]).write_text(json.dumps(reply))
        os._exit(0)

    bench, _ = load(job)
    bench.restore()
    (timer := threading.Timer(job["limit"], give_up)).start()
    seconds = bench.time_launches()
    timer.cancel()
    bench.verify()
    return {"status": "ok", "times_ms": [seconds * 1e3], "cut_short": False}


def compare(case: Path, plain: Platform, args: argparse.Namespace, scratch: Path) -> list[Record]:
    job = {"case": str(case), "size": "small", "seconds": args.seconds}
    log = scratch / f"{case.stem}.log"
    settings = {"LANEWISE_CHECK": "1", "LANEWISE_CHECK_LOG": str(log)}
    results = [
        platform.run(HERE / "harness.py", job, scratch / "cache", args.timeout)
        for platform in (plain, replace(plain, env=plain.env | settings))
    ]
    if log.exists():
        results[1] = {"status": "false alarm", "detail": log.read_text()}
    if args.oclgrind and results[1]["status"] == "ok":
        (scratch / "oclgrind").mkdir(exist_ok=True)
        (scratch / "oclgrind/oclgrind.icd").write_text(OCLGRIND)
        info = {"name": "Oclgrind", "type": "cpu"}
        peer = Platform("oclgrind", info, {"OCL_ICD_VENDORS": str(scratch / "oclgrind")})
        job["limit"] = max(1.0, args.patience * median(results[1]["times_ms"]) / 1e3)
        env = peer.env | {"OCLGRIND_GLOBAL_MEM_SIZE": str(4 << 30)}
        timeout = args.timeout + job["limit"]
        results.append(replace(peer, env=env).run(Path(__file__), job, scratch / "cache", timeout))
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=Path, default=HERE / "cases", metavar="DIR")
    parser.add_argument("--only", metavar="a,b")
    parser.add_argument("--type", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--seconds", type=float, default=0.15, help="timed span of each process")
    parser.add_argument("--timeout", type=float, default=120, help="seconds per process")
    parser.add_argument("--no-oclgrind", dest="oclgrind", action="store_false")
    parser.add_argument(
        "--patience", type=float, default=100, help="stop Oclgrind at this times the checked time"
    )
    parser.set_defaults(subject="lanewise", peer=["lanewise"])
    args = parser.parse_args()
    cases = sorted(args.cases.resolve().glob("*.py"))
    costs, failures = {}, 0
    with tempfile.TemporaryDirectory() as scratch:
        platforms, _ = choose(args, Path(scratch))
        if not platforms:
            return 1
        print(f"{'case':<18}{'plain, ms':>11}{'checked, ms':>13}{'cost':>7}  Oclgrind over checked")
        for case in (c for c in cases if not args.only or c.stem in args.only.split(",")):
            results = compare(case, platforms[0], args, Path(scratch))
            times = [median(each["times_ms"]) for each in results if each["status"] == "ok"]
            line = f"{case.stem:<18}"
            if all(each["status"] == "ok" for each in results[:2]):
                costs[case.stem] = times[1] / times[0]
                line += f"{times[0]:11.3f}{times[1]:13.3f}{costs[case.stem]:7.2f}"
            if len(times) == 3:
                line += f"  {'over ' * results[2]['cut_short']}{times[2] / times[1]:.0f}"
            for each in results:
                if each["status"] != "ok":
                    line, failures = f"{line}  {each['status']}: {each['detail']}", failures + 1
            print(line, flush=True)
    if costs:
        worst = max(costs, key=costs.__getitem__)
        print(f"cost: geomean {geometric_mean(costs.values()):.2f}x; {worst} {costs[worst]:.2f}x")
    return int(failures > 0 or not costs)


if __name__ == "__main__":
    sys.exit(serve(run_once) if "--job" in sys.argv else main())
