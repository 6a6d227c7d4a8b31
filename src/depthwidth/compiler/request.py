"""What a user may ask of the compiler, and its limits."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from depthwidth.core.arguments import check_eps
from depthwidth.core.errors import InputError

MAX_NEURONS = 200_000
MAX_PARAMETERS = 50_000_000
MAX_DEPTH = 5_000


@dataclass(frozen=True)
class Request:
    eps: float
    max_depth: int | None = None
    max_width: int | None = None
    dtype: str = "float64"
    method: str = "auto"
    prefer: str = "size"
    max_neurons: int = MAX_NEURONS

    def __post_init__(self) -> None:
        object.__setattr__(self, "eps", check_eps(self.eps))
        for flag, limit in (("--max-depth", self.max_depth), ("--max-width", self.max_width)):
            if limit is not None and (not isinstance(limit, Integral) or limit < 1):
                raise InputError(f"{flag} must be a whole number of at least 1, not {limit!r}.")
        for flag, value, choices in (
            ("--dtype", self.dtype, ("float64", "float32")),
            ("--method", self.method, ("auto", "bits")),
            ("--prefer", self.prefer, ("size", "solver")),
        ):
            if value not in choices:
                raise InputError(f"{flag} must be {' or '.join(choices)}, not {value!r}.")
        if self.method == "bits" and self.prefer == "solver":
            raise InputError(
                "--method bits has huge gate weights, which solvers handle badly. "
                "Drop it, or drop --prefer solver."
            )

    @property
    def roundoff(self) -> float:
        return float(np.finfo(self.dtype).eps) / 2

    @property
    def max_layers(self) -> int:
        """Hidden layers."""
        return min(self.max_depth or MAX_DEPTH, MAX_DEPTH) - 1
