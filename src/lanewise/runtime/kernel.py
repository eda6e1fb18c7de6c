"""A kernel with its arguments."""

from collections.abc import Sequence
from struct import Struct
from typing import TYPE_CHECKING

from lanewise.compiler.facts import LINE_BYTES, SMALL_BYTES, SMALL_SPAN_BITS, Facts, size_class
from lanewise.compiler.images import FORMAT_BYTES
from lanewise.compiler.program import Kind
from lanewise.devices.interface import ALIGNMENT, Device
from lanewise.rounding import round_up
from lanewise.runtime.errors import ArgumentError
from lanewise.runtime.grids import Sizes, make_grid
from lanewise.runtime.image import Image
from lanewise.runtime.memory import Memory
from lanewise.runtime.program import Program
from lanewise.runtime.storage import Place, Storage
from lanewise.runtime.variants import Plan, Reach, Variants

if TYPE_CHECKING:
    from lanewise.compiler.faults import Fault
    from lanewise.runtime.faults import Record

_WORD = Struct("<Q")
_SMALL_SPAN = 2**SMALL_SPAN_BITS - 2**20
_NO_PLAN = Plan(Facts(), None)


class Kernel:
    """Each setter takes a parameter's index, whose kind and size the caller has checked."""

    def __init__(self, program: Program, name: str) -> None:
        self.program = program
        self.context = program.context
        self.signature = program.code.kernels[name]
        self.extended = signature = program.extended.kernels[name]
        """With any hidden parameters."""
        self.dynamic_local_bytes = 0
        self.ordinary = self.context.unified and not (
            signature.prints or signature.is_inspected or program.code.initializers
        )
        """A launch needs nothing but the argument block."""
        parameters = signature.parameters
        self.pieces: list[bytes] = []
        """The argument block in two pieces for each parameter, then its last padding.

        The second is what variants may depend on: a value, or an image's format. It is empty until
        set. The first is the rest: padding, and the start of an image's descriptor.
        """
        self._paddings = []
        end = 0
        for parameter in parameters:
            self._paddings.append(bytes(parameter.offset - end))
            self.pieces += self._paddings[-1], b""
            end = parameter.offset + parameter.size
        self.pieces.append(bytes(signature.block_size - end))
        self._buffers = tuple(i for i, each in enumerate(parameters) if each.kind == Kind.BUFFER)
        self._local_sizes = {i: 0 for i, each in enumerate(parameters) if each.kind == Kind.LOCAL}
        self._memory: dict[int, Memory | None] = {}
        self._strays: set[int] = set()  # Pointers into memory of unknown extent.
        self._complete = False
        self._reach: Reach = (SMALL_SPAN_BITS, (), ())
        self._reach_at = -1  # The context's `memory_changes` when that was right.
        self._variants: Variants | None = None  # Of the device that was last planned for.
        self.value_edits = self.memory_edits = 0
        """They count changes to arguments that are values, and to those that are memory."""
        self.last_moving_launch: tuple[object, Plan, tuple[object, ...]] = None, _NO_PLAN, ()
        """Like `last_launch`, where memory may have to move: with the block and what it uses."""
        self.last_launch: tuple[object, Plan, int, bytes] = None, _NO_PLAN, 0, b""
        """All but the values that a launch depended on; its plan, `value_edits` and block."""
        self.measured: tuple[int, dict[int, int]] = -1, {}
        """In checked mode, the `memory_edits` at which extents were set, and their starts."""
        self._record: Record | None = None
        if signature.hidden and not signature.is_inspected:
            from lanewise.runtime import faults  # Few programs have checks.

            self._record = faults.Record(self.context)
            self.set_record(self._record)
        program.anticipate(name)

    def clone(self) -> "Kernel":
        twin = Kernel(self.program, self.signature.name)
        twin.dynamic_local_bytes = self.dynamic_local_bytes
        twin._local_sizes, twin.pieces = self._local_sizes.copy(), self.pieces.copy()
        twin._memory, twin._strays = self._memory.copy(), self._strays.copy()
        if twin._record:
            twin.set_record(twin._record)
        return twin

    def take_fault(self) -> "Fault | None":
        """The first of its front end's checks that failed since the last call. Wait before this."""
        return self._record.take() if self._record else None

    def set_value(self, index: int, data: bytes) -> None:
        self.pieces[2 * index + 1] = data
        self.value_edits += 1

    def set_sampler(self, index: int, bits: int) -> None:
        self.set_value(index, bits.to_bytes(self.signature.parameters[index].size, "little"))

    def set_buffer(self, index: int, memory: Memory | None) -> None:
        """None is a null pointer."""
        if self._memory.get(index, self) is not memory or not (memory and memory.is_private):
            self._point(index, memory, memory.address if memory else 0)

    def set_pointer(self, index: int, address: int) -> None:
        """An address in a shared allocation, or anywhere in the host's memory, or zero."""
        memory = self.context.find_shared(address)
        self._point(index, memory, address)
        if address and not memory:
            self._strays.add(index)

    def set_image(self, index: int, image: Image) -> None:
        descriptor = image.descriptor()
        self._point(index, image.memory, 0)
        self.pieces[2 * index] = self._paddings[index] + descriptor[: FORMAT_BYTES.start]
        self.pieces[2 * index + 1] = descriptor[FORMAT_BYTES]

    def set_local(self, index: int, size: int) -> None:
        if self._local_sizes[index] == size and self.pieces[2 * index + 1]:
            return
        self._local_sizes[index] = size
        end = 0
        for other, length in self._local_sizes.items():
            if other == index or self.pieces[2 * other + 1]:
                self.set_value(other, _WORD.pack(end % 2**64))  # A launch refuses such sizes.
            end += round_up(length, ALIGNMENT)
        self.dynamic_local_bytes = end
        self.memory_edits += 1

    def local_size(self, device: Device, global_size: Sizes) -> tuple[int, int, int]:
        """What a launch that gives none would use."""
        return make_grid(device, self.signature, global_size, None, None, 0).local_size

    # The rest is for the runtime.

    def set_record(self, record: "Record") -> None:
        """One is as good as another, so what is known of the arguments stays true."""
        index = len(self.extended.parameters) - 1
        self._memory[index] = record.memory
        self.pieces[2 * index + 1] = _WORD.pack(record.memory.address)

    def extent(self, index: int) -> tuple[int, int] | None:
        """How far into its allocation a pointer argument is, and that allocation's size."""
        if index in self._strays:
            return None
        if memory := self._memory.get(index):
            return _WORD.unpack(self.pieces[2 * index + 1])[0] - memory.address, memory.size
        return 0, self._local_sizes.get(index, 0) % 2**64

    def _point(self, index: int, memory: Memory | None, address: int) -> None:
        self.pieces[2 * index + 1] = _WORD.pack(address)
        self._memory[index] = memory
        self._reach_at = -1
        self.memory_edits += 1
        if self._strays:
            self._strays.discard(index)

    def plan(
        self, device: Device, global_size: Sizes, local_size: Sizes | None, offset: Sizes | None
    ) -> Plan:
        variants = self._variants  # Read once: other threads may launch on other devices.
        if variants is None or variants.device is not device:
            variants = self._variants = self.program.variants(device, self.signature.name)
        if self._reach_at != self.context.memory_changes:
            self._check_arguments()
        shape = global_size, local_size, offset, self.dynamic_local_bytes, self._reach
        plan = variants.plans.get((shape, variants.watched(self.pieces)))
        if plan is None:
            plan = variants.make_plan(shape, self.pieces)
        plan.launches += 1
        if plan.launches == plan.next_review:
            variants.review(plan)
        return plan

    def _check_arguments(self) -> None:
        """See that all are usable, and work out what memory the kernel can reach through them."""
        changes = self.context.memory_changes
        if not self._complete:
            for index, parameter in enumerate(self.signature.parameters):
                if parameter.size and not self.pieces[2 * index + 1]:
                    raise ArgumentError(f"{self._describe(index)} is not set")
            self._complete = True
        largest = self.context.largest_shared
        storages = set()
        small: tuple[tuple[int, int], ...] = ()
        for index, memory in self._memory.items():
            if memory:
                if memory.released:
                    raise ArgumentError(f"{self._describe(index)} has been released")
                if memory.storage.size > largest:
                    largest = memory.storage.size
                if memory.is_private and not memory.offset % 16:  # See `Facts.separate`.
                    storages.add(memory.storage)
                if memory.storage.size <= SMALL_BYTES and self._starts_line(index, memory):
                    small += ((index, size_class(memory.storage.size)),)
        span_bits = SMALL_SPAN_BITS if largest < _SMALL_SPAN and not self._strays else 64
        apart = len(storages) == len(self._memory)
        self._reach = span_bits, self._buffers if apart else self._separate_buffers(), small
        self._reach_at = changes

    def _starts_line(self, index: int, memory: Memory) -> bool:
        """Whether the argument points at the start of an allocation, which starts a cache line."""
        is_start = not memory.offset and self.pieces[2 * index + 1] == _WORD.pack(memory.address)
        is_seen = index in self._buffers and self.context.unified and not self._strays
        return is_start and is_seen and not memory.address % LINE_BYTES

    def _separate_buffers(self) -> tuple[int, ...]:
        if self._strays:
            return ()
        ranges = {index: _range(memory) for index, memory in self._memory.items() if memory}
        separate = []
        for index in self._buffers:
            if not (memory := self._memory[index]):
                continue
            if not memory.is_private and self.context.largest_shared:
                continue  # A pointer that the kernel loads might lead into it.
            if memory.offset % 16 and not self.context.unified:
                continue
            space, start, end = ranges[index]
            if not any(
                other != index and space is other_space and start < other_end and other_start < end
                for other, (other_space, other_start, other_end) in ranges.items()
            ):
                separate.append(index)
        return tuple(separate)

    def _describe(self, index: int) -> str:
        name = self.signature.parameters[index].name
        return f"argument {index} ({name}) of kernel {self.signature.name}"

    def relocated(self, place: Place) -> tuple[bytes, Sequence[tuple[Storage, bool]]]:
        """The block with the addresses of `place`; and each storage, with whether it may change."""
        block, uses = bytearray().join(self.pieces), []
        for index, memory in self._memory.items():
            if memory and not memory.address:
                parameter = self.extended.parameters[index]
                address = memory.storage.address(place) + memory.offset
                _WORD.pack_into(block, parameter.offset, address)
                reads_only = parameter.access == "read_only" or parameter.address_space == 2
                uses.append((memory.storage, not reads_only))
        return bytes(block), uses


def _range(memory: Memory) -> tuple[Storage | None, int, int]:
    """Addresses where the host has them, since wrapped memory can overlap anything there."""
    if memory.address or not memory.is_private:
        start = memory.host_address()
        return None, start, start + memory.size
    return memory.storage, memory.offset, memory.offset + memory.size
