"""From scikit-learn's MLPRegressor, alone or at the end of a Pipeline of scalers."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from depthwidth.core.errors import InputError
from depthwidth.exchange.graphs.ends import finish, input_signals
from depthwidth.exchange.graphs.kinks import clip
from depthwidth.exchange.graphs.refusals import Refusal, naming
from depthwidth.exchange.graphs.signals import Signal
from depthwidth.exchange.result import Reading
from depthwidth.network import Activation

_ACTIVATIONS: dict[str, Activation] = {"relu": "relu", "logistic": "sigmoid", "tanh": "tanh"}
_SCALERS = ("StandardScaler", "RobustScaler", "MinMaxScaler", "MaxAbsScaler")


def from_scikit(model: Any) -> Reading:
    """The network that `model.predict` computes."""
    steps = list(_leaves(model, ""))
    if not steps or _kind(steps[-1][1]) != "MLPRegressor":
        found = f"The {steps[-1][0]} is not" if steps else "The Pipeline does not end in"
        raise InputError(f"{found} an MLPRegressor. Pass one, or a Pipeline that ends in one.")
    for name, step in steps[:-1]:
        if _kind(step) not in _SCALERS:
            raise InputError(f"The {name} is not supported. Use one of {', '.join(_SCALERS)}.")
    for name, step in steps:
        if not hasattr(step, "n_features_in_"):
            raise InputError(f"The {name} is not fitted. Call fit first.")
    first, (regressor_name, regressor) = steps[0][1], steps[-1]
    (z,) = input_signals([(first.n_features_in_,)])
    for name, scaler in steps[:-1]:
        with naming(name):
            z = _scaled(z, scaler)
    with naming(regressor_name):
        z = _regressed(z, regressor)
    names = tuple(map(str, getattr(first, "feature_names_in_", ())))
    reading = finish({"prediction": z}, regressor.coefs_[0].dtype)
    return replace(reading, network=replace(reading.network, input_names=names))


def _kind(estimator: Any) -> str | None:
    """The name of a class of scikit-learn's own. A subclass may compute anything."""
    kind = type(estimator)
    return kind.__name__ if kind.__module__.startswith("sklearn.") else None


def _leaves(model: Any, path: str) -> Iterator[tuple[str, Any]]:
    if _kind(model) == "Pipeline":
        for key, step in model.steps:
            yield from _leaves(step, f"{path}.{key}" if path else key)
    elif model is not None and model != "passthrough":
        kind = type(model).__name__
        yield f"step {path!r} ({kind})" if path else kind, model


def _scaled(z: Signal, scaler: Any) -> Signal:
    kind = _kind(scaler)
    if kind == "MinMaxScaler":
        z = z * scaler.scale_ + scaler.min_
        return clip(z, *scaler.feature_range) if scaler.clip else z
    if kind == "StandardScaler" and scaler.with_mean:
        z -= scaler.mean_
    if kind == "RobustScaler" and scaler.with_centering:
        z -= scaler.center_
    if scaler.scale_ is not None:
        z /= scaler.scale_
    return clip(z, -1.0, 1.0) if getattr(scaler, "clip", False) else z


def _regressed(z: Signal, regressor: Any) -> Signal:
    if regressor.out_activation_ != "identity":
        raise Refusal(
            f"applies {regressor.out_activation_} to its output. Fit it with loss='squared_error'."
        )
    layers = zip(regressor.coefs_, regressor.intercepts_, strict=True)
    for number, (weights, bias) in enumerate(layers):
        if number and regressor.activation != "identity":
            z = z.activated(_ACTIVATIONS[regressor.activation])
        z = z @ weights + bias
    return z
