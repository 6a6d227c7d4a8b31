"""Functions that are defined by a limit at one point: (exp(x) - 1)/x and its kin, and x·log(x).

The rest of order k of f is R(x) = (f(x) - Taylor's polynomial of degree k-1 at c)/(x - c)^k, where
c is the centre of f. It is as smooth as f. For sin and k = 1 it is sin(x)/x, and 1 at zero.
`docs/proofs/branches.md` proves the enclosures used here.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from depthwidth.core.rigor import (
    MAX_SERIES_LENGTH,
    Ball,
    Interval,
    Rational,
    coefficients,
    make_series,
    more_precision,
    working_precision,
)
from depthwidth.target.functions.exponential import LOG
from depthwidth.target.functions.powers import NONNEGATIVE
from depthwidth.target.functions.record import (
    ONE,
    ZERO,
    Function,
    OutsideDomain,
    Values,
    integrated,
    is_wide,
)

MAX_ORDER = 12
# Within this distance of the centre, floats sum the series, and the quotient would cancel.
_NEAR, _FLOAT_TERMS = 0.375, 44
_SMALLEST_STEP = Rational(1, 1 << 192)
_NARROW, _MOST_HALVINGS = Rational(1, 64), 9


@dataclass(frozen=True, eq=False)
class _Rest:
    base: Function
    order: int

    def values(self, x: Values) -> Values:
        head, tail = np.split(self._floats, [self.order])
        step = x - float(self.base.centre)
        near = np.abs(step) < _NEAR
        far = self.base.values(x) - np.polyval(head[::-1], step)
        far /= np.where(near, 1.0, step) ** self.order
        return np.where(near, np.polyval(tail[::-1], np.where(near, step, 0.0)), far)

    @cached_property
    def _floats(self) -> Values:
        with working_precision():
            return np.array(list(map(float, self._at_centre(self.order + _FLOAT_TERMS))))

    def _at_centre(self, length: int) -> list[Ball]:
        terms = self.base.taylor(Ball(self.base.centre), length)
        assert terms is not None
        return terms

    def taylor(self, ball: Ball, length: int) -> list[Ball] | None:
        step = ball - self.base.centre
        averaged = self._averaged(ball, length + 1)
        if step.contains(0) or abs(step) < _SMALLEST_STEP:
            return averaged and averaged[:length]
        divided = self._divided(ball, length)
        if not (averaged and divided):
            return divided or (averaged and averaged[:length])
        found = list(map(Ball.intersection, divided, averaged))
        if not (is_wide(found[-1]) or abs(step) < 1) or ball.is_exact():
            return found
        # Dividing magnifies the width of the ball. The mean value theorem does not.
        spread = Ball(0, ball.rad())
        return [
            found[m].intersection(term + (m + 1) * averaged[m + 1] * spread)
            for m, term in enumerate(self._divided(ball.mid(), length) or found)
        ]

    def _averaged(self, ball: Ball, length: int) -> list[Ball] | None:
        """Coefficient m is a mean of coefficient order + m of f, between the centre and x."""
        if self.order + length > MAX_SERIES_LENGTH:
            return None
        terms = self.base.taylor(ball.union(Ball(self.base.centre)), self.order + length)
        return terms[self.order :] if terms and all(term.is_finite() for term in terms) else None

    def _divided(self, ball: Ball, length: int) -> list[Ball] | None:
        """By the definition, with enough more bits to make up for what cancels."""
        nearest = float((ball - self.base.centre).abs_lower())
        lost = (self.order + length) * max(0, -math.frexp(nearest)[1])
        with more_precision(lost + 16):
            terms = self.base.taylor(ball, length)
            if terms is None or not all(term.is_finite() for term in terms):
                return None
            rest = make_series(terms, length)
            step = make_series([ball - self.base.centre, Ball(1)], length)
            for term in self._at_centre(self.order):
                rest = (rest - term) / step
            found = coefficients(rest, length)
        return found if all(term.is_finite() for term in found) else None

    def range(self, interval: Interval, halvings: int = 0) -> Interval:
        if interval.lo == interval.hi:
            return self._at(interval.lo)
        self.base.range(interval)
        terms = self.taylor(interval.ball(), 2)
        if terms and not terms[1].contains(0):
            return self._at(interval.lo).hull(self._at(interval.hi))
        if interval.radius > _NARROW and halvings < _MOST_HALVINGS:
            left, right = (self.range(half, halvings + 1) for half in interval.halves())
            return left.hull(right)
        if not terms:
            return self._quotient(interval)
        reach = Interval.around(terms[1]).magnitude * interval.radius
        return self._at(interval.middle).widened(reach).meet(Interval.around(terms[0]))

    def _at(self, point: Rational) -> Interval:
        if point == self.base.centre and self.base.whole_derivatives:
            scale = math.factorial(self.order)
            derivative = (self._at_centre(self.order + 1)[-1] * scale).unique_fmpz()
            if derivative is not None:
                return Interval.point(Rational(derivative, scale))
        terms = self.taylor(Ball(point), 1)
        return Interval.around(terms[0]) if terms else self._quotient(Interval.point(point))

    def _quotient(self, interval: Interval) -> Interval:
        """By the definition in interval arithmetic, for where f has no series, as asin at 1."""
        step, rest = interval.shifted(-self.base.centre), self.base.range(interval)
        if step.holds(ZERO):
            raise OutsideDomain
        for term in self._at_centre(self.order):
            rest = (rest - Interval.around(term)) * Interval(1 / step.hi, 1 / step.lo)
        return rest

    def slope(self, interval: Interval) -> Interval:
        if (terms := self.taylor(interval.ball(), 2)) is None:
            raise OutsideDomain
        return Interval.around(terms[1])


@lru_cache(maxsize=256)
def rest_of(function: Function) -> Function | None:
    """The record of (f(x) - f(c))/(x - c), with c the centre of f. None unless f is smooth at c."""
    base, order = function.rest or (function, 0)
    with working_precision():
        if order >= MAX_ORDER or not base.continuous or not base.taylor(Ball(base.centre), 1):
            return None
    rest = _Rest(base, order + 1)
    return Function(
        f"{base.name}_rest{rest.order}",
        rest.values,
        lru_cache(maxsize=1024)(working_precision()(rest.range)),
        rest.slope,
        rest.taylor,
        base.domain,
        centre=base.centre,
        rest=(base, rest.order),
    )


def _xlogx_range(interval: Interval) -> Interval:
    """It falls from 0 to -1/e at 1/e, and rises from there on."""
    NONNEGATIVE.require(interval)
    first, last = (
        LOG.range(Interval.point(end)).scaled(end) if end != 0 else Interval.point(ZERO)
        for end in (interval.lo, interval.hi)
    )
    ends, turn = first.hull(last), Interval.around(Ball(-1).exp())
    return ends.hull(-turn) if interval.lo <= turn.hi and turn.lo <= interval.hi else ends


def _xlogx_taylor(ball: Ball, length: int) -> list[Ball] | None:
    terms = LOG.taylor(ball, length)
    return terms and integrated(ball * terms[0], [terms[0] + 1, *terms[1:]])


XLOGX = Function(
    "xlogx",
    lambda x: x * np.log(np.where(x == 0, 1.0, x)),
    _xlogx_range,
    lambda interval: LOG.range(interval).shifted(ONE),
    _xlogx_taylor,
    NONNEGATIVE,
)
