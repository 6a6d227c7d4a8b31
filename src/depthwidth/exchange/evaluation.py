"""Running a network on the rows of a table."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.files import PathLike, sparing_inputs, write_atomically
from depthwidth.core.printing import counted
from depthwidth.core.tables import Table, format_csv, read_table
from depthwidth.core.tables.names import loose
from depthwidth.exchange.reading import read
from depthwidth.network import FloatArray, Network
from depthwidth.network.float_box import FloatBox, certified_box

_LISTED_ROWS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A network's outputs on a table. Rows are numbered as in the file, from 1."""

    table: Table
    columns: tuple[int, ...]
    """The table's column for each input."""
    by_name: bool
    """Whether those columns were found by name, and not taken in order."""
    points: FloatArray
    values: FloatArray
    output_names: tuple[str, ...]
    outside_rows: tuple[int, ...] | None
    """Where the certificate says nothing. None if the network has no proven box."""
    file: str | None

    def notes(self) -> list[str]:
        """What a reader of the values should be told."""
        notes = []
        if self.table.titles and not self.by_name:
            notes.append(
                f"Columns were taken in order, from row {self.table.row_numbers[0]} on. "
                "The lines above it were read as titles."
            )
        if self.outside_rows:
            verb = "lies" if len(self.outside_rows) == 1 else "lie"
            notes.append(
                f"{len(self.outside_rows)} of {len(self.table)} rows {verb} outside the proven "
                f"box, where the bound does not hold: {_listed(self.outside_rows)} of the file."
            )
        overflowed = _rows_where(self.table, ~np.isfinite(self.values))
        if overflowed:
            notes.append(f"The network overflows {self.values.dtype} on {_listed(overflowed)}.")
        return notes

    def to_csv(self) -> str:
        """The table's own columns, followed by the outputs."""
        inputs = dict(zip(self.columns, self.points.T.tolist(), strict=True))
        kept = [
            inputs[column] if column in inputs else _passed_through(self.table, column)
            for column in range(len(self.table.names))
        ]
        rows = zip(*kept, *self.values.T.tolist(), strict=True)
        return format_csv([*self.table.names, *self.output_names], rows)

    def summary(self) -> dict[str, Any]:
        return {
            "rows": len(self.table),
            "inputs": [self.table.names[column] for column in self.columns],
            "outputs": list(self.output_names),
            "values": np.where(np.isfinite(self.values), self.values, np.array(None)).tolist(),
            "outside": None if self.outside_rows is None else len(self.outside_rows),
            "outside_rows": None if self.outside_rows is None else list(self.outside_rows),
            "file": self.file,
        }

    def __str__(self) -> str:
        count = counted(len(self.table), "row")
        return f"Evaluated {count}" + (f" and wrote {self.file}." if self.file else ".")

    def __repr__(self) -> str:
        return " ".join([str(self), *self.notes()])


def evaluate(
    network: Network | PathLike,
    table: PathLike,
    *,
    output: PathLike | None = None,
    decimal: str | None = None,
) -> Evaluation:
    """Run a network on each row of a table, and write the result to `output` as CSV if given.

    Columns are matched to the inputs by name, or in order if either side has no names. `decimal`
    is the table's decimal mark, needed only where a number such as 1,234 is ambiguous.
    """
    with sparing_inputs(output):
        loaded = read(network).network
        box = certified_box(loaded)
        rows = read_table(table, decimal=decimal, expect=loaded.input_names)
    columns = input_columns(rows, loaded.inputs, loaded.input_names)
    points = rows.numbers(columns)
    with np.errstate(invalid="ignore"):
        values = loaded(points)
    result = Evaluation(
        table=rows,
        columns=columns,
        by_name=bool(loaded.input_names) and rows.has_header,
        points=points,
        values=values,
        output_names=_output_names(loaded, rows),
        outside_rows=None if box is None else _outside(box, rows, points),
        file=None if output is None else os.fspath(output),
    )
    if output is not None:
        write_atomically(output, result.to_csv())
    return result


def input_columns(table: Table, inputs: int, names: Sequence[str]) -> tuple[int, ...]:
    """The column for each input: by name, or in order if either side has no names."""
    if names and table.has_header:
        owners: dict[int, str] = {}
        for name in names:
            column = table.find(name)
            if column in owners:
                raise InputError(
                    f"{table.source} has one column for the inputs {owners[column]} and {name}. "
                    "Give each its own, spelled exactly so."
                )
            owners[column] = name
        return tuple(owners)
    columns = tuple(range(table.has_index, len(table.names)))
    if len(columns) != inputs:
        cure = "Keep one column for each input, in order"
        if names:
            cure += f", or add a header that names them, as {names[0]}"
        if inputs == 1 and len(columns) == 2 and table.delimiter == ",":
            cure += f". If the commas are decimal marks, pass {option('decimal', ',')}"
        raise InputError(
            f"{table.source} has {counted(len(columns), 'column')}, but the network "
            f"takes {counted(inputs, 'input')}. {cure}."
        )
    return columns


def _output_names(network: Network, table: Table) -> tuple[str, ...]:
    """Names that no column of the table has, since it may hold the true values."""
    names = network.output_names or tuple(
        f"f[{index}]" if network.outputs > 1 else "f" for index in range(network.outputs)
    )
    taken = set(map(loose, table.names))
    while any(loose(name) in taken for name in names):
        names = tuple(f"network_{name}" for name in names)
    return names


def _outside(box: FloatBox, table: Table, points: FloatArray) -> tuple[int, ...]:
    lows, highs = np.array(box).T
    return _rows_where(table, (points < lows) | (points > highs))


def _rows_where(table: Table, marked: Any) -> tuple[int, ...]:
    return tuple(table.row_numbers[row] for row in np.flatnonzero(marked.any(axis=1)).tolist())


def _passed_through(table: Table, column: int) -> list[str]:
    """Decimal commas become points, so that the output keeps to one style."""
    try:
        return table.decimals(column)
    except InputError:
        return table.texts(column)


def _listed(rows: Sequence[int]) -> str:
    more = f" and {len(rows) - _LISTED_ROWS} more" if len(rows) > _LISTED_ROWS else ""
    return f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:_LISTED_ROWS]))}{more}"
