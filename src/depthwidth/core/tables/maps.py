"""Reading a map: a table of values with one axis in its first column and one in its first row."""

from dataclasses import replace

from depthwidth.core.errors import InputError
from depthwidth.core.files import PathLike
from depthwidth.core.tables.numerals import is_number
from depthwidth.core.tables.reading import read_table

_LAYOUT = (
    "Put the points of y in its first row, after one cell that is empty or a label, and the "
    "points of x in its first column."
)


def read_map(path: PathLike) -> list[tuple[str, ...]]:
    """The rows as exact decimals, axes included. A corner that is empty or a label becomes 0."""
    try:
        table = read_table(path)
    except InputError as error:
        # The usual cure, to fill in the last cell, would shift an axis that lacks its corner.
        fault, is_short, _ = str(error).partition(" Fill in column")
        raise (
            InputError(f"{fault} A map needs every cell. {_LAYOUT}") if is_short else error
        ) from None
    columns, rows = [table.texts(at) for at in range(len(table.names))], list(table.row_numbers)
    if table.has_header and all(map(is_number, table.names[1:])):
        header = ["", *table.names[1:]]
        columns = [[name, *cells] for name, cells in zip(header, columns, strict=True)]
        rows = [rows[0] - 1, *rows]
    if min(len(columns), len(rows)) < 3 or (table.has_header and is_number(columns[0][0])):
        raise InputError(f"{table.source} is not a map. {_LAYOUT}")
    if not is_number(columns[0][0]):
        columns[0][0] = "0"
    names = tuple(f"column {at + 1}" for at in range(len(columns)))
    whole = replace(table, names=names, row_numbers=rows, _columns=tuple(columns))
    return list(zip(*map(whole.decimals, range(len(columns))), strict=True))
