"""A formula's outputs as quadratics on a batch of boxes, node by node."""

from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from depthwidth.checker.boxes.cube import TINY, Cube, Floats
from depthwidth.checker.boxes.curves import Curve
from depthwidth.checker.boxes.quadratics import Quadratic, combined
from depthwidth.core.errors import InputError
from depthwidth.core.rigor import Interval, float_down, float_up, rational
from depthwidth.target.formula.graph import (
    Formula,
    Input,
    Linear,
    Maximum,
    Node,
    Power,
    Product,
    function_of,
    left_slope,
    operands,
)
from depthwidth.target.formula.ranges import Ranges


class FormulaBounds:
    """`ranges` must hold on the whole cube. Only floats are kept, so it can be sent to workers."""

    def __init__(self, formula: Formula, ranges: Ranges, cube: Cube, is_bent: bool) -> None:
        self._formula, self._cube, self._is_bent = formula, cube, is_bent
        self._order = formula.needed_for(formula.outputs)
        self._ends = {
            at: (float_down(ranges[at].lo), float_up(ranges[at].hi)) for at in self._order
        }
        self._varying: set[int] = set()
        self._curves: dict[int, Curve] = {}
        made: dict[tuple[str, Interval], Curve] = {}
        for at in self._order:
            node = formula.nodes[at]
            if not (isinstance(node, Input) or self._varying.intersection(operands(node))):
                continue
            self._varying.add(at)
            if _is_piecewise_polynomial(node):
                continue
            if (function := function_of(node)) is None:
                raise InputError(f"{formula.labels[at]} has no rule for a proof on boxes.")
            key = function.name, ranges[operands(node)[0]]
            self._curves[at] = made[key] = made.get(key) or Curve(function, key[1])

    def numbers(self) -> int:
        """How many floats one box needs, which also measures its work."""
        root = np.zeros((1, self._cube.axes))
        known = self._nodes(root, root + 1)
        terms = (len(known[at].terms) for node in self._order for at in self._read_by(node))
        return sum(terms) + 32 * len(self._curves) + 8 * len(known)

    def outputs(self, centres: Floats, radii: Floats) -> list[tuple[Quadratic, Floats]]:
        """Each output's quadratic, and the least that the output's size can be."""
        known = self._nodes(centres, radii)
        ends = [self._bounds(known, at) for at in self._formula.outputs]
        least = [np.maximum(np.maximum(low, -high), 0) for low, high in ends]
        return list(zip(map(known.__getitem__, self._formula.outputs), least, strict=True))

    def _read_by(self, at: int) -> tuple[int, ...]:
        return (at, *operands(self._formula.nodes[at]))

    def _nodes(self, centres: Floats, radii: Floats) -> dict[int, Quadratic]:
        centres, radii = np.ascontiguousarray(centres.T), np.ascontiguousarray(radii.T)
        nothing = np.zeros(centres.shape[1])
        zero = Quadratic({(): nothing}, nothing, {}, self._is_bent)
        known: dict[int, Quadratic] = {}
        for at in self._order:
            node, (low, high) = self._formula.nodes[at], self._ends[at]
            if at not in self._varying:
                known[at] = zero.shifted(low / 2 + high / 2, high / 2 - low / 2)
            elif isinstance(node, Input):
                known[at] = self._input(node.index, centres, radii)
            else:
                known[at] = self._node(at, known).within(low, high)
        return known

    def _input(self, index: int, centres: Floats, radii: Floats) -> Quadratic:
        origin, steps = self._cube.origin[index], self._cube.steps[:, index]
        axes = np.flatnonzero(steps).tolist()
        start = np.full(centres.shape[1], origin)
        terms = {(): sum((steps[axis] * centres[axis] for axis in axes), start)}
        rounding = (len(axes) + 4) * 2.0**-52 * (abs(origin) + np.abs(steps).sum()) + TINY
        slopes = {(axis,): steps[axis] * radii[axis] for axis in axes}
        return Quadratic({**terms, **slopes}, np.full_like(start, rounding), {}, self._is_bent)

    def _node(self, at: int, known: Mapping[int, Quadratic]) -> Quadratic:
        match node := self._formula.nodes[at]:
            case Linear(terms, constant):
                total = combined([(known[term], _nearest(weight)) for term, weight in terms])
                return total.shifted(_nearest(constant), abs(_nearest(constant)) * 2.0**-52)
            case Product(left, right):
                return known[left] * known[right]
            case Maximum(left, right):
                # max(a, b) is (a + b)/2 + |a − b|/2.
                excess = combined([(known[left], 1.0), (known[right], -1.0)])
                parts = known[left], known[right], excess.kinked(-1, *excess.bounds())
                return combined([(part, 0.5) for part in parts])
            case Power(base, exponent) if at not in self._curves:
                return known[base].power(int(exponent))
        (operand,) = operands(node)
        if (slope := left_slope(node)) is not None:
            return known[operand].kinked(slope, *self._bounds(known, operand))
        return known[operand].along(self._curves[at].arcs(*self._bounds(known, operand)))

    def _bounds(self, known: Mapping[int, Quadratic], at: int) -> tuple[Floats, Floats]:
        low, high = known[at].bounds()
        return np.fmax(low, self._ends[at][0]), np.fmin(high, self._ends[at][1])


def _is_piecewise_polynomial(node: Node) -> bool:
    if isinstance(node, Power):
        return node.exponent in (2, 3, 4)
    return isinstance(node, Input | Linear | Product | Maximum) or left_slope(node) is not None


def _nearest(value: Fraction) -> float:
    """Infinite past the range of floats."""
    return float(value) if abs(value) < 2**1023 else float_up(rational(abs(value) * 4))
