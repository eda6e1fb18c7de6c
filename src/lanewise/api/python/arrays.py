"""Arrays that stay on a device, and those that other libraries lend."""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from lanewise.api.python import choice, dlpack
from lanewise.api.python.choice import Device, Request
from lanewise.api.python.views import View, download, finish, upload_elements
from lanewise.compiler.frontends.python.values import dense_strides
from lanewise.runtime import DeviceError, Memory

Shape = int | tuple[int, ...]


class Allocation:
    """What an array and its views have in common."""

    def __init__(self, device: Device, owner: object, is_shared: bool) -> None:
        self.device, self._owner = device, owner
        self.is_shared = is_shared
        """Another library has its address, and may have work in flight on it."""
        self._is_ours = not is_shared

    def settle(self) -> None:
        if self.is_shared:
            self.device.native.wait_for_others()

    def __del__(self, failure: type[Exception] = DeviceError) -> None:
        if self._is_ours:
            try:
                self.settle()
            except failure:  # The device is lost, and its work with it.
                return


class DeviceArray:
    """`to_device`, `empty`, `zeros` and `asarray` make one."""

    def __init__(self, view: View, allocation: Allocation) -> None:
        self.view, self.allocation = view, allocation
        self.device = allocation.device
        self.shape, self.strides, self.dtype = view.shape, view.strides, view.dtype
        self.ndim, self.size, self.nbytes = len(view.shape), prod(view.shape), view.nbytes

    def get(self) -> NDArray[Any]:
        """A copy on the host."""
        if self.view.device is None or not self.size:
            return self._layout().copy("K") if self.size else np.empty(self.shape, self.dtype)
        self.allocation.settle()
        array, start = self.view.mirror()
        download(self.device, start, self._memory(), len(self.view.span))
        return array if self.view.is_dense else array.copy("K")

    def set(self, values: ArrayLike) -> None:
        """As `array[...] = values` would."""
        values = values.get() if isinstance(values, DeviceArray) else values
        if not self.view.writeable:
            raise ValueError("the array is read-only")
        if self.view.device is None or not self.size:
            self._layout()[...] = values
            return
        given = View.of(values) if isinstance(values, np.ndarray) else None
        if given and given[1:4] == self.view[1:4] and given.is_dense:
            start = given.span.start
        else:
            array, start = self.view.mirror()
            array[...] = values
        self.allocation.settle()
        upload_elements(self.device, self._memory(), self.view, start)

    def reshape(self, *shape: Any) -> "DeviceArray":
        """A view. Raises ValueError if the strides allow none."""
        return self._seen_as(View.of(self._layout().reshape(*shape, copy=False)))

    @property
    def T(self) -> "DeviceArray":
        return self._seen_as(self.view._replace(shape=self.shape[::-1], strides=self.strides[::-1]))

    def __len__(self) -> int:
        return len(self._layout())

    def __getitem__(self, key: Any) -> Any:
        """A view for slices, or a copy of one element."""
        part = self._part(key)
        return part if part.ndim or key is ... else part.get()[()]

    def __setitem__(self, key: Any, values: ArrayLike) -> None:
        self._part(key).set(values)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if self.view.device is None:
            return np.array(self._layout(), dtype, copy=copy)
        if copy is False:
            raise ValueError(f"an array on {self.device.name} cannot be read without a copy")
        return np.asarray(self.get(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        if not (found := self.device.native.dlpack_device if self.view.device else dlpack.HOST):
            raise BufferError(f"other libraries cannot use the memory of {self.device.name}")
        return found

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """No stream has to wait, since every launch has finished by the time that it returns."""
        if self.view.device and dl_device == dlpack.HOST and copy is not False:
            return self.get().__dlpack__(max_version=max_version)
        if dl_device not in (None, own := self.__dlpack_device__()):
            raise BufferError(f"an array on {self.device.name} cannot be lent to {dl_device}")
        lent = to_device(self.get(), self.device) if copy else self
        lent.allocation.settle()
        lent.allocation.is_shared = True
        return dlpack.relabel(lent._layout().__dlpack__(max_version=max_version), own)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if (self.device.native.dlpack_device or dlpack.HOST)[0] != dlpack.CUDA:
            raise AttributeError(f"an array on {self.device.name} is not in CUDA's memory")
        self.allocation.settle()
        self.allocation.is_shared = True
        interface: dict[str, Any] = self._layout().__array_interface__
        data = self.view.address if self.size else 0, not self.view.writeable
        return interface | {"data": data, "stream": None}

    def __reduce__(self) -> tuple[Any, ...]:
        return to_device, (self.get(), self.device.kind)

    def __repr__(self) -> str:
        return f"<lanewise array of {self.dtype}, shape {self.shape}, on {self.device.name}>"

    def _layout(self) -> NDArray[Any]:
        """It is never kept in a variable, which a debugger would print."""
        if not self.size:
            return np.empty(self.shape, self.dtype)
        return self.view.as_numpy(self.allocation)

    def _seen_as(self, view: View) -> "DeviceArray":
        return DeviceArray(view._replace(device=self.view.device), self.allocation)

    def _part(self, key: Any) -> "DeviceArray":
        keys = key if isinstance(key, tuple) else (key,)
        for each in keys:
            is_integer = isinstance(each, int | np.integer) and not isinstance(each, bool)
            if not (is_integer or isinstance(each, slice) or each is None or each is ...):
                raise TypeError("a device array can be indexed only by integers and slices")
        return self._seen_as(View.of(self._layout()[keys if ... in keys else (*keys, ...)]))

    def _memory(self) -> Memory:
        return Memory.borrow(self.device.context, self.view.span.start, len(self.view.span))


def _place(device: Device) -> Device | None:
    return None if device.uses_host_memory else device


def empty(shape: Shape, dtype: DTypeLike = float, device: Request | None = None) -> DeviceArray:
    shape, dtype, device = np.broadcast_shapes(shape), np.dtype(dtype), choice.device(device)
    if dtype.hasobject or dtype.shape or not dtype.itemsize:
        raise TypeError(f"a device cannot hold elements of {dtype}")
    memory = Memory.allocate(device.context, max(prod(shape) * dtype.itemsize, 1))
    strides = dense_strides(shape, dtype.itemsize)
    view = View(memory.address_on(device.native), shape, strides, dtype, True, _place(device))
    return DeviceArray(view, Allocation(device, memory, is_shared=False))


def zeros(shape: Shape, dtype: DTypeLike = float, device: Request | None = None) -> DeviceArray:
    array = empty(shape, dtype, device)
    if array.size:
        finish(array.device.queue().fill(array._memory(), 0, b"\0", array.nbytes))
    return array


def to_device(values: ArrayLike, device: Request | None = None) -> DeviceArray:
    """A copy, in C's order."""
    source = np.asarray(adopt(values, values))
    array = empty(source.shape, source.dtype, device)
    array.set(source)
    return array


def asarray(array: Any) -> DeviceArray:
    """The same memory as an array of NumPy, PyTorch, CuPy, JAX or the like, where it is."""
    if (found := adopt(array)) is None:
        raise TypeError(f"a {type(array).__name__} has no memory to share: use `to_device`")
    if isinstance(found, DeviceArray):
        return found
    return DeviceArray(View.of(found), Allocation(choice.device("cpu"), found, is_shared=True))


def adopt(array: Any, default: Any = None) -> Any:
    """A DeviceArray or a plain NumPy array for the same memory, if it can be shared."""
    if isinstance(array, DeviceArray):
        return array
    if hasattr(array, "mask") and isinstance(array, np.ndarray):
        raise TypeError("a masked array would lose its mask: pass its `data` and `mask`")
    if isinstance(array, np.ndarray):
        return np.asarray(array)
    interface, has_dlpack = (
        getattr(array, "__cuda_array_interface__", None),
        hasattr(array, "__dlpack__"),
    )
    # A library of immutable arrays may not have started on this one. DLPack makes it.
    if interface and not (has_dlpack and interface["data"][1]):
        return _from_interface(array, interface)
    if has_dlpack:
        return _from_dlpack(array)
    try:
        return np.asarray(memoryview(array))
    except TypeError:
        return default


def _from_interface(owner: object, interface: dict[str, Any]) -> DeviceArray:
    if interface.get("mask") is not None:
        raise TypeError("a masked array would lose its mask")
    (address, is_read_only), shape = interface["data"], tuple(interface["shape"])
    dtype = np.dtype(interface["typestr"])
    dense = dense_strides(shape, dtype.itemsize)
    gpus = (each for each in choice.devices() if each.native.dlpack_device)
    if not (gpu := next((g for g in gpus if not address or g.native.holds(address)), None)):
        choice.device("gpu")  # If there is none, this says why.
        raise DeviceError("the array is on a GPU that lanewise cannot use")
    view = View(
        address, shape, tuple(interface.get("strides") or dense), dtype, not is_read_only, gpu
    )
    return DeviceArray(view, Allocation(gpu, owner, is_shared=True))


def _from_dlpack(producer: Any) -> Any:
    kind, number = map(int, producer.__dlpack_device__())
    if kind in (dlpack.HOST[0], dlpack.CUDA_HOST):
        return np.from_dlpack(producer)
    wanted = dlpack.CUDA if kind == dlpack.CUDA_MANAGED else kind, number
    if not (gpu := next((g for g in choice.devices() if g.native.dlpack_device == wanted), None)):
        raise DeviceError(f"the array is on DLPack's device {wanted}, which lanewise cannot use")
    held = dlpack.Disguise(producer)
    return DeviceArray(View.of(held.layout, gpu), Allocation(gpu, held, is_shared=True))
