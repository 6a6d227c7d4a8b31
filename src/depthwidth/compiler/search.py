"""Finds the smallest network that the checker accepts.

A family fixes how the formula is cut and which constructions are used. With a number of layers, it
gives a chain of ever larger plans. No chain depends on eps, and a looser depth limit only adds
chains. All of them advance together, smallest first, so most never have to be laid out or proven.
"""

import heapq
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from itertools import count, pairwise, product
from typing import Literal

import numpy as np

from depthwidth.compiler.circuit.schedule import Layout, schedule
from depthwidth.compiler.constructions.design import SquareKind, Style
from depthwidth.compiler.constructions.smooth import Smooth
from depthwidth.compiler.draft import Draft, Proven, emit, prove
from depthwidth.compiler.operations import Cutter
from depthwidth.compiler.plan import Plan, Planner
from depthwidth.compiler.request import MAX_NEURONS, MAX_PARAMETERS, Request
from depthwidth.core.errors import CheckFailed
from depthwidth.core.rigor import float_up
from depthwidth.target import Target
from depthwidth.target.formula.ranges import Ranges

_MOST_LEVELS = {"sawtooth": 20, "halving": 34, "clamped": 34, "bits": 58}
_FEW_LEVELS = (1, 2, 3, 4, 5, 6, 8, 12)
_MANY_OPERATIONS = 40
# The search gives up once failed proofs have covered this many neurons, and number at least 4.
_MOST_WASTED = 24_000
_COST_OF_A_PROOF = 800
_MOST_STEPS = 24
# Rounding has not been seen to fall below this share of its estimate.
_LEAST_ROUNDING = 0.45

_Size = tuple[int, int, int]
"""Neurons, width and depth: what is minimised, in that order."""
_Chain = Generator[_Size, None, Proven | None]


@dataclass
class _Family:
    planner: Planner
    style: Style
    rounding: float = _LEAST_ROUNDING
    optimism: float = 1.0
    """What a failed proof has shown: the true rounding and error, over their estimates."""


class Compiler:
    """Holds the analysis and the fits of one target, for any number of requests."""

    def __init__(self, target: Target) -> None:
        assert target.box is not None
        self.target, self.ranges = target, Ranges(target.formula, target.box)
        self.ranges.validate()
        outputs = target.formula.outputs
        self.size = max(float_up(self.ranges[output].magnitude) for output in outputs)
        with np.errstate(all="ignore"):
            cuts = list(Cutter(target.formula, self.ranges).cuts())
        self.planners = [Planner(cut, outputs, self.size or 1.0) for cut in cuts]

    def smallest(self, request: Request) -> Proven | None:
        with np.errstate(all="ignore"):
            found = _Search(self, replace(request, max_width=None)).run(narrow=False)
            if found is None or found.network.width <= (request.max_width or MAX_NEURONS):
                return found
            return _Search(self, request).run(narrow=True)


def growing(first: int, stop: int) -> Iterator[int]:
    """Every small number, and then steps of a fifth."""
    while first < stop:
        yield first
        first = max(first + 1, first * 6 // 5)


class _Search:
    def __init__(self, compiler: Compiler, request: Request) -> None:
        self._compiler, self._request = compiler, request
        self._queue: list[tuple[_Size, int, _Chain]] = []
        self._tickets = count()
        self._tried: set[object] = set()
        self._wasted = 0

    def run(self, narrow: bool) -> Proven | None:
        for planner in self._compiler.planners:
            for style in self._styles(planner, narrow):
                family = _Family(planner, style)
                for early in (True, False)[: 1 + (planner.longest_chain > 1)]:
                    self._start(family, self._layerings(family, early), 0)
        while self._queue and self._wasted < _MOST_WASTED:
            size, ticket, chain = heapq.heappop(self._queue)
            try:
                heapq.heappush(self._queue, (max(size, next(chain)), ticket, chain))
            except StopIteration as end:
                if isinstance(end.value, Proven):
                    return end.value
        return None

    def _styles(self, planner: Planner, narrow: bool) -> Iterator[Style]:
        curves = [one.construction for one in planner.operations]
        choices = [curve for curve in curves if isinstance(curve, Smooth) and curve.has_choices]
        if self._request.method == "bits":
            yield Style(_MOST_LEVELS["bits"], "bits", "polynomial")
            return
        folds = (False, True) if any(curve.can_fold for curve in choices) else (False,)
        for squares, fold in product(self._squares(narrow), folds):
            style = Style(_MOST_LEVELS[squares], squares, "spline", fold)
            yield style
            if choices:
                yield replace(style, curves="polynomial")
            if choices and narrow:
                yield from (replace(style, square_share=share) for share in (0.3, 0.4, 0.5))

    def _squares(self, narrow: bool) -> tuple[SquareKind, ...]:
        if self._request.prefer == "solver":
            return ("clamped",)
        return ("sawtooth", "halving") if narrow else ("sawtooth",)

    def _layerings(self, family: _Family, early: bool) -> Iterator[tuple[Style, ...]]:
        """From the deepest that is allowed to the shallowest."""
        planner, chain = family.planner, family.planner.longest_chain
        most = family.style.levels
        if len(planner.operations) > _MANY_OPERATIONS:
            extras = [chain * (levels - 1) for levels in (*_FEW_LEVELS, most)]
        else:
            extras = [*growing(0, chain * (most - 1)), chain * (most - 1)]
        previous = None
        for extra in reversed(extras):
            layers = planner.least_layers + extra
            if layers <= self._request.max_layers or not extra:
                styles = planner.styles(family.style, layers, early)
                if styles != previous:
                    yield styles
                previous = styles

    def _start(self, family: _Family, layerings: Iterator[tuple[Style, ...]], least: int) -> None:
        if (styles := next(layerings, None)) is not None:
            chain = self._chain(family, styles, layerings)
            heapq.heappush(self._queue, ((least, 0, 0), next(self._tickets), chain))

    def _chain(
        self, family: _Family, styles: tuple[Style, ...], shallower: Iterator[tuple[Style, ...]]
    ) -> _Chain:
        """Yields lower bounds on its size, and ends with its first network that is proven."""
        budget = self._request.eps
        for step in range(_MOST_STEPS):
            plan = yield from self._plan(family, styles, budget)
            if plan is None:
                return None
            if step == 0:
                # With fewer layers, the same accuracy takes no fewer hinges.
                self._start(family, shallower, int(0.95 * plan.hinges) - 1)
            levels = max((design.levels for design in plan.designs.values()), default=0)
            if levels > self._request.max_layers:
                return None
            yield plan.hinges + max(0, levels - 3), 0, 0
            error = plan.error
            if error <= self._allowance(family, plan) * 2:
                error = family.planner.measured(plan).error
            if error <= self._allowance(family, plan):
                found = yield from self._attempt(family, plan, error)
                if not isinstance(found, str):
                    return found
            allowance = self._allowance(family, plan)
            if allowance <= 0 or plan.error <= 0:
                return None
            # Next to the budget, take the very next plan, so that none that would do is skipped.
            shortfall = allowance / error if error else 1.0
            budget = plan.error * (
                1 - 1e-6 if shortfall > 0.9 and step < 4 else min(shortfall, 0.998)
            )
        return None

    def _allowance(self, family: _Family, plan: Plan) -> float:
        rounding = family.rounding * self._request.roundoff * plan.rounding
        return (self._request.eps - rounding) / family.optimism

    def _plan(
        self, family: _Family, styles: tuple[Style, ...], budget: float
    ) -> Generator[_Size, None, Plan | None]:
        def hopeless(plan: Plan) -> bool:
            rounding = _LEAST_ROUNDING * self._request.roundoff * plan.rounding
            return plan.hinges > self._request.max_neurons or rounding > self._request.eps

        steps = family.planner.cheapest(styles, budget)
        try:
            while not hopeless(smaller := next(steps)):
                yield smaller.hinges, 0, 0
        except StopIteration as end:
            plan: Plan | None = end.value
            return None if plan is None or hopeless(plan) else plan
        except OverflowError:
            pass
        return None

    def _attempt(
        self, family: _Family, plan: Plan, error: float
    ) -> Generator[_Size, None, Proven | Literal["missed"] | None]:
        """None if this chain has nothing to add. "missed" if a more accurate plan might do."""
        planner, compiler = family.planner, self._compiler
        key = planner, *(plan.designs[number].key for number in range(len(plan.designs)))
        if key in self._tried:
            return None
        self._tried.add(key)
        try:
            draft = emit(planner, plan, compiler.target, compiler.ranges, self._request.eps)
            if (layout := self._lay_out(draft)) is None:
                return None
            hidden = layout.hidden
            yield sum(hidden), max(hidden, default=0), len(hidden)
            if error > self._allowance(family, plan):
                return "missed"
            self._wasted += min(sum(hidden), _MOST_WASTED // 4) + _COST_OF_A_PROOF
            found = prove(draft, layout, compiler.target, compiler.ranges, self._request.dtype)
        except (OverflowError, CheckFailed):
            return None
        if found.bound == float("inf"):
            return None
        if not found.meets(self._request.eps):
            rounding = found.bound - found.real_bound
            family.optimism = (
                max(1.0, (found.real_bound - rounding / 8) / error / 1.02) if error else 1.0
            )
            rounding = found.bound - min(found.real_bound, 1.02 * family.optimism * error)
            family.rounding = rounding / (self._request.roundoff * plan.rounding or 1)
            return "missed"
        return found

    def _lay_out(self, draft: Draft) -> Layout | None:
        request, circuit = self._request, draft.circuit
        layout = schedule(circuit, request.max_width, request.max_layers)
        if layout and self._parameters(layout) > MAX_PARAMETERS:
            # Narrower layers take more carries, but store fewer zeros.
            width = MAX_PARAMETERS // (2 * sum(layout.hidden))
            layout = schedule(circuit, min(width, request.max_width or width), request.max_layers)
        if (
            layout
            and sum(layout.hidden) <= request.max_neurons
            and self._parameters(layout) <= MAX_PARAMETERS
        ):
            return layout
        return None

    def _parameters(self, layout: Layout) -> int:
        target = self._compiler.target
        sizes = target.inputs, *layout.hidden, target.outputs
        return sum((before + 1) * after for before, after in pairwise(sizes))
