"""Printing proven figures: rounding to a few digits must never strengthen a claim."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal


def rounded_up(value: float, digits: int = 3) -> str:
    """An upper bound as text that is still an upper bound."""
    return _rounded(value, digits, ROUND_CEILING)


def rounded_down(value: float, digits: int = 3) -> str:
    """A lower bound as text that is still a lower bound."""
    return _rounded(value, digits, ROUND_FLOOR)


def _rounded(value: float, digits: int, rounding: str) -> str:
    short = Context(prec=digits, rounding=rounding).plus(Decimal(value))
    return f"{float(short):.{digits}g}"
