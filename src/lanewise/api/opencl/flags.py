"""The rules for the flags of memory objects, maps and migrations."""

from functools import cache

from lanewise.api.opencl import constants as cl
from lanewise.api.opencl.errors import CLError

KERNEL_ACCESS = cl.MEM_READ_WRITE | cl.MEM_WRITE_ONLY | cl.MEM_READ_ONLY
HOST_ACCESS = cl.MEM_HOST_WRITE_ONLY | cl.MEM_HOST_READ_ONLY | cl.MEM_HOST_NO_ACCESS
PLACEMENT = cl.MEM_USE_HOST_PTR | cl.MEM_ALLOC_HOST_PTR | cl.MEM_COPY_HOST_PTR
HOST_CANNOT_READ = cl.MEM_HOST_WRITE_ONLY | cl.MEM_HOST_NO_ACCESS
HOST_CANNOT_WRITE = cl.MEM_HOST_READ_ONLY | cl.MEM_HOST_NO_ACCESS
MAP_WRITES = cl.MAP_WRITE | cl.MAP_WRITE_INVALIDATE_REGION

_EXCLUSIVE = (
    (KERNEL_ACCESS, "kinds of kernel access"),
    (HOST_ACCESS, "kinds of host access"),
    (cl.MEM_USE_HOST_PTR | cl.MEM_ALLOC_HOST_PTR, "places for the memory"),
    (cl.MEM_USE_HOST_PTR | cl.MEM_COPY_HOST_PTR, "uses of the host pointer"),
)


@cache  # Programs use few combinations, and some make a buffer for every launch.
def check_memory(flags: int, known: int = KERNEL_ACCESS | HOST_ACCESS | PLACEMENT) -> None:
    if flags & ~known:
        raise CLError(cl.INVALID_VALUE, f"the flags {flags & ~known:#x} are not allowed here")
    for group, what in _EXCLUSIVE:
        if (flags & group).bit_count() > 1:
            raise CLError(cl.INVALID_VALUE, f"the flags {flags:#x} name two {what}")


def check_host_pointer(flags: int, pointer: int) -> None:
    if bool(pointer) != bool(flags & (cl.MEM_USE_HOST_PTR | cl.MEM_COPY_HOST_PTR)):
        raise CLError(
            cl.INVALID_HOST_PTR,
            "a host pointer goes with CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR, and only then",
        )


def inherit(flags: int, parent: int) -> int:
    """The flags of an object that is made from another. It may only narrow the access."""
    check_memory(flags, KERNEL_ACCESS | HOST_ACCESS)
    kernel, host = flags & KERNEL_ACCESS, flags & HOST_ACCESS
    if kernel and parent & (cl.MEM_READ_ONLY | cl.MEM_WRITE_ONLY) not in (0, kernel):
        raise CLError(cl.INVALID_VALUE, "the flags give kernels access that the parent denies")
    if host not in (0, cl.MEM_HOST_NO_ACCESS) and parent & HOST_ACCESS not in (0, host):
        raise CLError(cl.INVALID_VALUE, "the flags give the host access that the parent denies")
    return (kernel or parent & KERNEL_ACCESS) | (host or parent & HOST_ACCESS) | parent & PLACEMENT


def check_map(flags: int) -> None:
    if flags & ~(cl.MAP_READ | cl.MAP_WRITE) and flags != cl.MAP_WRITE_INVALIDATE_REGION:
        raise CLError(cl.INVALID_VALUE, f"{flags:#x} is not a valid set of map flags")


def check_migration(flags: int) -> None:
    if flags & ~(cl.MIGRATE_MEM_OBJECT_HOST | cl.MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED):
        raise CLError(cl.INVALID_VALUE, f"{flags:#x} is not a valid set of migration flags")
