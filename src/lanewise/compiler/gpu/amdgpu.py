"""AMD's instruction sets, as code objects of version 5. LLVM's AMDGPUUsage gives the ABI."""

import re
from functools import partial
from math import tau

import llvmlite.binding as llvm

from lanewise.compiler import lld
from lanewise.compiler.frontends import text
from lanewise.compiler.gpu import instructions, nvptx
from lanewise.compiler.gpu.code import AMD_LONG_WAVE, AMD_WAVES
from lanewise.compiler.gpu.instructions import estimate
from lanewise.compiler.gpu.target import ALL_AGREE, SHARED, GpuTarget
from lanewise.compiler.program import CompileError, Program

_MOST_BLOCKS = (2**21 - 1, 65535, 65535)  # A packet counts work-items, in 32 bits.
_OPTIONS = (
    "-disable-promote-alloca-to-lds",  # A launch may have been promised that local memory.
    "-amdgpu-attributor-enable=false",  # All kernels have one ABI, which _ATTRIBUTES gives.
)

_SUPPORT = f"""
define internal void @__lw_barrier() alwaysinline convergent {{
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  ret void
}}
@lw.agreed = internal addrspace(3) global i32 poison
define internal i1 {ALL_AGREE}(i1 %vote) alwaysinline convergent {{
  store i32 1, {SHARED} @lw.agreed
  call void @__lw_barrier()
  br i1 %vote, label %counted, label %against
against:
  store i32 0, {SHARED} @lw.agreed
  br label %counted
counted:
  call void @__lw_barrier()
  %word = load i32, {SHARED} @lw.agreed
  %uniform = call i32 @llvm.amdgcn.readfirstlane(i32 %word)
  %all = icmp ne i32 %uniform, 0
  ret i1 %all
}}
define internal void @__lw_sub_group_barrier() alwaysinline convergent {{
  fence syncscope("wavefront") release
  call void @llvm.amdgcn.wave.barrier()
  fence syncscope("wavefront") acquire
  ret void
}}
define internal i64 @__lw_ballot(i32 %predicate) alwaysinline convergent {{
  %vote = icmp ne i32 %predicate, 0
  %votes = call i64 @llvm.amdgcn.ballot.i64(i1 %vote)
  ret i64 %votes
}}
"""
# Not `ds.bpermute`, which on gfx1100 stays within each half of a long wave.
_SHUFFLE = """
define internal i32 @__lw_shuffle_32(i32 %x, i32 %lane) alwaysinline convergent {{
  %present = urem i32 %lane, {wave}
  %result = call i32 @llvm.amdgcn.wave.shuffle.i32(i32 %x, i32 %present)
  ret i32 %result
}}
"""

_ESTIMATES = {
    "sin": estimate("amdgcn.sin.f32", before=1 / tau),  # These two count in turns.
    "cos": estimate("amdgcn.cos.f32", before=1 / tau),
    **instructions.exponentials("amdgcn.exp2.f32", "log2.f32"),
    "sqrt": estimate("amdgcn.sqrt.f32"),
    "rsqrt": estimate("amdgcn.rsq.f32"),
    "recip": estimate("amdgcn.rcp.f32"),
}

# Each would cost registers, or a hidden argument that points to a service of ROCm's.
_UNUSED = (
    *("dispatch-ptr", "dispatch-id", "queue-ptr", "workitem-id-z", "hostcall-ptr", "heap-ptr"),
    *("multigrid-sync-arg", "default-queue", "completion-action"),
)
# If a function might recurse, the size of the stack would be left for the device to guess.
# No kernel has matrix instructions, for which half of an Instinct's registers would be set aside.
_ATTRIBUTES = " ".join(
    ["norecurse", '"amdgpu-agpr-alloc"="0"', *(f'"amdgpu-no-{name}"' for name in _UNUSED)]
)
_VERSION = (
    '\n!llvm.module.flags = !{!9000}\n!9000 = !{i32 1, !"amdhsa_code_object_version", i32 500}\n'
)

_DEFINITION = re.compile(r"(\ndefine .*) \{(?=\n)")
_LIFETIME = re.compile(r"\n(?:declare| +(?:tail )?call) void @llvm\.lifetime\..*")
_ALLOCA = re.compile(r'\n  (%"?([^"\n]+?)"?) = (alloca .*)')
_VARIABLE = re.compile(rf"\n({text.SYMBOL}) = ((?:\w+ +)*?)(global|constant) ")
_USE = re.compile(rf'\n{text.SYMBOL} =|({text.SYMBOL})|"[^"]*"')


def _adapt(ir: str, program: Program) -> str:
    tests = "amdgcn.is.shared", "amdgcn.is.private"
    return instructions.substitute(ir, program, _ESTIMATES, {}, tests)


def _legalise(ir: str, features: str) -> str:
    """Stack slots and variables get their address spaces, behind casts that LLVM sees through."""
    spaces: dict[str, str] = {}

    def place(found: re.Match[str]) -> str:
        symbol, linkage, kind = found.groups()
        spaces[symbol] = f"addrspace({4 if kind == 'constant' else 1})"
        return f"\n{symbol} = {linkage}{spaces[symbol]} {kind} "

    def cast(use: re.Match[str]) -> str:
        space = spaces.get(use[1])
        return f"addrspacecast (ptr {space} {use[1]} to ptr)" if space else use[0]

    ir = _VARIABLE.sub(place, "\n" + ir)
    ir = _USE.sub(cast, ir) if spaces else ir
    ir = _ALLOCA.sub(
        r'\n  %"\2.slot" = \3, addrspace(5)'
        r'\n  \1 = addrspacecast ptr addrspace(5) %"\2.slot" to ptr',
        _LIFETIME.sub("", ir),
    )
    # Each function names its features, since one code object may hold waves of both sizes.
    return _DEFINITION.sub(rf'\1 {_ATTRIBUTES} "target-features"="{features}" {{', ir) + _VERSION


def target(chip: str) -> GpuTarget:
    if chip not in AMD_WAVES:
        raise CompileError(f"error: {chip} is not one of {', '.join(AMD_WAVES)}\n")
    for option in _OPTIONS:
        llvm.set_option("lanewise", option)
    return _target(chip, AMD_WAVES[chip])._replace(others=(_target(chip, AMD_LONG_WAVE),))


def _target(chip: str, wave: int) -> GpuTarget:
    # On a Radeon, a group stays on one compute unit, so that its barriers need not empty the cache.
    features = f"+wavefrontsize{wave}" + ",+cumode" * (AMD_WAVES[chip] < AMD_LONG_WAVE)
    return GpuTarget(
        triple="amdgcn-amd-amdhsa",
        processor=chip,
        features=features,
        sub_group_size=wave,
        convention="amdgpu_kernel",
        thread_id="@llvm.amdgcn.workitem.id.{}",
        block_id="@llvm.amdgcn.workgroup.id.{}",
        most_threads='"amdgpu-flat-work-group-size"="1,{}"',
        group_scope="workgroup",
        device_scope="agent",
        support=_SUPPORT + _SHUFFLE.format(wave=wave) + instructions.SHUFFLE_64,
        adapt=_adapt,
        parameter="ptr addrspace(4) byref([{} x i8]) align 16 %kernarg",
        prologue="%launch = addrspacecast ptr addrspace(4) %kernarg to ptr",
        most_blocks=_MOST_BLOCKS,
        stand_in=nvptx.target(90),
        legalise=partial(_legalise, features=features),
        link=lambda content: lld.link([content], "--no-undefined"),
    )
