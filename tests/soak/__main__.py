"""Look for leaks, then make random calls from many threads. LANEWISE_DEVICES picks the devices."""

import argparse
import faulthandler
import sys

from opencl.binding import Api

from soak import calls, leaks

parser = argparse.ArgumentParser(prog="python -m soak", description=__doc__)
parser.add_argument("--launches", type=int, default=1_000_000)
parser.add_argument("--cycles", type=int, default=100_000, help="of each kind of object")
parser.add_argument("--only", metavar="a,b", help=f"of the kinds {', '.join(leaks.KINDS)}")
parser.add_argument("--seconds", type=float, default=600, help="of random calls")
parser.add_argument("--steps", type=int, default=sys.maxsize, help="the most for each thread")
parser.add_argument("--threads", type=int, default=8)
parser.add_argument("--seed", type=int, default=0)
options = parser.parse_args()

faulthandler.enable()
api, faults = Api(), []
for kind in options.only.split(",") if options.only else leaks.KINDS:
    if count := options.launches if kind == "launch" else options.cycles:
        growth = leaks.measure(api, kind, count)
        print(f"{kind:<18}{count:>9}  {growth}", flush=True)
        faults += [f"{kind} leaks"] * growth.is_leak(count)
if options.seconds:
    steps, errors = calls.run(api, options.threads, options.seed, options.seconds, options.steps)
    print(f"{steps} random steps in {options.threads} threads")
    faults += errors
sys.exit("\n".join(faults) or 0)
