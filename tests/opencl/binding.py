"""OpenCL through the library's own dispatch table, so that no loader screens the arguments."""

import ctypes
import struct
import threading

import numpy as np

from lanewise import built
from lanewise.api.opencl import constants as cl
from lanewise.api.opencl.entry_points import LIBRARY

RGBA8 = struct.pack("2I", 0x10B5, 0x10DA)
R_FLOAT = struct.pack("2I", 0x10B0, 0x10DE)
SOURCE = b"""
kernel void scale(global int *data, int factor) { data[get_global_id(0)] *= factor; }
kernel void every(global int *buffer, int value, local int *scratch, read_only image2d_t image,
                  sampler_t sampler) {}
__attribute__((reqd_work_group_size(4, 1, 1))) kernel void fixed(void) {}
kernel void scratchy(local int *scratch) { scratch[0] = 0; }
"""


class RefusedError(Exception):
    def __init__(self, code, result=0):
        super().__init__(code)
        self.code, self.result = code, result


def callback(function, *types):
    """A C function whose parameters are 64-bit words, unless `types` are given."""
    return ctypes.CFUNCTYPE(None, *types or [ctypes.c_uint64] * function.__code__.co_argcount)(
        function
    )


def words(*values):
    return np.array(values, np.uint64)


def description(shape, width, height=0, depth=0, layers=0, pitches=(0, 0), mips=0, parent=0):
    return struct.pack("I6Q2IQ", shape, width, height, depth, layers, *pitches, mips, 0, parent)


def _address(value, keep):
    if isinstance(value, list):
        value = words(*(_address(item, keep) for item in value))
    if isinstance(value, bytes):
        value = np.frombuffer(value + b"\0", np.uint8)
    keep.append(value)
    if isinstance(value, np.ndarray):
        return value.ctypes.data
    if isinstance(value, int | np.integer):
        return int(value) % 2**64
    return ctypes.cast(value, ctypes.c_void_p).value or 0


class Api:
    """`api.Finish(queue)` calls clFinish. Lists, bytes and arrays are passed by address.

    The status is not returned: any error raises RefusedError.
    """

    def __init__(self):
        platform = ctypes.c_uint64()
        library = ctypes.CDLL(built.path("liblanewise.so"))
        assert library.clIcdGetPlatformIDsKHR(1, ctypes.byref(platform), None) == 0
        self.platform = platform.value
        table = ctypes.c_uint64.from_address(self.platform).value
        for index, entry in enumerate(LIBRARY.entries):
            address = ctypes.c_uint64.from_address(table + 8 * index).value
            setattr(self, entry.name.removeprefix("cl"), self._bind(entry, address))

    @staticmethod
    def _bind(entry, address):
        result = {"status": ctypes.c_int32, "pointer": ctypes.c_uint64, "void": None}[entry.result]
        function = ctypes.CFUNCTYPE(result, *[ctypes.c_uint64] * len(entry.arguments))(address)

        def call(*arguments):
            status, keep = np.zeros(1, np.int32), []
            if entry.arguments.endswith("e"):
                arguments += (status,)
            assert len(arguments) == len(entry.arguments)
            value = function(*(_address(argument, keep) for argument in arguments))
            if code := value if entry.result == "status" else int(status[0]):
                raise RefusedError(code, value)
            return value

        return call

    def info(self, kind, *arguments):
        """The bytes of an answer, asked for as hosts do: first the size."""
        query, size = getattr(self, f"Get{kind}Info"), words(0)
        query(*arguments, 0, 0, size)
        value = np.zeros(size[0], np.uint8)
        query(*arguments, size[0], value, 0)
        return value.tobytes()

    def number(self, kind, *arguments):
        return int.from_bytes(self.info(kind, *arguments), "little", signed=True)


class World:
    """A context with a callback that records its messages, and ways to make objects in it."""

    def __init__(self, api, devices=None):
        self.api = api
        self.devices = devices or self._default_device()
        self.device = self.devices[0]
        self.messages = []
        self._notify = callback(lambda text, *_: self.messages.append(ctypes.string_at(text)))
        self.context = api.CreateContext(0, len(self.devices), self.devices, self._notify, 0)
        self.queue = api.CreateCommandQueue(self.context, self.device, 0)

    def _default_device(self):
        self.api.GetDeviceIDs(self.api.platform, cl.DEVICE_TYPE_DEFAULT, 1, found := words(0), 0)
        return [int(found[0])]

    def buffer(self, size=256, flags=0):
        return self.api.CreateBuffer(self.context, flags, size, 0)

    def upload(self, array):
        return self.api.CreateBuffer(self.context, cl.MEM_COPY_HOST_PTR, array.nbytes, array)

    def download(self, buffer, dtype=np.int32):
        array = np.zeros(self.api.number("MemObject", buffer, cl.MEM_SIZE), np.uint8)
        self.api.EnqueueReadBuffer(self.queue, buffer, 1, 0, array.size, array, 0, 0, 0)
        return array.view(dtype)

    def part(self, buffer, offset, size, flags=0):
        return self.api.CreateSubBuffer(buffer, flags, cl.BUFFER_CREATE_TYPE_REGION, [offset, size])

    def image(self, flags=0, format=RGBA8):
        return self.api.CreateImage2D(self.context, flags, format, 8, 8, 0, 0)

    def program(self, source=SOURCE):
        return self.api.CreateProgramWithSource(self.context, 1, [source], 0)

    def built(self, source=SOURCE, options=0):
        self.api.BuildProgram(program := self.program(source), 0, 0, options, 0, 0)
        return program

    def compiled(self, source):
        self.api.CompileProgram(program := self.program(source), 0, 0, 0, 0, 0, 0, 0, 0)
        return program

    def kernel(self, name=b"scale"):
        return self.api.CreateKernel(self.built(), name)

    def scaler(self, buffer, factor):
        kernel = self.kernel()
        self.api.SetKernelArg(kernel, 0, 8, [buffer])
        self.api.SetKernelArg(kernel, 1, 4, struct.pack("i", factor))
        return kernel

    def user_event(self, status=None):
        event = self.api.CreateUserEvent(self.context)
        if status is not None:
            self.api.SetUserEventStatus(event, status)
        return event

    def marker(self):
        self.api.EnqueueMarker(self.queue, event := words(0))
        return int(event[0])

    def status(self, event):
        return self.api.number("Event", event, cl.EVENT_COMMAND_EXECUTION_STATUS)

    def await_callbacks(self):
        """Callbacks from the library's thread come in order, so this one follows all others."""
        done = threading.Event()
        note, gate = callback(lambda: done.set()), World(self.api).user_event()
        self.api.SetEventCallback(gate, cl.COMPLETE, note, 0)
        self.api.SetUserEventStatus(gate, cl.COMPLETE)
        assert done.wait(60)
