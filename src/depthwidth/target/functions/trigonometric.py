"""sin, cos, tan and atan."""

from fractions import Fraction

import numpy as np

from depthwidth.core.rigor import Ball, Interval, Rational, coefficients, lower, make_series, upper
from depthwidth.target.functions.powers import power_range
from depthwidth.target.functions.record import Function, OutsideDomain, even, increasing, monotone

_ONE = Rational(1)


def _quarter_turns(interval: Interval) -> range:
    """Every integer k for which k·π/2 may lie in the interval, up to one full turn of them."""
    quarter = Ball.pi() / 2
    first = int(lower(Ball(interval.lo) / quarter).ceil())
    last = int(upper(Ball(interval.hi) / quarter).floor())
    return range(first, min(last, first + 3) + 1)


def _wave_range(interval: Interval, crest: int) -> Interval:
    """The range of cos if `crest` is 0, and of sin if it is 1."""
    at = Ball.sin if crest else Ball.cos
    ends = Interval.around(at(Ball(interval.lo)))
    phases = set()
    if interval.lo != interval.hi:
        ends = ends.hull(Interval.around(at(Ball(interval.hi))))
        phases = {(turn - crest) % 4 for turn in _quarter_turns(interval)}
    return Interval(
        -_ONE if 2 in phases else max(ends.lo, -_ONE), _ONE if 0 in phases else min(ends.hi, _ONE)
    )


def _wave_taylor(ball: Ball, length: int, crest: int) -> list[Ball]:
    sine, cosine = ball.sin_cos()
    derivatives = cosine, -sine, -cosine, sine
    terms, factorial = [], 1
    for k in range(length):
        terms.append(derivatives[(k - crest) % 4] / factorial)
        factorial *= k + 1
    return terms


def _tan_range(interval: Interval) -> Interval:
    if any(turn % 2 for turn in _quarter_turns(interval)):
        raise OutsideDomain
    return increasing(Ball.tan, interval)


def _tan_taylor(ball: Ball, length: int) -> list[Ball] | None:
    """tan(x+s) = t + (1+t²)·T/(1-t·T), with t = tan x and T = tan s."""
    if ball.cos().contains(0):
        return None
    value = monotone(Ball.tan, ball)
    step = make_series([Ball(0), Ball(1)], length).tan()
    secant_squared = even(lambda t: 1 + t * t, value)
    return coefficients(step / (1 - step * value) * secant_squared + value, length)


def _atan_taylor(ball: Ball, length: int) -> list[Ball]:
    """Term k is -(-r)^k·sin(k·θ)/k, with r = 1/√(1+x²) and θ = π/2 - atan x."""
    value = monotone(Ball.atan, ball)
    angle = Ball.pi() / 2 - value
    terms = [value, even(lambda x: 1 / (1 + x * x), ball)]
    near, far = ((1 + x * x).rsqrt() for x in (ball.abs_lower(), ball.abs_upper()))
    for k in range(2, length):
        terms.append((near**k).union(far**k) * (k * angle).sin() / (k if k % 2 else -k))
    return terms[:length]


SIN = Function(
    "sin",
    np.sin,
    range=lambda interval: _wave_range(interval, 1),
    slope=lambda interval: _wave_range(interval, 0),
    taylor=lambda ball, length: _wave_taylor(ball, length, 1),
)
COS = Function(
    "cos",
    np.cos,
    range=lambda interval: _wave_range(interval, 0),
    slope=lambda interval: -_wave_range(interval, 1),
    taylor=lambda ball, length: _wave_taylor(ball, length, 0),
)
TAN = Function(
    "tan",
    np.tan,
    range=_tan_range,
    slope=lambda interval: _tan_range(interval).squared().shifted(_ONE),
    taylor=_tan_taylor,
    domain="away from the odd multiples of pi/2",
)
ATAN = Function(
    "atan",
    np.arctan,
    range=lambda interval: increasing(Ball.atan, interval),
    slope=lambda interval: power_range(interval.squared().shifted(_ONE), Fraction(-1)),
    taylor=_atan_taylor,
)
