"""The box on which a target is defined."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

Ends = tuple[Fraction, Fraction]


@dataclass(frozen=True)
class Box:
    """One range for each scalar input. `outer` and `inner` differ only at irrational ends."""

    names: tuple[str, ...]
    outer: tuple[Ends, ...]
    """Contains the true box: for upper bounds."""
    inner: tuple[Ends, ...]
    """Lies inside the true box: for floors."""

    @property
    def dimension(self) -> int:
        return len(self.names)

    def nearest(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The lower and upper ends of `outer`, each as its nearest float64."""
        return _as_floats(self.outer)

    def is_far_outside(self, points: NDArray[np.float64]) -> NDArray[np.bool_]:
        """For each row, whether it is outside the box by more than rounding to float32 explains."""
        lows, highs = self.nearest()
        margin = 2.0**-22 * np.maximum(np.abs(lows), np.abs(highs))
        return np.asarray(((points + margin < lows) | (points - margin > highs)).any(axis=1))

    def sample(self, rng: np.random.Generator, count: int) -> NDArray[np.float64]:
        """Uniform points, one a row."""
        lows, highs = _as_floats(self.inner)
        shares = rng.random((count, self.dimension))
        # Unlike lows + shares * (highs - lows), this cannot overflow.
        points = lows * (1 - shares)
        shares *= highs
        points += shares
        return np.clip(points, lows, highs, out=points)


def _as_floats(ranges: tuple[Ends, ...]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    ends = np.array(ranges, dtype=np.float64).reshape(-1, 2)
    return ends[:, 0], ends[:, 1]
