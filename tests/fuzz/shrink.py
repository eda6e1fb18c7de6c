"""Makes a failing kernel smaller, for as long as it stays well defined and fails the same way."""

import time
from dataclasses import fields, is_dataclass, replace

from fuzz import reference
from fuzz import tree as t
from fuzz.arithmetic import Undefined

_REMOVABLE = (t.Statement, t.Arm, t.Function, t.Parameter)


def shrink(kernel, still_fails, seconds):
    """`still_fails` takes a kernel and the reference's buffers."""
    deadline = time.monotonic() + seconds

    def fails(candidate):
        try:
            return still_fails(candidate, reference.evaluate(candidate))
        except Undefined:
            return False

    # Statements first, as they go fastest. Then expressions, which frees more statements.
    for expressions in (False, False, True, False, True, False):
        position = 0
        while time.monotonic() < deadline:
            for number, candidate in enumerate(_variants(kernel, expressions)):
                if number >= position and (time.monotonic() > deadline or fails(candidate)):
                    break
            else:
                break
            if time.monotonic() <= deadline:
                kernel, position = candidate, number
    return kernel


def _variants(node, expressions):
    """Copies of `node` with one thing simpler. A build error rules out those that misuse names."""
    if isinstance(node, tuple):
        for position in reversed(range(len(node))):
            before, child, after = node[:position], node[position], node[position + 1 :]
            if isinstance(child, _REMOVABLE) and not expressions:
                yield before + after
                for block in _blocks(child):
                    yield before + block + after
            for variant in _variants(child, expressions):
                yield (*before, variant, *after)
    elif is_dataclass(node):
        if isinstance(node, t.Expression):
            if not expressions:
                return
            yield from _simpler(node)
        for field in fields(node):
            if field.name not in ("type", "variable", "result", "grid"):
                for variant in _variants(getattr(node, field.name), expressions):
                    if not isinstance(node, t.Parameter) and _fits(node, field.name, variant):
                        yield replace(node, **{field.name: variant})


def _fits(node, name, variant):
    if name == "place":
        return type(variant) is type(node.place)
    return not (name == "parameters" and isinstance(node, t.Function))


def _blocks(statement):
    match statement:
        case t.If(_, then, otherwise):
            return [block for block in (then, otherwise) if block]
        case t.Loop(_, _, body):
            return [body]
        case t.Switch(_, arms) | t.Labels(arms):
            return [arm.body for arm in arms]
    return []


def _simpler(expression):
    if isinstance(expression, t.Constant):
        return
    if isinstance(expression.type, t.Scalar):
        yield t.Constant(expression.type, 1)
    for field in fields(expression):
        value = getattr(expression, field.name)
        for child in value if isinstance(value, tuple) else (value,):
            if isinstance(child, t.Expression) and child.type == expression.type:
                yield child
