"""Narrows the error's bounds by halving the intervals or triangles that keep them apart."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from depthwidth.inspection.arithmetic import Arithmetic, Array
from depthwidth.inspection.modeller import Modeller
from depthwidth.inspection.regions import Partition
from depthwidth.inspection.simplices import Bounds, Simplices, bound_error, is_blurred
from depthwidth.network import FloatArray

TOLERANCE = 0.01
"""The promise: an upper end is within this share of its lower end."""
_FINE, _COARSE = 1e-4, 0.009
# While it takes little of the work, aim below the promise: for the sup, for the MSE, up to a share.
_AMBITIONS = ((_FINE, _FINE, 0.01), (_FINE, _COARSE, 0.03), (1e-3, _COARSE, 0.1))
_WORK_PER_PATCH, _WORK_PER_ROUND = 25, 500
_MODELS_PER_BATCH, _LARGEST_BATCH = 1 << 21, 1 << 13


@dataclass
class Totals:
    sup_lower: float = 0.0
    sup_upper: float = 0.0
    mse_lower: float = 0.0
    mse_upper: float = 0.0

    def plus(self, bounds: Bounds) -> "Totals":
        margin = 1 + (len(bounds.mse_upper) + 4) * 2.0**-52  # For a sum in any order.
        return Totals(
            max(self.sup_lower, float(bounds.sup_lower.max(initial=0))),
            max(self.sup_upper, float(bounds.sup_upper.max(initial=0))),
            (self.mse_lower + float(bounds.mse_lower.sum())) / margin,
            (self.mse_upper + float(bounds.mse_upper.sum())) * margin,
        )


class Refinement:
    """Holds the bounds so far in `totals`. `witness` gives the proven error at one point.

    Without `trust_cells` only it gives lower bounds, as the cells reach outside the true box.
    """

    def __init__(
        self,
        modeller: Modeller,
        arithmetic: Arithmetic,
        witness: Callable[[FloatArray], float],
        trust_cells: bool,
    ) -> None:
        self._modeller, self._arithmetic = modeller, arithmetic
        self._witness, self._trust_cells = witness, trust_cells
        self._batch = max(64, min(_LARGEST_BATCH, _MODELS_PER_BATCH // len(modeller.nodes)))
        self._settled = Totals()
        self.totals = Totals()
        self.ran_out = False

    def rounds(self, found: Partition, max_work: int) -> Iterator[int]:
        """Bound every region, and then spend at most about `max_work` on halving.

        It yields the work so far whenever `totals` has new bounds.
        """
        rows, arithmetic = found.simplices, self._arithmetic
        simplices, bounds = self._absorb(
            Simplices.of(found, rows[part], found.shares[part], arithmetic)
            for part in _batches(len(rows), self._batch)
        )
        children, work = 2**found.dimension, 0
        cost = children * arithmetic.cost
        yield work
        while (chosen := self._choose(bounds, work, cost, max_work)).any():
            parents, patches = simplices.take(chosen), self._modeller.patches
            simplices, bounds = self._absorb(
                (
                    parents.take(part).halved(arithmetic)
                    for part in _batches(len(parents), self._batch // children)
                ),
                (simplices.take(~chosen), bounds.take(~chosen)),
            )
            patch_work = _WORK_PER_PATCH * (self._modeller.patches - patches)
            # Where every cell needs patches of its own, the next round will too.
            cost = children * arithmetic.cost + patch_work // len(parents)
            work += children * arithmetic.cost * len(parents) + patch_work + _WORK_PER_ROUND
            work += len(simplices) // 16
            yield work

    def _choose(self, bounds: Bounds, work: int, cost: int, max_work: int) -> Array:
        """The simplices to halve next, at `cost` each."""
        for_mse = {aim: self._needed_for_mse(bounds, aim) for aim in (_FINE, _COARSE)}
        for sup_aim, mse_aim, share in _AMBITIONS:
            chosen: Array = self._needed_for_sup(bounds, sup_aim) | for_mse[mse_aim]
            if work + cost * chosen.sum() <= share * max_work:
                return chosen
        for_sup = self._needed_for_sup(bounds, _COARSE)
        for chosen in (for_sup | for_mse[_COARSE], for_sup, for_mse[_COARSE]):
            if chosen.any() and work + cost * chosen.sum() <= max_work:
                return chosen
        self.ran_out = bool((for_sup | for_mse[_COARSE]).any())
        return np.zeros_like(for_sup)

    def _absorb(
        self, batches: Iterable[Simplices], *waiting: tuple[Simplices, Bounds]
    ) -> tuple[Simplices, Bounds]:
        """Bound new simplices. Return those, with the waiting ones, that may yet need halving."""
        open_parts = [self._unsettled(*part) for part in waiting]
        leaders = []
        for simplices in batches:
            bounds = bound_error(simplices, self._modeller, self._arithmetic)
            leaders.append(bounds.take(_leaders(bounds)))
            if self._trust_cells:
                self._raise_lower(float(bounds.sup_lower.max()))
            open_parts.append(self._unblurred(*self._unsettled(simplices, bounds)))
        best = Bounds.joined(leaders)
        for leader in np.unique(_leaders(best)):
            self._raise_lower(self._witness(best.worst[:, leader]))
        bounds = Bounds.joined([bounds for _, bounds in open_parts])
        self.totals = replace(self._settled.plus(bounds), sup_lower=self.totals.sup_lower)
        return Simplices.joined([simplices for simplices, _ in open_parts]), bounds

    def _raise_lower(self, lower: float) -> None:
        self.totals.sup_lower = max(self.totals.sup_lower, lower)

    def _unsettled(self, simplices: Simplices, bounds: Bounds) -> tuple[Simplices, Bounds]:
        """Add up and drop the simplices that no later round could choose."""
        allowed = _FINE / 4 * (bounds.mse_lower + simplices.shares * self.totals.mse_lower)
        is_settled = bounds.sup_upper <= (1 + _FINE) * self.totals.sup_lower
        is_settled &= bounds.mse_upper - bounds.mse_lower <= allowed
        return self._settle(simplices, bounds, is_settled)

    def _unblurred(self, simplices: Simplices, bounds: Bounds) -> tuple[Simplices, Bounds]:
        """The same for those whose bounds rounding keeps apart."""
        blurred = bounds.may_be_rounding.copy()
        if blurred.any():
            suspects, doubt = simplices.take(blurred), bounds.doubt[blurred]
            blurred[blurred.copy()] = is_blurred(suspects, doubt, self._modeller, self._arithmetic)
        return self._settle(simplices, bounds, blurred)

    def _settle(
        self, simplices: Simplices, bounds: Bounds, is_settled: Array
    ) -> tuple[Simplices, Bounds]:
        self._settled = self._settled.plus(bounds.take(is_settled))
        return simplices.take(~is_settled), bounds.take(~is_settled)

    def _needed_for_sup(self, bounds: Bounds, aim: float) -> Array:
        return bounds.sup_upper > max((1 + aim) * self.totals.sup_lower, self._settled.sup_upper)

    def _needed_for_mse(self, bounds: Bounds, aim: float) -> Array:
        """The fewest simplices whose gaps leave the others half of what is allowed."""
        totals, settled = self.totals, self._settled
        for_mse = np.zeros(len(bounds.mse_upper), dtype=bool)
        if totals.mse_upper > (1 + aim) * totals.mse_lower:
            gaps = bounds.mse_upper - bounds.mse_lower
            fixed = settled.mse_upper - settled.mse_lower
            allowed = max(aim * totals.mse_lower - fixed, fixed / 8) / 2
            order = np.argsort(gaps)
            for_mse[order] = np.cumsum(gaps[order]) > allowed
        return for_mse


def _leaders(bounds: Bounds) -> Array:
    return np.array([bounds.sup_lower.argmax(), bounds.sup_upper.argmax()])


def _batches(count: int, size: int) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))
