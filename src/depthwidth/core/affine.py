"""Sparse affine forms with exact coefficients."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from depthwidth.core.rigor import Rational, rational

Number = int | float | Rational


@dataclass(frozen=True, slots=True)
class Form:
    """constant + Σ coefficient·symbol, over numbered symbols. No coefficient is zero."""

    terms: Mapping[int, Rational] = field(default_factory=dict)
    constant: Rational = field(default_factory=Rational)

    @staticmethod
    def of(symbol: int) -> "Form":
        return Form({symbol: Rational(1)})


def combine(parts: Iterable[tuple[Number, Form]], constant: Number = 0) -> Form:
    """constant + Σ weight·form. A float means its exact binary value."""
    total = rational(constant)
    terms: dict[int, Rational] = {}
    for number, form in parts:
        if not number:
            continue
        weight = rational(number)
        total += weight * form.constant
        if not terms and weight == 1:
            terms.update(form.terms)
            continue
        for symbol, coefficient in form.terms.items():
            if symbol not in terms:
                terms[symbol] = weight * coefficient
            elif updated := terms[symbol] + weight * coefficient:
                terms[symbol] = updated
            else:
                del terms[symbol]
    return Form(terms, total)
