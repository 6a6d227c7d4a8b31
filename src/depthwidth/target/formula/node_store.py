"""The nodes of a graph while it is built: each stored once, with what is plainly known about it."""

from collections.abc import Container, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from depthwidth.core.errors import InputError
from depthwidth.core.exact import MAX_NUMBER_BITS
from depthwidth.core.rigor import Interval, rational, working_precision
from depthwidth.target.box import Box
from depthwidth.target.formula.enclosure import INTERVALS, Undefined, enclose_step
from depthwidth.target.formula.graph import (
    Formula,
    Indicator,
    Input,
    Linear,
    Node,
    Power,
    Product,
    domain_of,
    jumps,
    operands,
    renumbered,
)
from depthwidth.target.formula.limits import MAX_WORK

ZERO, ONE, MINUS_ONE = Fraction(0), Fraction(1), Fraction(-1)
OPERATION_WORK = 10
# A named sum that is longer than either is no longer copied into the sums that use it.
_LONGEST_COPIED_SUM, _LONGEST_COPIED_BITS = 48, 1024


@dataclass(slots=True)
class Scalar:
    """constant + Σ weight·node. It becomes a node itself only when it is an operand."""

    terms: tuple[tuple[int, Fraction], ...]
    constant: Fraction
    label: str = field(default="", compare=False)


def number(value: Fraction) -> Scalar:
    return Scalar((), value)


class NodeStore:
    """Holds the nodes, and counts the work spent on them. New nodes take the current `label`."""

    def __init__(self, input_names: Sequence[str], box: Box | None) -> None:
        self.box = box
        self._intervals: dict[int, Interval | None] = {}
        self._truths: set[int] = set()
        self.label = self.place = ""
        self._input_names = tuple(input_names)
        self._nodes: list[Node] = [Input(index) for index in range(len(input_names))]
        self._labels = list(input_names)
        self._varies = [True] * len(input_names)
        self._may_fail = [False] * len(input_names)
        self._nonnegative = [False] * len(input_names)
        self._positions: dict[Hashable, int] = {}
        self._places: dict[str, str] = {}
        self._whole: set[int] = set()
        self._work = 0

    def input(self, index: int) -> Scalar:
        return Scalar(((index, ONE),), ZERO, self._input_names[index])

    def named(self, name: str, value: Scalar) -> Scalar:
        """The value of a model's step. A long sum becomes one term, so each use costs the same."""
        terms, inputs = value.terms, len(self._input_names)
        if sum(node >= inputs for node, _ in terms) > _LONGEST_COPIED_SUM or (
            terms
            and max(map(bits_of, [value.constant, *dict(terms).values()])) > _LONGEST_COPIED_BITS
        ):
            self._whole.add(position := self._position(Scalar(terms, value.constant, name)))
            return self._value(position)
        return Scalar(terms, value.constant, name)

    def expect(self, work: int) -> None:
        """Refuse before starting on work that would pass the limit."""
        if self._work + work > MAX_WORK:
            raise InputError(
                f"The formula expands past the limit of {MAX_WORK // OPERATION_WORK:,} scalar "
                f"operations or {MAX_WORK:,} terms. Use shorter vectors or fewer terms."
            )

    def spend(self, work: int) -> None:
        self.expect(work)
        self._work += work

    def bounded(self, value: Fraction) -> Fraction:
        """The value, unless it is too long. Long numbers count as more work."""
        bits = bits_of(value)
        if bits > MAX_NUMBER_BITS:
            raise self._too_many_bits()
        if bits >> 7:
            self.spend(bits >> 7)
        return value

    def is_truth(self, value: Scalar) -> bool:
        """Whether the value is plainly 0 or 1: a comparison, a product of them, or 1 less that."""
        weights = [weight for term, weight in value.terms if term in self._truths]
        shape: tuple[object, ...] = (value.constant, *weights)
        return len(weights) == len(value.terms) and shape in ((0,), (1,), (0, 1), (1, -1))

    def unvisited(self, roots: Iterable[int], visited: Container[int], first: int = 0) -> list[int]:
        """The nodes to compute, in order, to reach `roots` from those visited or before `first`."""
        found, pending = set(), list(roots)
        while pending:
            position = pending.pop()
            if position >= first and position not in found and position not in visited:
                found.add(position)
                pending += operands(self._nodes[position])
        return sorted(found)

    def may_jump(self, value: Scalar) -> bool:
        """Whether the value is made from a comparison or a floor."""
        below = self.unvisited((term for term, _ in value.terms), ())
        self.spend(len(below))
        return any(jumps(self._nodes[position]) for position in below)

    def interval(self, value: Scalar) -> Interval | None:
        """Holds the value on the box, by interval arithmetic. None if that leaves a domain."""
        known = self._intervals
        with working_precision():
            for position in self.unvisited((term for term, _ in value.terms), known):
                known[position] = self._enclosed(self._nodes[position])
            return self._enclosed(Linear(value.terms, value.constant))

    def finish(self, outputs: Sequence[Scalar], output_names: Sequence[str]) -> Formula:
        """The graph, without the nodes that no output needs."""
        roots = [self._position(output) for output in outputs]
        draft = Formula(tuple(self._nodes), (), (), (), ())
        kept = draft.needed_for([*range(len(self._input_names)), *roots])
        moved = {old: new for new, old in enumerate(kept)}
        return Formula(
            nodes=tuple(
                self._nodes[old] if moved[old] == old else renumbered(self._nodes[old], moved)
                for old in kept
            ),
            outputs=tuple(moved[root] for root in roots),
            input_names=self._input_names,
            output_names=tuple(output_names),
            labels=tuple(self._labels[old] for old in kept),
            places=self._places,
        )

    def _too_many_bits(self) -> InputError:
        return InputError(
            f"{self.label} needs a number past the limit of {MAX_NUMBER_BITS} bits. "
            "Use numbers of ordinary size."
        )

    def _enclosed(self, node: Node) -> Interval | None:
        if isinstance(node, Input):
            return Interval(*map(rational, self.box.outer[node.index])) if self.box else None
        parts = {at: found for at in operands(node) if (found := self._intervals[at])}
        try:
            is_known = len(parts) == len(operands(node))
            return enclose_step(-1, INTERVALS.step(node), parts) if is_known else None
        except Undefined:
            return None

    def _value(self, position: int) -> Scalar:
        node = self._nodes[position]
        if isinstance(node, Linear) and position not in self._whole:
            return Scalar(node.terms, node.constant, self._labels[position])
        return Scalar(((position, ONE),), ZERO, self._labels[position])

    def _position(self, value: Scalar) -> int:
        if len(value.terms) == 1 and not value.constant and value.terms[0][1] == 1:
            return value.terms[0][0]
        self.spend(len(value.terms))
        # Integers hash many times faster than fractions.
        key = [*value.constant.as_integer_ratio()]
        for node, weight in value.terms:
            key += node, *weight.as_integer_ratio()
        return self._store(tuple(key), Linear(value.terms, value.constant), value.label)

    def _add(self, node: Node) -> Scalar:
        return Scalar(((self._store(node, node, self.label), ONE),), ZERO, self.label)

    def _store(self, key: Hashable, node: Node, label: str) -> int:
        self.spend(OPERATION_WORK)
        position = self._positions.setdefault(key, len(self._nodes))
        if position == len(self._nodes):
            parts = operands(node)
            self._nodes.append(node)
            self._labels.append(label or self.label)
            if self.place:
                self._places.setdefault(self._labels[-1], self.place)
            self._varies.append(any(self._varies[part] for part in parts))
            self._may_fail.append(
                self._has_faults(node) or any(self._may_fail[part] for part in parts)
            )
            self._nonnegative.append(self._is_nonnegative(node))
            if isinstance(node, Indicator) or (self._truths and self._keeps_truth(node)):
                self._truths.add(position)
        return position

    def _keeps_truth(self, node: Node) -> bool:
        if isinstance(node, Linear):
            return self.is_truth(Scalar(node.terms, node.constant))
        is_product = isinstance(node, Product) or (isinstance(node, Power) and node.exponent > 0)
        return is_product and self._truths.issuperset(operands(node))

    def _has_faults(self, node: Node) -> bool:
        """Whether the node may be undefined where its operands are defined."""
        if isinstance(node, Power) and node.exponent > 0 and self._nonnegative[node.base]:
            return False
        return domain_of(node) is not None

    def _is_nonnegative(self, node: Node) -> bool:
        """Whether the node is evidently a nonnegative sum of even powers."""
        match node:
            case Power(_, exponent):
                return exponent.denominator == 1 and exponent.numerator % 2 == 0
            case Linear(terms, constant):
                return constant >= 0 and all(
                    self._nonnegative[part] and weight >= 0 for part, weight in terms
                )
        return False


def bits_of(value: Fraction) -> int:
    """The length of the numerator or the denominator, whichever is longer."""
    numerator, denominator = value.as_integer_ratio()
    return (abs(numerator) | denominator).bit_length()
