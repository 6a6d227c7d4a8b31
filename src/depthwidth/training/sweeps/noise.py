"""A rough estimate of each target's noise: the RMSE that no model of these inputs can beat.

Each method mistakes some structure for noise, so the least of their answers is taken.
"""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from depthwidth.network import FloatArray, Network
from depthwidth.training.dataset import Dataset, PerTarget, thinned

_NEIGHBOURS = 10
_QUERIES, _MOST_CELLS = 2000, 500_000
_KERNEL_ROWS = 700
_KERNEL_LENGTHS = (0.5, 1, 2, 4)
_NOISE_SHARES = np.geomspace(1e-13, 1e3, 65)


def estimate_noise(data: Dataset, model: Network, others: Sequence[PerTarget]) -> dict[str, float]:
    """`model` is a trained network on scaled rows, and `others` are the errors of any models."""
    known = np.arange(len(data.inputs))
    known = known[thinned(range(len(known)), max(_KERNEL_ROWS, _MOST_CELLS // model.inputs))]
    points, values = data.inputs[known].astype(float), data.outputs[known].astype(float)
    places = _by_relevance(model, points)
    few = thinned(range(len(known)), _KERNEL_ROWS)
    variances = np.minimum(
        _beside_a_smooth_fit(places[few], values[few]),
        _unshared(places, model(points) - values, np.flatnonzero(known >= data.val.start)),
    )
    estimates = (np.sqrt(variances) / data.output_scaling.gain).tolist()
    return {
        name: min([value, *(_held_out_rmse(errors, name) for errors in others)])
        for name, value in zip(data.output_names, estimates, strict=True)
    }


def _by_relevance(model: Network, points: FloatArray) -> FloatArray:
    """The points, with each input stretched by how much the model depends on it."""
    sample = points[thinned(range(len(points)), max(2, min(200, 20_000 // model.inputs)))]
    values, spread = model(sample), points.std(axis=0)
    scale = np.maximum(values.std(axis=0), 1e-30)
    effects = np.empty(model.inputs)
    for column in range(model.inputs):
        mixed = sample.copy()
        mixed[:, column] = np.roll(sample[:, column], len(sample) // 2)
        effects[column] = np.square((model(mixed) - values) / scale).mean() ** 0.5
    stretch = effects / np.where(spread > 0, spread, 1) / (np.linalg.norm(effects) + 1e-30)
    return np.asarray((points - points.mean(axis=0)) * stretch)


def _beside_a_smooth_fit(points: FloatArray, values: FloatArray) -> FloatArray:
    """The variance of the noise in the likeliest Gaussian process with a Gaussian kernel."""
    distances, values = cdist(points, points, "sqeuclidean"), values - values.mean(axis=0)
    costs, variances = [], []
    for length in _KERNEL_LENGTHS:
        spectrum, basis = np.linalg.eigh(np.exp(-distances / (2 * length**2)))
        totals = np.maximum(spectrum, 0) + _NOISE_SHARES[:, None]
        amplitudes = (1 / totals) @ np.square(basis.T @ values) / len(points)
        costs.append(np.log(amplitudes + 1e-300) + np.log(totals).mean(axis=1, keepdims=True))
        variances.append(amplitudes * _NOISE_SHARES[:, None])
    likeliest = np.vstack(costs).argmin(axis=0)
    return np.asarray(np.vstack(variances)[likeliest, np.arange(values.shape[1])])


def _unshared(points: FloatArray, errors: FloatArray, held_out: np.ndarray) -> FloatArray:
    """The variance of the part of a model's errors r that neighbouring rows do not share.

    For a held-out row i and a neighbour j, the mean of r_i·(r_i − r_j) is the noise's variance,
    plus a term that shrinks with their distance. A line through ten neighbours removes that term.
    """
    if len(held_out) < 10 * _NEIGHBOURS:
        return np.full(errors.shape[1], np.inf)
    held_out = held_out[thinned(range(len(held_out)), _QUERIES)]
    distances, found = KDTree(points).query(points[held_out], _NEIGHBOURS + 1)
    # Among repeated points a row need not be its own first neighbour.
    others = np.argsort(found == held_out[:, None], axis=1, kind="stable")[:, :_NEIGHBOURS]
    distances, found = (np.take_along_axis(array, others, 1) for array in (distances, found))
    own = errors[held_out, None]
    unshared = (own * (own - errors[found])).mean(axis=0)
    reach = np.square(distances).mean(axis=0)
    slope = np.polyfit(reach, unshared, 1)[0] if np.ptp(reach) > 1e-6 * reach.max() else 0
    return np.asarray(np.maximum(unshared.mean(axis=0) - np.maximum(slope, 0) * reach.mean(), 0))


def _held_out_rmse(errors: PerTarget, name: str) -> float:
    return float(np.hypot(errors[name]["val_rmse"], errors[name]["test_rmse"]) / np.sqrt(2))
