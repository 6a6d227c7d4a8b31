"""The rows that a worker trains on, and the devices that JAX may put them on."""

import importlib.util
import os
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from depthwidth.training.dataset import Dataset

Arrays = list[Any]

_JAX_SETTINGS = {"PJRT_NPROC": "1", "JAX_ENABLE_X64": "0", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


@dataclass
class Rows:
    """`slot` chooses among GPUs. `only_jax` keeps the rounding that studies of version 1 had."""

    dataset: Dataset
    slot: int = 0
    only_jax: bool = False

    @cached_property
    def device(self) -> Any:
        import jax

        devices = jax.local_devices()
        return devices[self.slot % len(devices)]

    @cached_property
    def on_device(self) -> Arrays:
        """The inputs and outputs as JAX holds them. On a CPU they are shared, not copied."""
        return self.put([np.asarray(self.dataset.inputs), np.asarray(self.dataset.outputs)])

    def put(self, arrays: Arrays) -> Arrays:
        import jax

        return [jax.device_put(array, self.device) for array in arrays]


@cache
def start_jax() -> None:
    """Load JAX for float32 on one thread. That takes effect if it has not started already."""
    os.environ.update(_JAX_SETTINGS)
    import jax

    jax.config.update("jax_cpu_enable_async_dispatch", False)  # type: ignore[no-untyped-call]


def may_have_accelerators() -> bool:
    return importlib.util.find_spec("jax_plugins") is not None


@cache
def accelerators() -> int:
    """How many GPUs or other accelerators JAX finds. Without a plugin for one, it is not loaded."""
    if not may_have_accelerators():
        return 0
    start_jax()
    import jax

    return 0 if jax.default_backend() == "cpu" else jax.local_device_count()
