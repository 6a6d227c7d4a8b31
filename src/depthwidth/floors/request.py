"""Checks on what a floor is asked for."""

import math
from collections.abc import Iterable

from depthwidth.core.arguments import one_of, whole
from depthwidth.core.errors import InputError

MAX_DEPTH = 1000
MAX_INPUTS = 20_000
MAX_PIECES_DIGITS = 1000


def check_norm(norm: object) -> str:
    return one_of("norm", str(norm).strip().lower(), "sup", "mse")


def check_hidden(hidden: object) -> tuple[int, ...]:
    given = hidden if isinstance(hidden, Iterable) else [hidden]
    sizes = tuple(whole("hidden", size, 1) for size in given)
    if len(sizes) >= MAX_DEPTH or sum(math.log10(size + 1) for size in sizes) > MAX_PIECES_DIGITS:
        raise InputError(
            f"That shape is past the limit of depth {MAX_DEPTH} or 1e{MAX_PIECES_DIGITS} pieces, "
            "where a floor is too small for a float. Ask about a smaller one."
        )
    return sizes


def check_depth(depth: object) -> int:
    if isinstance(depth, int) and depth == 1:
        raise InputError("The depth counts the output layer: give 2 for one hidden layer.")
    return whole("depth", depth, 2, MAX_DEPTH)
