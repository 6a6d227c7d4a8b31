"""A few seconds of one trial: the unit of work that any worker can do."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from depthwidth import __version__
from depthwidth.core.errors import InputError
from depthwidth.training.recipe import Recipe, Trial
from depthwidth.training.state import State

if TYPE_CHECKING:
    from depthwidth.training.engine import Rows

# One thread a job uses the cores best, and makes sums independent of how many there are.
ONE_THREAD = {
    "PJRT_NPROC": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "JAX_ENABLE_X64": "0",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
}


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    trial: Trial
    state: State
    seconds: float
    version: str = __version__

    def run(self, rows: "Rows") -> State:
        from depthwidth.training.loop import advance

        if self.version != __version__:
            raise InputError(
                f"A worker has depthwidth {__version__}, not {self.version}. "
                "Install the same release on every machine."
            )
        return advance(rows, self.recipe, self.trial, self.state, self.seconds)


class Pool(Protocol):
    def capacity(self) -> int:
        """How many jobs can run at once, now."""

    def submit(self, job: Job) -> None: ...

    def collect(self) -> tuple[Trial, State]:
        """Wait for any submitted job."""


def use_one_thread() -> None:
    """Takes effect if JAX has not started in this process."""
    os.environ.update(ONE_THREAD)
    import jax

    jax.config.update("jax_cpu_enable_async_dispatch", False)  # type: ignore[no-untyped-call]
