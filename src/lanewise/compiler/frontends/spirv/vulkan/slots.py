"""Where each parameter of a shader's kernel gets its value from.

A slot is spelt out in its parameter's `type_name`, so a `Program` needs nothing beside it.
"""

from enum import StrEnum
from typing import NamedTuple

from lanewise.compiler.program import Signature

MOST_PUSH_BYTES = 256
MOST_DESCRIPTORS = 1024  # That one shader uses, counting each element of an array.


class Role(StrEnum):
    BUFFER = "buffer"  # The start of a uniform or storage buffer's bound range.
    RANGE = "range"  # Its length in bytes, as 32 bits. Only some shaders ask.
    IMAGE = "image"  # A storage or sampled image, or a texel buffer.
    SAMPLER = "sampler"  # A combined descriptor fills this and an IMAGE.
    PUSH = "push"  # As many bytes of the push constants as the parameter has.


class Slot(NamedTuple):
    role: Role
    set: int
    binding: int
    index_or_offset: int  # In an array of descriptors; for PUSH, in the push constants.

    def __str__(self) -> str:
        return " ".join(map(str, self))


def slots(signature: Signature) -> list[Slot]:
    """One for each parameter. What the shader never uses has no parameter."""
    spelt = (parameter.type_name.split() for parameter in signature.parameters)
    return [Slot(Role(role), *map(int, numbers)) for role, *numbers in spelt]
