"""A formula's models on a batch of simplices, node by node."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from depthwidth.core.rigor import rational
from depthwidth.inspection.arithmetic import Arithmetic, Array
from depthwidth.inspection.models import Model
from depthwidth.inspection.patches import Patches
from depthwidth.inspection.regions import Slice
from depthwidth.target.formula.graph import (
    Call,
    Formula,
    Indicator,
    Input,
    Linear,
    Maximum,
    Node,
    Power,
    Product,
    left_slope,
    operands,
)
from depthwidth.target.formula.ranges import Ranges


def degrees(formula: Formula) -> list[int | None]:
    """Each node's degree as a piecewise polynomial, if it is one. Only constants have degree 0."""
    found: list[int | None] = []
    for node in formula.nodes:
        below = [degree for i in operands(node) if (degree := found[i]) is not None]
        highest = max(below, default=0)
        if isinstance(node, Input):
            found.append(1)
        elif len(below) < len(operands(node)) or (highest and _needs_patches(node)):
            found.append(None)
        elif isinstance(node, Product):
            found.append(sum(below))
        else:
            found.append(highest * int(node.exponent) if isinstance(node, Power) else highest)
    return found


def _needs_patches(node: Node) -> bool:
    if isinstance(node, Power):
        return node.exponent < 1 or node.exponent.denominator > 1
    return isinstance(node, Call) and left_slope(node) is None


class Modeller:
    """`ranges` must hold on the whole slice. Call its methods under `working_precision`."""

    def __init__(
        self, formula: Formula, ranges: Ranges, where: Slice, arithmetic: Arithmetic
    ) -> None:
        self._formula, self._ranges, self._where = formula, ranges, where
        self._arithmetic = arithmetic
        self._degrees = degrees(formula)
        self.nodes = formula.needed_for(formula.outputs)
        self._patches: dict[int, Patches] = {}

    @property
    def patches(self) -> int:
        return sum(map(len, self._patches.values()))

    def outputs(self, coordinates: Sequence[Model]) -> tuple[list[Model], Array]:
        """The outputs' models, and the largest size met on the way, which sets the rounding."""
        known: dict[int, Model] = {}
        largest = coordinates[0].size * 0
        for position in self.nodes:
            known[position] = self._model(position, known, coordinates)
            if not self._arithmetic.is_exact:
                largest = np.maximum(largest, known[position].size)
        return [known[output] for output in self._formula.outputs], largest

    def _model(self, position: int, known: dict[int, Model], coordinates: Sequence[Model]) -> Model:
        arithmetic, node = self._arithmetic, self._formula.nodes[position]
        if self._degrees[position] == 0:
            value = self._ranges[position]
            middle, rounding = arithmetic.nearest(value.middle)
            radius = arithmetic.up(rounding + self._beyond(value.radius, 1))
            return coordinates[0].constant(middle, radius)
        match node:
            case Input(index):
                steps = [direction[index] for direction in self._where.directions]
                terms = list(zip(coordinates, steps, strict=True))
                return self._sum(terms, self._where.origin[index])
            case Linear(weights, constant):
                return self._sum([(known[i], weight) for i, weight in weights], constant)
            case Product(left, right):
                return known[left] * known[right]
            case Maximum(left, right):
                difference = known[left] - known[right]
                return difference.relu(*difference.bounds()) + known[right]
            case Power(base, exponent) if not _needs_patches(node):
                return known[base].power(int(exponent))
        (operand,) = operands(node)
        model, domain = known[operand], self._ranges[operand]
        low, high = self._clipped_bounds(model, operand)
        if isinstance(node, Indicator):
            surely, maybe = (high < 0, low < 0) if node.strict else (high <= 0, low <= 0)
            zero, half, one = map(arithmetic.number, (0, 0.5, 1))
            doubt = np.where(maybe & ~surely, half, zero)
            return model.constant(np.where(surely, one, doubt), doubt)
        if (slope := left_slope(node)) is not None:
            positive = model.relu(low, high)
            if slope == 0:
                return positive
            # Not 2·relu(u) − u, which would count the radius of u three times.
            return positive + (-model).relu(-high, -low)
        if position not in self._patches:
            self._patches[position] = Patches(self._formula, position, domain, arithmetic)
        return self._patches[position].apply(model, low, high)

    def _sum(self, terms: Sequence[tuple[Model, Fraction]], constant: Fraction) -> Model:
        nearest, total = self._arithmetic.nearest, None
        for model, weight in terms:
            if weight:
                sign = model if weight > 0 else -model
                term = sign if abs(weight) == 1 else model.scaled(*nearest(rational(weight)))
                total = term if total is None else total + term
        if total is None:
            return terms[0][0].constant(*nearest(rational(constant)))
        return total.shifted(*nearest(rational(constant))) if constant else total

    def _clipped_bounds(self, model: Model, node: int) -> tuple[Array, Array]:
        """The model's bounds, kept to the node's range. That also replaces any that overflowed."""
        low, high = model.bounds()
        least = self._beyond(self._ranges[node].lo, -1)
        most = self._beyond(self._ranges[node].hi, 1)
        return np.where(low > least, low, least), np.where(high < most, high, most)

    def _beyond(self, value: Any, direction: int) -> Any:
        number, rounding = self._arithmetic.nearest(value)
        if rounding == 0:
            return number
        return self._arithmetic.outward(number, direction * rounding, direction)
