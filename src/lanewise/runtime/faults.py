"""Where a kernel records a failed check, and how checked mode reports one."""

import os
from _thread import RLock
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from lanewise import log, settings
from lanewise.compiler import faults
from lanewise.compiler.faults import RECORD, Action, Fault, Site, Stop
from lanewise.compiler.frontends import text
from lanewise.compiler.program import Program, Signature
from lanewise.devices import host_memory
from lanewise.devices.interface import ALIGNMENT, DeviceError
from lanewise.runtime.context import Context
from lanewise.runtime.errors import FaultError
from lanewise.runtime.event import COMPLETE, FAILED, Event
from lanewise.runtime.memory import Memory
from lanewise.runtime.scheduling import lock
from lanewise.runtime.storage import SharedStorage

if TYPE_CHECKING:
    from lanewise.runtime.kernel import Kernel

_VERBS = {Action.READ: "reads", Action.WRITE: "writes", Action.UPDATE: "atomically updates"}
_arming = RLock()
os.register_at_fork(after_in_child=_arming._at_fork_reinit)  # type: ignore[attr-defined]


class Record:
    """It is in the host's memory if devices can reach that, as they touch it only at a fault."""

    def __init__(self, context: Context) -> None:
        if context.sharer:
            storage = SharedStorage(context.sharer, RECORD.size, ALIGNMENT)
            self.memory = Memory(context, storage, 0, RECORD.size, None)
            self.memory.is_private = True
        else:
            self.memory = Memory.allocate(context, RECORD.size)
        self._bytes = host_memory.view(self.memory.host_address(), RECORD.size)
        self._clear()

    def take(self) -> Fault | None:
        """The fault of launches that have finished, if any. The record is then empty again."""
        if not self.memory.address:
            with lock:
                self.memory.storage.bring_to(None, writes=False)
        if not self._bytes[0]:
            return None
        _, site, index, limit, detail, x, y, z = RECORD.unpack(self._bytes)
        self._clear()
        return Fault(site, index, limit, (x, y, z), detail)

    def _clear(self) -> None:
        with lock:
            self.memory.storage.bring_to(None, writes=True)
        self._bytes[:] = bytes(RECORD.size)


class Inspector:
    """Gives each inspected launch of one queue a record, and fails it if that is filled."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._spares: list[Record] = []

    @contextmanager
    def arm(self, kernel: "Kernel", dimensions: int) -> Iterator[Callable[[Event], Event]]:
        """Set the hidden arguments for one launch, whose event is for the yielded function.

        Threads may launch one kernel at once, so they take turns here.
        """
        with lock:
            record = self._spares.pop() if self._spares else Record(self._context)
        program, signature, checked = kernel.program, kernel.signature, kernel.extended.checked

        def conclude(event: Event) -> None:
            try:
                fault = record.take()
            except DeviceError as error:
                event.error = event.error or error.with_traceback(None)
                return
            self._spares.append(record)
            if fault:
                report = _describe(fault, program.code, signature, dimensions, starts)
                event.error = FaultError(report)
                if checked and (signature.name, fault.site) not in program.reported:
                    program.reported.add((signature.name, fault.site))
                    _publish(report)

        def judge(event: Event) -> Event:
            if not event.finished:
                event.may_fail_late = True
                event.then(lambda: conclude(event), promptly=False)
                return event
            own = event if event.timeline else Event(self._context, None, COMPLETE)  # Not shared.
            conclude(own)
            own.state = FAILED if own.error else own.state
            return own

        with _arming:
            starts = _set_extents(kernel) if checked else {}
            kernel.set_record(record)
            yield judge


def _set_extents(kernel: "Kernel") -> dict[int, int]:
    """Returns how far into its allocation each pointer argument is."""
    if kernel.measured[0] != kernel.memory_edits:
        starts, pointers = {}, faults.pointers_of(kernel.extended)
        for hidden, position in enumerate(pointers, len(kernel.signature.parameters)):
            starts[position], size = kernel.extent(position) or faults.UNKNOWN_EXTENT
            kernel.set_value(hidden, faults.EXTENT.pack(starts[position], size))
        kernel.measured = kernel.memory_edits, starts
    return kernel.measured[1]


def _describe(
    fault: Fault, program: Program, signature: Signature, dimensions: int, starts: dict[int, int]
) -> str:
    site, ids = Site.unpack(fault.site), ", ".join(map(str, fault.work_item[:dimensions]))
    stop, line = Stop.unpack(fault.site) if fault.site < 0 else (None, site.line)
    who = f"kernel {signature.name}{f', line {line}' * bool(line)}: work-item ({ids})"
    if stop is Stop.TRAP:
        return f"{who} traps with the value {fault.subscript}"
    if stop is Stop.STACK:
        return f"{who} needs {fault.subscript} bytes of stack, and has {fault.limit - 1}"
    if site.action == Action.WAIT:
        if fault.detail:
            return f"{who} did not reach a barrier at which {fault.subscript} of its group wait"
        return f"{who} waits at a barrier that {fault.subscript} of its group did not reach"
    size, target, rest = fault.detail >> 24, fault.detail >> 8 & 0xFFFF, fault.detail & 0xFF
    verb, element = _VERBS[site.action], site.element or 1
    if target == faults.NULL:
        return f"{who} {verb} through a null pointer"
    start, offset = starts.get(target, 0), (fault.subscript << site.shift) + rest
    count = (size - start) // element
    valid = f"whose indices are {-(start // element)} to {count - 1}"
    if size < element:
        valid = f"which is too small for one element of {element} bytes"
    return (
        f"{who} {verb} index {(offset - start) // element} of {_name(target, program, signature)}, "
        f"{valid} ({site.size or 'some'} bytes at offset {offset} in an allocation of {size})"
    )


def _name(target: int, program: Program, signature: Signature) -> str:
    if target == faults.PRIVATE:
        return "a private variable"
    if target == faults.UNKNOWN:
        return "unknown memory"
    if target < faults.FIRST_VARIABLE:
        return f"argument {target} ({signature.parameters[target].name})"
    symbol, definition = list(text.variables(program.ir).items())[target - faults.FIRST_VARIABLE]
    is_local = "addrspace(3) global " in definition.partition('"')[0]
    return f"{'local ' * is_local}variable {text.plain_name(symbol).rpartition('.')[2]}"


def _publish(report: str) -> None:
    log.say(report)
    if path := settings.CHECK_LOG.get():
        try:
            with open(path, "ab") as file:
                file.write(f"lanewise: {report}\n".encode(errors="replace"))
        except OSError as error:
            log.say(f"that report could not be added to the log: {error}")
