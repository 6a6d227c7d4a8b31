"""Theorem 3's δ: how far a function of the L1 norm is from every line, on a thin shell."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from depthwidth.core.arguments import option, shown
from depthwidth.core.errors import InputError
from depthwidth.core.exact import exact_number
from depthwidth.core.printing import rounded_down, rounded_up
from depthwidth.core.rigor import (
    Interval,
    Rational,
    rational,
    working_precision,
)
from depthwidth.floors.decimals import figure_down, figure_up
from depthwidth.floors.l1_width import Shell, crossed_share, distance_from_lines
from depthwidth.target import Target
from depthwidth.target.box import Box
from depthwidth.target.distributions.norms import AffineNorm
from depthwidth.target.formula.graph import Formula
from depthwidth.target.formula.radial import radial_form

RATE = "Ω̃(min{1/ε, exp(Ω(d))})"

_LARGEST = 10**30
_STRICTLY_BELOW = 1 - Rational(1, 2**100)


@dataclass(frozen=True)
class ShellFloor:
    """The least MSE of a line against f on [radius, (1+shell)·radius] is in [delta, delta_upper].

    A positive `delta` is strictly below that MSE, as Theorem 3 requires.
    """

    radius: float
    shell: float
    delta: float
    delta_upper: float
    min_width: int | None = None
    """No narrower depth-2 ReLU network reaches `mse` under `distribution`. Proven."""
    distribution: str | None = None

    @property
    def mse(self) -> float:
        """The error that the theorem's width rate is about."""
        return figure_down(rational(self.delta) / 2)

    def summary(self) -> dict[str, Any]:
        return {
            "delta": self.delta,
            "delta_upper": self.delta_upper,
            "label": "proven",
            "mse": self.mse,
            "min_width": self.min_width,
            "distribution": self.distribution,
            "width_rate": RATE if self.delta else None,
            "width_rate_label": "asymptotic",
            "radius": self.radius,
            "shell": self.shell,
            "depth": 2,
        }

    def __str__(self) -> str:
        where = f"on L1 norms from r = {self.radius:.15g} to (1+ε)r, with ε = {self.shell:.15g}"
        if not self.delta:
            return (
                f"Proven: a line is within MSE {rounded_up(self.delta_upper)} of the function "
                f"{where}.\nTheorem 3 gives nothing here. Choose a shell in which it bends."
            )
        width = (
            "Write the formula with norm1(x) to get a number of neurons for its dimension."
            if self.min_width is None
            else f"Proven: under {self.distribution}, it needs width at least {self.min_width:,}."
        )
        return (
            f"Proven: every line has MSE above δ = {rounded_down(self.delta, 6)} {where}.\n"
            f"Asymptotic: under some distribution on that L1 ball, a depth-2 ReLU network needs "
            f"width {RATE} for MSE δ/2 = {rounded_down(self.mse, 6)}.\n{width}"
        )


@working_precision()
def l1_shell_floor(target: Target, *, radius: object, shell: object) -> ShellFloor:
    """δ for a function of norm1(x), or for a formula of one variable that stands for the norm."""
    start, thickness = _positive("radius", radius), _positive("shell", shell)
    if thickness >= Fraction(1, 2):
        raise InputError(
            f"Theorem 3 needs a shell thinner than 1/2, not {shell}. Try {option('shell', 0.1)}."
        )
    profile, scale = _profile(target, start, start * (1 + thickness))
    span = Interval(rational(scale * start), rational(scale * start * (1 + thickness)))

    least, most = distance_from_lines(profile, span)
    delta = figure_down(least * _STRICTLY_BELOW)
    greatest = figure_up(most)
    if math.isinf(greatest):
        raise InputError("δ is past the range of float64. Scale the formula down.")
    found = ShellFloor(float(start), float(thickness), delta, greatest)
    if target.inputs == 1 or not delta:
        return found
    rays = Shell(start, thickness, Rational(1), least, crossed_share(target.inputs, thickness))
    law = f"radial(p=1, min={start}, max={start * (1 + thickness)})"
    return replace(found, min_width=rays.least_width(rational(delta) / 2), distribution=law)


def _profile(target: Target, inner: Fraction, outer: Fraction) -> tuple[Formula, Fraction]:
    """A formula of one input that holds on these norms, and the multiple of the norm that it reads.

    The target's own graph lacks the branches that its box rules out, and the shell may leave it.
    """
    if target.outputs == 1:
        sides = ((inner if target.inputs == 1 else -outer, outer),) * target.inputs
        formula = target.graph_on(Box(target.formula.input_names, sides, sides))
        if target.inputs == 1:
            return formula, Fraction(1)
        form = radial_form(formula)
        if form and (scale := form.norm.ratio_to(AffineNorm.plain(1, target.inputs))):
            return form.profile, scale
    raise InputError(
        "Theorem 3 needs one function of the L1 norm of all the inputs. "
        "Write it with norm1, as relu(norm1(x) - 1)."
    )


def _positive(name: str, given: object) -> Fraction:
    """A float stands for the decimal that it prints as, so 0.1 is a tenth."""
    value = None if isinstance(given, bool) else exact_number(given)
    if value is not None and Fraction(1, _LARGEST) <= value <= _LARGEST:
        return value
    raise InputError(f"{option(name)} is {shown(given)}. Give a number from 1e-30 to 1e30.")
