"""Descriptor sets, their layouts and pools, and the ways to update them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from lanewise.api.vulkan import constants as vk
from lanewise.api.vulkan import structures
from lanewise.api.vulkan.capabilities import MOST_BOUND_BYTES, MOST_IN_A_SET, OFFSET_ALIGNMENT
from lanewise.api.vulkan.errors import VulkanError, invalid, unsupported
from lanewise.api.vulkan.images import BUFFER_VIEWS, IMAGE_VIEWS, SAMPLERS, View
from lanewise.api.vulkan.memory import BUFFERS, Range
from lanewise.api.vulkan.objects import Live, Object, destroyer
from lanewise.api.vulkan.structures import array, at, word

SET_LAYOUTS: "Live[SetLayout]" = Live("descriptor set layout")
POOLS: "Live[Pool]" = Live("descriptor pool")
SETS: "Live[Set]" = Live("descriptor set")
TEMPLATES: "Live[Template]" = Live("descriptor update template")

_DYNAMIC = {vk.DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, vk.DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC}
WITH_BUFFER = {vk.DESCRIPTOR_TYPE_UNIFORM_BUFFER, vk.DESCRIPTOR_TYPE_STORAGE_BUFFER, *_DYNAMIC}
WITH_SAMPLER = {vk.DESCRIPTOR_TYPE_SAMPLER, vk.DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER}
_TEXELS = {vk.DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER, vk.DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER}
WITH_VIEW = {
    *(vk.DESCRIPTOR_TYPE_SAMPLED_IMAGE, vk.DESCRIPTOR_TYPE_STORAGE_IMAGE),
    *(vk.DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, *_TEXELS),
}


class Texture(NamedTuple):
    """A descriptor of anything but a buffer."""

    view: View | None
    sampler: int | None


Descriptor = Range | Texture | None


class Binding(NamedTuple):
    type: int
    first: int  # Among the descriptors of the set.
    length: int


class Update(NamedTuple):
    """Descriptors to be read from the host's memory."""

    binding: int
    element: int
    length: int
    type: int
    address: int
    stride: int


class SetLayout(Object):
    """A set is one list, in the order of bindings, so an update can run on into the next."""

    live = SET_LAYOUTS

    def __init__(self, info: Any) -> None:
        self.bindings: dict[int, Binding] = {}
        self.blank: list[Descriptor] = []
        """A new set. It has the immutable samplers."""
        self.dynamic: list[int] = []
        rows = array(structures.DescriptorSetLayoutBinding, info.bindingCount, info.pBindings)
        if (total := sum(row.descriptorCount for row in rows)) > MOST_IN_A_SET:
            raise unsupported(f"{total} descriptors in a set, but {MOST_IN_A_SET}")
        for row in sorted(rows, key=lambda row: row.binding):
            type, first, length = row.descriptorType, len(self.blank), row.descriptorCount
            if type > vk.DESCRIPTOR_TYPE_INPUT_ATTACHMENT:
                raise unsupported(f"the descriptor type {type}")
            self.bindings[row.binding] = Binding(type, first, length)
            if type in WITH_SAMPLER and row.pImmutableSamplers:
                handles = array(word, length, row.pImmutableSamplers)
                self.blank += [Texture(None, SAMPLERS[each].bits) for each in handles]
            else:
                self.blank += [None] * length
            if type in _DYNAMIC:
                self.dynamic += range(first, first + length)

    def places(self, binding: int, element: int, length: int) -> range:
        found = self.bindings.get(binding)
        if not found or found.first + element + length > len(self.blank):
            raise invalid(
                f"the layout lacks {length} descriptors from binding {binding}[{element}]"
            )
        return range(found.first + element, found.first + element + length)

    def apply(self, update: Update, descriptors: list[Descriptor]) -> None:
        binding, element, length, type, address, stride = update
        for place in self.places(binding, element, length):
            descriptors[place] = None  # So that a refused update cannot leave the old one in use.
            if type in WITH_BUFFER:
                info = at(structures.DescriptorBufferInfo, address)
                descriptors[place] = bindable(BUFFERS[info.buffer].range(info.offset, info.range))
            elif type in _TEXELS:
                descriptors[place] = Texture(BUFFER_VIEWS[at(word, address).value], None)
            else:
                info, fixed = at(structures.DescriptorImageInfo, address), self.blank[place]
                view = IMAGE_VIEWS[info.imageView] if type in WITH_VIEW else None
                if isinstance(fixed, Texture):
                    descriptors[place] = Texture(view, fixed.sampler)
                else:
                    bits = SAMPLERS[info.sampler].bits if type in WITH_SAMPLER else None
                    descriptors[place] = Texture(view, bits)
            address += stride


def bindable(bound: Range) -> Range:
    if bound.offset % OFFSET_ALIGNMENT:
        raise invalid(f"the offset of a bound buffer must be a multiple of {OFFSET_ALIGNMENT}")
    if bound.size > MOST_BOUND_BYTES:
        raise invalid(f"a buffer descriptor covers at most {MOST_BOUND_BYTES} bytes")
    return bound


class Pool(Object):
    """It never runs out, as Vulkan allows."""

    live = POOLS

    def __init__(self) -> None:
        self.sets: set[Set] = set()

    def reset(self) -> None:
        while self.sets:
            self.sets.pop().destroy()

    def destroy(self) -> None:
        self.reset()
        super().destroy()


class Set(Object):
    live = SETS

    def __init__(self, layout: SetLayout) -> None:
        self.layout = layout
        self.descriptors = layout.blank.copy()


class Template(Object):
    live = TEMPLATES

    def __init__(self, info: Any) -> None:
        count, address = info.descriptorUpdateEntryCount, info.pDescriptorUpdateEntries
        self._entries = [
            (
                each.dstBinding,
                each.dstArrayElement,
                each.descriptorCount,
                each.descriptorType,
                each.offset,
                each.stride,
            )
            for each in array(structures.DescriptorUpdateTemplateEntry, count, address)
        ]

    def updates(self, data: int) -> Iterator[Update]:
        for binding, element, length, type, offset, stride in self._entries:
            yield Update(binding, element, length, type, data + offset, stride)


def update_of(write: Any) -> Update:
    """What a VkWriteDescriptorSet asks for."""
    type = write.descriptorType
    if type in _TEXELS:
        address, stride = write.pTexelBufferView, 8
    else:  # Both structures have this size.
        address, stride = write.pBufferInfo if type in WITH_BUFFER else write.pImageInfo, 24
    return Update(
        write.dstBinding, write.dstArrayElement, write.descriptorCount, type, address, stride
    )


def vkCreateDescriptorSetLayout(device: int, info_at: int, allocator: int, handle_out: int) -> None:
    SetLayout(at(structures.DescriptorSetLayoutCreateInfo, info_at)).publish(handle_out)


def vkGetDescriptorSetLayoutSupport(device: int, info_at: int, out: int) -> None:
    try:
        supported = bool(SetLayout(at(structures.DescriptorSetLayoutCreateInfo, info_at)))
    except VulkanError:
        supported = False
    structures.fill_chain(at(structures.DescriptorSetLayoutSupport, out), {"supported": supported})


def vkCreateDescriptorPool(device: int, info_at: int, allocator: int, handle_out: int) -> None:
    Pool().publish(handle_out)


def vkResetDescriptorPool(device: int, handle: int) -> None:
    POOLS[handle].reset()


def vkAllocateDescriptorSets(device: int, info_at: int, handles_out: int) -> None:
    info = at(structures.DescriptorSetAllocateInfo, info_at)
    pool, handles = (
        POOLS[info.descriptorPool],
        array(word, info.descriptorSetCount, info.pSetLayouts),
    )
    for index, layout in enumerate([SET_LAYOUTS[handle] for handle in handles]):
        pool.sets.add(Set(layout).publish(handles_out + 8 * index))


def vkFreeDescriptorSets(device: int, pool: int, count: int, handles: int) -> None:
    for handle in filter(None, array(word, count, handles)):
        POOLS[pool].sets.discard(SETS[handle])
        SETS[handle].destroy()


def vkUpdateDescriptorSets(
    device: int, write_count: int, writes: int, copy_count: int, copies: int
) -> None:
    for write in array(structures.WriteDescriptorSet, write_count, writes):
        target = SETS[write.dstSet]
        target.layout.apply(update_of(write), target.descriptors)
    for copy in array(structures.CopyDescriptorSet, copy_count, copies):
        source, target, length = SETS[copy.srcSet], SETS[copy.dstSet], copy.descriptorCount
        start = source.layout.places(copy.srcBinding, copy.srcArrayElement, length).start
        places = target.layout.places(copy.dstBinding, copy.dstArrayElement, length)
        for place, descriptor in zip(
            places, source.descriptors[start : start + length], strict=True
        ):
            fixed = target.layout.blank[place]
            if isinstance(fixed, Texture) and isinstance(descriptor, Texture):
                descriptor = Texture(descriptor.view, fixed.sampler)
            target.descriptors[place] = descriptor


def vkCreateDescriptorUpdateTemplate(device: int, info_at: int, allocator: int, out: int) -> None:
    Template(at(structures.DescriptorUpdateTemplateCreateInfo, info_at)).publish(out)


def vkUpdateDescriptorSetWithTemplate(device: int, handle: int, template: int, data: int) -> None:
    target = SETS[handle]
    for update in TEMPLATES[template].updates(data):
        target.layout.apply(update, target.descriptors)


vkDestroyDescriptorSetLayout = destroyer(SET_LAYOUTS)
vkDestroyDescriptorPool = destroyer(POOLS)
vkDestroyDescriptorUpdateTemplate = destroyer(TEMPLATES)
