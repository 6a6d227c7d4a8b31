"""Making a graph again, with some nodes computed in another way."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from fractions import Fraction

from depthwidth.compiler.forms.survey import Powers, Survey, Term
from depthwidth.target.formula.builder import GraphBuilder, Scalar, number
from depthwidth.target.formula.graph import Formula, Input

Recipe = Callable[["Rewriting"], Scalar]
"""Computes one node from earlier ones."""
Rule = Callable[[Survey], Iterator[tuple[int, Recipe]]]
"""Offers recipes, each with the position of the node that it stands for."""


class Rewriting:
    """The new graph so far. `rewriting[position]` is the value of that node of the old one."""

    def __init__(self, survey: Survey) -> None:
        self.survey, self.builder = survey, GraphBuilder(survey.formula.input_names)
        self._values: list[Scalar] = []

    def __getitem__(self, position: int) -> Scalar:
        return self._values[position]

    def finish(self, recipes: Mapping[int, Recipe]) -> Formula:
        formula, builder = self.survey.formula, self.builder
        for position, node in enumerate(formula.nodes):
            builder.label = formula.labels[position]
            if isinstance(node, Input):
                value = builder.input(node.index)
            elif position in recipes:
                value = recipes[position](self)
            else:
                value = builder.repeated(node, self._values)
            self._values.append(value)
        return builder.finish([self[output] for output in formula.outputs], formula.output_names)

    def product(self, powers: Powers, *others: Scalar) -> Scalar:
        """Factors in one variable are multiplied first, so that they become one curve."""
        groups: defaultdict[int | None, list[Scalar]] = defaultdict(list)
        for base, exponent in powers.items():
            groups[self.survey.variable(base)].append(self.builder.raised(self[base], exponent))
        return self.builder.product([*map(self.builder.product, groups.values()), *others])

    def total(self, terms: Iterable[Term]) -> Scalar:
        return self.builder.combine([(weight, self.product(powers)) for weight, powers in terms])

    def term(self, weight: Fraction, powers: Powers, *others: Scalar) -> Scalar:
        return self.product(powers, number(weight), *others)
