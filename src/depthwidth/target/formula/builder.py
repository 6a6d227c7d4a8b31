"""Arithmetic that builds the graph of a formula in normal form.

A saved network checks only while its text keeps the same normal form, in any order of nodes.

No rewrite here may hide an undefined value: `x/x`, `0*log(x)` and `sqrt(x)^2` keep their faults.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction

from depthwidth.core.errors import InputError
from depthwidth.core.exact import MAX_NUMBER_BITS
from depthwidth.core.rigor import rational, to_fraction
from depthwidth.target.box import Box
from depthwidth.target.formula.graph import (
    Call,
    Indicator,
    Linear,
    Maximum,
    Node,
    Pi,
    Power,
    Product,
    operands,
    renumbered,
)
from depthwidth.target.formula.limits import MAX_EXPONENT
from depthwidth.target.formula.node_store import (
    MINUS_ONE,
    ONE,
    OPERATION_WORK,
    ZERO,
    NodeStore,
    Scalar,
    bits_of,
    number,
)
from depthwidth.target.functions import EXP, FUNCTIONS, LOG, RELU
from depthwidth.target.functions.powers import exact_root

__all__ = ["MINUS_ONE", "ONE", "ZERO", "GraphBuilder", "Scalar", "Shorthands", "balanced", "number"]

# In a higher power the factor stays inside: (x/1000)^200 fits float64 where x^200 does not.
_MAX_FACTORED_EXPONENT = 8

Shorthands = Mapping[tuple[str, int], Callable[..., Scalar]]
"""Rules that replace the usual expansion of a call, by its name and number of arguments."""


class GraphBuilder(NodeStore):
    """Scalar arithmetic that records a graph."""

    def __init__(
        self,
        input_names: Sequence[str],
        shorthands: Shorthands | None = None,
        box: Box | None = None,
    ) -> None:
        super().__init__(input_names, box)
        self.shorthands = shorthands or {}

    def pi(self) -> Scalar:
        return self._add(Pi())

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
        if (bits_of(base) - 1) * abs(exponent.numerator) > MAX_NUMBER_BITS:
            raise self._too_many_bits()
        return self.bounded(base**exponent.numerator)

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


def balanced(join: Callable[[Scalar, Scalar], Scalar], values: Sequence[Scalar]) -> Scalar:
    """Join neighbours in rounds, so that n values make a tree of height log2(n)."""
    while len(values) > 1:
        odd_one = values[len(values) // 2 * 2 :]
        values = [*map(join, values[::2], values[1::2]), *odd_one]
    return values[0]
