"""sin, cos, tan and atan."""

import math
from fractions import Fraction
from functools import partial

import numpy as np

from depthwidth.core.rigor import Ball, Interval, coefficients, lower, make_series, upper
from depthwidth.target.functions.powers import power
from depthwidth.target.functions.record import (
    ONE,
    Domain,
    Function,
    OutsideDomain,
    even,
    increasing,
    monotone,
)


def _quarter_turns(interval: Interval) -> range:
    """Every integer k for which k·π/2 may lie in the interval, up to one full turn of them."""
    quarter = Ball.pi() / 2
    first = int(lower(Ball(interval.lo) / quarter).ceil())
    last = int(upper(Ball(interval.hi) / quarter).floor())
    return range(first, min(last, first + 3) + 1)


def _wave_range(crest: int, interval: Interval) -> Interval:
    """The range of cos if `crest` is 0, and of sin if it is 1."""
    at = Ball.sin if crest else Ball.cos
    ends = Interval.around(at(Ball(interval.lo)))
    phases = set()
    if interval.lo != interval.hi:
        ends = ends.hull(Interval.around(at(Ball(interval.hi))))
        phases = {(turn - crest) % 4 for turn in _quarter_turns(interval)}
    return Interval(
        -ONE if 2 in phases else max(ends.lo, -ONE), ONE if 0 in phases else min(ends.hi, ONE)
    )


def _wave_taylor(crest: int, ball: Ball, length: int) -> list[Ball]:
    sine, cosine = ball.sin_cos()
    derivatives = cosine, -sine, -cosine, sine
    return [derivatives[(k - crest) % 4] / math.factorial(k) for k in range(length)]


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


_sin_range, _cos_range = partial(_wave_range, 1), partial(_wave_range, 0)
SIN = Function(
    "sin",
    np.sin,
    _sin_range,
    _cos_range,
    partial(_wave_taylor, 1),
    whole_derivatives=True,
    secant="cos((u + c)/2) * sin_rest1((u - c)/2)",
    at_right_angles=(0, 1, 0, -1),
)
COS = Function(
    "cos",
    np.cos,
    _cos_range,
    lambda x: -_sin_range(x),
    partial(_wave_taylor, 0),
    whole_derivatives=True,
    secant="-sin((u + c)/2) * sin_rest1((u - c)/2)",
    at_right_angles=(1, 0, -1, 0),
)
TAN = Function(
    "tan",
    np.tan,
    range=_tan_range,
    slope=lambda interval: _tan_range(interval).squared().shifted(ONE),
    taylor=_tan_taylor,
    domain=Domain("away from the odd multiples of pi/2", poles="an odd multiple of pi/2"),
    whole_derivatives=True,
    secant="sin_rest1(u - c) / (cos(u) * cos(c))",
)
ATAN = Function(
    "atan",
    np.arctan,
    range=lambda interval: increasing(Ball.atan, interval),
    slope=lambda interval: power(Fraction(-1)).range(interval.squared().shifted(ONE)),
    taylor=_atan_taylor,
    aliases=("arctan",),
    whole_derivatives=True,
)
