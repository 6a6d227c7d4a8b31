"""The error of a curve g, as a share of its value.

The block computes a piecewise quadratic G, which is known exactly. Three things part its output
from g(τ): the block's own error, the move of G under the argument's error, and g − G. Each is
bounded as a multiple of floor + |G(τ)|.
"""

import heapq
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import reduce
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
    reach = argument.reach(source.span)
    computed, pieces_on = blocks.stand_in(step["block"], None, argument.itself(), reach)
    stand_in = StandIn(pieces_on, source, reach, lambda _: computed.error, blocks.wiring.work)
    envelope = stand_in.envelope(blocks, step, curve, abs(step["floor"].number()))
    return computed.itself().loosened(envelope.most), envelope


def _outward(interval: Interval) -> Interval:
    return Interval(rational(float_down(interval.lo)), rational(float_up(interval.hi)))


class StandIn:
    """G, for an argument with the envelope `source`, whose computed values lie in `reach`.

    For computed arguments in an interval, `own` bounds the block's distance from G.
    """

    def __init__(
        self,
        pieces_on: Callable[[Interval], tuple[Difference, ...]],
        source: Envelope,
        reach: Interval,
        own: Callable[[Interval], Error],
        work: Work,
    ) -> None:
        self._pieces, self._reached = pieces_on(source.span), pieces_on(reach)
        self._source, self._own, self._work = source, own, work
        self._starts = [piece.cell.lo for piece in self._reached]
        self._cost = 10 * max(cost_of(piece.polynomial) for piece in self._reached)

    def envelope(self, blocks: Blocks, step: Hint, curve: Formula, floor: Rational) -> Envelope:
        """The curve's envelope. The step's `share` says how large a residual to expect."""
        pieces = self._pieces
        span = reduce(Interval.hull, (piece.heights(piece.cell) for piece in pieces))
        residual = blocks.distance(curve, pieces)
        most = self._moved(lambda _: Rational(1), residual) + Error.both(residual)
        flat = Envelope(_outward(span.widened(residual)), most.shortened())
        if not (weight := floor + nearest_zero(span)) > 0:
            return flat
        gap = residual / weight
        if step.has("share"):
            expected = step["share"].within(0)
            worst = largest_residual(curve, pieces, 2.0**-6, expected, self._work, floor)
            gap = min(gap, rational(min(worst.bound, 1.0)))
        if not gap < 1:
            return flat
        share = self._moved(lambda heights: floor + nearest_zero(heights), gap) + Error.both(gap)
        below, above = (gap * (floor + abs(end)) for end in (span.lo, span.hi))
        span = flat.span.meet(_outward(Interval(span.lo - below, span.hi + above)))
        # floor + |G| is at most (floor + |g|)/(1 − gap).
        return enveloped(span, floor, Error(), flat.most, share * (1 / (1 - gap)))

    def _steepest(self, interval: Interval) -> Rational:
        first = max(bisect_left(self._starts, interval.lo) - 1, 0)
        crossed = self._reached[first : bisect_right(self._starts, interval.hi)]
        self._work.spend(self._cost * (len(crossed) + 2))
        return max(
            abs(piece.polynomial[1] + 2 * piece.polynomial[2] * end)
            for piece in crossed
            for end in (max(piece.cell.lo, interval.lo), min(piece.cell.hi, interval.hi))
        )

    def _moved(self, weight: Callable[[Interval], Rational], beside: Rational) -> Error:
        """The block's distance from G at the true argument, over the `weight` of G's values there.

        Cells are halved until that is near a value that is taken, or is negligible `beside` the
        rest of the error.
        """

        def on(cell: Interval, piece: Difference) -> Error:
            error = self._source.at(cell.magnitude)
            near = cell.widened(error.rounded)
            distance = error * self._steepest(near) + self._own(near)
            return distance * (1 / weight(piece.heights(cell)))

        cells: list[tuple[Rational, int, Error, Interval, Difference]] = []
        tickets, reached = count(), beside * _NEGLIGIBLE

        def visit(cell: Interval, piece: Difference) -> None:
            error = on(cell, piece)
            heapq.heappush(cells, (-error.rounded, next(tickets), error, cell, piece))

        for piece in self._pieces:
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
