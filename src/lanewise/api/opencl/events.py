"""Events, wait lists, and the commands that only order others."""

from collections import deque
from collections.abc import Sequence

from lanewise import runtime
from lanewise.api.opencl import constants as cl
from lanewise.api.opencl import info, pointers
from lanewise.api.opencl.contexts import CONTEXTS, Context, check_callback
from lanewise.api.opencl.errors import CLError
from lanewise.api.opencl.info import sint, uint, word
from lanewise.api.opencl.objects import Live, Object
from lanewise.api.opencl.pointers import MEMORY, WORD
from lanewise.api.opencl.queues import QUEUES, Queue
from lanewise.shim import host

EVENTS: "Live[Event]" = Live(cl.INVALID_EVENT, "event")

_get_word, _put_word = WORD.unpack_from, WORD.pack_into

# Most commands make an event, so released ones are used again, each with its handle. They take
# turns, so that a stale handle stays invalid for a while.
_spares: "deque[Event]" = deque()
_MIN_SPARES, _MAX_SPARES = 256, 4096


class Event(Object):
    live = EVENTS
    first: runtime.Event
    """Where a command buffer began; `core` is its last command."""

    def __init__(self, owner: Queue | Context, core: runtime.Event, command: int) -> None:
        self.owner = owner
        self.core = core
        self.command = command
        owner.holds += 1
        super().__init__()

    @property
    def context(self) -> Context:  # type: ignore[override]
        return self.owner.context

    def destroy(self) -> None:
        self.owner.let_go()

    def explain(self, status: int) -> int:
        """The status with a failed command's cause as its code."""
        if status >= cl.COMPLETE or not self.core.error:
            return status
        if isinstance(self.core.error, runtime.DependencyError):
            return cl.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
        return cl.OUT_OF_RESOURCES


def read_waits(queue: Queue, count: int, address: int) -> Sequence[runtime.Event]:
    """A command's wait list."""
    if not count and not address:
        return ()
    if not count or not address:
        raise CLError(cl.INVALID_EVENT_WAIT_LIST, "a wait list needs both events and a length")
    waits = []
    for handle in pointers.read_words(address, count):
        if (event := EVENTS.get(handle)) is None:
            raise CLError(cl.INVALID_EVENT_WAIT_LIST, f"{handle:#x} is not a valid event")
        if event.owner is not queue:
            queue.context.check_owns(event)
        waits.append(event.core)
    return waits


def conclude(
    queue: Queue, core: runtime.Event, command: int, event_out: int, blocking: int = False
) -> None:
    """The end of every enqueue call: block if asked to, and give the host its event."""
    if blocking:
        try:
            if core.wait():
                raise _failure(core)
        except (KeyboardInterrupt, SystemExit):
            core.abandon()  # The host may free its side of a transfer as soon as we return.
            raise
    if event_out:
        if len(_spares) > _MIN_SPARES:
            event = _spares.popleft()
            event.owner, event.core, event.command = queue, core, command
            queue.holds += 1
            EVENTS[event.handle] = event
        else:
            event = Event(queue, core, command)
        _put_word(MEMORY, event_out, event.handle)


def _failure(core: runtime.Event) -> CLError:
    cause = core.error or f"a user event was given the status {core.state}"
    return CLError(cl.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, f"a command failed: {cause}")


def _read_events(count: int, address: int) -> list[Event]:
    if not count or not address:
        raise CLError(cl.INVALID_VALUE, "the event list is NULL, or its length is zero")
    return [EVENTS[handle] for handle in pointers.read_words(address, count)]


def clWaitForEvents(count: int, address: int) -> None:
    if count == 1 and address:  # The usual case.
        core = EVENTS[_get_word(MEMORY, address)[0]].core
        if core.wait():
            raise _failure(core)
        return
    events = _read_events(count, address)
    for event in events[1:]:
        events[0].context.check_owns(event)
    failed = None
    for event in events:
        if event.core.wait():
            failed = event.core
    if failed:
        raise _failure(failed)


def clRetainEvent(handle: int) -> None:
    EVENTS[handle].retain()


def clReleaseEvent(handle: int) -> None:
    event = EVENTS[handle]
    owner = event.owner
    if len(_spares) < _MAX_SPARES and event.holds == event.references == 1 and owner.holds > 1:
        owner.holds -= 1
        del EVENTS[handle]
        event.owner = event.core = None  # type: ignore[assignment]
        _spares.append(event)
    else:
        event.release()


def clCreateUserEvent(context_handle: int) -> int:
    context = CONTEXTS[context_handle]
    return Event(context, runtime.UserEvent(context.core), cl.COMMAND_USER).handle


def clSetUserEventStatus(handle: int, status: int) -> None:
    core = EVENTS[handle].core
    if not isinstance(core, runtime.UserEvent):
        raise CLError(cl.INVALID_EVENT, "the event belongs to a command, and is not a user event")
    if status > cl.COMPLETE:
        raise CLError(cl.INVALID_VALUE, f"the status {status} is neither CL_COMPLETE nor negative")
    if not core.finish(status):
        raise CLError(cl.INVALID_OPERATION, "the status of a user event can be set only once")


def clSetEventCallback(handle: int, wanted: int, callback: int, user_data: int) -> None:
    event = EVENTS[handle]
    check_callback(callback)
    if wanted not in (cl.SUBMITTED, cl.RUNNING, cl.COMPLETE):
        raise CLError(cl.INVALID_VALUE, f"a callback cannot be set for the status {wanted}")

    def call(status: int) -> None:
        host.call(callback, handle, event.explain(status), user_data)
        event.let_go()

    event.hold()
    event.core.add_callback(wanted, call)


EVENT_INFO: info.Table = {
    cl.EVENT_COMMAND_QUEUE: (
        word,
        lambda event: 0 if event.command == cl.COMMAND_USER else event.owner.handle,
    ),
    cl.EVENT_CONTEXT: (word, lambda event: event.context.handle),
    cl.EVENT_COMMAND_TYPE: (uint, lambda event: event.command),
    cl.EVENT_COMMAND_EXECUTION_STATUS: (sint, lambda event: event.explain(event.core.status())),
    cl.EVENT_REFERENCE_COUNT: (uint, lambda event: event.references),
}

PROFILING_INFO: info.Table = {
    cl.PROFILING_COMMAND_QUEUED: (word, lambda core: core.queued_ns),
    cl.PROFILING_COMMAND_SUBMIT: (word, lambda core: core.submitted_ns),
    cl.PROFILING_COMMAND_START: (word, lambda core: core.started_ns),
    cl.PROFILING_COMMAND_END: (word, lambda core: core.ended_ns),
    cl.PROFILING_COMMAND_COMPLETE: (word, lambda core: core.ended_ns),
}


def clGetEventInfo(handle: int, name: int, room: int, value_out: int, size_out: int) -> None:
    info.answer(EVENT_INFO, name, room, value_out, size_out, EVENTS[handle])


def clGetEventProfilingInfo(
    handle: int, name: int, room: int, value_out: int, size_out: int
) -> None:
    core = (event := EVENTS[handle]).core
    if core.status() != cl.COMPLETE:
        raise CLError(cl.PROFILING_INFO_NOT_AVAILABLE, "the event is not complete")
    if not core.ended_ns:
        raise CLError(cl.PROFILING_INFO_NOT_AVAILABLE, "the event is not from a profiling queue")
    if event.command == cl.COMMAND_COMMAND_BUFFER_KHR and name <= cl.PROFILING_COMMAND_START:
        core = event.first
    info.answer(PROFILING_INFO, name, room, value_out, size_out, core)


def clEnqueueMarkerWithWaitList(handle: int, count: int, events: int, event_out: int) -> None:
    queue = QUEUES[handle]
    event = queue.core.marker(read_waits(queue, count, events))
    conclude(queue, event, cl.COMMAND_MARKER, event_out)


def clEnqueueBarrierWithWaitList(handle: int, count: int, events: int, event_out: int) -> None:
    queue = QUEUES[handle]
    event = queue.core.barrier(read_waits(queue, count, events))
    conclude(queue, event, cl.COMMAND_BARRIER, event_out)


def clEnqueueMarker(handle: int, event_out: int) -> None:
    QUEUES[handle]
    if not event_out:
        raise CLError(cl.INVALID_VALUE, "the pointer for the marker's event is NULL")
    clEnqueueMarkerWithWaitList(handle, 0, 0, event_out)


def clEnqueueBarrier(handle: int) -> None:
    clEnqueueBarrierWithWaitList(handle, 0, 0, 0)


def clEnqueueWaitForEvents(handle: int, count: int, events: int) -> None:
    QUEUES[handle]
    _read_events(count, events)
    clEnqueueBarrierWithWaitList(handle, count, events, 0)
