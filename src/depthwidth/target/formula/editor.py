"""Taking a graph apart and putting it together again, while it is still in its builder."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import cached_property

from depthwidth.core.printing import abridged, approximately
from depthwidth.core.rigor import Interval, rational, to_fraction
from depthwidth.target.formula.builder import MINUS_ONE, ONE, ZERO, GraphBuilder, Scalar, number
from depthwidth.target.formula.graph import (
    Call,
    Indicator,
    Node,
    Pi,
    domain_of,
    operands,
)
from depthwidth.target.formula.ranges import NoRange, Ranges
from depthwidth.target.functions import FUNCTIONS, OutsideDomain


class Editor(GraphBuilder):
    """A builder whose nodes can be read, and made again on other operands."""

    is_editing = False
    """Once set, sin(0) becomes 0, and 1/0 becomes an undefined node in place of an error."""

    @cached_property
    def jumps(self) -> set[int]:
        """The comparisons that stand for a jump, which no more editing would remove."""
        return set()

    def jump(self, left: Scalar, right: Scalar, strict: bool) -> Scalar:
        """As `below`, but one of the `jumps`: a node apart from any equal comparison."""
        gap = self.difference(left, right)
        if not gap.terms:
            return self.below(left, right, strict)
        node = Indicator(self._position(gap), strict)
        self.jumps.add(position := self._store((node, "jump"), node, self.label))
        return self._value(position)

    def text_of(self, value: Scalar) -> str:
        """A sum of nodes, for a message: "x - 2*y"."""
        words = []
        for term, weight in without_zeros(value).terms:
            factor = "" if abs(weight) == 1 else f"{approximately(abs(weight))}*"
            words.append(f"{'-' if weight < 0 else '+'} {factor}{self._labels[term]}")
        return abridged(words, 4, " ").removeprefix("+ ")

    @contextmanager
    def labelled(self, label: str) -> Iterator[None]:
        """A node that is made inside the block and may be undefined takes this label."""
        first, self.label = len(self._nodes), label
        yield
        for position in range(first, len(self._nodes)):
            if domain_of(self._nodes[position]):
                self._labels[position] = label
        self.label = label

    def node(self, position: int) -> Node:
        return self._nodes[position]

    def label_of(self, position: int) -> str:
        return self._labels[position]

    def located(self, position: int) -> str:
        """The node's label, after its place in a model if it has one."""
        label = self._labels[position]
        return f"{self._places[label]}: {label}" if label in self._places else label

    def varies(self, position: int) -> bool:
        return self._varies[position]

    def value(self, position: int) -> Scalar:
        return self._value(position)

    def position(self, value: Scalar) -> int:
        return self._position(value)

    def beneath(self, values: Iterable[Scalar]) -> list[int]:
        """The nodes that the values are made from, operands first."""
        found = self.unvisited((term for value in values for term, _ in value.terms), ())
        self.spend(len(found))
        return found

    def separated(self, value: Scalar) -> tuple[Scalar, Scalar]:
        """The terms that depend on an input, and the rest: 2·x and pi - 1 for 2·x + pi - 1."""
        varying = tuple(term for term in value.terms if term[1] and self._varies[term[0]])
        fixed = tuple(term for term in value.terms if term[1] and not self._varies[term[0]])
        return Scalar(varying, ZERO, value.label), Scalar(fixed, value.constant, value.label)

    def faults(self, value: Scalar) -> Scalar:
        """The terms of weight 0 that may be undefined.

        They must stay with the value. A limit may have left 0·(1/0) where the text is not 0.
        """
        terms = (t for t in value.terms if not t[1] and self.interval(Scalar((t,), ZERO)) is None)
        return Scalar(tuple(terms), ZERO)

    def sign(self, value: Scalar) -> int | None:
        """-1, 0 or 1 if the value provably has that sign on the whole box."""
        found = self.interval(value)
        if found is None or (found.lo != found.hi and found.holds(rational(0))):
            return None
        return (found.lo > 0) - (found.lo < 0)

    def is_defined(self, values: Sequence[Scalar]) -> bool:
        """Whether the values are provably defined on the whole box. It may take a search."""
        assert self.box is not None
        try:
            Ranges(self.finish(values, ()), self.box).validate()
        except NoRange:
            return False
        return True

    def applied(self, position: int, arguments: Sequence[Scalar]) -> Scalar:
        """The operation of a node, on new operands."""
        self.label = self._labels[position]
        node = self._nodes[position]
        if isinstance(node, Call):
            return self.call(node.function, arguments[0])
        if isinstance(node, Indicator):
            compare = self.jump if position in self.jumps else self.below
            return compare(arguments[0], number(ZERO), node.strict)
        value = self.repeated(node, dict(zip(operands(node), arguments, strict=True)))
        return self.named(self.label, value) if position in self._whole else value

    def call(self, function: str, argument: Scalar) -> Scalar:
        exact = self._exact_value(function, argument) if self.is_editing else None
        return super().call(function, argument) if exact is None else number(exact)

    def _exact_value(self, function: str, argument: Scalar) -> Fraction | None:
        record = FUNCTIONS[function]
        match argument.terms:
            case ():
                try:
                    found = record.range(Interval.point(rational(argument.constant)))
                except (OutsideDomain, OverflowError):
                    return None
                return to_fraction(found.lo) if found.lo == found.hi else None
            case ((term, turns),) if isinstance(self._nodes[term], Pi) and not argument.constant:
                if record.at_right_angles and (2 * turns).denominator == 1:
                    return Fraction(record.at_right_angles[int(2 * turns) % 4])
        return None

    def _rational_power(self, base: Fraction, exponent: Fraction) -> Fraction | None:
        is_undefined = (base == 0 and exponent < 0) or (base < 0 and exponent.denominator > 1)
        return None if is_undefined and self.is_editing else super()._rational_power(base, exponent)

    def solved_for(self, pivot: int, variable: Scalar, value: Scalar) -> dict[int, Scalar]:
        """What to put for one term so that `variable` takes `value`: y for x in x - y = 0."""
        self.label, share = self._labels[pivot], 1 / dict(variable.terms)[pivot]
        parts = (ONE, self._value(pivot)), (share, value), (MINUS_ONE * share, variable)
        return {pivot: without_zeros(self.combine(parts))}


class Substitution:
    """Gives values with some of their nodes replaced. It remembers each node that it has made."""

    def __init__(
        self,
        editor: Editor,
        replacements: Mapping[int, Scalar],
        applied: Callable[[int, Sequence[Scalar]], Scalar] | None = None,
    ) -> None:
        self._editor, self._applied = editor, applied or editor.applied
        self._found: dict[int, Scalar | None] = dict(replacements)
        self._first = min(replacements, default=math.inf)

    def add(self, position: int, value: Scalar) -> None:
        """Replace one more node, which no value asked for so far was made from."""
        self._found[position], self._first = value, min(self._first, position)

    def changes(self, position: int) -> bool:
        """Whether the node is replaced, or made from one that is."""
        editor = self._editor
        if position < self._first:
            return False
        for pending in editor.unvisited([position], self._found, int(self._first)):
            parts = operands(editor.node(pending))
            editor.spend(len(parts))
            is_changed = any(self._found.get(part) for part in parts)
            self._found[pending] = (
                self._applied(pending, list(map(self.of, parts))) if is_changed else None
            )
        return self._found[position] is not None

    def of(self, position: int) -> Scalar:
        found = self._found[position] if self.changes(position) else None
        return found or self._editor.value(position)

    def __call__(self, value: Scalar) -> Scalar:
        if not any(self.changes(term) for term, _ in value.terms):
            return value
        parts = [(weight, self.of(term)) for term, weight in value.terms]
        total = self._editor.combine([*parts, (value.constant, number(ONE))])
        return Scalar(total.terms, total.constant, value.label)


def without_zeros(value: Scalar) -> Scalar:
    """The same value wherever it is defined, without terms such as 0·log(x)."""
    return Scalar(tuple(term for term in value.terms if term[1]), value.constant, value.label)


def is_zero(value: Scalar) -> bool:
    """Whether the value is plainly zero wherever it is defined."""
    return not value.constant and not any(weight for _, weight in value.terms)
