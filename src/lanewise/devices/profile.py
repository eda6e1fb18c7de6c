"""Records when each operation of any device ran, for `lanewise run --profile`.

Every stream is opened as a timed one. Nothing waits: times are read when the runtime next asks.
"""

import os
from collections import deque
from collections.abc import Callable
from itertools import count
from math import prod
from threading import RLock
from time import monotonic_ns
from typing import Any, NamedTuple

from lanewise import profiling
from lanewise.compiler.facts import Size
from lanewise.compiler.program import Signature
from lanewise.devices.interface import (
    DONE,
    Code,
    Completion,
    Device,
    DeviceError,
    Dispatch,
    Layout,
    Module,
    Stream,
)

Title = tuple[str, str, dict[str, object]]  # The category, the name and the details.


class _Started(NamedTuple):
    completion: Completion
    title: Title | None
    call_ns: tuple[int, int]
    pid: int  # A forked child leaves its parent's operations to the parent.


_busy: "dict[ProfiledStream, None]" = {}
_tracks: dict[tuple[str, int], object] = {}


def profile(device: Device, label: str) -> None:
    open_stream, load, part = device.open_stream, device.load, device.part

    def open_profiled(timed: bool) -> Stream:
        return ProfiledStream(open_stream(True), label, timed)

    def load_profiled(variables: bytes | None) -> Module:
        _profile_module(module := load(variables), label)
        return module

    def part_profiled(compute_units: int) -> Device:
        profile(result := part(compute_units), label)
        return result

    vars(device).update(open_stream=open_profiled, load=load_profiled, part=part_profiled)


def _profile_module(module: Module, label: str) -> None:
    find_kernel = module.find_kernel

    def find_profiled(signature: Signature, compiled: bytes) -> Code:
        with profiling.compiling(f"{signature.name}: load on {label}"):
            return find_kernel(signature, compiled)

    if "is_profiled" not in vars(module):  # A device may have just one.
        vars(module).update(find_kernel=find_profiled, is_profiled=True)


class ProfiledStream(Stream):
    """A device gives each time, and perhaps each error, once. They are kept for the runtime."""

    def __init__(self, inner: Stream, label: str, timed: bool) -> None:
        self.inner, self._label, self._timed = inner, label, timed
        self._lock = RLock()
        self._started: deque[_Started] = deque()
        self._times: deque[tuple[Completion, tuple[int, int]]] = deque()
        self._errors: dict[Completion, str] = {}
        self._track = self._last_end = 0

    def __del__(self, tracks: dict[tuple[str, int], object] = _tracks) -> None:
        tracks.pop((self._label, self._track), None)

    def launch(self, dispatch: Dispatch, arguments: bytes, print_buffer: int) -> Completion:
        grid = dispatch.grid
        sizes = {"global size": grid.global_size, "local size": grid.local_size}
        details: dict[str, object] = {key: size[: grid.dimensions] for key, size in sizes.items()}
        title = "kernel", dispatch.code.signature.name, details
        return self._start(title, self.inner.launch, dispatch, arguments, print_buffer)

    def write(self, address: int, host: int, size: int) -> Completion:
        return self._start(_transfer("write", size), self.inner.write, address, host, size)

    def read(self, host: int, address: int, size: int) -> Completion:
        return self._start(_transfer("read", size), self.inner.read, host, address, size)

    def copy(self, target: int, source: int, size: int) -> Completion:
        return self._start(_transfer("copy", size), self.inner.copy, target, source, size)

    def copy_shared(self, target: int, source: int, size: int) -> Completion:
        return self._start(_transfer("copy", size), self.inner.copy_shared, target, source, size)

    def fill(self, address: int, pattern: bytes, size: int) -> Completion:
        return self._start(_transfer("fill", size), self.inner.fill, address, pattern, size)

    def write_box(self, target: Layout, host: Layout, extent: Size) -> Completion:
        return self._start(_transfer("write", *extent), self.inner.write_box, target, host, extent)

    def read_box(self, host: Layout, source: Layout, extent: Size) -> Completion:
        return self._start(_transfer("read", *extent), self.inner.read_box, host, source, extent)

    def copy_box(self, target: Layout, source: Layout, extent: Size) -> Completion:
        return self._start(_transfer("copy", *extent), self.inner.copy_box, target, source, extent)

    def fill_box(self, target: Layout, pattern: bytes, extent: Size) -> Completion:
        return self._start(_transfer("fill", *extent), self.inner.fill_box, target, pattern, extent)

    def mark(self) -> Completion:
        return self._start(None, self.inner.mark)

    def follow(self, other: Stream, completion: Completion) -> bool:
        return isinstance(other, ProfiledStream) and self.inner.follow(other.inner, completion)

    def wait(self, completion: Completion) -> None:
        self.inner.wait(completion)

    def reached(self, completion: Completion) -> bool:
        # A program that waits for one queue's event may never ask about the queues before it.
        for other in list(_busy):
            if other is not self and other._lock.acquire(blocking=False):
                try:
                    other._collect()
                finally:
                    other._lock.release()
        return self._has_reached(completion)

    def settle(self, completion: Completion) -> Completion:
        """Its caller may lack the runtime's lock, and so must hold up no other stream."""
        if completion:
            self.wait(completion)
            self._has_reached(completion)
        return DONE

    def times(self, completion: Completion) -> tuple[int, int] | None:
        with self._lock:
            while self._times and self._times[0][0] <= completion:
                point, times = self._times.popleft()
                if point == completion:
                    return times
        return None

    def _start(
        self, title: Title | None, operation: Callable[..., Completion], *arguments: Any
    ) -> Completion:
        before = monotonic_ns()
        completion = operation(*arguments)
        started = _Started(completion, title, (before, monotonic_ns()), os.getpid())
        with self._lock:
            self._started.append(started)
            _busy[self] = None
            if not completion:
                self._collect()
        return completion

    def _has_reached(self, completion: Completion) -> bool:
        with self._lock:
            self._collect()
            if completion in self._errors:
                raise DeviceError(self._errors[completion])
            return not self._started or completion < self._started[0].completion

    # Below, the lock is held.

    def _collect(self) -> None:
        records, waiting, pid = [], self._started, os.getpid()
        while waiting:
            completion, title, call_ns, starter = first = waiting[0]
            try:
                if completion and not self.inner.reached(completion):
                    break
            except DeviceError as error:
                self._errors[completion] = str(error)
            if not waiting or waiting[0] is not first:  # A finaliser has come through here.
                continue
            waiting.popleft()
            times = self.inner.times(completion) if completion else None
            if times and self._timed:
                self._times.append((completion, times))
            if title and starter == pid:
                records.append(self._record(title, times or call_ns, self._errors.get(completion)))
        if not waiting:
            _busy.pop(self, None)
        if records:
            profiling.write(records)

    def _record(self, title: Title, times: tuple[int, int], error: str | None) -> profiling.Record:
        category, name, details = title
        start = max(times[0], self._last_end)  # A call that blocks also waits for earlier work.
        self._last_end = end = max(times[1], start)
        if not self._track:  # The lowest free number, as each move of a buffer opens a stream.
            claim = object()
            self._track = next(
                n for n in count(1) if _tracks.setdefault((self._label, n), claim) is claim
            )
        if error:
            details["error"] = error
        return profiling.Record(category, name, self._label, self._track, start, end, details)


def _transfer(name: str, *extent: int) -> Title:
    return "transfer", name, {"bytes": prod(extent)}
