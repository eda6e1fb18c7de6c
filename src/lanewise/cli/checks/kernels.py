"""Checks that launch the kernels of kernels.cl."""

import math
import os
import struct
import tempfile
from array import array
from functools import partial
from itertools import product

from lanewise import runtime
from lanewise.cli.checks.bench import Bench, Check, CheckError, address_of, expect
from lanewise.compiler.images import Channel, Format, Order
from lanewise.devices import host_memory

_RUN = "`run` (`launch`, in a device made without the kit)"
_FEATURES = "the target's features, and whether the units start with floating point turned on"
_RGBA_FLOAT = Format(Order.RGBA, Channel.FLOAT)


def _ints(values: range | list[int]) -> "array[int]":
    return array("i", values)


def _one_item(bench: Bench) -> None:
    bench.launch("answer", (1,), (1,), out := _ints([0]))
    expect("word", out, [42])


def _many_groups(bench: Bench) -> None:
    size = 8 * (3 * bench.device.info.compute_units + 1)
    bench.launch("count", (size,), (8,), out := _ints([0] * size))
    expect("the count of work-item", out, (item // 8 + 1 for item in range(size)))


def _ids(bench: Bench) -> None:
    bench.launch("identify", (7, 4, 3), (3, 2, 2), out := _ints([0] * 84), offset=(5, 0, 9))
    wanted = (
        ((x + 5) * 10 + x % 3) * 10**6 + (y * 10 + y % 2) * 1000 + (z + 9) * 10 + z % 2
        for z, y, x in product(range(3), range(4), range(7))
    )
    expect("the id code of work-item", out, wanted)


def _variables(bench: Bench) -> None:
    for index in 2, 7:
        bench.launch("add_prime", (1,), None, _ints([index]))
    bench.launch("get_total", (1,), None, out := _ints([0]))
    expect("variable", out, [124])


def _scalars(bench: Bench) -> None:
    values = -3, 65000, -70000, 2**40 + 1, 0.25, 1e300
    bench.launch(
        "scalars", (1,), None, *map(struct.pack, "bHiqfd", values), out := array("d", [0] * 6)
    )
    expect("argument", out, values)


def _aggregates(bench: Bench) -> None:
    vector, record = struct.pack("4i", 1, -2, 3, -4), struct.pack("b40q", 7, *range(40))
    bench.launch("aggregates", (40,), None, vector, record, out := array("q", [0] * 40))
    expect("element", out, (7 + i * (1, -2, 3, -4)[i % 4] for i in range(40)))


def _shared_pointers(bench: Bench) -> None:
    if not (bench.context.unified or bench.context.sharer):
        return
    numbers, pointers = (runtime.Memory.shared(bench.context, 8 * 50) for _ in "np")
    listed = array("Q", [numbers.address + 8 * index for index in range(50)])
    bench.queue.fill(None, numbers.address, struct.pack("i", 6), numbers.size)
    bench.queue.copy(None, pointers.address, None, address_of(listed), pointers.size)
    bench.launch("follow", (50,), None, pointers)
    expect("shared word", host_memory.view(numbers.address, numbers.size).cast("i"), [7, 6] * 50)


def _local_memory(bench: Bench) -> None:
    size = 64 * 2048  # Long enough that units which share memory by mistake are likely to meet.
    bench.launch("reverse", (size,), (64,), data := _ints(range(size)), 256)
    expect("element", data, (2 * (i // 64 * 64 + 63 - (i + 1) % 64) for i in range(size)))


def _private_memory(bench: Bench) -> None:
    bench.launch("keep_private", (256,), (64,), data := _ints(range(1700, 1956)))
    expect("element", data, (i * (1700 + i) for i in range(256)))


def _collectives(bench: Bench) -> None:
    width = bench.device.info.sub_group_size
    bench.launch("collect", (128,), (64,), data := _ints(range(128)))
    expect("element", data, (2016 + i // 64 * 4096 - i // width * width for i in range(128)))


def _asynchronous_copies(bench: Bench) -> None:
    bench.launch("stage", (256,), (32,), _ints(range(512)), out := _ints([0] * 256))
    expect("element", out, range(1, 512, 2))


def _global_atomics(bench: Bench) -> None:
    items, rounds, counts, total = 1024, 256, _ints([0, 0]), array("q", [0])
    bench.launch("contend", (items,), (16,), counts, total, struct.pack("i", rounds))
    expect("counter", [*counts, total[0] >> 32], [items * rounds] * 3)


def _local_atomics(bench: Bench) -> None:
    bench.launch("tally", (400,), (50,), out := _ints([0] * 400))
    expect("the sum of work-item", out, [1225] * 400)


def _maths(type_name: str, tolerance: float, bench: Bench) -> None:
    inputs = array("d", [number / 8 for number in range(1, 65)])
    bench.launch(f"maths_{type_name}", (64,), None, inputs, out := array("d", [0] * 6 * 64))
    for column, name in enumerate(("sqrt", "exp", "sin", "reciprocal", "floor", "fma")):
        function = {"reciprocal": lambda x: 1 / x, "fma": lambda x: x * x + x}.get(name)
        wanted = map(function or getattr(math, name), inputs)
        expect(f"{name} of input", out[column::6], wanted, tolerance)


def _printf(bench: Bench) -> None:
    with tempfile.TemporaryFile() as file:
        saved = os.dup(1)
        os.dup2(file.fileno(), 1)
        try:
            bench.launch("greet", (6,), (1,), struct.pack("i", -7))
        finally:
            os.dup2(saved, 1)
            os.close(saved)
        if (text := os.pread(file.fileno(), 1000, 0)) != b"hello -7 1.50 3,4\n" * 6:
            raise CheckError(f"six work-items printed {text!r}")


def _images(bench: Bench) -> None:
    width, height = 9, 5
    pixels = array("f", range(4 * width * height))
    rows = runtime.Layout(address_of(pixels), 16 * width, 16 * width * height)
    source, target = (
        runtime.Image.allocate(bench.context, _RGBA_FLOAT, (width, height, 1), rows) for _ in "st"
    )
    bench.launch("blend", (width, height), None, source, target)
    bench.download(target.memory, pixels)
    expect("channel", pixels, (i + 2 * (i // 4 % width < width - 1) for i in range(len(pixels))))


CHECKS = (
    Check("launch", "one work-item", _one_item, f"{_RUN}, the target, and `allocate_code`"),
    Check("launch", "each work-group runs once", _many_groups, f"{_RUN}: make each call once"),
    Check("launch", "ids in three dimensions, with offsets", _ids, _RUN),
    Check("launch", "constants and program variables", _variables, "`allocate_code` and `load`"),
    Check("arguments", "scalars of each size", _scalars, f"{_RUN}, and {_FEATURES}"),
    Check("arguments", "vectors and structures", _aggregates, f"{_RUN}: the call's stack"),
    Check("arguments", "shared pointers, if offered", _shared_pointers, "`allocate_shared`"),
    Check("barriers", "local memory", _local_memory, f"`scratchpads`, and {_RUN}"),
    Check("barriers", "large private arrays", _private_memory, f"`allocate`, and {_RUN}"),
    Check("barriers", "work-group and sub-group functions", _collectives, "`info.sub_group_size`"),
    Check("barriers", "asynchronous copies", _asynchronous_copies, "`lanewise_dma`"),
    Check(
        "atomics", "global, from all units", _global_atomics, f"{_RUN}: units must agree on atomics"
    ),
    Check("atomics", "local", _local_atomics, f"`scratchpads`, and {_RUN}"),
    Check("maths", "float", partial(_maths, "float", 2**-21), _FEATURES),
    Check("maths", "double", partial(_maths, "double", 2**-50), _FEATURES),
    Check("maths", "half", partial(_maths, "half", 2**-8), _FEATURES),
    Check("printf", "text, numbers and vectors", _printf, f"`read`, and {_RUN}"),
    Check("images", "filtered reads, and writes", _images, f"`write`, and {_RUN}"),
)
