"""Samplers."""

from lanewise.api.opencl import constants as cl
from lanewise.api.opencl import info, pointers
from lanewise.api.opencl.contexts import CONTEXTS, Context
from lanewise.api.opencl.errors import CLError
from lanewise.api.opencl.info import uint, word, words
from lanewise.api.opencl.objects import Live, Object
from lanewise.compiler.images import Addressing, sampler_bits

SAMPLERS: "Live[Sampler]" = Live(cl.INVALID_SAMPLER, "sampler")

_ADDRESSING = {
    cl.ADDRESS_NONE: Addressing.NONE,
    cl.ADDRESS_CLAMP_TO_EDGE: Addressing.CLAMP_TO_EDGE,
    cl.ADDRESS_CLAMP: Addressing.CLAMP,
    cl.ADDRESS_REPEAT: Addressing.REPEAT,
    cl.ADDRESS_MIRRORED_REPEAT: Addressing.MIRRORED_REPEAT,
}
_DEFAULTS = {
    cl.SAMPLER_NORMALIZED_COORDS: 1,
    cl.SAMPLER_ADDRESSING_MODE: cl.ADDRESS_CLAMP,
    cl.SAMPLER_FILTER_MODE: cl.FILTER_NEAREST,
}


class Sampler(Object):
    live = SAMPLERS

    def __init__(
        self, context: Context, properties: list[int], normalised: int, addressing: int, filter: int
    ) -> None:
        if normalised > 1:
            raise CLError(cl.INVALID_VALUE, f"{normalised} is neither CL_TRUE nor CL_FALSE")
        if addressing not in _ADDRESSING:
            raise CLError(cl.INVALID_VALUE, f"{addressing:#x} is not an addressing mode")
        if filter not in (cl.FILTER_NEAREST, cl.FILTER_LINEAR):
            raise CLError(cl.INVALID_VALUE, f"{filter:#x} is not a filter mode")
        self.context = context
        self.properties = properties
        self.normalised, self.addressing, self.filter = normalised, addressing, filter
        linear = filter == cl.FILTER_LINEAR
        self.bits = sampler_bits(bool(normalised), _ADDRESSING[addressing], linear)
        super().__init__(context)


def clCreateSampler(context: int, normalised: int, addressing: int, filter: int) -> int:
    return Sampler(CONTEXTS[context], [], normalised, addressing, filter).handle


def clCreateSamplerWithProperties(context_handle: int, given: int) -> int:
    context = CONTEXTS[context_handle]
    properties = pointers.read_properties(given, _DEFAULTS, cl.INVALID_VALUE)
    modes = _DEFAULTS | (properties or {})
    return Sampler(context, pointers.property_words(properties), *modes.values()).handle


def clRetainSampler(handle: int) -> None:
    SAMPLERS[handle].retain()


def clReleaseSampler(handle: int) -> None:
    SAMPLERS[handle].release()


SAMPLER_INFO: info.Table = {
    cl.SAMPLER_REFERENCE_COUNT: (uint, lambda sampler: sampler.references),
    cl.SAMPLER_CONTEXT: (word, lambda sampler: sampler.context.handle),
    cl.SAMPLER_NORMALIZED_COORDS: (uint, lambda sampler: sampler.normalised),
    cl.SAMPLER_ADDRESSING_MODE: (uint, lambda sampler: sampler.addressing),
    cl.SAMPLER_FILTER_MODE: (uint, lambda sampler: sampler.filter),
    cl.SAMPLER_PROPERTIES: (words, lambda sampler: sampler.properties),
}


def clGetSamplerInfo(handle: int, name: int, room: int, value_out: int, size_out: int) -> None:
    info.answer(SAMPLER_INFO, name, room, value_out, size_out, SAMPLERS[handle])
