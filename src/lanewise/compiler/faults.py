"""What a kernel with checks and the runtime say to each other.

Such a kernel has hidden parameters after its own. The last is a buffer for one RECORD, which the
first work-item to fail a check fills in; the launch then ends early. In checked mode the ones
before it give the EXTENT of each pointer parameter, in order.
"""

from enum import IntEnum
from struct import Struct
from typing import NamedTuple

from lanewise.compiler.facts import Size
from lanewise.compiler.primitives import REQUIRE
from lanewise.compiler.program import Kind, Parameter, Program, Signature

RECORD = Struct("<3q5Q")  # Non-zero after a fault; then site, index, limit, detail and three ids.
EXTENT = Struct("<2Q")  # The bytes of the allocation that lie before the pointer, and all of them.
UNKNOWN_EXTENT = 2**61, 2**62

# What an access was meant for: a parameter's position, or one of these.
FIRST_VARIABLE = 0x8000  # Plus the variable's position in the program.
PRIVATE, NULL, UNKNOWN = 0xFFFD, 0xFFFE, 0xFFFF


class Fault(NamedTuple):
    site: int
    subscript: int
    limit: int
    work_item: Size
    detail: int = 0  # In checked mode, `size << 24 | target << 8 | bytes past the index`.


class Action(IntEnum):
    READ = 0
    WRITE = 1
    UPDATE = 2
    # At a barrier. The index is how many work-items did not come. If the detail is 1 they wait at
    # this one, and the work-item that reports is at a later one.
    WAIT = 3


class Site(NamedTuple):
    """A check of checked mode, which travels as one number."""

    line: int
    action: Action
    size: int = 0  # Of the access, or 0 if that varies.
    element: int = 0  # The bytes of what the source indexes.
    shift: int = 0  # The check counts in units of 2**shift bytes.

    def pack(self) -> int:
        size, element = (each if each < 2**16 else 0 for each in (self.size, self.element))
        return self.line % 2**24 | self.action << 24 | size << 26 | element << 42 | self.shift << 58

    @classmethod
    def unpack(cls, bits: int) -> "Site":
        sizes = bits >> 26 & 0xFFFF, bits >> 42 & 0xFFFF
        return cls(bits % 2**24, Action(bits >> 24 & 3), *sizes, bits >> 58)


class Stop(IntEnum):
    """What `__lw_require` reports, in any mode. Its sites are negative, unlike a `Site`."""

    TRAP = 0  # The index is the trap's operand.
    STACK = 1  # The index is the bytes that were wanted, and the limit one more than there are.

    def site(self, line: int) -> int:
        return ~(line << 1 | self)

    @classmethod
    def unpack(cls, site: int) -> tuple["Stop", int]:
        return cls(~site & 1), ~site >> 1


def _may_stop(program: Program) -> bool:
    return f"\ndeclare void {REQUIRE}(" in program.ir


def as_compiled(program: Program) -> Program:
    """What the runtime would compile outside checked mode, for a program that is not Python's."""
    return with_hidden_parameters(program, checked=False) if _may_stop(program) else program


def pointers_of(signature: Signature) -> list[int]:
    """The positions of the parameters that have extents."""
    own = signature.parameters[: len(signature.parameters) - signature.hidden]
    return [i for i, each in enumerate(own) if each.kind in (Kind.BUFFER, Kind.LOCAL)]


def with_hidden_parameters(program: Program, checked: bool) -> Program:
    is_inspected = checked or _may_stop(program)
    kernels = {
        name: _extended(each, checked)._replace(is_inspected=is_inspected)
        for name, each in program.kernels.items()
    }
    digest = program.digest + (" checked" if checked else " with a record")
    prebuilt = () if checked else program.prebuilt  # It was made from `as_compiled`.
    return program._replace(kernels=kernels, digest=digest, prebuilt=prebuilt, origin=b"")


def _extended(signature: Signature, checked: bool) -> Signature:
    kinds = [(Kind.VALUE, EXTENT.size)] * (len(pointers_of(signature)) if checked else 0)
    hidden, end = [], signature.block_size + -signature.block_size % 8
    for kind, size in (*kinds, (Kind.BUFFER, 8)):
        hidden.append(Parameter("", kind, end, size, kind == Kind.VALUE, "", 1, "none", ""))
        end += size
    return signature._replace(
        parameters=(*signature.parameters, *hidden),
        block_size=end,
        hidden=len(hidden),
        checked=checked,
    )
