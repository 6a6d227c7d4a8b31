"""Numbers in cells: decimal points or commas, digit groups, and what a cell says of its style."""

import re
from collections.abc import Iterable

OTHER_MARK = {".": ",", ",": "."}
_MAX_LENGTH = 2000
_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "?", "."})
_LOOKALIKES = str.maketrans("−–\u00a0\u202f\u2009’０１２３４５６７８９．－", "--   '0123456789.-")
_BROKEN_VALUE = re.compile(
    r"#[A-Z/0]+[!?]|#{3,}$|[-+]?(?i:inf|infinity|∞)$|[-+−(<>~$€£ ]{0,3}\.?\d"
)


def _pattern(mark: str) -> re.Pattern[str]:
    groups = "|".join(rf"(?:[{sign}][0-9]{{3}})+" for sign in (OTHER_MARK[mark], " ", "'"))
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:{groups})"
    # "1." is a number, but "1," is a cell with its delimiter.
    tail = r"\.[0-9]*" if mark == "." else ",[0-9]+"
    return re.compile(rf"[-+]?(?:(?:{whole})(?:{tail})?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?")


_PATTERNS = {mark: _pattern(mark) for mark in OTHER_MARK}
_TO_PLAIN = {mark: str.maketrans(mark, ".", f"{other} '") for mark, other in OTHER_MARK.items()}


def plain(cell: str, mark: str) -> str | None:
    """The cell's number with a decimal point and no digit groups, if `mark` is its decimal mark."""
    text = cell.strip()
    if not text.isascii():
        text = text.translate(_LOOKALIKES)
    if len(text) > _MAX_LENGTH or not _PATTERNS[mark].fullmatch(text):
        return None
    return text.translate(_TO_PLAIN[mark])


def is_number(cell: str) -> bool:
    return any(plain(cell, mark) for mark in OTHER_MARK)


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING


def is_name(cell: str) -> bool:
    """Whether the cell reads as a name, and not as a number, however damaged: 5%, inf, #REF!."""
    return not (is_missing(cell) or is_number(cell) or _BROKEN_VALUE.match(cell.strip()))


def evident_mark(cell: str) -> str | None:
    """The only decimal mark under which the cell is a number. 12 and 1,234 show none."""
    marks = [mark for mark in OTHER_MARK if plain(cell, mark)]
    return marks[0] if len(marks) == 1 else None


def evident_marks(cells: Iterable[str]) -> set[str]:
    return {mark for cell in cells if (mark := evident_mark(cell))}


def is_ambiguous(cell: str) -> bool:
    """Whether the cell is a different number under each mark, as 1,234 is."""
    point, comma = plain(cell, "."), plain(cell, ",")
    return point is not None and comma is not None and point != comma
