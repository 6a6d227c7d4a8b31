"""Enclosures of a formula's partial derivatives that stay valid across kinks.

For any u and v in the given intervals, f(u) - f(v) lies in Σ gradient[i]·(u[i] - v[i]): each rule
encloses its node's difference quotients, and those compose by the chain rule.
"""

from collections.abc import Collection, Mapping, Sequence

from depthwidth.core.rigor import Interval, Rational, rational, working_precision
from depthwidth.target.formula.enclosure import Undefined, enclose_all, shortened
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
from depthwidth.target.functions import FUNCTIONS, OutsideDomain, power_slope

_Partials = Sequence[tuple[int, Interval]]
_ZERO, _ONE = Interval.point(Rational(0)), Interval.point(Rational(1))
_EITHER = _ZERO.hull(_ONE)


def _linear(node: Linear) -> Step[_Partials]:
    partials = [(operand, Interval.point(rational(weight))) for operand, weight in node.terms]
    return lambda known: partials


def _product(node: Product) -> Step[_Partials]:
    return lambda known: ((node.left, known[node.right]), (node.right, known[node.left]))


def _power(node: Power) -> Step[_Partials]:
    def step(known: Mapping[int, Interval]) -> _Partials:
        base = known[node.base]
        return () if base == _ZERO else ((node.base, power_slope(base, node.exponent)),)

    return step


def _call(node: Call) -> Step[_Partials]:
    slope = FUNCTIONS[node.function].slope
    return lambda known: ((node.argument, slope(known[node.argument])),)


def _maximum(node: Maximum) -> Step[_Partials]:
    def step(known: Mapping[int, Interval]) -> _Partials:
        left, right = known[node.left], known[node.right]
        if left.lo >= right.hi:
            return ((node.left, _ONE),)
        if right.lo >= left.hi:
            return ((node.right, _ONE),)
        return (node.left, _EITHER), (node.right, _EITHER)

    return step


def _indicator(node: Indicator) -> Step[_Partials]:
    def step(known: Mapping[int, Interval]) -> _Partials:
        lo, hi = known[node.argument].lo, known[node.argument].hi
        if lo < 0 <= hi if node.strict else lo <= 0 < hi:
            raise OutsideDomain
        return ()

    return step


_PARTIALS: Interpretation[_Partials] = Interpretation(
    {
        Pi: lambda node: lambda known: (),
        Linear: _linear,
        Product: _product,
        Power: _power,
        Call: _call,
        Maximum: _maximum,
        Indicator: _indicator,
    }
)


def gradient_from(
    formula: Formula, root: int, given: Collection[int], known: Mapping[int, Interval]
) -> dict[int, Interval] | None:
    """The gradient, from what `enclose_all` found."""
    totals = {root: _ONE}
    try:
        for position, step in reversed(_PARTIALS.program(formula, root, given)):
            if position not in totals:
                continue
            total = shortened(totals[position])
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
