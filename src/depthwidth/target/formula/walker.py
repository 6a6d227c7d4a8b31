"""Walking a formula from its inputs up, with any kind of value: floats, intervals or series."""

import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Generic, TypeVar

from depthwidth.target.formula.graph import Formula, Input, Node, function_of, operands
from depthwidth.target.functions import Function

Value = TypeVar("Value")
Step = Callable[[Mapping[int, Any]], Value]
"""Computes one node from the values of earlier ones, by position."""

_MOST_PROGRAMS = 4096


def per_formula(make: Callable[[Formula], Value]) -> Callable[[Formula], Value]:
    """Cache by the formula's identity, for as long as it lives: hashing it visits every node."""
    results: dict[int, Value] = {}

    def cached(formula: Formula) -> Value:
        key = id(formula)
        if key not in results:
            results[key] = make(formula)
            weakref.finalize(formula, results.pop, key, None)
        return results[key]

    return cached


class Interpretation(Generic[Value]):
    """One way to compute a formula: a rule for each kind of node, which turns it into a step.

    `applying(function, operand)` is the one rule for all calls, powers and comparisons.
    """

    def __init__(
        self,
        applying: Callable[[Function, int], Step[Value]],
        rules: Mapping[type, Callable[[Any], Step[Value]]],
    ) -> None:
        self._applying, self._rules = applying, rules
        self._programs: Callable[[Formula], dict[object, list[tuple[int, Step[Value]]]]]
        self._programs = per_formula(lambda _: {})

    def step(self, node: Node) -> Step[Value]:
        if function := function_of(node):
            return self._applying(function, *operands(node))
        return self._rules[type(node)](node)

    def program(
        self, formula: Formula, root: int, given: Iterable[int]
    ) -> list[tuple[int, Step[Value]]]:
        """The positions and steps that lead from the given nodes to the root."""
        programs = self._programs(formula)
        known = tuple(given)
        program = programs.get((root, known))
        if program is None:
            program = []
            for position in formula.needed_for([root], known):
                node = formula.nodes[position]
                if isinstance(node, Input):
                    name = formula.input_names[node.index]
                    raise KeyError(f"node {root} depends on {name}, which is not given")
                program.append((position, self.step(node)))
            if len(programs) >= _MOST_PROGRAMS:
                programs.clear()
            programs[root, known] = program
        return program

    def walk(self, formula: Formula, root: int, given: Mapping[int, Value]) -> dict[int, Value]:
        """The given values, and those of every node from there to the root."""
        known = dict(given)
        for position, step in self.program(formula, root, given):
            known[position] = step(known)
        return known
