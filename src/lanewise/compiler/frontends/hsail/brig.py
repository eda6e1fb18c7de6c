"""Disassembles BRIG 1.0, so that one parser checks both forms, and reports have lines to show.

What has no effect here is left out: comments, pragmas, widths and equivalence classes.
"""

import re
import struct
from collections.abc import Iterator, Sequence
from typing import Any

from lanewise.compiler.frontends.hsail import brig_names as names
from lanewise.compiler.frontends.hsail.container import sections
from lanewise.compiler.frontends.hsail.errors import BrigError
from lanewise.compiler.frontends.hsail.model import CONTROLS, NONE, TYPES, Type
from lanewise.compiler.frontends.hsail.rules import REFUSED

_NAME = re.compile(rb"(?:[&%@][A-Za-z_][\w.]*)?")
_ARRAY, _PROGRAM_LINKAGE, _AGENT_ALLOCATION = 128, 1, 2
_FIRST_EXTENSION_OPCODE = 32768
# Entries can share data, so a small module could otherwise stand for a vast text.
_MOST_GROWTH, _MOST_EXTRA_BYTES = 32, 4 << 20


class _DamageError(Exception):
    pass


def disassemble(data: bytes) -> str:
    """Raises BrigError."""
    reader = _Reader(data)
    try:
        return "".join(f"{line}\n" for line in reader.lines())
    except (_DamageError, struct.error) as error:
        problem = error if isinstance(error, _DamageError) else "an entry is cut short"
        place = f"at byte {reader.position} of the BRIG's code"
        raise BrigError(f"error: {place}: {problem}\n") from None


def _pick(choices: Sequence[str], number: int, what: str) -> str:
    if not 0 <= number < len(choices):
        raise _DamageError(f"{number} is no {what}")
    return choices[number]


def _type(number: int) -> Type:
    element = TYPES.get(_pick(names.TYPES, number & 31, "type"), NONE)
    if not (packing := number >> 5):
        return element
    name = f"{element.name}x{(16 << min(packing, 4)) // (element.bits or 1)}"
    if name not in TYPES:
        raise _DamageError(f"{number} is no type")
    return TYPES[name]


def _constant(type: Type, data: bytes) -> str:
    if len(data) != type.size or type is NONE:
        raise _DamageError(f"a constant of type {type.name} has {len(data)} bytes")
    if type.width == 128 and not type.lanes:
        type = TYPES["u64x2"]
    if type.lanes:
        return f"{type.name}({', '.join(reversed(_elements(type.element, data)))})"
    if type.kind == "f":
        return {2: "0H", 4: "0F", 8: "0D"}[type.size] + data[::-1].hex()
    number = int.from_bytes(data, "little", signed=type.kind == "s")
    return f"{type.name}({number})" if type.kind == "opaque" else str(number)


def _elements(type: Type, data: bytes) -> list[str]:
    return [
        _constant(type, data[at : at + type.size]) for at in range(0, len(data), type.size or 1)
    ]


class _Reader:
    def __init__(self, data: bytes) -> None:
        (self._data, _), (self._code, self.position), (self._operands, _) = sections(data)
        self._budget = _MOST_GROWTH * len(data) + _MOST_EXTRA_BYTES

    def _entry(self, section: bytes, offset: int) -> tuple[str, bytes]:
        """Its kind, and what follows that."""
        size, kind = struct.unpack_from("<HH", section, offset)
        if size < 4 or size % 4 or offset + size > len(section) or kind not in names.KINDS:
            raise _DamageError(f"an entry has the size {size} and the kind {kind:#x}")
        return names.KINDS[kind], section[offset + 4 : offset + size]

    def _next(self) -> tuple[str, bytes]:
        kind, fields = self._entry(self._code, self.position)
        self.position += 4 + len(fields)
        return kind, fields

    def _bytes(self, offset: int) -> bytes:
        (size,) = struct.unpack_from("<I", self._data, offset)
        if offset + 4 + size > len(self._data):
            raise _DamageError("some data lies outside its section")
        self._spend(size)
        return self._data[offset + 4 : offset + 4 + size]

    def _spend(self, size: int) -> None:
        self._budget -= size + 4
        if self._budget < 0:
            raise _DamageError("its entries repeat the same data too often")

    def _list(self, offset: int) -> list[int]:
        return [each for (each,) in struct.iter_unpack("<I", self._bytes(offset))] if offset else []

    def _name(self, fields: bytes) -> str:
        (offset,) = struct.unpack_from("<I", fields)
        if not _NAME.fullmatch(name := self._bytes(offset) if offset else b""):
            raise _DamageError(f"{name[:60]!r} is not a name")
        return name.decode()

    def _name_at(self, offset: int) -> str:
        return self._name(self._entry(self._code, offset)[1])

    def lines(self) -> Iterator[str]:
        while self.position < len(self._code):
            kind, fields = self._next()
            if kind in ("kernel", "function", "indirect function", "signature"):
                yield from self._routine(kind, fields)
            elif line := self._statement(kind, fields):
                yield line

    def _routine(self, kind: str, fields: bytes) -> Iterator[str]:
        results, count, end, is_defined, linkage = struct.unpack_from("<4xHH8xIBB", fields)
        formals = []
        for _ in range(results + count):
            found, formal = self._next()
            if found != "variable":
                raise _DamageError(f"a {kind} lacks an argument")
            formals.append(self._variable(formal, is_formal=True))
        lists = f"({', '.join(formals[:results])})" * (kind != "kernel" or results > 0)
        header = f"{kind} {self._name(fields)}{lists}({', '.join(formals[results:])})"
        if kind != "signature":
            header = _linkage(is_defined, linkage) + header
        if kind == "signature" or not is_defined & 1:
            yield header + ";"
            return
        yield header + " {"
        while self.position < end:
            if line := self._statement(*self._next()):
                yield "    " + line
        yield "};"

    def _statement(self, kind: str, fields: bytes) -> str:
        match kind:
            case "module":
                major, minor, profile, model, rounding = struct.unpack_from("<4xIIBBB", fields)
                words = (
                    _pick(("$base", "$full"), profile, "profile"),
                    _pick(("$small", "$large"), model, "machine model"),
                    _pick(("$default", "$near", "$zero"), rounding - 1, "default rounding"),
                )
                return f"module {self._name(fields)}:{major}:{minor}:{':'.join(words)};"
            case "variable":
                return self._variable(fields) + ";"
            case "fbarrier":
                linkage = _linkage(*struct.unpack_from("<4xBB", fields))
                return f"{linkage}fbarrier {self._name(fields)};"
            case "label":
                return self._name(fields) + ":"
            case "control":
                control, operands = struct.unpack_from("<H2xI", fields)
                name = _pick(tuple(CONTROLS), control - 1, "control directive")
                return f"{name} {', '.join(map(self._operand, self._list(operands)))};"
            case "{" | "}" | "":
                return kind
            case _ if kind in names.LAYOUTS:
                return self._instruction(kind, fields)
        raise _DamageError(f"a {kind} is out of place")

    def _variable(self, fields: bytes, is_formal: bool = False) -> str:
        value, number, segment, alignment, count, flags, linkage, allocation = struct.unpack_from(
            "<4xIHBBQBBB", fields
        )
        type, space = _type(number & ~_ARRAY), _pick(names.SEGMENTS, segment, "segment")
        if type.kind == "opaque":  # Handles are of no use here.
            value, flags = 0, flags & 1
        text = "" if is_formal else _linkage(flags, linkage)
        text += "alloc(agent) " * (space == "global" and allocation == _AGENT_ALLOCATION)
        text += f"{_pick(names.ALIGNMENTS, alignment, 'alignment')} {'const ' * bool(flags & 2)}"
        text += f"{space}_{type.name} {self._name(fields)}"
        text += f"[{count or ''}]" if number & _ARRAY else ""
        if not value:
            return text
        data = self._initialiser(value)
        if not number & _ARRAY:
            return f"{text} = {_constant(type, data)}"
        if type.kind == "b":
            return f"{text} = {{u8[]({', '.join(map(str, data))})}}"
        return f"{text} = {type.name}[]({', '.join(_elements(type, data))})"

    def _initialiser(self, offset: int) -> bytes:
        kind, fields = self._entry(self._operands, offset)
        members = (
            self._list(*struct.unpack_from("<4xI", fields)) if kind == "aggregate" else [offset]
        )
        data = bytearray()
        for member in members:
            kind, fields = self._entry(self._operands, member)
            if kind == "bytes":
                data += self._bytes(*struct.unpack_from("<4xI", fields))
            elif kind == "alignment" and fields and 0 < fields[0] < len(names.ALIGNMENTS):
                self._spend(padding := -len(data) % (1 << fields[0] - 1))
                data += bytes(padding)
            elif kind == "handle":
                data += bytes(8)
            elif kind == "aggregate":  # An array of handles.
                data += bytes(8 * len(self._list(*struct.unpack_from("<4xI", fields))))
            else:
                raise _DamageError(f"an initialiser holds a {kind}")
        return bytes(data)

    def _instruction(self, kind: str, fields: bytes) -> str:
        number, type, listed = struct.unpack_from("<HHI", fields)
        opcode = (
            "amd" if number >= _FIRST_EXTENSION_OPCODE else _pick(names.OPCODES, number, "opcode")
        )
        if opcode in REFUSED:
            return opcode + ";"
        layout, meanings = names.LAYOUTS[kind]
        found: dict[str, Any] = dict(
            zip(meanings, struct.unpack_from(layout, fields, 8), strict=True)
        )
        offsets = self._list(listed)
        operands = [self._operand(offset) for offset in offsets]
        lengths = [
            f"v{len(self._list(*struct.unpack_from('<I', entry[1])))}"
            for offset in offsets
            if (entry := self._entry(self._operands, offset))[0] == "vector"
        ]
        if opcode == "alloca":
            found.pop("segment", None)
        words = [
            _pick(spellings, found[meaning], meaning)
            for meaning, spellings in names.MODIFIERS.items()
            if meaning in found
        ]
        types = (_type(each).name for each in (type, found.get("source", 0)))
        mnemonic = "_".join(filter(None, (opcode, *lengths, *words, *types)))
        if opcode in ("call", "scall", "icall") and len(operands) >= 3:
            results, target, arguments, *rest = operands
            rest = [f"[{each}]" if opcode == "scall" else each for each in rest]
            return f"{mnemonic} {' '.join((target, f'({results})', f'({arguments})', *rest))};"
        if opcode == "sbr" and len(operands) == 2:
            return f"{mnemonic} {operands[0]} [{operands[1]}];"
        return f"{mnemonic} {', '.join(operands)}".rstrip() + ";"

    def _operand(self, offset: int, may_nest: bool = True) -> str:
        kind, fields = self._entry(self._operands, offset)
        self._spend(0)
        match kind:
            case "register":
                size, number = struct.unpack_from("<HH", fields)
                return f"${_pick('csdq', size, 'kind of register')}{number}"
            case "bytes":
                type, data = struct.unpack_from("<H2xI", fields)
                return _constant(_type(type), self._bytes(data))
            case "WAVESIZE":
                return kind
            case "reference":
                return self._name_at(*struct.unpack_from("<I", fields))
            case "references":
                return ", ".join(map(self._name_at, self._list(*struct.unpack_from("<I", fields))))
            case "vector" if may_nest:
                elements = self._list(*struct.unpack_from("<I", fields))
                return f"({', '.join(self._operand(each, may_nest=False) for each in elements)})"
            case "address" if may_nest:
                symbol, register, displacement = struct.unpack_from("<IIq", fields)
                inside = self._operand(register, may_nest=False) if register else ""
                inside += f"{displacement:+}" if displacement or not (register or symbol) else ""
                return "".join(
                    f"[{part}]" for part in (symbol and self._name_at(symbol), inside) if part
                )
        raise _DamageError(f"a {kind} cannot be this operand")


def _linkage(flags: int, linkage: int) -> str:
    return "decl " * (not flags & 1) + "prog " * (linkage == _PROGRAM_LINKAGE)
