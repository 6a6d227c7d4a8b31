"""Turning a sequence of affine steps and activations into the layers of one network."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from depthwidth.core.errors import InputError
from depthwidth.network import Activation, FloatArray, Layer, Network
from depthwidth.network.limits import require_size, require_storable


class Refusal(Exception):
    """Why a step cannot be read, as the rest of a sentence that begins with the step's name."""


@contextmanager
def naming(step: str) -> Iterator[None]:
    try:
        # An overflow leaves an infinity, which the finished network refuses.
        with np.errstate(all="ignore"):
            yield
    except Refusal as refusal:
        raise InputError(f"The {step} {refusal}") from None


class Chain:
    """Builds a network step by step, multiplying out the affine steps between two activations.

    One matrix followed by one shift is a layer already and is kept bit for bit. Steps that change
    nothing are passed over. Anything else sets `folded`, and the network is then float64: rounding
    a folded offset to float32 could cancel most of its digits.

    Take each step inside `naming`, which turns its refusal into a message.
    """

    def __init__(self, inputs: int) -> None:
        self.size = inputs
        self.folded = False
        self._layers: list[Layer] = []
        self._activation: Activation | None = None
        self._parameters = 0
        # None is the identity, a vector is a diagonal matrix.
        self._weights: FloatArray | None = None
        self._bias: FloatArray | None = None

    def shift(self, offsets: ArrayLike) -> None:
        vector = self._vector(offsets)
        if self._bias is None:
            self._bias = vector
        elif vector.any():
            self.folded |= bool(self._bias.any())
            self._bias = self._bias + vector

    def scale(self, factors: ArrayLike) -> None:
        self._rescale(np.multiply, self._vector(factors))

    def divide(self, divisors: ArrayLike) -> None:
        vector = self._vector(divisors)
        if not vector.all():
            raise Refusal("divides by zero. Give it a scale that is not zero.")
        self._rescale(np.divide, vector)

    def standardise(self, mean: ArrayLike, variance: ArrayLike, epsilon: float) -> None:
        """Batch normalisation at inference, before its gain and offset."""
        spread = self._vector(variance) + epsilon
        if not (spread > 0).all():
            raise Refusal("has a variance that is not positive. Train the network again.")
        self.shift(-self._vector(mean))
        self.divide(np.sqrt(spread))

    def multiply(self, matrix: ArrayLike) -> None:
        """Apply a matrix that has one row for each new value."""
        shape = np.shape(matrix)
        if len(shape) != 2 or shape[1] != self.size or not shape[0]:
            raise Refusal(
                f"has weights of shape {shape}, but receives {self.size} values. "
                "Make the layers' sizes agree."
            )
        before, bias = self._weights, self._bias
        self._count(shape[0] * (max(shape[1], 0 if before is None else before.shape[-1]) + 1))
        weights = _finite(matrix)
        self._bias = weights @ bias if bias is not None and bias.any() else None
        self.folded |= before is not None or self._bias is not None
        if before is not None:
            weights = weights * before if before.ndim == 1 else weights @ before
        self._weights, self.size = weights, shape[0]

    def reorder(self, order: ArrayLike) -> None:
        """Put value `order[i]` in place i."""
        places = np.asarray(order)
        if not np.array_equal(places, np.arange(self.size)):
            layer = self._pending()
            self._weights, self._bias = layer.weights[places], layer.bias[places]

    def activate(self, activation: Activation) -> None:
        if self._activation not in (None, activation):
            raise Refusal(
                f"is a {activation}, but earlier layers use {self._activation}, and a network has "
                "one activation throughout. If it is the last step, export the model without it."
            )
        repeated = self._activation == "relu" and self._weights is None and self._bias is None
        if not repeated:
            self._layers.append(self._pending())
        self._activation, self._weights, self._bias = activation, None, None

    def network(self, dtype: DTypeLike) -> Network:
        """The finished network. One that ends in an activation gains an identity output layer."""
        exact = [*self._layers, self._pending()]
        kept = np.float32 if np.dtype(dtype).itemsize <= 4 and not self.folded else np.float64
        layers = tuple(Layer(one.weights.astype(kept), one.bias.astype(kept)) for one in exact)
        require_storable(layers)
        return Network(layers, self._activation or "relu")

    def _rescale(self, operation: np.ufunc, vector: FloatArray) -> None:
        if (vector == 1).all():
            return
        self.folded = True
        weights = np.ones(self.size) if self._weights is None else self._weights
        self._weights = operation(weights, vector if weights.ndim == 1 else vector[:, None])
        if self._bias is not None:
            self._bias = operation(self._bias, vector)

    def _pending(self) -> Layer:
        weights = np.ones(self.size) if self._weights is None else self._weights
        if weights.ndim == 1:
            self._count(self.size * (self.size + 1))
            weights = np.diag(weights)
        return Layer(weights, np.zeros(self.size) if self._bias is None else self._bias)

    def _count(self, parameters: int) -> None:
        self._parameters += parameters
        require_size(self._parameters)

    def _vector(self, values: ArrayLike) -> FloatArray:
        vector = _finite(values).reshape(-1)
        if vector.size not in (1, self.size):
            raise Refusal(
                f"has {vector.size} constants, but receives {self.size} values. "
                "Make the sizes agree."
            )
        return np.broadcast_to(vector, self.size)


def _finite(values: Any) -> FloatArray:
    array = np.asarray(values, dtype=np.float64)
    if not np.isfinite(array).all():
        raise Refusal("holds an infinity or a NaN. Use a network with finite weights.")
    return array
