"""A bank of hinges, taken at the argument that the network computes and not at the true one."""

from collections.abc import Sequence

from depthwidth.checker.hints import Hint
from depthwidth.checker.uniform.lines import Line, cells_between, read_knots
from depthwidth.checker.uniform.signals import Error, Signal
from depthwidth.checker.uniform.wiring import Wiring
from depthwidth.checker.uniform.work import cost_of
from depthwidth.core.rigor import Interval, Rational


class ComputedBank:
    """Its lines carry no error from the argument. `inherited` gives that error once, at the end."""

    def __init__(
        self, wiring: Wiring, hint: Hint, argument: Signal, interval: Interval, label: str
    ) -> None:
        placed, reach = read_knots(hint, label), argument.reach(interval)
        self._argument, self._origin, self._work = argument, hint["origin"].number(), wiring.work
        self._hinges = wiring.hinges(hint["bank"], argument, interval, placed, label)
        self._cost = 20 * (len(placed) + 1) * cost_of((reach.lo, reach.hi))
        knots = [knot for knot, _ in placed]
        self.cells, self.reached = cells_between(knots, interval), cells_between(knots, reach)
        """`cells` cover the true argument, and `reached` the computed one too."""

    def line(self, hint: Hint) -> Line:
        self._work.spend(self._cost)
        line = Line.read(hint, self._origin, self._argument.itself(), self._hinges, self.reached)
        self._work.read(line.signal.form)
        return line

    def inherited(self, slopes: Sequence[tuple[Interval, Rational]]) -> Error:
        """How far the argument's error moves a function with at most these slopes on the cells."""
        steepest = max(slope for _, slope in slopes)
        error = self._argument.error * steepest
        if (rounding := self._argument.input_rounding) is None:
            return error
        moved = max(slope * cell.magnitude for cell, slope in slopes)
        local = (rounding.share * moved + rounding.rest * steepest) / (1 - rounding.share)
        return Error(error.real, min(error.rounded, local))
