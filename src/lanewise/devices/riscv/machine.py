"""The simulated chip: its memories, its harts and its DMA engine, on the unicorn emulator."""

import ctypes
import mmap
import struct
from collections import deque
from collections.abc import Sequence

import unicorn
from unicorn import riscv_const as registers
from unicorn import unicorn_const as uc

from lanewise.devices.kit import Call, DeviceError
from lanewise.devices.riscv import target
from lanewise.devices.riscv.counters import Counts

_SLICE = 50_021  # Instructions in a hart's turn. A prime, so that turns end all over a loop.
_FLOATING_POINT_ON = 0x6000  # In mstatus.
_PAGE = 4096
_DATA = uc.UC_PROT_READ | uc.UC_PROT_WRITE
_CODE = uc.UC_PROT_READ | uc.UC_PROT_EXEC
_MAP_NORESERVE = 0x4000
_DMA_REQUEST = struct.Struct("<6Q")
_ACCESSES = {
    **dict.fromkeys((uc.UC_MEM_READ_UNMAPPED, uc.UC_MEM_READ_PROT), "read from"),
    **dict.fromkeys((uc.UC_MEM_WRITE_UNMAPPED, uc.UC_MEM_WRITE_PROT), "wrote to"),
    **dict.fromkeys((uc.UC_MEM_FETCH_UNMAPPED, uc.UC_MEM_FETCH_PROT), "jumped to"),
}
_TRAPS = {2: "an illegal instruction", 3: "a breakpoint"}
_TRAPS |= dict.fromkeys((4, 6), "a misaligned atomic access")


class Machine:
    """Harts take turns on one thread, and a turn ends between instructions.

    That keeps atomic instructions atomic, which they are not if emulators run side by side. It also
    makes each run the same as the last.
    """

    def __init__(self) -> None:
        self._engine = unicorn.Uc(uc.UC_ARCH_RISCV, uc.UC_MODE_RISCV64)
        self._banks = {
            addresses: _zeroes(len(addresses))
            for addresses in (target.MEMORY, target.SCRATCHPADS, target.CODE)
        }
        for addresses, bank in self._banks.items():
            access = _CODE if addresses is target.CODE else _DATA
            host = ctypes.addressof(ctypes.c_char.from_buffer(bank))
            self._engine.mem_map_ptr(addresses.start, len(addresses), access, host)
        self._engine.mem_map(target.EXIT, _PAGE, _CODE)
        self._engine.mmio_map(target.DMA_DOORBELL, _PAGE, None, None, self._copy, None)
        self._engine.hook_add(uc.UC_HOOK_MEM_INVALID, self._bad_access)
        self._engine.hook_add(uc.UC_HOOK_INTR, self._trap)
        self._engine.reg_write(registers.UC_RISCV_REG_MSTATUS, _FLOATING_POINT_ON)
        self._reset = self._engine.context_save()
        self._shared: set[range] = set()
        self._counts = Counts()
        self._fault = ""

    def view(self, address: int, size: int) -> memoryview:
        for addresses, bank in self._banks.items():
            if address in addresses and address + size <= addresses.stop:
                return bank[address - addresses.start :][:size]
        raise DeviceError(f"the device has no {size} bytes at {address:#x}")

    def forget_code(self, addresses: range) -> None:
        """Drop what the emulator has translated of code that is gone."""
        self._engine.ctl_remove_cache(addresses.start, addresses.stop)

    def share(self, wanted: set[range]) -> None:
        """Let harts reach these pages of the host, and no others, at the host's addresses."""
        for pages in self._shared - wanted:
            self._engine.mem_unmap(pages.start, len(pages))
            self._shared.remove(pages)
        for pages in wanted - self._shared:
            self._engine.mem_map_ptr(pages.start, len(pages), _DATA, pages.start)
            self._shared.add(pages)

    def count_instructions(self) -> None:
        """From now on. It makes the harts about a hundred times slower."""

        def visit(engine: object, address: int, size: int, data: object) -> None:
            self._counts.visits[address] += 1

        self._engine.hook_add(uc.UC_HOOK_CODE, visit, None, target.CODE[0], target.CODE[-1])

    def run(self, calls: Sequence[Call]) -> list[Counts]:
        """Raises DeviceError when a hart faults, which stops the others too."""
        engine, counts = self._engine, [Counts() for _ in calls]
        ready = deque(zip(calls, counts, map(self._first_state, calls), strict=True))
        while ready:
            call, self._counts, state = ready.popleft()
            engine.context_restore(state)
            self._fault = ""
            try:
                engine.emu_start(self._counter(), target.EXIT, count=_SLICE)
            except unicorn.UcError as error:
                self._fault = self._fault or f"stopped the emulator: {error}"
            if self._fault:
                raise DeviceError(f"kernel {call.kernel} {self._fault}, on hart {call.unit}")
            if self._counter() != target.EXIT:
                engine.context_update(state)
                ready.append((call, self._counts, state))
        return counts

    def _first_state(self, call: Call) -> object:
        engine = self._engine
        engine.context_restore(self._reset)
        for number, value in enumerate(call.arguments):
            engine.reg_write(registers.UC_RISCV_REG_A0 + number, value)
        engine.reg_write(registers.UC_RISCV_REG_SP, call.stack.stop)
        engine.reg_write(registers.UC_RISCV_REG_RA, target.EXIT)
        engine.reg_write(registers.UC_RISCV_REG_PC, call.entry)
        return engine.context_save()

    def _counter(self) -> int:
        return int(self._engine.reg_read(registers.UC_RISCV_REG_PC))

    def _stop(self, fault: str) -> None:
        self._fault = self._fault or fault
        self._engine.emu_stop()

    def _bad_access(self, engine: object, kind: int, address: int, *rest: object) -> bool:
        self._stop(f"{_ACCESSES[kind]} the bad address {address:#x}")
        return False

    def _trap(self, engine: object, cause: int, data: object) -> None:
        # The emulator has already stepped on, by four bytes whatever the instruction's length.
        self._stop(f"ran into {_TRAPS.get(cause, f'trap {cause}')} at {self._counter() - 4:#x}")

    def _copy(self, engine: object, offset: int, width: int, request: int, data: object) -> None:
        """The DMA engine has finished by the time that the store to its doorbell has."""
        try:
            fields = self._reachable(request, _DMA_REQUEST.size)
            to, start, size, count, to_step, from_step = _DMA_REQUEST.unpack(fields)
            if size == to_step == from_step:
                size, count = size * count, min(count, 1)
            for index in range(count):
                source = self._reachable(start + index * from_step, size)
                self._reachable(to + index * to_step, size)[:] = source
            self._counts.dma_bytes += size * count
        except DeviceError as error:
            self._stop(f"started a bad DMA transfer ({error})")

    def _reachable(self, address: int, size: int) -> memoryview:
        if any(address in pages and address + size <= pages.stop for pages in self._shared):
            return memoryview((ctypes.c_char * size).from_address(address)).cast("B")
        if address in target.CODE:
            raise DeviceError(f"{address:#x} is code")
        return self.view(address, size)


def _zeroes(size: int) -> memoryview:
    """The host pays only for the pages that are touched."""
    return memoryview(mmap.mmap(-1, size, mmap.MAP_PRIVATE | _MAP_NORESERVE))
