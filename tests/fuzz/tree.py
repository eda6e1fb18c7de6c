"""The types, expressions and statements of a random kernel. Expressions have no side effects."""

from __future__ import annotations

from dataclasses import dataclass

node = dataclass(frozen=True, slots=True)


@node
class Scalar:
    name: str
    bits: int
    signed: bool = True
    real: bool = False

    @property
    def lowest(self):
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def highest(self):
        return self.lowest + (1 << self.bits) - 1


@node
class Aggregate:
    """A vector of four, or a structure. Its values are tuples."""

    name: str
    members: tuple[Scalar, ...]
    vector: bool


@node
class Pointer:
    space: str
    target: Scalar | Aggregate

    @property
    def name(self):
        return f"{self.space} {self.target.name} *"


INTEGERS = CHAR, UCHAR, SHORT, USHORT, INT, UINT, LONG, ULONG = tuple(
    Scalar(prefix + name, bits, signed=not prefix)
    for name, bits in (("char", 8), ("short", 16), ("int", 32), ("long", 64))
    for prefix in ("", "u")
)
FLOAT, DOUBLE = Scalar("float", 32, real=True), Scalar("double", 64, real=True)
VECTORS = INT4, UINT4, FLOAT4 = tuple(
    Aggregate(f"{lane.name}4", (lane,) * 4, vector=True) for lane in (INT, UINT, FLOAT)
)
STRUCTURES = (
    Aggregate("Padded", (UCHAR, INT, SHORT), vector=False),
    Aggregate("Mixed", (FLOAT, ULONG, CHAR, UINT), vector=False),
    Aggregate("Bytes", (UCHAR, CHAR, UCHAR), vector=False),
)


def lane_of(type):
    return type.members[0] if isinstance(type, Aggregate) else type


@node
class Expression:
    type: Scalar | Aggregate | Pointer


@node
class Constant(Expression):
    value: int | float


@node
class Variable(Expression):
    name: str


@node
class Query(Expression):
    """A work-item function, such as `get_global_id(dimension)`."""

    name: str
    dimension: int


@node
class Apply(Expression):
    """An operator or built-in function, named by its spelling: a key of `arithmetic.OPERATIONS`."""

    spelling: str
    operands: tuple[Expression, ...]


@node
class Cast(Expression):
    """Saturates if `value` is real and the type is not."""

    value: Expression


@node
class Choice(Expression):
    """Evaluates only one side, as `?:` does."""

    condition: Expression
    then: Expression
    otherwise: Expression


@node
class Logical(Expression):
    operator: str
    left: Expression
    right: Expression


@node
class Compose(Expression):
    members: tuple[Expression, ...]


@node
class Member(Expression):
    whole: Expression
    position: int


@node
class Swizzle(Expression):
    whole: Expression
    positions: tuple[int, ...]


@node
class Offset(Expression):
    pointer: Expression
    index: Expression


@node
class Element(Expression):
    pointer: Expression
    index: Expression


@node
class Byte(Expression):
    """One byte of an array of integers."""

    pointer: Expression
    index: Expression


@node
class Statement:
    pass


Block = tuple[Statement, ...]


@node
class Declare(Statement):
    variable: Variable
    value: Expression


@node
class Array(Statement):
    """A local array starts undefined; a private one with `values`, and then zeros."""

    variable: Variable
    count: int
    values: tuple[Expression, ...] = ()


@node
class Assign(Statement):
    place: Expression
    value: Expression


@node
class Atomic(Statement):
    """`ticket` increments `place`, and adds what it held to the next element. `retry` adds by
    compare-and-exchange."""

    operation: str
    place: Element
    value: Expression


@node
class If(Statement):
    condition: Expression
    then: Block
    otherwise: Block = ()


@node
class Loop(Statement):
    """A `for` loop, or without a step a `do` loop."""

    condition: Expression
    step: Assign | None
    body: Block


@node
class Arm:
    label: str | int
    body: Block


@node
class Switch(Statement):
    """Arms fall through. Their labels are numbers or "default"."""

    value: Expression
    arms: tuple[Arm, ...]


@node
class Labels(Statement):
    arms: tuple[Arm, ...]


@node
class Jump(Statement):
    target: str  # "break", "continue" or a label.


@node
class Return(Statement):
    value: Expression | None = None


@node
class Barrier(Statement):
    pass


@node
class Collective(Statement):
    """The whole group arrives, and those for which `condition` holds assign `name(value)`."""

    result: Variable
    name: str
    value: Expression
    condition: Expression | None = None


@node
class Invoke(Statement):
    result: Variable
    name: str
    arguments: tuple[Expression, ...]


@node
class Function:
    name: str
    result: Scalar | Aggregate
    parameters: tuple[Variable, ...]
    body: Block


@node
class Parameter:
    """`value` is the argument, a local array's length, or the seed of a buffer's contents.

    Buffers with the same seed are the same buffer. Each ends at the last element that is touched.
    """

    variable: Variable
    value: int | float | tuple
    restrict: bool = False


@node
class Grid:
    size: tuple[int, ...]
    group: tuple[int, ...] | None
    offset: tuple[int, ...]

    @property
    def uniform(self):
        return not self.group or not any(map(int.__mod__, self.size, self.group))


@node
class Kernel:
    grid: Grid
    parameters: tuple[Parameter, ...]
    functions: tuple[Function, ...]
    body: Block
