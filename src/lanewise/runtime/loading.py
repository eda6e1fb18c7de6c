"""Gets one program's machine code for one device: from the disk cache, or the compile server."""

import marshal
from collections.abc import Callable

from lanewise import cache, settings
from lanewise.compiler import server
from lanewise.compiler.facts import Facts
from lanewise.compiler.program import Program
from lanewise.devices.interface import Code, Device, Module
from lanewise.runtime.scheduling import lock


class Loader:
    def __init__(self, device: Device, program: Program) -> None:
        self._device = device
        self._program = program
        self._module: Module | None = None
        self._early: dict[tuple[str, Facts], server.Job] = {}

    @staticmethod
    def warm_up(device: Device) -> None:
        server.warm_up(device.backend.module)

    def load(self, name: str, facts: Facts) -> Code:
        """Raises CompileError."""
        job = self._early.pop((name, facts), None) or self._job(name, facts)
        return self._link(job.result())

    def load_cached(self, name: str, facts: Facts) -> Code | None:
        compiled = self._job(name, facts).cached()
        return None if compiled is None else self._link(compiled)

    def anticipate(self, name: str, facts: Facts) -> None:
        """Get ready for `load`, if a server has the time."""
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

    def _link(self, compiled: bytes) -> Code:
        if self._module is None:
            variables = self._job("", Facts()).result() if self._program.variable_bytes else None
            with lock:
                self._module = self._module or self._device.load(variables)
        return self._module.load_kernel(compiled)

    def _job(self, name: str, facts: Facts) -> server.Job:
        """With no name, it compiles the variables."""
        module, target = self._device.backend
        # A dump shows the passes, so they must run.
        key = "" if settings.DUMP.get() else self._key("machine code", name, tuple(facts))
        return server.Job(key, module, target, self._program, name, facts)

    def _key(self, *parts: object) -> str:
        return cache.key(self._program.digest, *self._device.backend, *parts)
