"""Which instructions a CPU has, and what they cost."""

import llvmlite.binding as llvm

from lanewise.compiler.cpu.code import CpuTarget
from lanewise.compiler.passes.machine import Machine
from lanewise.compiler.program import CompileError

_SSE2 = ("64bit", "cmov", "cx8", "fxsr", "mmx", "sse", "sse2")
_SSE4 = (*_SSE2, "cx16", "popcnt", "sahf", "sse3", "ssse3", "sse4.1", "sse4.2")
_AVX2 = (*_SSE4, "avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave")
LEVELS = {"sse2": _SSE2, "sse4": _SSE4, "avx2": _AVX2}
PORTABLE = {
    "x86-64": ("x86_64", _SSE2),
    "x86-64-v3": ("x86_64", _AVX2),
    "aarch64": ("aarch64", ("fp-armv8", "neon")),
}

_PERMUTATIONS = (
    ("ssse3", "<16 x i8>", "@llvm.x86.ssse3.pshuf.b.128"),
    ("avx2", "<8 x i32>", "@llvm.x86.avx2.permd"),
    ("avx512f", "<16 x i32>", "@llvm.x86.avx512.permvar.si.512"),
    ("avx512f", "<8 x i64>", "@llvm.x86.avx512.permvar.di.512"),
    ("avx512bw", "<16 x i16>", "@llvm.x86.avx512.permvar.hi.256"),
    ("avx512bw", "<32 x i16>", "@llvm.x86.avx512.permvar.hi.512"),
    ("avx512vbmi", "<32 x i8>", "@llvm.x86.avx512.permvar.qi.256"),
    ("avx512vbmi", "<64 x i8>", "@llvm.x86.avx512.permvar.qi.512"),
)


def host_target(level: str = "") -> CpuTarget:
    """This CPU, held to one of LEVELS if that is given."""
    triple = llvm.get_process_triple()
    features = [name for name, present in llvm.get_host_cpu_features().items() if present]
    if level and (level not in LEVELS or not triple.startswith("x86_64")):
        raise CompileError(f"{level!r} is not a level of this CPU; x86-64 has {', '.join(LEVELS)}")
    kept = [name for name in features if name in LEVELS.get(level, features)]
    return CpuTarget(
        triple, llvm.get_host_cpu_name(), ",".join(f"+{name}" for name in sorted(kept))
    )


def named_target(name: str) -> CpuTarget:
    """One of PORTABLE, or else this CPU at the level `name`."""
    if name not in PORTABLE:
        return host_target(name)
    machine, features = PORTABLE[name]
    return CpuTarget(f"{machine}-unknown-linux-gnu", "", ",".join(f"+{each}" for each in features))


def function_attributes(target: CpuTarget) -> str:
    attributes = 'nounwind "no-builtins" "prefer-vector-width"="512"'
    if target.triple.startswith("x86_64") and "+avx512f" not in target.features:
        # The older estimate, refined once, misses the bound on relaxed `rsqrt`.
        attributes += ' "reciprocal-estimates"="!sqrtf,!vec-sqrtf"'
    return attributes + f' "tune-cpu"="{target.cpu}"' * bool(target.cpu)


def machine_of(target: CpuTarget) -> Machine:
    features = target.features.replace("+", "").split(",")
    if target.triple.startswith("aarch64"):
        permutations = {"<16 x i8>": "@llvm.aarch64.neon.tbl1"} if "neon" in features else {}
        return Machine(128, 32, 1.0, 1.0, 6.0, True, False, False, permutations)
    if target.triple.startswith("riscv64") and "v" in features:
        # Pairs of registers, of the 128 bits that each has at least.
        return Machine(256, 15, 1.0, 1.0, 0.3, True, True, False, {})
    if not target.triple.startswith("x86_64"):
        return Machine(64, 32, 1.0, 1.0, 6.0, True, False, False, {}, has_vectors=False)
    permutations = {type_: name for need, type_, name in _PERMUTATIONS if need in features}
    has_fma = "fma" in features
    if "avx512bw" in features:
        return Machine(512, 32, 1.3, 1.6, 0.3, has_fma, True, True, permutations)
    if "avx2" in features:
        return Machine(256, 16, 1.3, 2.0, 4.0, has_fma, False, True, permutations)
    return Machine(128, 16, 1.2, 1.5, 6.0, has_fma, False, False, permutations)
