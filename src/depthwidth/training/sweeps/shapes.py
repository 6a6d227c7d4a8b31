"""The shapes of a sweep: listed, on a grid of depths and widths, or at equal budgets."""

import bisect
import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from depthwidth.core.arguments import listed, option, whole
from depthwidth.core.errors import InputError
from depthwidth.training.recipe import count_parameters
from depthwidth.training.sweeps.options import MAX_DEPTH, MAX_PARAMETERS, MAX_TRIALS, MAX_WIDTH

Hidden = tuple[int, ...]

# Two counts of parameters are taken as equal if they differ by at most this share.
EQUAL_SIZE = 0.1
_DEFAULT_DEPTHS = (2, 3, 4)
_WIDTHS_OF_VERSION_1 = (16, 64)
# Budgets as multiples of the first round one. A search can afford finer steps, and more of them.
_LADDER = (1, 4, 16)
_SEARCH_LADDER = tuple(2 ** (step / 2) for step in range(-4, 13))
_LARGEST_SEARCHED = 200_000


@dataclass(frozen=True)
class Grid:
    """Each shape once, in order, and for each budget of parameters the shapes made for it."""

    shapes: Sequence[Hidden]
    rungs: Mapping[int, Sequence[Hidden]]

    @property
    def budgets(self) -> tuple[int, ...]:
        return tuple(sorted(self.rungs))

    def peers(self, hidden: Hidden) -> list[Hidden]:
        """The shapes that were made for the same budget as this one."""
        return next((list(rung) for rung in self.rungs.values() if hidden in rung), [])


def read_grid(options: Mapping[str, Any], inputs: int, outputs: int, version: int) -> Grid:
    named = listed("hidden", options["hidden"], MAX_TRIALS) if "hidden" in options else []
    grid = Grid([], {})
    if not named or options.keys() & {"depths", "widths", "budgets"}:
        grid = _grid(options, _Sizes(inputs, outputs), version)
    shapes = list(dict.fromkeys([*map(_shape, named), *grid.shapes]))
    for hidden in shapes:
        parameters = count_parameters(inputs, hidden, outputs)
        if parameters > MAX_PARAMETERS:
            raise InputError(
                f"The shape {label(hidden)} has {parameters:,} parameters, past the limit of "
                f"{MAX_PARAMETERS:,}. Use narrower layers."
            )
    return Grid(shapes, grid.rungs)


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


@dataclass(frozen=True)
class _Sizes:
    inputs: int
    outputs: int

    def count(self, hidden: Hidden) -> int:
        return count_parameters(self.inputs, hidden, self.outputs)

    def widest(self, depth: int, budget: int) -> int:
        """The largest width of equal layers within the budget, or 0."""
        widths = range(1, MAX_WIDTH + 1)
        return bisect.bisect_right(widths, budget, key=lambda w: self.count((w,) * (depth - 1)))

    def nearest(self, depth: int, budget: int, most: float = math.inf) -> Hidden:
        """The most even layers that come within 3% of the budget, or else as near as any do."""
        width = max(1, self.widest(depth, budget))
        near = range(max(1, width - 2), width + 4)
        middles = [(width + 1,) * k + (width,) * (depth - 3 - k) for k in range(depth - 2)]
        shapes: list[Hidden] = [(first,) for first in near if depth == 2]
        shapes += [(first, *middle, last) for first, middle, last in product(near, middles, near)]

        def fault(hidden: Hidden) -> tuple[bool, float, int, float]:
            miss = abs(self.count(hidden) / budget - 1)
            return self.count(hidden) > most, max(miss, 0.03), max(hidden) - min(hidden), miss

        return min(shapes, key=fault)

    def within(self, depth: int, budget: int, version: int) -> Hidden:
        """The widest equal layers within the budget, or uneven ones if those fall far short."""
        hidden = (self.widest(depth, budget),) * (depth - 1)
        if not hidden[0]:
            raise InputError(
                f"No network of depth {depth} has as few as {budget} parameters. "
                f"Give a budget of at least {self.count((1,) * (depth - 1))}."
            )
        if version == 1 or self.count(hidden) >= (1 - EQUAL_SIZE) * budget:
            return hidden
        return self.nearest(depth, budget, budget)

    def ladder(self, deepest: int, steps: Sequence[float]) -> list[int]:
        """Budgets from a round number at which one neuron more or less changes little."""
        least = max(100, self.count((10,)), self.count((4,) * (deepest - 1)))
        power = 10 ** (len(str(least)) - 1)
        first = next(digit * power for digit in (1, 2, 3, 5, 10) if digit * power >= least)
        most = max(_LARGEST_SEARCHED, first * _LADDER[-1])
        return [int(float(f"{first * step:.2g}")) for step in steps if first * step <= most]


def _counts(name: str, given: Any, most: int) -> list[int]:
    return [whole(name, count, 1, most) for count in listed(name, given, MAX_TRIALS)]


def _shape(given: Any) -> Hidden:
    sizes = _counts("hidden", given, MAX_WIDTH)
    if len(sizes) >= MAX_DEPTH:
        raise InputError(f"A shape has {len(sizes)} hidden layers. Use at most {MAX_DEPTH - 1}.")
    return tuple(sizes)


def _grid(options: Mapping[str, Any], sizes: _Sizes, version: int) -> Grid:
    depths = _counts("depths", options.get("depths", _DEFAULT_DEPTHS), MAX_DEPTH)
    if 1 in depths:
        raise InputError(f"{option('depths')} has 1. Depth counts the output layer: start at 2.")
    depths = list(dict.fromkeys(depths))
    budgets = _counts("budgets", options["budgets"], MAX_PARAMETERS) if "budgets" in options else []
    widths = _counts("widths", options["widths"], MAX_WIDTH) if "widths" in options else []
    if len(depths) * (len(widths) + len(budgets)) > MAX_TRIALS:
        raise InputError(f"The grid has more than {MAX_TRIALS:,} shapes. Use a smaller one.")
    rungs = {budget: [sizes.within(d, budget, version) for d in depths] for budget in budgets}
    if not (widths or budgets):
        if version == 1 and "goal_rmse" not in options:
            widths = list(_WIDTHS_OF_VERSION_1)
        else:
            ladder = sizes.ladder(
                max(depths), _SEARCH_LADDER if "goal_rmse" in options else _LADDER
            )
            rungs = {budget: [sizes.nearest(d, budget) for d in depths] for budget in ladder}
    shapes = [
        hidden
        for place, depth in enumerate(depths)
        for hidden in (*((w,) * (depth - 1) for w in widths), *(r[place] for r in rungs.values()))
    ]
    return Grid(shapes, rungs)
