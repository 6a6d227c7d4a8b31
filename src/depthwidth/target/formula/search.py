"""Branch and bound for the least and the greatest value of a formula on a box."""

import heapq
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from depthwidth.core.rigor import Interval, Rational
from depthwidth.target.formula.enclosure import INTERVALS, Undefined, enclose_all, enclose_step
from depthwidth.target.formula.graph import Formula, operands
from depthwidth.target.formula.slopes import gradient_from

Cell = dict[int, Interval]
LEAST, GREATEST = 1, -1


class _Entry(NamedTuple):
    bound: Rational
    """Below side·output on the cell."""
    order: int
    cell: Cell
    axis: int
    """The one to split, or -1 for a point."""
    is_face: bool
    """Whether the cell stands for a larger one, on which the output is monotone."""


class Search:
    """Narrows `proven`, which holds the formula's only output on the cell, towards `seen`.

    `limits` holds a proven range of each node that is not an input. Work is counted in operands
    visited, so a result never depends on the machine.
    """

    def __init__(self, formula: Formula, cell: Sequence[Interval], limits: Mapping[int, Interval]):
        self._formula, self._root, self._limits = formula, formula.outputs[0], limits
        self._cost = sum(len(operands(node)) for node in formula.nodes)
        self._order = count()
        self.work = 0
        self.proven = limits[self._root]
        self._cell = dict(enumerate(cell))
        centre = _centre(self._cell)
        self.seen = Interval.point(self._clamped(centre).middle)
        """The span of the values met. It steers the search and proves nothing."""
        self.extremes = {LEAST: centre, GREATEST: centre}
        self._queues = {
            side: [self._examine(self._cell, side, False)] for side in (LEAST, GREATEST)
        }
        self._record_bounds()

    def narrow(self, is_open: Callable[[int], bool], budget: int) -> None:
        """Split cells at each end, LEAST or GREATEST, while it `is_open` and the budget lasts."""
        while self.work < budget:
            sides = [
                side for side, queue in self._queues.items() if queue[0].axis >= 0 and is_open(side)
            ]
            if not sides:
                return
            for side in sides:
                queue = self._queues[side]
                _, _, cell, axis, is_face = heapq.heappop(queue)
                for half in cell[axis].halves():
                    heapq.heappush(queue, self._examine({**cell, axis: half}, side, is_face))
            self._record_bounds()

    def _record_bounds(self) -> None:
        # The cells of a queue always hold an extreme point, so the lowest bound is proven.
        found = Interval(self._queues[LEAST][0].bound, -self._queues[GREATEST][0].bound)
        self.proven = self.proven.meet(found)

    def _examine(self, cell: Cell, side: int, is_face: bool) -> _Entry:
        while True:
            enclosure, slopes = self._enclose(cell, is_face)
            face = cell if slopes is None else _lowest_face(cell, slopes, side)
            if face == cell:
                break
            cell, is_face = face, True
        centre = _centre(cell)
        value = enclosure
        if centre != cell:
            value, slopes = self._at(centre, slopes)
        self._see(value.middle, centre)
        if slopes is None:
            scores = {
                axis: part.radius / self._cell[axis].radius
                for axis, part in cell.items()
                if part.lo != part.hi
            }
        else:
            scores = {
                axis: part.radius * slopes[axis].magnitude
                for axis, part in cell.items()
                if part.lo != part.hi
            }
            enclosure = enclosure.meet(value.widened(sum(scores.values(), Rational(0))))
        bound = enclosure.lo if side == LEAST else -enclosure.hi
        widest = max(scores, key=scores.__getitem__, default=-1)
        return _Entry(bound, next(self._order), cell, widest, is_face)

    def _see(self, value: Rational, point: Cell) -> None:
        if value < self.seen.lo:
            self.seen, self.extremes[LEAST] = Interval(value, self.seen.hi), point
        elif value > self.seen.hi:
            self.seen, self.extremes[GREATEST] = Interval(self.seen.lo, value), point

    def _enclose(self, cell: Cell, is_face: bool) -> tuple[Interval, Cell | None]:
        self.work += self._cost
        try:
            known = enclose_all(self._formula, self._root, cell)
        except Undefined:
            return self._limits[self._root] if is_face else self._clamped(cell), None
        if all(part.lo == part.hi for part in cell.values()):
            return known[self._root], None
        return known[self._root], gradient_from(self._formula, self._root, cell, known)

    def _at(self, point: Cell, slopes: Cell | None) -> tuple[Interval, Cell | None]:
        """The value at a point, and the slopes if a mean value form may start from that value."""
        try:
            return enclose_all(self._formula, self._root, point)[self._root], slopes
        except Undefined:
            return self._clamped(point), None

    def _clamped(self, cell: Cell) -> Interval:
        """An enclosure that leans on the limits where the plain one would leave a domain.

        Clamping changes no value that the formula takes on the true box. It does change slopes, and
        values elsewhere, so faces and mean value forms must rest on plain enclosures alone.
        """
        known = dict(cell)
        for position, step in INTERVALS.program(self._formula, self._root, cell):
            limit = self._limits[position]
            try:
                found = enclose_step(position, step, known)
            except Undefined:
                found = limit
            ends = (min(max(end, limit.lo), limit.hi) for end in (found.lo, found.hi))
            known[position] = Interval(*ends)
        return known[self._root]


def _centre(cell: Cell) -> Cell:
    return {axis: Interval.point(part.middle) for axis, part in cell.items()}


def _lowest_face(cell: Cell, slopes: Mapping[int, Interval], side: int) -> Cell:
    face = dict(cell)
    for axis, part in cell.items():
        rising = slopes[axis].lo >= 0
        if rising or slopes[axis].hi <= 0:
            face[axis] = Interval.point(part.lo if rising == (side == LEAST) else part.hi)
    return face
