"""Images and samplers, in the forms that the built-in library gives them."""

from collections.abc import Sequence

from lanewise.compiler.frontends.spirv.core.module import Table
from lanewise.compiler.frontends.spirv.core.translation import Translation
from lanewise.compiler.frontends.spirv.core.values import (
    INT,
    LONG,
    VOID,
    InvalidError,
    Type,
    Value,
    constant,
    numeric,
    zero,
)
from lanewise.compiler.frontends.spirv.core.writer import Writer

TABLE = Table()
ACCESS = {"ro": "read_only", "wo": "write_only", "rw": "read_write"}

_SAMPLER = Type("sampler", "i64", name="ocl_sampler")
_SHAPES = {0: "image1d", 1: "image2d", 2: "image3d", 5: "image1d_buffer"}
_ZERO_EXTEND = 0x2000
_FIRST_ORDER, _FIRST_CHANNEL_TYPE = 0x10B0, 0x10D0


@TABLE.add("type", TypeImage=25)
def _image(
    translation: Translation,
    id: int,
    sampled_type: int,
    dimensions: int,
    depth: int,
    layered: int,
    multisampled: int,
    sampled: int,
    format: int,
    access: int = 0,
) -> Type:
    if dimensions not in _SHAPES or multisampled or access >= len(ACCESS):
        raise InvalidError("this kind of image is not supported")
    shape = _SHAPES[dimensions] + "_array" * bool(layered) + "_depth" * (depth == 1)
    return Type("image", "ptr addrspace(2)", name=f"ocl_{shape}_{[*ACCESS][access]}")


@TABLE.add("type", TypeSampler=26)
def _sampler(translation: Translation, id: int) -> Type:
    return _SAMPLER


@TABLE.add("type", TypeSampledImage=27)
def _sampled_image(translation: Translation, id: int, image: int) -> Type:
    members = translation.type(image).require("image"), _SAMPLER
    return Type("struct", f"{{ {members[0].ir}, i64 }}", members=members, length=2)


@TABLE.add("value", ConstantSampler=45)
def _literal(out: Writer, type: Type, addressing: int, normalised: int, linear: int) -> Value:
    return Value(_SAMPLER, str(addressing % 8 * 2 | bool(normalised) | (0x20 if linear else 0x10)))


@TABLE.add("value", SampledImage=86)
def _pair(out: Writer, type: Type, image: int, sampler: int) -> Value:
    return out.gather(type, [out.operand(image, "image"), out.operand(sampler, "sampler")])


@TABLE.add("value", Image=100)
def _unpair(out: Writer, type: Type, pair: int) -> Value:
    return out.extract(out.get(pair), 0)


def _suffix(colour: Type, operands: Sequence[int]) -> str:
    if colour.require("int", "float").kind == "float":
        return "h" if colour.bits == 16 else "f"
    return "ui" if operands and operands[0] & _ZERO_EXTEND else "i"


def _coordinate(out: Writer, id: int) -> Value:
    """The library takes a fourth component wherever there is a third."""
    at = out.get(id)
    if at.type.lanes != 3:
        return at
    parts = [out.extract(at, lane) for lane in range(3)]
    four = numeric(at.type.kind, at.type.bits, 4)
    return out.gather(four, [*parts, zero(at.type.element)])


def _fetch(out: Writer, type: Type, source: list[Value], at: int, rest: Sequence[int]) -> Value:
    name, is_depth = f"read_image{_suffix(type, rest)}", "_depth" in source[0].type.name
    colour = out.call(
        name, type.element if is_depth else type, *source, _coordinate(out, at), signs="s"
    )
    return out.insert(zero(type), colour, 0) if is_depth and type.lanes else colour


@TABLE.add("value", ImageSampleExplicitLod=88)
def _sample(out: Writer, type: Type, id: int, at: int, *operands: int) -> Value:
    pair = out.get(id)
    return _fetch(out, type, [out.extract(pair, 0), out.extract(pair, 1)], at, operands)


@TABLE.add("value", ImageRead=98)
def _read(out: Writer, type: Type, image: int, at: int, *operands: int) -> Value:
    return _fetch(out, type, [out.operand(image, "image")], at, operands)


@TABLE.add("action", ImageWrite=99)
def _write(out: Writer, image: int, at: int, texel: int, *operands: int) -> None:
    colour = out.get(texel)
    suffix = _suffix(colour.type, operands)
    values = out.operand(image, "image"), _coordinate(out, at), colour
    out.call(f"write_image{suffix}", VOID, *values, signs="ssu" if suffix == "ui" else "s")


@TABLE.add("value", ImageQueryFormat=101, ImageQueryOrder=102)
def _format(out: Writer, type: Type, id: int) -> Value:
    is_order = out.name.endswith("Order")
    name, first = ("order", _FIRST_ORDER) if is_order else ("data_type", _FIRST_CHANNEL_TYPE)
    code = out.call(f"get_image_channel_{name}", INT, out.operand(id, "image"))
    return out.binary("sub", code, constant(INT, first))


@TABLE.add("value", ImageQuerySizeLod=103, ImageQuerySize=104)
def _size(out: Writer, type: Type, id: int, level: int = 0) -> Value:
    return size_of(out, type, out.operand(id, "image"))


def size_of(out: Writer, type: Type, image: Value) -> Value:
    shape = image.type.name
    names = ("width", "height", "depth")[: int(shape[len("ocl_image")])]
    sizes = [out.call(f"get_image_{name}", INT, image) for name in names]
    if "_array" in shape:
        sizes.append(out.call("get_image_array_size", LONG, image))
    sizes = [out.resize(size, type.require("int").element) for size in sizes]
    return out.gather(type, sizes) if type.lanes else sizes[0]
