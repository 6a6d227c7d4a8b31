"""The tolerances that a trade-off compares, and the one number that orders them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from depthwidth.core.arguments import listed, option
from depthwidth.core.errors import InputError
from depthwidth.core.tolerance import Tolerance, amount, share
from depthwidth.target import Target

MAX_ACCURACIES = 16


@dataclass(frozen=True)
class Accuracies:
    varied: str
    """The argument that has several values, or else the one that was given: eps or rtol."""
    tolerances: Mapping[float, Tolerance]
    """From the loosest on, by the value of that argument: the largest, if outputs differ."""


def read_accuracies(eps: Any, rtol: Any, target: Target) -> Accuracies:
    """A list is a series of accuracies here, so only names tell outputs apart."""
    series = {"eps": _series("eps", eps), "rtol": _series("rtol", rtol)}
    if min(map(len, series.values())) > 1:
        raise InputError(
            f"Both {option('eps')} and {option('rtol')} have several values. Give one of them a "
            "single value, and the other as many as you want to compare."
        )
    found = [target.tolerance(a, b) for a in series["eps"] for b in series["rtol"]]
    varied = "rtol" if len(series["eps"]) == 1 and found[0].is_relative else "eps"
    varied = "rtol" if len(series["rtol"]) > 1 else varied
    levels = {max(getattr(one, varied)): one for one in found}
    if 0 in levels:
        raise InputError(f"One of the values of {option(varied)} is 0. Give positive ones.")
    return Accuracies(varied, dict(sorted(levels.items(), reverse=True)))


def _series(keyword: str, given: Any) -> list[Any]:
    entries = listed(keyword, given, MAX_ACCURACIES)
    if given is None or isinstance(given, Mapping):
        return [given]
    if any(isinstance(one, str) and "=" in one for one in entries):
        return [entries]
    return list(map(amount if keyword == "eps" else share, entries))
