"""Reads a kernel's signature from its parameters and from the metadata that SPIR defines."""

import re

from lanewise.compiler.frontends import text
from lanewise.compiler.frontends.layout import Layouts
from lanewise.compiler.ir.types import C_INTEGERS, c_name, split_list, vector_shape
from lanewise.compiler.program import LOCAL, Kind, Parameter, Signature
from lanewise.rounding import round_up

_SUB_GROUP_SIZE = "intel_reqd_sub_group_size"
_SMALL_STRUCTURE_BYTES = 24  # SYCL passes each range and offset so.
COLUMNS = ("name", "type", "base_type", "addr_space", "access_qual", "type_qual")


class Annotations:
    """A module's metadata and attribute groups."""

    def __init__(self, ir: str, layouts: Layouts) -> None:
        self._layouts = layouts
        self._nodes = dict(re.findall(r"\n!(\d+) = !\{(.*)\}", ir))
        self._uniform = set(
            re.findall(r'\nattributes (#\d+) .*"uniform-work-group-size"="true"', ir)
        )

    def signature(self, kernel: str, header: str) -> Signature:
        """All but what the kernel's body decides, which is left at zero."""
        attached = {
            name: split_list(self._nodes[node])
            for name, node in re.findall(r" !(\w+) !(\d+)", header)
            if node in self._nodes
        }
        columns = [map(_value, attached.get(f"kernel_arg_{name}", ())) for name in COLUMNS]
        parameters, end = [], 0
        for declared, *row in zip(text.parameters(header, kernel), *columns, strict=True):
            parameters.append(self._parameter(declared, end, *row))
            end = parameters[-1].offset + parameters[-1].size
        required = [int(_value(item)) for item in attached.get("reqd_work_group_size", ())]
        return Signature(
            name=text.name_of(kernel),
            parameters=tuple(parameters),
            block_size=end,
            required_group=(required[0], required[1], required[2]) if required else None,
            attributes=" ".join(filter(None, (_attribute(*item) for item in attached.items()))),
            local_bytes=0,
            private_bytes=0,
            prints=False,
            uniform_groups=not self._uniform.isdisjoint(header.split()),
            required_sub_group=int(_value(attached.get(_SUB_GROUP_SIZE, ["0"])[0])),
        )

    def _parameter(self, declared: str, start: int, *row: str) -> Parameter:
        name, type_name, base_type, space, access, qualifiers = row
        type = text.value_type(declared)
        size, alignment = self._layouts.of(type)
        kind, is_integer = Kind.VALUE, type in C_INTEGERS
        if " byval(" in declared:
            structure = self._layouts.spell_out(text.parameters(declared, " byval")[0])
            size, alignment = self._layouts.of(structure)
            is_small = 0 < size <= _SMALL_STRUCTURE_BYTES
            is_integer = is_small and set(re.findall(r"[a-z]\w+", structure)) == {"i64"}
            if stated := re.search(r" align (\d+)", declared):
                alignment = int(stated[1])
        elif access != "none":
            from lanewise.compiler.images import DESCRIPTOR  # Few programs have images.

            kind, size = Kind.IMAGE, DESCRIPTOR.size
        elif base_type == "sampler_t":
            kind = Kind.SAMPLER
        elif type.startswith("ptr"):
            kind = Kind.LOCAL if int(space) == LOCAL else Kind.BUFFER
        return Parameter(
            name=name,
            kind=kind,
            offset=round_up(start, alignment),
            size=size,
            is_integer=kind == Kind.VALUE and is_integer,
            type_name=type_name,
            address_space=int(space),
            access=access,
            qualifiers=qualifiers,
        )


def _value(item: str) -> str:
    if item.startswith('!"'):
        return text.unescape(item[2:-1]).decode(errors="replace")
    return item.rpartition(" ")[2]


def _attribute(name: str, items: list[str]) -> str:
    if name in ("reqd_work_group_size", "work_group_size_hint", _SUB_GROUP_SIZE):
        return f"{name}({','.join(map(_value, items))})"
    if name == "vec_type_hint":
        lanes, element = vector_shape(text.value_type(items[0]))
        is_signed = _value(items[1]) != "0"
        return f"{name}({c_name(element, is_signed)}{lanes or ''})"
    return ""
