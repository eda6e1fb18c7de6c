"""The simulated chip: its memories, its harts and its DMA engine, on the unicorn emulator."""

import struct
from collections import deque
from collections.abc import Sequence

import unicorn
from unicorn import riscv_const as registers
from unicorn import unicorn_const as uc

from lanewise.devices.kit import Call, DeviceError
from lanewise.devices.riscv import target
from lanewise.devices.riscv.banks import Banks, host_address, view, zeroes
from lanewise.devices.riscv.counters import Counts

_SLICE = 50_021  # Instructions in a hart's turn. A prime, so that turns end all over a loop.
_FLOATING_POINT_ON = 0x6000  # In mstatus.
_PAGE = 4096
_TRANSLATION_BYTES = 16 << 20  # Dropped code is reclaimed only when this fills.
_DATA = uc.UC_PROT_READ | uc.UC_PROT_WRITE
_CODE = uc.UC_PROT_READ | uc.UC_PROT_EXEC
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
        # Or it would be freed as Python exits, perhaps under a running kernel.
        self._engine._Uc__finalizer.atexit = False
        self._engine.ctl_set_tcg_buffer_size(_TRANSLATION_BYTES)
        self._data = {each.start: zeroes(len(each)) for each in (target.MEMORY, target.SCRATCHPADS)}
        self.banks = {**self._data, target.CODE.start: zeroes(len(target.CODE))}
        for start, bank in self.banks.items():
            access = _DATA if start in self._data else _CODE
            self._engine.mem_map_ptr(start, len(bank), access, host_address(bank))
        self._engine.mem_map(target.EXIT, _PAGE, _CODE)
        self._engine.mmio_map(target.DMA_DOORBELL, _PAGE, None, None, self._copy, None)
        self._engine.hook_add(uc.UC_HOOK_MEM_INVALID, self._bad_access)
        self._engine.hook_add(uc.UC_HOOK_INTR, self._trap)
        self._engine.reg_write(registers.UC_RISCV_REG_MSTATUS, _FLOATING_POINT_ON)
        self._reset = self._engine.context_save()
        self._shared: Banks = {}
        self._counts = Counts()
        self._fault = ""

    def forget_code(self, addresses: range) -> None:
        """Drop what the emulator has translated of code that is gone."""
        self._engine.ctl_remove_cache(addresses.start, addresses.stop)

    def share(self, wanted: Banks) -> None:
        """Let harts reach these pages of the host, and no others, at the host's addresses."""
        for start in self._shared.keys() - wanted.keys():
            self._engine.mem_unmap(start, len(self._shared.pop(start)))
        for start in wanted.keys() - self._shared.keys():
            self._engine.mem_map_ptr(start, len(wanted[start]), _DATA, start)
            self._shared[start] = wanted[start]

    def count_instructions(self) -> None:
        """From now on. Each then passes through Python, which is far slower."""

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
        banks = self._data | self._shared
        try:
            fields = view(banks, request, _DMA_REQUEST.size)
            to, start, size, count, to_step, from_step = _DMA_REQUEST.unpack(fields)
            if size == to_step == from_step:
                size, count = size * count, min(count, 1)
            for index in range(count):
                source = view(banks, start + index * from_step, size)
                view(banks, to + index * to_step, size)[:] = source
            self._counts.dma_bytes += size * count
        except DeviceError as error:
            self._stop(f"started a bad DMA transfer ({error})")
