"""Finds a graph that is equal to a formula and cheaper to build.

Rules offer other ways to compute a node, and a rough estimate of the cost chooses among them. None
of this is trusted: the checker confirms that the final graph means the formula as it was written.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from depthwidth.compiler.forms.cost import estimate
from depthwidth.compiler.forms.logarithms import through_logarithms
from depthwidth.compiler.forms.polynomials import completed_squares, factored_out
from depthwidth.compiler.forms.powers import lifted_from_zero
from depthwidth.compiler.forms.ratios import regrouped, through_ratios
from depthwidth.compiler.forms.rewriting import Recipe, Rewriting, Rule
from depthwidth.compiler.forms.survey import Survey, sample_points
from depthwidth.compiler.forms.waves import summed_waves
from depthwidth.core.errors import InputError
from depthwidth.target.box import Box
from depthwidth.target.formula.graph import Formula, operands

__all__ = ["Form", "cheaper_forms"]

_RULES: tuple[Rule, ...] = (
    through_logarithms,
    through_ratios,
    completed_squares,
    factored_out,
    regrouped,
    summed_waves,
)
_ROUNDS = 4
# Counted in operands of the graphs that are tried, each some 50 microseconds.
_WORK = 40_000
_LEAST_SAVING = 2.0
_WORTH_A_SEARCH = 0.98
_LEFT_OUT = 0.25


@dataclass(frozen=True)
class Form:
    survey: Survey
    cost: float
    """Estimated neurons."""
    left_out: float
    """The share of the tolerance that no network for this graph can win back."""


def cheaper_forms(
    formula: Formula, box: Box, tolerances: Sequence[float], roundoff: float
) -> list[Form]:
    """The formula itself, and then ever cheaper graphs that had its values on samples.

    A graph too large to try a few times over gives an empty list.
    """
    size = sum(len(operands(node)) for node in formula.nodes)
    if 4 * size > _WORK or not size:
        return []
    with np.errstate(all="ignore"):
        search = _Search(Survey(formula, sample_points(box)), tolerances, roundoff, _WORK // size)
        forms = [search.first, *search.lifted()]
        needed = len(forms)
        while len(forms) <= _ROUNDS and (better := search.improved(forms[-1])):
            forms.append(better)
    # Each form costs a search, which a saving within the estimate's own noise does not repay.
    return forms if forms[-1].cost < _WORTH_A_SEARCH * forms[needed - 1].cost else forms[:needed]


class _Search:
    def __init__(
        self, survey: Survey, tolerances: Sequence[float], roundoff: float, trials: int
    ) -> None:
        self._tolerances, self._roundoff, self._trials = tolerances, roundoff, trials
        self.first = Form(survey, *estimate(survey, tolerances, roundoff))

    def lifted(self) -> list[Form]:
        """The form with its powers lifted from zero, if it has any. It is needed, not cheaper."""
        shortfall, found = min(self._tolerances) * _LEFT_OUT, None
        for _ in range(3):
            recipes = dict(lifted_from_zero(self.first.survey, shortfall))
            found = self._tried(self.first, recipes) if recipes else None
            if not found or found.left_out <= _LEFT_OUT:
                break
            shortfall *= _LEFT_OUT / found.left_out
        return [found] if found else []

    def improved(self, form: Form) -> Form | None:
        """Tries each move alone, and then adds to the best any others that still help."""
        tried = [(self._tried(form, move), move) for move in _moves(form.survey)]
        helpful = [(found, move) for found, move in tried if found and _saves(found, form)]
        if not helpful:
            return None
        helpful.sort(key=lambda pair: pair[0].cost)
        best, recipes = helpful[0]
        for _, move in helpful[1:]:
            if not move.keys() <= recipes.keys():
                found = self._tried(form, {**move, **recipes})
                if found and _saves(found, best):
                    best, recipes = found, {**move, **recipes}
        return best

    def _tried(self, form: Form, recipes: Mapping[int, Recipe]) -> Form | None:
        self._trials -= 1
        if self._trials < 0:
            return None
        try:
            formula = Rewriting(form.survey).finish(recipes)
            if formula.nodes == form.survey.formula.nodes:
                return None
            survey = Survey(formula, form.survey.points)
            found = Form(survey, *estimate(survey, self._tolerances, self._roundoff))
        except (InputError, OverflowError, RecursionError):
            return None
        # A rule may divide by a node that reaches zero, or take the root of a negative one.
        wanted = self.first.survey.results
        gaps = np.abs(survey.results - wanted) - 1e-6 * np.abs(wanted)
        agrees = (gaps <= self._tolerances) | ~np.isfinite(wanted)
        return found if agrees.all() and found.cost < math.inf else None


def _saves(new: Form, old: Form) -> bool:
    return new.cost < old.cost - _LEAST_SAVING


def _moves(survey: Survey) -> Iterator[dict[int, Recipe]]:
    """Each rule everywhere at once, as a shared step goes only with all its users; then singly."""
    offers = [list(rule(survey)) for rule in _RULES]
    for offered in offers:
        if len(everywhere := dict(reversed(offered))) > 1:
            yield everywhere
    yield from ({position: recipe} for offered in offers for position, recipe in offered)
