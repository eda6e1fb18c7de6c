"""Turns memset and memcpy of a known size into loads and stores, which can be widened."""

from lanewise.compiler.ir.core import Block, Builder, Function, Value, integer, phi
from lanewise.compiler.ir.edit import split_block

_UNROLLED_WORDS = 32
_CALLEES = ("@llvm.memset", "@llvm.memcpy")


def expand_copies(function: Function) -> None:
    for block in function.blocks:  # Grows as blocks are split.
        for position in reversed(range(len(block.body))):
            call = block.body[position]
            if call.op == "call" and call.detail in _CALLEES and call.args[2].op == "int":
                _expand(function, block, position)


def _expand(function: Function, block: Block, position: int) -> None:
    call = block.body[position]
    target, source, size = call.args[0], call.args[1], call.args[2].number
    width = min(call.number, 4, size & -size or 1)
    word = f"i{8 * width}"

    def move(out: Builder, index: Value | int) -> None:
        if call.detail == "@llvm.memset":
            spread = out.binary("mul", out.cast("zext", source, word), 0x01010101)
            data = integer(word, source.number % 256 * 0x01010101) if source.op == "int" else spread
        else:
            data = out.load(word, out.offset(source, index, width), width)
        out.store(out.offset(target, index, width), data, width)

    if size // width <= _UNROLLED_WORDS:
        out = Builder([], call.line)
        for index in range(size // width):
            move(out, index)
        # Loads first, so that neighbours can share one wide access.
        block.body[position : position + 1] = sorted(out.body, key=lambda v: v.op == "store")
        return
    rest, loop = split_block(function, block, position + 1), Block()
    function.blocks.append(loop)
    block.body.pop()
    Builder(block.body, call.line).jump(loop)
    out = Builder(loop.body, call.line)
    counter = out.add(phi("i64", [integer("i64", 0)], [block, loop]))
    move(out, counter)
    counter.args.append(out.binary("add", counter, 1))
    out.branch(out.compare("ult", counter.args[1], size // width), loop, rest)
