"""The parts of an indicator network, and their assembly into layers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthwidth.network import Activation, Layer

Array = NDArray[np.float64]

THRESHOLD_STEPS = 16


@dataclass(frozen=True, eq=False)
class UnitBall:
    """The set where y = matrix·x + offsets has norm at most 1. The *level* is Σ|yᵢ|^order."""

    matrix: Array
    offsets: Array
    order: int
    inside: bool
    """False when the function is 1 outside the ball."""

    @property
    def rows(self) -> int:
        return len(self.offsets)

    def magnitudes(self, points: Array) -> Array:
        """|yᵢ| for each point."""
        diagonal = self.matrix.diagonal()
        is_diagonal = len(diagonal) == self.rows == self.matrix.shape[1]
        if is_diagonal and np.count_nonzero(self.matrix) == np.count_nonzero(diagonal):
            return np.abs(points * diagonal + self.offsets)
        return np.abs(points @ self.matrix.T + self.offsets)


@dataclass(frozen=True, eq=False)
class FloatProfile:
    """ψ(t) = Σ weight·(act(gain·(t − knot)) + act(gain·(−t − knot))): two neurons a knot.

    Weights are positive, so ψ rises with |t|. Only sigmoids have gains other than 1; the other
    activations keep their knots in order.
    """

    activation: Activation
    knots: Array
    weights: Array
    gains: Array

    @staticmethod
    def plain(activation: Activation, knots: Array, weights: Array) -> "FloatProfile":
        order = np.argsort(knots)
        return FloatProfile(activation, knots[order], weights[order], np.ones(len(knots)))

    @property
    def pairs(self) -> int:
        return len(self.knots)

    def __call__(self, magnitudes: Array) -> Array:
        if self.activation == "sigmoid":
            total = np.zeros(magnitudes.shape)
            for knot, weight, gain in zip(self.knots, self.weights, self.gains, strict=True):
                rising = np.tanh(gain * (magnitudes - knot) / 2)
                total += weight * (1 + (rising - np.tanh(gain * (magnitudes + knot) / 2)) / 2)
            return total
        passed = np.searchsorted(self.knots, magnitudes)
        heights: Array = np.append(0, np.cumsum(self.weights))[passed]
        if self.activation == "threshold":
            return heights
        drops: Array = np.append(0, np.cumsum(self.weights * self.knots))[passed]
        return heights * magnitudes - drops


@dataclass(frozen=True)
class Ramp:
    """The output falls from 1 to 0 as the profile's sum passes `centre`.

    ReLUs take `width` to do so, and a sigmoid has that scale. Thresholds take `width` in
    THRESHOLD_STEPS steps, or in one if it is 0.
    """

    centre: float
    width: float

    def __call__(self, activation: Activation, sums: Array) -> Array:
        distance = (self.centre - sums) / self.width
        if activation == "sigmoid":
            return np.asarray((1 + np.tanh(distance / 2)) / 2)
        outputs: Array = np.clip(distance + 0.5, 0, 1)
        if activation == "threshold":
            outputs = np.round(outputs * THRESHOLD_STEPS) / THRESHOLD_STEPS
        return outputs


@dataclass(frozen=True)
class BallDesign:
    profile: FloatProfile
    ramp: Ramp
    edges: tuple[float, ...]
    """Radii up to which the checker should enclose the profile between lines."""
    averaged: bool = False
    """Whether the checker should also average over directions, which takes longer."""

    def hints(self) -> dict[str, Any]:
        return {
            "knots": self.profile.knots.tolist(),
            "gains": self.profile.gains.tolist(),
            "edges": list(self.edges),
            "averaged": self.averaged,
        }


def assemble(ball: UnitBall, design: BallDesign, dtype: str) -> tuple[Layer, ...]:
    """The three layers. First-layer neurons are ordered by coordinate, then sign, then knot."""
    profile, ramp = design.profile, design.ramp
    slopes = np.concatenate([profile.gains, -profile.gains])
    first = np.empty((ball.rows, len(slopes), ball.matrix.shape[1]), dtype)
    np.multiply(slopes[:, None], ball.matrix[:, None, :], out=first, casting="same_kind")
    first_bias = np.outer(ball.offsets, slopes) - np.tile(profile.gains * profile.knots, 2)

    scale = 1.0 if profile.activation == "threshold" else 1 / ramp.width
    biases = np.array([ramp.centre * scale], dtype)
    signs = np.array([1.0])
    if profile.activation == "relu":
        top = np.maximum(biases + 0.5, 1)
        biases, signs = np.concatenate([top, top - 1]), np.array([1.0, -1.0])
    elif profile.activation == "threshold" and ramp.width:
        # A power of two, so that outputs are exact, and no wider than the first layer.
        steps = min(THRESHOLD_STEPS, 1 << (first_bias.size.bit_length() - 1))
        places = (np.arange(steps) + 0.5) / steps - 0.5
        biases, signs = (ramp.centre + ramp.width * places).astype(dtype), np.full(steps, 1 / steps)
    second = np.tile(-scale * profile.weights, (len(biases), 2 * ball.rows))

    last = signs if ball.inside else -signs
    return (
        Layer(first.reshape(-1, first.shape[2]), first_bias.ravel().astype(dtype)),
        Layer(second.astype(dtype), biases),
        Layer(last[None, :].astype(dtype), np.array([not ball.inside], dtype)),
    )
