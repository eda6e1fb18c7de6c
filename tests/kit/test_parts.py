"""The kit's allocator, and its stand-ins for the C library."""

import ctypes
import math
import random
import struct
from itertools import pairwise

import pytest

from lanewise.compiler import library
from lanewise.compiler.cpu import pipeline
from lanewise.compiler.cpu.targets import host_target
from lanewise.devices import kit
from lanewise.devices.cpu import elf


def test_heap_never_overlaps_and_merges_what_is_freed():
    heap, held, chance = kit.Heap(0, 1 << 20), {}, random.Random(0)
    for _ in range(3000):
        if len(held) > 50 or (held and chance.random() < 0.4):
            address = chance.choice(list(held))
            heap.free(address, held.pop(address))
        else:
            size = chance.randrange(5000)
            held[heap.allocate(size)] = size
        assert all(a + (held[a] or 1) <= b for a, b in pairwise(sorted(held)))
        assert all(address and address % kit.ALIGNMENT == 0 for address in held)
    for block in held.items():
        heap.free(*block)
    assert heap.allocate((1 << 20) - kit.ALIGNMENT) == kit.ALIGNMENT
    with pytest.raises(kit.OutOfMemoryError):
        heap.allocate(1)


@pytest.fixture(scope="module")
def ours(artefacts):
    text = "".join(map(library.c_function, library.C_FUNCTIONS))
    return elf.load(pipeline.object_of(text, host_target()._replace(features="")), {})


def numbers(code, chance):
    """Edge cases, any bits at all, and short significands, whose sums often tie or cancel."""
    size = struct.calcsize(code)
    top, bits = (127, 24) if code == "f" else (1023, 53)
    edges = [0.0, 0.5, 1.0, 1.5, 2.5, math.inf, math.nan, 2.0**top, 2.0 ** (2 - top - bits)]
    edges += [2.0 ** (bits - 1) - 0.5, 1 + 2.0 ** (1 - bits), 1 - 2.0**-bits]
    while True:
        (anything,) = struct.unpack(code, chance.randbytes(size))
        short = chance.randrange(1 << chance.randrange(1, bits))
        scale = chance.choice((0, 0, -top // 2 - bits, -top - bits)) + chance.randrange(-bits, bits)
        options = chance.choice(edges), math.ldexp(short, scale), math.ldexp(short, scale), anything
        value = chance.choice(options) * chance.choice((1, -1))
        yield math.nan if value != value else struct.unpack(code, struct.pack(code, value))[0]


@pytest.mark.parametrize("name", [name for name in library.C_FUNCTIONS if "mem" not in name])
def test_real_functions_agree_with_the_c_library(name, ours):
    real = ctypes.c_float if name.endswith("f") else ctypes.c_double
    count = {"fma": 3, "fmin": 2, "fmax": 2}.get(name.removesuffix("f"), 1)
    prototype = ctypes.CFUNCTYPE(real, *[real] * count)
    found, wanted = prototype(ours.symbols[name]), prototype((name, ctypes.CDLL("libm.so.6")))
    source = numbers(real._type_, random.Random(name))
    for trial in range(30_000 if count == 3 else 1500):
        arguments = [next(source) for _ in range(count)]
        if count == 3 and trial % 4 == 0:
            arguments[2] = -real(arguments[0] * arguments[1]).value
        if count != 2 or any(arguments):  # Either zero may be the lesser.
            assert found(*arguments).hex() == wanted(*arguments).hex(), arguments


def test_memory_functions(ours):
    prototype, chance = ctypes.CFUNCTYPE(*[ctypes.c_size_t] * 4), random.Random(0)
    copy, move, fill = (prototype(ours.symbols[f"mem{verb}"]) for verb in ("cpy", "move", "set"))
    memory = (ctypes.c_char * 200)()
    base = ctypes.addressof(memory)
    for _ in range(500):
        memory.raw = model = bytearray(chance.randbytes(200))
        to, start, size = (chance.randrange(0, 40, chance.choice((1, 8))) for _ in range(3))
        assert move(base + to, base + start, size) == base + to
        model[to : to + size] = model[start : start + size]
        copy(base + 80 + to, base + start, size)
        model[80 + to : 80 + to + size] = model[start : start + size]
        fill(base + 160 + to // 2, 0x1A5, size // 2)
        model[160 + to // 2 : 160 + to // 2 + size // 2] = b"\xa5" * (size // 2)
        assert memory.raw == model
