"""Kernels in OpenCL C, SPIR-V and HSAIL."""

import os
import re
from functools import lru_cache, partial
from pathlib import Path
from struct import Struct
from typing import Any

import numpy as np

from lanewise import runtime
from lanewise.api.python.choice import Device, Request
from lanewise.api.python.launching import Binding, Launchable, Packer, Sizes
from lanewise.api.python.staging import Buffer
from lanewise.api.python.views import View
from lanewise.compiler.frontends.python.interface import DIMENSIONS
from lanewise.compiler.frontends.python.language import LocalMemory
from lanewise.compiler.program import CONSTANT, Kind, Parameter

Source = str | bytes | os.PathLike[str]

_C_TYPES = {"char": "i1", "short": "i2", "int": "i4", "long": "i8"}
_C_TYPES |= {f"u{name}": f"u{code[1]}" for name, code in _C_TYPES.items()}
_C_TYPES |= {"half": "f2", "float": "f4", "double": "f8"}
_HSAIL_WORDS = "u64", "s64", "b64"  # A pointer or a number: HSAIL does not say which.


class Program:
    """Its kernels are its attributes, and its items."""

    def __init__(self, modules: tuple[bytes, ...], options: str) -> None:
        from lanewise.compiler.frontends import languages

        self._recipe = modules, options
        self._code, self.log = languages.build(modules, options)
        self._has_signs = languages.Language.SPIRV not in map(languages.identify, modules)
        self._on: dict[Device, runtime.Program] = {}
        self.kernels = {name: SourceKernel(self, name) for name in self._code.kernels}

    def __getitem__(self, name: str) -> "SourceKernel":
        if name not in self.kernels:
            raise KeyError(f"the program has no kernel {name!r}, only {', '.join(self.kernels)}")
        return self.kernels[name]

    def __getattr__(self, name: str) -> "SourceKernel":
        if name.startswith("__") or name == "kernels" or name not in self.kernels:
            raise AttributeError(f"the program has no kernel {name!r}")
        return self.kernels[name]

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, self._recipe


_restore_program = lru_cache(maxsize=64)(Program)


def _restore(modules: tuple[bytes, ...], options: str, name: str = "", device: Any = None) -> Any:
    program = _restore_program(modules, options)
    return program if not name else program[name] if device is None else program[name].on(device)


def program(*sources: Source, options: str = "") -> Program:
    """Build and link text, bytes or the files at `pathlib.Path`s. Raises CompileError."""
    return Program(tuple(map(_read, sources)), options)


def _read(source: Source) -> bytes:
    if isinstance(source, os.PathLike):
        return Path(source).read_bytes()
    return source.encode() if isinstance(source, str) else bytes(memoryview(source))


class SourceKernel(Launchable):
    """Axis d of a launch is its dimension d."""

    def __init__(self, program: Program, name: str, device: Request | None = None) -> None:
        super().__init__(device)
        self.__name__, self._program = name, program
        self._parameters = program._code.kernels[name].parameters

    def __repr__(self) -> str:
        return f"<lanewise kernel {self.__name__}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (*self._program._recipe, self.__name__, self._request)

    def _in_order(self, arguments: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        names = [parameter.name for parameter in self._parameters]
        if len(arguments) > len(names) or named.keys() != set(names[len(arguments) :]):
            raise TypeError(f"{self.__name__} takes {len(names)} arguments: {', '.join(names)}")
        return (*arguments, *(named[name] for name in names[len(arguments) :]))

    def _bind(
        self, device: Device, shape: Sizes, local: Sizes | None, outline: Any, leaves: list[Any]
    ) -> Binding:
        if len(shape) > DIMENSIONS:
            raise ValueError(f"{self.__name__} can be launched with at most {DIMENSIONS} axes")
        if any(outline):
            raise TypeError(f"{self.__name__} takes a vector or structure as an array, not a tuple")
        programs = self._program._on
        if device not in programs:
            programs.setdefault(device, runtime.Program(device.context, self._program._code))
        binding = Binding(
            programs[device], self.__name__, shape or (1,), local or None, [], {}, {}, []
        )
        for index, (parameter, leaf) in enumerate(zip(self._parameters, leaves, strict=True)):
            if not _add(binding, index, parameter, leaf, self._program._has_signs):
                given = (
                    f"an array of {leaf.dtype}" if isinstance(leaf, View) else type(leaf).__name__
                )
                wanted = "local " * (parameter.kind == Kind.LOCAL) + parameter.type_name
                raise TypeError(f"{self.__name__}: `{parameter.name}` is {wanted}, not {given}")
        pointers = (i for i, each in enumerate(self._parameters) if each.kind == Kind.BUFFER)
        numbers = (i for i in pointers if isinstance(leaves[i], int | np.integer))
        return binding._replace(addresses=tuple(numbers))


def _add(binding: Binding, index: int, parameter: Parameter, leaf: Any, has_signs: bool) -> bool:
    """False if the argument does not suit the parameter."""
    element = _element(parameter.type_name)
    if parameter.kind == Kind.LOCAL and isinstance(leaf, LocalMemory):
        binding.local_bytes[index] = max(int(np.prod(leaf.shape)) * leaf.dtype.itemsize, 1)
    elif parameter.kind == Kind.BUFFER and leaf is None:
        nothing = View(0, (0,), (1,), np.dtype("u1"), True)
        binding.buffers.append(Buffer(index, parameter.name, nothing, False, False))
    elif parameter.kind == Kind.BUFFER and isinstance(leaf, View):
        if not leaf.is_dense or leaf.address != leaf.span.start:
            raise ValueError(f"`{parameter.name}` must be contiguous: the kernel gets no strides")
        is_constant = "const" in parameter.qualifiers or parameter.address_space == CONSTANT
        binding.buffers.append(Buffer(index, parameter.name, leaf, True, not is_constant))
        is_typed = element is not None and element.itemsize > 1 and "*" in parameter.type_name
        return not leaf.dtype.hasobject and (not is_typed or _holds(leaf.dtype, element))
    elif parameter.type_name in _HSAIL_WORDS and isinstance(leaf, View):  # It is not followed.
        binding.values[index] = _pack_integer(parameter.size, leaf.address)
    elif parameter.kind == Kind.BUFFER:
        return parameter.type_name in _HSAIL_WORDS and isinstance(leaf, int | np.integer)
    elif parameter.kind == Kind.VALUE:
        if not (pack := _packer(parameter, element, leaf, has_signs)):
            return False
        binding.numbers.append((index, index, pack))
    else:
        return False
    return True


def _element(type_name: str) -> np.dtype[Any] | None:
    """Of a scalar, vector or pointer, unless a typedef hides it."""
    if hsail := re.fullmatch(r"([usbf])(8|16|32|64)", type_name):
        return np.dtype(f"{hsail[1].replace('s', 'i').replace('b', 'u')}{int(hsail[2]) // 8}")
    code = _C_TYPES.get(type_name.rstrip("*0123456789"))
    return np.dtype(code) if code else None


def _holds(dtype: np.dtype[Any], element: Any) -> bool:
    """Signs are not compared, as SPIR-V has none."""
    if dtype.kind == "V":
        return True
    size = dtype.itemsize // (1 + (dtype.kind == "c"))
    return (
        dtype.isnative
        and size == element.itemsize
        and (dtype.kind in "fc") == (element.kind == "f")
    )


def _packer(
    parameter: Parameter, element: np.dtype[Any] | None, leaf: Any, has_signs: bool
) -> Packer | None:
    size = parameter.size
    is_scalar = element is not None and element.itemsize == size
    is_whole = isinstance(leaf, int | np.integer)
    if is_whole and (element.kind in "iu" if element and is_scalar else parameter.is_integer):
        return Struct(element.char).pack if element and has_signs else partial(_pack_integer, size)
    if element and is_scalar:
        is_real = is_whole or isinstance(leaf, float | np.floating)
        return Struct(element.char).pack if is_real and element.kind == "f" else None
    is_on_host = isinstance(leaf, np.generic) or (isinstance(leaf, View) and not leaf.device)
    if is_on_host and leaf.nbytes == size and (not element or _holds(leaf.dtype, element)):
        return lambda value: np.asarray(value).tobytes()
    return None


def _pack_integer(size: int, value: Any) -> bytes:
    """With or without a sign."""
    return int(value).to_bytes(size, "little", signed=bool(value < 0))
