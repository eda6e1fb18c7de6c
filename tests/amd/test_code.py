"""Code objects for each chip, as LLVM's own tools read them."""

import marshal
import re
from pathlib import Path

import pytest
from commands import LANEWISE, output, run
from fuzz.kernels import generate
from fuzz.launch import prepare

from lanewise.cli import checks
from lanewise.compiler.facts import Facts
from lanewise.compiler.frontends import opencl_c
from lanewise.compiler.gpu.code import HEADER, GpuCode
from lanewise.devices.amd import backend
from lanewise.devices.amd.modules import HIDDEN

pytestmark = pytest.mark.usefixtures("artefacts")

WAVES = {"gfx90a": 64, "gfx942": 64, "gfx1100": 32, "gfx1201": 32}
KERNELS = Path(checks.__file__).with_name("kernels.cl")
UNARY = "tan exp10 log1p cbrt erf tgamma asinh rint round ceil trunc sqrt rsqrt"
HIDDEN_NAMES = (
    *(
        f"hidden_{name}_{axis}"
        for name in ("block_count", "group_size", "remainder", "global_offset")
        for axis in "xyz"
    ),
    *("hidden_grid_dims", "hidden_dynamic_lds_size"),
)


def notes(file):
    """Each kernel's metadata, with its arguments as (kind, offset, size)."""
    kernels = {}
    for text in output("llvm-readelf-22", "--notes", file).split("\n  - .")[1:]:
        fields = dict(re.findall(r"\n    \.(\w+): +(\S+)", text))
        listed = re.findall(r"offset: +(\d+)\s+\.size: +(\d+)\s+\.value_kind: +(\w+)", text)
        fields["args"] = [(kind, int(offset), int(size)) for offset, size, kind in listed]
        kernels[fields["name"]] = fields
    return kernels


def descriptors(file):
    text = output("llvm-objdump-22", "-D", "-j", ".rodata", file)
    found = re.findall(r"\.amdhsa_kernel (\w+)(.*?)\.end_amdhsa_kernel", text, re.DOTALL)
    return {name: dict(re.findall(r"\.amdhsa_(\w+) (\d+)", body)) for name, body in found}


def disassembly(file, *options):
    text = output("llvm-objdump-22", "-d", *options, file)
    assert "s_endpgm" in text
    assert not re.search(r"\t\.long|<unknown>", text)
    return text


def assert_launchable(kernel, descriptor, signature, chip):
    """The device's packet and arguments give the kernel all that it asks for."""
    explicit = HEADER.size + signature.block_size
    start = -(-explicit // 8) * 8
    assert kernel["args"][0] == ("by_value", 0, explicit)
    given = bytes(start) + HIDDEN.pack(*range(1, len(HIDDEN_NAMES) + 1))
    for kind, offset, size in kernel["args"][1:]:
        assert int.from_bytes(given[offset:][:size], "little") == 1 + HIDDEN_NAMES.index(kind)
    assert kernel["kernarg_segment_size"] == descriptor["kernarg_size"] == str(start + 256)
    assert (kernel["kernarg_segment_align"], kernel["uses_dynamic_stack"]) == ("16", "false")
    wave = signature.required_sub_group or WAVES[chip]
    assert int(kernel["wavefront_size"]) == wave
    assert descriptor.get("wavefront_size32", "0") == str(int(wave == 32))
    assert kernel["private_segment_fixed_size"] == descriptor["private_segment_fixed_size"]
    assert int(descriptor["group_segment_fixed_size"]) <= 128
    asked = {name for name, value in descriptor.items() if "user_sgpr" in name and value == "1"}
    scratch = {"user_sgpr_private_segment_buffer", "user_sgpr_flat_scratch_init"}
    assert asked - scratch == {"user_sgpr_kernarg_segment_ptr"}
    assert descriptor["float_denorm_mode_16_64"] == "3"


def compiled(source, options, chip, folder, facts=None, forced=0):
    program, _ = opencl_c.build(source.encode(), options)
    (name,), file = program.kernels, folder / "k.hsaco"
    fields, *_ = marshal.loads(
        backend.compile_kernel(program, name, facts or Facts(), (chip, forced))
    )
    file.write_bytes(GpuCode(*fields).machine_code)
    (kernel,), (descriptor,) = notes(file).values(), descriptors(file).values()
    assert_launchable(kernel, descriptor, program.kernels[name], chip)
    return disassembly(file), descriptor


@pytest.mark.parametrize("chip", WAVES)
def test_kernels_of_check_device(tmp_path, chip):
    file = tmp_path / "all.hsaco"
    options = "-cl-std=CL3.0", "--target", chip, "--emit", "object", "-o", file
    output(*LANEWISE, "compile", KERNELS, *options)
    header = output("llvm-readelf-22", "--file-header", "--dyn-syms", file)
    assert re.search(
        rf"HSA\s+ABI Version: +3\s+Type: +DYN.*AMDGPU.*Flags: +\w+, {chip}\b", header, re.S
    )
    assert "lanewise_variables" in header
    assert header.count(" UND") == 1  # The null symbol.
    program, _ = opencl_c.build(KERNELS.read_bytes(), "-cl-std=CL3.0")
    kernels, described = notes(file), descriptors(file)
    assert kernels.keys() == described.keys() == program.kernels.keys()
    for name, signature in program.kernels.items():
        assert_launchable(kernels[name], described[name], signature, chip)
        assert described[name]["float_denorm_mode_32"] == "3"
    assert int(kernels["keep_private"]["private_segment_fixed_size"]) >= 8000
    text = disassembly(file)
    assert ("saveexec_b32" in text) == (WAVES[chip] == 32)
    for wanted in "s_barrier", "v_readlane_b32", "ds_add_u32", "global_atomic_cmpswap", "v_fma_f64":
        assert wanted in text


@pytest.mark.parametrize("seed", range(12))
def test_random_kernels_compile(tmp_path, seed):
    launch, chip = prepare(*generate(seed)), [*WAVES][seed % 4]
    facts = Facts(True, True, 31, True, (16, 8, 1)) if seed % 3 else Facts()
    compiled(launch.source, launch.options, chip, tmp_path, facts, 1 + seed)


@pytest.mark.parametrize("chip", WAVES)
def test_built_ins_need_no_library(tmp_path, chip):
    maths = " + ".join(f"{name}(x)" for name in UNARY.split())
    maths += " + fmod(x, y) + pow(x, y) + ldexp(x, i) + frexp(x, &i) + fmax(x, y) + x / y"
    blocks = "".join(
        f"{{ {kind} x = d[i], y = d[1]; d[i] = {maths} + convert_long_sat_rtp(x); }}"
        for kind in ("half", "float", "double")
    )
    source = f"""#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    global int total = 1;
    kernel void k(global double *d, global half *h, global long *n, local int *tile,
                  global atomic_float *sum, write_only image3d_t image) {{
        int i = get_local_id(0), *anywhere = i % 2 ? (int *)tile : i % 3 ? (int *)&i : &total;
        {blocks}
        vstore_half_rtz(d[i], i, h);
        n[i] = mul_hi(n[0], n[1]) / n[2] + mad_sat(n[3], n[4], n[5]) + atom_min(n, i);
        n[i] += !to_local(anywhere) + !to_private(anywhere) + *anywhere + sub_group_any(i);
        tile[i] = sub_group_shuffle(n[i], tile[0]) + work_group_scan_inclusive_add(i);
        atomic_fetch_add_explicit(sum, 1.5f, memory_order_acq_rel);
        write_imagef(image, (int4)i, (float4)d[i]);
    }}"""
    text, _ = compiled(source, "-cl-std=CL3.0", chip, tmp_path)
    assert "ds_bpermute_b32" in text
    assert "src_shared_base" in text


@pytest.mark.parametrize("chip", WAVES)
def test_kernels_may_require_long_waves(tmp_path, chip):
    body = "(global int *a) { if (a[get_global_id(0)]) a[get_global_id(0)] = scan(a); *a = 1; }"
    source = f"""int scan(global int *a) {{ return sub_group_scan_inclusive_add(*a); }}
        __attribute__((intel_reqd_sub_group_size(64))) kernel void wide{body}"""
    compiled(source, "-cl-std=CL3.0", chip, tmp_path)
    source += f"kernel void usual{body}"
    (tmp_path / "k.cl").write_text(source)
    file = tmp_path / "out"
    options = "-cl-std=CL3.0", "--target", chip, "--emit", "object", "-o", file
    output(*LANEWISE, "compile", tmp_path / "k.cl", *options)
    kernels, described = notes(file), descriptors(file)
    for name, signature in opencl_c.build(source.encode(), options[0])[0].kernels.items():
        assert_launchable(kernels[name], described[name], signature, chip)
        wave = signature.required_sub_group or WAVES[chip]
        text = disassembly(file, f"--disassemble-symbols={name}", f"--mattr=+wavefrontsize{wave}")
        assert bool(re.search(r"_b64 .*\bexec\b|saveexec_b64", text)) == (wave == 64)
        assert ("v_permlane64_b32" in text) == ((chip, wave) == ("gfx1100", 64))


def test_waves_that_a_chip_lacks_are_refused(tmp_path):
    source = "__attribute__((intel_reqd_sub_group_size(32))) kernel void k(global int *a) {}"
    (tmp_path / "k.cl").write_text(source)
    command = *LANEWISE, "compile", "k.cl", "--target", "gfx942", "--emit", "object", "-o", "out"
    assert "k requires sub-groups of 32, which gfx942 lacks" in run(*command, cwd=tmp_path).stderr


def test_gangs_vote_through_a_word_of_local_memory(tmp_path):
    source = """kernel void k(global int *a, local int *tile, int n) {
        int i = get_global_id(0), inside = get_local_id(0);
        if (i < n) tile[inside] = a[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i < n) a[i] = tile[255 - inside];
    }"""
    facts = Facts(True, True, 31, True, (256, 1, 1), None, (0,))
    text, descriptor = compiled(source, "", "gfx942", tmp_path, facts, 1)
    assert descriptor["group_segment_fixed_size"] == "128"
    assert "global_load_dwordx4" in text
    assert "flat_" not in text


def test_options_choose_instructions_and_modes(tmp_path):
    source = "kernel void k(global float *a) { a[0] = sin(a[1]) + native_recip(a[2]); }"
    text, _ = compiled(source, "", "gfx1100", tmp_path)
    assert ("v_sin_f32" in text, "v_rcp_f32" in text) == (False, True)
    options = "-cl-fast-relaxed-math -cl-denorms-are-zero"
    text, descriptor = compiled(source, options, "gfx1100", tmp_path)
    assert ("v_sin_f32" in text, descriptor["float_denorm_mode_32"]) == (True, "0")


def test_text_that_looks_like_code_stays_text(tmp_path):
    text = b'@table = constant "\n  %a = alloca i8'
    source = f"""constant char table[] = {{{", ".join(map(str, text))}}};
        kernel void k(global int *a) {{ *a = table[*a]; }}"""
    compiled(source, "", "gfx1201", tmp_path)
    assert text in (tmp_path / "k.hsaco").read_bytes()


@pytest.mark.parametrize(("form", "words"), [("asm", ".amdhsa_kernel k"), ("ir", "amdgpu_kernel")])
def test_other_forms(tmp_path, form, words):
    (tmp_path / "k.cl").write_text("kernel void k(global int *a) { *a = 1; }")
    command = *LANEWISE, "compile", "k.cl", "--target", "gfx90a", "--emit", form, "-o", "out"
    output(*command, cwd=tmp_path)
    assert words in (tmp_path / "out").read_text()
