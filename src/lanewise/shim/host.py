"""Calls from Python back into the host."""

from ctypes import CFUNCTYPE, c_uint64

_WORDS = 6
# Both of our ABIs pass six integers in registers, and a callee ignores those that it doesn't take.
_Callback = CFUNCTYPE(None, *[c_uint64] * _WORDS)


def call(address: int, *words: int) -> None:
    """Call a C function, without the GIL, on up to six pointers or integers of either sign."""
    _Callback(address)(*words, *[0] * (_WORDS - len(words)))
