"""Reading comparisons as places on a variable: abs(x) < 1 cuts the variable x at -1 and at 1."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from depthwidth.core.rigor import Interval, Rational
from depthwidth.target.formula.builder import MINUS_ONE, ONE, ZERO, Scalar, number
from depthwidth.target.formula.editor import Editor, Substitution, without_zeros
from depthwidth.target.formula.graph import (
    Call,
    Indicator,
    Input,
    Power,
    Product,
    left_slope,
    operands,
)
from depthwidth.target.formula.limits import MAX_CUTS
from depthwidth.target.formula.ranges import NoRange, Ranges
from depthwidth.target.functions import FUNCTIONS

_DEEPEST, _LONGEST_SEARCHED = 16, 40


class Place(NamedTuple):
    """A comparison's argument is scale·(variable - cut)."""

    variable: Scalar
    cut: Scalar
    scale: Fraction


class Variable:
    """A sum of nodes, and the constants that it is compared with, in rising order.

    n cuts make 2n + 1 cells: below the first cut, on it, between it and the next, and so on.
    """

    def __init__(self, editor: Editor, value: Scalar, cuts: Sequence[Scalar], rank: int) -> None:
        self._editor, self.value, self.cuts, self.rank = editor, value, cuts, rank
        self._kept: dict[tuple[int, int], Substitution] = {}

    def kept_between(self, first: int, last: int) -> Substitution:
        """Clips the variable to two of its cuts. An index past either end leaves that side open."""
        if (first, last) not in self._kept:
            pivot = _pivot(self._editor, without_zeros(self.value))
            solved = self._editor.solved_for(pivot, self.value, self._clipped(first, last))
            self._kept[first, last] = Substitution(self._editor, solved)
        return self._kept[first, last]

    def _clipped(self, first: int, last: int) -> Scalar:
        editor, zero = self._editor, number(ZERO)
        editor.label = self.value.label
        if first == last:
            return self.cuts[first]
        if first < 0:
            short = editor.maximum([editor.difference(self.cuts[last], self.value), zero])
            return editor.difference(self.cuts[last], short)
        past = editor.maximum([editor.difference(self.value, self.cuts[first]), zero])
        if last < len(self.cuts):
            past = editor.minimum([past, editor.difference(self.cuts[last], self.cuts[first])])
        return editor.total([self.cuts[first], past])


def _pivot(editor: Editor, value: Scalar) -> int:
    """The term to solve for: part of no other, an input if one is, and of the widest range."""
    parts = [part for term, _ in value.terms for part in operands(editor.node(term))]
    inner = set(editor.unvisited(parts, (), first=value.terms[0][0]))

    def merit(term: tuple[int, Fraction]) -> tuple[bool, bool, Rational]:
        found = editor.interval(Scalar((term,), ZERO))
        is_input = isinstance(editor.node(term[0]), Input)
        return term[0] not in inner, is_input, found.radius if found else Rational(0)

    return max(value.terms, key=merit)[0]


def by_variable(editor: Editor, comparisons: Iterable[int]) -> list[dict[int, Place]]:
    """The comparisons in groups that have one variable, each with its place on that variable."""
    groups: defaultdict[object, dict[int, Place]] = defaultdict(dict)
    for position in comparisons:
        (argument,) = operands(editor.node(position))
        editor.label = editor.label_of(argument)
        varying, fixed = editor.separated(editor.value(argument))
        scale = varying.terms[0][1] if varying.terms else ONE
        place = Place(editor.scaled(1 / scale, varying), editor.scaled(-1 / scale, fixed), scale)
        groups[place.variable.terms, editor.faults(editor.value(argument)).terms][position] = place
    return list(groups.values())


def cells_of(
    editor: Editor, group: Mapping[int, Place], rank: int
) -> dict[int, tuple[Variable, list[int]]]:
    """For each comparison of a group, the variable and its value in each cell that the box reaches.

    Empty if the cuts are too many, or cannot be put in order.
    """
    value, found = next(iter(group.values())).variable, {}
    places = {(cut.terms, cut.constant): editor.interval(cut) for _, cut, _ in group.values()}
    known = {key: place for key, place in places.items() if place is not None}
    reach = _reach(editor, value)
    inside = [key for key, at in known.items() if not reach or reach.meet(at).radius >= 0]
    inside.sort(key=lambda key: known[key].lo)
    is_ordered = all(known[low].hi < known[high].lo for low, high in pairwise(inside))
    if len(known) < len(places) or len(inside) > MAX_CUTS or not is_ordered:
        return {}
    variable = Variable(editor, value, [Scalar(*key) for key in inside], rank)
    cells, indices = (
        range(2 * len(inside) + 1),
        {key: 2 * i + 1 for i, key in enumerate(inside)},
    )
    # A cut at an end of the variable's range has no cell beyond it.
    first = int(bool(reach and inside and known[inside[0]].hi <= reach.lo))
    last = cells[-1] - bool(reach and inside and known[inside[-1]].lo >= reach.hi)
    for position, (_, cut, scale) in group.items():
        key, node = (cut.terms, cut.constant), editor.node(position)
        on = indices.get(key, -1 if reach and known[key].hi < reach.lo else len(cells))
        sides = [(min(max(cell, first), last) - on) * (1 if scale > 0 else -1) for cell in cells]
        is_strict = isinstance(node, Indicator) and node.strict
        found[position] = (
            variable,
            [int(side < 0 if is_strict else side <= 0) for side in sides],
        )
    return found


def _reach(editor: Editor, value: Scalar) -> Interval | None:
    nodes = editor.unvisited([term for term, _ in value.terms], ())
    if editor.box and len(value.terms) < len(nodes) <= _LONGEST_SEARCHED:
        formula = editor.finish([value], ())
        with suppress(NoRange):
            return Ranges(formula, editor.box)[formula.outputs[0]]
    return editor.interval(value)


class Solver:
    """Turns a comparison of abs(u), a power of u, exp(u) or log(u) with a constant into those of u.

    It does so only where u is used elsewhere too, as x is in where(abs(x) < 1, x^2, 1).
    """

    def __init__(self, editor: Editor, nodes: Iterable[int]) -> None:
        self._editor = editor
        self._uses = Counter(part for position in nodes for part in operands(editor.node(position)))

    def below(self, left: Scalar, right: Scalar, strict: bool, depth: int = 0) -> Scalar:
        """1 where left < right, or left ≤ right unless `strict`, and 0 elsewhere."""
        editor = self._editor
        gap = editor.difference(left, right)
        varying, fixed = editor.separated(gap)
        if len(varying.terms) == 1 and depth < _DEEPEST and editor.interval(gap):
            ((position, weight),) = varying.terms
            limit = editor.scaled(-1 / weight, fixed)
            if self._is_shared(position) and (
                solved := self._solved(position, limit, strict == (weight > 0), depth + 1)
            ):
                return solved if weight > 0 else editor.difference(number(ONE), solved)
        return editor.below(left, right, strict)

    def _is_shared(self, position: int) -> bool:
        editor = self._editor
        inner = {position}
        for _ in range(4):
            inner |= {part for outer in inner for part in operands(editor.node(outer))}
        inner.remove(position)
        return any(self._uses[part] > 1 and editor.varies(part) for part in inner)

    def _solved(self, position: int, limit: Scalar, strict: bool, depth: int) -> Scalar | None:
        """The comparison node < limit, in terms of the node's operand."""
        editor, node = self._editor, self._editor.node(position)
        parts = [editor.value(part) for part in sorted(operands(node), key=editor.varies)]
        sign = editor.sign(limit)
        if isinstance(node, Product):
            if editor.separated(parts[0])[0].terms or not (side := editor.sign(parts[0])):
                return None
            end = editor.product([limit, editor.raised(parts[0], MINUS_ONE)])
            left, right = (parts[1], end)[::side]
            return self.below(left, right, strict, depth)
        if isinstance(node, Call) and (inverse := FUNCTIONS[node.function].inverse):
            end = editor.call(inverse, limit)
            return self.below(parts[0], end, strict, depth) if editor.interval(end) else None
        exponent = node.exponent if isinstance(node, Power) else ONE
        if sign is None or sign < 0 or not (isinstance(node, Power) or left_slope(node) == -1):
            return None
        (u,), end = parts, editor.raised(limit, 1 / exponent)
        if exponent < 0:
            return self.below(end, u, strict, depth) if sign == editor.sign(u) == 1 else None
        inside = self.below(u, end, strict, depth)
        if isinstance(node, Power) and (exponent.denominator > 1 or exponent.numerator % 2):
            return inside
        if sign == 0 and strict:
            return number(ZERO)
        return editor.difference(
            inside, self.below(u, editor.scaled(MINUS_ONE, end), not strict, depth)
        )
