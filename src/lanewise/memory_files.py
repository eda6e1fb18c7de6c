"""Files that live in memory and have no name."""

import ctypes
import os

_MFD_CLOEXEC = 1
_libc = ctypes.CDLL(None, use_errno=True)


def create() -> int:
    """A new file's descriptor. Conda's Python, built for an old glibc, lacks `os.memfd_create`."""
    file: int = _libc.memfd_create(b"lanewise", _MFD_CLOEXEC)
    if file < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return file
