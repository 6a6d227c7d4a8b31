"""A claim in words. Files hold only figures, so no stored sentence can say more than they do."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from depthwidth.checker.indicator.wiring import SIGMOID_ROUNDOFFS
from depthwidth.core.printing import rounded_down, rounded_up
from depthwidth.network import Network


def indicator_statement(network: Network, figures: Mapping[str, Any]) -> str:
    runtime = f"{network.dtype} with any order of summation"
    if network.activation == "sigmoid":
        allowed = SIGMOID_ROUNDOFFS * float(np.finfo(network.dtype).eps) / 2
        runtime += f" and a sigmoid accurate to {rounded_down(allowed)}"
    exactness = "lies in [0, 1]"
    if figures["rounding"]:
        exactness = f"is within {rounded_up(figures['rounding'])} of [0, 1]"
    proven = f"Proven for {runtime}: {_claim(figures)}, and the output {exactness}."
    return f"{_estimate(figures['estimate'])} {proven}" if "estimate" in figures else proven


def _claim(figures: Mapping[str, Any]) -> str:
    bound, reach = rounded_up(figures["bound"]), figures["reach"]
    where = "in the box" if figures["boxed"] else ""
    if reach is not None:
        where = f"{where} out to {_radii(reach)}".strip()
    if figures["kind"] == "margin":
        return (
            f"the error is at most {bound} at every input {where} whose norm differs from the "
            f"radius by more than the fraction {figures['margin']!r}"
        )
    if figures["law"] is None:
        return (
            "as the radius has no known law, only the trivial bound that the squared error "
            f"{where} is at most {bound}"
        )
    tail = f", counting inputs beyond {_radii(reach)} as wrong" if figures["tail"] else ""
    return f"the mean squared error under {figures['law']} is at most {bound}{tail}"


def _radii(reach: float) -> str:
    """Reaches are short decimals, which the proof covers although their floats may be less."""
    return f"{rounded_down(math.nextafter(reach, math.inf))} radii"


def _estimate(estimate: Mapping[str, Any]) -> str:
    low, high = estimate["rmse_interval"]
    points = f"{estimate['points']:,} held-out points"
    if estimate["source"] == "sample":
        points += " of the sample, which check cannot repeat"
    return (
        f"Estimated, not proven: RMSE {estimate['rmse']:.3g} ({estimate['confidence']:.0%} "
        f"interval {rounded_down(low)} to {rounded_up(high)}) on {points}."
    )
