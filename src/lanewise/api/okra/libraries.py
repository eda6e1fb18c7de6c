"""The C source of `libokra_x86_64.so`, and of the relay that `lanewise sdk` writes for it."""

from lanewise.api.okra.entry_points import LIBRARY
from lanewise.shim import generate

_LAST_ERROR = """
static const char *c_okra_get_last_error(void) {
    const char *text = (const char *)python_okra_get_last_error();
    return text ? text : python_state == FAILED ? failure : "Python is not running";
}
"""


def library_source() -> str:
    in_c = ("okra_get_last_error",)
    return generate.source(LIBRARY, _LAST_ERROR + generate.exports(LIBRARY, in_c), in_c)


def relay_source() -> str:
    return generate.relay(LIBRARY, "okra_get_last_error")
