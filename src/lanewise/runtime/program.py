"""A compiled program, and its state on each device."""

from _thread import RLock
from collections.abc import Callable

from lanewise import compiler, settings
from lanewise.compiler import program as compiled
from lanewise.compiler.primitives import CHECK, REQUIRE
from lanewise.devices.interface import Device
from lanewise.runtime.context import Context
from lanewise.runtime.loading import Loader
from lanewise.runtime.variants import Variants


class Program:
    """Holds what a front end made. Machine code is made only for kernels that are used."""

    def __init__(self, context: Context, code: compiled.Program) -> None:
        self.context = context
        self.code = code
        self.extended = _extended(code)
        """The code that is compiled. If it has checks, its kernels have hidden parameters."""
        self.reported: set[tuple[str, int]] = set()
        """The kernels and sites whose faults have been printed."""
        self._loaders: dict[Device, Loader] = {}
        self._variants: dict[tuple[Device, str], Variants] = {}
        self._initialized: set[Device] = set()
        self._initializing = RLock()
        if len(code.kernels) == 1:
            self.anticipate(*code.kernels)

    @staticmethod
    def expect_build(context: Context) -> None:
        """Call this when a front end is about to run, so that the back end starts meanwhile."""
        for device in context.devices:
            Loader.warm_up(device)

    # The rest is for the runtime.

    def anticipate(self, name: str) -> None:
        """Begin compiling the variant that a kernel's first launch is likely to need."""
        device = self.context.devices[0]
        if self.code.kernels[name].required_sub_group in (0, *device.info.sub_group_sizes):
            self.variants(device, name).anticipate()

    def variants(self, device: Device, name: str) -> Variants:
        if (device, name) not in self._variants:
            loader = self._loaders.setdefault(device.whole, Loader(device.whole, self.extended))
            variants = Variants(loader, device, self.extended.kernels[name])
            self._variants.setdefault((device, name), variants)
        return self._variants[device, name]

    def initialize(self, device: Device, run: Callable[["Program", str], None]) -> None:
        """Have `run` execute each initializer, once for a device and its parts."""
        with self._initializing:  # `run` comes back here, and other threads must wait for it.
            if device.whole not in self._initialized:
                self._initialized.add(device.whole)
                try:
                    for name in self.code.initializers:
                        run(self, name)
                except BaseException:
                    self._initialized.remove(device.whole)
                    raise


def _extended(code: compiled.Program) -> compiled.Program:
    """A front end that makes checks of its own needs no others."""
    has_own = f"\ndeclare void {CHECK}(" in code.ir
    checked = bool(settings.CHECK.get()) and not has_own
    if not (has_own or checked or f"\ndeclare void {REQUIRE}(" in code.ir):
        return code
    if (has_own or checked) and not compiler.is_installed():
        raise compiled.CompileError(f"error: no checks can be made, as {compiler.NOT_INSTALLED}\n")
    from lanewise.compiler.faults import with_hidden_parameters

    return with_hidden_parameters(code, checked)
