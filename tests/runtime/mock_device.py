"""A blocking device with memory of its own, which defines only the required operations."""

import marshal
import struct

from lanewise.compiler.facts import Facts
from lanewise.devices import host_memory, interface
from lanewise.rounding import round_up


class MockDevice(interface.Device, interface.Module):
    """Every kernel adds one to the bytes of its first argument, and claims to take `cost` ns."""

    backend = interface.Backend("runtime.mock_backend", ())

    def __init__(self, cost=0, memory_bytes=1 << 16):
        self.info = interface.DeviceInfo(
            "mock", "tests", "accelerator", 1, memory_bytes, memory_bytes, 4096, 256, 8
        )
        self.memory = bytearray(memory_bytes)
        self.top = interface.ALIGNMENT
        self.allocations = {}
        self.cost = cost
        self.transfers = []
        self.launched = []

    def allocate(self, size):
        if self.top + size > len(self.memory):
            raise interface.OutOfMemoryError("the mock is full")
        address, self.top = self.top, self.top + round_up(size, interface.ALIGNMENT)
        self.allocations[address] = size
        return address

    def free(self, address, size):
        assert self.allocations.pop(address) == size

    def load(self, variables):
        return self

    def load_kernel(self, compiled):
        return MockCode(Facts(*marshal.loads(compiled)[0]))

    def open_stream(self, timed):
        return MockStream(self)


class MockCode(interface.Code):
    def __init__(self, facts):
        self.facts = facts

    def prepare(self, device, grid):
        dispatch = super().prepare(device, grid)
        dispatch.usage = lambda: (device.cost * grid.global_size[0], 1)
        return dispatch


class MockStream(interface.Stream):
    def __init__(self, device):
        self.device = device

    def write(self, address, host, size):
        self.device.memory[address : address + size] = host_memory.load(host, size)
        self.device.transfers.append(("in", size))
        return interface.DONE

    def read(self, host, address, size):
        host_memory.store(host, bytes(self.device.memory[address : address + size]))
        self.device.transfers.append(("out", size))
        return interface.DONE

    def launch(self, dispatch, arguments, print_buffer):
        (address,) = struct.unpack_from("<Q", arguments)
        if not address:
            raise interface.DeviceError("a null pointer")
        for at in range(address, address + dispatch.grid.global_size[0]):
            self.device.memory[at] = (self.device.memory[at] + 1) % 256
        self.device.launched.append((dispatch.code.facts, dispatch.grid, arguments))
        return interface.DONE
