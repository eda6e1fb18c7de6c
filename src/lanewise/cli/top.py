"""`lanewise top`: a live table of every adapter's sensors."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from lanewise.cli import display
from lanewise.cli.sensors import Reading, Sensors
from lanewise.cli.system import Root

_FIRST_SECONDS = 0.2  # The CPU's load is a difference between two readings.
_HEADINGS = ("Adapter", "Load", "Memory GiB", "Temp", "Fan", "Power W", "MHz", "Mem MHz")
_MISSING = "-"


def top(
    once: Annotated[bool, typer.Option("--once", help="Print one reading, and stop.")] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print a line of JSON for each reading.")
    ] = False,
    interval: Annotated[
        float, typer.Option(min=0.1, max=86400, help="Seconds between readings.")
    ] = 1.0,
    root: Root = Path("/"),
) -> None:
    """Show each adapter's load, memory, temperature, fan, power and clocks, until Ctrl-C."""
    sensors = Sensors(root)

    def frames() -> Iterator[str]:
        time.sleep(_FIRST_SECONDS)
        while True:
            readings = sensors.read()
            if as_json:
                adapters = [reading._asdict() for reading in readings]
                yield json.dumps({"adapters": adapters, "remarks": sensors.remarks})
            else:
                table = display.table([_HEADINGS, *map(_row, readings)], 1)
                yield "\n".join((table, *sensors.remarks))
            if once:
                return
            time.sleep(interval)

    with suppress(KeyboardInterrupt):
        if once or as_json or not sys.stdout.isatty():
            for frame in frames():
                typer.echo(frame)
            return
        from rich.live import Live
        from rich.text import Text

        with Live(auto_refresh=False) as live:
            for frame in frames():
                live.update(Text(frame), refresh=True)


def _row(reading: Reading) -> tuple[str, ...]:
    memory = reading.memory_used_bytes, reading.memory_total_bytes
    has_duty = reading.fan_percent is not None
    return (
        reading.name,
        _value(reading.load_percent, "%"),
        _pair(*(_MISSING if size is None else f"{size / 2**30:.1f}" for size in memory)),
        _value(reading.temperature_celsius, " C"),
        _value(reading.fan_percent, "%") if has_duty else _value(reading.fan_rpm, " rpm"),
        _pair(_value(reading.power_watts), _value(reading.power_limit_watts)),
        _value(reading.clock_mhz),
        _value(reading.memory_clock_mhz),
    )


def _value(value: float | None, unit: str = "") -> str:
    return _MISSING if value is None else f"{value:.0f}{unit}"


def _pair(*values: str) -> str:
    return _MISSING if set(values) == {_MISSING} else " / ".join(values)
