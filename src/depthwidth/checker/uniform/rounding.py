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
    overflows: NDArray[np.bool_]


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
        return LayerBounds(
            starts=np.concatenate([[0], np.cumsum(counts)]),
            columns=columns,
            weights=weights,
            lo=total(np.minimum(*ends)) + bias - margin,
            hi=total(np.maximum(*ends)) + bias + margin,
            gamma=share,
            noise=raised(rounding + total(np.abs(weights) * noise[columns])),
            overflows=~(raised(magnitude + rounding) < float(kind.max)),
        )
