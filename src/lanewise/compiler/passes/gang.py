"""Gangs of work-items that run in step, and how a value varies across one."""

from itertools import product
from typing import NamedTuple

Stride = int | None  # None: no constant step.
Strides = tuple[Stride, Stride, Stride]
Copy = tuple[int, int, int]  # A position on a gang's axes, at lane 0.

ORIGIN: Copy = (0, 0, 0)
EXACT = 128


class Gang(NamedTuple):
    """Vector lanes run along one dimension. The vector code is then repeated `wide` times further
    along it, and `tall` times along another. Lanes, width and height are the gang's three axes.
    """

    lanes: int = 1
    wide: int = 1
    tall: int = 1
    along: int = 0
    down: int = 1

    @property
    def extents(self) -> tuple[int, int, int]:
        return self.lanes, self.wide, self.tall

    @property
    def items(self) -> int:
        return self.lanes * self.wide * self.tall

    def reach(self, dimension: int) -> int:
        """How many ids it covers in one dimension."""
        if dimension == self.along:
            return self.lanes * self.wide
        return self.tall if dimension == self.down else 1

    def shape(self, lane: Stride, wide: Stride, tall: Stride) -> "Shape":
        """Nothing varies along an axis of one work-item."""
        return Shape(
            (
                lane if self.lanes > 1 else 0,
                wide if self.wide > 1 else 0,
                tall if self.tall > 1 else 0,
            )
        )

    def id_shape(self, dimension: int) -> "Shape":
        if dimension == self.along:
            return self.shape(1, self.lanes, 0)
        return self.shape(0, 0, int(dimension == self.down))

    def copies(self, wide: bool = True, tall: bool = True) -> list[Copy]:
        rows, columns = range(self.tall if tall else 1), range(self.wide if wide else 1)
        return [(0, column, row) for row, column in product(rows, columns)]


class Shape(NamedTuple):
    """The step in a value from one work-item to the next, along each axis of the gang.

    Steps other than zero hold only in the low `bits` bits: the extension of an integer that may
    have wrapped keeps its steps below the old width, and anything may happen above.
    """

    strides: Strides
    bits: int = EXACT

    @property
    def is_uniform(self) -> bool:
        return self.strides == (0, 0, 0)

    @property
    def is_affine(self) -> bool:
        return self.bits == EXACT and None not in self.strides

    def spread(self, gang: Gang) -> tuple[int, int]:
        """The least and greatest difference from the first work-item, of an affine value."""
        ends = [(s or 0) * (n - 1) for s, n in zip(self.strides, gang.extents, strict=True)]
        return sum(min(end, 0) for end in ends), sum(max(end, 0) for end in ends)


UNIFORM = Shape((0, 0, 0))
