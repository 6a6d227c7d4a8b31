"""Floats and decimals stand for each other, and a proven figure must hold when read as either."""

import math
from fractions import Fraction

from depthwidth.core.rigor import Rational, float_down, rational


def figure_down(value: Rational) -> float:
    """A float that is at most `value`, and so is the decimal that JSON writes for it."""
    figure = float_down(value)
    if math.isfinite(figure) and rational(Fraction(repr(figure))) > value:
        return math.nextafter(figure, -math.inf)
    return figure


def figure_up(value: Rational) -> float:
    return 0.0 - figure_down(-value)


def most_meant_by(number: float) -> Rational:
    """At least every decimal or fraction that rounds to this float."""
    return rational(number) + rational(math.ulp(number)) / 2
