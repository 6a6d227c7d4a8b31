"""Checks on what a floor is asked for."""

import math
from collections.abc import Iterable
from numbers import Integral
from typing import Any

from depthwidth.core.errors import InputError

MAX_DEPTH = 1000
MAX_INPUTS = 20_000
MAX_PIECES_DIGITS = 1000


def _is_count(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def check_norm(norm: object) -> str:
    name = str(norm).strip().lower()
    if name not in ("sup", "mse"):
        raise InputError(
            f"Unknown norm {norm!r}. Use sup (the largest error) or mse (the mean squared error)."
        )
    return name


def check_hidden(hidden: object) -> tuple[int, ...]:
    sizes: list[Any] = list(hidden) if isinstance(hidden, Iterable) else [hidden]
    if not all(_is_count(size) and size > 0 for size in sizes):
        raise InputError(f"Cannot read hidden={hidden!r}. Give positive layer sizes, as [40, 10].")
    if len(sizes) >= MAX_DEPTH or sum(math.log10(size + 1) for size in sizes) > MAX_PIECES_DIGITS:
        raise InputError(
            f"That shape is past the limit of depth {MAX_DEPTH} or 1e{MAX_PIECES_DIGITS} pieces, "
            "where a floor is too small for a float. Ask about a smaller one."
        )
    return tuple(map(int, sizes))


def check_pieces(pieces: object) -> int:
    if isinstance(pieces, bool) or not (isinstance(pieces, Integral) and int(pieces) > 0):
        raise InputError(
            f"A function cannot have {pieces!r} pieces. Give a positive integer, as 64 or 10**9."
        )
    return int(pieces)


def check_depth(depth: object) -> int:
    if not (isinstance(depth, Integral) and 2 <= int(depth) <= MAX_DEPTH):
        raise InputError(
            f"The depth is {depth!r}, but it must be a whole number from 2 to {MAX_DEPTH}. "
            "It counts the output layer: give 2 for one hidden layer."
        )
    return int(depth)
