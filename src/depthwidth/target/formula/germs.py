"""Dividing a power of t out of a formula exactly, where t is a sum of nodes that reaches zero.

With t = x, sin(x) is t·sin_rest1(x) and 1/x is t^-1, so their product is sin_rest1(x), which is
defined at zero too. Every step is an identity for t ≠ 0; `docs/proofs/branches.md` lists them.
"""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from fractions import Fraction
from functools import wraps
from typing import NamedTuple, TypeVar

from depthwidth.core.rigor import to_fraction
from depthwidth.target.formula.arrays import entries
from depthwidth.target.formula.builder import MINUS_ONE, ONE, ZERO, Scalar, number
from depthwidth.target.formula.editor import Editor, Substitution, is_zero, without_zeros
from depthwidth.target.formula.graph import Call, Linear, Power, Product, operands
from depthwidth.target.formula.lowering import lower
from depthwidth.target.functions import FUNCTIONS, LOG, XLOGX, rest_of

_DEEPEST, _MOST_STEPS, _LONGEST_SUM = 80, 20_000, 8
_Given = TypeVar("_Given")
_Found = TypeVar("_Found")


class NoGerm(Exception):
    """No identity that we know applies."""


class Germ(NamedTuple):
    """t^order·(unit + logged·log t). With order 0 and nothing logged, it is an ordinary value."""

    order: Fraction
    unit: Scalar
    logged: Scalar | None = None

    @property
    def is_singular(self) -> bool:
        return self.order < 0 or self.logged is not None


def _limited(method: Callable[["Germs", _Given], _Found]) -> Callable[["Germs", _Given], _Found]:
    """Gives up past a fixed depth or count of calls, which no machine affects."""

    @wraps(method)
    def limited(self: "Germs", given: _Given) -> _Found:
        self.steps += 1
        if self.depth >= _DEEPEST or self.steps > _MOST_STEPS:
            raise NoGerm
        self.depth += 1
        try:
            return method(self, given)
        finally:
            self.depth -= 1

    return limited


class Germs:
    """The germs of nodes at t = 0. Only the `suspects` may be undefined there."""

    def __init__(self, editor: Editor, t: Scalar, suspects: Container[int]) -> None:
        self._editor, self._t, self._suspects = editor, t, suspects
        # The last term is part of no other, so they stay as they are when it is solved for.
        self._pivot, self._weight = editor.separated(t)[0].terms[-1]
        zero = editor.solved_for(self._pivot, t, number(ZERO))
        self._at_zero = Substitution(editor, zero, self._cancelling)
        self._germs: dict[int, Germ] = {}
        self._rates: dict[int, Scalar] = {}
        self.depth = self.steps = 0
        self.replaced: set[int] = set()
        """The nodes that are singular, or made from one that is."""
        self.needs_positive = False
        """Whether a step took the root or the logarithm of t."""

    @_limited
    def of(self, position: int) -> Germ:
        is_reached = isinstance(self._editor.node(self._pivot), Power) or self._at_zero.changes(
            position
        )
        if position not in self._suspects or not is_reached:
            return Germ(ZERO, self._editor.value(position))
        if position not in self._germs:
            editor = self._editor
            parts = [self.of(part) for part in operands(editor.node(position))]
            with editor.labelled(editor.label_of(position)):
                germ = self._germ(position, parts)
                self._germs[position] = self._settled(germ or Germ(ZERO, editor.value(position)))
            if germ is not None:
                self.replaced.add(position)
        return self._germs[position]

    def _germ(self, position: int, parts: list[Germ]) -> Germ | None:
        editor, node = self._editor, self._editor.node(position)
        is_singular = any(part.is_singular for part in parts)
        match node, editor.node(self._pivot):
            # With t = sqrt(u), 1/t has been written as u^(-1/2).
            case Power(base, exponent), Power(radicand, root) if exponent < 0 < root < 1:
                if base == radicand and self._t == editor.value(self._pivot) and not is_singular:
                    return Germ(exponent / root, number(ONE))
        is_log = isinstance(node, Call) and FUNCTIONS[node.function] is LOG
        if is_log or (isinstance(node, Power) and (node.exponent < 0 or is_singular)):
            order, unit, logged = self._factored(parts[0])
            if logged is not None:
                raise NoGerm
            if is_singular and not (isinstance(node, Power) and node.exponent > 0):
                self._require_never_switched_off(unit)
            if order and isinstance(node, Power):
                return self._power(order, unit, node.exponent)
            if order:
                self._take_root(order)
                return Germ(ZERO, editor.call(LOG.name, unit), number(order))
        if not is_singular:
            is_new = not self.replaced.isdisjoint(operands(node))
            return Germ(ZERO, editor.applied(position, [p.unit for p in parts])) if is_new else None
        if isinstance(node, Linear):
            weights = [*(weight for _, weight in node.terms), node.constant]
            return self._sum(list(zip(weights, [*parts, Germ(ZERO, number(ONE))], strict=True)))
        if isinstance(node, Product):
            first, second = sorted(map(self._factored, parts), key=lambda g: g.logged is not None)
            if first.logged is None:
                unit = self._product([first.unit, second.unit])
                logged = second.logged and self._product([first.unit, second.logged])
                return Germ(first.order + second.order, unit, logged)
        raise NoGerm

    def _sum(self, terms: list[tuple[Fraction, Germ]]) -> Germ:
        lowest = min(germ.order for _, germ in terms)

        def total(parts: Iterable[tuple[Fraction, Fraction, Scalar | None]]) -> Scalar:
            return self._editor.combine(
                [(weight, self._times_t(k - lowest, part)) for weight, k, part in parts if part]
            )

        logged = total((weight, germ.order, germ.logged) for weight, germ in terms)
        unit = total((weight, germ.order, germ.unit) for weight, germ in terms)
        return Germ(lowest, unit, None if logged == number(ZERO) else logged)

    def _settled(self, germ: Germ) -> Germ:
        """The germ as an ordinary value, if it has a limit at t = 0."""
        order, unit, logged = self._factored(germ) if germ.order < 0 else germ
        if order < 0 or (order == 0 and logged):
            return Germ(order, unit, logged)
        editor, value = self._editor, self._times_t(order, unit)
        if logged:
            # t^k·log t is t^(k-j)·xlogx(t^j)/j for any j > 0.
            inner = min(order, ONE)
            limit = editor.call(XLOGX.name, editor.raised(self._t, inner))
            term = self._times_t(order - inner, self._product([logged, limit]))
            value = editor.combine([(ONE, value), (1 / inner, term)])
        return Germ(ZERO, value)

    def _factored(self, germ: Germ) -> Germ:
        if germ.logged is not None:
            return germ
        order, unit, _ = self._leading(germ.unit)
        return Germ(germ.order + order, unit)

    @_limited
    def _leading(self, value: Scalar) -> Germ:
        """The value with as high a power of t taken out as can be."""
        editor = self._editor
        try:
            if len(value.terms) == 1 and not value.constant and value.terms[0][0] != self._pivot:
                ((position, weight),), node = value.terms, editor.node(value.terms[0][0])
                if isinstance(node, Product | Power) and self._at_zero.changes(position):
                    parts = [self._leading(editor.value(part)) for part in operands(node)]
                    order, units = sum((p.order for p in parts), ZERO), [p.unit for p in parts]
                    if not order or (isinstance(node, Power) and node.exponent < 0):
                        return Germ(ZERO, value)
                    if isinstance(node, Power):
                        order, units[0], _ = self._power(order, units[0], node.exponent)
                    return Germ(order, self._product([number(weight), *units]))
            if not is_zero(value) and is_zero(self._at_zero(value)):
                order, unit, _ = self._leading(self._rate_of(value))
                return Germ(order + 1, unit)
        except NoGerm:
            pass
        return Germ(ZERO, value)

    def _power(self, order: Fraction, unit: Scalar, exponent: Fraction) -> Germ:
        if exponent.denominator > 1:
            self._take_root(order)
        return Germ(order * exponent, self._editor.raised(unit, exponent))

    def _take_root(self, order: Fraction) -> None:
        """A root or logarithm of t^order splits off only for t ≥ 0: sqrt(t²) is not t."""
        found = self._editor.interval(self._t)
        if found is None or found.lo < 0:
            if order.numerator % 2 == 0:
                raise NoGerm
            self.needs_positive = True

    def _require_never_switched_off(self, divisor: Scalar) -> None:
        """A divisor that the text lacks must not be made 0 by a comparison.

        With c = (x != 0), 1/(c/x + 1) is 1 at zero. It would become x/(c + x), which is 0/0 there,
        and a product with a factor that comparisons make 0 is taken for 0.
        """
        if not self._editor.sign(divisor) and self._editor.may_jump(divisor):
            raise NoGerm

    def _rate_of(self, value: Scalar) -> Scalar:
        """The q with value = (value at t = 0) + t·q."""
        return self._editor.combine([(w, self._rate(term)) for term, w in value.terms if w])

    @_limited
    def _rate(self, position: int) -> Scalar:
        if position == self._pivot:
            return number(1 / self._weight)
        if not self._at_zero.changes(position):
            return number(ZERO)
        if position not in self._rates:
            self._rates[position] = self._new_rate(position)
        return self._rates[position]

    def _new_rate(self, position: int) -> Scalar:
        editor, node = self._editor, self._editor.node(position)
        if isinstance(node, Linear):
            return self._rate_of(Scalar(node.terms, ZERO))
        if isinstance(node, Product):
            left, right = sorted(operands(node), key=lambda at: not is_zero(self._at_zero.of(at)))
            parts = [self._product([self._rate(left), editor.value(right)])]
            if not is_zero(start := self._at_zero.of(left)):
                parts.append(self._product([start, self._rate(right)]))
            return editor.total(parts)
        if not isinstance(node, Power | Call):
            raise NoGerm
        (operand,) = operands(node)
        rate, u, c = self._rate(operand), editor.value(operand), self._at_zero.of(operand)
        editor.label = editor.label_of(position)
        if isinstance(node, Power):
            return self._product([rate, self._power_secant(u, c, node.exponent)])
        function = FUNCTIONS[node.function]
        if c == number(to_fraction(function.centre)) and (rest := rest_of(function)):
            return self._product([rate, editor.call(rest.name, u)])
        if function.secant is None:
            raise NoGerm
        return self._product([rate, self._secant(function.secant, u=u, c=c)])

    def _secant(self, text: str, **names: Scalar) -> Scalar:
        with self._editor.labelled(self._editor.label):
            (secant,) = entries(lower(self._editor, text, names))
        return secant

    def _power_secant(self, u: Scalar, c: Scalar, exponent: Fraction) -> Scalar:
        """(u^p - c^p)/(u - c)."""
        editor, (top, bottom) = self._editor, exponent.as_integer_ratio()
        if is_zero(c) and top > 0 and bottom == 1:
            return editor.raised(u, exponent - 1)
        if is_zero(c):
            raise NoGerm
        if max(abs(top), bottom) > _LONGEST_SUM:
            self._require_never_switched_off(c)
            text = "p * c^(p - 1) * exp_rest1(p * log(u/c)) * log_rest1(u/c)"
            return self._secant(text, u=u, c=c, p=number(exponent))
        u, c = (editor.raised(end, Fraction(1, bottom)) for end in (u, c))

        def mixed(i: int, j: int) -> Scalar:
            return self._product([editor.raised(w, Fraction(k)) for w, k in ((u, i), (c, j)) if k])

        def secant(n: int) -> Scalar:
            steps = range(n) if n > 0 else range(n, 0)
            return editor.combine(
                [(ONE if n > 0 else MINUS_ONE, mixed(i, n - 1 - i)) for i in steps]
            )

        return self._product([secant(top), editor.raised(secant(bottom), MINUS_ONE)])

    def _times_t(self, order: Fraction, value: Scalar) -> Scalar:
        return self._product([self._editor.raised(self._t, order), value]) if order else value

    def _cancelling(self, position: int, arguments: Sequence[Scalar]) -> Scalar:
        if isinstance(self._editor.node(position), Product):
            return without_zeros(self._product(arguments))
        return without_zeros(self._editor.applied(position, arguments))

    def _product(self, values: Sequence[Scalar]) -> Scalar:
        """The product, in which a factor that is never zero cancels its reciprocal."""
        editor, factor = self._editor, ONE
        powers: Counter[tuple[int, bool]] = Counter()
        pending = [(value, 1) for value in values]
        while pending:
            editor.spend(1)
            value, count = pending.pop()
            if len(value.terms) == 1 and not value.constant and value.terms[0][1]:
                position, weight = value.terms[0]
            elif value.terms or (count < 0 and not value.constant):
                position, weight = editor.position(value), ONE
            else:
                position, weight = -1, value.constant
            factor = editor.bounded(
                factor * editor.raised(number(weight), Fraction(count)).constant
            )
            if position < 0:
                continue
            node, is_nonzero = editor.node(position), bool(editor.sign(editor.value(position)))
            if isinstance(node, Product):
                pending += [(editor.value(part), count) for part in operands(node)]
            elif (
                isinstance(node, Power)
                and node.exponent.denominator == 1
                and (count > 0 or is_nonzero or node.exponent > 0)
            ):
                pending.append((editor.value(node.base), count * node.exponent.numerator))
            else:
                powers[position, count < 0 and not is_nonzero] += count
        kept = [editor.raised(editor.value(at), Fraction(n)) for (at, _), n in powers.items() if n]
        return editor.product([number(factor), *kept])
