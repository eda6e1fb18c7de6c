"""Checks of allocations and transfers, made on the device's own interface."""

import random
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

from lanewise.cli.checks.bench import Bench, Check, CheckError, address_of, expect
from lanewise.devices.interface import ALIGNMENT, Layout, OutOfMemoryError

_SIZES = (1, 100, ALIGNMENT, 1000, 4096, 70_001)
_BLOCK = 70_016


class _Block:
    """Device memory, and a model of what it should hold."""

    def __init__(self, bench: Bench, address: int) -> None:
        self.stream = bench.device.open_stream(False)
        self.address = address
        self.model = array("B", bytes(_BLOCK))
        self.write(0, _BLOCK)

    def write(self, offset: int, size: int) -> None:
        data = array("B", random.Random(offset + size).randbytes(size))
        self.stream.settle(self.stream.write(self.address + offset, address_of(data), size))
        self.model[offset : offset + size] = data

    def compare(self, offset: int = 0, size: int = _BLOCK) -> None:
        found = array("B", bytes(size))
        self.stream.settle(self.stream.read(address_of(found), self.address + offset, size))
        expect(f"of {size} bytes read at offset {offset}, byte", found, self.model[offset:][:size])


@contextmanager
def _block(bench: Bench) -> Iterator[_Block]:
    address = bench.device.allocate(_BLOCK)
    yield _Block(bench, address)
    bench.device.free(address, _BLOCK)


def _allocations(bench: Bench) -> None:
    blocks = sorted((bench.device.allocate(size), size) for size in _SIZES)
    for address, size in blocks:
        if not isinstance(address, int) or address <= 0 or address % ALIGNMENT:
            raise CheckError(
                f"{size} bytes are at {address!r}, no positive multiple of {ALIGNMENT}"
            )
    for (first, size), (second, _) in pairwise(blocks):
        if first + size > second:
            raise CheckError(f"the {size} bytes at {first:#x} overlap those at {second:#x}")
    for block in blocks:
        bench.device.free(*block)


def _exhaustion(bench: Bench) -> None:
    try:
        address = bench.device.allocate(1 << 60)
    except OutOfMemoryError:
        return
    raise CheckError(f"2**60 bytes were granted, at {address:#x}")


def _reuse(bench: Bench) -> None:
    size = bench.device.info.max_allocation_bytes // 4
    for _ in range(2 * bench.device.info.memory_bytes // size):
        bench.device.free(bench.device.allocate(size), size)


def _round_trip(bench: Bench) -> None:
    with _block(bench) as block:
        block.compare()


def _partial_reads(bench: Bench) -> None:
    with _block(bench) as block:
        for offset, size in (0, 1), (1, 7), (4093, 130), (_BLOCK - 3, 3):
            block.compare(offset, size)


def _partial_writes(bench: Bench) -> None:
    with _block(bench) as block:
        for offset, size in (0, 1), (3, 7), (4093, 130), (_BLOCK - 3, 3):
            block.write(offset, size)
        block.compare()


def _copies_and_fills(bench: Bench) -> None:
    with _block(bench) as block:
        stream, start, model = block.stream, block.address, block.model
        stream.copy(start + 5001, start + 2, 999)
        model[5001:6000] = model[2:1001]
        stream.settle(stream.fill(start + 8, b"wxyz", 400))
        model[8:408] = array("B", b"wxyz" * 100)
        block.compare()


def _boxes(bench: Bench) -> None:
    with _block(bench) as block:
        source, target, extent = Layout(3, 20, 100), Layout(9000, 16, 64), (11, 3, 2)
        moved = (layout.moved(block.address) for layout in (target, source))
        block.stream.settle(block.stream.copy_box(next(moved), next(moved), extent))
        for to, start in zip(target.rows(extent), source.rows(extent), strict=True):
            block.model[to : to + extent[0]] = block.model[start : start + extent[0]]
        block.compare()


CHECKS = (
    Check("memory", "allocations are aligned and apart", _allocations, "`allocate` and `free`"),
    Check("memory", "too much is refused", _exhaustion, "`allocate`: raise OutOfMemoryError"),
    Check("memory", "freed memory is used again", _reuse, "`free`, and `info.memory_bytes`"),
    Check("memory", "what is written is read back", _round_trip, "`write` and `read`"),
    Check("memory", "reads at odd offsets and sizes", _partial_reads, "`read`"),
    Check("memory", "writes at odd offsets and sizes", _partial_writes, "`write`"),
    Check("memory", "copies and fills", _copies_and_fills, "`copy` and `fill`"),
    Check("memory", "rectangular copies", _boxes, "`copy_box`"),
)
