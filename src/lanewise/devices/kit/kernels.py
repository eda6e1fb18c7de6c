"""Kernels in a device's memory, and the calls that a launch of one comes to."""

import marshal
from collections.abc import Callable, Mapping
from math import prod
from sys import is_finalizing
from time import monotonic_ns
from typing import TYPE_CHECKING

from lanewise.compiler.cpu.code import ARENA_ALIGNMENT, ENTRY, LAUNCH_HEADER, CpuCode
from lanewise.devices.cpu.dispatch import regroup
from lanewise.devices.interface import Code, Device, Dispatch, Grid, Module, OutOfResourcesError
from lanewise.devices.kit.accelerator import Call
from lanewise.devices.kit.image import Image
from lanewise.rounding import round_up

if TYPE_CHECKING:
    from lanewise.devices.kit.accelerator import Accelerator


class Placed:
    """An image, which stays in the device's memory as long as this object lasts."""

    _start = 0

    def __init__(
        self, device: "Accelerator", image: Image, imports: Mapping[str, int], is_code: bool
    ) -> None:
        self._free = device.free_code if is_code else device.free
        self._size = len(image.content) + image.alignment
        self._start = (device.allocate_code if is_code else device.allocate)(self._size)
        base = round_up(self._start, image.alignment)
        device.write(base, memoryview(image.at(base, imports)))
        self.symbols = {name: base + offset for name, offset in image.exports.items()}

    def __del__(self, exiting: Callable[[], bool] = is_finalizing) -> None:
        if self._start and not exiting():
            self._free(self._start, self._size)


class KitModule(Module):
    def __init__(self, device: "Accelerator", variables: bytes | None) -> None:
        self.device = device
        image = Image(*marshal.loads(variables)) if variables else None
        self.variables = Placed(device, image, {}, is_code=False) if image else None

    def load_kernel(self, compiled: bytes) -> Code:
        traits, image = marshal.loads(compiled)
        return KitKernel(self, CpuCode(*traits), Image(*image))


class KitKernel(Code):
    def __init__(self, module: KitModule, traits: CpuCode, image: Image) -> None:
        self.module, self.traits = module, traits
        self.regroups = traits.tile is not None
        imports = module.variables.symbols if module.variables else {}
        self.placed = Placed(module.device, image, imports, is_code=True)

    def prepare(self, device: Device, grid: Grid) -> Dispatch:
        return KitDispatch(self, grid)


class KitDispatch(Dispatch):
    """A launch's memory holds each unit's stack and perhaps its arena, and then the arguments."""

    def __init__(self, kernel: KitKernel, grid: Grid) -> None:
        super().__init__(kernel, grid)
        self._device = device = kernel.module.device
        self._entry = kernel.placed.symbols[ENTRY]
        self._spent_ns = self._runs = 0
        traits, units = kernel.traits, device.info.compute_units
        items = traits.new_range or grid.global_size
        group = regroup(items, traits.tile, units) if traits.tile else grid.local_size
        counts = [-(-size // step) for size, step in zip(items, group, strict=True)]
        self._header = *items, *grid.offset, *group, *counts, grid.dimensions
        self._groups = prod(counts)
        arena = traits.arena_bytes(group, grid.local_bytes)
        pads = [(round_up(pad.start, ARENA_ALIGNMENT), pad.stop) for pad in device.scratchpads]
        fits = all(start + arena <= stop for start, stop in pads)
        self._arenas = [start for start, _ in pads] if fits else []
        self._stack = round_up(traits.uses_stack_bytes, ARENA_ALIGNMENT)
        self._share = self._stack + (0 if self._arenas else round_up(arena, ARENA_ALIGNMENT))
        self._units = min(units, self._groups, device.info.max_allocation_bytes // self._share)
        if not self._units:
            raise OutOfResourcesError(
                f"a work-group of {kernel.signature.name} needs {self._share} bytes of memory"
            )

    def usage(self) -> tuple[int, int]:
        return self._spent_ns, self._runs

    def run(self, arguments: bytes, print_buffer: int) -> None:
        device, started = self._device, monotonic_ns()
        block = LAUNCH_HEADER.pack(*self._header, print_buffer, self.grid.local_bytes, 0)
        block += arguments
        size = ARENA_ALIGNMENT + self._units * self._share + len(block)
        memory = device.allocate(size)
        try:
            base = round_up(memory, ARENA_ALIGNMENT)
            launch = base + self._units * self._share
            device.write(launch, memoryview(block))
            device.run([self._call(unit, base, launch) for unit in range(self._units)])
        finally:
            device.free(memory, size)
        self._spent_ns += monotonic_ns() - started
        self._runs += 1

    def _call(self, unit: int, base: int, launch: int) -> Call:
        start = base + unit * self._share
        stack = range(start, start + self._stack)
        arena = self._arenas[unit] if self._arenas else stack.stop
        first, last = (self._groups * number // self._units for number in (unit, unit + 1))
        return Call(
            self.code.signature.name, unit, self._entry, (launch, arena, first, last), stack
        )
