"""Quadratics that enclose a function on many simplices at once: Taylor models of order two.

Every simplex has its own coordinates: s on [−1, 1], or (s, t) on the triangle with the corners
(−1, −1), (1, −1) and (−1, 1). So no monomial exceeds 1 in size.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from depthwidth.inspection.arithmetic import Arithmetic, Array
from depthwidth.inspection.quadratics import highest


@dataclass(frozen=True)
class Model:
    """On simplex i, the function is within radius[i] of the quadratic with terms[:, i]."""

    terms: Array
    """The coefficients of 1, s, s², or of 1, s, t, s², st, t²."""
    radius: Array
    arithmetic: Arithmetic

    @staticmethod
    def affine(corners: Array, radii: Array, arithmetic: Arithmetic) -> "Model":
        """The affine function whose value at each corner is within `radii` of `corners`."""
        dimension = len(corners) - 1
        terms = np.full((3 * dimension, corners.shape[1]), arithmetic.number(0), arithmetic.dtype)
        terms[0] = (corners[-2] + corners[-1]) / 2
        terms[1 : 1 + dimension] = (corners[1:] - corners[0]) / 2
        return _rounded(terms, radii.max(axis=0), arithmetic)

    @property
    def dimension(self) -> int:
        return len(self.terms) // 3

    @cached_property
    def sizes(self) -> tuple[Array, Array, Array]:
        """Bounds on the constant, linear and quadratic parts."""
        sizes, split = abs(self.terms), 1 + self.dimension
        return sizes[0], sizes[1:split].sum(axis=0), sizes[split:].sum(axis=0)

    @property
    def size(self) -> Array:
        constant, linear, quadratic = self.sizes
        size: Array = constant + linear + quadratic
        return size

    def constant(self, value: Any, radius: Any) -> "Model":
        """A constant on the same simplices."""
        terms = np.full_like(self.terms, self.arithmetic.number(0))
        terms[0] = value
        return Model(terms, np.broadcast_to(radius, self.radius.shape), self.arithmetic)

    def __neg__(self) -> "Model":
        return Model(-self.terms, self.radius, self.arithmetic)

    def __add__(self, other: "Model") -> "Model":
        return _rounded(self.terms + other.terms, self.radius + other.radius, self.arithmetic)

    def __sub__(self, other: "Model") -> "Model":
        return _rounded(self.terms - other.terms, self.radius + other.radius, self.arithmetic)

    def shifted(self, value: Any, radius: Any) -> "Model":
        """Plus anything within `radius` of `value`."""
        terms, arithmetic = self.terms.copy(), self.arithmetic
        terms[0] += value
        rounding = abs(terms[0]) * arithmetic.unit
        return Model(terms, arithmetic.up(self.radius + radius + rounding), arithmetic)

    def scaled(self, factor: Any, radius: Any = 0) -> "Model":
        """Times anything within `radius` of `factor`."""
        carried = self.radius * abs(factor) + (self.size + self.radius) * radius
        return _rounded(self.terms * factor, carried, self.arithmetic)

    def __mul__(self, other: "Model") -> "Model":
        a, b, arithmetic = self.terms, other.terms, self.arithmetic
        terms = a * b[0]
        terms[1:] += a[0] * b[1:]
        if self.dimension == 1:
            terms[2] += a[1] * b[1]
        else:
            terms[3] += a[1] * b[1]
            terms[4] += a[1] * b[2] + a[2] * b[1]
            terms[5] += a[2] * b[2]
        (a0, a1, a2), (b0, b1, b2) = self.sizes, other.sizes
        dropped = a1 * b2 + a2 * (b1 + b2)
        carried = self.radius * (other.size + other.radius) + other.radius * self.size
        # The constant is one product. A part of any other term is rounded at most three times.
        rounding = (a0 * b0 + 4 * (a0 * (b1 + b2) + (a1 + a2) * other.size)) * arithmetic.unit
        return Model(terms, arithmetic.up(dropped + carried + rounding), arithmetic)

    def power(self, exponent: int) -> "Model":
        """A positive whole power, by repeated squaring."""
        if exponent == 1:
            return self
        half = self.power(exponent // 2)
        return half * half * self if exponent % 2 else half * half

    def bounds(self) -> tuple[Array, Array]:
        """Below and above the function on each simplex."""
        arithmetic, middle = self.arithmetic, self.terms[0]
        fall, rise = (highest(terms, arithmetic).bound for terms in (-self.terms, self.terms))
        return (
            arithmetic.outward(middle, -arithmetic.outward(fall, self.radius, 1), -1),
            arithmetic.outward(middle, arithmetic.outward(rise, self.radius, 1), 1),
        )

    def relu(self, low: Array, high: Array) -> "Model":
        """max(0, function), given that the function lies between `low` and `high`.

        For any slope a in [0, 1], max(0, u) − a·u lies between 0 and max(−a·low, (1 − a)·high).
        """
        zero, one = self.arithmetic.number(0), self.arithmetic.number(1)
        below, above = np.maximum(-low, zero), np.maximum(high, zero)
        slope = above / np.where(above > 0, above + below, one)
        # A network's own kink is often close by. Keeping the main side's slope then tilts nothing.
        slope = np.where(above > 3 * below, one, np.where(below > 3 * above, zero, slope))
        half_gap = self.arithmetic.up(np.maximum(slope * below, (1 - slope) * above)) / 2
        return self.scaled(slope).shifted(half_gap, half_gap)


def _rounded(terms: Array, radius: Array, arithmetic: Arithmetic) -> Model:
    """The model for terms that were each rounded once."""
    if not arithmetic.is_exact:
        radius = arithmetic.up(radius + abs(terms).sum(axis=0) * arithmetic.unit)
    return Model(terms, radius, arithmetic)
