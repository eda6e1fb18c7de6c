"""A kernel's alternatives on a GPU, and the choice of the fastest for each grid."""

import marshal
from abc import abstractmethod
from functools import partial
from typing import Any, NamedTuple

from lanewise import log, threads
from lanewise.compiler.gpu.code import GpuCode, Tiling
from lanewise.compiler.program import CompileError
from lanewise.devices.gpu import grids
from lanewise.devices.gpu.race import Race
from lanewise.devices.interface import (
    Code,
    Device,
    DeviceError,
    Dispatch,
    Grid,
    Module,
    OutOfResourcesError,
)

_SAMPLES = 3  # Launches that are timed where there is nothing to choose.
_BRIEF_NANOSECONDS = 25_000

Launcher = Any  # What a vendor's stream needs to launch one function on one grid.
Trial = tuple["GpuDispatch", int, bytes]  # A launch that is to be timed: by whom and of what.


class Function(NamedTuple):
    handle: int
    code: GpuCode
    image: Any  # Keeps it loaded.


class GpuModule(Module):
    shared_bytes: int  # The most that a block may have.
    variables = 0  # The address of their table.

    @abstractmethod
    def _load(self, code: GpuCode) -> Function: ...

    @abstractmethod
    def launcher(self, function: Function, grid: Grid, stream: int) -> Launcher: ...

    def load_kernel(self, compiled: bytes) -> Code:
        """The first alternative is ready on return. The others join it as they are loaded."""
        first, *others = (GpuCode(*fields) for fields in marshal.loads(compiled))
        kernel = GpuKernel(self, [*others])
        for code in others:
            threads.start(partial(self._add, kernel, code))
        kernel.functions.insert(0, self._load(first))
        return kernel

    def _add(self, kernel: "GpuKernel", code: GpuCode) -> None:
        try:
            kernel.functions.append(self._load(code))
        except (CompileError, DeviceError) as error:
            log.debug(f"the tiling {code.tiling} is left out: {error}")
        kernel.pending.remove(code)


class GpuKernel(Code):
    def __init__(self, module: GpuModule, pending: list[GpuCode]) -> None:
        self.module = module
        self.functions: list[Function] = []
        self.pending = pending

    def prepare(self, device: Device, grid: Grid) -> Dispatch:
        return GpuDispatch(self, grid)


class GpuDispatch(Dispatch):
    def __init__(self, kernel: GpuKernel, grid: Grid) -> None:
        super().__init__(kernel, grid)
        self._kernel = kernel
        needed, limit = (
            grids.shared_bytes(kernel.functions[0].code, grid),
            kernel.module.shared_bytes,
        )
        if needed > limit:
            raise OutOfResourcesError(f"a group needs {needed} bytes of local memory, of {limit}")
        self._launchers: dict[tuple[int, int], Launcher] = {}
        self._race = Race()
        self._chosen = self._launches = self._spent = self._finished = 0
        self._entrants = 1  # Those that the choice was made from.
        self.settled: dict[int, Launcher] = {}
        """By stream, once there is nothing left to time."""
        self.is_brief = False

    def usage(self) -> tuple[int, int]:
        return self._spent, self._finished

    def choose(self, arguments: bytes, stream: int) -> tuple[Launcher, Trial | None]:
        """How to launch next, and what to `record` if that launch should be timed."""
        kernel, entrant, trial = self._kernel, self._chosen, None
        is_loaded, entrants = not kernel.pending, len(kernel.functions)
        self._launches += 1
        if entrants != self._entrants:
            entrant = self._race.pick(arguments, entrants)
        if entrants != self._entrants or self._launches <= _SAMPLES:
            trial = self, entrant, arguments
        if not (launcher := self._launchers.get((entrant, stream))):
            launcher = kernel.module.launcher(kernel.functions[entrant], self.grid, stream)
            self._launchers[entrant, stream] = launcher
        if is_loaded and not trial:
            self.settled[stream] = launcher
        return launcher, trial

    def record(self, entrant: int, arguments: bytes, nanoseconds: int) -> None:
        self._spent += nanoseconds
        self._finished += 1
        self.is_brief = self._spent < _BRIEF_NANOSECONDS * self._finished
        functions = self._kernel.functions[:]
        if len(functions) == self._entrants:
            return
        if scores := self._race.record(arguments, entrant, nanoseconds, len(functions)):
            self._chosen, self._entrants = scores.index(min(scores)), len(functions)
            results = (
                f"{Tiling(*function.code.tiling).describe()} {score / 1e3:.1f}"
                for function, score in zip(functions, scores, strict=True)
            )
            log.debug(f"microseconds by tiling on {self.grid.global_size}: {', '.join(results)}")
