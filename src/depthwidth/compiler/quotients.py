"""Finds the quotients and square roots that have constructions of their own."""

from typing import Any, NamedTuple

from depthwidth.checker.uniform.balancing import as_root
from depthwidth.checker.uniform.quotients import as_quotient, ratio_spans
from depthwidth.compiler.constructions.balancing import Root
from depthwidth.compiler.constructions.design import Construction
from depthwidth.compiler.constructions.quotients import Quotient
from depthwidth.compiler.constructions.squares import Span
from depthwidth.compiler.variables import Variables
from depthwidth.core.rigor import Interval, Rational, float_down, float_up, rational
from depthwidth.target.formula.graph import Formula
from depthwidth.target.formula.ranges import Ranges

RULES = ("quotient", "root")
# Past these sizes, and for a narrower range, floats cannot place the knots.
_LARGEST, _NARROWEST = 2.0**200, 2.0**-30


class Found(NamedTuple):
    operands: tuple[int, ...]
    construction: Construction
    step: dict[str, Any]


def span_of(interval: Interval) -> Span:
    return float_down(interval.lo), float_up(interval.hi)


def find_root(formula: Formula, ranges: Ranges, position: int) -> Found | None:
    """The node as √(weight·u·v) or √u, if u is never negative and v is positive."""
    for weight, factors in as_root(formula, position):
        spans = [span_of(ranges[factor]) for factor in factors]
        scales = float_up(rational(weight)), spans[0][1], *(spans[1] if spans[1:] else ())
        is_wide = spans[0][0] < spans[0][1] * (1 - _NARROWEST)
        if spans[0][0] >= 0 and is_wide and all(1 / _LARGEST < one < _LARGEST for one in scales):
            step = {"rule": "root", "node": position, "factors": factors}
            return Found((*factors,), Root(float(weight), spans), step)
    return None


def find_quotient(
    formula: Formula, ranges: Ranges, position: int, variables: Variables
) -> Found | None:
    """The node as a·b/q or a/q. Two factors that are cheaper as one curve stay together."""
    for factors, divisor in as_quotient(formula, position):
        seen = {variables.seen_as.get(factor) for factor in factors}
        is_square = len(factors) == 2 and factors[0] == factors[1]
        if None in seen or (len(seen) < len(factors) and not is_square):
            continue
        sign = Rational(1 if ranges[divisor].lo > 0 else -1)
        bottom, whole = ranges[divisor].scaled(sign), ranges[position].scaled(sign)
        if not (float_down(bottom.lo) > 1 / _LARGEST and float_up(bottom.hi) < _LARGEST):
            return None
        spans = [ranges[factor] for factor in factors]
        if max(float_up(span.magnitude) for span in spans) >= _LARGEST:
            return None
        ratios = [*map(span_of, ratio_spans(spans, bottom, whole))]
        size, under = float_up(whole.magnitude), span_of(ranges[divisor])
        quotient = Quotient([*map(span_of, spans)], under, ratios, size, is_square)
        if not quotient.product.is_scaling:
            step = {"rule": "quotient", "node": position, "factors": factors, "divisor": divisor}
            return Found((*factors, divisor), quotient, step)
    return None
