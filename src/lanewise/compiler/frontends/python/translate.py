"""From a function, and the types of its arguments, to a program."""

import inspect
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from types import FunctionType

from lanewise import cache, profiling
from lanewise.compiler.frontends.python import frames, groups
from lanewise.compiler.frontends.python.conversions import convert
from lanewise.compiler.frontends.python.flow import Lessons
from lanewise.compiler.frontends.python.interface import (
    ArgumentType,
    ArrayType,
    Options,
    Translation,
    TupleType,
    Use,
    trace,
)
from lanewise.compiler.frontends.python.values import (
    INT,
    Array,
    Number,
    Origin,
    RefusalError,
    Scalar,
    Value,
)
from lanewise.compiler.frontends.python.writer import Writer
from lanewise.compiler.frontends.text import HEADER
from lanewise.compiler.program import (
    LOCAL,
    PRIVATE,
    CompileError,
    Kind,
    Parameter,
    Program,
    Signature,
)
from lanewise.rounding import round_up

MOST_PASSES = 100


@profiling.compiling("Python front end")
def translate(
    function: FunctionType, types: Sequence[ArgumentType], axes: int, options: Options
) -> Translation:
    """For a launch with so many axes. Raises CompileError."""
    lessons = Lessons()
    for _ in range(MOST_PASSES):
        lessons.are_new = False
        out = Writer(axes, options.check, options.fast_math)
        out.inline = partial(frames.inline, out, lessons)
        header = _Header(out)
        try:
            arguments = map(header.argument, _names(function, len(types)), types)
            with suppress(frames.NoReturnError):
                out.inline(function, *arguments)
                out.do("ret void")
        except RefusalError as error:
            if not lessons.are_new:  # Or it may come of a type that was wrong.
                raise CompileError(f"{error}\n{trace((*out.places,))}".rstrip()) from None
        if not lessons.are_new:
            return _finish(out, header, function.__name__, options)
    raise CompileError(f"the types in the loops of `{function.__name__}` do not settle")


def _names(function: FunctionType, count: int) -> list[str]:
    code = function.__code__
    names = code.co_varnames[: code.co_argcount]
    has_rest = code.co_flags & inspect.CO_VARARGS
    rest = code.co_varnames[code.co_argcount + code.co_kwonlyargcount] if has_rest else "argument"
    return [*names, *(f"{rest}[{position}]" for position in range(count - len(names)))][:count]


class _Header:
    def __init__(self, out: Writer) -> None:
        self._out = out
        self.parameters: list[Parameter] = []
        self.declared: list[Scalar] = []

    def argument(self, name: str, type: ArgumentType) -> Value:
        if isinstance(type, TupleType):
            members = (self.argument(f"{name}[{i}]", each) for i, each in enumerate(type.members))
            return getattr(type.kind, "_make", tuple)(members)
        if isinstance(type, ArrayType):
            return self._array(name, type)
        if type and type.kind == "b":
            return convert(self._out, self.add(name, Number("u", 1)), type)
        return type and self.add(name, type)

    def _array(self, name: str, type: ArrayType) -> Array:
        out, axes = self._out, range(type.dimensions)
        pointer = self.add(name, Number("p", type.space))
        if type.goes_back:
            offset = self.add(f"{name}.offset", INT)
            pointer = out.emit(pointer.type, f"getelementptr i8, {pointer}, {offset}")
        shape = tuple(self.add(f"{name}.shape[{axis}]", INT) for axis in axes)
        for size in shape:
            size.natural = True
        strides = tuple(
            type.element.size
            if type.is_contiguous and axis == type.inner
            else self.add(f"{name}.strides[{axis}]", INT)
            for axis in axes
        )
        origin = Origin(name, None, type.aligned, type.inner)
        out.wholes[origin] = Array(type.element, frozenset([origin]), pointer, shape, strides)
        return out.wholes[origin]

    @property
    def size(self) -> int:
        return self.parameters[-1].offset + self.parameters[-1].size if self.parameters else 0

    def add(self, name: str, type: Number, text: str = "") -> Scalar:
        is_pointer = type.kind == "p"
        size, space = (8, type.size) if is_pointer else (type.size, PRIVATE)
        kind = Kind.LOCAL if space == LOCAL else Kind.BUFFER if is_pointer else Kind.VALUE
        offset, spelled = round_up(self.size, size), "void*" if is_pointer else str(type)
        self.parameters.append(
            Parameter(name, kind, offset, size, type.is_integer, spelled, space, "none", "")
        )
        self.declared.append(Scalar(type, text or f"%p{len(self.declared)}"))
        return self.declared[-1]


def _finish(out: Writer, header: _Header, name: str, options: Options) -> Translation:
    order = [*reversed(range(out.axes))]
    if not out.shows_order:
        order.sort(key=lambda axis: -out.lane_votes[axis])
    for size in groups.define_ids(out, order):
        header.add(size[1:], INT, size)
    # Its own prefix keeps it apart from every name of the library and of generated code.
    name = "py." + re.sub(r"\W", "_", name, flags=re.ASCII)
    listed = ", ".join(map(str, header.declared))
    ir = "\n".join(
        (
            HEADER,
            *out.globals,
            f"define dso_local spir_kernel void @{name}({listed}) #0 {{\n{out.body()}\n}}",
            "attributes #0 = { convergent nounwind }\n",
        )
    )
    signature = Signature(
        name=name,
        parameters=tuple(header.parameters),
        block_size=header.size,
        required_group=None,
        attributes="",
        local_bytes=out.bytes_in[LOCAL],
        private_bytes=out.bytes_in[PRIVATE],
        prints=False,
        uniform_groups=False,
    )
    digest = cache.key(ir, options.fast_math)
    uses = (
        Use(
            origin.name,
            origin.name in out.read,
            origin.name in out.written,
            tuple(axes for filled, axes in out.filled if filled == origin.name),
        )
        for origin in out.wholes
        if origin.shape is None
    )
    return Translation(
        Program(ir, digest, {name: signature}, 0, (), options.fast_math, False),
        tuple(order),
        tuple(uses),
        tuple(out.sites),
        tuple(out.captures.found.values()),
    )
