"""A table of text cells, whose columns become numbers on request."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.printing import abridged
from depthwidth.core.tables import numerals
from depthwidth.core.tables.names import divisions, loose, spelling, without_unit

_NOT_PLAIN = {mark: re.compile(rf"[^-+0-9eE {mark}]") for mark in numerals.OTHER_MARK}
_TOTAL = re.compile(r"\s*(grand |sub)?(totals?|sum|summe|gesamt|totale|totaal):?\s*", re.IGNORECASE)
_LISTED_NAMES = 12
_NEVER_LABELS = ("", "nan", "#n/a")


class MissingValue(InputError):
    """A cell that is needed is empty."""


def quoted(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:37] + "...")


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Make one with `read_table`."""

    source: str
    names: tuple[str, ...]
    """A column that the file does not name is "column 1", "column 2" and so on."""
    units: tuple[str, ...]
    """From a row of units under the header. A column that has none has ""."""
    has_header: bool
    has_index: bool
    """Whether the header leaves the first column unnamed, as pandas and R do for row labels."""
    titles: tuple[str, ...]
    """The lines above the header, which are not data."""
    row_numbers: Sequence[int]
    """For each row of data, its row in the file, from 1."""
    delimiter: str
    _columns: tuple[list[str], ...]
    _decimal: str | None
    """The decimal mark, if the caller gave one."""
    _evident_marks: frozenset[str]
    """The decimal marks that the first rows show, in any numeric column."""

    def __len__(self) -> int:
        return len(self.row_numbers)

    def find(self, name: str) -> int:
        """The column of this name, in any case or spacing, with or without a unit in brackets."""
        for key, columns in zip((name, loose(name), loose(name)), self._lookups, strict=True):
            found = columns.get(key, [])
            if len(found) > 1:
                raise InputError(
                    f"{self.source}: columns {found[0] + 1} and {found[1] + 1} both match "
                    f"{quoted(name)}. Rename one."
                )
            if found:
                return found[0]
        nearest = get_close_matches(loose(name)[:40], [loose(n)[:40] for n in self.names], n=1)
        guesses = [other for other in self.names if [loose(other)[:40]] == nearest]
        listed = abridged([quoted(other) for other in self.names], _LISTED_NAMES)
        raise InputError(
            f"{self.source} has no column {quoted(name)}. "
            + (f"The nearest is {quoted(guesses[0])}. " if guesses else "")
            + (f"Its columns are {listed}" if self.has_header else f"It has no header, so {listed}")
            + ". Add the column, or correct the name."
        )

    def texts(self, column: int) -> list[str]:
        return [cell.strip() for cell in self._columns[column]]

    def words(self, column: int, gaps: bool = False, known: Collection[str] = ()) -> list[str]:
        """A column of labels. A missing one is refused, or with `gaps` is "".

        "None", "Na" and the `known` words are labels, and so is "-" in a column that has "+".
        """
        cells = self._columns[column]
        labels = {cell: unicodedata.normalize("NFC", " ".join(cell.split())) for cell in set(cells)}
        meant = {"Na", *known, *(["-"] if "+" in labels.values() else [])}
        for cell, label in labels.items():
            if numerals.is_missing(label) and label.lower() != "none" and label not in meant:
                labels[cell] = ""
        words = [labels[cell] for cell in cells]
        if not gaps and "" in words:
            raise self._missing(words.index(""), column)
        return words

    def doubtful_words(self, column: int) -> list[str]:
        """What `words` takes for gaps, but may be labels, as NA may be North America."""
        labels = self.words(column, gaps=True)
        if all(map(numerals.is_number, set(labels) - {""})):
            return []
        gaps = {cell for cell, label in zip(self.texts(column), labels, strict=True) if not label}
        return sorted(cell for cell in gaps if cell.lower() not in _NEVER_LABELS)

    def with_indicators(self, names: Sequence[str]) -> "Table":
        """The table with a column of 0 and 1 for each name, as "fuel=gas", that words can give."""
        wanted: dict[int, dict[str, str]] = {}
        for name in names:
            if "=" in name and not any(loose(name) in lookup for lookup in self._lookups):
                for stem, word in divisions(name):
                    if loose(stem) in self._lookups[1]:
                        wanted.setdefault(self.find(stem), {})[word] = name
                        break
        table = self
        for column, known in wanted.items():
            # Two categories may differ only in case, as Co and CO do. Those must match exactly.
            alike = Counter(map(spelling, known))
            meant = {spelling(word): word for word in known if alike[spelling(word)] == 1}
            words = [meant.get(spelling(word), word) for word in self.words(column, known=known)]
            for row, word in enumerate(words):
                if word not in known:
                    raise InputError(
                        f"{self._place(row, column)}: {quoted(word)} is not a known category. "
                        f"Use one of {abridged([*map(quoted, known)])}."
                    )
            flags = [["01"[word == category] for word in words] for category in known]
            table = replace(
                table,
                names=(*table.names, *known.values()),
                units=table.units + ("",) * len(known),
                _columns=(*table._columns, *flags),
            )
        return table

    def is_numeric(self, column: int) -> bool:
        return all(map(numerals.is_number, self._columns[column]))

    def numbers(
        self, columns: Sequence[int] | None = None, gaps: bool = False
    ) -> NDArray[np.float64]:
        """These columns, or all, as finite numbers. Any other cell is refused by row and column.

        With `gaps`, a missing value is NaN.
        """
        chosen = range(len(self.names)) if columns is None else columns
        values = np.empty((len(self), len(chosen)))
        for place, column in enumerate(chosen):
            values[:, place] = self._read(column, gaps)[1]
        self._refuse_total_row(values)
        return values

    def decimals(self, column: int) -> list[str]:
        """A numeric column as exact text, with a decimal point and no digit groups."""
        return [cell.strip() for cell in self._read(column)[0]]

    @cached_property
    def _lookups(self) -> list[dict[str, list[int]]]:
        lookups: list[dict[str, list[int]]] = []
        for key_of in (str, loose, without_unit):
            lookups.append({})
            for column, name in enumerate(self.names):
                lookups[-1].setdefault(key_of(name), []).append(column)
        return lookups

    def _refuse_total_row(self, values: NDArray[np.float64]) -> None:
        if len(self) < 3 or not any(_TOTAL.fullmatch(cells[-1]) for cells in self._columns):
            return
        with np.errstate(all="ignore"):
            adds_up = np.isclose(np.nansum(values[:-1], axis=0), values[-1], rtol=1e-2).any()
        if adds_up:
            raise InputError(
                f"{self.source}, row {self.row_numbers[-1]} is the total of the rows above it. "
                "Delete it, or change its label if it is data."
            )

    def _read(self, column: int, gaps: bool = False) -> tuple[list[str], NDArray[np.float64]]:
        cells = self._columns[column]
        joined = "".join(cells)
        mark = self._decimal or self._decimal_mark(column, joined)
        if not _NOT_PLAIN[mark].search(joined):
            texts = cells if mark == "." else [cell.replace(",", ".") for cell in cells]
            try:
                values = np.fromiter(map(float, texts), np.float64, len(texts))
            except ValueError:
                pass
            else:
                if np.isfinite(values).all():
                    return texts, values
        texts = [
            "nan" if gaps and numerals.is_missing(cell) else self._checked(row, column, mark)
            for row, cell in enumerate(cells)
        ]
        return texts, np.fromiter(map(float, texts), np.float64, len(texts))

    def _decimal_mark(self, column: int, joined: str) -> str:
        """By the column's own cells, else by the other columns, else by the delimiter's custom."""
        if "." not in joined and "," not in joined:
            return "."
        cells = self._columns[column]
        customary = "," if self.delimiter == ";" else "."
        if numerals.OTHER_MARK[customary] not in joined and self._evident_marks <= {customary}:
            return customary
        if mark := next(filter(None, map(numerals.evident_mark, cells)), None):
            return mark
        if len(self._evident_marks) == 1:
            return min(self._evident_marks)
        for row, cell in enumerate(cells):
            if numerals.is_ambiguous(cell):
                readings = sorted({numerals.plain(cell, mark) or "" for mark in ".,"})
                raise InputError(
                    f"{self._place(row, column)}: {quoted(cell.strip())} may mean "
                    f"{' or '.join(readings)}. Save the table without thousands separators and "
                    f"with commas between cells, or, in eval and sweep, give {option('decimal')}."
                )
        return customary

    def _checked(self, row: int, column: int, mark: str) -> str:
        cell = self._columns[column][row].strip()
        text = numerals.plain(cell, mark)
        if text is not None and math.isfinite(float(text)):
            return text
        if text is not None:
            problem = f"{quoted(cell)} overflows float64. Use a smaller number."
        elif numerals.is_missing(cell):
            raise self._missing(row, column)
        elif numerals.is_number(cell):
            problem = (
                f"{quoted(cell)} does not use this column's decimal mark, {mark!r}. "
                "Use one mark throughout."
            )
        else:
            problem = (
                f"{quoted(cell)} is not a finite number. "
                "Write a plain number, with no unit or symbol, or delete the row."
            )
        raise InputError(f"{self._place(row, column)}: {problem}")

    def _missing(self, row: int, column: int) -> MissingValue:
        cell = self._columns[column][row].strip()
        return MissingValue(
            f"{self._place(row, column)}: the value is missing{f' ({cell})' if cell else ''}. "
            "Fill it in, or delete the row."
        )

    def _place(self, row: int, column: int) -> str:
        name = self.names[column]
        label = name if re.fullmatch("column [0-9]+", name) else f"column {quoted(name)}"
        return f"{self.source}, row {self.row_numbers[row]}, {label}"
