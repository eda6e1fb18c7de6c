"""The low bits of integers and addresses, which tell how wide an access may be."""

from lanewise.compiler.gpu.addresses import extended
from lanewise.compiler.ir.core import Function, Value
from lanewise.compiler.passes.gang import EXACT, UNIFORM, Shape
from lanewise.compiler.passes.shapes import Shapes

Residue = tuple[int, int]  # A remainder, and the power of two that it is modulo.

UNKNOWN: Residue = (0, 1)
_MOST = 16
_SAME_LOW_BITS = ("zext", "sext", "trunc", "freeze")


class Residues:
    """Optimistic, like the analysis of shapes: a phi starts from the arguments seen so far."""

    def __init__(self, function: Function, multiples: dict[Value, int]) -> None:
        self._known = {value: (0, min(unit, _MOST)) for value, unit in multiples.items()}
        values = [v for v in function.values() if v.type[0] in "ip" and v.type != "i1"]
        self._pending = set(values)
        changed = True
        while changed:
            changed = False
            for value in values:
                found = self._derive(value)
                if value not in self._pending:
                    found = _meet([found, self.of(value)])
                changed |= self._known.get(value) != found
                self._known[value] = found
                self._pending.discard(value)

    def of(self, value: Value) -> Residue:
        if value.op == "int":
            return value.number % _MOST, _MOST
        return self._known.get(value, UNKNOWN)

    def alignment(self, pointer: Value, offset: int) -> int:
        remainder, modulus = self.of(pointer)
        return _lowest_bit(remainder + offset, modulus)

    def _derive(self, value: Value) -> Residue:
        op = value.op
        if op in ("phi", "select"):
            args = value.args[op == "select" :]
            return _meet([self.of(arg) for arg in args if arg not in self._pending] or [UNKNOWN])
        if op in _SAME_LOW_BITS:
            return self.of(value.args[0]) if value.args[0].type != "i1" else UNKNOWN
        if source := extended(value):
            return self.of(source)
        if op not in ("add", "sub", "gep", "mul", "shl", "and"):
            return UNKNOWN
        left, right = map(self.of, value.args)
        if op == "and":
            return 0, max(_lowest_bit(*left), _lowest_bit(*right))
        if op == "shl":
            count = value.args[1]
            is_known = count.op == "int" and count.number >= 0
            return _product(left, (2 ** min(count.number, 4), _MOST) if is_known else UNKNOWN)
        if op == "mul":
            return _product(left, right)
        right = _product(right, ({"add": 1, "sub": -1, "gep": value.number}[op], _MOST))
        modulus = min(left[1], right[1])
        return (left[0] + right[0]) % modulus, modulus


class AlignedTests:
    """A row of work-items agrees on `i < n` if both `n` and its first `i` are aligned to it."""

    def __init__(self, function: Function, multiples: dict[Value, int]) -> None:
        self._function, self._multiples = function, multiples
        self._residues: Residues | None = None  # Found late, when the function has all its phis.

    def prove(self, test: Value, shapes: Shapes) -> Shape | None:
        if test.op != "icmp" or test.detail in ("eq", "ne") or test.args[0].type[0] != "i":
            return None
        (moving, fixed), is_inclusive = test.args, test.detail[1:] in ("le", "gt")
        if shapes.of(moving).is_uniform:
            moving, fixed, is_inclusive = fixed, moving, not is_inclusive
        if shapes.of(moving) != Shape((0, 1, 0), EXACT) or not shapes.of(fixed).is_uniform:
            return None
        residues = self._residues = self._residues or Residues(self._function, self._multiples)
        unit = min(residues.alignment(moving, 0), residues.alignment(fixed, is_inclusive))
        return UNIFORM if unit >= shapes.gang.wide else None


def _lowest_bit(number: int, modulus: int) -> int:
    number = number % modulus or modulus
    return number & -number


def _product(left: Residue, right: Residue) -> Residue:
    modulus = min(left[1] * _lowest_bit(*right), right[1] * _lowest_bit(*left), _MOST)
    return left[0] * right[0] % modulus, modulus


def _meet(residues: list[Residue]) -> Residue:
    remainder, modulus = residues[0]
    for other, its_modulus in residues[1:]:
        modulus = _lowest_bit(remainder - other, min(modulus, its_modulus))
    return remainder % modulus, modulus
