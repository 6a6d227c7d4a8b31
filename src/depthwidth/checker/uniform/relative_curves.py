"""The error of a curve g, as a share of its value.

The block computes a piecewise quadratic G, which is known exactly. Three things part its output
from g(τ): the block's own error, the move of G under the argument's error, and g − G. Each is
bounded as a multiple of floor + |G(τ)|.
"""

import heapq
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import count

from depthwidth.checker.hints import Hint
from depthwidth.checker.uniform.blocks import Blocks
from depthwidth.checker.uniform.relative import Envelope, enveloped, nearest_zero
from depthwidth.checker.uniform.residual import Difference, largest_residual
from depthwidth.checker.uniform.signals import Error, Signal
from depthwidth.checker.uniform.work import Work, cost_of
from depthwidth.core.rigor import Interval, Rational, float_down, float_up, rational
from depthwidth.target.formula.graph import Formula

_CLOSE_ENOUGH = Rational(33, 32)
_SPARE_SPLITS = 2000
_NEGLIGIBLE = Rational(1, 1024)


def relative_curve(
    blocks: Blocks, step: Hint, curve: Formula, argument: Signal, source: Envelope
) -> tuple[Signal, Envelope]:
    """The curve's signal, and its envelope for the `floor` in the step."""
    floor, work = abs(step["floor"].number()), blocks.wiring.work
    reach = argument.reach(source.span)
    computed, pieces_on = blocks.stand_in(step["block"], None, argument.itself(), reach)
    pieces = pieces_on(source.span)
    slopes, heights = _Slopes(pieces_on(reach), work), [one.heights(one.cell) for one in pieces]
    span = Interval(min(one.lo for one in heights), max(one.hi for one in heights))
    residual = blocks.distance(curve, pieces)
    moved = slopes.moved(pieces, source, lambda _: Rational(1), residual + computed.error.rounded)
    inherited = moved + Error.both(residual)
    signal = computed.loosened(inherited)
    flat = Envelope(_outward(span.widened(residual)), signal.error)
    if not (weight := floor + nearest_zero(span)) > 0:
        return signal, flat
    gap = residual / weight
    if step.has("share"):
        worst = largest_residual(curve, pieces, 2.0**-6, step["share"].within(0), work, floor)
        gap = min(gap, rational(min(worst.bound, 1.0)))
    if not gap < 1:
        return signal, flat
    own = computed.error * (1 / weight) + Error.both(gap)
    share = own + slopes.moved(pieces, source, lambda cell: floor + nearest_zero(cell), own.rounded)
    near = Interval(span.lo - gap * (floor + abs(span.lo)), span.hi + gap * (floor + abs(span.hi)))
    # floor + |G| is at most (floor + |g|)/(1 − gap).
    span, share = flat.span.meet(_outward(near)), share * (1 / (1 - gap))
    return signal, enveloped(span, floor, Error(), signal.error, share)


def _outward(interval: Interval) -> Interval:
    return Interval(rational(float_down(interval.lo)), rational(float_up(interval.hi)))


class _Slopes:
    """The slopes of G wherever its argument, true or computed, can be."""

    def __init__(self, pieces: Sequence[Difference], work: Work) -> None:
        self._pieces, self._work = pieces, work
        self._starts = [piece.cell.lo for piece in pieces]
        self._cost = 10 * max(cost_of(piece.polynomial) for piece in pieces)

    def steepest(self, interval: Interval) -> Rational:
        first = max(bisect_left(self._starts, interval.lo) - 1, 0)
        crossed = self._pieces[first : bisect_right(self._starts, interval.hi)]
        self._work.spend(self._cost * (len(crossed) + 2))
        return max(
            abs(piece.polynomial[1] + 2 * piece.polynomial[2] * end)
            for piece in crossed
            for end in (max(piece.cell.lo, interval.lo), min(piece.cell.hi, interval.hi))
        )

    def moved(
        self,
        pieces: Sequence[Difference],
        source: Envelope,
        weight: Callable[[Interval], Rational],
        beside: Rational,
    ) -> Error:
        """The most that the argument's error moves G, over the `weight` of G's values there.

        Cells are halved until that is near a value that is taken, or is negligible `beside` the
        rest of the error.
        """

        def on(cell: Interval, piece: Difference) -> Error:
            error = source.at(cell.magnitude)
            steepest = self.steepest(cell.widened(error.rounded))
            return error * (steepest / weight(piece.heights(cell)))

        cells: list[tuple[Rational, int, Error, Interval, Difference]] = []
        tickets, reached = count(), beside * _NEGLIGIBLE

        def visit(cell: Interval, piece: Difference) -> None:
            error = on(cell, piece)
            heapq.heappush(cells, (-error.rounded, next(tickets), error, cell, piece))

        for piece in pieces:
            visit(piece.cell, piece)
        for _ in range(_SPARE_SPLITS):
            *_, error, cell, piece = cells[0]
            reached = max(reached, on(Interval.point(cell.middle), piece).rounded)
            if error.rounded <= reached * _CLOSE_ENOUGH:
                break
            heapq.heappop(cells)
            for half in cell.halves():
                visit(half, piece)
        return Error(max(entry[2].real for entry in cells), cells[0][2].rounded).shortened()
