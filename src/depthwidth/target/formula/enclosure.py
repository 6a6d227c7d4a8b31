"""The natural interval extension of a formula, with exact ends."""

import sys
from collections.abc import Mapping

from depthwidth.core.rigor import (
    Ball,
    Interval,
    Rational,
    lower,
    rational,
    upper,
    working_precision,
)
from depthwidth.target.formula.graph import (
    Call,
    Formula,
    Indicator,
    Linear,
    Maximum,
    Pi,
    Power,
    Product,
)
from depthwidth.target.formula.walker import Interpretation, Step
from depthwidth.target.functions import FUNCTIONS, OutsideDomain, power_range

LARGEST = rational(sys.float_info.max)
_LONGEST_END_BITS = 512


class Undefined(ArithmeticError):
    """An operand of this node may leave its domain, or the node may pass the largest float64."""

    def __init__(self, node: int, overflow: bool = False) -> None:
        super().__init__(node, overflow)
        self.node = node
        self.overflow = overflow


def _linear(node: Linear) -> Step[Interval]:
    rising = [(operand, rational(weight)) for operand, weight in node.terms if weight > 0]
    falling = [(operand, rational(weight)) for operand, weight in node.terms if weight < 0]
    constant = rational(node.constant)

    def step(known: Mapping[int, Interval]) -> Interval:
        lo = hi = constant
        for operand, weight in rising:
            lo += weight * known[operand].lo
            hi += weight * known[operand].hi
        for operand, weight in falling:
            lo += weight * known[operand].hi
            hi += weight * known[operand].lo
        return Interval(lo, hi)

    return step


def _maximum(node: Maximum) -> Step[Interval]:
    def step(known: Mapping[int, Interval]) -> Interval:
        left, right = known[node.left], known[node.right]
        return Interval(max(left.lo, right.lo), max(left.hi, right.hi))

    return step


def _indicator(node: Indicator) -> Step[Interval]:
    def at(value: Rational) -> Rational:
        return Rational(int(value < 0 if node.strict else value <= 0))

    return lambda known: Interval(at(known[node.argument].hi), at(known[node.argument].lo))


INTERVALS: Interpretation[Interval] = Interpretation(
    {
        Pi: lambda node: lambda known: Interval.around(Ball.pi()),
        Linear: _linear,
        Product: lambda node: lambda known: known[node.left] * known[node.right],
        Power: lambda node: lambda known: power_range(known[node.base], node.exponent),
        Call: lambda node: lambda known: FUNCTIONS[node.function].range(known[node.argument]),
        Maximum: _maximum,
        Indicator: _indicator,
    }
)


def shortened(interval: Interval) -> Interval:
    """Ends that have grown long are rounded outward. OverflowError past the largest float64."""
    lo, hi = interval.lo, interval.hi
    long_lo, long_hi = lo.height_bits() > _LONGEST_END_BITS, hi.height_bits() > _LONGEST_END_BITS
    if not (long_lo or long_hi):
        return interval
    if interval.magnitude > LARGEST:
        raise OverflowError
    return Interval(lower(Ball(lo)) if long_lo else lo, upper(Ball(hi)) if long_hi else hi)


def enclose_step(position: int, step: Step[Interval], known: Mapping[int, Interval]) -> Interval:
    """One node, from enclosures of its operands."""
    try:
        return shortened(step(known))
    except OutsideDomain:
        raise Undefined(position) from None
    except OverflowError:
        raise Undefined(position, overflow=True) from None


def enclose_all(formula: Formula, root: int, given: Mapping[int, Interval]) -> dict[int, Interval]:
    """Enclosures of every node from the given ones to the root."""
    known = dict(given)
    for position, step in INTERVALS.program(formula, root, given):
        known[position] = enclose_step(position, step, known)
    return known


def enclose(formula: Formula, root: int, given: Mapping[int, Interval]) -> Interval:
    """Holds the root's value wherever the given nodes lie in their intervals. Raises Undefined."""
    with working_precision():
        return enclose_all(formula, root, given)[root]
