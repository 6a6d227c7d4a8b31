"""Ranges of exact polynomials, from their Chebyshev coefficients."""

from functools import cache

from depthwidth.core.rigor import Interval, Polynomial, Rational, float_down, float_up, rational


@cache
def _chebyshev(degree: int) -> Polynomial:
    if degree < 2:
        return Polynomial([0] * degree + [1])
    half = degree // 2
    return 2 * _chebyshev(half) * _chebyshev(degree - half) - _chebyshev(degree % 2)


def polynomial_range(polynomial: Polynomial) -> Interval:
    """On [−1, 1], where no Chebyshev polynomial exceeds 1 in size."""
    spread = Rational(0)
    while (degree := polynomial.degree()) > 0:
        coefficient = polynomial[degree] / (1 << (degree - 1))
        spread += abs(coefficient)
        polynomial = polynomial - _chebyshev(degree) * coefficient
    middle = polynomial[0]
    return Interval(rational(float_down(middle - spread)), rational(float_up(middle + spread)))
