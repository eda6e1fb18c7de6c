"""The ELF relocations that LLVM emits for each processor, as numbered in its psABI.

Each symbol has a stub within reach: eight bytes that jump to the address in the next eight. So a
stub serves as both its PLT entry and its GOT entry.
"""

from collections.abc import Callable
from typing import NamedTuple

from lanewise.devices.interface import DeviceError

STUB_BYTES = 16
_SLOT = 8


class Machine(NamedTuple):
    jump: bytes
    # Takes memory, an offset in it and the kind; then place, symbol, addend and stub.
    apply: Callable[[memoryview, int, int, int, int, int, int], None]


def _x86_64(
    memory: memoryview, at: int, kind: int, place: int, symbol: int, addend: int, stub: int
) -> None:
    match kind:
        case 1:  # 64
            _put(memory, at, 8, symbol + addend)
        case 24:  # PC64
            _put(memory, at, 8, symbol + addend - place)
        case 2:  # PC32
            _put(memory, at, 4, symbol + addend - place)
        case 4:  # PLT32
            _put(memory, at, 4, _reach(symbol, stub, place, 31) + addend - place)
        case 9 | 41 | 42:  # GOTPCREL and its relaxable forms
            _put(memory, at, 4, stub + _SLOT + addend - place)
        case _:
            raise DeviceError(f"the code has an x86-64 relocation of unknown type {kind}")


# ADD_ABS_LO12_NC and the LDSTn_ABS_LO12_NC family, with the low bits that each leaves out.
_LOW_12_SCALES = {277: 0, 278: 0, 284: 1, 285: 2, 286: 3, 299: 4}


def _aarch64(
    memory: memoryview, at: int, kind: int, place: int, symbol: int, addend: int, stub: int
) -> None:
    target = symbol + addend
    match kind:
        case 257:  # ABS64
            _put(memory, at, 8, target)
        case 260 | 261:  # PREL64, PREL32
            _put(memory, at, 8 if kind == 260 else 4, target - place)
        case 282 | 283:  # JUMP26, CALL26
            distance = _reach(symbol, stub, place, 27) + addend - place
            _patch(memory, at, 0, 26, _signed(distance >> 2, 26))
        case 275 | 311:  # ADR_PREL_PG_HI21, ADR_GOT_PAGE
            pages = _signed(((target if kind == 275 else stub + _SLOT) >> 12) - (place >> 12), 21)
            _patch(memory, at, 29, 2, pages)
            _patch(memory, at, 5, 19, pages >> 2)
        case 312:  # LD64_GOT_LO12_NC
            _patch(memory, at, 10, 12, (stub + _SLOT) % 4096 >> 3)
        case _ if kind in _LOW_12_SCALES:
            _patch(memory, at, 10, 12, target % 4096 >> _LOW_12_SCALES[kind])
        case _:
            raise DeviceError(f"the code has an AArch64 relocation of unknown type {kind}")


def _reach(symbol: int, stub: int, place: int, bits: int) -> int:
    return symbol if abs(symbol - place) < (1 << bits) - 4096 else stub


def _signed(value: int, bits: int) -> int:
    if not -(1 << bits - 1) <= value < 1 << bits - 1:
        raise DeviceError("the code refers to something that lies out of its reach")
    return value


def _put(memory: memoryview, at: int, size: int, value: int) -> None:
    memory[at : at + size] = _signed(value, 8 * size).to_bytes(size, "little", signed=True)


def _patch(memory: memoryview, at: int, shift: int, bits: int, value: int) -> None:
    mask = (1 << bits) - 1 << shift
    instruction = int.from_bytes(memory[at : at + 4], "little") & ~mask | value << shift & mask
    memory[at : at + 4] = instruction.to_bytes(4, "little")


MACHINES = {
    62: Machine(bytes.fromhex("ff2502000000 cccc"), _x86_64),  # jmp *2(%rip)
    183: Machine(bytes.fromhex("50000058 00021fd6"), _aarch64),  # ldr x16, .+8; br x16
}
