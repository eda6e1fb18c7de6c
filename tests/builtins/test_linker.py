"""The library's linker, without running anything."""

import re

import llvmlite.binding as llvm
import pytest

from lanewise.compiler import library
from lanewise.compiler.frontends import opencl_c
from lanewise.compiler.library import index, linker
from lanewise.compiler.library.definition import PREFIX
from lanewise.compiler.library.overloads import Overload, Type, demangle, from_key
from lanewise.compiler.program import CompileError

pytestmark = pytest.mark.usefixtures("artefacts")

VARIABLES = "T s; T# x; int# e; global T# *g; local T# *l; constant T *c;"
INTEGER = """abs(x) abs_diff(x,x) add_sat(x,x) sub_sat(x,x) hadd(x,x) rhadd(x,x) clamp(x,s,s) clz(x)
    mad_hi(x,x,x) mad_sat(x,x,x) max(x,s) min(x,x) mul_hi(x,x) rotate(x,x) popcount(x)
    bit_reverse(x) bitfield_insert(x,x,1,1)
    bitfield_extract_signed(x,1,1) bitfield_extract_unsigned(x,1,1)"""
REAL = """isequal(x,x) isnan(x) signbit(x) sin(x) pow(x,x) fmax(x,s) mix(x,x,s) ldexp(x,1) ilogb(x)
    smoothstep(s,s,x) step(s,x) fract(x,g) modf(x,l) sincos(x,&x) frexp(x,&e) remquo(x,x,&e)"""
ANY = """bitselect(x,x,x) convert_char#_sat_rtp(x) convert_half#_rtz(x) convert_double#(x)
    prefetch(g,1) async_work_group_copy(l,g,1,0) async_work_group_strided_copy(g,l,1,2,0)
    sub_group_broadcast(x,0) sub_group_non_uniform_broadcast(x,0)"""
VECTOR = "vload#(0,&s) vload#(0,c) vstore#(x,0,&s)"


def linked(body, options=""):
    program, _ = opencl_c.build(f"kernel void k(global float4 *p) {{ {body} }}".encode(), options)
    return library.link(program.ir, program.relaxed)


@pytest.mark.parametrize("standard", ["CL1.2", "CL3.0"])
def test_overloads_of_every_type_and_width_link_to_valid_code(c_name, standard):
    blocks = []
    for code in ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"):
        for width in ("", "2", "3", "4", "8", "16"):
            calls = f"{REAL if code[0] == 'f' else INTEGER} {ANY} {VECTOR if width else ''}"
            block = f"{{ {VARIABLES} {';'.join(calls.split())}; }}"
            blocks.append(block.replace("T", c_name(code)).replace("#", width))
    module = llvm.parse_assembly(linked("\n".join(blocks), f"-w -cl-std={standard}"))
    module.verify()
    missing = [f.name for f in module.functions if f.is_declaration]
    assert [name for name in missing if not name.startswith(("llvm.", "__lw_"))] == []


def test_every_function_of_the_library_is_valid():
    symbols = {PREFIX + key for key in index.all_keys() if not key.startswith("@")}
    llvm.parse_assembly(linker.with_dependencies([" ".join(f";{s}" for s in symbols)])).verify()


def test_straight_line_functions_stay_vector_operations():
    ir = linked("*p = convert_float4(clamp(convert_int4_sat(*p), 0, 9));")
    assert "@llvm.smax(<4 x i32>" in ir
    assert "extractelement" not in ir


def test_local_atomics_keep_their_address_space():
    assert "atomicrmw add ptr addrspace(3)" in linked("local int n; atomic_inc(&n);")


def test_relaxed_maths_gets_its_own_definitions():
    def exp(options):
        return re.search(
            r"define [^\n]*@_Z3expf.*?\n}", linked("p->x = exp(p->y);", options), re.S
        )[0]

    assert exp("-cl-fast-relaxed-math") != exp("")


def test_missing_overload_is_named():
    with pytest.raises(CompileError, match="overload of 'clz'"):
        library.link("\ndeclare spir_func float @_Z3clzf(float)\n", False)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("_Z1fv", []),
        ("_Z1fDv4_fS_PU3AS3Dv4_i", [Type("float", 4), Type("float", 4), Type("int", 4, 3)]),
        ("_Z1fPU3AS3Dv2_cPU3AS1KS_", [Type("char", 2, 3), Type("char", 2, 1)]),
        (
            "_Z1fPU3AS4VU7_Atomicj12memory_orderS2_",
            [Type("uint", 0, 4), *[Type("memory_order")] * 2],
        ),
        ("_Z1fPDhPKDh", [Type("half", 0, 0)] * 2),
    ],
)
def test_demangling(name, parameters):
    overload = Overload("f", tuple(parameters))
    assert demangle(name) == overload == from_key(overload.key)
