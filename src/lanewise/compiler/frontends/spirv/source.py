"""An OpenCL module with its specialisation constants, and the programs that are built from it."""

from collections.abc import Callable, Sequence
from copy import copy

from lanewise import cache
from lanewise.compiler.frontends import units
from lanewise.compiler.frontends.describe import describe
from lanewise.compiler.frontends.opencl_c.options import parse
from lanewise.compiler.frontends.spirv.core import declarations
from lanewise.compiler.frontends.spirv.core.module import Module
from lanewise.compiler.frontends.spirv.opencl import environment
from lanewise.compiler.frontends.spirv.opencl.translate import translate
from lanewise.compiler.frontends.units import Deferred, Unit
from lanewise.compiler.program import Program

MOST_EAGER_BYTES = 32 << 10
"""Such a module takes about 10 ms to translate, so the build may as well find all its faults."""


class Source:
    """Raises CompileError if the module is cut short, or its outline is wrong.

    The methods raise OptionError for bad options, and otherwise CompileError with the log.
    """

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.constants: dict[int, bytes] = {}
        """The host's values of specialisation constants, by their SpecId."""
        self._module = Module(data, environment.ENVIRONMENT.instructions)
        types = declarations.specialisation_types(self._module)
        self.constant_sizes = {number: size for number, (size, _) in types.items()}
        self._names = tuple(self._module.entry_points)
        self._digest = cache.key("SPIR-V", data)

    def build(
        self, options: str = "", on_miss: Callable[[], object] | None = None
    ) -> tuple[Program | Deferred, str]:
        """A program and its log. `on_miss` is called before any translation starts."""
        is_small = len(self._names) < 2 or len(self.data) <= MOST_EAGER_BYTES
        if is_small or environment.has_shared_state(self._module):
            return self._program(self._names, options, on_miss), ""
        parse(options)
        environment.check(self._module)
        frozen = copy(self)
        frozen.constants = self.constants.copy()
        return Deferred(self._names, lambda names: frozen._program(names, options, on_miss)), ""

    def whole(self, options: str = "") -> Program:
        return self._program(self._names, options, None)

    def compile(self, options: str = "") -> tuple[Unit, str]:
        """An object, which also has what the module exports, and its log."""
        return self._unit(self._names, options, with_exports=True), ""

    def _program(
        self, names: Sequence[str], options: str, on_miss: Callable[[], object] | None
    ) -> Program:
        key = cache.key(self._digest, names, options, sorted(self.constants.items()))

        def make() -> Program:
            return describe(self._unit(names, options, with_exports=False))

        return units.cached(key, make, on_miss)

    def _unit(self, names: Sequence[str], options: str, *, with_exports: bool) -> Unit:
        parsed = parse(options)
        uniform = "-cl-uniform-work-group-size" in parsed.arguments
        ir = translate(
            self._module, names, self.constants, with_exports=with_exports, uniform_groups=uniform
        )
        return Unit(ir, parsed.relaxed, parsed.flush_denormals)
