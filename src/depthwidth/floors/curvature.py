"""Cells of the unit cube with a proven least curvature along one direction, and their floors."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from depthwidth.floors.restriction import Restriction
from depthwidth.floors.witness import corners, displacement
from depthwidth.formula.series import taylor
from depthwidth.rigor import (
    Ball,
    Interval,
    Polynomial,
    Rational,
    float_down,
    lower,
    rational,
    upper,
)

_ZERO, _ONE = Rational(0), Rational(1)
_MOST_CELLS = 8192
_MOST_BOXES = 1024
_WORK = 40_000
_GROWTH = 1.25
# Refinement of a line ends when three stages together gain less than this share of the pieces.
_WORTHWHILE = 1e-3
# Splitting stops when no cell could add this share to the total.
_NEGLIGIBLE = 1e-8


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
            "curvature": float_down(abs(cell.bend) / stretch),
            "measure": float_down(cell.volume),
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


def _log(value: Rational) -> float:
    """Ranking in logarithms keeps every scale within float range."""
    return math.log(abs(int(value.p))) - math.log(int(value.q)) if value else -math.inf


class _Partition:
    """The bent cells at one stage of refinement, those that give most for a crossing first."""

    def __init__(self, cells: list[tuple[Cell, float, float]]) -> None:
        cells = sorted(cells, key=lambda entry: entry[2] - entry[1])
        self.cells = [cell for cell, _, _ in cells]
        self.log_totals = np.logaddexp.accumulate([gain for _, gain, _ in cells])
        self.log_crossings = np.logaddexp.accumulate([shadow for _, _, shadow in cells])


class Curvature:
    """Splits the unit cube where the curvature is least well known, as far as a query needs."""

    def __init__(
        self,
        part: Restriction,
        norm: str,
        direction: Sequence[Rational] = (_ONE,),
        sensitivities: Sequence[float] = (1.0,),
        seed: Sequence[float] | None = None,
        effort: float = 1.0,
    ) -> None:
        """`sensitivities` say which axes to split. If no cell is bent, one is sought at `seed`."""
        self.part, self.direction, self._norm = part, tuple(direction), norm
        self._power = 0.5 if norm == "sup" else 0.4
        self._sensitivities, self._seed = sensitivities, seed
        most = _MOST_CELLS if part.dimension == 1 else _MOST_BOXES
        self._most = max(1, int(min(most, _WORK / part.cost) * effort))
        self._stages: list[tuple[int, _Partition]] = []
        self._refinement = self._refine()
        self.is_uniform = False
        """Whether the first stage found the curvature constant, which makes its floor sharp."""

    def _partitions(self, most: float) -> Iterator[_Partition]:
        index = 0
        while True:
            if index == len(self._stages):
                stage = next(self._refinement, None)
                if stage is None:
                    return
                self._stages.append(stage)
            size, partition = self._stages[index]
            yield partition
            if size >= most:
                return
            index += 1

    def bounds(self, pieces: int) -> list[CellBound]:
        """The best floors for about this many pieces."""
        log_pieces = math.log(pieces - 1) if pieces > 1 else -math.inf
        spare = log_pieces + _log(sum(map(abs, self.direction), _ZERO))
        best, cells, history = -math.inf, [], []
        for stage in self._partitions(math.inf):
            spent = np.logaddexp(stage.log_crossings, spare)
            scores = stage.log_totals - (1 if self._norm == "sup" else 0.8) * spent
            if scores.max() > best:
                best, cells = float(scores.max()), stage.cells[: int(scores.argmax()) + 1]
            history.append(best)
            if self.part.dimension == 1 and len(history) > 12 and best < history[-4] + _WORTHWHILE:
                break
        if not cells:
            return []
        found = [CellBound(self.part, self._norm, cells)]
        if self.part.dimension > 1:
            found += self._chord_bounds
        return found

    @cached_property
    def fine_cells(self) -> list[Cell]:
        """The bent cells, once splitting them further would gain little."""
        history, cells = [], []
        for stage in self._partitions(math.inf):
            history.append(float(stage.log_totals[-1]))
            cells = stage.cells
            if len(history) > 12 and history[-1] < history[-4] + _WORTHWHILE:
                break
        return cells

    @cached_property
    def _chord_bounds(self) -> list[CellBound]:
        stages = [stage.cells for stage in self._partitions(math.inf)]
        choices = [*(cells for cells in stages if len(cells) <= 64), stages[-1]]
        return [max((ChordBound(self.part, cells) for cells in choices), key=lambda b: b.at(1))]

    @cached_property
    def region(self) -> Cell | None:
        """One box on which curvature²·volume⁵ is large: the set U of Definition 1."""
        stages = list(self._partitions(64 if self.part.dimension == 1 else math.inf))
        choices = {id(cell): cell for stage in stages for cell in stage.cells}
        if stages and self.part.dimension == 1:
            choices.update((id(cell), cell) for cell in _runs(stages[-1].cells))
        return max(choices.values(), key=lambda c: c.bend**2 * c.volume**5, default=None)

    def _refine(self) -> Iterator[tuple[int, _Partition]]:
        queue: list[tuple[float, int, Cell, float, float]] = []
        pending = [(Interval(_ZERO, _ONE),) * self.part.dimension]
        made, due, log_total, any_bent = 0, 1.0, -math.inf, False
        while True:
            for sides in pending:
                cell, doubt = self._examine(sides)
                gain = self._power * _log(cell.bend) + _log(cell.volume)
                heapq.heappush(queue, (-doubt, made := made + 1, cell, gain, _log(cell.shadow)))
                log_total = max(log_total, gain)
            settled = -queue[0][0] <= log_total + math.log(_NEGLIGIBLE) + 2
            finished = settled or len(queue) >= self._most
            if finished or len(queue) >= due:
                self.is_uniform = settled and made == 1
                due = len(queue) * _GROWTH
                if bent := [entry[2:] for entry in queue if entry[2].bend]:
                    any_bent = True
                    yield len(queue), _Partition(bent)
            if finished:
                break
            sides = heapq.heappop(queue)[2].sides
            axis = max(
                range(len(sides)), key=lambda k: float(sides[k].radius) * self._sensitivities[k]
            )
            pending = [(*sides[:axis], half, *sides[axis + 1 :]) for half in sides[axis].halves()]
        if not any_bent and (seeded := self._around_seed()):
            yield len(queue), _Partition([(seeded, 0.0, 0.0)])

    def _examine(self, sides: tuple[Interval, ...]) -> tuple[Cell, float]:
        """The cell, and the logarithm of what splitting it might gain."""
        found = second_derivative(self.part, sides, self.direction)
        if found is None:
            cell = Cell(sides, _ZERO, self.direction)
            if cell.volume > Rational(1, 64):
                return cell, math.inf
            centre = [Interval.point(side.middle + side.radius / 16) for side in sides]
            inside = second_derivative(self.part, centre, self.direction)
            most = _ZERO if inside is None else inside.magnitude
            return cell, self._power * _log(most) + _log(cell.volume)
        cell = Cell(sides, min(max(found.lo, _ZERO), found.hi), self.direction)
        if abs(cell.bend) == found.magnitude:
            return cell, -math.inf
        unknown = -math.expm1(self._power * (_log(cell.bend) - _log(found.magnitude)))
        doubt = self._power * _log(found.magnitude) + _log(cell.volume)
        return cell, doubt + math.log(unknown) if unknown > 0 else -math.inf

    def _around_seed(self) -> Cell | None:
        for halvings in range(2, 12 if self._seed else 0):
            radius = Rational(1, 1 << halvings)
            sides = tuple(
                Interval.point(rational(share)).widened(radius).meet(Interval(_ZERO, _ONE))
                for share in self._seed or ()
            )
            if (cell := self._examine(sides)[0]).bend:
                return cell
        return None


def _runs(cells: Sequence[Cell]) -> Iterator[Cell]:
    """Each cell of a line, grown over its neighbours while they bend the same way, and no less."""
    ordered = sorted(cells, key=lambda cell: cell.sides[0].lo)
    for index, cell in enumerate(ordered):
        span = cell.sides[0]
        for neighbours in (ordered[index + 1 :], reversed(ordered[:index])):
            for other in neighbours:
                (side,) = other.sides
                if not ((side.lo == span.hi or side.hi == span.lo) and other.bend / cell.bend >= 1):
                    break
                span = span.hull(side)
        yield Cell((span,), cell.bend, cell.direction)
