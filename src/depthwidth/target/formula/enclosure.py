"""Intervals that hold a formula's values, by interval arithmetic on each node in turn."""

import sys
from collections.abc import Mapping

from depthwidth.core.rigor import Ball, Interval, lower, rational, upper, working_precision
from depthwidth.target.formula.graph import Formula, Linear, Maximum, Pi, Product, Shortfall
from depthwidth.target.formula.walker import Interpretation, Step
from depthwidth.target.functions import OutsideDomain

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


def _shortfall(node: Shortfall) -> Step[Interval]:
    def step(known: Mapping[int, Interval]) -> Interval:
        least = known[node.exponent].lo
        if not (known[node.base].lo >= 0 and least > 0 and 0 < node.floor < 1):
            raise OutsideDomain
        return Interval(rational(0), upper((Ball(rational(node.floor)).log() * least).exp()))

    return step


INTERVALS: Interpretation[Interval] = Interpretation(
    lambda function, operand: lambda known: function.range(known[operand]),
    {
        Pi: lambda node: lambda known: Interval.around(Ball.pi()),
        Linear: _linear,
        Product: lambda node: lambda known: known[node.left] * known[node.right],
        Maximum: _maximum,
        Shortfall: _shortfall,
    },
)


def rounded_outward(interval: Interval) -> Interval:
    """The interval, with ends of over 512 bits rounded. OverflowError past the largest float64."""
    lo, hi = interval.lo, interval.hi
    long_lo, long_hi = lo.height_bits() > _LONGEST_END_BITS, hi.height_bits() > _LONGEST_END_BITS
    if not (long_lo or long_hi):
        return interval
    if interval.magnitude > LARGEST:
        raise OverflowError
    return Interval(lower(Ball(lo)) if long_lo else lo, upper(Ball(hi)) if long_hi else hi)


def enclose_step(position: int, step: Step[Interval], known: Mapping[int, Interval]) -> Interval:
    """An interval that holds one node, from those of its operands. Raises Undefined."""
    try:
        return rounded_outward(step(known))
    except OutsideDomain:
        raise Undefined(position) from None
    except OverflowError:
        raise Undefined(position, overflow=True) from None


def enclose_all(formula: Formula, root: int, given: Mapping[int, Interval]) -> dict[int, Interval]:
    """An interval for every node from the given ones to the root."""
    known = dict(given)
    for position, step in INTERVALS.program(formula, root, given):
        known[position] = enclose_step(position, step, known)
    return known


def enclose(formula: Formula, root: int, given: Mapping[int, Interval]) -> Interval:
    """Holds the root's value wherever the given nodes lie in their intervals. Raises Undefined."""
    with working_precision():
        return enclose_all(formula, root, given)[root]
