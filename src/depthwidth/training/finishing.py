"""Finishing a network that Adam trained, with second-order steps."""

import copy
from dataclasses import replace

import numpy as np

from depthwidth.network import Activation, FloatArray, Network
from depthwidth.training.dataset import Dataset, Floats32, scaled_network, thinned
from depthwidth.training.measuring import record_errors
from depthwidth.training.polish import polished
from depthwidth.training.state import State

_STEPS = 100
_PATIENCE = 15
_MOST_ROWS = 20_000


def with_polish(data: Dataset, activation: Activation, trained: State) -> State:
    """The state with the weights that did best on the validation rows, its own included."""

    def predict(network: Network, rows: range) -> FloatArray:
        return network(data.inputs[rows.start : rows.stop])

    def error(network: Network) -> float:
        squares = data.squared_errors(predict(network, data.val), data.val)
        return float((squares / (data.variance if data.standardised else 1)).mean())

    start = scaled_network(trained.kept, activation)
    rows = thinned(data.train, _MOST_ROWS)
    least, kept, kept_step = error(start), trained.kept, 0
    steps = polished(start, data.inputs[rows], data.outputs[rows], steps=_STEPS)
    for step, network in enumerate(steps, start=1):
        # A checkpoint holds float32, so that is what is judged.
        weights = _weights(network)
        if (found := error(scaled_network(weights, activation))) < least:
            least, kept, kept_step = found, weights, step
        elif step >= kept_step + _PATIENCE:
            break
    state = replace(copy.deepcopy(trained), kept=kept, polish_steps=kept_step)
    if kept_step:
        best = scaled_network(kept, activation)
        record_errors(state, data, lambda span: predict(best, span))
    return state


def _weights(network: Network) -> list[Floats32]:
    arrays = (array for layer in network.layers for array in (layer.weights.T, layer.bias))
    return [np.ascontiguousarray(array, np.float32) for array in arrays]
