"""The error of an output that reads one bank of hinges and nothing else.

A hinge that is off is exactly zero, and adds no rounding. So where the output is small, its
rounding is small too, and a relative bound can span any number of decades.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

from depthwidth.checker.hints import Hint
from depthwidth.checker.uniform.blocks import Blocks
from depthwidth.checker.uniform.lines import cells_between, pieces_of, read_knots
from depthwidth.checker.uniform.relative import Envelope
from depthwidth.checker.uniform.relative_curves import StandIn
from depthwidth.checker.uniform.residual import Difference
from depthwidth.checker.uniform.signals import Error, Signal
from depthwidth.checker.uniform.wiring import Hinge, OutputSum
from depthwidth.checker.uniform.work import cost_of
from depthwidth.core.rigor import Interval, Rational
from depthwidth.target.formula.graph import Formula

_ZERO = Rational(0)


def outlet(
    blocks: Blocks, step: Hint, curve: Formula, argument: Signal, source: Envelope
) -> Envelope | None:
    """The envelope of the first output itself, or None if it reads any other neuron.

    The step's `outlet` is the floor.
    """
    wiring, hint = blocks.wiring, step["block"]
    placed = read_knots(hint, blocks.label)
    hinges = wiring.hinges(hint["bank"], argument, source.span, placed, blocks.label)
    total = wiring.output_sum(0)
    unread = dict(total.weights)
    weights = [unread.pop(hinge.neuron, _ZERO) for hinge in hinges]
    if unread:
        return None
    wiring.work.spend(50 * (len(hinges) + 1) * cost_of((source.span.lo, source.span.hi)))
    knots, line = [knot for knot, _ in placed], pieces_of(total.bias, _ZERO, weights, placed)

    def pieces_on(interval: Interval) -> tuple[Difference, ...]:
        cells = cells_between(knots, interval)
        return tuple(Difference(cell, (*line[at], _ZERO)) for at, cell in cells)

    rounding = _Rounding(hinges, [abs(weight) for weight in weights], total)
    stand_in = StandIn(pieces_on, source, argument.reach(source.span), rounding.on, wiring.work)
    return stand_in.envelope(blocks, step, curve, abs(step["outlet"].number()))


class _Rounding:
    """How far the output can be from its broken line, from the hinges that may be on."""

    def __init__(
        self, hinges: Sequence[Hinge], sizes: Sequence[Rational], total: OutputSum
    ) -> None:
        self._total, self._knots = total, [hinge.knot for hinge in hinges]
        placed = [(hinge.knot, hinge.side) for hinge in hinges]
        self._terms = pieces_of(abs(total.bias), _ZERO, sizes, placed)
        self._noisiest = max((hinge.noise.rounded for hinge in hinges), default=_ZERO)
        noises = [(one.side, one.noise * size) for one, size in zip(hinges, sizes, strict=True)]
        rising, falling = ([n if at == side else Error() for at, n in noises] for side in (1, -1))
        self._rising = [*accumulate(rising, initial=Error())]
        self._falling = [*accumulate(reversed(falling), initial=Error())][::-1]

    def on(self, cell: Interval) -> Error:
        """For a computed argument in the cell. The sum of the terms' sizes is convex."""
        near = cell.widened(self._noisiest)
        noise = self._rising[bisect_right(self._knots, near.hi)]
        noise += self._falling[bisect_left(self._knots, near.lo)]
        ends = ((t, self._terms[bisect_left(self._knots, t)]) for t in (cell.lo, cell.hi))
        terms = max(intercept + slope * t for t, (intercept, slope) in ends) + noise.rounded
        return noise + Error(_ZERO, self._total.gamma * terms + self._total.underflow)
