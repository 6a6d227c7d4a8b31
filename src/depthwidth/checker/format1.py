"""Recovers the graph of a certificate of format 1, which holds none and names nodes by position.

The order in which these rules make their nodes is frozen. Nothing here is trusted, since the graph
is then confirmed like any other.
"""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from depthwidth.target import Target
from depthwidth.target.formula.builder import GraphBuilder, Scalar, Shorthands, number
from depthwidth.target.formula.graph import Formula


def _logarithm(builder: GraphBuilder, value: Scalar, base: Scalar) -> Scalar:
    logarithms = [builder.call("log", one) for one in (value, base)]
    return builder.product([logarithms[0], builder.raised(logarithms[1], Fraction(-1))])


def _hyperbolic(builder: GraphBuilder, value: Scalar, sign: int) -> Scalar:
    terms = [builder.call("exp", value), builder.call("exp", builder.scaled(Fraction(-1), value))]
    return builder.combine(zip((Fraction(1, 2), Fraction(sign, 2)), terms, strict=True))


_SHORTHANDS: Shorthands = {
    ("log", 2): _logarithm,
    ("log2", 1): lambda builder, x: _logarithm(builder, x, number(Fraction(2))),
    ("log10", 1): lambda builder, x: _logarithm(builder, x, number(Fraction(10))),
    ("sinh", 1): lambda builder, x: _hyperbolic(builder, x, -1),
    ("cosh", 1): lambda builder, x: _hyperbolic(builder, x, 1),
}


def numbered_graph(stored_target: Mapping[str, Any]) -> Formula:
    return Target.from_json(stored_target, _SHORTHANDS).formula
