"""Powers whose base reaches zero, where the logarithm in exp(y·log x) has no bound.

xʸ is max(x, δ)ʸ less a `Shortfall` of at most δʸ, which the network leaves out.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import partial

from depthwidth.compiler.forms.rewriting import Recipe, Rewriting
from depthwidth.compiler.forms.survey import Survey, Term, multiplied
from depthwidth.target.formula.builder import MINUS_ONE, ONE, Scalar, number
from depthwidth.target.formula.graph import Shortfall

_SMALLEST_FLOOR_BITS = 900


def lifted_from_zero(survey: Survey, shortfall: float) -> Iterator[tuple[int, Recipe]]:
    """Recipes that leave out at most `shortfall` of each such power."""
    for position in range(len(survey.formula.nodes)):
        if (argument := survey.argument_of("exp", position)) is not None:
            weight, powers = survey.term(argument)
            for factor, own in powers.items():
                base = survey.argument_of("log", factor)
                if own == 1 and base is not None and survey.lows[base] == 0:
                    exponent = weight, multiplied((powers, 1), ({factor: ONE}, -1))
                    if (least := survey.least(exponent)) > 0:
                        bits = min(max(1, -math.log2(shortfall) / least), _SMALLEST_FLOOR_BITS)
                        floor = Fraction(1, 2 ** math.ceil(bits))
                        yield position, partial(_lifted, base, exponent, floor)


def _lifted(base: int, exponent: Term, floor: Fraction, new: Rewriting) -> Scalar:
    builder, power = new.builder, new.term(*exponent)
    lifted = builder.power(builder.maximum([new[base], number(floor)]), power)
    shortfall = builder.repeated(Shortfall(0, 1, floor), [new[base], power])
    return builder.combine([(ONE, lifted), (MINUS_ONE, shortfall)])
