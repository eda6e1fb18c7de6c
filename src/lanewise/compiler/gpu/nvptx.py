"""NVIDIA's instruction set, PTX."""

import re

from lanewise.compiler.gpu import instructions
from lanewise.compiler.gpu.instructions import estimate
from lanewise.compiler.gpu.target import ALL_AGREE, GpuTarget
from lanewise.compiler.program import CompileError, Program

ARCHITECTURES = (75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121)

_VERSIONS = {100: 86, 103: 88, 110: 90, 120: 87, 121: 88}  # Of PTX.
_OLDEST_VERSION = 81  # The first with room for the header beside 4 KB of arguments.

_SUPPORT = f"""
define internal void @__lw_barrier() alwaysinline convergent {{
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}}
define internal i1 {ALL_AGREE}(i1 %vote) alwaysinline convergent {{
  %all = call i1 @llvm.nvvm.barrier.cta.red.and.aligned.all(i32 0, i1 %vote)
  ret i1 %all
}}
define internal void @__lw_sub_group_barrier() alwaysinline convergent {{
  call void @llvm.nvvm.bar.warp.sync(i32 -1)
  ret void
}}
define internal i64 @__lw_ballot(i32 %predicate) alwaysinline convergent {{
  %active = call i32 @llvm.nvvm.activemask()
  %vote = icmp ne i32 %predicate, 0
  %votes = call i32 @llvm.nvvm.vote.ballot.sync(i32 %active, i1 %vote)
  %result = zext i32 %votes to i64
  ret i64 %result
}}
define internal i32 @__lw_shuffle_32(i32 %x, i32 %lane) alwaysinline convergent {{
  %active = call i32 @llvm.nvvm.activemask()
  %result = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 %active, i32 %x, i32 %lane, i32 31)
  ret i32 %result
}}
"""

_ESTIMATES = {
    "sin": estimate("nvvm.sin.approx.ftz.f"),
    "cos": estimate("nvvm.cos.approx.ftz.f"),
    **instructions.exponentials("nvvm.ex2.approx.ftz.f32", "nvvm.lg2.approx.f"),
    "sqrt": estimate("nvvm.sqrt.approx.ftz.f"),
    "rsqrt": estimate("nvvm.rsqrt.approx.ftz.f"),
    "recip": estimate("nvvm.rcp.approx.ftz.f"),
}
_ROOTS = {"sqrt": estimate("nvvm.sqrt.approx.f"), "rsqrt": estimate("nvvm.rsqrt.approx.f")}
_NARROW_STORE = re.compile(r"(?<=\n\t)(st(?!\.param)[.\w]*)\.b(8|16|32) \t(\[.*\]), (%rd?\d+);")
_SHORT_SIGN = re.compile(r"(?<=\n\t)(neg|abs)\.s16 \t(%rs\d+), (%rs\d+);")
_VIA_WORD = r"{ .reg .b32 %w; cvt.s32.s16 %w, \3; \1.s32 %w, %w; cvt.u16.u32 \2, %w; }"
_INNER_BYTE = re.compile(r"bfe\.u32 \t(%r\d+), (%r\d+), (8|16), 8;")
_LOOSE_DIVISION = re.compile(r"= fdiv float ([^,\n]+), ([^,\n]+)(.*), !fpmath !\d+")


def _adapt(ir: str, program: Program) -> str:
    """Division and roots are as loose as OpenCL allows, unless the program asked otherwise."""
    roots = {"rsqrt": _ROOTS["rsqrt"]}
    if "!fpmath" in program.ir:
        roots = _ROOTS
        ir = _LOOSE_DIVISION.sub(r"= call float @llvm.nvvm.div.full(float \1, float \2)\3", ir)
    tests = "nvvm.isspacep.shared", "nvvm.isspacep.local"
    return instructions.substitute(ir, program, _ESTIMATES, roots, tests)


def _polish(assembly: str, prefetches: bool) -> str:
    # Told to store the low bits of a register that last held a float, ptxas converts the float.
    assembly = _NARROW_STORE.sub(_store_low_bits, assembly)
    # It negates 16 bits in 32, and forgets to wrap: -(-32768) then compares and widens as 32768.
    assembly = _SHORT_SIGN.sub(_VIA_WORD, assembly)
    if assembly.count("\n{") > 1:  # Each function has registers of its own.
        first, _, rest = assembly.partition("\n}\n")
        return f"{_polish(first, prefetches)}\n}}\n{_polish(rest, prefetches)}"
    # Bytes become floats at an eighth of the full rate, so those in mid-word take another way.
    for register, word, shift in _INNER_BYTE.findall(assembly):
        conversion = re.compile(rf"cvt\.rn\.f32\.u32 \t(%r\d+), {register};")
        if assembly.count(f"\t{register},") == 1 and conversion.search(assembly):
            biased = f"%biased{register[2:]}"
            extraction = f"bfe.u32 \t{register}, {word}, {shift}, 8;"
            pick = f"prmt.b32 {biased}, {word}, 0x4B000000, {0x7440 + int(shift) // 8};"
            assembly = assembly.replace(extraction, f"{extraction} .reg .b32 {biased}; {pick}")
            assembly = conversion.sub(rf"sub.rn.f32 \1, {biased}, 0f4B000000;", assembly)
    return assembly.replace("ld.global.nc.", "ld.global.nc.L2::128B.") if prefetches else assembly


def _store_low_bits(store: re.Match[str]) -> str:
    operation, bits, address, register = store.groups()
    own = 64 if register.startswith("%rd") else 32
    if int(bits) == own:
        return store[0]
    kept = max(int(bits), 16)
    return (
        f"{{ .reg .b{kept} %low; cvt.u{kept}.u{own} %low, {register}; "
        f"{operation}.b{bits} {address}, %low; }}"
    )


def target(architecture: int) -> GpuTarget:
    """For a compute capability, such as 90 for 9.0."""
    if architecture not in ARCHITECTURES:
        known = ", ".join(f"sm_{number}" for number in ARCHITECTURES)
        raise CompileError(f"error: sm_{architecture} is not one of {known}\n")
    return GpuTarget(
        triple="nvptx64-nvidia-cuda",
        features=f"+ptx{_VERSIONS.get(architecture, _OLDEST_VERSION)}",
        processor=f"sm_{architecture}",
        sub_group_size=32,
        convention="ptx_kernel",
        thread_id="@llvm.nvvm.read.ptx.sreg.tid.{}",
        block_id="@llvm.nvvm.read.ptx.sreg.ctaid.{}",
        most_threads='"nvvm.maxntid"="{}"',
        group_scope="block",
        device_scope="device",
        support=_SUPPORT + instructions.SHUFFLE_64,
        checked_support=_SUPPORT.replace(".sync.aligned.", ".sync.") + instructions.SHUFFLE_64,
        adapt=_adapt,
        parameter="ptr byval([{} x i8]) align 16 %launch",
        polish=_polish,
    )
