"""The lemma for odd curves, built on one side. Its proof is in docs/proofs/quotients.md."""

from collections.abc import Callable
from itertools import pairwise

from depthwidth.checker.hints import Hint, malformed
from depthwidth.checker.uniform.banks import ComputedBank
from depthwidth.checker.uniform.fans import hull
from depthwidth.checker.uniform.residual import Difference
from depthwidth.checker.uniform.signals import Error, Signal, mix
from depthwidth.checker.uniform.wiring import Wiring
from depthwidth.checker.uniform.work import size_of
from depthwidth.core.errors import CheckFailed
from depthwidth.core.rigor import Interval, Rational
from depthwidth.target.formula.enclosure import Undefined, enclose
from depthwidth.target.formula.graph import Formula
from depthwidth.target.formula.slopes import gradient

_ZERO, _ONE = Rational(0), Rational(1)
_STEPS = 16
_Piece = tuple[Rational, Rational]


def reflected(
    wiring: Wiring,
    hint: Hint,
    curve: Formula,
    operand: tuple[Signal, Interval],
    inner: Callable[[Hint, Formula, Signal, Interval], Signal],
    label: str,
) -> tuple[Signal, tuple[Difference, ...]]:
    """The signal L + |f(W) − C|, to whose error the largest of the differences must be added.

    `inner` checks the block that computes f on the folded argument W.
    """
    bank = ComputedBank(wiring, hint, *operand, label)
    (part,) = hint["parts"].entries(1)
    if part["weight"].number() != 1:
        raise malformed(f"the reflection of {label} has a weight other than 1")
    main, folded, offset = map(bank.line, (hint["line"], part["line"], part["other"]))
    wiring.work.spend(len(bank.reached) * _STEPS * 200 * (size_of(curve) + 2))
    pieces, slopes, spans, wrong = [], [], [], _ZERO
    for at, cell in bank.reached:
        points = [cell.lo + 2 * cell.radius * step / _STEPS for step in range(_STEPS + 1)]
        steps = [Interval(*ends) for ends in pairwise(points)]
        slopes += [(step, _slope(curve, step, label).magnitude) for step in steps]
        span = _span(curve, folded.pieces[at], offset.pieces[at], steps, label)
        sign = _ONE if span.middle > 0 else -_ONE
        wrong = max(wrong, -span.scaled(sign).lo)
        spans.append(span)
        line = [
            one - sign * other
            for one, other in zip(main.pieces[at], offset.pieces[at], strict=True)
        ]
        pieces.append(Difference(cell, (*line, _ZERO), ((sign, *folded.pieces[at][::-1]),)))
    half = inner(part["block"]["half"], curve, folded.signal, folded.range_on(bank.reached))
    gap = mix([(_ONE, half), (-_ONE, offset.signal)])
    (hinge,) = wiring.hinges(part["block"]["bank"], gap, _joined(spans), [(_ZERO, 1)], label)
    computed = mix([(_ONE, main.signal), (Rational(2), hinge.signal), (-_ONE, gap.itself())])
    error = gap.error + Error.both(2 * wrong) + bank.inherited(slopes)
    return computed.loosened(error), tuple(pieces)


def _span(
    curve: Formula, folded: _Piece, offset: _Piece, steps: list[Interval], label: str
) -> Interval:
    """Holds f(W) − C on the steps, from its values at their ends and its slopes between them."""

    def value(t: Rational) -> Interval:
        try:
            height = enclose(
                curve, curve.outputs[0], {0: Interval.point(folded[0] + folded[1] * t)}
            )
        except Undefined:
            raise _unbounded(label) from None
        return height.shifted(-offset[0] - offset[1] * t)

    values, spans = [value(steps[0].lo), *(value(step.hi) for step in steps)], []
    for step, (first, last) in zip(steps, pairwise(values), strict=True):
        slope = _slope(curve, step.scaled(folded[1]).shifted(folded[0]), label)
        rise = slope.scaled(folded[1]).shifted(-offset[1]) * Interval(_ZERO, 2 * step.radius)
        spans.append((first + rise).meet(last - rise))
    return _joined(spans)


def _joined(spans: list[Interval]) -> Interval:
    return hull(end for span in spans for end in (span.lo, span.hi))


def _slope(curve: Formula, interval: Interval, label: str) -> Interval:
    if (found := gradient(curve, curve.outputs[0], {0: interval})) is None:
        raise _unbounded(label)
    return found[0]


def _unbounded(label: str) -> CheckFailed:
    return CheckFailed(f"The slope of {label} cannot be bounded around its computed argument.")
