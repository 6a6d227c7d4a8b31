"""Building the graph of a formula in normal form, with equal nodes stored once.

A saved network checks only while its text keeps the same normal form, in any order of nodes.

No rewrite here may hide an undefined value: `x/x`, `0*log(x)` and `sqrt(x)^2` keep their faults.
"""

from collections.abc import Callable, Container, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from depthwidth.core.errors import InputError
from depthwidth.core.exact import MAX_NUMBER_BITS
from depthwidth.core.rigor import Interval, rational, to_fraction, working_precision
from depthwidth.target.box import Box
from depthwidth.target.formula.enclosure import INTERVALS, Undefined, enclose_step
from depthwidth.target.formula.graph import (
    Call,
    Formula,
    Indicator,
    Input,
    Linear,
    Maximum,
    Node,
    Pi,
    Power,
    Product,
    domain_of,
    operands,
    renumbered,
)
from depthwidth.target.formula.limits import MAX_EXPONENT, MAX_WORK
from depthwidth.target.functions import EXP, FUNCTIONS, LOG, RELU
from depthwidth.target.functions.powers import exact_root

ZERO, ONE, MINUS_ONE = Fraction(0), Fraction(1), Fraction(-1)
OPERATION_WORK = 10
# In a higher power the factor stays inside: (x/1000)^200 fits float64 where x^200 does not.
_MAX_FACTORED_EXPONENT = 8
# A named sum that is longer than either is no longer copied into the sums that use it.
_LONGEST_COPIED_SUM, _LONGEST_COPIED_BITS = 48, 1024


@dataclass(slots=True)
class Scalar:
    """constant + Σ weight·node. It becomes a node itself only when it is an operand."""

    terms: tuple[tuple[int, Fraction], ...]
    constant: Fraction
    label: str = field(default="", compare=False)


Shorthands = Mapping[tuple[str, int], Callable[..., Scalar]]
"""Rules that replace the usual expansion of a call, by its name and number of arguments."""


def number(value: Fraction) -> Scalar:
    return Scalar((), value)


class GraphBuilder:
    """Scalar arithmetic that records a graph. New nodes take the current `label`."""

    def __init__(
        self,
        input_names: Sequence[str],
        shorthands: Shorthands | None = None,
        box: Box | None = None,
    ) -> None:
        self.box = box
        self._intervals: dict[int, Interval | None] = {}
        self._truths: set[int] = set()
        self.label = self.place = ""
        self.shorthands = shorthands or {}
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

    def pi(self) -> Scalar:
        return self._add(Pi())

    def named(self, name: str, value: Scalar) -> Scalar:
        """The value of a model's step. A long sum becomes one term, so each use costs the same."""
        terms, inputs = value.terms, len(self._input_names)
        if sum(node >= inputs for node, _ in terms) > _LONGEST_COPIED_SUM or (
            terms
            and max(map(_bits, [value.constant, *dict(terms).values()])) > _LONGEST_COPIED_BITS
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

    def combine(self, parts: Iterable[tuple[Fraction, Scalar]]) -> Scalar:
        """The sum of factor·value over `parts`."""
        total: dict[int, Fraction] = {}
        constant = ZERO
        self.spend(OPERATION_WORK)
        for factor, value in parts:
            self.spend(len(value.terms) or 1)
            if value.constant:
                constant = self.bounded(constant + factor * value.constant)
            for node, weight in value.terms:
                if factor is not ONE:
                    weight = factor if weight is ONE else self.bounded(factor * weight)
                total[node] = self.bounded(total[node] + weight) if node in total else weight
        terms = tuple(term for term in sorted(total.items()) if term[1] or self._may_fail[term[0]])
        return Scalar(terms, constant, self.label)

    def scaled(self, factor: Fraction, value: Scalar) -> Scalar:
        return self.combine([(factor, value)])

    def difference(self, left: Scalar, right: Scalar) -> Scalar:
        return self.combine([(ONE, left), (MINUS_ONE, right)])

    def total(self, values: Iterable[Scalar]) -> Scalar:
        return self.combine((ONE, value) for value in values)

    def product(self, values: Iterable[Scalar]) -> Scalar:
        """Rational factors come out, repeats become powers, and the rest form a balanced tree."""
        factor = ONE
        # Positive and negative powers are counted apart, so that x/x does not cancel.
        exponents: dict[tuple[int, bool], Fraction] = {}
        for value in values:
            self.spend(1)
            weight, position = self._split(value) if value.terms else (value.constant, None)
            if weight is not ONE:
                factor = self.bounded(factor * weight)
            if position is not None:
                node, exponent = self._nodes[position], ONE
                if isinstance(node, Power) and node.exponent.denominator == 1:
                    position, exponent = node.base, node.exponent
                key = position, exponent.numerator < 0
                exponents[key] = exponents[key] + exponent if key in exponents else exponent
        groups: dict[bool, list[Scalar]] = {}
        for (base, _), exponent in sorted(exponents.items()):
            power = self.raised(self._value(base), exponent)
            groups.setdefault(self._varies[base], []).append(power)
        # Irrational constants stay apart, so that pi*x*y and x*y share their product.
        trees = [balanced(self._multiply, group) for group in groups.values()]
        return self.scaled(factor, balanced(self._multiply, trees or [number(ONE)]))

    def power(self, base: Scalar, exponent: Scalar) -> Scalar:
        if self._is_e(base):
            return self.call(EXP.name, exponent)
        if exponent.terms:
            return self.call(EXP.name, self.product([exponent, self.call(LOG.name, base)]))
        return self.raised(base, exponent.constant)

    def raised(self, base: Scalar, exponent: Fraction) -> Scalar:
        self.spend(1)
        if exponent == 1:
            return base
        if exponent == 0:
            return self.combine([(ZERO, base), (ONE, number(ONE))])
        if not base.terms and (folded := self._rational_power(base.constant, exponent)) is not None:
            return Scalar((), folded, self.label)
        weight, position = self._split(base)
        if weight == 1:
            return self._raised_node(position, exponent)
        if exponent.denominator > 1 or weight == 0 or abs(exponent) > _MAX_FACTORED_EXPONENT:
            return self._raised_node(self._position(base), exponent)
        factor = self.raised(number(weight), exponent).constant
        return self.scaled(factor, self._raised_node(position, exponent))

    def call(self, function: str, argument: Scalar) -> Scalar:
        left = FUNCTIONS[function].left_slope
        if left is None:
            return self._add(Call(function, self._position(argument)))
        if not argument.terms:
            self.spend(OPERATION_WORK)
            return number(argument.constant * (left if argument.constant < 0 else 1))
        weight, position = self._split(argument)
        if weight < 0 and left != -1:
            position = self._position(self.scaled(MINUS_ONE, self._value(position)))
        result = self._add(Call(function, position))
        return result if weight == 1 else self.scaled(abs(weight), result)

    def maximum(self, values: Sequence[Scalar]) -> Scalar:
        return balanced(self._larger, values)

    def minimum(self, values: Sequence[Scalar]) -> Scalar:
        negated = [self.scaled(MINUS_ONE, value) for value in values]
        return self.scaled(MINUS_ONE, self.maximum(negated))

    def below(self, left: Scalar, right: Scalar, strict: bool) -> Scalar:
        gap = self.difference(left, right)
        if not gap.terms:
            return number(Fraction(gap.constant < 0 if strict else gap.constant <= 0))
        return self._add(Indicator(self._position(gap), strict))

    def repeated(self, node: Node, values: Sequence[Scalar] | Mapping[int, Scalar]) -> Scalar:
        """A node of another graph, on the `values` that its operands have in this one."""
        match node:
            case Linear(terms, constant):
                parts = [(weight, values[operand]) for operand, weight in terms]
                return self.combine([*parts, (ONE, number(constant))])
            case Product(left, right):
                return self.product([values[left], values[right]])
            case Power(base, exponent):
                return self.raised(values[base], exponent)
            case Maximum(left, right):
                return self._larger(values[left], values[right])
        moved = {operand: self._position(values[operand]) for operand in operands(node)}
        return self._add(renumbered(node, moved))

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

    def interval(self, value: Scalar) -> Interval | None:
        """Holds the value on the box, by interval arithmetic. None if that leaves a domain."""
        known = self._intervals
        with working_precision():
            for position in self.unvisited((term for term, _ in value.terms), known):
                known[position] = self._enclosed(self._nodes[position])
            return self._enclosed(Linear(value.terms, value.constant))

    def _enclosed(self, node: Node) -> Interval | None:
        if isinstance(node, Input):
            return Interval(*map(rational, self.box.outer[node.index])) if self.box else None
        parts = {at: found for at in operands(node) if (found := self._intervals[at])}
        try:
            is_known = len(parts) == len(operands(node))
            return enclose_step(-1, INTERVALS.step(node), parts) if is_known else None
        except Undefined:
            return None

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

    def _larger(self, left: Scalar, right: Scalar) -> Scalar:
        self.spend(OPERATION_WORK + len(left.terms))
        if not left.terms and not right.terms:
            return number(max(left.constant, right.constant))
        if left == right:
            return left
        for value, other in ((left, right), (right, left)):
            if not other.terms and not other.constant:
                return self.call(RELU.name, value)
        return self._add(Maximum(*sorted((self._position(left), self._position(right)))))

    def _multiply(self, left: Scalar, right: Scalar) -> Scalar:
        if not left.terms or not right.terms:
            return self.product([left, right])
        first, second = sorted((self._position(left), self._position(right)))
        if first == second:
            return self.raised(left, Fraction(2))
        return self._add(Product(first, second))

    def _raised_node(self, position: int, exponent: Fraction) -> Scalar:
        node = self._nodes[position]
        if isinstance(node, Power) and self._powers_merge(node, exponent):
            return self.raised(self._value(node.base), self.bounded(node.exponent * exponent))
        if abs(exponent) > MAX_EXPONENT:
            raise InputError(
                f"{self.label} has an exponent past the limit of ±{MAX_EXPONENT}. Reduce it."
            )
        return self._add(Power(position, exponent))

    def _powers_merge(self, inner: Power, outer: Fraction) -> bool:
        """Whether (u^a)^b and u^(ab) have the same values and the same domain."""
        if inner.exponent < 0 and outer < 0:
            return False
        if self._nonnegative[inner.base]:
            return True
        if inner.exponent.denominator == 1:
            return outer.denominator == 1
        return (inner.exponent * outer).denominator > 1

    def _rational_power(self, base: Fraction, exponent: Fraction) -> Fraction | None:
        """The exact value, or None if it is irrational."""
        if base == 0 and exponent < 0:
            raise InputError(f"{self.label} is undefined: it divides by zero. Change the divisor.")
        if exponent.denominator > 1:
            if base < 0:
                raise InputError(
                    f"{self.label} is undefined: it takes a root of a negative number. "
                    "Take the minus sign outside."
                )
            root = exact_root(rational(base), exponent.denominator)
            if root is None:
                return None
            base = to_fraction(root)
        if (_bits(base) - 1) * abs(exponent.numerator) > MAX_NUMBER_BITS:
            raise self._too_many_bits()
        return self.bounded(base**exponent.numerator)

    def bounded(self, value: Fraction) -> Fraction:
        """The value, unless it is too long. Long numbers count as more work."""
        bits = _bits(value)
        if bits > MAX_NUMBER_BITS:
            raise self._too_many_bits()
        if bits >> 7:
            self.spend(bits >> 7)
        return value

    def _too_many_bits(self) -> InputError:
        return InputError(
            f"{self.label} needs a number past the limit of {MAX_NUMBER_BITS} bits. "
            "Use numbers of ordinary size."
        )

    def _is_e(self, value: Scalar) -> bool:
        if len(value.terms) != 1 or value.constant or value.terms[0][1] != 1:
            return False
        one = self._positions.get((1, 1), -1)
        return self._nodes[value.terms[0][0]] == Call(EXP.name, one)

    def _split(self, value: Scalar) -> tuple[Fraction, int]:
        """The value as a rational multiple of one node."""
        if len(value.terms) == 1 and not value.constant:
            return value.terms[0][1], value.terms[0][0]
        return ONE, self._position(value)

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


def balanced(join: Callable[[Scalar, Scalar], Scalar], values: Sequence[Scalar]) -> Scalar:
    """Join neighbours in rounds, so that n values make a tree of height log2(n)."""
    while len(values) > 1:
        odd_one = values[len(values) // 2 * 2 :]
        values = [*map(join, values[::2], values[1::2]), *odd_one]
    return values[0]


def _bits(value: Fraction) -> int:
    numerator, denominator = value.as_integer_ratio()
    return (abs(numerator) | denominator).bit_length()
