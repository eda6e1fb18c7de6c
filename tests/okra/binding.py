"""The C interface through ctypes, with the constants that our okra.h gives."""

import ctypes
import re
from ctypes import byref, c_char_p, c_size_t, c_uint32, c_void_p
from types import SimpleNamespace

import numpy as np
import pytest

from lanewise.api.okra import sdk

STATUS = SimpleNamespace(
    **{name: int(n) for name, n in re.findall(r"OKRA_(\w+) = (\d+)", sdk.HEADER.read_text())}
)
PUSHES = {
    np.bool_: ("boolean", ctypes.c_ubyte),
    np.int8: ("byte", ctypes.c_byte),
    np.int32: ("int", ctypes.c_int),
    np.int64: ("long", ctypes.c_long),
    np.float32: ("float", ctypes.c_float),
    np.float64: ("double", ctypes.c_double),
}


class Failure(Exception):
    """Its arguments are the status and the last error."""


class Module(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("size", c_size_t))


def refusal(call, *arguments, **options):
    with pytest.raises(Failure) as caught:
        call(*arguments, **options)
    return caught.value.args


def sizes(items, group=(), dimensions=None):
    count = len(items) if dimensions is None else dimensions
    return (c_uint32 * 8)(count, *(*items, 77, 77)[:3], *(*group, *[0] * len(items), 77, 77)[:3])


class Okra:
    """Any other attribute is the C function of that name."""

    def __init__(self):
        self._library = ctypes.CDLL(sdk.LIBRARY)
        self.get_last_error.restype = c_char_p
        self.context = c_void_p()
        self.check(self.get_context(byref(self.context)))

    def __getattr__(self, name):
        return getattr(self._library, f"okra_{name}")

    def check(self, status):
        if status:
            raise Failure(status, self.get_last_error().decode())

    def kernel(self, *modules, entry="&run"):
        """From source text, from one binary, or from several modules."""
        kernel, first = c_void_p(), modules[0]
        if len(modules) > 1:
            data = [each.encode() if isinstance(each, str) else each for each in modules]
            table = [Module(ctypes.cast(each, c_void_p), len(each)) for each in data]
            create, given = (
                self.create_kernel_from_modules,
                [(Module * len(data))(*table), len(data)],
            )
        elif isinstance(first, str):
            create, given = self.create_kernel, [first.encode()]
        else:
            create, given = self.create_kernel_from_binary, [first, c_size_t(len(first))]
        self.check(create(self.context, *given, entry.encode(), byref(kernel)))
        return kernel

    def push(self, kernel, *arguments):
        for argument in arguments:
            if isinstance(argument, np.ndarray):
                self.check(self.push_pointer(kernel, c_void_p(argument.ctypes.data)))
            else:
                name, c_type = PUSHES[type(argument)]
                self.check(getattr(self, f"push_{name}")(kernel, c_type(argument.item())))

    def run(self, kernel, items, *arguments, group=()):
        self.check(self.clear_args(kernel))
        self.push(kernel, *arguments)
        self.check(self.execute_kernel(self.context, kernel, sizes(items, group)))
