"""What simpler models reach on the same rows: a line, and gradient-boosted trees."""

import numpy as np

from depthwidth.network import FloatArray
from depthwidth.training.dataset import Dataset, PerTarget, thinned
from depthwidth.training.jobs import SharedRows

_MOST_ROWS, _MOST_CELLS = 200_000, 20_000_000
_MOST_TREES = 500


def fit_baselines(shared: SharedRows) -> dict[str, PerTarget]:
    """The errors of least squares, and of trees that stop by the validation rows."""
    from sklearn.ensemble import HistGradientBoostingRegressor
    from threadpoolctl import threadpool_limits

    data = shared.loaded
    train = thinned(data.train, min(_MOST_ROWS, _MOST_CELLS // data.inputs.shape[1]))
    val = thinned(data.val, _MOST_ROWS)
    inputs, outputs = data.inputs[train].astype(float), data.outputs[train].astype(float)
    centre, mean = inputs.mean(axis=0), outputs.mean(axis=0)
    with threadpool_limits(1):
        # One-hot inputs sum to 1 but for float32's rounding, which must not be fitted.
        slopes = np.linalg.lstsq(inputs - centre, outputs - mean, rcond=1e-6)[0]
        line = data.inputs @ slopes.astype(np.float32) + (mean - centre @ slopes)
        trees = [
            HistGradientBoostingRegressor(
                max_iter=_MOST_TREES,
                min_samples_leaf=max(1, min(20, len(inputs) // 50)),
                early_stopping=True,
                tol=1e-7 * target.var(),
                random_state=0,
            )
            .fit(inputs, target, X_val=data.inputs[val], y_val=held_out)
            .predict(data.inputs)
            for target, held_out in zip(outputs.T, data.outputs[val].T, strict=True)
        ]
    return {"linear": _errors(data, line), "boosted_trees": _errors(data, np.column_stack(trees))}


def _errors(data: Dataset, predicted: FloatArray) -> PerTarget:
    return data.per_target(
        {
            name: data.squared_errors(predicted[span.start : span.stop], span).mean(axis=0)
            for name, span in data.parts.items()
        }
    )
