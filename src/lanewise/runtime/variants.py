"""Chooses the machine code for each launch of one kernel on one device.

A *cold* variant assumes little, so one compile serves launches of every shape. Once a kernel has
used some time, a *hot* variant is compiled in the background from what its launches had in common.
A *plan* remembers the choice for one combination of sizes and arguments.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import reduce
from math import prod
from operator import itemgetter

from lanewise import log, settings
from lanewise.compiler.facts import SMALL_ID_LIMIT, SMALL_SPAN_BITS, Facts, holds
from lanewise.compiler.images import FORMAT_BYTES
from lanewise.compiler.program import CompileError, Kind, Signature
from lanewise.devices.interface import Code, Device, DeviceError, Dispatch, Grid
from lanewise.runtime.grids import Sizes, divides, make_grid
from lanewise.runtime.loading import Loader
from lanewise.runtime.scheduling import lock

Reach = tuple[int, tuple[int, ...], tuple[tuple[int, int], ...]]  # Span, separate, small.
Shape = tuple[Sizes, Sizes | None, Sizes | None, int, Reach]  # As `make_grid` takes them.
Values = Sequence[bytes]  # `Kernel.pieces`.

HOT_NANOSECONDS = 3_000_000
VAST_ITEMS = 1 << 26
GPU_HASTE = 16  # Both limits are lower where a compile takes no cores from the kernel.
SETTLED_PATIENCE = 1000  # A compile takes a core, which such code would be slow to repay.
MAX_VALUES = 4  # An integer argument that takes more is not worth knowing.
MAX_EXACT = 3  # Later hot variants assume only what several launches share.
MAX_HOT = 8
MAX_COLD = 64  # They differ in image formats and samplers.
MAX_PLANS = 256


class Plan:
    __slots__ = ("dispatch", "facts", "launches", "next_review", "values", "watched")

    def __init__(self, facts: Facts, dispatch: Dispatch | None) -> None:
        self.facts = facts
        """All that is true of its launches."""
        self.dispatch = dispatch
        """None if there are no work-items."""
        self.watched: Callable[[Values], Hashable] = len
        self.values: Hashable = None
        """What `watched` picks from the arguments of its launches."""
        self.launches = 0
        self.next_review = 0

    def is_vast(self, haste: int) -> bool:
        """One launch takes about as long as a compile, so there is no need to wait for a second."""
        return prod(self.facts.global_size or ()) * haste >= VAST_ITEMS

    def cost(self) -> float:
        """Nanoseconds that its launches have taken or will take."""
        assert self.dispatch
        spent, finished = self.dispatch.usage()
        if finished:
            return self.launches * spent / finished
        return self.launches * max(prod(self.dispatch.grid.global_size) / 4, HOT_NANOSECONDS / 64)


class Variants:
    def __init__(self, loader: Loader, device: Device, signature: Signature) -> None:
        self._loader = loader
        self.device = device
        self._haste = GPU_HASTE if device.info.kind == "gpu" else 1
        self._signature = signature
        self._name = signature.name
        self._mode = (settings.SPECIALISE.get() or "hot") if loader.specialises else "never"
        self.plans: dict[Hashable, Plan] = {}
        self.cold: dict[Facts, Code] = {}
        self.hot: dict[Facts, Code] = {}
        self._recalled = loader.recall(self._name) if self._mode == "hot" else []
        self._cold_plans: list[Plan] = []
        self._forgotten_cost = 0.0
        self._compiling = self._anticipated = False
        self._offsets: dict[int, int] = {}  # Of the bytes that are watched, by piece.
        self._seen: dict[int, set[bytes]] = {}  # The values of those that may be dropped.
        for number, parameter in enumerate(signature.parameters):
            index = 2 * number + 1
            if parameter.kind in (Kind.IMAGE, Kind.SAMPLER):
                skipped = FORMAT_BYTES.start if parameter.kind == Kind.IMAGE else 0
                self._offsets[index] = parameter.offset + skipped
            elif (parameter.is_integer or parameter.kind == Kind.LOCAL) and self._mode != "never":
                self._offsets[index] = parameter.offset
                self._seen[index] = set()
        self._formats = {at for index, at in self._offsets.items() if index not in self._seen}
        self.watched = self._watcher()
        """Picks the argument values that plans differ by."""

    def anticipate(self) -> None:
        if not (self._anticipated or self._formats or self._recalled):
            self._anticipated = True
            group = self._signature.required_group
            likely = Facts(small_ids=True, span_bits=SMALL_SPAN_BITS, local_size=group)
            self._loader.anticipate(self._name, likely)

    def make_plan(self, shape: Shape, values: Values) -> Plan:
        global_size, local_size, offset, local_bytes, reach = shape
        grid = make_grid(self.device, self._signature, global_size, local_size, offset, local_bytes)
        if 0 in global_size:
            return Plan(Facts(), None)
        with lock:
            self._drop_changing(values)
            watched = self.watched
            key = shape, watched(values)
            facts = self._facts(grid, reach, values)
        hot = self._hot_code(facts)
        plan = Plan(facts, (hot or self._cold_code(facts)).prepare(self.device, grid))
        plan.watched, plan.values = watched, key[1]
        with lock:
            if len(self.plans) >= MAX_PLANS:
                self.plans.clear()
            self.plans[key] = plan
            if hot or self._mode == "never":
                return plan
            if len(self._cold_plans) >= MAX_PLANS:
                self._forgotten_cost += sum(old.cost() for old in self._cold_plans)
                self._cold_plans.clear()
                self.plans = {key: plan}  # Those that are forgotten could never get hot.
            self._cold_plans.append(plan)
            count = len(self._cold_plans)
            # Launches that never repeat are reviewed as their number doubles.
            doubled = count > 1 and count.bit_count() == 1
            plan.next_review = 1 if doubled or plan.is_vast(self._haste) else 2
        if self._mode == "always":
            if facts_to_assume := self._choose({plan: 1.0}, recurs=True):
                self._adopt(facts_to_assume)
            plan.next_review = 0
        return plan

    def review(self, plan: Plan) -> None:
        """Start a hot compile if cold code has run for long enough."""
        with lock:
            if plan.next_review:  # Other threads may have taken `launches` past it meanwhile.
                plan.next_review = plan.launches + min(plan.launches, 256)
            if self._compiling or self._mode != "hot":
                return
            costs = {cold: cold.cost() for cold in self._cold_plans}
            is_settled = plan.dispatch and plan.dispatch.code.is_settled
            enough = HOT_NANOSECONDS * (SETTLED_PATIENCE if is_settled else 1) / self._haste
            if not costs or sum(costs.values()) + self._forgotten_cost < enough:
                return
            top = max(costs, key=costs.__getitem__)
            recurs = top.launches > 1 or (top.is_vast(self._haste) and len(costs) == 1)
            if not recurs and len(costs) <= MAX_VALUES:
                return  # Too early to tell which facts last.
            if not (facts := self._choose(costs, recurs)):
                self._mode = "never"
                return
            self._compiling = True
        self._loader.compile_later(self._name, facts, lambda: self._compiled(facts))

    def _choose(self, costs: dict[Plan, float], recurs: bool) -> Facts | None:
        """The facts for the next hot variant, if there is to be one."""
        if len(self.hot) >= MAX_HOT:
            return None
        top = max(costs, key=costs.__getitem__)
        wanted = self._useful(top)
        if recurs and costs[top] >= 0.6 * sum(costs.values()) and len(self.hot) < MAX_EXACT:
            return wanted
        others = [self._useful(plan) for plan in costs]
        if len(self.hot) >= MAX_EXACT:
            others += self.hot
        if len(self.hot) < MAX_HOT - 1:  # These facts matter too much to give up before the last.
            others = [facts for facts in others if self._kind(facts) == self._kind(wanted)]
        return reduce(common, others, wanted)

    def _useful(self, plan: Plan) -> Facts:
        """Its facts, less those that have been dropped since, or that cannot help."""
        watched = self._offsets.values()
        constants = tuple(known for known in plan.facts.constants if known[0] in watched)
        regroups = plan.dispatch and plan.dispatch.code.regroups
        if regroups and not self._signature.required_group:
            return plan.facts._replace(constants=constants, local_size=None)
        return plan.facts._replace(constants=constants)

    def _kind(self, facts: Facts) -> object:
        return facts.local_size, self._modest(facts)

    def _compiled(self, facts: Facts) -> None:
        try:
            self._adopt(facts)
            kept = [old for old in self._loader.recall(self._name) if old not in self.hot]
            self._loader.remember(self._name, [*self.hot, *kept][:MAX_HOT])
        except (CompileError, DeviceError) as error:
            log.debug(f"kernel {self._name} stays unspecialised: {error}")
            self._mode = "never"
        self._compiling = False

    def _adopt(self, facts: Facts) -> None:
        code = self._loader.load(self._name, facts)
        log.debug(f"kernel {self._name} is specialised for {facts}")
        with lock:
            self.hot[facts] = code
            self._forgotten_cost = 0.0
            for plan in [plan for plan in self._cold_plans if holds(facts, plan.facts)]:
                assert plan.dispatch
                faster = code.prepare(self.device, plan.dispatch.grid)
                plan.dispatch.supersede(faster)
                plan.dispatch, plan.next_review = faster, 0
                self._cold_plans.remove(plan)

    def _hot_code(self, facts: Facts) -> Code | None:
        fitting = [assumed for assumed in (*self.hot, *self._recalled) if holds(assumed, facts)]
        for assumed in sorted(fitting, key=_strength, reverse=True):
            if code := self.hot.get(assumed) or self._loader.load_cached(self._name, assumed):
                return self.hot.setdefault(assumed, code)
        return None

    def _cold_code(self, facts: Facts) -> Code:
        assumed = self._modest(facts)
        if assumed not in self.cold and len(self.cold) >= MAX_COLD:
            assumed = Facts()
        if assumed not in self.cold:
            self.cold[assumed] = self._loader.load(self._name, assumed)
        return self.cold[assumed]

    def _modest(self, facts: Facts) -> Facts:
        """What a cold variant assumes of `facts`."""
        return Facts(
            small_ids=facts.small_ids,
            span_bits=facts.span_bits,
            local_size=facts.local_size if self._signature.required_group else None,
            constants=tuple(known for known in facts.constants if known[0] in self._formats),
        )

    def _facts(self, grid: Grid, reach: Reach, values: Values) -> Facts:
        _, items, offset, group, _ = grid
        return Facts(
            hot=True,
            small_ids=max(map(int.__add__, items, offset)) < SMALL_ID_LIMIT,
            span_bits=reach[0],
            no_offset=not any(offset),
            local_size=group if divides(group, items) else None,
            global_size=items,
            separate=reach[1],
            small_buffers=reach[2],
            constants=tuple((at, values[index]) for index, at in self._offsets.items()),
        )

    def _drop_changing(self, values: Values) -> None:
        for index, seen in list(self._seen.items()):
            seen.add(values[index])
            if len(seen) > MAX_VALUES:
                del self._seen[index], self._offsets[index]
                self.watched = self._watcher()
                self.plans.clear()

    def _watcher(self) -> Callable[[Values], Hashable]:
        return itemgetter(*self._offsets) if self._offsets else len


def _strength(facts: Facts) -> int:
    return sum(map(bool, facts)) + len(facts.separate) + len(facts.constants)


def common(first: Facts, second: Facts) -> Facts:
    """What is true of both."""
    return Facts(
        hot=True,
        small_ids=first.small_ids and second.small_ids,
        span_bits=max(first.span_bits, second.span_bits),
        no_offset=first.no_offset and second.no_offset,
        local_size=first.local_size if first.local_size == second.local_size else None,
        global_size=first.global_size if first.global_size == second.global_size else None,
        separate=tuple(index for index in first.separate if index in second.separate),
        constants=tuple(known for known in first.constants if known in second.constants),
        small_buffers=tuple(each for each in first.small_buffers if each in second.small_buffers),
    )
