"""Linking, containers, refusals, and what is said about bad input."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hsail.support import EARLY, FINAL, assemble, build, code_of, keep, kernel_of, launch

from lanewise.compiler.frontends import hsail
from lanewise.compiler.frontends.hsail.errors import (
    BrigError,
    ElfError,
    LinkError,
    MissingSectionError,
    SourceError,
    UnsupportedError,
)

CALLER = kernel_of(
    f"""{{ arg_u32 %r; call &get (%r) (); ld_arg_u32 $s1, [%r]; }}
    ld_global_u32 $s2, [&shared][4]; ld_global_u32 $s3, [&own]; {keep("$s1", "$s2", "$s3")}""",
    before="""decl prog function &get(arg_u32 %r)(); decl prog global_u32 &shared[];
    global_u32 &own = 1;""",
)
LIBRARY = f"""{FINAL}prog global_u32 &shared[2] = u32[](5, 6); global_u32 &own = 2;
prog function &get(arg_u32 %r)() {{ ld_global_u32 $s0, [&own]; st_arg_u32 $s0, [%r]; }};"""
OLD_LIBRARY = f"""{EARLY}global_u32 &shared[2] = {{5, 6}}; static global_u32 &own = 2;
function &get(arg_u32 %r)() {{ ld_global_u32 $s0, [&own]; st_arg_u32 $s0, [%r]; }};"""


def test_modules_of_any_form_link():
    for library in (assemble(LIBRARY, "-bif64"), OLD_LIBRARY.encode()):
        out = np.zeros(64, np.int32)
        launch(hsail.build(CALLER.encode(), library), (1,), None, out)
        assert list(out[:3]) == [2, 6, 1]


@pytest.mark.parametrize(
    ("others", "message"),
    [
        ([], r"^\d+:\d+: error: no module defines &get"),
        ([LIBRARY, LIBRARY], r"^module 3:2:17: error: another module defines &shared"),
        ([LIBRARY.replace("prog f", "f")], "no module defines &get"),
        ([LIBRARY.replace("(arg_u32", "(arg_s32")], "defines &get differently"),
        ([LIBRARY.replace("$large", "$small")], "machine model"),
    ],
)
def test_link_errors(others, message):
    with pytest.raises(LinkError, match=message):
        hsail.build(CALLER.encode(), *map(str.encode, others))


@pytest.mark.parametrize("options", [["-bif32"], ["-bif64"], ["-g", "-enable-comments"]])
def test_containers(options):
    text = kernel_of('pragma "x", 1; loc 3 4 "a"; // A comment.\n' + keep("$s0"))
    assert code_of(hsail.build(assemble(text, *options))) == code_of(build(text))


def test_damaged_containers():
    brig, elf = assemble(LIBRARY), assemble(LIBRARY, "-bif32")
    for name in ("data", "code", "operand"):
        with pytest.raises(MissingSectionError) as raised:
            hsail.build(brig.replace(f"hsa_{name}".encode(), f"hsa-{name}".encode()))
        assert raised.value.section == name
    for data, error, message in (
        (brig[:-4], BrigError, r"has \d+ of its \d+ bytes"),
        (brig[:8] + b"\2" + brig[9:], BrigError, "only 1.0"),
        (brig.replace(b"&own", b"&o;n"), BrigError, "not a name"),
        (elf[:60], ElfError, "cut short"),
        (elf.replace(b"HSA BRIG", b"HSA brig"), ElfError, "no section"),
    ):
        with pytest.raises(error, match=message):
            hsail.build(data)


# The ^ marks the place that the message should name.
BAD_BODIES = {
    "^frob_u32 $s0;": "no instruction 'frob'",
    "^add_b32 $s0, 1, 2;": "cannot have the type b32",
    "^add_ftz_u32 $s0, 1, 2;": "cannot have the modifier _ftz",
    "^add_near_ftz_f32 $s0, $s1, $s2;": "modifier _ftz there",
    "^add_u8x4 $s0, $s1, $s2;": "needs one of _pp",
    "^cvt_u32_s32 $s0, $s1;": "cannot have the type u32_s32",
    "^lda_group_u64 $d0, [0];": "size of its addresses",
    "^atomic_add_group_rlx_system_u32 $s0, [0], 1;": "at most _wg",
    "add_u32 $s0, ^$d1, 2;": r"u32 needs a \$s register, not \$d1",
    "add_u32 ^1, $s1, 2;": "expected a register",
    "add_u32 $s0, $s1^;": "has 3 operands",
    "add_u32 $s0, $s1, 2^, 3;": "expected ';'",
    "add_f32 $s0, $s1, ^1;": "an integer cannot be used as f32",
    "add_f32 $s0, $s1, ^1.0;": "f64 cannot be used as f32",
    "mov_f32 $s0, ^1e40f;": "too large",
    "mov_u64 $d0, ^0x10000000000000000;": "expected a constant",
    "mov_u32 ^$s2048, 0;": "share 2048 words",
    "workitemid_u32 $s0, ^3;": "at most 2",
    "ld_global_u32 $s0, [^$s1];": r"needs a \$d register",
    "ld_global_u32 $s0, [^%nothing];": "not declared",
    "ld_global_u32 $s0, [^%p];": "in the kernarg segment",
    "ld_v2_u32 ($s0, $s0^), [0];": "written twice",
    "group_u32 %g; ld_group_u32 $s0, [%g][4^];": "outside %g",
    "group_u32 %g ^= 1;": "initialisers",
    "global_u32 %g[2] = u32[](1^);": "has 8 bytes, not 4",
    "group_u32 %g; group_u32 ^%g;": "defined twice",
    "nop; ^group_u32 %g;": "come before",
    "br ^@nowhere;": "no label @nowhere",
    "@a: ^@a: nop;": "defined twice",
    "^call &f () ();": "argument block",
    "{ arg_u32 %a; call &f () (%a^); }": "has 0 arguments, not 1",
    "{ call ^&k () (); }": "not a function",
    "maxdynamicgroupsize ^-1;": "without a sign",
    "^/* open": "does not end",
    "^#;": "expected a statement",
}


@pytest.mark.parametrize(("body", "message"), BAD_BODIES.items())
def test_errors_have_a_line_and_column(body, message):
    text = (
        f"{FINAL}function &f()() {{ }};\nkernel &k(kernarg_u64 %p) {{\n{body.replace('^', '')}\n}};"
    )
    assert assemble(text) is None
    with pytest.raises(SourceError, match=f"^4:{body.index('^') + 1}: error: .*{message}"):
        hsail.build(text.encode())


def doubling(levels):
    calls = "function &f{0}()() {{ {{ call &f{1} () (); }} {{ call &f{1} () (); }} }};".format
    return "function &f0()() { };" + "".join(calls(n + 1, n) for n in range(levels))


@pytest.mark.parametrize(
    ("before", "body", "message"),
    [
        ('extension "IMAGE";', "imagefence;", "'imagefence' needs images"),
        ("", "signal_ld_rlx_b64_sig64 $d1, $d2;", "'signal' needs signals"),
        ("", "ldqueuereadindex_rlx_u64 $d1, [$d2+8];", "needs HSA queues"),
        (
            "function &f()() { { call &f () (); } };",
            "{ call &f () (); }",
            "&f is called recursively",
        ),
        (doubling(60), "{ call &f60 () (); }", "over 250,000 instructions"),
        ("global_u8 &v[0x80000000];", "ld_global_u8 $s0, [&v];", "2 GB or more"),
    ],
    ids=lambda text: text[:20],
)
def test_refusals_name_the_cause(before, body, message):
    text = kernel_of(body, before=before)
    for module in (text.encode(), assemble(text)):
        with pytest.raises(UnsupportedError, match=message):
            hsail.build(module)


def test_kernels_that_are_too_large():
    halves = "group_u8 %a[0x40000000]; group_u8 %b[0x40000000];"
    with pytest.raises(UnsupportedError, match="group variables of &k have 2 GB"):
        build(kernel_of("st_group_u8 0, [%a]; st_group_u8 0, [%b];", halves))
    with pytest.raises(UnsupportedError, match="over 32,768 bytes"):
        build(kernel_of("", parameters=", kernarg_u8 %a[32768]"))


def test_the_benchmarks_are_valid():
    sources = list(Path(__file__).parents[2].glob("benchmarks/hsail/*.hsail"))
    assert len(sources) == 3
    for source in sources:
        assert code_of(hsail.build(source.read_bytes())) == code_of(
            hsail.build(assemble(source.read_text()))
        )


def test_the_small_model_cannot_compute_host_addresses():
    text = (
        FINAL.replace("$large", "$small") + "global_u32 &v; kernel &k() { st_global_u32 1, [&v]; };"
    )
    assert list(build(text).kernels) == ["k"]
    with pytest.raises(UnsupportedError, match=r"\$small model"):
        build(text.replace("[&v]", "[$s0]"))


def test_the_command_line(tmp_path):
    text = (
        FINAL
        + """kernel &k(kernarg_u64 %p) {
        workitemabsid_u32 $s0, 0; cvt_s64_s32 $d0, $s0; shl_u64 $d0, $d0, 2;
        ld_kernarg_u64 $d1, [%p]; add_u64 $d0, $d0, $d1;
        st_global_u32 $s0, [$d0];
    };"""
    )
    (tmp_path / "k.hsail").write_text(text)
    (tmp_path / "k.brig").write_bytes(assemble(text))

    def run(*arguments):
        command = [sys.executable, "-m", "lanewise", *arguments]
        return subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, check=True
        ).stdout

    for name in ("k.hsail", "k.brig"):
        assert re.search(r"\| st_global_u32 \$s0, \[\$d0\];\n.*contiguous", run("explain", name))
    run("compile", "k.brig", "-o", "k.bin")
    assert (tmp_path / "k.bin").read_bytes().startswith(b"lanewise")


def test_dynamic_group_memory_counts_towards_the_limit():
    with pytest.raises(UnsupportedError, match=r"group variables .* 2 GB"):
        hsail.build(kernel_of("", "maxdynamicgroupsize 0xFFFFFFFF;").encode())


@pytest.mark.parametrize(
    ("decoding", "mark"),
    [
        ("", hsail.SHORT_MARK),
        ("shl_u64 $d1, $d1, 3;", hsail.MARK),
        ("add_u64 $d1, $d1, $d0;", hsail.MARK),
        ("add_u64 $d1, $d1, 0x7F0000000000;", hsail.MARK),
    ],
)
def test_a_reference_that_is_decoded_is_not_a_short_address(decoding, mark):
    body = f"ld_global_u32 $s1, [$d0]; cvt_u64_u32 $d1, $s1; {decoding} st_global_u8 1, [$d1+12];"
    assert hsail.mark_of(hsail.build(kernel_of(body).encode()), "k") == mark
