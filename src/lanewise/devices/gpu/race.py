"""Finds the fastest of several alternatives, by timing each on launches that happen anyway."""

from collections import Counter
from collections.abc import Hashable

_ROUNDS = 2
_MOST_LAUNCHES = 8192
_MOST_FRESH = 512  # After so many different launches, they are taken never to repeat.


class Race:
    """A launch's cost may depend on its arguments, so like is compared with like if possible.

    Entrants are numbered from zero, and more may join at any time.
    """

    def __init__(self) -> None:
        self._times: dict[Hashable, dict[int, list[int]]] = {}  # By arguments, then entrant.
        self._turns: dict[Hashable, Counter[int]] = {}
        self._picks = self._launches = 0

    def pick(self, arguments: Hashable, entrants: int) -> int:
        """The one that these arguments have tried least."""
        turns = self._turns.setdefault(arguments, Counter())
        self._picks += 1
        entrant = min(range(entrants), key=lambda e: (turns[e], (e - self._picks) % entrants))
        turns[entrant] += 1
        return entrant

    def record(
        self, arguments: Hashable, entrant: int, nanoseconds: int, entrants: int
    ) -> list[float] | None:
        """Returns the nanoseconds that each takes for a launch, once that is clear enough."""
        times = self._times.setdefault(arguments, {})
        times.setdefault(entrant, []).append(nanoseconds)
        self._launches += 1
        is_complete = len(times) == entrants and min(map(len, times.values())) >= _ROUNDS
        is_endless = len(self._times) > max(self._launches * 0.9, _MOST_FRESH)
        if not (is_complete or is_endless or self._launches >= _MOST_LAUNCHES):
            return None
        rows = [row for row in self._times.values() if len(row) == entrants]
        bests = [
            [min(row[each]) for row in rows or self._times.values() if each in row]
            for each in range(entrants)
        ]
        return [sum(best) / len(best) if best else float("inf") for best in bests]
