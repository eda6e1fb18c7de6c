"""Checks a range of random kernels, and writes a small reproducer for each failure.

From tests/: `python -m fuzz FIRST COUNT`. A reproducer is an OpenCL C file beside its data, and
`python -m fuzz --replay FILE.cl` runs it, as edited, in one process that a debugger can follow.
"""

import argparse
import os
import pickle
import sys
from pathlib import Path
from tempfile import gettempdir

from fuzz.campaign import PATIENCE, Campaign, settings_for
from fuzz.kernels import generate
from fuzz.launch import Device, prepare
from fuzz.shrink import shrink


def write_reproducer(path, launch, settings, failure):
    values = {name: value for name, (kind, value) in launch.arguments.items() if kind != "buffer"}
    notes = [f"{failure.kind}: {failure.detail}", dict(settings), launch.options, launch.grid]
    notes += [", ".join(f"{name} = {value}" for name, value in values.items())]
    footer = "".join(f"// {line}\n" for note in notes for line in str(note).splitlines())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(launch.source + footer)
    path.with_suffix(".pickle").write_bytes(pickle.dumps((launch, settings)))


def replay(path, platform):
    launch, settings = pickle.loads(path.with_suffix(".pickle").read_bytes())
    os.environ.update({**dict(settings), "PYOPENCL_NO_CACHE": "1", **os.environ})
    failure = Device(platform).check(launch._replace(source=path.read_text()))
    print(": ".join(failure) if failure else "passed")
    return bool(failure)


def check_seed(campaign, seed, options):
    kernel, buffers = generate(seed)
    launch = prepare(kernel, buffers)
    for settings in settings_for(seed, options.platform):
        if failure := campaign.check(launch, settings):
            break
    else:
        return True
    path = options.output / f"seed{seed}.cl"
    summary = failure.detail.partition("\n")[0][:200]
    print(f"{path}: {failure.kind} with {dict(settings)}: {summary}", flush=True)
    write_reproducer(path, launch, settings, failure)

    def still_fails(kernel, buffers):
        launch = prepare(kernel, buffers)
        again = campaign.check(launch, settings)
        same = again is not None and again.kind == failure.kind
        if same:
            write_reproducer(path, launch, settings, again)
        return same

    if failure.kind != "build":  # Too many smaller kernels fail to build for good reasons.
        shrink(kernel, still_fails, options.shrink)
    return False


def main():
    parser = argparse.ArgumentParser("python -m fuzz", description=__doc__)
    parser.add_argument("first", type=int, nargs="?", default=0)
    parser.add_argument("count", type=int, nargs="?", default=200)
    parser.add_argument("--platform", default="lanewise", help="part of its name")
    parser.add_argument("--output", type=Path, default=Path(gettempdir(), "lanewise-fuzz"))
    parser.add_argument("--shrink", type=float, default=60, help="seconds for each failure")
    parser.add_argument("--patience", type=float, default=PATIENCE, help="seconds for each launch")
    parser.add_argument("--replay", type=Path, metavar="FILE.cl")
    options = parser.parse_args()
    if options.replay:
        return replay(options.replay, options.platform)
    seeds = range(options.first, options.first + options.count)
    with Campaign(options.platform, options.patience) as campaign:
        failed = [seed for seed in seeds if not check_seed(campaign, seed, options)]
    print(f"{len(seeds) - len(failed)} of {len(seeds)} passed; failed: {failed or 'none'}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
