"""The inputs and targets of a table, or of arrays, with every cell checked and no row dropped."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from depthwidth.core.arguments import listed, one_of, option, shown
from depthwidth.core.errors import InputError
from depthwidth.core.files import PathLike
from depthwidth.core.tables import read_table
from depthwidth.core.tables.reading import MAX_COLUMNS
from depthwidth.training.dataset import Floats64


@dataclass(frozen=True, eq=False)
class Columns:
    inputs: Floats64
    outputs: Floats64
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]


def read_columns(options: Mapping[str, Any]) -> Columns:
    data = options["data"]
    if isinstance(data, str | os.PathLike):
        return _from_file(data, options)
    if not (isinstance(data, tuple | list) and len(data) == 2):
        raise InputError("Cannot read data. Give the path of a table, or a pair of arrays (X, y).")
    if extra := options.keys() & {"target", "features", "ignore", "decimal"}:
        raise InputError(f"{option(min(extra))} is for a table's path. Leave it out with arrays.")
    inputs, outputs = _matrix("X", data[0]), _matrix("y", data[1])
    if len(inputs) != len(outputs):
        raise InputError(
            f"X has {len(inputs):,} rows and y has {len(outputs):,}. Give one of y for each of X."
        )
    return Columns(inputs, outputs, _names("x", data[0], inputs), _names("y", data[1], outputs))


def _from_file(path: PathLike, options: Mapping[str, Any]) -> Columns:
    if "decimal" in options:
        one_of("decimal", options["decimal"], ".", ",")
    named = [_column_names(options, key) for key in ("target", "features", "ignore")]
    table = read_table(path, decimal=options.get("decimal"), expect=[*chain(*named)])
    targets, features, ignored = (list(dict.fromkeys(map(table.find, names))) for names in named)
    if not targets:
        raise InputError(f"Name the column to predict, as {option('target', table.names[-1])}.")
    if both := set(features) & set(targets):
        raise InputError(f"{table.names[min(both)]!r} is both a feature and a target. Choose one.")
    unused = {*targets, *ignored}
    # An unnamed first column holds row labels, which would leak the order of the rows.
    candidates = features or range(1 if table.has_index else 0, len(table.names))
    features = [column for column in candidates if column not in unused]
    if not features:
        raise InputError(f"{path} has no column left to predict from. Give at least one feature.")
    outputs = table.numbers(targets)
    try:
        inputs = table.numbers(features)
    except InputError as error:
        raise InputError(f"{error} To leave a column out, use {option('ignore')}.") from error
    names = (tuple(table.names[c] for c in chosen) for chosen in (features, targets))
    return Columns(np.asarray(inputs, np.float64), np.asarray(outputs, np.float64), *names)


def _column_names(options: Mapping[str, Any], key: str) -> list[str]:
    names = listed(key, options[key], MAX_COLUMNS) if key in options else []
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"{option(key)} is {shown(options[key])}. Give column names.")
    return names


def _matrix(name: str, given: Any) -> Floats64:
    try:
        array = np.ma.asarray(given) if np.ma.isMaskedArray(given) else np.asarray(given)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array: {error}. Give rows of equal length.") from error
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2 or array.size == 0:
        raise InputError(f"{name} has shape {array.shape}. Give it one row for each example.")
    if array.dtype.kind in "biuf":
        matrix = np.ma.filled(array.astype(np.float64, copy=False), np.nan)
    else:
        matrix = np.array([[_number(cell) for cell in row] for row in array.tolist()])
    if not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0]
        raise InputError(
            f"{name} has {str(array[row, column])[:40]!r} at row {row}, column {column} "
            "(from 0), which is not a finite number. Fill it in, or remove that row."
        )
    return np.asarray(matrix, np.float64)


def _number(cell: Any) -> float:
    try:
        return np.nan if isinstance(cell, complex) else float(cell)
    except (TypeError, ValueError, OverflowError):
        return np.nan


def _names(stem: str, given: Any, matrix: Floats64) -> tuple[str, ...]:
    """A data frame's own names, or else numbered ones."""
    if hasattr(given, "columns"):
        return tuple(map(str, given.columns))
    count = matrix.shape[1]
    return (stem,) if count == 1 else tuple(f"{stem}[{i}]" for i in range(count))
