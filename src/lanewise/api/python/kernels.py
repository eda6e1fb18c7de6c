"""Kernels that are Python functions."""

import inspect
from collections.abc import Callable, Hashable, Iterator
from functools import cache, lru_cache, partial, update_wrapper
from math import prod
from struct import Struct
from types import FunctionType
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from lanewise import runtime
from lanewise.api.python.choice import Device, Request
from lanewise.api.python.launching import Binding, Launchable, Packer, Sizes
from lanewise.api.python.staging import Buffer
from lanewise.api.python.views import View
from lanewise.compiler.frontends.python.interface import (
    DIMENSIONS,
    ArgumentType,
    ArrayType,
    Options,
    Translation,
    TupleType,
    trace,
)
from lanewise.compiler.frontends.python.language import LocalMemory
from lanewise.compiler.frontends.python.values import (
    WEAK,
    RefusalError,
    dense_strides,
    number_for,
)
from lanewise.compiler.program import LOCAL

if TYPE_CHECKING:
    from lanewise.compiler.faults import Fault

_WORD = Struct("<q").pack


class Kernel(Launchable):
    """It is compiled for each combination of argument types that it is launched with."""

    def __init__(self, function: Callable[..., None], options: Options, device: Request | None):
        if not isinstance(function, FunctionType):
            raise TypeError(f"a kernel is made from a Python function, not from {function!r}")
        super().__init__(device)
        update_wrapper(self, function, updated=())
        self.function, self.options = function, options
        self._signature = inspect.signature(function, follow_wrapped=False)
        self._forms: dict[Hashable, tuple[Translation, dict[Device, runtime.Program]]] = {}

    def __repr__(self) -> str:
        return f"<lanewise kernel {self.__name__}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """By value, as the function's name now stands for the kernel."""
        import cloudpickle

        return _restore, (cloudpickle.dumps(self.function), self.options, self._request)

    def _in_order(self, arguments: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        try:
            bound = self._signature.bind(*arguments, **named)
        except TypeError as error:
            raise TypeError(f"{self.__name__}: {error}") from None
        if bound.kwargs:
            bound.apply_defaults()
        if bound.kwargs.keys() & named.keys():
            raise TypeError(f"{self.__name__}: a kernel cannot be given keyword-only arguments")
        return bound.args

    def _bind(
        self, device: Device, shape: Sizes, local: Sizes | None, outline: Any, leaves: list[Any]
    ) -> Binding:
        if local and len(local) > DIMENSIONS:
            raise ValueError(f"a launch with a local shape has at most {DIMENSIONS} axes")
        try:
            types = [*map(_type_of, leaves)]
        except RefusalError as error:
            raise TypeError(f"{self.__name__}: {error}") from None
        translation, program = self._form(device, _nest(outline, iter(types)), len(shape))
        order, (name,) = translation.order, program.code.kernels
        sizes = [shape[axis] for axis in order]
        binding = Binding(
            program,
            name,
            (*sizes[: DIMENSIONS - 1], prod(sizes[DIMENSIONS - 1 :]))[: len(sizes) or 1],
            tuple(local[axis] for axis in order) if local else None,
            *([], {}, {}, []),
            translation.captures,
        )
        index, uses, shapes = 0, iter(translation.uses), {}
        for position, (leaf, type) in enumerate(zip(leaves, types, strict=True)):
            if isinstance(type, ArrayType):
                use, view = next(uses), _view_of(leaf)
                shapes[use.name] = view.shape
                if type.space == LOCAL:
                    binding.local_bytes[index] = max(view.nbytes, 1)
                else:
                    fills = (tuple(shape[axis] for axis in axes) for axes in use.fills)
                    is_filled = view.shape in fills and 0 not in shape
                    binding.buffers.append(Buffer(index, use.name, view, *use[1:3], is_filled))
                for number in _layout(view, type):
                    binding.values[index := index + 1] = _WORD(number)
            elif type:
                binding.numbers.append((position, index, _packer(leaf.__class__)))
            index += type is not None
        for index, size in enumerate(sizes[DIMENSIONS - 1 :] * (len(sizes) > DIMENSIONS), index):  # noqa: B020
            binding.values[index] = _WORD(size)
        return binding._replace(explain=partial(_explain, translation, shape, shapes))

    def _form(
        self, device: Device, types: tuple[ArgumentType, ...], axes: int
    ) -> tuple[Translation, runtime.Program]:
        form = self._forms.get((types, axes))
        if form is None or not all(capture.is_current() for capture in form[0].captures):
            from lanewise.compiler.frontends.python.translate import translate

            form = self._forms[types, axes] = (
                translate(self.function, types, axes, self.options),
                {},
            )
        translation, programs = form
        if device not in programs:
            programs[device] = runtime.Program(device.context, translation.program)
        return translation, programs[device]


@overload
def kernel(function: Callable[..., None], /) -> Kernel: ...
@overload
def kernel(
    *, check: bool = True, fast_math: bool = False, device: Request | None = None
) -> Callable[[Callable[..., None]], Kernel]: ...
def kernel(
    function: Any = None,
    /,
    *,
    check: bool = True,
    fast_math: bool = False,
    device: Request | None = None,
) -> Any:
    """Make a function a kernel.

    Without `check`, nothing is tested at run time, and a wrong index is as bad as it is in C.
    `fast_math` is OpenCL's `-cl-fast-relaxed-math`.
    """
    make = partial(Kernel, options=Options(check, fast_math), device=device)
    return make if function is None else make(function)


@lru_cache(maxsize=256)
def _restore(function: bytes, options: Options, device: Request | None) -> Kernel:
    """A worker's tasks get one object, and so its compiled code."""
    import cloudpickle

    return Kernel(cloudpickle.loads(function), options, device)


def _view_of(leaf: View | LocalMemory) -> View:
    if isinstance(leaf, View):
        return leaf
    return View(0, leaf.shape, dense_strides(leaf.shape, leaf.dtype.itemsize), leaf.dtype, True)


def _type_of(leaf: Any) -> ArgumentType:
    if not isinstance(leaf, View | LocalMemory):
        return None if leaf is None else WEAK.get(type(leaf)) or number_for(leaf.dtype)
    view = _view_of(leaf)
    element = number_for(view.dtype)
    moving = {axis: view.strides[axis] for axis, size in enumerate(view.shape) if size > 1}
    last = len(view.shape) - 1
    inner = min(moving, key=lambda axis: (abs(moving[axis]) or 2**63, -axis), default=last)
    type_ = ArrayType(
        element,
        len(view.shape),
        inner,
        is_contiguous=moving.get(inner, element.size) == element.size,
        goes_back=any(stride < 0 for stride in moving.values()),
        aligned=not any(each % element.part.size for each in (view.address, *moving.values())),
    )
    return type_._replace(space=LOCAL) if isinstance(leaf, LocalMemory) else type_


def _layout(view: View, type: ArrayType) -> list[int]:
    """The parameters that follow an array's pointer."""
    known = type.inner if type.is_contiguous else None
    strides = (stride for axis, stride in enumerate(view.strides) if axis != known)
    return [*[view.address - view.span.start] * type.goes_back, *view.shape, *strides]


def _nest(outline: tuple[Any, ...], types: Iterator[ArgumentType]) -> tuple[ArgumentType, ...]:
    return tuple(
        TupleType(each[0], _nest(each[1], types)) if each else next(types) for each in outline
    )


@cache
def _packer(kind: type) -> Packer:
    dtype = np.dtype(kind)
    if dtype.kind == "c" or dtype.char == "e":
        return lambda number: dtype.type(number).tobytes()
    return Struct(dtype.char).pack


def _explain(
    translation: Translation, shape: Sizes, shapes: dict[str, Sizes], fault: "Fault"
) -> BaseException:
    site = translation.sites[fault.site]
    error = site.error(fault.subscript, fault.limit) if site.takes_numbers else site.error()
    ids, rest = {}, [*fault.work_item]
    for dimension, axis in enumerate(translation.order):
        dimension = min(dimension, DIMENSIONS - 1)
        rest[dimension], ids[axis] = divmod(rest[dimension], shape[axis])
    arrays = " or ".join(
        f"`{each.name}` of shape {shapes[each.name]}"
        if each.shape is None
        else f"{each.name} of shape {each.shape}"
        for each in site.arrays
    )
    where = f"in work-item {tuple(ids[axis] for axis in sorted(ids))}\n{trace(site.places)}"
    if site.is_raise:
        error.add_note(f"raised {where}")
    else:
        subject = arrays and f", in {'a view of ' * site.is_view}{arrays}"
        error.args = (f"{error}{subject}, {where}",)
    return error
