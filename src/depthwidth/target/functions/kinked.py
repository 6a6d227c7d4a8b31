"""abs and relu: two rays that meet at zero."""

from collections.abc import Callable

import numpy as np

from depthwidth.core.rigor import Ball, Interval, Rational
from depthwidth.target.functions.record import Function, Values

_ZERO, _ONE = Rational(0), Rational(1)


def _rays(name: str, values: Callable[[Values], Values], left: Rational) -> Function:
    """The function of slope `left`, which is at most 0, below zero and of slope 1 above it."""

    def value_range(interval: Interval) -> Interval:
        lo, hi = interval.lo, interval.hi
        return Interval(max(lo, left * hi, _ZERO), max(hi, left * lo, _ZERO))

    def slope(interval: Interval) -> Interval:
        if interval.lo >= 0:
            return Interval(_ONE, _ONE)
        return Interval(left, left if interval.hi <= 0 else _ONE)

    def taylor(ball: Ball, length: int) -> list[Ball] | None:
        if ball.contains(0):
            return None
        rate = Ball(_ONE if ball > 0 else left)
        return [ball * rate, rate, *[Ball(0)] * length][:length]

    return Function(name, values, value_range, slope, taylor, kinks=(_ZERO,))


ABS = _rays("abs", np.abs, -_ONE)
RELU = _rays("relu", lambda x: np.maximum(x, 0.0), _ZERO)
