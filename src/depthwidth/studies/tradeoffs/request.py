"""Checks on the accuracies, depths and time that a trade-off is asked for."""

import math
from collections.abc import Iterable
from itertools import islice
from numbers import Integral, Real

from depthwidth.compiler.request import MAX_NEURONS
from depthwidth.core.arguments import check_eps
from depthwidth.core.errors import InputError
from depthwidth.floors.request import check_depth

MAX_ACCURACIES = 16
MAX_DEPTHS = 100
NARROWING_SECONDS = 10.0


def read_accuracies(eps: object) -> tuple[float, ...]:
    """Each once, from the loosest to the tightest."""
    if eps is None:
        raise InputError("The accuracy is missing. Give the largest error allowed, as --eps 1e-6.")
    return tuple(sorted(set(map(check_eps, _listed("--eps", eps, MAX_ACCURACIES))), reverse=True))


def read_depths(depths: object) -> tuple[int, ...] | None:
    if depths is None:
        return None
    return tuple(sorted(set(map(check_depth, _listed("--depths", depths, MAX_DEPTHS)))))


def read_most_neurons(most: object) -> int:
    if most is None:
        return MAX_NEURONS
    if isinstance(most, bool) or not (isinstance(most, Integral) and 1 <= int(most) <= MAX_NEURONS):
        raise InputError(
            f"--max-neurons is {most!r}. Give a whole number from 1 to {MAX_NEURONS:,}."
        )
    return int(most)


def read_seconds(seconds: object, accuracies: int) -> float:
    """The time allowed, at each accuracy, for the search for narrower networks."""
    if seconds is None:
        return NARROWING_SECONDS if accuracies == 1 else 0.0
    if isinstance(seconds, bool) or not isinstance(seconds, Real) or math.isnan(seconds):
        seconds = -1.0
    if float(seconds) < 0:
        raise InputError("--narrow-seconds must be a number, 0 or more. Give 0 to skip the search.")
    return float(seconds)


def _listed(flag: str, given: object, most: int) -> list[object]:
    several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    if not several or getattr(given, "ndim", 1) == 0:
        return [given]
    assert isinstance(given, Iterable)
    values = list(islice(given, most + 1))
    if not 1 <= len(values) <= most:
        raise InputError(f"{flag} takes from 1 to {most} values. Give a list of that length.")
    return values
