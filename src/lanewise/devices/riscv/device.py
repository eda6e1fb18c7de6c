"""The RISC-V accelerator's operations."""

from collections.abc import Sequence

from lanewise import settings
from lanewise.devices import kit
from lanewise.devices.riscv import banks, target
from lanewise.devices.riscv.counters import Table
from lanewise.devices.riscv.machine import Machine


class RiscvDevice(kit.Accelerator):
    def __init__(self) -> None:
        name = "RISC-V accelerator (simulated)"
        info = kit.describe(name, "lanewise", target.HARTS, len(target.MEMORY))
        super().__init__(info._replace(shares_addresses=True), target.SCALAR)
        size = len(target.SCRATCHPADS) // target.HARTS
        self.scratchpads = [range(start, start + size) for start in target.SCRATCHPADS[::size]]
        self._memory = kit.Heap(target.MEMORY.start, len(target.MEMORY))
        self._code = kit.Heap(target.CODE.start, len(target.CODE))
        # Only the thread that runs kernels may touch the emulator, so these wait for it.
        self._stale_code: list[range] = []
        self._shared: banks.Banks = {}
        self._machine = Machine()
        self._table = Table(path) if (path := settings.COUNTERS.get()) else None
        if self._table:
            self._machine.count_instructions()

    def allocate(self, size: int) -> int:
        return self._memory.allocate(size)

    def free(self, address: int, size: int) -> None:
        self._memory.free(address, size)

    def allocate_code(self, size: int) -> int:
        return self._code.allocate(size)

    def free_code(self, address: int, size: int) -> None:
        self._stale_code.append(range(address, address + size))
        self._code.free(address, size)

    def allocate_shared(self, size: int) -> int:
        pages = banks.zeroes(size)
        self._shared[address := banks.host_address(pages)] = pages
        return address

    def free_shared(self, address: int, size: int) -> None:
        del self._shared[address]

    def write(self, address: int, data: memoryview) -> None:
        self._view(address, len(data))[:] = data
        if self._table:
            self._table.add("write", host_bytes=len(data))

    def read(self, address: int, into: memoryview) -> None:
        into[:] = self._view(address, len(into))
        if self._table:
            self._table.add("read", host_bytes=len(into))

    def run(self, calls: Sequence[kit.Call]) -> None:
        machine = self._machine
        while self._stale_code:
            machine.forget_code(self._stale_code.pop())
        machine.share(self._shared.copy())
        for call, counts in zip(calls, machine.run(calls), strict=True):
            if self._table:
                columns = counts.columns(self._view)
                self._table.add("launch", kernel=call.kernel, hart=call.unit, **columns)

    def _view(self, address: int, size: int) -> memoryview:
        return banks.view(self._machine.banks | self._shared, address, size)
