"""A tuned network's error on held-out points. This is sampling, and never a proof."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.sparse import csr_array
from scipy.special import expit, rel_entr

from depthwidth.checker.indicator.geometry import Array, Geometry
from depthwidth.network import Network
from depthwidth.target import Target

CONFIDENCE = 0.95
MIN_DRAWN_POINTS, MAX_DRAWN_POINTS = 1000, 400_000
_VALUES_PER_BATCH = 1 << 21
# Nearer than this to level 1, only the formula can say on which side a point lies.
_ON_SPHERE = 1e-9
_ROWS_PER_DRAW = 1000


def drawn_points(target: Target, seed: int, count: int) -> Iterator[Array]:
    """Fresh points, from a stream that tuning never reads."""
    rng = np.random.default_rng([seed, 1])
    for start in range(0, count, _ROWS_PER_DRAW):
        yield np.asarray(target.sample(rng, min(_ROWS_PER_DRAW, count - start)), np.float64)


def estimate_error(
    network: Network, target: Target, geometry: Geometry, batches: Iterable[Array], ceiling: float
) -> dict[str, Any]:
    """The mean squared error and its interval, given that no error exceeds `ceiling`."""
    first = network.layers[0]
    is_sparse = 10 * np.count_nonzero(first.weights) < first.weights.size
    weights = csr_array(first.weights) if is_sparse else first.weights
    rest = Network(network.layers[1:], network.activation)
    activate = {"relu": lambda z: np.maximum(z, 0, out=z), "sigmoid": expit}.get(
        network.activation, lambda z: z > 0
    )
    rows = max(1, _VALUES_PER_BATCH // network.width)
    total, count = 0.0, 0
    for batch in batches:
        for start in range(0, len(batch), rows):
            points = batch[start : start + rows]
            with np.errstate(over="ignore", invalid="ignore"):
                hidden = activate(weights @ points.T.astype(network.dtype) + first.bias[:, None])
                errors = np.abs(rest(hidden.T)[:, 0] - _values(target, geometry, points))
            total += float((np.fmin(errors, ceiling) ** 2).sum())
        count += len(batch)
    return summarise(total / count, count, ceiling)


def _values(target: Target, geometry: Geometry, points: Array) -> Array:
    """The indicator. Samples of whole numbers put many points on the sphere itself."""
    levels = (np.abs(points @ geometry.matrix.T + geometry.offsets) ** geometry.norm.order).sum(1)
    values: Array = ((levels <= 1) == geometry.inside).astype(np.float64)
    ties = np.abs(levels - 1) < _ON_SPHERE
    if ties.any():
        values[ties] = target(points[ties])[:, 0]
    return values


def summarise(mse: float, count: int, ceiling: float) -> dict[str, Any]:
    low, high = (ceiling**2 * end for end in mean_interval(mse / ceiling**2, count))
    return {
        "label": "estimated",
        "mse": mse,
        "rmse": math.sqrt(mse),
        "mse_interval": [low, high],
        "rmse_interval": [math.sqrt(low), math.sqrt(high)],
        "confidence": CONFIDENCE,
        "points": count,
    }


def mean_interval(mean: float, count: int) -> tuple[float, float]:
    """Hoeffding's interval for the mean of independent values in [0, 1].

    Errors are rare events, for which the normal interval is too short, and empty if none is seen.
    """
    allowed = math.log(2 / (1 - CONFIDENCE)) / count
    mean = min(mean, 1.0)

    def excess(other: float) -> float:
        return float(rel_entr(mean, other) + rel_entr(1 - mean, 1 - other)) - allowed

    def end(near: float, limit: float) -> float:
        return float(brentq(excess, mean, near, xtol=1e-300)) if excess(near) > 0 else limit

    return end(mean * 1e-9 or mean, 0.0), end(max(1 - 1e-12, mean), 1.0)
