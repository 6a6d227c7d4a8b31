"""The L1 or L2 norm of an affine map of the inputs, held exactly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from depthwidth.core.rigor import ModularMatrix, Rational, rational, to_fraction
from depthwidth.target.distributions.base import Points

Terms = tuple[tuple[int, Fraction], ...]

_PRIMES = (2147483647, 2147483629, 2147483587)


class Row(NamedTuple):
    """weight·|terms·x + offset|^order, where terms are sorted pairs (input, coefficient)."""

    terms: Terms
    offset: Fraction
    weight: Fraction = Fraction(1)


@dataclass(frozen=True)
class AffineNorm:
    """‖Ax+b‖ in the given order. Its *level* is norm^order, the sum of the rows.

    Levels stay rational where norms do not, and weights do the same for x² + 2y².
    """

    order: int
    dimension: int
    rows: tuple[Row, ...]

    @staticmethod
    def plain(order: int, dimension: int) -> "AffineNorm":
        rows = tuple(Row(((index, Fraction(1)),), Fraction(0)) for index in range(dimension))
        return AffineNorm(order, dimension, rows)

    def matrix(self) -> tuple[Points, Points]:
        """A and b in float64, with the weights folded in."""
        matrix, offsets = np.zeros((len(self.rows), self.dimension)), np.zeros(len(self.rows))
        for position, (terms, offset, weight) in enumerate(self.rows):
            scale = float(weight) ** (1 / self.order)
            offsets[position] = scale * float(offset)
            for index, coefficient in terms:
                matrix[position, index] = scale * float(coefficient)
        return matrix, offsets

    def level(self, points: Points) -> Points:
        matrix, offsets = self.matrix()
        levels: Points = (np.abs(points @ matrix.T + offsets) ** self.order).sum(axis=1)
        return levels

    def is_injective(self) -> bool:
        """Whether A has full column rank. True is a proof.

        False means that the rank falls short modulo three large primes.
        """
        if len({row.terms[0][0] for row in self.rows if row.terms}) == self.dimension:
            return True  # The rows hold a triangular matrix.
        return len(self.rows) >= self.dimension and any(
            _has_full_rank(self.rows, self.dimension, prime) for prime in _PRIMES
        )

    def ratio_to(self, other: "AffineNorm") -> Fraction | None:
        """The c with self.level = c·other.level everywhere, if there is one."""
        if (self.dimension, self.order) != (other.dimension, other.order):
            return None
        if self.rows == other.rows:
            return Fraction(1)
        ratio = _proportion(self._merged_rows(), other._merged_rows())
        if ratio is None and self.order == 2 and self._may_be_multiple_of(other):
            # A rotation changes the rows and keeps the quadratic.
            ratio = _proportion(self._quadratic(), other._quadratic())
        return ratio

    def _merged_rows(self) -> dict[object, Fraction]:
        merged: dict[object, Fraction] = {}
        for terms, offset, weight in self.rows:
            lead = terms[0][1] if terms else offset
            if lead:
                key = tuple((index, value / lead) for index, value in terms), offset / lead
                merged[key] = merged.get(key, Fraction(0)) + weight * abs(lead) ** self.order
        return merged

    def _may_be_multiple_of(self, other: "AffineNorm") -> bool:
        """An exact test at two points, which spares most of the cubic expansions."""
        first = [Fraction(1)] * self.dimension
        second = [Fraction(index * index % 101 - 47) for index in range(self.dimension)]
        crossed = self._level_at(first) * other._level_at(second)
        return crossed == self._level_at(second) * other._level_at(first)

    def _level_at(self, point: Sequence[Fraction]) -> Fraction:
        total = Fraction(0)
        for terms, offset, weight in self.rows:
            value = sum((coefficient * point[index] for index, coefficient in terms), offset)
            total += weight * abs(value) ** self.order
        return total

    def _quadratic(self) -> dict[object, Fraction]:
        entries: dict[tuple[int, int], Rational] = {}
        for terms, offset, weight in self.rows:
            row = [(index, rational(value)) for index, value in (*terms, (self.dimension, offset))]
            for start, (i, left) in enumerate(row):
                scaled = rational(weight) * left
                for j, right in row[start:]:
                    entries[i, j] = scaled * right + entries.get((i, j), 0)
        return {key: to_fraction(value) for key, value in entries.items() if value != 0}


def _proportion(first: dict[object, Fraction], second: dict[object, Fraction]) -> Fraction | None:
    if first.keys() != second.keys():
        return None
    ratios = {value / second[key] for key, value in first.items()}
    return ratios.pop() if len(ratios) == 1 else None


def _has_full_rank(rows: Sequence[Row], columns: int, prime: int) -> bool:
    matrix = ModularMatrix(len(rows), columns, prime)
    for position, row in enumerate(rows):
        common = math.lcm(*{value.denominator for _, value in row.terms})
        for index, value in row.terms:
            matrix[position, index] = value.numerator * (common // value.denominator) % prime
    return bool(matrix.rank() == columns)
