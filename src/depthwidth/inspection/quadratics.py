"""The highest value and the mean square of quadratics on the simplices of `models`."""

from functools import cache
from typing import NamedTuple

import numpy as np

from depthwidth.inspection.arithmetic import Arithmetic, Array
from depthwidth.network import FloatArray

# Where det ≤ _FLAT·trace², the quadratic bends by at most 2·_FLAT·|trace| along some direction.
# The triangle's squared diameter is 8, so an inner peak is at most 16·_FLAT·|trace| above the
# sides. Elsewhere the peak is well conditioned, and rounding costs it far less than that.
_FLAT = 2.0**-24
_PEAK_MARGIN = 32 * _FLAT
_EXPONENTS = {3: [(0, 0), (1, 0), (2, 0)], 6: [(0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)]}


class Peak(NamedTuple):
    """The highest value, less the constant term, lies between `reached` and `bound`."""

    reached: Array
    bound: Array
    place: Array


def highest(terms: Array, arithmetic: Arithmetic) -> Peak:
    margin = abs(terms[1:]).sum(axis=0) * (64 * arithmetic.unit)
    if len(terms) == 3:
        value, s = _on_interval(terms[1], terms[2], arithmetic)
        place = s[None]
    else:
        value, place = _on_triangle(terms, arithmetic)
        margin = margin + abs(terms[3:]).sum(axis=0) * arithmetic.number(_PEAK_MARGIN)
    margin = arithmetic.up(margin)
    return Peak(value - margin, value + margin, place)


def _on_interval(linear: Array, square: Array, arithmetic: Arithmetic) -> tuple[Array, Array]:
    one = arithmetic.number(1)
    # Doubling `square` in place of this could overflow, and lose the peak.
    half = linear / 2
    inside = abs(half) < -square
    end = np.where(linear < 0, -one, one)
    s = np.where(inside, half / np.where(inside, -square, one), end)
    return (linear + square * s) * s, s


def _on_triangle(terms: Array, arithmetic: Arithmetic) -> tuple[Array, Array]:
    _, b1, b2, a11, a12, a22 = terms
    edge = np.full_like(b1, arithmetic.number(-1))
    bottom, along_s = _on_interval(b1 - a12, a11, arithmetic)
    left, along_t = _on_interval(b2 - a12, a22, arithmetic)
    value, across = _on_interval(b1 - b2, a11 - a12 + a22, arithmetic)
    place = np.stack([across, -across])
    s, t, inside = _inner_peak(terms, arithmetic)
    inner = (b1 + a11 * s + a12 * t) * s + (b2 + a22 * t) * t
    for other, where in (
        (bottom + (a22 - b2), (along_s, edge)),
        (left + (a11 - b1), (edge, along_t)),
        (np.where(inside, inner, bottom + (a22 - b2)), (s, t)),
    ):
        place = np.where(other > value, np.stack(where), place)
        value = np.maximum(other, value)
    return value, place


def _inner_peak(terms: Array, arithmetic: Arithmetic) -> tuple[Array, Array, Array]:
    """The stationary point, and whether it is a well-conditioned maximum in the triangle."""
    one = arithmetic.number(1)
    # Scaled to size 1, the products below cannot underflow where there is such a point.
    size = abs(terms[1:]).max(axis=0)
    b1, b2, a11, a12, a22 = terms[1:] / np.where(size > 0, size, one)
    trace, four_det = a11 + a22, 4 * a11 * a22 - a12 * a12
    is_cap = (trace < 0) & (four_det > trace * trace * arithmetic.number(4 * _FLAT))
    four_det = np.where(is_cap, four_det, one)
    s, t = (a12 * b2 - 2 * a22 * b1) / four_det, (a12 * b1 - 2 * a11 * b2) / four_det
    return s, t, is_cap & (s >= -1) & (t >= -1) & (s + t <= 0)


def root_mean_square(terms: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Below and above each quadratic's root mean square, but for underflow in the result."""
    size = np.abs(terms).sum(axis=0)
    scaled = terms / np.where(size > 0, size, 1)
    mean_square = (scaled * (_moments(len(terms)) @ scaled)).sum(axis=0)
    # Moments and scaled terms are at most 1, so rounding adds less than 2⁻⁴⁵ to the sum.
    low, high = np.maximum(mean_square - 2.0**-40, 0), mean_square + 2.0**-40
    return np.sqrt(low) * size, np.sqrt(high) * size


@cache
def _moments(count: int) -> FloatArray:
    """The means of the products of two monomials."""

    def on_interval(i: int) -> float:
        return 0 if i % 2 else 1 / (i + 1)

    def mean(i: int, j: int) -> float:
        if count == 3:
            return on_interval(i)
        return (on_interval(i) - on_interval(i + j + 1)) / (j + 1) * (-1 if j % 2 else 1)

    exponents = _EXPONENTS[count]
    return np.array([[mean(i + k, j + m) for k, m in exponents] for i, j in exponents])
