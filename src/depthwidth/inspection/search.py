"""A network's worst error on a box of any dimension, proven by halving the box again and again.

Each round halves the boxes whose bounds are highest. Rounds and batches depend on the problem
alone, so the answer is the same with any number of workers.
"""

import math
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from depthwidth.checker.boxes.bounds import ErrorBounds
from depthwidth.checker.boxes.cube import Floats, halves
from depthwidth.checker.boxes.layers import is_piecewise_linear
from depthwidth.checker.boxes.tree import most_boxes
from depthwidth.core.pool import Pool, task_pool, usable_cores
from depthwidth.core.tolerance import Tolerance
from depthwidth.inspection.estimates import climb, in_float64
from depthwidth.inspection.frontier import BLURRED, Boxes, Problem, bound_batch, spread_out
from depthwidth.inspection.scope import Scope, whole_box
from depthwidth.inspection.search_result import ErrorSearch, Limit
from depthwidth.inspection.witness import PointProver, Witness
from depthwidth.network import Network
from depthwidth.target import Target
from depthwidth.target.formula.poles import proven_ranges
from depthwidth.target.formula.ranges import Ranges

__all__ = ["GAP", "Effort", "ErrorSearch", "Progress", "Search", "search_error"]

GAP = 0.01
DEFAULT_BOXES = 3_000_000
_DEFAULT_WORK = 36 * 10**9
_WORK_WORTH_A_POOL = 10**9
_SMALLEST_ROUND, _LARGEST_ROUND = 64, 2**17
_FRONTIER_BYTES = 200 * 2**20
_SAMPLES, _CLIMBS = 2048, 12


class Progress(NamedTuple):
    """The ends so far, and the boxes or cells that were bounded to get them."""

    lower: float
    upper: float
    boxes: int
    most_boxes: int


@dataclass(frozen=True)
class Effort:
    """How far a search goes, and who does the work."""

    gap: float = GAP
    max_boxes: int | None = None
    """By default 3,000,000: fewer if a box is slow to bound, or the aim is far out of reach."""
    workers: int | None = 1
    scheduler: str | None = None
    progress: Callable[[Progress], None] | None = None
    points: int = 256
    """How many bad points to keep."""


def search_error(
    network: Network,
    target: Target,
    eps: object = None,
    gap: float = GAP,
    max_boxes: int | None = None,
    workers: int | None = 1,
    points: int = 256,
) -> ErrorSearch:
    """Proven ends of the network's worst error on the target's box, at most `gap` apart.

    With `eps`, which may be a `Tolerance`, it stops as soon as it knows whether `bound` is within
    that. `bound` covers a runtime's rounding if the network is piecewise linear.
    """
    if eps is not None and not isinstance(eps, Tolerance):
        eps = Tolerance.read(eps, None, target.formula.output_names)
    scope, effort = whole_box(target), Effort(gap, max_boxes, workers, points=points)
    search = Search(network, target, scope, proven_ranges(target.formula, scope.hull), eps, effort)
    search.run()
    return search.result()


class _State(NamedTuple):
    """Replaced as a whole after each round, so that an interrupt leaves a true one."""

    open: Boxes
    settled: Floats
    """The largest `real` and `rounded` of each output, over the boxes that are done with."""
    settled_excess: float
    """Their largest excess. It passes the aim only if halving would not help."""
    halved: tuple[tuple[NDArray[Any], NDArray[Any]], ...]
    boxes: int
    history: tuple[tuple[int, float], ...]
    """The boxes so far and the largest excess, after each round."""


class Search:
    """Call `run`, and then `result`, which also holds after an interrupt."""

    def __init__(
        self,
        network: Network,
        target: Target,
        scope: Scope,
        ranges: Ranges,
        tolerance: Tolerance | None,
        effort: Effort,
        to_certify: bool = True,
    ) -> None:
        self._network, self._scope, self._effort = network, scope, effort
        self._to_certify = to_certify and scope.is_whole_box
        with_runtime = to_certify and is_piecewise_linear(network)
        bounds = ErrorBounds(network, target.formula, ranges, scope.cube(), with_runtime)
        self._problem = Problem(bounds, in_float64(network), target, tolerance, effort.gap)
        self._prover = PointProver(network, target.formula)
        default = min(DEFAULT_BOXES, _DEFAULT_WORK // bounds.cost)
        wanted = default if effort.max_boxes is None else effort.max_boxes
        self._most_boxes = min(wanted, most_boxes(bounds.cost))
        self._most_open = _FRONTIER_BYTES // (8 * (bounds.cube.axes + 2 * network.outputs + 2))
        self._pool: Pool | None = None

        centre = np.zeros((1, bounds.cube.axes))
        with threadpool_limits(1, "blas"):
            root, *peak = bound_batch(self._problem, (0, centre))
        self._state = _State(root, np.zeros((2, network.outputs)), 0.0, (), 1, ())
        self._places, self._heights, self._proven_height = centre[:0], np.empty(0), -1.0
        self._worst: Witness | None = None
        self._breach: Witness | None = None
        self._consider(*peak)

    def know(self, witness: Witness) -> None:
        """Take a proven lower end that was found elsewhere."""
        if self._worst is None or witness.error > self._worst.error:
            self._worst = witness
        tolerance, output = self._problem.tolerance, witness.output
        if tolerance and not tolerance.rtol[output] and witness.error > tolerance.eps[output]:
            self._breach = self._breach or witness

    def run(self) -> None:
        # One thread gives the sums that a worker gives, and is faster on such small matrices.
        with threadpool_limits(1, "blas"), ExitStack() as stack:
            if self._effort.scheduler is not None:
                self._start_pool(stack)
            rng = np.random.default_rng(0)
            # Errors peak on faces and corners, so half of all coordinates are at an end.
            samples = np.clip(rng.uniform(-2, 2, (_SAMPLES, self._places.shape[1])), -1, 1)
            self._consider(samples, self._problem.excess_at(samples).max(axis=1))
            self._climb(rng)
            while not (self._breach or self._is_hopeless()) and (chosen := self._chosen()).any():
                is_long = self._state.boxes * self._problem.bounds.cost > _WORK_WORTH_A_POOL
                if is_long and not self._pool and (self._effort.workers or usable_cores()) > 1:
                    self._start_pool(stack)
                self._halve(chosen)
            if self._limit():
                self._climb(rng)

    def result(self, interrupted: bool = False) -> ErrorSearch:
        assert self._worst is not None
        (uppers, bounds), limit = self._ends().tolist(), self._limit()
        if self._worst.error > max(uppers):
            raise RuntimeError(f"the proven ends contradict each other: {self._worst}, {uppers}")
        return ErrorSearch(
            self._network,
            self._problem.target,
            self._problem.tolerance,
            self._worst,
            self._breach,
            tuple(uppers),
            tuple(bounds),
            float(self._state.open.excess.max(initial=self._state.settled_excess)),
            self._state.boxes,
            "interrupt" if interrupted and limit else limit,
            np.clip(self._problem.bounds.cube.inputs(self._places), *self._scope.hull.nearest()),
            self._state.halved if self._to_certify else None,
        )

    @property
    def _aim(self) -> float:
        """The excess that a box may have."""
        assert self._worst is not None
        return 1 if self._problem.tolerance else self._worst.error * (1 + 0.999 * self._effort.gap)

    def _limit(self) -> Limit | None:
        if self._breach:
            return None
        boxes, aim = self._state.open, self._aim
        if (boxes.excess[boxes.axes != BLURRED] > max(aim, self._state.settled_excess)).any():
            return "work"
        return "rounding" if boxes.excess.max(initial=self._state.settled_excess) > aim else None

    def _ends(self) -> Floats:
        boxes = self._state.open
        most = [column.max(axis=0, initial=0) for column in (boxes.real, boxes.rounded)]
        return np.maximum(self._state.settled, most)

    def _chosen(self) -> NDArray[np.bool_]:
        """The open boxes to halve next: the worst quarter, or the best while memory is short."""
        state = self._state
        boxes, size = state.open, len(state.open.excess)
        is_needed: NDArray[np.bool_] = (boxes.excess > max(self._aim, state.settled_excess)) & (
            boxes.axes != BLURRED
        )
        room = min((self._most_boxes - state.boxes) // 2, self._most_open * 5 // 4 - size)
        count = min(max(_SMALLEST_ROUND, size // 4), _LARGEST_ROUND, self._most_open // 8, room)
        if count <= 0 or is_needed.sum() <= count:
            return is_needed & (count > 0)
        keys = np.where(is_needed, boxes.excess * (1 if size > self._most_open else -1), np.nan)
        candidates = np.flatnonzero(keys <= np.partition(keys, count - 1)[count - 1])
        chosen = np.zeros(size, dtype=bool)
        chosen[candidates[:count]] = True
        return chosen

    def _halve(self, chosen: NDArray[np.bool_]) -> None:
        state, problem, step = self._state, self._problem, self._problem.bounds.batch
        parents = state.open.take(chosen)
        centres = halves(parents.centres, parents.axes.astype(np.intp))
        batches = [(state.boxes + i, centres[i : i + step]) for i in range(0, len(centres), step)]
        answers: Iterable[tuple[Boxes, Floats, Floats]] = (
            self._pool.map(bound_batch, batches)
            if self._pool and (len(batches) > 1 or self._effort.scheduler)
            else map(partial(bound_batch, problem), batches)
        )
        parts, upper, count = [state.open.take(~chosen)], self._ends()[0].max(), state.boxes
        for part, *peaks in answers:
            parts.append(part)
            self._consider(*peaks)
            count += len(part.excess)
            if self._effort.progress and self._worst:
                self._effort.progress(Progress(self._worst.error, upper, count, self._most_boxes))
        settled, excess, kept = state.settled, state.settled_excess, []
        while parts:
            part = parts.pop(0)
            is_done = (part.excess <= self._aim) | (part.axes == BLURRED)
            ends = [column[is_done].max(axis=0, initial=0) for column in (part.real, part.rounded)]
            settled = np.maximum(settled, ends)
            excess = part.excess[is_done].max(initial=excess)
            kept.append(part.take(~is_done) if is_done.any() else part)
        halved = (*state.halved, (parents.numbers, parents.axes))
        boxes = Boxes.joined(kept)
        history = (*state.history, (count, float(boxes.excess.max(initial=0))))
        self._state = _State(boxes, settled, excess, halved, count, history)

    def _is_hopeless(self) -> bool:
        """Whether, at its recent pace, the default limit would leave the bound 4 times too high."""
        boxes, history = self._state.boxes, self._state.history
        earlier = [entry for entry in history if 4 * entry[0] <= boxes]
        if self._effort.max_boxes is not None or 16 * boxes < self._most_boxes or not earlier:
            return False
        (then, before), excess = earlier[-1], history[-1][1]
        pace = min(excess / before, 1) ** math.log(self._most_boxes / boxes, boxes / then)
        return not excess * pace <= 4 * self._aim

    def _start_pool(self, stack: ExitStack) -> None:
        self._pool = stack.enter_context(task_pool(self._effort.workers, self._effort.scheduler))
        self._pool.share(self._problem)

    def _climb(self, rng: np.random.Generator) -> None:
        def excess_at(shares: Floats) -> Floats:
            return self._problem.excess_at(2 * shares - 1)

        best = 2 * np.array([climb(excess_at, (self._places + 1) / 2, rng, _CLIMBS)], float) - 1
        self._consider(best, self._problem.excess_at(best).max(axis=1))

    def _consider(self, places: Floats, heights: Floats) -> None:
        """Keep the bad points, and prove the error at the worst if it is a new record."""
        self._places, self._heights = spread_out(
            np.concatenate([self._places, places]),
            np.concatenate([self._heights, heights]),
            max(1, self._effort.points),
        )
        height, tolerance = self._heights[0], self._problem.tolerance
        least_gain = 0 if tolerance and height > 1 else self._effort.gap / 64
        if height > self._proven_height * (1 + least_gain):
            self._proven_height = height
            found = self._prover(*self._scope.exact_point(self._places[0]))
            self._breach = self._breach or (found.breach(tolerance) if tolerance else None)
            self.know(found.worst())
