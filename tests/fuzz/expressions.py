"""Grows expressions, and the parameters that they need."""

from dataclasses import dataclass, replace
from itertools import count

from fuzz import tree as t
from fuzz.arithmetic import COMPARISONS
from fuzz.memory import random_value

NUMBERS = (*t.INTEGERS, t.INT, t.INT, t.UINT, t.UINT, t.FLOAT, t.FLOAT, t.FLOAT, t.DOUBLE)
DATA = (*NUMBERS, *t.VECTORS)
STORED = (*DATA, *t.STRUCTURES)
ENOUGH_PARAMETERS = 14
_MIXED_OPERATIONS = (  # The result's type, the spelling, and the operands' types.
    (t.INT, "({0} + {1} < {0})", t.UINT, t.UINT),
    (t.ULONG, "as_ulong((uint2)({}, {}))", t.UINT, t.UINT),
    (t.UINT, "as_uint((ushort2)({}, {}))", t.USHORT, t.USHORT),
    (t.UCHAR, "as_uchar4({}).s2", t.UINT),
    (t.USHORT, "as_ushort8({}).s5", t.UINT4),
    (t.INT, "any({} < {})", t.INT4, t.INT4),
    (t.INT, "all({} >= {})", t.FLOAT4, t.FLOAT4),
    (t.FLOAT, "{}[{} & 3]", t.FLOAT4, t.INT),
)


def constant(like, value):
    return t.Constant(like.type, value)


def cast(type, value):
    return value if value.type == type else t.Cast(type, value)


def _operand(like, value):
    return cast(like.type, value) if isinstance(value, t.Expression) else constant(like, value)


def binary(left, symbol, right):
    """`right` is a number, or an expression that is converted to the type of `left`."""
    spelling = f"({{}} {symbol} {{}})"
    type = t.INT if spelling in COMPARISONS else left.type
    return t.Apply(type, spelling, (left, _operand(left, right)))


def call(name, first, *rest):
    operands = (first, *(_operand(first, each) for each in rest))
    return t.Apply(first.type, f"{name}({', '.join(['{}'] * len(operands))})", operands)


def join(operator, first, *rest):
    return t.Logical(t.INT, operator, first, join(operator, *rest)) if rest else first


def element(pointer, index):
    return t.Element(pointer.type.target, pointer, index)


def below(value, limit):
    """Any integer, brought into the range from 0 up to `limit`."""
    return binary(cast(t.UINT, value), "%", limit)


@dataclass(frozen=True)
class Place:
    """Where the work-item is in its range. `index` counts to `total`, along rows first."""

    ids: tuple
    sizes: tuple
    index: t.Expression
    total: t.Expression


@dataclass(frozen=True)
class Scope:
    """What code at some point may use, and do."""

    checksum: t.Variable  # Whatever would go unobserved is folded into it.
    place: Place | None = None  # Absent in helper functions.
    values: tuple = ()  # Variables that may be assigned.
    indices: tuple = ()  # Small and not negative.
    uniforms: tuple = ()  # Indices that are the same across the group.
    arrays: tuple = ()  # (pointer, length, whether it may be written): any element will do.
    owned: tuple = ()  # Elements that no other work-item touches for now.
    counters: tuple = ()  # (pointer, length, atomic operation).
    exits: tuple = ()  # Jumps and returns that are allowed.
    labels: tuple = ()  # (label, the variable that limits jumps to it).
    depth: int = 0

    def plus(self, **more):
        return replace(self, **{name: (*getattr(self, name), new) for name, new in more.items()})


class Expressions:
    def __init__(self, rng):
        self.rng = rng
        self.serial = count()
        self.parameters = []
        self.inputs = []
        self.veiled = rng.choice((0, 0, 0.5, 1))  # The share of integer arguments kept unknown.
        self.index_type = rng.choice((t.INT, t.INT, t.INT, t.UINT, t.UINT, t.ULONG, t.LONG))

    def chance(self, probability):
        return self.rng.random() < probability

    def pick(self, *options):
        """Calls one of the options. Each is (weight, function), and a false weight rules it out."""
        weights, functions = zip(*options, strict=True)
        return self.rng.choices(functions, [weight or 0 for weight in weights])[0]()

    def variable(self, type, prefix):
        return t.Variable(type, f"{prefix}{next(self.serial)}")

    def argument(self, type, value, prefix="k", restrict=False):
        if type in t.INTEGERS and 0 <= value <= t.INT.highest and self.chance(self.veiled):
            # Launches are specialised on scalars only, so this acts as an argument that varies.
            return cast(type, t.Member(t.INT, self.argument(t.INT4, (0, value, 0, 0), prefix), 1))
        self.parameters.append(t.Parameter(self.variable(type, prefix), value, restrict))
        return self.parameters[-1].variable

    def buffer(self, type, prefix, space="global"):
        seed = self.rng.getrandbits(40)
        return self.argument(t.Pointer(space, type), seed, prefix, restrict=self.chance(0.3))

    def crowded(self):
        return len(self.parameters) >= ENOUGH_PARAMETERS

    def number(self, scope, *choices):
        """One of `choices`, as a constant or as an argument."""
        value = self.rng.choice(choices)
        if scope.place and not self.crowded() and self.chance(0.4):
            return self.argument(self.index_type, value)
        return t.Constant(self.index_type, value)

    def index(self, scope, depth=2):
        """A smallish integer that is not negative, mostly a simple function of the ids."""
        if depth == 0 or self.chance(0.3):
            return cast(self.index_type, self.rng.choice(scope.indices + scope.uniforms))
        inner = self.index(scope, depth - 1)

        def with_number(symbol, *choices):
            return lambda: binary(inner, symbol, self.number(scope, *choices))

        limits = (0, 3, 15, 16, 17, 40, 64, 100)
        return self.pick(
            (2, with_number("+", 1, 2, 5, 16, 31)),
            (2, with_number("*", 0, 1, 2, 3, 4)),
            (2, with_number("/", 1, 2, 3, 7, 16, 24, 64)),
            (2, with_number("%", 1, 2, 3, 8, 16, 37, 64)),
            (1, with_number("^", 1, 2, 5, 8, 16, 33)),
            (1, with_number(">>", 0, 1, 2, 4, 6)),
            (1, with_number("&", 1, 7, 15, 48, 0xFFF0)),
            (0.5, with_number("|", 1, 6, 16)),
            (0.5, with_number("<<", 1, 2)),
            (2, lambda: binary(inner, "+", self.index(scope, depth - 1))),
            (1, lambda: call(self.rng.choice(("min", "max")), inner, self.number(scope, *limits))),
            (1, lambda: cast(self.index_type, cast(t.UCHAR, binary(inner, "+", 200)))),
            (1, lambda: self.nudged(scope, inner, self.number(scope, *limits))),
        )

    def nudged(self, scope, index, last):
        """A neighbour of `index`, held between 0 and `last`."""
        step = self.rng.choice(scope.indices + scope.uniforms[-1:])
        step = step if self.chance(0.3) else self.rng.choice((0, 0, 1, 3, 4))
        moved = binary(binary(cast(t.INT, index), "+", step), "-", self.rng.choice((1, 2)))
        if self.chance(0.6):
            return cast(self.index_type, call("clamp", moved, 0, last))
        return cast(self.index_type, call("min", call("max", moved, 0), last))

    def uniform(self, scope):
        """An index that is the same across the group."""
        return self.index(replace(scope, indices=()), self.rng.choice((0, 1, 1)))

    def condition(self, scope, depth=1):
        symbol = self.rng.choice(("<", "<", "<=", ">", ">=", "==", "!="))

        def on_data():
            type = self.rng.choice(NUMBERS)
            return binary(self.value(scope, type, 1), symbol, self.value(scope, type, 0))

        def on_edge():
            id, size = self.rng.choice(list(zip(scope.place.ids, scope.place.sizes, strict=True)))
            margin = self.rng.choice((0, 1, 1, 2, 5))
            return self.pick(
                (1, lambda: binary(id, symbol, margin)),
                (1, lambda: binary(id, symbol, binary(size, "-", margin))),
                (1, lambda: binary(binary(id, "+", margin), symbol, size)),
                (1, lambda: binary(cast(t.UINT, binary(id, "-", margin + 1)), symbol, size)),
            )

        def logical():
            sides = self.condition(scope, depth - 1), self.condition(scope, depth - 1)
            return join(self.rng.choice(("&&", "||")), *sides)

        bounds = (0, 1, 2, 7, 16, 33, 64, 90)
        return self.pick(
            (2, on_data),
            (2, lambda: binary(binary(self.value(scope, t.UINT, 1), "&", 3), symbol, 1)),
            (3, lambda: binary(self.index(scope), symbol, self.number(scope, *bounds))),
            (1, lambda: binary(self.index(scope, 1), symbol, self.index(scope, 1))),
            (1, lambda: binary(self.index(scope, 1), symbol, self.uniform(scope))),
            (1, lambda: self.uniform_condition(scope)),
            (scope.place and 2, on_edge),
            (depth and 2, logical),
            (depth and 0.3, lambda: t.Apply(t.INT, "(!{})", (self.condition(scope, 0),))),
        )

    def uniform_condition(self, scope):
        remainder = binary(self.uniform(scope), "%", self.rng.choice((2, 3, 5)))
        return binary(remainder, self.rng.choice(("==", "!=", "!=")), self.rng.choice((0, 1)))

    def input(self, type):
        """A buffer that is only read."""
        same = [each for each in self.inputs if each.type.target == type]
        if same and (self.crowded() or self.chance(0.7)):
            return self.rng.choice(same)
        space = "constant" if self.chance(0.05) and type in t.INTEGERS[:2] else "global"
        self.inputs.append(self.buffer(type, "in", space))
        return self.inputs[-1]

    def load(self, scope, type):
        pointer, place = self.input(type), scope.place
        if pointer.type.space == "constant":  # Short, as constant memory is scarce.
            return element(pointer, below(self.index(scope), 200))
        index, last = place.index, binary(place.total, "-", 1)

        def stencil():
            at = None
            for id, size in reversed(list(zip(place.ids, place.sizes, strict=True))):
                near = self.nudged(scope, id, binary(size, "-", 1))
                at = binary(binary(at, "*", size), "+", near) if at else near
            return element(pointer, at)

        def guarded():
            step = self.rng.choice((1, 2, place.sizes[0]))
            if self.chance(0.5):
                inside, at = binary(index, ">=", step), binary(index, "-", step)
            else:
                at = binary(index, "+", step)
                inside = binary(at, "<", place.total)
            return t.Choice(type, inside, element(pointer, at), self.literal(type))

        def either():
            other = self.input(type)
            if other.type != pointer.type:
                return element(pointer, index)
            return element(t.Choice(pointer.type, self.condition(scope, 0), pointer, other), index)

        def interleaved():
            stride = self.rng.choice((2, 3, 4, 8))
            at = binary(binary(index, "*", stride), "+", self.rng.randrange(stride))
            return element(pointer, at)

        return self.pick(
            (4, lambda: element(pointer, index)),
            (1, lambda: element(pointer, binary(last, "-", index))),
            (5, lambda: element(pointer, self.index(scope))),
            (1, lambda: element(pointer, self.uniform(scope))),
            (1, lambda: element(pointer, below(self.value(scope, t.UINT, 0), 97))),
            (2, interleaved),
            (2, stencil),
            (2, guarded),
            (0.7, either),
        )

    def array_element(self, scope, pointer, length):
        if isinstance(length, int):
            target = pointer.type.target
            if target in t.INTEGERS and self.chance(0.15):
                byte = below(self.index(scope), length * target.bits // 8)
                return t.Byte(t.UCHAR, pointer, byte)
            if self.chance(0.2):
                return element(pointer, t.Constant(t.INT, self.rng.randrange(length)))
        index = self.pick(
            (3, lambda: self.index(scope)),
            (1, lambda: self.uniform(scope)),
            (1, lambda: self.value(scope, t.UINT, 0)),
        )
        return element(pointer, below(index, length))

    def member(self, whole):
        position = self.rng.randrange(len(whole.type.members))
        return t.Member(whole.type.members[position], whole, position)

    def adapt(self, value, type):
        """`value` or a part of it, as a `type`."""
        if value.type == type or (value.type in t.VECTORS and type in t.VECTORS):
            return cast(type, value)
        if isinstance(value.type, t.Aggregate):
            return self.adapt(self.member(value), type)
        if isinstance(type, t.Aggregate):
            members = list(self.literal(type).members)
            for position in self.rng.sample(range(len(members)), 2):
                members[position] = cast(type.members[position], value)
            return t.Compose(type, tuple(members))
        return cast(type, value)

    def literal(self, type):
        if isinstance(type, t.Aggregate):
            return t.Compose(type, tuple(map(self.literal, type.members)))
        return t.Constant(type, random_value(self.rng, type))

    def leaf(self, scope, type):
        same = [each for each in scope.values if each.type == type]
        scalar = isinstance(type, t.Scalar)
        fresh = scope.place and scalar and not self.crowded()
        loaded = self.rng.choice(self.inputs).type.target if self.inputs else type
        loaded = loaded if self.crowded() or self.chance(0.3) else type
        value = self.pick(
            (same and 6, lambda: self.rng.choice(same)),
            (3, lambda: self.rng.choice((scope.checksum, *scope.values))),
            (1, lambda: self.literal(type)),
            (2, lambda: self.index(scope, 1)),
            (fresh and 0.4, lambda: self.argument(type, random_value(self.rng, type))),
            (scope.place and 4, lambda: self.load(scope, loaded)),
            (scope.owned and 2, lambda: self.rng.choice(scope.owned)),
            (
                scope.arrays and 5,
                lambda: self.array_element(scope, *self.rng.choice(scope.arrays)[:2]),
            ),
        )
        return self.adapt(value, type)

    def value(self, scope, type, depth=2):
        if depth == 0 or self.chance(0.15):
            return self.leaf(scope, type)

        def operand(type=type):
            return self.value(scope, type, self.rng.randrange(depth))

        def select():
            return t.Apply(type, "select({}, {}, {} < {})", tuple(operand() for _ in range(4)))

        def swizzle():
            return t.Swizzle(type, operand(), tuple(self.rng.choices(range(4), k=4)))

        def reinterpret():
            result, spelling, *types = self.rng.choice(_MIXED_OPERATIONS)
            return self.adapt(t.Apply(result, spelling, tuple(map(operand, types))), type)

        aggregate, vector = isinstance(type, t.Aggregate), type in t.VECTORS
        arithmetic = self.real_arithmetic if t.lane_of(type).real else self.integer_arithmetic
        return self.pick(
            (type not in t.STRUCTURES and 8, lambda: arithmetic(type, operand)),
            (1, lambda: t.Choice(type, self.condition(scope, 0), operand(), operand())),
            (1, lambda: self.adapt(operand(self.rng.choice(DATA)), type)),
            (not aggregate and 0.3, lambda: cast(type, self.condition(scope, 0))),
            (aggregate and 2, lambda: t.Compose(type, tuple(map(operand, type.members)))),
            (0.5, reinterpret),
            (vector and 1, swizzle),
            (vector and 0.5, select),
        )

    def splat(self, type, value):
        lane = t.Constant(t.lane_of(type), value)
        return t.Compose(type, (lane,) * 4) if type in t.VECTORS else lane

    def real_arithmetic(self, type, operand):
        def divide():
            divisor = binary(call("fabs", operand()), "+", self.splat(type, 0.5))
            return binary(operand(), "/", divisor)

        unary = ("(-{})", "fabs({})", "floor({})", "rint({})", "sqrt(fabs({}))")
        return self.pick(
            (8, lambda: binary(operand(), self.rng.choice("+-*"), operand())),
            (1, divide),
            (1, lambda: call(self.rng.choice(("fmin", "fmax")), operand(), operand())),
            (2, lambda: t.Apply(type, self.rng.choice(unary), (operand(),))),
        )

    def integer_arithmetic(self, type, operand):
        lane = t.lane_of(type)
        promoted = type if lane.bits >= 32 else t.INT
        unsigned = t.UINT4 if type in t.VECTORS else t.ULONG if lane.bits == 64 else t.UINT

        def operate(working, *symbols):
            symbol = self.rng.choice(symbols)
            return cast(type, binary(cast(working, operand()), symbol, operand()))

        def divide():
            divisor = self.splat(promoted, self.rng.choice((2, 3, 7, 10, 16)))
            if self.chance(0.5):
                masked = binary(cast(promoted, operand()), "&", self.splat(promoted, 63))
                divisor = binary(masked, "+", self.splat(promoted, 1))
            return cast(type, binary(cast(promoted, operand()), self.rng.choice("/%"), divisor))

        functions = ("min", "max", "min", "max", "add_sat", "sub_sat", "mul_hi", "hadd", "rotate")
        return self.pick(
            (7, lambda: operate(unsigned, "+", "+", "-", "*", "*", "<<")),
            (3, lambda: operate(promoted, "&", "|", "^", "^", ">>")),
            (1, divide),
            (2, lambda: call(self.rng.choice(functions), operand(), operand())),
            (0.4, lambda: call(self.rng.choice(("popcount", "clz")), operand())),
        )
