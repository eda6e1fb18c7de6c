"""A function's basic blocks, with instructions spelt alike for every version of Python."""

import dis
import sys
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple

_IGNORED = ["RESUME", "NOP", "PRECALL", "EXTENDED_ARG", "COPY_FREE_VARS", "MAKE_CELL", "NOT_TAKEN"]
_ENDS = ("jump", "return_value", "raise_varargs", "reraise")
_UNARY = {"UNARY_NEGATIVE": "negative", "UNARY_POSITIVE": "positive", "UNARY_INVERT": "invert"}
_INTRINSICS = {5: "UNARY_POSITIVE", 6: "LIST_TO_TUPLE"}
_COMMON_CONSTANTS = AssertionError, NotImplementedError, tuple, all, any
_RENAMED = {"BUILD_LIST": "build_tuple", "POP_ITER": "pop_top", "LOAD_SMALL_INT": "load_const"}
NULL = object()
"""The slot beside a function that is no method."""


class Step(NamedTuple):
    name: str
    argument: Any
    offset: int
    line: int


class Block:
    def __init__(self, steps: list[Step]) -> None:
        self.steps = steps
        self.following: list[Block] = []
        """The target of its jump comes first, and the block that it falls into last."""
        self.live: set[str] = set()
        """The variables that may be read, from its start on, before they are set."""
        self.loop_sets: set[str] | None = None
        """If it heads a loop, the variables that the loop sets."""


@lru_cache(maxsize=256)
def _steps(code: CodeType, *place: object) -> tuple[Step, ...]:
    """The `place` tells apart code that compares equal."""
    steps, line = [], code.co_firstlineno
    for each in dis.get_instructions(code):
        line = (each.positions and each.positions.lineno) or line
        steps += [Step(*pair, each.offset, line) for pair in _translate(each, code)]
    return tuple(steps)


def _translate(instruction: dis.Instruction, code: CodeType) -> Iterator[tuple[str, Any]]:
    """At least one step, so that every offset can be jumped to."""
    name, value, number = instruction.opname, instruction.argval, instruction.arg
    effect = dis.stack_effect(instruction.opcode, number)
    if name == "CALL_INTRINSIC_1":
        name = _INTRINSICS.get(value, name)
    if name in _IGNORED or name == "LIST_TO_TUPLE":
        yield "nothing", None
    elif name.endswith("_DEREF") and value not in code.co_freevars:
        yield name.lower().replace("deref", "fast"), value
    elif name.startswith(("LOAD_FAST", "STORE_FAST")) and not name.endswith("CLEAR"):
        actions = [word for word in name.split("_") if word in ("LOAD", "STORE")]
        variables = value if isinstance(value, tuple) else (value,)
        for action, variable in zip(actions, variables, strict=True):
            is_cell = variable in (*code.co_cellvars, *code.co_freevars)
            yield "load_closure" if is_cell else f"{action.lower()}_fast", variable
    elif name in ("LOAD_GLOBAL", "LOAD_ATTR", "LOAD_METHOD"):
        is_global = name == "LOAD_GLOBAL"
        steps = [("load_global" if is_global else "load_attr", value)]
        steps += [("load_const", NULL)] * (effect - is_global)
        yield from reversed(steps) if is_global and sys.version_info < (3, 13) else steps
    elif "JUMP" in name:
        yield from _jump(name, value)
    elif name in ("BINARY_OP", "COMPARE_OP", "BINARY_SUBSCR"):
        symbol = value if name == "COMPARE_OP" else instruction.argrepr.removesuffix("=")
        yield ("get_item", None) if symbol in ("", "[]") else ("binary", symbol)
    elif name in ("BINARY_SLICE", "STORE_SLICE"):
        yield "build_slice", 2
        yield "get_item" if name == "BINARY_SLICE" else "store_subscr", None
    elif name in _UNARY:
        yield "unary", _UNARY[name]
    elif name == "RETURN_CONST":
        yield from (("load_const", value), ("return_value", None))
    elif name == "END_FOR":
        yield from [("pop_top", None)] * -effect
    elif name == "PUSH_NULL":
        yield "load_const", NULL
    elif name in ("LOAD_ASSERTION_ERROR", "LOAD_COMMON_CONSTANT"):
        yield "load_const", _COMMON_CONSTANTS[number or 0]
    elif name in ("MAKE_FUNCTION", "SET_FUNCTION_ATTRIBUTE"):
        yield from [("make_function", None)] * (name == "MAKE_FUNCTION")
        yield from (
            ("complete_function", 1 << bit) for bit in range(4, -1, -1) if (number or 0) >> bit & 1
        )
    elif name == "KW_NAMES":
        yield "kw_names", code.co_consts[number or 0]
    elif name == "CALL_FUNCTION_EX":
        yield "call_function_ex", bool(number) or sys.version_info >= (3, 14)
    else:
        yield _RENAMED.get(name, name.lower()), value


def _jump(name: str, target: int) -> Iterator[tuple[str, Any]]:
    if "_IF_" not in name:
        yield "jump", target
        return
    if name.endswith("OR_POP"):
        yield "copy", 1
    if name.endswith("NONE"):
        yield from (("load_const", None), ("is_op", "NOT" in name))
    if "FALSE" in name:
        yield "unary_not", None
    yield "branch", target
    if name.endswith("OR_POP"):
        yield "pop_top", None


def blocks_of(code: CodeType) -> list[Block]:
    """Those that can be reached, each after all that lead to it other than round a loop."""
    steps = _steps(code, code.co_filename, code.co_linetable)
    jumps = ("jump", "branch", "for_iter")
    targets = {step.argument for step in steps if step.name in jumps}
    blocks = [Block([])]
    at: dict[int, Block] = {}
    for step in steps:
        is_target = step.offset in targets and step.offset not in at
        if is_target or (blocks[-1].steps and blocks[-1].steps[-1].name in (*jumps, *_ENDS)):
            blocks.append(Block([]))
        at.setdefault(step.offset, blocks[-1])
        blocks[-1].steps.append(step)
    for block, after in zip(blocks, [*blocks[1:], None], strict=True):
        last = block.steps[-1] if block.steps else Step("nothing", None, 0, 0)
        if last.name in jumps:
            block.following.append(at[last.argument])
        if after and last.name not in _ENDS:
            block.following.append(after)
    order = _reverse_postorder(blocks[0])
    _find_loops(order)
    _find_live(order, code.co_cellvars)
    return order


def _reverse_postorder(entry: Block) -> list[Block]:
    order, seen, path = [], {entry}, [(entry, iter(entry.following))]
    while path:
        if (block := next((each for each in path[-1][1] if each not in seen), None)) is None:
            order.append(path.pop()[0])
        else:
            seen.add(block)
            path.append((block, iter(block.following)))
    return order[::-1]


def _names(block: Block, *actions: str) -> set[str]:
    return {step.argument for step in block.steps if step.name in actions}


def _find_loops(order: list[Block]) -> None:
    rank = {block: position for position, block in enumerate(order)}
    sources: dict[Block, list[Block]] = {block: [] for block in order}
    for block in order:
        for target in block.following:
            sources[target].append(block)
    for header in order:
        pending = [latch for latch in sources[header] if rank[latch] >= rank[header]]
        if pending:
            body = {header}
            for block in pending:  # It grows on the way.
                if block not in body:
                    body.add(block)
                    pending += sources[block]
            header.loop_sets = set().union(*(_names(b, "store_fast", "delete_fast") for b in body))


def _find_live(order: list[Block], cells: tuple[str, ...]) -> None:
    """Any call may be of an inner function, which reads the `cells`."""
    changed = True
    while changed:
        changed = False
        for block in reversed(order):
            live: set[str] = set().union(*(target.live for target in block.following))
            for step in reversed(block.steps):
                if step.name == "load_fast":
                    live.add(step.argument)
                elif step.name.startswith("call"):
                    live.update(cells)
                elif step.name in ("store_fast", "delete_fast"):
                    live.discard(step.argument)
            changed |= live != block.live
            block.live = live
