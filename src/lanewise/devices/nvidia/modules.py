"""Turns PTX into machine code with the driver's assembler, and loads it."""

import ctypes
from collections.abc import Callable
from contextlib import suppress
from ctypes import addressof, byref, c_int, c_size_t, c_void_p
from sys import is_finalizing

from lanewise import cache, threads
from lanewise.compiler.gpu.code import ENTRY, VARIABLES, GpuCode
from lanewise.compiler.program import CompileError
from lanewise.devices.gpu.kernels import Function, GpuModule
from lanewise.devices.interface import Grid
from lanewise.devices.nvidia.cuda import Context, check, cu, output
from lanewise.devices.nvidia.dispatch import Launcher

_ERROR_LOG, _ERROR_LOG_BYTES, _INPUT_PTX, _INVALID_PTX = 5, 6, 1, 218
_MOST_DYNAMIC_SHARED = 8
_UNLOAD_BATCH = 64

_unused: list[tuple[Context, int]] = []  # Unloading waits for the GPU, so finalisers must not.


class _Image:
    """Loaded machine code."""

    handle = 0

    def __init__(self, context: Context, machine_code: bytes) -> None:
        self._context = context
        with suppress(IndexError):
            for _ in range(len(_unused) if len(_unused) >= _UNLOAD_BATCH else 0):
                owner, handle = _unused.pop()
                with owner:
                    cu.cuModuleUnload(handle)
        self.handle = output(cu.cuModuleLoadData, machine_code)

    def __del__(self, exiting: Callable[[], bool] = is_finalizing) -> None:
        if self.handle and not exiting():
            _unused.append((self._context, self.handle))


class NvidiaModule(GpuModule):
    def __init__(
        self,
        context: Context,
        assembler: tuple[int, int],
        shared_bytes: int,
        variables: bytes | None,
    ) -> None:
        self.context, self._assembler, self.shared_bytes = context, assembler, shared_bytes
        if variables:
            with context:
                self._image = _Image(context, self._assemble(variables.decode()))
                name = VARIABLES.encode()
                self.variables = output(cu.cuModuleGetGlobal_v2, None, self._image.handle, name)

    def launcher(self, function: Function, grid: Grid, stream: int) -> Launcher:
        return Launcher(function, grid, self.variables, stream)

    def _load(self, code: GpuCode) -> Function:
        with threads.ExitDelay(), self.context:
            image = _Image(self.context, self._assemble(code.assembly))
            handle = output(cu.cuModuleGetFunction, image.handle, ENTRY.encode())
            check(cu.cuFuncSetAttribute(handle, _MOST_DYNAMIC_SHARED, self.shared_bytes))
        return Function(handle, code._replace(assembly=""), image)

    def _assemble(self, assembly: str) -> bytes:
        key = cache.key("cubin", *self._assembler, assembly)
        if machine_code := cache.get(key):
            return machine_code
        errors, linker = ctypes.create_string_buffer(4096), c_void_p()
        options = (c_int * 2)(_ERROR_LOG, _ERROR_LOG_BYTES)
        values = (c_size_t * 2)(addressof(errors), len(errors))
        check(cu.cuLinkCreate_v2(2, options, values, byref(linker)))
        try:
            text, start, size = assembly.encode() + b"\0", c_void_p(), c_size_t()
            status = cu.cuLinkAddData_v2(linker, _INPUT_PTX, text, len(text), None, 0, None, None)
            status = status or cu.cuLinkComplete(linker, byref(start), byref(size))
            if status == _INVALID_PTX or (status and errors.value):
                reason = errors.value.decode(errors="replace")
                raise CompileError(f"error: NVIDIA's driver refused the kernel: {reason}\n")
            check(status)
            machine_code = ctypes.string_at(start, size.value)
        finally:
            cu.cuLinkDestroy(linker)
        cache.put(key, machine_code)
        return machine_code
