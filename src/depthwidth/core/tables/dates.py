"""Dates in cells: telling them from numbers and words, and putting them in order."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import NDArray

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DAY = (
    rf"\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d{{4}}[-/][01]\d|\d{{1,4}}[- ]{_MONTH}[- ,]+\d{{1,4}}"
    rf"|{_MONTH}[- ](?:\d\d?,? )?\d{{2,4}}"
)
_CLOCK = r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
_ZONE = (
    r"(?: ?(?:z|utc|gmt|[cew]es?t|[bcemp][sd]t|(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?))?"
)
_MOMENT = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{{0,6}},? )?(?P<day>{_DAY})?"
    rf"(?:(?:^|t|,? +){_CLOCK}{_ZONE})?"
)


def is_date(cell: str) -> bool:
    """Whether the cell is a date, a time of day, or both."""
    return bool(cell and _MOMENT.fullmatch(cell.lower()))


def has_day(cell: str) -> bool:
    match = _MOMENT.fullmatch(cell.lower())
    return bool(match and match["day"])


def orders_in_time(cells: Sequence[str]) -> list[NDArray[np.intp]]:
    """The positions of the cells from earliest to latest, for each way to read them all.

    01/02/2024 has two readings. There is none if some cell is not a date.
    """
    orders: list[NDArray[np.intp]] = []
    for day_first in (True, False):
        try:
            seconds = [_seconds(cell, day_first) for cell in cells]
        except (ValueError, OverflowError):
            continue
        order = np.argsort(seconds, kind="stable")
        if not any(np.array_equal(order, other) for other in orders):
            orders.append(order)
        steps = np.diff(seconds)
        # A reading that finds a log already sorted, either way, is the right one.
        if (steps >= 0).all() or (steps <= 0).all():
            return [order]
    return orders


def _seconds(cell: str, day_first: bool) -> float:
    match = _MOMENT.fullmatch(cell.lower())
    if not (match and match["day"]):
        raise ValueError(cell)
    parts = re.findall(r"\d+", match["day"])
    if name := re.search("[a-z]{3}", match["day"]):
        parts = parts if parts[1:] else ["1", *parts]
        year, day = parts if len(parts[0]) == 4 else parts[::-1]
        month = str(_MONTHS.index(name[0]) + 1)
    elif len(parts[0]) == 4:
        year, month, day = [*parts, "1"][:3]
    else:
        day, month, year = parts if day_first else (parts[1], parts[0], parts[2])
    century = 0 if len(year) > 2 else 1900 if int(year) > 68 else 2000
    hour = int(match["hour"] or 0)
    hour = hour % 12 + 12 * (match["half"] == "pm") if match["half"] else hour
    offset = 60 * int(match["hours"] or 0) + int(match["minutes"] or 0)
    clock = timedelta(
        hours=hour,
        minutes=int(match["minute"] or 0) + (offset if match["sign"] == "-" else -offset),
        seconds=float((match["second"] or "0").replace(",", ".")),
    )
    return (
        datetime(century + int(year), int(month), int(day)) - datetime.min + clock
    ).total_seconds()
