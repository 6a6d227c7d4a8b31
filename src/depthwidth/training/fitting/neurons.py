"""Removes a neuron, or adds one, and changes the network's function as little as it can."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from depthwidth.network import FloatArray
from depthwidth.training.polish import Samples
from depthwidth.training.weights import Weights


def pruned(weights: Weights, samples: Samples, least: Sequence[int]) -> Weights:
    """The weights with one neuron fewer, and no layer under its size in `least`.

    The next layer takes the least-squares fit of that neuron by the others in its place. The
    neuron is the one whose loss then moves the output least.
    """
    precise = weights.astype(float)
    inputs, _ = precise.forward(samples.points)
    pulls = precise.backward(inputs, _probe(samples))
    choices = []
    for layer, (size, floor) in enumerate(zip(weights.hidden, least, strict=True)):
        if size > floor:
            values = inputs[layer + 1]
            remainders = _remainders(values)
            effects = (precise.matrices[layer + 1].T @ pulls[layer + 1]) * (remainders @ values)
            costs = np.einsum("nk,nk->n", effects, effects)
            choices += [(costs[at], layer, at, remainders[at]) for at in range(size)]
    _, layer, neuron, remainder = min(choices, key=lambda choice: choice[0])
    matrices = list(precise.matrices)
    after = matrices[layer + 1] - np.outer(matrices[layer + 1][:, neuron], remainder)
    matrices[layer : layer + 2] = np.delete(matrices[layer], neuron, 0), np.delete(after, neuron, 1)
    return replace(weights, matrices=tuple(matrices)).balanced().astype(weights.matrices[0].dtype)


def split(weights: Weights, samples: Samples, layer: int, rng: np.random.Generator) -> Weights:
    """The weights with one neuron more in `layer`: a sharp bend becomes two gentle ones nearby."""
    inputs, _ = weights.forward(samples.points)
    pull = weights.backward(inputs, _probe(samples))[layer + 1]
    matrices = list(weights.matrices)
    sums, outgoing = matrices[layer] @ inputs[layer], matrices[layer + 1][:, :-1]
    errors, spreads = samples.errors(weights), sums.std(axis=1).astype(float) + 1e-30
    effects = (outgoing.T @ pull).std(axis=1).astype(float) + 1e-30
    # A neuron is chosen for the sharpness of its bend, and the errors that are near the bend.
    nearness = np.exp(-np.minimum(10 * np.abs(sums) / spreads[:, None], 30))
    nearby = nearness @ (errors**2).sum(axis=0) / (nearness.sum(axis=1) + len(samples) / 1000)
    odds = (spreads * effects) ** 2 * nearby + 1e-200
    neuron = rng.choice(len(odds), p=odds / odds.sum())
    # The two halves part only so far that the output moves by a few times its present error.
    apart = min(0.15 * spreads[neuron] + 1e-4, 8 * errors.std() / effects[neuron])
    row, nudge = matrices[layer][neuron], rng.standard_normal(matrices[layer].shape[1])
    nudge *= apart / np.sqrt(np.mean((nudge @ inputs[layer]) ** 2))
    before = np.insert(matrices[layer], neuron, row + nudge, axis=0)
    before[neuron + 1] -= nudge
    after = np.insert(matrices[layer + 1], neuron, outgoing[:, neuron], axis=1)
    after[:, neuron : neuron + 2] /= 2
    matrices[layer : layer + 2] = before, after
    return replace(weights, matrices=tuple(matrices))


def _probe(samples: Samples) -> FloatArray:
    """The emphasis with random signs, so that one backward pass measures all the outputs."""
    signs = np.random.default_rng(0).choice([-1, 1], samples.emphasis.shape)
    return np.asarray(signs * samples.emphasis)


def _remainders(values: FloatArray) -> FloatArray:
    """Row k turns a layer's values into what is left of neuron k after its fit by the others."""
    gram = values @ values.T
    inverse = np.linalg.inv(gram + 1e-10 * np.trace(gram) / len(gram) * np.eye(len(gram)))
    return np.asarray(inverse / np.diag(inverse)[:, None])
