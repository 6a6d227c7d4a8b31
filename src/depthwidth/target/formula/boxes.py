"""Reading the range of an input, whose ends are constant formulas."""

import re
import sys
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.exact import number_text
from depthwidth.core.printing import shortened
from depthwidth.core.rigor import float_down, float_up
from depthwidth.target.box import Box, Ends
from depthwidth.target.formula.arrays import described, entries, shape_of
from depthwidth.target.formula.builder import GraphBuilder, Scalar
from depthwidth.target.formula.enclosure import Undefined, enclose
from depthwidth.target.formula.lowering import Names, lower
from depthwidth.target.formula.symbolic import is_symbolic, symbolic_text

_LARGEST = Fraction(sys.float_info.max)
_NOT_A_CONSTANT = "Give ends such as -1:1 or 0:2*pi."


def box_text(name: str, given: Any) -> str:
    """A range as "low:high", from that text or from a pair of ends."""
    if isinstance(given, str):
        return given.strip()
    if _is_sequence(given) and len(given) == 2:
        if all(_is_sequence(end) and len(end) == 2 for end in given):
            raise InputError(
                f"The box of {name} may be two ranges, or the lows and the highs. "
                'Write it as text, as "[low0, low1]:[high0, high1]".'
            )
        return ":".join(_end_text(name, end) for end in given)
    raise InputError(f'Cannot read the box of {name}. Give a pair, as (0, 1), or text, as "0:pi".')


def _is_sequence(given: object) -> bool:
    return isinstance(given, list | tuple) or (isinstance(given, np.ndarray) and given.ndim > 0)


def _end_text(name: str, end: Any, nested: bool = False) -> str:
    if isinstance(end, str):
        return end.strip()
    if is_symbolic(end):
        return symbolic_text(end, ())
    if _is_sequence(end) and not nested:
        return f"[{', '.join(_end_text(name, item, nested=True) for item in end)}]"
    if (text := number_text(end)) is None:
        raise InputError(f"An end of the box of {name} is not a number. Give finite numbers.")
    return text


def read_box(
    name: str,
    scalar_names: Sequence[str],
    text: str,
    builder: GraphBuilder,
    constants: Names,
) -> Box:
    """The box of one variable. An end is a number, or a vector with one for each entry."""
    where = f"The box {name}={shortened(text)}"
    halves = _split_at_colon(text)
    if halves is None:
        raise InputError(f"{where} is not of the form LOW:HIGH. Write it as {name}=-1:1.")
    if re.search(r"∞|\b(inf|infinity|oo)\b", text, re.IGNORECASE):
        raise InputError(f"{where} is infinite. Give finite ends, as {name}=-10:10.")
    try:
        lows, highs = (_ends(builder, half, constants, len(scalar_names)) for half in halves)
    except InputError as error:
        raise InputError(f"In the box of {name}: {error}") from None
    outer, inner = [], []
    for (least, low), (high, greatest) in zip(lows, highs, strict=True):
        if least > greatest:
            swapped = ":".join(map(shortened, halves[::-1]))
            raise InputError(f"{where} is reversed. Put the lower end first, as {name}={swapped}.")
        if low >= high:
            raise InputError(
                f"{where} has no width. Widen it, or fix the value with {option('const')}."
            )
        outer.append((least, greatest))
        inner.append((low, high))
    return Box(tuple(scalar_names), tuple(outer), tuple(inner))


def _split_at_colon(text: str) -> tuple[str, str] | None:
    """The two sides of the only colon outside square brackets."""
    depth, colons = 0, []
    for match in re.finditer(r"[\[\]:]", text):
        depth += {"[": 1, "]": -1}.get(match.group(), 0)
        if match.group() == ":" and depth == 0:
            colons.append(match.start())
    if len(colons) != 1:
        return None
    low, high = text[: colons[0]].strip(), text[colons[0] + 1 :].strip()
    return (low, high) if low and high else None


def _ends(builder: GraphBuilder, text: str, constants: Names, count: int) -> list[Ends]:
    """For each entry, exact numbers just below and just above this end."""
    value = lower(builder, text, constants, cure=_NOT_A_CONSTANT)
    if shape_of(value) not in ((), (count,)):
        raise InputError(
            f"{shortened(text)} is {described(shape_of(value))}. "
            "Give one number, or one for each entry of the variable."
        )
    try:
        ends = list(map(_bracketing(builder, entries(value)), entries(value)))
        if any(max(-below, above) > _LARGEST for below, above in ends):
            raise OverflowError
    except OverflowError:
        raise InputError(f"{shortened(text)} overflows float64. Use a smaller box.") from None
    return ends if shape_of(value) else ends * count


def _bracketing(builder: GraphBuilder, values: list[Scalar]) -> Callable[[Scalar], Ends]:
    irrational = [value for value in values if value.terms]
    if not irrational:
        return lambda value: (value.constant, value.constant)
    formula = builder.finish(irrational, ())
    roots = dict(zip(map(id, irrational), formula.outputs, strict=True))

    def bracket(value: Scalar) -> Ends:
        if not value.terms:
            return value.constant, value.constant
        try:
            interval = enclose(formula, roots[id(value)], {})
        except Undefined:
            raise InputError(
                f"{value.label} is undefined or overflows. Give a finite number."
            ) from None
        return Fraction(float_down(interval.lo)), Fraction(float_up(interval.hi))

    return bracket
