"""Finds the fastest of several alternatives, by timing each on launches that happen anyway."""

from collections.abc import Hashable

_ROUNDS = 2
_MOST_LAUNCHES = 4096
_MOST_FRESH = 512  # After so many different launches, they are taken never to repeat.


class Race:
    """A launch's cost may depend on its arguments, so like is compared with like if possible."""

    def __init__(self) -> None:
        self._times: dict[Hashable, dict[int, list[int]]] = {}  # By arguments, then alternative.
        self._turns: dict[Hashable, int] = {}
        self._launches = 0
        self._rounds = 0  # The most that any arguments have completed.

    def pick(self, arguments: Hashable, entrants: int) -> int:
        turn = self._turns[arguments] = self._turns.get(arguments, len(self._turns) - 1) + 1
        return turn % entrants

    def record(self, arguments: Hashable, entrant: int, nanoseconds: int, entrants: int) -> None:
        times = self._times.setdefault(arguments, {})
        times.setdefault(entrant, []).append(nanoseconds)
        self._launches += 1
        if len(times) == entrants:
            self._rounds = max(self._rounds, min(map(len, times.values())))

    def scores(self, entrants: int) -> list[float] | None:
        """The nanoseconds that each takes for a launch, once that is clear enough."""
        is_endless = len(self._times) > max(self._launches * 0.9, _MOST_FRESH)
        if self._rounds < _ROUNDS and self._launches < _MOST_LAUNCHES and not is_endless:
            return None
        rows = [row for row in self._times.values() if len(row) == entrants]
        scores = []
        for entrant in range(entrants):
            best = [min(row[entrant]) for row in rows or self._times.values() if entrant in row]
            scores.append(sum(best) / len(best) if best else float("inf"))
        return scores
