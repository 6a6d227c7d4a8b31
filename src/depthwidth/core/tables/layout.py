"""Finding a table's delimiter and header from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from depthwidth.core.tables.names import divisions, without_unit
from depthwidth.core.tables.numerals import is_missing, is_name, is_number

ONE_COLUMN = "\x1f"
"""The delimiter of a file that has none."""
_DELIMITERS = ("\t", ";", "|", ",", " ")
_UNIT_SIGN = re.compile(r"^[\[(%°]|^\w{1,4}/\w{1,4}$")
_RATE = re.compile(r"[\[(]?(?:1 ?/ ?[^\d\s]|10\^)")

LineCells = list[str]


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header: LineCells | None
    body_start: int
    """How many lines come before the data."""
    width: int
    numeric: frozenset[int]
    """The columns that hold mostly numbers."""
    titles: tuple[str, ...]
    sample: list[LineCells]
    """The first rows of data."""
    units: LineCells
    """The row of units under the header, or an empty one."""


def records(lines: Iterable[str], delimiter: str, strict: bool = False) -> Iterator[LineCells]:
    if delimiter in (" ", ONE_COLUMN):
        lines = (line.strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def is_blank(row: LineCells) -> bool:
    return not "".join(row).strip()


def find_layout(lines: Sequence[str], expected: Sequence[str], decimal: str | None) -> Layout:
    """The likeliest layout. A row that holds all the `expected` names is taken as the header."""
    for line in lines[:1]:
        hint = line.strip('\r\n"')
        if len(hint) >= 5 and hint[:4].lower() == "sep=" and hint[4] in _DELIMITERS:
            layout = _layout(lines[1:], hint[4], expected)
            return replace(layout, body_start=layout.body_start + 1)
    single = _layout(lines, ONE_COLUMN, expected)
    candidates = [
        layout
        for delimiter in _DELIMITERS
        if any(delimiter in line for line in lines)
        and _is_plausible(layout := _layout(lines, delimiter, expected), single, decimal)
    ]
    if any(layout.numeric and layout.delimiter != " " for layout in candidates):
        # Spaces inside text cells, as in an address, must not outvote a true delimiter.
        candidates = [
            layout
            for layout in candidates
            if layout.delimiter != " " or len(layout.numeric) == layout.width
        ]
    return max(candidates, key=_merit, default=single)


def _is_plausible(layout: Layout, single: Layout, decimal: str | None) -> bool:
    if layout.width < 2:
        return False
    if layout.delimiter not in ", " or not single.numeric:
        return True
    # Each line, as 1,5 or 1 500, is a number as a whole too. Only a header can tell which is meant.
    if layout.header is not None and layout.sample and len(layout.header) == layout.width:
        return any(len(row) == layout.width for row in layout.sample)
    has_name = single.header is not None and any(title[0] != "#" for title in layout.titles)
    return not (has_name or decimal == layout.delimiter)


def _merit(layout: Layout) -> tuple[bool, bool, int]:
    """The right delimiter leaves numbers whole, and splits the header as it does the rows."""
    digits = sum(len(cell.strip()) for row in layout.sample for cell in row if is_number(cell))
    return bool(layout.numeric), layout.header is not None, digits


def _layout(lines: Sequence[str], delimiter: str, expected: Sequence[str]) -> Layout:
    rows: list[LineCells] = []
    ends: list[int] = []
    reader = records(lines, delimiter)
    for row in reader:
        if not is_blank(row):
            rows.append(row)
            ends.append(reader.line_num)  # type: ignore[attr-defined]
    numbers = [{column for column, cell in enumerate(row) if is_number(cell)} for row in rows]
    width, numeric = _typical_row(rows, numbers)
    header = _named_header(rows, numbers, expected)
    if header is None:
        header = _likely_header(rows, numbers, numeric, width)
        if header and _names_above_units(rows[header - 1], rows[header], numeric):
            header -= 1
    if header is not None:
        names, titles, start = _header_names(rows[header], delimiter), header, header + 1
    else:
        is_data = (_is_data(row, found, width) for row, found in zip(rows, numbers, strict=True))
        start = next((index for index, found in enumerate(is_data) if found), len(rows))
        names, titles = None, start
    units = rows[start] if names and rows[start + 1 :] and _is_units(rows[start], numeric) else []
    start += bool(units)
    return Layout(
        delimiter=delimiter,
        header=names,
        body_start=ends[start - 1] if start else 0,
        width=width if names is None else len(names),
        numeric=numeric,
        titles=tuple(" ".join(" ".join(row).split()) for row in rows[:titles]),
        sample=rows[start:],
        units=[_unit(cell) for cell in units],
    )


def _typical_row(rows: list[LineCells], numbers: list[set[int]]) -> tuple[int, frozenset[int]]:
    """The width and the numeric columns, judged from later rows, which are clear of titles."""
    typical = [index for index, found in enumerate(numbers) if found] or list(range(len(rows)))
    typical = typical[len(typical) // 2 :]
    later, overall = Counter(len(rows[index]) for index in typical), Counter(map(len, rows))
    width = max(later, key=lambda size: (later[size], overall[size], size), default=0)
    counts = Counter(column for index in typical for column in numbers[index] if column < width)
    return width, frozenset(column for column in counts if 2 * counts[column] >= len(typical))


def _header_names(row: LineCells, delimiter: str) -> LineCells:
    """NumPy writes its header as a comment: "# x y"."""
    names = [cell.strip().strip("\ufeff\u200b") for cell in row]
    if delimiter == " " and names[0] == "#" and len(names) > 1:
        return names[1:]
    return [names[0].removeprefix("# "), *names[1:]]


def _named_header(
    rows: list[LineCells], numbers: list[set[int]], expected: Sequence[str]
) -> int | None:
    wanted = {
        frozenset(map(without_unit, [name, *(column for column, _ in divisions(name))]))
        for name in expected
    }
    for index, row in enumerate(rows if wanted else ()):
        if len(numbers[index]) == len(row):
            break
        names = set(map(without_unit, _header_names(row, "")))
        if all(spellings & names for spellings in wanted):
            return index
    return None


def _likely_header(
    rows: list[LineCells], numbers: list[set[int]], numeric: frozenset[int], width: int
) -> int | None:
    """The last row of names above the first row of numbers."""
    if not numeric:
        return next((index for index, row in enumerate(rows) if len(row) >= width), None)
    first = next((index for index, found in enumerate(numbers) if numeric <= found), len(rows))
    candidates = []
    for index, row in enumerate(rows[:first]):
        named = {column for column, cell in enumerate(row) if is_name(cell)}
        if _is_counting_header(row):
            candidates.append((True, index))
        elif len(row) > max(numeric) and _names_most(named, numbers[index], numeric, row):
            candidates.append((not numbers[index], index))
    return max(candidates)[1] if candidates else None


def _names_most(
    named: set[int], numbers: set[int], numeric: frozenset[int], row: LineCells
) -> bool:
    has_index = not row[0].strip()
    columns = numeric - {0} if has_index else numeric
    return 2 * len(named & columns) > len(columns) and len(named) > len(numbers)


def _is_units(row: LineCells, numeric: frozenset[int]) -> bool:
    """Whether a row has only units, as kW, [1/s] or -, above the columns of numbers."""
    cells = [cell.strip() for column, cell in enumerate(row) if column in numeric]
    units = [cell for cell in cells if _unit(cell)]
    if not all(len(unit) <= 30 and (is_name(unit) or _RATE.match(unit)) for unit in units):
        return False
    if len(units) == 1 and (len(cells) == 1 or "1" in cells):
        # One word, alone or beside a number, may as well be a bad cell.
        return any(cell.startswith(("[", "(")) for cell in cells)
    # A row of dashes and nothing else holds no data, whatever was meant by it.
    return bool(units) or (len(cells) > 1 and {*cells} == {"-"} and not any(map(_unit, row)))


def _names_above_units(upper: LineCells, lower: LineCells, numeric: frozenset[int]) -> bool:
    """Whether two rows are a header and its units, rather than a title and a header."""
    named = len(upper) == len(lower) and all(map(is_name, upper[1:]))
    # An empty first name is that of the row labels.
    own = [cell.strip() for at, cell in enumerate(lower) if at in numeric and (at or cell)]
    unlike_names = any(not _unit(cell) or _UNIT_SIGN.search(cell) for cell in own)
    return named and unlike_names and _is_units(lower, numeric)


def _unit(cell: str) -> str:
    """A unit without its brackets, and "" for a quantity that has none."""
    unit = re.sub(r"^\[(.*)\]$|^\(([^()]*)\)$", r"\1\2", cell.strip()).strip()
    return "" if is_missing(unit) or unit in ("1", "–", "—") else unit


def _is_counting_header(row: LineCells) -> bool:
    """pandas names the columns of a bare array 0, 1, 2, after an empty name for its index."""
    return len(row) > 1 and row == ["", *map(str, range(len(row) - 1))]


def _is_data(row: LineCells, numbers: set[int], width: int) -> bool:
    """In a file without a header, whether a row is data, however bad, and not a title."""
    if row[0].startswith("#") and is_name(row[0]) and not (numbers and len(row) == width):
        return False
    filled = [cell for cell in row if cell.strip()]
    return len(filled) >= width or not all(map(is_name, filled))
