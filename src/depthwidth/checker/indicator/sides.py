"""The network's error on spheres inside and outside the ball."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from depthwidth.checker.indicator.moments import sum_moments
from depthwidth.checker.indicator.summands import (
    PiecewiseSummand,
    SphereBound,
    Summand,
    shifted_summand,
)
from depthwidth.checker.indicator.wiring import SCALING_RADIUS, SIGMOID_ROUNDOFFS, Wiring
from depthwidth.core.rigor import Ball, Rational, lower, upper

# A sigmoid is within e^−100 of its limits beyond this.
_SATURATED = Rational(100)


@dataclass(frozen=True)
class Side:
    """Inside the ball (`sign` 1) or outside it (−1), where the error rises with Z = sign·Q.

    Output rounding aside, a ramp's error is at most 0 for Z < `start`, 1 for Z ≥ `stop`, and
    linear between.
    """

    sign: int
    summand: Summand
    lines: tuple[SphereBound, ...]
    start: Rational
    stop: Rational
    steepness: Rational | None
    """Set for a sigmoid, whose error is at most σ(steepness·(Z − start)) instead."""

    def worst_error(self, radius: Rational) -> Rational:
        """A bound of the error in every direction, at this radius and further from the sphere."""
        reaches = [
            self.sign * line.slope * min(radius, line.edge) ** self.summand.order + line.offset
            for line in self.lines
            if self.sign < 0 or radius <= line.edge
        ]
        if self.summand.rows == 1:
            # Q is ψ itself, and the line that is best at an edge may be flat, so useless within.
            reaches.append(self.summand.height(radius))
        if not reaches:
            return Rational(1)
        past = min(reaches) - self.start
        if self.steepness is not None:
            argument = max(-_SATURATED, min(self.steepness * past, _SATURATED))
            return Rational(1) if argument == _SATURATED else upper(1 / (1 + Ball(-argument).exp()))
        if past >= self.stop - self.start:
            return Rational(1)
        return Rational(0) if past <= 0 else past / (self.stop - self.start)

    def mean_squared_error(self, radius: Rational) -> Rational:
        """A bound over uniform directions, at this radius and further from the sphere.

        The error is at most |Z − root|/(stop − root) for any root up to `start`, and the mean
        square of that needs two moments only.
        """
        piecewise = self.summand if isinstance(self.summand, PiecewiseSummand) else None
        moments = piecewise and sum_moments(piecewise, radius)
        if not moments:
            return Rational(1)
        mean, variance = self.sign * moments[0], moments[1]
        room = lower(self.stop - mean)
        if room <= 0:
            return Rational(1)
        root = min(self.start, self.stop - room - variance / room)
        distance = mean - root
        return min(upper((variance + distance * distance) / (self.stop - root) ** 2), Rational(1))


def make_side(wiring: Wiring, sign: int, edges: Sequence[Rational], reach: float) -> Side:
    """One side, with lines out to each of `edges`, for inputs out to the radius `reach`."""
    furthest = reach if wiring.activation == "sigmoid" else SCALING_RADIUS
    summand = shifted_summand(wiring, wiring.knot_slacks(1.0 if sign > 0 else furthest), sign)
    lines = tuple(summand.line(edge) for edge in edges)
    if wiring.activation == "relu":
        start, stop = sorted(sign * bias for bias in wiring.biases)
        return Side(sign, summand, lines, start, stop, None)
    gamma, noise = wiring.second_layer_errors()
    steepness = 1 + sign * gamma
    *earlier, stop = sorted(
        (sign * bias - gamma * abs(bias) - noise) / steepness for bias in wiring.biases
    )
    if wiring.activation == "sigmoid":
        return Side(sign, summand, lines, stop, stop, steepness)
    # The steepest ramp that stays above the corner of every step.
    steps = len(wiring.biases)
    starts = ((steps * at - n * stop) / (steps - n) for n, at in enumerate(earlier, start=1))
    return Side(sign, summand, lines, min(starts, default=stop), stop, None)


def output_rounding(wiring: Wiring) -> Rational:
    """How far the computed output can be from one that lies in [0, 1] and obeys both sides."""
    if wiring.activation == "threshold":
        return Rational(0)
    if wiring.activation == "sigmoid":
        return (SIGMOID_ROUNDOFFS + 2) * wiring.roundoff
    gamma, noise = wiring.second_layer_errors()
    bias = wiring.biases[0]
    # Once Q passes this, both ramp neurons are exactly zero however far off the input is.
    silent = (bias * (1 + gamma) + noise) / (1 - gamma)
    # The bias is the only positive term, so no partial sum is larger than it or Q.
    neuron = gamma * silent + noise
    return 2 * neuron + wiring.gamma(2) * (2 * (bias + neuron) + 1) + 4 * wiring.tiny


def proven_reach(wiring: Wiring, wanted: float) -> float:
    """The radius out to which claims hold; infinite for the whole box."""
    safe = wiring.overflow_radius()
    return min(safe, wanted) if wiring.activation == "sigmoid" and math.isfinite(safe) else safe
