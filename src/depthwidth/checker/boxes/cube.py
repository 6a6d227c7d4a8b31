"""The inputs as an image of the cube [−1, 1]^d, and the boxes made by halving that cube.

A box is known by its centre alone. A coordinate is 0 until its axis is halved, and then an odd
multiple of the half-width: the centre (0.375, 0) is the box [0.25, 0.5] × [−1, 1].
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from depthwidth.target.box import Ends

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

MAX_HALVINGS = 50
"""Of one axis, so that every centre is an exact float."""
NARROWEST = 2.0**-MAX_HALVINGS
TINY = 2.0**-300
"""More than all the underflow in one step, given that no size passes HUGE."""
HUGE = 2.0**120


@dataclass(frozen=True)
class Cube:
    """The inputs origin + ξ @ steps, for ξ in [−1, 1]^d. Each entry is the nearest float."""

    origin: Floats
    steps: Floats

    @staticmethod
    def of_box(ranges: Sequence[Ends]) -> "Cube":
        """One axis for each input that varies."""
        free = [index for index, (low, high) in enumerate(ranges) if low < high]
        steps = np.zeros((len(free), len(ranges)))
        for axis, index in enumerate(free):
            steps[axis, index] = (ranges[index][1] - ranges[index][0]) / 2
        return Cube(np.array([(low + high) / Fraction(2) for low, high in ranges], float), steps)

    @property
    def axes(self) -> int:
        return len(self.steps)

    @property
    def sizes(self) -> Floats:
        """For each input, the sum of the sizes of its terms."""
        return np.asarray(np.abs(self.origin) + np.abs(self.steps).sum(axis=0) + TINY)

    def inputs(self, places: Floats) -> Floats:
        return self.origin + places @ self.steps


def half_widths(centres: Floats) -> Floats:
    """The lowest set bit of each coordinate."""
    whole = (centres / NARROWEST).astype(np.int64) + (1 << MAX_HALVINGS)
    return np.asarray((whole & -whole) * NARROWEST)


def halves(centres: Floats, axes: Indices) -> Floats:
    """The lower and then the upper half of each box in turn, cut across the given axis."""
    rows = np.arange(len(centres))
    step = half_widths(centres[rows, axes]) / 2
    children = np.repeat(centres, 2, axis=0)
    children[2 * rows, axes] -= step
    children[2 * rows + 1, axes] += step
    return children
