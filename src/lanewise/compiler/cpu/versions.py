"""The code of one region for one gang."""

from lanewise.compiler.cpu import kernel as inputs
from lanewise.compiler.cpu.kernel import Kernel, input_shapes
from lanewise.compiler.dump import Dump
from lanewise.compiler.ir.core import TRUE, Block, Builder, Function, Value
from lanewise.compiler.ir.edit import clone, remove_dead, substitute
from lanewise.compiler.ir.flow import Flow
from lanewise.compiler.passes.gang import ORIGIN, Gang
from lanewise.compiler.passes.linearise import linearise
from lanewise.compiler.passes.ranges import Ranges
from lanewise.compiler.passes.reducible import canonical_flow
from lanewise.compiler.passes.shapes import Shapes
from lanewise.compiler.passes.speculate import Speculation
from lanewise.compiler.passes.widen import widen
from lanewise.compiler.passes.writer import Writer


class Version:
    """An interior version needs a full gang that passes its test. Any other serves all gangs."""

    def __init__(
        self, kernel: Kernel, region: Function, gang: Gang, *, is_interior: bool, is_full: bool
    ) -> None:
        self.kernel, self.gang = kernel, gang
        self.function = clone(region)
        self.mask = TRUE if is_full else inputs.ACTIVE
        flow = canonical_flow(self.function)
        self.ranges = Ranges(kernel.ranges(gang.lanes), flow)
        self.speculation = Speculation(flow) if is_interior else None
        assume = self.speculation.assume if self.speculation else None
        self.shapes = Shapes(flow, gang, input_shapes(gang), self.ranges, assume)

    @property
    def assumes(self) -> bool:
        return bool(self.speculation and self.speculation.shapes)

    def write_test(self, out: Writer, names: dict[Value, str]) -> str:
        if not self.speculation or not self.assumes:
            return "true"
        builder = Builder([])
        holds = self.speculation.test(builder, self.ranges)
        builder.leave()
        return evaluate(self.kernel, Function([Block(builder.body)]), holds, out, names)

    def write(self, out: Writer, names: dict[Value, str], dump: Dump) -> None:
        function, shapes = self.function, self.shapes
        assumed = self.speculation.shapes if self.speculation else {}
        substitute(function, self.speculation.identities if self.speculation else {})
        linearise(function, shapes, self.mask)
        remove_dead(function)
        if shapes.divergence.branches:
            flow, known = Flow(function), input_shapes(self.gang)
            shapes = Shapes(
                flow, self.gang, known, self.ranges, lambda value, _: assumed.get(value)
            )
            assert not shapes.divergence.branches
        dump.after("linearise", function)
        widen(function, shapes, self.kernel.memory, out, names)
        dump.after("widen", out.text)


def evaluate(
    kernel: Kernel, function: Function, result: Value, out: Writer, names: dict[Value, str]
) -> str:
    """Write straight-line code for a single work-item. Returns the spelling of `result`."""
    shapes = Shapes(Flow(function), Gang(), {}, Ranges({}))
    return widen(function, shapes, kernel.memory, out, names).first(result, ORIGIN)
