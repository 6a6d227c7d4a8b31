"""Checks the claims of a network for the indicator of a ball, from its weights and its target."""

import math
import sys
from typing import Any

from depthwidth.checker.hints import Hint
from depthwidth.checker.indicator.claims import margin_error, mean_squared_error
from depthwidth.checker.indicator.estimate import (
    MAX_DRAWN_POINTS,
    MIN_DRAWN_POINTS,
    drawn_points,
    estimate_error,
    summarise,
)
from depthwidth.checker.indicator.geometry import Geometry
from depthwidth.checker.indicator.sides import output_rounding, proven_reach
from depthwidth.checker.indicator.wiring import SCALING_RADIUS, Wiring
from depthwidth.core.errors import CheckFailed, InputError
from depthwidth.core.printing import rounded_up
from depthwidth.core.rigor import Ball, Rational, float_up, rational, upper, working_precision
from depthwidth.network import Certificate, Network
from depthwidth.target import Target
from depthwidth.target.distributions.radial_laws import LevelLaw, level_law

_MAX_CUTS = 2000
_MAX_EDGES = 8


def check_indicator(network: Network, target: Target, certificate: Certificate) -> dict[str, Any]:
    """The figures that hold for this network, or CheckFailed if the certificate claims more."""
    stored, kind = Hint(certificate), certificate.kind
    margin = stored["margin"].within(1e-300, 1 - 1e-9) if kind == "margin" else None
    with working_precision():
        geometry = Geometry.of(target)
    figures = derive(network, target, geometry, kind, stored["proof"].value, margin)
    for key in ("bound", "rounding", "rmse_bound"):
        if key in figures and not figures[key] <= stored[key].within(0):
            raise CheckFailed(
                f"The certificate's {key} is {certificate[key]!r}, but the weights of layer 2 "
                f"prove only {rounded_up(figures[key], 5)}."
            )
    if certificate.get("reach") is not None or figures["reach"] is not None:
        stored["reach"].within(SCALING_RADIUS, figures["reach"] or sys.float_info.max)
    for key in ("boxed", "law", "tail"):
        if key in certificate and certificate[key] != figures[key]:
            raise CheckFailed(f"The certificate's {key!r} is not that of the claim that is proven.")
    if kind == "tuned":
        figures["estimate"] = _repeat_estimate(network, target, geometry, stored)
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
    """The figures that can be proven for a claim of this kind, whatever the file says."""
    hints = Hint(proof, "proof")
    wiring = Wiring.read(network, geometry, hints)
    reach = proven_reach(wiring, hints["reach"].within(SCALING_RADIUS, 1e300))
    rounding = output_rounding(wiring)
    figures: dict[str, Any] = {"kind": kind, "rounding": _shortened(rounding)}
    figures["reach"] = reach if math.isfinite(reach) else None
    figures["boxed"] = geometry.corner is not None
    try:
        if margin is not None:
            # One ulp less, so that the claim covers the decimal that the user typed.
            bound = _shortened(margin_error(wiring, rational(math.nextafter(margin, 0)), reach))
            return figures | {"bound": bound, "margin": margin}
        figures |= _mean_figures(wiring, target, kind, hints, reach)
        return figures | {"rmse_bound": _shortened(upper(Ball(figures["bound"]).sqrt()))}
    except OverflowError as error:
        raise CheckFailed("The weights are too large for any bound to be proven.") from error


def _mean_figures(
    wiring: Wiring, target: Target, kind: str, proof: Hint, reach: float
) -> dict[str, Any]:
    law = _known_law(wiring.geometry, target, required=kind == "mse")
    if law is None:
        return {"bound": _shortened((1 + output_rounding(wiring)) ** 2), "law": None, "tail": False}
    cuts = proof["cuts"].all_within(1e-6, SCALING_RADIUS, _MAX_CUTS)
    edges = proof["edges"].all_within(1e-6, SCALING_RADIUS, _MAX_EDGES)
    averaged = proof.value.get("averaged") is True
    bound = _shortened(mean_squared_error(wiring, law, cuts, edges, averaged, reach))
    tail = law.top is None or law.top > wiring.geometry.level.lo * rational(reach) ** law.order
    return {"bound": bound, "law": str(target.distribution), "tail": tail}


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
    network: Network, target: Target, geometry: Geometry, certificate: Hint
) -> dict[str, Any]:
    """The estimate from held-out points drawn again. The user's own sample is not in the file."""
    stored, ceiling = certificate["estimate"], 1 + certificate["rounding"].within(0, 1e100)
    mse = stored["mse"].within(0, ceiling**2)
    is_drawn = stored.value.get("source") != "sample"
    counts = (MIN_DRAWN_POINTS, MAX_DRAWN_POINTS) if is_drawn else (1, 1e12)
    count = int(stored["points"].within(*counts))
    implied = summarise(mse, count, ceiling)
    for key, expected in implied.items():
        if not _agrees(stored[key], expected):
            raise CheckFailed(
                f"The estimate's {key!r} does not follow from its mean and its number of points."
            )
    if not is_drawn:
        return {**implied, "source": "sample"}
    seed = int(stored["seed"].within(0, 2**53))
    estimate = estimate_error(network, target, geometry, drawn_points(target, seed, count), ceiling)
    # Another NumPy may draw other points, so the two need only agree as samples do.
    if implied["mse_interval"][1] < estimate["mse_interval"][0]:
        raise CheckFailed(
            f"The certificate estimates the mean squared error as {mse:.3g}, but {count:,} points "
            f"drawn again give {estimate['mse']:.3g}."
        )
    return {**estimate, "source": "target", "seed": seed}


def _agrees(stored: Hint, expected: Any) -> bool:
    if isinstance(expected, list):
        entries = stored.entries()
        return len(entries) == len(expected) and all(map(_agrees, entries, expected))
    if isinstance(expected, float):
        return math.isclose(stored.within(0), expected, rel_tol=1e-6)
    return bool(stored.value == expected)


def _shortened(bound: Rational) -> float:
    """Five digits, rounded up, so that every machine derives the same figure."""
    value = float_up(bound)
    if not math.isfinite(value):
        raise CheckFailed("The weights are too large for any bound to be proven.")
    return float(rounded_up(value, 5))
