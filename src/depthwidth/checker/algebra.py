"""Exact algebra on sums of products of powers, in which equal formulas tend to look the same.

A value is a `Sum`: {((x, 2),): 1, ((x, 1), (y, 1)): -2} is x² − 2xy. Its unknowns are *atoms*:
numbered real functions that are defined on the whole box. Every operation returns a sum with
exactly the values that it should have, so two formulas with the same sum are equal. The converse
may fail, which only costs a proof.

One invariant makes exponents add: an atom with a negative exponent is never zero, and an atom with
a fractional exponent is never negative.
"""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from itertools import product

Monomial = tuple[tuple[int, Fraction], ...]
"""Atoms in order, each with an exponent that is not zero."""
Sum = Mapping[Monomial, Fraction]
"""Each monomial has a weight that is not zero."""
Factored = tuple[Fraction, Monomial]
Signs = frozenset[int]
"""Which of −1, 0 and 1 a value's sign may be."""

ANY, POSITIVE, NONNEGATIVE = frozenset({-1, 0, 1}), frozenset({1}), frozenset({0, 1})
_ONE = Fraction(1)
_MOST_TERMS = 256
_MOST_BITS = 1 << 16
_SMALL_PRIMES = [n for n in range(2, 100) if all(n % k for k in range(2, n))]


class TooMuchWork(Exception):
    """The sums have grown past the limit on work."""


@dataclass
class _Atom:
    signs: Signs
    period: int = 0
    power: Sum | None = None
    """The atom to the power `period`, in earlier atoms: 1 − cos² for sin, or P for (P)."""
    exp_of: Monomial | None = None
    log_of: int | None = None
    is_number: bool = False


def constant(value: Fraction) -> Sum:
    return {(): value} if value else {}


def _single(atom: int, exponent: Fraction = _ONE) -> Sum:
    return {((atom, exponent),): _ONE}


def _merged(*monomials: Iterable[tuple[int, Fraction]]) -> Monomial:
    exponents: dict[int, Fraction] = {}
    for monomial in monomials:
        for atom, exponent in monomial:
            exponents[atom] = exponents[atom] + exponent if atom in exponents else exponent
    return tuple(sorted(item for item in exponents.items() if item[1]))


class Algebra:
    """Holds the atoms. `power` and `log` may be given only arguments inside their domains."""

    def __init__(self, work: int) -> None:
        self._work = work
        self._atoms: list[_Atom] = []
        self._numbers: dict[Hashable, int] = {}
        self._known_signs: dict[Monomial, Signs] = {}

    def unknown(self, key: Hashable) -> Sum:
        """A value that is known only to be the same whenever `key` is."""
        return _single(self._atom(("unknown", key), _Atom(ANY)))

    def root_of(self, key: Hashable, square: Sum) -> Sum:
        """As `unknown`, for a value whose square is known."""
        return _single(self._atom(("root", key), _Atom(ANY, 2, square)))

    def total(self, parts: Iterable[tuple[Fraction, Sum]]) -> Sum:
        found: dict[Monomial, Fraction] = {}
        for factor, part in parts:
            for monomial, weight in part.items():
                value = found[monomial] = found.get(monomial, 0) + factor * weight
                self._spend(1 + len(monomial), value)
        return {monomial: weight for monomial, weight in found.items() if weight}

    def times(self, left: Sum, right: Sum) -> Sum:
        if len(left) * len(right) > _MOST_TERMS:
            (a, first), (b, second) = self.factored(left), self.factored(right)
            # A long sum may prove to be zero only once it is factored.
            return self._expanded(a * b, _merged(first, second)) if a and b else {}
        return self.total(
            (_ONE, self._expanded(a * b, _merged(first, second)))
            for (first, a), (second, b) in product(left.items(), right.items())
        )

    def power(self, base: Sum, exponent: Fraction) -> Sum:
        weight, monomial = self.factored(base)
        if not weight:
            return constant(Fraction(not exponent))
        if exponent.denominator > 1:
            weight, monomial = _ONE, self._magnitude(weight, monomial)
        return self._expanded(
            self._raised(weight, exponent.numerator),
            _merged((atom, own * exponent) for atom, own in monomial),
        )

    def exp(self, argument: Sum) -> Sum:
        """exp(2x + log(y)/2) is exp(x)²·√y."""
        factors = []
        for monomial, weight in argument.items():
            is_one_atom = len(monomial) == 1 and monomial[0][1] == 1
            atom = self._atoms[monomial[0][0]].log_of if is_one_atom else None
            if atom is None:
                atom = self._atom(("exp", monomial), _Atom(POSITIVE, exp_of=monomial))
            factors.append((atom, weight))
        return self._expanded(_ONE, _merged(factors))

    def log(self, argument: Sum) -> Sum:
        """log(x²·exp(y)) is 2·log|x| + y."""
        parts = []
        for atom, exponent in self._magnitude(*self.factored(argument)):
            inner = self._atoms[atom].exp_of
            if inner is None:
                inner = ((self._atom(("log", atom), _Atom(ANY, log_of=atom)), _ONE),)
            parts.append((exponent, {inner: _ONE}))
        return self.total(parts)

    def factored(self, value: Sum) -> Factored:
        """The value as one term: 2x + 2x/y is 2·x·y⁻¹·(y + 1), with the bracket as an atom."""
        common: Monomial = ()
        while len(value) > 1:
            lowest = self._lowest_powers(value)
            if not lowest and (roots := self._leading_roots(value)):
                common = _merged(common, roots)
                inverse = [(atom, -own) for atom, own in roots]
                value = self.total(
                    (_ONE, self._expanded(weight, _merged(monomial, inverse)))
                    for monomial, weight in value.items()
                )
                continue
            if not lowest:
                terms = sorted(value.items())
                weight = terms[0][1]
                bracket = {monomial: own / weight for monomial, own in terms}
                atom = _Atom(self._termwise_signs(bracket), 1, bracket)
                number = self._atom(("sum", *bracket.items()), atom)
                return weight, _merged(common, [(number, _ONE)])
            common, inverse = _merged(common, lowest), [(atom, -own) for atom, own in lowest]
            value = self.total(
                (_ONE, self._expanded(weight, _merged(monomial, inverse), below_zero=False))
                for monomial, weight in value.items()
            )
        for monomial, weight in value.items():
            return weight, _merged(common, monomial)
        return Fraction(0), ()

    def equal(self, left: Sum, right: Sum) -> bool:
        return not self.factored(self.total([(_ONE, left), (-_ONE, right)]))[0]

    def signs(self, value: Sum) -> Signs:
        weight, monomial = self.factored(value)
        known = _times(_sign_of(weight), self._known_signs.get(monomial, ANY))
        return known & self._termwise_signs({monomial: weight}) & self._termwise_signs(value)

    def learn(self, value: Sum, signs: Signs) -> None:
        """Record a proven fact: on the whole box, the value's sign is among `signs`."""
        weight, monomial = self.factored(value)
        if weight:
            signs = _times(_sign_of(weight), signs) & self._known_signs.get(monomial, ANY)
            self._known_signs[monomial] = signs
            doubtful = [one for one in monomial if self._atoms[one[0]].signs != POSITIVE]
            if len(doubtful) == 1 and abs(doubtful[0][1]) == 1:
                self._atoms[doubtful[0][0]].signs &= signs

    def _atom(self, key: Hashable, atom: _Atom) -> int:
        number = self._numbers.setdefault(key, len(self._atoms))
        if number == len(self._atoms):
            self._atoms.append(atom)
        return number

    def _lowest_powers(self, value: Sum) -> Monomial:
        """The monomial that divides every term, and clears their denominators."""
        exponents: dict[int, list[Fraction]] = {}
        for monomial in value:
            self._spend(1 + len(monomial))
            for atom, exponent in monomial:
                exponents.setdefault(atom, []).append(exponent)
        return _merged(
            (atom, min(found) if len(found) == len(value) else min(Fraction(0), *found))
            for atom, found in exponents.items()
        )

    def _leading_roots(self, value: Sum) -> Monomial:
        """The roots of numbers in one fixed term, to be taken out: √2·x + y and x + y/√2 agree."""

        def split(monomial: Monomial) -> tuple[Monomial, Monomial]:
            roots = tuple(one for one in monomial if self._atoms[one[0]].is_number)
            return tuple(one for one in monomial if one not in roots), roots

        return min(map(split, value))[1]

    def _magnitude(self, weight: Fraction, monomial: Monomial) -> Monomial:
        """The absolute value of a nonzero term, in atoms that are never negative."""
        factors = []
        for number, side in ((abs(weight.numerator), _ONE), (weight.denominator, -_ONE)):
            for divisor in (*_SMALL_PRIMES, None):
                prime = divisor or number
                while number > 1 and number % prime == 0:
                    self._spend(1, Fraction(number))
                    number //= prime
                    atom = _Atom(POSITIVE, 1, constant(Fraction(prime)), is_number=True)
                    factors.append((self._atom(("number", prime), atom), side))
        for number, exponent in monomial:
            if -1 in (signs := self._atoms[number].signs):
                negated = {((number, _ONE),): -_ONE}
                rule = (2, _single(number, Fraction(2))) if 1 in signs else (1, negated)
                atom = _Atom(frozenset(map(abs, signs)), *rule)
                number = self._atom(("abs", number), atom)
            factors.append((number, exponent))
        return _merged(factors)

    def _expanded(self, weight: Fraction, monomial: Monomial, below_zero: bool = True) -> Sum:
        """One term with its brackets multiplied out, unless that makes too many terms.

        With `below_zero`, negative powers of single terms are spelled out too: 2^(−1/2) is √2/2.
        """
        self._spend(1, weight)
        kept, brackets = dict(monomial), []
        for number, exponent in monomial:
            self._spend(1, exponent)
            atom = self._atoms[number]
            if atom.power is not None and (times := math.floor(exponent / atom.period)):
                if len(atom.power) == 1 and (times > 0 or below_zero):
                    ((inner, factor),) = atom.power.items()
                    kept[number] -= times * atom.period
                    rest = _merged(kept.items(), ((part, own * times) for part, own in inner))
                    return self._expanded(weight * self._raised(factor, times), rest, below_zero)
                if 0 < times <= _MOST_TERMS:
                    brackets.append((number, atom, times))
        if not brackets or math.prod(map(_terms_in, brackets)) > _MOST_TERMS:
            return {monomial: weight}
        factors = []
        for number, atom, times in brackets:
            kept[number] -= times * atom.period
            factors += [atom.power or {}] * times
        found: Sum = {_merged(kept.items()): weight}
        for bracket in factors:
            found = self.total(
                (_ONE, self._expanded(a * b, _merged(first, second), below_zero))
                for (first, a), (second, b) in product(found.items(), bracket.items())
            )
        return found

    def _termwise_signs(self, value: Sum) -> Signs:
        terms = []
        for monomial, weight in value.items():
            signs = _sign_of(weight)
            for number, exponent in monomial:
                own = self._atoms[number].signs - ({0} if exponent < 0 else set())
                signs = _times(signs, own if exponent % 2 == 1 else frozenset(map(abs, own)))
            terms.append(signs)
        return reduce(_plus, terms, frozenset({0}))

    def _raised(self, base: Fraction, exponent: int) -> Fraction:
        if abs(base) != 1 and _bits(base) * abs(exponent) > _MOST_BITS:
            raise TooMuchWork
        return base**exponent

    def _spend(self, work: int, number: Fraction = _ONE) -> None:
        self._work -= work + (_bits(number) >> 6)
        if self._work < 0 or _bits(number) > _MOST_BITS:
            raise TooMuchWork


def _terms_in(bracket: tuple[int, _Atom, int]) -> int:
    _, atom, times = bracket
    return math.comb(len(atom.power or {}) + times - 1, times)


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _sign_of(number: Fraction) -> Signs:
    return frozenset({(number > 0) - (number < 0)})


def _times(left: Signs, right: Signs) -> Signs:
    return frozenset(a * b for a in left for b in right)


def _plus(left: Signs, right: Signs) -> Signs:
    if any(a * b < 0 for a in left for b in right):
        return ANY
    return frozenset(a or b for a in left for b in right)
