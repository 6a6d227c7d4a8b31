"""Fitting the knots and the ramp to points. Only points near the sphere matter."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from depthwidth.compiler.indicators.average_case import (
    EDGES,
    MAX_AVERAGED_PAIRS,
    can_average,
    descend,
)
from depthwidth.compiler.indicators.design import Array, BallDesign, FloatProfile, Ramp, UnitBall
from depthwidth.compiler.indicators.worst_case import (
    graded_points,
    plan_profile,
    sigmoid_ladder,
    through,
)
from depthwidth.network import Activation, FloatArray

MAX_PAIRS = {"relu": 1000, "sigmoid": 100, "threshold": 5000}
"""Past these, no sample can tell one profile from a finer one."""
_FITTED_VALUES = 400_000
_FEWEST_DIRECTIONS = 1500
_MOST_FREE_KNOTS = 16
_MOST_SIGMOID_PAIRS = 12
# Profiles are judged by how well they tell these two radii apart.
_SHELLS = np.array([0.97, 1.03])
# The ramp that is nearest to a normal distribution function, in standard deviations.
_RAMP_WIDTHS = {"relu": 3.3, "sigmoid": 0.6, "threshold": 3.3}
_FEWEST_POINTS_ON_RAMP = 500
_ON_SPHERE = 1e-9
# Finer profiles are lost in each type's rounding.
_FINEST_SPREAD = {"float32": 1e-2, "float64": 1e-7}


@dataclass(frozen=True, eq=False)
class Training:
    """Points as |yᵢ|, and the directions of those nearest the sphere."""

    ball: UnitBall
    magnitudes: Array
    labels: Array
    directions: Array
    has_ties: bool
    """Whether points lie on the sphere itself."""

    @staticmethod
    def of(ball: UnitBall, points: Array, indicator: Callable[[Array], FloatArray]) -> "Training":
        """`indicator` is asked only about points on the sphere, where < and <= differ."""
        with np.errstate(over="ignore", invalid="ignore"):
            magnitudes = np.fmin(ball.magnitudes(points), 1e100)
        radii = np.linalg.norm(magnitudes, ord=ball.order, axis=1)
        usable = np.flatnonzero(radii > 1e-100)
        nearest = usable[np.argsort(np.abs(np.log(radii[usable])))]
        wanted = min(len(nearest) // 4, _FITTED_VALUES // ball.rows)
        nearest = nearest[: max(wanted, _FEWEST_DIRECTIONS)]
        directions = magnitudes[nearest] / radii[nearest, None]
        if not len(nearest):
            directions = np.full((1, ball.rows), ball.rows ** (-1 / ball.order))
        labels, ties = (radii <= 1).astype(np.float64), np.abs(radii - 1) < _ON_SPHERE
        if ties.any():
            labels[ties] = indicator(points[ties]) == ball.inside
        # In sorted order, looking up the knots is several times faster.
        return Training(ball, magnitudes, labels, np.sort(directions), bool(ties.any()))

    def sums(self, profile: FloatProfile) -> Array:
        blocks = np.array_split(self.magnitudes, 1 + self.magnitudes.size // _FITTED_VALUES)
        return np.concatenate([profile(block).sum(axis=1) for block in blocks])

    def blur(self, profile: FloatProfile) -> float:
        """The noise in the profile's sum, as a distance from the sphere."""
        inner, outer = (profile(radius * self.directions).sum(axis=1) for radius in _SHELLS)
        rise = (outer.mean() - inner.mean()) / (_SHELLS[1] - _SHELLS[0])
        return math.sqrt((inner.var() + outer.var()) / 2) / rise if rise > 0 else math.inf


def tune(
    training: Training, activation: Activation, pairs: int, dtype: str
) -> tuple[BallDesign, float]:
    """The best design found with at most this many knots, and its error on the training points."""
    ball = training.ball
    profiles = _even_profiles(ball, activation, pairs, dtype)
    if activation == "sigmoid":
        is_settled = bool(profiles) and (ball.order == 2 or pairs > _MOST_SIGMOID_PAIRS)
    else:
        is_settled = activation == "relu" and ball.order == 1
    if not is_settled:
        profiles.append(_fit_family(training, activation, pairs))
        if activation == "relu" and pairs <= _MOST_FREE_KNOTS:
            profiles.append(_free_knots(training, profiles[-1]))
    profile = min(profiles, key=training.blur)
    ramp, error = _fit_ramp(training, profile, dtype)
    averaged = can_average(ball, activation) and profile.pairs <= MAX_AVERAGED_PAIRS
    return BallDesign(profile, ramp, EDGES, averaged), error


def _even_profiles(
    ball: UnitBall, activation: Activation, pairs: int, dtype: str
) -> list[FloatProfile]:
    """The best profile that fits and treats all directions alike, if there is one."""
    for spread in np.geomspace(_FINEST_SPREAD[dtype], 0.3, 40):
        plan = plan_profile(ball, activation, 1 + spread, spread)
        if plan.pairs <= pairs:
            return [plan.make()[0]]
    return []


def _fit_family(training: Training, activation: Activation, pairs: int) -> FloatProfile:
    """Search the two settings of a family of profiles: its extent and its grading."""
    order = training.ball.order
    extent = max(float(np.quantile(training.directions, 1 - 0.1 / pairs**2)), 1e-3)

    def member(settings: Array) -> FloatProfile:
        last = extent * math.exp(np.clip(settings[0], -10, 10))
        if activation == "sigmoid":
            return sigmoid_ladder(pairs, last, float(np.clip(settings[1], 0.1, 2.5)))[0]
        return through(graded_points(pairs, last, settings[1]), activation, order)

    def cost(settings: Array) -> float:
        return math.log(min(training.blur(member(settings)), 1e300) + 1e-300)

    tolerances = {"xatol": 0.03, "fatol": 3e-3, "maxfev": 40}
    return member(descend(cost, np.array([0, 1.0]), [0.3, 0.7], tolerances))


def _free_knots(training: Training, start: FloatProfile) -> FloatProfile:
    """Move every knot and weight, so that the sum follows the level on the two shells."""
    magnitudes = np.concatenate([radius * training.directions for radius in _SHELLS])
    levels = np.repeat(_SHELLS**training.ball.order, len(training.directions))
    if len(levels) < 50 * start.pairs:
        return start

    def residuals(settings: Array) -> Array:
        errors: Array = FloatProfile.plain("relu", *settings.reshape(2, -1))(magnitudes).sum(axis=1)
        errors -= levels
        return errors - float(errors.mean())

    def jacobian(settings: Array) -> Array:
        knots, weights = settings.reshape(2, -1)
        moves = [
            -weight * (magnitudes > knot).sum(axis=1)
            for knot, weight in zip(knots, weights, strict=True)
        ]
        hinges = [np.maximum(magnitudes - knot, 0).sum(axis=1) for knot in knots]
        columns: Array = np.stack([*moves, *hinges], axis=1)
        columns -= columns.mean(axis=0)
        return columns

    settings = np.concatenate([start.knots, start.weights])
    floor = 1e-4 * settings.min()
    best = least_squares(
        residuals, settings, jacobian, (floor, np.inf), x_scale=settings, ftol=1e-3, max_nfev=12
    )
    return FloatProfile.plain("relu", *best.x.reshape(2, -1))


def _fit_ramp(training: Training, profile: FloatProfile, dtype: str) -> tuple[Ramp, float]:
    """A ramp as wide as the noise on the sphere, then fitted to the points if enough lie on it."""
    activation = profile.activation
    on_sphere = profile(training.directions).sum(axis=1)
    centre = float(on_sphere.mean())
    # A narrower ramp would magnify the rounding of layer 2 into a visible error.
    rounding = 2 * training.ball.rows * profile.pairs * float(np.finfo(dtype).eps)
    narrowest = centre * max(100 * rounding if activation == "relu" else 0, 1e-8)
    width = max(_RAMP_WIDTHS[activation] * float(on_sphere.std()), narrowest, 1e-12)
    if activation == "threshold":
        width = max(width, float(profile.weights.min()))  # Many points may share one sum.
    sums = training.sums(profile)

    def ramp(settings: Array) -> Ramp:
        wide = max(width * math.exp(np.clip(settings[1], -5, 5)), narrowest)
        return Ramp(centre + width * float(settings[0]), wide)

    def error(settings: Array) -> float:
        return float(np.mean((ramp(settings)(activation, sums) - training.labels) ** 2))

    settings = np.zeros(2)
    on_ramp = (np.abs(sums - centre) < 2 * on_sphere.std()).sum()
    if on_ramp >= _FEWEST_POINTS_ON_RAMP or training.has_ties:
        settings = descend(error, settings, [0.2, 0.2], {"xatol": 0.01, "maxfev": 80})
    return ramp(settings), error(settings)
