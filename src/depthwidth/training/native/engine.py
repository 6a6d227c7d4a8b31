"""The generated steps, behind the same methods as the engine that uses JAX."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from depthwidth.training.dataset import Floats32
from depthwidth.training.native.layout import Layout
from depthwidth.training.native.step import (
    FIRST_MOMENTS,
    SECOND_MOMENTS,
    SQUARES_DECAY,
    compile_steps,
)
from depthwidth.training.recipe import Recipe
from depthwidth.training.rows import Arrays, Rows


class NativeEngine:
    """Moments are listed as Optax lists them: for Adam, the count of steps comes first."""

    def __init__(self, sizes: tuple[int, ...], recipe: Recipe) -> None:
        self._layout, self._recipe = Layout(sizes, recipe.batch), recipe
        self._is_adam = recipe.optimizer == "adam"
        self._steps = compile_steps(self._layout, recipe)

    def device(self, rows: Rows) -> str:
        return "cpu"

    def initial_moments(self, parameters: Sequence[Floats32]) -> Arrays:
        zeros = [np.zeros_like(array) for array in parameters]
        return [np.zeros((), np.int32), *zeros, *zeros] if self._is_adam else zeros

    def train(
        self,
        rows: Rows,
        parameters: Arrays,
        moments: Arrays,
        batches: NDArray[np.int32],
        rates: NDArray[np.float64],
    ) -> tuple[Arrays, Arrays]:
        """One update for each row of `batches`."""
        factors = np.column_stack([rates, rates])
        spans, counts = [0, FIRST_MOMENTS], []
        if self._is_adam:
            done, *moments = moments
            # Averages that start from zero are too small at first, and Adam makes up for that.
            steps = int(done) + np.arange(1, len(batches) + 1)
            factors[:, 0] /= 1 - self._recipe.momentum**steps
            factors[:, 1] = 1 / (1 - SQUARES_DECAY**steps)
            spans, counts = [*spans, SECOND_MOMENTS], [np.array(steps[-1], np.int32)]
        arrays = self._run(rows, spans, [*parameters, *moments], batches, factors, None)
        return arrays[: len(parameters)], [*counts, *arrays[len(parameters) :]]

    def predict(self, rows: Rows, parameters: Arrays, span: range) -> Floats32:
        batch = self._recipe.batch
        count = -(-len(span) // batch) * batch
        batches = np.minimum(span.start + np.arange(count), span.stop - 1).reshape(-1, batch)
        predicted = np.empty((count, self._layout.sizes[-1]), np.float32)
        self._run(rows, [0], parameters, batches, np.empty(0), predicted.ctypes.data)
        return predicted[: len(span)]

    def _run(
        self,
        rows: Rows,
        spans: Sequence[int],
        arrays: Arrays,
        batches: NDArray[np.integer],
        factors: NDArray[np.float64],
        predicted: int | None,
    ) -> Arrays:
        """The arrays after the steps, for which they are put in these spans of the memory."""
        data, sizes = rows.dataset, self._layout.sizes
        inputs, outputs = (np.ascontiguousarray(a, np.float32) for a in (data.inputs, data.outputs))
        # The generated code checks no bounds.
        if (inputs.shape[1], outputs.shape[1], batches.shape[1]) != (
            sizes[0],
            sizes[-1],
            self._recipe.batch,
        ) or not 0 <= batches.min() <= batches.max() < min(len(inputs), len(outputs)):
            raise IndexError("The batches do not fit the rows, or the rows the network.")
        memory = self._layout.new_memory()
        views = [view for span in spans for view in self._layout.views(memory, span)]
        for view, array in zip(views, arrays, strict=True):
            view[...] = array
        ahead = np.concatenate([batches, batches[-1:]], dtype=np.int32)
        held = (memory, inputs, outputs, ahead, factors.astype(np.float32))
        self._steps(*(array.ctypes.data for array in held), predicted, len(batches))
        return views
