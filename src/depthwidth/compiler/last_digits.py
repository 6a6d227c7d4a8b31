"""The search for when rounding, not size, is what stops a network.

The smallest networks are deep, and their zigzags cancel large terms. Shallow ones have many more
hinges but little cancellation, and once their long sums are split they hardly round at all.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from depthwidth.checker.uniform import derive
from depthwidth.compiler.circuit.gathering import gathered
from depthwidth.compiler.constructions.design import Style
from depthwidth.compiler.draft import Proven, emit, prove
from depthwidth.compiler.families import styles_for
from depthwidth.compiler.layouts import lay_out
from depthwidth.compiler.plan import Plan, Planner
from depthwidth.compiler.request import Request
from depthwidth.core.errors import CheckFailed
from depthwidth.target import Target
from depthwidth.target.formula.ranges import Ranges

_LEVELS = (4, 2, 1)
_MOST_HINGES = 12_000
_MOST_SPLITS = 5
_FIRST_SHARE, _LEAST_SHARE = 0.4, 0.08
# A plan with this many times the error is quick to prove, and rounds no more than the real one.
_ROUGH = 100


def least_rounding(
    planners: Sequence[Planner], target: Target, ranges: Ranges, request: Request
) -> Proven | None:
    """The first network that is proven, among a few shallow plans from the smallest up."""
    for planner, style in _candidates(planners, request):
        budget = _ROUGH * request.eps
        for attempt in range(3):
            plan = _cheapest(planner, style, budget, request)
            if plan is None or (found := _proven(planner, plan, target, ranges, request)) is None:
                break
            if found.meets(request.eps):
                return found
            left = request.eps - (found.bound - found.real_bound)
            # The real bound holds the rounding of the weights too, which no budget removes.
            budget = budget + 0.9 * (left - found.real_bound) if attempt else _FIRST_SHARE * left
            if not budget > _LEAST_SHARE * request.eps:
                break
    return None


def _candidates(planners: Sequence[Planner], request: Request) -> Iterator[tuple[Planner, Style]]:
    found: dict[object, tuple[int, Planner, Style]] = {}
    for planner in planners:
        plain = (one for one in styles_for(planner, request) if one.curves == "spline")
        for style in (one.with_levels(levels) for one in plain for levels in _LEVELS):
            if plan := _cheapest(planner, style, _FIRST_SHARE * request.eps, request):
                key = planner, *(design.key for design in plan.designs.values())
                found.setdefault(key, (plan.hinges, planner, style))
    return (candidate[1:] for candidate in sorted(found.values(), key=lambda one: one[0]))


def _cheapest(planner: Planner, style: Style, budget: float, request: Request) -> Plan | None:
    most = min(request.max_neurons, _MOST_HINGES)
    steps = planner.cheapest(planner.styles(style, request.max_layers, early=True), budget)
    try:
        while next(steps).hinges <= most:
            pass
    except StopIteration as end:
        plan: Plan | None = end.value
        return plan if plan and plan.hinges <= most else None
    except OverflowError:
        pass
    return None


def _proven(
    planner: Planner, plan: Plan, target: Target, ranges: Ranges, request: Request
) -> Proven | None:
    """The plan's network, with its sums split until it meets the request or that gains nothing."""
    try:
        draft = emit(planner, plan, target, ranges, request.eps)
        if (layout := lay_out(draft.circuit, request)) is None:
            return None
        found = prove(draft, layout, target, ranges, request)
        for _ in range(_MOST_SPLITS):
            if found.meets(request.eps) or found.derivation.needed_limits:
                break
            sizes = [hi for _, hi in found.derivation.activations]
            layers, proof = gathered(found.network.layers, sizes, found.proof)
            network = replace(found.network, layers=layers)
            if network.depth == found.network.depth or not request.admits(network):
                break
            found = Proven(
                network, proof, derive(network, target, proof, ranges), request.tolerance
            )
    except (OverflowError, CheckFailed):
        return None
    return found
