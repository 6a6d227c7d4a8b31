"""How many linear pieces a ReLU network can have along a line, and the shapes that a count forces.

Each neuron of a layer changes sign at most once on each piece that the earlier layers leave, so a
layer of m neurons multiplies the count by at most m + 1.
"""

import math
from collections.abc import Callable, Sequence


def most_pieces(hidden: Sequence[int]) -> int:
    return math.prod(size + 1 for size in hidden)


def least(holds: Callable[[int], bool], start: int = 0) -> int:
    """The first integer from `start` on that passes a test which, once passed, stays passed."""
    failing, passing = start - 1, start
    while not holds(passing):
        failing, passing = passing, 2 * passing + 1
    while passing - failing > 1:
        middle = (failing + passing) // 2
        failing, passing = (failing, middle) if holds(middle) else (middle, passing)
    return passing


def least_width(pieces: int, depth: int) -> int:
    return least(lambda width: (width + 1) ** (depth - 1) >= pieces)


def even_layers(neurons: int, depth: int | None) -> dict[int, int]:
    """How many layers have each size, when the neurons are spread evenly, which cuts the most."""
    layers = max(1, neurons if depth is None else min(neurons, depth - 1))
    size, larger = divmod(neurons, layers)
    return {size + 1: larger, size: layers - larger}


def least_neurons(pieces: int, depth: int | None = None) -> int:
    def suffices(neurons: int) -> bool:
        layers = even_layers(neurons, depth).items()
        return bool(math.prod((size + 1) ** count for size, count in layers) >= pieces)

    return least(suffices)
