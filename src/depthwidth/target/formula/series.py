"""Taylor coefficients of a formula along a line, in ball arithmetic.

A node that does not change along the line is a ball, and may sit on a kink. Any other is a series.
"""

from collections.abc import Mapping

from depthwidth.core.rigor import (
    Ball,
    Interval,
    Series,
    coefficients,
    make_series,
    rational,
    working_precision,
)
from depthwidth.target.formula.graph import Formula, Linear, Maximum, Pi, Product, Shortfall
from depthwidth.target.formula.walker import Interpretation, Step
from depthwidth.target.functions import Function, OutsideDomain

_Jet = Ball | Series


class _NotSmooth(Exception):
    pass


def _value(jet: _Jet) -> Ball:
    value = jet if isinstance(jet, Ball) else coefficients(jet, 1)[0]
    if not value.is_finite():
        raise _NotSmooth
    return value


def _composed(function: Function, operand: int) -> Step[_Jet]:
    def step(known: Mapping[int, _Jet]) -> _Jet:
        inner = known[operand]
        if isinstance(inner, Ball):
            outer = function.taylor(_value(inner), 1)
            return outer[0] if outer else function.range(Interval.around(inner)).ball()
        length = inner.prec
        terms = coefficients(inner, length)
        outer = function.taylor(terms[0], length) if terms[0].is_finite() else None
        if outer is None:
            raise _NotSmooth
        if function.is_flat_on(terms[0]):  # As a constant, it may feed a root or another kink.
            return outer[0]
        if inner.length() <= 1:  # flint refuses to compose with the zero series.
            return make_series(outer[:1], length)
        terms[0] = Ball(0)
        return make_series(outer, length)(make_series(terms, length))

    return step


def _linear(node: Linear) -> Step[_Jet]:
    terms = [(operand, Ball(rational(weight))) for operand, weight in node.terms]
    constant = Ball(rational(node.constant))

    def step(known: Mapping[int, _Jet]) -> _Jet:
        total: _Jet = constant
        for operand, weight in terms:
            total = known[operand] * weight + total
        return total

    return step


def _maximum(node: Maximum) -> Step[_Jet]:
    def step(known: Mapping[int, _Jet]) -> _Jet:
        left, right = known[node.left], known[node.right]
        left_value, right_value = _value(left), _value(right)
        if isinstance(left, Ball) and isinstance(right, Ball):
            return left.max(right)
        if left_value > right_value:
            return left
        if right_value > left_value:
            return right
        raise _NotSmooth

    return step


def _never_smooth(known: Mapping[int, _Jet]) -> _Jet:
    raise _NotSmooth


_JETS: Interpretation[_Jet] = Interpretation(
    _composed,
    {
        Pi: lambda node: lambda known: Ball.pi(),
        Linear: _linear,
        Product: lambda node: lambda known: known[node.left] * known[node.right],
        Maximum: _maximum,
        Shortfall: lambda node: _never_smooth,
    },
)


def taylor(
    formula: Formula, root: int, given: Mapping[int, tuple[Ball, Ball]], length: int
) -> list[Ball] | None:
    """The root's first Taylor coefficients in s, when each given node is value + slope·s.

    They hold at every point of the values and slopes, so wide balls give Lagrange remainders. The
    result is None unless the root is provably smooth in s at all those points.
    """
    with working_precision():
        jets = {
            node: value if slope.is_zero() else make_series([value, slope], length)
            for node, (value, slope) in given.items()
        }
        try:
            jet = _JETS.walk(formula, root, jets)[root]
        except (_NotSmooth, OutsideDomain, OverflowError):
            return None
        if isinstance(jet, Ball):
            jet = make_series([jet], length)
        terms = coefficients(jet, length)
        return terms if all(term.is_finite() for term in terms) else None


def expansion(
    formula: Formula, root: int, variable: int, cell: Interval, step: Ball, length: int
) -> tuple[list[Ball], Ball] | None:
    """Taylor's polynomial on a cell and its remainder. None unless the root is smooth there.

    With the node `variable` at cell.middle + step·s inside the cell, the root equals
    Σ terms[k]·s^k + remainder·s^length. For exp on [-1, 1], with step 1 and length 2, the terms
    are 1 and 1, and the remainder is a ball around [1/(2e), e/2].
    """
    across = taylor(formula, root, {variable: (cell.ball(), step)}, length + 1)
    centre = across and taylor(formula, root, {variable: (Ball(cell.middle), step)}, length)
    return (centre, across[length]) if across and centre else None
