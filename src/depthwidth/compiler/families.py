"""The alternatives that the search compares: a cut, a style of construction, and a depth."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from depthwidth.compiler.constructions.design import SquareKind, Style
from depthwidth.compiler.constructions.smooth import Smooth
from depthwidth.compiler.draft import Proven
from depthwidth.compiler.plan import Plan, Planner
from depthwidth.compiler.quotients import RULES
from depthwidth.compiler.request import Request

_MOST_LEVELS = {"sawtooth": 20, "halving": 34, "clamped": 34, "bits": 58}
_FEW_LEVELS = (1, 2, 3, 4, 5, 6, 8, 12)
_MANY_OPERATIONS = 40
# Rounding has not been seen to fall below this share of its estimate.
_LEAST_ROUNDING = 0.45

Layering = tuple[Style, ...]
"""For each operation, the family's style with the number of layers that the operation may use."""


@dataclass
class Family:
    """One cut in one style, with corrections to its estimates from the proofs that fell short."""

    planner: Planner
    style: Style
    request: Request
    rounding_factor: float = _LEAST_ROUNDING
    error_factor: float = 1.0

    def layerings(self, early: bool) -> Iterator[Layering]:
        """From the deepest that is allowed to the shallowest. Spare layers go early or late."""
        planner, path, most = self.planner, self.planner.longest_path, self.style.levels
        if len(planner.operations) > _MANY_OPERATIONS:
            extras = [path * (levels - 1) for levels in (*_FEW_LEVELS, most)]
        else:
            extras = [*growing(0, path * (most - 1)), path * (most - 1)]
        previous = None
        for extra in reversed(extras):
            layers = planner.least_layers + extra
            if layers <= self.request.max_layers or not extra:
                if (styles := planner.styles(self.style, layers, early)) != previous:
                    yield styles
                previous = styles

    def allowance(self, plan: Plan) -> float:
        """The largest estimated error at which the plan is worth sending to the checker."""
        rounding = self.rounding_factor * self.request.roundoff * plan.rounding
        return (self.request.eps - rounding) / self.error_factor

    def is_hopeless(self, plan: Plan) -> bool:
        """Whether the plan, and so every larger one, has too many neurons or too much rounding."""
        rounding = _LEAST_ROUNDING * self.request.roundoff * plan.rounding
        return plan.hinges > self.request.max_neurons or rounding > self.request.eps

    def correct(self, plan: Plan, error: float, missed: Proven) -> None:
        """Learn from a plan whose proven bound was too large, though `error` was estimated."""
        real = missed.real_bound - (missed.bound - missed.real_bound) / 8
        self.error_factor = max(1.0, real / error / 1.02) if error else 1.0
        rounding = missed.bound - min(missed.real_bound, 1.02 * self.error_factor * error)
        self.rounding_factor = rounding / (self.request.roundoff * plan.rounding or 1)


def styles_for(planner: Planner, request: Request) -> Iterator[Style]:
    """The styles that the request allows, without those that would make no difference."""
    is_plain = request.method == "auto" and request.prefer != "solver"
    if not is_plain and any(one.step["rule"] in RULES for one in planner.operations):
        return
    if request.method == "bits":
        yield Style(_MOST_LEVELS["bits"], "bits", "polynomial")
        return
    curves = [one.construction for one in planner.operations]
    choices = [curve for curve in curves if isinstance(curve, Smooth) and curve.has_choices]
    narrow = request.max_width is not None
    kinds: tuple[SquareKind, ...] = ("sawtooth", "halving") if narrow else ("sawtooth",)
    kinds = ("clamped",) if request.prefer == "solver" else kinds
    folds = (False, True) if any(curve.can_fold for curve in choices) else (False,)
    for squares, fold in product(kinds, folds):
        style = Style(_MOST_LEVELS[squares], squares, "spline", fold)
        yield style
        if choices:
            yield replace(style, curves="polynomial")
        if choices and squares == "sawtooth":
            # With depth to spare, a wide layer can be split instead.
            yield replace(style, curves="conic", width=request.max_depth and request.max_width)
        if choices and narrow:
            yield from (replace(style, square_share=share) for share in (0.3, 0.4, 0.5))


def growing(first: int, stop: int) -> Iterator[int]:
    """Every small number, and then steps of a fifth: 9, 10, 12, 14, 16, 19, …"""
    while first < stop:
        yield first
        first = max(first + 1, first * 6 // 5)
