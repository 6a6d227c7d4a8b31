"""Intervals or triangles on which the network is affine, and the error's bounds on each."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import reduce
from typing import Self

import numpy as np

from depthwidth.inspection.arithmetic import MARGIN, TINY, Arithmetic, Array
from depthwidth.inspection.modeller import Modeller
from depthwidth.inspection.models import Model
from depthwidth.inspection.quadratics import highest, root_mean_square
from depthwidth.inspection.regions import Partition
from depthwidth.network import FloatArray

# Each corner of each child is the midpoint of these two corners of its parent.
_CHILDREN = {
    1: [[(0, 0), (0, 1)], [(0, 1), (1, 1)]],
    2: [
        [(0, 0), (0, 1), (0, 2)],
        [(0, 1), (1, 1), (1, 2)],
        [(0, 2), (1, 2), (2, 2)],
        [(1, 2), (0, 2), (0, 1)],
    ],
}


@dataclass(frozen=True)
class _Columns:
    """Arrays whose last axis runs over the same simplices."""

    def take(self, chosen: Array | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[..., chosen] for field in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        columns = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        return cls(*(np.concatenate(column, axis=-1) for column in columns))


@dataclass(frozen=True)
class Simplices(_Columns):
    corners: Array
    """For each corner: its coordinates, then the network's outputs there."""
    radii: Array
    """How far each of those may be from the exact number."""
    shares: FloatArray

    @staticmethod
    def of(
        found: Partition, rows: Array, shares: FloatArray, arithmetic: Arithmetic
    ) -> "Simplices":
        corners = np.concatenate([found.corners[rows], found.values[rows]], axis=2)
        corners = np.ascontiguousarray(corners.transpose(1, 2, 0))
        radii = arithmetic.up(abs(corners) * arithmetic.unit)
        return Simplices(corners, radii, shares)

    def __len__(self) -> int:
        return len(self.shares)

    @property
    def dimension(self) -> int:
        return len(self.corners) - 1

    def models(self, arithmetic: Arithmetic) -> tuple[list[Model], list[Model]]:
        """The coordinates, and the network's outputs."""
        rows = range(self.corners.shape[1])
        affine = [Model.affine(self.corners[:, i], self.radii[:, i], arithmetic) for i in rows]
        return affine[: self.dimension], affine[self.dimension :]

    def halved(self, arithmetic: Arithmetic) -> "Simplices":
        """Each simplex as 2 or 4 of half its size, which cover it exactly."""
        children = []
        for pairs in _CHILDREN[self.dimension]:
            one, other = np.array(pairs).T
            corners = (self.corners[one] + self.corners[other]) / 2
            radii = (self.radii[one] + self.radii[other]) / 2
            moved = one != other
            radii[moved] = arithmetic.up(radii[moved] + abs(corners[moved]) * arithmetic.unit)
            children.append(Simplices(corners, radii, self.shares / 2**self.dimension))
        return Simplices.joined(children)


@dataclass(frozen=True)
class Bounds(_Columns):
    """On each simplex: the largest error of any output, and its part of the whole MSE."""

    sup_lower: FloatArray
    sup_upper: FloatArray
    mse_lower: FloatArray
    mse_upper: FloatArray
    worst: FloatArray
    """The coordinates at which the error seems largest."""
    doubt: FloatArray
    """The largest radius of any output's model."""
    may_be_rounding: Array
    """Whether that radius, or the simplex itself, is small enough to be mostly rounding."""


def bound_error(simplices: Simplices, modeller: Modeller, arithmetic: Arithmetic) -> Bounds:
    dimension, floats = simplices.dimension, arithmetic.floats
    coordinates, network = simplices.models(arithmetic)
    targets, scale = modeller.outputs(coordinates)
    errors = [ours - theirs for ours, theirs in zip(network, targets, strict=True)]

    lowest = np.full(len(simplices), -np.inf)
    place = np.zeros((dimension, len(simplices)))
    uppers, squares = [], []
    for error in errors:
        for terms in (error.terms, -error.terms):
            peak = highest(terms, arithmetic)
            reached = arithmetic.outward(terms[0], peak.reached, -1)
            reached = floats(arithmetic.outward(reached, -error.radius, -1))
            place = np.where(reached > lowest, floats(peak.place), place)
            lowest = np.fmax(lowest, reached)
            bound = arithmetic.outward(terms[0], peak.bound, 1)
            uppers.append(arithmetic.outward(bound, error.radius, 1))
        # By the triangle inequality, the root mean square is within the radius of the quadratic's.
        low, high = root_mean_square(floats(error.terms))
        radius = floats(error.radius) * MARGIN
        squares.append([np.fmax(low / MARGIN - radius - TINY, 0) ** 2, (high + radius) ** 2])

    upper = reduce(np.maximum, uppers)
    underflow = np.where(upper == 0, 0, TINY)
    mean_squares = np.mean(squares, axis=0)
    least_part = mean_squares[0] * (simplices.shares - TINY)
    doubt = floats(reduce(np.maximum, [error.radius for error in errors]))
    may_be_rounding = np.zeros(len(simplices), dtype=bool)
    if not arithmetic.is_exact:
        may_be_rounding = doubt < 2**20 * (scale * arithmetic.unit + TINY)
        may_be_rounding |= _is_speck(coordinates)
    corners = floats(simplices.corners[:, :dimension])
    weights = (place[:, None] + 1) / 2
    return Bounds(  # fmin turns a NaN into infinity.
        np.maximum(lowest / MARGIN - TINY, 0),
        np.fmin(floats(upper) * MARGIN + underflow, np.inf),
        np.maximum(np.nan_to_num(least_part, posinf=0) / MARGIN - TINY, 0),
        np.fmin(mean_squares[1] * (simplices.shares + TINY) * MARGIN + underflow, np.inf),
        corners[0] + (weights * (corners[1:] - corners[0])).sum(axis=0),
        doubt,
        may_be_rounding,
    )


def is_blurred(
    simplices: Simplices, doubt: FloatArray, modeller: Modeller, arithmetic: Arithmetic
) -> Array:
    """Whether halving would not help, since a single point leaves nearly as much doubt."""
    coordinates, network = simplices.models(arithmetic)
    targets, _ = modeller.outputs(
        [axis.constant(axis.terms[0], axis.radius) for axis in coordinates]
    )
    radii = [ours.radius + theirs.radius for ours, theirs in zip(network, targets, strict=True)]
    blurred: Array = _is_speck(coordinates) | (doubt < 1.5 * np.max(radii, axis=0) + 2**20 * TINY)
    return blurred


def _is_speck(coordinates: Sequence[Model]) -> Array:
    return np.asarray(np.all([axis.sizes[1] < 4 * axis.radius for axis in coordinates], axis=0))
