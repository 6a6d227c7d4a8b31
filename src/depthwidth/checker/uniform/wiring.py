"""The saved weights, read as hinges whose arguments are exact forms in earlier hinges.

The certificate marks each hidden neuron as a carry or as a hinge with an upper limit. A carry is
proven never to switch off, and is substituted away. A limit is assumed when later layers are
bounded, and proven when the hinge is matched to its block. Only earlier layers enter that proof, so
the argument is an induction on layers.
"""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate

import numpy as np

from depthwidth.checker.hints import Hint, malformed
from depthwidth.checker.uniform.rounding import Floats, LayerBounds
from depthwidth.checker.uniform.scales import bound_scaled_layer, read_exponents, scaled
from depthwidth.checker.uniform.signals import Error, InputRounding, Signal
from depthwidth.checker.uniform.work import Work
from depthwidth.core.affine import Form, combine
from depthwidth.core.errors import CheckFailed
from depthwidth.core.rigor import Interval, Rational, float_down, float_up, rational
from depthwidth.network import Network
from depthwidth.target.box import Box

# Rounding an ideal weight to the file's type explains a gap about as large as the noise.
_SUSPICIOUS_GAP = 64
# Two operands and their sum may each be flushed to zero, and rounding adds a little to that.
_UNDERFLOWS = 8


@dataclass(frozen=True, slots=True)
class Hinge:
    """A neuron that computes relu(side·(t − knot) + something of at most `noise`)."""

    neuron: int
    knot: Rational
    side: int
    noise: Error
    layer: int

    @property
    def signal(self) -> Signal:
        """Stands for relu(side·(t − knot)), where t is the computed argument."""
        return Signal(Form.of(self.neuron), self.noise, self.layer)


@dataclass(frozen=True)
class OutputSum:
    """bias + Σ weight·neuron, which rounds by `gamma` times its terms' sizes, plus `underflow`."""

    weights: Mapping[int, Rational]
    bias: Rational
    gamma: Rational
    underflow: Rational


class Wiring:
    """Inputs, hidden neurons and outputs share one numbering, in that order."""

    def __init__(self, network: Network, box: Box, proof: Hint, work: Work) -> None:
        self._network = network
        self.work = work
        self._firsts = [0, *accumulate((network.inputs, *network.hidden))]
        self._banks = proof["banks"].entries()
        self._exponents = read_exponents(proof, network)
        self._bounds: list[LayerBounds] = []
        self._carried: dict[int, Form] = {}
        self._ranges: dict[int, Interval] = {}
        self._unmatched: set[int] = set()
        self._tiny = rational(float(np.finfo(network.dtype).tiny))
        self.inputs = [self._input(index, ends) for index, ends in enumerate(box.outer)]
        self.activations: list[tuple[Floats, Floats]] = []
        self.needed_limits: dict[int, float] = {}
        """Hinges whose limit is not proven, with one that would be."""
        self.suspect: str | None = None
        """The first neuron that is much further from its block than rounding explains."""
        self._read_layers(proof["limits"].entries(network.neurons))

    def _input(self, index: int, ends: tuple[Fraction, Fraction]) -> Signal:
        kind = np.finfo(self._network.dtype)
        side = Interval(*map(rational, ends))
        # A decimal may be rounded twice on its way to float32, through float64.
        unit = rational(float(kind.eps)) / 2 * (1 + Rational(1, 1 << 24))
        rounding = InputRounding(unit, self._tiny)
        largest = rounding.at(side.magnitude)
        self._ranges[index] = side.widened(largest)
        if self._ranges[index].magnitude >= rational(float(kind.max)):
            raise CheckFailed(f"Input {index} may overflow {self._network.dtype}.")
        return Signal(Form.of(index), Error(Rational(0), largest).shortened(), 0, rounding)

    def _read_layers(self, limits: Sequence[Hint]) -> None:
        sides = [self._ranges[index] for index in range(self._network.inputs)]
        lo = np.array([float_down(side.lo) for side in sides])
        hi = np.array([float_up(side.hi) for side in sides])
        noise = np.zeros(len(sides))
        for first, layer in zip(self._firsts[1:], self._network.layers, strict=True):
            before = self._exponents[first - len(lo) : first]
            own = self._exponents[first : first + len(layer.bias)]
            bounds = bound_scaled_layer(layer, lo, hi, noise, before, own)
            self._bounds.append(bounds)
            if bounds.overflows.any():
                name = self.name(first + int(bounds.overflows.argmax()))
                raise CheckFailed(f"The sum of {name} may overflow {self._network.dtype}.")
            if len(self._bounds) == self._network.depth:
                break
            lo, hi, noise = bounds.lo.copy(), bounds.hi.copy(), bounds.noise.copy()
            for row, neuron in enumerate(range(first, first + len(lo))):
                limit = limits[neuron - self._network.inputs]
                if limit.value is not None:
                    self._ranges[neuron] = Interval(Rational(0), abs(limit.number()))
                    lo[row], hi[row], noise[row] = 0, float_up(self._ranges[neuron].hi), 0
                    self._unmatched.add(neuron)
                elif lo[row] >= 0:
                    self._carried[neuron] = combine(
                        [(1, self._weighted(neuron))], self._bias(neuron)
                    )
                else:
                    raise CheckFailed(
                        f"The carry at {self.name(neuron)} may switch off inside the box: "
                        "its weights or the box differ from those that were proven."
                    )
            self.activations.append((scaled(lo, own, -np.inf), scaled(hi, own, np.inf)))

    def _place(self, neuron: int) -> tuple[int, int]:
        layer = bisect_right(self._firsts, neuron) - 1
        return layer, neuron - self._firsts[layer]

    def name(self, neuron: int) -> str:
        layer, row = self._place(neuron)
        if layer in (0, self._network.depth):
            return f"{'output' if layer else 'input'} {row}"
        return f"layer {layer}, neuron {row}"

    def _row(self, neuron: int) -> tuple[list[int], list[float]]:
        """The neurons that this one reads, and its weights on them."""
        layer, row = self._place(neuron)
        bounds = self._bounds[layer - 1]
        span = slice(bounds.starts[row], bounds.starts[row + 1])
        return (bounds.columns[span] + self._firsts[layer - 1]).tolist(), bounds.weights[
            span
        ].tolist()

    def _bias(self, neuron: int) -> Rational:
        layer, row = self._place(neuron)
        return rational(float(self._network.layers[layer - 1].bias[row])) / self._scale(neuron)

    def _scale(self, neuron: int) -> Rational:
        return rational(2.0 ** int(self._exponents[neuron]))

    def _weighted(self, neuron: int) -> Form:
        """The neuron's sum without its bias, with the carries substituted."""
        row = list(zip(*self._row(neuron), strict=True))
        self.work.spend(3 * len(row))
        direct = {source: rational(weight) for source, weight in row if source in self._ranges}
        carried = [
            (weight, self.work.read(self._carried[source]))
            for source, weight in row
            if source not in direct
        ]
        return combine([*carried, (1, Form(direct))])

    def _enclose(self, form: Form) -> Interval:
        total = Interval.point(form.constant)
        for symbol, coefficient in form.terms.items():
            total += self._ranges[symbol].scaled(coefficient)
        return total

    def _noise(self, neuron: int, gap: Interval, ideal: tuple[int, Form], label: str) -> Error:
        """How far the computed sum may be from ± an ideal form, given the range of their gap."""
        layer, row = self._place(neuron)
        rounding = rational(float(self._bounds[layer - 1].noise[row]))
        usual = rational(float(self._bounds[layer - 1].gamma_noise[row]))
        if self.suspect is None and gap.magnitude > _SUSPICIOUS_GAP * usual:
            sign, form = ideal
            terms = combine([(1, self._weighted(neuron)), (-sign, form)]).terms
            self.suspect = (
                f"The sum of {self.name(neuron)} is up to {float_up(gap.magnitude):.3g} away from "
                f"what {label} needs. The cause is {self._cause(terms, gap)}, or a carry before it."
            )
        return Error(gap.magnitude, gap.magnitude + rounding)

    def _noise_of_one_sum(self, neuron: int, noise: Error, extent: Rational) -> Error:
        """±input + bias rounds once, by a share of the result, and a negative one is cut off."""
        unit = rational(float(np.finfo(self._network.dtype).eps)) / 2
        tiny = self._tiny / min(self._scale(neuron), Rational(1))
        rounding = unit * max(extent + noise.real, Rational(0)) + _UNDERFLOWS * tiny
        return Error(noise.real, min(noise.rounded, rational(float_up(noise.real + rounding))))

    def _cause(self, terms: Mapping[int, Rational], gap: Interval) -> str:
        if gap.radius * _SUSPICIOUS_GAP < gap.magnitude:
            return "its bias"
        source = max(terms, key=lambda symbol: abs(terms[symbol]) * self._ranges[symbol].radius)
        return f"its weight from {self.name(source)}"

    def hinges(
        self,
        bank: Hint,
        argument: Signal,
        interval: Interval,
        knots: Sequence[tuple[Rational, int]],
        label: str,
    ) -> list[Hinge]:
        """Match a bank's neurons to hinges, given as (knot, side), on a quantity in `interval`."""
        numbers = self._banks[bank.index(len(self._banks))].entries(len(knots))
        reach = argument.reach(interval)
        gaps: dict[tuple[object, ...], Interval] = {}
        matched = []
        for number, (knot, side) in zip(numbers, knots, strict=True):
            neuron = number.index(self._firsts[-1])
            layer, _ = self._place(neuron)
            if neuron not in self._ranges or layer <= argument.layer:
                raise malformed(f"{self.name(neuron)} cannot be a hinge of {label}")
            # The hinges of a bank differ in their bias and sign alone, unless they were altered.
            sources, weights = self._row(neuron)
            row = (side, *sources, *weights)
            self.work.spend(50 + len(row) // 8)
            if row not in gaps:
                gaps[row] = self._enclose(
                    combine([(1, self._weighted(neuron)), (-side, self.work.read(argument.form))])
                )
            gap = gaps[row].shifted(self._bias(neuron) + side * knot)
            noise = self._noise(neuron, gap, (side, argument.form), label)
            extent = reach.hi - knot if side > 0 else knot - reach.lo
            # The stored weight is ± the scale. If that is subnormal, it may be flushed to zero.
            if layer == 1 and weights in ([1.0], [-1.0]) and self._scale(neuron) >= self._tiny:
                noise = self._noise_of_one_sum(neuron, noise, extent)
            limit = extent + noise.rounded
            if limit > self._ranges[neuron].hi:
                self.needed_limits[neuron] = float_up(limit)
            self._unmatched.discard(neuron)
            matched.append(Hinge(neuron, knot, side, noise, layer))
        return matched

    def noise_apart_from(self, hinge: Hinge, source: Hinge) -> tuple[Error, Rational]:
        """Split a hinge's noise into a fixed part and a multiple of the computed `source`."""
        layer, row = self._place(hinge.neuron)
        weight = dict(zip(*self._row(hinge.neuron), strict=True)).get(source.neuron, 0.0)
        multiple = rational(float(self._bounds[layer - 1].gamma[row])) * abs(rational(weight))
        rounding = rational(float(self._bounds[layer - 1].gamma_noise[row]))
        rest = hinge.noise.real + rounding - multiple * self._ranges[source.neuron].hi
        return Error(hinge.noise.real, rest), multiple

    def output(self, index: int, ideal: Signal, label: str) -> Error:
        """How far a computed output may be from the quantity that `ideal` stands for."""
        neuron = self._firsts[-1] + index
        gap = combine([(1, self._weighted(neuron)), (-1, ideal.form)], self._bias(neuron))
        return ideal.error + self._noise(neuron, self._enclose(gap), (1, ideal.form), label)

    def output_sum(self, index: int) -> OutputSum:
        neuron, stored = self._firsts[-1] + index, self._network.layers[-1].entries
        sources, weights = self._row(neuron)
        # A subnormal operand, product or partial sum may be flushed to zero.
        sizes = np.abs(stored.values[stored.rows == index]).tolist()
        sizes += self.activations[-1][1].tolist() if self.activations else []
        self.work.spend(len(stored.rows) // 64 + 3 * len(sizes))
        underflow = 4 * self._tiny * sum(map(rational, sizes), Rational(len(sources) + 1))
        gamma = rational(float(self._bounds[-1].gamma[index]))
        exact = dict(zip(sources, map(rational, weights), strict=True))
        return OutputSum(exact, self._bias(neuron), gamma, underflow)

    def require_all_matched(self) -> None:
        if self._unmatched:
            raise CheckFailed(f"No block accounts for {self.name(min(self._unmatched))}.")
