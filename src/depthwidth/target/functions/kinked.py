"""abs and relu, which are two rays that meet at zero, and the steps of floor and comparisons."""

from collections.abc import Callable
from functools import cache

import numpy as np

from depthwidth.core.rigor import Ball, Interval, Rational
from depthwidth.target.functions.record import ONE, ZERO, Function, OutsideDomain, Values


def _rays(name: str, values: Callable[[Values], Values], left: int, *aliases: str) -> Function:
    """The function of slope `left`, which is at most 0, below zero and of slope 1 above it."""

    def value_range(interval: Interval) -> Interval:
        lo, hi = interval.lo, interval.hi
        return Interval(max(lo, left * hi, ZERO), max(hi, left * lo, ZERO))

    def slope(interval: Interval) -> Interval:
        if interval.lo >= 0:
            return Interval(ONE, ONE)
        return Interval(Rational(left), Rational(left) if interval.hi <= 0 else ONE)

    def taylor(ball: Ball, length: int) -> list[Ball] | None:
        if ball.contains(0):
            return None
        rate = Ball(1 if ball > 0 else left)
        return [ball * rate, rate, *[Ball(0)] * length][:length]

    return Function(
        name,
        values,
        value_range,
        slope,
        taylor,
        None,
        aliases,
        left,
        lambda ball: left == 0 and ball < 0,
    )


ABS = _rays("abs", np.abs, -1, "fabs", "absolute", "Abs")
RELU = _rays("relu", lambda x: np.maximum(x, 0.0), 0, "ReLU")


@cache
def step(strict: bool) -> Function:
    """1 below zero and 0 above it. At zero it is 0 if `strict`, and else 1."""

    def value_range(interval: Interval) -> Interval:
        ends = interval.hi, interval.lo
        return Interval(*(ONE if end < 0 or (end == 0 and not strict) else ZERO for end in ends))

    return _steps("step", lambda x: np.heaviside(-x, float(not strict)), value_range)


def _steps(
    name: str, values: Callable[[Values], Values], value_range: Callable[[Interval], Interval]
) -> Function:
    """A monotone function that is constant between its jumps."""

    def slope(interval: Interval) -> Interval:
        if value_range(interval).radius != 0:
            raise OutsideDomain
        return Interval(ZERO, ZERO)

    def taylor(ball: Ball, length: int) -> list[Ball] | None:
        reach = Interval.around(ball)
        found = value_range(reach.widened(reach.magnitude / 2**200 + Rational(1, 1 << 4096)))
        return None if found.radius != 0 else [Ball(found.lo), *[Ball(0)] * (length - 1)]

    return Function(
        name, values, value_range, slope, taylor, is_flat_on=lambda ball: True, continuous=False
    )


FLOOR = _steps(
    "floor", np.floor, lambda x: Interval(Rational(x.lo.floor()), Rational(x.hi.floor()))
)
