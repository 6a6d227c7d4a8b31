"""A built network's claim, as `build` reports it."""

import math
from typing import Any

from depthwidth.checker.uniform import uniform_statement
from depthwidth.exchange.solvers import weight_range
from depthwidth.network import Network

_NOT_FIGURES = ("format", "target", "proof")


def claimed(network: Network) -> dict[str, Any]:
    """The figures in the certificate, a sentence that states them, and the range of the weights."""
    certificate = network.certificate or {}
    figures = {key: value for key, value in certificate.items() if key not in _NOT_FIGURES}
    if figures.get("kind") == "uniform":
        # `build` leaves headroom for this, and the float 0.001 would otherwise print as 0.00101.
        bound, real_bound = (math.nextafter(figures[key], 0) for key in ("bound", "real_bound"))
        figures["statement"] = uniform_statement(bound, real_bound, network.dtype)
    elif figures:
        from depthwidth.checker.indicator import indicator_statement

        figures["statement"] = indicator_statement(network, figures)
    return {**figures, "weight_range": weight_range(network) or (0.0, 0.0)}


def shape_text(network: Network) -> str:
    sizes = [f"{size}" for size in network.hidden]
    listed = ",".join(sizes if len(sizes) <= 16 else [*sizes[:8], "…", *sizes[-4:]]) or "none"
    return (
        f"Depth {network.depth}, width {network.width:,}, {network.neurons:,} neurons "
        f"(hidden layers: {listed}), {network.parameters:,} parameters."
    )
