"""Places knots so that conics, fitted one piece at a time, err alike."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from depthwidth.compiler.circuit.circuit import Floats
from depthwidth.compiler.constructions.conics.drops import with_drops
from depthwidth.compiler.constructions.conics.fit import (
    STATIONS,
    ConicFit,
    arch,
    fitted_arches,
    gaps_of,
)
from depthwidth.compiler.constructions.conics.joining import Joining
from depthwidth.compiler.constructions.curve import Curve
from depthwidth.compiler.constructions.knots import Fit, Fitter

_MOST_LEAN = math.tanh(3 / 2)
_FEWEST_FOR_DROPS = 8


@dataclass(frozen=True, kw_only=True)
class _Arches(Fit):
    """Pieces that are not yet joined."""

    sags: Floats
    skews: Floats
    fitter: "ConicFitter"

    @cached_property
    def joining(self) -> Joining:
        curve, arches, drops = self.fitter.curve, self, np.empty(0, int)
        if self.fitter.shallow and len(self.sags) >= _FEWEST_FOR_DROPS and not len(curve.kinks):
            edges, drops = with_drops(self.edges, self.sags, self.skews)
            arches = self.fitter.arches_on(edges)
        return Joining(curve, arches.edges, arches.sags, arches.skews, drops, arches.error)

    @cached_property
    def figures(self) -> Floats:
        return self.joining.plain.figures


class ConicFitter(Fitter):
    def __init__(self, curve: Curve, shallow: bool) -> None:
        """`shallow` expects the quotients to have one layer, as wide as that of the knots."""
        super().__init__(curve, 3)
        self.curve, self.shallow = curve, shallow

    def conic(self, pieces: int) -> ConicFit:
        arches = self.fit(pieces)
        assert isinstance(arches, _Arches)
        return arches.joining.refined if self.shallow else arches.joining.plain

    @cached_property
    def _turns(self) -> Floats:
        return np.union1d(self.curve.kinks, inflections(self.curve))

    def _balanced(self, start: Fit, pieces: int, pinned: Floats) -> Fit:
        """No piece can be both convex and concave, so inflections get knots too."""
        return super()._balanced(
            start, pieces, self._turns if len(self._turns) < pieces else pinned
        )

    def _fit_on(self, edges: Floats, stations: Floats) -> Fit:
        return self.arches_on(edges)

    def arches_on(self, edges: Floats) -> _Arches:
        curve, widths = self.curve, np.maximum(np.diff(edges), 1e-150)
        gaps, values = gaps_of(curve, edges[:-1], edges[1:]), curve(edges)
        # An arch's heights at 1/4 and 3/4 of the way are as 2 ± tanh(skew/2).
        left, right = gaps[:, len(STATIONS) // 3], gaps[:, 2 * len(STATIONS) // 3]
        clear = (left * right > 0) & (np.abs(left) > 8 * curve.noise)
        leans = 2 * (left - right) / np.where(clear, left + right, np.inf)
        skews = 2 * np.arctanh(np.clip(leans, -_MOST_LEAN, _MOST_LEAN))
        arches, sags = fitted_arches(gaps, skews)
        errors = np.abs(gaps - sags[:, None] * arches).max(axis=1)
        # The stations can step over a narrow feature. The probes do not.
        piece = np.clip(np.searchsorted(edges, curve.probes, side="right") - 1, 0, len(sags) - 1)
        share = (curve.probes - edges[piece]) / widths[piece]
        fitted = values[piece] + share * np.diff(values)[piece]
        fitted += sags[piece] * arch(share, skews[piece])
        np.maximum.at(errors, piece, np.abs(curve.heights - fitted))
        errors += self.shallow * np.abs(sags) / (8 * len(sags) ** 2)
        fit = edges, values, sags / widths**2, errors, curve.on_input
        return _Arches(*fit, sags=sags, skews=skews, fitter=self)


def inflections(curve: Curve) -> Floats:
    """About where the curve turns from convex to concave, or back."""
    points = np.linspace(curve.lo, curve.hi, 1025)
    bends = np.diff(curve(points), 2)
    (clear,) = np.nonzero(np.abs(bends) > max(64 * curve.noise, 1e-7 * np.abs(bends).max()))
    bends, points = bends[clear], points[clear + 1]
    (before,) = np.nonzero(np.sign(bends[:-1]) != np.sign(bends[1:]))
    share = bends[before] / (bends[before] - bends[before + 1])
    found: Floats = points[before] + share * (points[before + 1] - points[before])
    near = np.abs(found[:, None] - curve.kinks) < (curve.hi - curve.lo) / 256
    return found[~near.any(axis=1)]
