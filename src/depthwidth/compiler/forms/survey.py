"""A graph with sampled ranges, read as sums and products. Nothing here proves."""

import math
from collections import defaultdict
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from depthwidth.compiler.variables import Variables
from depthwidth.target.box import Box
from depthwidth.target.formula.evaluate import evaluate
from depthwidth.target.formula.graph import Call, Formula, Linear, Power, Product, operands
from depthwidth.target.formula.roots import euclidean_terms
from depthwidth.target.functions.record import Values

Powers = dict[int, Fraction]
"""A product of nodes, as each node's exponent."""
Term = tuple[Fraction, Powers]

_POINTS = 768


def sample_points(box: Box) -> Values:
    """Random points, corners, and points with some inputs at an end, at 0 or at ±1."""
    rng = np.random.default_rng(0)
    points, (lows, highs) = box.sample(rng, _POINTS), box.nearest()
    special = np.stack([lows, highs, *(np.clip(value, lows, highs) for value in (0, 1, -1))])
    choice = rng.integers(0, len(special) + 1, points.shape)
    choice[: _POINTS // 3] %= 2
    choice[-_POINTS // 3 :] = len(special)
    picked = np.take_along_axis(special, choice % len(special), axis=0)
    return np.where(choice < len(special), picked, points)


def multiplied(*parts: tuple[Powers, Fraction | int]) -> Powers:
    """The product of each part raised to its exponent, with factors that cancel left out."""
    found: defaultdict[int, Fraction] = defaultdict(Fraction)
    for powers, outer in parts:
        for base, exponent in powers.items():
            found[base] += exponent * outer
    return {base: exponent for base, exponent in found.items() if exponent}


def times(left: list[Term], right: list[Term]) -> list[Term]:
    """The product of two sums, multiplied out."""
    return [
        (a * b, multiplied((first, 1), (second, 1))) for a, first in left for b, second in right
    ]


class Survey:
    def __init__(self, formula: Formula, points: Values) -> None:
        self.formula, self.points = formula, points
        everything = range(len(formula.nodes))
        self._table = table = evaluate(replace(formula, outputs=tuple(everything)), points)
        self.results = table[:, list(formula.outputs)]
        self.lows, self.highs = np.fmin.reduce(table), np.fmax.reduce(table)
        norms = {position for position in everything if euclidean_terms(formula, position)}
        self.variables = Variables(formula, "whole", norms)
        self._terms: dict[int, Term] = {}

    def sign(self, node: int) -> int:
        """1 or −1 if every sample of the node had that sign, else 0."""
        return int(self.lows[node] > 0) - int(self.highs[node] < 0)

    def least(self, term: Term) -> float:
        """The term's least value at the sample points."""
        weight, powers = term
        factors = (self._table[:, base] ** float(own) for base, own in powers.items())
        return float(np.min(math.prod(factors, start=float(weight))))

    def argument_of(self, function: str, position: int) -> int | None:
        """The node's argument, if it is a call of that function."""
        node = self.formula.nodes[position]
        return node.argument if isinstance(node, Call) and node.function == function else None

    def variable(self, node: int) -> int | None:
        """The one node that this node is a function of; None for a constant."""
        return self.variables.seen_as.get(node)

    def variables_in(self, powers: Powers) -> set[int | None]:
        return {self.variable(base) for base in powers} - {None}

    def term(self, position: int) -> Term:
        """The node as a number times powers: 3·x·x/y is (3, {x: 2, y: −1})."""
        if position not in self._terms:
            self._terms[position] = self._term(position)
        return self._terms[position]

    def _term(self, position: int) -> Term:
        one = Fraction(1)
        match self.formula.nodes[position]:
            case Product(left, right):
                (a, first), (b, second) = self.term(left), self.term(right)
                return a * b, multiplied((first, 1), (second, 1))
            case Linear(((operand, weight),), constant) if weight and not constant:
                own, powers = self.term(operand)
                return weight * own, powers
            case Power(base, exponent):
                weight, powers = self.term(base)
                spreads = exponent.denominator == 1 or all(self.lows[at] >= 0 for at in powers)
                if weight == 1 and spreads:
                    return one, multiplied((powers, exponent))
                return one, {base: exponent}
        return one, {position: one}

    def terms(self, position: int) -> list[Term]:
        """The node as a sum of terms. Any node but a sum is its own only term."""
        node = self.formula.nodes[position]
        if not isinstance(node, Linear):
            return [self.term(position)]
        parts = [(weight, *self.term(operand)) for operand, weight in node.terms if weight]
        found = [(weight * own, powers) for weight, own, powers in parts]
        return [*found, (node.constant, {})] if node.constant else found

    @cached_property
    def products(self) -> list[int]:
        """The products and powers that are not merely parts of larger ones."""
        nodes = self.formula.nodes
        seen = set(self.formula.outputs).union(
            *(operands(node) for node in nodes if not isinstance(node, Product | Power))
        )
        return [at for at in sorted(seen) if isinstance(nodes[at], Product | Power)]
