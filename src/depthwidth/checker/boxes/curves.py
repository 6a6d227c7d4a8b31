"""A function of one argument, enclosed by a parabola on each of many intervals at once.

NumPy's sin and exp promise no accuracy. So ball arithmetic first proves a polynomial, a range and
bounds on two derivatives on each cell of the domain. After that, only + − × ÷ are used.
"""

import heapq
import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from depthwidth.checker.boxes.cube import TINY, Floats, Indices
from depthwidth.core.rigor import (
    Ball,
    Interval,
    float_down,
    float_up,
    rational,
    upper,
    working_precision,
)
from depthwidth.target.functions import Function

_TERMS = 8
_PRECISE = 2.0**-36
_MOST_CELLS, _FIRST_CELLS, _MOST_HALVINGS = 1024, 32, 64
_ROUNDING = 2.0**-49
# The largest size of t³ − t on [−1, 1], rounded up.
_CUBIC_PEAK = 0.385


class Arc(NamedTuple):
    """f(x) is within `error` of value + slope·t + bend·t², where t = (x − middle)·scale."""

    middle: Floats
    scale: Floats
    value: Floats
    slope: Floats
    bend: Floats
    error: Floats


class _Cell(NamedTuple):
    """From `start`, f(x) is within `error` of a polynomial in (x − centre)/width."""

    start: float
    end: float
    centre: float
    width: float
    error: float
    limits: tuple[float, float, float, float]
    """The most of f, −f, |f′| and |f‴|/6. The last two are infinite unless f is smooth."""
    coefficients: Sequence[float]


class Curve:
    """`function` on `domain`. Its cells are halved until each is precise, or there are 1,024.

    Values below `negligible` need no relative precision. `edges` are the first cells' ends.
    """

    def __init__(
        self,
        function: Function,
        domain: Interval,
        negligible: float = 2.0**-200,
        edges: Sequence[float] = (),
    ) -> None:
        start, end = float_down(domain.lo), float_up(domain.hi)
        shares = np.linspace(0, 1, _FIRST_CELLS + 1)
        inner = np.clip(edges or start * (1 - shares) + end * shares, start, end).tolist()
        first = list(pairwise(sorted({start, *inner, end}))) or [(start, end)]
        with working_precision():
            cells = sorted(_refined(function, domain, first, negligible))
        self._starts, _, self._centres, self._widths, self._errors, limits, terms = (
            np.array(column) for column in zip(*cells, strict=True)
        )
        self._coefficients = np.ascontiguousarray(terms.T)
        # Row k holds the limits over 2^k cells from each cell on, so any run takes two look-ups.
        runs = [limits]
        while (length := 2 ** (len(runs) - 1)) * 2 <= len(cells):
            runs.append(np.maximum(runs[-1], np.roll(runs[-1], -length, axis=0)))
        self._runs = np.concatenate(runs)

    def arcs(self, low: Floats, high: Floats) -> Arc:
        """On each interval, which must lie in the domain as rounded outward.

        The parabola through the ends and the middle errs by at most 0.385·r³·max|f‴|/6, for a
        half-width r. A constant takes its place where that errs less, as across a kink.
        """
        middle, radius = low / 2 + high / 2, (high - low) / 2
        first, last = self._cells_of(low), self._cells_of(high)
        left, left_error = self._values(low, first)
        right, right_error = self._values(high, last)
        value, value_error = self._values(middle, self._cells_of(middle))
        most, negated_least, steepest, third = self._limits(first, last)

        slope, bend = (right - left) / 2, (right + left) / 2 - value
        distance = np.abs(middle) + radius + TINY
        error = 1.25 * np.maximum(np.maximum(left_error, right_error), value_error)
        # For log at 1e120, `third` is the least float above 0. Shrinking it first would give 0.
        error += third * radius * radius * radius * _CUBIC_PEAK
        # The middle and the half-width are rounded, which moves a node and t a little.
        moved = steepest * distance + (np.abs(slope) + 2 * np.abs(bend)) * (distance / radius)
        error += _ROUNDING * (moved + np.abs(left) + np.abs(value) + np.abs(right))

        near = value_error + steepest * (radius + _ROUNDING * distance)
        whole = (most + negated_least) / 2 + _ROUNDING * (np.abs(most) + np.abs(negated_least))
        flat = np.fmin(near, whole)
        is_curved = (error < flat) & (radius > 2.0**-40 * distance)
        return Arc(
            middle,
            np.where(is_curved, 1 / radius, 0),
            np.where(is_curved | (near < whole), value, most / 2 - negated_least / 2),
            np.where(is_curved, slope, 0),
            np.where(is_curved, bend, 0),
            np.where(is_curved, error, flat) * (1 + _ROUNDING) + TINY,
        )

    def _cells_of(self, points: Floats) -> Indices:
        return np.searchsorted(self._starts[1:], points, side="right")

    def _values(self, points: Floats, cells: Indices) -> tuple[Floats, Floats]:
        t = (points - self._centres.take(cells)) / self._widths.take(cells)
        values = self._coefficients[-1].take(cells)
        for coefficients in self._coefficients[-2::-1]:
            values *= t
            values += coefficients.take(cells)
        return values, self._errors.take(cells)

    def _limits(self, first: Indices, last: Indices) -> Floats:
        level = np.frexp(np.maximum(last - first, 0) + 1)[1].astype(np.intp) - 1
        row = level * len(self._starts)
        ends = (self._runs.take(row + at, axis=0) for at in (first, last + 1 - (1 << level)))
        return np.asarray(np.moveaxis(np.maximum(*ends), -1, 0))


def _refined(
    function: Function, domain: Interval, first: list[tuple[float, float]], negligible: float
) -> list[_Cell]:
    done: list[_Cell] = []
    rough: list[tuple[float, int, _Cell]] = []

    def add(start: float, end: float, halvings: int) -> None:
        cell = _proven(function, domain, start, end)
        share = cell.error / (max(cell.limits[:2]) + negligible)
        if share <= _PRECISE or halvings == _MOST_HALVINGS or not start < cell.centre < end:
            done.append(cell)
        else:
            heapq.heappush(rough, (-share, halvings, cell))

    for start, end in first:
        add(start, end, 0)
    while rough and len(done) + len(rough) < _MOST_CELLS:
        _, halvings, cell = heapq.heappop(rough)
        add(cell.start, cell.centre, halvings + 1)
        add(cell.centre, cell.end, halvings + 1)
    return done + [cell for _, _, cell in rough]


def _proven(function: Function, domain: Interval, start: float, end: float) -> _Cell:
    """Taylor's polynomial with Lagrange's remainder, or else the middle of the range."""
    cell, centre = Interval(rational(start), rational(end)), start / 2 + end / 2
    width = max(float_up(max(cell.hi - rational(centre), rational(centre) - cell.lo)), 5e-324)
    across = function.taylor(cell.ball(), _TERMS + 1)
    # The rounded ends may leave a function's domain, but not if it is smooth there.
    values = function.range(cell if across else cell.meet(domain))
    most, least = float_up(values.hi), float_down(values.lo)
    coefficients = [least / 2 + most / 2] + [0.0] * (_TERMS - 1)
    error = most / 2 - least / 2 + _ROUNDING * max(most, -least)
    steepest = third = math.inf
    if across and (at_centre := function.taylor(Ball(centre), _TERMS)):
        steepest, third = _size(across[1]), _size(across[3])
        terms = [term * Ball(width) ** k for k, term in enumerate(at_centre)]
        rest = abs(across[-1]) * Ball(width) ** _TERMS
        # Storing a term and applying Horner's rule round it fewer than 32 times.
        rest = sum((term.rad() + abs(term) * 2.0**-48 for term in terms), rest)
        if _size(rest) < error:
            coefficients, error = [float(term.mid()) for term in terms], _size(rest)
    limits = most, -least, steepest, third
    return _Cell(start, end, centre, width, error + TINY, limits, coefficients)


def _size(ball: Ball) -> float:
    try:
        return float_up(upper(abs(ball)))
    except OverflowError:
        return math.inf
