"""erf and gelu."""

import numpy as np

from depthwidth.core.rigor import Ball, Interval, Rational, coefficients, make_series
from depthwidth.target.functions.exponential import EXP
from depthwidth.target.functions.record import (
    ONE,
    UNIT,
    ZERO,
    Function,
    Values,
    even,
    increasing,
    integrated,
    monotone,
)

# gelu falls from 0 to its only minimum, which lies in this interval, and rises from there on.
GELU_MINIMISER = Interval(Rational(-7517915246935645, 10**16), Rational(-7517915246935644, 10**16))


def _special(name: str, x: Values) -> Values:
    # Imported late: it would double the start-up time of formulas that do not need it.
    from scipy import special

    return np.asarray(getattr(special, name)(x))


def _bell_taylor(ball: Ball, rate: Rational, length: int) -> list[Ball]:
    """exp(-rate·(x+s)²)."""
    height = even(lambda x: (-(x * x) * rate).exp(), ball)
    exponent = make_series([Ball(0), -2 * ball * rate, Ball(-rate)], length)
    return coefficients(exponent.exp() * height, length)


def _erf_slope(interval: Interval) -> Interval:
    return EXP.range(-interval.squared()) * Interval.around(2 / Ball.pi().sqrt())


def _erf_taylor(ball: Ball, length: int) -> list[Ball]:
    scale = 2 / Ball.pi().sqrt()
    derivative = [term * scale for term in _bell_taylor(ball, ONE, length)]
    return integrated(monotone(Ball.erf, ball), derivative)


def _normal_cdf(x: Ball) -> Ball:
    return (-x / Ball(2).sqrt()).erfc() / 2


def _gelu_range(interval: Interval) -> Interval:
    ends = _gelu_near(Interval.point(interval.lo)).hull(_gelu_near(Interval.point(interval.hi)))
    if interval.lo <= GELU_MINIMISER.hi and GELU_MINIMISER.lo <= interval.hi:
        return ends.hull(_gelu_near(interval.meet(GELU_MINIMISER)))
    return ends


def _gelu_near(narrow: Interval) -> Interval:
    return narrow * increasing(_normal_cdf, narrow).meet(Interval(ZERO, ONE))


def _gelu_derivative(x: Ball) -> Ball:
    return _normal_cdf(x) + x * (-x * x / 2).exp() / (2 * Ball.pi()).sqrt()


def _gelu_slope(interval: Interval) -> Interval:
    """The second derivative is (2-x²) times the normal density, so the slope turns at ±√2."""
    root = Ball(2).sqrt()
    ball = _gelu_derivative(Ball(interval.lo)).union(_gelu_derivative(Ball(interval.hi)))
    for turn in (root, -root):
        if not (turn < interval.lo or turn > interval.hi):
            ball = ball.union(_gelu_derivative(turn))
    return Interval.around(ball)


def _gelu_taylor(ball: Ball, length: int) -> list[Ball]:
    scale = (2 * Ball.pi()).rsqrt()
    density = [term * scale for term in _bell_taylor(ball, Rational(1, 2), length)]
    cdf = make_series(integrated(monotone(_normal_cdf, ball), density), length)
    return coefficients(cdf * make_series([ball, Ball(1)], length), length)


ERF = Function(
    "erf",
    lambda x: _special("erf", x),
    range=lambda interval: increasing(Ball.erf, interval).meet(UNIT),
    slope=_erf_slope,
    taylor=_erf_taylor,
)
GELU = Function(
    "gelu",
    lambda x: x * _special("ndtr", x),
    range=_gelu_range,
    slope=_gelu_slope,
    taylor=_gelu_taylor,
)
