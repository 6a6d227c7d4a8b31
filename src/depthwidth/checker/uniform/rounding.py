"""Bounds on every neuron's value and rounding error, one layer at a time.

The sums here are of floats. Each is moved outward by more than its own worst rounding.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthwidth.network import Layer
from depthwidth.network.rounding import gamma

Floats = NDArray[np.float64]
_FLOAT64_TINY = float(np.finfo(np.float64).tiny)


@dataclass(frozen=True)
class LayerBounds:
    """For each neuron of a layer, before its ReLU."""

    starts: NDArray[np.intp]
    """Where its nonzero weights begin in `columns` and `weights`; one more entry ends the last."""
    columns: NDArray[np.intp]
    weights: Floats
    lo: Floats
    hi: Floats
    """The computed value lies in [lo, hi]."""
    gamma: Floats
    """Rounding moves each term of its sum by at most this share."""
    noise: Floats
    """Its own rounding, plus that of the carries which feed it."""
    gamma_noise: Floats
    """The same, with its own rounding taken as `gamma` times the size of each term."""
    overflows: NDArray[np.bool_]


def _power_below(sizes: Floats) -> Floats:
    """The largest power of two up to each positive size. Rounding errs by at most u times that."""
    return np.where(np.isfinite(sizes), np.ldexp(0.5, np.frexp(sizes)[1]), np.inf)


def bound_layer(layer: Layer, lo: Floats, hi: Floats, noise: Floats) -> LayerBounds:
    """The range and rounding error of each sum, from those of the values that the layer reads."""
    kind = np.finfo(layer.bias.dtype)
    entries = layer.entries
    rows, columns, weights = entries.rows, entries.columns, entries.values.astype(np.float64)
    bias = layer.bias.astype(np.float64)
    counts = np.bincount(rows, minlength=len(bias))
    slack = (counts + 16) * 2.0**-51

    def total(terms: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(rows, terms, len(bias))

    def raised(values: NDArray[Any]) -> Floats:
        result: Floats = values * (1 + slack) + (counts + 16) * _FLOAT64_TINY
        return result

    with np.errstate(all="ignore"):
        sizes = np.maximum(np.abs(lo), np.abs(hi))[columns]
        magnitude = raised(total(np.abs(weights) * sizes) + np.abs(bias))
        share = gamma(counts + 1, kind.dtype)
        # Covers gradual underflow, and runtimes that flush subnormal operands or results to zero.
        underflow = 2 * float(kind.tiny) * (2 * counts + 2 + total(np.abs(weights) + sizes))
        rounding = raised(share * magnitude + underflow)
        margin = raised(rounding + slack * magnitude)
        ends = weights * lo[columns], weights * hi[columns]
        least, most = np.minimum(*ends), np.maximum(*ends)
        # Whatever the order, a partial sum is at most all the positive terms, or all the negative.
        positive = total(np.maximum(most, 0)) + np.maximum(bias, 0)
        negative = total(np.maximum(-least, 0)) + np.maximum(-bias, 0)
        partial = _power_below(raised(np.maximum(positive, negative) + rounding))
        additions = np.maximum(counts + (bias != 0) - 1, 0)
        products = _power_below(np.nextafter(np.abs(weights) * sizes, np.inf))
        inexact = np.abs(np.frexp(weights)[0]) != 0.5
        by_steps = float(kind.eps) / 2 * raised(total(products * inexact) + additions * partial)
        inherited = total(np.abs(weights) * noise[columns])
        may_be_negative = np.where(weights > 0, lo[columns] < 0, hi[columns] > 0)
        floor = np.where((total(may_be_negative) == 0) & (bias >= 0), 0, -np.inf)
        return LayerBounds(
            starts=np.concatenate([[0], np.cumsum(counts)]),
            columns=columns,
            weights=weights,
            lo=np.maximum(total(least) + bias - margin, floor),
            hi=total(most) + bias + margin,
            gamma=share,
            noise=raised(np.fmin(rounding, raised(by_steps + underflow)) + inherited),
            gamma_noise=raised(rounding + inherited),
            overflows=~(raised(magnitude + rounding) < float(kind.max)),
        )
