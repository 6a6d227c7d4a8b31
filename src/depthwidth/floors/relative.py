"""How many linear pieces a line needs when the error allowed is eps + rtol·|f|.

Each interval that no line can serve holds a knot. Floats choose the intervals, and exact arithmetic
proves each: by three of its points or, when they are too many to list, by its curvature.
"""

import math
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from depthwidth.core.rigor import Ball, Interval, Rational, lower, rational, upper
from depthwidth.floors.decimals import most_meant_by
from depthwidth.floors.line_table import weights
from depthwidth.floors.restriction import Restriction
from depthwidth.target.formula.enclosure import Undefined, enclose
from depthwidth.target.formula.evaluate import evaluate
from depthwidth.target.formula.series import taylor
from depthwidth.target.functions.record import Values

_FIRST_CELLS = 1024
_ROUNDS = 8
_CELLS_PER_PIECE = 256
_MOST_CELLS = 600_000
_MOST_TRIPLES = 4096
# Operands that the exact evaluations may visit.
_WORK = 150_000


class RelativeLine:
    """A formula on a segment, with the error that is allowed there."""

    def __init__(self, line: Restriction, eps: float, rtol: float) -> None:
        self.line, self._eps, self._rtol = line, eps, rtol
        self._most = max(8, min(_MOST_TRIPLES, _WORK // line.cost))

    def _table(self, points: Values) -> tuple[Values, Values, Values]:
        """The values, the errors allowed, and about how many pieces each cell needs."""
        values = np.nan_to_num(evaluate(self.line.formula, points[:, None])[:, 0])
        allowed = np.maximum(self._eps + self._rtol * np.abs(values), 1e-300)
        middles = allowed[:-1] / 2 + allowed[1:] / 2
        return values, allowed, weights(points, values, "sup") / np.sqrt(middles)

    def _spread(self, points: Values, cells: int, rounds: int) -> Values:
        """Points whose cells need about equally many pieces."""
        for _ in range(rounds):
            needs = self._table(points)[2]
            needs = needs + needs.sum() * np.diff(points) / 16 + 1e-300
            total = np.concatenate([[0], np.cumsum(needs)])
            points = np.unique(np.interp(np.linspace(0, total[-1], cells + 1), total, points))
        return points

    @cached_property
    def _survey(self) -> Values:
        return self._spread(np.linspace(0, 1, _FIRST_CELLS + 1), _FIRST_CELLS, _ROUNDS)

    @cached_property
    def estimate(self) -> float:
        """About how many pieces are needed."""
        return min(float(self._table(self._survey)[2].sum()), 1e18)

    def proven(self) -> tuple[int, str, dict[str, Any]]:
        """The number of pieces that is proven to be needed, the method, and the evidence."""
        if self.estimate > self._most:
            cells = min(self._most, math.ceil(2 * math.sqrt(self.estimate)))
            edges = self._spread(self._survey, cells, 1).tolist()
            counts = [self._packed(Interval(*map(rational, cell))) for cell in pairwise(edges)]
            if sum(counts) > self._most:
                each = zip(pairwise(edges), counts, strict=True)
                listed = [{"shares": [*cell], "intervals": count} for cell, count in each if count]
                return 1 + sum(counts), "packing", {"cells": listed, "intervals": sum(counts)}
        triples = [triple for triple in self._triples() if self._needs_a_knot(triple)]
        return 1 + len(triples), "points", {"points": triples}

    def _triples(self) -> list[list[float]]:
        """From left to right, the shortest intervals on which no line stays in the band."""
        cells = min(_MOST_CELLS, int(_CELLS_PER_PIECE * self.estimate) + 4 * _FIRST_CELLS)
        points = self._spread(self._survey, cells, 2)
        values, allowed, _ = self._table(points)
        allowed = allowed * (1 + 1e-6) + 2.0**-50 * np.abs(values)
        triples: list[list[float]] = []
        start, reach = 0, _CELLS_PER_PIECE
        while len(triples) < self._most and start + 2 < len(points):
            at = slice(start, start + reach)
            found = [_miss(points[at], sign * values[at], allowed[at]) for sign in (1, -1)]
            if any(found):
                end, middle = min(filter(None, found))
                triples.append(points[[start, start + middle, start + end]].tolist())
                start, reach = start + end, 2 * end
            elif start + reach < len(points):
                reach *= 4
            else:
                break
        return triples

    def _allowed(self, size: Rational) -> Rational:
        eps, rtol = (most_meant_by(one) if one else Rational(0) for one in (self._eps, self._rtol))
        return eps + rtol * size

    def _values(self, cell: Interval) -> Interval | None:
        try:
            return enclose(self.line.formula, self.line.root, {0: cell})
        except Undefined:
            return None

    def _needs_a_knot(self, triple: list[float]) -> bool:
        """A line has no gap between its middle value and its chord, so its errors must make it."""
        start, inside, end = points = [*map(rational, triple)]
        first, middle, last = (self._values(Interval.point(point)) for point in points)
        if not (first and middle and last and 0 <= start < inside < end <= 1):
            return False
        share = (inside - start) / (end - start)
        gap = first.scaled(1 - share) + last.scaled(share) - middle
        ends = (1 - share) * self._allowed(first.magnitude) + share * self._allowed(last.magnitude)
        return bool(max(gap.lo, -gap.hi) > ends + self._allowed(middle.magnitude))

    def _packed(self, cell: Interval) -> int:
        """How many intervals longer than 4·√(error/curvature) fit in the cell."""
        series = taylor(self.line.formula, self.line.root, {0: (cell.ball(), Ball(1))}, 3)
        values = self._values(cell)
        if not (series and values and 0 <= cell.lo < cell.hi <= 1):
            return 0
        if not (bend := lower(2 * abs(series[2]))) > 0:
            return 0
        length = upper(4 * Ball(self._allowed(values.magnitude) / bend).sqrt())
        return max(int((2 * cell.radius / length).ceil()) - 1, 0) if length else 0


def _miss(points: Values, values: Values, allowed: Values) -> tuple[int, int] | None:
    """The first end, and a middle, whose band lies under the lowest chord from the first point."""
    runs, rises = points[1:] - points[0], values[1:] - (values[0] - allowed[0])
    tops = (rises + allowed[1:]) / runs
    end = int(((rises - allowed[1:]) / runs > np.minimum.accumulate(tops)).argmax())
    return (end + 1, int(tops[:end].argmin()) + 1) if end else None
