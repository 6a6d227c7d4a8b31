"""Figures and lists as text. Rounding to a few digits must never strengthen a claim."""

import sys
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction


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


def approximately(value: Fraction) -> str:
    """To six digits, even past the largest float."""
    if abs(value) <= sys.float_info.max:
        return f"{float(value):g}"
    return f"{Context(prec=6).divide(*value.as_integer_ratio()).normalize():g}"


def counted(count: int, noun: str) -> str:
    """A count with its noun: "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def shortened(text: str, most: int = 60) -> str:
    """`text` on one line, without its middle if it has more than `most` characters."""
    half = most // 2
    return " ".join((text if len(text) <= most else f"{text[:half]} ... {text[-half:]}").split())


def abridged(parts: Sequence[object], most: int = 8, separator: str = ", ") -> str:
    """The parts joined, without the middle ones if there are more than `most`."""
    kept = parts if len(parts) <= most else [*parts[: most - 2], "...", parts[-1]]
    return separator.join(shortened(str(part)) for part in kept)
