"""`lanewise check-device`: a graded suite for a device, which says what to look at on a failure."""

import multiprocessing
import signal
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Annotated

import typer

from lanewise.cli.errors import fail

_SECONDS = 60


def check_device(
    name: Annotated[str, typer.Argument(help="As in LANEWISE_DEVICES, such as `riscv`.")],
    timeout: Annotated[
        float, typer.Option(min=0.1, max=86400, help="Seconds for each check.")
    ] = _SECONDS,
) -> None:
    """Check a device, from its memory up to images. It stops at the first failure."""
    from lanewise.cli.checks import CHECKS, serve

    if not name.strip() or "," in name:
        fail(f"give the name of one device, not {name!r}", 2)
    # In a process of its own, since a device under construction may crash or hang.
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    child = context.Process(target=serve, args=(name, theirs))
    child.start()
    theirs.close()
    try:
        replies = _replies(ours, child, timeout)
        if isinstance(titles := next(replies), str):
            fail(f"cannot open the device {name}: {titles}")
        for title in titles:
            typer.secho(title, bold=True)
            for number, check in enumerate(CHECKS, 1):
                typer.echo(
                    f"[{number:2}/{len(CHECKS)}] {check.stage:<10}{check.title:<50}", nl=False
                )
                started = time.monotonic()
                if problem := next(replies):
                    typer.secho("FAILED", fg="red")
                    fail(f"{check.title}: {problem}\nLook at {check.suspects}.")
                typer.secho(f"ok {time.monotonic() - started:6.2f} s", fg="green")
            typer.echo(f"All {len(CHECKS)} checks passed.")
    finally:
        child.kill()
        child.join()


def _replies(pipe: Connection, child: BaseProcess, timeout: float) -> Iterator[str | list[str]]:
    """What the child sends, and then why it sends no more."""
    try:
        patience = max(timeout, _SECONDS)  # The child has to start first.
        while pipe.poll(patience):
            yield pipe.recv()
            patience = timeout
        yield f"no answer in {patience:g} s (--timeout allows more)"
    except EOFError:
        child.join(timeout)
        code = child.exitcode or 0
        ending = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        yield f"the process ended: {ending}"
