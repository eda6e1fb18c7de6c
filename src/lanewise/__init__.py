"""lanewise: a compute-offload runtime and compiler.

Its names are those of `lanewise.api.python`, which is loaded when one is first used.
"""

import sys

__version__ = "0.1.0"
__all__ = """
    CompileError Device DeviceArray DeviceError Kernel Program Timing asarray atomic_add
    atomic_and atomic_compare_exchange atomic_exchange atomic_max atomic_min atomic_or
    atomic_sub atomic_xor barrier device devices empty fma global_id global_ids global_size
    group_all group_any group_broadcast group_cumsum group_id group_max group_min group_sum
    interpret kernel local_array local_id local_size num_groups private_array program rsqrt
    set_device sub_group_all sub_group_any sub_group_cumsum sub_group_id sub_group_lane
    sub_group_max sub_group_min sub_group_shuffle sub_group_size sub_group_sum timings to_device
    zeros
""".split()  # noqa: SIM905


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'lanewise' has no attribute {name!r}")
    value = globals()[name] = getattr(_front_door(), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def _front_door() -> object:
    return __import__("lanewise.api.python", fromlist=__all__)


class _Devices(type(sys)):
    """`lanewise.devices` is a package, and also the function that lists the devices."""

    def __call__(self) -> object:
        return _front_door().devices()


__import__("lanewise.devices").devices.__class__ = _Devices
