"""What the runtime knows about a launch, and promises to the code compiled for it."""

from typing import NamedTuple

Size = tuple[int, int, int]

SMALL_ID_LIMIT = 2**31 - 2**20  # Leaves room for the idle lanes of the last gang.
SMALL_SPAN_BITS = 31
TABLE_BYTES, SMALL_BYTES, LINE_BYTES = 256, 1 << 16, 64


class Facts(NamedTuple):
    """The default promises nothing, so its code serves every launch."""

    hot: bool = False  # Worth a slower compile.
    small_ids: bool = False  # Offset plus global size is below SMALL_ID_LIMIT in each dimension.
    span_bits: int = 64  # Every allocation in reach is under 2**span_bits - 2**20 bytes.
    no_offset: bool = False
    local_size: Size | None = None  # Of every group, so it divides the global size.
    global_size: Size | None = None
    separate: tuple[int, ...] = ()  # Buffer parameters whose memory nothing else can reach.
    # On a device with memory of its own, each of those also starts at a multiple of 16 bytes.
    constants: tuple[tuple[int, bytes], ...] = ()  # Known bytes of the argument block, by offset.
    scalar: bool = False  # LLVM gave up on the vector code.
    # Buffer parameters of at most SMALL_BYTES that start a cache line, each with its `size_class`.
    small_buffers: tuple[tuple[int, int], ...] = ()


def size_class(size: int) -> int:
    """Few buffers differ in this, so few variants do."""
    return -(-size // LINE_BYTES) * LINE_BYTES if size <= TABLE_BYTES else SMALL_BYTES


def holds(assumed: Facts, true: Facts) -> bool:
    """Whether code that relies on `assumed` may serve a launch of which `true` is known."""
    return (
        assumed.global_size in (None, true.global_size)
        and assumed.local_size in (None, true.local_size)
        and assumed.small_ids <= true.small_ids
        and assumed.no_offset <= true.no_offset
        and assumed.span_bits >= true.span_bits
        and set(assumed.separate).issubset(true.separate)
        and set(assumed.constants).issubset(true.constants)
        and set(assumed.small_buffers).issubset(true.small_buffers)
    )
