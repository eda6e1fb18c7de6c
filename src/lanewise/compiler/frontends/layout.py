"""Sizes and alignments of the types in a module, whose structures have names."""

import re

from lanewise.compiler.frontends.text import value_type
from lanewise.compiler.ir import types

_NAME = r'%(?:[-\w$.]+|"[^"]*")'


class Layouts:
    def __init__(self, ir: str) -> None:
        self._structures = dict(re.findall(rf"\n({_NAME}) = type (.*)", ir))

    def size(self, typed: str) -> int:
        return self.of(typed)[0]

    def of(self, typed: str) -> tuple[int, int]:
        """The size and alignment of the type that `typed` starts with."""
        return types.layout(self.spell_out(value_type(typed)))

    def spell_out(self, type: str) -> str:
        """The same type without names of structures."""
        if "%" not in type:
            return type
        return re.sub(_NAME, lambda name: self.spell_out(self._structures[name[0]]), type)
