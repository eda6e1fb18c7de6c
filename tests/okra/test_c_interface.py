"""The C functions, with OpenCL C and SPIR-V as source."""

import re
import threading
from ctypes import byref, c_size_t, c_void_p

import numpy as np
import pytest
from commands import output
from okra.binding import STATUS, refusal, sizes
from spirv.assembly import assemble, module

from lanewise.api.okra import sdk
from lanewise.api.okra.errors import Status
from lanewise.compiler.frontends import binary, opencl_c

ADD = "kernel void run(global long *out, long n) { out[get_global_id(0)] += n; }"
SHAPE = """kernel void run(global int *out) {
    atomic_inc(out);
    for (int i = 0; i < 3; i++) atomic_max(out + 1 + i, get_local_size(i));
}"""


def test_the_header_numbers_statuses_as_okras_device_header_does():
    assert list(vars(STATUS).values()) == list(range(30))
    assert (STATUS.LOAD_BRIG_FAILED, STATUS.RANGE_INVALID_DIMENSION) == (18, 23)
    assert all(getattr(STATUS, status.name) == status for status in Status)


def test_the_library_exports_what_the_header_declares(artefacts):
    names = output("nm", "-D", "--defined-only", "--format=just-symbols", sdk.LIBRARY).split()
    functions = {name for name in names if name.startswith("okra_")}
    assert functions == set(re.findall(r"(okra_\w+)\(", sdk.HEADER.read_text()))
    assert len(functions) == 14 + 7


def test_every_type_of_argument(okra):
    kernel = okra.kernel("""typedef struct { long a; int b; } pair;
        kernel void run(global double *out, uchar z, char c, int wide, int i, long l, float f,
                        double d, pair p, global int *null) {
            vstore8((double8)(z, c, wide, i, l, f, d, p.a + p.b), 0, out);
            out[8] = !null;
        }""")
    out, byte = np.zeros(9), np.int8(-3)
    numbers = np.int32(-5), np.int64(-(2**40)), np.float32(0.25), np.float64(1e300)
    pair = np.int64(100), np.int64(7)
    okra.run(kernel, (1,), out, np.True_, byte, byte, *numbers, *pair, np.int64(0))
    assert out.tolist() == [1, -3, -3, *numbers, 107, 1]


def test_pointers_inside_structures_are_followed(okra):
    kernel = okra.kernel("""typedef struct node { global struct node *next; long value; } node;
        kernel void run(global node *first, global long *sum) {
            for (global node *at = first; at; at = at->next) *sum += at->value;
        }""")
    nodes = [np.array([0, value]) for value in (1, 10, 100)]
    nodes[0][0], nodes[1][0] = nodes[1].ctypes.data, nodes[2].ctypes.data
    okra.run(kernel, (1,), nodes[0], nodes[2][1:])  # The sum is also the last value.
    assert nodes[2][1] == 222


def test_arguments_stay_until_cleared_and_surplus_ones_are_ignored(okra):
    kernel, out = okra.kernel(ADD), np.zeros(3, np.int64)
    okra.run(kernel, (3,), out, np.int64(2), np.float32(9))
    okra.push(kernel, np.int64(1000))
    okra.check(okra.execute_kernel(okra.context, kernel, sizes((2,))))
    okra.run(kernel, (1,), out, np.int64(10))
    assert out.tolist() == [14, 4, 2]


def test_missing_and_mistyped_arguments(okra):
    kernel, out = okra.kernel(ADD), np.zeros(1, np.int64)
    okra.run(kernel, (1,), out, np.int64(1))
    for arguments, reason in (
        ((out,), "takes 2 arguments and has 1: n is missing"),
        ((np.float64(1), np.int64(1)), "out is long*, but was pushed as double"),
        ((np.int32(1), np.int64(1)), "pushed as int"),
        ((out, np.int32(-1)), "n is long, but was pushed as int"),
    ):
        status, text = refusal(okra.run, kernel, (1,), *arguments)
        assert status == STATUS.INVALID_ARGUMENT and reason in text
    okra.run(kernel, (1,), out, np.int64(1))
    assert out[0] == 2


def test_a_local_parameter_takes_its_size(okra):
    kernel = okra.kernel("""kernel void run(global int *x, local int *shared) {
        shared[get_local_id(0)] = x[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        x[get_global_id(0)] = shared[3 - get_local_id(0)];
    }""")
    values = np.arange(8, dtype=np.int32)
    okra.run(kernel, (8,), values, np.int32(16), group=(4,))
    assert values.tolist() == [3, 2, 1, 0, 7, 6, 5, 4]
    status, text = refusal(okra.run, kernel, (8,), values, np.int32(-1))
    assert status == STATUS.EXECUTE_FAILED and "local memory" in text


@pytest.mark.parametrize(
    ("items", "group", "largest"),
    [
        ((1000,), (), (256, 1, 1)),
        ((9, 20), (), (8, 8, 1)),
        ((5, 6, 7), (), (4, 4, 4)),
        ((40,), (7,), (7, 1, 1)),
        ((5,), (2048,), (5, 1, 1)),
        ((64, 64), (64, 32), (64, 32, 1)),
    ],
)
def test_ranges(okra, items, group, largest):
    out = np.zeros(4, np.int32)
    okra.run(okra.kernel(SHAPE), items, out, group=group)
    assert out.tolist() == [np.prod(items), *largest]


def test_bad_ranges(okra):
    kernel, out, most = okra.kernel(SHAPE), np.zeros(4, np.int32), 2**32 - 1
    okra.push(kernel, out)
    for status, ranges in {
        STATUS.RANGE_INVALID_DIMENSION: [sizes((1,), dimensions=n) for n in (0, 4, most)],
        STATUS.RANGE_INVALID_GLOBAL_SIZE: [sizes((0,)), sizes((1, 1, 0)), sizes((most,) * 3)],
        STATUS.RANGE_INVALID_GROUP_SIZE: [
            *(sizes((4096,), (2049,)), sizes((8, 8), (8, 0)), sizes((8, 8), (0, 8))),
            sizes((8, 8), (2**16 + 1, 2**32 - 2**16 + 1)),  # Their product is 1 in 32 bits.
        ],
        STATUS.INVALID_ARGUMENT: [None],
    }.items():
        assert {okra.execute_kernel(okra.context, kernel, each) for each in ranges} == {status}
    assert not out.any()


def test_bad_sources(okra, capfd):
    status, text = refusal(okra.kernel, "kernel void run() {\n  nonsense;\n}", entry="run")
    assert status == STATUS.KERNEL_HSAIL_ASSEMBLING_FAILED and "2:3: error" in text
    assert text in capfd.readouterr().err
    assert "no `module` or `version` header" in refusal(okra.kernel, "kernel &run() { ret; };")[1]
    assert refusal(okra.kernel, ADD, entry="&walk") == (
        STATUS.KERNEL_CREATE_FAILED,
        "there is no kernel '&walk'; the kernels are: run",
    )
    assert "image" in refusal(okra.kernel, "kernel void run(image2d_t picture) {}")[1]
    for damaged in assemble(module(""))[:50], b"lanewise" + bytes(99):
        assert refusal(okra.kernel, damaged)[0] == STATUS.KERNEL_CREATE_FROM_BINARY_FAILED


def test_null_and_stale_pointers(okra):
    context, out = okra.context, c_void_p(1)
    kernel, source = okra.kernel(ADD), ADD.encode()
    okra.check(okra.dispose_kernel(kernel))
    statuses = [
        okra.get_context(None),
        okra.get_device_count(None),
        okra.get_device_info(0, None),
        okra.get_device_context(0, 2, byref(out)),
        okra.create_kernel(context, source, b"run", None),
        okra.create_kernel(context, source, None, byref(out)),
        okra.create_kernel(context, None, b"run", byref(out)),
        okra.create_kernel(context, b"", b"run", byref(out)),
        okra.create_kernel(None, source, b"run", byref(out)),
        okra.create_kernel_from_binary(context, None, c_size_t(9), b"run", byref(out)),
        okra.create_kernel_from_binary(context, source, c_size_t(2**40), b"run", byref(out)),
        okra.create_kernel_from_modules(context, None, 1, b"run", byref(out)),
        okra.create_kernel_from_modules(context, source, 0, b"run", byref(out)),
        okra.create_kernel_from_modules(context, source, -1, b"run", byref(out)),
        okra.dispose_context(None),
    ]
    for stale in kernel, context, None:
        statuses += okra.push_int(stale, 1), okra.clear_args(stale), okra.dispose_kernel(stale)
        statuses.append(okra.execute_kernel(context, stale, sizes((1,))))
    assert set(statuses) == {STATUS.INVALID_ARGUMENT}
    assert out.value is None


def test_the_context_lasts_until_its_last_user_disposes_of_it(okra):
    again, kernel = c_void_p(), okra.kernel(ADD)
    okra.check(okra.get_context(byref(again)))
    assert again.value == okra.context.value
    okra.check(okra.dispose_context(again))
    okra.check(okra.clear_args(kernel))
    okra.check(okra.dispose_context(again))
    assert okra.clear_args(kernel) == okra.dispose_context(again) == STATUS.INVALID_ARGUMENT
    okra.check(okra.get_context(byref(okra.context)))


def test_each_thread_has_its_own_last_error(okra):
    seen = []
    okra.get_context(None)
    thread = threading.Thread(
        target=lambda: seen.extend((okra.get_last_error(), okra.clear_args(None)))
    )
    thread.start()
    thread.join()
    assert seen == [b"", STATUS.INVALID_ARGUMENT]
    assert okra.get_last_error() == b"the pointer for the context is NULL"


def test_spirv_and_program_binaries(okra):
    spirv = assemble(module("%to = OpInBoundsPtrAccessChain %gint %out %id\nOpStore %to %i"))
    numbers, out = np.zeros(3, np.int32), np.zeros(2, np.int64)
    okra.run(okra.kernel(spirv, entry="k"), (3,), numbers, numbers)
    okra.run(okra.kernel(binary.dump(opencl_c.build(ADD.encode())[0])), (2,), out, np.int64(4))
    assert (numbers.tolist(), out.tolist()) == ([0, 1, 2], [4, 4])


def test_linking(okra):
    caller = "int twice(int); kernel void run(global int *x) { *x = twice(*x); }"
    callee, values = "int twice(int n) { return 2 * n; }", np.array([21], np.int32)
    okra.run(okra.kernel(caller, callee, assemble(module(""))), (1,), values)
    assert values[0] == 42
    assert "twice" in refusal(okra.kernel, caller, callee, callee)[1]
    assert "twice" in refusal(okra.kernel, caller, "// nothing")[1]
    assert "another language" in refusal(okra.kernel, caller, "version 0:95:$full:$large;")[1]


def test_registration(okra):
    def register(start, size):
        return okra.register_memory(okra.context, c_void_p(start), c_size_t(size), 0)

    def deregister(start):
        return okra.deregister_memory(okra.context, c_void_p(start))

    start = (memory := np.zeros(300, np.int8)).ctypes.data + 100
    assert [register(start, 100), register(start + 100, 1), register(start - 1, 1)] == [0, 0, 0]
    bad = (start, 1), (start + 99, 1), (start - 50, memory.size), (0, 8), (8, 0), (start, -1)
    assert {register(*each) for each in bad} == {STATUS.MEMORY_REGISTRATION_FAILED}
    missing = STATUS.MEMORY_DEREGISTRATION_FAILED
    assert [deregister(start + 1), deregister(start), deregister(start)] == [missing, 0, missing]
    assert register(start + 50, 50) == 0
