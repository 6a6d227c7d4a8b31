"""The dynamic programme for the mean squared error on a line, in exact integers.

The function is replaced by a broken line on a fine grid, at a proven distance. Each knot of a
network then deletes the grid cell that holds it, each stretch that is left gets its own best line,
and each knot costs a fixed price. The cheapest total, less the price of the knots, is a floor.
"""

import math
from bisect import bisect_left
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from depthwidth.core.rigor import Ball, Interval, Rational, lower, rational, upper
from depthwidth.floors.cells import second_derivative
from depthwidth.floors.decimals import figure_down, figure_up
from depthwidth.floors.line_table import LineTable, weights
from depthwidth.target.formula.enclosure import Undefined, enclose
from depthwidth.target.formula.slopes import gradient

_CELLS_PER_PIECE = 128
_FEWEST_CELLS, _USUAL_CELLS, _MOST_CELLS = 768, 8192, 24_576
_WORK = 400_000
# With fewer cells for a piece, deleting one for each knot loses more than `CellBound` does.
_COARSEST = 24
_UNIFORM_SHARE = 0.1
_GRID = 1 << 40
_PASSES = 8
_EXACT_STEPS = 80
_MOST_STEPS = 600_000
_ZERO = Rational(0)


class FitBound:
    method = "fits"

    def __init__(self, grid: "_Grid", price: int) -> None:
        total, self.knots = grid.cheapest(price)
        self.misfit = total - self.knots * price
        self._total, self._price = total * grid.cost_unit, price * grid.cost_unit
        self._distance, self._cells = grid.distance, grid.cells

    def at(self, pieces: int) -> Rational:
        fitted = self._total - (pieces - 1) * self._price
        if fitted <= 0:
            return _ZERO
        return max(_ZERO, lower(Ball(fitted).sqrt()) - self._distance) ** 2

    def details(self) -> dict[str, Any]:
        return {
            "grid_cells": self._cells,
            "price": figure_up(self._price),
            "total": figure_down(self._total),
            "distance": figure_up(self._distance),
        }


def fit_bounds(profile: LineTable, pieces: int) -> list[FitBound]:
    """Floors tuned for this many pieces; none if the grid that they need is too large."""
    # A function that oscillates needs cells for each wave, however few the pieces.
    waves = math.ceil(min(math.sqrt(profile.bend("mse")), _MOST_CELLS))
    wanted = min(_CELLS_PER_PIECE * pieces, max(_USUAL_CELLS, _CELLS_PER_PIECE // 3 * pieces))
    cells = max(_FEWEST_CELLS, wanted, min(24 * waves, _USUAL_CELLS))
    cells = min(cells, _MOST_CELLS, _WORK // profile.line.cost)
    if cells < _COARSEST * pieces or not profile.bend("mse") > 0:
        return []
    try:
        grid = _Grid(profile, cells, pieces)
    except Undefined:
        return []
    # Where the error falls as 1/pieces⁴, the right price for a knot is its slope.
    price = min(math.ceil(4 * grid.expected / pieces), grid.whole_misfit() // max(1, pieces // 2))
    found: list[FitBound] = []
    fewer, more = (0, grid.whole_misfit()), (grid.cells, 0)
    for attempt in range(max(2, min(_PASSES, 512 // pieces))):
        found.append(bound := FitBound(grid, max(1, price)))
        ratio = (bound.knots + 1) / pieces
        if abs(ratio - 1) < 0.03 or (attempt and grid.work > _MOST_STEPS):
            break
        if ratio > 1:
            more = min(more, (bound.knots, bound.misfit))
        else:
            fewer = max(fewer, (bound.knots, bound.misfit))
        if attempt == 0 and 1 / 2 < ratio < 2:
            price = math.ceil(price * ratio**5)
            continue
        # Kinks and waves break that law. Try the price at which the two nearest answers tie.
        earlier, price = price, (fewer[1] - more[1]) // max(1, more[0] - fewer[0])
        if price == earlier:
            break
    return found


class _Grid:
    """The broken line through (x/_GRID, y·step) for integers x and y, and its running integrals."""

    def __init__(self, profile: LineTable, cells: int, pieces: int) -> None:
        points, values = profile.table("mse", cells)
        shares = weights(points, values, "mse")
        rms = min(1.0, max(float(shares.sum() ** 2.5) / pieces**2, 1e-30))
        shares += _UNIFORM_SHARE * (shares.sum() or 1.0) * np.diff(points)
        reached = np.concatenate([[0], np.cumsum(shares)])
        chosen = np.interp(np.linspace(0, reached[-1], cells + 1), reached, points)
        self._x = sorted({0, _GRID, *(round(float(t) * _GRID) for t in chosen)})
        self.cells, self.work = len(self._x) - 1, 0

        step = profile.unit * rational(rms) / 2**20
        self.cost_unit = step * step / (12 * _GRID)
        self.expected = 12.0 * _GRID * 2.0**40
        """The estimated error, in units of cost."""
        y, rounding = [], _ZERO
        for x in self._x:
            value = profile.enclosure(x / _GRID)
            if value is None:
                raise Undefined(profile.line.root)
            y.append(int((profile.detrended(x / _GRID, value.middle) / step).floor()))
            rounding = max(rounding, step + value.radius)
        squared = self._squared_distance(profile, (step * 2**8) ** 2)
        self.distance = rounding + upper(Ball(squared).sqrt())
        """Bounds the RMS gap between the broken line and the function less its chord."""

        spans = list(zip(pairwise(self._x), pairwise(y), strict=True))
        self._sums = [0, *accumulate((b - a) * (u + v) for (a, b), (u, v) in spans)]
        moments = ((b - a) * (a * (2 * u + v) + b * (u + 2 * v)) for (a, b), (u, v) in spans)
        self._moments = [0, *accumulate(moments)]
        squares = ((b - a) * (u * u + u * v + v * v) for (a, b), (u, v) in spans)
        self._squares = [0, *accumulate(squares)]

    def _squared_distance(self, profile: LineTable, harmless: Rational) -> Rational:
        """At least ∫(f - its interpolant)². Blocks of cells share one bound on the curvature."""
        line, x = profile.line, self._x
        fifths = [0, *accumulate((b - a) ** 5 for a, b in pairwise(x))]
        total, pending = _ZERO, [(0, self.cells)]
        while pending:
            first, last = pending.pop()
            span = Interval(Rational(x[first], _GRID), Rational(x[last], _GRID))
            length = span.hi - span.lo
            bend = second_derivative(line, [span], [Rational(1)])
            options = []
            if bend is not None:
                powers = Rational(fifths[last] - fifths[first], _GRID**5)
                options.append(bend.magnitude**2 * powers / 120)
                if 8 * bend.radius <= bend.magnitude or options[0] <= harmless * length:
                    total += options[0]
                    continue
            if last - first > 1:
                middle = (first + last) // 2
                pending += [(first, middle), (middle, last)]
                continue
            if slopes := gradient(line.formula, line.root, {0: span}):
                options.append((length * slopes[0].radius / 2) ** 2 * length)
            try:
                spread = 2 * enclose(line.formula, line.root, {0: span}).radius
                options.append(spread**2 * length)
            except Undefined:
                if not options:
                    raise
            total += upper(Ball(min(options)))
        return total

    def whole_misfit(self) -> int:
        return self._misfit(0, self.cells)

    def _misfit(self, start: int, end: int) -> int:
        """Twelve times the squared error of the best line between two grid points, rounded down."""
        length = self._x[end] - self._x[start]
        if not length:
            return 0
        total = self._sums[end] - self._sums[start]
        moment = self._moments[end] - self._moments[start]
        tilt = 2 * moment - 3 * (self._x[end] + self._x[start]) * total
        area = length * length
        explained = -(3 * total * total * area + tilt * tilt) // (area * length)
        return max(0, 4 * (self._squares[end] - self._squares[start]) + explained)

    def cheapest(self, price: int) -> tuple[int, int]:
        """At most the least sum of squared errors and knot prices, and the knots that it takes."""
        # Entry j is the least cost of all that comes before a stretch that starts at point j.
        before, knots, choice, best = [0], [0], 0, 0
        for end in range(self.cells + 1):
            best, choice = min(
                (before[choice] + self._misfit(choice, end), choice), (before[end], end)
            )
            start, steps = bisect_left(before, best) - 1, 0
            while start >= 0:
                # Where many starts nearly tie, as among waves, one bound serves a block of them.
                first = start if steps < _EXACT_STEPS else max(0, start - (end - start) // 32)
                misfit = self._misfit(start, end)
                if before[first] + misfit < best:
                    best, choice = before[first] + misfit, start
                # A longer stretch costs no less, so only a cheaper past can beat the best.
                start, steps = bisect_left(before, best - misfit, 0, first) - 1, steps + 1
            self.work += steps
            before.append(max(before[-1], best + price))
            knots.append(knots[choice] + 1)
        return best, knots[choice]
