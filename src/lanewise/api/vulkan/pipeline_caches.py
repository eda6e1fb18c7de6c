"""Pipeline caches. They hold translated shaders; machine code is in the disk cache."""

import ctypes
import marshal

from lanewise import cache, log
from lanewise.api.vulkan import constants as vk
from lanewise.api.vulkan import structures
from lanewise.api.vulkan.devices import DEVICES, Device
from lanewise.api.vulkan.objects import Live, Object, destroyer
from lanewise.api.vulkan.structures import array, at, word

CACHES: "Live[PipelineCache]" = Live("pipeline cache")

_CHECKSUM_BYTES = 40


class PipelineCache(Object):
    """Its data is Vulkan's header; then, unless it is empty, a checksum and the programs."""

    live = CACHES

    def __init__(self, device: Device, data: bytes) -> None:
        header = structures.PipelineCacheHeaderVersionOne()
        own = {"headerSize": ctypes.sizeof(header), "headerVersion": 1}
        structures.fill(header, device.physical.properties | own)
        self.header = bytes(header)
        self.programs: dict[str, bytes] = {}
        body = data[len(self.header) + _CHECKSUM_BYTES :]
        if data == self._sealed(body):
            self.programs = marshal.loads(body)
        elif body:
            log.debug("ignoring a pipeline cache that is damaged, or another compiler's")

    def data(self) -> bytes:
        return self._sealed(marshal.dumps(self.programs)) if self.programs else self.header

    def _sealed(self, body: bytes) -> bytes:
        return self.header + cache.key(body).encode() + body


def vkCreatePipelineCache(handle: int, info_at: int, allocator: int, handle_out: int) -> None:
    info = at(structures.PipelineCacheCreateInfo, info_at)
    data = bytes(array(ctypes.c_char, info.initialDataSize, info.pInitialData))
    PipelineCache(DEVICES[handle], data).publish(handle_out)


def vkGetPipelineCacheData(device: int, handle: int, size_at: int, address: int) -> int:
    whole, header, room = CACHES[handle].data(), CACHES[handle].header, at(word, size_at)
    data = whole
    if address:
        data = next(each for each in (whole, header, b"") if len(each) <= room.value)
        ctypes.memmove(address, data, len(data))
    room.value = len(data)
    return vk.SUCCESS if data is whole else vk.INCOMPLETE


def vkMergePipelineCaches(device: int, handle: int, count: int, sources: int) -> None:
    for source in array(word, count, sources):
        CACHES[handle].programs |= CACHES[source].programs


vkDestroyPipelineCache = destroyer(CACHES)
