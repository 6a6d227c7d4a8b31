"""A network's layers as the bounds use them, with equal and opposite neurons merged.

Leaky ReLU and skip connections are written with pairs relu(z) and relu(−z). Bounded apart, each
would lose as much as a real kink. So relu(−z) is read as relu(z) − z.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from depthwidth.checker.boxes.cube import TINY, Floats, Indices
from depthwidth.network import Layer, Network
from depthwidth.network.rounding import gamma


@dataclass(frozen=True)
class Step:
    """The next layer's sums are σ(z) @ bent + z @ straight + bias, for this layer's sums z."""

    bent: Floats
    straight: Floats | None
    bias: Floats
    sizes: Floats
    """The summed sizes of the stored weights behind each entry of `bent`."""
    has_twin: NDArray[np.bool_]
    """Which of the neurons that it reads stand for several."""
    products: Floats
    """The number of nonzero weights in each sum, as stored."""
    dtype: str

    @cached_property
    def backward(self) -> Floats:
        return np.ascontiguousarray(self.bent.T)

    def runtime_rounding(self, reach: Floats, before: Floats | None) -> Floats:
        """How far a runtime's sums may be from these, if what it reads is within `reach` of 0.

        `before` is the same for the layer that it reads. Twins there are rounded apart, so each
        may be off by twice that.
        """
        rates, least = self._rounding
        if before is None or not self.has_twin.any():
            return reach @ rates + least
        apart = 2 * before * self.has_twin
        return (reach + apart) @ rates + apart @ self.sizes + least

    @cached_property
    def _rounding(self) -> tuple[Floats, Floats]:
        # One more rounding than the products and the bias need is for the inputs' own.
        share = gamma(self.products + 2, self.dtype)
        # Covers gradual underflow, and runtimes that flush subnormal operands or results to zero.
        tiny = max(2 * float(np.finfo(np.dtype(self.dtype).name).tiny), TINY)
        underflow = tiny * (2 * self.products + 2 + self.sizes.sum(axis=0))
        return self.sizes * share + tiny * self.products, np.abs(self.bias) * share + underflow


def is_piecewise_linear(network: Network) -> bool:
    return network.activation == "relu" or not network.hidden


def steps_of(network: Network) -> list[Step]:
    steps = []
    groups, is_opposite = np.arange(network.inputs), np.zeros(network.inputs, dtype=bool)
    for number, layer in enumerate(network.layers, start=1):
        merges = network.activation == "relu" and number < network.depth
        kept, next_groups, next_opposite = _twins(layer, merges)
        weights = layer.weights[kept].T.astype(np.float64)
        straight = _by_group(-weights * is_opposite[:, None], groups) if is_opposite.any() else None
        steps.append(
            Step(
                _by_group(weights, groups),
                straight,
                layer.bias[kept].astype(np.float64),
                _by_group(np.abs(weights), groups),
                np.bincount(groups) > 1,
                np.count_nonzero(weights, axis=0).astype(np.float64),
                network.dtype,
            )
        )
        groups, is_opposite = next_groups, next_opposite
    return steps


def _twins(layer: Layer, merges: bool) -> tuple[Indices, Indices, NDArray[np.bool_]]:
    """One neuron of each group, each neuron's group, and whether it is that one's opposite."""
    rows = np.column_stack([layer.weights, layer.bias])
    every = np.arange(len(rows))
    if not merges:
        return every, every, every < 0
    signs = np.where(rows[every, (rows != 0).argmax(axis=1)] < 0, -1, 1)
    _, kept, groups = np.unique(rows * signs[:, None] + 0.0, True, True, axis=0)
    return kept, groups.ravel(), signs != signs[kept][groups.ravel()]


def _by_group(weights: Floats, groups: Indices) -> Floats:
    total = np.zeros((groups.max() + 1, weights.shape[1]))
    np.add.at(total, groups, weights)
    return total
