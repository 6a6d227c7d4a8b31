"""Rows scaled for training, and the way back to the user's units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from depthwidth.network import Activation, Layer, Network

Floats32 = NDArray[np.float32]
Floats64 = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Scaling:
    """A column's scaled value is (raw - centre) * gain."""

    centre: Floats64
    gain: Floats64

    @classmethod
    def standard(cls, rows: Floats64, constant_gain: float) -> "Scaling":
        """To mean 0 and variance 1. A column that never varies gets `constant_gain`."""
        constant = rows.min(axis=0) == rows.max(axis=0)
        spread = rows.std(axis=0)
        constant |= spread == 0
        gain = np.where(constant, constant_gain, 1 / np.where(constant, 1, spread))
        return cls(np.where(constant, rows[0], rows.mean(axis=0)), gain)

    @classmethod
    def uniform(cls, columns: int, gain: float) -> "Scaling":
        return cls(np.zeros(columns), np.full(columns, gain))

    def __call__(self, rows: Floats64) -> Floats64:
        return (rows - self.centre) * self.gain


@dataclass(frozen=True, eq=False)
class Dataset:
    """Scaled training rows, then validation rows, then test rows, in one pair of arrays."""

    inputs: Floats32
    outputs: Floats32
    train: range
    val: range
    test: range
    input_scaling: Scaling
    output_scaling: Scaling
    input_names: tuple[str, ...] = ()
    output_names: tuple[str, ...] = ()

    def squared_errors(self, predicted: NDArray[np.floating], rows: range) -> Floats64:
        """Each row's squared error in the target's units, averaged over the outputs."""
        truth = self.outputs[rows.start : rows.stop].astype(np.float64)
        errors: Floats64 = np.square((predicted - truth) / self.output_scaling.gain).mean(axis=1)
        return errors

    def constant_rmse(self, rows: range) -> float:
        """The error of always answering with the training rows' mean."""
        mean = self.outputs[: self.train.stop].mean(axis=0, dtype=np.float64)
        return float(np.sqrt(self.squared_errors(mean, rows).mean()))

    def network(self, parameters: Sequence[Floats32], activation: Activation) -> Network:
        """A network from raw inputs to raw outputs, made of weights trained on scaled rows.

        It is float64 because folding a large centre into a float32 bias would cancel digits.
        """
        weights = [matrix.T.astype(np.float64) for matrix in parameters[::2]]
        biases = [vector.astype(np.float64) for vector in parameters[1::2]]
        weights[0] = weights[0] * self.input_scaling.gain
        biases[0] = biases[0] - (weights[0] * self.input_scaling.centre).sum(axis=1)
        weights[-1] = weights[-1] / self.output_scaling.gain[:, None]
        biases[-1] = biases[-1] / self.output_scaling.gain + self.output_scaling.centre
        layers = tuple(Layer(*pair) for pair in zip(weights, biases, strict=True))
        return Network(layers, activation, self.input_names, self.output_names)
