"""What the product needs to know about a function of one argument."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from depthwidth.core.rigor import Ball, Interval, Rational, lower, upper

Values = NDArray[np.float64]


class OutsideDomain(ArithmeticError):
    """An interval may hold a point at which a function is undefined."""


@dataclass(frozen=True)
class Function:
    name: str
    values: Callable[[Values], Values]
    """In float64, with NaN where undefined."""
    range: Callable[[Interval], Interval]
    """Holds every value on the interval. Raises OutsideDomain or OverflowError."""
    slope: Callable[[Interval], Interval]
    """Holds every difference quotient on the interval, across kinks too. Raises as `range` does."""
    taylor: Callable[[Ball, int], list[Ball] | None]
    """The first coefficients at every point of the ball; None unless provably smooth there."""
    domain: str | None = None
    """The condition on the argument, in words; None if any real number will do."""
    kinks: tuple[Rational, ...] = ()


def increasing(at: Callable[[Ball], Ball], interval: Interval) -> Interval:
    """The range of an increasing function, from its two ends."""
    first = at(Ball(interval.lo))
    last = first if interval.lo == interval.hi else at(Ball(interval.hi))
    return Interval(lower(first), upper(last))


def monotone(at: Callable[[Ball], Ball], ball: Ball) -> Ball:
    """The image of a ball under a monotone function, tight even if the ball is wide."""
    return at(ball.lower()).union(at(ball.upper())) if is_wide(ball) else at(ball)


def even(at: Callable[[Ball], Ball], ball: Ball) -> Ball:
    """The same for an even function that is monotone on each side of zero."""
    return at(ball.abs_lower()).union(at(ball.abs_upper())) if is_wide(ball) else at(ball)


def is_wide(ball: Ball) -> bool:
    return ball.rel_accuracy_bits() < 24
