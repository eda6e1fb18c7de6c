"""SPIR-V as every client API has it. An `Environment` supplies what one API adds."""

from lanewise.compiler.frontends.spirv.core import (
    arithmetic,
    atomics,
    composites,
    control,
    conversions,
    declarations,
    groups,
    memory,
)

INSTRUCTIONS = {
    **declarations.TABLE,
    **control.TABLE,
    **arithmetic.TABLE,
    **conversions.TABLE,
    **composites.TABLE,
    **memory.TABLE,
    **atomics.TABLE,
    **groups.TABLE,
}
