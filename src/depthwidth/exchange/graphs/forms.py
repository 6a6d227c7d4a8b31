"""Tables of affine forms in float64, which know whether a coefficient may have been rounded."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from depthwidth.network import FloatArray
from depthwidth.network.limits import MAX_PARAMETERS, require_size

Indices = NDArray[np.int64]
Sparse = Any
# Roughly how much faster a dense product is than a sparse one, for each term.
_DENSE_SPEED = 32


@dataclass(frozen=True, eq=False)
class Forms:
    """One affine form in each row, over numbered variables. Variable 0 is the number 1.

    With the variables [0, 3, 7], the row [0.5, 2, 0] is 0.5 + 2·v₃.
    """

    matrix: Sparse
    variables: Indices
    """Ascending, from 0."""
    rounded: bool = False

    @staticmethod
    def of_variables(variables: Indices) -> "Forms":
        count = len(variables)
        return Forms(sparse.eye_array(count, count + 1, k=1, format="csr"), np.append(0, variables))

    @staticmethod
    def of_constants(values: FloatArray) -> "Forms":
        return Forms(sparse.csr_array(values[:, None]), np.zeros(1, np.int64))

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    def take(self, rows: Indices) -> "Forms":
        """These rows, over just the variables that they use."""
        matrix = self.matrix if np.array_equal(rows, np.arange(len(self))) else self.matrix[rows]
        used = np.zeros(len(self.variables), bool)
        used[0] = used[matrix.indices] = True
        if not used.all():
            matrix = with_columns(matrix, np.cumsum(used) - 1, int(used.sum()))
        return Forms(matrix, self.variables[used], self.rounded)

    def mixed(self, weights: Sparse) -> "Forms":
        """A weighted sum of these forms for each row of `weights`."""
        matrix, rounded = product(weights, self.matrix)
        return Forms(matrix, self.variables, self.rounded or rounded)

    def scaled(self, operation: np.ufunc, factors: FloatArray) -> "Forms":
        """Each form multiplied or divided by its own factor."""
        matrix = self.matrix.copy()
        exact = _are_signs(factors) or (
            operation is np.multiply and _are_exact(matrix.data, factors)
        )
        operation(matrix.data, np.repeat(factors, np.diff(matrix.indptr)), out=matrix.data)
        matrix.eliminate_zeros()
        return Forms(matrix, self.variables, self.rounded or not exact)


def stacked(tables: Sequence[Forms]) -> Forms:
    require_size(sum(table.matrix.nnz for table in tables))
    variables = np.unique(np.concatenate([table.variables for table in tables]))
    parts = [
        with_columns(table.matrix, np.searchsorted(variables, table.variables), len(variables))
        for table in tables
    ]
    return Forms(sparse.vstack(parts, "csr"), variables, any(table.rounded for table in tables))


def with_columns(matrix: Sparse, places: Indices, width: int) -> Sparse:
    """The matrix with column j moved to `places[j]`."""
    columns = places.astype(np.int32)[matrix.indices]
    return sparse.csr_array((matrix.data, columns, matrix.indptr), (matrix.shape[0], width))


def product(left: Sparse, right: Sparse) -> tuple[Sparse, bool]:
    """The product, and whether it may be rounded.

    It is surely exact if each term is, and no two terms land on one entry.
    """
    terms = int(np.diff(right.indptr)[left.indices].sum(dtype=np.int64))
    (rows, inner), columns = map(int, left.shape), int(right.shape[1])
    fits = max(rows * inner, inner * columns, rows * columns) <= MAX_PARAMETERS
    if fits and rows * columns < terms and rows * inner * columns < _DENSE_SPEED * terms:
        return sparse.csr_array(left.toarray() @ right.toarray()), True
    require_size(max(min(terms, rows * columns), terms // _DENSE_SPEED))
    result = left @ right
    return result, result.nnz != terms or not _are_exact(left.data, right.data)


def _are_exact(left: FloatArray, right: FloatArray) -> bool:
    """Whether float64 holds every product of a left and a right number, as of two float32s."""
    if _are_signs(right) or _are_signs(left):
        return True
    with np.errstate(over="ignore"):
        return all(np.array_equal(one, one.astype(np.float32)) for one in (left, right))


def _are_signs(values: FloatArray) -> bool:
    return bool(((values == 1) | (values == -1)).all())
