"""A function of one argument as proven polynomials on overlapping dyadic intervals.

Ball arithmetic is slow, so it proves a few patches that millions of simplices then share.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from depthwidth.core.errors import InputError
from depthwidth.core.rigor import Ball, Interval, Rational, float_up, lower, rational, upper
from depthwidth.inspection.arithmetic import TINY, Arithmetic, Array
from depthwidth.inspection.models import Model
from depthwidth.target.formula.enclosure import enclose
from depthwidth.target.formula.graph import Formula, Power, operands
from depthwidth.target.formula.series import expansion

_TERMS = 11
_NEGLIGIBLE = Rational(1, 2**100)
_LARGEST = Rational(2**1000)


@dataclass(frozen=True)
class _Patch:
    """For t in [−1, 1], the function at centre + t·2^level is this polynomial, within `error`."""

    coefficients: Array
    error: float
    is_precise: bool
    """Whether a smaller patch would gain nothing over rounding."""


class Patches:
    """One node of a formula, as a function of its operand, which stays inside `domain`."""

    def __init__(
        self, formula: Formula, node: int, domain: Interval, arithmetic: Arithmetic
    ) -> None:
        self._formula, self._node, self._domain = formula, node, domain
        self._arithmetic = arithmetic
        (self._operand,) = operands(formula.nodes[node])
        if domain.magnitude > _LARGEST:
            raise InputError(
                f"{formula.labels[self._operand]} passes 1e300 in size, which is the limit for "
                "the argument of a function. Use a smaller box."
            )
        self._known: dict[complex, _Patch] = {}

    def __len__(self) -> int:
        return len(self._known)

    def apply(self, operand: Model, low: Array, high: Array) -> Model:
        """The node's model, given that its operand lies between `low` and `high`."""
        keys = self._choose(low.astype(np.float64), high.astype(np.float64))
        distinct, slots = np.unique(keys, return_inverse=True)
        patches = [self._known[key] for key in distinct.tolist()]
        coefficients = np.array([patch.coefficients for patch in patches]).T[:, slots]
        t = operand.shifted(-keys.real, 0).scaled(np.ldexp(1.0, -keys.imag.astype(int)))
        result = t.constant(coefficients[-1], 0)
        for coefficient in coefficients[-2::-1]:
            result = (result * t).shifted(coefficient, 0)
        return result.shifted(0, np.array([patch.error for patch in patches])[slots])

    def _choose(self, low: Array, high: Array) -> Array:
        """For each range, centre + level·i of the widest precise patch, or else the narrowest."""
        middle = low / 2 + high / 2
        # The centre is within half a radius of the middle. The range takes at most 4/9 more.
        least = np.frexp(np.maximum(1.125 * (high - low), np.abs(middle) * 2.0**-46 + TINY))[1]
        levels = np.maximum(least, math.frexp(float_up(self._domain.radius))[1])
        keys = np.empty(len(low), dtype=complex)
        pending = np.arange(len(low))
        while len(pending):
            level, here = levels[pending], middle[pending]
            keys[pending] = np.ldexp(np.rint(np.ldexp(here, -level)), level) + 1j * level
            distinct, slots = np.unique(keys[pending], return_inverse=True)
            is_precise = np.array([self._patch(key).is_precise for key in distinct.tolist()])
            pending = pending[~is_precise[slots] & (level > least[pending])]
            levels[pending] -= 1
            if self._domain.lo >= 0 or self._domain.hi <= 0:
                # Roots, logarithms and quotients need patches smaller than their distance from 0.
                near = np.frexp(np.abs(middle[pending]) + TINY)[1] - 2
                levels[pending] = np.maximum(np.minimum(levels[pending], near), least[pending])
        return keys

    def _patch(self, key: complex) -> _Patch:
        if key not in self._known:
            self._known[key] = self._prove(rational(key.real), Rational(2) ** int(key.imag))
        return self._known[key]

    def _prove(self, centre: Rational, radius: Rational) -> _Patch:
        reach = Interval.point(centre).widened(radius)
        series = self._series(radius, reach)
        if series:
            terms, remainder = series
            size = sum((abs(term) for term in terms), _NEGLIGIBLE)
            if remainder <= size * rational(self._arithmetic.unit):
                return self._stored(terms, remainder, is_precise=True)
        inside = reach.meet(self._domain)
        values = enclose(self._formula, self._node, {self._operand: inside})
        choices = [([values.middle], values.radius), series, self._chord(centre, radius, inside)]
        terms, error = min(filter(None, choices), key=lambda choice: choice[1])
        return self._stored(terms, error, is_precise=error <= _NEGLIGIBLE * rational(2.0**-60))

    def _series(self, radius: Rational, reach: Interval) -> tuple[list[Rational], Rational] | None:
        """Taylor's polynomial at the centre, with Lagrange's remainder."""
        found = expansion(self._formula, self._node, self._operand, reach, Ball(radius), _TERMS)
        if found is None:
            return None
        try:
            terms, remainder = [Interval.around(term) for term in found[0]], upper(abs(found[1]))
        except OverflowError:
            return None
        remainder = sum((term.radius for term in terms), remainder)
        if max(remainder, *(term.magnitude for term in terms)) > _LARGEST:
            return None
        return [term.middle for term in terms], remainder

    def _chord(
        self, centre: Rational, radius: Rational, inside: Interval
    ) -> tuple[list[Rational], Rational] | None:
        """A positive power on [0, h], where it has no series, stays on one side of its chord.

        The gap uᵖ − u on [0, 1] is greatest in size at u = p^(1/(1 − p)), where it is u·(1/p − 1).
        """
        node = self._formula.nodes[self._node]
        if not isinstance(node, Power) or node.exponent < Fraction(0) or inside.hi <= 0:
            return None
        p, end = rational(node.exponent), Ball(inside.hi)
        half_gap = end**p * Ball(p) ** (1 / (1 - p)) * (1 / p - 1) / 2
        slope = end ** (p - 1)
        if not abs(slope * radius) + abs(slope * centre) < _LARGEST:
            return None
        terms = [Interval.around(slope * centre + half_gap), Interval.around(slope * radius)]
        error = max(upper(half_gap), -lower(half_gap)) + terms[0].radius + terms[1].radius
        return [term.middle for term in terms], error

    def _stored(self, terms: list[Rational], error: Rational, is_precise: bool) -> _Patch:
        numbers, roundings = zip(*map(self._arithmetic.nearest, terms), strict=True)
        coefficients = np.zeros(_TERMS, dtype=self._arithmetic.dtype)
        coefficients[: len(numbers)] = numbers
        total = self._arithmetic.up(float_up(error) + float(sum(roundings)))
        return _Patch(coefficients, total, is_precise)
