"""Theorem 3 with numbers: the error of depth-2 ReLU networks on a function of the L1 norm.

A network is straight along any ray segment that meets no kink, and one neuron's kink meets only a
small share of the rays through a thin shell. docs/proofs/l1-floor.md has the proof.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from depthwidth.core.rigor import (
    Ball,
    Interval,
    Polynomial,
    Rational,
    lower,
    rational,
    to_fraction,
    upper,
)
from depthwidth.floors.counting import least
from depthwidth.floors.decimals import figure_down, figure_up
from depthwidth.floors.pieces import PolynomialPiece, fit_pieces, heights_of, squared_gap
from depthwidth.target.distributions.radial_laws import LevelLaw
from depthwidth.target.formula.graph import Formula

_MAX_PIECES = 2000
_THICKEST = 0.49
_THINNEST = 1e-13
_THINNING = 0.85
_STARTS, _SAMPLES = 49, 64


@dataclass(frozen=True)
class Shell:
    """The norms from `radius` to (1 + thickness)·radius."""

    radius: Fraction
    thickness: Fraction
    mass: Rational
    """At most their probability."""
    delta: Rational
    """At most the mean squared error of any line against the profile on them."""
    crossed: Rational
    """At least the share of the rays through them that one neuron can bend on."""

    def floor(self, width: int) -> Rational:
        return self.mass * self.delta * max(1 - width * self.crossed, Rational(0))

    def least_width(self, mse: Rational) -> int:
        """Every narrower network has a larger mean squared error."""
        return least(lambda width: self.floor(width) <= mse)

    def summary(self) -> dict[str, float]:
        return {
            "radius": float(self.radius),
            "shell": float(self.thickness),
            "delta": figure_down(self.delta),
            "crossed_share": figure_up(self.crossed),
        }


def best_shell(profile: Formula, law: LevelLaw, width: int, mse: float | None) -> Shell:
    """The shell that proves about the most for this width, or for this error if one is given."""
    assert law.top is not None
    lo, hi = to_fraction(law.bottom), to_fraction(law.top)

    def estimated(radius: float, thickness: float, delta: float) -> Shell:
        # A range may be thinner than floats can tell, so the shell is fitted into it exactly.
        excess = Fraction(max(thickness, _THINNEST))
        excess = min(excess, hi / lo - 1) if lo else excess
        start = min(max(Fraction(radius), lo), hi / (1 + excess))
        mass = rational(start * excess / (hi - lo))
        return Shell(start, excess, mass, rational(delta), crossed_share(law.dimension, excess))

    with np.errstate(all="ignore"):
        shells = [estimated(*one) for one in _promising(profile, float(lo), float(hi))]
    best = max(shells, key=lambda one: one.least_width(rational(mse)) if mse else one.floor(width))
    norms = Interval(rational(best.radius), rational(best.radius * (1 + best.thickness)))
    return replace(best, delta=distance_from_lines(profile, norms)[0])


def crossed_share(dimension: int, thickness: Fraction) -> Rational:
    """At least the share of the rays on which one hyperplane crosses the shell [r, (1+ε)·r]."""
    inner = 1 / (1 + Ball(rational(thickness)))
    found = []
    for power in range(-12, 7):
        depth = Ball(2.0 ** (power / 2)) / dimension
        found.append((1 - inner * (-depth).exp()) / (2 * (1 - (-depth * dimension).exp())))
    for square in {math.ceil(dimension * 0.8**power) for power in range(1, 40)} - {dimension}:
        slant = Ball(Rational(dimension + 1, dimension - square)).sqrt()
        found.append((1 - inner) * (1 + Ball(3).sqrt() + slant) / 2 + (-Ball(square) / 2).exp())
    return min(map(upper, found))


def _promising(profile: Formula, lo: float, hi: float) -> Iterator[tuple[float, float, float]]:
    """Ever thinner shells of [lo, hi] where lines fit worst: radius, thickness and about δ.

    Each is sought around the one before. Any shell gives a true floor, so this samples.
    """
    steps = (np.arange(_SAMPLES) + 0.5) / _SAMPLES
    basis = np.linalg.qr(np.vander(steps, 2))[0]
    first, last = max(lo, hi / 1000), hi
    thickness = min(_THICKEST, (hi / first - 1) * 0.999)
    for _ in range(1 + int(math.log(_THINNEST / max(thickness, _THINNEST), _THINNING))):
        radii = np.linspace(first, max(first, last / (1 + thickness)), _STARTS)
        heights = heights_of(profile, np.outer(radii, 1 + thickness * steps))
        misfits = np.nan_to_num(np.mean((heights - heights @ basis @ basis.T) ** 2, axis=1))
        best = int(np.argmax(misfits * radii))
        radius = float(radii[best])
        yield radius, thickness, float(misfits[best])
        first = max(lo, radius / (1 + thickness / 2))
        last = min(hi, radius * (1 + 1.5 * thickness))
        thickness *= _THINNING


def distance_from_lines(profile: Formula, span: Interval) -> tuple[Rational, Rational]:
    """Proven ends of the least mean squared error of a line against the profile on the span."""

    def mass(cell: Interval) -> Rational:
        return cell.radius / span.radius

    # A coarse fit gives the size of δ, which says how fine the second must be.
    pieces = fit_pieces(profile, span, mass, Rational(0), 48)
    goal = _line_misfit(pieces, span) / 10**20
    # Finer pieces cannot get under the rounding of their own coefficients.
    if goal > min(piece.polynomial(piece.cell.middle) ** 2 for piece in pieces) / 10**72:
        pieces = fit_pieces(profile, span, mass, goal, _MAX_PIECES)
    distance = Ball(_line_misfit(pieces, span)).sqrt()
    gap = Ball(squared_gap(pieces, mass)).sqrt()
    return max(lower(distance - gap), Rational(0)) ** 2, upper(distance + gap) ** 2


def _line_misfit(pieces: list[PolynomialPiece], span: Interval) -> Rational:
    """The exact mean squared residual of the best line, from the first two Legendre moments."""
    centred = Polynomial([-span.middle / span.radius, 1 / span.radius])

    def mean(factor: Polynomial | None) -> Rational:
        total = Rational(0)
        for piece in pieces:
            primitive = (
                piece.polynomial * (piece.polynomial if factor is None else factor)
            ).integral()
            total += primitive(piece.cell.hi) - primitive(piece.cell.lo)
        return total / (2 * span.radius)

    return mean(None) - mean(Polynomial([1])) ** 2 - 3 * mean(centred) ** 2
