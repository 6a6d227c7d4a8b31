"""The shapes of a sweep: listed, on a grid of depths and widths, or at equal budgets."""

import bisect
import hashlib
from collections.abc import Mapping
from typing import Any

from depthwidth.core.errors import InputError
from depthwidth.training.recipe import count_parameters
from depthwidth.training.sweeps.options import (
    MAX_DEPTH,
    MAX_PARAMETERS,
    MAX_TRIALS,
    MAX_WIDTH,
    listed,
    whole,
)

Hidden = tuple[int, ...]

_DEFAULT_DEPTHS = (2, 3, 4)
_DEFAULT_WIDTHS = (16, 64)


def read_shapes(options: Mapping[str, Any], inputs: int, outputs: int) -> list[Hidden]:
    """Each shape once, in the order given."""
    shapes = [_shape(s) for s in listed("hidden", options["hidden"])] if "hidden" in options else []
    if not shapes or options.keys() & {"depths", "widths", "budgets"}:
        shapes += _grid(options, inputs, outputs)
    for hidden in shapes:
        parameters = count_parameters(inputs, hidden, outputs)
        if parameters > MAX_PARAMETERS:
            raise InputError(
                f"The shape {label(hidden)} has {parameters:,} parameters, past the limit of "
                f"{MAX_PARAMETERS:,}. Use narrower layers."
            )
    return list(dict.fromkeys(shapes))


def label(hidden: Hidden) -> str:
    """As --hidden takes it, but a long run of equal layers is counted."""
    if len(hidden) > 4 and len(set(hidden)) == 1:
        return f"{len(hidden)} layers of {hidden[0]}"
    return ",".join(map(str, hidden))


def stem(hidden: Hidden) -> str:
    """The shape as part of a file name."""
    name = "x".join(map(str, hidden))
    return (
        name if len(name) <= 80 else f"{name[:60]}-{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    )


def _shape(given: Any) -> Hidden:
    sizes = listed("A shape in hidden", given)
    if len(sizes) >= MAX_DEPTH:
        raise InputError(f"A shape has {len(sizes)} hidden layers. Use at most {MAX_DEPTH - 1}.")
    return tuple(whole("A hidden layer's size", size, 1, MAX_WIDTH) for size in sizes)


def _grid(options: Mapping[str, Any], inputs: int, outputs: int) -> list[Hidden]:
    depths = [
        whole("A depth, which counts the output layer,", depth, 2, MAX_DEPTH)
        for depth in listed("depths", options.get("depths", _DEFAULT_DEPTHS))
    ]
    widths: list[int] = []
    budgets: list[int] = []
    if "budgets" in options:
        given = listed("budgets", options["budgets"])
        budgets = [whole("A budget", budget, 1, MAX_PARAMETERS) for budget in given]
    if "widths" in options or not budgets:
        given = listed("widths", options.get("widths", _DEFAULT_WIDTHS))
        widths = [whole("A width", width, 1, MAX_WIDTH) for width in given]
    if len(depths) * (len(widths) + len(budgets)) > MAX_TRIALS:
        raise InputError(f"The grid has more than {MAX_TRIALS:,} shapes. Use a smaller one.")
    return [
        (width,) * (depth - 1)
        for depth in depths
        for width in (*widths, *(_widest(depth, budget, inputs, outputs) for budget in budgets))
    ]


def _widest(depth: int, budget: int, inputs: int, outputs: int) -> int:
    def parameters(width: int) -> int:
        return count_parameters(inputs, (width,) * (depth - 1), outputs)

    width = bisect.bisect_right(range(1, MAX_WIDTH + 1), budget, key=parameters)
    if width == 0:
        raise InputError(
            f"No network of depth {depth} has as few as {budget} parameters. "
            f"Give a budget of at least {parameters(1)}."
        )
    return width
