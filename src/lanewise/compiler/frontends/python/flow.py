"""Walks a function's blocks, and joins the variables of paths that meet.

A loop's variables are first taken to keep the types that they enter with. If the way round shows
otherwise, that is noted, and the whole kernel is translated again.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from lanewise.compiler.frontends.python import bytecode
from lanewise.compiler.frontends.python.conversions import stand_in
from lanewise.compiler.frontends.python.merging import Junction, alike, unify
from lanewise.compiler.frontends.python.values import UNSET, Array, Origin, RefusalError, Value
from lanewise.compiler.frontends.python.writer import Block, Writer
from lanewise.compiler.program import PRIVATE

Slot = str | int  # A variable's name, or a place on the stack.
State = dict[Slot, Value]
RESULT = "the result"


class Lessons:
    """What earlier passes over a kernel found that loops put in their variables."""

    def __init__(self) -> None:
        self.carried: dict[tuple[object, Slot], Value] = {}
        self.are_new = False


class Path(NamedTuple):
    block: Block  # Still open.
    state: State
    filled: frozenset[tuple[str, tuple[int, ...]]]


class _Loop(NamedTuple):
    junction: Junction
    site: object
    entered: State
    header: State
    changing: list[Slot]
    older: set[Origin]


class Flow:
    def __init__(self, out: Writer, lessons: Lessons) -> None:
        self._out, self._lessons = out, lessons
        self._waiting: dict[bytecode.Block | None, list[Path]] = {}
        self._loops: dict[bytecode.Block | None, _Loop] = {}

    def go(self, target: bytecode.Block | None, state: State) -> None:
        """Leave the open block for `target`, or with None for the caller."""
        if target:
            stack: State = {slot: value for slot, value in state.items() if isinstance(slot, int)}
            state = stack | {name: state.get(name, UNSET) for name in sorted(target.live)}
        if target in self._loops:
            self._go_round(self._loops[target], state)
        else:
            path = Path(self._out.block, state, self._out.filled)
            self._waiting.setdefault(target, []).append(path)

    def arrive(self, target: bytecode.Block | None) -> State | None:
        """Open a block where the paths to `target` meet. None if there are none."""
        out, paths = self._out, self._waiting.pop(target, [])
        if not paths:
            return None
        out.block, state, _ = paths[0]
        out.filled = frozenset.intersection(*(path.filled for path in paths))
        if len(paths) > 1:
            junction, state = Junction(out), dict(state)
            for slot in state:
                with _naming(slot):
                    state[slot] = unify([path.state[slot] for path in paths], junction.phi)
            for out.block, own, _ in paths:
                junction.enter((*state.values(),), tuple(map(own.get, state)))
            out.block = junction.block
        return self._open_loop(target, state) if target and target.loop_sets is not None else state

    def _open_loop(self, target: bytecode.Block, entered: State) -> State:
        out = self._out
        changing: list[Slot] = [slot for slot in entered if slot in (target.loop_sets or ())]
        if target.steps[-1].name == "for_iter":
            changing.append(max(slot for slot in entered if isinstance(slot, int)))
        loop = _Loop(Junction(out), out.site, entered, dict(entered), changing, set(out.wholes))
        for slot in changing:
            loop.header[slot] = self._carried(loop, slot, loop.junction.phi)
        self._enter(loop, entered)
        self._loops[target], out.block = loop, loop.junction.block
        return dict(loop.header)

    def _carried(self, loop: _Loop, slot: Slot, make: Callable[..., Value], *more: Value) -> Value:
        entered = loop.entered[slot]
        learnt = self._lessons.carried.get((loop.site, slot), entered)
        with _naming(slot):
            return unify([entered, learnt, *more], make, scalars=True, constants=True)

    def _go_round(self, loop: _Loop, state: State) -> None:
        for slot in loop.changing:
            wanted = self._carried(loop, slot, partial(stand_in, text="undef"), state[slot])
            if any(
                array.pointer.type.size == PRIVATE and not array.origins <= loop.older
                for array in _arrays(wanted)
            ):
                raise RefusalError(f"`{slot}` would keep an array that the loop then makes anew")
            if not alike(wanted, loop.header[slot]):
                self._lessons.carried[loop.site, slot] = wanted
                self._lessons.are_new = True
        if not self._lessons.are_new:
            self._enter(loop, state)

    def _enter(self, loop: _Loop, state: State) -> None:
        header, values = (tuple(each[s] for s in loop.changing) for each in (loop.header, state))
        loop.junction.enter(header, values)


def _arrays(value: Value) -> Iterator[Array]:
    if isinstance(value, Array):
        yield value
    elif isinstance(value, tuple):
        for member in value:
            yield from _arrays(member)


@contextmanager
def _naming(slot: Slot) -> Iterator[None]:
    try:
        yield
    except RefusalError as error:
        name = slot if slot == RESULT else "a value" if isinstance(slot, int) else f"`{slot}`"
        raise RefusalError(f"{name} depends on the path taken, and {error}") from None
