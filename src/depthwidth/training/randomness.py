"""Every random choice of a run, as a function of its seed and step, so resuming is exact."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from depthwidth.training.dataset import Floats32

_WEIGHTS, _BATCHES = 101, 102
_ROWS_SHUFFLED_AT_ONCE = 1 << 16


def initial_parameters(sizes: Sequence[int], seed: int, init: str) -> list[Floats32]:
    """Each layer's weights, with one column for each neuron, then its zero bias."""
    rng = np.random.default_rng([_WEIGHTS, seed])
    parameters = []
    for before, after in pairwise(sizes):
        limit = np.sqrt(6 / (before if init == "he" else before + after))
        weights = rng.uniform(-limit, limit, (before, after))
        parameters += [weights.astype(np.float32), np.zeros(after, np.float32)]
    return parameters


def batch_rows(rows: int, batch: int, seed: int, start: int, stop: int) -> NDArray[np.int32]:
    """The rows of each step's batch: successive passes over the data, each in a new order."""
    epochs = max(1, _ROWS_SHUFFLED_AT_ONCE // rows)
    length = epochs * rows
    first, last = start * batch, stop * batch
    shuffled = _shuffled_small if rows <= _ROWS_SHUFFLED_AT_ONCE else _shuffled_large
    pieces = [
        shuffled(rows, epochs, seed, block)[max(0, first - block * length) : last - block * length]
        for block in range(first // length, (last - 1) // length + 1)
    ]
    return np.concatenate(pieces).reshape(stop - start, batch)


def _shuffled(rows: int, epochs: int, seed: int, block: int) -> NDArray[np.int32]:
    ordered = np.tile(np.arange(rows, dtype=np.int32), (epochs, 1))
    return np.random.default_rng([_BATCHES, seed, block]).permuted(ordered, axis=1).ravel()


# Every shape and rate of a seed takes the rows in the same order, so small orders are kept.
_shuffled_small, _shuffled_large = lru_cache(maxsize=64)(_shuffled), lru_cache(maxsize=1)(_shuffled)
