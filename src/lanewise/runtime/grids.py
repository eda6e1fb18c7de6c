"""Checks the sizes of a launch, and fills in what was left out."""

from math import prod

from lanewise.compiler.facts import Size
from lanewise.compiler.program import Signature
from lanewise.devices.interface import Device, Grid, OutOfResourcesError
from lanewise.runtime.errors import GlobalSizeError, GroupSizeError, ItemSizeError, OffsetError

Sizes = tuple[int, ...]
"""One number for each of one to three dimensions."""


def make_grid(
    device: Device,
    signature: Signature,
    global_size: Sizes,
    local_size: Sizes | None,
    offset: Sizes | None,
    local_bytes: int,
) -> Grid:
    items, start = _padded(global_size, 1), _padded(offset or (), 0)
    if prod(items) >= 2**64:
        raise GlobalSizeError(f"the global size {global_size} has 2**64 work-items or more")
    if offset and any(first + count >= 2**64 for first, count in zip(start, items, strict=True)):
        raise OffsetError(f"the offset {offset} takes ids past 64 bits")
    if local_size is None and not signature.required_group:
        group = device.local_size(items)
    else:
        group = _padded(local_size or signature.required_group or (), 1)
        _check_group(device, signature, items, group)
    if (width := signature.required_sub_group) and width not in device.info.sub_group_sizes:
        raise OutOfResourcesError(
            f"kernel {signature.name} requires sub-groups of {width}; "
            f"the device has {device.info.sub_group_sizes}"
        )
    needed, limit = signature.local_bytes + local_bytes, device.info.local_memory_bytes
    if needed > limit:
        raise OutOfResourcesError(
            f"kernel {signature.name} needs {needed} bytes of local memory; the device has {limit}"
        )
    return Grid(len(global_size), items, start, group, local_bytes)


def divides(group: Size, items: Size) -> bool:
    return not (items[0] % group[0] or items[1] % group[1] or items[2] % group[2])


def _check_group(device: Device, signature: Signature, items: Size, group: Size) -> None:
    limit, required = device.info.max_group_items, signature.required_group
    if required and group != required:
        raise GroupSizeError(f"kernel {signature.name} requires local size {required}, not {group}")
    if max(group) > limit:
        raise ItemSizeError(f"a dimension of the local size {group} is over the limit of {limit}")
    if not 0 < prod(group) <= limit:
        raise GroupSizeError(f"the local size {group} must have from 1 to {limit} work-items")
    if signature.uniform_groups and not divides(group, items):
        raise GroupSizeError(f"the local size {group} does not divide the global size {items}")


def _padded(sizes: Sizes, filler: int) -> Size:
    x, y, z, *_ = *sizes, filler, filler, filler
    return x, y, z
