"""The compiled part of training: up to a thousand updates at a time, and a forward pass."""

import platform
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.typing import NDArray

from depthwidth.training.dataset import Dataset, Floats32
from depthwidth.training.recipe import Recipe, count_parameters

Arrays = list[Any]

_ACTIVATIONS: dict[str, Callable[[jax.Array], jax.Array]] = {
    "relu": jax.nn.relu,
    "sigmoid": jax.nn.sigmoid,
    "tanh": jnp.tanh,
}
# A stretch cannot be interrupted, so these keep one to a fraction of a second.
_STRETCH_PRODUCTS = 4 * 10**9
_STRETCH_STEPS = 1000
_STRETCH_ROWS = 1 << 20
# Kernels chosen by timing, or sums in arrival order, would make a resumed run differ.
_REPEATABLE_ON_GPU: dict[str, Any] = {
    "xla_gpu_deterministic_ops": True,
    "xla_gpu_autotune_level": 0,
}
# For small batches on x86, XLA's older matrix kernels are faster than its YNNPACK ones.
_SMALL_BATCH = 128
_WITHOUT_YNNPACK: dict[str, Any] = {"xla_cpu_experimental_ynn_fusion_type": ""}


class Rows:
    """A dataset on a device. On a CPU the arrays are shared, not copied."""

    def __init__(self, dataset: Dataset, slot: int = 0) -> None:
        devices = jax.local_devices()
        self.dataset = dataset
        self.device = devices[slot % len(devices)]
        self.inputs, self.outputs = self.put([dataset.inputs, dataset.outputs])

    def put(self, arrays: Sequence[NDArray[Any]]) -> Arrays:
        return [jax.device_put(np.asarray(array), self.device) for array in arrays]


class Engine:
    """Compiled functions for one shape, which all its seeds and learning rates share.

    `stretch` is the most updates that one call of `train` makes.
    """

    def __init__(self, sizes: tuple[int, ...], recipe: Recipe) -> None:
        products = count_parameters(sizes[0], sizes[1:-1], sizes[-1]) * recipe.batch
        self.stretch = max(
            1, min(_STRETCH_STEPS, _STRETCH_PRODUCTS // products, _STRETCH_ROWS // recipe.batch)
        )
        on_gpu = jax.default_backend() == "gpu"
        self._block = max(64, min(1 << 16, (1 << (26 if on_gpu else 19)) // max(sizes)))
        self._activate = _ACTIVATIONS[recipe.activation]
        self._optimizer = (
            optax.trace(recipe.momentum)
            if recipe.optimizer == "sgd"
            else optax.scale_by_adam(b1=recipe.momentum)
        )
        layout = [np.float32(0)] * (2 * len(sizes) - 2)
        self._moment_tree = jax.tree.structure(jax.eval_shape(self._optimizer.init, layout))
        options = _REPEATABLE_ON_GPU if on_gpu else None
        tuned = _small_batch_options() if recipe.batch <= _SMALL_BATCH else None
        self._train = jax.jit(self._steps, compiler_options=options or tuned)
        self._predict = jax.jit(self._forward_block, static_argnums=3, compiler_options=options)

    def initial_moments(self, parameters: Sequence[Floats32]) -> list[NDArray[Any]]:
        shapes = jax.tree.leaves(jax.eval_shape(self._optimizer.init, list(parameters)))
        return [np.zeros(leaf.shape, leaf.dtype) for leaf in shapes]

    def train(
        self,
        rows: Rows,
        parameters: Arrays,
        moments: Arrays,
        batches: NDArray[np.int32],
        rates: NDArray[np.float64],
    ) -> tuple[Arrays, Arrays]:
        """One update for each row of `batches`, of which there are at most `stretch`."""
        count = len(batches)
        padded_batches = np.zeros((self.stretch, batches.shape[1]), np.int32)
        padded_rates = np.zeros(self.stretch, np.float32)
        padded_batches[:count], padded_rates[:count] = batches, rates
        updated: tuple[Arrays, Arrays] = self._train(
            parameters, moments, rows.inputs, rows.outputs, padded_batches, padded_rates, count
        )
        jax.block_until_ready(updated)  # type: ignore[no-untyped-call]
        return updated

    def predict(self, rows: Rows, parameters: Arrays, span: range) -> Floats32:
        total = len(rows.inputs)
        block = min(self._block, len(rows.dataset.val))
        starts = range(span.start, span.stop, block)
        # The last block is moved back to fit, so that one compiled size serves all.
        firsts = [min(start, total - block) for start in starts]
        blocks = [self._predict(parameters, rows.inputs, first, block) for first in firsts]
        return np.concatenate(
            [
                np.asarray(values)[start - first : span.stop - first]
                for values, start, first in zip(blocks, starts, firsts, strict=True)
            ]
        )

    def _forward(self, parameters: Arrays, values: jax.Array) -> jax.Array:
        for layer in range(0, len(parameters), 2):
            if layer:
                values = self._activate(values)
            # By default a GPU rounds the factors to ten bits.
            values = jnp.dot(values, parameters[layer], precision="highest") + parameters[layer + 1]
        return values

    def _forward_block(
        self, parameters: Arrays, inputs: jax.Array, start: int, count: int
    ) -> jax.Array:
        return self._forward(parameters, jax.lax.dynamic_slice_in_dim(inputs, start, count))

    def _loss(self, parameters: Arrays, inputs: jax.Array, outputs: jax.Array) -> jax.Array:
        return jnp.mean(jnp.square(self._forward(parameters, inputs) - outputs))

    def _steps(
        self,
        parameters: Arrays,
        moments: Arrays,
        inputs: jax.Array,
        outputs: jax.Array,
        batches: jax.Array,
        rates: jax.Array,
        count: int,
    ) -> tuple[Arrays, Arrays]:
        def step(number: jax.Array, carried: tuple[Arrays, Any]) -> tuple[Arrays, Any]:
            weights, state = carried
            batch = (
                array.at[batches[number]].get(mode="promise_in_bounds", wrap_negative_indices=False)
                for array in (inputs, outputs)
            )
            updates, state = self._optimizer.update(jax.grad(self._loss)(weights, *batch), state)
            return [w - rates[number] * u for w, u in zip(weights, updates, strict=True)], state

        start = (parameters, jax.tree.unflatten(self._moment_tree, moments))
        parameters, state = jax.lax.fori_loop(0, count, step, start)
        return parameters, jax.tree.leaves(state)


@cache
def _small_batch_options() -> dict[str, Any] | None:
    if jax.default_backend() != "cpu" or platform.machine().lower() not in ("x86_64", "amd64"):
        return None
    try:
        jax.jit(jnp.negative).lower(0.0).compile(_WITHOUT_YNNPACK)
    except jax.errors.JaxRuntimeError:  # The option is experimental, and a later XLA may drop it.
        return None
    return _WITHOUT_YNNPACK


engine_for = lru_cache(maxsize=16)(Engine)
