"""One point at which the error is large, with a proof of how large."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from depthwidth.core.rigor import Ball, Interval, Rational, float_down, rational, working_precision
from depthwidth.core.tolerance import Tolerance
from depthwidth.inspection.regions.integers import IntegerNetwork
from depthwidth.network import FloatArray, Network
from depthwidth.target.box import Ends
from depthwidth.target.formula.enclosure import Undefined, enclose
from depthwidth.target.formula.graph import Formula
from depthwidth.target.functions import FUNCTIONS

_ZERO = Rational(0)


@dataclass(frozen=True)
class Witness:
    point: tuple[float, ...]
    """The network's inputs."""
    coordinates: tuple[float, ...]
    """The same point on the line or plane, as the pictures show it."""
    output: int
    error: float

    def summary(self) -> dict[str, Any]:
        return {
            "worst_point": list(self.point),
            "worst_output": self.output,
            "worst_error": self.error,
        }


@dataclass(frozen=True)
class PointErrors:
    """At one exact point, for each output: the least that the error is, and the most |f| is."""

    point: Sequence[Fraction]
    coordinates: Sequence[Fraction]
    errors: Sequence[Rational]
    sizes: Sequence[Rational]

    def worst(self) -> Witness:
        return self._witness(self.errors.index(max(self.errors)))

    def breach(self, tolerance: Tolerance) -> Witness | None:
        """For the first output whose error is proven to pass its tolerance, if there is one."""
        for output, (eps, rtol) in enumerate(zip(tolerance.eps, tolerance.rtol, strict=True)):
            if self.errors[output] > rational(eps) + rational(rtol) * self.sizes[output]:
                return self._witness(output)
        return None

    def _witness(self, output: int) -> Witness:
        point, coordinates = (tuple(map(float, one)) for one in (self.point, self.coordinates))
        return Witness(point, coordinates, output, float_down(self.errors[output]))


class PointProver:
    """Proves errors at exact points: in integers for ReLU, and in balls for tanh and sigmoid."""

    def __init__(self, network: Network | IntegerNetwork, formula: Formula) -> None:
        if isinstance(network, Network) and network.activation == "relu":
            network = IntegerNetwork(network)
        self._network, self._formula = network, formula

    def __call__(
        self, point: Sequence[Fraction], coordinates: Sequence[Fraction] = ()
    ) -> PointErrors:
        given = {index: Interval.point(rational(value)) for index, value in enumerate(point)}
        errors, sizes = [], []
        for ours, root in zip(self._outputs(point), self._formula.outputs, strict=True):
            try:
                theirs = enclose(self._formula, root, given)
            except Undefined:  # Rounding can take a root's operand just below zero.
                theirs = ours
            errors.append(max(ours.lo - theirs.hi, theirs.lo - ours.hi, _ZERO))
            sizes.append(theirs.magnitude)
        return PointErrors(point, coordinates, errors, sizes)

    @working_precision()
    def _outputs(self, point: Sequence[Fraction]) -> list[Interval]:
        network = self._network
        if isinstance(network, IntegerNetwork):
            return [Interval.point(rational(value)) for value in network(point)]
        values = [Ball(rational(value)) for value in point]
        for number, layer in enumerate(network.layers):
            if number:
                activated = FUNCTIONS[network.activation].range
                values = [activated(Interval.around(value)).ball() for value in values]
            values = [
                sum(map(Ball.__mul__, values, row), Ball(bias))
                for row, bias in zip(layer.weights.tolist(), layer.bias.tolist(), strict=True)
            ]
        return [Interval.around(value) for value in values]


def clipped(values: FloatArray, ranges: Sequence[Ends]) -> list[Fraction]:
    """The exact point inside the ranges that is nearest to these floats."""
    pairs = zip(np.nan_to_num(values).tolist(), ranges, strict=True)
    return [min(max(Fraction(value), low), high) for value, (low, high) in pairs]
