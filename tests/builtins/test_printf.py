import ctypes
import itertools
import struct

import numpy as np

from lanewise.compiler import printing


def text_item(text):
    return struct.pack("<Q", len(text) << 8) + text + bytes(-len(text) % 8)


def render(format, value):
    if isinstance(value, bytes):
        item = text_item(value)
    else:
        real = isinstance(value, float)
        item = struct.pack(
            "<Qd" if real else "<Qq", printing.number_tag(real, 64 if real else 32, 0), value
        )
    record = text_item(format) + item
    size = 8 + len(record)
    return printing.render(printing.HEADER.pack(16 + size, 4096) + struct.pack("<Q", size) + record)


def test_formats_agree_with_the_c_library():
    snprintf, output = ctypes.CDLL(None).snprintf, ctypes.create_string_buffer(512)
    reals = [
        0.0,
        -0.0,
        0.1,
        -1.5,
        1.96875,
        2.5,
        1e-5,
        123456789.0,
        1e100,
        float("inf"),
        float("nan"),
    ]
    cases = [
        (["d", "i", "o", "u", "x", "X", "hhd", "hu"], [0, 1, -1, 200, -70000, 2**31 - 1]),
        ("fFeEgGaA", reals),
        ("c", [65, 200]),
        ("s", [b"", b"caf\xc3\xa9 %d"]),
    ]
    for letters, values in cases:
        flags = ["", "-", "+", " ", "#", "0", "+0", "-#0"]
        for *parts, value in itertools.product(
            flags, ["", "12"], ["", ".", ".1", ".15"], letters, values
        ):
            format = f"[%%%{''.join(parts)}]".encode()
            argument = ctypes.c_double(value) if isinstance(value, float) else value
            snprintf(output, ctypes.c_size_t(512), format, argument)
            assert render(format, value) == output.value, (format, value)


def test_kernel_prints_scalars_vectors_and_strings(run, capfd):
    source = r"""kernel void k(global int *status) {
        int i = get_global_id(0);
        char own[] = {'a' + i, 0};
        if (i != 1)
            status[i] = printf("%d %s %s %c %.2f %lu%% %v3hld %#v2hhx %.1v2hlf %v2hg %v2lg\n",
                i, i ? "some" : "none", own, 'x', 0.5f * i, ULONG_MAX, (int3)(-1, 2, i),
                (uchar2)(255, 16), (float2)(1.5f, -2), (half2)(0.25h, 8), (double2)(1e100, i));
    }"""
    (status,) = run(source, (3,), None, np.full(3, 9, "i4"), options="-w")
    assert status.tolist() == [0, 9, 0]
    assert sorted(capfd.readouterr().out.splitlines()) == [
        "0 none a x 0.00 18446744073709551615% -1,2,0 0xff,0x10 1.5,-2.0 0.25,8 1e+100,0",
        "2 some c x 1.00 18446744073709551615% -1,2,2 0xff,0x10 1.5,-2.0 0.25,8 1e+100,2",
    ]


def test_calls_that_do_not_fit_fail_and_the_rest_print(run, capfd, monkeypatch):
    line = "x" * 1000
    source = f'kernel void k(global int *s) {{ s[get_global_id(0)] = printf("{line}\\n"); }}'
    count = 2000
    monkeypatch.setattr("lanewise.runtime.printing.MOST_BYTES", 1 << 20)
    (status,) = run(source, (count,), None, np.ones(count, "i4"))
    assert set(status.tolist()) == {0, -1}
    printed, said = capfd.readouterr()
    assert printed == f"{line}\n" * int((status == 0).sum())
    assert said == "lanewise: a launch printed more than its buffer holds, so the rest is lost\n"


def test_many_short_calls_fit(run, capfd):
    count = 100_000
    run('kernel void k(global int *s) { printf("%c", *s); }', (count,), None, np.int32([65]))
    assert capfd.readouterr() == ("A" * count, "")
