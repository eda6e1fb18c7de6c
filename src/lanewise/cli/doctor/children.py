"""Runs the tasks of `probe.py`, and other programs, each with a time limit."""

import json
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from lanewise import time_limits
from lanewise.time_limits import Ended

Variables = Mapping[str, str | None]  # None removes one.

_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; import lanewise.cli.doctor.probe as p; p.main()"
_LAST_LINES = 6


class Outcome(NamedTuple):
    steps: list[dict[str, Any]]
    death: str  # Such as "hangs as it is loaded", or empty.
    hung: bool
    last_words: str

    def all(self, key: str) -> list[Any]:
        return [step[key] for step in self.steps if key in step]

    @property
    def problem(self) -> str:
        """Why it is of no use, or an empty string."""
        reasons = [f"cannot be loaded: {reason}" for reason in self.all("unloadable")]
        return (self.death and f"{self.death}\n{self.last_words}".strip()) or "".join(reasons[:1])


class Children:
    def __init__(self, seconds: float, variables: Variables) -> None:
        self._seconds, self._variables = seconds, variables

    def probe(self, task: str, variables: Variables | None = None, **arguments: object) -> Outcome:
        command = sys.executable, "-P", "-c", _PROGRAM, *sys.path
        output, errors, status = self.run(command, variables, json.dumps([task, arguments]))
        steps = []
        for line in output.splitlines():
            with suppress(ValueError):  # It was cut short, or a preloaded library printed it.
                steps.append(json.loads(line))
        doing = "".join([f" {step['doing']}" for step in steps if "doing" in step][-1:])
        if status is None:
            death = f"hangs{doing}: no answer in {self._seconds:g} s"
        elif status < 0:
            death = f"crashes{doing}: {signal.strsignal(-status)}"
        else:
            death = f"ends the process{doing}, with status {status}" if status else ""
        last_words = "\n".join(errors.strip().splitlines()[-_LAST_LINES:])
        return Outcome(steps, death, status is None, last_words)

    def run(
        self, command: Sequence[str], variables: Variables | None = None, given: str = ""
    ) -> Ended:
        changed = {**self._variables, **(variables or {})}
        try:
            return time_limits.run(command, self._seconds, changed, given)
        except OSError as error:
            return Ended("", str(error), 127)
