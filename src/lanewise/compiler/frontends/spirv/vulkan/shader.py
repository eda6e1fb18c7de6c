"""A shader module, and the programs that are built from it."""

from collections.abc import Callable, Mapping

from lanewise import cache, profiling
from lanewise.compiler.frontends import units
from lanewise.compiler.frontends.describe import describe
from lanewise.compiler.frontends.spirv.core.module import COMPUTE_MODEL, Module
from lanewise.compiler.frontends.spirv.vulkan import environment, kernels
from lanewise.compiler.frontends.spirv.vulkan.writer import ShaderTranslation
from lanewise.compiler.frontends.units import Unit
from lanewise.compiler.program import CompileError, Program

_ADDRESSES = 5347  # The capability PhysicalStorageBufferAddresses.
_STRICT_MODES = {4459, 4461}  # DenormPreserve and SignedZeroInfNanPreserve.


class Shader:
    """Raises CompileError if the module is cut short, or its outline is wrong."""

    def __init__(self, data: bytes) -> None:
        self.module = Module(data, environment.ENVIRONMENT.instructions)
        entries = self.module.entry_points
        self.names = tuple(name for name in entries if entries[name].model == COMPUTE_MODEL)
        self.uses_addresses = _ADDRESSES in self.module.capabilities
        """It can reach memory through pointers, and not only through descriptors."""
        self._digest = cache.key("shader", data)

    def build(
        self,
        name: str | None,
        constants: Mapping[int, bytes] | None = None,
        *,
        robust: bool = False,
        sub_group_size: int = 0,
        on_miss: Callable[[], object] | None = None,
    ) -> Program:
        """One compute entry point, or all for None, as kernels whose parameters have `slots`.

        `constants` are those of specialisation, by their SpecId. If `robust`, loads outside a
        buffer's range yield zero, and stores do nothing. `on_miss` is called before any
        translation starts. Raises CompileError.
        """
        if name not in self.names and (name is not None or not self.names):
            raise CompileError(f"error: the module has no compute shader {name or ''!r}\n")
        names, constants = (name,) if name else self.names, constants or {}
        key = cache.key(self._digest, names, sorted(constants.items()), robust, sub_group_size)

        def make() -> Program:
            return describe(self.translate(names, constants, robust, sub_group_size))

        return units.cached(key, make, on_miss)

    @profiling.compiling("shader front end")
    def translate(
        self,
        names: tuple[str, ...],
        constants: Mapping[int, bytes],
        robust: bool,
        sub_group_size: int,
    ) -> Unit:
        module = self.module
        environment.check(module)
        translation = ShaderTranslation(module, environment.ENVIRONMENT, constants, robust)
        kernels.add_kernels(translation, names, sub_group_size)
        ir = translation.finish('convergent nounwind "uniform-work-group-size"="true"')
        # Vulkan asks no more of its functions than OpenCL's relaxed maths does.
        modes = (module.modes.get(module.entry_points[name].function, {}) for name in names)
        return Unit(ir, all(map(_STRICT_MODES.isdisjoint, modes)), False)
