"""Arrays and objects as kernel arguments. They have addresses only while a launch pins them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from ctypes import c_uint32
from typing import NamedTuple

from lanewise.api.okra.errors import OkraError, Status
from lanewise.api.okra.jni import Jni, Slot, word_at
from lanewise.api.okra.ranges import Ranges

_HANDLE_TAGS = 3  # HotSpot keeps the kind of a reference in its low bits.
# While any array is pinned, these move nothing. The others pin that array alone.
_STILL_COLLECTORS = ("Copy", "MarkSweepCompact", "PS ", "ParNew", "ConcurrentMarkSweep", "Epsilon")
_LAST_STILL_G1 = 21

_anchor = 0  # An array that is pinned to hold objects still. Its existence says that it does.
_references_are_addresses = False  # Once that has been seen.


class Reference(NamedTuple):
    slot: int  # Among the kernel's arguments.
    target: int  # A global reference.
    element_bytes: int  # Of an array of primitives, or else 0.
    offset: int  # Of the kernel's pointer within an object.


def object_array_offset(jni: Jni) -> int:
    """JNI will not pin an array of objects, so its elements are found from its header."""
    return jni.static_int(b"sun/misc/Unsafe", b"ARRAY_OBJECT_BASE_OFFSET")


@contextmanager
def pinned(jni: Jni, references: list[Reference]) -> Iterator[tuple[list[int], Ranges]]:
    """The address of each reference, and the ranges of the arrays."""
    # No other JNI call is allowed once the first array is pinned.
    sizes = {
        each.target: each.element_bytes * jni.integer(Slot.GetArrayLength, each.target)
        for each in references
        if each.element_bytes
    }
    if not all(each.element_bytes for each in references):
        sizes[_find_anchor(jni)] = 0
    with ExitStack() as pins:
        starts, ranges = {}, Ranges()
        for array, size in sizes.items():
            if not (start := jni.call(Slot.GetPrimitiveArrayCritical, array, 0)):
                raise OkraError("the JVM cannot pin an array", Status.EXECUTE_FAILED)
            pins.callback(jni.call, Slot.ReleasePrimitiveArrayCritical, array, start, 0)
            starts[array] = start if size else 0
            if size:
                ranges.add(start, size)
        yield (
            [
                starts[each.target] if each.element_bytes else _address(each.target) + each.offset
                for each in references
            ],
            ranges,
        )


def _address(reference: int) -> int:
    return word_at(reference & ~_HANDLE_TAGS)


def require_plain_references(jni: Jni) -> None:
    """For a kernel that takes a 4-byte reference for an address. We look at one that we made."""
    global _references_are_addresses
    if _references_are_addresses:
        return
    target = jni.checked(Slot.NewIntArray, 1)
    holder = jni.checked(Slot.NewObjectArray, 1, jni.call(Slot.GetObjectClass, target), target)
    references = [Reference(0, holder, 0, object_array_offset(jni)), Reference(0, target, 0, 0)]
    with pinned(jni, references) as ((element, address), _):
        _references_are_addresses = c_uint32.from_address(element).value == address
    if not _references_are_addresses:
        raise OkraError(
            "the kernel takes a 4-byte reference for an address, which it is not in this JVM: "
            "keep the heap below 4 GB by running java with -Xmx1g or less",
            Status.EXECUTE_FAILED,
        )


def _find_anchor(jni: Jni) -> int:
    global _anchor
    if not _anchor:
        collector, version = _describe_jvm(jni)
        is_still_g1 = collector.startswith("G1 ") and version <= _LAST_STILL_G1
        if not (is_still_g1 or collector.startswith(_STILL_COLLECTORS)):
            raise OkraError(
                f"the collector {collector!r} of Java {version} may move an object while a kernel "
                "uses it: pass only arrays of primitives, or run java with -XX:+UseParallelGC",
                Status.EXECUTE_FAILED,
            )
        _anchor = jni.call(Slot.NewGlobalRef, jni.checked(Slot.NewIntArray, 1))
    return _anchor


def _describe_jvm(jni: Jni) -> tuple[str, int]:
    """The name of its first collector, and its major version (1 up to Java 8)."""
    string, package = b"Ljava/lang/String;", b"java/lang/management/"
    collectors = jni.invoke(
        package + b"ManagementFactory", b"getGarbageCollectorMXBeans", b"()Ljava/util/List;", 0
    )
    first = jni.invoke(b"java/util/List", b"get", b"(I)Ljava/lang/Object;", collectors, 0)
    name = jni.invoke(package + b"MemoryManagerMXBean", b"getName", b"()" + string, first)
    key = jni.new_string("java.specification.version")
    version = jni.invoke(b"java/lang/System", b"getProperty", b"(%s)%s" % (string, string), 0, key)
    return jni.text(name), int(float(jni.text(version)))
