"""The RISC-V device, with one mistake each."""

import os
import signal
import sys
import time

from lanewise.devices import kit
from lanewise.devices.riscv import target
from lanewise.devices.riscv.device import RiscvDevice


class Misaligned(RiscvDevice):
    def allocate(self, size):
        return super().allocate(size + 8) + 8


class Leaky(RiscvDevice):
    def free(self, address, size):
        pass


class ReadsWords(RiscvDevice):
    def read(self, address, into):
        super().read(address & -4, into)


class WritesWords(RiscvDevice):
    def write(self, address, data):
        super().write(address, data[: len(data) & -4])


class Buggy(RiscvDevice):
    def run(self, calls):
        return calls.nothing


class OneUnit(RiscvDevice):
    def run(self, calls):
        super().run(calls[:1])


class Crashes(RiscvDevice):
    def run(self, calls):
        os.kill(os.getpid(), signal.SIGKILL)


class Hangs(RiscvDevice):
    def free(self, address, size):
        time.sleep(1000)


class OneScratchpad(RiscvDevice):
    def __init__(self):
        super().__init__()
        self.scratchpads = self.scratchpads[:1] * target.HARTS


class NoFloats(RiscvDevice):
    def __init__(self):
        super().__init__()
        self.backend = kit.Target(target.SCALAR.triple, "+m,+a").backend


class Unkind(RiscvDevice):
    def __init__(self):
        super().__init__()
        self.info = self.info._replace(kind="toaster")


def exits():
    sys.exit("no driver")


def __getattr__(name):
    """`offer_NAME` is an entry point."""
    if not name.startswith("offer_"):
        raise AttributeError(name)
    return lambda: [globals()[name.removeprefix("offer_")]()]
