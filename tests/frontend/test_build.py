"""From source to a program's IR, signatures and log."""

import signal

import llvmlite.binding as llvm
import pytest

from lanewise.compiler import images
from lanewise.compiler.frontends.opencl_c import EXTENSIONS, FEATURES, build, language
from lanewise.compiler.program import CompileError, Kind

EMPTY = b"kernel void k(global int *p) {}"


@pytest.mark.parametrize("standard", language.STANDARDS)
def test_every_standard_builds_valid_ir(standard):
    source = b"kernel void k(global float4 *p) { p[get_global_id(0)] = sin(*p) * M_PI_F; }"
    program, log = build(source, f"-cl-std={standard}")
    llvm.parse_assembly(program.ir).verify()
    assert (list(program.kernels), log) == (["k"], "")


def test_macros_match_what_is_offered():
    checks = [f"#if !{name}\n#error {name}\n#endif\n" for name in (*EXTENSIONS, *FEATURES)]
    absent = (
        "__opencl_c_pipes",
        "__opencl_c_device_enqueue",
        "cl_amd_media_ops",
        "cl_khr_mipmap_image",
    )
    checks += [f"#ifdef {name}\n#error {name}\n#endif\n" for name in absent]
    assert build("".join(checks).encode(), "-cl-std=CL3.0")[1] == ""


def test_signature():
    source = b"""typedef struct { char c; double d[2]; float3 v; } S;
    void helper(void) { volatile int big[100]; printf("x"); }
    __attribute__((reqd_work_group_size(4, 2, 1), vec_type_hint(uint4)))
    kernel void k(char c, S s, global const float4 *restrict p, local volatile int *l, float3 v,
                  write_only image2d_t image, sampler_t sampler, constant short *table) {
        local int tile[5][3];
        local S one;
        tile[c][0] = one.c;
        helper();
    }
    kernel void other(void) {}"""
    program, _ = build(source, "")
    k, other, image = *program.kernels.values(), images.DESCRIPTOR.size
    assert [p[:5] for p in k.parameters] == [
        ("c", Kind.VALUE, 0, 1, True),
        ("s", Kind.VALUE, 16, 48, False),
        ("p", Kind.BUFFER, 64, 8, False),
        ("l", Kind.LOCAL, 72, 8, False),
        ("v", Kind.VALUE, 80, 16, False),
        ("image", Kind.IMAGE, 96, image, False),
        ("sampler", Kind.SAMPLER, 96 + image, 8, False),
        ("table", Kind.BUFFER, 104 + image, 8, False),
    ]
    assert k.parameters[2][5:] == ("float4*", 1, "none", "restrict const")
    assert k.parameters[5].access == "write_only"
    assert (k.block_size, k.required_group, k.local_bytes) == (112 + image, (4, 2, 1), 108)
    assert k.attributes == "vec_type_hint(uint4) reqd_work_group_size(4,2,1)"
    assert k.prints and k.uniform_groups and k.private_bytes >= 400
    assert other[1:9] == ((), 0, None, "", 0, 0, False, True)
    assert "target(" not in program.ir


def test_program_wide_facts():
    source = (
        b"global long counts[3]; constant int c = 1; kernel void k() { static global char s; s++; }"
    )
    program, _ = build(source, "-cl-std=CL2.0 -cl-fast-relaxed-math -cl-denorms-are-zero")
    assert (program.variable_bytes, program.relaxed, program.flush_denormals) == (25, True, True)
    assert not program.kernels["k"].uniform_groups


@pytest.mark.parametrize(("start", "newline"), [(b"", b"\n"), (b"\xef\xbb\xbf", b"\r\n")])
def test_diagnostics_have_the_authors_line_numbers(start, newline):
    lines = [b"// caf\xe9 \xff", b"#warning mind", b"kernel void k() {", b"  nonsense = 1;", b"}"]
    with pytest.raises(CompileError, match=r"(?s)<source>:2:2: warning: mind.*<source>:4:3: error"):
        build(start + newline.join(lines), "")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            "int g(int); int f(int n) { return g(n); } int g(int n) { return f(n); } K { f(1); }",
            "'f' calls 'g' calls 'f'",
        ),
        ("K { k(p); }", "recursion is not allowed: 'k' calls 'k'"),
        ("int f(int); K { *p = f(1); }", "'k' uses 'f', which is not defined"),
        ("float sin(float); K { *p = sin(1); }", "'sin', which is not defined"),
        ("__attribute__((overloadable)) int f(int); K { f(1); }", "'f', which is not defined"),
        ("extern constant int n; K { *p = n; }", "'n', which is not defined"),
        ('K { __asm__("nop"); }', "inline assembly"),
        ("kernel void k(read_only pipe int p) {}", "pipes"),
        ('struct S { int a[9]; }; K { struct S s; printf("%d", s); }', "structure"),
    ],
)
def test_programs_that_cannot_run_fail_to_build(source, message):
    with pytest.raises(CompileError, match=message):
        build(source.replace("K", "kernel void k(global int *p)").encode(), "-cl-std=CL2.0")


def test_marks_at_the_end_of_the_source_are_ignored():
    assert build(EMPTY + b"\r\n\x1a\0")[1] == ""


def test_long_chain_of_calls():
    chain = "".join(f"void f{i + 1}() {{ f{i}(); f{i}(); }}" for i in range(1500))
    assert (
        "k" in build(f"void f0() {{}} {chain} kernel void k() {{ f1500(); }}".encode())[0].kernels
    )


def test_host_that_ignores_its_children():
    previous = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        assert "k" in build(EMPTY, "-DUNREAPED")[0].kernels
        with pytest.raises(CompileError, match="error"):
            build(b"nonsense", "")
    finally:
        signal.signal(signal.SIGCHLD, previous)


def test_cache_follows_included_files(tmp_path):
    first, second = tmp_path / "fírst one", tmp_path / "second"
    first.mkdir()
    second.mkdir()
    misses = []

    def kernel_name():
        source = b'#include "name.h"\n#warning kept\nkernel void NAME() {}'
        program, log = build(source, f'-I "{first}" -I{second}', lambda: misses.append(1))
        assert "kept" in log and "name.h" not in log
        return *program.kernels, len(misses)

    (second / "name.h").write_text("#define NAME a")
    assert kernel_name() == kernel_name() == ("a", 1)
    (second / "name.h").write_text("#define NAME b")
    assert kernel_name() == ("b", 2)
    (first / "name.h").write_text("#define NAME c")
    assert kernel_name() == kernel_name() == ("c", 3)
