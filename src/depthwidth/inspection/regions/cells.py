"""Batches of intervals or convex polygons with exact corners, and a form's sign at a corner."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from depthwidth.inspection.regions.integers import (
    Indices,
    Integers,
    Mask,
    nearest_floats,
    over_one_denominator,
)
from depthwidth.network import FloatArray

Signs = NDArray[np.int8]

# A term of a form's value is rounded at most five times: its coefficient, its coordinate, their
# product and two sums. That is within 2⁻⁵⁰ of the terms' sizes; _UNDERFLOW covers the rest.
_ROUNDING = 2.0**-50
_UNDERFLOW = 2.0**-500


@dataclass(frozen=True)
class Cells:
    """Cell i owns rows starts[i] to starts[i + 1] of the other arrays."""

    corners: Integers
    """Numerators, then their positive denominator: left to right, or anticlockwise."""
    points: FloatArray
    """The floats nearest to the corners."""
    sides: Integers
    """For polygons, the form that vanishes from each corner to the next."""
    starts: Indices

    @staticmethod
    def box(ranges: Sequence[tuple[Fraction, Fraction]]) -> "Cells":
        one = Fraction(1)
        if len(ranges) == 1:
            corners, _ = over_one_denominator([(end, one) for end in ranges[0]])
            sides = np.empty((2, 0), dtype=object)
        else:
            (left, right), (bottom, top) = ranges
            ring = [(left, bottom), (right, bottom), (right, top), (left, top)]
            corners, _ = over_one_denominator([(*corner, one) for corner in ring])
            sides = cross(corners, np.roll(corners, -1, axis=0))
        return Cells(corners, points_of(corners), sides, np.array([0, len(corners)]))

    @staticmethod
    def joined(parts: Sequence["Cells"]) -> "Cells":
        return Cells(
            np.concatenate([part.corners for part in parts]),
            np.concatenate([part.points for part in parts]),
            np.concatenate([part.sides for part in parts]),
            starts_of(np.concatenate([part.sizes for part in parts])),
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> Indices:
        return np.diff(self.starts)

    def rows_of(self, chosen: Indices) -> tuple[Indices, Indices]:
        """The rows of the chosen cells, end to end, and where each cell starts among them."""
        sizes = self.starts[chosen + 1] - self.starts[chosen]
        starts = starts_of(sizes)
        return np.arange(starts[-1]) + np.repeat(self.starts[chosen] - starts[:-1], sizes), starts

    def take(self, chosen: Indices) -> "Cells":
        rows, starts = self.rows_of(chosen)
        return Cells(self.corners[rows], self.points[rows], self.sides[rows], starts)


@dataclass(frozen=True)
class Split:
    """Cells cut by one layer, each parent's children in a row.

    A child's active neurons are given as changes from the child before it. A dense table would
    take cells × neurons, which is quadratic for a wide layer.
    """

    children: Cells
    firsts: Indices
    """Each parent's first child."""
    active: Mask
    """For each parent, the neurons that are active in its first child."""
    switch_children: Indices
    """In rising order. On entering this child, that neuron turns on (+1) or off (−1)."""
    switch_neurons: Indices
    switch_signs: Signs


class Neurons:
    """One layer's forms on a batch of cells. Row cell·width + neuron is that neuron's there."""

    def __init__(self, forms: Integers, scales: Integers) -> None:
        self.width = forms.shape[2]
        by_neuron = forms.transpose(0, 2, 1)
        self.exact = by_neuron.reshape(-1, forms.shape[1])
        try:
            self._nearest: FloatArray = self.exact.astype(np.float64)
        except OverflowError:
            self._nearest = nearest_floats(by_neuron, scales[:, None]).reshape(self.exact.shape)

    @cached_property
    def lines(self) -> Indices:
        """A number for each form, equal for forms that are multiples of each other."""
        numbers: dict[tuple[int, ...], int] = {}
        lines = []
        for form in self.exact.tolist():
            divisor = (math.gcd(*form) or 1) * (-1 if form < [0] * len(form) else 1)
            lines.append(numbers.setdefault(tuple(c // divisor for c in form), len(numbers)))
        return np.array(lines, dtype=np.intp)

    def signs(self, forms: Indices, cells: Cells, corners: Indices) -> Signs:
        """The exact sign of each listed form at the corner listed beside it.

        Floats decide where their value exceeds a bound on their rounding. Integers do the rest.
        """
        with np.errstate(all="ignore"):
            value = self._nearest[:, -1][forms]
            size = np.abs(value) + _UNDERFLOW
            for axis in range(cells.points.shape[1]):
                slope, coordinate = self._nearest[:, axis][forms], cells.points[:, axis][corners]
                value += slope * coordinate
                size += (np.abs(slope) + _UNDERFLOW) * (np.abs(coordinate) + _UNDERFLOW)
            unsure = np.flatnonzero(~(np.abs(value) > _ROUNDING * size))
        signs = np.where(value > 0, np.int8(1), np.int8(-1))
        exact = (self.exact[forms[unsure]] * cells.corners[corners[unsure]]).sum(axis=1)
        signs[unsure] = (exact > 0).astype(np.int8) - (exact < 0)
        return signs


def starts_of(sizes: Indices) -> Indices:
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.intp)


def points_of(corners: Integers) -> FloatArray:
    return nearest_floats(corners[:, :-1], corners[:, -1:])


def cross(left: Integers, right: Integers) -> Integers:
    """The line through two corners, or the corner where two lines meet."""
    ahead, behind = [1, 2, 0], [2, 0, 1]
    product: Integers = left[:, ahead] * right[:, behind] - left[:, behind] * right[:, ahead]
    return product


def with_positive_denominators(corners: Integers) -> Integers:
    return np.where(corners[:, -1:] < 0, -corners, corners)
