"""Values, blocks and functions in SSA form, and a builder for them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lanewise.compiler.ir.types import bit_width, signed

INTEGER_OPS = frozenset(
    ("add", "sub", "mul", "shl", "lshr", "ashr", "and", "or", "xor", "udiv", "sdiv", "urem", "srem")
)
DIVISIONS = frozenset(("udiv", "sdiv", "urem", "srem"))
BINARY_OPS = INTEGER_OPS | {"fadd", "fsub", "fmul", "fdiv", "frem"}
CASTS = frozenset(
    ("trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp")
) | {"ptrtoint", "ptrtoaddr", "inttoptr", "bitcast", "addrspacecast"}
ELEMENTWISE = BINARY_OPS | CASTS | {"icmp", "fcmp", "select", "fneg", "freeze", "gep"}
REARRANGING = frozenset(
    ("extractelement", "insertelement", "shufflevector", "extractvalue", "insertvalue")
)
TERMINATORS = frozenset(("br", "switch", "ret"))
ATOMICS = frozenset(("atomicrmw", "cmpxchg"))

ANY = "@__lw_any"  # Whether a mask holds for any work-item of the gang.
_COMPUTING = ELEMENTWISE | REARRANGING
_NOTHING: list[Block] = []


class Value:
    """An instruction, or a leaf: an `input`, an `int` or another `const`.

    What `detail` and `number` hold depends on the operation:

        leaves              detail: the spelling; number: an int's signed value
        icmp, fcmp          detail: the predicate
        call                detail: the callee; an intrinsic has no type suffix
        gep                 args[0] + args[1] * number, in bytes
        alloca              number: bytes; detail: the alignment
        load, store         args: address, then value; number: alignment; detail: atomic ordering
        atomicrmw, cmpxchg  as above, with the operation in `flags`; both yield the old value
        check               see `compiler.checks.placement`
        extractvalue, ...   detail: the indices
        phi                 blocks: where each argument comes from
        br, switch          blocks: the targets; a switch's args[i] selects blocks[i], i > 0

    After linearisation, an instruction with a `mask` acts only for work-items where that holds.
    """

    __slots__ = ("args", "blocks", "detail", "flags", "line", "mask", "number", "op", "type")

    def __init__(
        self,
        op: str,
        type_: str,
        args: list[Value],
        detail: str = "",
        number: int = 0,
        flags: str = "",
        line: int = 0,
    ) -> None:
        self.op = op
        self.type = type_
        self.args = args
        self.detail = detail
        self.number = number
        self.flags = flags
        self.line = line
        self.blocks = _NOTHING
        self.mask: Value | None = None

    def like(self, type_: str, args: list[Value]) -> Value:
        """The same operation on other arguments."""
        return Value(self.op, type_, args, self.detail, self.number, self.flags, self.line)

    def incoming(self, source: Block) -> Value:
        """What a phi takes from a predecessor."""
        return self.args[self.blocks.index(source)]

    @property
    def operation(self) -> str:
        """Its `op`, or the bare name of the intrinsic that it calls."""
        return self.detail.removeprefix("@llvm.") if self.op == "call" else self.op

    @property
    def is_leaf(self) -> bool:
        return self.op in ("int", "const", "input")

    @property
    def is_undefined(self) -> bool:
        return self.op == "const" and self.detail in ("poison", "undef")

    @property
    def is_pure(self) -> bool:
        """Whether this only computes, from its arguments alone."""
        return self.op in _COMPUTING or (
            self.op == "call" and self.type != "void" and self.detail.startswith("@llvm.")
        )

    @property
    def may_trap(self) -> bool:
        return self.op in DIVISIONS and (self.args[1].op != "int" or self.args[1].number in (0, -1))

    @property
    def is_ordered(self) -> bool:
        """Whether this is an atomic or volatile access."""
        return self.op in ATOMICS or (
            self.op in ("load", "store") and bool(self.detail or self.flags)
        )

    @property
    def accessed_type(self) -> str:
        return self.args[1].type if self.op == "store" else self.type


class Block:
    """Phis come first, and a terminator last."""

    __slots__ = ("body",)

    def __init__(self, body: list[Value] | None = None) -> None:
        self.body = body or []

    @property
    def terminator(self) -> Value:
        return self.body[-1]

    @property
    def successors(self) -> list[Block]:
        return self.body[-1].blocks

    def phis(self) -> Iterator[Value]:
        for value in self.body:
            if value.op != "phi":
                return
            yield value


class Function:
    """The code of one work-item. It returns nothing, and its inputs are leaves.

    A phi has one argument for each predecessor, however many edges come from it.
    """

    __slots__ = ("blocks",)

    def __init__(self, blocks: list[Block]) -> None:
        self.blocks = blocks

    def values(self) -> Iterator[Value]:
        for block in self.blocks:
            yield from block.body

    def size(self) -> int:
        return sum(len(block.body) for block in self.blocks)


def integer(type_: str, number: int) -> Value:
    if type_ == "i1":
        return TRUE if number & 1 else FALSE
    number = signed(number, bit_width(type_))
    return Value("int", type_, [], str(number), number)


def constant(type_: str, text: str) -> Value:
    return Value("const", type_, [], text)


def poison(type_: str) -> Value:
    return constant(type_, "poison")


def named_input(type_: str, name: str) -> Value:
    return Value("input", type_, [], name)


def phi(type_: str, args: Sequence[Value], blocks: Sequence[Block], line: int = 0) -> Value:
    value = Value("phi", type_, list(args), line=line)
    value.blocks = list(blocks)
    return value


TRUE = Value("int", "i1", [], "true", 1)
FALSE = Value("int", "i1", [], "false", 0)
UNLIKELY = "unlikely"  # On a branch: its first target is seldom taken.


class Builder:
    """Appends instructions to a list, folding the trivial ones."""

    def __init__(self, body: list[Value], line: int = 0) -> None:
        self.body = body
        self.line = line

    def add(self, value: Value) -> Value:
        value.line = value.line or self.line
        self.body.append(value)
        return value

    def binary(self, op: str, left: Value, right: Value | int, flags: str = "") -> Value:
        if isinstance(right, int):
            right = integer(left.type, right)
        if right.op == "int" and op in ("add", "sub", "shl", "lshr") and not right.number:
            return left
        return self.add(Value(op, left.type, [left, right], flags=flags))

    def compare(self, predicate: str, left: Value, right: Value | int) -> Value:
        if isinstance(right, int):
            right = integer(left.type, right)
        return self.add(Value("icmp", "i1", [left, right], predicate))

    def cast(self, op: str, value: Value, type_: str) -> Value:
        return value if value.type == type_ else self.add(Value(op, type_, [value]))

    def select(self, condition: Value, chosen: Value, otherwise: Value) -> Value:
        if condition.op == "int":
            return chosen if condition.number else otherwise
        return self.add(Value("select", chosen.type, [condition, chosen, otherwise]))

    def both(self, first: Value, second: Value) -> Value:
        """A select, so that `second` may be poison where `first` is false."""
        return first if second is TRUE else self.select(first, second, FALSE)

    def either(self, first: Value, second: Value) -> Value:
        if first is TRUE or second is FALSE:
            return first
        return second if first is FALSE or second is TRUE else self.binary("or", first, second)

    def negate(self, condition: Value) -> Value:
        return self.binary("xor", condition, TRUE)

    def offset(self, pointer: Value, index: Value | int, scale: int = 1, flags: str = "") -> Value:
        if isinstance(index, int):
            if not index:
                return pointer
            index, scale = integer("i64", index * scale), 1
        return self.add(Value("gep", pointer.type, [pointer, index], "", scale, flags))

    def load(self, type_: str, pointer: Value, alignment: int) -> Value:
        return self.add(Value("load", type_, [pointer], number=alignment))

    def store(self, pointer: Value, value: Value, alignment: int) -> Value:
        return self.add(Value("store", "void", [pointer, value], number=alignment))

    def call(self, type_: str, callee: str, *args: Value) -> Value:
        return self.add(Value("call", type_, list(args), callee))

    def jump(self, target: Block) -> None:
        self.add(Value("br", "void", [])).blocks = [target]

    def branch(self, condition: Value, taken: Block, otherwise: Block, flags: str = "") -> None:
        self.add(Value("br", "void", [condition], flags=flags)).blocks = [taken, otherwise]

    def leave(self) -> None:
        self.add(Value("ret", "void", []))
