"""Reading numbers from a certificate, none of which is trusted."""

import sys
from collections.abc import Mapping
from typing import Any

from depthwidth.core.errors import CheckFailed


def number(source: Any, key: str, low: float, high: float) -> float:
    """The number stored under `key`, which must lie in [low, high]."""
    value = source.get(key) if isinstance(source, Mapping) else None
    return _bounded(value, key, low, high)


def numbers(source: Any, key: str, low: float, high: float, most: int) -> list[float]:
    """The list stored under `key`: at most `most` numbers, each in [low, high]."""
    values = source.get(key) if isinstance(source, Mapping) else None
    if not isinstance(values, list) or len(values) > most:
        raise CheckFailed(f"The certificate's {key!r} is not a list of at most {most} numbers.")
    return [_bounded(value, key, low, high) for value in values]


def _bounded(value: Any, key: str, low: float, high: float) -> float:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if not (is_number and low <= value <= min(high, sys.float_info.max)):
        raise CheckFailed(f"The certificate's {key!r} must hold numbers from {low:g} to {high:g}.")
    return float(value)
