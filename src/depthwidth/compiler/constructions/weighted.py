"""Fits a curve whose error may be larger where its value is, by weighing each sample."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from depthwidth.compiler.circuit.circuit import Floats
from depthwidth.compiler.constructions.allowance import Allowance
from depthwidth.compiler.constructions.curve import Curve, zeros
from depthwidth.compiler.constructions.knots import Fit, Fitter
from depthwidth.compiler.constructions.spline import Spline
from depthwidth.core.rigor import Interval, rational

_MOST_DIPS = 64
_FEW = 1024
_APPROACH = 2.0 ** -np.arange(4, 52, 0.5)
# The checker's weighted search ends this far above the error, at most.
_CHECKED = 1.016
# A square errs past its range, and where the curve is large its argument may overshoot far.
_MARGIN = 1 / 32


class SampledCurve(Curve):
    """A curve with more probes toward its ends, and toward the places where it nears zero."""

    def __init__(self, curve: Curve) -> None:
        super().__init__(
            curve.formula, Interval(*map(rational, (curve.lo, curve.hi))), curve.on_input
        )
        self._plain = curve

    @cached_property
    def _dips(self) -> Floats:
        """Where the curve crosses zero, or turns back at a small part of its size."""
        points, heights = self._plain.probes, self._plain.heights
        sizes, signs = np.abs(heights), np.sign(heights)
        turns = (sizes[1:-1] < sizes[:-2]) & (sizes[1:-1] <= sizes[2:]) & (signs[:-2] == signs[2:])
        (at,) = np.nonzero(turns & (sizes[1:-1] < self._plain.size / 64))
        lo, hi = points[at], points[at + 2]
        for _ in range(60 if len(at) else 0):
            left, right = (2 * lo + hi) / 3, (lo + 2 * hi) / 3
            falls = np.abs(self(left)) > np.abs(self(right))
            lo, hi = np.where(falls, left, lo), np.where(falls, hi, right)
        return np.unique(np.concatenate([zeros(self, points), lo / 2 + hi / 2]))

    @cached_property
    def probes(self) -> Floats:
        centres = np.concatenate([[self.lo, self.hi], self._dips[:_MOST_DIPS]])[:, None]
        steps = (self.hi - self.lo) * np.concatenate([_APPROACH, -_APPROACH])
        near = np.clip(centres + steps, self.lo, self.hi).ravel()
        return np.unique(np.concatenate([self._plain.probes, self._dips, near]))

    @cached_property
    def kinks(self) -> Floats:
        """Knots go on the zeros too: only there can a piece meet a tolerance that nearly closes."""
        points, near = np.union1d(self._plain.kinks, self._dips), 2.0**-30 * (self.hi - self.lo)
        apart: Floats = points[
            (np.diff(points, prepend=self.lo) > near) & (points < self.hi - near)
        ]
        return apart

    @property
    def span(self) -> Interval:
        return Interval(rational(float(self.heights.min())), rational(float(self.heights.max())))

    def _room(self, allowance: Allowance) -> Floats:
        """At each probe, how far the argument can move before the curve leaves its allowance."""
        slack = allowance.slack(self.heights)
        rises = np.abs(np.diff(self.heights)) / np.minimum(slack[:-1], slack[1:])
        spent = np.concatenate([[0], np.cumsum(rises / allowance.tightest)])
        room = np.full(len(spent), self.hi - self.lo or 1.0)
        for step in (-1, 1):
            fits = (spent + step >= 0) & (spent + step <= spent[-1])
            moved = np.abs(np.interp(spent + step, spent, self.probes) - self.probes)
            room = np.where(fits & (moved > 0), np.minimum(room, moved), room)
        return room

    def argument_allowance(self, own: Allowance, span: Interval) -> Allowance:
        """A root or a logarithm lets its argument err by a share. An exponential does not."""
        room, sizes = self._room(own), np.abs(self.probes)
        share = float(np.min(room / sizes, where=sizes > 0, initial=1.0))
        found = Allowance.on(span, float(room.min()), share, float(room.max()))
        return replace(found, rest=max(found.rest - share * found.least, 0.0))

    def gain(self, own: Allowance, argument: Allowance) -> float:
        """How much of the curve's allowance the argument's uses up, both at their tightest."""
        allowed = argument.slack(self.probes)
        return float((allowed / self._room(own)).max()) * own.tightest


class WeightedFitter(Fitter):
    """Its errors are divided by the slack that the allowance gives each sample."""

    def __init__(self, own: Allowance, argument: Allowance, curve: Curve, degree: int) -> None:
        super().__init__(curve, degree)
        self._own, self._argument = own, argument

    def _steepness(self, argument_slack: Floats | float) -> float:
        """The curve's own largest slope, weighed."""
        curve = self._curve
        slopes = np.abs(np.diff(curve.heights) / np.diff(curve.probes))
        weights = argument_slack / self._slack(curve.heights)
        return float((slopes * np.minimum(weights[:-1], weights[1:])).max(initial=0))

    @cached_property
    def _most_gain(self) -> float:
        """A fit of few pieces is far steeper than the curve, which says nothing of larger fits."""
        return 2 * self._steepness(self._argument.slack(self._curve.probes))

    @cached_property
    def _on_probes(self) -> Fit:
        return self._fit_on(self._curve.probes, np.array([0, 0.2113, 0.5, 0.7887, 1]))

    def _balanced(self, start: Fit, pieces: int, pinned: Floats) -> Fit:
        """Starts from many short pieces, since a long one's error may be off by decades."""
        return super()._balanced(self._on_probes if pieces <= _FEW else start, pieces, pinned)

    def _slack(self, values: Floats) -> Floats:
        return self._own.slack(values) / _CHECKED

    def _fit_on(self, edges: Floats, stations: Floats) -> Fit:
        fit, widths = super()._fit_on(edges, stations), np.diff(edges)[:, None]
        points = edges[:-1, None] + widths * stations[[0, len(stations) // 2, -1]]
        chords = np.diff(fit.values)[:, None] / np.where(widths > 0, widths, np.inf)
        slopes = chords + fit.curvatures[:, None] * (2 * (points - edges[:-1, None]) - widths)
        gains = np.abs(slopes) * self._argument.slack(points) / self._slack(self._curve(points))
        return replace(
            fit,
            gain=min(float(gains.max()), self._most_gain),
            margin=0.0 if self._curve.on_input else _MARGIN,
        )


class WeightedSpline(Spline):
    def __init__(self, curve: SampledCurve, own: Allowance, argument: Allowance) -> None:
        super().__init__(curve, partial(WeightedFitter, own, argument))
