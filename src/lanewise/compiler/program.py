"""What every front end yields and every device consumes: portable IR and kernel signatures.

The IR is unoptimised LLVM text for `spir64`, with line tables. Built-in functions are still calls,
which `library.link` defines in terms of the primitives listed in `compiler.primitives`.
"""

from enum import IntEnum
from typing import Any, NamedTuple

PRIVATE, GLOBAL, CONSTANT, LOCAL = range(4)  # The address spaces of SPIR.


class CompileError(Exception):
    """A program or kernel cannot be compiled. The message is the log for its author."""


class Kind(IntEnum):
    """What a parameter's bytes in the argument block hold."""

    VALUE = 0  # The value itself: a scalar, vector or structure.
    BUFFER = 1  # A device address, in global or constant memory.
    LOCAL = 2  # A 64-bit offset, a multiple of 128, into the group's dynamic local memory.
    IMAGE = 3  # An image descriptor; the kernel receives a pointer to it.
    SAMPLER = 4  # The sampler's bits.


class Parameter(NamedTuple):
    name: str
    kind: Kind
    offset: int  # In the argument block.
    size: int
    is_integer: bool  # An integer or a small structure of them, so worth specialising on.
    type_name: str
    address_space: int  # PRIVATE, GLOBAL, CONSTANT or LOCAL.
    access: str  # "read_only", "write_only", "read_write" or "none".
    qualifiers: str  # Any of "const", "restrict" and "volatile".


class Signature(NamedTuple):
    name: str
    parameters: tuple[Parameter, ...]
    block_size: int  # Bytes in the argument block.
    required_group: tuple[int, int, int] | None
    attributes: str  # As written in the source, for queries.
    local_bytes: int  # Local variables that the kernel declares.
    private_bytes: int  # Private variables of one work-item, before optimisation.
    prints: bool
    uniform_groups: bool  # The local size must divide the global size.
    required_sub_group: int = 0  # Or 0 for the device's usual size.
    hidden: int = 0  # The last so many parameters are the runtime's: see `compiler.faults`.
    checked: bool = False  # Each access and barrier is to be checked.
    is_inspected: bool = False  # The runtime reads the record, and fails the launch at a fault.


class Program(NamedTuple):
    ir: str
    digest: str  # Of everything that decides the code; a cache key.
    kernels: dict[str, Signature]
    variable_bytes: int  # Writable program-scope variables, shared by all kernels and variants.
    initializers: tuple[str, ...]  # Kernels to run once, on one work-item, before any other.
    relaxed: bool  # The program asked for relaxed maths.
    flush_denormals: bool
    # Machine code made ahead of time. Each item is a back end's module and target, a kernel's name
    # (empty for the variables), the fields of its Facts, and what the back end returned.
    prebuilt: tuple[tuple[str, tuple[str | int, ...], str, tuple[Any, ...], bytes], ...] = ()
    origin: bytes = b""  # The binary that `prebuilt` came in.
