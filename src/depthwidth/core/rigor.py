"""Exact rationals, balls and intervals. The only module that imports python-flint.

Balls that overlap compare false both ways, so never pass them to `max` or `min`: take their exact
ends with `lower` and `upper` first.
"""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from fractions import Fraction

from flint import arb as Ball
from flint import arb_poly as BallPolynomial
from flint import arb_series as Series
from flint import ctx
from flint import fmpq as Rational
from flint import fmpq_poly as Polynomial
from flint import fmpz_mat as IntegerMatrix
from flint import nmod_mat as ModularMatrix

__all__ = [
    "Ball",
    "BallPolynomial",
    "IntegerMatrix",
    "ModularMatrix",
    "Polynomial",
    "Rational",
    "Series",
]

PRECISION_BITS = 128
MAX_SERIES_LENGTH = 64
# Exact ends beyond 2^±4096 would be integers of unbounded size.
_MAX_EXPONENT = 4096
_CONTEXT_LOCK = threading.RLock()


@contextmanager
def working_precision(bits: int = PRECISION_BITS) -> Iterator[None]:
    """Set flint's precision and series length, which all threads share. Also a decorator."""
    with _CONTEXT_LOCK:
        previous = ctx.prec, ctx.cap
        ctx.prec, ctx.cap = bits, MAX_SERIES_LENGTH
        try:
            yield
        finally:
            ctx.prec, ctx.cap = previous


def more_precision(bits: int) -> AbstractContextManager[None]:
    """`working_precision`, with this many bits more than are in use."""
    return working_precision(ctx.prec + bits)


def rational(value: int | float | Fraction | Rational) -> Rational:
    """The exact value of a finite number; a float means its binary value."""
    if isinstance(value, Rational):
        return value
    return Rational(*value.as_integer_ratio())


def to_fraction(value: Rational) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def upper(ball: Ball) -> Rational:
    """An exact number that is at least every point of the ball. OverflowError if there is none."""
    if not ball.is_finite():
        raise OverflowError("the ball is not finite")
    mantissa, exponent = ball.upper().man_exp()
    size = int(exponent) + mantissa.bit_length()
    if size > _MAX_EXPONENT:
        raise OverflowError("the ball is too large")
    if size < -_MAX_EXPONENT:
        return Rational(int(mantissa > 0), 1 << _MAX_EXPONENT)
    shift = int(exponent)
    return Rational(mantissa << shift) if shift >= 0 else Rational(mantissa, 1 << -shift)


def lower(ball: Ball) -> Rational:
    """An exact number that is at most every point of the ball."""
    return -upper(-ball)


def float_up(value: Rational) -> float:
    """The least float that is at least `value`; infinity past the float range."""
    try:
        nearest = int(value.p) / int(value.q)
    except OverflowError:
        return math.inf if value > 0 else -math.nextafter(math.inf, 0)
    return nearest if rational(nearest) >= value else math.nextafter(nearest, math.inf)


def float_down(value: Rational) -> float:
    """The greatest float that is at most `value`."""
    return 0.0 - float_up(-value)


def make_series(leading: Sequence[Ball], length: int) -> Series:
    """The power series with these leading coefficients, kept to `length` terms."""
    if length > ctx.cap:
        raise RuntimeError("series need working_precision() and at most MAX_SERIES_LENGTH terms")
    return Series(list(leading[:length]), prec=length)


def coefficients(series: Series, length: int) -> list[Ball]:
    """The first `length` coefficients. Refuses truncated ones, which flint would read as zero."""
    if series.prec < length:
        raise RuntimeError(f"a series of {series.prec} terms was asked for {length}")
    known = series.coeffs()[:length]
    return [*known, *[Ball(0)] * (length - len(known))]


@dataclass(frozen=True, slots=True)
class Interval:
    """A closed interval with exact ends, so that [0, 1] does not dip below zero as a ball does."""

    lo: Rational
    hi: Rational

    @staticmethod
    def point(value: Rational) -> "Interval":
        return Interval(value, value)

    @staticmethod
    def around(ball: Ball) -> "Interval":
        return Interval(lower(ball), upper(ball))

    @property
    def middle(self) -> Rational:
        return (self.lo + self.hi) / 2

    @property
    def radius(self) -> Rational:
        return (self.hi - self.lo) / 2

    @property
    def magnitude(self) -> Rational:
        return max(-self.lo, self.hi)

    def holds(self, value: Rational) -> bool:
        return self.lo <= value <= self.hi

    def ball(self) -> Ball:
        return Ball(self.lo).union(Ball(self.hi))

    def __add__(self, other: "Interval") -> "Interval":
        return Interval(self.lo + other.lo, self.hi + other.hi)

    def __sub__(self, other: "Interval") -> "Interval":
        return Interval(self.lo - other.hi, self.hi - other.lo)

    def __neg__(self) -> "Interval":
        return Interval(-self.hi, -self.lo)

    def __mul__(self, other: "Interval") -> "Interval":
        ends = [a * b for a in (self.lo, self.hi) for b in (other.lo, other.hi)]
        return Interval(min(ends), max(ends))

    def scaled(self, factor: Rational) -> "Interval":
        ends = self.lo * factor, self.hi * factor
        return Interval(min(ends), max(ends))

    def shifted(self, offset: Rational) -> "Interval":
        return Interval(self.lo + offset, self.hi + offset)

    def widened(self, margin: Rational) -> "Interval":
        return Interval(self.lo - margin, self.hi + margin)

    def squared(self) -> "Interval":
        nearest = max(self.lo, -self.hi, Rational(0))
        return Interval(nearest * nearest, self.magnitude * self.magnitude)

    def hull(self, other: "Interval") -> "Interval":
        return Interval(min(self.lo, other.lo), max(self.hi, other.hi))

    def meet(self, other: "Interval") -> "Interval":
        """The common part of two enclosures of the same quantity."""
        return Interval(max(self.lo, other.lo), min(self.hi, other.hi))

    def halves(self) -> tuple["Interval", "Interval"]:
        middle = self.middle
        return Interval(self.lo, middle), Interval(middle, self.hi)
