"""Piecewise-linear steps, written with ReLU neurons. Each identity holds for every real input."""

from collections.abc import Sequence

import numpy as np

from depthwidth.exchange.graphs.refusals import Refusal
from depthwidth.exchange.graphs.signals import Signal, Value, concatenated, side_by_side, summed

# Adding and subtracting a limit beyond this would cost a value near 1 too many digits.
_FAR = 2.0**12
# Exporters write the largest float32 for "no limit".
_NO_LIMIT = float(np.finfo(np.float32).max)


def relu(z: Signal) -> Signal:
    return z.activated("relu")


def leaky_relu(z: Signal, slope: Value) -> Signal:
    """relu(z) − slope·relu(−z). The slope may differ from cell to cell, as in PReLU."""
    if not isinstance(slope, Signal) and not np.any(slope):
        return relu(z)
    return _rewritten(relu(z) - relu(-z) * slope)


def absolute(z: Signal) -> Signal:
    return leaky_relu(z, -1.0)


def clip(z: Signal, low: Value = None, high: Value = None) -> Signal:
    """min(max(z, low), high), where None is no limit. Two constant limits take one layer."""
    low = None if _is_open(low, -1) else low
    high = None if _is_open(high, 1) else high
    limits = [
        np.ravel(one) for one in (low, high) if one is not None and not isinstance(one, Signal)
    ]
    if [one.size for one in limits] != [1, 1] or not limits[0] < limits[1]:
        z = z if low is None else maximum(z, low)
        return z if high is None else minimum(z, high)
    if low < -_FAR and high > _FAR:
        return _rewritten(summed([z, relu(low - z), relu(z - high)], [1, 1, -1]))
    if abs(low) <= abs(high):
        return _rewritten(summed([low, relu(z - low), relu(z - high)], [1, 1, -1]))
    return _rewritten(summed([high, relu(high - z), relu(low - z)], [1, -1, 1]))


def maximum(first: Value, second: Value) -> Signal:
    """max(a, b) = a + relu(b − a). A constant serves as a, which then needs no carrying."""
    z, other = (first, second) if isinstance(first, Signal) else (second, first)
    if isinstance(other, Signal):
        return _rewritten(z + relu(other - z))
    if _is_open(other, -1):
        return side_by_side([z, np.zeros_like(other)]).moved(lambda cells: cells[..., 0])
    if not np.any(other):
        return relu(z + other if np.ndim(other) else z)
    return _rewritten(z + relu(other - z) if np.min(other) < -_FAR else relu(z - other) + other)


def minimum(first: Value, second: Value) -> Signal:
    return _rewritten(-maximum(-first, -second))


def greatest(z: Signal) -> Signal:
    """The maximum along the last axis. Each layer halves the number of candidates."""
    while (count := z.shape[-1]) > 1:
        half = count // 2
        winners = maximum(_part(z, 0, half), _part(z, half, 2 * half))
        z = concatenated([winners, _part(z, 2 * half, count)], -1) if count % 2 else winners
    return z.moved(lambda cells: cells[..., 0])


def reduced(z: Signal, how: str, axes: Sequence[int] | None, keep: bool) -> Signal:
    """The "sum", "mean", "max" or "min" over some axes, or over all if none is given."""
    chosen = tuple(axes or range(len(z.shape)))
    behind = tuple(range(-len(chosen), 0))
    z = z.moved(lambda cells: np.moveaxis(cells, chosen, behind))
    z = z.moved(lambda cells: cells.reshape(*cells.shape[: -len(chosen)], -1))
    if not (count := z.shape[-1]):
        raise Refusal("receives no values. Check the input's shape.")
    if how in ("max", "min"):
        result = greatest(z) if how == "max" else -greatest(-z)
    else:
        result = z @ np.ones(count) / (count if how == "mean" else 1)
    return result.moved(lambda cells: np.expand_dims(cells, chosen)) if keep else result


def _part(z: Signal, start: int, stop: int) -> Signal:
    return z.moved(lambda cells: cells[..., start:stop])


def _is_open(limit: Value, side: int) -> bool:
    if isinstance(limit, Signal):
        return False
    return limit is None or bool(np.all(side * np.asarray(limit, np.float64) >= _NO_LIMIT))


def _rewritten(z: Signal) -> Signal:
    z.graph.rewritten = True
    return z
