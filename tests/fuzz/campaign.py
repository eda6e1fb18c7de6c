"""Runs seeds under several settings, each in a process of its own that may crash or hang."""

import multiprocessing
import os
import platform as host
from pathlib import Path
from tempfile import TemporaryDirectory

from under_test import IS_GPU

from fuzz.launch import Device, Failure

PATIENCE = 120  # Seconds, before a launch counts as hung.


def settings_for(seed, platform="lanewise"):
    """The environments in which a seed is run, each a tuple of (name, value)."""
    if platform != "lanewise":
        return [()]
    never, always = (("LANEWISE_SPECIALISE", when) for when in ("never", "always"))
    settings = [(never,), (always,)]
    if IS_GPU:
        return [(never,), (always, ("LANEWISE_TILING", str(1 + seed % 7)))]
    if host.machine() == "x86_64" and seed % 4 == 0:
        level = ("LANEWISE_CPU_LEVEL", "avx2" if seed % 8 else "sse2")
        settings.append((always if seed % 16 < 8 else never, level))
    return settings


def _serve(connection, platform, settings, log):
    os.environ.update(settings, PYOPENCL_NO_CACHE="1", XDG_CACHE_HOME=str(log.parent))
    os.environ["LANEWISE_DEBUG"] = "1"
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), 2)
    device = Device(platform)
    connection.send(None)
    while launch := connection.recv():
        connection.send(device.check(launch))


class Campaign:
    """A context manager. Its cache starts empty, so that every kernel is really compiled."""

    def __init__(self, platform="lanewise", patience=PATIENCE):
        self.platform, self.patience = platform, patience
        self.workers = {}
        self.cache = TemporaryDirectory(ignore_cleanup_errors=True)
        self.log = Path(self.cache.name, "stderr")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process, connection in self.workers.values():
            connection.send(None)
            process.join()
        self.cache.cleanup()

    def _start(self, settings):
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        arguments = (theirs, self.platform, settings, self.log)
        process = context.Process(target=_serve, args=arguments, daemon=True)
        process.start()
        theirs.close()
        try:
            ours.recv()
        except EOFError:  # No seed is to blame.
            raise RuntimeError(f"cannot reach the platform:\n{self.log.read_text()}") from None
        return process, ours

    def check(self, launch, settings):
        """Returns a Failure or None. Its detail ends with what the platform wrote to stderr."""
        self.log.write_bytes(b"")
        failure = self._exchange(launch, settings)
        said = self.log.read_text(errors="replace")
        return failure and failure._replace(detail=f"{failure.detail}\n{said}".strip())

    def _exchange(self, launch, settings):
        process, connection = self.workers.pop(settings, None) or self._start(settings)
        connection.send(launch)
        if not connection.poll(self.patience):
            process.kill()
            process.join()
            return Failure("hang", f"no result in {self.patience} s")
        try:
            failure = connection.recv()
        except (EOFError, ConnectionResetError):
            process.join()
            return Failure("crash", f"exit code {process.exitcode}")
        self.workers[settings] = process, connection
        return failure
