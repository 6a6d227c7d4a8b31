"""The final errors of a trained network, on the training, validation and test rows."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from depthwidth.network import Activation, FloatArray
from depthwidth.training.dataset import Dataset, Floats64, scaled_network
from depthwidth.training.state import State

_ERROR_BLOCKS = 20


def record_errors(state: State, data: Dataset, predict: Callable[[range], FloatArray]) -> None:
    """Fill in the state's errors. `predict` gives the scaled outputs for a range of rows."""
    for name, span in data.parts.items():
        squares = data.squared_errors(predict(span), span)
        pooled = squares.mean(axis=1)
        state.rmse[name] = math.sqrt(pooled.mean())
        state.blocks[name] = _blocks(pooled)
        state.target_mse[name] = squares.mean(axis=0).tolist()
        if squares.shape[1] > 1:
            standard = (squares / data.variance).mean(axis=1)
            state.standard_rmse[name] = math.sqrt(standard.mean())
            state.standard_blocks[name] = _blocks(standard)


def complete_errors(state: State, data: Dataset, activation: Activation) -> None:
    """Add each target's errors to a finished checkpoint of version 1, which lacks them."""
    if state.target_mse or not state.rmse:
        return
    if len(data.output_names) == 1:
        state.target_mse = {name: [rmse**2] for name, rmse in state.rmse.items()}
        return
    network = scaled_network(state.kept, activation)
    # The copy shares every other dictionary, and leaves the stored figures as they are.
    pooled = replace(state, rmse={}, blocks={})
    record_errors(pooled, data, lambda rows: network(data.inputs[rows.start : rows.stop]))


def _blocks(errors: Floats64) -> list[float]:
    return [
        float(block.mean()) for block in np.array_split(errors, min(_ERROR_BLOCKS, len(errors)))
    ]
