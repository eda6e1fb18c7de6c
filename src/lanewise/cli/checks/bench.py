"""What checks have in common: a device, driven through the runtime as any front door would."""

from array import array
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from lanewise import runtime
from lanewise.compiler.frontends import opencl_c
from lanewise.compiler.program import Kind
from lanewise.runtime.grids import Sizes


class CheckError(Exception):
    """A device gave a wrong result."""


class Check(NamedTuple):
    stage: str
    title: str
    run: Callable[["Bench"], None]
    suspects: str  # The operations that no earlier check has tried in this way.


def expect(what: str, found: Iterable[Any], wanted: Iterable[Any], tolerance: float = 0) -> None:
    for index, (value, right) in enumerate(zip(found, wanted, strict=True)):
        if not abs(value - right) <= tolerance * abs(right):
            raise CheckError(f"{what} {index} is {value}, not {right}")


def address_of(values: "array[Any]") -> int:
    return values.buffer_info()[0]


class Bench:
    def __init__(self, device: runtime.Device) -> None:
        self.device = device

    @cached_property
    def context(self) -> runtime.Context:
        return runtime.Context([self.device])

    @cached_property
    def queue(self) -> runtime.Queue:
        return runtime.Queue(self.context, self.device)

    @cached_property
    def program(self) -> runtime.Program:
        source = Path(__file__).with_name("kernels.cl").read_bytes()
        return runtime.Program(self.context, opencl_c.build(source, "-cl-std=CL3.0")[0])

    def launch(
        self,
        name: str,
        items: Sizes,
        group: Sizes | None,
        *arguments: Any,
        offset: Sizes | None = None,
    ) -> None:
        """An array is a buffer, and gets the result; an integer is a size of local memory."""
        kernel, buffers = runtime.Kernel(self.program, name), []
        for index, value in enumerate(arguments):
            kind = kernel.signature.parameters[index].kind
            if isinstance(value, array):
                size = len(value) * value.itemsize
                buffers.append(
                    (value, runtime.Memory.allocate(self.context, size, address_of(value)))
                )
                kernel.set_buffer(index, buffers[-1][1])
            elif kind == Kind.BUFFER:
                kernel.set_buffer(index, value)
            elif kind == Kind.LOCAL:
                kernel.set_local(index, value)
            elif kind == Kind.IMAGE:
                kernel.set_image(index, value)
            else:
                kernel.set_value(index, value)
        self.finish(self.queue.launch(kernel, items, group, offset))
        for values, memory in buffers:
            self.download(memory, values)

    def download(self, memory: runtime.Memory, into: "array[Any]") -> None:
        self.finish(self.queue.copy(None, address_of(into), memory, 0, memory.size))

    @staticmethod
    def finish(event: runtime.Event) -> None:
        if event.wait() != runtime.COMPLETE:
            raise CheckError(str(event.error))
