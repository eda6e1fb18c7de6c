"""The functions of okra.h."""

from _thread import RLock
from collections.abc import Callable, Sequence
from ctypes import addressof
from struct import Struct

from lanewise import runtime
from lanewise.api.okra import building, contexts, errors
from lanewise.api.okra.errors import OkraError, Status
from lanewise.api.okra.handles import Handles
from lanewise.api.okra.kernels import MOST_GROUP_ITEMS, Kernel, checked_shape
from lanewise.devices import host_memory

REGISTERED_MEMORY_ONLY = READ_ONLY = 1

_POINTER, _COUNT, _MODULE, _RANGE = Struct("Q"), Struct("I"), Struct("QQ"), Struct("7I")
_NAME_BYTES = 128
_DEVICE_INFO = Struct(f"{_NAME_BYTES}s16sQIII4x")

_CONTEXTS: Handles[contexts.Context] = Handles("context")
_KERNELS: Handles[Kernel] = Handles("kernel")
_users: dict[int, int] = {}  # How many times each context has yet to be disposed of.
_lock = RLock()


def _required(address: int, what: str) -> int:
    if not address:
        raise OkraError(f"the pointer for {what} is NULL")
    return address


def _clear(out: int, what: str) -> None:
    """A failed call leaves NULL behind."""
    host_memory.store(_required(out, what), _POINTER.pack(0))


def _check_flags(flags: int, known: int) -> None:
    if flags & ~known:
        raise OkraError(f"the flags {flags:#x} are not known")


def okra_get_last_error() -> int:
    return addressof(errors.last.text)


def okra_get_device_count(out: int) -> None:
    host_memory.store(_required(out, "the count"), _COUNT.pack(len(runtime.survey().devices)))


def okra_get_device_info(index: int, out: int) -> None:
    info = contexts.device_at(index).info
    fields = _DEVICE_INFO.pack(
        info.name.encode()[: _NAME_BYTES - 1],
        info.kind.encode(),
        info.memory_bytes,
        info.compute_units,
        min(info.max_group_items, MOST_GROUP_ITEMS),
        info.uses_host_memory,
    )
    host_memory.store(_required(out, "the information"), fields)


def okra_get_context(out: int) -> None:
    _clear(out, "the context")
    _share_context(contexts.default_device(), out)


def okra_get_device_context(index: int, flags: int, out: int) -> None:
    _clear(out, "the context")
    _check_flags(flags, REGISTERED_MEMORY_ONLY)
    device = contexts.device_at(index)
    if not (device.info.uses_host_memory or flags):
        raise OkraError(
            f"{device.info.name} does not share the host's address space, so it cannot follow "
            "plain pointers: pass OKRA_REGISTERED_MEMORY_ONLY, and use okra_register_memory",
            Status.CONTEXT_CREATE_FAILED,
        )
    _share_context(device, out)


def _share_context(device: runtime.Device, out: int) -> None:
    with _lock:
        found = (handle for handle, context in _CONTEXTS.items() if context.device is device)
        handle = next(found, 0) or _CONTEXTS.add(contexts.open_context(device))
        _users[handle] = _users.get(handle, 0) + 1
    host_memory.store(out, _POINTER.pack(handle))


def okra_dispose_context(handle: int) -> None:
    with _lock:
        context = _CONTEXTS[handle]
        _users[handle] -= 1
        if not _users[handle]:
            del _users[handle]
            _CONTEXTS.remove(handle)
            for kernel_handle, kernel in list(_KERNELS.items()):
                if kernel.context is context:
                    _KERNELS.remove(kernel_handle)


def okra_register_memory(handle: int, address: int, size: int, flags: int) -> None:
    _check_flags(flags, READ_ONLY)
    _CONTEXTS[handle].register(address, size, bool(flags))


def okra_deregister_memory(handle: int, address: int) -> None:
    _CONTEXTS[handle].registered.remove(address)


def okra_create_kernel(handle: int, source: bytes | None, entry: bytes | None, out: int) -> None:
    _clear(out, "the kernel")
    if source is None:
        raise OkraError("the source is NULL")
    building.check_sizes(1, len(source))
    _create(handle, [source], entry, out)


def okra_create_kernel_from_binary(
    handle: int, address: int, size: int, entry: bytes | None, out: int
) -> None:
    _clear(out, "the kernel")
    _create(handle, [_read_module(address, size)], entry, out)


def okra_create_kernel_from_modules(
    handle: int, address: int, count: int, entry: bytes | None, out: int
) -> None:
    _clear(out, "the kernel")
    building.check_sizes(count)
    table = host_memory.load(_required(address, "the modules"), count * _MODULE.size)
    _create(handle, [_read_module(*each) for each in _MODULE.iter_unpack(table)], entry, out)


def _read_module(address: int, size: int) -> bytes:
    building.check_sizes(1, size)
    return host_memory.load(_required(address, "a module"), size)


def _create(handle: int, modules: Sequence[bytes], entry: bytes | None, out: int) -> None:
    if entry is None:
        raise OkraError("the entry name is NULL")
    kernel = Kernel(_CONTEXTS[handle], modules, entry.decode(errors="replace"))
    host_memory.store(out, _POINTER.pack(_KERNELS.add(kernel)))


def okra_dispose_kernel(handle: int) -> None:
    _KERNELS.remove(handle)


def _pusher(type_name: str) -> Callable[[int, int], None]:
    return lambda handle, value: _KERNELS[handle].push(type_name, value)


okra_push_pointer = _pusher("pointer")
okra_push_boolean = _pusher("boolean")
okra_push_byte = _pusher("byte")
okra_push_int = _pusher("int")
okra_push_long = _pusher("long")
okra_push_float = _pusher("float")
okra_push_double = _pusher("double")


def okra_clear_args(handle: int) -> None:
    _KERNELS[handle].arguments.clear()


def okra_execute_kernel(context_handle: int, handle: int, address: int) -> None:
    context, kernel = _CONTEXTS[context_handle], _KERNELS[handle]
    if kernel.context is not context:
        raise OkraError("the kernel belongs to another context")
    fields = _RANGE.unpack(host_memory.load(_required(address, "the range"), _RANGE.size))
    if not 1 <= (dimensions := fields[0]) <= 3:
        raise OkraError(
            f"a range has 1 to 3 dimensions, not {dimensions}", Status.RANGE_INVALID_DIMENSION
        )
    shape = checked_shape(fields[1 : 1 + dimensions], fields[4 : 4 + dimensions])
    kernel.execute(shape, context.registered)
