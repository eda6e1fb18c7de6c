"""Shader modules, compute pipelines, and the kernels through which they are dispatched."""

import ctypes
from collections.abc import Sequence
from math import prod
from typing import Any

from lanewise import cache, runtime
from lanewise.api.vulkan import constants as vk
from lanewise.api.vulkan import structures
from lanewise.api.vulkan.descriptors import (
    SET_LAYOUTS,
    WITH_BUFFER,
    WITH_SAMPLER,
    WITH_VIEW,
    Descriptor,
    SetLayout,
)
from lanewise.api.vulkan.devices import DEVICES, Device
from lanewise.api.vulkan.errors import VulkanError, invalid, unsupported
from lanewise.api.vulkan.memory import Range
from lanewise.api.vulkan.objects import Live, Object, destroyer
from lanewise.api.vulkan.pipeline_caches import CACHES
from lanewise.api.vulkan.structures import array, at, word
from lanewise.compiler.facts import Size
from lanewise.compiler.frontends import units
from lanewise.compiler.frontends.spirv.vulkan.shader import Shader
from lanewise.compiler.frontends.spirv.vulkan.slots import Role, Slot, slots
from lanewise.compiler.program import CONSTANT, CompileError, Parameter, Program

MODULES: "Live[ShaderModule]" = Live("shader module")
LAYOUTS: "Live[PipelineLayout]" = Live("pipeline layout")
PIPELINES: "Live[Pipeline]" = Live("pipeline")

_MOST_LAUNCHERS = 1024
_TYPES_FOR_ROLE = {
    **{Role.BUFFER: WITH_BUFFER, Role.RANGE: WITH_BUFFER},
    **{Role.IMAGE: WITH_VIEW, Role.SAMPLER: WITH_SAMPLER},
}


class ShaderModule(Object):
    live = MODULES

    def __init__(self, code: bytes) -> None:
        self.shader = Shader(code)
        self.digest = cache.key(code)


class PipelineLayout(Object):
    live = LAYOUTS

    def __init__(self, sets: Sequence[SetLayout]) -> None:
        self.sets = sets

    def locate(self, slot: Slot) -> int:
        """The place of a shader's descriptor in its set."""
        role, set, number, element = slot
        binding = self.sets[set].bindings.get(number) if set < len(self.sets) else None
        if not binding or binding.type not in _TYPES_FOR_ROLE[role] or element >= binding.length:
            raise invalid(f"the pipeline layout has no {role} at {_describe(slot)}")
        return binding.first + element


class Pipeline(Object):
    live = PIPELINES

    def __init__(
        self, device: Device, code: Program, name: str, layout: PipelineLayout, uses_addresses: bool
    ) -> None:
        signature, limits = code.kernels[name], device.physical.properties
        self.group = signature.required_group or (1, 1, 1)
        for needed, limit in (
            (prod(self.group), "maxComputeWorkGroupInvocations"),
            (signature.local_bytes, "maxComputeSharedMemorySize"),
        ):
            if needed > limits[limit]:
                raise invalid(f"the shader needs {needed} where {limit} is {limits[limit]}")
        self.name, self.uses_addresses, self.queue = name, uses_addresses, device.queue.core
        self.pushed: list[tuple[int, slice]] = []
        """Each parameter that is a push constant, and its bytes."""
        self.bound: list[tuple[int, Parameter, Slot, int]] = []
        """Each other parameter, and which of `places` has its descriptor."""
        places: dict[tuple[int, int], int] = {}
        for index, (parameter, slot) in enumerate(
            zip(signature.parameters, slots(signature), strict=True)
        ):
            if slot.role == Role.PUSH:
                start = slot.index_or_offset
                self.pushed.append((index, slice(start, start + parameter.size)))
            else:
                number = places.setdefault((slot.set, layout.locate(slot)), len(places))
                self.bound.append((index, parameter, slot, number))
        self.places = tuple(places)
        self.program = runtime.Program(device.context, code)
        self._launchers: dict[tuple[Descriptor, ...], Launcher] = {}

    def launcher(self, sets: Sequence[Sequence[Descriptor]]) -> "Launcher":
        try:
            descriptors = tuple([sets[set][place] for set, place in self.places])
        except IndexError:
            raise invalid("a descriptor set that the shader uses is not bound") from None
        if not (launcher := self._launchers.get(descriptors)):
            if len(self._launchers) >= _MOST_LAUNCHERS:
                self._launchers.clear()
            launcher = self._launchers[descriptors] = Launcher(self, descriptors)
        return launcher


class Launcher:
    """A pipeline with its descriptors. It is kept, so the runtime sees a launch that it knows."""

    def __init__(self, pipeline: Pipeline, descriptors: Sequence[Any]) -> None:
        self._kernel = kernel = runtime.Kernel(pipeline.program, pipeline.name)
        self._queue, self._group, self._pushed = pipeline.queue, pipeline.group, pipeline.pushed
        self._push = b""
        self.mirrored: list[tuple[Range, bool]] = []
        """What it uses of mirrored memory, with whether it may write."""
        for index, parameter, slot, number in pipeline.bound:
            if (descriptor := descriptors[number]) is None:
                raise invalid(f"the descriptor at {_describe(slot)} has not been written")
            if isinstance(descriptor, Range) != (slot.role in (Role.BUFFER, Role.RANGE)):
                raise invalid(f"the descriptor at {_describe(slot)} is no {slot.role}")
            if slot.role == Role.RANGE:
                kernel.set_value(index, descriptor.size.to_bytes(4, "little"))
            elif slot.role == Role.SAMPLER:
                kernel.set_sampler(index, descriptor.sampler)
            elif slot.role == Role.BUFFER:
                memory, offset, size = descriptor
                kernel.set_buffer(index, memory.part(offset, size, pipeline.uses_addresses))
                self._note(descriptor, writes=parameter.address_space != CONSTANT)
            elif not (view := descriptor.view):
                raise invalid(f"the descriptor at {_describe(slot)} has no image")
            else:
                kernel.set_image(index, view.core)
                self._note(view.range, writes=parameter.access != "read_only")

    def _note(self, range: Range, writes: bool) -> None:
        if range.memory.is_mirrored:
            self.mirrored.append((range, writes))

    def launch(self, push: bytes, items: Size, offset: Size | None) -> runtime.Event:
        if push != self._push:
            self._push = push
            for index, span in self._pushed:
                self._kernel.set_value(index, push[span])
        return self._queue.launch(self._kernel, items, self._group, offset)


def _describe(slot: Slot) -> str:
    return f"set {slot.set}, binding {slot.binding}, element {slot.index_or_offset}"


def _constants(address: int) -> dict[int, bytes]:
    if not address:
        return {}
    info = at(structures.SpecializationInfo, address)
    data = bytes(array(ctypes.c_char, info.dataSize, info.pData))
    entries = array(structures.SpecializationMapEntry, info.mapEntryCount, info.pMapEntries)
    if any(entry.offset + entry.size > len(data) for entry in entries):
        raise invalid(f"a specialisation constant lies beyond the {len(data)} bytes of data")
    return {entry.constantID: data[entry.offset : entry.offset + entry.size] for entry in entries}


def _compute_pipeline(device: Device, programs: dict[str, bytes], info: Any) -> Pipeline:
    stage, layout = info.stage, LAYOUTS[info.layout]
    if stage.stage != vk.SHADER_STAGE_COMPUTE_BIT or not stage.pName:
        raise invalid("a compute pipeline needs a compute stage and its name")
    module, name = MODULES[stage.module], ctypes.string_at(stage.pName).decode(errors="replace")
    required = structures.find(stage, structures.PipelineShaderStageRequiredSubgroupSizeCreateInfo)
    width = required.requiredSubgroupSize if required else 0
    if width not in (0, *device.physical.info.sub_group_sizes):
        raise unsupported(f"sub-groups of {width} on this device")
    constants, robust = (
        _constants(stage.pSpecializationInfo),
        "robustBufferAccess" in device.features,
    )
    key = cache.key(module.digest, name, sorted(constants.items()), robust, width)
    if key in programs:
        code = units.unpack(programs[key])[0]
    else:
        code = module.shader.build(
            name,
            constants=constants,
            robust=robust,
            sub_group_size=width,
            on_miss=lambda: runtime.Program.expect_build(device.context),
        )
        programs[key] = units.pack(code, "", {})
    return Pipeline(device, code, name, layout, module.shader.uses_addresses)


def vkCreateShaderModule(device: int, info_at: int, allocator: int, handle_out: int) -> None:
    info = at(structures.ShaderModuleCreateInfo, info_at)
    ShaderModule(bytes(array(ctypes.c_char, info.codeSize, info.pCode))).publish(handle_out)


def vkCreatePipelineLayout(device: int, info_at: int, allocator: int, handle_out: int) -> None:
    info = at(structures.PipelineLayoutCreateInfo, info_at)
    handles = array(word, info.setLayoutCount, info.pSetLayouts)
    PipelineLayout([SET_LAYOUTS[handle] for handle in handles]).publish(handle_out)


def vkCreateComputePipelines(
    handle: int, cache_handle: int, count: int, infos: int, allocator: int, handles_out: int
) -> None:
    """Those that can be made are made, and the first failure is the result."""
    ctypes.memset(handles_out, 0, 8 * count)
    device, programs = DEVICES[handle], CACHES[cache_handle].programs if cache_handle else {}
    failures = []
    for index, info in enumerate(array(structures.ComputePipelineCreateInfo, count, infos)):
        try:
            _compute_pipeline(device, programs, info).publish(handles_out + 8 * index)
        except (VulkanError, CompileError) as error:
            failures.append(error)
    if failures:
        raise failures[0]


vkDestroyShaderModule = destroyer(MODULES)
vkDestroyPipelineLayout = destroyer(LAYOUTS)
vkDestroyPipeline = destroyer(PIPELINES)
