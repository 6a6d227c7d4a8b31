"""Checks on a caller's arguments, and their names as that caller would write them."""

import math
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from numbers import Integral, Real
from typing import Any

from depthwidth.core.errors import InputError

_ON_COMMAND_LINE = ContextVar("on_command_line", default=False)
_IRREGULAR_FLAGS = {"categories": "--category", "features": "--feature"}


@contextmanager
def speaking_in_flags() -> Iterator[None]:
    """Inside this block, `option` writes flags in place of Python keywords."""
    token = _ON_COMMAND_LINE.set(True)
    try:
        yield
    finally:
        _ON_COMMAND_LINE.reset(token)


def option(name: str, value: object = None) -> str:
    """An argument, with an example value if one is given, as the caller would write it.

    `option("max_depth", 3)` is `max_depth=3` in Python and `--max-depth 3` on the command line.
    `option("box", {"x": "0:1"})` is `box={'x': '0:1'}` or `--box x=0:1`. A list repeats its flag,
    and a tuple is joined by commas.
    """
    if not _ON_COMMAND_LINE.get():
        return name if value is None else f"{name}={value!r}"
    flag = _IRREGULAR_FLAGS.get(name, f"--{name.replace('_', '-')}")
    if value is None or value is True:
        return flag
    if isinstance(value, Mapping):
        value = [f"{key}={entry}" for key, entry in value.items()]
    entries = value if isinstance(value, list) else [value]
    return " ".join(f"{flag} {_shell_word(entry)}" for entry in entries)


def _shell_word(value: object) -> str:
    word = ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
    return f'"{word}"' if set(word) & set(" *()[]<>") else word


def shown(value: object) -> str:
    """A caller's value, short enough for a message."""
    try:
        return reprlib.repr(value)
    except ValueError:  # Python refuses to print an integer of thousands of digits.
        return "huge"


def whole(name: str, value: object, least: int, most: int | None = None) -> int:
    """`value` as an int from `least` to `most`. 3.0 passes, and True does not."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, Integral) and not isinstance(value, bool):
        count = int(value)
        if least <= count and (most is None or count <= most):
            return count
    span = f"of at least {least}" if most is None else f"from {least} to {most:,}"
    raise InputError(f"{option(name)} is {shown(value)}. Give a whole number {span}.")


def number(name: str, value: object, wanted: str, accepts: Callable[[float], bool]) -> float:
    """`value` as a float that `accepts` allows. `wanted` says which, as "a number above 1"."""
    try:
        result = float(value) if isinstance(value, Real) and not isinstance(value, bool) else None
    except OverflowError:
        result = None
    if result is None or math.isnan(result) or not accepts(result):
        raise InputError(f"{option(name)} is {shown(value)}. Give {wanted}.")
    return result


def positive(name: str, value: object, example: float = 1e-6) -> float:
    """`value` as a finite float above zero."""
    wanted = f"a positive number, as {option(name, example)}"
    return number(name, value, wanted, lambda x: 0 < x < math.inf)


def check_eps(eps: object) -> float:
    return positive("eps", eps)


def one_of(name: str, value: object, *choices: str) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{option(name)} is {shown(value)}. Use one of {', '.join(choices)}.")
    return value


def listed(name: str, value: Any, most: int) -> list[Any]:
    """The entries of a sequence or an array, or a single value as a list of one."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(value, Iterable) or isinstance(value, str | bytes | Mapping):
        return [value]
    entries = list(islice(value, most + 1))
    if not 1 <= len(entries) <= most:
        raise InputError(f"{option(name)} takes from 1 to {most:,} values. Give that many.")
    return entries
