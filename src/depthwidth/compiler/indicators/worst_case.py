"""Profiles whose sum is close to the level in every direction, with as few knots as we can."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar

from depthwidth.compiler.indicators.design import Array, BallDesign, FloatProfile, Ramp, UnitBall
from depthwidth.network import Activation

# A pair of sigmoids with this knot has no t⁴ term, so it is a square up to t⁶.
_SIGMOID_KNOT = math.acosh(5)
# Sigmoid pairs at scales e^step apart sum to |t| with a ripple of about 12·e^(−_DECAY/step).
_DECAY = 2 * math.pi * math.atan2(math.pi, _SIGMOID_KNOT)
# How far past its centre, in widths, a sigmoid is saturated to the last bits of each type.
_SATURATION = {"float32": 17.0, "float64": 37.0}


@dataclass(frozen=True)
class Envelope:
    """Lines that enclose the profile's sum, as functions of the level, out to some radius."""

    low_slope: float
    low_offset: float
    high_slope: float
    high_offset: float

    def low(self, level: float) -> float:
        return self.low_slope * level + self.low_offset

    def high(self, level: float) -> float:
        return self.high_slope * level + self.high_offset


@dataclass(frozen=True)
class ProfilePlan:
    """A profile that is made only when asked for, since it may be far too large."""

    pairs: int
    make: Callable[[], tuple[FloatProfile, Envelope]]


def plan_profile(ball: UnitBall, activation: Activation, edge: float, spread: float) -> ProfilePlan:
    """A profile whose envelope is no thicker than `spread` of the level at radius `edge`."""
    if activation == "sigmoid":
        made = (_sigmoid_square if ball.order == 2 else _sigmoid_absolute)(ball, edge, spread)
        return ProfilePlan(made[0].pairs, lambda: made)
    if activation == "threshold":
        return _staircase(ball, edge, spread)
    if ball.order == 2:
        return _tangents(ball, edge, spread)
    exact = FloatProfile.plain("relu", np.zeros(1), np.ones(1))
    return ProfilePlan(1, lambda: (exact, Envelope(1, 0, 1, 0)))


def margin_plan(
    ball: UnitBall, activation: Activation, margin: float, reserve: float
) -> ProfilePlan:
    """A profile that tells radius 1 − margin from 1 + margin, with a share of the gap to spare."""
    gap = 1 - ((1 - margin) / (1 + margin)) ** ball.order
    return plan_profile(ball, activation, 1 + margin, (1 - reserve) * gap)


def margin_design(ball: UnitBall, plan: ProfilePlan, margin: float, dtype: str) -> BallDesign:
    """The ramp takes the middle half of the gap. The rest absorbs the first layer's rounding."""
    profile, envelope = plan.make()
    start = envelope.high((1 - margin) ** ball.order)
    stop = envelope.low((1 + margin) ** ball.order)
    width = max((stop - start) / 2, 1e-15)
    if profile.activation == "sigmoid":
        width /= 2 * _SATURATION[dtype]
    elif profile.activation == "threshold":
        width = 0.0
    return BallDesign(profile, Ramp((start + stop) / 2, width), ())


def _best_split(
    pairs_needed: Callable[[float, float], float], rows: int, spread: float
) -> tuple[int, float]:
    """Share `spread` = α + rows·β between a relative and an absolute error. Returns (pairs, α)."""

    def cost(share: float) -> float:
        return pairs_needed(share * spread, (1 - share) * spread / rows)

    best = minimize_scalar(cost, bounds=(0.01, 0.99), method="bounded")
    return max(1, math.ceil(best.fun)), best.x * spread


def _tangents(ball: UnitBall, edge: float, spread: float) -> ProfilePlan:
    """The greatest of the tangents to t² at c·sinh(2jφ)/cosh φ, for j = 0, 1, …

    With α = tanh²φ it lies between (1−α)t² − αc² and t², out to c·sinh((2·pairs+1)φ).
    """

    def pairs_needed(relative: float, absolute: float) -> float:
        return (math.asinh(math.sqrt(relative / absolute)) / math.atanh(relative**0.5) - 1) / 2

    pairs, relative = _best_split(pairs_needed, ball.rows, spread)

    def make() -> tuple[FloatProfile, Envelope]:
        step = math.atanh(math.sqrt(relative))
        scale = edge / math.sinh((2 * pairs + 1) * step)
        points = scale * np.sinh(2 * step * np.arange(pairs + 1)) / math.cosh(step)
        envelope = Envelope(1 - relative, -ball.rows * relative * scale**2, 1, 0)
        return through(points, "relu", 2), envelope

    return ProfilePlan(pairs, make)


def through(points: Array, activation: Activation, order: int) -> FloatProfile:
    """The profile that touches t^order at `points`, which start at 0, with knots midway."""
    weights = 2 * np.diff(points) if activation == "relu" else np.diff(points**order)
    return FloatProfile.plain(activation, (points[1:] + points[:-1]) / 2, weights)


def graded_points(pairs: int, last: float, grading: float) -> Array:
    """Points from 0 to `last`: evenly spaced at grading 0, and nearly geometric at large ones."""
    grading = min(max(abs(grading), 1e-6), 20)
    return last * np.sinh(grading * np.linspace(0, 1, pairs + 1)) / math.sinh(grading)


def _staircase(ball: UnitBall, edge: float, spread: float) -> ProfilePlan:
    """Steps that stay between (1−α)v − αc and v = t^order, at v = c·((1−α)^−j − 1)."""

    def pairs_needed(relative: float, absolute: float) -> float:
        return math.log1p(relative / absolute) / -math.log1p(-relative) - 1

    pairs, relative = _best_split(pairs_needed, ball.rows, spread)

    def make() -> tuple[FloatProfile, Envelope]:
        heights = np.expm1(-math.log1p(-relative) * np.arange(pairs + 2))
        scale = edge**ball.order / heights[-1]
        heights = scale * heights[:-1]
        profile = FloatProfile.plain("threshold", heights[1:] ** (1 / ball.order), np.diff(heights))
        return profile, Envelope(1 - relative, -ball.rows * relative * scale, 1, 0)

    return ProfilePlan(pairs, make)


def _sigmoid_pairs(scales: Array, heights: Array) -> tuple[FloatProfile, float]:
    """Σ height·(cosh(t/scale) − 1)/(cosh(t/scale) + 5), and the constant that comes with it."""
    rise = math.tanh(_SIGMOID_KNOT / 2)
    profile = FloatProfile("sigmoid", _SIGMOID_KNOT * scales, heights / rise, 1 / scales)
    return profile, float(profile.weights.sum()) * (1 - rise)


def _sigmoid_square(ball: UnitBall, edge: float, spread: float) -> tuple[FloatProfile, Envelope]:
    """One pair at scale s is t²·(1 − (t/s)⁴/240 + …), so any accuracy takes two neurons."""
    scales = np.array([edge / (240 * spread) ** 0.25])
    profile, constant = _sigmoid_pairs(scales, 12 * scales**2)
    slope = (float(profile(np.array(edge))) - constant) / edge**2
    return profile, Envelope(slope, ball.rows * constant, 1, ball.rows * constant)


def sigmoid_ladder(pairs: int, largest: float, step: float) -> tuple[FloatProfile, float]:
    """|t| is a multiple of the integral of a pair over all scales. This is its trapezoid rule."""
    scales = largest * np.exp(-step * np.arange(pairs))
    # The integral of (cosh a − 1)/(a²·(cosh a + 5)) over a > 0 is about 0.5384.
    heights = scales * step / 0.5384
    heights[0] /= -math.expm1(-step)  # The largest scale stands in for all beyond it.
    return _sigmoid_pairs(scales, heights)


def _sigmoid_absolute(ball: UnitBall, edge: float, spread: float) -> tuple[FloatProfile, Envelope]:
    """The first of ever finer ladders whose envelope, measured on a grid, is thin enough."""
    for size in 2 * spread * 0.7 ** np.arange(12):
        step = _DECAY / math.log(40 / size)
        largest, smallest = edge * max(1, (100 * size) ** -0.2), edge * size / (4 * ball.rows)
        pairs = math.ceil(math.log(largest / smallest) / step) + 1
        profile, constant = sigmoid_ladder(pairs, largest, step)
        grid = np.geomspace(smallest / 100, edge, 200 * pairs)
        values = profile(grid) - constant
        high = float((values / grid).max())
        # Far from zero, the scales that were left out cost less than the ripple does.
        low = float((values / grid)[grid >= edge / 4].min()) * (1 - size / 8)
        shortfall = ball.rows * min(0.0, float((values - low * grid).min()))
        if (high - low) * edge - shortfall <= spread * high * edge:
            break
    return profile, Envelope(low, ball.rows * constant + shortfall, high, ball.rows * constant)
