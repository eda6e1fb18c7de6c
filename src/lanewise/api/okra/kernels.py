"""A kernel, the arguments pushed to it, and its launches."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from lanewise import runtime
from lanewise.api.okra import building
from lanewise.api.okra.contexts import Context
from lanewise.api.okra.errors import OkraError, Status
from lanewise.api.okra.ranges import Range, Ranges
from lanewise.compiler.frontends import hsail
from lanewise.compiler.program import Kind, Parameter
from lanewise.rounding import divide_up

MOST_GROUP_ITEMS = 2048
SLOT_BYTES = 8

_PICKED_GROUPS = {1: (256,), 2: (8, 8), 3: (4, 4, 4)}  # OKRA's, on which kernels may count.
_WIDE = ("pointer", "long", "double")
_FLOATS = ("float", "double")

Argument = tuple[str, int]
"""The type that it was pushed as, and its slot: a zeroed word with the value in its low bytes."""


class Shape(NamedTuple):
    items: tuple[int, ...]
    group: tuple[int, ...] | None  # None leaves the choice to us.


def checked_shape(items: tuple[int, ...], group: tuple[int, ...]) -> Shape:
    if min(items) < 1:
        raise OkraError(
            f"the global size {items} must be at least 1 in each dimension",
            Status.RANGE_INVALID_GLOBAL_SIZE,
        )
    if not any(group):
        return Shape(items, None)
    if min(group) < 1 or prod(group) > MOST_GROUP_ITEMS:
        raise OkraError(
            f"the group size {group} must be all 0, or have 1 to {MOST_GROUP_ITEMS} work-items",
            Status.RANGE_INVALID_GROUP_SIZE,
        )
    return Shape(items, group)


class Kernel:
    """Arguments are bound by position. A parameter of over 8 bytes takes several."""

    def __init__(self, context: Context, modules: Sequence[bytes], entry: str) -> None:
        self.context = context
        self.arguments: list[Argument] = []
        self._core = building.build(context, modules, entry)
        self._signature = self._core.signature
        self.mark = hsail.mark_of(self._core.program.code, self._signature.name)
        self._is_typed = not self.mark  # HSAIL's parameters are only bits.
        self._slots: list[slice] = []  # Of each parameter.
        self.slot_count = 0
        for parameter in self._signature.parameters:
            start = self.slot_count
            self.slot_count += divide_up(parameter.size, SLOT_BYTES)
            self._slots.append(slice(start, self.slot_count))
        self._bound: list[list[Argument]] = [[] for _ in self._slots]

    def push(self, type_name: str, value: int) -> None:
        """OKRA hands surplus arguments to the kernel, which never reads them."""
        if len(self.arguments) < self.slot_count:
            self.arguments.append((type_name, value if type_name in _WIDE else value & 0xFFFFFFFF))

    def execute(self, shape: Shape, ranges: Ranges) -> None:
        """`ranges` holds what a device with memory of its own can reach."""
        if len(self.arguments) < self.slot_count:
            missing = next(i for i, at in enumerate(self._slots) if at.stop > len(self.arguments))
            raise OkraError(
                f"kernel {self._signature.name} takes {self.slot_count} arguments and has "
                f"{len(self.arguments)}: {self._signature.parameters[missing].name} is missing"
            )
        for index, slots in enumerate(self._slots):
            if (arguments := self.arguments[slots]) != self._bound[index]:
                self._bind(index, arguments)
                self._bound[index] = arguments
        if self.context.core.unified:
            self._launch(shape)
        else:
            with self.context.moving:
                self._launch_on_copies(shape, ranges)

    def _bind(self, index: int, arguments: list[Argument]) -> None:
        parameter, word = self._signature.parameters[index], arguments[0][1]
        for slot, (type_name, _) in enumerate(arguments):
            if not self._fits(parameter, type_name, parameter.size - slot * SLOT_BYTES):
                raise OkraError(
                    f"parameter {parameter.name} is {parameter.type_name}, but was pushed as "
                    f"{type_name}"
                )
        if parameter.kind == Kind.BUFFER:
            self._core.set_pointer(index, word)
        elif parameter.kind == Kind.LOCAL:
            self._core.set_local(index, word)
        else:
            data = b"".join(word.to_bytes(SLOT_BYTES, "little") for _, word in arguments)
            self._core.set_value(index, data[: parameter.size])

    def _fits(self, parameter: Parameter, pushed: str, room: int) -> bool:
        if parameter.kind == Kind.LOCAL:
            return pushed in ("int", "long")  # Its size in bytes.
        if parameter.kind == Kind.BUFFER and pushed in _FLOATS:
            return False
        if not self._is_typed:
            return True
        if parameter.type_name in _FLOATS:
            return pushed == parameter.type_name
        return pushed in _WIDE or room <= 4

    def _launch(self, shape: Shape) -> None:
        items, group = shape
        signature, limit = self._signature, self.context.device.info.max_group_items
        if not (group or signature.required_group or signature.uniform_groups):
            group = picked if prod(picked := _PICKED_GROUPS[len(items)]) <= limit else None
        _wait(self.context.queue.launch(self._core, items, group))

    def _launch_on_copies(self, shape: Shape, ranges: Ranges) -> None:
        queue = self.context.queue
        used: dict[Range, None] = {}
        pointers = [i for i, p in enumerate(self._signature.parameters) if p.kind == Kind.BUFFER]
        try:
            for index in pointers:
                ((type_name, address),) = self._bound[index]
                if (found := ranges.find(address)) and not found.in_place:
                    self._core.set_buffer(index, found.copy_from(address, self.context.core))
                    used[found] = None
                elif address and not found and (type_name == "pointer" or self._is_typed):
                    raise OkraError(
                        f"{self._signature.parameters[index].name} points to {address:#x}, which "
                        f"is not registered, and {self.context.device.info.name} does not share "
                        "the host's address space"
                    )
            for each in used:
                _wait(each.send(queue))
            self._launch(shape)
            for each in used:
                if not each.read_only:
                    _wait(each.fetch(queue))
        finally:  # A range that is deregistered must not be kept on the device.
            for index in pointers:
                self._core.set_pointer(index, self._bound[index][0][1])


def _wait(event: runtime.Event) -> None:
    if event.wait() != runtime.COMPLETE:
        raise OkraError(str(event.error or "the device failed"), Status.EXECUTE_FAILED)
