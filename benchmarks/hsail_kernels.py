#!/usr/bin/env python3
"""Time the kernels in hsail/ against the OpenCL C of the same cases, on lanewise's CPU device.

HSAIL runs twice: on buffers, and on plain host pointers as it does under OKRA. All three use the
same memory, and each is checked. The exit status is 1 if HSAIL takes over 25% longer.
"""

import argparse
import ctypes
import runpy
import statistics
import sys
from pathlib import Path

import numpy as np
import pyopencl as cl
from harness import MIN_REPEATS, Bench
from platforms import open_device

from lanewise.compiler.frontends import binary, hsail

HERE = Path(__file__).parent
MOST_RATIO = 1.25


class HsailBench(Bench):
    def switch_to(self, source: Path) -> None:
        code = binary.dump(hsail.build(source.read_bytes()))
        program = cl.Program(self.context, self.context.devices, [code]).build()
        for name, _, _, args in self._launches:
            self._kernels[name] = cl.Kernel(program, name)
            self._kernels[name].set_scalar_arg_dtypes([getattr(a, "dtype", None) for a in args])

    def pass_addresses(self) -> None:
        """A CPU's buffer stays where it was mapped, and the runtime does not look it up there."""
        self._buffers = [list(args) for *_, args in self._launches]  # They must not be freed.
        for _, _, _, args in self._launches:
            for index, buffer in enumerate(args):
                if isinstance(buffer, cl.Buffer):
                    flags = cl.map_flags.READ | cl.map_flags.WRITE
                    host, _ = cl.enqueue_map_buffer(
                        self.queue, buffer, flags, 0, buffer.size, np.uint8
                    )
                    place = (ctypes.c_char * buffer.size).from_address(host.ctypes.data)
                    args[index] = cl.SVM(np.frombuffer(place, np.uint8))
                    host.base.release().wait()

    def milliseconds(self, seconds: float) -> float:
        self.checked_run()
        self.repeat(seconds / 2, at_least=2)  # The hot variant is compiled meanwhile.
        times = self.repeat(seconds, at_least=MIN_REPEATS)
        self.checked_run()
        return statistics.median(times) * 1e3


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=2.0, help="for each measurement")
    parser.add_argument("--size", choices=("small", "large"), default="small")
    options, worst = parser.parse_args(), 0.0
    print(f"{'case':14}{'OpenCL C':>12}{'HSAIL, buffers':>22}{'HSAIL, host pointers':>22}")
    for source in sorted(HERE.glob("hsail/*.hsail")):
        case = runpy.run_path(str(HERE / "cases" / f"{source.stem}.py"))
        bench = HsailBench(*open_device({"type": "cpu", "name": "lanewise"}), options.size, 1)
        case["setup"](bench)
        bench.build(case["SOURCE"], "")
        reference = bench.milliseconds(options.seconds)
        bench.switch_to(source)
        times = [bench.milliseconds(options.seconds)]
        bench.pass_addresses()
        times.append(bench.milliseconds(options.seconds))
        cells = "".join(f"{time:11.3f} ms {time / reference:6.2f}x" for time in times)
        print(f"{source.stem:14}{reference:9.3f} ms{cells}")
        worst = max(worst, max(times) / reference)
    return int(worst > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
