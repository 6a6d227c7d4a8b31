"""Re-deriving an indicator network's claim from its weights and its target alone."""

import math
from collections.abc import Mapping
from typing import Any

from depthwidth.checker.indicator import hints
from depthwidth.checker.indicator.claims import margin_error, mean_squared_error
from depthwidth.checker.indicator.estimate import (
    CONFIDENCE,
    MAX_DRAWN_POINTS,
    MIN_DRAWN_POINTS,
    drawn_points,
    estimate_error,
    summarise,
)
from depthwidth.checker.indicator.geometry import Geometry
from depthwidth.checker.indicator.sides import output_rounding, proven_reach
from depthwidth.checker.indicator.wiring import SCALING_RADIUS, SIGMOID_ROUNDOFFS, Wiring
from depthwidth.distributions.radial_laws import LevelLaw, level_law
from depthwidth.errors import CheckFailed, InputError
from depthwidth.figures import rounded_down, rounded_up
from depthwidth.network import Network
from depthwidth.rigor import Ball, Rational, float_up, rational, upper, working_precision
from depthwidth.target import Target

__all__ = ["check_indicator", "derive", "describe_estimate"]

KINDS = ("margin", "mse", "tuned")
_MAX_CUTS = 2000
_MAX_EDGES = 8


def check_indicator(
    network: Network, target: Target, certificate: Mapping[str, Any]
) -> dict[str, Any]:
    """The figures that hold for this network, or CheckFailed if the certificate claims more."""
    kind = certificate.get("kind")
    if kind not in KINDS:
        raise CheckFailed(f"An indicator's certificate must be of kind {', '.join(KINDS)}.")
    margin = hints.number(certificate, "margin", 1e-300, 1 - 1e-9) if kind == "margin" else None
    with working_precision():
        geometry = Geometry.of(target)
    figures = derive(network, target, geometry, kind, certificate.get("proof"), margin)
    for key in ("bound", "rounding"):
        stored = hints.number(certificate, key, 0, math.inf)
        if not figures[key] <= stored:
            raise CheckFailed(
                f"The certificate's {key} is {stored!r}, but the weights of layer 2 prove only "
                f"{rounded_up(figures[key], 5)}."
            )
    if kind == "tuned":
        figures["estimate"] = _repeat_estimate(network, target, geometry, certificate, figures)
        figures["statement"] = f"{describe_estimate(figures['estimate'])} {figures['statement']}"
    return figures


@working_precision()
def derive(
    network: Network,
    target: Target,
    geometry: Geometry,
    kind: str,
    proof: Any,
    margin: float | None,
) -> dict[str, Any]:
    """What can be proven of this kind, whatever is claimed."""
    wiring = Wiring.read(network, geometry, proof)
    reach = proven_reach(wiring, hints.number(proof, "reach", SCALING_RADIUS, 1e300))
    rounding = output_rounding(wiring)
    figures: dict[str, Any] = {"kind": kind, "rounding": _shortened(rounding)}
    figures["reach"] = reach if math.isfinite(reach) else None
    try:
        if margin is not None:
            # One ulp less, so that the claim covers the decimal that the user typed.
            bound = _shortened(margin_error(wiring, rational(math.nextafter(margin, 0)), reach))
            where = _region(geometry, reach)
            claim = (
                f"the error is at most {rounded_up(bound)} at every input {where} whose norm "
                f"differs from the radius by more than the fraction {margin!r}"
            )
            figures |= {"bound": bound, "margin": margin}
        else:
            bound, claim = _mean_claim(wiring, target, kind, proof, reach)
            figures |= {"bound": bound, "rmse_bound": _shortened(upper(Ball(bound).sqrt()))}
    except OverflowError as error:
        raise CheckFailed("The weights are too large for any bound to be proven.") from error
    runtime = f"{network.dtype} with any order of summation"
    if network.activation == "sigmoid":
        allowed = rounded_down(float_up(SIGMOID_ROUNDOFFS * wiring.roundoff))
        runtime += f" and a sigmoid accurate to {allowed}"
    exactness = "lies in [0, 1]"
    if rounding:
        exactness = f"is within {rounded_up(figures['rounding'])} of [0, 1]"
    figures["statement"] = f"Proven for {runtime}: {claim}, and the output {exactness}."
    return figures


def describe_estimate(estimate: Mapping[str, Any]) -> str:
    low, high = estimate["rmse_interval"]
    points = f"{estimate['points']:,} held-out points"
    if estimate["source"] == "sample":
        points += " of the sample, which check cannot repeat"
    return (
        f"Estimated, not proven: RMSE {estimate['rmse']:.3g} ({CONFIDENCE:.0%} interval "
        f"{rounded_down(low)} to {rounded_up(high)}) on {points}."
    )


def _mean_claim(
    wiring: Wiring, target: Target, kind: str, proof: Any, reach: float
) -> tuple[float, str]:
    law = _known_law(wiring.geometry, target, required=kind == "mse")
    if law is None:
        bound = _shortened((1 + output_rounding(wiring)) ** 2)
        where = _region(wiring.geometry, reach)
        return bound, (
            "as the radius has no known law, only the trivial bound that the squared error "
            f"{where} is at most {rounded_up(bound)}"
        )
    cuts = hints.numbers(proof, "cuts", 1e-6, SCALING_RADIUS, _MAX_CUTS)
    edges = hints.numbers(proof, "edges", 1e-6, SCALING_RADIUS, _MAX_EDGES)
    averaged = proof.get("averaged") is True
    bound = _shortened(mean_squared_error(wiring, law, cuts, edges, averaged, reach))
    claim = f"the mean squared error under {target.distribution} is at most {rounded_up(bound)}"
    if law.top is None or law.top > wiring.geometry.level.lo * rational(reach) ** law.order:
        claim += f", counting inputs beyond {_radii(reach)} as wrong"
    return bound, claim


def _region(geometry: Geometry, reach: float) -> str:
    box = "" if geometry.corner is None else "in the box"
    return f"{box} out to {_radii(reach)}".strip() if math.isfinite(reach) else box


def _radii(reach: float) -> str:
    """Reaches are short decimals, which the proof covers although their floats may be less."""
    return f"{rounded_down(math.nextafter(reach, math.inf))} radii"


def _known_law(geometry: Geometry, target: Target, required: bool) -> LevelLaw | None:
    reason = "The target has no distribution."
    if target.distribution is not None and geometry.corner is None:
        try:
            return level_law(target.distribution, geometry.norm)
        except InputError as error:
            reason = str(error)
    if required:
        raise CheckFailed(f"No mean squared error can be proven. {reason}")
    return None


def _repeat_estimate(
    network: Network,
    target: Target,
    geometry: Geometry,
    certificate: Mapping[str, Any],
    figures: Mapping[str, Any],
) -> dict[str, Any]:
    """Draw the held-out points again. The user's own sample is not in the file."""
    stored = certificate.get("estimate")
    ceiling = 1 + figures["rounding"]
    mse = hints.number(stored, "mse", 0, ceiling**2)
    assert isinstance(stored, Mapping)
    if stored.get("source") == "sample":
        count = int(hints.number(stored, "points", 1, 1e12))
        return {**summarise(mse, count, ceiling), "source": "sample"}
    count = int(hints.number(stored, "points", MIN_DRAWN_POINTS, MAX_DRAWN_POINTS))
    seed = int(hints.number(stored, "seed", 0, 2**53))
    estimate = estimate_error(network, geometry, drawn_points(target, seed, count), ceiling)
    # Another NumPy may draw other points, so the two need only agree as samples do.
    if summarise(mse, count, ceiling)["mse_interval"][1] < estimate["mse_interval"][0]:
        raise CheckFailed(
            f"The certificate estimates the mean squared error as {mse:.3g}, but {count:,} points "
            f"drawn again give {estimate['mse']:.3g}."
        )
    return {**estimate, "source": "target", "seed": seed}


def _shortened(bound: Rational) -> float:
    """Five digits, rounded up, so that every machine derives the same figure."""
    value = float_up(bound)
    if not math.isfinite(value):
        raise CheckFailed("The weights are too large for any bound to be proven.")
    return float(rounded_up(value, 5))
