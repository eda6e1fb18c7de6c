"""Collects the text of one LLVM function."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from lanewise.compiler.ir.types import bit_width, vector_of


def vector_constant(type_: str, items: Sequence[object]) -> str:
    return f"<{', '.join(f'{type_} {item}' for item in items)}>"


class Writer:
    def __init__(self) -> None:
        self.entry: list[str] = ["entry:"]  # For allocas.
        self.lines: list[str] = []
        self.label = "%entry"
        self._chunks = [self.entry, self.lines]
        self._count = 0

    def text(self) -> str:
        return "\n".join(line for chunk in self._chunks for line in chunk)

    def fresh(self) -> str:
        self._count += 1
        return f"%t{self._count}"

    def value(self, instruction: str) -> str:
        self._count += 1
        name = f"%t{self._count}"
        self.lines.append(f"  {name} = {instruction}")
        return name

    def do(self, instruction: str) -> None:
        self.lines.append("  " + instruction)

    def stack(self, type_: str, alignment: int = 64) -> str:
        name = self.fresh()
        self.entry.append(f"  {name} = alloca {type_}, align {alignment}")
        return name

    def start(self, label: str) -> None:
        self.label = label
        self.lines.append(label[1:] + ":")

    def enter(self, label: str) -> None:
        self.do(f"br label {label}")
        self.start(label)

    def bookmark(self) -> list[str]:
        """A place where lines can still be added later, with `at`."""
        place, self.lines = self.lines, []
        self._chunks.append(self.lines)
        return place

    @contextmanager
    def at(self, place: list[str]) -> Iterator[None]:
        current, self.lines = self.lines, place
        yield
        self.lines = current

    @contextmanager
    def only_if(self, condition: str | None) -> Iterator[None]:
        if condition is None:
            yield
            return
        inside, after = self.fresh(), self.fresh()
        self.do(f"br i1 {condition}, label {inside}, label {after}")
        self.start(inside)
        yield
        self.enter(after)

    def hide(self, type_: str, vector: str) -> str:
        """The same bits, of which the optimiser knows nothing."""
        floats = vector_of(bit_width(type_) // 32, "float")
        disguised = self.value(f"bitcast {type_} {vector} to {floats}")
        fenced = self.value(f"call {floats} @llvm.arithmetic.fence({floats} {disguised})")
        return self.value(f"bitcast {floats} {fenced} to {type_}")

    def splat(self, count: int, type_: str, scalar: str) -> str:
        wide = vector_of(count, type_)
        one = self.value(f"insertelement {wide} poison, {type_} {scalar}, i64 0")
        zeros = f"{vector_of(count, 'i32')} zeroinitializer"
        return self.value(f"shufflevector {wide} {one}, {wide} poison, {zeros}")

    def shuffle(self, type_: str, first: str, second: str, picks: Sequence[int | str]) -> str:
        order = f"<{len(picks)} x i32> {vector_constant('i32', picks)}"
        return self.value(f"shufflevector {type_} {first}, {type_} {second}, {order}")
