"""One coordinate's share ψ of the sum Q, and lines that bound Q on a sphere.

For any slope λ, Σψ(yᵢ) = λ·Σ|yᵢ|^p + Σ(ψ(yᵢ) − λ|yᵢ|^p), so one variable's extremes bound Q in
every direction. Floats choose λ, and exact or ball arithmetic does the rest.
"""

import heapq
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from depthwidth.checker.indicator.geometry import Array
from depthwidth.checker.indicator.wiring import Pair, Wiring
from depthwidth.core.errors import CheckFailed
from depthwidth.core.rigor import Ball, Interval, Rational, float_up, rational, upper

_GOLDEN = (5**0.5 - 1) / 2
_MAX_SIGMOID_EVALUATIONS = 100_000


class SphereBound(NamedTuple):
    """sign·Q ≤ sign·slope·radius^p + offset, on every sphere out to the radius `edge`."""

    edge: Rational
    slope: Rational
    offset: Rational


class Segment(NamedTuple):
    """ψ(t) = intercept + slope·t, from `start` to the next piece's start."""

    start: Rational
    intercept: Rational
    slope: Rational


class Summand(ABC):
    """An even function that rises with |t|: above the runtime's if `sign` is 1, else below it."""

    def __init__(self, wiring: Wiring, sign: int) -> None:
        self.sign = sign
        self.rows = wiring.geometry.rows
        self.order = wiring.geometry.norm.order

    def line(self, edge: Rational) -> SphereBound:
        """The line that is best at the radius `edge`."""
        candidates = self._candidates(float_up(edge))
        level = float_up(edge) ** self.order

        def bound(slope: float, sign: int) -> float:
            points, values = candidates(slope)
            excess = sign * (values - slope * points**self.order)
            return sign * slope * level + self.rows * float(excess.max())

        # The best slope is that of a chord which reaches the level of a typical coordinate.
        values = candidates(1.0)[1]
        steepest = 2 * self.rows * float(np.ptp(values)) / level
        slope = _least(lambda slope: bound(slope, self.sign), steepest)
        opposite = _least(lambda slope: bound(slope, -self.sign), steepest)
        thickness = bound(slope, self.sign) + bound(opposite, -self.sign)
        if not np.isfinite(thickness):
            raise CheckFailed("The weights of layer 2 are too large to check.")
        tolerance = rational(max(thickness / 500, 1e-14 * float(np.ptp(values))) / self.rows)
        return SphereBound(
            edge, rational(slope), self.rows * self._peak(rational(slope), edge, tolerance)
        )

    @abstractmethod
    def height(self, point: Rational) -> Rational:
        """An upper bound of sign·ψ at a positive point."""

    @abstractmethod
    def _candidates(self, edge: float) -> Callable[[float], tuple[Array, Array]]:
        """For a slope, floats t where ψ(t) − slope·t^p may be extreme, and ψ there."""

    @abstractmethod
    def _peak(self, slope: Rational, edge: Rational, tolerance: Rational) -> Rational:
        """An upper bound of sign·(ψ(t) − slope·t^p) on [0, edge]."""


def shifted_summand(wiring: Wiring, slacks: Sequence[Rational], sign: int) -> Summand:
    """A bound of the computed ψ: since activations rise, move each knot by its slack."""
    pairs = [
        pair._replace(knot=pair.knot - sign * slack)
        for pair, slack in zip(wiring.pairs, slacks, strict=True)
    ]
    kind = SigmoidSummand if wiring.activation == "sigmoid" else PiecewiseSummand
    return kind(wiring, sign, pairs)


def _least(convex: Callable[[float], float], high: float) -> float:
    """Where a convex function is least on [0, high], by golden section to the last bits."""
    low = 0.0
    with np.errstate(over="ignore", invalid="ignore"):
        for _ in range(90):
            left, right = high - _GOLDEN * (high - low), low + _GOLDEN * (high - low)
            low, high = (low, right) if convex(left) <= convex(right) else (left, high)
    return low


class PiecewiseSummand(Summand):
    def __init__(self, wiring: Wiring, sign: int, pairs: Sequence[Pair]) -> None:
        super().__init__(wiring, sign)
        is_relu = wiring.activation == "relu"
        # Both neurons of a pair whose knot has moved below zero are active near zero.
        overlaps = (2 * w * (-knot if is_relu else 1) for knot, _, w in pairs if knot < 0)
        self.pieces = [Segment(Rational(0), sum(overlaps, Rational(0)), Rational(0))]
        for knot, _, weight in sorted(pairs, key=lambda pair: abs(pair.knot)):
            _, intercept, slope = self.pieces[-1]
            if is_relu:
                self.pieces.append(
                    Segment(abs(knot), intercept - weight * abs(knot), slope + weight)
                )
            elif knot >= 0:
                self.pieces.append(Segment(knot, intercept + weight, slope))

    def height(self, point: Rational) -> Rational:
        # At a step, an upper bound takes the top and a lower bound the foot.
        search = bisect_right if self.sign > 0 else bisect_left
        _, intercept, slope = self.pieces[search(self.pieces, point, key=lambda p: p.start) - 1]
        return self.sign * (intercept + slope * point)

    def _spans(self, edge: Rational) -> list[tuple[Rational, Rational, Rational, Rational]]:
        stops = [*(piece.start for piece in self.pieces[1:]), edge]
        return [
            (start, min(stop, edge), intercept, slope)
            for (start, intercept, slope), stop in zip(self.pieces, stops, strict=True)
            if start <= edge
        ]

    def _candidates(self, edge: float) -> Callable[[float], tuple[Array, Array]]:
        spans = [[float_up(value) for value in span] for span in self._spans(rational(edge))]
        starts, stops, intercepts, slopes = np.array(spans).T

        def at(slope: float) -> tuple[Array, Array]:
            points = np.stack([starts, stops, np.clip(slopes / (2 * slope or 1), starts, stops)])
            return points, intercepts + slopes * points

        return at

    def _peak(self, slope: Rational, edge: Rational, tolerance: Rational) -> Rational:
        peaks = []
        for start, stop, intercept, rise in self._spans(edge):
            points = [start, stop]
            if self.order == 2 and slope > 0 and start < rise / (2 * slope) < stop:
                points.append(rise / (2 * slope))
            peaks += [self.sign * (intercept + rise * t - slope * t**self.order) for t in points]
        return max(peaks)


class SigmoidSummand(Summand):
    def __init__(self, wiring: Wiring, sign: int, pairs: Sequence[Pair]) -> None:
        super().__init__(wiring, sign)
        # A pair falls with |t| if its knot is negative, and never exceeds 2.
        self.constant = sum((2 * pair.weight for pair in pairs if pair.knot < 0), Rational(0))
        self.pairs = [pair for pair in pairs if pair.knot >= 0]

    def height(self, point: Rational) -> Rational:
        return self._enclose(Interval.point(point), Rational(0))[0]

    def _candidates(self, edge: float) -> Callable[[float], tuple[Array, Array]]:
        finest = min((float_up(1 / pair.gain) for pair in self.pairs), default=edge)
        nearest = min(finest, edge) / 100
        points = np.union1d(np.linspace(0, edge, 1000), np.geomspace(nearest, edge, 20_000))
        values = np.zeros(len(points))
        for pair in self.pairs:
            knot, gain, weight = map(float_up, pair)
            halves = np.tanh(gain * (points - knot) / 2) - np.tanh(gain * (points + knot) / 2)
            values += weight * halves / 2
        return lambda _: (points, values)

    def _peak(self, slope: Rational, edge: Rational, tolerance: Rational) -> Rational:
        """The peak, by branch and bound with Taylor's formula about the middle of each cell."""
        whole, ties = Interval(Rational(0), edge), count()
        found, peak = self._enclose(whole, slope)
        queue = [(-peak, next(ties), whole)]
        for _ in range(_MAX_SIGMOID_EVALUATIONS // (len(self.pairs) + 1)):
            if -queue[0][0] <= found + tolerance:
                break
            for cell in heapq.heappop(queue)[2].halves():
                value, peak = self._enclose(cell, slope)
                found = max(found, value)
                heapq.heappush(queue, (-peak, next(ties), cell))
        return -queue[0][0]

    def _enclose(self, cell: Interval, slope: Rational) -> tuple[Rational, Rational]:
        """sign·(ψ − slope·t^p) at the cell's middle, and an upper bound of it on the cell."""
        middle, radius = Ball(cell.middle), Ball(cell.radius)
        value = self.constant - slope * middle**self.order
        first = -slope * self.order * middle ** (self.order - 1)
        second = Ball(-2 * slope if self.order == 2 else 0)
        remainder = Ball(0)
        for knot, gain, weight in self.pairs:
            reach = gain * radius
            for side in (1, -1):
                argument = gain * (side * middle - knot)
                sigmoid = 1 / (1 + (-argument).exp())
                bell = sigmoid * (1 - sigmoid)
                value += weight * sigmoid
                first += weight * side * gain * bell
                second += weight * gain * gain * bell * (1 - 2 * sigmoid)
                # |σ‴| ≤ σ′ ≤ min(1/4, e^−|z|), which bounds Taylor's remainder.
                steepest = (reach - abs(argument)).exp().min(Ball(0.25))
                remainder += weight * steepest * reach**3 / 6
        curving = (self.sign * second).max(Ball(0)) * radius * radius / 2
        peak = self.sign * value + abs(first) * radius + curving + remainder
        return upper(self.sign * value), upper(peak)
