"""Sums with their common factors taken out, or their squares completed."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from fractions import Fraction
from functools import partial, reduce

from depthwidth.compiler.forms.rewriting import Recipe, Rewriting
from depthwidth.compiler.forms.survey import Powers, Survey, Term, multiplied, times
from depthwidth.target.formula.builder import Scalar, number
from depthwidth.target.formula.graph import Call, Linear, Power

Square = tuple[Fraction, list[Term]]
"""A number times the square of a sum."""

_TWO = Fraction(2)
_MOST_TERMS = 1200
_COMPLEMENTS = {"sin": "cos", "cos": "sin"}


def _sums(survey: Survey) -> Iterator[tuple[int, list[Term]]]:
    """The sums in which some term multiplies different variables."""
    for position, node in enumerate(survey.formula.nodes):
        terms = survey.terms(position) if isinstance(node, Linear) else []
        if 1 < len(terms) <= _MOST_TERMS and any(len(survey.variables_in(p)) > 1 for _, p in terms):
            yield position, terms


def factored_out(survey: Survey) -> Iterator[tuple[int, Recipe]]:
    """Horner's rule, and one denominator: x·y + x·z is x·(y + z), and a/d + b/d is (a + b)/d."""
    for position, terms in _sums(survey):
        for factor in _shared_factors(survey, terms)[:3]:
            yield position, partial(_horner, terms, factor)


def _shared_factors(survey: Survey, terms: list[Term]) -> list[tuple[int, bool]]:
    """Nodes in several terms, each with whether it multiplies. The commonest come first."""
    counts = Counter(
        (base, exponent > 0)
        for _, powers in terms
        for base, exponent in powers.items()
        if survey.variable(base) is not None
    )
    mixed = {base for _, own in terms if len(survey.variables_in(own)) > 1 for base in own}
    return [factor for factor, count in counts.most_common() if count > 1 and factor[0] in mixed]


def _horner(terms: list[Term], factor: tuple[int, bool] | None, new: Rewriting) -> Scalar:
    parts = []
    while factor := factor or next(iter(_shared_factors(new.survey, terms)), None):
        base, side = factor[0], 1 if factor[1] else -1
        sharing = [term for term in terms if side * term[1].get(base, 0) > 0]
        terms = [term for term in terms if not side * term[1].get(base, 0) > 0]
        common = {base: min((powers[base] for _, powers in sharing), key=abs)}
        inner = [(weight, multiplied((powers, 1), (common, -1))) for weight, powers in sharing]
        parts.append(new.product(common, _horner(inner, None, new)))
        factor = None
    return new.builder.total([*parts, new.total(terms)])


def completed_squares(survey: Survey) -> Iterator[tuple[int, Recipe]]:
    """a² + b² − 2ab·cos t is (a − b·cos t)² + (b·sin t)², and √(u²) is |u|."""
    found: dict[int, tuple[list[Square], list[Term]]] = {}
    for position, terms in _sums(survey):
        found[position] = _completed(_multiplied_out(survey, terms))
        if any(len(root) > 1 for _, root in found[position][0]):
            yield position, partial(_sum_of_squares, *found[position])
    for position, node in enumerate(survey.formula.nodes):
        if isinstance(node, Power) and node.exponent.denominator == 2:
            terms = survey.terms(node.base)
            squares, rest = found.get(node.base) or _completed(terms[:_MOST_TERMS])
            if len(squares) == 1 and squares[0][0] > 0 and not rest:
                yield position, partial(_root_of_square, squares[0], node.exponent)


def _collected(terms: list[Term]) -> list[Term]:
    weights: defaultdict[tuple[tuple[int, Fraction], ...], Fraction] = defaultdict(Fraction)
    for weight, powers in terms:
        weights[tuple(sorted(powers.items()))] += weight
    return [(weight, dict(powers)) for powers, weight in weights.items() if weight]


def _multiplied_out(survey: Survey, terms: list[Term]) -> list[Term]:
    """Products of two brackets are expanded, as `(x - m) @ S @ (x - m)` needs."""
    found: list[Term] = []
    for weight, powers in terms:
        if list(powers.values()) == [1, 1] and len(found) < 8 * _MOST_TERMS:
            found += reduce(times, map(survey.terms, powers), [(weight, {})])
        else:
            found.append((weight, powers))
    return _collected(found)


def _completed(terms: list[Term]) -> tuple[list[Square], list[Term]]:
    """The squares, and the terms that are left."""
    squares: list[Square] = []
    while 0 < len(terms) <= _MOST_TERMS:
        spoilt = {
            base
            for _, powers in terms
            for base, exponent in powers.items()
            if exponent != 1 and powers != {base: _TWO}
        }
        crossed = {base for _, powers in terms for base, own in powers.items() if own == 1}
        usable = (crossed if len(terms) > 1 else {*terms[0][1]}) - spoilt
        pivots = [(w, min(own)) for w, own in terms if usable & {*own} and own == {min(own): 2}]
        if not pivots:
            break
        weight, base = max(pivots, key=lambda pivot: abs(pivot[0]))
        unit: Powers = {base: Fraction(1)}
        shift = [
            (own / (2 * weight), multiplied((powers, 1), (unit, -1)))
            for own, powers in terms
            if powers.get(base) == 1
        ]
        squares.append((weight, [(Fraction(1), unit), *shift]))
        excess = [(-weight * own, powers) for own, powers in times(shift, shift)]
        terms = _collected([*(term for term in terms if base not in term[1]), *excess])
    return squares, terms


def _sum_of_squares(squares: list[Square], rest: list[Term], new: Rewriting) -> Scalar:
    parts = [(weight, new.builder.raised(new.total(root), _TWO)) for weight, root in squares]
    return new.builder.combine([*parts, (Fraction(1), _pythagorean(rest, new) or new.total(rest))])


def _pythagorean(terms: list[Term], new: Rewriting) -> Scalar | None:
    """m²·(1 − cos² t) as (m·sin t)², and the same with sine and cosine swapped."""
    if len(terms) != 2 or terms[0][0] != -terms[1][0]:
        return None
    for (weight, common), (_, other) in (terms, terms[::-1]):
        extra = multiplied((other, 1), (common, -1))
        if [*extra.values()] == [2] and not any(exponent % 2 for exponent in common.values()):
            node = new.survey.formula.nodes[min(extra)]
            if isinstance(node, Call) and node.function in _COMPLEMENTS:
                wave = new.builder.call(_COMPLEMENTS[node.function], new[node.argument])
                root = new.product(multiplied((common, 1 / _TWO)), wave)
                return new.builder.scaled(weight, new.builder.raised(root, _TWO))
    return None


def _root_of_square(square: Square, exponent: Fraction, new: Rewriting) -> Scalar:
    (weight, root), builder = square, new.builder
    size = builder.call("abs", new.total(root))
    return builder.product(
        [builder.raised(number(weight), exponent), builder.raised(size, 2 * exponent)]
    )
