"""One output of a formula on a segment or on the whole box, as a formula on the unit cube."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from depthwidth.target.box import Box
from depthwidth.target.formula.graph import (
    Formula,
    Input,
    Linear,
    Node,
    Power,
    Product,
    operands,
    renumbered,
)
from depthwidth.target.formula.parts import extract, supports


@dataclass(frozen=True)
class Restriction:
    """Input i of the original is origin[i] + stride[i]·(input axes[i] of `formula`)."""

    formula: Formula
    output: int
    origin: tuple[Fraction, ...]
    stride: tuple[Fraction, ...]
    axes: tuple[int, ...]

    @property
    def root(self) -> int:
        return self.formula.outputs[0]

    @property
    def dimension(self) -> int:
        return len(self.formula.input_names)

    @cached_property
    def cost(self) -> int:
        """The operands that one evaluation visits."""
        return 1 + sum(len(operands(node)) for node in self.formula.nodes)

    @cached_property
    def courses(self) -> tuple[list[tuple[Fraction, Fraction, int]], list[int]]:
        """Each distinct origin, stride and axis, and which of them each input follows."""
        numbers: dict[tuple[Fraction, Fraction, int], int] = {}
        each = zip(self.origin, self.stride, self.axes, strict=True)
        followed = [numbers.setdefault(course, len(numbers)) for course in each]
        return list(numbers), followed


def inputs_of(formula: Formula, node: int) -> list[int]:
    bits = bin(supports(formula)[node])[:1:-1]
    return [index for index, bit in enumerate(bits) if bit == "1"]


def on_segment(
    formula: Formula, output: int, box: Box, shares: Mapping[int, tuple[float, float]]
) -> Restriction:
    """`shares` has each moving input's first and last value, from 0 to 1 across its range."""
    origin, stride = [], []
    for index, (lo, hi) in enumerate(box.inner):
        first, last = map(Fraction, shares.get(index, (0.5, 0.5)))
        origin.append(lo + first * (hi - lo))
        stride.append((last - first) * (hi - lo))
    return _restrict(formula, output, origin, stride, [0] * box.dimension)


def on_box(formula: Formula, output: int, box: Box) -> Restriction:
    """Its inputs are those that the output depends on."""
    axes = {index: axis for axis, index in enumerate(inputs_of(formula, formula.outputs[output]))}
    origin = [lo for lo, _ in box.inner]
    stride = [(hi - lo) * (index in axes) for index, (lo, hi) in enumerate(box.inner)]
    return _restrict(
        formula, output, origin, stride, [axes.get(index, 0) for index in range(box.dimension)]
    )


def _restrict(
    formula: Formula, output: int, origin: list[Fraction], stride: list[Fraction], axes: list[int]
) -> Restriction:
    """Sums are flattened and equal nodes merged, so a long formula often shrinks to a few nodes."""
    dimension = max(axes) + 1
    nodes: list[Node] = [Input(axis) for axis in range(dimension)]
    positions: dict[Node, int] = {}
    moved: dict[int, int] = {}
    for position in formula.needed_for([formula.outputs[output]]):
        node = formula.nodes[position]
        match node:
            case Input(index):
                terms = ((axes[index], stride[index]),) if stride[index] else ()
                node = Linear(terms, origin[index])
            case Linear():
                node = _flattened(node, moved, nodes)
            case Product(left, right) if moved[left] == moved[right]:
                node = Power(moved[left], Fraction(2))
            case _:
                node = renumbered(node, moved)
        moved[position] = positions.setdefault(node, len(nodes))
        if moved[position] == len(nodes):
            nodes.append(node)
    root = moved[formula.outputs[output]]
    whole = Formula(tuple(nodes), (root,), ("",) * dimension, ("",), ("",) * len(nodes))
    between = whole.needed_for([root], range(dimension))[:-1]
    pruned = extract(whole, nodes[root], range(dimension), between)
    return Restriction(pruned, output, tuple(origin), tuple(stride), tuple(axes))


def _flattened(node: Linear, moved: Mapping[int, int], nodes: list[Node]) -> Linear:
    weights: defaultdict[int, Fraction] = defaultdict(Fraction)
    constant = node.constant
    for operand, weight in node.terms:
        inner = nodes[moved[operand]]
        if isinstance(inner, Linear):
            constant += weight * inner.constant
            for term, inner_weight in inner.terms:
                weights[term] += weight * inner_weight
        else:
            weights[moved[operand]] += weight
    return Linear(tuple(sorted(item for item in weights.items() if item[1])), constant)
