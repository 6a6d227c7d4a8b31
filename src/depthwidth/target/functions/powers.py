"""Rational powers, which include division and the square root. Zero to the power zero is 1."""

from dataclasses import replace
from fractions import Fraction
from functools import lru_cache, partial

import numpy as np

from depthwidth.core.rigor import Ball, Interval, Rational, lower, rational, upper
from depthwidth.target.functions.record import (
    ONE,
    POSITIVE,
    ZERO,
    Domain,
    Function,
    OutsideDomain,
    Values,
    is_wide,
)

_LONGEST_EXACT_BITS = 4096
_NONZERO = Domain("away from zero", holes=(ZERO,), poles="zero")
NONNEGATIVE = Domain("at least zero", lo=ZERO)


@lru_cache(maxsize=1024)
def power(exponent: Fraction) -> Function:
    """The record of x^exponent."""
    if exponent.denominator == 1:
        domain = _NONZERO if exponent < 0 else None
    else:
        domain = POSITIVE if exponent < 0 else NONNEGATIVE
    return Function(
        f"x^({exponent})",
        partial(_values, exponent),
        partial(_range, exponent),
        partial(_slope, exponent),
        partial(_taylor, exponent),
        domain,
    )


def exact_root(value: Rational, degree: int) -> Rational | None:
    """The root of a number that is not negative, or None if it is irrational."""
    if degree > value.height_bits():
        return value if value == 0 or value == 1 else None
    root = Rational(value.p.root(degree), value.q.root(degree))
    return root if root**degree == value else None


def _values(exponent: Fraction, base: Values) -> Values:
    if exponent == 0:
        return np.where(np.isnan(base), np.nan, 1.0)
    result = base ** float(exponent)
    return np.where(base == 0, np.nan, result) if exponent < 0 else result


def _range(exponent: Fraction, base: Interval) -> Interval:
    numerator, denominator = exponent.as_integer_ratio()
    if numerator == 0:
        return Interval(ONE, ONE)
    if (denominator > 1 and base.lo < 0) or (numerator < 0 and base.lo <= 0 <= base.hi):
        raise OutsideDomain
    if denominator == 1 and numerator % 2 == 0:
        base = Interval(max(base.lo, -base.hi, ZERO), base.magnitude)
    first_lo, first_hi = _power_of_point(base.lo, numerator, denominator)
    last_lo, last_hi = _power_of_point(base.hi, numerator, denominator)
    return Interval(first_lo, last_hi) if numerator > 0 else Interval(last_lo, first_hi)


def _slope(exponent: Fraction, base: Interval) -> Interval:
    if exponent == 0 or (exponent > 0 and base.lo == base.hi == 0):
        return Interval(ZERO, ZERO)
    return _range(exponent - 1, base).scaled(rational(exponent))


def _taylor(exponent: Fraction, base: Ball, length: int) -> list[Ball] | None:
    """Term k is binomial(exponent, k)·base^(exponent-k), each taken at the ends of a wide ball."""
    numerator, denominator = exponent.as_integer_ratio()
    polynomial = denominator == 1 and numerator >= 0
    if not (polynomial or base > 0 or (denominator == 1 and base < 0)):
        return None
    count = min(length, numerator + 1) if polynomial else length
    if is_wide(base):
        first = _falling_powers(base.lower(), numerator, denominator, count)
        last = _falling_powers(base.upper(), numerator, denominator, count)
        powers = [one.union(other) for one, other in zip(first, last, strict=True)]
        if base.contains(0):
            for k in range(numerator % 2, min(count, numerator), 2):
                powers[k] = powers[k].union(Ball(0))
    else:
        powers = _falling_powers(base, numerator, denominator, count)
    binomial = ONE
    for k in range(1, count):
        binomial *= Rational(numerator - (k - 1) * denominator, k * denominator)
        powers[k] *= binomial
    return powers + [Ball(0)] * (length - count)


def _falling_powers(base: Ball, numerator: int, denominator: int, count: int) -> list[Ball]:
    powers = [_ball_power(base, numerator - (count - 1) * denominator, denominator)]
    for _ in range(count - 1):
        powers.append(powers[-1] * base)
    return powers[::-1]


def _ball_power(base: Ball, numerator: int, denominator: int) -> Ball:
    if numerator == 0:
        return Ball(1)
    return base**numerator if denominator == 1 else base ** Rational(numerator, denominator)


def _power_of_point(base: Rational, numerator: int, denominator: int) -> tuple[Rational, Rational]:
    """Bounds on one power, equal where it is a rational of modest length."""
    if base == 0 or base == 1:
        return base, base
    if base.height_bits() * abs(numerator) <= _LONGEST_EXACT_BITS:
        root = base if denominator == 1 else exact_root(base, denominator)
        if root is not None:
            return (exact := root**numerator), exact
    ball = _ball_power(Ball(base), numerator, denominator)
    return (max(lower(ball), ZERO) if base > 0 else lower(ball)), upper(ball)


CUT = replace(
    power(Fraction(-1)),
    name="atan2_scale",
    domain=Domain("above zero: atan2(y, x) jumps where y = 0 and x <= 0", holes=(ZERO,)),
)
"""1/u, for the u = hypot(x, y) + x that is zero exactly on the cut of atan2."""
