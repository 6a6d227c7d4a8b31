"""A function on [0, 1]: proven values at single points, and float tables to steer by."""

import math
from functools import cached_property

import numpy as np

from depthwidth.core.rigor import Interval, Rational, float_down, rational
from depthwidth.floors.restriction import Restriction
from depthwidth.target.formula.enclosure import Undefined, enclose_all
from depthwidth.target.formula.evaluate import evaluate
from depthwidth.target.functions.record import Values

_FIRST_CELLS = 1024
_ROUNDS = 10
_MOST_PARTS = 16
_NARROWEST = 2.0**-48
_MOST_EXACT_WORK = 400_000


class LineTable:
    """A function on [0, 1], tabulated in floats for the searches.

    Tables hold the function less its chord, in multiples of `unit`, to stay in float range.
    """

    def __init__(self, line: Restriction) -> None:
        self.line = line
        self._first, self._last = (self._middle(end) for end in (0.0, 1.0))
        self.unit = Rational(1)
        grid = np.linspace(0, 1, _FIRST_CELLS + 1)
        peak = grid[np.nan_to_num(np.abs(self._rounded(grid))).argmax()]
        probes = np.append(np.arange(1, 24) * (math.sqrt(5) - 1) / 2 % 1, peak)
        found = [self.enclosure(t) or Interval.point(Rational(0)) for t in probes]
        exact = [self.detrended(t, value.middle) for t, value in zip(probes, found, strict=True)]
        self.is_straight = max(map(abs, exact)) <= 8 * max(value.radius for value in found)
        """Whether no point was found that is off the chord by more than rounding."""
        self.unit = max(map(abs, exact)) or Rational(1)
        truth = np.array([float_down(value / self.unit) for value in exact])
        size = float_down(max(abs(self._first), abs(self._last)) / self.unit)
        self.noise = 2 * float(np.max(np.abs(self._rounded(probes) - truth))) + 2e-16 * (1 + size)
        """About how far float64 tables are from the truth."""
        self._tables: dict[bool, tuple[Values, Values]] = {}

    def enclosure(self, t: float) -> Interval | None:
        """None in the rare case that rounding at this point leaves a domain."""
        given = {0: Interval.point(rational(t))}
        try:
            return enclose_all(self.line.formula, self.line.root, given)[self.line.root]
        except Undefined:
            return None

    def _middle(self, t: float) -> Rational:
        value = self.enclosure(t)
        return Rational(0) if value is None else value.middle

    def detrended(self, t: float, value: Rational) -> Rational:
        return value - self._first - rational(t) * (self._last - self._first)

    def _rounded(self, points: Values) -> Values:
        first, last, unit = map(float_down, (self._first, self._last, self.unit))
        found = evaluate(self.line.formula, points[:, None])[:, 0]
        return (found - first * (1 - points) - last * points) / unit

    def _values(self, points: Values, exactly: bool) -> Values:
        found = np.full(len(points), np.nan) if exactly else self._rounded(points)
        for index in np.flatnonzero(~np.isfinite(found)):
            t = float(points[index])
            found[index] = float_down(self.detrended(t, self._middle(t)) / self.unit)
        return found

    def table(self, norm: str, cells: int, error: float | None = None) -> tuple[Values, Values]:
        """Points that crowd where the function bends, and the values there.

        They make at least about `cells` cells of like weight. Given an `error`, refinement stops
        earlier where chords already come that close.
        """
        exactly = not self.noise < (error or self.bend(norm) / cells**2) * 4
        if exactly:
            cells = min(cells, _MOST_EXACT_WORK // self.line.cost // 8)
        points, found = self._coarse(exactly)
        for _ in range(_ROUNDS):
            weight = weights(points, found, norm)
            share = max(float(weight.sum()) / cells, math.sqrt(error or 0))
            if not share > 0:
                break
            parts = np.clip(np.ceil(weight / share - 0.25), 1, _MOST_PARTS).astype(int)
            parts[np.diff(points) < _NARROWEST] = 1
            if parts.max() == 1 or len(points) > 3 * cells + 4 * _FIRST_CELLS:
                break
            ends = np.concatenate([[0], np.cumsum(parts)])
            points = np.interp(np.arange(ends[-1] + 1), ends, points)
            is_new = np.ones(len(points), dtype=bool)
            is_new[ends] = False
            known, found = found, np.empty(len(points))
            found[ends], found[is_new] = known, self._values(points[is_new], exactly)
        return points, found

    def _coarse(self, exactly: bool) -> tuple[Values, Values]:
        if exactly not in self._tables:
            cells = min(_FIRST_CELLS, max(16, _MOST_EXACT_WORK // self.line.cost // 8))
            points = np.linspace(0, 1, (cells if exactly else _FIRST_CELLS) + 1)
            self._tables[exactly] = points, self._values(points, exactly)
        return self._tables[exactly]

    @cached_property
    def _survey(self) -> tuple[Values, Values]:
        return self._coarse(exactly=not self.noise < 1e-9)

    def bend(self, norm: str) -> float:
        """An estimate of n² times the best error with n pieces: the largest, or the RMS."""
        total = float(weights(*self._survey, norm).sum())
        return total**2 if norm == "sup" else total**2.5


def weights(points: Values, found: Values, norm: str) -> Values:
    """For each cell, √(|f″|/16) or (f″²/720)^(1/5) times its length: what pieces share out."""
    lengths = np.diff(points)
    jumps = np.abs(np.diff(np.diff(found) / lengths))
    at_points = np.pad(2 * jumps / (lengths[:-1] + lengths[1:]), 1, mode="edge")
    density = np.sqrt(at_points / 16) if norm == "sup" else (at_points / math.sqrt(720)) ** 0.4
    return np.asarray(np.nan_to_num(lengths * (density[:-1] + density[1:]) / 2, posinf=0.0))
