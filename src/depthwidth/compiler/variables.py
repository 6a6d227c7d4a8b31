"""Finds, for each node, the one variable that it is a function of, if there is one."""

from collections import defaultdict
from collections.abc import Container
from fractions import Fraction
from typing import Literal

from depthwidth.target.formula.graph import (
    Formula,
    Indicator,
    Input,
    Linear,
    Maximum,
    Node,
    Product,
    Shortfall,
    jumps,
    left_slope,
    operands,
)
from depthwidth.target.formula.univariate import Terms, split_off, terms_of

Merging = Literal["whole", "chains", "none"]
"""How much of a one-variable expression becomes one curve: all of it; nested smooth functions and
their sums; or one function at a time."""


class Variables:
    """A variable is an input, or a node where several meet. Sums that differ by a factor and a
    constant are the same variable."""

    def __init__(self, formula: Formula, merging: Merging, norms: Container[int]) -> None:
        """`norms` are nodes that have a construction of their own."""
        self._formula, self._merging, self._norms = formula, merging, norms
        self.constant: set[int] = set()
        self.argument: dict[int, int] = {}
        """For a node that can be built as one curve: the variable that it is a function of."""
        self.affine: set[int] = set()
        """Nodes that their users see as a variable, or as an affine function of one."""
        self.seen_as: dict[int, int] = {}
        """The variable that a node's users see in it."""
        self.jumping: set[int] = set()
        """Nodes that jump. Each is built as the middle of its range, and is no part of a curve."""
        self._stairs: dict[int, int | None] = {}
        """For a node that is constant between jumps: their variable, if they all have one."""
        self._directions: dict[tuple[tuple[int, Fraction], ...], int] = {}
        for position, node in enumerate(formula.nodes):
            self._classify(position, node)

    def _classify(self, position: int, node: Node) -> None:
        used = terms_of(node) if isinstance(node, Linear) else operands(node)
        varying = [operand for operand in used if operand not in self.constant]
        if not varying and not isinstance(node, Input):
            self.constant.add(position)
            return
        variables = {self.seen_as[operand] for operand in varying}
        straight = all(operand in self.affine for operand in varying)
        if self._jumps(position, node, varying):
            self.jumping.add(position)
            self._start(position, position)
        elif isinstance(node, Linear):
            variable = variables.pop() if len(variables) == 1 else self._shared(node, variables)
            if variable is not None and (straight or self._merging != "none"):
                self.seen_as[position] = variable
                if straight and all(self.seen_as[operand] == variable for operand in varying):
                    self.affine.add(position)
            else:
                self._start(position, self._direction(position, terms_of(node)))
        elif len(variables) != 1 or position in self._norms or isinstance(node, Shortfall):
            self._start(position, position)
        elif isinstance(node, Product) and len(varying) == 1:
            self.seen_as[position] = variables.pop()
            if straight:
                self.affine.add(position)
        elif straight or self._merges(node):
            self.argument[position] = self.seen_as[position] = variables.pop()
            if self._merging == "none":
                self._start(position, position)
        else:
            if len(used) == 1:
                self.argument[position] = varying[0]
            self._start(position, position)

    def _jumps(self, position: int, node: Node, varying: list[int]) -> bool:
        if varying and all(operand in self._stairs for operand in varying):
            first, *others = {self._stairs[operand] for operand in varying}
            self._stairs[position] = None if others else first
            return not isinstance(node, Linear)
        if jumps(node):
            self._stairs[position] = (
                self.seen_as[varying[0]] if isinstance(node, Indicator) else None
            )
            return True
        return isinstance(node, Product) and any(map(self._is_half_step, varying))

    def _is_half_step(self, position: int) -> bool:
        """Whether the node is a comparison less 1/2. The best guess of its multiples is zero."""
        match self._formula.nodes[position]:
            case Linear(((term, weight),), constant):
                return term in self.jumping and weight == -2 * constant
        return False

    def _start(self, position: int, variable: int) -> None:
        self.seen_as[position] = variable
        self.affine.add(position)

    def _merges(self, node: Node) -> bool:
        kinked = left_slope(node) is not None
        smooth = not (kinked or isinstance(node, Product | Maximum))
        return self._merging == "whole" or (self._merging == "chains" and smooth)

    def _direction(self, position: int, terms: Terms) -> int:
        first = next(iter(terms.values()))
        key = tuple((node, weight / first) for node, weight in terms.items())
        return self._directions.setdefault(key, position)

    def _shared(self, node: Linear, variables: set[int]) -> int | None:
        """The variable s, for a sum such as s + sin(s) in which s itself has been spelled out."""
        for variable in sorted(variables) if self._merging != "none" else ():
            if isinstance(direction := self._formula.nodes[variable], Linear):
                terms = terms_of(node)
                if split_off(terms, terms_of(direction)) and all(
                    term in self.constant or self.seen_as[term] == variable for term in terms
                ):
                    return variable
        return None

    def groups(self, node: Linear) -> dict[int, Terms]:
        """The curved terms of a sum, by their variable."""
        found: defaultdict[int, Terms] = defaultdict(dict)
        for term, weight in terms_of(node).items():
            if term not in self.constant and term not in self.affine:
                found[self.seen_as[term]][term] = weight
        return found

    def stairs(self, node: Linear) -> dict[int, Terms]:
        """The terms of a sum that are constant between their jumps, by their variable."""
        found: defaultdict[int, Terms] = defaultdict(dict)
        for term, weight in terms_of(node).items():
            if (variable := self._stairs.get(term)) is not None:
                found[variable][term] = weight
        return found
