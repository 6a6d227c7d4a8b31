"""Functions that are written in terms of others, when that takes more than a line."""

import math
from collections.abc import Sequence
from fractions import Fraction

from depthwidth.target.formula.builder import (
    MINUS_ONE,
    ONE,
    ZERO,
    GraphBuilder,
    Scalar,
    balanced,
    number,
)
from depthwidth.target.formula.limits import MAX_CUTS
from depthwidth.target.functions import ATAN, CUT, FLOOR, LOG, RELU, SIGMOID, SOFTPLUS

_HALF, _TWO, _THIRD = Fraction(1, 2), Fraction(2), Fraction(1, 3)


def quotient(builder: GraphBuilder, top: Scalar, bottom: Scalar) -> Scalar:
    return builder.product([top, builder.raised(bottom, MINUS_ONE)])


def norm2(builder: GraphBuilder, values: Sequence[Scalar]) -> Scalar:
    return builder.raised(builder.total([builder.raised(value, _TWO) for value in values]), _HALF)


def cube_root(builder: GraphBuilder, x: Scalar) -> Scalar:
    reach = builder.interval(x)
    if reach and reach.lo >= 0:
        return builder.raised(x, _THIRD)
    sides = (builder.call(RELU.name, side) for side in (x, builder.scaled(MINUS_ONE, x)))
    return builder.difference(*(builder.raised(side, _THIRD) for side in sides))


def angle(builder: GraphBuilder, y: Scalar, x: Scalar) -> Scalar:
    """atan2(y, x): one arctangent if the box lies in a half-plane, and else by the half angle."""
    across, up = builder.interval(x), builder.interval(y)
    choices = []
    if across and up:
        # Each is (how far the divisor keeps from zero, the quotient's sign, the multiple of pi).
        choices = [(across.lo / (up.magnitude + 1), 1, ZERO)]
        choices += [(up.lo / (across.magnitude + 1), -1, _HALF)]
        choices += [(-up.hi / (across.magnitude + 1), -1, -_HALF)]
        if up.lo >= 0 or up.hi < 0:
            choices += [(-across.hi / (up.magnitude + 1), 1, ONE if up.lo >= 0 else MINUS_ONE)]
    clearance, sign, turn = max(choices, default=(0, 1, ZERO))
    if clearance > 0:
        arc = builder.call(ATAN.name, quotient(builder, *(y, x)[::sign]))
        return builder.combine([(Fraction(sign), arc), (turn, builder.pi())])
    gap = builder.total([norm2(builder, [x, y]), x])
    scale = builder.call(CUT.name, Scalar(gap.terms, gap.constant, "the distance from the cut"))
    half = builder.call(ATAN.name, builder.product([y, scale]))
    # Where a comparison makes y zero, the product would be 0 even on the cut, whose angle is pi.
    return builder.combine([(_TWO, half), *[(ZERO, scale)] * builder.may_jump(y)])


def floor(builder: GraphBuilder, x: Scalar) -> Scalar:
    """A sum of comparisons, one for each whole number that x may pass on the box."""
    reach = builder.interval(x)
    first, last = (int(end.floor()) for end in (reach.lo, reach.hi)) if reach else (0, math.inf)
    if last - first > MAX_CUTS:
        return builder.call(FLOOR.name, x)
    steps = [builder.below(number(Fraction(k)), x, False) for k in range(first + 1, int(last) + 1)]
    return builder.total([number(Fraction(first)), *steps])


def modulo(builder: GraphBuilder, x: Scalar, period: Scalar) -> Scalar:
    """With the sign of the period, as in Python and NumPy."""
    turns = floor(builder, quotient(builder, x, period))
    return builder.difference(x, builder.product([period, turns]))


def sign(builder: GraphBuilder, x: Scalar) -> Scalar:
    zero = number(ZERO)
    return builder.difference(builder.below(zero, x, True), builder.below(x, zero, True))


def equal(builder: GraphBuilder, left: Scalar, right: Scalar) -> Scalar:
    return builder.product([builder.below(left, right, False), builder.below(right, left, False)])


def negation(builder: GraphBuilder, condition: Scalar) -> Scalar:
    """1 where the condition is zero, and 0 elsewhere."""
    if builder.is_truth(condition):
        return builder.difference(number(ONE), condition)
    return equal(builder, condition, number(ZERO))


def both(builder: GraphBuilder, *conditions: Scalar) -> Scalar:
    return builder.product([negation(builder, negation(builder, one)) for one in conditions])


def either(builder: GraphBuilder, *conditions: Scalar) -> Scalar:
    return negation(builder, builder.product([negation(builder, one) for one in conditions]))


def where(builder: GraphBuilder, condition: Scalar, a: Scalar, b: Scalar | None = None) -> Scalar:
    """c·a + (1 - c)·b. With no `b`, it is undefined where the condition fails."""
    fails = negation(builder, condition)
    b = b or builder.call(LOG.name, number(ZERO))
    if not fails.terms:
        return b if fails.constant else a
    return builder.total(
        [builder.product([negation(builder, fails), a]), builder.product([fails, b])]
    )


def log_add_exp(builder: GraphBuilder, a: Scalar, b: Scalar) -> Scalar:
    """log(exp(a) + exp(b)), as a + softplus(b - a), which cannot overflow."""
    return builder.total([a, builder.call(SOFTPLUS.name, builder.difference(b, a))])


def log_sum_exp(builder: GraphBuilder, values: Sequence[Scalar]) -> Scalar:
    return balanced(lambda a, b: log_add_exp(builder, a, b), values)


def softmax(
    builder: GraphBuilder, values: Sequence[Scalar], others: Scalar | None = None
) -> list[Scalar]:
    """Entry i is the sigmoid of values[i] less the logsumexp of all the other entries.

    `others` is that of the entries outside `values`. Halving shares the work among the entries.
    """
    if len(values) == 1:
        if others is None:
            return [builder.combine([(ZERO, values[0]), (ONE, number(ONE))])]
        return [builder.call(SIGMOID.name, builder.difference(values[0], others))]
    middle = 1 << ((len(values) - 1).bit_length() - 1)
    halves, found = (values[:middle], values[middle:]), []
    for half, rest in (halves, halves[::-1]):
        outside = log_sum_exp(builder, rest)
        found += softmax(
            builder, half, log_add_exp(builder, outside, others) if others else outside
        )
    return found
