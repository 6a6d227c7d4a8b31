"""A quick estimate of the neurons that a graph needs, good enough to rank equal forms."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from depthwidth.compiler.forms.survey import Survey
from depthwidth.target.formula.evaluate import values
from depthwidth.target.formula.graph import Formula, Linear, Power, Product, Shortfall, operands
from depthwidth.target.formula.roots import euclidean_terms
from depthwidth.target.formula.univariate import Terms, restrict, terms_of

_CELLS = 256
_WAVES, _FOLDED_WAVE = ("sin", "cos"), 0.04
_END_SHARES = 2.0 ** -np.arange(10, 40, 5)


class _Step(NamedTuple):
    """One operation. To an error of e it takes (wiggle/e)^(1/3) + log₂(spread/e) neurons or so."""

    gains: dict[int, float]
    """How far the result moves with each operand."""
    wiggle: float = 0.0
    spread: float = 0.0
    squares: int = 0
    degree: float = math.inf
    """A polynomial needs no more squares than this, at any accuracy."""


def estimate(survey: Survey, tolerances: Sequence[float], roundoff: float) -> tuple[float, float]:
    """The neurons, and the share of the tolerance that the graph's shortfalls take.

    The accuracy that each output needs is followed back to the inputs, and priced at each step.
    """
    formula, sizes = survey.formula, np.fmax(-survey.lows, survey.highs)
    needs: defaultdict[int, float] = defaultdict(float)
    for output, tolerance in zip(formula.outputs, tolerances, strict=True):
        needs[output] = max(needs[output], 4 / tolerance)
    total = left_out = 0.0
    for position in reversed(range(len(formula.input_names), len(formula.nodes))):
        need, node = needs[position], formula.nodes[position]
        if isinstance(node, Shortfall):
            left_out += need / 4 * float(node.floor) ** survey.lows[node.exponent]
        elif need and position not in survey.variables.constant:
            # Rounding alone would use up the error.
            total += 100 * math.log2(1 + 16 * need * sizes[position] * roundoff)
            for step in _steps(survey, position):
                pieces = max(1.0, (step.wiggle * need) ** (1 / 3))
                spline = pieces + step.squares * math.log2(1 + step.spread * need / pieces**2)
                total += min(spline, step.degree * math.log2(2 + step.spread * need))
                for operand, gain in step.gains.items():
                    needs[operand] += need * gain
    return total if math.isfinite(total) else math.inf, left_out


def _steps(survey: Survey, position: int) -> Iterator[_Step]:
    node, variables = survey.formula.nodes[position], survey.variables
    if isinstance(node, Linear):
        terms = terms_of(node)
        for variable, group in variables.groups(node).items():
            if len(group) > 1:
                yield _curve(survey, {term: terms.pop(term) for term in group}, variable)
        yield _Step({term: abs(float(weight)) for term, weight in terms.items()})
    elif position in variables.argument:
        yield _curve(survey, {position: Fraction(1)}, variables.argument[position])
    elif squares := euclidean_terms(survey.formula, position):
        gains = {base: math.sqrt(weight) for weight, base in squares if base is not None}
        yield _Step(gains, 0.0, survey.highs[position], len(squares) - 1)
    elif isinstance(node, Product):
        pair = [node.left, node.right]
        sizes = np.fmax(-survey.lows[pair], survey.highs[pair]).tolist()
        spread = np.prod(survey.highs[pair] - survey.lows[pair]) / 4
        yield _Step(dict(zip(pair, reversed(sizes), strict=True)), 0.0, spread, 2)
    else:
        yield _Step(dict.fromkeys(operands(node), 1.0))


def _curve(survey: Survey, terms: Terms, argument: int) -> _Step:
    curve = restrict(survey.formula, terms, argument)
    slope, wiggle, spread = _shape(curve, survey.lows[argument], survey.highs[argument])
    if len(terms) == 1 and any(survey.argument_of(name, *terms) is not None for name in _WAVES):
        # A wave is folded, so its cost hardly grows with its range.
        wiggle = min(wiggle, _FOLDED_WAVE * abs(float(*terms.values())))
    return _Step({argument: slope}, wiggle, spread, 1, _degree(curve))


def _degree(curve: Formula) -> float:
    """Infinite unless the curve is a polynomial."""
    degrees = [1.0]
    for node in curve.nodes[1:]:
        below = [degrees[operand] for operand in operands(node)]
        if isinstance(node, Linear) or not any(below):
            degrees.append(max(below, default=0.0))
        elif isinstance(node, Power) and node.exponent.denominator == 1 and node.exponent > 0:
            degrees.append(below[0] * int(node.exponent))
        else:
            degrees.append(sum(below) if isinstance(node, Product) else math.inf)
    return degrees[curve.outputs[0]]


@lru_cache(maxsize=1024)
def _shape(curve: Formula, low: float, high: float) -> tuple[float, float, float]:
    """The steepest slope, and what the third and second differences say of the cost."""
    grid = np.linspace(low, high, _CELLS + 1)
    near_ends = np.concatenate(
        [low + (high - low) * _END_SHARES, high - (high - low) * _END_SHARES]
    )
    points = np.unique(np.concatenate([grid, near_ends]))
    heights, even = (values(curve, curve.outputs[0], {0: at}) for at in (points, grid))
    slope = np.fmax.reduce(np.abs(np.diff(heights) / np.diff(points)), initial=0.0)
    wiggle = np.nansum(np.abs(np.diff(even, 3)) ** (1 / 3)) ** 3 / 192
    return slope, wiggle, np.nansum(np.sqrt(np.abs(np.diff(even, 2)))) ** 2 / 8
