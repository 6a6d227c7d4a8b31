"""What a column holds: numbers, words, dates or identifiers."""

import re
from collections.abc import Sequence
from typing import Literal

from depthwidth.core.tables.dates import is_date
from depthwidth.core.tables.names import without_unit
from depthwidth.core.tables.numerals import is_missing, is_number, plain
from depthwidth.core.tables.table import Table

Kind = Literal["numbers", "words", "dates", "identifiers", "empty"]

MAX_CATEGORIES = 100
_SAMPLE = 1000
_FEWEST_READINGS = 5
_EARLIEST_DATE = 1800
# The years 2000 to 2050, as a spreadsheet's days, and as Unix seconds and milliseconds.
_CLOCKS = ((36_526, 54_789), (9.46e8, 2.53e9), (9.46e11, 2.53e12))
# A number with a unit or a symbol, as 12 kg, $3 or 1.5D-03, is a fault to report, and not a word.
_QUANTITY = re.compile(
    r"(?:(?:USD|EUR|GBP|CHF) )?[-+−<>~≈≤≥$€£( ]{0,3}\.?\d[\d.,' ]*"
    r"(?:(?:[eEdD]|[x×*·] ?10\^?)[-+−]?\d+)?"
    r"(?:[^\d]{1,12}\d?|(?<= )[^\d\s]\S{0,11})?"
)
_ID_NAME = re.compile(r"(?:.* )?(?:id|uuid|guid|identifier)")
_COUNTER_NAME = re.compile(
    r"(?:(?:run|row|sample|case|record|serial|experiment|obs|observation|trial|batch|lot) ?)?"
    r"(?:|no\.?|nr\.?|number|index|idx|#)|unnamed: 0"
)
_BATCH_NAME = re.compile(r"(?:batch|lot|campaign)(?: ?(?:id|no\.?|nr\.?|number|code|#))?")
_STAMP_NAME = re.compile(r"(?:.* )?(?:date[ /]?time|time ?stamp)(?: (?:utc|local|m?s))?")
_DATE_NAME = re.compile(r"(?!.*\b(?:to|since|until|above|below)\b)(?:.* )?(?:date|datum)")


def kind_of(table: Table, column: int) -> Kind:
    """The kind of most of the column's cells. Its name decides whether numbers are only labels."""
    cells = [cell for cell in table.texts(column) if not is_missing(cell)]
    if not cells:
        return "empty"
    sample = cells[:: -(-len(cells) // _SAMPLE)]
    numbers = [cell for cell in sample if is_number(cell)]
    is_numeric = 2 * len(numbers) >= len(sample)
    name = _in_words(table.names[column])
    if 2 * sum(not is_number(cell) and is_date(cell) for cell in sample) > len(sample):
        return "dates"
    if _is_named_as_dates(without_unit(name), sample):
        return "dates"
    if name == "time" and not table.units[column] and _is_a_clock(numbers):
        return "dates"
    counts = all(re.fullmatch(r"\d+(?:[.,]0)?", cell) for cell in sample)
    if _ID_NAME.fullmatch(name) and (counts or not is_numeric):
        return "identifiers"
    if counts and _COUNTER_NAME.fullmatch(name) and len(set(cells)) == len(cells):
        return "identifiers"
    are_codes = not is_numeric and all(re.search(r"\d", cell) for cell in sample)
    if names_batches(name) and not table.units[column] and (counts or are_codes):
        return "identifiers"
    # A sensor that mostly logs "Bad Input" still gives numbers, and each is not a category.
    readings = len(set(numbers))
    if is_numeric or (readings >= _FEWEST_READINGS and 2 * readings > len(set(sample))):
        return "numbers"
    if 2 * sum(is_number(c) or bool(_QUANTITY.fullmatch(c)) for c in sample) > len(sample):
        return "numbers"
    distinct = len(set(cells))
    return "identifiers" if distinct > min(MAX_CATEGORIES, max(2, len(cells) // 2)) else "words"


def names_batches(name: str) -> bool:
    """Whether a column of this name says which batch each row is from."""
    return bool(_BATCH_NAME.fullmatch(_in_words(name)))


def _in_words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=I[dD]$|No$|[A-Z][a-z]{2})|[-_\s]+", " ", name).lower()


def _values(cells: Sequence[str]) -> list[float]:
    return [float(text) for cell in cells if (text := plain(cell, ".") or plain(cell, ","))]


def _is_a_clock(cells: Sequence[str]) -> bool:
    values = _values(cells)
    return bool(values) and any(a <= min(values) and max(values) <= b for a, b in _CLOCKS)


def _is_named_as_dates(name: str, cells: Sequence[str]) -> bool:
    """Whether the name says dates and the cells allow it, as 45292 does, and 2.5 or "yes" not."""
    if _STAMP_NAME.fullmatch(name):
        return True
    values = _values(cells)
    has_digits = any(re.search(r"\d", cell) for cell in cells)
    is_late = not values or max(values) >= _EARLIEST_DATE
    return bool(_DATE_NAME.fullmatch(name)) and has_digits and is_late
