"""Reading the exact numbers and points that choose a slice."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fractions import Fraction

import numpy as np

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.exact import exact_number
from depthwidth.core.files import PathLike
from depthwidth.core.printing import shortened
from depthwidth.core.tables import read_matrix, read_table

_LARGEST = Fraction(10) ** 300
# A miss looks for the nearest spelling, which is slow. Past this, only exact names are tried.
_MOST_NAMES_TRIED = 100


def coordinate(given: object) -> Fraction | None:
    """A number that fits float64, or text such as -0.25 or 1/3. None for anything else."""
    value = exact_number(given)
    if value is not None and abs(value) > _LARGEST:
        raise InputError(
            f"{shortened(str(given))} is past the limit of 1e300. Use a smaller number."
        )
    return value


def read_points(through: object, names: Sequence[str]) -> list[tuple[Fraction, ...]]:
    """Two or three points. Each entry is a point, its text as "0,1/2,1", or a table of points."""
    inputs = len(names)
    entries = [through] if isinstance(through, str | os.PathLike) else through
    if not isinstance(entries, Iterable):
        raise InputError("Cannot read the points to go through. Give a list of two or three.")
    points = [point for entry in entries for point in _points_in(entry, names)]
    if len(points) not in (2, 3):
        raise InputError(
            f"{option('through')} needs two points for a segment or three for a plane, not "
            f"{len(points)}. Give each, as {option('through', [(0, 0, 0), (1, 1, 1)])}."
        )
    for point in points:
        if len(point) != inputs:
            raise InputError(
                f"A point of {option('through')} has {len(point)} coordinates, but the network "
                f"takes {inputs} inputs. Give one number for each input."
            )
    return points


def _points_in(entry: object, names: Sequence[str]) -> list[tuple[Fraction, ...]]:
    rows: Iterable[Iterable[object]]
    if isinstance(entry, str):
        entry = entry.strip()
    if isinstance(entry, os.PathLike) or (isinstance(entry, str) and _names_a_file(entry)):
        table = _by_name(entry, names) or read_matrix(entry)
        is_one_column = len(table) == len(names) > 1 and len(table[0]) == 1
        rows = [[row[0] for row in table]] if is_one_column else table
    elif isinstance(entry, str):
        rows = [re.split(r"\s*,\s*|\s+", entry.strip("()[] "))]
    else:
        rows = [list(entry) if isinstance(entry, list | tuple) else np.ravel(np.asarray(entry))]
    return [tuple(map(_coordinate, row)) for row in rows]


def _by_name(path: PathLike, names: Sequence[str]) -> list[tuple[str, ...]] | None:
    """The rows in the inputs' order, if the header names any input. It must then name them all."""
    table = read_table(path, expect=names)
    if not table.has_header or len(table.names) == 1:
        return None
    found = set()
    for name in names if len(names) <= _MOST_NAMES_TRIED else set(names) & set(table.names):
        with suppress(InputError):
            found.add(table.find(name))
    if not found:
        return None
    columns = [table.find(name) for name in names]
    if len(set(columns)) < len(columns):
        raise InputError(
            f"{table.source} has one column for two inputs. Give each its own, spelled exactly so."
        )
    return list(zip(*map(table.decimals, columns), strict=True))


def _names_a_file(text: str) -> bool:
    return exact_number(text) is None and (
        os.path.isfile(text) or re.search(r"\.[A-Za-z]{3}$", text) is not None
    )


def _coordinate(given: object) -> Fraction:
    if (value := coordinate(given)) is None:
        raise InputError(
            f"Cannot read {shortened(str(given))!r} in a point of {option('through')}. "
            "Give finite numbers with commas between, as 0,0.5,1/3, or a CSV file."
        )
    return value
