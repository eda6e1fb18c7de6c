"""Runs back ends in another process, so that the host never loads LLVM, nor dies with it.

Each server belongs to a thread, which starts it, feeds it jobs, and ends it once it has been idle
for a while. There is one, unless a job that the host waits for finds it busy for too long.
"""

import marshal
import os
from _thread import LockType, RLock
from collections.abc import Callable

from lanewise import cache, log, settings, threads
from lanewise.compiler.facts import Facts
from lanewise.compiler.frontends import units
from lanewise.compiler.program import CompileError, Program
from lanewise.compiler.server_process import Process

# Jobs run in this order. Of too many guesses, the oldest are dropped.
FOREGROUND, BACKGROUND, GUESS = range(3)

Target = tuple[str | int, ...]

IDLE_SECONDS = 10.0
_FIRST_JOB_FACTOR = 12  # A program may load its data between opening a GPU and its first build.
_PATIENCE_SECONDS = 0.04  # Less than it takes to start another server.
_MAX_SERVERS = 4
_MAX_GUESSES = 4

_lock = RLock()
_pending: "list[Job]" = []
_servers: "list[_Server]" = []

STOPPED = "the compiler stopped: "  # How the error starts when the server crashed or aborted.


class Job:
    """One call of a back end (see `Backend`), cached under `key` unless that is empty."""

    def __init__(
        self, key: str, module: str, target: Target, program: Program, name: str, facts: Facts
    ) -> None:
        self.module = module
        self.priority = GUESS
        self._key = key
        self._call = target, program, name, facts
        self._outcome: bytes | str | None = None
        self._listeners: list[Callable[[], object]] = []

    def cached(self) -> bytes | None:
        return cache.get(self._key) if self._key else None

    def start(self, priority: int, done: Callable[[], object] | None = None) -> None:
        """`done` is called, on any thread, when there is an outcome."""
        if self._outcome is None and (stored := self.cached()) is not None:
            self._outcome = stored
        with _lock:
            if self._outcome is None:
                self.priority = min(self.priority, priority)
                self._listeners += [done] if done else []
                _schedule(self)
                return
        if done:
            done()

    def result(self) -> bytes:
        """Raises CompileError."""
        signal = threads.new_signal()
        self.start(FOREGROUND, signal.release)
        if not signal.acquire(timeout=_PATIENCE_SECONDS):
            with _lock:
                are_busy = all(server.job for server in _servers)  # One may still be starting.
                if self in _pending and are_busy and len(_servers) < _MAX_SERVERS:
                    _add_server(self.module)
            signal.acquire()
        if isinstance(self._outcome, bytes):
            return self._outcome
        raise CompileError(self._outcome)

    def run(self, server: "_Server") -> bytes | str:
        if (stored := self.cached()) is not None:  # A twin of this job has just finished.
            return stored
        target, program, name, facts = self._call
        packed = units.pack(program, "", {})
        environment = {each.name: each.get() for each in (settings.DEBUG, settings.DUMP)}
        request = marshal.dumps((self.module, target, packed, name, tuple(facts), environment))
        from lanewise import profiling  # A job that is in the cache does not pay for this.

        kind = "specialised code" if facts.hot else "machine code"
        with profiling.compiling(f"{name or 'variables'}: {kind}"):
            outcome = server.ask(request)
        if self._key and isinstance(outcome, bytes):
            cache.put(self._key, outcome)
        return outcome

    def finish(self, outcome: bytes | str) -> list[Callable[[], object]]:
        """The lock is held. Returns whom to tell."""
        self._outcome = outcome
        listeners, self._listeners = self._listeners, []
        return listeners


def warm_up(module: str) -> None:
    """Have a server import the back end `module`, as a job is about to come."""
    with _lock:
        server = None if _servers else _add_server(module)
    if server:  # Its thread would otherwise wait for the GIL at each system call.
        server.spawned.acquire(timeout=_PATIENCE_SECONDS)


class _Server:
    def __init__(self, module: str) -> None:
        self.job: Job | None = None
        self.process: Process | None = None
        self.alarm: LockType | None = None
        """Set while it is idle."""
        self.spawned = threads.new_signal()
        self._module = module

    def serve(self) -> None:
        try:
            self._spawn()
        except Exception as error:  # The first job tries again, and reports it.
            log.debug(f"cannot start the compile server: {error}")
        self.spawned.release()
        if self.process:
            self.process.reap_launcher()
        patience = IDLE_SECONDS * _FIRST_JOB_FACTOR
        while self._next_job(patience):
            self._run_job()
            patience = IDLE_SECONDS
        if self.process:
            self.process.close()

    def ask(self, request: bytes) -> bytes | str:
        if self.process and self.process.has_ended():
            self.process.close()
            self.process = None
        if not (process := self.process):
            process = self._spawn()
            process.reap_launcher()
        if (reply := process.ask(request)) is not None:
            outcome: bytes | str = marshal.loads(reply)
            return outcome
        self.process = None
        return STOPPED + process.close()

    def _spawn(self) -> Process:
        with _lock:  # A fork meanwhile would keep pipes open that it does not know of.
            self.process = Process(self._module)
            return self.process

    def _run_job(self) -> None:
        assert self.job
        try:
            outcome = self.job.run(self)
        except Exception as error:  # Someone may be waiting.
            outcome = f"cannot run the compiler: {error}"
        with _lock:
            listeners, self.job = self.job.finish(outcome), None
        for listener in listeners:
            try:
                listener()
            except Exception:
                log.exception("cannot use compiled code")

    def _next_job(self, patience: float) -> bool:
        """Wait for one, or retire."""
        tired = False
        while True:
            with _lock:
                self.alarm = None
                # Work that nobody waits for gets one server at most, as kernels need the cores.
                if any(other.job and other.job.priority != FOREGROUND for other in _servers):
                    jobs = [job for job in _pending if job.priority == FOREGROUND]
                else:
                    jobs = _pending
                if jobs:
                    self.job = min(jobs, key=lambda job: job.priority)
                    _pending.remove(self.job)
                    return True
                if tired or any(other.alarm for other in _servers):
                    _servers.remove(self)
                    return False
                alarm = self.alarm = threads.new_signal()
            tired = not alarm.acquire(timeout=patience)


def _schedule(job: Job) -> None:
    if job.priority == GUESS and not _servers:
        return  # The build hit the cache, and the kernel may never be launched.
    if job not in _pending and all(server.job is not job for server in _servers):
        _pending.append(job)
        for guess in [other for other in _pending if other.priority == GUESS][:-_MAX_GUESSES]:
            _pending.remove(guess)
    if not _servers:
        _add_server(job.module)
    for server in _servers:
        if server.alarm:
            server.alarm.release()
            server.alarm = None


def _add_server(module: str) -> _Server:
    server = _Server(module)
    threads.start(server.serve)
    _servers.append(server)
    return server


def _forked() -> None:
    """The parent keeps its servers. Their jobs wait for the child's first."""
    while _servers:
        server = _servers.pop()
        if server.job:
            _pending.append(server.job)
        if server.process:
            server.process.disown()
    _lock.release()


os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_forked)
