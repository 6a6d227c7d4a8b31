"""Everything that the product knows about a function of one argument, in one record."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from depthwidth.core.rigor import Ball, Interval, Rational, lower, upper

Values = NDArray[np.float64]
ZERO, ONE = Rational(0), Rational(1)
UNIT = Interval(-ONE, ONE)


class OutsideDomain(ArithmeticError):
    """An interval may hold a point at which a function is undefined."""


@dataclass(frozen=True)
class Domain:
    """The arguments at which a function is defined: from `lo` to `hi`, except at the `holes`."""

    wording: str
    """Completes "Choose a box on which x stays ..."."""
    lo: Rational | None = None
    hi: Rational | None = None
    holes: tuple[Rational, ...] = ()
    poles: str | None = None
    """Completes "... where x crosses ...", if the function is defined on both sides of a pole."""

    def require(self, interval: Interval) -> Interval:
        """The same interval. Raises OutsideDomain if it passes an end or holds a hole."""
        ends = Interval.point(interval.lo), Interval.point(interval.hi)
        if any(map(self.excludes, ends)) or any(map(interval.holds, self.holes)):
            raise OutsideDomain
        return interval

    def excludes(self, interval: Interval) -> bool:
        """Whether the function is undefined at every point of the interval."""
        return (
            (self.lo is not None and interval.hi < self.lo)
            or (self.hi is not None and interval.lo > self.hi)
            or (interval.lo == interval.hi and interval.lo in self.holes)
        )


POSITIVE = Domain("above zero", lo=ZERO, holes=(ZERO,))


@dataclass(frozen=True, eq=False)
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
    domain: Domain | None = None
    """None if any real number will do."""
    aliases: tuple[str, ...] = ()
    left_slope: int | None = None
    """Set if the function is x above zero and left_slope·x below: -1 for abs, and 0 for relu."""
    is_flat_on: Callable[[Ball], bool] = lambda ball: False
    """Whether it is constant on a ball on which `taylor` has found it smooth."""
    continuous: bool = True
    inverse: str | None = None
    """The name of its inverse, if it rises strictly and that is defined on its values only."""
    centre: Rational = ZERO
    """Where limits expand it in a series."""
    whole_derivatives: bool = False
    """Whether all its derivatives at the centre are whole numbers."""
    secant: str | None = None
    """(f(u) - f(c))/(u - c), as a formula that is defined at u = c too."""
    at_right_angles: tuple[int, ...] = ()
    """Its values at 0, pi/2, pi and 3·pi/2, if it has the period 2·pi."""
    rest: "tuple[Function, int] | None" = None
    """The function and the order, if this is what is left of a Taylor series: see `limits.py`."""

    @property
    def kinks(self) -> tuple[Rational, ...]:
        return () if self.left_slope is None else (ZERO,)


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


def integrated(value: Ball, derivative: list[Ball]) -> list[Ball]:
    """A function's Taylor coefficients, from its value and as many of its derivative's."""
    return [value, *(term / k for k, term in enumerate(derivative[:-1], 1))]
