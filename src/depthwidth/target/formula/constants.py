"""Named constants: from what a user gives, to a stored form, to exact values.

The stored form is the text of a constant formula, or an object with a "shape" and either "exact"
(decimals and ratios, separated by spaces) or "float64" (little-endian values in base64).
"""

import base64
import math
import os
import re
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from depthwidth.core.errors import InputError
from depthwidth.core.exact import exact_number, number_text
from depthwidth.core.printing import shortened
from depthwidth.target.formula.arrays import Value, array
from depthwidth.target.formula.builder import GraphBuilder, Scalar, number
from depthwidth.target.formula.limits import MAX_CONSTANT_ENTRIES
from depthwidth.target.formula.lowering import lower
from depthwidth.target.formula.symbolic import is_symbolic, symbolic_text

StoredConstant = str | dict[str, Any]

_REMEMBERED = 256
_NUMBER = re.compile(r"[-+0-9.eE/]+|pi")
_FILE_NAME = re.compile(r"[^\0]*\.(?!pi$)[A-Za-z]{2,4}")
_NOT_A_CONSTANT = "Give a number, a formula such as pi/2, or the path of a CSV file."


def store_constant(name: str, given: object, is_map: bool = False) -> StoredConstant:
    """The stored form of a number, an array, a constant formula, or a table's path.

    A table that `is_map` has axes in its first row and column, which are kept.
    """
    if isinstance(given, os.PathLike):
        return _store_table(name, os.fspath(given), is_map)
    if isinstance(given, str):
        text = given.strip()
        path = os.path.expanduser(text) if text.startswith("~/") else text
        if not _NUMBER.fullmatch(text) and (os.path.isfile(path) or _FILE_NAME.fullmatch(text)):
            return _store_table(name, path, is_map)
        return text
    if is_symbolic(given) and not getattr(given, "is_Matrix", False):
        return symbolic_text(given, ())
    return number_text(given) or _store_array(name, given)


def _store_table(name: str, path: str, is_map: bool) -> StoredConstant:
    from depthwidth.core.tables import read_matrix
    from depthwidth.core.tables.maps import read_map

    rows = read_map(path) if is_map else read_matrix(path)
    # One row or column is a vector, and one cell a number.
    shape = [size for size in (len(rows), len(rows[0])) if size > 1]
    _check_shape(name, shape)
    return {"shape": shape, "exact": " ".join(map(" ".join, rows))}


def _store_array(name: str, given: Any) -> StoredConstant:
    try:
        items = np.asarray(given, dtype=object if isinstance(given, list | tuple) else None)
    except (TypeError, ValueError, RuntimeError):
        items = np.asarray(None)
    shape = list(items.shape)
    _check_shape(name, shape)
    if items.dtype.kind == "f" and items.dtype.itemsize <= 8:
        return {"shape": shape, "float64": base64.b64encode(items.astype("<f8").tobytes()).decode()}
    texts = [number_text(item) or "" for item in items.ravel().tolist()]
    if not all(texts):
        raise InputError(
            f"The constant {name} is not made of real numbers. "
            "Give a number, a vector, a matrix with rows of equal length, or a CSV file."
        )
    return {"shape": shape, "exact": " ".join(texts)}


def constant_value(builder: GraphBuilder, name: str, stored: object) -> Value:
    """The value of a stored constant. It reads no file, and trusts nothing in `stored`."""
    builder.label = name
    try:
        if isinstance(stored, str):
            return lower(builder, stored, {}, cure=_NOT_A_CONSTANT)
        match stored:
            case {"shape": [*shape], "exact": str(text), **rest} if not rest:
                items = _exact_entries(builder, text, _check_shape(name, shape))
            case {"shape": [*shape], "float64": str(text), **rest} if not rest:
                items = _binary_entries(text, _check_shape(name, shape))
            case _:
                raise _damaged()
    except InputError as error:
        raise InputError(f"In the constant {name}: {error}") from None
    builder.spend(len(items))
    return array(items, tuple(shape))


def _exact_entries(builder: GraphBuilder, text: str, size: int) -> list[Scalar]:
    words = text.split(" ", size)
    if len(words) != size:
        raise _damaged()

    @lru_cache(_REMEMBERED)
    def entry(word: str) -> Scalar:
        if (value := exact_number(word)) is None:
            raise InputError(f"{shortened(word)} is not a number. Use finite numbers only.")
        return number(builder.bounded(value))

    return list(map(entry, words))


def _binary_entries(text: str, size: int) -> list[Scalar]:
    try:
        values = np.frombuffer(base64.b64decode(text, validate=True), "<f8").reshape(size)
    except ValueError:
        raise _damaged() from None
    if not np.isfinite(values).all():
        raise InputError("An entry is infinite or NaN. Use finite numbers only.")
    entry = lru_cache(_REMEMBERED)(lambda value: number(Fraction(*value.as_integer_ratio())))
    return list(map(entry, values.tolist()))


def _check_shape(name: str, shape: list[Any]) -> int:
    """The number of entries."""
    if len(shape) > 2 or any(type(size) is not int or size < 1 for size in shape):
        raise InputError(
            f"The constant {name} is empty or has more than two axes. "
            "Give a number, a vector or a matrix."
        )
    size: int = math.prod(shape)
    if size > MAX_CONSTANT_ENTRIES:
        raise InputError(
            f"The constant {name} is past the limit of {MAX_CONSTANT_ENTRIES:,} entries. "
            "Use a smaller one."
        )
    return size


def _damaged() -> InputError:
    return InputError("Its stored form is damaged. Make the file again.")
