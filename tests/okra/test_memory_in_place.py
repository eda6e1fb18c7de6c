"""A device with memory of its own, whose driver can also map the host's."""

import numpy as np
import pytest

from lanewise import runtime
from lanewise.api.okra import contexts
from lanewise.api.okra.errors import OkraError, Status
from lanewise.api.okra.kernels import Kernel, Shape
from lanewise.devices.cpu.device import CpuDevice


class Mapping(CpuDevice):
    def reach(self, host, size):
        if size > 4096:
            raise runtime.DeviceError("too many pages")
        return True


def test_registered_memory_is_used_at_its_own_address(artefacts):
    cpu = contexts.default_device()
    context = contexts.Context(Mapping(cpu.info._replace(uses_host_memory=False), cpu.backend))
    target = np.zeros(1, np.int64)
    holder = np.array([target.ctypes.data])
    with pytest.raises(OkraError, match="too many pages") as refused:
        context.register(holder.ctypes.data, 8192, False)
    assert refused.value.status == Status.MEMORY_REGISTRATION_FAILED
    for array in holder, target:
        context.register(array.ctypes.data, 8, False)
    source = b"kernel void run(global long *at) { *(global long *)*at = (long)at; }"
    kernel = Kernel(context, [source], "run")
    kernel.push("pointer", holder.ctypes.data)
    kernel.execute(Shape((1,), None), context.registered)
    assert target[0] == holder.ctypes.data
