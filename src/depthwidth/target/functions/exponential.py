"""exp, log, and the smooth activations that are made of them."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial

import numpy as np

from depthwidth.core.rigor import Ball, Interval, Rational, coefficients, make_series
from depthwidth.target.functions.powers import power
from depthwidth.target.functions.record import (
    ONE,
    POSITIVE,
    UNIT,
    ZERO,
    Function,
    Values,
    even,
    increasing,
    integrated,
    monotone,
)

_HALF, _RECIPROCAL = Rational(1, 2), power(Fraction(-1))


def _nonnegative_range(at: Callable[[Ball], Ball], interval: Interval) -> Interval:
    ends = increasing(at, interval)
    return Interval(max(ends.lo, ZERO), ends.hi)


def _exp_taylor(ball: Ball, length: int) -> list[Ball]:
    terms = [ball.exp()]
    for k in range(1, length):
        terms.append(terms[-1] / k)
    return terms


def _log_taylor(ball: Ball, length: int) -> list[Ball] | None:
    derivative = _RECIPROCAL.taylor(ball, length) if ball > 0 else None
    return None if derivative is None else integrated(monotone(Ball.log, ball), derivative)


def _sech_squared(x: Ball) -> Ball:
    decay = (-2 * abs(x)).exp()
    return 4 * decay / ((1 + decay) * (1 + decay))


def _tanh_range(interval: Interval) -> Interval:
    return increasing(Ball.tanh, interval).meet(UNIT)


def _tanh_slope(interval: Interval) -> Interval:
    return -_tanh_range(interval).squared().shifted(-ONE)


def _tanh_taylor(ball: Ball, length: int) -> list[Ball]:
    """tanh(x+s) = t + sech²x·T/(1+t·T), with t = tanh x and T = tanh s: no term grows with x."""
    value = monotone(Ball.tanh, ball)
    growth = make_series([Ball(0), Ball(2)], length).exp()
    step = (growth - 1) / (growth + 1)
    return coefficients(step / (1 + step * value) * even(_sech_squared, ball) + value, length)


def _sigmoid(x: Ball) -> Ball:
    decay = (-abs(x)).exp()
    if x.contains(0):
        return (1 + (x / 2).tanh()) / 2
    return (1 if x > 0 else decay) / (1 + decay)


def _sigmoid_values(x: Values) -> Values:
    decay = np.exp(-np.abs(x))
    return np.asarray(np.where(x >= 0, 1.0, decay) / (1 + decay))


def _sigmoid_range(interval: Interval) -> Interval:
    return increasing(_sigmoid, interval).meet(Interval(ZERO, ONE))


def _sigmoid_taylor(ball: Ball, length: int) -> list[Ball]:
    terms = [term / (2 << k) for k, term in enumerate(_tanh_taylor(ball / 2, length))]
    return [monotone(_sigmoid, ball), *terms[1:]]


def _softplus(x: Ball) -> Ball:
    return x + (-x).exp().log1p() if x > 0 else x.exp().log1p()


_exp_range = partial(_nonnegative_range, Ball.exp)
EXP = Function(
    "exp",
    np.exp,
    range=_exp_range,
    slope=_exp_range,
    taylor=_exp_taylor,
    inverse="log",
    whole_derivatives=True,
    secant="exp(c) * exp_rest1(u - c)",
)
LOG = Function(
    "log",
    lambda x: np.log(np.where(x > 0, x, np.nan)),
    range=lambda interval: increasing(Ball.log, POSITIVE.require(interval)),
    slope=lambda interval: _RECIPROCAL.range(POSITIVE.require(interval)),
    taylor=_log_taylor,
    domain=POSITIVE,
    aliases=("ln",),
    inverse="exp",
    centre=ONE,
    whole_derivatives=True,
    secant="log_rest1(u / c) / c",
)
TANH = Function(
    "tanh",
    np.tanh,
    range=_tanh_range,
    slope=_tanh_slope,
    taylor=_tanh_taylor,
    whole_derivatives=True,
    secant="tanh_rest1(u - c) * (1 - tanh(u) * tanh(c))",
)
SIGMOID = Function(
    "sigmoid",
    _sigmoid_values,
    range=_sigmoid_range,
    slope=lambda interval: _tanh_slope(interval.scaled(_HALF)).scaled(_HALF * _HALF),
    taylor=_sigmoid_taylor,
    aliases=("expit",),
)
SOFTPLUS = Function(
    "softplus",
    lambda x: np.logaddexp(0.0, x),
    range=partial(_nonnegative_range, _softplus),
    slope=_sigmoid_range,
    taylor=lambda ball, length: integrated(
        monotone(_softplus, ball), _sigmoid_taylor(ball, length)
    ),
)
