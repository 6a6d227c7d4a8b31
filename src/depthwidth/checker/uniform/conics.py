"""The lemma for curves of the form L + Σ weight·P²/Q. Its proof is in docs/proofs/quotients.md."""

from depthwidth.checker.hints import Hint, malformed
from depthwidth.checker.uniform.banks import ComputedBank
from depthwidth.checker.uniform.fans import Ratio, at_ends, hull, ratio_span, span_of
from depthwidth.checker.uniform.lines import Line
from depthwidth.checker.uniform.quotients import square_over
from depthwidth.checker.uniform.residual import Difference
from depthwidth.checker.uniform.signals import Signal, mix
from depthwidth.checker.uniform.wiring import Wiring
from depthwidth.core.rigor import Interval, Rational

_MOST_TERMS = 4
_Term = tuple[Rational, Line, Line, Rational]
"""The weight, P, Q, and the multiple of Q that bounds the term's own error."""


def conic(
    wiring: Wiring, hint: Hint, argument: Signal, interval: Interval, label: str
) -> tuple[Signal, tuple[Difference, ...]]:
    """The curve's signal, to whose error the largest of the differences must still be added."""
    bank = ComputedBank(wiring, hint, argument, interval, label)
    main = bank.line(hint["line"])
    total = [(Rational(1), main.signal)]
    terms: list[_Term] = []
    if len(parts := hint["parts"].entries()) > _MOST_TERMS:
        raise malformed(f"{label} has more than {_MOST_TERMS} quotients")
    for part in parts:
        weight, top, bottom = (
            part["weight"].number(),
            *map(bank.line, (part["line"], part["other"])),
        )
        span = ratio_span(top.pieces, bottom.pieces, bank.reached, label)
        ratio = Ratio(top.signal, bottom.signal, span, span_of(bottom.pieces, bank.reached))
        signal, share = square_over(wiring, part["block"], ratio, label)
        total.append((weight, signal))
        terms.append((weight, top, bottom, abs(weight) * share))
    slopes = [(cell, _steepest(main, terms, at, cell)) for at, cell in bank.reached]
    pieces = []
    for at, cell in bank.cells:
        quotients = tuple((weight, *p.pieces[at], *q.pieces[at]) for weight, p, q, _ in terms)
        # |residual| + allowance is the larger size of residual ± allowance.
        for sign in (1, -1):
            intercept, slope = main.pieces[at]
            for _, _, bottom, share in terms:
                intercept += sign * share * bottom.pieces[at][0]
                slope += sign * share * bottom.pieces[at][1]
            pieces.append(Difference(cell, (intercept, slope, Rational(0)), quotients=quotients))
    return mix(total).loosened(bank.inherited(slopes)), tuple(pieces)


def _steepest(main: Line, terms: list[_Term], at: int, cell: Interval) -> Rational:
    """Bounds the slope of the sum, plus that of the allowance. P²/Q is convex on a cell."""
    slopes, allowance = Interval.point(main.pieces[at][1]), Rational(0)
    for weight, top, bottom, share in terms:
        rise, growth = top.pieces[at][1], bottom.pieces[at][1]
        ends = zip(at_ends(top.pieces, at, cell), at_ends(bottom.pieces, at, cell), strict=True)
        slopes += hull(weight * p / q * (2 * rise - p / q * growth) for p, q in ends)
        allowance += share * abs(growth)
    return slopes.magnitude + allowance
