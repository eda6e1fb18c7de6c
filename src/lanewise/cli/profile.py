"""Turns the records of `lanewise run --profile` into a table and a trace in Chrome's format."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import typer

from lanewise.cli import display
from lanewise.cli.errors import fail
from lanewise.profiling import Record

_CATEGORIES = ("kernel", "transfer", "compile")
_FIRST_QUEUE_ID = 1 << 23  # Above every thread id of Linux.
_HEADINGS = ("Kind", "Name", "Device", "Count", "Total ms", "Mean ms", "Longest ms", "Moved")


def check_writable(file: Path) -> None:
    """Before the program runs. An earlier trace stays until there is a new one."""
    is_new = not os.path.lexists(file)
    try:
        if not file.is_fifo():  # Its reader would take the close for the end.
            file.open("a").close()
        if is_new:
            file.unlink()
    except OSError as error:
        fail(f"cannot write {typer.format_filename(file)}: {error.strerror}")


def report(lines: Iterable[bytes], origin_ns: int, file: Path) -> bool:
    """Write the trace, and print the table to stderr. False if the trace is lost."""
    profile, name = _Profile(origin_ns), typer.format_filename(file)
    events = profile.events(lines)
    try:
        with file.open("w") as trace:
            _write_trace(events, trace)
        is_written, ending = True, f"The trace is in {name}; ui.perfetto.dev opens it."
    except OSError as error:
        is_written, ending = False, f"lanewise: cannot write {name}: {error.strerror}"
    for _ in events:  # The table counts those too that a failure has left.
        pass
    typer.echo(f"{profile.summary()}\n{ending}", err=True)
    return is_written


def _write_trace(events: Iterable[dict[str, object]], trace: TextIO) -> None:
    trace.write('{"displayTimeUnit": "ns", "traceEvents": [')
    for number, event in enumerate(events):
        trace.write(("," * bool(number)) + "\n" + json.dumps(event))
    trace.write("\n]}\n")


@dataclass
class _Total:
    count: int = 0
    ns: int = 0
    longest_ns: int = 0
    bytes: int = 0


class _Profile:
    """It holds totals alone, so a million launches need no more memory than one."""

    def __init__(self, origin_ns: int) -> None:
        self._origin_ns = origin_ns
        self._totals: dict[tuple[str, str, str], _Total] = defaultdict(_Total)
        self._tracks: dict[tuple[int, str, int], int] = {}
        self._damaged = 0

    def summary(self) -> str:
        rows: list[tuple[str, ...]] = [_HEADINGS]
        for category in _CATEGORIES:
            totals = [each for each in self._totals.items() if each[0][0] == category]
            for key, total in sorted(totals, key=lambda each: -each[1].ns):
                times = total.ns, total.ns / total.count, total.longest_ns
                moved = display.size(total.bytes) if category == "transfer" else ""
                rows.append((*key, str(total.count), *(f"{ns / 1e6:.3f}" for ns in times), moved))
        text = display.table(rows, 3) if self._totals else "The program ran nothing on lanewise."
        if self._damaged:
            text += f"\nRecords that were cut short, and are left out: {self._damaged}"
        return text

    def events(self, lines: Iterable[bytes]) -> Iterator[dict[str, object]]:
        for line in lines:
            try:
                pid, *fields = json.loads(line)
            except ValueError:  # The disk was full, or the process was killed.
                self._damaged += 1
                continue
            if len(fields) == 1:
                yield {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": fields[0]}}
            else:
                yield from self._add(pid, Record(*fields))

    def _add(self, pid: int, record: Record) -> Iterator[dict[str, object]]:
        category, name, device, track, start_ns, end_ns, details = record
        total = self._totals[category, name, device]
        total.count += 1
        total.ns += end_ns - start_ns
        total.longest_ns = max(total.longest_ns, end_ns - start_ns)
        if isinstance(moved := details.get("bytes"), int):
            total.bytes += moved
        is_new = (pid, device, track) not in self._tracks
        fresh_id = _FIRST_QUEUE_ID + len(self._tracks) if device else track
        place = {"pid": pid, "tid": self._tracks.setdefault((pid, device, track), fresh_id)}
        if is_new:
            title = f"{device} queue {track}" if device else "compiles"
            yield {"ph": "M", "name": "thread_name", **place, "args": {"name": title}}
        span = {"ts": (start_ns - self._origin_ns) / 1e3, "dur": (end_ns - start_ns) / 1e3}
        yield {"ph": "X", "cat": category, "name": name, **place, **span, "args": details}
