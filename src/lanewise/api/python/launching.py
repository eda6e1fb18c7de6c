"""`kernel[shape](arguments)`, for kernels of any language.

Each thread keeps its recent calls ready. One whose arrays have the addresses and layouts of an
earlier call has only its numbers to set.
"""

import ctypes
import operator
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from threading import local
from time import perf_counter
from types import MethodType
from typing import Any, NamedTuple, Self

import numpy as np

from lanewise import runtime
from lanewise.api.python import choice, timing
from lanewise.api.python.arrays import DeviceArray, adopt
from lanewise.api.python.choice import Device, Request, scope
from lanewise.api.python.staging import Buffer, Stage
from lanewise.api.python.views import View, finish
from lanewise.compiler.frontends.python.captures import GONE, Capture
from lanewise.compiler.frontends.python.language import LocalMemory

MOST_CALLS = 32  # That a thread keeps ready for one kernel.

NUMBERS = frozenset((bool, int, float, complex))
NUMBERS |= {np.dtype(code).type for code in "?" + np.typecodes["AllInteger"] + "efdFD"}

# NumPy's ABI has the address of an array's data just after the object's header. Every way to ask
# for it takes longer than all the rest of a launch.
_DATA = memoryview((ctypes.c_char * 2**57).from_address(object.__basicsize__)).cast("B").cast("Q")
_ARRAY, _current_scope = np.ndarray, scope.get

Sizes = tuple[int, ...]
Packer = Callable[[Any], bytes]


class Nested(NamedTuple):
    """Stands for the launch's sizes when the arguments have been flattened."""

    sizes: Any
    outline: tuple[Any, ...]
    """None for each plain argument, and for a tuple its type and its own outline."""


class Binding(NamedTuple):
    """How the arguments of a launch reach a kernel's parameters, by their positions."""

    program: runtime.Program
    name: str
    global_size: Sizes
    local_size: Sizes | None
    buffers: list[Buffer]
    local_bytes: dict[int, int]
    values: dict[int, bytes]
    numbers: list[tuple[int, int, Packer]]
    """Each with the position of its argument."""
    captures: Sequence[Capture] = ()
    addresses: tuple[int, ...] = ()
    """The pointers that are given as integers."""
    explain: Callable[[Any], BaseException] = RuntimeError
    """The exception for a failed check."""


class _Call:
    __slots__ = (
        *("binding", "captures", "device", "global_size", "is_plain", "kernel", "key"),
        *("local_size", "numbers", "queue", "shape", "staged", "waits"),
    )

    def __init__(self, binding: Binding, device: Device, kernel: runtime.Kernel) -> None:
        self.binding, self.device, self.kernel = binding, device, kernel
        self.global_size, self.local_size = binding.global_size, binding.local_size
        self.numbers = binding.numbers
        self.captures = [capture[:2] for capture in binding.captures]
        self.queue = device.queue(is_timed := scope.get().is_timed)
        self.key: list[Any] = []
        self.shape: Sizes = ()
        self.waits = False  # For other libraries.
        self.staged: list[Buffer] = []
        for buffer in binding.buffers:
            span, memory = buffer.view.span, None
            if buffer.writes and not buffer.view.writeable:
                raise ValueError(f"the kernel writes to `{buffer.name}`, which is read-only")
            if span and not (buffer.view.device or device.uses_host_memory):
                self.staged.append(buffer)
            elif span:
                memory = runtime.Memory.borrow(device.context, span.start, len(span))
            kernel.set_buffer(buffer.parameter, memory)
        for index, size in binding.local_bytes.items():
            kernel.set_local(index, size)
        for index, data in binding.values.items():
            kernel.set_value(index, data)
        self.is_plain = not (self.staged or is_timed or binding.addresses)


class _Recent(local):
    def __init__(self) -> None:
        self.calls: dict[Hashable, _Call] = {}
        self.last: Any = None


class Launchable(ABC):
    """`kernel[shape](arguments)`, or `kernel[shape, local_shape](arguments)` with two tuples."""

    __name__: str

    def __init__(self, device: Request | None) -> None:
        self._request = device
        self._recent = _Recent()
        self._twins: dict[Request, Self] = {}

    @abstractmethod
    def _bind(
        self, device: Device, shape: Sizes, local: Sizes | None, outline: Any, leaves: list[Any]
    ) -> Binding:
        """Among the `leaves`, a View stands for each array."""

    @abstractmethod
    def _in_order(self, arguments: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        """All by position. Raises TypeError if they do not fit the parameters."""

    def on(self, device: Request) -> Self:
        """The same kernel, to run on that device. It is looked for at the launch."""
        if device not in self._twins:
            twin = self._twins[device] = object.__new__(type(self))
            vars(twin).update(vars(self), _request=device, _recent=_Recent())
        return self._twins[device]

    def __call__(self, *arguments: Any, **named: Any) -> None:
        raise TypeError(f"a launch needs a shape, as in `{self.__name__}[len(x)](...)`")

    def __getitem__(self, sizes: Any) -> Callable[..., None]:
        return MethodType(self._launch, sizes)  # Quicker than `partial`.

    __iter__ = None  # Or Python would count through `__getitem__` for ever.

    def _launch(self, sizes: Any, /, *arguments: Any, **named: Any) -> None:
        key = [sizes, _current_scope(), Device.default]
        for each in arguments:
            if (kind := type(each)) is _ARRAY:
                key += (
                    kind,
                    _DATA[id(each) >> 3],
                    each.shape,
                    each.strides,
                    each.dtype,
                    each.flags.num,
                )
            elif kind in NUMBERS:
                key.append(kind)
            elif kind is DeviceArray:
                key += kind, each.view, each.device, each.allocation.is_shared
            elif each is None or kind is LocalMemory:
                key += kind, each
            else:
                return self._launch_flattened(sizes, arguments, named)
        if named:
            return self._launch_flattened(sizes, arguments, named)
        call = self._recent.last
        try:
            is_ready = call and call.key == key and call.is_plain
            for read, value in call.captures if is_ready else ():
                is_ready &= read() is value
        except GONE:  # Or the shape is an array.
            is_ready = False
        if is_ready:
            _run(call, arguments)
        else:
            self._launch_slowly(key, arguments)

    def _launch_flattened(self, sizes: Any, given: tuple[Any, ...], named: dict[str, Any]) -> None:
        leaves: list[Any] = []
        outline = _flatten(self._in_order(given, named) if named else given, leaves)
        self._launch(Nested(sizes, outline), *leaves)

    def _launch_slowly(self, key: list[Any], arguments: tuple[Any, ...]) -> None:
        start, recent = perf_counter(), self._recent
        try:
            call = recent.calls.pop(tuple(key), None)
        except TypeError:
            raise TypeError(f"a launch's shape is an integer or a tuple, not {key[0]!r}") from None
        if call is None or not all(capture.is_current() for capture in call.binding.captures):
            call = self._prepare(key[0], arguments)
            call.key = key
        recent.last = recent.calls[tuple(key)] = call
        if call.is_plain:
            _run(call, arguments)
            return
        if call.waits:
            call.device.native.wait_for_others()
        for index in call.binding.addresses:
            call.kernel.set_pointer(index, int(arguments[index]) % 2**64)
        stage = Stage(call.device, call.kernel, call.staged)
        try:
            _run_staged(call, arguments, stage, self.__name__, start)
        finally:
            stage.release()

    def _prepare(self, sizes: Any, arguments: tuple[Any, ...]) -> _Call:
        sizes, outline = sizes if type(sizes) is Nested else (sizes, (None,) * len(arguments))
        self._in_order(outline, {})
        shape, local_shape = parse_sizes(sizes)
        resident = [each for each in arguments if type(each) is DeviceArray]
        device = self._device_for(resident)
        leaves = [*map(_leaf, arguments)]
        binding = self._bind(device, shape, local_shape, outline, leaves)
        kernel, calls = None, self._recent.calls
        if len(calls) >= MOST_CALLS:
            kernel, self._recent.last = calls.pop(next(iter(calls))).kernel, None
        if kernel is None or kernel.program is not binding.program:
            kernel = runtime.Kernel(binding.program, binding.name)
        call = _Call(binding, device, kernel)
        call.shape = shape
        call.waits = any(each.view.device and each.allocation.is_shared for each in resident)
        call.is_plain &= not call.waits
        return call

    def _device_for(self, arrays: list[DeviceArray]) -> Device:
        asked = scope.get().device if self._request is None else self._request
        homes = [array.device for array in arrays if array.view.device]
        if homes and asked == homes[0].kind:  # Any GPU will do.
            asked = None
        if asked is None and arrays:
            asked = homes[0] if homes else arrays[0].device
        device = choice.device(asked)
        if stray := next((home for home in homes if home is not device), None):
            raise ValueError(f"an array is on {stray!r}, but the launch is on {device!r}")
        return device


def _leaf(argument: Any) -> Any:
    if type(argument) is DeviceArray:
        return argument.view
    return View.of(argument) if type(argument) is _ARRAY else argument


def _run(call: _Call, arguments: tuple[Any, ...]) -> runtime.Event:
    """The event has finished."""
    kernel = call.kernel
    for position, index, pack in call.numbers:
        try:
            if (data := pack(arguments[position])) != kernel.pieces[2 * index + 1]:
                kernel.set_value(index, data)
        except (struct.error, OverflowError):
            parameter = kernel.signature.parameters[index]
            given = f"`{parameter.name}` is {arguments[position]}"
            raise OverflowError(f"{given}, out of bounds for {parameter.type_name}") from None
    try:
        event = call.queue.launch(kernel, call.global_size, call.local_size)
        if event.state:
            finish(event)
    except runtime.LaunchError as error:
        raise ValueError(str(error)) from None
    except BaseException:
        call.queue.finish()  # The arrays must outlive the launch.
        with suppress(runtime.DeviceError):
            kernel.take_fault()
        raise
    if fault := kernel.take_fault():
        raise call.binding.explain(fault)
    return event


def _run_staged(call: _Call, arguments: Any, stage: Stage, name: str, start: float) -> None:
    try:
        event = _run(call, arguments)
    except runtime.DeviceError:
        raise
    except Exception:
        stage.bring_back(is_complete=False)
        raise
    stage.bring_back(is_complete=True)
    if scope.get().is_timed:
        times = (event.ended_ns - event.started_ns) / 1e9, perf_counter() - start
        timing.record(
            timing.Timing(name, call.device, call.shape, *times, stage.bytes_in, stage.bytes_out)
        )


def parse_sizes(sizes: Any) -> tuple[Sizes, Sizes | None]:
    """The global shape, and the local one if it is given."""
    is_pair = isinstance(sizes, tuple) and len(sizes) == 2 and isinstance(sizes[0], tuple)
    given, local = sizes if is_pair else (sizes if isinstance(sizes, tuple) else (sizes,), None)
    try:
        shape = tuple(map(operator.index, given))
        local = local if local is None else tuple(map(operator.index, local))
    except TypeError:
        raise TypeError(
            f"a launch's shape is an integer, a tuple of them, or two such tuples, not {sizes!r}"
        ) from None
    if not all(0 <= size < 2**62 for size in shape):
        raise ValueError(f"the shape {shape} has a size that is negative or too large")
    if local is not None and (len(local) != len(shape) or min(local, default=1) < 1):
        raise ValueError(f"the local shape {local} needs a positive size for each axis of {shape}")
    return shape, local


def _flatten(arguments: tuple[Any, ...], leaves: list[Any]) -> tuple[Any, ...]:
    outline: list[Any] = []
    for each in arguments:
        if isinstance(each, tuple) and type(each) is not LocalMemory:
            outline.append(
                (type(each) if hasattr(each, "_make") else tuple, _flatten(each, leaves))
            )
        else:
            outline.append(None)
            leaves.append(_plain(each))
    return tuple(outline)


def _plain(argument: Any) -> Any:
    """As one of the types that `_launch` knows."""
    if argument is None or type(argument) in (*NUMBERS, LocalMemory):
        return argument
    if isinstance(argument, np.generic):
        return np.asarray(argument)
    for kind in (int, float):
        if isinstance(argument, kind):
            return kind(argument)
    if (array := adopt(argument)) is None:
        raise TypeError(
            f"a kernel takes arrays, numbers and tuples, not a {type(argument).__name__}"
        )
    return array
