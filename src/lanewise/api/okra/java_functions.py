"""The native methods of `com.amd.okra`. Each takes the JNIEnv, then its object or class."""

from collections import deque
from collections.abc import Callable, Sequence

from lanewise import runtime
from lanewise.api.okra import building, contexts, errors, java_heap
from lanewise.api.okra.errors import OkraError, Status
from lanewise.api.okra.handles import Handles
from lanewise.api.okra.java_heap import Reference
from lanewise.api.okra.jni import Jni, Slot
from lanewise.api.okra.kernels import Kernel, Shape, checked_shape
from lanewise.compiler.frontends import hsail

_SWEPT_AT_ONCE = 8

Push = Callable[[int, int, int], None]


class JavaKernel(Kernel):
    def __init__(self, context: contexts.Context, modules: Sequence[bytes], entry: str) -> None:
        super().__init__(context, modules, entry)
        self.shape: Shape | None = None
        self.references: list[Reference] = []
        self.owner = 0
        """A weak reference to the OkraKernel, once that has called."""

    def push_reference(self, jni: Jni, target: int, element_bytes: int, offset: int) -> None:
        slot = len(self.arguments)
        if target and slot < self.slot_count:
            # An array that is passed twice must be pinned once: a pin may be a copy.
            same = (each.target for each in self.references if jni.is_same(each.target, target))
            kept = next(same, 0) or jni.checked(Slot.NewGlobalRef, target)
            self.references.append(Reference(slot, kept, element_bytes, offset))
        self.push("pointer", 0)

    def clear(self, jni: Jni) -> None:
        references, self.references, self.arguments = self.references, [], []
        for target in {each.target for each in references}:
            jni.call(Slot.DeleteGlobalRef, target)


_CONTEXTS: Handles[contexts.Context] = Handles("context")
_KERNELS: Handles[JavaKernel] = Handles("kernel")
_owned: deque[tuple[int, JavaKernel]] = deque()


def _context(jni: Jni, this: int) -> contexts.Context:
    return _CONTEXTS[jni.long_field(this, b"contextHandle")]


def _kernel(jni: Jni, this: int) -> JavaKernel:
    handle = jni.long_field(this, b"kernelHandle")
    kernel = _KERNELS[handle]
    if not kernel.owner:
        kernel.owner = jni.checked(Slot.NewWeakGlobalRef, this)
        _owned.append((handle, kernel))
    return kernel


def _sweep(jni: Jni) -> None:
    """OKRA's OkraKernel has no `dispose`, so we look for those that have been collected."""
    for _ in range(_SWEPT_AT_ONCE):
        if not _owned:
            return
        handle, kernel = _owned.popleft()
        if _KERNELS.get(handle) is kernel:
            if not jni.is_same(kernel.owner, 0):
                _owned.append((handle, kernel))
                continue
            _KERNELS.remove(handle).clear(jni)
        jni.call(Slot.DeleteWeakGlobalRef, kernel.owner)


def _required(reference: int, what: str) -> int:
    if not reference:
        raise OkraError(f"{what} is null")
    return reference


def OkraContext_createOkraContextJNI(env: int, class_: int, unused: int) -> int:
    return _CONTEXTS.add(contexts.open_context(contexts.default_device()))


def OkraContext_createDeviceContextJNI(env: int, class_: int, index: int) -> int:
    return _CONTEXTS.add(contexts.open_context(contexts.device_at(index)))


def OkraContext_dispose(env: int, this: int) -> None:
    jni = Jni(env)
    context = _CONTEXTS.remove(jni.long_field(this, b"contextHandle"))
    for handle, kernel in list(_KERNELS.items()):
        if kernel.context is context:
            _KERNELS.remove(handle).clear(jni)


def OkraContext_getDeviceNamesJNI(env: int, class_: int) -> int:
    names = (device.info.name.replace("\n", " ") for device in runtime.survey().devices)
    return Jni(env).new_string("\n".join(names))


def OkraContext_getLastError(env: int, class_: int) -> int:
    return Jni(env).new_string(errors.last.text.value.decode())


def OkraContext_setVerbose(env: int, this: int, verbose: int) -> None:
    errors.verbose = bool(verbose)


def OkraContext_setCoherence(env: int, class_: int, coherent: int) -> None:
    """It allowed a faster mode on hardware that had one."""


def OkraContext_getCoherence(env: int, class_: int) -> bool:
    return True


def OkraContext_isSimulator(env: int, class_: int) -> bool:
    return False


def OkraContext_createRefHandle(env: int, class_: int, target: int) -> int:
    return Jni(env).checked(Slot.NewGlobalRef, target)


def OkraContext_useRefHandle(env: int, class_: int, handle: int) -> None:
    """It does nothing in OKRA either."""


def OkraContext_createKernelJNI(env: int, this: int, source: int, entry: int) -> int:
    jni = Jni(env)
    text = jni.text(_required(source, "the source")).encode()
    building.check_sizes(1, len(text))
    return _create(jni, this, [text], entry)


def OkraContext_linkKernelJNI(env: int, this: int, array: int, entry: int) -> int:
    jni, modules = Jni(env), []
    count = jni.integer(Slot.GetArrayLength, _required(array, "the array of modules"))
    building.check_sizes(count)
    for index in range(count):
        module = _required(jni.checked(Slot.GetObjectArrayElement, array, index), "a module")
        building.check_sizes(1, jni.integer(Slot.GetArrayLength, module))
        modules.append(jni.bytes_of(module))
        jni.call(Slot.DeleteLocalRef, module)
    return _create(jni, this, modules, entry)


def _create(jni: Jni, this: int, modules: Sequence[bytes], entry: int) -> int:
    _sweep(jni)
    name = jni.text(_required(entry, "the entry name"))
    return _KERNELS.add(JavaKernel(_context(jni, this), modules, name))


def OkraKernel_dispose(env: int, this: int) -> None:
    jni = Jni(env)
    _KERNELS.remove(jni.long_field(this, b"kernelHandle")).clear(jni)


def _scalar(type_name: str) -> Push:
    return lambda env, this, value: _kernel(Jni(env), this).push(type_name, value)


def _reference(element_bytes: int) -> Push:
    def push(env: int, this: int, target: int) -> None:
        jni = Jni(env)
        _kernel(jni, this).push_reference(jni, target, element_bytes, 0)

    return push


OkraKernel_pushBooleanArg = _scalar("boolean")
OkraKernel_pushByteArg = _scalar("byte")
OkraKernel_pushIntArg = _scalar("int")
OkraKernel_pushLongArg = _scalar("long")
OkraKernel_pushFloatArg = _scalar("float")
OkraKernel_pushDoubleArg = _scalar("double")
OkraKernel_pushBooleanArrayArg = OkraKernel_pushByteArrayArg = _reference(1)
OkraKernel_pushIntArrayArg = OkraKernel_pushFloatArrayArg = _reference(4)
OkraKernel_pushLongArrayArg = OkraKernel_pushDoubleArrayArg = _reference(8)
OkraKernel_pushObjectArgJNI = _reference(0)


def OkraKernel_pushObjectArrayArgJNI(env: int, this: int, array: int) -> None:
    jni = Jni(env)
    _kernel(jni, this).push_reference(jni, array, 0, java_heap.object_array_offset(jni))


def OkraKernel_clearArgs(env: int, this: int) -> None:
    jni = Jni(env)
    _kernel(jni, this).clear(jni)


def OkraKernel_setLaunchAttributes(env: int, this: int, items: int, group: int) -> None:
    kernel = _kernel(Jni(env), this)
    kernel.shape = None  # Few callers look at the status, so a bad range must fail the launch too.
    kernel.shape = checked_shape((items,), (group,))


def OkraKernel_dispatchKernelWaitCompleteJNI(env: int, this: int) -> None:
    jni = Jni(env)
    kernel = _kernel(jni, this)
    if kernel.shape is None:
        raise OkraError("setLaunchAttributes has not succeeded", Status.RANGE_INVALID_GLOBAL_SIZE)
    references = kernel.references
    has_objects = not all(each.element_bytes for each in references)
    if has_objects and not kernel.context.core.unified:
        raise OkraError(
            f"{kernel.context.device.info.name} does not share the host's address space, so it "
            "takes arrays of primitives, but no objects"
        )
    if has_objects and kernel.mark == hsail.SHORT_MARK:
        java_heap.require_plain_references(jni)
    with java_heap.pinned(jni, references) as (addresses, ranges):
        for reference, address in zip(references, addresses, strict=True):
            kernel.arguments[reference.slot] = "pointer", address
        kernel.execute(kernel.shape, ranges)
