"""A part of a formula as a function of one node: sin(x+y)·cos(x+y) is sin(t)·cos(t)."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise

from depthwidth.core.rigor import Interval, Rational, rational
from depthwidth.target.formula.graph import (
    Call,
    Formula,
    Input,
    Linear,
    Maximum,
    Node,
    left_slope,
    operands,
    renumbered,
)

Terms = dict[int, Fraction]
"""A weighted sum of nodes."""
Vertices = list[tuple[Rational, Rational]]
"""The graph of a piecewise-linear function, from left to right."""

_MOST_VERTICES = 4096


class NotUnivariate(ValueError):
    """The part depends on an input other than through the node."""


def terms_of(node: Linear) -> Terms:
    return {operand: weight for operand, weight in node.terms if weight}


def split_off(terms: Terms, group: Mapping[int, Fraction]) -> Fraction | None:
    """If `terms` holds a multiple of `group`, remove it and return the multiple."""
    first = next(iter(group), None)
    if first is None or first not in terms:
        return None
    ratio = terms[first] / group[first]
    if any(terms.get(node) != ratio * weight for node, weight in group.items()):
        return None
    for node in group:
        del terms[node]
    return ratio


def restrict(formula: Formula, terms: Mapping[int, Fraction], argument: int) -> Formula:
    """The sum of `terms`, as a formula whose only input is the value of the node `argument`.

    Parts that have the same structure give equal formulas.
    """
    variable = formula.nodes[argument]
    direction = terms_of(variable) if isinstance(variable, Linear) else {}
    offset = variable.constant if isinstance(variable, Linear) else Fraction(0)

    def through_argument(node: Node) -> Node:
        if not isinstance(node, Linear):
            return node
        rest = terms_of(node)
        ratio = split_off(rest, direction) or Fraction(0)
        weight = ratio + rest.pop(argument, 0) if ratio else 0
        own = ((argument, Fraction(weight)),) if weight else ()
        return Linear((*own, *rest.items()), node.constant - ratio * offset)

    top = len(formula.nodes)
    found = {top: through_argument(Linear(tuple(terms.items()), Fraction(0)))}
    pending = [top]
    while pending:
        for operand in operands(found[pending.pop()]):
            if operand != argument and operand not in found:
                found[operand] = through_argument(formula.nodes[operand])
                pending.append(operand)
    if any(isinstance(node, Input) for node in found.values()):
        raise NotUnivariate
    order = sorted(found)
    renamed = {argument: 0} | {position: index for index, position in enumerate(order, start=1)}
    nodes = (Input(0), *(renumbered(found[position], renamed) for position in order))
    return Formula(nodes, (len(order),), ("t",), ("f",), ("",) * len(nodes))


def piecewise_linear(
    curve: Formula, interval: Interval, spend: Callable[[int], None] = lambda _: None
) -> Vertices | None:
    """The exact graph of a one-input formula made of rational sums and kinks; else None.

    `spend` is told of the work on each node before it is done, in about microseconds.
    """
    graphs: list[Vertices] = []
    for node in curve.nodes:
        below = [graphs[operand] for operand in operands(node)]
        bits = max((point.height_bits() for graph in below for point, _ in graph), default=0)
        spend(sum(map(len, below)) * (20 + (bits >> 5)))
        match node:
            case Input():
                graph = [(interval.lo, interval.lo), (interval.hi, interval.hi)]
            case Linear(terms, constant):
                parts = [(rational(weight), graphs[operand]) for operand, weight in terms]
                graph = _sum(parts, rational(constant), interval)
            case Call(_, operand) if (slope := left_slope(node)) is not None:
                graph = _rectified(graphs[operand])
                if slope:
                    parts = [(Rational(1 - slope), graph), (Rational(slope), graphs[operand])]
                    graph = _sum(parts, Rational(0), interval)
            case Maximum(left, right):
                parts = [(Rational(1), graphs[right]), (Rational(-1), graphs[left])]
                excess = _rectified(_sum(parts, Rational(0), interval))
                parts = [(Rational(1), graphs[left]), (Rational(1), excess)]
                graph = _sum(parts, Rational(0), interval)
            case _:
                return None
        if len(graph) > _MOST_VERTICES:
            return None
        graphs.append(graph)
    return graphs[curve.outputs[0]]


def height(graph: Vertices, point: Rational) -> Rational:
    """The function's value at a point of its interval."""
    after = min(bisect_right(graph, point, key=lambda vertex: vertex[0]), len(graph) - 1)
    (left, low), (right, high) = graph[after - 1], graph[after]
    return low if left == right else low + (high - low) * (point - left) / (right - left)


def _sum(
    parts: Sequence[tuple[Rational, Vertices]], constant: Rational, interval: Interval
) -> Vertices:
    value = sum((weight * graph[0][1] for weight, graph in parts), constant)
    bends: defaultdict[Rational, Rational] = defaultdict(Rational)
    for weight, graph in parts:
        for (left, low), (right, high) in pairwise(graph):
            if left < right:
                slope = weight * (high - low) / (right - left)
                bends[left] += slope
                bends[right] -= slope
    inside = sorted(at for at, bend in bends.items() if bend and interval.lo < at < interval.hi)
    vertices, slope = [(interval.lo, value)], Rational(0)
    for left, right in pairwise([interval.lo, *inside, interval.hi]):
        slope += bends[left]
        value += slope * (right - left)
        vertices.append((right, value))
    return vertices


def _rectified(graph: Vertices) -> Vertices:
    zero = Rational(0)
    vertices = [(graph[0][0], max(graph[0][1], zero))]
    for (left, low), (right, high) in pairwise(graph):
        if low * high < 0:
            vertices.append((left + (right - left) * low / (low - high), zero))
        vertices.append((right, max(high, zero)))
    return vertices
