"""What a device supplies. The built-in devices use nothing else.

A new device defines `Device.allocate`, `free`, `load` and `open_stream`; `Module.load_kernel`;
`Stream.read`, `write` and `launch`; and a `Backend`. One that works asynchronously also defines
`Stream.reached`, `wait` and `mark`. Everything else has a default.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

from lanewise.compiler.facts import Size
from lanewise.compiler.program import Signature
from lanewise.devices import host_memory

Completion = int
"""A point in one stream. Later points are greater."""

DONE: Completion = 0
"""The operation has finished, and so has everything before it in the stream."""

ALIGNMENT = 128
"""Of every allocation, and of each part of dynamic local memory."""


class DeviceError(Exception):
    """A device could not do something. The message says why."""


class OutOfMemoryError(DeviceError):
    """An allocation cannot be served."""


class OutOfResourcesError(DeviceError):
    """A launch needs more local or private memory than can be had."""


class UnavailableError(DeviceError):
    """Raised by an entry point that has no device to offer, or listed in place of one device."""


class SettingError(UnavailableError):
    """One of our environment variables has a bad value. Unlike other reasons, it is printed."""


class DeviceInfo(NamedTuple):
    name: str
    vendor: str
    kind: str  # "cpu", "gpu" or "accelerator".
    compute_units: int
    memory_bytes: int
    max_allocation_bytes: int
    local_memory_bytes: int
    max_group_items: int  # In all, and in any one dimension.
    sub_group_size: int
    uses_host_memory: bool = False  # Its addresses are the host's, so nothing ever moves.
    divisible: bool = False  # `Device.part` works.
    vendor_id: int = 0
    clock_mhz: int = 0
    vector_bytes: int = 4
    cache_bytes: int = 0
    cache_line_bytes: int = 64
    shares_addresses: bool = False  # It has memory of its own, but `Device.allocate_shared` works.
    other_sub_group_sizes: tuple[int, ...] = ()  # Those that a kernel may require instead.

    @property
    def sub_group_sizes(self) -> list[int]:
        return sorted((self.sub_group_size, *self.other_sub_group_sizes))


class Backend(NamedTuple):
    """A module that runs in the compile server, where it may use LLVM. It defines

        compile_kernel(program: Program, name: str, facts: Facts, target) -> bytes
        compile_variables(program: Program, target) -> bytes

    whose results are cached on disk, and reach `Module.load_kernel` and `Device.load`.
    """

    module: str
    target: tuple[str | int, ...]  # All else that decides the code: it is part of the cache key.


class Layout(NamedTuple):
    """Where a box of bytes begins, and how far apart its rows and slices lie."""

    start: int
    row_pitch: int
    slice_pitch: int

    def moved(self, distance: int) -> "Layout":
        return Layout(self.start + distance, self.row_pitch, self.slice_pitch)

    def rows(self, extent: Size) -> list[int]:
        _, height, depth = extent
        start, row_pitch, slice_pitch = self
        return [
            start + z * slice_pitch + y * row_pitch for z in range(depth) for y in range(height)
        ]


class Grid(NamedTuple):
    """The work-items of a launch. The last group of a dimension may be short."""

    dimensions: int
    global_size: Size
    offset: Size
    local_size: Size
    local_bytes: int  # Dynamic local memory, a multiple of ALIGNMENT.


class Dispatch:
    """One kernel on one grid, ready to be launched any number of times."""

    def __init__(self, code: "Code", grid: Grid) -> None:
        self.code = code
        self.grid = grid

    def usage(self) -> tuple[int, int]:
        """The nanoseconds that its finished launches took, and their number; or zeros."""
        return 0, 0

    def supersede(self, faster: "Dispatch") -> None:
        """Launches that have not begun may use `faster` instead."""


class Code:
    """A loaded kernel."""

    signature: Signature

    regroups = False
    """The kernel cannot tell how work-items are grouped, so the device ignores the local size."""
    is_settled = False
    """Specialised code would be little faster, so there is no hurry to compile it."""

    def prepare(self, device: "Device", grid: Grid) -> Dispatch:
        """Do once what all launches on this device or part need. May raise OutOfResourcesError."""
        return Dispatch(self, grid)


class Module(ABC):
    """One program's variables on one device."""

    @abstractmethod
    def load_kernel(self, compiled: bytes) -> Code: ...

    def find_kernel(self, signature: Signature, compiled: bytes) -> Code:
        code = self.load_kernel(compiled)
        code.signature = signature
        return code


class Stream(ABC):
    """Operations that run in order. They are started by one thread at a time.

    Host memory that an operation names stays valid until its completion is reached. A device that
    simply blocks returns DONE from each.
    """

    @abstractmethod
    def write(self, address: int, host: int, size: int) -> Completion: ...

    @abstractmethod
    def read(self, host: int, address: int, size: int) -> Completion: ...

    @abstractmethod
    def launch(self, dispatch: Dispatch, arguments: bytes, print_buffer: int) -> Completion: ...

    def reached(self, completion: Completion) -> bool:
        """Never blocks. Raises DeviceError if the operation failed."""
        return True

    def wait(self, completion: Completion) -> None:
        """Block until the operation has finished or failed. Any thread may call it at any time."""
        return

    def mark(self) -> Completion:
        """A point after everything started so far."""
        return DONE

    def follow(self, other: "Stream", completion: Completion) -> bool:
        """Make later operations wait for a point in another stream, if the device can do that."""
        return False

    def times(self, completion: Completion) -> tuple[int, int] | None:
        """When an operation of a timed stream began and ended, by `time.monotonic_ns`.

        It is asked once, in order, after the completion is reached.
        """
        return None

    # Short cuts for a device that uses host memory. If the stream is idle and the work is tiny,
    # they do it and return true. Any thread may call them at any time.

    def launch_now(self, dispatch: Dispatch, arguments: bytes) -> int:
        return False

    def copy_now(self, target: int, source: int, size: int) -> int:
        return False

    def copy(self, target: int, source: int, size: int) -> Completion:
        with host_memory.Scratch(size) as staging:
            self.read(staging, source, size)
            return self.settle(self.write(target, staging, size))

    def copy_shared(self, target: int, source: int, size: int) -> Completion:
        """Each address is in a shared allocation, or else is the host's."""
        return self.read(target, source, size)

    def fill(self, address: int, pattern: bytes, size: int) -> Completion:
        """`size` is a multiple of the pattern's length."""
        with host_memory.Scratch(size) as staging:
            host_memory.store(staging, pattern * (size // len(pattern)))
            return self.settle(self.write(address, staging, size))

    # An extent is a width in bytes, a number of rows and a number of slices, none of them zero.

    def write_box(self, target: Layout, host: Layout, extent: Size) -> Completion:
        rows = zip(target.rows(extent), host.rows(extent), strict=True)
        return [self.write(to, start, extent[0]) for to, start in rows][-1]

    def read_box(self, host: Layout, source: Layout, extent: Size) -> Completion:
        rows = zip(host.rows(extent), source.rows(extent), strict=True)
        return [self.read(to, start, extent[0]) for to, start in rows][-1]

    def copy_box(self, target: Layout, source: Layout, extent: Size) -> Completion:
        rows = zip(target.rows(extent), source.rows(extent), strict=True)
        return [self.copy(to, start, extent[0]) for to, start in rows][-1]

    def fill_box(self, target: Layout, pattern: bytes, extent: Size) -> Completion:
        return [self.fill(to, pattern, extent[0]) for to in target.rows(extent)][-1]

    def settle(self, completion: Completion) -> Completion:
        """Wait for the last operation started, and raise its error if it failed."""
        if completion:
            self.wait(completion)
            self.reached(completion)
        return DONE


class Device(ABC):
    info: DeviceInfo
    backend: Backend
    parent: "Device | None" = None
    """The device that this is a part of, and whose memory it shares."""
    dlpack_device: tuple[int, int] | None = None
    """DLPack's type and number for its own memory, if other libraries can use that."""

    @abstractmethod
    def allocate(self, size: int) -> int:
        """An address that is a multiple of ALIGNMENT. Raises OutOfMemoryError."""

    @abstractmethod
    def free(self, address: int, size: int) -> None: ...

    @abstractmethod
    def load(self, variables: bytes | None) -> Module:
        """`variables` is what the backend made of them, if the program has any."""

    @abstractmethod
    def open_stream(self, timed: bool) -> Stream: ...

    def allocate_shared(self, size: int) -> int:
        """Memory that the host and all devices of this class reach at one address."""
        raise DeviceError(f"{self.info.name} cannot share addresses with the host")

    def free_shared(self, address: int, size: int) -> None:
        raise DeviceError(f"{self.info.name} cannot share addresses with the host")

    def reach(self, host: int, size: int) -> bool:
        """Let kernels use this host memory at its own address until it is unmapped, if they can."""
        return self.info.uses_host_memory

    def holds(self, address: int) -> bool:
        """Whether an address, which another library may have allocated, is in its own memory."""
        return False

    def wait_for_others(self) -> None:
        """Block until the work that other libraries have given it has finished."""
        return

    def accepts(self, backend: Backend) -> bool:
        """Whether it can run what `backend` compiled, perhaps on another machine."""
        return backend == self.backend

    def part(self, compute_units: int) -> "Device":
        """A sub-device."""
        raise DeviceError(f"{self.info.name} cannot be divided")

    def local_size(self, global_size: Size) -> Size:
        """A good local size that divides `global_size`."""
        room = min(256, self.info.max_group_items)
        sizes: list[int] = []
        for size in global_size:
            divisors = [n for n in range(min(size, room), 0, -1) if size % n == 0] or [1]
            whole = [n for n in divisors if n % self.info.sub_group_size == 0 and not sizes]
            sizes.append((whole or divisors)[0])
            room //= sizes[-1]
        return sizes[0], sizes[1], sizes[2]

    @property
    def whole(self) -> "Device":
        return self.parent.whole if self.parent else self
