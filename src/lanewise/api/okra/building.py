"""From modules to a kernel of the runtime's."""

from collections.abc import Sequence

from lanewise import compiler, runtime, settings
from lanewise.api.okra.contexts import Context
from lanewise.api.okra.errors import OkraError, Status
from lanewise.compiler.frontends import languages
from lanewise.compiler.frontends.languages import Language
from lanewise.compiler.program import CompileError, Kind

MOST_MODULES = 4096
MOST_MODULE_BYTES = 256 << 20

_OPTIONS = "-cl-std=CL3.0"  # As in HSAIL, a group then need not divide the grid.
_MOST_NAMES_SHOWN = 10


def check_sizes(count: int, size: int = 1) -> None:
    """Before any module is read."""
    if not 0 < count <= MOST_MODULES:
        raise OkraError(f"a kernel is made from 1 to {MOST_MODULES} modules, not {count}")
    if not 0 < size <= MOST_MODULE_BYTES:
        raise OkraError(f"a module has 1 to {MOST_MODULE_BYTES} bytes, not {size}")


def build(context: Context, modules: Sequence[bytes], entry: str) -> runtime.Kernel:
    def expect_build() -> None:
        if not compiler.is_installed():
            raise OkraError(compiler.NOT_INSTALLED, Status.KERNEL_CREATE_FAILED)
        runtime.Program.expect_build(context.core)

    strict = settings.OKRA_DISABLE_FIX_HSAIL.get() == "1"
    try:
        code, _ = languages.build(modules, _OPTIONS, expect_build, strict)
    except CompileError as error:
        log = str(error).rstrip()
        if entry.startswith("&") and languages.identify(modules[0]) is Language.OPENCL_C:
            log += "\nnote: this was read as OpenCL C, as it has no `module` or `version` header"
        raise OkraError(log, _status(error, modules)) from None

    name = entry.removeprefix("&")
    if name not in code.kernels:
        names = ", ".join(list(code.kernels)[:_MOST_NAMES_SHOWN]) or "none"
        raise OkraError(
            f"there is no kernel {entry!r}; the kernels are: {names}", Status.KERNEL_CREATE_FAILED
        )
    for parameter in code.kernels[name].parameters:
        if parameter.kind in (Kind.IMAGE, Kind.SAMPLER):
            raise OkraError(
                f"parameter {parameter.name} is an image or a sampler, which OKRA cannot pass",
                Status.KERNEL_CREATE_FAILED,
            )
    return runtime.Kernel(runtime.Program(context.core, code), name)


def _status(error: CompileError, modules: Sequence[bytes]) -> Status:
    from lanewise.compiler.frontends.hsail import errors as hsail_errors

    if isinstance(error, hsail_errors.MissingSectionError):
        return Status[f"KERNEL_MISSING_{error.section.upper()}_SECTION"]
    if isinstance(error, hsail_errors.ElfError):
        return Status.KERNEL_INVALID_ELF_CONTAINER
    if isinstance(error, hsail_errors.LinkError | hsail_errors.UnsupportedError):
        return Status.KERNEL_FINALIZE_FAILED
    if isinstance(error, hsail_errors.BrigError) or all(b"\0" in each[:-1] for each in modules):
        return Status.KERNEL_CREATE_FROM_BINARY_FAILED
    return Status.KERNEL_HSAIL_ASSEMBLING_FAILED
