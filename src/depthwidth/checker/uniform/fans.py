"""Hinges relu(±(P − knot·Q)) on two signals. Their sums are Q times broken lines in P/Q."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from depthwidth.checker.hints import Hint, malformed
from depthwidth.checker.uniform.lines import (
    Cells,
    Pieces,
    cells_between,
    pieces_of,
    read_knots,
    true_pieces,
)
from depthwidth.checker.uniform.signals import Error, Signal, mix
from depthwidth.checker.uniform.wiring import Wiring
from depthwidth.checker.uniform.work import cost_of
from depthwidth.core.affine import Form, combine
from depthwidth.core.rigor import Interval, Rational, float_down, float_up, rational

_ZERO, _ONE = Rational(0), Rational(1)


@dataclass(frozen=True)
class Ratio:
    """Signals for P and Q, where Q is positive, and intervals that hold P/Q and Q."""

    top: Signal
    bottom: Signal
    span: Interval
    bottom_span: Interval
    largest_top: Rational | None = None


class Fan:
    """One hinge for each knot. They are in banks of their own, numbered from the hint's `bank`."""

    def __init__(self, wiring: Wiring, hint: Hint, ratio: Ratio, label: str) -> None:
        self._knots, self._ratio, self._work = read_knots(hint, label), ratio, wiring.work
        self._origin, first = hint["origin"].number(), hint["bank"].index(1 << 31)
        self.cells = cells_between([knot for knot, _ in self._knots], ratio.span)
        self._hinges, layer = [], max(ratio.top.layer, ratio.bottom.layer)
        for number, (knot, side) in enumerate(self._knots, start=first):
            wiring.work.read(ratio.top.form)
            wiring.work.read(ratio.bottom.form)
            # The range of P/Q rests on both, even where the knot is zero.
            argument = replace(mix([(_ONE, ratio.top), (-knot, ratio.bottom)]), layer=layer)
            span = ratio.span.shifted(-knot) * ratio.bottom_span
            if ratio.largest_top is not None and knot >= 0:
                span = Interval(span.lo, min(span.hi, ratio.largest_top))
            bank = Hint(number, "bank")
            self._hinges += wiring.hinges(bank, argument, span, [(_ZERO, side)], label)

    def line(self, hint: Hint) -> tuple[Pieces, Signal]:
        """The broken line L that the hint describes, and a signal for Q·L(P/Q)."""
        top, bottom, span = self._ratio.top, self._ratio.bottom, self._ratio.span
        weights, direct = hint["weights"].numbers(len(self._knots)), hint["slope"].number()
        self._work.spend(20 * (len(weights) + 1) * cost_of((span.lo, span.hi, *weights)))
        constant = hint["value"].number() - direct * self._origin
        pieces = pieces_of(constant, direct, weights, self._knots)
        hinges = mix(zip(weights, (hinge.signal for hinge in self._hinges), strict=True))
        parts: list[tuple[Rational, Form]] = [(direct, top.form), (constant, bottom.form)]
        form = self._work.read(combine([*parts, (_ONE, hinges.form)]))
        layer = max([top.layer, bottom.layer, hinges.layer])
        moved = largest_move(pieces, [knot for knot, _ in self._knots], self._ratio)
        return pieces, Signal(form, (hinges.error + moved).shortened(), layer)


def largest_move(pieces: Pieces, knots: Sequence[Rational], ratio: Ratio) -> Error:
    """The most that the errors of P and Q can move Q·L(P/Q), which is linear on each piece."""
    gradients = true_pieces(pieces, knots)
    if ratio.bottom.error.rounded > ratio.bottom_span.lo:
        # Where the computed Q is negative, the hinges switch on in the opposite order.
        (a, b), (c, d) = pieces[0], pieces[-1]
        gradients += [(a + c - intercept, b + d - slope) for intercept, slope in gradients]
    moved = Error()
    for intercept, slope in gradients:
        moved = moved.joined(ratio.top.error * slope + ratio.bottom.error * intercept, max)
    return moved


def at_ends(line: Pieces, at: int, cell: Interval) -> tuple[Rational, Rational]:
    """The values of a line's piece at both ends of a cell."""
    intercept, slope = line[at]
    return intercept + slope * cell.lo, intercept + slope * cell.hi


def hull(values: Iterable[Rational]) -> Interval:
    """An interval with short ends that holds all the values."""
    found = list(values)
    return Interval(rational(float_down(min(found))), rational(float_up(max(found))))


def span_of(line: Pieces, cells: Cells) -> Interval:
    return hull(value for at, cell in cells for value in at_ends(line, at, cell))


def ratio_span(top: Pieces, bottom: Pieces, cells: Cells, label: str) -> Interval:
    """The range of one line over another, which must be positive. On a cell it is monotone."""
    if not span_of(bottom, cells).lo > 0:
        raise malformed(f"a denominator inside {label} may not be positive")
    ends = (zip(at_ends(top, *cell), at_ends(bottom, *cell), strict=True) for cell in cells)
    return hull(p / q for pairs in ends for p, q in pairs)
