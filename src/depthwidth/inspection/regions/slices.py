"""A segment or a parallelogram in a network's input space."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from depthwidth.core.errors import InputError
from depthwidth.network import FloatArray
from depthwidth.target.box import Ends

Vector = tuple[Fraction, ...]


@dataclass(frozen=True)
class Slice:
    """The inputs origin + Σ sᵢ·directions[i], for each coordinate sᵢ in ranges[i]."""

    origin: Vector
    directions: tuple[Vector, ...]
    ranges: tuple[Ends, ...]

    @staticmethod
    def of_box(ends: Sequence[Ends], fixed: Mapping[int, Fraction] | None = None) -> "Slice":
        """A box with some inputs held still. The others are the slice's coordinates."""
        fixed = fixed or {}
        inputs = range(len(ends))
        free = [index for index in inputs if index not in fixed]
        return Slice(
            tuple(fixed.get(index, Fraction(0)) for index in inputs),
            tuple(tuple(Fraction(index == axis) for index in inputs) for axis in free),
            tuple(ends[axis] for axis in free),
        )

    @staticmethod
    def through(points: Sequence[Vector]) -> "Slice":
        """From the first point to each of the one or two others, as its coordinate runs 0 to 1."""
        origin, *ends = points
        directions = tuple(tuple(b - a for a, b in zip(origin, end, strict=True)) for end in ends)
        first, last = directions[0], directions[-1]
        if not (any(first) and any(last)):
            raise InputError("Two of the points to go through are equal. Give different points.")
        if len(ends) == 2 and _dot(first, last) ** 2 == _dot(first, first) * _dot(last, last):
            raise InputError(
                "The three points lie on one line, so they span no plane. "
                "Move one, or give two points for a segment."
            )
        return Slice(origin, directions, ((Fraction(0), Fraction(1)),) * len(ends))

    @property
    def dimension(self) -> int:
        return len(self.directions)

    def point(self, coordinates: Sequence[Fraction]) -> Vector:
        """The network's inputs at these coordinates."""
        return tuple(
            start + _dot(coordinates, steps)
            for start, *steps in zip(self.origin, *self.directions, strict=True)
        )

    def points(self, coordinates: FloatArray) -> FloatArray:
        """The same in floats, for one row of coordinates a point."""
        steps, origin = np.array(self.directions, float), np.array(self.origin, float)
        return np.asarray(coordinates @ steps + origin)


def _dot(left: Sequence[Fraction], right: Sequence[Fraction]) -> Fraction:
    return sum((a * b for a, b in zip(left, right, strict=True)), Fraction(0))
