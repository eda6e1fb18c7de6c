"""Launching: repeated calls, threads, source kernels, pickles, the REPL and the debugger."""

import array
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from commands import output
from spirv.assembly import assemble

import lanewise as lw
from lanewise.api import python as front_door


@lw.kernel
def axpy(x, y, a=1):
    i = lw.global_id(0)
    y[i] += a * x[i]


def test_importing_loads_nothing_and_launching_loads_no_llvm():
    script = """if True:
        import sys, lanewise as lw
        print(sorted(name for name in sys.modules if name.startswith(("lanewise", "numpy"))))
        lw.kernel(lambda x: None)[1](1)
        print("llvmlite" in sys.modules, lw.devices()[0].kind)
    """
    assert output(sys.executable, "-c", script) == "['lanewise', 'lanewise.devices']\nFalse cpu\n"
    assert sorted(lw.__all__) == sorted(front_door.__all__)


def test_it_works_at_the_prompt_and_under_pdb():
    session = """
import lanewise as lw, numpy as np
@lw.kernel
def flip(x, stop):
    i = lw.global_id(0)
    mine = x[3 - i]
    lw.barrier()
    if stop is not None and i == 2:
        breakpoint()
    x[i] = mine

x = np.arange(4)
flip[(4,), (4,)](x, None); print("compiled", x)
lw.interpret(flip)[(4,), (4,)](x, True); print("interpreted", x)
p i, int(mine), lw.local_size(0)
continue
"""
    said = output(sys.executable, "-i", stdin=session)
    for expected in ("compiled [3 2 1 0]", "(2, 2, 4)", "interpreted [0 1 2 3]"):
        assert expected in said


def test_the_interpreter_stops_at_the_first_error():
    @lw.kernel
    def fails(x):
        i = lw.global_id(0)
        lw.barrier()
        x[i * 3] = 1
        lw.barrier()
        x[0] = 7

    x = np.zeros(4)
    with pytest.raises(IndexError, match=r"work-item \(2,\)"):
        lw.interpret(fails)[(8,), (4,)](x)
    assert x.tolist() == [1, 0, 0, 1]


def test_a_repeated_call_sees_every_change():
    x, y = np.arange(6.0), np.zeros(6)
    for a in (1, 2, 0.5, np.float32(3), True):
        axpy[6](x, y, a)
    axpy[6](x, y=y)
    assert np.array_equal(y, 8.5 * x)
    y[:] = 0
    x.dtype = np.int64
    x[:] = 3
    axpy[6](x, y)
    axpy[3](x, y)
    assert y.tolist() == [6, 6, 6, 3, 3, 3]
    y.resize(2, refcheck=False)
    with pytest.raises(IndexError):
        axpy[3](x, y)


def test_a_notebook_may_change_anything_between_calls():
    cells = """if True:
        import collections, math, types, numpy as np, lanewise as lw
        xp, options, table, out = math, {"by": 1}, np.ones(1), np.zeros(1)
        chosen, recent, flags = {1}, collections.deque([1]), {}
        def helper(v, weights=table, *, extra=0): return v * weights[0] + extra
        @lw.kernel
        def k(out):
            out[0] = helper(abs(-2)) + xp.e + np.int8(100) * options["by"] * 2
            out[0] += max(chosen) + sum(recent) + bool(flags) + (9 in chosen)
    """
    scope = {}
    exec(cells, scope)
    results = []
    for change in (
        "pass",
        "table[0] = 3",
        "chosen.add(9)",
        "recent.append(1000)",
        "flags[1] = 1",
        "helper.__kwdefaults__['extra'] = 5",
        "helper.__defaults__ = ([4],)",
        "helper.__code__ = (lambda v, weights=0, *, extra=0: v - extra).__code__",
        "def abs(v): return 70",
        "options = {'by': 1.0}",
        "xp = types.SimpleNamespace(e=0.5)",
        "xp = types.SimpleNamespace(e=0.5)\nk[1](out)\nxp.e = 9",
    ):
        exec(change, scope)
        found, expected = np.zeros(1), np.zeros(1)
        scope["k"][1](found)
        lw.interpret(scope["k"])[1](expected)
        assert found == expected, change
        results.append(found[0])
    assert len(set(results)) == len(results)


def test_hot_code_allows_for_overlap_and_new_shapes():
    script = """if True:
        import lanewise as lw, numpy as np
        @lw.kernel
        def twice(x, y):
            i = lw.global_id(0)
            y[i] = 1
            y[i] += x[i]
        for n in (64, 64, 33, 70, 5, 100, 101, 64):
            x, y = np.full(n, 5), np.zeros(n, int)
            twice[n](x, y), twice[n](x, x)
            assert set(y) == {6} and set(x) == {2}
            try:
                twice[n](x, y[1:])
            except IndexError:
                print(end="!")
    """
    assert output(sys.executable, "-c", script, LANEWISE_SPECIALISE="always") == "!" * 8


def test_threads_keep_their_own_arguments_and_faults():
    def work(number):
        arrays, failures = [np.zeros(50) for _ in range(40)], 0
        for y in arrays * 3:
            try:
                axpy[50](np.ones(50 - number % 2), y, float(number))
            except IndexError:
                failures += 1
        return failures or {*np.ravel(arrays)}

    with ThreadPoolExecutor(4) as pool:
        assert [*pool.map(work, range(4))] == [{0}, 120, {6}, 120]


def test_other_libraries_memory_is_used_in_place():
    class Lender:
        def __init__(self, values):
            self.__dlpack__, self.__dlpack_device__ = values.__dlpack__, values.__dlpack_device__

    x, y = array.array("i", [1, 2, 3]), np.ones(3)
    axpy[3](x, Lender(y))
    axpy[3](b"abc", y.view(np.recarray))
    assert y.tolist() == [99, 101, 103]


SOURCE = """
typedef struct { int step; float scale; } Rule;
kernel void fill(global float *out, global const int *in, local int *spare, float2 ends,
                 Rule rule, uchar bias, global int *unused) {
    int x = get_global_id(0), y = get_global_id(1), at = x * get_global_size(1) + y;
    spare[get_local_id(1)] = in[at];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[at] = spare[1 - get_local_id(1)] * rule.scale + rule.step * x + ends.y + bias + !unused;
}"""


def test_opencl_c():
    fill = pickle.loads(pickle.dumps(lw.program(SOURCE).fill))
    values, out = np.arange(8, dtype="i4").reshape(2, 4), np.zeros((2, 4), "f4")
    values.flags.writeable = False
    rule = np.array((100, 2), "i4, f4")[()]
    rest = lw.local_array(2, "i4"), np.float32([0, 0.5]), rule
    fill[out.shape, (1, 2)](out, values, *rest, bias=9, unused=None)
    assert np.array_equal(out, (values ^ 1) * 2 + [[10.5], [110.5]])
    for first, bias, error, reason in [
        (out.astype(float), 0, TypeError, r"`out` is float\*, not an array of float64"),
        (out[:, ::2], 0, ValueError, "contiguous"),
        (values.view("f4"), 0, ValueError, "read-only"),
        (out, 256, OverflowError, "`bias` is 256"),
        (out, -1, OverflowError, "`bias` is -1"),
        (out, 0.5, TypeError, "`bias` is uchar, not float"),
    ]:
        with pytest.raises(error, match=reason):
            fill[out.shape, (1, 2)](first, values, *rest, bias, None)
    with pytest.raises(lw.CompileError, match="undeclared"):
        lw.program("kernel void k() { oops; }")


SPIRV = """
    OpCapability Addresses
    OpCapability Kernel
    OpCapability Int64
    OpMemoryModel Physical64 OpenCL
    OpEntryPoint Kernel %main "put" %ids
    OpDecorate %ids BuiltIn GlobalInvocationId
    %void = OpTypeVoid
    %long = OpTypeInt 64 0
    %long3 = OpTypeVector %long 3
    %input = OpTypePointer Input %long3
    %pointer = OpTypePointer CrossWorkgroup %long
    %signature = OpTypeFunction %void %pointer %long
    %ids = OpVariable %input Input
    %main = OpFunction %void None %signature
    %out = OpFunctionParameter %pointer
    %by = OpFunctionParameter %long
    %entry = OpLabel
    %all = OpLoad %long3 %ids
    %i = OpCompositeExtract %long %all 0
    %place = OpInBoundsPtrAccessChain %pointer %out %i
    %product = OpIMul %long %i %by
    OpStore %place %product
    OpReturn
    OpFunctionEnd
"""
HSAIL = """
module &m:1:0:$full:$large:$default;
prog kernel &put(kernarg_u64 %out, kernarg_s64 %by) {
    workitemabsid_u64 $d0, 0;
    ld_kernarg_u64 $d1, [%out];
    ld_kernarg_s64 $d2, [%by];
    mad_u64 $d1, $d0, 8, $d1;
    mul_s64 $d2, $d2, $d0;
    st_global_s64 $d2, [$d1];
    ret;
};
"""


def test_spirv_and_hsail(tmp_path):
    module = tmp_path / "put.spv"
    module.write_bytes(assemble(SPIRV, "1.0"))
    for source in (module, HSAIL):
        out = np.zeros(5, int)
        lw.program(source)["put"][5](out, -3)
        assert out.tolist() == [0, -3, -6, -9, -12]
    lw.program(HSAIL).put[2](out.ctypes.data + 8, out)  # HSAIL has numbers for pointers.
    assert out[1:4].tolist() == [0, out.ctypes.data, -9]


def test_kernels_pickle_with_what_they_close_over():
    def make(scale):
        @lw.kernel(check=False)
        def scaled(x):
            x[lw.global_id(0)] *= scale

        return scaled

    data = pickle.dumps(make(7).on("cpu"))
    assert pickle.loads(data) is pickle.loads(data)
    script = """if True:
        import numpy, pickle, sys
        kernel, x = pickle.loads(bytes.fromhex(sys.stdin.read())), numpy.ones(2, int)
        kernel[2](x)
        print(x, kernel.options.check)
    """
    assert output(sys.executable, "-c", script, stdin=data.hex()) == "[7 7] False\n"
