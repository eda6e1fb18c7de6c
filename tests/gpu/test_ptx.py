"""Without a GPU, code for one can still be made, and checked by NVIDIA's assembler."""

import re
import subprocess
import sys
from importlib.metadata import files
from math import prod

import pytest
from fuzz.kernels import generate
from fuzz.launch import prepare
from fuzz.source import KERNEL_NAME

from lanewise.compiler.facts import Facts
from lanewise.compiler.frontends import opencl_c
from lanewise.compiler.gpu import nvptx, pipeline
from lanewise.compiler.gpu.code import FIELDS, HEADER, GpuCode, Tiling
from lanewise.devices.gpu import grids
from lanewise.devices.gpu.race import Race
from lanewise.devices.interface import Grid

pytestmark = pytest.mark.usefixtures("artefacts")

FEATURES = """
global int total = 1;
kernel void counts(global half *h, global double *d, local int *tile, global atomic_int *lock) {
    int i = get_local_id(0);
    tile[i] = sub_group_reduce_add(i) + work_group_scan_inclusive_add(i);
    while (atomic_exchange(lock, 1)) {}
    d[i] = sin(d[i]) + native_exp(h[i] * 2.0f) + (to_local((int *)tile) != 0) + total++;
    printf("%d %s\\n", tile[0], "done");
}
kernel void paints(read_only image2d_t in, write_only image3d_t out, sampler_t sampler) {
    write_imagef(out, (int4)get_global_id(0), read_imagef(in, sampler, (float2)0.3f));
}
"""


@pytest.fixture(scope="module")
def assemble(tmp_path_factory):
    (ptxas,) = [file.locate() for file in files("nvidia-cuda-nvcc") if file.name == "ptxas"]
    path = tmp_path_factory.mktemp("ptx") / "kernel.ptx"

    def assemble(text, target="sm_90"):
        path.write_text(text)
        subprocess.run([ptxas, "-O0", "-arch", target, path, "-o", f"{path}.cubin"], check=True)

    return assemble


def hot(source, separate, options=""):
    program, _ = opencl_c.build(source.encode(), options)
    facts = Facts(True, True, 31, True, (256, 1, 1), (1 << 20, 1, 1), separate)
    codes = pipeline.compile_kernel(program, "k", facts, nvptx.target(90))
    return {Tiling(*code.tiling)._replace(threads=None): code.assembly for code in codes}


@pytest.mark.parametrize("seed", range(16))
def test_random_kernels_assemble(assemble, seed):
    launch = prepare(*generate(seed))
    program, _ = opencl_c.build(launch.source.encode(), launch.options)
    for facts in Facts(), Facts(True, True, 31, True, (16, 8, 1)):
        (code,) = pipeline.compile_kernel(program, KERNEL_NAME, facts, nvptx.target(90), 1 + seed)
        assemble(code.assembly)


@pytest.mark.parametrize("target", ["sm_75", "sm_90", "sm_120"])
def test_compile_writes_ptx(assemble, tmp_path, target):
    (tmp_path / "k.cl").write_text(FEATURES)
    options = "-cl-std=CL3.0", "--target", target, "--emit", "asm", "-o", "k.ptx"
    command = [sys.executable, "-m", "lanewise", "compile", "k.cl", *options]
    subprocess.run(command, cwd=tmp_path, check=True)
    text = (tmp_path / "k.ptx").read_text()
    assert re.findall(r"\.entry (\w+)", text) == ["counts", "paints"]
    assemble(text, target)


@pytest.mark.parametrize(
    ("index", "separate", "loads"),
    [
        ("i", (0, 1), ["nc.v4.b32"]),
        ("i + 2", (0, 1), ["nc.v2.b32"] * 2),
        ("i + n", (0, 1), ["nc.b32"] * 4),
        ("i", (), ["b32"] * 4),
    ],
)
def test_loads_are_as_wide_as_is_safe(index, separate, loads):
    source = f"""kernel void k(global float *in, global float *out, int n) {{
        int i = get_global_id(0);
        out[i] = in[{index}];
    }}"""
    assert re.findall(r"ld\.global\.(\S+)", hot(source, separate)[Tiling(4)]) == loads


def test_sub_groups_keep_their_warps():
    source = "kernel void k(global int *a) { a[get_global_id(0)] = get_sub_group_local_id(); }"
    assert [*hot(source, (0,), "-cl-std=CL3.0")] == [Tiling()]


def test_division_is_exact_on_request():
    source = "kernel void k(global float *a) { a[0] = sqrt(a[1]) / a[2]; }"
    exact = hot(source, (), "-cl-fp32-correctly-rounded-divide-sqrt")[Tiling()]
    assert re.findall(r"(?:sqrt|div)\.\w+", exact) == ["sqrt.rn", "div.rn"]
    assert re.findall(r"(?:sqrt|div)\.\w+", hot(source, ())[Tiling()]) == [
        "sqrt.approx",
        "div.full",
    ]


def test_low_byte_of_a_float_is_stored_from_a_narrow_register():
    source = "kernel void k(global uchar *a, float x) { *a = as_uint(x * 3); }"
    assert re.findall(r"st\.global\.b8 .*, (%\w+)", hot(source, ())[Tiling()]) == ["%low"]


def test_pieces_cover_a_grid_once():
    grid = Grid(3, (5, 140_001, 3), (0, 0, 0), (2, 2, 3), 0)
    pieces = grids.pieces(GpuCode("", tuple(Tiling()), 0, False, 0), grid, 0)
    assert sum(prod(piece.blocks) * prod(piece.threads) for piece in pieces) == 5 * 140_001 * 3
    headers = [dict(zip(FIELDS, HEADER.unpack(piece.header), strict=True)) for piece in pieces]
    assert [(header["first_block_1"], header["local_size_1"]) for header in headers[::2]] == [
        *((0, 2), (65_535, 2), (70_000, 1))
    ]


@pytest.mark.parametrize("period", [1, 6, 13, 10**9])
def test_race_sees_through_launches_of_unequal_cost(period):
    race, speeds, scores, launch = Race(), [30, 10, 20], None, 0
    while not scores:
        arguments, launch = launch % period, launch + 1
        entrant = race.pick(arguments, 3)
        scores = race.record(arguments, entrant, speeds[entrant] * (1 + arguments % 7) ** 3, 3)
    assert scores.index(min(scores)) == 1
