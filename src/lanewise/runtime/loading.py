"""Gets one program's machine code for one device: from the disk cache, or the compile server."""

import marshal
from collections.abc import Callable

from lanewise import cache, compiler, log, settings
from lanewise.compiler import server
from lanewise.compiler.facts import Facts, holds
from lanewise.compiler.program import CompileError, Program
from lanewise.devices.interface import Backend, Code, Device, Module
from lanewise.runtime.scheduling import lock


def prebuilt_backend(device: Device, program: Program) -> Backend | None:
    """The first target that the program has machine code for, of those that the device can run."""
    backends = dict.fromkeys(Backend(module, target) for module, target, *_ in program.prebuilt)
    return next(filter(device.accepts, backends), None)


class Loader:
    def __init__(self, device: Device, program: Program) -> None:
        self._device = device
        self._program = program
        self._module: Module | None = None
        self._early: dict[tuple[str, Facts], server.Job] = {}
        backend = prebuilt_backend(device, program)
        self._prebuilt = [each[2:] for each in program.prebuilt if each[:2] == backend]
        self.specialises = not backend or (backend == device.backend and compiler.is_installed())
        """Not beside code for another target, whose results may differ in their last bits."""

    @staticmethod
    def warm_up(device: Device) -> None:
        server.warm_up(device.backend.module)

    def load(self, name: str, facts: Facts) -> Code:
        """Raises CompileError."""
        if not facts.hot and (compiled := self._find_prebuilt(name, facts)):
            return self._link(name, compiled)
        early = self._early.pop((name, facts), None)
        try:
            compiled = (early or self._job(name, facts)).result()
        except CompileError as error:
            # LLVM aborts on some rare vector code. No one is waiting for a background compile.
            if not str(error).startswith(server.STOPPED) or facts.scalar or (early and facts.hot):
                raise
            log.debug(f"kernel {name} gets plainer code, because {error}")
            return self.load(name, facts._replace(hot=False, scalar=not facts.hot))
        return self._link(name, compiled)

    def load_cached(self, name: str, facts: Facts) -> Code | None:
        compiled = self._job(name, facts).cached()
        return None if compiled is None else self._link(name, compiled)

    def anticipate(self, name: str, facts: Facts) -> None:
        """Get ready for `load`, if a server has the time."""
        if not self._prebuilt:
            job = self._early[name, facts] = self._job(name, facts)
            job.start(server.GUESS)

    def compile_later(self, name: str, facts: Facts, done: Callable[[], object]) -> None:
        """Call `done`, on any thread, when `load` would not block."""
        job = self._early[name, facts] = self._job(name, facts)
        job.start(server.BACKGROUND, done)

    def recall(self, name: str) -> list[Facts]:
        """The hot variants that earlier processes made."""
        stored = cache.get(self._key("hot variants", name))
        return [Facts(*facts) for facts in marshal.loads(stored)] if stored else []

    def remember(self, name: str, variants: list[Facts]) -> None:
        cache.put(self._key("hot variants", name), marshal.dumps([*map(tuple, variants)]))

    def _find_prebuilt(self, name: str, facts: Facts) -> bytes | None:
        for kernel, assumed, compiled in self._prebuilt:
            if kernel == name and holds(Facts(*assumed), facts):
                return compiled
        return None

    def _link(self, name: str, compiled: bytes) -> Code:
        if self._module is None:
            variables = None
            if self._program.variable_bytes:
                variables = self._find_prebuilt("", Facts()) or self._job("", Facts()).result()
            with lock:
                self._module = self._module or self._device.load(variables)
        return self._module.find_kernel(self._program.kernels[name], compiled)

    def _job(self, name: str, facts: Facts) -> server.Job:
        """With no name, it compiles the variables."""
        module, target = self._device.backend
        # A dump shows the passes, so they must run.
        key = "" if settings.DUMP.get() else self._key("machine code", name, tuple(facts))
        return server.Job(key, module, target, self._program, name, facts)

    def _key(self, *parts: object) -> str:
        return cache.key(self._program.digest, *self._device.backend, *parts)
