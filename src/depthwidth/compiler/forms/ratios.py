"""Products regrouped so that much of each is one curve, of one variable or of a ratio.

x⁴/(k⁴ + x⁴) is r⁴/(1 + r⁴) with r = x/k, and w³/(exp(w/T) − 1) is T³·r³/(exp(r) − 1) with r = w/T.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial

from depthwidth.compiler.forms.rewriting import Recipe, Rewriting
from depthwidth.compiler.forms.survey import Powers, Survey, Term, multiplied
from depthwidth.target.formula.builder import ONE, Scalar, number

_MOST_FACTORS = 8


def regrouped(survey: Survey) -> Iterator[tuple[int, Recipe]]:
    """x·y·sin(x) is (x·sin x)·y, and factors that cancel are dropped."""
    for position in survey.products:
        weight, powers = survey.term(position)
        if survey.variable(position) == position:
            yield position, partial(_plain, weight, powers)


def _plain(weight: Fraction, powers: Powers, new: Rewriting) -> Scalar:
    return new.term(weight, powers)


def through_ratios(survey: Survey) -> Iterator[tuple[int, Recipe]]:
    for position in survey.products:
        term = survey.term(position)
        if len(term[1]) <= _MOST_FACTORS:
            for ratio, replaced in _ratios(survey, term[1]):
                yield position, partial(_substituted, term, ratio, replaced)


def _ratios(survey: Survey, powers: Powers) -> Iterator[tuple[Powers, int]]:
    """Products that a factor is a function of, each with a node that it could replace."""
    for base in powers:
        variable = survey.variable(base)
        if variable not in (None, base) and len(ratio := survey.term(variable or 0)[1]) > 1:
            yield from ((ratio, replaced) for replaced in ratio if replaced in powers)
        if variable is not None and 1 < len(terms := survey.terms(base)) <= _MOST_FACTORS:
            quotient = multiplied((terms[0][1], 1), (terms[1][1], -1))
            for replaced, exponent in quotient.items() if len(quotient) > 1 else ():
                ratio = multiplied((quotient, 1 / exponent))
                if _common_rest(terms, ratio, replaced) is not None:
                    yield ratio, replaced


def _divided(powers: Powers, ratio: Powers, replaced: int) -> tuple[Fraction, Powers]:
    """q and rest, such that the product is ratio^q·rest and `replaced` is not in the rest."""
    times = powers.get(replaced, 0) / ratio[replaced]
    return times, multiplied((powers, 1), (ratio, -times))


def _common_rest(terms: list[Term], ratio: Powers, replaced: int) -> Powers | None:
    """What is left of the sum once a function of the ratio is taken out, if that is a product."""
    rests = [_divided(powers, ratio, replaced)[1] for _, powers in terms]
    return rests[0] if all(rest == rests[0] for rest in rests) else None


def _substituted(term: Term, ratio: Powers, replaced: int, new: Rewriting) -> Scalar:
    (weight, powers), survey, builder = term, new.survey, new.builder
    variable = builder.product([builder.raised(new[base], own) for base, own in ratio.items()])

    def power(exponent: Fraction) -> Scalar:
        return builder.raised(variable, exponent) if exponent else number(ONE)

    times, rest = _divided(powers, ratio, replaced)
    curve = [power(times)]
    for base in powers.keys() & rest.keys():
        if base not in rest:  # An earlier factor has cancelled it.
            continue
        exponent, terms, seen = rest[base], survey.terms(base), survey.variable(base)
        if seen not in (None, base) and survey.term(seen or 0)[1] == ratio:
            factor, outside = new[base], {}
        elif len(terms) > 1 and (common := _common_rest(terms, ratio, replaced)) is not None:
            exponents = [(w, _divided(own, ratio, replaced)[0]) for w, own in terms]
            factor = builder.combine([(w, power(q)) for w, q in exponents])
            outside = common
        else:
            continue
        curve.append(builder.raised(factor, exponent))
        rest = multiplied((rest, 1), (outside, exponent), ({base: exponent}, -1))
    return new.term(weight, rest, builder.product(curve))
