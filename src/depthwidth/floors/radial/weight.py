"""The weight (1 − level/top)^exponent on a ball, and a profile's expansion under it.

With s = level/top, the weight gives s the law Beta(d/2, exponent+1).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from depthwidth.core.rigor import (
    Ball,
    Interval,
    Polynomial,
    Rational,
    lower,
    upper,
    working_precision,
)
from depthwidth.floors.pieces import PolynomialPiece
from depthwidth.target.distributions.radial_laws import Minorant

_BETA_BITS = 320


@dataclass(frozen=True)
class Weight:
    """For a dimension of at least 2 and a positive exponent."""

    dimension: int
    top: Rational
    exponent: Rational

    @property
    def shapes(self) -> tuple[Rational, Rational]:
        return Rational(self.dimension, 2), self.exponent + 1

    def share_of(self, minorants: Sequence[Minorant]) -> Rational:
        """A κ such that the law's density is at least κ times the weight's everywhere."""
        if not minorants or (minorants[-1].hi is not None and minorants[-1].hi < self.top):
            return Rational(0)
        common = self.shapes[0] * Ball(self.top).log() + self._log_beta
        ratios = []
        for lo, hi, log_factor, rate, pole in minorants:
            if lo >= self.top:
                break
            # The logarithm of the ratio is convex, and this is where its slope is zero.
            if pole:
                level = self.top * pole / (pole + self.exponent)
            else:
                level = self.top - self.exponent / rate
            level = max(lo, level if hi is None else min(level, hi))
            ratio = common + log_factor - rate * level
            ratio -= self.exponent * Ball(1 - level / self.top).log()
            ratios.append(lower(ratio - pole * Ball(level).log() if pole else ratio))
        return max(lower(Ball(min(ratios)).exp()), Rational(0))

    def mass(self, cell: Interval) -> Rational:
        """An upper bound of the weight's probability of a range of levels."""
        a, b = self.shapes
        part = cell.scaled(1 / self.top)
        peak = min(max((a - 1) / (a + b - 2), part.lo), part.hi)
        log_density = (b - 1) * Ball(1 - peak).log() - self._log_beta
        if a > 1:
            log_density += (a - 1) * Ball(peak).log()
        return min(upper(log_density.exp() * (part.hi - part.lo)), Rational(1))

    def expand(self, pieces: Sequence[PolynomialPiece], terms: int) -> list[Ball]:
        """The first orthonormal coefficients of a piecewise polynomial on [0, top].

        The function is a sum over knots t of polynomial·[s ≤ t]. Each step has coefficients in
        closed form, and multiplying by s is the three-term recurrence.
        """
        stretch = Polynomial([0, self.top])
        polynomials = [*(piece.polynomial(stretch) for piece in pieces), Polynomial([])]
        powers = max(1, *(polynomial.length() for polynomial in polynomials))
        length = terms + powers
        a, b = self.shapes
        # Balls widen by up to 1+√2 in each step of the recurrence, though the values do not grow.
        with working_precision(_BETA_BITS + 4 * length // 3):
            raised = recurrence(a + 1, b + 1, length)
            sums = [[Ball(0)] * length for _ in range(powers)]
            for piece, left, right in zip(pieces, polynomials, polynomials[1:], strict=False):
                if left != right:
                    step = self._step(piece.cell.hi / self.top, raised)
                    for power, factor in enumerate(map(Ball, (left - right).coeffs())):
                        sums[power] = [
                            x + factor * y for x, y in zip(sums[power], step, strict=True)
                        ]
            variance = a * b / ((a + b) * (a + b + 1))
            scales = [
                Ball(k * (k + a + b - 1) * variance if k else 1).rsqrt() for k in range(length)
            ]
            middles, links = recurrence(a, b, length + 1)
            total = [Ball(0)] * (length + 1)
            for part in reversed(sums):
                # Horner's rule. links[0] is zero, and each pass leaves one entry fewer.
                total = [
                    links[k] * total[k - 1]
                    + middles[k] * total[k]
                    + links[k + 1] * total[k + 1]
                    + scales[k] * part[k]
                    for k in range(len(total) - 1)
                ]
        return total[:terms]

    def _step(self, knot: Rational, raised: tuple[list[Ball], list[Ball]]) -> list[Ball]:
        """The coefficients of [s ≤ knot], short of the factors `scales` in `expand`."""
        middles, links = raised
        if knot == 1:
            return [Ball(1), *[Ball(0)] * (len(links) - 1)]
        a, b = self.shapes
        point = Ball(knot)
        with working_precision(_BETA_BITS):
            below = Ball(knot).beta_lower(Ball(a), Ball(b), regularized=1)
            factor = -(a * Ball(knot).log() + b * Ball(1 - knot).log() - self._log_beta).exp()
        values, before, here = [below], Ball(0), Ball(1)
        for k in range(len(links) - 1):
            values.append(factor * here)
            before, here = here, ((point - middles[k]) * here - links[k] * before) / links[k + 1]
        return values

    @cached_property
    def _log_beta(self) -> Ball:
        a, b = self.shapes
        with working_precision(_BETA_BITS):
            return Ball(a).lgamma() + Ball(b).lgamma() - Ball(a + b).lgamma()


def recurrence(a: Rational, b: Rational, length: int) -> tuple[list[Ball], list[Ball]]:
    """m and c in s·p(k) = c(k+1)·p(k+1) + m(k)·p(k) + c(k)·p(k−1), orthonormal for Beta(a, b)."""
    middles, links = [Ball(a / (a + b))], [Ball(0)]
    for k in range(1, length):
        n = 2 * k + a + b - 2
        middles.append(Ball((1 + (a - b) * (a + b - 2) / (n * (n + 2))) / 2))
        square = k * (k + a - 1) * (k + b - 1) * (k + a + b - 2) / (n * n * (n * n - 1))
        links.append(Ball(square).sqrt())
    return middles, links
