"""What no depth-2 network can do for a function of a norm under a radial distribution."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.printing import rounded_down
from depthwidth.core.rigor import Ball, Rational, float_down, lower, rational, working_precision
from depthwidth.floors.decimals import figure_down, most_meant_by
from depthwidth.floors.l1_width import best_shell
from depthwidth.floors.radial.bound import Expansion, expand_profile
from depthwidth.floors.radial.off_centre import past_the_hole
from depthwidth.floors.radial.search import choose_weight
from depthwidth.target import Target
from depthwidth.target.distributions.radial_laws import BesselSquared, LevelLaw, level_law
from depthwidth.target.formula.evaluate import evaluate
from depthwidth.target.formula.radial import RadialForm, radial_form

MAX_WIDTH = 10**300
_LARGEST_SCALE = 10**80
_HOLE = "In the plane the proof needs mass around the centre, which this law lacks: try min=0."
_NOTHING = (
    "The proof finds nothing at this size. It is strongest in high dimension, for a profile that "
    "jumps or bends where the distribution has mass."
)
_FIRST_ZERO = " Under eldan_shamir() it sees only the norms below the density's first zero."


@dataclass(frozen=True)
class RadialFloor:
    """Every depth-2 network of at most `width` neurons has an MSE of at least `floor`.

    It holds for any weights. The method `ridge` covers any activation that is bounded on bounded
    intervals, and `rays`, for the L1 norm, covers ReLU.
    """

    width: int
    floor: float
    rmse_floor: float
    dimension: int
    distribution: str
    eps: float | None = None
    """The MSE that was asked for, if any."""
    min_width: int | None = None
    """No narrower network reaches `eps`. Zero means that nothing rules out an affine map."""
    proof: dict[str, float] | None = None
    """The weight that the proof used, rounded."""
    note: str | None = None
    method: str = "ridge"

    def summary(self) -> dict[str, Any]:
        asked = {"hidden": [self.width]}
        return {
            **(asked if self.eps is None else {"eps": self.eps, "min_width": self.min_width}),
            "floor": self.floor,
            "rmse_floor": self.rmse_floor,
            "norm": "mse",
            "depth": 2,
            "label": "proven",
            "method": self.method,
            "dimension": self.dimension,
            "distribution": self.distribution,
            "proof": self.proof,
            "note": self.note,
        }

    def __str__(self) -> str:
        setting = f"under {self.distribution} in {self.dimension} dimensions"
        if self.min_width is None:
            claim = (
                f"Proven: every depth-2 network of width {width_text(self.width)} has MSE at "
                f"least {rounded_down(self.floor)} (RMSE at least {rounded_down(self.rmse_floor)})"
            )
        else:
            claim = (
                "Proven: a depth-2 network needs a width of at least "
                f"{width_text(self.min_width)} for MSE {self.eps}"
            )
        scope = " and activation" if self.method == "ridge" else ", if its activation is ReLU"
        lines = [claim, f"{setting}, whatever its weights{scope}.", self.note]
        return "\n".join(filter(None, lines))


@working_precision()
def radial_floor(
    target: Target,
    *,
    hidden: tuple[int, ...] | None = None,
    eps: float | None = None,
    depth: int | None = None,
    norm: str = "mse",
) -> RadialFloor:
    """The MSE floor for `hidden=(width,)`, or the width that an MSE of `eps` needs."""
    _check_request(hidden, depth, norm)
    form, whole_law = _radial_problem(target)
    if form.norm.order == 1:
        return _l1_floor(target, form, whole_law, hidden[0] if hidden else 0, eps)
    form, law = past_the_hole(form, whole_law)
    minorants = law.minorants()
    setting = target.inputs, str(target.distribution)
    width = int(hidden[0]) if hidden else 0
    if not minorants:
        return RadialFloor(width, 0.0, 0.0, *setting, eps, None if eps is None else 0, note=_HOLE)

    def expansion_for(size: int) -> Expansion:
        estimate, weight = choose_weight(form, law, minorants, size)
        return expand_profile(form, minorants, weight, min(estimate, eps or math.inf))

    expansion = expansion_for(max(width, 1))
    if eps is not None:
        # The best weight depends on the width, so search again at the first answer.
        first = _widest_excluded(expansion, eps)
        second = expansion_for(first) if first else expansion
        width, expansion = max(
            (first, expansion), (_widest_excluded(second, eps), second), key=lambda pair: pair[0]
        )
        width, floor = _proven_width(expansion, width, eps)
        min_width = width + 1 if floor > most_meant_by(eps) else 0
    else:
        floor, min_width = expansion.floor(width), None
    weight = expansion.weight
    proof = {
        "level": float_down(weight.top),
        "exponent": float_down(weight.exponent),
        "density_share": figure_down(expansion.share),
        "terms": len(expansion.squares),
    }
    note = None if floor > 0 else _NOTHING + (_FIRST_ZERO if isinstance(law, BesselSquared) else "")
    rmse = figure_down(lower(Ball(floor).sqrt()))
    return RadialFloor(width, figure_down(floor), rmse, *setting, eps, min_width, proof, note)


def _l1_floor(
    target: Target, form: RadialForm, law: LevelLaw, width: int, eps: float | None
) -> RadialFloor:
    found = best_shell(form.profile, law, width, eps)
    min_width = None
    if eps is not None:
        min_width = found.least_width(most_meant_by(eps))
        width = max(min_width - 1, 0)
    floor = found.floor(width)
    rmse = figure_down(lower(Ball(floor).sqrt()))
    setting = target.inputs, str(target.distribution), eps, min_width
    note = None if floor > 0 else _NOTHING
    return RadialFloor(width, figure_down(floor), rmse, *setting, found.summary(), note, "rays")


def _proven_width(expansion: Expansion, width: int, eps: float) -> tuple[int, Rational]:
    """The guessed width or a smaller one whose floor exceeds `eps`, or else 0; and that floor."""
    for margin in (1e-5, 1e-3, 1e-1, math.inf):
        if width and (floor := expansion.floor(width)) > most_meant_by(eps):
            return width, floor
        width = _widest_excluded(expansion, eps * (1 + margin)) if width else 0
    return 0, expansion.floor(0)


def _widest_excluded(expansion: Expansion, eps: float) -> int:
    """A guess, good to five digits, of the greatest width whose floor exceeds `eps`."""
    low, high = 0, MAX_WIDTH
    while high - low > 1 + low // 10**5:
        middle = max(math.isqrt(low * high), low + 1)
        low, high = (middle, high) if expansion.estimated_floor(middle) > eps else (low, middle)
    return low


def _check_request(hidden: tuple[int, ...] | None, depth: int | None, norm: str) -> None:
    if norm != "mse":
        raise InputError(
            f"Under a distribution the floor is a mean squared error, not {norm!r}. Use "
            f"{option('norm', 'mse')}: its RMSE is a floor for the largest error too."
        )
    if depth not in (None, 2) or (hidden is not None and len(hidden) != 1):
        raise InputError(
            "Under a distribution, a floor is known only for depth 2. Give one hidden layer, as "
            f"{option('hidden', (800,))} or {option('depth', 2)}. To see what depth 3 achieves, "
            f"use build with {option('mse')}."
        )
    if hidden is not None and not 1 <= hidden[0] <= MAX_WIDTH:
        raise InputError("The width is out of range. Give one from 1 to 1e300.")


def _radial_problem(target: Target) -> tuple[RadialForm, LevelLaw]:
    if target.distribution is None or target.outputs != 1:
        raise InputError(
            "This floor needs one formula, and one distribution for all its inputs. "
            f"Give norm2(x) <= 1, say, with {option('dist', {'x[100]': 'radial(p=2, max=2)'})}."
        )
    if target.inputs == 1:
        raise InputError(
            "With one input, one ridge function is any function, so this floor is zero. "
            f"Give the input a {option('box')} for the floor from curvature."
        )
    form = radial_form(target.formula)
    if form is None:
        raise InputError(
            "Under a distribution, a floor is known only for a function of one norm, such as "
            f"norm2(A @ x + b) <= 1. Give a {option('box')} for the floor from curvature."
        )
    law = level_law(target.distribution, form.norm)
    if not 1 / _LARGEST_SCALE < law.scale < _LARGEST_SCALE:
        raise InputError("The norm's scale is past the limits 1e-40 and 1e40. Rescale the formula.")
    levels = law.sample(np.random.default_rng(0), 4000)
    if np.isnan(evaluate(form.profile, levels[:, None])).any():
        raise InputError(
            f"The formula is undefined at some norms that {target.distribution} gives. "
            "Narrow the distribution, or guard the formula with relu or max."
        )
    return form, law


def width_text(width: int) -> str:
    """In full, or rounded down if it is long."""
    return f"{width:,}" if width < 10**10 else rounded_down(float_down(rational(width)))
