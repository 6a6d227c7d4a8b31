"""Writing CSV in which text stays text when a spreadsheet opens it."""

import csv
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from types import SimpleNamespace

from depthwidth.core.files import PathLike, write_atomically

_FORMULA_START = re.compile(r"[\t\r]|\s*[-+=@]")
_NEGATIVE_NUMBER = re.compile(r"-(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


def format_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Comma-separated text. Floats keep every digit, and None is an empty cell."""
    # `writerow` returns what `write` does, which here is the line itself.
    # Python 3.11 quotes only the characters of the line ending, so write CRLF and trim it.
    writer = csv.writer(SimpleNamespace(write=str), lineterminator="\r\n")
    return "".join(
        writer.writerow([_as_text(cell) if isinstance(cell, str) else cell for cell in row])[:-2]
        + "\n"
        for row in chain([header], rows)
    )


def write_csv(path: PathLike, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_atomically(path, format_csv(header, rows))


def _as_text(cell: str) -> str:
    """An apostrophe stops a spreadsheet from running a cell as a formula."""
    if _FORMULA_START.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell):
        return "'" + cell
    return cell
