"""Training with JAX, on any device: up to a thousand updates at a time, and a forward pass."""

import platform
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.typing import NDArray

from depthwidth.training.dataset import Floats32
from depthwidth.training.recipe import Recipe
from depthwidth.training.rows import Arrays, Rows

_ACTIVATIONS: dict[str, Callable[[jax.Array], jax.Array]] = {
    "relu": jax.nn.relu,
    "sigmoid": jax.nn.sigmoid,
    "tanh": jnp.tanh,
}
# Kernels chosen by timing, or sums in arrival order, would make a resumed run differ.
_REPEATABLE_ON_GPU: dict[str, Any] = {
    "xla_gpu_deterministic_ops": True,
    "xla_gpu_autotune_level": 0,
}
# For small batches on x86, XLA's older matrix kernels are faster than its YNNPACK ones.
_SMALL_BATCH = 128
_WITHOUT_YNNPACK: dict[str, Any] = {"xla_cpu_experimental_ynn_fusion_type": ""}


class JaxEngine:
    """Compiled functions for one shape, which all its seeds and learning rates share."""

    def __init__(self, sizes: tuple[int, ...], recipe: Recipe) -> None:
        self._stretch = recipe.stretch(sizes)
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

    def device(self, rows: Rows) -> str:
        return str(rows.device.device_kind)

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
        """One update for each row of `batches`, of which there are at most `Recipe.stretch`."""
        count = len(batches)
        padded_batches = np.zeros((self._stretch, batches.shape[1]), np.int32)
        padded_rates = np.zeros(self._stretch, np.float32)
        padded_batches[:count], padded_rates[:count] = batches, rates
        updated: tuple[Arrays, Arrays] = self._train(
            *map(rows.put, (parameters, moments)),
            *rows.on_device,
            padded_batches,
            padded_rates,
            count,
        )
        jax.block_until_ready(updated)  # type: ignore[no-untyped-call]
        return updated

    def predict(self, rows: Rows, parameters: Arrays, span: range) -> Floats32:
        inputs, parameters = rows.on_device[0], rows.put(parameters)
        total = len(inputs)
        block = min(self._block, len(rows.dataset.val))
        starts = range(span.start, span.stop, block)
        # The last block is moved back to fit, so that one compiled size serves all.
        firsts = [min(start, total - block) for start in starts]
        blocks = [self._predict(parameters, inputs, first, block) for first in firsts]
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
