"""Tensors that depend on a network's input, with an affine form in each cell.

A cell holds a label: the row of its form, and the point of the batch that it belongs to. Reshapes,
slices and the like move labels as they would move numbers. A source that was saved for a batch of
1,000 points therefore needs its forms once, and a step that mixes two points is noticed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from depthwidth.exchange.graphs.forms import Forms, Indices, stacked
from depthwidth.exchange.graphs.refusals import ADVICE, Refusal, require_cells
from depthwidth.exchange.graphs.units import UnitGraph
from depthwidth.network import Activation, FloatArray
from depthwidth.network.limits import require_size

# A Signal, or anything that NumPy takes as an array of numbers.
Value = Any
NOT_LINEAR = f"is not linear in the values that depend on the input. {ADVICE}"


@dataclass(frozen=True, eq=False)
class Signal:
    """Takes +, −, and *, / and @ with a constant, broadcast as in NumPy."""

    graph: UnitGraph
    forms: Forms
    labels: Indices
    """row·(points + 1) + point, with points counted from 1. A constant belongs to point 0."""
    layer: int = 0
    """The last hidden layer that the values may depend on."""
    rectified: bool = False
    """Whether the values come straight from a ReLU."""

    # This makes `array + signal` call `__radd__`.
    __array_ufunc__ = None

    def __post_init__(self) -> None:
        require_cells(self.shape)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.labels.shape

    def split_labels(self) -> tuple[Indices, Indices]:
        """For each cell, the row of its form and its point."""
        return np.divmod(self.labels, self.graph.points + 1)

    def moved(self, move: Callable[[Any], ArrayLike]) -> "Signal":
        """The cells rearranged by `move`, which may drop and repeat them."""
        return replace(self, labels=np.asarray(move(self.labels)))

    def activated(self, activation: Activation) -> "Signal":
        if self.rectified and activation == "relu":
            return self
        compact, layer = self._compact, self.layer + 1
        forms = self.graph.neurons(compact.forms, layer, activation)
        return Signal(self.graph, forms, compact.labels, layer, activation == "relu")

    def contracted(self, weights: ArrayLike) -> "Signal":
        """`self @ weights`, for a matrix with one column for each new value."""
        matrix = _finite(weights)
        (taken, made), leading = matrix.shape, self.shape[:-1]
        if self.shape[-1] != taken:
            raise Refusal(
                f"takes {taken} values, but receives {self.shape[-1]}. Make the sizes agree."
            )
        require_cells((*leading, made))
        rows, points = (part.reshape(-1, taken) for part in self.split_labels())
        owners = points.max(axis=1, keepdims=True)
        if ((points != owners) & (points != 0)).any():
            raise Refusal("mixes the points of a batch. Treat each point by itself.")
        groups, places = self._distinct(rows)
        columns = sparse.csr_array(matrix.T)
        require_size(len(groups) * columns.nnz)
        starts = np.append(0, np.tile(np.diff(columns.indptr), len(groups)).cumsum())
        entries = np.tile(columns.data, len(groups)), groups[:, columns.indices].ravel(), starts
        forms = self.forms.mixed(sparse.csr_array(entries, (len(starts) - 1, len(self.forms))))
        result = self._from(forms, places[:, None] * made + np.arange(made), owners)
        return result.moved(lambda labels: labels.reshape(*leading, made))

    def __add__(self, other: Value) -> "Signal":
        return summed([self, other], [1.0, 1.0])

    def __sub__(self, other: Value) -> "Signal":
        return summed([self, other], [1.0, -1.0])

    def __rsub__(self, other: Value) -> "Signal":
        return summed([self, other], [-1.0, 1.0])

    def __neg__(self) -> "Signal":
        return self * -1.0

    def __mul__(self, factors: Value) -> "Signal":
        return self._scaled(np.multiply, _finite(factors))

    def __truediv__(self, divisors: Value) -> "Signal":
        if not (divisors := _finite(divisors)).all():
            raise Refusal("divides by zero. Give it a scale that is not zero.")
        return self._scaled(np.divide, divisors)

    def __rtruediv__(self, other: Value) -> "Signal":
        raise Refusal(NOT_LINEAR)

    def __matmul__(self, weights: Value) -> "Signal":
        matrix = _finite(weights)
        if matrix.ndim == 1:
            return self.contracted(matrix[:, None]).moved(lambda labels: labels[..., 0])
        if any(size != 1 for size in matrix.shape[:-2]):
            raise Refusal("multiplies by a stack of matrices. Use one matrix for each layer.")
        added = (None,) * (matrix.ndim - max(len(self.shape), 2))
        return self.contracted(matrix.reshape(matrix.shape[-2:])).moved(lambda cells: cells[added])

    def __rmatmul__(self, weights: Value) -> "Signal":
        matrix = _finite(weights)
        flipped = matrix.mT if matrix.ndim > 1 else matrix
        if len(self.shape) == 1:
            return self @ flipped
        result = self.moved(np.matrix_transpose) @ flipped
        return result.moved(np.matrix_transpose) if matrix.ndim > 1 else result

    __radd__, __rmul__ = __add__, __mul__

    def _scaled(self, operation: np.ufunc, factors: FloatArray) -> "Signal":
        shape = np.broadcast_shapes(self.shape, factors.shape)
        require_cells(shape)
        values, kinds = np.unique(factors, return_inverse=True)
        rows, points = self.split_labels()
        pairs = np.stack(np.broadcast_arrays(rows, kinds.reshape(factors.shape)), -1)
        pairs, places = self._distinct(pairs.reshape(-1, 2))
        forms = self.forms.take(pairs[:, 0]).scaled(operation, values[pairs[:, 1]])
        return self._from(forms, places.reshape(shape), points)

    @cached_property
    def _compact(self) -> "Signal":
        """The same values, with just the forms that some cell holds, in the order of the cells."""
        if not self.labels.size:
            raise Refusal("receives no values. Check the input's shape.")
        rows, points = self.split_labels()
        used, places = _first_seen(rows.ravel())
        return self._from(self.forms.take(rows.ravel()[used]), places.reshape(self.shape), points)

    @cached_property
    def _kept(self) -> "Signal":
        """The same values, ready for a later layer. Each use shares the neurons that carry them."""
        return replace(self._compact, forms=self.graph.kept_past(self._compact.forms, self.layer))

    def _distinct(self, keys: Indices) -> tuple[Indices, Indices]:
        """The keys without those that other points of the batch repeat, and the place of each."""
        if self.graph.points == 1:
            return keys, np.arange(len(keys))
        whole = np.ascontiguousarray(keys).view(f"V{keys.itemsize * keys.shape[1]}")
        first, places = _first_seen(whole.ravel())
        return keys[first], places

    def _from(self, forms: Forms, rows: Indices, points: ArrayLike) -> "Signal":
        labels = np.asarray(rows * (self.graph.points + 1) + np.asarray(points))
        return Signal(self.graph, forms, labels, self.layer)


def merged(values: Sequence[Value], move: Callable[[list[Any]], ArrayLike]) -> Signal:
    """The cells of several signals and constants, put into one tensor by `move`."""
    last = max((one for one in values if isinstance(one, Signal)), key=lambda one: one.layer)
    parts = []
    for value in values:
        if isinstance(value, Signal):
            parts.append(value._kept if value.layer < last.layer else value._compact)
        else:
            numbers, rows = np.unique(_finite(value), return_inverse=True)
            parts.append(last._from(Forms.of_constants(numbers), rows.reshape(np.shape(value)), 0))
    offsets = np.cumsum([0, *(len(part.forms) for part in parts)]) * (last.graph.points + 1)
    labels = [np.asarray(part.labels + shift) for part, shift in zip(parts, offsets, strict=False)]
    require_cells([sum(one.size for one in labels)])
    forms = stacked([part.forms for part in parts])
    return Signal(last.graph, forms, np.asarray(move(labels)), last.layer)


def concatenated(values: Sequence[Value], axis: int) -> Signal:
    return merged(values, lambda parts: np.concatenate(parts, axis))


def side_by_side(values: Sequence[Value]) -> Signal:
    """The values, broadcast to one shape, along a new last axis."""

    def stack(parts: list[Indices]) -> Indices:
        require_cells((*np.broadcast_shapes(*(part.shape for part in parts)), len(parts)))
        return np.stack(np.broadcast_arrays(*parts), -1)

    return merged(values, stack)


def summed(values: Sequence[Value], weights: ArrayLike) -> Signal:
    return side_by_side(values) @ weights


def _first_seen(keys: Any) -> tuple[Indices, Indices]:
    """For [7, 3, 7]: where each key first stands, [0, 1], and each one's number, [0, 1, 0]."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return first[order], np.argsort(order)[inverse]


def _finite(values: Value) -> FloatArray:
    if isinstance(values, Signal):
        raise Refusal(NOT_LINEAR)
    array = np.asarray(values, dtype=np.float64)
    if not np.isfinite(array).all():
        raise Refusal("holds an infinity or a NaN. Use a network with finite weights.")
    return array
