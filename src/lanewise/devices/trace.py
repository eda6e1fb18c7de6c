"""Prints each operation of any device to stderr, with its arguments, result and time.

It wraps the methods of the objects that the device makes, so the device sees only its own types.
"""

import os
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from inspect import signature
from time import perf_counter
from types import MethodType
from typing import Any

from lanewise.compiler.program import Kind, Parameter, Signature
from lanewise.devices import host_memory
from lanewise.devices.interface import Device, Dispatch, Layout, Module, Stream

_TRANSFERS = (
    *("write", "read", "copy", "copy_shared", "fill"),
    *("write_box", "read_box", "copy_box", "fill_box"),
)
_ADDRESSES = ("address", "host", "source", "target")
_SCALARS = {
    **{"char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I"},
    **{"long": "q", "ulong": "Q", "half": "e", "float": "f", "double": "d"},
}
_SHOWN_BYTES = 64

_thread = threading.local()
_on_host: dict[int, int] = {}  # The size of each allocation there.


def trace_all(devices: dict[str, Device]) -> None:
    for label, device in devices.items():
        trace(device, label)
    for name in ("allocate", "free"):  # For devices that use the host's memory, the runtime does.
        _wrap(host_memory, name, "host", signature(getattr(host_memory, name)))


def trace(device: Device, label: str) -> None:
    """Only the outermost operations are shown, and each is waited for, so that it can be timed."""
    for name in ("allocate", "free", "allocate_shared", "free_shared", "load"):
        _wrap(device, name, label, signature(getattr(Device, name)))
    _then(device, "load", lambda module: _trace_module(module, label))
    _then(device, "open_stream", lambda stream: _trace_stream(stream, label))
    _then(device, "part", lambda part: trace(part, label))


def _trace_module(module: Module, label: str) -> None:
    if "find_kernel" not in vars(module):  # A device may have just one.
        _wrap(module, "find_kernel", label, signature(Module.find_kernel))


def _trace_stream(stream: Stream, label: str) -> None:
    if "launch" not in vars(stream):
        for name in (*_TRANSFERS, "launch"):
            _wrap(stream, name, label, signature(getattr(Stream, name)), stream)
        _wrap(stream, "mark", "", signature(Stream.mark))
        for name in ("launch_now", "copy_now"):  # Without these short cuts, all takes one path.
            setattr(stream, name, MethodType(getattr(Stream, name), stream))


def _then(owner: object, name: str, follow: Callable[[Any], None]) -> None:
    operation = getattr(owner, name)

    def followed(*arguments: object) -> object:
        follow(result := operation(*arguments))
        return result

    setattr(owner, name, followed)


def _wrap(owner: object, name: str, label: str, form: Any, stream: Stream | None = None) -> None:
    """With no label it prints nothing, and hides the operations that it is made of."""
    operation = getattr(owner, name)
    names = [each for each in form.parameters if each != "self"]

    def traced(*arguments: Any) -> object:
        if getattr(_thread, "is_busy", False):
            return operation(*arguments)
        _thread.is_busy, started, outcome, result = True, perf_counter(), "", None
        try:
            result = operation(*arguments)
            if stream:
                stream.settle(result)
            if owner is host_memory and name == "allocate":
                _on_host[result] = arguments[0]
            elif owner is host_memory:
                _on_host.pop(arguments[0], None)
            outcome = f"{result:#x}" if name.startswith("allocate") else "ok"
        except Exception as error:
            outcome = f"failed: {error}"
            if result is None:  # Otherwise the runtime learns of it from the completion.
                raise
        finally:
            _thread.is_busy, elapsed = False, (perf_counter() - started) * 1e6
            if name == "launch":
                shown, lines = _launch(*arguments[:2])
            else:
                shown, lines = ", ".join(map(_argument, names, arguments)), []
            verb = _direction(*arguments[:2]) if name == "copy" else name
            lines.append(f"{verb}({shown}) -> {outcome} [{elapsed:.1f} us]")
            with suppress(OSError):  # The host may have closed its stderr.
                os.write(2, "".join(f"{label}: {line}\n" for line in lines if label).encode())
        return result

    setattr(owner, name, traced)


def _direction(target: int, source: int) -> str:
    """Where a device uses the host's memory, reads and writes reach it as copies."""
    to_ours, from_ours = (
        any(0 <= address - start < size for start, size in _on_host.copy().items())
        for address in (target, source)
    )
    return "copy" if to_ours == from_ours else "write" if to_ours else "read"


def _argument(name: str, value: Any) -> str:
    if isinstance(value, Signature):
        return value.name
    if isinstance(value, Layout):
        return f"{name}={value.start:#x} (pitches {value.row_pitch}, {value.slice_pitch})"
    if isinstance(value, bytes):
        return f"{name}={_hex(value)}" if name == "pattern" else f"{name}=<{len(value)} bytes>"
    return f"{name}={value:#x}" if name in _ADDRESSES else f"{name}={value}"


def _launch(dispatch: Dispatch, block: bytes) -> tuple[str, list[str]]:
    """Its own arguments, and a line for each of the kernel's."""
    kernel, grid = dispatch.code.signature, dispatch.grid
    sizes = {"global": grid.global_size, "local": grid.local_size, "offset": grid.offset}
    shown = ", ".join(f"{name}={list(size[: grid.dimensions])}" for name, size in sizes.items())
    return f"{kernel.name}, {shown}, local_bytes={grid.local_bytes}", [
        f"argument({index}, {each.type_name} {each.name}, offset={each.offset}, size={each.size})"
        f" = {_value(each, block[each.offset : each.offset + each.size])}"
        for index, each in enumerate(kernel.parameters)
    ]


def _value(parameter: Parameter, data: bytes) -> str:
    if parameter.kind in (Kind.BUFFER, Kind.LOCAL, Kind.SAMPLER):
        return "local + " * (parameter.kind == Kind.LOCAL) + hex(int.from_bytes(data, "little"))
    element = parameter.type_name.rstrip("0123456789")
    if code := _SCALARS.get(element):
        lanes = int(parameter.type_name[len(element) :] or 1)
        if struct.calcsize(layout := f"<{lanes}{code}") <= len(data):
            return ", ".join(map(str, struct.unpack_from(layout, data)))
    return _hex(data)


def _hex(data: bytes) -> str:
    return data[:_SHOWN_BYTES].hex() + "..." * (len(data) > _SHOWN_BYTES)
