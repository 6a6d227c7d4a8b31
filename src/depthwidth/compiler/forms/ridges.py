"""Polynomials as sums of ridge functions, which need one hidden layer however high the degree.

A ridge function is a curve in one weighted sum. Differences of powers give any product of powers:
x²·y is ((2x + y)³ − (2x − y)³ − 2y³)/24.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import partial, reduce
from itertools import product

import numpy as np

from depthwidth.compiler.forms.rewriting import Recipe, Rewriting
from depthwidth.compiler.forms.survey import Survey, sample_points
from depthwidth.core.errors import InputError
from depthwidth.target.box import Box
from depthwidth.target.formula.builder import Scalar, number
from depthwidth.target.formula.graph import Formula, Linear, Power, Product, operands

Monomial = tuple[int, ...]
"""Its factors in order, as positions of nodes: (0, 0, 1) is x²·y."""
Polynomial = dict[Monomial, Fraction]
Direction = tuple[tuple[int, int], ...]
"""Nodes with whole weights that share no factor, the first of them positive."""
Ridges = dict[Direction, dict[tuple[Monomial, int], Fraction]]
"""For each direction t, the coefficient of each product of irrational constants and power of t."""

MAX_DEGREE = 8
_MOST_TERMS = 200
_MOST_NODES = 2_000
_ONE = Fraction(1)


def as_ridges(formula: Formula, box: Box) -> Formula | None:
    """The graph with every product of products spelled as ridge functions. None if it has none."""
    if len(formula.nodes) > _MOST_NODES:
        return None
    try:
        with np.errstate(all="ignore"):
            survey = Survey(formula, sample_points(box))
        recipes = dict(_recipes(survey))
        return Rewriting(survey).finish(recipes) if recipes else None
    except (InputError, OverflowError, ValueError):
        return None


def _recipes(survey: Survey) -> Iterator[tuple[int, Recipe]]:
    """A recipe for each largest polynomial that takes more than one layer as it is written."""
    nodes, needed = survey.formula.nodes, set(survey.formula.outputs)
    readings = _polynomials(survey, keeps_sums=False), _polynomials(survey, keeps_sums=True)
    for position in reversed(range(len(nodes))):
        if position not in needed:
            continue
        polynomials = [reading[position] for reading in readings]
        if all(any(_is_nested(survey, monomial) for monomial in one) for one in polynomials):
            ridges = min((_ridges(survey, one) for one in polynomials), key=len)
            needed.update(node for one in polynomials for monomial in one for node in monomial)
            yield position, partial(_written, ridges)
        else:
            needed.update(operands(nodes[position]))


def _is_nested(survey: Survey, monomial: Monomial) -> bool:
    varying = [node for node in monomial if node not in survey.variables.constant]
    return len(varying) > 2 and len(set(varying)) > 1


def _polynomials(survey: Survey, keeps_sums: bool) -> list[Polynomial]:
    """Each node multiplied out. `keeps_sums` takes a bracket such as (x + 2y) for one unknown."""
    variables, found = survey.variables, list[Polynomial]()

    def factor(position: int) -> Polynomial:
        nodes = {node for monomial in found[position] for node in monomial} - variables.constant
        is_flat = all(sum(node in nodes for node in monomial) < 2 for monomial in found[position])
        return {(position,): _ONE} if keeps_sums and is_flat and len(nodes) > 1 else found[position]

    for position, node in enumerate(survey.formula.nodes):
        expanded = None
        match node:
            case _ if position in variables.constant:
                pass
            case Linear(terms, constant):
                parts = ((one, w * own) for at, w in terms for one, own in found[at].items())
                expanded = _collected([*parts, ((), constant)])
            case Product(left, right):
                expanded = _multiplied([factor(left), factor(right)])
            case Power(base, exponent) if exponent in range(MAX_DEGREE + 1):
                expanded = _multiplied([factor(base)] * int(exponent))
        # x·sin(x) is one curve, and stays one unknown.
        unknowns = {node for monomial in expanded or () for node in monomial} - variables.constant
        is_curve = position in variables.argument and not unknowns <= variables.affine
        found.append({(position,): _ONE} if expanded is None or is_curve else expanded)
    return found


def _collected(terms: Iterable[tuple[Monomial, Fraction]]) -> Polynomial:
    total: defaultdict[Monomial, Fraction] = defaultdict(Fraction)
    for monomial, weight in terms:
        total[monomial] += weight
    return {monomial: weight for monomial, weight in total.items() if weight}


def _times(left: Polynomial, right: Polynomial) -> Polynomial:
    pairs = product(left.items(), right.items())
    return _collected((tuple(sorted(one + other)), a * b) for (one, a), (other, b) in pairs)


def _multiplied(factors: list[Polynomial]) -> Polynomial | None:
    """None if the degree or the number of terms is past its limit."""
    if sum(max(map(len, factor), default=0) for factor in factors) > MAX_DEGREE:
        return None
    total: Polynomial = {(): _ONE}
    for factor in factors:
        if len(factor) > _MOST_TERMS or len(total := _times(total, factor)) > _MOST_TERMS:
            return None
    return total


def _centre_and_radius(survey: Survey, node: int) -> tuple[Fraction, Fraction]:
    """Short numbers that take the node to about [−1, 1], where the powers cancel least."""
    low, high = Fraction(survey.lows[node]), Fraction(survey.highs[node])
    step = Fraction(2) ** (math.frexp(high - low)[1] - 5)
    return round((low + high) / 2 / step) * step, max(1, round((high - low) / 2 / step)) * step


def _ridges(survey: Survey, polynomial: Polynomial) -> Ridges:
    """The polynomial as ridge functions of its nodes, each centred and scaled."""
    constants = survey.variables.constant

    def substituted(node: int) -> Polynomial:
        centre, radius = (0 * _ONE, _ONE) if node in constants else _centre_and_radius(survey, node)
        return {(): centre, (node,): radius}

    centred = _collected(
        term
        for monomial, weight in polynomial.items()
        for term in reduce(_times, map(substituted, monomial), Polynomial({(): weight})).items()
    )
    ridges: Ridges = defaultdict(lambda: defaultdict(Fraction))
    for monomial, weight in centred.items():
        fixed = tuple(node for node in monomial if node in constants)
        powers = Counter(node for node in monomial if node not in constants)
        for direction, share in _differences(powers):
            ridges[direction][fixed, powers.total()] += weight * share
    return ridges


def _differences(powers: Counter[int]) -> Iterator[tuple[Direction, Fraction]]:
    """Directions t with shares c, such that Σ c·tᵈ is the product of these powers, of degree d.

    Taking a central differences of tᵈ in each unknown with the power a leaves only that product.
    """
    degree = powers.total()
    for steps in product(*(range(power + 1) for power in powers.values())):
        weights = [power - 2 * step for power, step in zip(powers.values(), steps, strict=True)]
        if any(weights) or not degree:
            common = math.gcd(*weights) * (-1 if next(filter(None, weights), 1) < 0 else 1)
            count = math.prod(map(math.comb, powers.values(), steps)) * (-1) ** sum(steps)
            pairs = zip(powers, weights, strict=True)
            yield (
                tuple((node, weight // common) for node, weight in pairs if weight),
                Fraction(count * common**degree, 2**degree * math.factorial(degree)),
            )


def _written(ridges: Ridges, new: Rewriting) -> Scalar:
    builder, parts = new.builder, []
    for direction, coefficients in ridges.items():
        terms = []
        for node, weight in direction:
            centre, radius = _centre_and_radius(new.survey, node)
            terms.append((weight / radius, builder.difference(new[node], number(centre))))
        along = builder.combine(terms)
        for (fixed, degree), coefficient in coefficients.items():
            power = builder.raised(along, Fraction(degree))
            parts.append((coefficient, builder.product([*(new[node] for node in fixed), power])))
    return builder.combine(parts)
