"""The proven sup error and MSE of a ReLU network on a line or in a plane."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.printing import rounded_down, rounded_up
from depthwidth.core.rigor import Rational, float_down, float_up, rational, working_precision
from depthwidth.inspection.arithmetic import EXACT, EXTENDED, FLOAT64, Arithmetic
from depthwidth.inspection.modeller import Modeller, degrees
from depthwidth.inspection.refinement import TOLERANCE, Refinement, Totals
from depthwidth.inspection.regions import Partition, partition
from depthwidth.inspection.regions.integers import IntegerNetwork
from depthwidth.inspection.scope import Scope
from depthwidth.inspection.search import Progress
from depthwidth.inspection.search_result import Limit
from depthwidth.inspection.witness import PointProver, Witness, clipped
from depthwidth.network import FloatArray
from depthwidth.target.formula.graph import Formula
from depthwidth.target.formula.poles import proven_ranges

MAX_WORK = 3_000_000
_HIGHEST_EXACT_DEGREE = 16
_Limit = Limit | None


@dataclass(frozen=True)
class ProvenError:
    """Lower and upper bounds on the errors, in real arithmetic. The MSE averages outputs too."""

    sup_lower: float
    sup_upper: float
    mse_lower: float
    mse_upper: float
    worst: Witness
    limited_by: _Limit
    """What stopped the proof short of its aim: ends within 1%, or a verdict."""

    @property
    def tight(self) -> bool:
        return _is_tight(Totals(self.sup_lower, self.sup_upper, self.mse_lower, self.mse_upper))

    @property
    def notes(self) -> list[str]:
        reasons = {
            "work": "The work limit was reached, so the error's ends are more than 1% apart. Both "
            f"still hold. Raise {option('max_work')}, or inspect a smaller box.",
            "interrupt": "The proof was interrupted. Both ends of each error still hold.",
            "rounding": "The error is too near the rounding of its own computation for its ends "
            "to come within 1%. Both still hold.",
        }
        return [reasons[self.limited_by]] if self.limited_by else []

    def summary(self) -> dict[str, Any]:
        return {
            "error_kind": "proven",
            "sup_error": self.sup_upper,
            "sup_error_lower": self.sup_lower,
            "mse": self.mse_upper,
            "mse_lower": self.mse_lower,
            "tight": self.tight,
            "limited_by": self.limited_by,
            **self.worst.summary(),
        }

    def described(self) -> tuple[str, str]:
        """The sup error and the MSE, in words."""
        sup, mse = (
            f"{rounded_down(low, 5)} to {rounded_up(high, 5)} (proven)" if high else "0 (proven)"
            for low, high in ((self.sup_lower, self.sup_upper), (self.mse_lower, self.mse_upper))
        )
        return sup, mse


def enclose_error(
    network: IntegerNetwork,
    found: Partition,
    formula: Formula,
    scope: Scope,
    max_work: int,
    threshold: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> ProvenError:
    """Bounds on the sup error and the MSE, in float64 or, if that is too coarse, more digits.

    It stops early once it knows on which side of `threshold` the sup error is, or on Ctrl-C.
    """
    where = scope.slice
    assert where is not None
    ranges = proven_ranges(formula, scope.hull)
    witnesses: list[Witness] = []
    totals = Totals(0, math.inf, 0, math.inf)

    def witness(coordinates: FloatArray) -> float:
        inside = clipped(coordinates, scope.inner)
        witnesses.append(PointProver(network, formula)(where.point(inside), inside).worst())
        return witnesses[-1].error

    def refined(arithmetic: Arithmetic, cells: Partition) -> _Limit:
        nonlocal totals
        modeller = Modeller(formula, ranges, where, arithmetic)
        refinement = Refinement(modeller, arithmetic, witness, scope.inner == where.ranges)
        with working_precision(), np.errstate(all="ignore"):
            for work in refinement.rounds(cells, max_work):
                totals = _narrowest(totals, refinement.totals)
                if progress:
                    progress(Progress(totals.sup_lower, totals.sup_upper, work, max_work))
                if threshold is None or not _is_finite(totals):
                    continue
                if totals.sup_upper <= threshold or any(w.error > threshold for w in witnesses):
                    return None
        return "work" if refinement.ran_out else "rounding"

    try:
        limit = refined(FLOAT64, found)
        finer = _finer_arithmetic(formula, found, max_work)
        if finer and limit == "rounding" and not _is_tight(totals):
            limit = refined(finer, partition(network, where, found.regions, finer.divide))
    except KeyboardInterrupt:
        if not _is_finite(totals):
            raise
        limit = "interrupt"
    if not _is_finite(totals):
        raise InputError(
            "The squared error cannot be bounded within the range of float64. "
            f"Use a smaller box, rescale the formula, or raise {option('max_work')}."
        )
    if totals.sup_lower > totals.sup_upper or totals.mse_lower > totals.mse_upper:
        raise RuntimeError(f"the proven ends contradict each other: {totals}")
    totals = _on_true_box(totals, rational(scope.inner_share))
    worst = max(witnesses, key=lambda candidate: candidate.error)
    limit = None if _is_tight(totals) and limit != "interrupt" else limit
    return ProvenError(**vars(totals), worst=worst, limited_by=limit)


def _narrowest(one: Totals, other: Totals) -> Totals:
    return Totals(
        max(one.sup_lower, other.sup_lower),
        min(one.sup_upper, other.sup_upper),
        max(one.mse_lower, other.mse_lower),
        min(one.mse_upper, other.mse_upper),
    )


def _is_finite(totals: Totals) -> bool:
    return math.isfinite(totals.sup_upper + totals.mse_upper)


def _is_tight(totals: Totals) -> bool:
    return (
        totals.sup_upper <= (1 + TOLERANCE) * totals.sup_lower
        and totals.mse_upper <= (1 + TOLERANCE) * totals.mse_lower
    )


def _finer_arithmetic(formula: Formula, found: Partition, max_work: int) -> Arithmetic | None:
    is_polynomial = all(
        degree is not None and degree <= _HIGHEST_EXACT_DEGREE for degree in degrees(formula)
    )
    return EXACT if is_polynomial and len(found.shares) * EXACT.cost <= max_work else EXTENDED


def _on_true_box(totals: Totals, kept: Rational) -> Totals:
    """The bounds on the true box, which is at least the share `kept` of the rounded one."""
    most = rational(totals.sup_upper) ** 2
    upper = min(rational(totals.mse_upper) / kept, most) if kept > 0 else most
    lower = max(rational(totals.mse_lower) - (1 - kept) * most, rational(0))
    return Totals(totals.sup_lower, totals.sup_upper, float_down(lower), float_up(upper))
