"""Corollary 1: how the number of neurons grows as the error shrinks. These are fits, not proofs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from depthwidth.network import FloatArray

Law = Literal["power", "polylog"]


@dataclass(frozen=True)
class Trend:
    """Neurons ≈ factor · u^slope, where u is 1/eps for "power" and ln(1/eps) for "polylog".

    It is the least-squares line through the logarithms of `points` sizes. `misfit` is the largest
    relative gap between it and them.
    """

    law: Law
    slope: float
    factor: float
    points: int
    misfit: float

    def __call__(self, eps: ArrayLike) -> FloatArray:
        return np.asarray(self.factor * np.exp(self.slope * _log_variable(self.law, eps)))

    def __str__(self) -> str:
        return f"{'(1/eps)' if self.law == 'power' else 'ln(1/eps)'}^{self.slope:.2f}"


@dataclass(frozen=True)
class Growth:
    """Neurons and their proven floor at each accuracy, within one depth or, for None, any."""

    depth: int | None
    eps: tuple[float, ...]
    neurons: tuple[int | None, ...]
    min_neurons: tuple[int, ...]
    varied: str = "eps"
    """What the values in `eps` are: eps or rtol."""

    @property
    def label(self) -> str:
        return "Any depth" if self.depth is None else f"Depth {self.depth}"

    @property
    def law(self) -> Law:
        return "polylog" if self.depth is None else "power"

    @property
    def fit(self) -> Trend | None:
        return fit(self.law, self.eps, self.neurons)

    @property
    def floor_fit(self) -> Trend | None:
        return fit(self.law, self.eps, self.min_neurons)

    def summary(self) -> dict[str, Any]:
        built, floor = self.fit, self.floor_fit
        return {
            "depth": self.depth,
            self.varied: list(self.eps),
            "neurons": list(self.neurons),
            "min_neurons": list(self.min_neurons),
            "fit": built and asdict(built),
            "floor_fit": floor and asdict(floor),
        }


def fit(law: Law, accuracies: Sequence[float], sizes: Sequence[int | None]) -> Trend | None:
    """The trend of the sizes, or None without two positive ones at accuracies 1.5 times apart."""
    known = [
        (eps, float(size))
        for eps, size in zip(accuracies, sizes, strict=True)
        if size and (law == "power" or eps < 1)
    ]
    if not known or max(known)[0] < 1.5 * min(known)[0]:
        return None
    across = _log_variable(law, [eps for eps, _ in known])
    up = np.log([size for _, size in known])
    slope, intercept = np.polyfit(across, up, 1)
    misfit = np.abs(np.expm1(slope * across + intercept - up)).max()
    # Rounding keeps a flat line from printing as -0.00.
    slope = round(float(slope), 12) + 0.0
    return Trend(law, slope, float(np.exp(intercept)), len(known), float(misfit))


def _log_variable(law: Law, eps: ArrayLike) -> FloatArray:
    digits = -np.log(np.asarray(eps, dtype=float))
    return np.asarray(digits if law == "power" else np.log(digits))
