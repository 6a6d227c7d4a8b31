"""Scalars, vectors and matrices of graph values, and the operations that change their shape."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.target.formula.builder import ONE, GraphBuilder, Scalar
from depthwidth.target.formula.syntax import Index

Value = Scalar | NDArray[Any]
"""An array holds `Scalar` objects, has one or two axes, and is never empty."""


def array(items: Iterable[Scalar], shape: tuple[int, ...]) -> Value:
    filled = np.fromiter(items, dtype=object).reshape(shape)
    return filled if shape else filled.item()


def shape_of(value: Value) -> tuple[int, ...]:
    return () if isinstance(value, Scalar) else value.shape


def entries(value: Value) -> list[Scalar]:
    return [value] if isinstance(value, Scalar) else value.ravel().tolist()


def described(shape: tuple[int, ...]) -> str:
    if len(shape) == 2:
        return f"a {shape[0]}×{shape[1]} matrix"
    return f"a vector of {shape[0]}" if shape else "a number"


def elementwise(
    builder: GraphBuilder, operation: Callable[..., Scalar], operands: Sequence[Value]
) -> Value:
    """Apply `operation` entry by entry. Only a scalar stretches to fit another shape."""
    shapes = list(dict.fromkeys(shape for shape in map(shape_of, operands) if shape))
    if not shapes:
        return operation(*operands)
    label = builder.label
    if len(shapes) > 1:
        raise InputError(
            f"{label} combines {described(shapes[0])} with {described(shapes[1])}. "
            "Make the shapes agree; a matrix product is written A @ x." + _comma_hint(shapes)
        )
    size = int(np.prod(shapes[0]))
    builder.spend(size * len(operands))
    columns = [entries(value) if shape_of(value) else entries(value) * size for value in operands]
    results = []
    for position, row in enumerate(zip(*columns, strict=True)):
        builder.label = f"entry {position} of {label}"
        results.append(operation(*row))
    builder.label = label
    return array(results, shapes[0])


def _comma_hint(shapes: Sequence[tuple[int, ...]]) -> str:
    if any(shape[1:] == (2,) and shape[:1] in shapes for shape in shapes):
        return " A file of one column with decimal commas is read as two: use decimal points."
    return ""


def matrix_product(builder: GraphBuilder, left: Value, right: Value) -> Value:
    rows = np.atleast_2d(np.asarray(left))
    columns = np.atleast_2d(np.asarray(right).T)
    shape = shape_of(left)[:-1] + shape_of(right)[1:]
    if len(shape_of(left)) == 1 and columns.size == 1 and rows.size > 1:
        # A file of one column is read as a vector, though it may be a matrix on one input.
        rows, shape = rows.T, shape_of(left)
    if rows.shape[1] != columns.shape[1]:
        raise InputError(
            f"{builder.label} multiplies {described(shape_of(left))} by "
            f"{described(shape_of(right))}. Match the left columns to the right rows."
        )
    builder.expect(rows.size * len(columns))
    column_lists = columns.tolist()
    return array(
        (_dot(builder, row, column) for row in rows.tolist() for column in column_lists), shape
    )


def _dot(builder: GraphBuilder, row: list[Scalar], column: list[Scalar]) -> Scalar:
    return builder.combine(
        (a.constant, b)
        if not a.terms
        else (b.constant, a)
        if not b.terms
        else (ONE, builder.product([a, b]))
        for a, b in zip(row, column, strict=True)
    )


def stacked(builder: GraphBuilder, parts: Sequence[Value]) -> Value:
    """The value of [a, b, ...]."""
    shapes = {shape_of(part) for part in parts}
    if len(shapes) > 1 or len(shape_of(parts[0])) > 1:
        raise InputError(
            f"{builder.label} is neither a vector nor a matrix. "
            "List numbers, or vectors of equal length."
        )
    builder.spend(len(parts) * len(entries(parts[0])))
    items = (item for part in parts for item in entries(part))
    return array(items, (len(parts), *shape_of(parts[0])))


def indexed(label: str, value: Value, subscripts: Index) -> Value:
    shape = shape_of(value)
    if isinstance(value, Scalar) or len(subscripts) > len(shape):
        raise InputError(
            f"{label} has too many indices for {described(shape)}. "
            f"Drop an index, or declare a vector, as {option('box', {'x[10]': '0:1'})}."
        )
    for subscript, size in zip(subscripts, shape, strict=False):
        fits = range(size)[subscript] if isinstance(subscript, slice) else -size <= subscript < size
        if not fits:
            raise InputError(
                f"{label} is outside {described(shape)}. Use indices from 0 to {size - 1}."
            )
    part: Value = value[subscripts]
    return part
