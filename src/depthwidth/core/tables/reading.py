"""From a file's bytes to a table. Only blank rows, titles and a row of units are not data."""

import csv
import os
from array import array
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from depthwidth.core.arguments import option, shown
from depthwidth.core.errors import InputError
from depthwidth.core.files import PathLike, as_text, read_limited
from depthwidth.core.printing import counted
from depthwidth.core.tables.layout import (
    ONE_COLUMN,
    Layout,
    LineCells,
    find_layout,
    is_blank,
    records,
)
from depthwidth.core.tables.numerals import OTHER_MARK, evident_marks
from depthwidth.core.tables.table import Table, quoted

MAX_BYTES = 512 * 2**20
MAX_CELLS = 30_000_000
MAX_COLUMNS = 200_000
MAX_LINE_CHARACTERS = 8_000_000
_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 50_000
_FEWEST_SAMPLE_LINES = 6
_OTHER_FORMATS = {
    b"PK\x03\x04": "a workbook or archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"PAR1\x15": "a Parquet file",
    b"\x93NUMPY": "a NumPy file",
    b"\x1f\x8b": "compressed",
}


def read_table(path: PathLike, *, decimal: str | None = None, expect: Sequence[str] = ()) -> Table:
    """Read delimited text. The encoding, delimiter, header and decimal mark are detected.

    `decimal` settles numbers such as 1,234. `expect` names columns that the header should hold,
    which tells it from titles and from bad rows. An expected name such as "fuel=gas" becomes a
    column of 0 and 1, if there is a column "fuel".
    """
    if decimal is not None and decimal not in OTHER_MARK:
        raise InputError(f"{option('decimal')} is {shown(decimal)}. Give '.' or ','.")
    source = os.fspath(path)
    lines = _lines(source, read_limited(path, MAX_BYTES))
    head = _first_lines(lines)
    try:
        layout = find_layout(head, expect, decimal)
    except csv.Error as error:
        raise _unreadable(source, error) from None
    if not layout.width:
        where = f" in its first {len(head):,} lines" if next(lines, None) else ""
        raise InputError(f"{source} has no rows of data{where}. Start it with a header or numbers.")
    if layout.width > MAX_COLUMNS:
        raise InputError(f"{source} is past the limit of {MAX_COLUMNS:,} columns. Use fewer.")
    cells, row_numbers = _body(source, chain(head[layout.body_start :], lines), layout)
    if not row_numbers:
        raise InputError(f"{source} has no rows of data. Add a row of numbers for each point.")
    header = layout.header or [""] * layout.width
    columns = {place: cells[place :: layout.width] for place in range(layout.width)}
    kept = [place for place in columns if header[place] or any(map(str.strip, columns[place]))]
    if not kept:
        raise InputError(f"{source} has only empty cells. Add a row of numbers for each point.")
    if layout.header is None:
        # With nothing to name them, a gap between columns would shift the later ones.
        kept = list(range(kept[0], kept[-1] + 1))
    units = dict(enumerate(layout.units))
    table = Table(
        source=source,
        names=tuple(header[place] or f"column {place + 1}" for place in kept),
        units=tuple(units.get(place, "") for place in kept),
        has_header=layout.header is not None,
        has_index=layout.header is not None and len(kept) > 1 and not header[kept[0]],
        titles=layout.titles,
        row_numbers=row_numbers,
        delimiter=layout.delimiter,
        _columns=tuple(columns[place] for place in kept),
        _decimal=decimal,
        _evident_marks=frozenset(
            evident_marks(
                cell
                for row in layout.sample
                for place, cell in enumerate(row)
                if place in layout.numeric
            )
        ),
    )
    return table.with_indicators(expect)


def read_matrix(path: PathLike) -> list[tuple[str, ...]]:
    """A table of numbers as rows of exact decimals, without its header and row labels."""
    table = read_table(path)
    if table.delimiter == ONE_COLUMN and table.has_header and all("," in c for c in table.texts(0)):
        raise InputError(
            f"{table.source} may hold two columns under a title, or one column with decimal "
            "commas. Remove the title, or write the numbers with decimal points."
        )
    columns = [table.decimals(column) for column in range(table.has_index, len(table.names))]
    rows = list(zip(*columns, strict=True))
    counts_up = len(columns) > 2 and rows[0] == tuple(map(str, range(len(columns))))
    if counts_up and not table.has_header and rows[1:] and all("." in cell for cell in rows[1]):
        raise InputError(
            f"{table.source}, row {table.row_numbers[0]}: 0, 1, 2, ... may be a header or a row of "
            "the matrix. Remove a header; write a row as 0.0, 1.0, 2.0."
        )
    return rows


def _lines(source: str, data: bytes) -> Iterator[str]:
    for signature, kind in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise InputError(f"{source} is {kind}, not text. Save it as CSV.")
    stream = as_text(data)
    while line := stream.readline(MAX_LINE_CHARACTERS + 1):
        if "\0" in line:
            raise InputError(f"{source} is not a text file, or is damaged. Save it as CSV.")
        if len(line) > MAX_LINE_CHARACTERS:
            raise InputError(
                f"{source} has a line past the limit of {MAX_LINE_CHARACTERS:,} characters. "
                "Put each row on its own line."
            )
        yield line


def _first_lines(lines: Iterator[str]) -> list[str]:
    """Enough lines to find the layout from, and few enough that trying each delimiter is cheap."""
    head = []
    filled = characters = 0
    for line in islice(lines, 50 * _SAMPLE_LINES):
        head.append(line)
        characters += len(line)
        filled += bool(line.strip(" \t\r\n,;"))
        if filled >= (_FEWEST_SAMPLE_LINES if characters > _SAMPLE_CHARACTERS else _SAMPLE_LINES):
            break
    return head


def _body(source: str, lines: Iterator[str], layout: Layout) -> tuple[list[str], Sequence[int]]:
    """All the cells in one flat list, since a list for each row would cost twice the memory."""
    cells: list[str] = []
    row_numbers = array("q")
    width, number = layout.width, layout.body_start
    try:
        for row in records(lines, layout.delimiter, strict=True):
            number += 1
            if not row or (is_blank(row) and not (width == 1 and row == [""])):
                continue
            cells += row if len(row) == width else _fitted(source, number, row, layout)
            row_numbers.append(number)
            if len(cells) > MAX_CELLS:
                raise InputError(f"{source} is past the limit of {MAX_CELLS:,} cells. Split it.")
    except csv.Error as error:
        raise _unreadable(f"{source}, row {number + 1}", error) from None
    return cells, row_numbers


def _fitted(source: str, number: int, row: LineCells, layout: Layout) -> LineCells:
    """A row may end in extra empty cells, or leave out a closing comment."""
    width = layout.width
    if len(row) > width and is_blank(row[width:]):
        return row[:width]
    if len(row) < width and len(row) > max(layout.numeric, default=0):
        return row + [""] * (width - len(row))
    if len(row) < width:
        name = layout.header and layout.header[len(row)]
        cure = f"Fill in column {quoted(name) if name else len(row) + 1}, or delete the row."
    else:
        cure = "Quote a cell that holds the delimiter, and give each column a name."
    if layout.header is None and layout.delimiter == "," and {len(row), width} == {1, 2}:
        cure += " If the commas are decimal marks, put a name above the column."
    raise InputError(
        f"{source}, row {number} has {counted(len(row), 'cell')}, "
        f"but the table has {counted(width, 'column')}. {cure}"
    )


def _unreadable(place: str, error: csv.Error) -> InputError:
    return InputError(
        f"{place}: cannot split the cells ({error}). Close each quote at the end of its cell, "
        f"and keep cells under {csv.field_size_limit():,} characters."
    )
