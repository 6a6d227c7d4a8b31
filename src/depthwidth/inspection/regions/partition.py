"""The regions as arrays: exact in number and shape, with each figure rounded once, at the end."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthwidth.inspection.regions.cells import Cells, cross, starts_of
from depthwidth.inspection.regions.integers import (
    Indices,
    IntegerNetwork,
    Integers,
    Mask,
    nearest_floats,
)
from depthwidth.inspection.regions.slices import Slice
from depthwidth.inspection.regions.walk import MAX_REGIONS, walk
from depthwidth.network import FloatArray

Divide = Callable[[Integers, Integers], NDArray[Any]]


@dataclass(frozen=True, eq=False, repr=False)
class Partition:
    """The activation regions with interior. Region i owns corners starts[i] to starts[i + 1].

    Intervals come left to right and polygons are anticlockwise, in the slice's coordinates s.
    On region i the outputs are slopes[i] @ s + offsets[i].
    """

    corners: NDArray[Any]
    values: NDArray[Any]
    """The network's outputs at each corner."""
    starts: Indices
    slopes: FloatArray
    offsets: FloatArray
    shares: FloatArray
    """The part of the whole slice that each of `simplices` covers."""
    begins_piece: Mask | None
    """On a line: whether a region's exact slope differs from that of the one before it."""

    @property
    def dimension(self) -> int:
        return int(self.corners.shape[1])

    @property
    def regions(self) -> int:
        return len(self.starts) - 1

    @property
    def pieces(self) -> int | None:
        """Linear pieces on a line; None in a plane."""
        return None if self.begins_piece is None else int(self.begins_piece.sum())

    @property
    def simplices(self) -> Indices:
        """Rows of corner numbers: the intervals, or the polygons cut into triangles."""
        return _simplices(self.starts, self.dimension)

    def polygons(self) -> list[NDArray[Any]]:
        """The corners of each region."""
        return np.split(self.corners, self.starts[1:-1])

    def __repr__(self) -> str:
        return f"Partition(dimension={self.dimension}, regions={self.regions})"


def partition(
    network: IntegerNetwork, where: Slice, limit: int | None = None, divide: Divide = nearest_floats
) -> Partition:
    """Enumerate the regions. `divide` turns the exact corners and values into numbers."""
    volume = math.factorial(where.dimension) * math.prod(hi - lo for lo, hi in where.ranges)
    parts: list[tuple[NDArray[Any], ...]] = []
    last_slope = None
    for batch in walk(network, where, limit or MAX_REGIONS[where.dimension]):
        cells, forms = batch.cells, batch.forms
        values = (np.repeat(forms, cells.sizes, axis=0) * cells.corners[:, :, None]).sum(axis=1)
        sizes, denominators = _simplex_sizes(cells)
        begins_piece = np.ones(len(cells), dtype=bool)
        if where.dimension == 1:
            begins_piece[0] = last_slope is None or (forms[0, 0] != last_slope).any()
            begins_piece[1:] = (forms[1:, 0] != forms[:-1, 0]).any(axis=1)
            last_slope = forms[-1, 0]
        parts.append(
            (
                divide(cells.corners[:, :-1], cells.corners[:, -1:]),
                divide(values, cells.corners[:, -1:] * batch.scales),
                cells.sizes,
                nearest_floats(forms, batch.scales),
                nearest_floats(sizes * volume.denominator, denominators * volume.numerator),
                begins_piece,
            )
        )
    corners, values, counts, maps, shares, begins = map(np.concatenate, zip(*parts, strict=True))
    slopes, offsets = maps[:, :-1].transpose(0, 2, 1), maps[:, -1]
    pieces = begins if where.dimension == 1 else None
    return Partition(corners, values, starts_of(counts), slopes, offsets, shares, pieces)


def most_regions(hidden: Sequence[int], dimension: int) -> int:
    """No network of this shape has more: m neurons cut a cell as m points or lines can."""
    return math.prod(sum(math.comb(size, j) for j in range(dimension + 1)) for size in hidden)


def _simplices(starts: Indices, dimension: int) -> Indices:
    regions = np.repeat(np.arange(len(starts) - 1), np.diff(starts) - dimension)
    second = np.arange(len(regions)) + dimension * regions + 1
    return np.stack([starts[regions], second, second + 1][: dimension + 1], axis=1)


def _simplex_sizes(cells: Cells) -> tuple[Integers, Integers]:
    """Lengths, or twice the areas, as numerators and denominators."""
    corners = cells.corners[_simplices(cells.starts, cells.points.shape[1])]
    first, second = corners[:, 0], corners[:, 1]
    if corners.shape[1] == 2:
        determinants = second[:, 0] * first[:, 1] - first[:, 0] * second[:, 1]
    else:
        determinants = (cross(first, second) * corners[:, 2]).sum(axis=1)
    return determinants, corners[:, :, -1].prod(axis=1)
