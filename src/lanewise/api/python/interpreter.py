"""Runs a kernel as plain Python, one work-item at a time, for debuggers and `print`.

Work-items run in the caller's thread. One that waits at a barrier keeps its thread, and the next
gets a new one; but only one ever runs.
"""

import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from itertools import product
from math import prod
from threading import Semaphore, Thread
from types import FrameType
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from lanewise.api.python import choice
from lanewise.api.python.arrays import DeviceArray, adopt
from lanewise.api.python.kernels import Kernel
from lanewise.api.python.launching import Sizes, parse_sizes
from lanewise.api.python.staging import overlapping
from lanewise.compiler.frontends.python.interface import DIMENSIONS
from lanewise.compiler.frontends.python.language import LocalMemory, Shape, running
from lanewise.rounding import divide_up


class Interpreted:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel

    def __getitem__(self, sizes: Any) -> Callable[..., None]:
        return partial(self._launch, *parse_sizes(sizes))

    def _launch(self, shape: Sizes, local: Sizes | None, /, *given: Any, **named: Any) -> None:
        native = choice.device(self._kernel._request).native
        if local is None:
            x, y, z, *_ = *shape[::-1], 1, 1, 1
            local = (*native.local_size((x, y, z)), *[1] * (len(shape) - DIMENSIONS))
            local = local[: len(shape)][::-1]
        arguments, copies = _on_host(self._kernel._in_order(given, named))
        counts = tuple(map(divide_up, shape, local))
        launch = {"global_size": shape, "num_groups": counts}
        try:
            with np.errstate(all="ignore"):
                for place in product(*map(range, counts)):
                    own = (np.zeros(*a) if type(a) is LocalMemory else a for a in arguments)
                    work = partial(self._kernel.function, *own)
                    _Group(
                        work, launch | {"group_id": place}, local, native.info.sub_group_size
                    ).run()
        finally:
            for array, copy in copies.items():
                if array.view.writeable and copy.tobytes() != array.get().tobytes():
                    array.set(copy)


def interpret(kernel: Kernel) -> Interpreted:
    """`interpret(kernel)[shape](arguments)` runs it in Python itself, barriers included."""
    if not isinstance(kernel, Kernel):
        raise TypeError(
            f"only a kernel that is written in Python can be interpreted, not {kernel!r}"
        )
    return Interpreted(kernel)


def _each(change: Callable[[Any], Any], argument: Any) -> Any:
    if isinstance(argument, tuple) and type(argument) is not LocalMemory:
        return getattr(argument, "_make", tuple)(_each(change, each) for each in argument)
    return argument if isinstance(argument, np.generic) else change(argument)


def _on_host(arguments: tuple[Any, ...]) -> tuple[Any, dict[DeviceArray, Any]]:
    """With a copy for each device array. Those of arrays that overlap do so too."""
    leaves: list[Any] = []
    arguments = _each(lambda each: adopt(each, each), arguments)
    _each(leaves.append, arguments)
    resident = [each for each in leaves if isinstance(each, DeviceArray)]
    copies = {}
    for device in {array.device for array in resident}:
        for span, members in overlapping([each for each in resident if each.device is device]):
            space = np.empty(len(span), np.uint8)
            for array in members:
                view = array.view
                if view.device and array.size:
                    offset = view.address - span.start
                    copy = np.ndarray(view.shape, view.dtype, space, offset, view.strides)
                    copy[...] = array.get()
                    copy.flags.writeable = view.writeable
                    copies[array] = copy

    def stand_in(each: Any) -> Any:
        if not isinstance(each, DeviceArray):
            return each
        return copies[each] if each in copies else np.asarray(each)

    return _each(stand_in, arguments), copies


class _StoppedError(BaseException):
    """Another work-item has failed."""


class _Group:
    def __init__(
        self, work: Callable[[], None], facts: dict[str, Sizes], local: Sizes, width: int
    ) -> None:
        self._work, self.width = work, width
        self.corner = [place * size for place, size in zip(facts["group_id"], local, strict=True)]
        rests = (
            total - start for total, start in zip(facts["global_size"], self.corner, strict=True)
        )
        self.facts = facts | {"local_size": tuple(map(min, local, rests))}
        self.arrays: dict[object, Any] = {}
        self.waiting: list[_Item] = []
        self.error: BaseException | None = None
        self._unstarted = deque(enumerate(product(*map(range, self.facts["local_size"]))))
        self._ready: deque[_Item] = deque()
        self._finished = Semaphore(0)

    def run(self) -> None:
        try:
            self._serve(sys.gettrace())
            self._finished.acquire()
        except KeyboardInterrupt as error:
            self.error = error
        if self.error:
            raise self.error

    def _serve(self, tracer: Any) -> None:
        if sys.gettrace() is not tracer:
            sys.settrace(tracer)
        while self._unstarted and not self.error:
            item = _Item(self, *self._unstarted.popleft())
            outer = running.set(item)
            try:
                with suppress(_StoppedError):
                    self._work()
            except BaseException as error:
                error.add_note(f"raised in work-item {item.query('global_id')}")
                self.error = self.error or error
            running.reset(outer)
        self.pass_on()

    def pass_on(self) -> None:
        """Let one other work-item run."""
        if self._unstarted and not self.error:
            Thread(
                target=copy_context().run, args=(self._serve, sys.gettrace()), daemon=True
            ).start()
            return
        if self.waiting and not self._ready:
            self._release()
        (self._ready.popleft().turn if self._ready else self._finished).release()

    def _release(self) -> None:
        """The whole group goes on only when no sub-group has anything left to do."""
        first = next((item for item in self.waiting if item.scope), self.waiting[0])
        party = sorted((i for i in self.waiting if i.scope == first.scope), key=lambda i: i.number)
        if len(names := {item.call for item in party}) > 1:
            self.error = self.error or RuntimeError(
                f"work-items of one group wait in different calls: {', '.join(sorted(names))}"
            )
        values = [item.value for item in party]
        for place, item in enumerate(party):
            item.value = values, place
        self.waiting = [item for item in self.waiting if item.scope != first.scope]
        self._ready += party


class _Item:
    def __init__(self, group: _Group, number: int, local_id: Sizes) -> None:
        self._group, self.number, self._local_id = group, number, local_id
        self.scope = 0  # That it waits for: the group, or one more than a sub-group's id.
        self.call = ""
        self.value: Any = None

    def query(self, name: str) -> Any:
        group = self._group
        if name == "global_id":
            return tuple(map(int.__add__, group.corner, self._local_id))
        if name in group.facts or name == "local_id":
            return group.facts.get(name, self._local_id)
        sub_group, lane = divmod(self.number, group.width)
        size = min(group.width, prod(group.facts["local_size"]) - sub_group * group.width)
        return {"sub_group_id": sub_group, "sub_group_lane": lane, "sub_group_size": size}[name]

    def meet(self, scope: str, name: str, value: Any = None) -> Any:
        self.scope = 0 if scope == "group" else 1 + self.query("sub_group_id")
        self.call, self.value, self.turn = name, value, Semaphore(0)
        self._group.waiting.append(self)
        try:
            self._group.pass_on()
        except RuntimeError:  # There is no thread for the next.
            self._group.waiting.remove(self)
            raise
        self.turn.acquire()
        if self._group.error:
            raise _StoppedError
        return self.value

    def shared(self, shape: Shape, dtype: DTypeLike) -> Any:
        """One array for each chain of calls that leads here, as inlining gives."""
        site = []
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code is not _Group._serve.__code__:
            site.append((frame.f_code, [*frame.f_code.co_positions()][frame.f_lasti // 2]))
            frame = frame.f_back
        return self._group.arrays.setdefault(tuple(site[1:]), np.zeros(shape, dtype))
