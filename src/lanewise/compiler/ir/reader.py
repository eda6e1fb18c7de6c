"""Reads one function of a module that LLVM printed.

Address arithmetic comes out as chains of single-index `gep`s, constant expressions on globals as
instructions, and `unreachable` as `ret`. Hints that carry no behaviour are dropped.
"""

import re

from lanewise.compiler.ir import types
from lanewise.compiler.ir.core import (
    BINARY_OPS,
    CASTS,
    FALSE,
    TRUE,
    Block,
    Builder,
    Function,
    Value,
    constant,
    integer,
    named_input,
)
from lanewise.compiler.ir.edit import substitute
from lanewise.compiler.ir.types import split_list
from lanewise.compiler.program import CompileError

NAME = r'(?:"[^"]*"|[-\w.$]+)'
_FLAGS = re.compile(
    r"(?:(?:nsw|nuw|nusw|exact|disjoint|nneg|samesign|inbounds|fast|nnan|ninf|nsz|arcp|contract"
    r"|afn|reassoc|volatile|atomic|weak|fastcc) )*"
).match
_ATTRIBUTES = re.compile(
    r"(?:(?:noundef|nonnull|noalias|readonly|writeonly|readnone|immarg|returned|writable|nofree"
    r"|dead_on_\w+|align \d+|(?:range|dereferenceable\w*|nofpclass|captures)\([^)]*\)"
    r"|initializes\(\(.*?\)\)) )*"
).match
_SIMPLE_TYPE = re.compile(rf"ptr addrspace\(\d+\)|\w+|<\d+ x [\w ()]+>|%{NAME}").match
_BRACKETS = re.compile(r'"[^"]*"|[<\[{]|[>\]}]')
_NAMED_TYPE = re.compile(rf"%{NAME}")
_TYPE_DEFINITION = re.compile(rf"^(%{NAME}) = type (.*)$", re.MULTILINE)
_LOCATION = re.compile(r"^!(\d+) = (?:distinct )?!DILocation\(line: (\d+)", re.MULTILINE)
_DEBUG = re.compile(r"!dbg !(\d+)").search
_LABEL = re.compile(rf"label (%{NAME})")
_FIRST_NAME = re.compile(NAME).findall
_CASE = re.compile(rf"(\S+), label (%{NAME})")
_CALLEE = re.compile(rf" (@{NAME})\((.*)\)").match
_OVERLOAD = re.compile(r"(?:\.(?:v\d+)?[ifp]\d+)+$")
_ORDERING = re.compile(
    r'(?: syncscope\("[^"]*"\))?(?: (?:unordered|monotonic|acquire|release|acq_rel|seq_cst))+$'
).search
_HINTS = ("@llvm.lifetime.", "@llvm.assume", "@llvm.experimental.noalias", "@llvm.prefetch")
_HINTS_AND_TRAPS = (*_HINTS, "@llvm.trap", "@llvm.debugtrap", "@llvm.invariant.", "@llvm.var.")
_FIRST_ARGUMENT = ("@llvm.expect", "@llvm.annotation", "@llvm.ptr.annotation")


def find_function(module: str, name: str) -> tuple[int, int]:
    """Where the definition of `name` starts and ends."""
    header = re.search(rf"^define [^@\n]*@{re.escape(name)}\(", module, re.MULTILINE)
    assert header, name
    return header.start(), module.index("\n}", header.end()) + 2


class Reader:
    def __init__(self, module: str) -> None:
        self.module = module
        self.definitions: dict[str, str] = dict(_TYPE_DEFINITION.findall(module))
        self.lines: dict[str, str] = dict(_LOCATION.findall(module))
        self.values: dict[str, Value] = {}
        self.ahead: dict[str, Value] = {}  # Stand-ins for values used above their definitions.
        self.constants: dict[tuple[str, str], Value] = {}
        self.blocks: dict[str, Block] = {}
        self.prologue = Builder([])
        self.out = Builder([])

    def variable_layout(self, symbol: str) -> tuple[int, int]:
        """The size and alignment of a global variable."""
        found = re.search(
            rf"^{re.escape(symbol)} = .*?(?:global|constant) (.*)", self.module, re.MULTILINE
        )
        assert found, symbol
        size, alignment = types.layout(self.type(found[1])[0])
        asked = re.search(r", align (\d+)", found[1])
        return size, int(asked[1]) if asked else alignment

    def function(self, symbol: str) -> Function:
        text = self.module[slice(*find_function(self.module, symbol))]
        header, *lines = text.replace("\n    ", " ").replace("\n  ]", "]").split("\n")[:-1]
        parameters = header[header.index("(", header.index("@")) + 1 : header.rindex(")")]
        unnamed = 0
        for parameter in split_list(parameters):
            name = parameter.rpartition(" ")[2]
            unnamed += name[1:].isdigit()
            self.values[name] = named_input(self.type(parameter)[0], name)
        order: list[Block] = []
        if lines[0].startswith(" "):
            lines.insert(0, f"{unnamed}:")
        for line in lines:
            if line.startswith("  "):
                self.statement(line.strip())
            elif line and not line.startswith(";"):
                order.append(self.block("%" + _FIRST_NAME(line)[0]))
                self.out.body = order[-1].body
        order[0].body[:0] = self.prologue.body
        function = Function(order)
        substitute(function, {early: self.values[name] for name, early in self.ahead.items()})
        return function

    def block(self, name: str) -> Block:
        return self.blocks.get(name) or self.blocks.setdefault(name, Block())

    def type(self, text: str) -> tuple[str, str]:
        """The type that `text` starts with, names spelt out, and the text after it."""
        if simple := _SIMPLE_TYPE(text):
            end = simple.end()
        else:
            depth = end = 0
            for bracket in _BRACKETS.finditer(text):
                depth += (bracket[0] in "<[{") - (bracket[0] in ">]}")
                if not depth:
                    end = bracket.end()
                    break
        found = text[:end]
        while "%" in found:
            found = _NAMED_TYPE.sub(lambda name: self.definitions[name[0]], found)
        return found, text[end:]

    def typed(self, text: str) -> Value:
        type_, rest = self.type(text)
        return self.value(type_, rest[1:])

    def value(self, type_: str, text: str) -> Value:
        if text[0] == "%":
            found = self.values.get(text) or self.ahead.get(text)
            return found or self.ahead.setdefault(text, named_input(type_, text))
        if not (found := self.constants.get((type_, text))):
            found = self.constants[type_, text] = self.constant(type_, text)
        return found

    def constant(self, type_: str, text: str) -> Value:
        if text in ("true", "false"):
            return TRUE if text == "true" else FALSE
        if types.is_integer(type_) and text[-1].isdigit():
            return integer(type_, int(text))
        if text[-1] == ")" and not text.startswith("splat"):
            operation, _, operands = text[:-1].partition("(")
            if operation.partition(" ")[0] in BINARY_OPS:  # An instruction types only the first.
                left, right = split_list(operands)
                operands = f"{left}, {self.type(right)[1][1:]}"
            place, self.out = self.out, self.prologue
            computed = self.instruction(operation + operands)
            self.out = place
            assert computed
            return computed
        if not types.is_scalar(type_) and text[-1] in ">]})":
            return self.aggregate(type_, text)
        return constant(type_, text)

    def aggregate(self, type_: str, text: str) -> Value:
        """A constant that lists its members in `args`, or code if an address is among them."""
        if text.startswith("splat"):
            items = [self.typed(text[7:-1])] * types.sequence(type_)[0]
        else:
            inside = text[2:-2] if text[1] == "{" and text[0] == "<" else text[1:-1]
            items = [self.typed(item) for item in split_list(inside.strip())]
        if all(item.is_leaf and item.detail[0] != "@" for item in items):
            return Value("const", type_, items, text)
        whole = constant(type_, "poison")
        for index, item in enumerate(items):
            if types.is_vector(type_):
                whole = Value("insertelement", type_, [whole, item, integer("i64", index)])
            else:
                whole = Value("insertvalue", type_, [whole, item], str(index))
            self.prologue.add(whole)
        return whole

    def statement(self, line: str) -> None:
        if line[0] == ";":
            return
        line, _, metadata = line.partition(", !")
        if location := _DEBUG("!" + metadata):
            self.out.line = int(self.lines.get(location[1], 0)) or self.out.line
        name = ""
        if line[0] == "%":
            name, _, line = line.partition(" = ")
        if (result := self.instruction(line)) and name:
            self.values[name] = result

    def instruction(self, text: str) -> Value | None:
        op, _, rest = text.partition(" ")
        if op in ("tail", "notail"):
            op, _, rest = rest.partition(" ")
        matched = _FLAGS(rest)
        assert matched
        flags, rest = matched[0], rest[matched.end() :]
        if "disjoint" in flags:  # True only where it runs; a sum keeps its strides in idle lanes.
            op, flags = "add", "nuw nsw "
        add = self.out.add
        if op in BINARY_OPS or op in ("icmp", "fcmp"):
            predicate = ""
            if op not in BINARY_OPS:
                predicate, _, rest = rest.partition(" ")
            type_, rest = self.type(rest)
            args = [self.value(type_, item) for item in split_list(rest[1:])]
            if predicate:
                type_ = f"<{types.sequence(type_)[0]} x i1>" if types.is_vector(type_) else "i1"
            return add(Value(op, type_, args, predicate, flags=flags))
        if op in CASTS:
            source, _, type_ = rest.rpartition(" to ")
            return add(Value(op, type_, [self.typed(source)], flags=flags))
        if op in ("load", "store", "atomicrmw", "cmpxchg"):
            return self.access(op, flags, rest)
        if op in ("select", "fneg", "freeze", "insertelement", "extractelement", "shufflevector"):
            args = [self.typed(item) for item in split_list(rest)]
            type_ = args[op == "select"].type
            if op == "extractelement":
                type_ = types.sequence(type_)[1]
            elif op == "shufflevector":
                type_ = f"<{types.sequence(args[2].type)[0]} x {types.sequence(type_)[1]}>"
            return add(Value(op, type_, args, flags=flags))
        if not (handler := getattr(self, "read_" + op, None)):
            raise CompileError(f"line {self.out.line}: the instruction `{op}` is not supported")
        result: Value | None = handler(flags, rest)
        return result

    def access(self, op: str, flags: str, text: str) -> Value:
        text, _, alignment = text.rpartition(", align ")
        ordering = _ORDERING(text)
        detail = ordering[0] if ordering else ""
        text = text[: len(text) - len(detail)]
        flags = "volatile " if "volatile" in flags else ""
        if op == "atomicrmw":
            flags, _, text = text.partition(" ")
        items = split_list(text)
        type_ = self.type(items.pop(0))[0] if op == "load" else "void"
        args = [self.typed(item) for item in items]
        if op == "store":
            args.reverse()
        elif op != "load":
            type_ = args[1].type
        access = self.out.add(Value(op, type_, args, detail, int(alignment), flags))
        if op != "cmpxchg":
            return access
        pair = constant(f"{{ {type_}, i1 }}", "poison")
        for index, field in enumerate((access, self.out.compare("eq", access, args[1]))):
            pair = self.out.add(Value("insertvalue", pair.type, [pair, field], str(index)))
        return pair

    def read_getelementptr(self, flags: str, text: str) -> Value:
        source, *operands = split_list(text)
        pointer, *indices = map(self.typed, operands)
        type_, offset = f"[0 x {self.type(source)[0]}]", 0
        for index in indices:
            if type_[0] == "[" or types.is_vector(type_):
                type_ = types.sequence(type_)[1]
                if index.op == "int":
                    offset += index.number * types.layout(type_)[0]
                else:
                    index = self.out.cast("sext", index, "i64")
                    safe = flags if len(indices) == 1 else ""
                    pointer = self.out.offset(pointer, index, types.layout(type_)[0], safe)
            else:
                offset += types.field_offsets(type_)[index.number]
                type_ = types.members(type_)[index.number]
        return self.out.offset(pointer, offset)

    def read_call(self, flags: str, text: str) -> Value | None:
        type_, rest = self.type(_without_attributes(text))
        call = _CALLEE(rest.partition(" [ ")[0])
        if not call:
            raise CompileError(f"line {self.out.line}: only named functions can be called")
        callee = call[1]
        if callee.startswith(_HINTS_AND_TRAPS):
            return None
        args = []
        for item in split_list(call[2]):
            argument_type, rest = self.type(item)
            args.append(self.value(argument_type, _without_attributes(rest[1:])))
        if callee.startswith("@llvm."):
            callee = _OVERLOAD.sub("", callee)
        if callee.startswith(_FIRST_ARGUMENT):
            return args[0]
        if callee == "@llvm.is.constant":  # LLVM has answered these two wherever it could.
            return FALSE
        if callee == "@llvm.objectsize":
            return integer(type_, 0 if args[1] is TRUE else -1)
        alignment = 0
        if callee.startswith("@llvm.mem"):
            known = [int(number) for number in re.findall(r"align (\d+)", call[2])]
            alignment = min(known) if len(known) == sum(a.type == "ptr" for a in args) else 1
        return self.out.add(Value("call", type_, args, callee, alignment, flags))

    def read_phi(self, flags: str, text: str) -> Value:
        type_, rest = self.type(text)
        incoming = {}
        for pair in split_list(rest[1:]):
            value, source = split_list(pair[1:-1].strip())
            incoming[self.block(source)] = self.value(type_, value)
        result = self.out.add(Value("phi", type_, list(incoming.values())))
        result.blocks = list(incoming)
        return result

    def read_br(self, flags: str, text: str) -> None:
        args = [] if text.startswith("label") else [self.typed(split_list(text)[0])]
        self.out.add(Value("br", "void", args)).blocks = list(map(self.block, _LABEL.findall(text)))

    def read_switch(self, flags: str, text: str) -> None:
        (_, default), *cases = _CASE.findall(text)
        chosen = self.typed(text.partition(", label ")[0])
        args = [chosen, *(self.value(chosen.type, case) for case, _ in cases)]
        targets = [default, *(target for _, target in cases)]
        self.out.add(Value("switch", "void", args)).blocks = list(map(self.block, targets))

    def read_ret(self, flags: str, text: str) -> None:
        self.out.leave()

    read_unreachable = read_ret

    def read_alloca(self, flags: str, text: str) -> Value:
        type_, *count, alignment = split_list(text)
        size = types.layout(self.type(type_)[0])[0]
        if count and (times := self.typed(count[0])).op != "int":
            raise CompileError(f"line {self.out.line}: private arrays must have a constant size")
        size *= times.number if count else 1
        return self.out.add(Value("alloca", "ptr", [], alignment.partition(" ")[2], size))

    def read_fence(self, flags: str, text: str) -> Value:
        return self.out.add(Value("fence", "void", [], text))

    def read_extractvalue(self, flags: str, text: str) -> Value:
        source, *indices = split_list(text)
        aggregate = self.typed(source)
        type_ = aggregate.type
        for index in indices:
            type_ = types.members(type_)[int(index)]
        return self.out.add(Value("extractvalue", type_, [aggregate], ", ".join(indices)))

    def read_insertvalue(self, flags: str, text: str) -> Value:
        items = split_list(text)
        args = [self.typed(item) for item in items[:2]]
        return self.out.add(Value("insertvalue", args[0].type, args, ", ".join(items[2:])))


def _without_attributes(text: str) -> str:
    matched = _ATTRIBUTES(text)
    assert matched
    return text[matched.end() :]
