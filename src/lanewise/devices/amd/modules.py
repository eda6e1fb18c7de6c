"""Loads code objects, and prepares the packets that launch their kernels."""

import struct
from collections.abc import Callable
from ctypes import byref, c_uint32, c_uint64
from math import prod
from sys import is_finalizing
from typing import Any, NamedTuple

from lanewise import threads
from lanewise.compiler.gpu.code import AMD_WAVES, ENTRY, HEADER, VARIABLES, GpuCode
from lanewise.devices.amd import abi
from lanewise.devices.amd.queues import IN_ORDER, Gpu
from lanewise.devices.amd.rocr import check, hsa, output
from lanewise.devices.gpu import grids
from lanewise.devices.gpu.kernels import Function, GpuModule
from lanewise.devices.interface import Grid, OutOfResourcesError

# Of code object version 5: block counts, group sizes, remainders, global offsets, dimensions and
# the size of dynamic local memory. They follow the kernel's own arguments, at a multiple of 8.
HIDDEN = struct.Struct("<3I3H3H16x3QH54xI")
_PATCHED = struct.Struct("<QQ")  # The end of the HEADER: `backwards` and `print_buffer`.
_WAVE_PRIVATE_BYTES = 8_387_584  # Asked for more, ROCr would end the queue.


class _Executable:
    _reader = _handle = 0

    def __init__(self, gpu: Gpu, code_object: bytes) -> None:
        self._gpu, self._content, agent = gpu, code_object, gpu.agent  # ROCr takes no copy.
        create = hsa.code_object_reader_create_from_memory
        self._reader = output(create, code_object, len(code_object))
        modes = agent.info(abi.AGENT_INFO_PROFILE), abi.DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT
        self._handle = handle = output(hsa.executable_create_alt, *modes, None)
        check(hsa.executable_load_agent_code_object(handle, agent.handle, self._reader, None, None))
        check(hsa.executable_freeze(handle, None))

    def info(self, name: str, attribute: int, type_: Any = c_uint32) -> int:
        agent = byref(c_uint64(self._gpu.agent.handle))
        symbol = output(hsa.executable_get_symbol_by_name, self._handle, name.encode(), agent)
        return int(output(hsa.executable_symbol_get_info, symbol, attribute, type_=type_))

    def __del__(self, exiting: Callable[[], bool] = is_finalizing) -> None:
        if not (exiting() or self._gpu.forked):
            if self._handle:
                hsa.executable_destroy(self._handle)
            if self._reader:
                hsa.code_object_reader_destroy(self._reader)


class _Image(NamedTuple):
    executable: _Executable
    argument_bytes: int
    group_bytes: int
    private_bytes: int


class Piece(NamedTuple):
    """One packet of a launch."""

    packet: bytes
    before: bytes  # What the kernel is given, around the parts that differ between launches.
    after: bytes
    keeps: object

    def arguments(self, block: bytes, backwards: int, print_buffer: int) -> bytes:
        return b"".join((self.before, _PATCHED.pack(backwards, print_buffer), block, self.after))


class AmdModule(GpuModule):
    def __init__(self, gpu: Gpu, shared_bytes: int, variables: bytes | None) -> None:
        self._gpu, self.shared_bytes = gpu, shared_bytes
        if variables:
            with gpu:
                self._executable = _Executable(gpu, variables)
                address = abi.EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS
                self.variables = self._executable.info(VARIABLES, address, c_uint64)

    def _load(self, code: GpuCode) -> Function:
        with threads.ExitDelay(), self._gpu:
            executable, descriptor = _Executable(self._gpu, code.machine_code), f"{ENTRY}.kd"
            handle = executable.info(descriptor, abi.EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, c_uint64)
            image = _Image(
                executable,
                executable.info(descriptor, abi.EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE),
                executable.info(descriptor, abi.EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE),
                executable.info(descriptor, abi.EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE),
            )
        return Function(handle, code, image)

    def launcher(self, function: Function, grid: Grid, stream: int) -> list[Piece]:
        code, image = function.code, function.image
        if image.private_bytes > (limit := _WAVE_PRIVATE_BYTES // AMD_WAVES[self._gpu.agent.chip]):
            raise OutOfResourcesError(
                f"a work-item needs {image.private_bytes} bytes of private memory, of {limit}"
            )
        explicit, dynamic = HEADER.size + code.block_size, grids.shared_bytes(code, grid)
        rest, pieces = image.argument_bytes - explicit, []
        for blocks, threads_, header in grids.pieces(code, grid, self.variables):
            packet = abi.KernelDispatchPacket(
                *(abi.PACKET_TYPE_KERNEL_DISPATCH | IN_ORDER, 3, *threads_, 0),
                *map(prod, zip(blocks, threads_, strict=True)),
                *(image.private_bytes, image.group_bytes + dynamic, function.handle),
            )
            hidden = HIDDEN.pack(*blocks, *threads_, 0, 0, 0, *grid.offset, 3, dynamic)
            after = (bytes(-explicit % 8) + hidden).ljust(rest, b"\0")[:rest]
            pieces.append(Piece(bytes(packet), header[: -_PATCHED.size], after, (self, image)))
        return pieces
