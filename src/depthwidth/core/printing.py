"""Printing proven figures: rounding to a few digits must never strengthen a claim."""

import sys
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal


def rounded_up(value: float, digits: int = 3) -> str:
    """An upper bound as text that is still an upper bound."""
    return _rounded(value, digits, ROUND_CEILING)


def rounded_down(value: float, digits: int = 3) -> str:
    """A lower bound as text that is still a lower bound."""
    return _rounded(value, digits, ROUND_FLOOR)


def _rounded(value: float, digits: int, rounding: str) -> str:
    short = Context(prec=digits, rounding=rounding).plus(Decimal(value))
    # A subnormal float may not hold even these few digits.
    if short.is_finite() and 0 < abs(short) < sys.float_info.min:
        return f"{short:e}"
    # At the ends of the float range, the way back through a float would move the figure.
    if short.is_finite() and short and not 1e-300 < abs(short) < 1e300:
        return f"{short:e}"
    return f"{float(short):.{digits}g}"
