"""How a network is trained: everything but its shape, seed and learning rate."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

_FEWEST_EVALUATIONS, _MOST_EVALUATIONS = 12, 40
# Evaluating then takes about a tenth of the time.
_ROWS_TRAINED_FOR_EACH_EVALUATED = 4
_WARM_UP_SHARE = 0.02
_STRETCH_STEPS, _STRETCH_PRODUCTS, _STRETCH_ROWS = 1000, 4 * 10**9, 1 << 20


@dataclass(frozen=True)
class Recipe:
    steps: int = 10_000
    batch: int = 100
    activation: Literal["relu", "sigmoid", "tanh"] = "relu"
    optimizer: Literal["adam", "sgd"] = "adam"
    momentum: float = 0.9
    schedule: Literal["cosine", "staircase", "constant"] = "cosine"
    decay: float = 0.95
    decay_every: int = 1000
    min_rate: float = 0.0
    init: Literal["he", "glorot"] = "he"
    keep: Literal["best", "last"] = "best"

    def rates(self, rate: float, start: int, stop: int) -> NDArray[np.float64]:
        """The learning rate of each step from `start` up to `stop`."""
        steps = np.arange(start, stop)
        if self.schedule == "staircase":
            shares = self.decay ** (steps // self.decay_every)
        elif self.schedule == "cosine":
            warm_up = np.minimum(1, (steps + 1) / max(1, _WARM_UP_SHARE * self.steps))
            shares = warm_up * (1 + np.cos(np.pi * steps / self.steps)) / 2
        else:
            shares = np.ones(len(steps))
        return np.maximum(rate * shares, self.min_rate, dtype=np.float64)

    def stretch(self, sizes: tuple[int, ...]) -> int:
        """The most steps to make in one call, which cannot be interrupted: under a second's."""
        products = count_parameters(sizes[0], sizes[1:-1], sizes[-1]) * self.batch
        most = min(_STRETCH_STEPS, _STRETCH_PRODUCTS // products, _STRETCH_ROWS // self.batch)
        return max(1, most)

    def evaluation_steps(self, rows: int) -> list[int]:
        """When errors are measured on `rows` rows: evenly, and more often at the start."""
        affordable = self.steps * self.batch // (_ROWS_TRAINED_FOR_EACH_EVALUATED * rows)
        count = min(max(affordable, _FEWEST_EVALUATIONS), _MOST_EVALUATIONS)
        even = {math.ceil(self.steps * k / count) for k in range(1, count + 1)}
        # A small table can be overfitted before the first even interval ends.
        early = {min(even) >> halvings for halvings in range(1, 4)}
        return sorted({0} | even | early)


@dataclass(frozen=True)
class Trial:
    """One network to train. With `polish`, the finishing of the same trial without it."""

    hidden: tuple[int, ...]
    seed: int
    rate: float
    polish: bool = False


def count_parameters(inputs: int, hidden: tuple[int, ...], outputs: int) -> int:
    return sum((before + 1) * after for before, after in pairwise((inputs, *hidden, outputs)))
