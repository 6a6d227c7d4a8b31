"""A formula's outputs as quadratics on a batch of boxes, node by node."""

import math
from collections.abc import Mapping
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from depthwidth.checker.boxes.cube import HUGE, TINY, Cube, Floats
from depthwidth.checker.boxes.curves import Curve
from depthwidth.checker.boxes.quadratics import Monomial, Quadratic, combined
from depthwidth.core.errors import InputError
from depthwidth.core.rigor import (
    Interval,
    Rational,
    float_down,
    float_up,
    rational,
    working_precision,
)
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
from depthwidth.target.functions import Function


class Dense(NamedTuple):
    """An output is within `radius` of value + slopes·t + t·form·t. A row for each box."""

    value: Floats
    slopes: Floats
    form: Floats
    radius: Floats
    size: Floats
    """Of all those terms together."""
    least: Floats
    """At most the size of the output."""
    blame: Floats

    def take(self, rows: slice) -> "Dense":
        return Dense(*(column[rows] for column in self))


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
        made: dict[tuple[Function, Interval], Curve] = {}
        for at in self._order:
            node = formula.nodes[at]
            if not (isinstance(node, Input) or self._varying.intersection(operands(node))):
                continue
            self._varying.add(at)
            if _is_piecewise_polynomial(node):
                continue
            if (function := function_of(node)) is None:
                raise InputError(f"{formula.labels[at]} has no rule for a proof on boxes.")
            key = function, _widened(function, ranges[operands(node)[0]])
            self._curves[at] = made[key] = made.get(key) or Curve(function, key[1])

    def numbers(self) -> int:
        """How many floats one box needs, which also measures its work."""
        root = np.zeros((1, self._cube.axes))
        known = self._nodes(root, root + 1)
        terms = (len(known[at].terms) for node in self._order for at in self._read_by(node))
        return sum(terms) + 32 * len(self._curves) + 8 * len(known)

    def outputs(self, centres: Floats, radii: Floats) -> list[Dense]:
        known = self._nodes(centres, radii)
        return [self._dense(known[at], *self._bounds(known, at)) for at in self._formula.outputs]

    def _dense(self, output: Quadratic, low: Floats, high: Floats) -> Dense:
        count, axes = len(low), self._cube.axes
        slopes, blame = np.zeros((2, count, axes))
        form = np.zeros((count, axes * self._is_bent, axes * self._is_bent))
        for monomial, term in output.terms.items():
            if len(monomial) == 1:
                slopes[:, monomial[0]] = term
            elif monomial:
                i, k = monomial
                form[:, i, k] = form[:, k, i] = term if i == k else term / 2
        for axis, share in output.blame.items():
            blame[:, axis] = share
        least = np.maximum(np.maximum(low, -high), 0)
        return Dense(output.terms[()], slopes, form, output.radius, output.size, least, blame)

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
        terms: dict[Monomial, Floats] = {(axis,): steps[axis] * radii[axis] for axis in axes}
        terms[()] = sum((steps[axis] * centres[axis] for axis in axes), start)
        rounding = (len(axes) + 4) * 2.0**-52 * (abs(origin) + np.abs(steps).sum()) + TINY
        return Quadratic(terms, np.full_like(start, rounding), {}, self._is_bent)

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


def _widened(function: Function, domain: Interval) -> Interval:
    """The domain with rounder ends, if that is harmless, so that many nodes share one curve."""
    if function.domain is None and domain.radius > 0:
        step = Rational(2) ** math.frexp(float_up(domain.radius))[1]
        wider = Interval((domain.lo / step).floor() * step, (domain.hi / step).ceil() * step)
        with suppress(OverflowError), working_precision():
            if max(wider.magnitude, function.range(wider).magnitude) < rational(HUGE):
                return wider
    return domain


def _is_piecewise_polynomial(node: Node) -> bool:
    if isinstance(node, Power):
        return node.exponent in (2, 3, 4)
    return isinstance(node, Input | Linear | Product | Maximum) or left_slope(node) is not None


def _nearest(value: Fraction) -> float:
    """Infinite past the range of floats."""
    return float(value) if abs(value) < 2**1023 else math.inf
