"""What the harts and the host did, as rows of a CSV file."""

import csv
import os
from collections import defaultdict
from collections.abc import Callable

from lanewise.devices.kit import DeviceError

COLUMNS = (
    *("operation", "kernel", "hart", "instructions", "loaded_bytes", "stored_bytes"),
    *("dma_bytes", "host_bytes"),
)

_LOADS, _STORES, _ATOMIC = (0x03, 0x07), (0x23, 0x27), 0x2F  # Major opcodes.
_LOAD_RESERVED, _STORE_CONDITIONAL = 2, 3
# By the top three bits of a compressed instruction in quadrant 0 or 2.
_COMPRESSED = {1: (8, 0), 2: (4, 0), 3: (8, 0), 5: (0, 8), 6: (0, 4), 7: (0, 8)}


class Counts:
    """Of one hart in one launch."""

    def __init__(self) -> None:
        self.visits: defaultdict[int, int] = defaultdict(int)  # By an instruction's address.
        self.dma_bytes = 0

    def columns(self, view: Callable[[int, int], memoryview]) -> dict[str, int]:
        loaded = stored = 0
        for address, times in self.visits.items():
            loads, stores = bytes_moved(int.from_bytes(view(address, 4), "little"))
            loaded, stored = loaded + times * loads, stored + times * stores
        return {
            "instructions": sum(self.visits.values()),
            "loaded_bytes": loaded,
            "stored_bytes": stored,
            "dma_bytes": self.dma_bytes,
        }


def bytes_moved(instruction: int) -> tuple[int, int]:
    """How many an RV64GC instruction loads, and how many it stores."""
    if (quadrant := instruction & 3) != 3:
        return (0, 0) if quadrant == 1 else _COMPRESSED.get(instruction >> 13 & 7, (0, 0))
    opcode, width = instruction & 0x7F, 1 << (instruction >> 12 & 3)
    if opcode == _ATOMIC:
        operation = instruction >> 27
        return width * (operation != _STORE_CONDITIONAL), width * (operation != _LOAD_RESERVED)
    return width * (opcode in _LOADS), width * (opcode in _STORES)


class Table:
    """Each row is appended at once, so none is lost if the host never exits cleanly."""

    def __init__(self, path: str) -> None:
        self._path = os.path.abspath(path)
        self._append([])

    def add(self, operation: str, **columns: int | str) -> None:
        self._append([{"operation": operation, **columns}])

    def _append(self, rows: list[dict[str, int | str]]) -> None:
        try:
            with open(self._path, "a", encoding="utf-8", newline="") as file:
                writer = csv.DictWriter(file, COLUMNS)
                if file.seekable() and not file.tell():
                    writer.writeheader()
                writer.writerows(rows)
        except OSError as error:
            raise DeviceError(f"cannot write counters to {self._path}: {error.strerror}") from None
