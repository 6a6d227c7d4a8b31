"""The pigeonhole floor for the largest error.

With n pieces, one of any n intervals with disjoint interiors holds no knot. A line errs at one of
three points by half the distance of the middle one from the chord of the other two. Floats choose
the points; only `Triples` proves anything.
"""

import math
from typing import Any

import numpy as np

from depthwidth.core.rigor import Rational, float_down, rational
from depthwidth.floors.decimals import figure_down
from depthwidth.floors.line_table import LineTable
from depthwidth.target.functions.record import Values

Triple = tuple[float, float, float]

# A table's chords come this much closer to the function than the pieces do.
_FINENESS = 48**2
_MARGIN = 1 + 2.5 / _FINENESS
_MOST_POINTS = 600_000
_LEAST_ERROR = 1e-13
_PASSES = 36
_MANY = 500
# A cell that was split this far may hold a jump, which the broken line does not follow.
_JUMP = 1e-13
_LATER_STARTS = 8


class Triples:
    method = "points"

    def __init__(self, profile: LineTable, triples: list[Triple]) -> None:
        values = {t: profile.enclosure(t) for t in {t for triple in triples for t in triple}}
        self._proven: list[tuple[Rational, Triple]] = []
        reached = 0.0
        for triple in triples:
            first, middle, last = (values[t] for t in triple)
            if not (reached <= triple[0] < triple[1] < triple[2] <= 1):
                continue
            reached = triple[2]
            if first is None or middle is None or last is None:
                continue
            start, inside, end = map(rational, triple)
            share = (inside - start) / (end - start)
            gap = first.scaled(1 - share) + last.scaled(share) - middle
            if gap.lo > 0 or gap.hi < 0:
                self._proven.append((max(gap.lo, -gap.hi) / 2, triple))
        self._errors = sorted((error for error, _ in self._proven), reverse=True)

    def at(self, pieces: int) -> Rational:
        return self._errors[pieces - 1] if pieces <= len(self._errors) else Rational(0)

    def details(self) -> dict[str, Any]:
        return {
            "points": [list(triple) for _, triple in self._proven],
            "errors": [figure_down(error) for error, _ in self._proven],
        }


def triples_for_error(profile: LineTable, error: Rational, most: int) -> Triples:
    """As many intervals as fit, up to `most`, on which no line comes within `error`."""
    level = max(float_down(error / profile.unit), _LEAST_ERROR)
    table = _Table(profile, level, most)
    return Triples(profile, table.pack(level * table.margin, most)[0])


def triples_for_pieces(profile: LineTable, pieces: int) -> Triples:
    """`pieces` intervals on which the least error of a line is about as large as it can be."""
    level = max(profile.bend("sup") / pieces**2, _LEAST_ERROR)
    table = _Table(profile, level, pieces)
    best: list[Triple] = []
    low, high = 0.0, math.inf
    for attempt in range(_PASSES):
        if level < table.level / 2:
            table = _Table(profile, level, pieces)
        triples, count = table.pack(level, 2 * pieces)
        if len(triples) >= pieces:
            low, best = level, triples
        else:
            high = level
        on_target = 0 <= count - pieces < 2e-4 * pieces
        if (on_target and pieces > _MANY) or high < low * (1 + 5e-4) or high <= _LEAST_ERROR:
            break
        # The count of a smooth function goes as 1/√level. That of a kinked one may not move at all.
        guess = level * (1 + 4e-4 if on_target else (count / (pieces * (1 + 1e-4))) ** 2)
        if attempt >= 5 or not low < guess < high:
            guess = level / 8 if not low else level * 8 if high == math.inf else (low * high) ** 0.5
        level = max(guess, _LEAST_ERROR)
    return Triples(profile, best)


class _Table:
    """The broken line through a table of the function, with a greedy search on it."""

    def __init__(self, profile: LineTable, level: float, pieces: int) -> None:
        self.level = level
        cells = min(_MOST_POINTS, 96 * pieces + 4096)
        self._points, self._values = profile.table("sup", cells, level / _FINENESS)
        slopes = np.diff(self._values) / np.diff(self._points)
        bends = np.sign(np.diff(slopes))
        turns = bends[1:] * bends[:-1] < 0
        # One entry more than there are points: an interval may end on the last of them.
        self._inflections = np.cumsum(np.concatenate([[0, 0], turns, [0, 0]]))
        expected = max(1.0, math.sqrt(profile.bend("sup") / level))
        self.margin = max(_MARGIN, min(1.1, 1 + 2.5 * (expected / len(self._points)) ** 2))
        """Covers the gap between the broken line and the function."""

    def pack(self, level: float, most: int) -> tuple[list[Triple], float]:
        """The shortest intervals that err by `level`, end to end, and their count with the rest."""
        points, values = self._points, self._values
        triples: list[Triple] = []
        start, height, index, reach = 0.0, float(values[0]), 1, 128
        while len(triples) < most:
            found = self._shortest(start, height, index, level, reach)
            if found is None:
                break
            if self._inflections[found[2]] > self._inflections[index - 1] and most <= 2 * _MANY:
                # Across an inflection, the best three points need not begin at the start.
                for later in np.linspace(index, (index + found[2]) // 2, _LATER_STARTS, dtype=int):
                    other = self._shortest(points[later], values[later], later + 1, level, reach)
                    if other is not None and other[0][2] < found[0][2]:
                        found = other
            triple, height, after = found
            triples.append(triple)
            start, index, reach = triple[2], after, (after - index) * 5 // 4 + 8
        rest, left = points[index:] - start, values[index:] - height
        gap = np.max(np.abs(left - rest * left[-1] / rest[-1])) if len(rest) else 0.0
        return triples, len(triples) + min(0.999, math.sqrt(gap / (2 * level)))

    def _shortest(
        self, start: float, height: float, index: int, level: float, reach: int
    ) -> tuple[Triple, float, int] | None:
        """The first chord to miss a point by 2·level, its last value, and the next index."""
        while index < len(self._points):
            run: Values = self._points[index : index + reach] - start
            rise: Values = self._values[index : index + reach] - height
            slopes, slack = rise / run, 2 * level / run
            above, below = slopes + slack, slopes - slack
            missed = (slopes >= np.minimum.accumulate(above)) | (
                slopes <= np.maximum.accumulate(below)
            )
            end = int(missed.argmax())
            if end:
                break
            if missed[0] or index + reach >= len(self._points):
                return None
            reach *= 4
        else:
            return None
        middle = int(above[:end].argmin())
        slope = above[middle]
        if not slopes[end] >= slope:
            middle = int(below[:end].argmax())
            slope = below[middle]
        before, after = rise[end - 1] - slope * run[end - 1], rise[end] - slope * run[end]
        share = min(1.0, max(0.0, before / (before - after))) if before != after else 1.0
        left, right = self._points[index + end - 1], self._points[index + end]
        stop = min(float(left + share * (right - left)), float(right))
        if right - left < _JUMP:
            stop, slope = float(right), slopes[end]
        triple = float(start), float(self._points[index + middle]), stop
        return triple, height + slope * (stop - start), index + end + int(stop == right)
