"""The inputs and targets of a table or of arrays, as numbers, with a record of what was changed."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.tables import MissingValue, Table, read_table
from depthwidth.core.tables.dates import has_day, orders_in_time
from depthwidth.core.tables.kinds import MAX_CATEGORIES, Kind, kind_of, names_batches
from depthwidth.core.tables.names import respellings
from depthwidth.core.tables.numerals import is_number
from depthwidth.core.tables.table import quoted
from depthwidth.training.dataset import Floats64
from depthwidth.training.sweeps.column_facts import ColumnFacts, doubt_about
from depthwidth.training.sweeps.options import MAX_CELLS, Sampling, TableOptions

# As numbers, 31012024 and 01022024 are in the wrong order.
_YEAR_LAST = re.compile(r"[0-3]?\d[0-3]\d(?:19|20)\d\d")


@dataclass(frozen=True, eq=False)
class Columns:
    """An input that is NaN is to be filled in. `groups` and `times` have an entry for each row."""

    inputs: Floats64
    outputs: Floats64
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    facts: ColumnFacts = field(default_factory=ColumnFacts)
    groups: NDArray[Any] | None = None
    times: NDArray[Any] | None = None


def read_columns(data: Any, asked: TableOptions, sampling: Sampling) -> Columns:
    if isinstance(data, str | os.PathLike):
        named = [*asked.target, *asked.features, *asked.ignore, *asked.categories]
        table = read_table(data, decimal=asked.decimal, expect=named)
        try:
            return _from_table(table, asked, sampling)
        except MissingValue as error:
            ignore = f"{option('ignore')} leaves out a whole column."
            raise InputError(f"{error} {_offer()} {ignore}") from error
    if not (isinstance(data, tuple | list) and len(data) == 2):
        raise InputError("Cannot read data. Give the path of a table, or a pair of arrays (X, y).")
    given = {name: getattr(asked, name) for name in TableOptions.KEYS}
    for name, value in (given | {"split_by": sampling.split_by}).items():
        if value:
            raise InputError(f"{option(name)} is for a table's path. Leave it out with arrays.")
    inputs, outputs = (_matrix(*pair, sampling) for pair in zip("Xy", data, strict=True))
    if len(inputs) != len(outputs):
        raise InputError(
            f"X has {len(inputs):,} rows and y has {len(outputs):,}. Give one of y for each of X."
        )
    names = _names("x", data[0], inputs)
    columns = Columns(inputs, outputs, names, _names("y", data[1], outputs))
    return _without_gaps(columns, names, sampling)


def _offer() -> str:
    return (
        f"Or give {option('missing', 'drop')} to leave such rows out, or "
        f"{option('missing', 'mean')} to fill them in."
    )


def _words(
    table: Table, column: int, asked: TableOptions, gaps: bool, doubts: dict[str, list[str]]
) -> list[str]:
    """A column's labels. Words such as NA are gaps, and join `doubts`, unless it is a category."""
    name, doubtful = table.names[column], table.doubtful_words(column)
    if not doubtful or column in map(table.find, asked.categories):
        return table.words(column, gaps, doubtful)
    doubts[name] = doubtful
    try:
        return table.words(column, gaps)
    except MissingValue as error:
        raise InputError(f"{error} {_offer()} {doubt_about(name, doubtful)}") from error


def _from_table(table: Table, asked: TableOptions, sampling: Sampling) -> Columns:
    targets = list(dict.fromkeys(map(table.find, asked.target)))
    if not targets:
        raise InputError(f"Name the column to predict, as {option('target', table.names[-1])}.")
    group = None if sampling.split_by is None else table.find(sampling.split_by)
    gaps = sampling.missing is not None
    outputs = _targets(table, targets, gaps)
    kinds, left_out = _choose_features(table, asked, targets, group, gaps)
    numeric = [column for column, kind in kinds.items() if kind == "numbers"]
    try:
        blocks = dict(zip(numeric, table.numbers(numeric, gaps).T[:, :, None], strict=True))
    except MissingValue:
        raise
    except InputError as error:
        raise InputError(
            f"{error} To leave the column out, use {option('ignore')}, and to read it as words, "
            f"{option('categories')}."
        ) from error
    doubts: dict[str, list[str]] = {}
    respelled: dict[str, dict[str, str]] = {}

    def labels(column: int) -> list[str]:
        cells = _words(table, column, asked, gaps, doubts)
        if column in map(table.find, asked.categories) or not (usual := respellings(cells)):
            return cells
        respelled[table.names[column]] = usual
        return [usual.get(cell, cell) for cell in cells]

    words = {column: labels(column) for column in kinds if column not in blocks}
    groups = None if group is None else np.array(labels(group), object)
    categories = {column: sorted(set(cells) - {""}) for column, cells in words.items()}
    _check_categories(table, categories)
    for column, cells in words.items():
        places = {word: place for place, word in enumerate(categories[column])}
        rows = np.vstack([np.eye(len(places)), np.full(len(places), np.nan)])
        blocks[column] = rows[[places.get(cell, -1) for cell in cells]]
    names = [
        (table.names[c], f"{table.names[c]}={word}" if word else table.names[c])
        for c in kinds
        for word in categories.get(c, [""])
    ]
    time, times = _times(table, targets) if sampling.split == "last" else (None, None)
    facts = ColumnFacts(
        units={table.names[c]: table.units[c] for c in (*kinds, *targets) if table.units[c]},
        categories={table.names[column]: found for column, found in categories.items()},
        left_out=left_out,
        time=time,
        gap_words=doubts,
        respelled=respelled,
        batches=[
            name
            for name in filter(names_batches, left_out)
            if len(set(table.texts(table.names.index(name)))) < len(table)
        ],
    )
    columns = Columns(
        np.hstack([blocks[column] for column in kinds]),
        outputs,
        tuple(name for _, name in names),
        tuple(table.names[column] for column in targets),
        facts,
        groups,
        times,
    )
    return _without_gaps(columns, [source for source, _ in names], sampling)


def _targets(table: Table, targets: Sequence[int], gaps: bool) -> Floats64:
    try:
        return table.numbers(targets, gaps)
    except InputError as error:
        for column in targets:
            kind = kind_of(table, column)
            if kind not in ("numbers", "empty") and not any(map(is_number, table.texts(column))):
                raise InputError(
                    f"{table.source}: the target {quoted(table.names[column])} holds {kind}, and a "
                    f"sweep predicts numbers. Give {option('target')} a column of numbers."
                ) from error
        raise


def _choose_features(
    table: Table, asked: TableOptions, targets: Sequence[int], group: int | None, gaps: bool
) -> tuple[dict[int, Kind], dict[str, str]]:
    """The input columns, each as "numbers" or "words", and what the omitted columns hold."""
    features, ignored, worded = (
        list(map(table.find, names)) for names in (asked.features, asked.ignore, asked.categories)
    )
    if both := {*features, *worded} & set(targets):
        raise InputError(f"{table.names[min(both)]!r} is both a feature and a target. Choose one.")
    kinds: dict[int, Kind] = {}
    left_out: dict[str, str] = {}
    for column in [*features, *worded] if features else range(len(table.names)):
        if column in targets or column in ignored:
            continue
        name, kind = table.names[column], kind_of(table, column)
        if column in worded:
            kinds[column] = "words"
        elif not features and column == 0 and table.has_index:
            # Row labels would leak the order of the rows.
            left_out[name] = "row labels"
        elif not features and column == group and kind != "numbers":
            left_out[name] = "groups"
        elif not features and kind == "words" and len(set(table.texts(column))) == 1:
            left_out[name] = "one word"
        elif kind in ("numbers", "words"):
            kinds[column] = kind
        elif (
            features
            or (kind == "empty" and not gaps)
            or (asked.keep_numbers and table.is_numeric(column))
        ):
            kinds[column] = "numbers"
        else:
            left_out[name] = kind
    if not kinds:
        notes = "".join(f" {note}" for note in ColumnFacts(left_out=left_out).notes())
        raise InputError(
            f"{table.source} has no column left to predict from.{notes} "
            f"Name one with {option('features')}."
        )
    return kinds, left_out


def _check_categories(table: Table, categories: dict[int, list[str]]) -> None:
    for column, found in categories.items():
        if not 0 < len(found) <= 10 * MAX_CATEGORIES:
            raise InputError(
                f"{quoted(table.names[column])} has {len(found):,} different words. A column may "
                f"have from 1 to {10 * MAX_CATEGORIES:,}. Leave it out with {option('ignore')}."
            )
    if len(table) * sum(map(len, categories.values())) > MAX_CELLS // 4:
        raise InputError(
            f"The columns of words would become more than {MAX_CELLS // 4:,} numbers. "
            f"Leave one out with {option('ignore')}."
        )


def _times(table: Table, targets: Sequence[int]) -> tuple[str | None, NDArray[Any] | None]:
    """The first column of dates, if there is one, and each row's place in time."""
    for column, name in enumerate(table.names):
        if column in targets or kind_of(table, column) != "dates":
            continue
        if table.is_numeric(column):
            if all(map(_YEAR_LAST.fullmatch, table.texts(column))):
                raise InputError(
                    f"{table.source}: cannot find the latest rows, because {quoted(name)} has "
                    f"dates such as {table.texts(column)[0]}. Write every date as 2024-01-31."
                )
            return name, table.numbers([column])[:, 0]
        cells = table.texts(column)
        if not any(map(has_day, cells)):
            continue
        orders = orders_in_time(cells)
        if len(orders) == 1:
            return name, np.argsort(orders[0])
        bad = next((row for row, cell in enumerate(cells) if not orders_in_time([cell])), None)
        problem = (
            f"{quoted(name)} does not show whether the day or the month comes first"
            if bad is None
            else f"row {table.row_numbers[bad]} has {quoted(cells[bad])} as its {quoted(name)}"
        )
        raise InputError(
            f"{table.source}: cannot find the latest rows, because {problem}. "
            "Write every date as 2024-01-31."
        )
    return None, None


def _without_gaps(columns: Columns, sources: Sequence[str], sampling: Sampling) -> Columns:
    """The rows that can be used. A target or a group is never made up, so those rows go."""
    if sampling.missing is None:
        return columns
    gaps = np.isnan(columns.inputs)
    kept = ~np.isnan(columns.outputs).any(axis=1)
    sparse: list[str] = []
    if sampling.missing == "drop":
        sparse = [*dict.fromkeys(compress(sources, 2 * gaps[kept].sum(axis=0) > kept.sum()))]
        kept &= ~gaps.any(axis=1)
    if columns.groups is not None:
        kept &= columns.groups != ""
    counts = gaps[kept].sum(axis=0).tolist()
    filled = dict(compress(zip(sources, counts, strict=True), counts))
    arrays = {name: getattr(columns, name) for name in ("inputs", "outputs", "groups", "times")}
    return replace(
        columns,
        facts=replace(columns.facts, filled=filled, dropped_rows=int((~kept).sum()), sparse=sparse),
        **{name: array[kept] for name, array in arrays.items() if array is not None},
    )


def _matrix(name: str, given: Any, sampling: Sampling) -> Floats64:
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
    refused = np.isinf(matrix) if sampling.missing else ~np.isfinite(matrix)
    if refused.any():
        row, column = np.argwhere(refused)[0]
        raise InputError(
            f"{name} has {str(array[row, column])[:40]!r} at row {row}, column {column} "
            "(from 0), which is not a finite number. Fill it in, or remove that row."
            + (f" {_offer()}" if np.isnan(matrix[row, column]) else "")
        )
    return np.asarray(matrix, np.float64)


def _number(cell: Any) -> float:
    """NaN for a missing value, and infinity for one that is no number."""
    try:
        return np.nan if cell is None else np.inf if isinstance(cell, complex) else float(cell)
    except (TypeError, ValueError, OverflowError):
        return np.inf


def _names(stem: str, given: Any, matrix: Floats64) -> tuple[str, ...]:
    """A data frame's own names if they all differ, or else numbered ones."""
    count = matrix.shape[1]
    names = tuple(map(str, getattr(given, "columns", ())))
    if len(set(names)) == count:
        return names
    return (stem,) if count == 1 else tuple(f"{stem}[{i}]" for i in range(count))
