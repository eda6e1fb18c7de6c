"""Moves between records laid end to end in vectors, and one vector for each field."""

from lanewise.compiler.ir.types import bit_width, vector_of
from lanewise.compiler.passes.machine import Machine
from lanewise.compiler.widening.writer import Writer


class Shuffler:
    """All vectors that come and go have `lanes` elements."""

    def __init__(self, out: Writer, lanes: int, element: str) -> None:
        self.out, self.lanes, self.element = out, lanes, element
        self.type = vector_of(lanes, element)

    def to_fields(self, chunks: list[str]) -> list[str]:
        count, lanes = len(chunks), self.lanes
        if count == 1:
            return chunks
        if count % 2:
            return self._pick(chunks, [range(i, count * lanes, count) for i in range(count)])
        # Halving takes count * log(count) shuffles of two registers; picking takes count squared.
        pairs = list(zip(chunks[::2], chunks[1::2], strict=True))
        even, odd = (
            self.to_fields([self.out.shuffle(self.type, *pair, half) for pair in pairs])
            for half in (range(0, 2 * lanes, 2), range(1, 2 * lanes, 2))
        )
        return [field for pair in zip(even, odd, strict=True) for field in pair]

    def to_chunks(self, fields: list[str]) -> list[str]:
        count, lanes = len(fields), self.lanes
        if count == 1:
            return fields
        if count % 2:
            order = [field * lanes + lane for lane in range(lanes) for field in range(count)]
            return self._pick(fields, [order[i * lanes : (i + 1) * lanes] for i in range(count)])
        zipped = [side * lanes + lane for lane in range(lanes) for side in (0, 1)]
        return [
            self.out.shuffle(self.type, *pair, half)
            for pair in zip(self.to_chunks(fields[::2]), self.to_chunks(fields[1::2]), strict=True)
            for half in (zipped[:lanes], zipped[lanes:])
        ]

    def permute(self, vector: str, picks: str, machine: Machine) -> str:
        """By 32-bit indices that are known only at run time."""
        out, indices, result = self.out, vector_of(self.lanes, "i32"), "poison"
        picks = out.value(f"freeze {indices} {picks}")
        picks = out.value(f"and {indices} {picks}, splat (i32 {self.lanes - 1})")
        bits = bit_width(self.element)
        integers = vector_of(self.lanes, f"i{bits}")
        if (intrinsic := machine.permutations.get(integers)) and self.element != "ptr":
            cast = "trunc" if bits < 32 else "zext" if bits > 32 else "bitcast"
            picks = out.value(f"{cast} {indices} {picks} to {integers}")
            vector = out.value(f"bitcast {self.type} {vector} to {integers}")
            result = out.value(
                f"call {integers} {intrinsic}({integers} {vector}, {integers} {picks})"
            )
            return out.value(f"bitcast {integers} {result} to {self.type}")
        for position in range(self.lanes):
            lane = out.value(f"extractelement {indices} {picks}, i64 {position}")
            item = f"{self.element} {out.value(f'extractelement {self.type} {vector}, i32 {lane}')}"
            result = out.value(f"insertelement {self.type} {result}, {item}, i64 {position}")
        return result

    def join(self, parts: list[str], length: int) -> tuple[str, str]:
        """Vectors of `length` elements end to end, padded to a power of two of them; its type."""
        while len(parts) > 1:
            pairs = zip(parts[::2], [*parts[1::2], "poison"], strict=False)
            type_ = vector_of(length, self.element)
            parts = [self.out.shuffle(type_, *pair, range(2 * length)) for pair in pairs]
            length *= 2
        return parts[0], vector_of(length, self.element)

    def _pick(self, vectors: list[str], picks: list[range] | list[list[int]]) -> list[str]:
        whole, type_ = self.join(vectors, self.lanes)
        return [self.out.shuffle(type_, whole, "poison", pick) for pick in picks]
