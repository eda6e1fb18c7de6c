"""The code of one region for one gang."""

from lanewise.compiler.cpu import inputs
from lanewise.compiler.cpu.inputs import input_shapes
from lanewise.compiler.cpu.kernel import Kernel
from lanewise.compiler.dump import Dump
from lanewise.compiler.ir.core import TRUE, Function, Value
from lanewise.compiler.ir.edit import clone
from lanewise.compiler.passes.gang import Gang
from lanewise.compiler.widening import versions
from lanewise.compiler.widening.widen import widen
from lanewise.compiler.widening.writer import Writer


class Version(versions.Version):
    def __init__(
        self, kernel: Kernel, region: Function, gang: Gang, *, is_interior: bool, is_full: bool
    ) -> None:
        ranges = kernel.ranges(gang.lanes)
        super().__init__(clone(region), gang, input_shapes(gang), ranges, is_interior)
        self.kernel = kernel
        self.mask = TRUE if is_full else inputs.ACTIVE

    def write_test(self, out: Writer, names: dict[Value, str]) -> str:
        return self.test(self.kernel.memory, out, names)

    def write(self, out: Writer, names: dict[Value, str], dump: Dump) -> None:
        shapes = self.linearise(self.mask)
        dump.after("linearise", self.function)
        widen(self.function, shapes, self.kernel.memory, out, names)
        dump.after("widen", out.text)
