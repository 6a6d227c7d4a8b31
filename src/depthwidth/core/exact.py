"""Reading a number exactly, as a fraction: "0.1" and the float 0.1 are both one tenth."""

import re
from decimal import Decimal
from fractions import Fraction
from numbers import Rational

import numpy as np

from depthwidth.core.errors import InputError
from depthwidth.core.printing import shortened

MAX_NUMBER_BITS = 8192
"""Of a numerator or denominator, as written or as computed."""
_MAX_DIGITS = MAX_NUMBER_BITS * 3 // 10
_DECIMAL = re.compile(r"([-+]?)(?=\.?[0-9])([0-9]*)(?:\.([0-9]*))?(?:[eE]([-+]?[0-9]+))?")


def exact_number(given: object) -> Fraction | None:
    """The value of a number, or of text such as "-1.5e-3" or "1/3". None for anything else.

    A number of thousands of digits is refused before it is computed.
    """
    text = given.replace("−", "-") if isinstance(given, str) else number_text(given)
    top, slash, bottom = (text or "").partition("/")
    value = _decimal(top)
    if value is None or not slash:
        return value
    divisor = _decimal(bottom)
    return value / divisor if divisor else None


def _decimal(text: str) -> Fraction | None:
    if (match := _DECIMAL.fullmatch(text.strip())) is None:
        return None
    sign, whole, decimals, exponent = match.groups("")
    if len(match[0]) <= _MAX_DIGITS:
        shift = int(exponent or 0) - len(decimals)
        if abs(shift) + len(whole) <= _MAX_DIGITS:
            digits = int(sign + whole + decimals)
            return Fraction(digits * 10**shift) if shift >= 0 else Fraction(digits, 10**-shift)
    raise InputError(
        f"{shortened(text)} is not a number within the limit of {_MAX_DIGITS:,} digits. "
        "Use a number of ordinary size."
    )


def number_text(value: object) -> str | None:
    """A number as exact text, or None for anything else. A float means its shortest decimal."""
    if isinstance(value, float):
        return float.__repr__(value)
    if isinstance(value, np.floating | Decimal):
        return str(value)
    if not isinstance(value, Rational):
        return None
    exact = Fraction(int(value.numerator), int(value.denominator))
    if max(abs(exact.numerator), exact.denominator).bit_length() > MAX_NUMBER_BITS:
        raise InputError(
            f"A number is past the limit of {MAX_NUMBER_BITS} bits. Use one of ordinary size."
        )
    return str(exact)
