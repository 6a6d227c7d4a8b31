"""Checks a claim that the error is at most a bound at every point of a box."""

from collections.abc import Mapping
from typing import Any

from depthwidth.checker.hints import Hint
from depthwidth.checker.uniform.derivation import Derivation, derive
from depthwidth.core.errors import CheckFailed, InputError
from depthwidth.core.printing import rounded_up
from depthwidth.core.rigor import rational
from depthwidth.network import Certificate, Network
from depthwidth.target import Target
from depthwidth.target.formula.ranges import Ranges

__all__ = ["Derivation", "check_uniform", "derive", "prove", "uniform_statement"]


def uniform_statement(network: Network, figures: Mapping[str, Any]) -> str:
    bound, real_bound = (rounded_up(figures[key]) for key in ("bound", "real_bound"))
    return (
        f"Proven bound: the error is at most {bound} at every point of the box, evaluated in "
        f"{network.dtype} in any order of summation, and at most {real_bound} in real arithmetic."
    )


def prove(network: Network, target: Target, certificate: Certificate) -> Derivation:
    """Derive the bounds again, and raise CheckFailed unless the stored ones follow."""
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
    for key, proven in (("bound", derivation.bounds), ("real_bound", derivation.real_bounds)):
        claimed, worst = claims[key].number(), max(proven)
        if worst == float("inf"):
            raise CheckFailed(f"The stored {key} is not proven. {derivation.suspect or ''}".strip())
        if not rational(worst) <= claimed:
            where = derivation.suspect or "The stored figure is lower than the proof supports."
            raise CheckFailed(
                f"The stored {key} is {certificate[key]}, but only {rounded_up(worst)} is proven "
                f"for output {proven.index(worst)}. {where}"
            )
    return derivation


def check_uniform(network: Network, target: Target, certificate: Certificate) -> dict[str, Any]:
    derivation = prove(network, target, certificate)
    bounds = {"bound": max(derivation.bounds), "real_bound": max(derivation.real_bounds)}
    return {**bounds, "output_bounds": list(derivation.bounds)}
