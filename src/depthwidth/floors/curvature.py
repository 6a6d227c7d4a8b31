"""Splitting the unit cube into cells, and choosing those that give the best floor."""

import heapq
import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from depthwidth.core.rigor import Interval, Rational, rational
from depthwidth.floors.cells import Cell, CellBound, ChordBound, second_derivative
from depthwidth.floors.restriction import Restriction

_ZERO, _ONE = Rational(0), Rational(1)
_MOST_CELLS = 8192
_MOST_BOXES = 1024
_WORK = 40_000
_GROWTH = 1.25
# Refinement of a line ends when three stages together gain less than this share of the pieces.
_WORTHWHILE = 1e-3
# Splitting stops when no cell could add this share to the total.
_NEGLIGIBLE = 1e-7
_PRICES = 14

_Ranked = tuple[Cell, float, float]
"""A cell, with the logarithms of its term in the floor and of its shadow."""


def _log(value: Rational) -> float:
    """Ranking in logarithms keeps every scale within float range."""
    return math.log(abs(int(value.p))) - math.log(int(value.q)) if value else -math.inf


class _Partition:
    """The bent cells at one stage of refinement, those that give most for a crossing first."""

    def __init__(self, cells: list[_Ranked]) -> None:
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
        choices = sorted((stage.cells for stage in self._partitions(math.inf)), key=len)
        choices = [*(cells for cells in choices if len(cells) <= 128), choices[-1]]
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
        queue: list[tuple[float, int, _Ranked]] = []
        tree: list[Cell] = []
        halves: dict[int, int] = {}
        pending = [(Interval(_ZERO, _ONE),) * self.part.dimension]
        due, log_total, any_bent = 1.0, -math.inf, False
        while True:
            for sides in pending:
                cell, doubt = self._examine(sides)
                heapq.heappush(queue, (-doubt, len(tree), ranked := self._ranked(cell)))
                tree.append(cell)
                log_total = max(log_total, ranked[1])
            settled = -queue[0][0] <= log_total + math.log(_NEGLIGIBLE)
            finished = settled or len(queue) >= self._most
            if finished or len(queue) >= due:
                self.is_uniform = settled and len(tree) == 1
                due = len(queue) * _GROWTH
                if bent := [ranked for _, _, ranked in queue if ranked[0].bend]:
                    any_bent = True
                    yield len(queue), _Partition(bent)
            if finished:
                break
            index = heapq.heappop(queue)[1]
            sides, halves[index] = tree[index].sides, len(tree)
            axis = max(
                range(len(sides)), key=lambda k: float(sides[k].radius) * self._sensitivities[k]
            )
            pending = [(*sides[:axis], half, *sides[axis + 1 :]) for half in sides[axis].halves()]
        if any_bent and halves and self.part.dimension > 1:
            yield from ((len(queue), stage) for stage in self._coarsened(tree, halves))
        if not any_bent and (seeded := self._around_seed()):
            yield len(queue), _Partition([self._ranked(seeded)])

    def _ranked(self, cell: Cell) -> _Ranked:
        return cell, self._power * _log(cell.bend) + _log(cell.volume), _log(cell.shadow)

    def _coarsened(self, tree: list[Cell], halves: dict[int, int]) -> Iterator[_Partition]:
        """Large cells with the curvature that their parts prove, for each price of a crossing."""
        for index in sorted(halves, reverse=True):
            first, second = (tree[halves[index] + k].bend for k in (0, 1))
            if first * second > 0 and abs(bend := min(first, second, key=abs)) > abs(
                tree[index].bend
            ):
                tree[index] = Cell(tree[index].sides, bend, self.direction)
        ranked = [self._ranked(cell) for cell in tree]
        gains, shadows = (np.array([entry[k] for entry in ranked]) for k in (1, 2))
        dearest = float(np.max(gains - shadows))
        for step in range(1, _PRICES):
            own = (np.exp(gains - dearest) - np.exp(shadows - step / 2)).tolist()
            best = [max(0.0, profit) for profit in own]
            for index in sorted(halves, reverse=True):
                best[index] = max(best[index], best[halves[index]] + best[halves[index] + 1])
            chosen, pending = [], [0]
            while pending:
                index = pending.pop()
                if best[index] > max(own[index], 0):
                    pending += [halves[index], halves[index] + 1]
                elif own[index] > 0:
                    chosen.append(ranked[index])
            if chosen:
                yield _Partition(chosen)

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
