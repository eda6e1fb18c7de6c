"""Which instructions a CPU has, and what they cost."""

import llvmlite.binding as llvm

from lanewise.compiler.cpu.code import CpuTarget
from lanewise.compiler.passes.cost import Machine
from lanewise.compiler.program import CompileError

_SSE2 = ("64bit", "cmov", "cx8", "fxsr", "mmx", "sse", "sse2")
_SSE4 = (*_SSE2, "cx16", "popcnt", "sahf", "sse3", "ssse3", "sse4.1", "sse4.2")
_AVX2 = (*_SSE4, "avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave")
LEVELS = {"sse2": _SSE2, "sse4": _SSE4, "avx2": _AVX2}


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


def machine_of(target: CpuTarget) -> Machine:
    features = target.features.replace("+", "").split(",")
    if not target.triple.startswith("x86_64"):
        return Machine(128, 32, 1.0, 1.0, 6.0, has_fma=True)
    if "avx512bw" in features:
        return Machine(512, 32, 1.2, 3.0, 0.3, has_fma=True)
    if "avx2" in features:
        return Machine(256, 16, 1.1, 2.0, 4.0, has_fma="fma" in features)
    return Machine(128, 16, 1.2, 1.5, 6.0, has_fma="fma" in features)
