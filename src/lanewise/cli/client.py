"""A small OpenCL host, so that the commands take the same path into lanewise as any program."""

import ctypes
from array import array
from collections.abc import Sequence
from typing import Any

from lanewise import built
from lanewise.api.opencl import constants as cl
from lanewise.api.opencl.entry_points import LIBRARY

_C_TYPES: dict[str, Any] = {"u": ctypes.c_uint32, "i": ctypes.c_int32, "q": ctypes.c_uint64}
_ENTRIES = {entry.name: entry for entry in LIBRARY.entries}


class OpenCLError(Exception):
    def __init__(self, function: str, status: int) -> None:
        self.status, self.failure = status, f"{function} failed with status {status}"
        self.log = ""

    def __str__(self) -> str:
        return f"{self.failure}; LANEWISE_DEBUG=1 shows why\n{self.log}".rstrip()


class Client:
    """By default it calls through our own `libOpenCL.so.1`, so no loader needs to be installed."""

    def __init__(self, library: object = None) -> None:
        self._library = library or ctypes.CDLL(built.path("loader/libOpenCL.so.1"))

    def call(self, name: str, *arguments: object) -> int:
        """Call an entry point, without its `errcode_ret`, and raise if it fails."""
        entry, function = _ENTRIES[name], getattr(self._library, name)
        function.argtypes = [_C_TYPES.get(kind, ctypes.c_void_p) for kind in entry.arguments]
        if entry.arguments.endswith("e"):
            function.restype = ctypes.c_void_p
            code = ctypes.c_int32()
            handle, status = function(*arguments, ctypes.byref(code)), code.value
        else:
            handle, status = 0, function(*arguments)
        if status:
            raise OpenCLError(name, status)
        return int(handle)

    def info(self, name: str, *arguments: int) -> bytes:
        size = ctypes.c_size_t()
        self.call(name, *arguments, 0, None, ctypes.byref(size))
        value = ctypes.create_string_buffer(size.value)
        self.call(name, *arguments, size.value, value, None)
        return value.raw

    def text(self, name: str, *arguments: int) -> str:
        return self.info(name, *arguments).rstrip(b"\0").decode(errors="replace")

    def devices(self, handle: int = 0) -> list[int]:
        """Those of a platform, by default the first."""
        platform, count = ctypes.c_void_p(handle), ctypes.c_uint32()
        if not handle:
            self.call("clGetPlatformIDs", 1, ctypes.byref(platform), None)
        try:
            self.call("clGetDeviceIDs", platform, cl.DEVICE_TYPE_ALL, 0, None, ctypes.byref(count))
        except OpenCLError as error:
            if error.status == cl.DEVICE_NOT_FOUND:
                return []
            raise
        devices = (ctypes.c_uint64 * count.value)()
        self.call("clGetDeviceIDs", platform, cl.DEVICE_TYPE_ALL, count.value, devices, None)
        return list(devices)


class Session:
    """One program, built for one device, and a queue. Its objects last as long as the process."""

    def __init__(self, client: Client, device: int, source: str) -> None:
        self._call = call = client.call
        self._context = call("clCreateContext", None, 1, _words([device]), None, None)
        self._queue = call("clCreateCommandQueue", self._context, device, 0)
        text = ctypes.byref(ctypes.c_char_p(source.encode()))
        self._program = call("clCreateProgramWithSource", self._context, 1, text, None)
        try:
            call("clBuildProgram", self._program, 0, None, None, None, None)
        except OpenCLError as error:
            query = self._program, device, cl.PROGRAM_BUILD_LOG
            error.log = client.text("clGetProgramBuildInfo", *query)
            raise

    def buffer(self, values: "array[Any]") -> ctypes.c_void_p:
        handle = self._call("clCreateBuffer", self._context, cl.MEM_COPY_HOST_PTR, *_span(values))
        return ctypes.c_void_p(handle)

    def read(self, buffer: ctypes.c_void_p, into: "array[Any]") -> None:
        self._call("clEnqueueReadBuffer", self._queue, buffer, 1, 0, *_span(into), 0, None, None)

    def kernel(self, name: str, *arguments: ctypes.c_void_p | ctypes.c_int32) -> int:
        kernel = self._call("clCreateKernel", self._program, name.encode())
        for index, value in enumerate(arguments):
            self._call("clSetKernelArg", kernel, index, ctypes.sizeof(value), ctypes.byref(value))
        return kernel

    def run(self, kernel: int, items: Sequence[int], group: Sequence[int] = ()) -> None:
        shape = len(items), None, _words(items), _words(group) if group else None
        self._call("clEnqueueNDRangeKernel", self._queue, kernel, *shape, 0, None, None)
        self._call("clFinish", self._queue)


def _words(values: Sequence[int]) -> "ctypes.Array[ctypes.c_uint64]":
    return (ctypes.c_uint64 * len(values))(*values)


def _span(values: "array[Any]") -> tuple[int, int]:
    address, count = values.buffer_info()
    return count * values.itemsize, address
