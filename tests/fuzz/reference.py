"""Evaluates a tree. Each work-item is a generator that yields at barriers and collectives.

A node becomes a closure over a frame: a dictionary of the work-item's variables, its ids, and its
stamp. A statement returns None, or the target of the jump that left it.
"""

from itertools import product

from under_test import SUB_GROUP_SIZE

from fuzz import memory
from fuzz import tree as t
from fuzz.arithmetic import (
    ATOMICS,
    COLLECTIVES,
    OPERATIONS,
    Undefined,
    Unspecified,
    conversion,
    wrapping,
)

STEP_LIMIT = 100_000
STAMP, RESULT, OFFER = "<stamp>", "<result>", "<offer>"


def evaluate(kernel):
    """Runs the kernel, and returns its buffers by seed. Raises Undefined."""
    body = _Statements(kernel.functions).block(kernel.body)
    buffers, arguments = {}, {}
    local_arrays = {
        each.variable.name: each.count
        for each in kernel.body
        if isinstance(each, t.Array) and each.variable.type.space == "local"
    }
    for parameter in kernel.parameters:
        type, name, value = parameter.variable.type, parameter.variable.name, parameter.value
        if not isinstance(type, t.Pointer):
            arguments[name] = value
        elif type.space == "local":
            local_arrays[name] = value
        else:
            if value not in buffers:
                buffers[value] = memory.buffer(type.target, value)
            arguments[name] = (buffers[value], 0)
    for number, items in enumerate(_groups(kernel.grid)):
        shared = {name: (memory.Shared(count), 0) for name, count in local_arrays.items()}
        _run_group(body, number, [arguments | shared | ids for ids in items])
    return buffers


def _groups(grid):
    """For each group, the answers of the work-item functions in each of its work-items."""
    group = grid.group or grid.size  # A kernel without a local size must not ask about groups.
    counts = [-(-size // width) for size, width in zip(grid.size, group, strict=True)]
    for place in product(*map(range, counts)):
        starts = [index * width for index, width in zip(place, group, strict=True)]
        sizes = [min(g, size - s) for g, size, s in zip(group, grid.size, starts, strict=True)]
        common = {"get_global_size": grid.size, "get_global_offset": grid.offset}
        if grid.group:
            common |= {"get_group_id": place, "get_local_size": sizes, "get_num_groups": counts}
        firsts = list(map(int.__add__, starts, grid.offset))
        members = (ids[::-1] for ids in product(*map(range, sizes[::-1])))
        yield [
            {**common, "get_local_id": ids, "get_global_id": list(map(int.__add__, firsts, ids))}
            for ids in members
        ]


def _run_group(body, number, frames):
    items = [body(frame) for frame in frames]
    for frame in frames:
        frame[STAMP] = [None]  # In a list, so that the frames of called functions share it.
    epoch = 0
    while True:
        stops = set()
        for index, (frame, item) in enumerate(zip(frames, items, strict=True)):
            frame[STAMP][0] = (number, epoch, index)
            stops.add(next(item, None))
        if len(stops) > 1:
            raise Undefined("divergent barrier")
        if (stop := stops.pop()) is None:
            return
        if isinstance(stop[0], t.Barrier):
            epoch += 1
        else:
            _combine(stop[0], frames)


def _combine(collective, frames):
    size = SUB_GROUP_SIZE if collective.name.startswith("sub") else len(frames)
    fit = wrapping(collective.result.type)
    for start in range(0, len(frames), size):
        if active := [each for each in frames[start : start + size] if each[OFFER] is not None]:
            results = COLLECTIVES[collective.name]([frame[OFFER] for frame in active])
            for frame, result in zip(active, results, strict=True):
                frame[collective.result.name] = fit(result)


def _expression(expression):
    match expression:
        case t.Constant(type, value):
            value = wrapping(type)(value)
            return lambda frame: value
        case t.Variable(_, name):

            def variable(frame):
                if (value := frame.get(name)) is None:
                    raise Undefined("no value")
                return value

            return variable
        case t.Query(_, name, dimension):
            return lambda frame: frame[name][dimension]
        case t.Apply(type, spelling, operands):
            return _call(type, OPERATIONS[spelling](t.lane_of(type)), operands)
        case t.Cast(t.Pointer(), value):
            return _expression(value)
        case t.Cast(type, value):
            return _call(type, conversion(t.lane_of(value.type), t.lane_of(type)), [value])
        case t.Choice(_, condition, then, otherwise):
            test, first, second = map(_expression, (condition, then, otherwise))
            return lambda frame: first(frame) if test(frame) else second(frame)
        case t.Logical(_, operator, left, right):
            first, second = _expression(left), _expression(right)
            if operator == "&&":
                return lambda frame: bool(first(frame) and second(frame))
            return lambda frame: bool(first(frame) or second(frame))
        case t.Compose(_, members):
            parts = list(map(_expression, members))
            return lambda frame: tuple([part(frame) for part in parts])
        case t.Member(_, whole, position):
            source = _expression(whole)
            return lambda frame: source(frame)[position]
        case t.Swizzle(_, whole, positions):
            source = _expression(whole)
            return lambda frame: tuple(map(source(frame).__getitem__, positions))
        case t.Offset():
            return _address(expression)
        case t.Element():
            address = _address(expression)

            def element(frame):
                array, index = address(frame)
                return array.read(index, frame[STAMP][0])

            return element
        case t.Byte():
            locate = _byte_address(expression)

            def byte(frame):
                array, index, shift = locate(frame)
                return array.read(index, frame[STAMP][0]) >> shift & 0xFF

            return byte
    raise TypeError(expression)


def _call(type, function, operands):
    parts = list(map(_expression, operands))
    if isinstance(type, t.Aggregate):
        return lambda frame: tuple(map(function, *[part(frame) for part in parts]))
    match parts:  # The common counts are spelt out for speed.
        case [only]:
            return lambda frame: function(only(frame))
        case [left, right]:
            return lambda frame: function(left(frame), right(frame))
    return lambda frame: function(*[part(frame) for part in parts])


def _address(place):
    pointer, index = _expression(place.pointer), _expression(place.index)

    def address(frame):
        array, start = pointer(frame)
        return array, start + index(frame)

    return address


def _byte_address(place):
    pointer, index = _expression(place.pointer), _expression(place.index)
    size = place.pointer.type.target.bits // 8

    def locate(frame):
        array, start = pointer(frame)
        element, byte = divmod(index(frame), size)
        return array, start + element, 8 * byte

    return locate


def _store(place):
    """The function that stores a value in `place`."""
    match place:
        case t.Variable(_, name):
            return lambda frame, value: frame.__setitem__(name, value)
        case t.Element():
            address = _address(place)

            def store(frame, value):
                array, index = address(frame)
                array.write(index, value, frame[STAMP][0])

        case t.Member(_, whole, position):
            load, store_whole = _expression(whole), _store(whole)

            def store(frame, value):
                old = load(frame)
                store_whole(frame, (*old[:position], value, *old[position + 1 :]))

        case t.Byte(_, pointer):
            locate, fit = _byte_address(place), wrapping(pointer.type.target)

            def store(frame, value):
                array, index, shift = locate(frame)
                rest = array.read(index, frame[STAMP][0]) & ~(0xFF << shift)
                array.write(index, fit(rest | value << shift), frame[STAMP][0])

        case _:
            raise Undefined("not a place")
    return store


class _Statements:
    """Simple statements become functions, and those that hold blocks become generator functions."""

    def __init__(self, functions):
        self.steps = 0
        self.functions = {each.name: (each.parameters, self.block(each.body)) for each in functions}

    def block(self, statements):
        parts = [(self.simple(each), self.compound(each)) for each in statements]

        def run(frame):
            self.steps += len(parts) + 1
            if self.steps > STEP_LIMIT:
                raise Undefined("too long")
            for simple, compound in parts:
                if jump := simple(frame) if simple else (yield from compound(frame)):
                    return jump

        return run

    def simple(self, statement):
        match statement:
            case t.Declare(variable, value):
                compute = _expression(value)
                divides = isinstance(value, t.Apply) and value.spelling[4] in "/%"

                def run(frame):
                    try:
                        frame[variable.name] = compute(frame)
                    except Unspecified:
                        if not divides:
                            raise
                        frame[variable.name] = None

            case t.Array(variable, count, values):
                parts = list(map(_expression, values))
                rest = [memory.zero(variable.type.target)] * (count - len(values))

                def run(frame):
                    if variable.type.space == "private":
                        cells = [part(frame) for part in parts] + rest
                        frame[variable.name] = (memory.Private(cells), 0)

            case t.Assign(place, value):
                store, compute = _store(place), _expression(value)
                return lambda frame: store(frame, compute(frame))
            case t.Atomic(operation, place, value):
                address, compute, fit = _address(place), _expression(value), wrapping(place.type)
                combine = ATOMICS["add" if operation == "ticket" else operation]

                def run(frame):
                    (array, index), stamp = address(frame), frame[STAMP][0]
                    if operation == "ticket":
                        operand = array.update("inc", index, lambda old: fit(old + 1), stamp)
                        index += 1
                    else:
                        operand = compute(frame)
                    array.update(operation, index, lambda old: fit(combine(old, operand)), stamp)

            case t.Jump(target):
                return lambda frame: target
            case t.Return(value):
                compute = _expression(value or t.Constant(t.INT, 0))

                def run(frame):
                    frame[RESULT] = compute(frame)
                    return "return"

            case _:
                return None
        return run

    def compound(self, statement):
        match statement:
            case t.If(condition, then, otherwise):
                test, first, second = _expression(condition), *map(self.block, (then, otherwise))
                return lambda frame: first(frame) if test(frame) else second(frame)
            case t.Loop(condition, step, body):
                test, once = _expression(condition), self.block(body)
                advance = self.simple(step)

                def run(frame):
                    going = not advance or test(frame)
                    while going:
                        jump = yield from once(frame)
                        if jump not in (None, "continue"):
                            return None if jump == "break" else jump
                        if advance:
                            advance(frame)
                        going = test(frame)

            case t.Switch(value, arms):
                compute, (starts, blocks) = _expression(value), self.arms(arms)

                def run(frame):
                    start = starts.get(compute(frame), starts.get("default", len(blocks)))
                    for block in blocks[start:]:
                        if jump := (yield from block(frame)):
                            return None if jump == "break" else jump

            case t.Labels(arms):
                starts, blocks = self.arms(arms)

                def run(frame):
                    position = 0
                    while position < len(blocks):
                        jump = yield from blocks[position](frame)
                        if jump and jump not in starts:
                            return jump
                        position = starts.get(jump, position + 1)

            case t.Barrier():

                def run(frame):
                    yield statement, run

            case t.Collective(_, _, value, condition):
                test, compute = _expression(condition or t.Constant(t.INT, 1)), _expression(value)

                def run(frame):
                    frame[OFFER] = compute(frame) if test(frame) else None
                    yield statement, run

            case t.Invoke(result, name, arguments):
                parts = list(map(_expression, arguments))

                def run(frame):
                    if name not in self.functions:
                        raise Undefined("no such function")
                    parameters, body = self.functions[name]
                    inner = {p.name: part(frame) for p, part in zip(parameters, parts, strict=True)}
                    inner[STAMP] = frame[STAMP]
                    if (yield from body(inner)) != "return":
                        raise Undefined("no result")
                    frame[result.name] = inner[RESULT]

            case _:
                return None
        return run

    def arms(self, arms):
        starts = {arm.label: position for position, arm in enumerate(arms)}
        return starts, [self.block(arm.body) for arm in arms]
