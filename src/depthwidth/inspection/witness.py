"""One point at which the error is large, with a proof of how large."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from depthwidth.core.rigor import Interval, float_down, rational
from depthwidth.inspection.regions.integers import IntegerNetwork
from depthwidth.network import FloatArray
from depthwidth.target.box import Ends
from depthwidth.target.formula.enclosure import Undefined, enclose
from depthwidth.target.formula.graph import Formula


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


def clipped(values: FloatArray, ranges: Sequence[Ends]) -> list[Fraction]:
    """The exact point inside the ranges that is nearest to these floats."""
    pairs = zip(np.nan_to_num(values).tolist(), ranges, strict=True)
    return [min(max(Fraction(value), low), high) for value, (low, high) in pairs]


def error_at(
    network: IntegerNetwork,
    formula: Formula,
    point: Sequence[Fraction],
    coordinates: Sequence[Fraction] = (),
) -> Witness:
    """This exact point, with a proven lower bound on the error there."""
    given = {index: Interval.point(rational(value)) for index, value in enumerate(point)}
    errors = []
    for value, root in zip(network(point), formula.outputs, strict=True):
        try:
            gap = enclose(formula, root, given).shifted(-rational(value))
            errors.append(float_down(max(gap.lo, -gap.hi, rational(0))))
        except Undefined:  # Rounding can take a root's operand just below zero.
            errors.append(0.0)
    worst = max(errors)
    return Witness(
        tuple(map(float, point)), tuple(map(float, coordinates)), errors.index(worst), worst
    )
