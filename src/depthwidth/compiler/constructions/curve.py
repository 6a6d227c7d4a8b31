"""A function of one variable on an interval, as constructions sample it. Nothing here proves."""

import heapq
import math
from collections.abc import Callable
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from depthwidth.compiler.circuit.circuit import Floats
from depthwidth.core.rigor import Interval, float_down, float_up, rational
from depthwidth.target.formula.enclosure import Undefined, enclose
from depthwidth.target.formula.evaluate import values
from depthwidth.target.formula.graph import Call, Formula, Maximum
from depthwidth.target.functions import FUNCTIONS

_GRID_POINTS = 2049
_SPIKE_CELLS = 16
_SPIKE_SPLITS = 64
_MOST_KINKS = 2048


class Curve:
    def __init__(self, formula: Formula, interval: Interval, on_input: bool = False) -> None:
        self.formula = formula
        self.on_input = on_input
        """Its argument is an input, which is rounded by a share of its own size."""
        # Rounded inward, since the function may be undefined just outside.
        self.lo = float_up(interval.lo)
        self.hi = max(self.lo, float_down(interval.hi))

    def __call__(self, points: Floats) -> Floats:
        points = np.clip(points, self.lo, self.hi)
        found = self._node(self.formula.outputs[0], points)
        # Rounding can push the operand of a root below zero. A point a little further in will do.
        for share in (2.0**-52, 2.0**-44, 2.0**-30):
            if not (lost := ~np.isfinite(found)).any():
                return found
            nudged = points[lost] + share * (self.lo + self.hi - 2 * points[lost])
            found[lost] = self._node(self.formula.outputs[0], nudged)
        return np.nan_to_num(found, nan=0.0, posinf=0.0, neginf=0.0)

    def _node(self, node: int, points: Floats) -> Floats:
        found = values(self.formula, node, {0: points.ravel()})
        return np.array(np.broadcast_to(found, points.size), dtype=np.float64).reshape(points.shape)

    def _gap(self, node: Maximum, points: Floats) -> Floats:
        return self._node(node.left, points) - self._node(node.right, points)

    def between(self, lo: float, hi: float) -> "Curve":
        return Curve(self.formula, Interval(rational(max(lo, self.lo)), rational(min(hi, self.hi))))

    @cached_property
    def probes(self) -> Floats:
        """Sorted points that show every feature: an even grid, and any spike that it misses."""
        grid = np.linspace(self.lo, self.hi, _GRID_POINTS)
        return np.unique(np.concatenate([grid, self._spikes()]))

    @cached_property
    def heights(self) -> Floats:
        return self(self.probes)

    @cached_property
    def size(self) -> float:
        return float(np.abs(self.heights).max())

    @cached_property
    def steepest(self) -> float:
        if len(self.probes) < 2:
            return 0.0
        return float(np.abs(np.diff(self.heights) / np.diff(self.probes)).max())

    @cached_property
    def noise(self) -> float:
        """About how far rounding moves a sample."""
        typical_slope = float(np.abs(np.diff(self.heights)).sum()) / (self.hi - self.lo or 1)
        return 2.0**-52 * (self.size + typical_slope * max(abs(self.lo), abs(self.hi)))

    @cached_property
    def kinks(self) -> Floats:
        found = [np.empty(0)]
        for node in self.formula.nodes:
            if isinstance(node, Call) and FUNCTIONS[node.function].kinks:
                found.append(zeros(partial(self._node, node.argument), self.probes))
            elif isinstance(node, Maximum):
                found.append(zeros(partial(self._gap, node), self.probes))
        kinks = np.unique(np.concatenate(found))
        apart = np.diff(kinks, prepend=self.lo) > 2.0**-40 * (self.hi - self.lo)
        kinks = kinks[apart & (self.hi - kinks > 2.0**-40 * (self.hi - self.lo))]
        return kinks if len(kinks) <= _MOST_KINKS else np.empty(0)

    def _spikes(self) -> Floats:
        """More points, wherever the proven range is much wider than the samples show."""
        cells: list[tuple[float, float, float]] = []
        points = [np.empty(0)]

        def visit(lo: float, hi: float) -> None:
            samples = np.linspace(lo, hi, 17)
            if hi - lo < 16 * (self.hi - self.lo) / _GRID_POINTS:
                points.append(samples)
            try:
                cell = Interval(rational(lo), rational(hi))
                heights = enclose(self.formula, self.formula.outputs[0], {0: cell})
            except Undefined:
                return
            unseen = 2 * float_up(heights.radius) - 2 * float(np.ptp(self(samples)))
            if 0 < unseen < math.inf and lo < samples[1]:
                heapq.heappush(cells, (-unseen, lo, hi))

        edges = np.linspace(self.lo, self.hi, _SPIKE_CELLS + 1).tolist()
        for lo, hi in pairwise(edges):
            visit(lo, hi)
        for _ in range(_SPIKE_SPLITS):
            if cells:
                _, lo, hi = heapq.heappop(cells)
                visit(lo, lo / 2 + hi / 2)
                visit(lo / 2 + hi / 2, hi)
        return np.concatenate(points)


def zeros(function: Callable[[Floats], Floats], points: Floats) -> Floats:
    """Where a function changes sign between sorted points."""
    signs = np.sign(function(points))
    points, signs = points[np.abs(signs) == 1], signs[np.abs(signs) == 1]
    (changes,) = np.nonzero(signs[:-1] != signs[1:])
    lo, hi, rising = points[changes], points[changes + 1], signs[changes] < 0
    for _ in range(64 if len(changes) else 0):
        middle = lo / 2 + hi / 2
        found = function(middle)
        before = (found < 0) == rising
        lo = np.where(before | (found == 0), middle, lo)
        hi = np.where(before & (found != 0), hi, middle)
    roots: Floats = lo / 2 + hi / 2
    return roots
