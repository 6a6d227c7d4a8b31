"""Training in worker processes. A job is a few seconds of one trial, which any worker can do."""

import contextlib
import importlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from depthwidth import __version__
from depthwidth.core.errors import InputError
from depthwidth.core.pool import Pool, task_pool
from depthwidth.core.pool.local import worker_slot
from depthwidth.training.dataset import Dataset
from depthwidth.training.loop import advance
from depthwidth.training.recipe import Recipe, Trial
from depthwidth.training.rows import Rows, accelerators, may_have_accelerators
from depthwidth.training.state import State

_MAP_FROM_BYTES = 1 << 24


@dataclass(frozen=True)
class Machines:
    """Where to train: on a Dask `scheduler`, or else on local `workers`."""

    workers: int | None = None
    scheduler: str | None = None

    def pool(self, trials: int) -> contextlib.AbstractContextManager[Pool]:
        """By default it has one worker for each GPU, or else one for each core."""
        workers = self.workers
        if self == Machines() and may_have_accelerators():
            with task_pool(1) as scout:
                workers = next(scout.map(_accelerators, [None])) or None
        return task_pool(workers, self.scheduler, trials, _load_libraries)


@dataclass
class SharedRows:
    """A dataset as workers receive it. `files` hold the arrays that it lacks, by name."""

    dataset: Dataset
    files: dict[str, Path]
    only_jax: bool
    version: str = __version__

    @cached_property
    def loaded(self) -> Dataset:
        if self.version != __version__:
            raise InputError(
                f"A worker has depthwidth {__version__}, not {self.version}. "
                "Install the same release on every machine."
            )
        mapped = {name: np.load(path, mmap_mode="r") for name, path in self.files.items()}
        return replace(self.dataset, **mapped)

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.loaded, worker_slot(), self.only_jax)

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedRows, (self.dataset, self.files, self.only_jax, self.version)


@contextlib.contextmanager
def shared_rows(dataset: Dataset, scratch: Path | None, only_jax: bool) -> Iterator[SharedRows]:
    """Large rows go in files under `scratch` that all workers map, if the disk has room."""
    shared = SharedRows(dataset, {}, only_jax)
    files = {n: scratch.absolute() / f".{n}.npy" for n in ("inputs", "outputs")} if scratch else {}
    try:
        if files and dataset.inputs.nbytes >= _MAP_FROM_BYTES:
            with contextlib.suppress(OSError):
                for name, path in files.items():
                    np.save(path, getattr(dataset, name))
                empty = np.empty(0, np.float32)
                shared = SharedRows(replace(dataset, inputs=empty, outputs=empty), files, only_jax)
        yield shared
    finally:
        for path in files.values():
            path.unlink(missing_ok=True)


def run_job(
    shared: SharedRows, recipe: Recipe, trial: Trial, state: State, seconds: float
) -> State:
    """The trial's next state. A polish starts from the finished state, and ends in one job."""
    if trial.polish:
        from depthwidth.training.finishing import with_polish

        return with_polish(shared.loaded, recipe.activation, state)
    return advance(shared.rows, recipe, trial, state, seconds)


def _load_libraries() -> None:
    with suppress(ImportError, OSError):
        importlib.import_module("depthwidth.training.native.engine")


def _accelerators(*_: object) -> int:
    return accelerators()
