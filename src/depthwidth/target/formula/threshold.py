"""Finding the radius of the ball in a formula such as norm2(x) <= 2."""

import math
from dataclasses import dataclass
from fractions import Fraction

from depthwidth.core.rigor import Interval, Rational, float_up, rational, working_precision
from depthwidth.target.formula.enclosure import Undefined, enclose
from depthwidth.target.formula.graph import Formula, Indicator, Input, Linear, Power
from depthwidth.target.functions import power


@dataclass(frozen=True)
class Threshold:
    """A function of a norm that is 1 on one side of a sphere and 0 on the other."""

    level: Interval
    """Encloses radius^order, which is positive. Its ends are equal if it is found exactly."""
    inside: bool
    """Whether the value inside the sphere is 1."""
    closed: bool
    """Whether the value on the sphere is 1."""
    radius: float
    """Approximate: for messages and tuning."""


@working_precision()
def find_threshold(profile: Formula, order: int) -> Threshold | None:
    """The sphere at which `profile`, a function of norm^order, jumps. None if it does more."""
    node, complement = profile.nodes[profile.outputs[0]], False
    if isinstance(node, Linear) and node.constant == 1 and [c for _, c in node.terms] == [-1]:
        node, complement = profile.nodes[node.terms[0][0]], True
    if not isinstance(node, Indicator):
        return None
    solved = _solve(profile, node.argument)
    if solved is None:
        return None
    level, rising = solved
    radius = float_up(level.middle)
    return Threshold(
        level,
        inside=rising != complement,
        closed=node.strict == complement,
        radius=math.sqrt(radius) if order == 2 else radius,
    )


def _solve(profile: Formula, position: int) -> tuple[Interval, bool] | None:
    """The level at which a strictly monotone node is zero, and whether the node rises."""
    value, rising, under_power = Interval.point(Rational(0)), True, False
    while not isinstance(node := profile.nodes[position], Input):
        if isinstance(node, Linear):
            varying = [term for term in node.terms if 0 in profile.needed_for([term[0]])]
            shift = _constant(profile, node, varying)
            if len(varying) != 1 or shift is None or not varying[0][1]:
                return None
            position, factor = varying[0]
            # A power is monotone only where its base cannot be negative.
            if under_power and (factor < 0 or shift.lo < 0):
                return None
            value = (value - shift).scaled(1 / rational(factor))
            rising = rising == (factor > 0)
        elif isinstance(node, Power) and node.exponent > 0 and value.lo > 0:
            position, under_power = node.base, True
            try:
                value = power(1 / node.exponent).range(value)
            except OverflowError:
                return None
        else:
            return None
    return (value, rising) if value.lo > 0 else None


def _constant(
    profile: Formula, node: Linear, varying: list[tuple[int, Fraction]]
) -> Interval | None:
    total = Interval.point(rational(node.constant))
    for term in node.terms:
        if term not in varying:
            try:
                total += enclose(profile, term[0], {}).scaled(rational(term[1]))
            except Undefined:
                return None
    return total
