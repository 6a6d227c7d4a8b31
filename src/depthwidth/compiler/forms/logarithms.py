"""Products and sums of positive numbers, computed through their logarithms.

eᵃ/(eᵃ + eᵇ) passes through 1e-4 and 2e4 on ±10, so its steps need nine more digits than it does.
As exp(−log(1 + exp(b − a))) it is one gentle curve of b − a.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial
from math import prod

from depthwidth.compiler.forms.rewriting import Recipe, Rewriting
from depthwidth.compiler.forms.survey import Powers, Survey, Term, multiplied
from depthwidth.target.formula.builder import MINUS_ONE, ONE, Scalar, number
from depthwidth.target.formula.graph import Linear


def through_logarithms(survey: Survey) -> Iterator[tuple[int, Recipe]]:
    for position in range(len(survey.formula.nodes)):
        if (argument := survey.argument_of("log", position)) is not None:
            weight, powers = survey.term(argument)
            compound = len(powers) > 1 or any(_is_positive_sum(survey, base) for base in powers)
            if compound and all(map(survey.sign, powers)):
                yield position, partial(_log_of_term, (weight, powers))
    for position in survey.products:
        weight, powers = survey.term(position)
        signed = _signed(survey, powers)
        sums = [base for base in signed if _is_positive_sum(survey, base)]
        if sums or len(survey.variables_in(signed)) > 1:
            yield position, partial(_product, (weight, powers))
        for base, exponent in powers.items():
            if exponent == 1 and set(sums) - {base} and len(terms := survey.terms(base)) > 1:
                rest = {one: own for one, own in powers.items() if one != base}
                spread = [(weight * w, multiplied((rest, 1), (own, 1))) for w, own in terms]
                yield position, partial(_sum_of_products, spread)


def _signed(survey: Survey, powers: Powers) -> Powers:
    """The factors that vary and keep one sign."""
    return {
        base: exponent
        for base, exponent in powers.items()
        if survey.sign(base) and survey.variable(base) is not None
    }


def _is_positive_sum(survey: Survey, position: int) -> bool:
    """Whether the node adds positive, curved terms in more than one variable."""
    node = survey.formula.nodes[position]
    inputs = len(survey.formula.input_names)
    if not isinstance(node, Linear) or all(operand < inputs for operand, _ in node.terms):
        return False
    terms = survey.terms(position)
    variables = set().union(*(survey.variables_in(powers) for _, powers in terms))
    return len(variables) > 1 and all(
        weight > 0 and all(survey.sign(base) > 0 for base in powers) for weight, powers in terms
    )


def _sum_of_products(terms: Sequence[Term], new: Rewriting) -> Scalar:
    return new.builder.total([_product(term, new) for term in terms])


def _product(term: Term, new: Rewriting) -> Scalar:
    weight, powers = term
    signed = _signed(new.survey, powers)
    sign = prod(new.survey.sign(base) ** (own.numerator % 2) for base, own in signed.items())
    rest = {base: exponent for base, exponent in powers.items() if base not in signed}
    return new.term(sign * weight, rest, new.builder.call("exp", _log_of_term((ONE, signed), new)))


def _log_of_term(term: Term, new: Rewriting) -> Scalar:
    """The logarithm of the term's absolute value."""
    (weight, powers), builder, parts = term, new.builder, []
    if abs(weight) != 1:
        parts.append((ONE, builder.call("log", number(abs(weight)))))
    for base, exponent in powers.items():
        if (argument := new.survey.argument_of("exp", base)) is not None:
            logarithm = new[argument]
        elif _is_positive_sum(new.survey, base):
            terms = new.survey.terms(base)
            shared = [len(own.keys() & powers.keys()) for _, own in terms]
            logarithms = [_log_of_term(one, new) for one in terms]
            logarithm = _log_of_sum(new, logarithms, shared.index(max(shared)))
        else:
            size = builder.scaled(Fraction(new.survey.sign(base)), new[base])
            logarithm = builder.call("log", size)
        parts.append((exponent, logarithm))
    return builder.combine(parts)


def _log_of_sum(new: Rewriting, logarithms: Sequence[Scalar], lead: int = 0) -> Scalar:
    """log Σ eᵘ, as the term `lead` plus steps log(1 + exp(v − u)), so that `lead` can cancel.

    Long sums are halved in the same way whatever the lead, so that a softmax shares its work.
    """
    if len(logarithms) == 1:
        return logarithms[0]
    builder, half = new.builder, len(logarithms) // 2
    if len(logarithms) <= 3:
        own, others = logarithms[lead : lead + 1], [*logarithms[:lead], *logarithms[lead + 1 :]]
        lead = 0
    elif lead < half:
        own, others = logarithms[:half], list(logarithms[half:])
    else:
        own, others, lead = logarithms[half:], list(logarithms[:half]), lead - half
    gap = builder.combine([(ONE, _log_of_sum(new, others)), (MINUS_ONE, _log_of_sum(new, own))])
    step = builder.call("log", builder.total([number(ONE), builder.call("exp", gap)]))
    return builder.total([_log_of_sum(new, own, lead), step])
