"""The exact range of a sum of hinges on one argument, which is what a look-up table is."""

from collections import defaultdict
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from depthwidth.core.rigor import Interval, Rational, rational
from depthwidth.target.formula.graph import Call, Formula, Linear
from depthwidth.target.formula.walker import per_formula
from depthwidth.target.functions import RELU


class _Hinge(NamedTuple):
    """relu(argument), where argument = scale·(t − knot) and scale is positive."""

    direction: int
    """Equal for hinges with the same t."""
    argument: int
    scale: Rational
    knot: Rational


@per_formula
def _hinges(formula: Formula) -> dict[int, _Hinge]:
    directions: dict[object, int] = {}
    found = {}
    for position, node in enumerate(formula.nodes):
        if isinstance(node, Call) and node.function == RELU.name:
            inner = formula.nodes[node.argument]
            if not (isinstance(inner, Linear) and inner.terms and inner.terms[0][1]):
                inner = Linear(((node.argument, Fraction(1)),), Fraction(0))
            scale = abs(inner.terms[0][1])
            key = tuple(
                (term, *(weight / scale).as_integer_ratio()) for term, weight in inner.terms
            )
            direction = directions.setdefault(key, len(directions))
            knot = rational(-inner.constant / scale)
            found[position] = _Hinge(direction, node.argument, rational(scale), knot)
    return found


def hinge_sum_range(
    formula: Formula, node: Linear, range_of: Callable[[int], Interval]
) -> Interval | None:
    """Holds the sum. None unless two of its terms are hinges on the same argument.

    For relu(x) − relu(x − 1) on [0, 5] it is [0, 1], where interval arithmetic gives [−4, 5].
    """
    hinges = _hinges(formula)
    groups: defaultdict[int, list[tuple[_Hinge, Rational]]] = defaultdict(list)
    for term, weight in node.terms:
        if term in hinges:
            groups[hinges[term].direction].append((hinges[term], rational(weight)))
    if all(len(group) < 2 for group in groups.values()):
        return None
    total = Interval.point(rational(node.constant))
    for term, weight in node.terms:
        if term not in hinges:
            total += range_of(term).scaled(rational(weight))
    for group in groups.values():
        first = group[0][0]
        span = range_of(first.argument).scaled(1 / first.scale).shifted(first.knot)
        bends = sorted((hinge.knot, weight * hinge.scale) for hinge, weight in group)
        total += _broken_line_range(bends, span)
    return total


def _broken_line_range(bends: list[tuple[Rational, Rational]], span: Interval) -> Interval:
    """Of Σ bend·relu(t − knot) for t in `span`. Its extremes are at knots or at the ends."""
    slope = intercept = Rational(0)
    values: list[Rational] = []
    for knot, bend in bends:
        if knot >= span.hi:
            break
        if knot > span.lo:
            values = values or [slope * span.lo + intercept]
            values.append(slope * knot + intercept)
        slope, intercept = slope + bend, intercept - bend * knot
    values = values or [slope * span.lo + intercept]
    values.append(slope * span.hi + intercept)
    return Interval(min(values), max(values))
