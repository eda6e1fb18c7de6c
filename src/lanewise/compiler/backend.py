"""LLVM's optimiser and code generators."""

from functools import cache

import llvmlite.binding as llvm

from lanewise.compiler.program import CompileError

# Before widening, a loop is either unrolled whole or left alone, and its counter keeps its width.
_OPTIONS = (
    "-unroll-runtime=false",
    "-unroll-allow-partial=false",
    "-unroll-allow-peeling=false",
    "-disable-loop-idiom-all",
    # These trade branches for more paths and phis, all of which a gang would have to run.
    "-jump-threading-threshold=0",
    "-enable-pre=false",
    "-enable-load-pre=false",
    # It takes quadratic time over a long chain of additions, and GPUs' assemblers do its work.
    "-opt-disable=slsr",
)


@cache
def _start() -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    for option in _OPTIONS:
        llvm.set_option("lanewise", option)


@cache
def target_machine(
    triple: str, features: str, level: int, processor: str = ""
) -> llvm.TargetMachine:
    _start()
    try:
        target = llvm.Target.from_triple(triple)
    except RuntimeError:
        raise CompileError(f"error: LLVM has no target {triple!r}") from None
    return target.create_target_machine(
        cpu=processor, features=features, opt=level, reloc="pic", codemodel="small"
    )


class Module:
    """Each has a context of its own, so that nothing piles up from one compile to the next."""

    def __init__(self, text: str, machine: llvm.TargetMachine) -> None:
        self.machine = machine
        self._context = llvm.create_context()
        try:
            self._module = llvm.parse_assembly(text, self._context)
            self._module.verify()
        except RuntimeError as error:
            raise CompileError(f"internal error: invalid IR: {error}") from error

    def link(self, text: str) -> None:
        self._module.link_in(llvm.parse_assembly(text, self._context))

    def text(self) -> str:
        return str(self._module)

    def run(self, *passes: str) -> None:
        manager = llvm.create_new_module_pass_manager()
        for name in passes:
            getattr(manager, f"add_{name}_pass")()
        manager.run(self._module, self._builder(1))

    def simplify(
        self, function: str, level: int, unroll_limit: int = 0, most_trips: int = 2**32 - 1
    ) -> None:
        """The usual scalar clean-up. Loops unroll if they then stay under `unroll_limit`."""
        llvm.set_option("lanewise", f"-unroll-full-max-count={most_trips}")
        llvm.set_option("lanewise", f"-unroll-threshold={unroll_limit}")
        builder = self._builder(level, loop_unrolling=bool(unroll_limit))
        builder.getFunctionPassManager().run(self._module.get_function(function), builder)

    def unroll_partly(self, function: str, any_trips: bool) -> None:
        """Unroll short loops four times: if that divides their trip count, or with `any_trips`."""

        def allow(partial: bool, runtime: bool) -> None:
            llvm.set_option("lanewise", f"-unroll-allow-partial={int(partial)}")
            llvm.set_option("lanewise", f"-unroll-runtime={int(runtime)}")

        llvm.set_option("lanewise", "-unroll-max-count=4")
        llvm.set_option("lanewise", "-unroll-partial-threshold=200")
        allow(True, any_trips)
        manager = llvm.create_new_function_pass_manager()
        manager.add_loop_unroll_pass()
        manager.add_sroa_pass()
        manager.add_instruction_combine_pass()
        manager.add_simplify_cfg_pass()
        manager.run(self._module.get_function(function), self._builder(2))
        allow(False, False)
        llvm.set_option("lanewise", f"-unroll-max-count={2**32 - 1}")

    def optimise(self) -> None:
        """All of -O2, with LLVM's own vectorisers."""
        llvm.set_option("lanewise", "-unroll-threshold=150")
        builder = self._builder(2, loop_vectorization=True, slp_vectorization=True)
        builder.getModulePassManager().run(self._module, builder)

    def object_file(self) -> bytes:
        return bytes(self.machine.emit_object(self._module))

    def assembly(self) -> str:
        return str(self.machine.emit_assembly(self._module))

    def close(self) -> None:
        self._module.close()
        self._context.close()

    def _builder(self, level: int, **tuning: bool) -> llvm.PassBuilder:
        options = llvm.create_pipeline_tuning_options(speed_level=level)
        for name, value in tuning.items():
            setattr(options, name, value)
        return llvm.create_pass_builder(self.machine, options)
