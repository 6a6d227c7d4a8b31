"""Enclosures of a formula's partial derivatives that stay valid across kinks.

For any u and v in the given intervals, f(u) - f(v) lies in Σ gradient[i]·(u[i] - v[i]): each rule
encloses its node's difference quotients, and those compose by the chain rule.
"""

from collections.abc import Collection, Mapping, Sequence

from depthwidth.core.rigor import Interval, Rational, rational, working_precision
from depthwidth.target.formula.enclosure import Undefined, enclose_all, rounded_outward
from depthwidth.target.formula.graph import Formula, Linear, Maximum, Pi, Product, Shortfall
from depthwidth.target.formula.walker import Interpretation, Step
from depthwidth.target.functions import OutsideDomain

_Partials = Sequence[tuple[int, Interval]]
_ZERO, _ONE = Interval.point(Rational(0)), Interval.point(Rational(1))
_EITHER = _ZERO.hull(_ONE)


def _linear(node: Linear) -> Step[_Partials]:
    partials = [(operand, Interval.point(rational(weight))) for operand, weight in node.terms]
    return lambda known: partials


def _product(node: Product) -> Step[_Partials]:
    return lambda known: ((node.left, known[node.right]), (node.right, known[node.left]))


def _maximum(node: Maximum) -> Step[_Partials]:
    def step(known: Mapping[int, Interval]) -> _Partials:
        left, right = known[node.left], known[node.right]
        if left.lo >= right.hi:
            return ((node.left, _ONE),)
        if right.lo >= left.hi:
            return ((node.right, _ONE),)
        return (node.left, _EITHER), (node.right, _EITHER)

    return step


def _unbounded(known: Mapping[int, Interval]) -> _Partials:
    raise OutsideDomain


_PARTIALS: Interpretation[_Partials] = Interpretation(
    lambda function, operand: lambda known: ((operand, function.slope(known[operand])),),
    {
        Pi: lambda node: lambda known: (),
        Linear: _linear,
        Product: _product,
        Maximum: _maximum,
        Shortfall: lambda node: _unbounded,
    },
)


def gradient_from(
    formula: Formula, root: int, given: Collection[int], known: Mapping[int, Interval]
) -> dict[int, Interval] | None:
    """As `gradient`, from the intervals that `enclose_all` has found already."""
    totals = {root: _ONE}
    try:
        for position, step in reversed(_PARTIALS.program(formula, root, given)):
            if totals.get(position, _ZERO) == _ZERO:
                continue
            total = rounded_outward(totals[position])
            for operand, partial in step(known):
                share = partial if total is _ONE else total * partial
                totals[operand] = totals[operand] + share if operand in totals else share
    except (OutsideDomain, OverflowError):
        return None
    return {node: totals.get(node, _ZERO) for node in given}


def gradient(
    formula: Formula, root: int, given: Mapping[int, Interval]
) -> dict[int, Interval] | None:
    """The root's slope in each given node; None if one may be unbounded or undefined."""
    with working_precision():
        try:
            return gradient_from(formula, root, given, enclose_all(formula, root, given))
        except Undefined:
            return None
