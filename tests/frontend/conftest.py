import numpy as np
import pyopencl as cl
import pytest


@pytest.fixture(autouse=True)
def _library(artefacts):
    """A build asks the library which functions it defines."""


@pytest.fixture
def outputs(queue):
    """What the kernel `k` of a built program writes to its one buffer of integers."""

    def outputs(program, count=4):
        out = np.zeros(count, np.int32)
        buffer = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=out)
        cl.Kernel(program, "k")(queue, (count,), (count,), buffer)
        cl.enqueue_copy(queue, out, buffer)
        return out.tolist()

    return outputs
