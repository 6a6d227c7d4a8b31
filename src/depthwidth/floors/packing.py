"""The pigeonhole floor for more pieces than can be listed: its intervals are counted cell by cell.

Where the curvature keeps one sign and is at least λ in size, no line comes within E on an interval
of length 4·√(E/λ).
"""

from collections.abc import Sequence
from typing import Any

from depthwidth.core.rigor import Ball, Rational, lower, upper
from depthwidth.floors.cells import Cell, describe
from depthwidth.floors.decimals import figure_down
from depthwidth.floors.restriction import Restriction

_PASSES = 6


class Packing:
    method = "packing"

    def __init__(self, line: Restriction, cells: Sequence[Cell], error: Rational) -> None:
        self._line, self._error = line, error
        self._cells = sorted(cells, key=lambda cell: cell.sides[0].lo)
        self.count = 0
        # The next interval starts at `start`. `longest` is what the flattest cell under it needs.
        start = longest = Rational(0)
        previous = None
        for cell in self._cells:
            (side,) = cell.sides
            length = upper(4 * Ball(error / abs(cell.bend)).sqrt())
            if previous is None or previous.sides[0].hi != side.lo or previous.bend * cell.bend < 0:
                start, longest = side.lo, length
            longest = max(longest, length)
            if start + longest > side.lo + length:
                start, longest = side.lo, length
            if start + longest <= side.hi:
                start = max(start + longest, side.lo)
                whole = int(((side.hi - start) / length).floor())
                self.count += 1 + whole
                start, longest = start + whole * length, length
            previous = cell

    def at(self, pieces: int) -> Rational:
        return self._error if pieces <= self.count else Rational(0)

    def details(self) -> dict[str, Any]:
        return {
            "cells": describe(self._line, self._cells),
            "intervals": self.count,
            "error": figure_down(self._error),
        }


def packing_for_pieces(
    line: Restriction, cells: Sequence[Cell], pieces: int, known: Rational
) -> list[Packing]:
    """Improves on a `known` floor. The count goes as 1/√error."""
    found, error = [], known
    for _ in range(_PASSES):
        packing = Packing(line, cells, error)
        if packing.count >= pieces:
            found.append(packing)
        if not packing.count or 0 <= packing.count - pieces <= pieces // 10_000:
            break
        error = lower(Ball(error) * (Ball(packing.count) / (pieces + pieces // 20_000)) ** 2)
    return found
