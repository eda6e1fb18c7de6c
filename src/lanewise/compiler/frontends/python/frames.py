"""Runs a function's bytecode on values that stand for those of run time, and so writes its code."""

import builtins
import dis
import inspect
import operator
import sys
from copy import copy
from functools import partial
from types import CellType, FunctionType
from typing import Any

import numpy as np

from lanewise.compiler.frontends.python import arrays, bytecode, calls, iteration, routines
from lanewise.compiler.frontends.python.arithmetic import fold, operate
from lanewise.compiler.frontends.python.bytecode import NULL
from lanewise.compiler.frontends.python.conversions import convert, truth
from lanewise.compiler.frontends.python.flow import RESULT, Flow, Lessons, State
from lanewise.compiler.frontends.python.interface import Place, Site
from lanewise.compiler.frontends.python.values import (
    BOOL,
    INT,
    UNSET,
    Array,
    Cursor,
    Maybe,
    RefusalError,
    Scalar,
    Slice,
    Value,
    Zip,
    describe,
    is_constant,
    is_tuple,
)
from lanewise.compiler.frontends.python.writer import Writer

MOST_DEPTH = 32

_DEFAULTS = 1
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_UNSUPPORTED = {  # By how the names of their instructions start.
    ("load_fast_and_clear",): "comprehensions",
    ("load_build_class",): "classes",
    ("format_", "build_string", "convert_value"): "formatted strings",
    ("build_map", "build_const_key_map", "dict_"): "dictionaries",
    ("build_set", "set_"): "sets",
    ("import_",): "imports",
    ("store_global", "store_deref", "delete_"): "changes to variables or containers outside them",
    ("store_attr",): "assignments to attributes",
    ("match_",): "patterns other than literals",
}


def inline(out: Writer, lessons: Lessons, function: Any, /, *given: Value, **named: Value) -> Value:
    """Write a call of a Python function in place."""
    code = function.__code__
    if len(out.places) > MOST_DEPTH:
        raise RefusalError(f"recursion is not allowed, nor calls over {MOST_DEPTH} deep")
    try:
        bound = inspect.signature(function, follow_wrapped=False).bind(*given, **named)
    except TypeError as error:
        raise RefusalError(f"`{code.co_name}` cannot be called so: {error}") from None
    is_ours = function.__module__ == routines.__name__
    is_inner = any(code in place.code.co_consts for place in out.places)
    out.places.append(Place(code, 0, code.co_firstlineno, is_ours))
    if code.co_flags & (_SUSPENDS | inspect.CO_VARKEYWORDS):
        raise RefusalError("kernels cannot have generators, coroutines or `**` parameters")
    if not (is_ours or is_inner):  # A notebook's `%autoreload` changes functions in place.
        out.captures.take(getattr, function, "__code__")
        for name, parameter in bound.signature.parameters.items():
            if name not in bound.arguments and parameter.default is not parameter.empty:
                bound.arguments[name] = out.captures.take(_default, function, name)
    bound.apply_defaults()
    result = _Frame(out, lessons, function).run(dict(bound.arguments.items()))
    out.places.pop()  # Only now: after an error, they say where it is.
    return result


def _default(function: Any, name: str) -> object:
    code = function.__code__
    position = code.co_varnames.index(name) - code.co_argcount
    return function.__defaults__[position] if position < 0 else function.__kwdefaults__[name]


class NoReturnError(Exception):
    """Every path through a function has raised."""


class _Frame:
    """Each method that is named like a step performs it."""

    def __init__(self, out: Writer, lessons: Lessons, function: FunctionType) -> None:
        self._out, self._function = out, function
        self._flow = Flow(out, lessons)
        self._variables: State = {}
        self._stack: list[Value] = []
        self._keywords: tuple[str, ...] = ()
        self._following: list[bytecode.Block] = []

    def run(self, arguments: State) -> Value:
        out, code = self._out, self._function.__code__
        blocks, depth = bytecode.blocks_of(code), len(out.places)
        if guarded := dis.Bytecode(code).exception_entries:  # type: ignore[attr-defined]
            self._refuse_handlers(blocks, guarded[0].start)
        self._flow.go(blocks[0], arguments)
        for block in blocks:
            if block.steps:
                self._move_to(block.steps[0])
            if (state := self._flow.arrive(block)) is None:
                continue
            self._stack = [state.pop(slot) for slot in [*state] if isinstance(slot, int)]
            self._variables, self._following = state, [*block.following]
            try:
                for step in block.steps:
                    self._move_to(step)
                    if not hasattr(self, step.name):
                        raise _unsupported(step.name)
                    getattr(self, step.name)(step.argument)
            except NoReturnError:
                del out.places[depth:]
                continue
            if self._following:
                self._go(self._following[0])
        self._variables = {}
        if (state := self._flow.arrive(None)) is None:
            raise NoReturnError
        return state[RESULT]

    def _refuse_handlers(self, blocks: list[bytecode.Block], start: int) -> None:
        """From Python 3.12, comprehensions have handlers too."""
        steps = [step for block in blocks for step in block.steps]
        if not any(step.name == "load_fast_and_clear" for step in steps):
            later = (step for step in steps if step.offset >= start)
            self._move_to(min(later, key=lambda step: step.offset, default=steps[0]))
            raise RefusalError("kernels cannot have `try` or `with` statements")

    def _move_to(self, step: bytecode.Step) -> None:
        code, _, _, is_ours = self._out.places[-1]
        self._out.places[-1] = Place(code, step.offset, step.line, is_ours)

    def _go(self, target: bytecode.Block) -> None:
        self._flow.go(target, {**dict(enumerate(self._stack)), **self._variables})

    def _pop(self, count: int) -> list[Value]:
        return [self._stack.pop() for _ in range(count)][::-1]

    def _part(self, condition: Scalar | bool, stack_if_jumps: list[Value], jumps_if: bool) -> bool:
        """Take the block's jump where the condition says. False if no path is left to go on."""
        out, (target, onward) = self._out, self._following
        if isinstance(condition, Scalar):
            out.block, staying = out.fork(condition)[:: 1 if jumps_if else -1]
        elif condition != jumps_if:
            self._following = [onward]
            return True
        stack, self._stack = self._stack, stack_if_jumps
        self._go(target)
        self._stack, self._following = stack, []
        if isinstance(condition, Scalar):
            out.block, self._following = staying, [onward]
        return bool(self._following)

    def nothing(self, _: object) -> None:
        return

    jump = nothing

    def branch(self, _: object) -> None:
        condition = truth(self._out, self._stack.pop())
        self._part(condition, self._stack, jumps_if=True)

    def get_iter(self, _: object) -> None:
        self._stack.append(iteration.iterate(self._out, self._stack.pop()))

    def for_iter(self, _: object) -> None:
        cursor = self._stack.pop()
        left_over = [None, None] if sys.version_info >= (3, 12) else []
        if self._part(iteration.has_next(self._out, cursor), self._stack + left_over, False):
            self._stack += iteration.take(self._out, cursor)

    def return_value(self, _: object) -> None:
        result = self._stack.pop()
        if len(self._out.places) == 1 and result is not None:
            raise RefusalError("a kernel cannot return a value: store it in an array")
        self._flow.go(None, {RESULT: result})

    def raise_varargs(self, count: int) -> None:
        error = self._pop(count)[0] if count else None
        if isinstance(error, type) and issubclass(error, BaseException):
            error = fold(error)
        if not isinstance(error, BaseException):
            raise RefusalError(f"{describe(error)} cannot be raised")
        self._out.check_below(
            Scalar(INT, "1"), Scalar(INT, "1"), Site(partial(copy, error), is_raise=True)
        )
        self._out.do("ret void")

    def load_const(self, value: Value) -> None:
        self._stack.append(value)

    def read(self, name: str) -> Value:
        value = self._variables.get(name, UNSET)
        if value is UNSET:
            raise RefusalError(f"`{name}` is used before it is set, or after its function returned")
        if not isinstance(value, Maybe):
            return value
        is_set = convert(self._out, value.is_set, BOOL)
        self._out.check(is_set, UnboundLocalError, f"`{name}` is used before it is set")
        return value.value

    def load_fast(self, name: str) -> None:
        self._variables[name] = value = self.read(name)
        self._stack.append(value)

    def store_fast(self, name: str) -> None:
        if isinstance(self._stack[-1], Cursor | Zip):  # A second loop would start it afresh.
            raise RefusalError("an iterator cannot be kept in a variable: make it in its `for`")
        self._variables[name] = self._stack.pop()

    def delete_fast(self, name: str) -> None:
        self._variables[name] = UNSET

    def load_global(self, name: str) -> None:
        scope, built_ins = self._function.__globals__, vars(builtins)
        if name not in scope and name not in built_ins:
            raise RefusalError(f"the name `{name}` is not defined")
        take = self._out.captures.take
        if name in scope:
            self._stack.append(take(operator.getitem, scope, name))
        else:
            take(operator.contains, scope, name)  # A global may come to hide it.
            self._stack.append(built_ins[name])

    def _cell(self, name: str) -> CellType:
        """That of a variable of this function holds the frame, which knows the current value."""
        if name not in (outer := self._function.__code__.co_freevars):
            return CellType(self)
        return (self._function.__closure__ or ())[outer.index(name)]

    def load_closure(self, _: object) -> None:
        self._stack.append(None)  # `make_function` finds the cells itself.

    def load_deref(self, name: str) -> None:
        cell = self._cell(name)
        if isinstance(owner := fold(getattr, cell, "cell_contents"), _Frame):
            self._stack.append(owner.read(name))
        else:
            self._stack.append(self._out.captures.take(getattr, cell, "cell_contents"))

    def make_function(self, _: object) -> None:
        code = self._stack.pop()
        if code.co_name.endswith(("comp>", "<genexpr>")):
            raise _unsupported("load_fast_and_clear")
        cells = tuple(map(self._cell, code.co_freevars))
        self._stack.append(FunctionType(code, self._function.__globals__, closure=cells))

    def complete_function(self, part: int) -> None:
        """It has its cells already, and needs no annotations."""
        value = self._stack.pop(-2)
        if part == _DEFAULTS:
            if not is_constant(value):
                raise RefusalError("the defaults of an inner function must be constant")
            self._stack[-1].__defaults__ = value

    def load_attr(self, name: str) -> None:
        self._stack.append(calls.attribute(self._out, self._stack.pop(), name))

    def pop_top(self, _: object) -> None:
        self._stack.pop()

    def copy(self, depth: int) -> None:
        self._stack.append(self._stack[-depth])

    def swap(self, depth: int) -> None:
        self._stack[-1], self._stack[-depth] = self._stack[-depth], self._stack[-1]

    def binary(self, symbol: str) -> None:
        self._stack.append(operate(self._out, symbol, *self._pop(2)))

    def unary(self, symbol: str) -> None:
        self._stack.append(operate(self._out, symbol, self._stack.pop()))

    def to_bool(self, _: object) -> None:
        self._stack.append(truth(self._out, self._stack.pop()))

    def unary_not(self, _: object) -> None:
        self._stack.append(operate(self._out, "^", truth(self._out, self._stack.pop()), True))

    def is_op(self, inverts: int) -> None:
        left, right = self._pop(2)
        if not (is_constant((left, right)) or left is None or right is None):
            raise RefusalError("in a kernel, `is` can only test for None: use `==`")
        self._stack.append((left is right) != bool(inverts))

    def contains_op(self, inverts: int) -> None:
        out, (wanted, items) = self._out, self._pop(2)
        found: Value = False
        if isinstance(items, frozenset) or is_tuple(items):
            for item in sorted(items, key=repr) if isinstance(items, frozenset) else items:
                found = operate(out, "|", found, truth(out, operate(out, "==", wanted, item)))
        else:
            found = out.inline(routines.contains, items, wanted)
        self._stack.append(operate(out, "^", found, bool(inverts)))

    def build_tuple(self, count: int) -> None:
        """A list is one too, as nothing can change it."""
        self._stack.append(tuple(self._pop(count)))

    def list_append(self, depth: int) -> None:
        item = self._stack.pop()
        self._stack[-depth] += (item,)

    def list_extend(self, depth: int) -> None:
        items = iteration.unpack(self._out, self._stack.pop())
        self._stack[-depth] += items

    def build_slice(self, count: int) -> None:
        self._stack.append(Slice(*self._pop(count)))

    def unpack_sequence(self, count: int) -> None:
        self._stack += reversed(iteration.unpack(self._out, self._stack.pop(), count))

    def unpack_ex(self, counts: int) -> None:
        items = iteration.unpack(self._out, self._stack.pop())
        first, last = counts & 0xFF, len(items) - (counts >> 8)
        if last < first:
            raise RefusalError(f"{len(items)} values are too few to unpack")
        self._stack += reversed((*items[:first], items[first:last], *items[last:]))

    def get_item(self, _: object) -> None:
        self._stack.append(iteration.get_item(self._out, *self._pop(2)))

    def store_subscr(self, _: object) -> None:
        value, owner, key = self._pop(3)
        if not isinstance(owner, Array | np.ndarray):
            hint = ": for a list that changes, use `private_array`" * is_tuple(owner)
            raise RefusalError(f"only arrays can be stored to, not {describe(owner)}{hint}")
        arrays.set_item(self._out, arrays.as_array(self._out, owner), key, value)

    def kw_names(self, names: tuple[str, ...]) -> None:
        self._keywords = names

    def call_kw(self, count: int) -> None:
        self._keywords = self._stack.pop()
        self.call(count)

    def call(self, count: int) -> None:
        names, self._keywords = self._keywords, ()
        named = dict(zip(names, self._pop(len(names)), strict=True))
        function, *given = (v for v in self._pop(count - len(names) + 2) if v is not NULL)
        self._stack.append(calls.call(self._out, function, given, named))

    def call_function_ex(self, has_keywords: bool) -> None:
        if has_keywords and self._stack.pop() is not NULL:
            raise RefusalError("kernels cannot have `**` arguments")
        given = iteration.unpack(self._out, self._stack.pop())
        self._stack += given
        self.call(len(given))


def _unsupported(step: str) -> RefusalError:
    what = next((text for names, text in _UNSUPPORTED.items() if step.startswith(names)), None)
    return RefusalError(f"kernels cannot have {what or f'this construct ({step.upper()})'}")
