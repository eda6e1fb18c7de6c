"""An AMD GPU: what it is, and its memory."""

from contextlib import suppress
from ctypes import byref, c_bool, c_uint32

from lanewise.compiler.gpu.code import AMD_LONG_WAVE, AMD_WAVES, MAX_GROUP_ITEMS
from lanewise.devices.amd import abi, backend_for, system
from lanewise.devices.amd.modules import AmdModule
from lanewise.devices.amd.queues import Gpu
from lanewise.devices.amd.rocr import check, hsa
from lanewise.devices.amd.stream import AmdStream
from lanewise.devices.gpu.device import GpuDevice, local_memory_bytes
from lanewise.devices.interface import (
    ALIGNMENT,
    Backend,
    DeviceError,
    DeviceInfo,
    Module,
    Stream,
    UnavailableError,
)


class AmdDevice(GpuDevice):
    context: Gpu

    def __init__(self, agent: system.Agent) -> None:
        if agent.chip not in AMD_WAVES:
            raise UnavailableError(f"its chip {agent.chip} is not one of {', '.join(AMD_WAVES)}")
        pool = agent.global_pools().get(abi.AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED)
        if not (pool and (groups := agent.pools(abi.AMD_SEGMENT_GROUP))):
            raise UnavailableError("ROCr offers none of its memory")
        super().__init__(Gpu(system.system(), agent), backend_for(agent.chip))
        self._pool, memory = pool, system.pool_bytes(pool)
        self._shared_bytes = system.pool_bytes(groups[0]) - ALIGNMENT  # Hot code may keep a word.
        self.info = DeviceInfo(
            name=agent.name,
            vendor="Advanced Micro Devices, Inc.",
            kind="gpu",
            compute_units=agent.info(abi.AMD_AGENT_INFO_COMPUTE_UNIT_COUNT),
            memory_bytes=memory,
            max_allocation_bytes=memory // 2 & -4096,
            local_memory_bytes=local_memory_bytes(self._shared_bytes),
            max_group_items=MAX_GROUP_ITEMS,
            sub_group_size=AMD_WAVES[agent.chip],
            other_sub_group_sizes=tuple({AMD_LONG_WAVE} - {AMD_WAVES[agent.chip]}),
            shares_addresses=True,
            vendor_id=0x1002,
            clock_mhz=agent.info(abi.AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY),
            cache_bytes=agent.info(abi.AGENT_INFO_CACHE_SIZE, c_uint32 * 4)[1],
            cache_line_bytes=agent.info(abi.AMD_AGENT_INFO_CACHELINE_SIZE),
        )

    def _acquire(self, size: int) -> int:
        return system.allocate(self._pool, size)

    def _release(self, address: int) -> None:
        with suppress(DeviceError), self.context:  # After a fault or a fork, nothing is ours.
            hsa.amd_memory_pool_free(address)

    def allocate_shared(self, size: int) -> int:
        with self.context:
            self.context.system.shares = True
            return self.context.system.allocate_on_host(size)

    def free_shared(self, address: int, size: int) -> None:
        self._release(address)

    def reach(self, host: int, size: int) -> bool:
        """Pinning would not do: it gives the GPU another address for the same memory."""
        gpu, has_svm = self.context, c_bool()
        with gpu:
            hsa.system_get_info(abi.AMD_SYSTEM_INFO_SVM_SUPPORTED, byref(has_svm))
            if has_svm and size:
                in_place = abi.AMD_SVM_ATTRIB_AGENT_ACCESSIBLE_IN_PLACE
                access = abi.AmdSvmAttributePair(in_place, gpu.agent.handle)
                check(hsa.amd_svm_attributes_set(host, size, byref(access), 1))
                gpu.system.shares = True
        return has_svm.value

    def accepts(self, backend: Backend) -> bool:
        return backend.module == self.backend.module and backend.target[0] == self.backend.target[0]

    def load(self, variables: bytes | None) -> Module:
        return AmdModule(self.context, self._shared_bytes, variables)

    def open_stream(self, timed: bool) -> Stream:
        return AmdStream(self.context, timed)
