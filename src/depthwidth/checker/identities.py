"""Proves that a rewritten graph equals the written formula on the whole box, by exact algebra.

The rewritten graph goes first. Its proven ranges show that it is defined, and give the signs of its
parts. Each step of the written formula must then be shown to be defined too, so that a rewrite
cannot hide a fault: x/x does not pass for 1 on a box that holds zero.
"""

from collections.abc import Hashable
from fractions import Fraction

from depthwidth.checker.algebra import (
    NONNEGATIVE,
    POSITIVE,
    Algebra,
    Signs,
    Sum,
    TooMuchWork,
    constant,
)
from depthwidth.core.errors import InputError
from depthwidth.core.rigor import Interval
from depthwidth.target.box import Box
from depthwidth.target.formula.graph import (
    Call,
    Formula,
    Linear,
    Maximum,
    Node,
    Power,
    Product,
    Shortfall,
    jumps,
    operands,
    renumbered,
)
from depthwidth.target.formula.ranges import Ranges
from depthwidth.target.functions import FUNCTIONS

_ONE = Fraction(1)
_UNIT: Sum = {(): _ONE}
# Each unit is a few microseconds.
_WORK, _WORK_PER_OPERAND = 400_000, 200
_MOST_ANGLES = 5


def are_identical(graph: Formula, written: Formula, box: Box, ranges: Ranges) -> bool:
    """Whether both are proven to be defined and equal on the box. `ranges` are the graph's."""
    # Splitting angles can swell a sum that is simple without it, so that comes second.
    return any(_agree(graph, written, box, ranges, splits) for splits in (False, True))


def _agree(graph: Formula, written: Formula, box: Box, ranges: Ranges, splits: bool) -> bool:
    size = sum(len(operands(node)) for node in (*graph.nodes, *written.nodes))
    reader = _Reader(Algebra(_WORK + _WORK_PER_OPERAND * size), splits)
    algebra, fallback = reader.algebra, Ranges(written, box)
    bases = {node.base for node in graph.nodes if isinstance(node, Shortfall)}
    if bases and (any(map(jumps, graph.nodes)) or not bases <= _seldom_zero(graph)):
        return False
    ours: list[Sum] = []
    theirs: list[Sum] = []
    try:
        for position, node in enumerate(graph.nodes):
            signs = _signs_of(ranges[position])
            ours.append(reader.value(node, ours))
            algebra.learn(ours[-1], signs)
        for position, node in enumerate(written.nodes):
            if not reader.is_defined(node, theirs):
                fallback[position]
            theirs.append(reader.value(node, theirs))
        pairs = zip(graph.outputs, written.outputs, strict=True)
        return all(algebra.equal(ours[one], theirs[other]) for one, other in pairs)
    except (InputError, TooMuchWork, RecursionError):
        return False


def _seldom_zero(graph: Formula) -> set[int]:
    """Nodes that are not 0 on a dense, open part of the box.

    For a graph with no jump, the algebra then needs to show equality on that part alone.
    """
    inputs = len(graph.input_names)
    found = set(range(inputs))
    for position, node in enumerate(graph.nodes):
        match node:
            case Product() | Power() | Call("abs") if found.issuperset(operands(node)):
                found.add(position)
            case Linear(terms) if any(w for _, w in terms) and all(at < inputs for at, _ in terms):
                found.add(position)
    return found


def _signs_of(interval: Interval) -> Signs:
    possible = {-1: interval.lo < 0, 0: interval.lo <= 0 <= interval.hi, 1: interval.hi > 0}
    return frozenset(sign for sign, is_possible in possible.items() if is_possible)


class _Reader:
    """Turns nodes into sums. It knows the laws of exp, log, abs, sin and cos, and no others."""

    def __init__(self, algebra: Algebra, splits_angles: bool) -> None:
        self.algebra, self._splits_angles = algebra, splits_angles
        self._names: dict[object, int] = {}
        self._defined: set[Node] = set()

    def value(self, node: Node, values: list[Sum]) -> Sum:
        algebra = self.algebra
        match node:
            case Linear(terms, offset):
                parts = [(weight, values[operand]) for operand, weight in terms]
                return algebra.total([*parts, (offset, _UNIT)])
            case Product(left, right):
                return algebra.times(values[left], values[right])
            case Shortfall(base, power, floor):
                algebra.learn(values[base], POSITIVE)
                pair = [values[base], constant(floor)]
                lifted, plain = (
                    algebra.exp(algebra.times(values[power], algebra.log(one)))
                    for one in (self.value(Maximum(0, 1), pair), values[base])
                )
                return algebra.total([(_ONE, lifted), (-_ONE, plain)])
        self._defined.add(named := self._named(node, values))
        match node, named:
            case Power(base, exponent), _:
                return algebra.power(values[base], exponent)
            case Call("exp", argument), _:
                return algebra.exp(values[argument])
            case Call("log", argument), _:
                return algebra.log(values[argument])
            case Call("abs", argument), _:
                square = algebra.times(values[argument], values[argument])
                algebra.learn(square, NONNEGATIVE)
                return algebra.power(square, _ONE / 2)
            case Call("sin" | "cos" as kind, argument), Call(_, name):
                angle = values[argument]
                splits = self._splits_angles and len(angle) <= _MOST_ANGLES
                sine, cosine = self._waves_of_sum(angle) if splits else self._waves(name)
                return sine if kind == "sin" else cosine
        return algebra.unknown(named)

    def _waves(self, angle: Hashable) -> tuple[Sum, Sum]:
        """The sine and cosine of the angle with this name, known only by sin² = 1 − cos²."""
        algebra = self.algebra
        cosine = algebra.unknown(("cos", angle))
        square = algebra.total([(_ONE, _UNIT), (-_ONE, algebra.times(cosine, cosine))])
        return algebra.root_of(("sin", angle), square), cosine

    def _waves_of_sum(self, angle: Sum) -> tuple[Sum, Sum]:
        """The sine and cosine of a sum, by the laws of addition, from those of its terms."""
        total, times = self.algebra.total, self.algebra.times
        sine, cosine = constant(Fraction(0)), _UNIT
        for monomial, weight in sorted(angle.items()):
            (own_sine, own_cosine), sign = (
                self._waves((monomial, abs(weight))),
                weight / abs(weight),
            )
            sine, cosine = (
                total([(_ONE, times(sine, own_cosine)), (sign, times(cosine, own_sine))]),
                total([(_ONE, times(cosine, own_cosine)), (-sign, times(sine, own_sine))]),
            )
        return sine, cosine

    def is_defined(self, node: Node, values: list[Sum]) -> bool:
        """Whether the operands' signs show it, or the same step has been met before."""
        match node:
            case Power(base, exponent):
                signs = self.algebra.signs(values[base])
                pole, root = exponent < 0, exponent.denominator > 1
                if not ((pole and 0 in signs) or (root and -1 in signs)):
                    return True
            case Call("log", argument) if self.algebra.signs(values[argument]) == POSITIVE:
                return True
            case Call(function) if FUNCTIONS[function].domain is not None:
                pass
            case _:
                return True
        return self._named(node, values) in self._defined

    def _named(self, node: Node, values: list[Sum]) -> Node:
        """The node with its operands numbered by their values, so that it is its own name."""
        names = {
            operand: self._names.setdefault(
                self.algebra.factored(values[operand]), len(self._names)
            )
            for operand in operands(node)
        }
        named = renumbered(node, names)
        return Maximum(*sorted(operands(named))) if isinstance(named, Maximum) else named
