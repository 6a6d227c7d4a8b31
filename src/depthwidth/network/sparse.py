"""A matrix held as its nonzero entries, for layers that are nearly all zeros."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]

_BLOCK = 1 << 18
"""The most entries that are spelled out at a time, unless one row has more."""


@dataclass(frozen=True, eq=False)
class Entries:
    """`values[k]` stands at `rows[k]`, `columns[k]`, in reading order. All else is zero."""

    shape: tuple[int, int]
    rows: Indices
    columns: Indices
    values: FloatArray

    def __post_init__(self) -> None:
        for array in (self.rows, self.columns, self.values):
            array.setflags(write=False)

    @staticmethod
    def of(matrix: FloatArray) -> "Entries":
        rows, columns = np.nonzero(matrix)
        return Entries((len(matrix), matrix.shape[1]), rows, columns, matrix[rows, columns])

    def with_values(self, values: FloatArray) -> "Entries":
        """Other values in the same places, without those that are zero."""
        kept = values != 0
        return Entries(self.shape, self.rows[kept], self.columns[kept], values[kept])

    def dense(self, start: int = 0, stop: int | None = None) -> FloatArray:
        """The rows from `start` to `stop`, with their zeros."""
        stop = self.shape[0] if stop is None else min(stop, self.shape[0])
        span = slice(*np.searchsorted(self.rows, (start, stop)))
        matrix = np.zeros((stop - start, self.shape[1]), self.values.dtype)
        matrix[self.rows[span] - start, self.columns[span]] = self.values[span]
        return matrix

    def blocks(self) -> Iterator[FloatArray]:
        """The whole matrix, a few rows at a time."""
        step = max(1, _BLOCK // self.shape[1])
        return (self.dense(start, start + step) for start in range(0, self.shape[0], step))

    def applied_to(self, points: FloatArray) -> FloatArray:
        """points @ matrix.T"""
        if self.shape[0] * self.shape[1] <= _BLOCK:
            return points @ self.dense().T
        from scipy.sparse import csr_array

        matrix = csr_array((self.values, (self.rows, self.columns)), self.shape)
        return np.asarray(matrix @ points.T).T
