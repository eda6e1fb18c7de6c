"""Launches one kernel on one grid, and learns which of its alternatives is fastest there."""

import ctypes
import struct
from ctypes import addressof
from typing import TYPE_CHECKING, NamedTuple

from lanewise import log
from lanewise.compiler.gpu.code import HEADER, GpuCode, Tiling
from lanewise.devices import gpu_grids
from lanewise.devices.interface import Dispatch, Grid, OutOfResourcesError
from lanewise.devices.nvidia.cuda import check, cu
from lanewise.devices.race import Race

if TYPE_CHECKING:
    from lanewise.devices.nvidia.modules import NvidiaKernel

_CONFIGURATION = struct.Struct("<7I4xQQI4x")  # A CUlaunchConfig.
_SAMPLE_EVERY = 256  # Launches, where there is nothing to choose.

Trial = tuple["NvidiaDispatch", int, bytes]  # A launch that is to be timed: by whom and of what.


class Function(NamedTuple):
    handle: int
    code: GpuCode
    image: object  # Keeps it loaded.


class Launcher:
    """All that the driver reads at a launch. Each stream has its own, and patches it."""

    def __init__(self, function: Function, grid: Grid, variables: int, stream: int) -> None:
        self._function = function
        shared = gpu_grids.shared_bytes(function.code, grid)
        self._pieces = []
        for blocks, threads, header in gpu_grids.pieces(function.code, grid, variables):
            start = _CONFIGURATION.size + 8  # After it comes the list of parameters, then the one.
            memory = ctypes.create_string_buffer(start + HEADER.size + function.code.block_size)
            base, view = addressof(memory), memoryview(memory).cast("B")
            _CONFIGURATION.pack_into(view, 0, *blocks, *threads, shared, stream, 0, 0)
            struct.pack_into(f"<Q{HEADER.size}s", view, _CONFIGURATION.size, base + start, header)
            tail = view[start + HEADER.size - 8 :]
            self._pieces.append((base, base + _CONFIGURATION.size, tail[:8].cast("Q"), tail[8:]))

    def launch(self, arguments: bytes, print_buffer: int) -> None:
        for configuration, parameters, printing, block in self._pieces:
            printing[0], block[:] = print_buffer, arguments
            if status := cu.cuLaunchKernelEx(configuration, self._function[0], parameters, None):
                check(status)


class NvidiaDispatch(Dispatch):
    def __init__(self, kernel: "NvidiaKernel", grid: Grid) -> None:
        super().__init__(kernel, grid)
        self._kernel = kernel
        needed, limit = (
            gpu_grids.shared_bytes(kernel.functions[0].code, grid),
            kernel.module.shared_bytes,
        )
        if needed > limit:
            raise OutOfResourcesError(f"a group needs {needed} bytes of local memory, of {limit}")
        self._launchers: dict[tuple[int, int], Launcher] = {}
        self._race = Race() if kernel.expected > 1 else None
        self._chosen = self._launches = self._spent = self._finished = 0

    def usage(self) -> tuple[int, int]:
        return self._spent, self._finished

    def choose(self, arguments: bytes, stream: int) -> tuple[Launcher, Trial | None]:
        """How to launch next, and what to `record` if that launch should be timed."""
        entrant, trial, race = self._chosen, None, self._race
        if race:
            entrant = race.pick(arguments, len(self._kernel.functions))
        if race or self._launches % _SAMPLE_EVERY == 0:
            trial = self, entrant, arguments
        self._launches += 1
        if not (launcher := self._launchers.get((entrant, stream))):
            function, variables = self._kernel.functions[entrant], self._kernel.module.variables
            launcher = Launcher(function, self.grid, variables, stream)
            self._launchers[entrant, stream] = launcher
        return launcher, trial

    def record(self, entrant: int, arguments: bytes, nanoseconds: int) -> None:
        self._spent += nanoseconds
        self._finished += 1
        if not (race := self._race):
            return
        kernel = self._kernel
        race.record(arguments, entrant, nanoseconds, kernel.expected)
        if len(kernel.functions) == kernel.expected and (scores := race.scores(kernel.expected)):
            self._chosen, self._race = scores.index(min(scores)), None
            results = (
                f"{Tiling(*function.code.tiling).describe()} {score / 1e3:.1f}"
                for function, score in zip(kernel.functions, scores, strict=True)
            )
            log.debug(f"microseconds by tiling on {self.grid.global_size}: {', '.join(results)}")
