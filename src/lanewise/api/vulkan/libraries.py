"""The C source of `liblanewise_vulkan.so`, and of the relay that `lanewise sdk` writes."""

from lanewise.api.vulkan.entry_points import ALIASES, IDLE, LIBRARY
from lanewise.shim import generate
from lanewise.shim.table import Entry

_OF_INSTANCE = (
    *("vkCreateInstance", "vkDestroyInstance", "vkGetInstance", "vkCreateDevice"),
    *("vkEnumerate", "vkGetPhysicalDevice"),
)
_ANSWERED_IN_C = "vkGetInstanceProcAddr", "vkGetDeviceProcAddr", "vkGetSemaphoreCounterValue"
_EXPORTED = (
    Entry("vk_icdNegotiateLoaderICDInterfaceVersion", "p", "status"),
    Entry("vk_icdGetInstanceProcAddr", "pp", "pointer"),
    Entry("vk_icdGetPhysicalDeviceProcAddr", "pp", "pointer"),
)


def driver_source() -> str:
    functions = {
        **{entry.name: f"python_{entry.name}" for entry in LIBRARY.entries},
        **dict.fromkeys(IDLE, "do_nothing"),
        **{name: f"c_{name}" for name in _ANSWERED_IN_C},
    }
    functions |= {alias: functions[name] for alias, name in ALIASES.items()}
    rows = "".join(
        f'{{"{name}", {function}, {int(not name.startswith(_OF_INSTANCE))}}},\n'
        for name, function in functions.items()
    )
    own_code = f"""
#include "api/vulkan/loader.c"
static const struct command commands[] = {{{rows}{{0}}}};
static const struct command *all_commands(void) {{ return commands; }}
"""
    return generate.source(LIBRARY, own_code)


def relay_source() -> str:
    return generate.relay(LIBRARY._replace(entries=_EXPORTED))
