"""A curve as a broken line plus P₁²/Q₁ − P₂²/Q₂, for broken lines P and Q on the same knots.

If P/Q moves by d across a piece, P²/Q hangs below its chord by d²·Q₀·Q₁·s(1 − s)/Q(s), at the
share s of the way. That arch is part of a hyperbola. Its *sag* is d²·√(Q₀·Q₁) and its *skew* is
log(Q₁/Q₀). With both to choose, a piece errs as its width to the fourth power.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from depthwidth.compiler.circuit.circuit import Floats
from depthwidth.compiler.constructions.bank import Broken, term_sizes
from depthwidth.compiler.constructions.curve import Curve

_SIGNS = np.array([1.0, -1.0])
# The extremes of the best cubic and quartic errors are among these.
STATIONS = (1 - np.cos(np.linspace(0, np.pi, 13))) / 2
_FINE_STATIONS = (1 - np.cos(np.linspace(0, np.pi, 37))) / 2


@dataclass(frozen=True)
class ConicFit:
    """The curve through `values` whose terms have P = ratio·Q. Ratios lie in [−1/2, 1/2]."""

    curve: Curve
    edges: Floats
    values: Floats
    ratios: Floats
    denominators: Floats
    """Both have a row for the convex term and one for the concave. An unused term has Q = 0."""

    @cached_property
    def lines(self) -> tuple[Broken, list[tuple[float, Broken, Broken]]]:
        """L, and the weight, P and Q of each term that is used. The largest Q is near 1."""
        rest = self.values - _SIGNS @ (self.ratios**2 * self.denominators)
        terms = []
        for sign, ratios, heights in zip(_SIGNS, self.ratios, self.denominators, strict=True):
            if heights.any():
                scale = 2.0 ** math.frexp(heights.max())[1]
                top, bottom = (
                    Broken.through(self.edges, heights / scale * by) for by in (ratios, 1)
                )
                terms.append((float(sign * scale), top, bottom))
        return Broken.through(self.edges, rest), terms

    @cached_property
    def _sampled(self) -> tuple[Floats, Floats]:
        """The fit's own error, and both Q, at many points."""
        stations = self.edges[:-1, None] + np.diff(self.edges)[:, None] * _FINE_STATIONS
        points = np.concatenate([stations.ravel(), self.curve.probes])
        rest, terms = self.lines
        gaps = np.concatenate([self.curve(stations.ravel()), self.curve.heights])
        gaps -= np.interp(points, self.edges, rest.values)
        for weight, top, bottom in terms:
            p, q = (np.interp(points, self.edges, line.values) for line in (top, bottom))
            gaps -= weight * p * p / q
        heights = [np.interp(points, self.edges, row) for row in self.denominators]
        return np.nan_to_num(np.abs(gaps), nan=np.inf), np.array(heights)

    def error(self, shares: Floats) -> float:
        """The largest error, if each P²/Q is computed to within its share of Q."""
        gaps, heights = self._sampled
        return float((gaps + shares @ heights).max())

    @cached_property
    def figures(self) -> Floats:
        """Its own error, the largest of each Q, steepness, and rounding in units of roundoff."""
        rest, terms = self.lines
        count, far = len(self.edges) + 1, float(np.abs(self.edges).max())
        sizes = np.abs(self.edges[1:-1]) if self.curve.on_input else 4 * far
        rounding = count * float(np.abs(self.values).min())
        lines = [(abs(weight), line) for weight, *pair in terms for line in pair]
        for weight, line in [(1.0, rest), *lines]:
            rounding += weight * count * float(term_sizes(self.edges, line.slopes).min())
            rounding += weight * float((sizes * np.abs(np.diff(line.slopes))).sum())
        largest = self.denominators.max(axis=1)
        return np.array([self.error(np.zeros(2)), *largest, self.curve.steepest, rounding])


def gaps_of(curve: Curve, left: Floats, right: Floats) -> Floats:
    """The curve less its chord, at each piece's stations."""
    samples = curve(left[..., None] + (right - left)[..., None] * STATIONS)
    gaps: Floats = samples - samples[..., :1] * (1 - STATIONS) - samples[..., -1:] * STATIONS
    return gaps


def arch(shares: Floats, skews: Floats) -> Floats:
    """How a conic of sag 1 differs from its chord, where the skew is log(Q₁/Q₀)."""
    lean = np.exp(skews / 2)
    heights: Floats = shares * (shares - 1) / ((1 - shares) / lean + shares * lean)
    return heights


def fitted_arches(gaps: Floats, skews: Floats) -> tuple[Floats, Floats]:
    """Each piece's arch at the stations, and the multiple of it that is nearest its gaps."""
    arches = arch(STATIONS, skews[..., None])
    return arches, (gaps * arches).sum(axis=-1) / (arches * arches).sum(axis=-1)
