"""Mip levels. The built-in functions know none, so each is handed to them as an image of its own.

A launch makes the sampler and the number of levels constants. With one level, all this folds away.
"""

from typing import NamedTuple

from lanewise.compiler import images
from lanewise.compiler.frontends.spirv.core.values import (
    INT,
    LONG,
    VOID,
    Value,
    constant,
    numeric,
    real,
    zero,
)
from lanewise.compiler.frontends.spirv.vulkan.writer import GLOBAL_POINTER, ShaderWriter

FLOAT = numeric("float", 32)
_SHORT = numeric("int", 16)
_FIELDS = {  # As in `images.DESCRIPTOR`.
    **{"pixels": (GLOBAL_POINTER, 0), "row_pitch": (LONG, 8), "slice_pitch": (LONG, 16)},
    **{"width": (INT, 24), "height": (INT, 28), "depth": (INT, 32), "order": (INT, 36)},
    **{"type": (INT, 40), "large": (_SHORT, 44), "last_level": (_SHORT, 46)},
}


def dimensions(image: Value) -> int:
    return int(image.type.name[len("ocl_image")])


def field(out: ShaderWriter, image: Value, name: str) -> Value:
    type, start = _FIELDS[name]
    return out.emit(type, f"load {type.ir}, {out.offset(image, start)}")


def last_level(out: ShaderWriter, image: Value) -> Value:
    return out.resize(field(out, image, "last_level"), INT)


def level_of(out: ShaderWriter, image: Value, wanted: Value) -> Value:
    """A level that the image lacks is empty. This is the twin of `images.first_row`."""
    fields = {name: field(out, image, name) for name in _FIELDS}
    number, height = out.call("min", INT, wanted, last_level(out, image)), fields["height"]
    for side in ("width", "height", "depth")[: dimensions(image)]:
        halved = out.binary("lshr", fields[side], number)
        is_first = out.compare("eq", number)
        fields[side] = out.select(is_first, halved, out.call("max", INT, halved, constant(INT, 1)))
    fields["width"] = out.select(out.compare("eq", number, wanted), fields["width"], zero(INT))
    lost = out.binary("sub", height, fields["height"])
    row = out.resize(out.binary("add", out.binary("add", lost, lost), number), LONG)
    start = out.binary("mul", row, fields["row_pitch"])
    fields["pixels"] = out.emit(GLOBAL_POINTER, f"getelementptr i8, {fields['pixels']}, {start}")
    fields["last_level"] = zero(_SHORT)
    level = out.allocate(images.DESCRIPTOR.size)
    for name, value in fields.items():
        out.emit(VOID, f"store {value}, {out.offset(level, _FIELDS[name][1])}")
    return out.cast("addrspacecast", level, image.type)


class Choice(NamedTuple):
    """What a sampler makes of a level of detail."""

    sampler: Value  # With the filter that applies.
    level: Value
    blends: Value  # Whether the next level has a share.
    share: Value


def choose(out: ShaderWriter, image: Value, sampler: Value, detail: Value) -> Choice:
    def bits(mask: int) -> Value:
        return out.binary("and", sampler, constant(LONG, mask))

    def number(place: int) -> Value:
        mask = 2**images.DETAIL_BITS - 1 << place
        unit = real(FLOAT, 2.0**-place / images.DETAIL_STEPS)
        return out.binary("fmul", out.cast("sitofp", bits(mask), FLOAT), unit)

    lowest, highest, bias = map(number, images.DETAIL_PLACES)
    detail = out.binary("fadd", detail, out.binary("fsub", bias, real(FLOAT, images.MOST_BIAS)))
    detail = out.call("fmin", FLOAT, out.call("fmax", FLOAT, detail, lowest), highest)
    differs = out.compare("ne", bits(images.OTHER_FILTER_TO_MINIFY))
    switches = out.binary("and", differs, out.compare("ogt", detail))
    switch = out.select(switches, constant(LONG, images.FILTER_LINEAR), zero(LONG))
    blends, last = out.compare("ne", bits(images.BLENDS_LEVELS)), last_level(out, image)
    nearest = out.call("ceil", FLOAT, out.binary("fsub", detail, real(FLOAT, 0.5)))
    first = out.select(blends, out.call("floor", FLOAT, detail), nearest)
    level = out.call("min", INT, out.cast("fptosi", first, INT), last)
    share = out.binary("fsub", detail, first)
    for needed in out.compare("ult", level, last), out.compare("ogt", share):
        blends = out.binary("and", blends, needed)
    return Choice(out.binary("xor", sampler, switch), level, blends, share)
