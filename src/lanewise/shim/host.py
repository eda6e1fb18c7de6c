"""Calls from Python back into the host."""

from ctypes import CFUNCTYPE, Array, c_uint64, c_void_p
from typing import Any, TypeAlias

Word: TypeAlias = "int | bytes | Array[Any]"
"""An address or an integer of either sign; or memory, whose address is passed."""

_WORDS = 6
# Both of our ABIs pass six integers in registers, and a callee ignores those that it doesn't take.
_Callback = CFUNCTYPE(c_uint64, *[c_void_p] * _WORDS)


def call(address: int, *words: Word) -> int:
    """Call a C function, without the GIL. Only as many bits of the result count as it returns."""
    result: int = _Callback(address)(*words, *[0] * (_WORDS - len(words)))
    return result
