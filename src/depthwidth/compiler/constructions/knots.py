"""Fits a curve with linear or quadratic pieces, moving the knots until the pieces err alike."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from depthwidth.compiler.circuit.circuit import Floats
from depthwidth.compiler.constructions.bank import Broken, term_sizes, zigzag
from depthwidth.compiler.constructions.curve import Curve
from depthwidth.compiler.constructions.marching import marched_edges

_MOST_ROUNDS = 60
_PATIENCE = 6
_EVEN_ENOUGH = 1.001
# The extremes of a parabola and of a cubic are among these, and the ends are closely watched.
_STATIONS = np.array([0, 0.03, 0.1, 0.2113, 0.3, 0.4, 0.5, 0.6, 0.7, 0.7887, 0.9, 0.97, 1])
_FINE_STATIONS = np.unique(
    np.concatenate([_STATIONS, np.linspace(0, 1, 65) ** 2, np.linspace(0, 1, 65)])
)
_FEW = 64
_SETTLING_SIZE = 512
# Larger fits are regular enough for the few stations, and get fewer rounds.
_LARGE = 4096


@dataclass(frozen=True)
class Fit:
    """On each piece, the chord through `values` plus curvature·(t − left)·(t − right)."""

    edges: Floats
    values: Floats
    curvatures: Floats
    errors: Floats
    on_input: bool
    gain: float | None = None
    """The steepness that counts, if errors are weighed."""
    margin: float = 0.0
    """The squares cover this much more than the zigzags, as a share at each end."""

    @property
    def error(self) -> float:
        return float(self.errors.max())

    @cached_property
    def zigzags(self) -> tuple[Broken, Broken]:
        """Lines whose squares have the positive curvatures, and the negative ones."""
        convex, concave = (np.sqrt(np.maximum(sign * self.curvatures, 0)) for sign in (1, -1))
        return zigzag(self.edges, convex), zigzag(self.edges, concave)

    @cached_property
    def figures(self) -> Floats:
        """Error, the widths of both zigzags, steepness, and rounding in units of the roundoff."""
        slopes = Broken.through(self.edges, self.values).slopes
        count, far = len(slopes) + 2, float(np.abs(self.edges).max())

        def rounding_of(slopes: Floats) -> float:
            terms = float(term_sizes(self.edges, slopes).min())
            sizes = np.abs(self.edges[1:-1]) if self.on_input else 4 * far
            return count * terms + float((sizes * np.abs(np.diff(slopes))).sum())

        widths = [float(np.ptp(line.values)) * (1 + 2 * self.margin) for line in self.zigzags]
        steepness = float(np.abs(slopes).max())
        rounding = rounding_of(slopes) + count * float(np.abs(self.values).min())
        for width, line in zip(widths, self.zigzags, strict=True):
            steepness += width * float(np.abs(line.slopes).max())
            rounding += width * rounding_of(line.slopes)
        return np.array([self.error, *widths, self.gain or steepness, rounding])


class Fitter:
    """Fits of one degree. Each starts from the last smaller one of a ladder: 1, …, 8, 12, 17, …"""

    def __init__(self, curve: Curve, degree: int) -> None:
        self._curve, self._degree = curve, degree
        self._fits: dict[int, Fit] = {}
        self._ladder: list[int] = []
        self._logs: list[Floats] = []

    def fit(self, pieces: int) -> Fit:
        self._climb(pieces - 1)
        return self._fitted(pieces)

    def estimates(self, pieces: Floats) -> Floats:
        """`Fit.figures` for each count of pieces, interpolated between the fits of the ladder."""
        self._climb(int(pieces.max()))
        sizes, wanted = np.log(self._ladder), np.log(pieces)
        beyond = np.maximum(wanted - sizes[-1], 0)
        rates = -self._degree - 1, -1, -1, 0, 1
        rows = zip(np.array(self._logs).T, rates, strict=True)
        return np.exp([np.interp(wanted, sizes, row) + rate * beyond for row, rate in rows])

    def _climb(self, pieces: int) -> None:
        """Fits the ladder up to this size, or until the power law has set in."""
        while (last := self._ladder[-1] if self._ladder else 0) < pieces and not self._settled():
            size = last + 1 if last < 8 else math.ceil(last * (1.4 if last < 100 else 2))
            logs = np.log(np.maximum(self._fitted(size).figures, 1e-300))
            if self._logs:
                logs[0] = min(logs[0], self._logs[-1][0])
            self._ladder.append(size)
            self._logs.append(logs)

    def _settled(self) -> bool:
        if not self._ladder or self._ladder[-1] < _SETTLING_SIZE:
            return False
        if math.exp(self._logs[-1][0]) <= 4 * self._curve.noise:
            return True
        rate = (self._logs[-2][0] - self._logs[-1][0]) / math.log(2)
        return bool(abs(rate - self._degree - 1) < 0.25)

    def _fitted(self, pieces: int) -> Fit:
        if pieces not in self._fits:
            smaller = [size for size in self._ladder if size < pieces]
            start = self._fits[smaller[-1]] if smaller else self._fit_on(self._ends(), _STATIONS)
            kinks = self._curve.kinks
            fit = self._balanced(start, pieces, kinks if len(kinks) < pieces else np.empty(0))
            # A knot on every kink is wasteful when the pieces are few.
            if self._degree == 1 and len(kinks) and pieces <= _FEW:
                edges = marched_edges(self._curve, pieces, fit.error)
                other = fit if edges is None else self._fit_on(edges, _FINE_STATIONS)
                fit = other if other.error < fit.error else fit
            self._fits[pieces] = fit
        return self._fits[pieces]

    def _ends(self) -> Floats:
        return np.array([self._curve.lo, self._curve.hi])

    def _balanced(self, start: Fit, pieces: int, pinned: Floats) -> Fit:
        best = fit = self._fit_on(self._respread(start, pieces, pinned), _STATIONS)
        stale = 0
        for _ in range(_MOST_ROUNDS if pieces <= _LARGE else _PATIENCE):
            even = min(_EVEN_ENOUGH * float(np.median(fit.errors)), 1.01 * float(fit.errors.mean()))
            if fit.error <= max(even, self._curve.noise):
                break
            moved = self._respread(fit, pieces, pinned)
            # Half steps settle what whole steps keep overshooting, such as an inflection.
            fit = self._fit_on((moved + fit.edges) / 2 if stale else moved, _STATIONS)
            stale = 0 if fit.error < best.error / 1.0005 else stale + 1
            best = fit if fit.error < best.error else best
            if stale == _PATIENCE:
                break
        if pieces > _LARGE:
            return best
        return self._fit_on(best.edges, _FINE_STATIONS)

    def _respread(self, fit: Fit, pieces: int, pinned: Floats) -> Floats:
        """Edges that share out the error evenly, and include the pinned points."""
        need = fit.errors ** (1 / (self._degree + 1))
        total = np.concatenate([[0], np.cumsum(need + 1e-3 * need.mean() + 1e-100)])
        fixed = np.concatenate([[self._curve.lo], pinned, [self._curve.hi]])
        marks = np.interp(fixed, fit.edges, total)
        counts = apportion(np.diff(marks) * self._bends(fixed), pieces)
        starts = np.concatenate([[0], np.cumsum(counts)])
        edges = np.interp(np.interp(np.arange(pieces + 1), starts, marks), total, fit.edges)
        edges[starts] = fixed
        return np.maximum.accumulate(edges)

    def _bends(self, fixed: Floats) -> Floats | float:
        """0 for each stretch between kinks that is straight, and 1 for the others.

        A second piece on a straight stretch would shrink towards a neighbour's vertical tangent.
        """
        if len(fixed) == 2:
            return 1.0
        curve = self._curve
        sags = np.abs(curve.heights - np.interp(curve.probes, fixed, curve(fixed)))
        stretches = np.searchsorted(fixed[1:-1], curve.probes)
        counts, bent = (
            np.bincount(stretches, w, len(fixed) - 1) for w in (None, sags > 8 * curve.noise)
        )
        bends: Floats = ((bent > 0) | (counts < len(_STATIONS))).astype(float)
        return bends if bends.any() else 1.0

    def _slack(self, values: Floats) -> Floats | float:
        """How many times the error may be larger where the curve has these values."""
        return 1.0

    def _fit_on(self, edges: Floats, stations: Floats) -> Fit:
        curve, widths = self._curve, np.diff(edges)
        spans = np.where(widths > 0, widths, np.inf)
        samples = curve(edges[:-1, None] + widths[:, None] * stations)
        values, slack = curve(edges), self._slack(samples)
        gaps = samples - (values[:-1, None] + np.diff(values)[:, None] * stations)
        if self._degree == 1:
            sags = np.zeros(len(widths))
            middles = ((gaps / slack).max(axis=1) + (gaps / slack).min(axis=1)) / 2
            shifts = np.r_[middles[0], _between(middles[:-1], middles[1:]), middles[-1]]
            shifts *= self._slack(values)
            gaps = gaps - (shifts[:-1, None] + np.diff(shifts)[:, None] * stations)
            values = values + shifts
        else:
            arch = stations * (stations - 1)
            sags = _sags(gaps, stations)
            sags[np.abs(sags) <= 8 * curve.noise] = 0
            gaps = gaps - sags[:, None] * arch
        errors = np.abs(gaps / slack).max(axis=1)
        # The stations can step over a narrow feature. The probes do not.
        piece = np.clip(np.searchsorted(edges, curve.probes, side="right") - 1, 0, len(widths) - 1)
        share = (curve.probes - edges[piece]) / spans[piece]
        fitted = values[piece] + share * (np.diff(values)[piece] + sags[piece] * (share - 1))
        np.maximum.at(errors, piece, np.abs(curve.heights - fitted) / self._slack(curve.heights))
        return Fit(edges, values, sags / spans**2, errors, curve.on_input)


def _sags(gaps: Floats, stations: Floats) -> Floats:
    """The multiple of s(s − 1) that leaves opposite errors at the two extremes of a cubic."""
    chosen = np.isin(stations, (0.2113, 0.7887))
    sags: Floats = gaps[:, chosen].mean(axis=1) / (0.2113 * -0.7887)
    return sags


def _between(left: Floats, right: Floats) -> Floats:
    """A knot's shift, from the best shifts of its two pieces: mostly that of the worse piece."""
    weights = left**2, right**2
    shifts: Floats = (left * weights[0] + right * weights[1]) / (weights[0] + weights[1] + 1e-300)
    return shifts


def apportion(needs: Floats, pieces: int) -> NDArray[np.int_]:
    """At least one piece for each stretch, so that the largest need for a piece is least."""
    if len(needs) == 1:
        return np.array([pieces])
    shares = np.ceil(needs / needs.sum() * (pieces - len(needs)))
    counts: NDArray[np.int_] = np.maximum(1, shares).astype(int)
    for _ in range(pieces - counts.sum()):
        counts[(needs / counts).argmax()] += 1
    return counts
