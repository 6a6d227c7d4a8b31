"""The evidence behind a floor, in the user's coordinates."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Protocol

from depthwidth.core.rigor import Interval, Rational, to_fraction
from depthwidth.floors.restriction import Restriction

Point = tuple[float, ...]


@dataclass(frozen=True)
class Witness:
    """Where the function bends, as in the paper's Definition 1, and what the proof used."""

    output: str
    method: str
    """One of points, packing, fits and cells."""
    direction: Point
    """A unit vector."""
    region: tuple[Point, Point] | None
    """Opposite corners of a box, or the ends of a part of `segment`, with |vᵀHv| ≥ `curvature`."""
    curvature: float
    measure: float
    """The region's share of the box, or of the segment if there is one."""
    segment: tuple[Point, Point] | None
    details: Mapping[str, Any] = field(repr=False)

    def summary(self) -> dict[str, Any]:
        def pair(points: tuple[Point, Point] | None) -> list[list[float]] | None:
            return None if points is None else [list(point) for point in points]

        return {
            "output": self.output,
            "method": self.method,
            "direction": list(self.direction),
            "region": pair(self.region),
            "curvature": self.curvature,
            "measure": self.measure,
            "segment": pair(self.segment),
            **self.details,
        }


class Bound(Protocol):
    """A floor that is proven for every number of pieces, though tuned for some."""

    @property
    def method(self) -> str: ...

    def at(self, pieces: int) -> Rational:
        """Never rises with `pieces`."""

    def details(self) -> dict[str, Any]:
        """What a reader needs to check it, for JSON."""


def located(part: Restriction, shares: Sequence[Rational]) -> Point:
    """A point of the unit cube as a point of the box."""
    exact = [to_fraction(share) for share in shares]
    courses, followed = part.courses
    places = [float(origin + stride * exact[axis]) for origin, stride, axis in courses]
    return tuple(map(places.__getitem__, followed))


def corners(part: Restriction, cell: Sequence[Interval]) -> tuple[Point, Point]:
    return located(part, [side.lo for side in cell]), located(part, [side.hi for side in cell])


def displacement(part: Restriction, direction: Sequence[Rational]) -> list[Fraction]:
    """A vector of the unit cube as a vector of the box."""
    exact = [to_fraction(step) for step in direction]
    return [stride * exact[axis] for stride, axis in zip(part.stride, part.axes, strict=True)]


def unit_vector(vector: Sequence[Fraction]) -> Point:
    longest = max(map(abs, vector)) or 1
    steps = [float(step / longest) for step in vector]
    length = math.hypot(*steps) or 1
    return tuple(step / length for step in steps)
