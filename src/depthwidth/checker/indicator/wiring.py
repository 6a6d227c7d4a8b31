"""Reads an indicator network's weights, and bounds what rounding does to each layer."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from depthwidth.checker.hints import Hint
from depthwidth.checker.indicator.geometry import DOUBLE_ROUNDOFF, Array, Geometry
from depthwidth.core.errors import CheckFailed
from depthwidth.core.rigor import Rational, float_up, rational
from depthwidth.network import Activation, Layer, Network
from depthwidth.network.rounding import gamma

SIGMOID_ROUNDOFFS = 8
"""A runtime's sigmoid is assumed to be within this many unit roundoffs of the true one."""
MAX_SIGMOID_PAIRS = 128
SCALING_RADIUS = 2.0
"""Past this radius, ReLUs and thresholds are bounded by scaling down to it."""
# Forming the ideal weights in float64 takes a few roundings, here and in whatever built them.
_FORMING_ROUNDOFFS = 24
_EXTREME = 1e100
# Powers of two, so that every partial sum of the output layer is exact.
_THRESHOLD_STEPS = ((1,), (2,), (4,), (8,), (16,))


class Pair(NamedTuple):
    """weight·(act(gain·(y − knot)) + act(gain·(−y − knot))), at every coordinate y."""

    knot: Rational
    gain: Rational
    weight: Rational


@dataclass(frozen=True)
class Wiring:
    """A network whose second layer is act(bias − Q), with Q a sum of pairs over coordinates."""

    geometry: Geometry
    activation: Activation
    dtype: str
    pairs: tuple[Pair, ...]
    biases: tuple[Rational, ...]
    fan_in: int

    @staticmethod
    def read(network: Network, geometry: Geometry, proof: Hint) -> "Wiring":
        activation, rows = network.activation, geometry.rows
        most = MAX_SIGMOID_PAIRS if activation == "sigmoid" else network.width
        knots = np.array(proof["knots"].all_within(0, _EXTREME, most))
        steepest = _EXTREME if activation == "sigmoid" else 1.0
        gains = np.array(proof["gains"].all_within(1 / steepest, steepest, most))
        if activation == "tanh" or not 0 < len(knots) == len(gains):
            raise CheckFailed("The certificate does not describe this network's first layer.")
        steps = 1 + (activation == "relu")
        if activation == "threshold" and network.hidden[-1:] in _THRESHOLD_STEPS:
            steps = network.hidden[-1]
        sizes = (geometry.norm.dimension, 2 * rows * len(knots), steps, 1)
        found = (network.inputs, *network.hidden, network.outputs)
        if found != sizes:
            raise CheckFailed(f"The layers have sizes {found}, but the proof is for {sizes}.")
        first, second, last = network.layers
        for number, layer in enumerate(network.layers, start=1):
            _require_normal(number, layer)
        _match_first(first, geometry, knots, gains)
        weights = _match_second(second, len(knots))
        biases = tuple(rational(float(bias)) for bias in second.bias)
        if activation == "relu" and not (biases[0] - biases[1] == 1 and biases[1] >= 0):
            raise CheckFailed("The biases of layer 2 do not make a ramp from 1 down to 0.")
        shares = [1.0, -1.0] if activation == "relu" else [1 / steps] * steps
        signs = [share if geometry.inside else -share for share in shares]
        if last.weights[0].tolist() != signs or last.bias[0] != (not geometry.inside):
            raise CheckFailed("The output layer does not pass on the ramp of layer 2.")
        exact = (map(rational, column.tolist()) for column in (knots, gains, weights))
        fan_in = int(np.count_nonzero(geometry.matrix, axis=1).max())
        return Wiring(geometry, activation, network.dtype, tuple(map(Pair, *exact)), biases, fan_in)

    @property
    def roundoff(self) -> Rational:
        return rational(float(np.finfo(self.dtype).eps) / 2)

    @property
    def tiny(self) -> Rational:
        """The most that one underflow can lose, even where subnormals are flushed to zero."""
        return rational(float(np.finfo(self.dtype).smallest_normal))

    def gamma(self, roundings: int) -> Rational:
        """The relative error of a sum whose terms each pass through this many roundings."""
        if not 8 * roundings * self.roundoff < 1:
            raise CheckFailed(f"Sums of {roundings} terms are too long for {self.dtype}.")
        return rational(float(gamma(roundings, self.dtype)))

    def knot_slacks(self, radius: float) -> list[Rational]:
        """For each pair, how far its knots seem to move in a runtime, out to this radius."""
        terms = self.geometry.sizes(radius)[1]
        if not math.isfinite(terms):
            raise CheckFailed(
                "The matrix inside the norm is singular, or so nearly that rounding has no bound."
            )
        gap = self.roundoff + (_FORMING_ROUNDOFFS + 8) * rational(DOUBLE_ROUNDOFF)
        relative = gap + (1 + gap) * self.gamma(self.fan_in + 2)
        row_sum = rational(float(np.abs(self.geometry.matrix).sum(axis=1).max()))
        slacks = []
        for knot, gain, _ in self.pairs:
            underflow = 4 * self.tiny * (row_sum + (self.fan_in + 2) / gain)
            slacks.append(rational(float_up(relative * (rational(terms) + knot) + underflow)))
        return slacks

    def overflow_radius(self) -> float:
        """A radius out to which no sum overflows: infinite if that holds on the whole box."""
        ceiling = rational(float(np.finfo(self.dtype).max)) / 8
        steepest = max(pair.gain for pair in self.pairs)
        furthest = max(pair.knot for pair in self.pairs)
        total = 2 * self.geometry.rows * sum((pair.weight for pair in self.pairs), Rational(0))
        for radius in (math.inf, *(10.0**power for power in range(300, 0, -10))):
            largest_input, terms = self.geometry.sizes(radius)
            if math.isfinite(largest_input + terms):
                first = steepest * (rational(terms) + furthest)
                second = total * (first if self.activation == "relu" else 1) + abs(self.biases[0])
                if max(rational(largest_input), first, second) <= ceiling:
                    return radius
        self.knot_slacks(SCALING_RADIUS)  # Names a singular matrix, if that is the cause.
        raise CheckFailed(f"The network's sums can overflow {self.dtype}.")

    def second_layer_errors(self) -> tuple[Rational, Rational]:
        """(γ, noise): bias − Q is computed to within γ·(|bias| + Q) + noise."""
        rows = self.geometry.rows
        terms = 2 * rows * len(self.pairs)
        gamma = self.gamma(terms + 1)
        total = 2 * rows * sum((pair.weight for pair in self.pairs), Rational(0))
        noise = 4 * self.tiny * (total + terms + 1)
        if self.activation == "sigmoid":
            noise += (1 + gamma) * SIGMOID_ROUNDOFFS * self.roundoff * total
        return gamma, noise


def _require_normal(number: int, layer: Layer) -> None:
    limits = np.finfo(layer.bias.dtype)
    for neuron, (weights, bias) in enumerate(zip(layer.weights, layer.bias, strict=True)):
        sizes = np.abs(np.append(weights[weights != 0], bias or 1))
        if not (sizes.min() >= limits.smallest_normal and sizes.max() <= limits.max):
            raise CheckFailed(
                f"Neuron {neuron + 1} of layer {number} has a weight outside the normal range "
                f"of {limits.dtype}."
            )


def _match_first(layer: Layer, geometry: Geometry, knots: Array, gains: Array) -> None:
    """Each neuron must be gain·(±y − knot) to within the rounding of its weights."""
    tolerance = float(np.finfo(layer.bias.dtype).eps) / 2 + _FORMING_ROUNDOFFS * DOUBLE_ROUNDOFF
    slopes, drops = np.concatenate([gains, -gains]), np.tile(gains * knots, 2)
    for row, (entries, offset) in enumerate(zip(geometry.matrix, geometry.offsets, strict=True)):
        block = slice(row * len(slopes), (row + 1) * len(slopes))
        ideal = np.outer(slopes, entries)
        fits = (np.abs(layer.weights[block] - ideal) <= tolerance * np.abs(ideal)).all(axis=1)
        bias_gaps = np.abs(layer.bias[block] - (slopes * offset - drops))
        fits &= bias_gaps <= tolerance * (np.abs(slopes * offset) + drops)
        if not fits.all():
            raise CheckFailed(
                f"Neuron {block.start + int(fits.argmin()) + 1} of layer 1 is not the knot that "
                f"the proof places on coordinate {row + 1} of the norm."
            )


def _match_second(layer: Layer, pairs: int) -> Array:
    """The pairs' weights, which every coordinate, sign and ramp neuron must share."""
    weights = -layer.weights[0, :pairs].astype(np.float64)
    shared = np.tile(weights, layer.weights.shape[1] // pairs)
    fits = (-layer.weights == shared) & (shared > 0)
    if not fits.all():
        neuron, source = np.unravel_index(fits.argmin(), fits.shape)
        raise CheckFailed(
            f"Neuron {neuron + 1} of layer 2 does not give neuron {source + 1} of layer 1 the "
            "negative weight that its knot has at every coordinate."
        )
    return weights
