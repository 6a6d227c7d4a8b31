"""What a user may ask of the compiler, and its limits."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from depthwidth.core.arguments import check_eps, one_of, option, whole
from depthwidth.core.errors import InputError
from depthwidth.core.tolerance import Tolerance
from depthwidth.network import Network
from depthwidth.network.limits import MAX_PARAMETERS

MAX_NEURONS = 200_000
MAX_DEPTH = 5_000


@dataclass(frozen=True)
class Request:
    """An error to reach at every point of the box, and the limits to keep to."""

    eps: float
    max_depth: int | None = None
    max_width: int | None = None
    dtype: str = "float64"
    method: str = "auto"
    prefer: str = "size"
    max_neurons: int = MAX_NEURONS
    tolerance: Tolerance | None = None
    """If it is set, each output may err by `eps` times this."""
    exact_at: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "eps", check_eps(self.eps))
        for name in ("max_depth", "max_width"):
            if (limit := getattr(self, name)) is not None:
                object.__setattr__(self, name, whole(name, limit, 1))
        one_of("dtype", self.dtype, "float64", "float32")
        one_of("method", self.method, "auto", "bits")
        one_of("prefer", self.prefer, "size", "solver", "weights")
        if self.method == "bits" and self.prefer == "solver":
            raise InputError(
                f"{option('method', 'bits')} has huge gate weights, which solvers handle badly. "
                f"Drop it, or drop {option('prefer', 'solver')}."
            )

    @staticmethod
    def within(tolerance: Tolerance, **limits: Any) -> "Request":
        if tolerance.single is None:
            return Request(1.0, tolerance=tolerance, **limits)
        return Request(tolerance.single, **limits)

    def allowed(self, outputs: int) -> Tolerance:
        return (self.tolerance or Tolerance((1.0,) * outputs, (0.0,) * outputs)).scaled(self.eps)

    def admits(self, network: Network) -> bool:
        is_narrow = network.width <= (self.max_width or MAX_NEURONS)
        is_small = network.neurons <= self.max_neurons and network.parameters <= MAX_PARAMETERS
        return is_narrow and is_small and len(network.hidden) <= self.max_layers

    @property
    def roundoff(self) -> float:
        return float(np.finfo(self.dtype).eps) / 2

    @property
    def max_layers(self) -> int:
        """Hidden layers."""
        return min(self.max_depth or MAX_DEPTH, MAX_DEPTH) - 1
