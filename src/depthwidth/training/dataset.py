"""Rows scaled for training, and the way back to the user's units."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthwidth.network import Activation, Layer, Network
from depthwidth.network.float_box import FloatBox

Floats32 = NDArray[np.float32]
Floats64 = NDArray[np.float64]
PerTarget = dict[str, dict[str, Any]]
"""By the name of a target: its "train_rmse" and "train_r2", and the same for "val" and "test"."""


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
    box: FloatBox = ()
    """The range of each raw input."""
    standardised: bool = False
    """Whether weights are chosen by the errors of the targets over their standard deviations."""

    @property
    def parts(self) -> dict[str, range]:
        return {"train": self.train, "val": self.val, "test": self.test}

    @cached_property
    def variance(self) -> Floats64:
        """Each target's variance on the training rows, in its own units, or 1 if it has none."""
        return np.where(self._variances["train"] > 0, self._variances["train"], 1)

    @cached_property
    def _variances(self) -> dict[str, Floats64]:
        return {
            name: self.outputs[span.start : span.stop].var(axis=0, dtype=np.float64)
            / self.output_scaling.gain**2
            for name, span in self.parts.items()
        }

    def squared_errors(self, predicted: NDArray[np.floating], rows: range) -> Floats64:
        """The squared error of each row and target, in the target's units."""
        truth = self.outputs[rows.start : rows.stop].astype(np.float64)
        errors: Floats64 = np.square((predicted - truth) / self.output_scaling.gain)
        return errors

    def constant_rmse(self, rows: range) -> float:
        """The error of always answering with the training rows' mean."""
        mean = self.outputs[: self.train.stop].mean(axis=0, dtype=np.float64)
        return float(np.sqrt(self.squared_errors(mean, rows).mean(axis=1).mean()))

    def per_target(self, mse: Mapping[str, Any]) -> PerTarget:
        """RMSE and R² from each part's mean squared errors. A constant target has no R²."""
        figures: PerTarget = {name: {} for name in self.output_names}
        for part, errors in mse.items():
            for name, error, variance in zip(figures, errors, self._variances[part], strict=True):
                explained = 1 - float(error) / float(variance) if variance > 0 else math.nan
                figures[name][f"{part}_rmse"] = math.sqrt(error)
                figures[name][f"{part}_r2"] = explained if math.isfinite(explained) else None
        return figures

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
        ranges = dict(zip(self.input_names, self.box, strict=False))
        return Network(layers, activation, self.input_names, self.output_names, None, ranges)


def scaled_network(parameters: Sequence[Floats32], activation: Activation) -> Network:
    """The same weights as a float64 network from scaled inputs to scaled outputs."""
    pairs = zip(parameters[::2], parameters[1::2], strict=True)
    return Network(tuple(Layer(w.T.astype(float), b.astype(float)) for w, b in pairs), activation)


def thinned(rows: range, most: int) -> slice:
    """At most `most` of the rows, evenly spaced."""
    return slice(rows.start, rows.stop, max(1, -(-len(rows) // most)))
