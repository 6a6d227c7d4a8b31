"""Re-deriving an indicator network's claim from its weights and its target alone."""

import math
from collections.abc import Mapping
from typing import Any

from depthwidth.checker.indicator import hints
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
from depthwidth.checker.indicator.wording import indicator_statement
from depthwidth.core.errors import CheckFailed, InputError
from depthwidth.core.printing import rounded_up
from depthwidth.core.rigor import Ball, Rational, float_up, rational, upper, working_precision
from depthwidth.network import Network
from depthwidth.target import Target
from depthwidth.target.distributions.radial_laws import LevelLaw, level_law

__all__ = ["check_indicator", "derive", "indicator_statement"]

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
    _require_implied(certificate, figures)
    if kind == "tuned":
        figures["estimate"] = _repeat_estimate(network, target, geometry, certificate)
    return {**figures, "statement": indicator_statement(network, figures)}


def _require_implied(certificate: Mapping[str, Any], figures: Mapping[str, Any]) -> None:
    """Every stored figure must follow from those that were derived again."""
    for key in ("bound", "rounding", "rmse_bound"):
        if key in figures and not figures[key] <= hints.number(certificate, key, 0, math.inf):
            raise CheckFailed(
                f"The certificate's {key} is {certificate[key]!r}, but the weights of layer 2 "
                f"prove only {rounded_up(figures[key], 5)}."
            )
    if certificate.get("reach") is not None or figures["reach"] is not None:
        hints.number(certificate, "reach", SCALING_RADIUS, figures["reach"] or math.inf)
    for key in ("boxed", "law", "tail", "margin"):
        if key in certificate and certificate[key] != figures.get(key):
            raise CheckFailed(f"The certificate's {key!r} is not that of the claim that is proven.")
    for key, kinds in (("rmse_bound", ("mse", "tuned")), ("estimate", ("tuned",))):
        if key in certificate and figures["kind"] not in kinds:
            raise CheckFailed(f"A certificate of kind {figures['kind']} can hold no {key!r}.")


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
    figures["boxed"] = geometry.corner is not None
    try:
        if margin is not None:
            # One ulp less, so that the claim covers the decimal that the user typed.
            bound = _shortened(margin_error(wiring, rational(math.nextafter(margin, 0)), reach))
            return figures | {"bound": bound, "margin": margin}
        figures |= _mean_figures(wiring, target, kind, proof, reach)
        return figures | {"rmse_bound": _shortened(upper(Ball(figures["bound"]).sqrt()))}
    except OverflowError as error:
        raise CheckFailed("The weights are too large for any bound to be proven.") from error


def _mean_figures(
    wiring: Wiring, target: Target, kind: str, proof: Any, reach: float
) -> dict[str, Any]:
    law = _known_law(wiring.geometry, target, required=kind == "mse")
    if law is None:
        return {"bound": _shortened((1 + output_rounding(wiring)) ** 2), "law": None, "tail": False}
    cuts = hints.numbers(proof, "cuts", 1e-6, SCALING_RADIUS, _MAX_CUTS)
    edges = hints.numbers(proof, "edges", 1e-6, SCALING_RADIUS, _MAX_EDGES)
    averaged = proof.get("averaged") is True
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
    network: Network, target: Target, geometry: Geometry, certificate: Mapping[str, Any]
) -> dict[str, Any]:
    """Draw the held-out points again. The user's own sample is not in the file."""
    stored = certificate.get("estimate")
    ceiling = 1 + hints.number(certificate, "rounding", 0, 1e100)
    mse = hints.number(stored, "mse", 0, ceiling**2)
    assert isinstance(stored, Mapping)
    is_drawn = stored.get("source") != "sample"
    counts = (MIN_DRAWN_POINTS, MAX_DRAWN_POINTS) if is_drawn else (1, 1e12)
    count = int(hints.number(stored, "points", *counts))
    implied = summarise(mse, count, ceiling)
    _require_agreement(stored, implied)
    if not is_drawn:
        return {**implied, "source": "sample"}
    seed = int(hints.number(stored, "seed", 0, 2**53))
    estimate = estimate_error(network, target, geometry, drawn_points(target, seed, count), ceiling)
    # Another NumPy may draw other points, so the two need only agree as samples do.
    if implied["mse_interval"][1] < estimate["mse_interval"][0]:
        raise CheckFailed(
            f"The certificate estimates the mean squared error as {mse:.3g}, but {count:,} points "
            f"drawn again give {estimate['mse']:.3g}."
        )
    return {**estimate, "source": "target", "seed": seed}


def _require_agreement(stored: Mapping[str, Any], implied: Mapping[str, Any]) -> None:
    """The root and the intervals must be those of the stored mean and count."""
    for key, expected in implied.items():
        if isinstance(expected, list):
            found = hints.numbers(stored, key, 0, math.inf, 2)
            agrees = len(found) == 2 and all(map(_is_close, found, expected))
        elif isinstance(expected, float):
            agrees = _is_close(hints.number(stored, key, 0, math.inf), expected)
        else:
            agrees = stored.get(key) == expected
        if not agrees:
            raise CheckFailed(
                f"The estimate's {key!r} does not follow from its mean and its number of points."
            )


def _is_close(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=1e-6)


def _shortened(bound: Rational) -> float:
    """Five digits, rounded up, so that every machine derives the same figure."""
    value = float_up(bound)
    if not math.isfinite(value):
        raise CheckFailed("The weights are too large for any bound to be proven.")
    return float(rounded_up(value, 5))
