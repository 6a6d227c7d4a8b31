"""Estimated errors and their ratios, with intervals for both the luck of seeds and that of rows."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from depthwidth.training.sweeps.runs import TINY, Shape

_CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        value, low, high = (readable(x, 3) for x in (self.value, self.low, self.high))
        return f"{value} (95% interval {low} to {high})"


def readable(value: float, digits: int = 4) -> str:
    """An estimate to a few digits, with thousands written out."""
    short = f"{value:.{digits}g}"
    return f"{float(short):,.0f}" if 1e3 <= float(short) < 1e9 else short


def compare(shape: Shape, other: Shape, rows: str) -> Estimate:
    """The RMSE of `shape` over that of `other`, on the "val" or "test" rows."""
    # Both shapes met the same rows, so it is their difference on each block that varies.
    paired = _block_effects(shape, rows) - _block_effects(other, rows)
    samples = [np.log(shape.errors(rows)), np.log(other.errors(rows)), paired]
    return _estimate(shape.mean(rows) / other.mean(rows), samples)


def error(shape: Shape, rows: str) -> Estimate:
    """The shape's RMSE on the "val" or "test" rows."""
    return _estimate(shape.mean(rows), [np.log(shape.errors(rows)), _block_effects(shape, rows)])


def matches(shape: Shape, best: Shape) -> bool:
    """Whether the shape cannot be told from the best, even if its seeds were as steady."""
    spread = np.log(best.errors("val"))
    paired = _block_effects(shape, "val") - _block_effects(best, "val")
    ratio = compare(shape, best, "val")
    return max(ratio.low, _estimate(ratio.value, [spread, spread, paired]).low) <= 1


def _block_effects(shape: Shape, rows: str) -> NDArray[np.float64]:
    """One number for each block of rows. To first order, log RMSE varies as their mean does."""
    blocks = np.array([(run.standard_blocks or run.blocks)[rows] for run in shape.good]) + TINY**2
    effects: NDArray[np.float64] = (blocks / blocks.mean(axis=1, keepdims=True)).mean(axis=0) / 2
    return effects


def _estimate(value: float, samples: Iterable[NDArray[np.float64]]) -> Estimate:
    """Welch's interval, where log(value) errs by the sum of the errors of the samples' means."""
    terms = [(float(s.var(ddof=1)) / len(s), len(s) - 1) for s in samples if len(s) > 1]
    variance = sum(term for term, _ in terms)
    if variance == 0:
        return Estimate(value, value, value)
    freedom = 1 / sum((term / variance) ** 2 / degrees for term, degrees in terms)
    reach = stdtrit(freedom, (1 + _CONFIDENCE) / 2) * math.sqrt(variance)
    factor = math.exp(min(reach, 100))
    return Estimate(value, value / factor, value * factor)
