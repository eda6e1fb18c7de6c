"""The front end for HSAIL 0.95, 0.96, 1.0 provisional and 1.0, and for BRIG 1.0.

Kernels and parameters are named without their sigils, and `Parameter.type_name` is HSAIL's own,
such as `f32` or `u8[16]`. HSAIL has no pointer type: a 64-bit integer parameter is a `Kind.BUFFER`
if the kernel may use it as an address, and otherwise a `Kind.VALUE`.
"""

import re
from collections.abc import Callable

from lanewise import cache
from lanewise.compiler.frontends import units
from lanewise.compiler.program import Program

BRIG_MAGIC, ELF_MAGIC = b"HSA BRIG", b"\x7fELF"
MARK, SHORT_MARK = "hsail", "hsail.short"  # Each kernel has metadata of one of these names.

_HEADER = (
    rb"(?:\xef\xbb\xbf)?(?:\s|//.*|/\*(?s:.*?)\*/)*+"
    rb'(?:module|version|pragma|loc)(?:\s*[&/"]|\s+\d)'
)


def is_binary(data: bytes) -> bool:
    return data.startswith((BRIG_MAGIC, ELF_MAGIC))


def is_module(data: bytes) -> bool:
    """Whether it starts as HSAIL text, BRIG or ELF does."""
    return is_binary(data) or re.match(_HEADER, data) is not None


def mark_of(program: Program, kernel: str) -> str:
    """Empty if it is not HSAIL's. SHORT_MARK says that it takes 32 loaded bits for an address."""
    found = re.search(rf" @{re.escape(kernel)}\(.* !(hsail[.\w]*) !\d", program.ir)
    return found[1] if found else ""


def build(
    *modules: bytes, strict: bool = False, on_miss: Callable[[], object] | None = None
) -> Program:
    """Link the modules, each of them text or BRIG. Raises the errors in `hsail.errors`.

    With `strict`, the spellings of 0.95 and 0.96 are errors. `on_miss` is called before any
    translation starts.
    """

    def make() -> Program:
        # Imported late, as a program in the cache does not need it.
        from lanewise.compiler.frontends.hsail.translate import translate

        return translate(modules, strict)

    return units.cached(cache.key("HSAIL", strict, *modules), make, on_miss)
