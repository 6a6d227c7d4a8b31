"""Where each of a step's matrices lies in one block of float32 memory."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from depthwidth.training.dataset import Floats32

_CACHE_LINE = 16


class Slot(NamedTuple):
    """A matrix whose rows are `stride` apart. The gap after each row holds zeros."""

    start: int
    rows: int
    columns: int
    stride: int


class Layout:
    """The parameters come first, then three spans like theirs: the gradients and two moments.

    `weights` have a row for each input, but the last layer's a row for each output, because its
    few outputs would leave most of a vector empty. `values` hold each layer's results for a batch,
    from the inputs on, and later the derivatives of the loss by them.
    """

    def __init__(self, sizes: Sequence[int], batch: int) -> None:
        self.sizes, self.batch = sizes, batch
        self._used = 0
        shapes = [*pairwise(sizes[:-1]), (sizes[-1], sizes[-2])]
        self.weights = [self._slot(*shape) for shape in shapes]
        self.biases = [self._slot(1, size) for size in sizes[1:]]
        self.span = self._used
        self._used *= 4
        self.values = [self._slot(batch, size) for size in sizes]
        self.flipped = [self._slot(after, before) for before, after in shapes[1:-1]]

    def new_memory(self) -> Floats32:
        """Zeros that start on a cache line, so that no vector straddles two."""
        memory = np.zeros(self._used + _CACHE_LINE, np.float32)
        return memory[-(memory.ctypes.data // 4) % _CACHE_LINE :][: self._used]

    def views(self, memory: Floats32, span: int) -> list[Floats32]:
        """Each layer's weights, with a column for each neuron, and its bias, in one span."""
        views = []
        for slot in (slot for pair in zip(self.weights, self.biases, strict=True) for slot in pair):
            block = memory[span * self.span + slot.start :][: slot.rows * slot.stride]
            view = block.reshape(slot.rows, slot.stride)[:, : slot.columns]
            views.append(view[0] if slot in self.biases else view)
        views[-2] = views[-2].T
        return views

    def _slot(self, rows: int, columns: int) -> Slot:
        lines = -(-columns // _CACHE_LINE)
        # Rows that are a power of two apart would all compete for the same places in the cache.
        slot = Slot(self._used, rows, columns, _CACHE_LINE * (lines + (lines % 8 == 0)))
        self._used += rows * slot.stride
        return slot
