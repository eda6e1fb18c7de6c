"""Storage images, sampled images and texel buffers, on the built-in functions of OpenCL's images.

Each has one level of detail and one sample, so operands that choose among those are ignored.
"""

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
from lanewise.compiler.frontends.spirv.vulkan import memory
from lanewise.compiler.frontends.spirv.vulkan.writer import GLOBAL_POINTER, Place, ShaderWriter

_SHARED = ("TypeSampler", "TypeSampledImage", "SampledImage", "Image", "ImageQuerySize")
TABLE = Table({code: each for code, each in opencl.TABLE.items() if each.name.startswith(_SHARED)})

_FLOAT = numeric("float", 32)
_CUBE, _BUFFER = 3, 5
_DIMENSIONS = {0: 1, 1: 2, 2: 3, _BUFFER: 1}
_GRADIENTS, _CONSTANT_OFFSET, _OFFSET, _FOUR_OFFSETS = 0x4, 0x8, 0x10, 0x20  # Image operands.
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


def _dimensions(image: Value) -> int:
    return int(image.type.name[len("ocl_image")])


def _is_layered(image: Value) -> bool:
    return "_array" in image.type.name


def _coordinates(out: ShaderWriter, image: Value, id: int, scalar: Type) -> list[Value]:
    """One for each dimension, then any layer."""
    at, count = out.get(id), _dimensions(image) + _is_layered(image)
    lanes = out.lanes(at)[:count]
    if at.type.require(scalar.kind).lanes < count > 1:
        raise InvalidError(f"it needs {count} coordinates")
    if scalar.kind == "int":
        return [out.resize(lane, INT, signed=True) for lane in lanes]
    return [out.cast("fpext" if at.type.bits < 32 else "fptrunc", lane, scalar) for lane in lanes]


def _vector(out: ShaderWriter, lanes: Sequence[Value], count: int) -> Value:
    """The lanes, and zeros after them."""
    scalar = lanes[0].type
    padded = [*lanes, *[zero(scalar)] * (count - len(lanes))]
    return out.gather(numeric(scalar.kind, scalar.bits, count), padded) if count > 1 else lanes[0]


def _position(out: ShaderWriter, at: Sequence[Value]) -> Value:
    return _vector(out, at, 4 if len(at) == 3 else len(at))


def _stated_offset(out: ShaderWriter, operands: Sequence[int]) -> Value | None:
    """The offset, or the four of a gather."""
    if not operands or not operands[0] & (_CONSTANT_OFFSET | _OFFSET | _FOUR_OFFSETS):
        return None
    position = 1 + (operands[0] & 7).bit_count() + bool(operands[0] & _GRADIENTS)
    if position >= len(operands):
        raise InvalidError("its image operands are cut short")
    return out.get(operands[position])


def _steps(out: ShaderWriter, image: Value, offset: Value | None) -> list[Value]:
    if offset is None:
        return []
    if max(offset.type.require("int").lanes, 1) != _dimensions(image):
        raise InvalidError("its offset does not fit the image")
    return [out.resize(lane, INT, signed=True) for lane in out.lanes(offset)]


def _texel_at(
    out: ShaderWriter, image: Value, id: int, operands: Sequence[int], access: str
) -> tuple[Value, list[Value]]:
    """Layers count as depth here, so that one which is out of range is not clamped."""
    at = _coordinates(out, image, id, INT)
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
    names = ("width", "height", "depth")[: _dimensions(image)]
    return [out.call(f"get_image_{name}", INT, image) for name in names]


def _in_texels(out: ShaderWriter, image: Value, steps: Sequence[Value]) -> list[Value]:
    """Distances in texels as shares of the image: a sampler that takes offsets is normalised."""
    sizes = [out.cast("sitofp", size, _FLOAT) for size in _sizes(out, image)]
    return [out.binary("fdiv", step, size) for step, size in zip(steps, sizes, strict=True)]


@TABLE.add("value", ImageSampleExplicitLod=88)
def _sample(out: ShaderWriter, type: Type, id: int, coordinate: int, *operands: int) -> Value:
    image, sampler = _unpair(out, id)
    at = _coordinates(out, image, coordinate, _FLOAT)
    if steps := _steps(out, image, _stated_offset(out, operands)):
        shares = _in_texels(out, image, [out.cast("sitofp", step, _FLOAT) for step in steps])
        at[: len(steps)] = [out.binary("fadd", *pair) for pair in zip(at, shares, strict=False)]
    return _colour(out, image, sampler, _position(out, at))


@TABLE.add("value", ImageGather=96)
def _gather(
    out: ShaderWriter, type: Type, id: int, coordinate: int, component: int, *operands: int
) -> Value:
    """Samples the centre of each texel that a linear filter would blend."""
    image, sampler = _unpair(out, id)
    if _dimensions(image) != 2:
        raise InvalidError("it needs an image of two dimensions")
    at, offset = _coordinates(out, image, coordinate, _FLOAT), _stated_offset(out, operands)
    nearest = out.binary("and", sampler, constant(LONG, ~images.FILTER_LINEAR))
    corner = []
    for share, size in zip(at, _sizes(out, image), strict=False):
        scaled = out.binary("fmul", share, out.cast("sitofp", size, _FLOAT))
        corner.append(out.call("floor", _FLOAT, out.binary("fsub", scaled, real(_FLOAT, 0.5))))
    lanes = []
    for index, neighbour in enumerate(_GATHERED):
        own = offset
        if offset and offset.type.kind == "array":
            own, neighbour = out.extract(offset, index), (0, 0)
        centre = [
            out.binary("fadd", start, real(_FLOAT, step + 0.5))
            for start, step in zip(corner, neighbour, strict=True)
        ]
        for axis, moved in enumerate(_steps(out, image, own)):
            centre[axis] = out.binary("fadd", centre[axis], out.cast("sitofp", moved, _FLOAT))
        position = _position(out, [*_in_texels(out, image, centre), *at[2:]])
        lanes.append(out.extract(_colour(out, image, nearest, position), out.number(component)))
    return out.gather(type, lanes)


@TABLE.add("value", ImageQueryLevels=106)
def _levels(out: ShaderWriter, type: Type, id: int) -> Value:
    return constant(type.require("int"), 1)


@TABLE.add("value", ImageTexelPointer=60)
def _texel_pointer(out: ShaderWriter, type: Type, id: int, coordinate: int, sample: int) -> Value:
    """For atomics, whose formats have one channel of 32 bits."""
    image = memory.load(out, out.get(id))
    image.type.require("image")
    image, at = _texel_at(out, image, coordinate, (), "ro")
    fields = [out.offset(image, start) for start in (0, 8, 16)]  # As in `images.DESCRIPTOR`.
    pixels = out.emit(GLOBAL_POINTER, f"load {GLOBAL_POINTER.ir}, {fields[0]}")
    pitches = [constant(LONG, 4), *(out.emit(LONG, f"load i64, {each}") for each in fields[1:])]
    inside = constant(BOOL, 1)
    for index, size, pitch in zip(at, _sizes(out, image), pitches, strict=False):
        inside = out.binary("and", inside, out.compare("ult", index, size))
        distance = out.binary("mul", out.resize(index, LONG), pitch)
        pixels = out.emit(GLOBAL_POINTER, f"getelementptr i8, {pixels}, {distance}")
    out.translation.writes_images = True
    layout = out.translation.layouts.of(type.require("pointer").pointee, True)
    return pixels._replace(note=Place(type.pointee, layout, condition=inside))
