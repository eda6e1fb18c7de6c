"""A kernel as LLVM left it, and what every back end does to give it its inputs."""

from collections.abc import Mapping

from lanewise.compiler import primitives
from lanewise.compiler.checks.placement import place_checks
from lanewise.compiler.facts import Facts
from lanewise.compiler.ir.core import Function, Value, named_input
from lanewise.compiler.ir.edit import remove_dead, substitute
from lanewise.compiler.ir.reader import Reader
from lanewise.compiler.passes.memory import split_address
from lanewise.compiler.passes.ranges import Range
from lanewise.compiler.prepare import ARGUMENTS, KERNEL, pointer_name, primitive_range
from lanewise.compiler.program import Kind, Signature
from lanewise.rounding import round_up

GROUPING = frozenset(  # The primitives that show how work-items are grouped.
    f"{name}_{dimension}"
    for name in ("local_id", "group_id", "local_size", "enqueued_local_size", "num_groups")
    for dimension in range(3)
)


class BaseKernel:
    def __init__(self, reader: Reader, signature: Signature, facts: Facts) -> None:
        self.function = reader.function(KERNEL)
        place_checks(self.function, signature, reader.values[ARGUMENTS])
        self.signature, self.facts = signature, facts
        self.inputs = {v.detail: v for v in reader.values.values() if v.op == "input"}
        self.local_offsets: dict[Value, int] = {}
        self.local_sizes: dict[Value, int] = {}
        self.local_bytes, self.local_alignment = 0, 1

    def input(self, type_: str, name: str) -> Value:
        return self.inputs.setdefault(name, named_input(type_, name))

    def primitive_ranges(self, sub_group_size: int) -> dict[Value, Range]:
        """Of the inputs that describe the launch."""
        return {
            value: span
            for name, value in self.inputs.items()
            if (span := primitive_range(name[1:], self.facts, sub_group_size))
        }

    def bind_inputs(self, function: Function, known: Mapping[str, Value]) -> dict[Value, int]:
        """Replace primitives, and loads of arguments, by inputs or by what is `known` of them.

        Returns the inputs that come from the argument block, with their offsets.
        """
        block = frozenset([(self.inputs[ARGUMENTS], 1)])
        arguments: dict[Value, int] = {}
        replacements: dict[Value, Value] = {}
        for value in function.values():
            callee = value.detail
            if value.op == "load" and (address := split_address(value.args[0]))[0] == block:
                name = f'%"argument {address[1]} {value.type}"'
                replacements[value] = self.input(value.type, name)
                arguments[replacements[value]] = address[1]
            elif callee.startswith(primitives.PREFIX) and callee not in primitives.MEETINGS:
                name = callee.removeprefix(primitives.PREFIX)
                replacements[value] = known.get(name) or self.input(value.type, "%" + name)
        for each in function.blocks:
            each.body = [value for value in each.body if value not in replacements]
        substitute(function, replacements)
        remove_dead(function)
        return arguments

    def _place_local_variables(
        self, reader: Reader, symbols: list[str], least_alignment: int, margin: int = 0
    ) -> None:
        """Each becomes an input, and has `margin` free bytes before it."""
        replacements: dict[Value, Value] = {}
        for symbol in symbols:
            if variable := reader.constants.get(("ptr", symbol)):
                size, alignment = reader.variable_layout(symbol)
                replacements[variable] = place = self.input("ptr", f"%local{len(replacements)}")
                start = round_up(self.local_bytes + margin, max(alignment, least_alignment))
                self.local_offsets[place], self.local_sizes[place] = start, size
                self.local_bytes = start + size
                self.local_alignment = max(self.local_alignment, alignment)
        substitute(self.function, replacements)

    def _pointer_parameters(self) -> tuple[set[Value], set[Value], set[Value]]:
        """Those into local memory, into buffers that nothing else reaches, and the others."""
        local, separate, others = set[Value](), set[Value](), set[Value]()
        for position, parameter in enumerate(self.signature.parameters):
            if root := self.inputs.get(pointer_name(position)):
                if parameter.kind == Kind.LOCAL:
                    local.add(root)
                else:
                    (separate if position in self.facts.separate else others).add(root)
        return local, separate, others
