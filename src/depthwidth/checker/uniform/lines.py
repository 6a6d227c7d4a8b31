"""Sums of one bank's hinges: exact piecewise-linear functions of the bank's argument."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from depthwidth.checker.hints import Hint, malformed
from depthwidth.checker.uniform.signals import Error, Signal
from depthwidth.checker.uniform.wiring import Hinge
from depthwidth.core.affine import Form, combine
from depthwidth.core.rigor import Interval, Rational

Cells = list[tuple[int, Interval]]
"""The parts of an interval between knots, each with the number of knots to its left."""
Pieces = list[tuple[Rational, Rational]]
"""The intercept and slope of a broken line before its first knot, and after each knot."""


def read_knots(hint: Hint, label: str) -> list[tuple[Rational, int]]:
    """The knot of each hinge, in order, and the side that it faces."""
    knots = hint["knots"].numbers()
    if any(left > right for left, right in pairwise(knots)):
        raise malformed(f"the knots of {label} are out of order")
    sides = (1 if side > 0 else -1 for side in hint["sides"].numbers(len(knots)))
    return list(zip(knots, sides, strict=True))


def pieces_of(
    intercept: Rational,
    slope: Rational,
    weights: Sequence[Rational],
    knots: Sequence[tuple[Rational, int]],
) -> Pieces:
    """The pieces of intercept + slope·t + Σ weight·relu(side·(t − knot))."""
    for weight, (knot, side) in zip(weights, knots, strict=True):
        if side < 0:
            intercept, slope = intercept + weight * knot, slope - weight
    pieces = [(intercept, slope)]
    for weight, (knot, _) in zip(weights, knots, strict=True):
        intercept, slope = intercept - weight * knot, slope + weight
        pieces.append((intercept, slope))
    return pieces


def true_pieces(pieces: Pieces, knots: Sequence[Rational]) -> Pieces:
    """Without those between two hinges at one knot, which the line never takes."""
    ends = zip(pieces, pairwise([None, *knots, None]), strict=True)
    return [piece for piece, (left, right) in ends if left is None or right is None or left < right]


def cells_between(knots: Sequence[Rational], interval: Interval) -> Cells:
    """The interval, cut at sorted knots. They may repeat, and may lie outside it."""
    edges = [
        interval.lo,
        *(min(max(knot, interval.lo), interval.hi) for knot in knots),
        interval.hi,
    ]
    cells = [(at, Interval(lo, hi)) for at, (lo, hi) in enumerate(pairwise(edges)) if lo < hi]
    return cells or [(sum(knot <= interval.lo for knot in knots), interval)]


@dataclass(frozen=True)
class Line:
    """value + slope·(t − origin) + Σ weight·hinge."""

    pieces: Pieces
    signal: Signal
    """Stands for the function at the quantity that the argument stands for."""

    @staticmethod
    def read(
        hint: Hint, origin: Rational, argument: Signal, hinges: Sequence[Hinge], reached: Cells
    ) -> "Line":
        """The line that `hint` describes. `reached` covers the argument, true or computed."""
        weights, direct = hint["weights"].numbers(len(hinges)), hint["slope"].number()
        constant = hint["value"].number() - direct * origin
        pieces = pieces_of(constant, direct, weights, [(one.knot, one.side) for one in hinges])
        lipschitz = max(
            abs(slope) for _, slope in true_pieces(pieces, [one.knot for one in hinges])
        )
        terms: dict[int, Rational] = {}
        error = argument.error * lipschitz
        if rounding := argument.input_rounding:
            # An input moves little where it is small, which is where roots and logs are steep.
            moved = max(abs(pieces[at][1]) * cell.magnitude for at, cell in reached)
            local = (rounding.share * moved + rounding.rest * lipschitz) / (1 - rounding.share)
            error = Error(error.real, min(error.rounded, local))
        for weight, hinge in zip(weights, hinges, strict=True):
            terms[hinge.neuron] = terms.get(hinge.neuron, 0) + weight
            error += hinge.noise * weight
        form = combine([(direct, argument.form), (1, _without_zeros(terms))], constant)
        layer = max([argument.layer, *(hinge.layer for hinge in hinges)])
        return Line(pieces, Signal(form, error.shortened(), layer))

    def range_on(self, cells: Cells) -> Interval:
        values = [
            self.pieces[at][0] + self.pieces[at][1] * end
            for at, cell in cells
            for end in (cell.lo, cell.hi)
        ]
        return Interval(min(values), max(values))


def _without_zeros(terms: dict[int, Rational]) -> Form:
    return Form({symbol: weight for symbol, weight in terms.items() if weight})
