"""What the AMD GPUs of a process share: agents, host memory, the clock, signals and faults."""

import ctypes
from collections.abc import Callable
from ctypes import byref, c_bool, c_uint32, c_uint64, c_void_p
from functools import cache
from time import monotonic_ns
from typing import Any

from lanewise.compiler.gpu.code import AMD_WAVES
from lanewise.devices.amd import abi
from lanewise.devices.amd.rocr import check, describe, hsa, listed, output
from lanewise.devices.gpu.context import GpuContext
from lanewise.devices.interface import OutOfMemoryError, UnavailableError

_EVENT_HANDLER = ctypes.CFUNCTYPE(c_uint32, ctypes.POINTER(abi.AmdEvent), c_void_p)
_NO_ROOM = (abi.STATUS_ERROR_OUT_OF_RESOURCES, abi.STATUS_ERROR_INVALID_ALLOCATION)
_KERNARG, _FINE = (
    abi.AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT,
    abi.AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED,
)
_RESET_EVENT = 1  # AMD_GPU_HW_EXCEPTION_EVENT, which Debian's header predates. Its agent is first.
_LOOKS_PER_SECOND = 20  # After a fault no signal changes, so a wait must look up now and then.
_SLAB_BYTES = 256 << 10


class Agent:
    """A CPU or a GPU."""

    def __init__(self, handle: int) -> None:
        self.handle = handle
        self.kind = self.info(abi.AGENT_INFO_DEVICE)
        self.chip = self.text(abi.AGENT_INFO_NAME)

    def info(self, attribute: int, type_: Any = c_uint32) -> Any:
        return output(hsa.agent_get_info, self.handle, attribute, type_=type_)

    def text(self, attribute: int) -> str:
        return str(self.info(attribute, ctypes.c_char * 64).decode(errors="replace").strip())

    @property
    def name(self) -> str:
        return self.text(abi.AMD_AGENT_INFO_PRODUCT_NAME) or f"AMD {self.chip}"

    @property
    def place(self) -> str:
        """Its address on the PCI bus."""
        domain, place = self.info(abi.AMD_AGENT_INFO_DOMAIN), self.info(abi.AMD_AGENT_INFO_BDFID)
        return f"{domain:04x}:{place >> 8:02x}:{place >> 3 & 31:02x}.{place & 7}"

    def pools(self, segment: int) -> list[int]:
        return [
            pool
            for pool in listed(hsa.amd_agent_iterate_memory_pools, self.handle)
            if _pool_info(pool, abi.AMD_MEMORY_POOL_INFO_SEGMENT) == segment and pool_bytes(pool)
        ]

    def global_pools(self) -> dict[int, int]:
        """By their flags, those that can be allocated from."""
        return {
            _pool_info(pool, abi.AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS): pool
            for pool in self.pools(abi.AMD_SEGMENT_GLOBAL)[::-1]
            if _pool_info(pool, abi.AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED, c_bool)
        }


def _pool_info(pool: int, attribute: int, type_: Any = c_uint32) -> int:
    return int(output(hsa.amd_memory_pool_get_info, pool, attribute, type_=type_))


def pool_bytes(pool: int) -> int:
    return _pool_info(pool, abi.AMD_MEMORY_POOL_INFO_SIZE, c_uint64)


def allocate(pool: int, size: int) -> int:
    """Zero if there is no room."""
    address = c_uint64()
    if size >= 2**63:
        return 0
    if (status := hsa.amd_memory_pool_allocate(pool, size, 0, byref(address))) in _NO_ROOM:
        return 0
    check(status)
    return address.value


class Signal:
    """It falls from one when some work ends. It is used again once nothing refers to it."""

    has_ended = False

    def __init__(self, spares: list[int]) -> None:
        self._spares = spares
        try:
            self.handle = spares.pop()
            hsa.signal_store_screlease(self.handle, 1)
        except IndexError:
            self.handle = output(hsa.signal_create, 1, 0, None)

    def __del__(self) -> None:
        if self.has_ended:
            self._spares.append(self.handle)


class System:
    def __init__(self) -> None:
        if status := hsa.init():
            raise UnavailableError(f"ROCr finds no GPU: hsa_init returns {status:#x}")
        agents = [Agent(handle) for handle in listed(hsa.iterate_agents)]
        self.gpus = [agent for agent in agents if agent.kind == abi.DEVICE_TYPE_GPU]
        if not self.gpus:
            raise UnavailableError("ROCr finds no GPU")
        cpus = ((cpu, cpu.global_pools()) for cpu in agents if cpu.kind == abi.DEVICE_TYPE_CPU)
        if not (host := next((each for each in cpus if _KERNARG | _FINE in each[1]), None)):
            raise UnavailableError("ROCr offers no host memory for a kernel's arguments")
        self.cpu, pools = host
        self._arguments_pool = pools[_KERNARG | _FINE]
        self._host_pool = pools.get(_FINE, self._arguments_pool)
        self._frequency: int = output(hsa.system_get_info, abi.SYSTEM_INFO_TIMESTAMP_FREQUENCY)
        self._signals: list[int] = []
        self._blocks: dict[int, list[int]] = {}
        self.fault = ""
        self.running: set[int] = set()  # The agents that we have streams on.
        self.shares = False  # Kernels may write to memory that the program can name as the host's.
        self._handler = _EVENT_HANDLER(self._on_event)
        check(hsa.amd_register_system_event_handler(self._handler, None))

    def _on_event(self, event: Any, _: object) -> int:
        """ROCr aborts the process unless a handler succeeds. It reports no second fault."""
        kind, fault = event.contents.event_type, event.contents.memory_fault
        if fault.agent not in self.running:  # It is another library's affair.
            return abi.STATUS_ERROR
        if kind == abi.AMD_GPU_MEMORY_FAULT_EVENT:
            self.fault = f"a kernel faulted on the GPU at address {fault.virtual_address:#x}"
        elif kind == _RESET_EVENT:
            self.fault = "the driver has reset the GPU, after a hang or a memory error"
        else:
            return abi.STATUS_ERROR
        return abi.STATUS_SUCCESS

    def allocate_on_host(self, size: int, pool: int = 0) -> int:
        """Pinned memory that the host and every GPU reach at one address, and see alike."""
        if not (address := allocate(pool or self._host_pool, size)):
            raise OutOfMemoryError(f"the host cannot pin {size} bytes")
        agents = [gpu.handle for gpu in self.gpus if gpu.chip in AMD_WAVES]
        array = (c_uint64 * len(agents))(*agents)
        if status := hsa.amd_agents_allow_access(len(agents), array, None, address):
            hsa.amd_memory_pool_free(address)
            raise OutOfMemoryError(f"GPUs cannot map {size} bytes: {describe(status)}")
        return address

    def block(self, size: int) -> tuple[int, Callable[[int], None]]:
        """A little host memory that is fit for arguments, and the function that takes it back."""
        size = 1 << max(size - 1, 511).bit_length()
        spares = self._blocks.setdefault(size, [])
        try:
            return spares.pop(), spares.append
        except IndexError:
            length = max(size, _SLAB_BYTES)
            slab = self.allocate_on_host(length, self._arguments_pool)
            spares += range(slab + size, slab + length, size)
            return slab, spares.append

    def signal(self) -> Signal:
        return Signal(self._signals)

    def await_signal(self, signal: Signal, context: GpuContext) -> int:
        """Its last value, which is negative if the work failed."""
        patience = self._frequency // _LOOKS_PER_SECOND
        condition = signal.handle, abi.SIGNAL_CONDITION_LT, 1, patience, abi.WAIT_STATE_BLOCKED
        while True:
            with context:
                if (value := hsa.signal_wait_scacquire(*condition)) < 1:
                    signal.has_ended = True
                    return value

    def ticks(self) -> int:
        return int(output(hsa.system_get_info, abi.SYSTEM_INFO_TIMESTAMP))

    def nanoseconds(self, ticks: int) -> int:
        return ticks * 10**9 // self._frequency

    def host_time(self, ticks: int) -> int:
        """By `time.monotonic_ns`."""
        return monotonic_ns() - self.nanoseconds(self.ticks() - ticks)


@cache
def system() -> System:
    """ROCr is never shut down: other libraries may share it."""
    return System()
