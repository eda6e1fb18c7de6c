"""Grows whole kernels: their ranges, their outputs, and what groups do together."""

import random
from dataclasses import replace
from itertools import count
from math import prod

from fuzz import reference
from fuzz import tree as t
from fuzz.arithmetic import COLLECTIVES, Undefined
from fuzz.expressions import (
    DATA,
    STORED,
    Place,
    Scope,
    below,
    binary,
    cast,
    constant,
    element,
    join,
)
from fuzz.statements import BREAK, CONTINUE, Statements, fold, increment

BARRIER = t.Barrier()
DEEPEST_BARRIER = 3
GROUPS = {
    1: ((1,), (3,), (7,), (8,), (16,), (17,), (32,), (48,), (64,), (100,), (128,), (256,)),
    2: ((16, 16), (8, 8), (16, 4), (32, 2), (4, 4), (5, 3), (1, 8), (20, 3), (64, 1), (2, 16)),
    3: ((4, 4, 4), (3, 2, 2), (8, 2, 3), (17, 1, 2), (1, 3, 2), (16, 4, 2)),
}


def generate(seed):
    """The seed's kernel, and its buffers after the reference has run it."""
    for attempt in count():
        kernel = grow(random.Random(f"{seed}/{attempt}"))
        try:
            return kernel, reference.evaluate(kernel)
        except Undefined:
            continue


def grow(rng):
    cooperative = rng.random() < 0.4
    dimensions = rng.choice((1, 1, 1, 2, 2, 2, 3))
    group = rng.choice(GROUPS[dimensions]) if cooperative or rng.random() < 0.7 else None
    if cooperative:
        counts = [rng.randint(1, 3 if prod(group) < 60 else 2) for _ in group]
        ragged = rng.random() < 0.25
        extent = [n * g - ragged * rng.randrange(g) for n, g in zip(counts, group, strict=True)]
    else:
        extent = _free_extent(rng, dimensions)
    size = extent
    if not cooperative and rng.random() < (0.75 if group else 0.3):
        steps = group or (rng.choice((8, 64)), 2, 1)
        size = [-(-n // step) * step for n, step in zip(extent, steps, strict=False)]
    shifts = (0, 1, 5, 64, 1000) if rng.random() < 0.25 else (0,)
    if not cooperative and dimensions == 1 and extent[0] > 128 and rng.random() < 0.4:
        size, group, shifts = [128], None, (0,)  # Each work-item strides through the rest.
    grid = t.Grid(tuple(size), group, tuple(rng.choice(shifts) for _ in size))
    return _Kernels(rng, grid, extent).kernel(cooperative)


def _free_extent(rng, dimensions):
    wide = rng.random() < 0.45  # Enough for gangs that touch no edge.
    if dimensions == 1:
        return [rng.randint(200, 700) if wide else rng.choice((rng.randint(1, 150), 64, 128))]
    if dimensions == 2 and wide:
        return [rng.choice((rng.randint(70, 150), rng.randint(70, 300), 128)), rng.randint(9, 12)]
    return [rng.randint(1, 80 if wide else 35), *(rng.randint(1, 5) for _ in range(dimensions - 1))]


def _linear(ids, sizes):
    if len(ids) == 1:
        return ids[0]
    return binary(binary(_linear(ids[1:], sizes[1:]), "*", sizes[0]), "+", ids[0])


def _product(factors):
    return binary(_product(factors[1:]), "*", factors[0]) if factors[1:] else factors[0]


class _Kernels(Statements):
    def __init__(self, rng, grid, extent):
        super().__init__(rng, prod(extent))
        self.grid, self.extent = grid, extent
        self.budget = rng.randint(3, 7) if self.items > 700 else rng.randint(5, 16)
        self.opening = []

    def named(self, prefix, value):
        self.opening.append(t.Declare(self.variable(value.type, prefix), value))
        return self.opening[-1].variable

    def queries(self, name):
        dimensions = range(len(self.extent))
        return [cast(self.index_type, t.Query(t.ULONG, name, each)) for each in dimensions]

    def kernel(self, cooperative):
        scope = self.open()
        first_statement = len(self.opening)
        scope = self.outputs(scope)
        for type in (self.rng.choice(DATA), *self.rng.choices(STORED, k=self.rng.randint(0, 2))):
            scope = scope.plus(values=self.named("v", self.value(scope, type, 1)))
        if cooperative or (self.grid.group and self.chance(0.2)):
            scope = self.open_group(scope)
        body = list(self.cooperate(scope)) if cooperative else []
        length = 1 if cooperative else self.budget
        body += self.block(replace(scope, exits=(t.Return(),)), length)
        for value in scope.values:
            if self.chance(0.5) and value.type in DATA:
                body.append(t.Assign(self.owned(scope, self.buffer(value.type, "out"))[0], value))
            else:
                body += fold(scope, value)
        body.append(t.Assign(scope.owned[0], scope.checksum))
        opening, body = self.opening[:first_statement], self.opening[first_statement:] + body
        if self.extent[0] > self.grid.size[0]:
            first, x = opening[0], scope.place.ids[0]
            step = t.Assign(x, binary(x, "+", *self.queries("get_global_size")))
            body = (first, t.Loop(binary(x, "<", self.extent[0]), step, (*opening[1:], *body)))
        else:
            body = (*opening, *self.guard(scope.place, tuple(body)))
        return t.Kernel(self.grid, tuple(self.parameters), tuple(self.functions), body)

    def open(self):
        ids = self.queries("get_global_id")
        if any(self.grid.offset):
            offsets = self.queries("get_global_offset") if self.chance(0.6) else self.grid.offset
            ids = [binary(id, "-", offset) for id, offset in zip(ids, offsets, strict=True)]
        ids = tuple(self.named(name, id) for name, id in zip("xyz", ids, strict=False))
        if tuple(self.extent) == self.grid.size and self.chance(0.5):
            sizes = tuple(self.named("size", each) for each in self.queries("get_global_size"))
        else:
            sizes = tuple(self.argument(self.index_type, each, "size") for each in self.extent)
        index, total = self.named("at", _linear(ids, sizes)), self.named("n", _product(sizes))
        checksum = self.named("sum", cast(t.UINT, index))
        uniforms = (sizes[0], self.argument(self.index_type, self.rng.randrange(6)))
        place = Place(ids, sizes, index, total)
        return Scope(checksum, place, indices=(index, *ids, ids[0]), uniforms=uniforms)

    def guard(self, place, body):
        if tuple(self.extent) == self.grid.size:
            return body
        pairs = list(zip(place.ids, place.sizes, strict=True))
        if self.chance(0.5):
            return (t.If(join("&&", *(binary(id, "<", size) for id, size in pairs)), body),)
        outside = join("||", *(binary(id, ">=", size) for id, size in pairs))
        return (t.If(outside, (t.Return(),)), *body)

    def owned(self, scope, pointer):
        """Elements of a buffer, laid out so that no two work-items share one."""
        place, index = scope.place, scope.place.index

        def interleaved():
            stride = self.rng.choice((2, 3, 4))
            first = binary(index, "*", self.number(scope, stride))
            return [binary(first, "+", n) for n in self.rng.sample(range(stride), 2)]

        indices = self.pick(
            (5, lambda: [index]),
            (1, lambda: [binary(binary(place.total, "-", 1), "-", index)]),
            (1, lambda: [_linear(place.ids[::-1], place.sizes[::-1])]),
            (1, lambda: [binary(index, "^", self.number(scope, 1, 3, 16, 21))]),
            (1, lambda: [index, binary(index, "+", place.total)]),
            (1, lambda: [binary(index, "+", self.number(scope, 1, 7, 16))]),
            (2, interleaved),
        )
        return [element(pointer, each) for each in indices]

    def outputs(self, scope):
        """The first owned element is the checksum's."""
        places = self.owned(scope, self.buffer(t.UINT, "sums"))[:1]
        if self.chance(0.7):
            type, seed = t.Pointer("global", self.rng.choice(STORED)), self.rng.getrandbits(40)
            owned = self.owned(scope, self.argument(type, seed, "both"))
            places += owned
            if self.chance(0.6):  # Through a second parameter, which is mostly the same buffer.
                twin = self.argument(type, seed + self.chance(0.3), "both")
                places += [element(twin, each.index) for each in owned]
        return replace(scope, owned=tuple(places))

    def open_group(self, scope):
        ids, sizes = self.queries("get_local_id"), self.queries("get_local_size")
        self.lid = self.named("lid", _linear(ids, sizes))
        self.members = self.named("members", _product(sizes))
        groups = _linear(self.queries("get_group_id"), self.queries("get_num_groups"))
        self.group = self.named("group", groups)
        disguised = binary(self.queries("get_global_id")[0], "-", ids[0])
        uniforms = (self.group, self.members, self.named("first", disguised), *scope.uniforms)
        return replace(scope, indices=(*scope.indices, self.lid, *ids), uniforms=uniforms)

    def shared_array(self, type, length):
        """Memory for the group, which it must fill before use."""
        kind = self.rng.random()
        if kind < 0.2:
            return self.argument(t.Pointer("local", type), length, "shared")
        if kind < 0.35:
            whole = self.buffer(type, "both")
            start = binary(self.group, "*", length)
            return self.named("shared", t.Offset(whole.type, whole, start))
        self.opening.append(t.Array(self.variable(t.Pointer("local", type), "shared"), length))
        return self.opening[-1].variable

    def cooperate(self, scope):
        types = (self.rng.choice(DATA), *self.rng.choices(STORED, k=self.rng.randint(0, 1)))
        self.shared = [self.shared_array(type, prod(self.grid.group)) for type in types]
        statements = [
            t.Assign(element(pointer, self.lid), self.value(scope, pointer.type.target, 1))
            for pointer in self.shared
        ]
        if self.chance(0.3):  # An array that lives across barriers.
            array, scope = self.private_array(scope)
            statements += array
        statements += (BARRIER, *self.together(scope, self.rng.randint(1, 3)))
        if scope.arrays:
            statements += self.leave(replace(scope, arrays=()), scope)
        for pointer in self.shared:
            other = element(pointer, binary(binary(self.members, "-", 1), "-", self.lid))
            statements += self.accumulate(scope, other)
        return statements

    def together(self, scope, length=1):
        """Statements that the whole group reaches. Its use of shared memory ends at a barrier."""
        statements, scope = [], replace(scope, depth=scope.depth + 1)
        for _ in range(length):
            nests = scope.depth < DEEPEST_BARRIER and self.budget > 0
            self.budget -= 1
            statements += self.pick(
                (4, lambda: self.phase),
                (1.5, lambda: self.tree),
                (1, lambda: self.histogram),
                (1, lambda: self.exchange),
                (1.5, lambda: self.collective),
                (1, lambda: self.alone),
                (nests and 3, lambda: self.group_loop),
                (nests and 2, lambda: self.group_branch),
                (nests and 0.5, lambda: self.group_switch),
                (nests and 0.5, lambda: self.group_labels),
                (scope.exits and 2, lambda: self.group_exit),
            )(scope)
        return tuple(statements)

    def alone(self, scope):
        return self.block(replace(scope, exits=(), labels=(), depth=max(scope.depth, 2)))

    def phase(self, scope):
        """Each shared array is either read freely, or written by each work-item in its own slot."""
        last = []
        for pointer in self.shared:
            if self.chance(0.5):
                scope = scope.plus(arrays=(pointer, self.members, False))
                last += self.accumulate(scope, self.array_element(scope, pointer, self.members))
            else:
                mirrored = binary(binary(self.members, "-", 1), "-", self.lid)
                slot = element(pointer, self.rng.choice((self.lid, self.lid, mirrored)))
                scope = scope.plus(owned=slot)
                last += self.store(scope, slot)
        return (*self.alone(scope), *last, BARRIER)

    def tree(self, scope):
        pointer, stride = self.shared[0], self.variable(self.index_type, "stride")
        partner, full = binary(self.lid, "+", stride), prod(self.grid.group)
        exact = self.grid.uniform and full.bit_count() == 1
        if self.chance(0.7):
            half = constant(stride, 1 << (full - 1).bit_length() >> 1)
            start = binary(self.members, "/", 2) if exact and self.chance(0.7) else half
            test, step = binary(stride, ">", 0), increment(stride, ">>")
            active = binary(self.lid, "<", stride)
        else:
            start, step = constant(stride, 1), increment(stride, "*", 2)
            test = binary(stride, "<", self.members)
            active = binary(binary(self.lid, "%", binary(stride, "*", 2)), "==", 0)
        if not exact:
            active = join("&&", active, binary(partner, "<", self.members))
        mine, theirs = element(pointer, self.lid), element(pointer, partner)
        combine = t.Assign(mine, self.combine(mine, "+", theirs))
        loop = t.Loop(test, step, (t.If(active, (combine,)), BARRIER))
        total = self.accumulate(scope, element(pointer, constant(stride, 0)))
        return (t.Declare(stride, start), loop, *total, BARRIER)

    def histogram(self, scope):
        length, j = self.rng.choice((2, 6, 40)), self.variable(self.index_type, "j")
        bins = self.shared_array(self.rng.choice((t.INT, t.UINT)), length)
        clear = t.Assign(element(bins, j), cast(bins.type.target, j))
        loop = t.Loop(binary(j, "<", length), increment(j, "+", self.members), (clear,))
        inner = scope.plus(counters=(bins, length, self.atomic_operation()))
        counting = (*self.alone(inner), *self.local_atomic(inner))
        result = fold(scope, element(bins, below(self.lid, length)))
        return (t.Declare(j, self.lid), loop, BARRIER, *counting, BARRIER, *result, BARRIER)

    def exchange(self, scope):
        """Barriers inside a helper function."""
        pointer = self.rng.choice(self.shared)
        type = pointer.type.target
        types = (pointer.type, type, self.index_type, t.UINT)
        parameters = array, value, mine, theirs = tuple(self.variable(each, "p") for each in types)
        body = (t.Assign(element(array, mine), value), BARRIER)
        body += (t.Assign(value, element(array, theirs)), BARRIER, t.Return(value))
        name, result = f"exchange{next(self.serial)}", self.variable(type, "r")
        self.functions.append(t.Function(name, type, parameters, body))
        partner = below(self.index(scope), self.members)
        arguments = (pointer, self.value(scope, type, 1), self.lid, partner)
        return (t.Invoke(result, name, arguments), *self.accumulate(scope, result))

    def collective(self, scope):
        name, type = self.rng.choice(list(COLLECTIVES)), self.rng.choice((t.UINT, t.UINT, t.ULONG))
        result = self.variable(type, "r")
        condition = self.condition(scope) if "non_uniform" in name else None
        collective = t.Collective(result, name, self.value(scope, type, 1), condition)
        return (t.Declare(result, constant(result, 0)), collective, *fold(scope, result))

    def agreed(self, scope):
        """An index that is the same across the group, though it may not look so."""
        lid, uniform = self.lid, self.uniform(scope)
        far = self.argument(self.index_type, prod(self.grid.group))
        index = self.pick(
            (4, lambda: uniform),
            (1, lambda: binary(uniform, "+", binary(lid, "/", far))),
            (1, lambda: binary(uniform, "+", binary(lid, "<", far))),
            (1, lambda: binary(binary(binary(uniform, "*", far), "+", lid), "/", far)),
        )
        if self.chance(0.25):
            return cast(self.index_type, element(self.buffer(t.UCHAR, "in"), index))
        return index

    def agreed_condition(self, scope):
        return binary(below(self.agreed(scope), 3), self.rng.choice(("==", "!=", "!=")), 1)

    def group_loop(self, scope):
        counter = self.variable(self.index_type, "i")
        trips = self.number(scope, 2, 3) if self.chance(0.6) else below(self.agreed(scope), 4)
        inner = replace(scope.plus(uniforms=counter), exits=(BREAK, CONTINUE))
        return self.counted(counter, trips, self.together(inner, self.rng.randint(1, 3)))

    def group_branch(self, scope):
        condition = self.agreed_condition(scope)
        if self.chance(0.15):
            return [t.If(condition, (t.Assign(scope.owned[0], scope.checksum), t.Return()))]
        then = self.together(scope)
        return [t.If(condition, then, self.together(scope) if self.chance(0.5) else ())]

    def group_switch(self, scope):
        labels = self.rng.sample((0, 1, 2, "default"), 2)
        arms = (t.Arm(each, self.together(scope) + (BREAK,) * self.chance(0.6)) for each in labels)
        return [t.Switch(below(self.agreed(scope), 3), tuple(arms))]

    def group_labels(self, scope):
        """A loop with two entries, and barriers inside."""
        fuel = self.variable(self.index_type, "fuel")
        first, second = (f"label{next(self.serial)}" for _ in range(2))
        again = t.If(binary(fuel, ">", 0), (increment(fuel, "-"), t.Jump(first)))
        arms = (
            t.Arm(f"{first}_entry", (t.If(self.agreed_condition(scope), (t.Jump(second),)),)),
            t.Arm(first, self.together(scope)),
            t.Arm(second, (*self.together(scope), again)),
        )
        return [t.Declare(fuel, self.number(scope, 1, 2)), t.Labels(arms)]

    def group_exit(self, scope):
        return [t.If(self.agreed_condition(scope), (self.rng.choice(scope.exits),))]
