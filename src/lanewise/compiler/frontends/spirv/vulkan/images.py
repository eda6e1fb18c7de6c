"""Storage images, sampled images and texel buffers, on the built-in functions for images."""

from collections.abc import Sequence

from lanewise.compiler import images
from lanewise.compiler.frontends.spirv.core.module import Table
from lanewise.compiler.frontends.spirv.core.translation import Translation
from lanewise.compiler.frontends.spirv.core.values import (
    BOOL,
    INT,
    LONG,
    VOID,
    InvalidError,
    Type,
    Value,
    constant,
    numeric,
    real,
    zero,
)
from lanewise.compiler.frontends.spirv.opencl import images as opencl
from lanewise.compiler.frontends.spirv.vulkan import levels, memory
from lanewise.compiler.frontends.spirv.vulkan.levels import FLOAT
from lanewise.compiler.frontends.spirv.vulkan.writer import GLOBAL_POINTER, Place, ShaderWriter

_SHARED = ("TypeSampler", "TypeSampledImage", "SampledImage", "Image", "ImageQuerySize")
TABLE = Table({code: each for code, each in opencl.TABLE.items() if each.name.startswith(_SHARED)})

_CUBE, _BUFFER = 3, 5
_DIMENSIONS = {0: 1, 1: 2, 2: 3, _BUFFER: 1}
_BIAS, _DETAIL, _GRADIENTS = 0x1, 0x2, 0x4  # Image operands.
_CONSTANT_OFFSET, _OFFSET, _FOUR_OFFSETS = 0x8, 0x10, 0x20
_SIGN_EXTEND, _ZERO_EXTEND = 0x1000, 0x2000
_GATHERED = ((0, 1), (1, 1), (1, 0), (0, 0))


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
    if dimensions == _CUBE:
        raise InvalidError("cube images are not supported")
    texel = translation.type(sampled_type).require("int", "float")
    count = _DIMENSIONS.get(dimensions)
    if not count or multisampled or (layered and count == 3) or texel.bits != 32 or texel.lanes:
        raise InvalidError("this kind of image is not supported")
    module = translation.module
    if texel.kind == "int" and not module.at(module.definitions[sampled_type])[1][2]:
        texel = texel._replace(name="uint")
    kind = "_buffer" if dimensions == _BUFFER else "_array" * bool(layered)
    name = f"ocl_image{count}d{kind}_ro"
    return Type("image", "ptr addrspace(2)", members=(texel,), name=name)


def _is_layered(image: Value) -> bool:
    return "_array" in image.type.name


def _coordinates(out: ShaderWriter, image: Value, id: int, scalar: Type) -> list[Value]:
    """One for each dimension, then any layer."""
    at, count = out.get(id), levels.dimensions(image) + _is_layered(image)
    lanes = out.lanes(at)[:count]
    if at.type.require(scalar.kind).lanes < count > 1:
        raise InvalidError(f"it needs {count} coordinates")
    if scalar.kind == "int":
        return [out.resize(lane, INT, signed=True) for lane in lanes]
    return [_as_float(out, lane) for lane in lanes]


def _as_float(out: ShaderWriter, value: Value) -> Value:
    return out.cast("fpext" if value.type.require("float").bits < 32 else "fptrunc", value, FLOAT)


def _vector(out: ShaderWriter, lanes: Sequence[Value], count: int) -> Value:
    """The lanes, and zeros after them."""
    scalar = lanes[0].type
    padded = [*lanes, *[zero(scalar)] * (count - len(lanes))]
    return out.gather(numeric(scalar.kind, scalar.bits, count), padded) if count > 1 else lanes[0]


def _position(out: ShaderWriter, at: Sequence[Value]) -> Value:
    return _vector(out, at, 4 if len(at) == 3 else len(at))


def _stated(operands: Sequence[int], position: int) -> int:
    if position >= len(operands):
        raise InvalidError("its image operands are cut short")
    return operands[position]


def _stated_offset(out: ShaderWriter, operands: Sequence[int]) -> Value | None:
    """The offset, or the four of a gather."""
    if not operands or not operands[0] & (_CONSTANT_OFFSET | _OFFSET | _FOUR_OFFSETS):
        return None
    position = 1 + (operands[0] & 7).bit_count() + bool(operands[0] & _GRADIENTS)
    return out.get(_stated(operands, position))


def _level(out: ShaderWriter, image: Value, id: int) -> Value:
    return levels.level_of(out, image, out.resize(out.operand(id, "int"), INT, signed=True))


def _steps(out: ShaderWriter, image: Value, offset: Value | None) -> list[Value]:
    if offset is None:
        return []
    if max(offset.type.require("int").lanes, 1) != levels.dimensions(image):
        raise InvalidError("its offset does not fit the image")
    return [out.resize(lane, INT, signed=True) for lane in out.lanes(offset)]


def _texel_at(
    out: ShaderWriter, image: Value, id: int, operands: Sequence[int], access: str
) -> tuple[Value, list[Value]]:
    """Layers count as depth here, so that one which is out of range is not clamped."""
    at = _coordinates(out, image, id, INT)
    if operands and operands[0] & _DETAIL:
        image = _level(out, image, _stated(operands, 1))
    for axis, step in enumerate(_steps(out, image, _stated_offset(out, operands))):
        at[axis] = out.binary("add", at[axis], step)
    if _is_layered(image) and len(at) == 2:
        at.insert(1, zero(INT))
    return image._replace(type=image.type._replace(name=f"ocl_image{len(at)}d_{access}")), at


def _colour(out: ShaderWriter, image: Value, *rest: Value) -> Value:
    texel = image.type.members[0]
    name = "read_imagef" if texel.kind == "float" else "read_imagei"
    return out.call(name, numeric(texel.kind, 32, 4), image, *rest, signs="s")


@TABLE.add("value", ImageFetch=95, ImageRead=98)
def _read(out: ShaderWriter, type: Type, id: int, coordinate: int, *operands: int) -> Value:
    image, at = _texel_at(out, out.operand(id, "image"), coordinate, operands, "ro")
    lanes = out.lanes(_colour(out, image, _position(out, at)))
    return out.gather(type, lanes[: type.lanes]) if type.lanes else lanes[0]


@TABLE.add("action", ImageWrite=99)
def _write(out: ShaderWriter, id: int, coordinate: int, texel: int, *operands: int) -> None:
    image, at = _texel_at(out, out.operand(id, "image"), coordinate, operands, "rw")
    colour, mask = out.get(texel), operands[0] if operands else 0
    is_unsigned = mask & _ZERO_EXTEND or (image.type.members[0].name and not mask & _SIGN_EXTEND)
    if colour.type.require("int", "float").kind == "float":
        suffix, signs = "f", "s"
    else:
        suffix, signs = ("ui", "ssu") if is_unsigned else ("i", "s")
    values = image, _position(out, at), _vector(out, out.lanes(colour), 4)
    out.call(f"write_image{suffix}", VOID, *values, signs=signs)
    out.translation.writes_images = True


def _unpair(out: ShaderWriter, id: int) -> tuple[Value, Value]:
    pair = out.get(id)
    image, sampler = out.extract(pair, 0), out.extract(pair, 1)
    image.type.require("image")
    sampler.type.require("sampler")
    return image, sampler


def _sizes(out: ShaderWriter, image: Value) -> list[Value]:
    names = ("width", "height", "depth")[: levels.dimensions(image)]
    return [out.call(f"get_image_{name}", INT, image) for name in names]


def _in_texels(out: ShaderWriter, image: Value, steps: Sequence[Value]) -> list[Value]:
    """Distances in texels as shares of the image: a sampler that takes offsets is normalised."""
    sizes = [out.cast("sitofp", size, FLOAT) for size in _sizes(out, image)]
    return [out.binary("fdiv", step, size) for step, size in zip(steps, sizes, strict=True)]


def _detail(out: ShaderWriter, image: Value, operands: Sequence[int]) -> Value:
    """The level of detail that is stated, or that of the longer gradient."""
    kind = _stated(operands, 0) & (_BIAS | _DETAIL | _GRADIENTS)
    if kind == _DETAIL:
        return _as_float(out, out.operand(_stated(operands, 1), "float"))
    if kind != _GRADIENTS:
        raise InvalidError("it needs either a level of detail or gradients")
    longest = real(FLOAT, 2.0**-32)
    for position in 1, 2:
        gradient, square = out.lanes(out.get(_stated(operands, position))), zero(FLOAT)
        for share, size in zip(gradient, _sizes(out, image), strict=False):
            step = out.binary("fmul", _as_float(out, share), out.cast("sitofp", size, FLOAT))
            square = out.binary("fadd", square, out.binary("fmul", step, step))
        longest = out.call("fmax", FLOAT, longest, square)
    return out.binary("fmul", out.call("log2", FLOAT, longest), real(FLOAT, 0.5))


@TABLE.add("value", ImageSampleExplicitLod=88)
def _sample(out: ShaderWriter, type: Type, id: int, coordinate: int, *operands: int) -> Value:
    image, sampler = _unpair(out, id)
    at = _coordinates(out, image, coordinate, FLOAT)
    offset = _steps(out, image, _stated_offset(out, operands))
    steps = [out.cast("sitofp", step, FLOAT) for step in offset]
    choice = levels.choose(out, image, sampler, _detail(out, image, operands))

    def colour_in(number: Value) -> Value:
        level = levels.level_of(out, image, number)
        shares = _in_texels(out, level, steps) if steps else []
        moved = [out.binary("fadd", *pair) for pair in zip(at, shares, strict=False)]
        return _colour(out, level, choice.sampler, _position(out, [*moved, *at[len(moved) :]]))

    def blend() -> Value:
        next = colour_in(out.binary("add", choice.level, constant(INT, 1)))
        share = out.splat(choice.share, first.type)
        return out.binary("fadd", first, out.binary("fmul", out.binary("fsub", next, first), share))

    first = colour_in(choice.level)
    blended = out.guarded(choice.blends, blend) if first.type.kind == "float" else None
    return out.select(choice.blends, blended, first) if blended else first


@TABLE.add("value", ImageGather=96)
def _gather(
    out: ShaderWriter, type: Type, id: int, coordinate: int, component: int, *operands: int
) -> Value:
    """Samples the centre of each texel that a linear filter would blend."""
    image, sampler = _unpair(out, id)
    if levels.dimensions(image) != 2:
        raise InvalidError("it needs an image of two dimensions")
    at, offset = _coordinates(out, image, coordinate, FLOAT), _stated_offset(out, operands)
    image = levels.level_of(out, image, zero(INT))
    nearest = out.binary("and", sampler, constant(LONG, ~images.FILTER_LINEAR))
    corner = []
    for share, size in zip(at, _sizes(out, image), strict=False):
        scaled = out.binary("fmul", share, out.cast("sitofp", size, FLOAT))
        corner.append(out.call("floor", FLOAT, out.binary("fsub", scaled, real(FLOAT, 0.5))))
    lanes = []
    for index, neighbour in enumerate(_GATHERED):
        own = offset
        if offset and offset.type.kind == "array":
            own, neighbour = out.extract(offset, index), (0, 0)
        centre = [
            out.binary("fadd", start, real(FLOAT, step + 0.5))
            for start, step in zip(corner, neighbour, strict=True)
        ]
        for axis, moved in enumerate(_steps(out, image, own)):
            centre[axis] = out.binary("fadd", centre[axis], out.cast("sitofp", moved, FLOAT))
        position = _position(out, [*_in_texels(out, image, centre), *at[2:]])
        lanes.append(out.extract(_colour(out, image, nearest, position), out.number(component)))
    return out.gather(type, lanes)


@TABLE.add("value", ImageQueryLevels=106)
def _levels(out: ShaderWriter, type: Type, id: int) -> Value:
    last = levels.last_level(out, out.operand(id, "image"))
    return out.resize(out.binary("add", last, constant(INT, 1)), type.require("int").element)


@TABLE.add("value", ImageQuerySizeLod=103)
def _level_size(out: ShaderWriter, type: Type, id: int, level: int) -> Value:
    return opencl.size_of(out, type, _level(out, out.operand(id, "image"), level))


@TABLE.add("value", ImageTexelPointer=60)
def _texel_pointer(out: ShaderWriter, type: Type, id: int, coordinate: int, sample: int) -> Value:
    """For atomics, whose formats have one channel of 32 bits."""
    image = memory.load(out, out.get(id))
    image.type.require("image")
    image, at = _texel_at(out, image, coordinate, (), "ro")
    pixels, *pitches = (levels.field(out, image, n) for n in ("pixels", "row_pitch", "slice_pitch"))
    pitches.insert(0, constant(LONG, 4))
    inside = constant(BOOL, 1)
    for index, size, pitch in zip(at, _sizes(out, image), pitches, strict=False):
        inside = out.binary("and", inside, out.compare("ult", index, size))
        distance = out.binary("mul", out.resize(index, LONG), pitch)
        pixels = out.emit(GLOBAL_POINTER, f"getelementptr i8, {pixels}, {distance}")
    out.translation.writes_images = True
    layout = out.translation.layouts.of(type.require("pointer").pointee, True)
    return pixels._replace(note=Place(type.pointee, layout, condition=inside))
