"""The shapes of a sweep: listed, on a grid of depths and widths, or at equal budgets."""

import bisect
import hashlib
from collections.abc import Mapping
from typing import Any

from depthwidth.core.arguments import listed, option, whole
from depthwidth.core.errors import InputError
from depthwidth.training.recipe import count_parameters
from depthwidth.training.sweeps.options import MAX_DEPTH, MAX_PARAMETERS, MAX_TRIALS, MAX_WIDTH

Hidden = tuple[int, ...]

_DEFAULT_DEPTHS = (2, 3, 4)
_DEFAULT_WIDTHS = (16, 64)


def read_shapes(options: Mapping[str, Any], inputs: int, outputs: int) -> list[Hidden]:
    """Each shape once, in the order given."""
    named = listed("hidden", options["hidden"], MAX_TRIALS) if "hidden" in options else []
    shapes = [_shape(sizes) for sizes in named]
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
    """The shape for a reader: "40,10", or "6 layers of 8"."""
    if len(hidden) > 4 and len(set(hidden)) == 1:
        return f"{len(hidden)} layers of {hidden[0]}"
    return ",".join(map(str, hidden))


def stem(hidden: Hidden) -> str:
    """The shape as part of a file name."""
    name = "x".join(map(str, hidden))
    return (
        name if len(name) <= 80 else f"{name[:60]}-{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    )


def _counts(name: str, given: Any, most: int) -> list[int]:
    return [whole(name, count, 1, most) for count in listed(name, given, MAX_TRIALS)]


def _shape(given: Any) -> Hidden:
    sizes = _counts("hidden", given, MAX_WIDTH)
    if len(sizes) >= MAX_DEPTH:
        raise InputError(f"A shape has {len(sizes)} hidden layers. Use at most {MAX_DEPTH - 1}.")
    return tuple(sizes)


def _grid(options: Mapping[str, Any], inputs: int, outputs: int) -> list[Hidden]:
    depths = _counts("depths", options.get("depths", _DEFAULT_DEPTHS), MAX_DEPTH)
    if 1 in depths:
        raise InputError(f"{option('depths')} has 1. Depth counts the output layer: start at 2.")
    budgets = _counts("budgets", options["budgets"], MAX_PARAMETERS) if "budgets" in options else []
    widths = []
    if "widths" in options or not budgets:
        widths = _counts("widths", options.get("widths", _DEFAULT_WIDTHS), MAX_WIDTH)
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
