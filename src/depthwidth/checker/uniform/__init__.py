"""Checks a claim that the error is within a bound at every point of a box."""

import math
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from depthwidth.checker.hints import Hint, malformed
from depthwidth.checker.uniform.claims import derived_figures
from depthwidth.checker.uniform.derivation import Derivation, derive
from depthwidth.core.errors import CheckFailed, InputError
from depthwidth.core.printing import rounded_up
from depthwidth.core.rigor import to_fraction
from depthwidth.core.tolerance import Tolerance
from depthwidth.network import Certificate, Network
from depthwidth.target import Target
from depthwidth.target.formula.ranges import Ranges

__all__ = ["Derivation", "check_uniform", "derive", "excesses", "prove", "rederive"]


def rederive(
    network: Network, target: Target, certificate: Certificate
) -> tuple[Derivation, dict[str, Any]]:
    """What the stored proof gives for these weights, whatever figures are claimed."""
    if network.activation != "relu":
        raise CheckFailed(f"The proof is for ReLU, but the network uses {network.activation}.")
    if target.box is None:
        raise CheckFailed("The certificate claims a bound on a box, but states no box.")
    claims, ranges = Hint(certificate), Ranges(target.formula, target.box)
    try:
        ranges.validate()
        derivation = derive(network, target, claims["proof"].value, ranges)
    except InputError as error:
        raise CheckFailed(f"The stored formula has no bound on the stored box. {error}") from error
    if math.inf in derivation.bounds:
        raise CheckFailed(f"The stored bound is not proven. {derivation.suspect or ''}".strip())
    point = None
    if claims.has("exact_at"):
        entries = claims["exact_at"]["point"].entries(target.inputs)
        point = [entry.within(-sys.float_info.max) for entry in entries]
    tolerance = _stored_tolerance(claims, target)
    return derivation, derived_figures(network, target, derivation, tolerance, point)


def _stored_tolerance(claims: Hint, target: Target) -> Tolerance:
    if not claims.has("outputs"):
        return Tolerance((0.0,) * target.outputs, (0.0,) * target.outputs)
    outputs = claims["outputs"].entries(target.outputs)
    if tuple(one["name"].value for one in outputs) != target.formula.output_names:
        raise malformed("its 'outputs' are not named as those of the formula")
    keys = "bound", "relative_bound"
    return Tolerance(*(tuple(one[key].within(0) for one in outputs) for key in keys))


def excesses(certificate: Certificate, figures: Mapping[str, Any]) -> Iterator[str]:
    """A sentence for each stored figure that claims more than these figures prove."""
    claims, parts = Hint(certificate), []
    if claims.has("outputs"):
        for at, stored in enumerate(claims["outputs"].entries()):
            found = figures["outputs"][at]
            whose = f" for output {at}, {found['name']}"
            parts += [(stored[key], found[key], whose) for key in ("relative_bound", "bound")]
    parts += [(claims[key], figures[key], "") for key in ("bound", "real_bound")]
    if claims.has("exact_at"):
        found = figures["exact_at"]["real_bound"]
        parts.append((claims["exact_at"]["real_bound"], found, " at the point of 'exact_at'"))
    for stored, found, whose in parts:
        if not found <= to_fraction(stored.number()):
            proven = f"only {rounded_up(found)}" if found < math.inf else "none"
            yield f"The stored {stored.name} is {stored.value}, but {proven} is proven{whose}."


def prove(
    network: Network, target: Target, certificate: Certificate
) -> tuple[Derivation, dict[str, Any]]:
    """As `rederive`, but raises CheckFailed unless every stored figure follows."""
    derivation, figures = rederive(network, target, certificate)
    for excess in excesses(certificate, figures):
        where = derivation.suspect or "The stored figure is lower than the proof supports."
        raise CheckFailed(f"{excess} {where}")
    return derivation, figures


def check_uniform(network: Network, target: Target, certificate: Certificate) -> dict[str, Any]:
    derivation, figures = prove(network, target, certificate)
    return {**figures, "output_bounds": list(derivation.bounds)}
