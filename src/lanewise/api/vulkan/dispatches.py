"""The commands that bind what a shader needs, and dispatch it."""

from collections.abc import Iterable
from ctypes import addressof
from functools import partial

from lanewise import runtime
from lanewise.api.vulkan import constants as vk
from lanewise.api.vulkan import structures
from lanewise.api.vulkan.capabilities import MOST_GROUPS, MOST_SETS
from lanewise.api.vulkan.command_buffers import COMMAND_BUFFERS, CommandBuffer
from lanewise.api.vulkan.descriptors import SETS, TEMPLATES, Update, bindable, update_of
from lanewise.api.vulkan.errors import invalid
from lanewise.api.vulkan.memory import BUFFERS, Range
from lanewise.api.vulkan.pipelines import LAYOUTS, PIPELINES, Pipeline
from lanewise.api.vulkan.structures import array, uint, word
from lanewise.compiler.facts import Size
from lanewise.compiler.frontends.spirv.vulkan.slots import MOST_PUSH_BYTES


def vkCmdBindPipeline(handle: int, bind_point: int, pipeline: int) -> None:
    COMMAND_BUFFERS[handle].pipeline = PIPELINES[pipeline]


def vkCmdBindDescriptorSets(
    handle: int,
    bind_point: int,
    layout: int,
    first: int,
    count: int,
    handles: int,
    offset_count: int,
    offsets_at: int,
) -> None:
    if bind_point != vk.PIPELINE_BIND_POINT_COMPUTE:
        return
    if first + count > MOST_SETS:
        raise invalid(f"at most {MOST_SETS} descriptor sets can be bound")
    commands, offsets = COMMAND_BUFFERS[handle], iter(array(uint, offset_count, offsets_at))
    for number, set_handle in enumerate(array(word, count, handles), first):
        set = SETS[set_handle]
        dynamic = set.layout.dynamic
        commands.sets[number] = descriptors = set.descriptors.copy() if dynamic else set.descriptors
        for place in dynamic:
            if (distance := next(offsets, None)) is None:
                raise invalid(f"the sets need more than {offset_count} dynamic offsets")
            if isinstance(bound := descriptors[place], Range):
                whole = Range(bound.memory, 0, bound.memory.core.size)
                descriptors[place] = bindable(whole.within(bound.offset + distance, bound.size))


def _push_descriptors(handle: int, layout: int, number: int, updates: Iterable[Update]) -> None:
    commands, sets = COMMAND_BUFFERS[handle], LAYOUTS[layout].sets
    if number >= min(len(sets), MOST_SETS):
        raise invalid(f"the pipeline layout has no set {number}")
    set_layout = sets[number]
    last_layout, descriptors = commands.pushed_sets.get(number, (None, []))
    if not last_layout or last_layout.bindings != set_layout.bindings:
        descriptors = set_layout.blank.copy()
    for update in updates:
        set_layout.apply(update, descriptors)
    commands.pushed_sets[number], commands.sets[number] = (set_layout, descriptors), descriptors


def vkCmdPushDescriptorSetKHR(
    handle: int, bind_point: int, layout: int, set: int, count: int, writes: int
) -> None:
    if bind_point == vk.PIPELINE_BIND_POINT_COMPUTE:
        updates = map(update_of, array(structures.WriteDescriptorSet, count, writes))
        _push_descriptors(handle, layout, set, updates)


def vkCmdPushDescriptorSetWithTemplateKHR(
    handle: int, template: int, layout: int, set: int, data: int
) -> None:
    _push_descriptors(handle, layout, set, TEMPLATES[template].updates(data))


def vkCmdPushConstants(
    handle: int, layout: int, stages: int, offset: int, size: int, data: bytes | None
) -> None:
    if offset + size > MOST_PUSH_BYTES or data is None:
        raise invalid(f"push constants need data, which ends within {MOST_PUSH_BYTES} bytes")
    if stages & vk.SHADER_STAGE_COMPUTE_BIT:
        commands = COMMAND_BUFFERS[handle]
        commands.push = commands.push[:offset] + data + commands.push[offset + size :]


def _pipeline(commands: CommandBuffer) -> Pipeline:
    if not commands.pipeline:
        raise invalid("no compute pipeline is bound")
    return commands.pipeline


def _items(pipeline: Pipeline, x: int, y: int, z: int) -> Size:
    if x > MOST_GROUPS[0] or y > MOST_GROUPS[1] or z > MOST_GROUPS[2]:
        raise invalid(f"a dispatch has at most {MOST_GROUPS} groups, not {x, y, z}")
    group = pipeline.group
    return x * group[0], y * group[1], z * group[2]


def vkCmdDispatch(handle: int, x: int, y: int, z: int, base: Size | None = None) -> None:
    commands = COMMAND_BUFFERS[handle]
    pipeline = _pipeline(commands)
    launcher, offset = pipeline.launcher(commands.sets), base and _items(pipeline, *base)
    step = partial(launcher.launch, commands.push, _items(pipeline, x, y, z), offset)
    commands.add(step, launcher.mirrored)


def vkCmdDispatchBase(
    handle: int, base_x: int, base_y: int, base_z: int, x: int, y: int, z: int
) -> None:
    base = base_x, base_y, base_z
    vkCmdDispatch(handle, x, y, z, base if any(base) else None)


def vkCmdDispatchIndirect(handle: int, buffer: int, offset: int) -> None:
    commands, source = COMMAND_BUFFERS[handle], BUFFERS[buffer].range(offset, 12)
    pipeline, queue, push, groups = _pipeline(commands), commands.queue, commands.push, (uint * 3)()
    launcher = pipeline.launcher(commands.sets)

    def launch() -> runtime.Event:
        return launcher.launch(push, _items(pipeline, *groups), None)

    read = partial(queue.core.copy, None, addressof(groups), source.memory.core, source.offset, 12)
    commands.add(read, [(source, False)])
    commands.steps.append(queue.catch_up)
    commands.add(launch, launcher.mirrored)
