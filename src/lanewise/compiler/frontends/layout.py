"""Sizes and alignments of IR types, as `spir64` lays them out."""

import re

from lanewise.compiler.frontends.text import split_list

REAL_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64}


class Layouts:
    def __init__(self, ir: str) -> None:
        self._structures = dict(re.findall(r'\n(%[-\w$.]+|%"[^"]*") = type (.*)', ir))
        self._known: dict[str, tuple[int, int]] = {}

    def size(self, type: str) -> int:
        return self.of(type)[0]

    def of(self, type: str) -> tuple[int, int]:
        """The size and alignment of the type that `type` starts with."""
        if type not in self._known:
            self._known[type] = self._measure(type)
        return self._known[type]

    def _measure(self, type: str) -> tuple[int, int]:
        if type.startswith('%"'):
            return self.of(self._structures[type[: type.index('"', 2) + 1]])
        if type.startswith(("{", "<{")):
            packed = type[0] == "<"
            size, largest = 0, 1
            for field in split_list(type, 1 + packed):
                field_size, alignment = self.of(field)
                alignment = 1 if packed else alignment
                size, largest = align(size, alignment) + field_size, max(largest, alignment)
            return align(size, largest), largest
        if type[0] in "[<":
            count, _, element = split_list(type, 1)[0].partition(" x ")
            size, alignment = self.of(element)
            size *= int(count)
            return (size, alignment) if type[0] == "[" else (_power_of_two(size),) * 2
        word = type.partition(" ")[0].rstrip(",")
        if word[0] == "%":
            return self.of(self._structures[word])
        bits = 64 if word == "ptr" else REAL_BITS.get(word) or int(word[1:])
        size = _power_of_two((bits + 7) // 8)
        return size, min(size, 8)


def align(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment


def _power_of_two(size: int) -> int:
    return 1 << (size - 1).bit_length()
