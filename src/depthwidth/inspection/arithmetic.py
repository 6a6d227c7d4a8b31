"""The number types in which an error is enclosed: float64, a longer float, and exact rationals."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthwidth.core.errors import InputError
from depthwidth.core.rigor import Rational, rational
from depthwidth.inspection.regions.integers import Integers, nearest_floats
from depthwidth.network import FloatArray

Array = NDArray[Any]

TINY = 2.0**-1000
"""More than all the underflow in any one step."""
MARGIN = 1 + 2.0**-30
"""Covers the roundings in computing a bound from terms that are not negative."""


@dataclass(frozen=True)
class Arithmetic:
    """Each operation errs by at most `unit` times its result, and by underflow."""

    dtype: Any
    unit: Any
    cost: int
    """The work of one cell, where one in float64 counts 1."""

    @property
    def is_exact(self) -> bool:
        return self.dtype is object

    def divide(self, numerators: Integers, denominators: Integers) -> Array:
        if self.is_exact:
            return np.asarray(np.frompyfunc(Rational, 2, 1)(numerators, denominators))
        leading = nearest_floats(numerators, denominators)
        if self.dtype is np.float64:
            return leading
        rest = np.frompyfunc(_rest, 3, 1)(numerators, denominators, leading)
        return np.asarray(leading.astype(self.dtype) + np.asarray(rest, dtype=self.dtype))

    def nearest(self, value: Rational) -> tuple[Any, Any]:
        """A number of this type, and a bound on its distance from `value`."""
        if self.is_exact:
            return value, Rational(0)
        numerator, denominator = int(value.p), int(value.q)
        try:
            leading = numerator / denominator
        except OverflowError:
            raise InputError(
                "A coefficient of the formula passes the range of float64. Rescale the formula."
            ) from None
        if rational(leading) == value:
            return self.dtype(leading), self.dtype(0)
        number = self.dtype(leading)
        if self.dtype is not np.float64:
            number += _rest(numerator, denominator, leading)
        return number, self.up(self.unit * abs(number))

    def number(self, value: float) -> Any:
        return rational(value) if self.is_exact else self.dtype(value)

    def up(self, bound: Any) -> Any:
        """A sum of products that are not negative, raised past its own rounding."""
        return bound if self.is_exact else bound * MARGIN + TINY

    def outward(self, middle: Any, shift: Any, direction: int) -> Any:
        """A number beyond middle + shift, above it for direction 1 and below it for −1."""
        total = middle + shift
        return total if self.is_exact else total + direction * self.up(4 * self.unit * abs(total))

    def floats(self, numbers: Array) -> FloatArray:
        """The nearest float64s."""
        if self.is_exact:
            parts = np.frompyfunc(lambda value: (int(value.p), int(value.q)), 1, 2)(numbers)
            return nearest_floats(*parts)
        return numbers.astype(np.float64, copy=False)


def _rest(numerator: int, denominator: int, leading: float) -> float:
    top, bottom = leading.as_integer_ratio()
    return (numerator * bottom - top * denominator) / (denominator * bottom)


def _extended() -> Arithmetic | None:
    """The platform's long double, if it is an IEEE format with more digits than float64."""
    info = np.finfo(np.longdouble)
    if info.nmant not in (63, 112) or np.longdouble(1) + info.eps == 1:
        return None
    # `divide` keeps two float64s of a quotient, which is some 106 bits.
    return Arithmetic(np.longdouble, max(float(info.eps), 2.0**-100), 2)


FLOAT64 = Arithmetic(np.float64, 2.0**-53, 1)
EXTENDED = _extended()
EXACT = Arithmetic(object, Rational(0), 100)
