"""Building the indicator of a ball: design, assemble, and let the checker say what holds."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from depthwidth.checker.indicator import derive
from depthwidth.checker.indicator.estimate import (
    MAX_DRAWN_POINTS,
    MIN_DRAWN_POINTS,
    drawn_points,
    estimate_error,
)
from depthwidth.checker.indicator.geometry import Geometry
from depthwidth.checker.indicator.wiring import MAX_SIGMOID_PAIRS
from depthwidth.compiler.indicators import tuning
from depthwidth.compiler.indicators.average_case import (
    Mass,
    Shells,
    averaged_design,
    can_average,
    worst_case_plan,
)
from depthwidth.compiler.indicators.design import Array, BallDesign, assemble
from depthwidth.compiler.indicators.request import BallRequest, Goal, make_request, read_sample
from depthwidth.compiler.indicators.worst_case import margin_design, margin_plan
from depthwidth.core.arguments import option
from depthwidth.core.errors import CheckFailed, InputError, UnreachableError
from depthwidth.core.rigor import rational, working_precision
from depthwidth.network import Network
from depthwidth.network.certificate import Certificate, make_certificate
from depthwidth.target import Target
from depthwidth.target.distributions.radial_laws import level_law

__all__ = ["Goal", "build_indicator"]

# Shares of the budget to set aside for rounding, tried in turn until the checker agrees.
_MARGIN_RESERVES = {"float32": (0.5, 0.8, 0.95), "float64": (0.02, 0.2, 0.6, 0.9)}
# The checker combines bounds that the design's model does not, so the first try asks for less.
_MSE_RESERVES = (-0.08, 0.005, 0.05, 0.2, 0.5, 0.8)
# A ramp that rounds worse than this is no indicator.
_MAX_ROUNDING = 0.25
# What a sigmoid may still lack of saturation, outside the shell.
_MAX_LEAK = 1e-6
_QUICKLY_PROVEN_WEIGHTS = 2**22
_TRAINING_VALUES = 8_000_000
_HELD_OUT_VALUES = 40_000_000
_HELD_OUT_SHARE = 1 / 3


def build_indicator(target: Target, goal: Goal) -> Network:
    """A depth-3 network for the indicator of an L1 or L2 ball, an ellipsoid, or its outside.

    `margin` proves the error outside a shell, and `mse` the mean squared error. `tune` fits the
    network to the target's law or to `sample` (points, or a table's path) and estimates its error.
    """
    request = make_request(target, goal)
    try:
        with working_precision():
            geometry = Geometry.of(target)
        if goal.margin is not None:
            return _with_margin(request, geometry, goal.margin)
        if goal.mse is not None and not goal.tune:
            return _with_mse(request, geometry, goal.mse)
        points = None if goal.sample is None else read_sample(target, goal.sample)
        return _tuned(request, geometry, points, goal.mse, goal.seed)
    except CheckFailed as error:
        wider = f"Use {option('dtype', 'float64')}"
        cure = wider if goal.dtype == "float32" else "Rescale the inputs or the matrix"
        raise UnreachableError(f"No network can be proven. {error} {cure}.") from error


def _with_margin(request: BallRequest, geometry: Geometry, margin: float) -> Network:
    cure = f"allow a larger {option('margin')}"
    for reserve in _MARGIN_RESERVES[request.dtype]:
        plan = margin_plan(request.ball, request.activation, margin, reserve)
        _refuse_early(request, plan.pairs, cure)
        design = margin_design(request.ball, plan, margin, request.dtype)
        network = _certified(request, geometry, design, "margin", margin=margin)
        claim = network.certificate or Certificate({})
        if claim["bound"] <= min(1.001 * claim["rounding"] + _MAX_LEAK, _MAX_ROUNDING):
            request.require_room(plan.pairs, cure)
            return network
    raise _too_coarse(request, option("margin", margin), cure)


def _with_mse(request: BallRequest, geometry: Geometry, mse: float) -> Network:
    mass = _radial_mass(request)
    shells = Shells.cut(mass, mse)
    hints = {"cuts": shells.cuts.tolist(), "reach": _reach(mass, mse)}
    ball, activation, cure = request.ball, request.activation, f"allow a larger {option('mse')}"
    for reserve in _MSE_RESERVES:
        goal = mse * (1 - reserve)
        plan, finish = worst_case_plan(ball, activation, shells, goal)
        design = None
        # The last try does not lean on the model of uniform directions.
        if can_average(ball, activation) and reserve != _MSE_RESERVES[-1]:
            design = averaged_design(ball, activation, shells, goal, plan.pairs - 1)
        pairs = design.profile.pairs if design else plan.pairs
        _refuse_early(request, pairs, cure)
        network = _certified(request, geometry, design or finish(), "mse", hints)
        if network.bound is not None and network.bound <= mse:
            request.require_room(pairs, f"{cure}, or use {option('tune')} for an estimated error")
            return network
    raise _too_coarse(request, option("mse", mse), cure)


def _refuse_early(request: BallRequest, pairs: int, cure: str) -> None:
    """A small network is proven before it is refused, so that the width named is enough."""
    weights = 2 * request.ball.matrix.size * pairs
    if pairs > MAX_SIGMOID_PAIRS or weights > _QUICKLY_PROVEN_WEIGHTS:
        request.require_room(pairs, cure)


def _too_coarse(request: BallRequest, goal: str, cure: str) -> UnreachableError:
    wider = option("dtype", "float64")
    cure = f"Use {wider}, or {cure}" if request.dtype == "float32" else cure.capitalize()
    return UnreachableError(
        f"Rounding in {request.dtype} is too coarse to prove {goal}. {cure}. An ill-conditioned "
        "matrix, or a centre far from the origin, makes rounding worse."
    )


def _tuned(
    request: BallRequest, geometry: Geometry, sample: Array | None, goal: float | None, seed: int
) -> Network:
    target, rng = request.target, np.random.default_rng([seed, 0])
    size = max(target.inputs, request.ball.rows)
    most = min(_TRAINING_VALUES // size, 200_000)
    if sample is None:
        points = np.asarray(target.sample(rng, most), np.float64)
        count = min(max(_HELD_OUT_VALUES // size, MIN_DRAWN_POINTS), MAX_DRAWN_POINTS)
        held_out, source = drawn_points(target, seed, count), {"source": "target", "seed": seed}
    else:
        order = rng.permutation(len(sample))
        kept = min(round(len(sample) * (1 - _HELD_OUT_SHARE)), most)
        points, source = sample[order[:kept]], {"source": "sample"}
        held_out = (sample[rows] for rows in np.array_split(order[kept:], 1 + len(order) // most))
    training = tuning.Training.of(request.ball, points, lambda ties: target(ties)[:, 0])
    design = _tuned_design(request, training, goal)
    del training  # Its memory is better spent on the network.

    hints: dict[str, Any] = {}
    try:
        mass = _radial_mass(request)
    except InputError:
        pass
    else:
        error = _blurred_mass(request, design, mass)
        hints = {"cuts": Shells.cut(mass, error).cuts.tolist(), "reach": _reach(mass, error)}
    network = _certified(request, geometry, design, "tuned", hints)
    claim = network.certificate or Certificate({})
    estimate = estimate_error(network, target, geometry, held_out, 1 + claim["rounding"])
    estimate.update(source)
    if goal is not None and estimate["mse"] > goal:
        raise UnreachableError(
            f"Tuning reached an estimated mean squared error of {estimate['mse']:.3g} with "
            f"{network.width:,} neurons in the first layer, above {option('mse', goal)}. Allow a "
            f"larger {option('max_width')}, or raise or drop {option('mse')} to keep this network."
        )
    return replace(network, certificate=claim.revised(estimate=estimate))


def _tuned_design(
    request: BallRequest, training: tuning.Training, goal: float | None
) -> BallDesign:
    """As wide as allowed, or the first of growing widths whose training error is well inside."""
    most = min(request.most_pairs, tuning.MAX_PAIRS[request.activation])
    pairs = most if goal is None else 1
    while True:
        design, error = tuning.tune(training, request.activation, pairs, request.dtype)
        # Errors are rare events, so the count that was seen may be short by its own root.
        unseen = 2 * math.sqrt(error / len(training.labels)) + 1 / len(training.labels)
        if goal is None or error + unseen <= goal or pairs == most:
            return design
        pairs = min(math.ceil(1.3 * pairs), most)


def _blurred_mass(request: BallRequest, design: BallDesign, mass: Mass) -> float:
    """About the design's mean squared error: the probability of a part of its ramp."""
    spread = min(design.ramp.width / request.ball.order / 10, 0.1)
    return max(mass(1 - spread, 1 + spread), 1e-12)


def _radial_mass(request: BallRequest) -> Mass:
    others = f"{option('margin')} and {option('tune')} need no such law"
    if request.target.distribution is None:
        raise InputError(
            f"{option('mse')} needs one distribution, with a known law of the radius, for all the "
            f"inputs. Give {option('dist', {'x[20]': 'radial(p=2, max=2)'})}; on a box, {others}."
        )
    assert request.form.threshold is not None
    level = request.form.threshold.level.middle
    try:
        law = level_law(request.target.distribution, request.form.norm)
    except InputError as error:
        raise InputError(f"{error} {others}.") from error

    @working_precision()
    def mass(low: float, high: float) -> float:
        top = level * rational(high) ** law.order if math.isfinite(high) else None
        return max(float(law.mass(level * rational(low) ** law.order, top).mid()), 0.0)

    return mass


def _reach(mass: Mass, error: float) -> float:
    """A radius beyond which the probability is small beside the error."""
    radii = [2.0, *(10.0**power for power in range(1, 16))]
    return next((radius for radius in radii if mass(radius, math.inf) < error / 500), radii[-1])


def _certified(
    request: BallRequest,
    geometry: Geometry,
    design: BallDesign,
    kind: str,
    hints: dict[str, Any] | None = None,
    margin: float | None = None,
) -> Network:
    """The design as a network that claims whatever the checker derives for it."""
    formula = request.target.formula
    with np.errstate(over="ignore", under="ignore"):
        layers = assemble(request.ball, design, request.dtype)
    network = Network(layers, request.activation, formula.input_names, formula.output_names)
    reach = 1e4 if request.dtype == "float64" else 10.0
    proof = {**design.hints(), "reach": reach, **(hints or {})}
    claims = derive(network, request.target, geometry, kind, proof, margin)
    stored = {key: claims[key] for key in claims.keys() - {"kind", "bound"}}
    certificate = make_certificate(
        kind, request.target, claims["bound"], proof, **dict(sorted(stored.items()))
    )
    return replace(network, certificate=certificate)
