"""The proven sup error and MSE of a ReLU network on a line or in a plane."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from depthwidth.core.errors import InputError
from depthwidth.core.printing import rounded_down, rounded_up
from depthwidth.core.rigor import Rational, float_down, float_up, rational, working_precision
from depthwidth.inspection.arithmetic import EXACT, EXTENDED, FLOAT64, Arithmetic
from depthwidth.inspection.modeller import Modeller, degrees
from depthwidth.inspection.refinement import TOLERANCE, Refinement, Totals
from depthwidth.inspection.regions import Partition, partition
from depthwidth.inspection.regions.integers import IntegerNetwork
from depthwidth.inspection.scope import Scope
from depthwidth.inspection.witness import Witness, error_at
from depthwidth.network import FloatArray
from depthwidth.target.formula.graph import Formula
from depthwidth.target.formula.ranges import Ranges

MAX_WORK = 3_000_000
_HIGHEST_EXACT_DEGREE = 16


@dataclass(frozen=True)
class ProvenError:
    """Enclosures for the network in real arithmetic. The MSE is a mean over the outputs too."""

    sup_lower: float
    sup_upper: float
    mse_lower: float
    mse_upper: float
    worst: Witness
    limited_by: Literal["work", "rounding"] | None
    """Why an upper end is more than 1% above its lower end; None if neither is."""

    @property
    def tight(self) -> bool:
        return self.limited_by is None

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
    network: IntegerNetwork, found: Partition, formula: Formula, scope: Scope, max_work: int
) -> ProvenError:
    """Work in float64, and once more in a finer arithmetic if rounding keeps the ends apart."""
    where = scope.slice
    assert where is not None
    ranges = Ranges(formula, scope.hull)
    ranges.validate()
    witnesses: list[Witness] = []

    def witness(coordinates: FloatArray) -> float:
        inside = _inside(np.nan_to_num(coordinates).tolist(), scope.inner)
        witnesses.append(error_at(network, formula, where.point(inside), inside))
        return witnesses[-1].error

    def refined(arithmetic: Arithmetic, cells: Partition) -> Refinement:
        modeller = Modeller(formula, ranges, where, arithmetic)
        refinement = Refinement(modeller, arithmetic, witness, scope.inner == where.ranges)
        with working_precision(), np.errstate(all="ignore"):
            refinement.run(cells, max_work)
        return refinement

    last = refined(FLOAT64, found)
    totals = last.totals
    finer = _finer_arithmetic(formula, found, max_work)
    if finer and not (_is_tight(totals) or last.ran_out):
        last = refined(finer, partition(network, where, found.regions, finer.divide))
        totals = Totals(
            max(totals.sup_lower, last.totals.sup_lower),
            min(totals.sup_upper, last.totals.sup_upper),
            max(totals.mse_lower, last.totals.mse_lower),
            min(totals.mse_upper, last.totals.mse_upper),
        )
    if not math.isfinite(totals.sup_upper + totals.mse_upper):
        raise InputError(
            "The squared error cannot be bounded within the range of float64. "
            "Use a smaller box, rescale the formula, or raise --max-work."
        )
    if totals.sup_lower > totals.sup_upper or totals.mse_lower > totals.mse_upper:
        raise RuntimeError(f"the proven ends contradict each other: {totals}")
    totals = _on_true_box(totals, rational(scope.inner_share))
    return ProvenError(
        totals.sup_lower,
        totals.sup_upper,
        totals.mse_lower,
        totals.mse_upper,
        max(witnesses, key=lambda candidate: candidate.error),
        None if _is_tight(totals) else "work" if last.ran_out else "rounding",
    )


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


def _inside(
    coordinates: Sequence[float], ranges: Sequence[tuple[Fraction, Fraction]]
) -> tuple[Fraction, ...]:
    return tuple(
        min(max(Fraction(value), low), high)
        for value, (low, high) in zip(coordinates, ranges, strict=True)
    )


def _on_true_box(totals: Totals, kept: Rational) -> Totals:
    """Irrational ends were rounded outward. The rim may hold any error up to the sup."""
    most = rational(totals.sup_upper) ** 2
    upper = min(rational(totals.mse_upper) / kept, most) if kept > 0 else most
    lower = max(rational(totals.mse_lower) - (1 - kept) * most, rational(0))
    return Totals(totals.sup_lower, totals.sup_upper, float_down(lower), float_up(upper))
