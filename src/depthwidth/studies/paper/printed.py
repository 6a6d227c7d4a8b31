"""The multiplier in the proof of Theorem 5, neuron by neuron as printed, in exact rationals."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from depthwidth.core.rigor import Rational, rational, to_fraction
from depthwidth.network import Layer, Network

Neuron = tuple[dict[int, Rational], Rational]
"""The nonzero weights, by position in the layer before, and the bias."""

_ZERO, _HALF, _ONE = Rational(0), Rational(1, 2), Rational(1)


@dataclass(frozen=True)
class ExactNetwork:
    """A ReLU network with one output. No fault that it shows can be blamed on rounding."""

    inputs: int
    layers: Sequence[Sequence[Neuron]]

    @classmethod
    def of(cls, network: Network) -> "ExactNetwork":
        layers = [
            [
                ({at: rational(w) for at, w in enumerate(row) if w}, rational(bias))
                for row, bias in zip(layer.weights.tolist(), layer.bias.tolist(), strict=True)
            ]
            for layer in network.layers
        ]
        return cls(network.inputs, layers)

    def __call__(self, *point: Fraction) -> Fraction:
        values = [rational(value) for value in point]
        for layer in self.layers:
            sums = [sum((w * values[at] for at, w in row.items()), bias) for row, bias in layer]
            values = [max(value, _ZERO) for value in sums]
        return to_fraction(sums[0])

    def in_floats(self) -> Network:
        layers, before = [], self.inputs
        for layer in self.layers:
            weights = [[float(row.get(at, 0)) for at in range(before)] for row, _ in layer]
            layers.append(Layer(np.array(weights), np.array([float(bias) for _, bias in layer])))
            before = len(layer)
        return Network(tuple(layers))


def ceil_log2(value: Fraction) -> int:
    power = value.numerator.bit_length() - value.denominator.bit_length()
    return power + (Fraction(2) ** power < value)


def printed_bits(reach: Fraction, eps: Fraction) -> int:
    """The proof's number of bits for factors in [−reach, reach], with logarithms to base 2."""
    return 2 * ceil_log2(8 * reach / eps)


def size_budget(reach: Fraction, eps: Fraction) -> tuple[int, int]:
    """The width and the depth that the theorem allows."""
    return 4 * ceil_log2(reach / eps) + 13, ceil_log2((reach / eps) ** 2) + 9


def printed_network(bits: int, reach: Fraction, delta: Fraction | None = None) -> ExactNetwork:
    """The paper's network for x·y, with x in [0, 1] and |y| ≤ reach. By default δ is 2^−bits.

    Bit i is σ_δ(φ^i(x − 2^(−i−1))), and the output is Σ [2^−i·y + bit i − 1]. The proof does not
    say how one neuron carries y. Ours carries y + reach, which loses nothing.
    """
    slope = 1 / (2 * rational(Fraction(1, 2**bits) if delta is None else delta))
    lanes: list[Neuron] = [({0: _ONE}, -(_HALF ** (bit + 1))) for bit in range(1, bits + 1)]
    carry: Neuron = ({1: _ONE}, rational(reach))
    layers = []
    for level in range(1, bits + 2):
        layer, after = [carry], []
        for bit, lane in enumerate(lanes, start=1):
            if level <= bit:
                stage = [(Rational(2), _ZERO), (Rational(4), Rational(-2))]
            elif level == bit + 1:
                stage = [(slope, _HALF - slope / 2), (slope, -_HALF - slope / 2)]
            else:
                stage = [(_ONE, _ZERO)]
            signs = (_ONE, -_ONE)[: len(stage)]
            after.append((dict(enumerate(signs, start=len(layer))), _ZERO))
            layer += [_rescaled(lane, scale, shift) for scale, shift in stage]
        layers.append(layer)
        lanes, carry = after, ({0: _ONE}, _ZERO)
    gates = [
        ({0: _HALF**bit, **weights}, -rational(reach) * _HALF**bit - 1)
        for bit, (weights, _) in enumerate(lanes, start=1)
    ]
    return ExactNetwork(2, [*layers, gates, [(dict.fromkeys(range(bits), _ONE), _ZERO)]])


def printed_product(x: Fraction, y: Fraction, reach: Fraction, eps: Fraction) -> Fraction:
    """The paper's x·y for |x| ≤ reach: it maps x to [0, 1], multiplies, and maps back."""
    network = printed_network(printed_bits(reach, eps), reach)
    return 2 * reach * network((x + reach) / (2 * reach), y) - reach * y


def _rescaled(neuron: Neuron, scale: Rational, shift: Rational) -> Neuron:
    weights, bias = neuron
    return {at: scale * weight for at, weight in weights.items()}, scale * bias + shift
