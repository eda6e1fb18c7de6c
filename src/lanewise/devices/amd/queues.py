"""A GPU's AQL queues and copy engines."""

import ctypes
from _thread import allocate_lock
from ctypes import byref, c_uint32, c_uint64, c_void_p
from itertools import count
from time import sleep

from lanewise.devices import host_memory
from lanewise.devices.amd import abi
from lanewise.devices.amd.rocr import check, describe, hsa, output
from lanewise.devices.amd.system import Agent, Signal, System
from lanewise.devices.gpu.context import GpuContext
from lanewise.devices.gpu.staging import CHUNK_BYTES, Lane, Staging
from lanewise.devices.interface import DeviceError, OutOfMemoryError

COPY_FAILED = "the GPU failed to copy memory"
_LOST = "this process cannot use that GPU again"

# Each packet waits for those before it. Copy engines and the host share no cache with kernels.
IN_ORDER = (
    1 << abi.PACKET_HEADER_BARRIER
    | abi.FENCE_SCOPE_SYSTEM << abi.PACKET_HEADER_SCACQUIRE_FENCE_SCOPE
    | abi.FENCE_SCOPE_SYSTEM << abi.PACKET_HEADER_SCRELEASE_FENCE_SCOPE
)

_MOST_RINGS = 4  # A GPU runs few queues at once, and switching among more is slow.
_PACKETS, _PACKET_BYTES = 4096, 64
_UNKNOWN = 2**32 - 1  # How much private and group memory a queue's kernels need.
_ERROR_HANDLER = ctypes.CFUNCTYPE(None, c_uint32, c_void_p, c_void_p)


class Gpu(GpuContext):
    def __init__(self, system: System, agent: Agent) -> None:
        self.system, self.agent = system, agent
        self.staging = Staging(self, lambda: _Lane(self))
        self.on_error = _ERROR_HANDLER(self._on_error)
        self._error = abi.STATUS_SUCCESS  # What has stopped one of its queues.
        self._rings: dict[int, Ring] = {}
        self._turns = count()

    def __enter__(self) -> None:
        super().__enter__()
        if self.system.fault:
            raise DeviceError(f"{self.system.fault}; this process cannot use AMD GPUs again")
        if self._error == abi.STATUS_ERROR_OUT_OF_RESOURCES:
            raise OutOfMemoryError(f"the GPU had no room for a kernel's private memory; {_LOST}")
        if self._error:
            raise DeviceError(f"a kernel faulted on the GPU: {describe(self._error)}; {_LOST}")

    def _on_error(self, status: int, queue: object, data: object) -> None:
        self._error = status

    def ring(self) -> "Ring":
        """Streams share them. That cannot deadlock, since work waits only for earlier work."""
        turn = next(self._turns) % _MOST_RINGS
        return self._rings.get(turn) or self._rings.setdefault(turn, Ring(self))

    def copy(
        self, target: int, source: int, size: int, to_host: bool | None, after: Signal | None
    ) -> Signal:
        """`to_host` is None within the GPU. The host's memory must be pinned."""
        gpu, cpu, signal = self.agent.handle, self.system.cpu.handle, self.system.signal()
        receiver, sender = {None: (gpu, gpu), True: (cpu, gpu), False: (gpu, cpu)}[to_host]
        waits = (1, byref(c_uint64(after.handle))) if after else (0, None)
        check(
            hsa.amd_memory_async_copy(target, receiver, source, sender, size, *waits, signal.handle)
        )
        return signal


class Ring:
    """An AQL queue."""

    def __init__(self, gpu: Gpu) -> None:
        agent = gpu.agent
        size = min(_PACKETS, agent.info(abi.AGENT_INFO_QUEUE_MAX_SIZE))
        kind = abi.QUEUE_TYPE_MULTI, gpu.on_error, None, _UNKNOWN, _UNKNOWN
        self._handle = output(hsa.queue_create, agent.handle, size, *kind)
        check(hsa.amd_profiling_set_profiler_enabled(self._handle, 1))
        queue = abi.Queue.from_address(self._handle)
        self._gpu, self._size, self._doorbell = gpu, queue.size, queue.doorbell_signal
        self._bytes = host_memory.view(queue.base_address, queue.size * _PACKET_BYTES)
        self._words = self._bytes.cast("I")
        self._lock = allocate_lock()

    def submit(self, packet: abi.KernelDispatchPacket | abi.BarrierAndPacket) -> None:
        handle, content = self._handle, bytes(packet)
        first_word = int.from_bytes(content[:4], "little")
        with self._lock:
            index = hsa.queue_load_write_index_relaxed(handle)
            while index - hsa.queue_load_read_index_scacquire(handle) >= self._size:
                with self._gpu:
                    sleep(1e-4)
            start = index % self._size * _PACKET_BYTES
            self._bytes[start + 4 : start + _PACKET_BYTES] = content[4:]
            try:
                # This is also the fence between the body and the word that makes it valid.
                hsa.queue_add_write_index_scacq_screl(handle, 1)
            finally:  # Were Ctrl-C to leave the packet invalid, the queue would stop for good.
                self._words[start // 4] = first_word
                hsa.signal_store_screlease(self._doorbell, index)

    def barrier(self, awaited: list[Signal], completion: int = 0) -> None:
        packet = abi.BarrierAndPacket(abi.PACKET_TYPE_BARRIER_AND | IN_ORDER)
        packet.dep_signal[: len(awaited)] = [signal.handle for signal in awaited]
        packet.completion_signal = completion
        self.submit(packet)


class _Lane(Lane):
    def __init__(self, gpu: Gpu) -> None:
        super().__init__(gpu.system.allocate_on_host(2 * CHUNK_BYTES))
        self._gpu = gpu
        self._signals: dict[int, Signal] = {}

    def start(self, side: int, target: int, source: int, length: int, to_host: bool) -> None:
        self._signals[side] = self._gpu.copy(target, source, length, to_host, None)

    def finish(self, side: int) -> None:
        signal = self._signals.pop(side, None)
        if signal and self._gpu.system.await_signal(signal, self._gpu):
            raise DeviceError(COPY_FAILED)
