"""The reference's arrays, which notice stray accesses and races.

An access is stamped (group, barriers passed, work-item). Groups run one after another.
"""

import random

from fuzz import tree as t
from fuzz.arithmetic import Undefined, wrapping

LONGEST_BUFFER = 1 << 17
PERIOD = 251  # A buffer's first contents repeat after this many elements.
SEVERAL = -1


def random_value(rng, type):
    if isinstance(type, t.Aggregate):
        return tuple(random_value(rng, member) for member in type.members)
    if type.real:
        return wrapping(type)(rng.uniform(-8, 8))
    kind = rng.random()
    if kind < 0.1:
        return rng.choice((type.lowest, type.highest, wrapping(type)(-1), 0))
    return rng.randint(type.lowest, type.highest) if kind < 0.6 else int(kind * 40) - 24


def zero(type):
    return tuple(map(zero, type.members)) if isinstance(type, t.Aggregate) else wrapping(type)(0)


class Private:
    def __init__(self, cells):
        self.cells = cells

    def read(self, index, stamp):
        if not 0 <= index < len(self.cells):
            raise Undefined("out of bounds")
        return self.cells[index]

    def write(self, index, value, stamp):
        self.read(index, stamp)
        self.cells[index] = value


def _unordered(old, new):
    return old[0] != new[0] or (old[1] == new[1] and old[2] != new[2])


class Shared:
    """A local array, or with a `pattern` a buffer that is as long as the kernel needs."""

    def __init__(self, limit, pattern=None):
        self.limit, self.pattern = limit, pattern
        self.length = 1
        self.written = {}
        self.stamps = {}  # By kind of access, then by index.

    def _touch(self, kind, index, stamp):
        """Accesses of one kind commute with each other, and with no others."""
        if not 0 <= index < self.limit:
            raise Undefined("out of bounds")
        if index >= self.length:
            self.length = index + 1
        for other, stamps in self.stamps.items():
            if other != kind and index in stamps and _unordered(stamps[index], stamp):
                raise Undefined("race")
        stamps = self.stamps.setdefault(kind, {})
        old = stamps.get(index, stamp)
        crowded = _unordered(old, stamp)
        if crowded:
            stamp = (stamp[0] if old[0] == stamp[0] else SEVERAL, stamp[1], SEVERAL)
        stamps[index] = stamp
        return crowded

    def _held(self, index):
        if index in self.written:
            return self.written[index]
        if self.pattern is None:
            raise Undefined("uninitialised")
        return self.pattern[index % PERIOD]

    def read(self, index, stamp):
        self._touch("read", index, stamp)
        return self._held(index)

    def write(self, index, value, stamp):
        """Work-items may all store the same value, as when raising a flag."""
        again = self.stamps.get("write", {}).get(index)
        if self._touch("write", index, stamp) and self.written[index] != value:
            raise Undefined("race")
        if again == stamp and self.written[index] != value:
            self._touch("rewrite", index, stamp)  # Now no other work-item may store here at all.
        self.written[index] = value

    def update(self, kind, index, function, stamp):
        self._touch(kind, index, stamp)
        old = self._held(index)
        self.written[index] = function(old)
        return old


def buffer(type, seed):
    rng = random.Random(seed)
    return Shared(LONGEST_BUFFER, [random_value(rng, type) for _ in range(PERIOD)])
