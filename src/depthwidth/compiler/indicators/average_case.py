"""Profiles and ramps that minimise a float model of the proven mean squared error."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from depthwidth.compiler.indicators.design import (
    THRESHOLD_STEPS,
    Array,
    BallDesign,
    FloatProfile,
    Ramp,
    UnitBall,
)
from depthwidth.compiler.indicators.worst_case import (
    ProfilePlan,
    graded_points,
    plan_profile,
    through,
)
from depthwidth.network import Activation

Mass = Callable[[float, float], float]
"""The probability that the radius lies between two values, of which the second may be infinite."""

MAX_AVERAGED_PAIRS = 1000
EDGES = (0.5, 1.0, 1.1, 1.4, 2.0)
_WIDEST_SHELL = 0.4
_NARROWEST_SHELL = 1e-14
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(3)
# The ramp's width, in spreads, that makes the worst error's integral least.
_RAMP_WIDTHS = {"relu": 2.0, "sigmoid": 0.4, "threshold": 2.0}


@dataclass(frozen=True, eq=False)
class Shells:
    """Radii cut into shells, thin near the sphere. Each is judged at its side nearer to it."""

    cuts: Array
    radii: Array
    masses: Array
    sides: Array
    """+1 inside the sphere, where a large sum is an error, and −1 outside."""

    @staticmethod
    def cut(mass: Mass, mse: float) -> "Shells":
        # Radii within this of 1 hold about as much probability as the error allowed.
        thickness = _largest(lambda size: mass(1 - size, 1 + size) <= mse)
        offsets = [thickness / 6]
        while (last := offsets[-1]) < 0.8:
            share = 0.07 if last < 40 * thickness else 0.2
            offsets.append(last + max(thickness / 12, last * share))
        steps = np.array([0, *offsets[:-1]])
        inner, outer = 1 - steps, np.append(1 + steps, 2)
        masses = [*map(mass, [*inner[1:], 0], inner), *map(mass, outer, [*outer[1:], math.inf])]
        sides = np.repeat([1.0, -1.0], [len(inner), len(outer)])
        cuts = np.concatenate([inner[1:], outer[1:]])
        return Shells(cuts, np.concatenate([inner, outer]), np.array(masses), sides)

    def total(self, squared_errors: Array) -> float:
        """The mean, where a bound at one radius also holds at all that are further off."""
        inner = self.sides > 0
        return sum(
            float(np.minimum.accumulate(squared_errors[side]) @ self.masses[side])
            for side in (inner, ~inner)
        )


def _largest(is_allowed: Callable[[float], bool]) -> float:
    """The thickest allowed shell, to about 1%."""
    low, high = _NARROWEST_SHELL, _WIDEST_SHELL
    for _ in range(12):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if is_allowed(middle) else (low, middle)
    return low


def worst_case_plan(
    ball: UnitBall, activation: Activation, shells: Shells, mse: float
) -> tuple[ProfilePlan, Callable[[], BallDesign]]:
    """A profile that is accurate in every direction, and a way to finish its design."""
    levels = shells.radii**ball.order
    width = _RAMP_WIDTHS[activation]

    def edge_for(spread: float) -> float:
        spreads = 1 + width * math.log(100 / mse) / 2 if activation == "sigmoid" else 2
        return min(1 + spreads * spread, 2)

    def is_allowed(spread: float) -> bool:
        edge = edge_for(spread)
        worst = np.minimum(levels, edge**ball.order) * (1 + shells.sides * spread / 2)
        outputs = Ramp(1, width * spread)(activation, worst)
        return shells.total((outputs - (shells.sides > 0)) ** 2) <= mse

    spread = _largest(is_allowed)
    edge = edge_for(spread)
    plan = plan_profile(ball, activation, edge, spread / edge**ball.order)

    def finish() -> BallDesign:
        profile, envelope = plan.make()
        centre = (envelope.low(1) + envelope.high(1)) / 2
        return BallDesign(
            profile, Ramp(centre, width * spread * envelope.high_slope), (1.0, edge, 2.0)
        )

    return plan, finish


def can_average(ball: UnitBall, activation: Activation) -> bool:
    """Whether uniform directions help. The other profiles are nearly exact with few neurons."""
    is_coarse = activation == "threshold" or (activation == "relu" and ball.order == 2)
    return is_coarse and ball.rows == ball.matrix.shape[1] >= 3


def averaged_design(
    ball: UnitBall, activation: Activation, shells: Shells, mse: float, most_pairs: int
) -> BallDesign | None:
    """The design with the fewest knots, up to `most_pairs`, that uniform directions allow."""
    rate = 2 if activation == "relu" else 1
    failed, passed, found = 0, min(most_pairs, MAX_AVERAGED_PAIRS) + 1, None
    pairs = min(3, passed - 1)
    while failed < pairs < passed:
        error, design = _best_design(ball, activation, shells, pairs)
        if error <= mse:
            passed, found = pairs, design
        else:
            failed = pairs
        if passed - failed <= passed // 50:
            break
        guess = math.ceil((pairs + 0.5) * (error / mse) ** (1 / rate) - 0.5)
        pairs = min(max(guess, failed + 1), passed - 1)
    return found


def _best_design(
    ball: UnitBall, activation: Activation, shells: Shells, pairs: int
) -> tuple[float, BallDesign]:
    typical = ball.rows ** (-1 / ball.order)

    def judge(settings: Array) -> tuple[float, BallDesign]:
        last = typical * math.exp(min(settings[0], 10))
        profile = through(graded_points(pairs, last, settings[1]), activation, ball.order)
        means, variances = _moments(ball, profile, shells.radii)
        noise = math.sqrt(variances[0]) + 1e-15
        # The ramp stays at the sphere even if one side is empty, or a constant would be best.
        width = min(noise * math.exp(min(settings[3], 10)), means[0] + 1e-15)
        shift = float(np.clip(noise * settings[2], -means[0] / 4, means[0] / 4))
        ramp = Ramp(means[0] + shift, width)
        lag = 1 / THRESHOLD_STEPS if activation == "threshold" else 0
        room = shells.sides * (ramp.centre - means) + width * (1 - lag) / 2
        # The error is at most a parabola that is 1 where the ramp ends and 0 at `span` before it.
        span = np.maximum(room + variances / np.maximum(room, 1e-30), width) + 1e-30
        squared = np.where(room > 0, (variances + (span - room) ** 2) / span**2, 1)
        return shells.total(np.minimum(squared, 1)), BallDesign(profile, ramp, EDGES, True)

    reach = min(1.5 + math.log(8 * pairs) / ball.order, 1 / typical)
    start = np.array([math.log(reach), 1.5, 0, 1.8])
    steps, tolerances = [0.3, 0.7, 0.5, 0.3], {"xatol": 0.05, "fatol": 2e-3, "maxfev": 200}
    return judge(descend(lambda at: math.log(judge(at)[0] + 1e-300), start, steps, tolerances))


def descend(
    cost: Callable[[Array], float], start: Array, steps: list[float], options: dict[str, float]
) -> Array:
    """Settings near `start` with a low cost, by Nelder–Mead."""
    simplex = {"initial_simplex": np.vstack([start, start + np.diag(steps)])}
    return np.asarray(minimize(cost, start, method="Nelder-Mead", options=simplex | options).x)


def _moments(ball: UnitBall, profile: FloatProfile, radii: Array) -> tuple[Array, Array]:
    """The mean of the profile's sum on each sphere, and a bound of its variance, by quadrature."""
    rows, order = ball.rows, ball.order
    top = min(2.0, 2 * (40 / rows) ** (1 / order))
    cuts = np.union1d(np.linspace(0, top, 64), profile.knots[profile.knots < top])
    halves = np.diff(cuts)[:, None] / 2
    nodes = (cuts[:-1, None] + halves * (1 + _NODES)).ravel()
    powers = nodes**order
    room = np.maximum(1 - powers / radii[:, None] ** order, 0)
    density = np.where(room > 0, room ** ((rows - 1) / order - 1), 0)
    density *= (halves * _NODE_WEIGHTS).ravel()
    # The level is constant on a sphere, so only what it does not explain varies.
    errors = profile(nodes) - powers
    terms = np.stack([np.ones(len(nodes)), errors, powers, errors**2, errors * powers, powers**2])
    total, *sums = terms @ density.T
    error, power, error_square, mixed, power_square = np.array(sums) / total
    explained = (mixed - error * power) ** 2 / (power_square - power**2)
    variances = np.maximum(error_square - error**2 - explained, 0)
    return radii**order + rows * error, variances * rows * (1 + (1 + order) / (rows - 1 + order))
