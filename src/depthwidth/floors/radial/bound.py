"""The depth-2 floor of a radial profile under one weight, as a function of the width.

docs/radial-floor.md has the proof. Call these inside `working_precision()`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from depthwidth.core.rigor import Ball, Interval, Polynomial, Rational, lower, rational
from depthwidth.floors.pieces import PolynomialPiece, fit_pieces, squared_gap
from depthwidth.floors.radial.spectrum import estimated_shares, shares
from depthwidth.floors.radial.weight import Weight
from depthwidth.network import FloatArray
from depthwidth.target.distributions.radial_laws import Minorant
from depthwidth.target.formula.radial import RadialForm

MAX_TERMS = 3000
_MAX_PIECES = 200
_EXPANSION_WORK = 400_000
# The stand-in may cost about 0.1% of the RMSE floor.
_GAP_SHARE = Rational(1, 10**6)


@dataclass(frozen=True)
class Expansion:
    """A piecewise-polynomial stand-in for the profile, expanded under a weight."""

    weight: Weight
    share: Rational
    """The law's density is at least this times the weight's."""
    squares: tuple[Rational, ...]
    """Lower bounds of the squared coefficients."""
    gap: Rational
    """An upper bound of the mean squared difference from the profile, under the weight."""
    rough_squares: FloatArray

    def floor(self, width: int) -> Rational:
        """A proven lower bound of the MSE of any sum of `width` ridge functions."""
        parts = self._rough_parts(width)
        # Any subset of the terms is a floor, so those too small to matter are left out.
        kept = np.flatnonzero(parts > 1e-9 * parts.sum()).tolist()
        unreached = shares(self.weight.dimension, width, kept)
        total = sum(
            (Ball(self.squares[k]) * s for k, s in zip(kept, unreached, strict=True)), Ball()
        )
        distance = lower(Ball(max(lower(total), Rational(0))).sqrt() - Ball(self.gap).sqrt())
        return self.share * distance**2 if distance > 0 else Rational(0)

    def estimated_floor(self, width: int) -> float:
        distance = np.sqrt(self._rough_parts(width).sum()) - float(Ball(self.gap).sqrt())
        return float(Ball(self.share)) * max(float(distance), 0.0) ** 2

    def _rough_parts(self, width: int) -> FloatArray:
        dimension = self.weight.dimension
        parts = self.rough_squares * estimated_shares(dimension, width, len(self.squares))
        parts[0] = 0  # The output's bias fits the mean, even with no neurons.
        return parts


def expand_profile(
    form: RadialForm, minorants: Sequence[Minorant], weight: Weight, expected: float
) -> Expansion:
    """`expected` is the rough size of the floor, which says how close the stand-in must be."""
    span = Interval(Rational(0), weight.top)
    if form.threshold is None:
        goal = rational(max(expected, 0.0)) * _GAP_SHARE
        pieces = fit_pieces(form.profile, span, weight.mass, goal, _MAX_PIECES)
    else:
        pieces = _steps(span, form.threshold.level, int(form.threshold.inside))
    work = sum(2 + piece.polynomial.length() for piece in pieces)
    balls = weight.expand(pieces, min(MAX_TERMS, _EXPANSION_WORK // (2 * work)))
    sizes = [ball.abs_lower() if ball.is_finite() else Ball(0) for ball in balls]
    squares = tuple(max(lower(size * size), Rational(0)) for size in sizes)
    rough = np.minimum([float(size * size) for size in sizes], 1e300)
    gap = squared_gap(pieces, weight.mass)
    return Expansion(weight, weight.share_of(minorants), squares, gap, rough)


def _steps(span: Interval, level: Interval, inside: int) -> list[PolynomialPiece]:
    """An indicator, whose sphere lies somewhere in `level`."""
    first, second = min(level.lo, span.hi), min(level.hi, span.hi)
    pieces = [
        PolynomialPiece(Interval(span.lo, first), Polynomial([inside]), Rational(0)),
        PolynomialPiece(Interval(first, second), Polynomial([inside]), Rational(1)),
        PolynomialPiece(Interval(second, span.hi), Polynomial([1 - inside]), Rational(0)),
    ]
    return [piece for piece in pieces if piece.cell.lo < piece.cell.hi]
