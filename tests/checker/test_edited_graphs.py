"""Graphs that no builder would make, as an edited certificate may hold them."""

from fractions import Fraction

import pytest

from depthwidth.checker.identities import are_identical
from depthwidth.target import make_target
from depthwidth.target.formula.graph import Call, Formula, Input, Linear, Power, Shortfall
from depthwidth.target.formula.ranges import Ranges


def _graph(*nodes):
    return Formula((Input(0), *nodes), (len(nodes),), ("x",), ("f",), ("",) * (len(nodes) + 1))


def _agree(ours, written):
    box = make_target("x", {"x": (0, 2)}).box
    return are_identical(ours, written, box, Ranges(ours, box))


@pytest.mark.parametrize(("function", "passes"), [("tanh", True), ("floor", False)])
def test_only_a_continuous_graph_extends_a_formula_to_zero(function, passes):
    zero, one = Fraction(0), Fraction(1)
    start = Linear(((0, -one),), zero), Call(function, 1)
    total = Linear(((2, one), (3, zero)), zero)
    lifted = Linear((), one), Shortfall(0, 3, one / 2), Linear(((2, one), (4, zero)), zero)
    assert _agree(_graph(*start, *lifted), _graph(*start, Call("log", 0), total)) == passes


def test_exponents_past_the_limit_give_up():
    def tower(height):
        return _graph(*(Power(at, Fraction(1, 3**4000)) for at in range(height)))

    assert _agree(tower(2), tower(2))
    assert not _agree(tower(12), tower(12))
