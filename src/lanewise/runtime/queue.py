"""The commands that a device can be given."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from lanewise import compiler, settings, threads
from lanewise.compiler.facts import Size
from lanewise.devices.interface import Completion, Device, Dispatch, Layout
from lanewise.runtime.context import Context
from lanewise.runtime.event import COMPLETE, FAILED, Event, UserEvent
from lanewise.runtime.grids import Sizes
from lanewise.runtime.kernel import Kernel
from lanewise.runtime.memory import Memory
from lanewise.runtime.printing import PrintBuffer
from lanewise.runtime.program import Program
from lanewise.runtime.scheduling import lock
from lanewise.runtime.storage import Place, Storage, place_of
from lanewise.runtime.timeline import Operation, Timeline

if TYPE_CHECKING:
    from lanewise.runtime.faults import Inspector

Waits = Sequence[Event]
Uses = Sequence[tuple[Storage, bool]]  # With whether the command may write.


class Queue:
    """Every command returns at once, and starts by itself: there is nothing to flush.

    To block, `wait` for its event. Where a command takes `Memory | None`, None is the host's
    address space, and the offset is an address.
    """

    def __init__(
        self, context: Context, device: Device, in_order: bool = True, timed: bool = False
    ) -> None:
        self.context = context
        self.device = device
        self._place = place_of(device)
        if device.info.kind == "gpu" and compiler.is_installed():
            Program.expect_build(context)  # A GPU takes longer to open than a server to start.
        context.pending()  # Lets go of queues that were dropped with commands in flight.
        if settings.PROFILE.get() or settings.CHECK.get():
            from lanewise.runtime import sweeping

            sweeping.start()
        self._stream = device.open_stream(timed)
        self._timeline = Timeline(context, self._stream, in_order, timed)
        self._enqueue = self._timeline.enqueue
        self._inspector: Inspector | None = None
        self.finish = self._timeline.finish
        """Block until every command enqueued so far has finished."""

    def launch(
        self,
        kernel: Kernel,
        global_size: Sizes,
        local_size: Sizes | None = None,
        offset: Sizes | None = None,
        waits: Waits = (),
    ) -> Event:
        """The sizes are tuples of one length, and are checked here. A global size may be zero.

        Raises LaunchError, DeviceError, or CompileError if machine code cannot be made.
        """
        device, changes, edits = self.device, self.context.memory_changes, kernel.value_edits
        request = kernel.memory_edits, global_size, local_size, offset, device, changes
        last_request, plan, last_edits, block = kernel.last_launch
        if request == last_request and plan.launches + 1 != plan.next_review and plan.dispatch:
            if edits != last_edits:
                fits = plan.watched(kernel.pieces) == plan.values
                block = b"".join(kernel.pieces) if fits else b""
            if block:
                plan.launches += 1
                return self._timeline.launch(waits, plan.dispatch, block)
        if not kernel.ordinary:
            last_request, plan, details = kernel.last_moving_launch
            if (request, edits) == last_request and plan.launches + 1 != plan.next_review:
                plan.launches += 1
                return self._enqueue(waits, self._launch_using, plan.dispatch, *details)
            kernel.program.initialize(device, self._run_initializer)
            if kernel.extended.is_inspected:
                return self._launch_checked(kernel, global_size, local_size, offset, waits)
        plan = kernel.plan(device, global_size, local_size, offset)
        if (dispatch := plan.dispatch) is None:
            return self._enqueue(waits, self._stream.mark)
        block = b"".join(kernel.pieces)
        if kernel.ordinary:
            kernel.last_launch = request, plan, edits, block
            return self._timeline.launch(waits, dispatch, block)
        with lock:
            block, uses = (block, ()) if self.context.unified else kernel.relocated(self._place)
            if not kernel.signature.prints:
                kernel.last_moving_launch = (request, edits), plan, (block, uses)
                return self._enqueue(waits, self._launch_using, dispatch, block, uses)
            return self._launch_printing(dispatch, block, uses, waits)

    def _launch_printing(self, dispatch: Dispatch, block: bytes, uses: Uses, waits: Waits) -> Event:
        output = PrintBuffer(self.device)
        event = self._enqueue_using(
            uses, waits, self._stream.launch, dispatch, block, output.address
        )
        if event.finished:
            output.flush()
        else:
            event.then(output.flush, promptly=True)
        return event

    def _launch_checked(
        self,
        kernel: Kernel,
        global_size: Sizes,
        local_size: Sizes | None,
        offset: Sizes | None,
        waits: Waits,
    ) -> Event:
        from lanewise.runtime.faults import Inspector  # Few programs are checked.

        inspector = self._inspector = self._inspector or Inspector(self.context)
        with inspector.arm(kernel, len(global_size)) as judge:
            dispatch = kernel.plan(self.device, global_size, local_size, offset).dispatch
            block = b"".join(kernel.pieces)
            with lock:
                if dispatch is None:
                    return judge(self._enqueue(waits, self._stream.mark))
                block, uses = (block, ()) if self.context.unified else kernel.relocated(self._place)
                if kernel.signature.prints:
                    return judge(self._launch_printing(dispatch, block, uses, waits))
                return judge(self._enqueue(waits, self._launch_using, dispatch, block, uses))

    def copy(
        self,
        target: Memory | None,
        target_offset: int,
        source: Memory | None,
        source_offset: int,
        size: int,
        waits: Waits = (),
    ) -> Event:
        """Read, write or copy."""
        stream = self._stream
        if self.context.unified:
            to = target.address + target_offset if target else target_offset
            start = source.address + source_offset if source else source_offset
            return self._timeline.copy(waits, to, start, size)
        if not (target or source):
            return self._enqueue(waits, stream.copy_shared, target_offset, source_offset, size)
        operation = stream.read if not target else stream.copy if source else stream.write
        to, start = self._address(target) + target_offset, self._address(source) + source_offset
        return self._enqueue_using(_uses(target, source), waits, operation, to, start, size)

    def copy_box(
        self,
        target: Memory | None,
        target_layout: Layout,
        source: Memory | None,
        source_layout: Layout,
        extent: Size,
        waits: Waits = (),
    ) -> Event:
        """`extent` is a width in bytes, a number of rows and a number of slices, none zero."""
        stream = self._stream
        operation = (
            stream.read_box if not target else stream.copy_box if source else stream.write_box
        )
        to = target_layout.moved(self._address(target))
        start = source_layout.moved(self._address(source))
        return self._enqueue_using(_uses(target, source), waits, operation, to, start, extent)

    def fill(
        self, target: Memory | None, offset: int, pattern: bytes, size: int, waits: Waits = ()
    ) -> Event:
        """The pattern's length is a power of two up to 128, and divides `size`."""
        to = self._address(target) + offset
        return self._enqueue_using(_uses(target), waits, self._stream.fill, to, pattern, size)

    def fill_box(
        self, target: Memory, layout: Layout, pattern: bytes, extent: Size, waits: Waits = ()
    ) -> Event:
        to = layout.moved(self._address(target))
        return self._enqueue_using(_uses(target), waits, self._stream.fill_box, to, pattern, extent)

    def map(self, memory: Memory, waits: Waits = ()) -> Event:
        """Once it completes, the memory's contents are at `memory.host_address()`."""
        return self.migrate([memory], True, waits)

    def unmap(
        self, memory: Memory, offset: int, size: int, written: bool, waits: Waits = ()
    ) -> Event:
        """Make what the host wrote to a mapped range, if anything, visible to devices."""
        if self.context.unified or not written:
            return self._enqueue(waits, self._stream.mark)
        return self._enqueue(waits, self._publish, memory, offset, size)

    def migrate(self, memories: Sequence[Memory], to_host: bool, waits: Waits = ()) -> Event:
        """Move memory to this queue's device, or to the host, ahead of its use."""
        if self.context.unified:
            return self._enqueue(waits, self._stream.mark)
        uses = [(memory.storage, False) for memory in memories]
        place = None if to_host else self._place
        return self._enqueue(waits, self._use, uses, place, self._stream.mark, ())

    def marker(self, waits: Waits = ()) -> Event:
        """Completes after `waits`, or if there are none after every earlier command."""
        return self._timeline.enqueue_marker(waits, barrier=False)

    def barrier(self, waits: Waits = ()) -> Event:
        """A marker that later commands wait for."""
        return self._timeline.enqueue_marker(waits, barrier=True)

    def call(
        self, function: Callable[[], object], memories: Sequence[Memory] = (), waits: Waits = ()
    ) -> Event:
        """Run `function` on another thread, with `memories` at their `host_address()`."""
        returned = UserEvent(self.context)

        def run() -> None:
            status = FAILED
            try:
                if ready.wait() == COMPLETE:
                    function()
                    status = COMPLETE
            finally:
                returned.finish(status)

        uses = [(memory.storage, True) for memory in memories if not memory.address]
        with lock:
            ready = self._enqueue(waits, self._use, uses, None, self._stream.mark, ())
            event = self._enqueue([returned], self._stream.mark)
        ready.add_callback(COMPLETE, lambda _: threads.start(run))
        return event

    def _run_initializer(self, program: Program, name: str) -> None:
        event = Queue(self.context, self.device).launch(Kernel(program, name), (1,))
        if event.wait() != COMPLETE and event.error:
            raise event.error

    def _address(self, memory: Memory | None) -> int:
        with lock:
            return memory.storage.address(self._place) + memory.offset if memory else 0

    def _enqueue_using(
        self, uses: Uses, waits: Waits, operation: Operation, *arguments: Any
    ) -> Event:
        if self.context.unified:
            return self._enqueue(waits, operation, *arguments)
        return self._enqueue(waits, self._use, uses, self._place, operation, arguments)

    def _use(
        self, uses: Uses, place: Place, operation: Operation, arguments: tuple[Any, ...]
    ) -> Completion:
        for storage, writes in uses:
            storage.bring_to(place, writes, self.context)
        completion = operation(*arguments)
        for storage, _ in uses:
            storage.note_use(self._stream, completion)
        return completion

    def _launch_using(self, dispatch: Dispatch, block: bytes, uses: Uses) -> Completion:
        stream, only_here = self._stream, [self._place]
        for storage, writes in uses:
            if storage.valid != only_here:
                storage.bring_to(self._place, writes, self.context)
        completion = stream.launch(dispatch, block, 0)
        for storage, _ in uses:
            storage.note_use(stream, completion)
        return completion

    def _publish(self, memory: Memory, offset: int, size: int) -> Completion:
        memory.storage.publish(memory.offset + offset, size)
        return self._stream.mark()


def _uses(target: Memory | None, source: Memory | None = None) -> Uses:
    pairs = (source, False), (target, True)
    return [(memory.storage, writes) for memory, writes in pairs if memory]
