"""Carries what one launch printed to the host's standard output."""

import ctypes

from lanewise import log
from lanewise.devices import host_memory
from lanewise.devices.interface import Device, DeviceError

MOST_BYTES = 64 << 20  # Of records, which may take forty times the room of their text.

_libc = ctypes.CDLL(None)


class PrintBuffer:
    def __init__(self, device: Device) -> None:
        from lanewise.compiler import printing  # Few programs print.

        self._device = device
        self._stream = device.open_stream(False)
        # Thousands may be queued, so on the host they take only the pages that they fill.
        on_host = device.info.uses_host_memory
        share = max(device.info.memory_bytes >> 12, printing.BUFFER_BYTES)
        self._size = MOST_BYTES if on_host else min(share, MOST_BYTES)
        self._pages = host_memory.Pages(self._size, sparse=True) if on_host else None
        self.address = self._pages.address if self._pages else device.allocate(self._size)
        header = printing.empty(self._size)
        with host_memory.Scratch(len(header)) as host:
            host_memory.store(host, header)
            self._stream.settle(self._stream.write(self.address, host, len(header)))

    def flush(self) -> None:
        """Print the contents and free the buffer."""
        from lanewise.compiler import printing

        try:
            header = self._read(printing.HEADER.size)
            text = printing.render(self._read(printing.used_bytes(header)))
        except DeviceError as error:
            log.debug(f"a kernel's output is lost: {error}")
            return
        finally:
            if not self._pages:
                self._device.free(self.address, self._size)
        # Through C's stream, so that it keeps its place among what a C host has printed.
        stdout = ctypes.c_void_p.in_dll(_libc, "stdout")
        _libc.fwrite(text, ctypes.c_size_t(1), ctypes.c_size_t(len(text)), stdout)
        _libc.fflush(stdout)
        if printing.HEADER.unpack(header)[0] > self._size:
            log.say("a launch printed more than its buffer holds, so the rest is lost")

    def _read(self, size: int) -> bytes:
        with host_memory.Scratch(size) as host:
            self._stream.settle(self._stream.read(host, self.address, size))
            return host_memory.load(host, size)
