"""A network's weights in the form that NumPy trains fastest, with their derivatives.

Arrays of points have one column for each point, so that narrow layers still make long loops.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from depthwidth.network import FloatArray, Layer, Network

# Each activation, which works in place, and its slope in terms of its value.
ACTIVATIONS: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "relu": (lambda z: np.maximum(z, 0, out=z), lambda a: a > 0),
    "tanh": (lambda z: np.tanh(z, out=z), lambda a: 1 - a * a),
    "sigmoid": (lambda z: expit(z, out=z), lambda a: a * (1 - a)),
}
_VALUES_PER_BLOCK = 1 << 17


@dataclass(frozen=True)
class Weights:
    """A matrix for each layer, with a row for each neuron and the bias as its last column."""

    matrices: tuple[FloatArray, ...]
    activation: str = "relu"

    @property
    def hidden(self) -> tuple[int, ...]:
        return tuple(len(matrix) for matrix in self.matrices[:-1])

    @property
    def size(self) -> int:
        return sum(matrix.size for matrix in self.matrices)

    def astype(self, dtype: Any) -> "Weights":
        return replace(self, matrices=tuple(matrix.astype(dtype) for matrix in self.matrices))

    def moved(self, step: FloatArray) -> "Weights":
        """These weights plus `step`, which lists the entries of all the matrices in turn."""
        pairs = zip(self.matrices, self.unflattened(step), strict=True)
        return replace(self, matrices=tuple(matrix + change for matrix, change in pairs))

    def unflattened(self, entries: FloatArray) -> list[FloatArray]:
        parts = np.split(entries, np.cumsum([matrix.size for matrix in self.matrices[:-1]]))
        return [part.reshape(m.shape) for part, m in zip(parts, self.matrices, strict=True)]

    def blocks(self, count: int) -> Iterator[slice]:
        """Slices of `count` points, each small enough for its layers to stay in the cache."""
        length = max(256, _VALUES_PER_BLOCK // max(8, sum(self.hidden)))
        return (slice(start, start + length) for start in range(0, count, length))

    def __call__(self, points: FloatArray) -> FloatArray:
        return np.hstack([self.forward(points[:, at])[1] for at in self.blocks(points.shape[1])])

    def forward(self, points: FloatArray) -> tuple[list[FloatArray], FloatArray]:
        """The input of every layer, each with a last row of ones, and the network's output."""
        dtype, count = self.matrices[0].dtype, points.shape[1]
        inputs = [np.empty((matrix.shape[1], count), dtype) for matrix in self.matrices]
        inputs[0][:-1] = points
        for values in inputs:
            values[-1] = 1
        for matrix, before, after in zip(self.matrices, inputs, inputs[1:], strict=False):
            ACTIVATIONS[self.activation][0](np.matmul(matrix, before, out=after[:-1]))
        return inputs, self.matrices[-1] @ inputs[-1]

    def backward(self, inputs: Sequence[FloatArray], pull: FloatArray) -> list[FloatArray]:
        """For each layer, the derivative of Σ pull·output by its neurons' weighted sums."""
        pulls = [pull.astype(self.matrices[0].dtype)]
        for matrix, values in zip(self.matrices[:0:-1], inputs[:0:-1], strict=True):
            # BLAS is slow at an outer product, which one output makes of the last layer.
            back = matrix[:, :-1].T * pulls[0] if len(matrix) == 1 else matrix[:, :-1].T @ pulls[0]
            back *= ACTIVATIONS[self.activation][1](values[:-1])
            pulls.insert(0, back)
        return pulls

    def gradients(self, inputs: Sequence[FloatArray], pull: FloatArray) -> list[FloatArray]:
        """The derivative of Σ pull·output by each matrix."""
        pairs = zip(self.backward(inputs, pull), inputs, strict=True)
        return [back @ values.T for back, values in pairs]

    def balanced(self) -> "Weights":
        """The same function, with each ReLU's incoming and outgoing weights of equal length."""
        matrices = [matrix.copy() for matrix in self.matrices]
        for _ in range(len(matrices) if self.activation == "relu" else 0):
            for before, after in zip(matrices, matrices[1:], strict=False):  # noqa: RUF007
                into, out = np.linalg.norm(before, axis=1), np.linalg.norm(after[:, :-1], axis=0)
                ratio = np.divide(out, into, out=np.ones_like(out), where=(into > 0) & (out > 0))
                before *= np.sqrt(ratio)[:, None]
                after[:, :-1] /= np.sqrt(ratio)
        return replace(self, matrices=tuple(matrices))


@dataclass(frozen=True)
class Units:
    """The change of variables that makes inputs and outputs of about unit size.

    On the box 300:500, `centre` is 400 and `radius` 100, so that `Weights` sees −1:1.
    """

    centre: FloatArray
    radius: FloatArray
    offset: FloatArray
    spread: FloatArray

    def columns(self, points: FloatArray) -> FloatArray:
        """Points given one a row, as `Weights` takes them."""
        return np.ascontiguousarray(((points - self.centre) / self.radius).T)

    def values(self, values: FloatArray) -> FloatArray:
        """Outputs given one row a point, as `Weights` returns them."""
        return np.ascontiguousarray(((values - self.offset) / self.spread).T)

    def weights_of(self, network: Network) -> Weights:
        matrices = [np.column_stack([a.weights, a.bias]).astype(float) for a in network.layers]
        first, last = matrices[0], matrices[-1]
        first[:, -1] += first[:, :-1] @ self.centre
        first[:, :-1] *= self.radius
        last[:, -1] -= self.offset
        last /= self.spread[:, None]
        return Weights(tuple(matrices), network.activation).balanced()

    def layers_of(self, weights: Weights, dtype: str) -> tuple[Layer, ...]:
        matrices = weights.astype(float).matrices
        first, last = matrices[0], matrices[-1]
        first[:, :-1] /= self.radius
        first[:, -1] -= first[:, :-1] @ self.centre
        last *= self.spread[:, None]
        last[:, -1] += self.offset
        return tuple(Layer(m[:, :-1].astype(dtype), m[:, -1].astype(dtype)) for m in matrices)


def spread_of(values: FloatArray) -> FloatArray:
    """The standard deviation of each column, or 1 where it is constant. It cannot overflow."""
    largest = np.abs(values).max(axis=0)
    spread = largest * np.std(values / np.where(largest > 0, largest, 1), axis=0)
    return np.where(spread > 1e-14 * largest, spread, np.where(largest > 0, largest, 1))
