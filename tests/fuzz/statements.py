"""Grows the statements that a work-item runs on its own, however divergently."""

from dataclasses import replace

from fuzz import tree as t
from fuzz.arithmetic import ATOMICS
from fuzz.expressions import (
    DATA,
    NUMBERS,
    STORED,
    Expressions,
    Scope,
    below,
    binary,
    cast,
    constant,
    element,
    join,
)

BREAK, CONTINUE = t.Jump("break"), t.Jump("continue")
DEEPEST = 3


def increment(variable, symbol="+", step=1):
    return t.Assign(variable, binary(variable, symbol, step))


def fold(scope, value):
    """Statements that make the checksum depend on `value`."""
    if isinstance(value.type, t.Aggregate):
        members = (t.Member(type, value, n) for n, type in enumerate(value.type.members))
        return [statement for member in members for statement in fold(scope, member)]
    if value.type.real:
        value = cast(t.INT, binary(value, "*", 4096))
    elif value.type.bits == 64:
        value = binary(value, "^", binary(value, ">>", 32))
    return [t.Assign(scope.checksum, binary(binary(scope.checksum, "*", 31), "+", value))]


class Statements(Expressions):
    def __init__(self, rng, items):
        super().__init__(rng)
        self.items = items  # Work-items that get past the kernel's guard.
        self.functions = []
        self.budget = 0  # Statements still to come; blocks are cut short once it is spent.

    def block(self, scope, length=None):
        statements, inner = [], replace(scope, depth=scope.depth + 1)
        for _ in range(length or self.rng.randint(1, 3)):
            self.budget -= 1
            inner = self.extend(statements, inner)
            if self.budget <= 0:
                break
        return (*statements, *self.leave(scope, inner))

    def leave(self, outer, inner):
        """Observes the variables that are about to go out of scope."""
        ending = list(inner.values[len(outer.values) :])
        ending += [self.array_element(inner, *a[:2]) for a in inner.arrays[len(outer.arrays) :]]
        parts = [self.member(v) if isinstance(v.type, t.Aggregate) else v for v in ending]
        return [statement for part in parts for statement in fold(inner, part)]

    def extend(self, statements, scope):
        """Appends a statement or a few, and returns the scope after them."""
        if self.chance(0.2):
            declare = self.pick(
                (4, lambda: self.declaration),
                (2, lambda: self.private_array),
                (scope.arrays and 3, lambda: self.either_array),
                (1, lambda: self.quotient),
                (scope.place and 1.5, lambda: self.invocation),
            )
            new, scope = declare(scope)
        else:
            nests = scope.depth <= DEEPEST and self.budget > 0
            new = self.pick(
                (5, lambda: self.assignment),
                (1, lambda: self.observation),
                (scope.owned and 2, lambda: self.owned_store),
                (scope.counters and 4, lambda: self.local_atomic),
                (scope.exits and 2.5, lambda: self.exit),
                (scope.labels and 4, lambda: self.goto),
                (nests and 3, lambda: self.branch),
                (nests and 3, lambda: self.loop),
                (nests and 0.8, lambda: self.switch),
                (nests and 0.5, lambda: self.labels),
                (scope.place and 3, lambda: self.idiom()),
            )(scope)
        statements += new
        return scope

    def declaration(self, scope):
        variable = self.variable(self.rng.choice(STORED), "v")
        return [t.Declare(variable, self.value(scope, variable.type))], scope.plus(values=variable)

    def private_array(self, scope):
        type, length = self.rng.choice(STORED), self.rng.choice((2, 3, 4, 5, 8, 13, 70))
        pointer = self.variable(t.Pointer("private", type), "array")
        values = tuple(self.value(scope, type, 0) for _ in range(self.rng.randint(1, 2)))
        scope = scope.plus(arrays=(pointer, length, True))
        place = self.array_element(scope, pointer, length)
        fill = t.Assign(place, self.value(scope, place.type, 1))
        return [t.Array(pointer, length, values), fill], scope

    def either_array(self, scope):
        """A pointer to an array in scope or to a new private one, as each work-item decides."""
        first, length, writable = self.rng.choice(scope.arrays)
        type, length = first.type.target, length if isinstance(length, int) else 1
        second = self.variable(t.Pointer("private", type), "array")
        space = "private" if first.type == second.type and self.chance(0.7) else "generic"
        pointer = self.variable(t.Pointer(space, type), "p")
        sides = (cast(pointer.type, each) for each in (first, second))
        choice = t.Choice(pointer.type, self.condition(scope, 0), *sides)
        array = t.Array(second, length, (self.value(scope, type, 0),))
        scope = scope.plus(arrays=(second, length, True)).plus(arrays=(pointer, length, writable))
        return [array, t.Declare(pointer, choice)], scope

    def quotient(self, scope):
        """A divisor that is often 0 or -1, tested before the division or only after it."""
        type = self.rng.choice(t.INTEGERS[4:])
        divisor, result = self.variable(type, "d"), self.variable(type, "q")
        small = binary(cast(type, below(self.value(scope, t.UINT, 0), 5)), "-", int(type.signed))
        division = binary(self.leaf(scope, type), self.rng.choice("/%"), divisor)
        bad, instead = binary(divisor, "<=", 0), self.literal(type)
        if self.chance(0.5):
            rest = [t.Declare(result, t.Choice(type, bad, instead, division))]
        else:
            rest = [t.Declare(result, division), t.If(bad, (t.Assign(result, instead),))]
        return [t.Declare(divisor, small), *rest], scope.plus(values=result)

    def invocation(self, scope):
        private = [each for each in scope.arrays if each[0].type.space == "private"]
        plain = [each for each in self.functions if each.name.startswith("pure")]
        array = self.rng.choice(private) if private and self.chance(0.7) else None
        reuse = plain and not array and self.chance(0.6)
        function = self.rng.choice(plain) if reuse else self.function(array)
        arguments = [self.value(scope, t.UINT, 0), self.index(scope, 1)]
        arguments += [self.value(scope, function.parameters[2].type, 1)]
        arguments += [array[0]] if array else []
        result = self.variable(function.result, "r")
        return [t.Invoke(result, function.name, tuple(arguments))], scope.plus(values=result)

    def function(self, array):
        result = self.rng.choice(STORED)
        types = (t.UINT, self.index_type, self.rng.choice(STORED))
        parameters = checksum, index, value = [self.variable(type, "p") for type in types]
        scope = Scope(checksum, values=(value,), indices=(index,), uniforms=(constant(index, 3),))
        if array:
            parameters = [*parameters, self.variable(array[0].type, "p")]
            scope = scope.plus(arrays=(parameters[-1], array[1], True))
        early = t.Return(self.value(scope, result, 1))
        body = self.block(replace(scope, exits=(early,), depth=1))
        body += (*fold(scope, value)[:1], t.Return(self.adapt(checksum, result)))
        name = f"{'helper' if array else 'pure'}{next(self.serial)}"
        self.functions.append(t.Function(name, result, tuple(parameters), body))
        return self.functions[-1]

    def combine(self, left, symbol, right):
        """Real numbers combine by `symbol`, and integers by any operation."""
        if t.lane_of(left.type).real:
            return binary(left, symbol, right)
        operands = iter((left, right))
        return self.integer_arithmetic(left.type, lambda: next(operands))

    def store(self, scope, place):
        if isinstance(place.type, t.Aggregate) and self.chance(0.4):
            place = self.member(place)
        value = self.value(scope, place.type)
        if self.chance(0.4) and place.type not in t.STRUCTURES:  # Accumulate.
            value = self.combine(place, "+", value)
        return [t.Assign(place, value)]

    def assignment(self, scope):
        writable = [each[:2] for each in scope.arrays if each[2]]
        if writable and self.chance(0.5):
            return self.store(scope, self.array_element(scope, *self.rng.choice(writable)))
        return self.store(scope, self.rng.choice(scope.values))

    def observation(self, scope):
        return fold(scope, self.value(scope, self.rng.choice(NUMBERS)))

    def owned_store(self, scope):
        return self.store(scope, self.rng.choice(scope.owned))

    def atomic(self, scope, pointer, length, operation):
        index = self.pick(
            (1, lambda: t.Constant(t.UINT, 0)),
            (2, lambda: below(self.index(scope), length)),
            (2, lambda: below(self.value(scope, t.UINT, 0), length)),
        )
        if operation == "ticket":
            index = binary(binary(index, "/", 2), "*", 2)
        value = self.value(scope, pointer.type.target, 1)
        return [t.Atomic(operation, element(pointer, index), value)]

    def atomic_operation(self):
        return self.rng.choice((*ATOMICS, "add", "add", "ticket", "ticket"))

    def local_atomic(self, scope):
        return self.atomic(scope, *self.rng.choice(scope.counters))

    def exit(self, scope):
        exit = self.rng.choice(scope.exits)
        condition, before = self.condition(scope), ()
        if isinstance(exit, t.Return) and scope.place:  # Rarely, so that what follows still runs.
            condition = join("&&", condition, binary(below(self.index(scope), 3), "==", 1))
            before = (t.Assign(scope.owned[0], scope.checksum),)
        elif self.chance(0.4):
            before = tuple(self.assignment(scope))
        return [t.If(condition, (*before, exit))]

    def goto(self, scope):
        label, fuel = self.rng.choice(scope.labels)
        condition = join("&&", binary(fuel, ">", 0), self.condition(scope, 0))
        return [t.If(condition, (increment(fuel, "-"), t.Jump(label)))]

    def labels(self, scope):
        """Jumps go forwards and back, so that loops may have several entries."""
        fuel = self.variable(t.INT, "fuel")
        names = [f"label{next(self.serial)}" for _ in range(self.rng.randint(2, 3))]
        inner = replace(scope, labels=scope.labels + tuple((name, fuel) for name in names))
        arms = tuple(t.Arm(name, (*self.block(inner, 1), *self.goto(inner))) for name in names)
        return [t.Declare(fuel, constant(fuel, self.rng.randint(1, 4))), t.Labels(arms)]

    def branch(self, scope):
        condition, then = self.condition(scope), self.block(scope)
        return [t.If(condition, then, self.block(scope) if self.chance(0.4) else ())]

    def counted(self, counter, trips, body):
        """A loop in one of several forms, in which `counter` is never negative."""
        if self.chance(0.2):
            start, test, step = trips, binary(counter, ">", 0), increment(counter, "-")
        else:
            start, test = constant(counter, 0), binary(counter, "<", trips)
            step = increment(counter, "+", self.rng.choice((1, 1, 1, 2)))
            if self.chance(0.2):
                return [t.Declare(counter, start), t.Loop(test, None, (step, *body))]
        return [t.Declare(counter, cast(counter.type, start)), t.Loop(test, step, body)]

    def shifted(self, scope, counter, trips, body):
        """A loop that starts at an index: over a window, or in strides up to a common limit."""
        start, symbol = self.variable(counter.type, "from"), self.rng.choice(("<", "<="))
        if self.chance(0.5):
            step, end = 1, binary(start, "+", trips)
            symbol = self.rng.choice((symbol, symbol, "!="))
        else:
            step, end = self.rng.choice((128, 512)), self.number(scope, 200, 256, 300, 700)
        loop = t.Loop(binary(counter, symbol, end), increment(counter, "+", step), body)
        first = cast(start.type, self.index(scope, 1))
        return [t.Declare(start, first), t.Declare(counter, start), loop]

    def loop(self, scope):
        counter = self.variable(self.rng.choice((t.INT, self.index_type)), "i")
        trips = self.pick(
            (3, lambda: self.number(scope, 1, 2, 3, 4, 5)),
            (1, lambda: below(self.uniform(scope), 4)),
            (2, lambda: below(self.index(scope), 5)),
            (2, lambda: below(self.value(scope, t.UINT, 0), 5)),
        )
        limit = self.variable(counter.type, "trips")
        returns = tuple(each for each in scope.exits if isinstance(each, t.Return))
        inner = replace(scope.plus(indices=counter), exits=(*returns, BREAK, BREAK, CONTINUE))
        parts = counter, limit, self.block(inner)
        loop = self.shifted(scope, *parts) if self.chance(0.25) else self.counted(*parts)
        after = fold(scope, counter) if self.chance(0.3) else []
        return [t.Declare(limit, cast(limit.type, trips)), *loop, *after]

    def switch(self, scope):
        value = self.pick(
            (2, lambda: self.index(scope)),
            (1, lambda: self.uniform(scope)),
            (2, lambda: self.value(scope, t.UINT, 1)),
        )
        labels = self.rng.sample((0, 1, 2, 3, 4, "default"), self.rng.randint(2, 4))
        inner = scope.plus(exits=BREAK)
        arms = (t.Arm(each, self.block(inner, 1) + (BREAK,) * self.chance(0.7)) for each in labels)
        return [t.Switch(below(value, 5), tuple(arms))]

    def idiom(self):
        """One of the patterns that real kernels are made of, and that passes look for."""
        return self.rng.choice(
            (
                self.previous_element,
                self.stencil,
                self.row_by_column,
                self.row_walk,
                self.pointer_walk,
                self.grid_stride,
                self.uniform_store,
                self.global_atomic,
                self.bounded_store,
                self.search,
                self.far_taps,
                self.real_atomic,
            )
        )

    def accumulate(self, scope, value):
        total = self.rng.choice(scope.values)
        if total.type == value.type and t.lane_of(value.type).real and value.type in DATA:
            return [increment(total, "+", value)]
        return fold(scope, self.member(value) if isinstance(value.type, t.Aggregate) else value)

    def global_input(self, scope):
        type = self.rng.choice([each.type for each in scope.values if each.type in DATA])
        pointer = self.input(type)
        return pointer if pointer.type.space == "global" else self.buffer(type, "in")

    def previous_element(self, scope):
        """The index wraps in the lanes that the test switches off."""
        before, step = self.variable(t.UINT, "j"), self.rng.choice((1, 1, 3, 20))
        index = cast(t.UINT, scope.place.index)
        if self.chance(0.5):
            body = self.accumulate(scope, element(self.global_input(scope), before))
        else:
            body = self.store(scope, element(self.buffer(self.rng.choice(DATA), "out"), before))
        test = binary(index, ">=", step) if self.chance(0.7) else binary(before, "<", 1 << 20)
        return [t.Declare(before, binary(index, "-", step)), t.If(test, tuple(body))]

    def stencil(self, scope):
        place, pointer = scope.place, self.global_input(scope)
        tests, body = [], []
        for id, size, step in zip(place.ids, place.sizes, (1, place.sizes[0]), strict=False):
            tests += [binary(id, ">", 0), binary(id, "<", binary(size, "-", 1))]
            for symbol in "-+":
                body += self.accumulate(scope, element(pointer, binary(place.index, symbol, step)))
        return [t.If(join("&&", *tests), tuple(body))]

    def row_by_column(self, scope):
        place, k = scope.place, self.variable(self.index_type, "i")
        inner, rows = self.number(scope, 1, 3, 4, 9), self.global_input(scope)
        type = rows.type.target
        left = element(rows, binary(binary(place.ids[-1], "*", inner), "+", k))
        column = binary(binary(k, "*", place.sizes[0]), "+", place.ids[0])
        right = element(self.buffer(type, "in"), column)
        term = self.combine(left, "*", right)
        return self.counted(k, inner, tuple(self.accumulate(scope, term)))

    def row_walk(self, scope):
        """Each work-item reads, and perhaps writes, a row of its own."""
        k, source = self.variable(self.index_type, "i"), self.global_input(scope)
        length = self.rng.choice((8, 11, 16, 19, 35) if self.items < 400 else (8, 9))
        pitch = self.number(scope, length, length, length + 5)
        at = binary(binary(scope.place.index, "*", pitch), "+", k)
        body = self.accumulate(scope, element(source, at))
        if self.chance(0.4):
            target = element(self.buffer(source.type.target, "out"), at)
            body += [t.Assign(target, self.combine(target, "+", element(source, at)))]
        return self.counted(k, self.number(scope, length), tuple(body))

    def pointer_walk(self, scope):
        start, k = self.global_input(scope), self.variable(t.INT, "i")
        pointer = self.variable(start.type, "p")
        step = self.pick((2, lambda: self.number(scope, 1, 7)), (1, lambda: self.index(scope, 1)))
        body = self.accumulate(scope, element(pointer, constant(k, 0)))
        body += [t.Assign(pointer, t.Offset(start.type, pointer, step))]
        trips = below(self.index(scope), 4) if self.chance(0.5) else constant(k, 3)
        first = t.Declare(pointer, t.Offset(start.type, start, self.index(scope, 1)))
        return [first, *self.counted(k, trips, tuple(body))]

    def grid_stride(self, scope):
        place, j = scope.place, self.variable(self.index_type, "j")
        end = self.argument(self.index_type, self.rng.randint(1, 3 * self.items))
        target = element(self.buffer(self.rng.choice(DATA), "out"), j)
        body = self.store(scope.plus(indices=j), target)
        loop = t.Loop(binary(j, "<", end), increment(j, "+", place.total), tuple(body))
        return [t.Declare(j, place.index), loop]

    def uniform_store(self, scope):
        """One work-item stores its own value, or any number store the same one."""
        type = self.rng.choice(DATA)
        place = element(self.buffer(type, "out"), self.number(scope, 0, 0, 3))
        if self.chance(0.5):
            return [t.If(self.condition(scope), (t.Assign(place, self.literal(type)),))]
        chosen = self.number(scope, 0, self.items - 1, self.rng.randrange(self.items))
        return [t.If(binary(scope.place.index, "==", chosen), tuple(self.store(scope, place)))]

    def global_atomic(self, scope):
        pointer = self.buffer(self.rng.choice((t.INT, t.UINT)), "counts")
        return self.atomic(scope, pointer, self.rng.choice((2, 6, 40)), self.atomic_operation())

    def bounded_store(self, scope):
        end = self.argument(self.index_type, self.rng.randint(0, self.items))
        place = element(self.buffer(self.rng.choice(STORED), "out"), scope.place.index)
        return [t.If(binary(scope.place.index, "<", end), tuple(self.store(scope, place)))]

    def search(self, scope):
        """One way out of the loop does a little work, and then joins the other."""
        k, found = self.variable(t.INT, "i"), self.variable(t.INT, "found")
        item = element(self.input(t.UCHAR), below(binary(self.index(scope, 1), "+", k), 200))
        stop = t.If(binary(item, ">", 150), (t.Assign(found, binary(k, "*", 3)), BREAK))
        trips = cast(t.INT, below(self.index(scope), 9))
        loop = self.counted(k, trips, (stop,))
        return [t.Declare(found, constant(found, -1)), *loop, *fold(scope, found)]

    def far_taps(self, scope):
        """A test for the edge, on a sum whose terms a loop moves by different amounts."""
        k, at = self.variable(t.INT, "i"), self.variable(t.INT, "at")
        body = [t.Declare(at, binary(k, "*", self.rng.choice((1, 30, 40))))]
        for _ in range(self.rng.randint(0, 5)):
            term = below(self.rng.choice((k, self.uniform(scope))), self.rng.choice((3, 7, 40)))
            body += [increment(at, "+", term), *fold(scope, at)]
        body.append(increment(at, "+", binary(cast(t.INT, scope.place.ids[0]), "*", 8)))
        tap = self.accumulate(scope, element(self.global_input(scope), at))
        body.append(t.If(binary(at, "<", self.rng.choice((500, 1000, 2000))), tuple(tap)))
        trips = cast(t.INT, below(element(self.input(t.UCHAR), constant(k, 0)), 4))
        return self.counted(k, trips, tuple(body))

    def real_atomic(self, scope):
        """All add the same number, so their order does not show."""
        place = element(self.buffer(t.FLOAT, "counts"), below(self.index(scope), 6))
        return [t.Atomic("retry", place, self.literal(t.FLOAT))]
