"""From a module that has been read to portable IR."""

from collections.abc import Iterable, Mapping

from lanewise import profiling
from lanewise.compiler.frontends.spirv.core.module import Module, failure
from lanewise.compiler.frontends.spirv.core.translation import IMPORT, Translation
from lanewise.compiler.frontends.spirv.core.values import InvalidError
from lanewise.compiler.frontends.spirv.opencl import environment, kernels


@profiling.compiling("SPIR-V front end")
def translate(
    module: Module,
    names: Iterable[str],
    constants: Mapping[int, bytes],
    *,
    with_exports: bool,
    uniform_groups: bool,
) -> str:
    """The kernels with these names, and all that they use."""
    environment.check(module)
    translation = Translation(module, environment.ENVIRONMENT, constants)
    for name in names:
        kernels.add_kernel(translation, name)
    if with_exports:
        _add_exports(translation)
    uniform = ' "uniform-work-group-size"="true"' * uniform_groups
    ir = translation.finish(f"convergent nounwind{uniform}")
    if "@printf" in translation.declarations:
        from lanewise.compiler.frontends.printf import lower_printf  # Few programs print.

        ir = lower_printf(ir)
    return ir


def _add_exports(translation: Translation) -> None:
    module = translation.module
    positions = module.definitions | {id: each[0] for id, each in module.functions.items()}
    for id, position in positions.items():
        is_function = id in module.functions
        try:
            if (linkage := translation.linkage(id)) and linkage[1] != IMPORT:
                (translation.prototype if is_function else translation.initialisers.get)(id)
        except InvalidError as error:
            raise failure("Function" if is_function else "Variable", position, error) from None
