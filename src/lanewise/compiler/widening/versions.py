"""One version of a function for one gang, from its shapes to its linear form."""

from lanewise.compiler.ir.core import Block, Builder, Function, Value
from lanewise.compiler.ir.edit import remove_dead, substitute
from lanewise.compiler.ir.flow import Flow
from lanewise.compiler.passes.gang import ORIGIN, Gang, Shape
from lanewise.compiler.passes.linearise import linearise
from lanewise.compiler.passes.memory import Memory
from lanewise.compiler.passes.ranges import Range, Ranges
from lanewise.compiler.passes.reducible import canonical_flow
from lanewise.compiler.passes.shapes import Assumer, Shapes
from lanewise.compiler.passes.speculate import Speculation
from lanewise.compiler.widening.widen import widen
from lanewise.compiler.widening.writer import Writer


class Version:
    """An interior version needs a full gang that passes its test. Any other serves all gangs."""

    def __init__(
        self,
        function: Function,
        gang: Gang,
        inputs: dict[Value, Shape],
        ranges: dict[Value, Range],
        is_interior: bool,
        prove: Assumer | None = None,
    ) -> None:
        """`prove` offers shapes that need no test."""
        self.function, self.gang, self.inputs = function, gang, inputs
        flow = canonical_flow(function)
        self.ranges = Ranges(ranges, flow)
        self.speculation = Speculation(flow) if is_interior else None
        self._prove = prove
        self._proven: dict[Value, Shape] = {}
        assume = self.speculation.assume if self.speculation else None
        self.shapes = Shapes(flow, gang, inputs, self.ranges, self._improve if prove else assume)

    def _improve(self, value: Value, shapes: Shapes) -> Shape | None:
        self._proven.pop(value, None)
        if self._prove and (shape := self._prove(value, shapes)):
            return self._proven.setdefault(value, shape)
        return self.speculation.assume(value, shapes) if self.speculation else None

    @property
    def assumes(self) -> bool:
        return bool(self.speculation and self.speculation.shapes)

    def test(self, memory: Memory, out: Writer, names: dict[Value, str]) -> str:
        """Write whether the assumptions hold."""
        if not self.speculation or not self.assumes:
            return "true"
        builder = Builder([])
        holds = self.speculation.test(builder, self.ranges)
        builder.leave()
        return evaluate(memory, Function([Block(builder.body)]), holds, out, names)

    def linearise(self, mask: Value) -> Shapes:
        """Rewrite the function for widening, and return its new shapes."""
        function, shapes = self.function, self.shapes
        assumed = self._proven | (self.speculation.shapes if self.speculation else {})
        substitute(function, self.speculation.identities if self.speculation else {})
        linearise(function, shapes, mask)
        remove_dead(function)
        if shapes.divergence.branches:
            flow = Flow(function)
            shapes = Shapes(
                flow, self.gang, self.inputs, self.ranges, lambda value, _: assumed.get(value)
            )
            assert not shapes.divergence.branches
        return shapes


def evaluate(
    memory: Memory, function: Function, result: Value, out: Writer, names: dict[Value, str]
) -> str:
    """Write straight-line code for a single work-item. Returns the spelling of `result`."""
    shapes = Shapes(Flow(function), Gang(), {}, Ranges({}))
    return widen(function, shapes, memory, out, names).first(result, ORIGIN)
