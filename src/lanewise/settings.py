"""Every environment variable that lanewise reads, in one table."""

import os
from typing import NamedTuple


class Setting(NamedTuple):
    name: str
    purpose: str

    def get(self) -> str:
        """The value, or an empty string."""
        return os.environ.get(self.name, "")


THREADS = Setting("LANEWISE_THREADS", "CPU threads; by default, what affinity and cgroups allow")
DEVICES = Setting("LANEWISE_DEVICES", "the devices to offer, such as `cpu,riscv`")
TRACE = Setting("LANEWISE_TRACE", "if set, print each device operation to stderr")
PROFILE = Setting("LANEWISE_PROFILE", "the file of records that `lanewise run --profile` reads")
COUNTERS = Setting("LANEWISE_COUNTERS", "a CSV file to which the RISC-V device adds its counters")
CPU_LEVEL = Setting("LANEWISE_CPU_LEVEL", "hold the CPU device to `sse2`, `sse4` or `avx2`")
DEBUG = Setting("LANEWISE_DEBUG", "if set, log the reason for each error to stderr")
DUMP = Setting("LANEWISE_DUMP", "a folder that gets the IR after each pass, with its time")
AS_GPU = Setting("LANEWISE_AS_GPU", "if set, the CPU device reports itself as a GPU")
SPECIALISE = Setting(
    "LANEWISE_SPECIALISE", "when kernels are specialised: `hot` (the default), `always` or `never`"
)
CHECK = Setting("LANEWISE_CHECK", "if set, kernels check their accesses and barriers")
CHECK_LOG = Setting("LANEWISE_CHECK_LOG", "a file to which checked mode also adds its reports")
TILING = Setting("LANEWISE_TILING", "for tests: a number that picks each hot GPU kernel's tiling")
NO_CACHE = Setting("LANEWISE_NO_CACHE", "if set, neither read nor write the disk cache")
PYTHON = Setting("LANEWISE_PYTHON", "the interpreter to start in programs not written in Python")
OKRA_VERBOSE = Setting("OKRA_VERBOSE", "if set, print why each OKRA call fails")
OKRA_DISABLE_FIX_HSAIL = Setting("OKRA_DISABLE_FIX_HSAIL", "if 1, old HSAIL spellings are errors")
