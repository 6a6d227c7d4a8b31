"""asin, acos, asinh, acosh and atanh. The derivative of each is a power of a quadratic."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from depthwidth.core.rigor import (
    Ball,
    Interval,
    Rational,
    coefficients,
    make_series,
    more_precision,
)
from depthwidth.target.functions.powers import power
from depthwidth.target.functions.record import (
    ONE,
    Domain,
    Function,
    Values,
    even,
    integrated,
    monotone,
)


def _inverse(
    name: str,
    values: Callable[[Values], Values],
    at: Callable[[Ball], Ball],
    derivative: tuple[int, int, int, Fraction],
    domain: Domain | None = None,
) -> Function:
    """The monotone function whose derivative is sign·(a + b·x²)^p, given as (sign, a, b, p)."""
    sign, a, b, exponent = derivative
    outer, allowed = power(exponent), domain or Domain("real")

    def value_range(interval: Interval) -> Interval:
        allowed.require(interval)
        # The ball around an end such as 1 - 1/3^99 would reach past the domain.
        bits = max(interval.lo.height_bits(), interval.hi.height_bits())
        with more_precision(bits):
            first, last = (Interval.around(at(Ball(end))) for end in (interval.lo, interval.hi))
        return first.hull(last)

    def slope(interval: Interval) -> Interval:
        quadratic = allowed.require(interval).squared().scaled(Rational(b)).shifted(Rational(a))
        return outer.range(quadratic).scaled(Rational(sign))

    def taylor(ball: Ball, length: int) -> list[Ball] | None:
        value, quadratic = monotone(at, ball), even(lambda x: a + b * x * x, ball)
        terms = outer.taylor(quadratic, length) if value.is_finite() and quadratic > 0 else None
        if terms is None:
            return None
        # With fewer than three terms it could be the zero series, which flint will not compose.
        step = make_series([Ball(0), 2 * b * ball, Ball(b)], max(3, length))
        return integrated(value, coefficients(make_series(terms, length)(step) * sign, length))

    return Function(
        name,
        values,
        value_range,
        slope,
        taylor,
        domain,
        (f"arc{name[1:]}",),
        whole_derivatives=True,
    )


_ROOT = Fraction(-1, 2)
_CLOSED = Domain("between -1 and 1", -ONE, ONE)
ASIN = _inverse("asin", np.arcsin, Ball.asin, (1, 1, -1, _ROOT), _CLOSED)
ACOS = _inverse("acos", np.arccos, Ball.acos, (-1, 1, -1, _ROOT), _CLOSED)
ASINH = _inverse("asinh", np.arcsinh, Ball.asinh, (1, 1, 1, _ROOT))
ACOSH = _inverse("acosh", np.arccosh, Ball.acosh, (1, -1, 1, _ROOT), Domain("at least 1", ONE))
ATANH = _inverse(
    "atanh",
    lambda x: np.arctanh(np.where(np.abs(x) < 1, x, np.nan)),
    Ball.atanh,
    (1, 1, -1, Fraction(-1)),
    Domain("strictly between -1 and 1", -ONE, ONE, holes=(-ONE, ONE)),
)
