"""What a column holds: numbers, words, dates or identifiers."""

import re
from typing import Literal

from depthwidth.core.tables.dates import is_date
from depthwidth.core.tables.numerals import is_missing, is_number
from depthwidth.core.tables.table import Table

Kind = Literal["numbers", "words", "dates", "identifiers", "empty"]

MAX_CATEGORIES = 100
_SAMPLE = 1000
# A number with a unit or a symbol, as 12 kg or $3, is a fault to report, and not a word.
_QUANTITY = re.compile(r"[-+−<>~≈≤≥$€£( ]{0,3}\.?\d[\d.,' ]*(?:[eE][-+]?\d+)?(?:[^\d]{1,12}\d?)?")
_ID_NAME = re.compile(r"(?:.* )?(?:id|uuid|guid|identifier)")
_COUNTER_NAME = re.compile(
    r"(?:(?:run|row|sample|case|record|serial|experiment|obs|observation|trial|batch|lot) ?)?"
    r"(?:|no\.?|nr\.?|number|index|idx|#)|unnamed: 0"
)
_DATE_NAME = re.compile(r"(?:.* )?(?:date|datum|datetime|timestamp|time stamp)")


def kind_of(table: Table, column: int) -> Kind:
    """The kind of most of the column's cells. Its name decides whether numbers are only labels."""
    cells = [cell for cell in table.texts(column) if not is_missing(cell)]
    if not cells:
        return "empty"
    sample = cells[:: -(-len(cells) // _SAMPLE)]
    numbers = sum(map(is_number, sample))
    name = re.sub(r"(?<=[a-z])(?=I[dD]$|[A-Z][a-z]{2})|[-_\s]+", " ", table.names[column]).lower()
    if 2 * sum(not is_number(cell) and is_date(cell) for cell in sample) > len(sample):
        return "dates"
    if _DATE_NAME.fullmatch(name):
        return "dates"
    counts = all(re.fullmatch(r"\d+(?:[.,]0)?", cell) for cell in sample)
    if _ID_NAME.fullmatch(name) and (counts or 2 * numbers < len(sample)):
        return "identifiers"
    if counts and _COUNTER_NAME.fullmatch(name) and len(set(cells)) == len(cells):
        return "identifiers"
    if 2 * numbers >= len(sample):
        return "numbers"
    if 2 * sum(is_number(c) or bool(_QUANTITY.fullmatch(c)) for c in sample) > len(sample):
        return "numbers"
    distinct = len(set(cells))
    return "identifiers" if distinct > min(MAX_CATEGORIES, max(2, len(cells) // 2)) else "words"
