"""Boxes in the unit cube with a proven least curvature along one direction, and their floors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from depthwidth.core.rigor import Ball, Interval, Polynomial, Rational, lower, rational, upper
from depthwidth.floors.decimals import figure_down
from depthwidth.floors.restriction import Restriction
from depthwidth.floors.witness import corners, displacement
from depthwidth.target.formula.series import taylor

_ZERO, _ONE = Rational(0), Rational(1)


@dataclass(frozen=True)
class Cell:
    sides: tuple[Interval, ...]
    bend: Rational
    """The second derivative along the direction is at least this far from zero, with this sign."""
    direction: tuple[Rational, ...]

    @cached_property
    def volume(self) -> Rational:
        return math.prod((side.hi - side.lo for side in self.sides), start=_ONE)

    @cached_property
    def rates(self) -> list[Rational]:
        """How many times a unit of travel crosses the cell, for each axis that moves."""
        moves = zip(self.direction, self.sides, strict=True)
        return [abs(step) / (side.hi - side.lo) for step, side in moves if step]

    @cached_property
    def shadow(self) -> Rational:
        """The measure of the lines that meet the cell."""
        return self.volume * sum(self.rates, _ZERO)

    @cached_property
    def chords(self) -> Rational:
        """∫ chord⁵ over those lines, which is 20·volume·∫ t³·∏(1 - rate·t) dt."""
        fastest = max(self.rates)
        if len(self.rates) > 64:
            return self.volume**5 / self.shadow**4
        overlap = Polynomial([0, 0, 0, 20])
        for rate in self.rates:
            overlap *= Polynomial([1, -rate])
        return self.volume * Rational(overlap.integral()(1 / fastest))


def second_derivative(
    part: Restriction, sides: Sequence[Interval], direction: Sequence[Rational]
) -> Interval | None:
    """Holds it at every point of the cell. None unless the function is provably smooth there."""
    slopes = [Ball(step) for step in direction]
    wide = {axis: (side.ball(), slopes[axis]) for axis, side in enumerate(sides)}
    terms = taylor(part.formula, part.root, wide, 4 if len(sides) == 1 else 3)
    if terms is None:
        return None
    try:
        found = Interval.around(2 * terms[2])
        if len(sides) > 1 or sides[0].lo == sides[0].hi:
            return found
        centre = taylor(part.formula, part.root, {0: (Ball(sides[0].middle), slopes[0])}, 3)
        if centre is None:
            return found
        spread = upper(abs(6 * terms[3] / slopes[0])) * sides[0].radius
        return found.meet(Interval.around(2 * centre[2]).widened(spread))
    except OverflowError:
        return None


class CellBound:
    """Hölder's inequality over cells with disjoint interiors."""

    method = "cells"

    def __init__(self, part: Restriction, norm: str, cells: Sequence[Cell]) -> None:
        self._part, self._norm, self._cells = part, norm, cells
        exponent = Rational(1, 2) if norm == "sup" else Rational(2, 5)
        self._total = sum((Ball(abs(c.bend)) ** exponent * c.volume for c in cells), Ball(0))
        self._crossings = sum((Ball(cell.shadow) for cell in cells), Ball(0))
        self._lines = min(upper(self._crossings), sum(map(abs, cells[0].direction), _ZERO))

    def at(self, pieces: int) -> Rational:
        # Each line spends one piece on each cell that it meets, and pieces - 1 more at most.
        spent = self._crossings + (pieces - 1) * self._lines
        if self._norm == "sup":
            return max(_ZERO, lower(self._total**2 / (16 * spent**2)))
        return max(_ZERO, lower(self._total**5 / (720 * spent**4)))

    def details(self) -> dict[str, Any]:
        return {"cells": describe(self._part, self._cells)}


def describe(part: Restriction, cells: Sequence[Cell]) -> list[dict[str, Any]]:
    """Cells in the user's coordinates, for JSON."""
    stretch = rational(sum(step * step for step in displacement(part, cells[0].direction)))
    return [
        {
            "region": [list(corner) for corner in corners(part, cell.sides)],
            "curvature": figure_down(abs(cell.bend) / stretch),
            "measure": figure_down(cell.volume),
        }
        for cell in cells
    ]


class ChordBound(CellBound):
    """For the mean square: each cell is granted all the pieces, and its chords count exactly."""

    def __init__(self, part: Restriction, cells: Sequence[Cell]) -> None:
        self._part, self._cells = part, cells
        self._total = sum((Ball(cell.bend**2 * cell.chords) for cell in cells), Ball(0))

    def at(self, pieces: int) -> Rational:
        return max(_ZERO, lower(self._total / (720 * Ball(pieces) ** 4)))
