"""Finds the smallest network that the checker accepts.

1. Cut the formula into operations, in several ways (`operations`).
2. For each cut, list the styles and depths to compare (`families`).
3. For each of those, size the operations to meet the error (`plan`).
4. Turn the plan into hinges, lay them into layers, and prove a bound (`draft`).
5. If the bound is too large, return to step 3 with a smaller budget.

Steps 3 to 5 are a generator, which pauses whenever it learns a larger lower bound on its size. The
smallest always goes next, so the first network that is proven is the answer.
"""

import heapq
from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import partial
from itertools import count, dropwhile
from typing import Literal, TypeVar

import numpy as np

from depthwidth.compiler.allowances import Sharing
from depthwidth.compiler.draft import Proven, emit, prove
from depthwidth.compiler.exactness import made_exact
from depthwidth.compiler.families import Family, Layering, styles_for
from depthwidth.compiler.last_digits import least_rounding
from depthwidth.compiler.layouts import lay_out, size_of
from depthwidth.compiler.operations import Cutter
from depthwidth.compiler.plan import Plan, Planner
from depthwidth.compiler.request import MAX_NEURONS, Request
from depthwidth.core.errors import CheckFailed
from depthwidth.core.rigor import float_up
from depthwidth.core.tolerance import Tolerance
from depthwidth.target import Target
from depthwidth.target.formula.poles import proven_ranges

# The search gives up once failed proofs have covered this many neurons, and number at least 4.
_MOST_WASTED = 24_000
_COST_OF_A_PROOF = 800
_MOST_RETRIES = 24
_FAR = 1000
# Plans of one cut carry about as many values through each layer: at least this share of another's.
_LEAST_CARRIED = 0.7
# Making a network exact at a point at most doubles its error.
_SHARES_BEFORE_EXACTNESS = (1.0, 0.75, 0.49)

_Result = TypeVar("_Result")
_Size = tuple[int, int, int]
"""Neurons, width and depth: what is minimised, in that order."""
_Pausing = Generator[_Size, None, _Result | None]


class Compiler:
    """Holds the ranges, the cuts and the fits of one target, for any number of requests."""

    def __init__(self, target: Target) -> None:
        assert target.box is not None
        self.target, self.ranges = target, proven_ranges(target.formula, target.box)
        outputs = target.formula.outputs
        self.size = max(float_up(self.ranges[output].magnitude) for output in outputs)
        self._cutter = Cutter(target.formula, self.ranges)
        with np.errstate(all="ignore"):
            cuts = list(self._cutter.cuts())
        weights = dict.fromkeys(outputs, 1.0)
        self.planners = [Planner(cut, weights, self.size or 1.0) for cut in cuts]
        self._sharing = Sharing(target.formula, self.ranges)
        self._by_tolerance: dict[Tolerance | None, list[Planner]] = {None: self.planners}

    def planners_for(self, tolerance: Tolerance | None) -> list[Planner]:
        if tolerance is not None and tolerance not in self._by_tolerance:
            ways = [(planner.operations, False) for planner in self.planners]
            if tolerance.is_relative:
                cuts = self._cutter.with_whole_sums(), *(cut for cut, _ in ways)
                ways = [*((cut, True) for cut in cuts if cut is not None), *ways]
            self._by_tolerance[tolerance] = [
                one for cut, way in ways for one in self._sharing.planners(cut, tolerance, way)
            ]
        return self._by_tolerance[tolerance]

    @np.errstate(all="ignore")
    def smallest(self, request: Request) -> Proven | None:
        """The best network that we can prove to meet the request."""
        if request.exact_at is None:
            return self._within_width(request)
        allowed = request.allowed(self.target.outputs)
        for share in _SHARES_BEFORE_EXACTNESS:
            if (found := self._within_width(replace(request, eps=share * request.eps))) is None:
                break
            found = made_exact(found, self.target, self.ranges, allowed, request.exact_at)
            if found.meets(request.eps):
                return found
        return None

    def _within_width(self, request: Request) -> Proven | None:
        """The best network of any width, or if that is too wide, the best narrow one."""
        if self._is_lost_in_rounding(request):
            return None
        # Twice what the shape holds, since a plan only estimates its hinges.
        room = 2 * (request.max_width or MAX_NEURONS) * request.max_layers
        request = replace(request, max_neurons=min(request.max_neurons, room))
        found = _Search(self, replace(request, max_width=None)).run()
        is_past_reach = not request.tolerance and request.eps < 8 * request.roundoff * self.size
        is_helped = request.dtype == "float32" and request.method != "bits" and not is_past_reach
        if found is None and is_helped:
            planners = self.planners_for(request.tolerance)
            return least_rounding(planners, self.target, self.ranges, request)
        if found is None or found.network.width <= (request.max_width or MAX_NEURONS):
            return found
        return _Search(self, request).run()

    def _is_lost_in_rounding(self, request: Request) -> bool:
        """Whether an approximated output's range is far too large for its allowed error."""
        outputs, allowed = self.target.formula.outputs, request.allowed(self.target.outputs)
        return any(
            not rtol
            and _FAR * eps < request.roundoff * float_up(self.ranges[output].magnitude)
            and all(output in planner.inexact for planner in self.planners)
            for output, eps, rtol in zip(outputs, allowed.eps, allowed.rtol, strict=True)
        )


class _Search:
    def __init__(self, compiler: Compiler, request: Request) -> None:
        self._compiler, self._request = compiler, request
        self._queue: list[tuple[_Size, int, _Pausing[Proven]]] = []
        self._tickets = count()
        self._tried: set[object] = set()
        self._wasted = {False: 0, True: 0}
        """Counted apart for conics, so that their failures leave the others their chance."""
        self._carried: dict[Planner, float] = {}
        """For each cut, the fewest neurons a layer that only carried values, in any layout."""

    def run(self) -> Proven | None:
        for planner in self._compiler.planners_for(self._request.tolerance):
            for style in styles_for(planner, self._request):
                family = Family(planner, style, self._request)
                for early in (True, False)[: 1 + (planner.longest_path > 1)]:
                    self._enter(family, family.layerings(early), 0)
        while self._queue and self._wasted[False] < _MOST_WASTED:
            size, ticket, candidate = heapq.heappop(self._queue)
            try:
                heapq.heappush(self._queue, (max(size, next(candidate)), ticket, candidate))
            except StopIteration as end:
                if isinstance(end.value, Proven):
                    return end.value
        return None

    def _enter(self, family: Family, layerings: Iterator[Layering], least: int) -> None:
        """Queue the family's next layering, which has at least `least` neurons."""
        if (styles := next(layerings, None)) is not None:
            candidate = self._candidate(family, styles, layerings)
            heapq.heappush(self._queue, ((least, 0, 0), next(self._tickets), candidate))

    def _candidate(
        self, family: Family, styles: Layering, shallower: Iterator[Layering]
    ) -> _Pausing[Proven]:
        """Steps 3 to 5: the first network of this layering that is proven."""
        budget = self._request.eps
        for retry in range(_MOST_RETRIES):
            if (plan := (yield from self._plan(family, styles, budget))) is None:
                return None
            if retry == 0:
                others = dropwhile(partial(family.planner.repeats, plan), shallower)
                # With fewer layers, the same accuracy takes no fewer hinges.
                self._enter(family, others, int(0.95 * plan.hinges) - 1)
            if plan.levels > self._request.max_layers:
                return None
            yield max(self._least(family, plan), plan.hinges + plan.levels - 3), 0, 0
            error = plan.error
            if error <= family.allowance(plan) * 2:
                error = family.planner.measured(plan).error
            if error <= family.allowance(plan):
                found = yield from self._attempt(family, plan, error)
                if not isinstance(found, str):
                    return found
            if (allowance := family.allowance(plan)) <= 0 or plan.error <= 0:
                return None
            # Next to the budget, take the very next plan, so that none that would do is skipped.
            shortfall = allowance / error if error else 1.0
            close = shortfall > 0.9 and retry < 4
            budget = plan.error * (1 - 1e-6 if close else min(shortfall, 0.998))
        return None

    def _plan(self, family: Family, styles: Layering, budget: float) -> _Pausing[Plan]:
        """Step 3: the smallest plan whose estimated error is within the budget."""
        steps = family.planner.cheapest(styles, budget)
        try:
            while not family.is_hopeless(smaller := next(steps)):
                yield self._least(family, smaller), 0, 0
        except StopIteration as end:
            plan: Plan | None = end.value
            return None if plan is None or family.is_hopeless(plan) else plan
        except OverflowError:
            pass
        return None

    def _least(self, family: Family, plan: Plan) -> int:
        """About the fewest neurons that the plan can be laid out in."""
        carried = _LEAST_CARRIED * self._carried.get(family.planner, 0)
        return plan.hinges + int(carried * max(family.planner.layers(plan) - 1, 0))

    def _attempt(
        self, family: Family, plan: Plan, error: float
    ) -> _Pausing[Proven | Literal["missed"]]:
        """Step 4. "missed" if a more accurate plan might do, and None if none would."""
        request, target, ranges = self._request, self._compiler.target, self._compiler.ranges
        key = family.planner, *(plan.designs[number].key for number in range(len(plan.designs)))
        if key in self._tried:
            return None
        self._tried.add(key)
        try:
            draft = emit(family.planner, plan, target, ranges, request.eps)
            if (layout := lay_out(draft.circuit, request)) is None:
                return None
            hidden, planner = layout.hidden, family.planner
            if request.max_width is None and len(hidden) > 1:
                carried = max(sum(hidden) - plan.hinges, 0) / (len(hidden) - 1)
                self._carried[planner] = min(carried, self._carried.get(planner, carried))
            yield size_of(layout, draft.circuit, request), max(hidden, default=0), len(hidden)
            if error > family.allowance(plan):
                return "missed"
            is_conic = family.style.curves == "conic"
            if self._wasted[is_conic] >= _MOST_WASTED:
                return None
            self._wasted[is_conic] += min(sum(hidden), _MOST_WASTED // 4) + _COST_OF_A_PROOF
            found = prove(draft, layout, target, ranges, request)
        except (OverflowError, CheckFailed):
            return None
        if found.bound == float("inf"):
            return None
        if found.meets(request.eps):
            return found
        family.correct(plan, error, found)
        return "missed"
