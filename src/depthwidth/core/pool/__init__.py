"""Running tasks on this machine's cores, or on a Dask cluster."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from depthwidth.core.arguments import option, whole
from depthwidth.core.errors import InputError
from depthwidth.core.pool.base import Pool
from depthwidth.core.pool.cluster import cluster_pool
from depthwidth.core.pool.local import local_pool, usable_cores

__all__ = ["Pool", "check_pool", "task_pool", "usable_cores"]

MAX_WORKERS = 1024


def check_pool(workers: object, scheduler: object) -> int | None:
    """The number of local workers that was asked for, if any."""
    if workers is None:
        return None
    if scheduler is not None:
        raise InputError(
            f"A cluster brings its own workers. Give {option('workers')} or {option('scheduler')}."
        )
    return whole("workers", workers, 1, MAX_WORKERS)


def task_pool(
    workers: int | None = None,
    scheduler: str | None = None,
    tasks: int = MAX_WORKERS,
    prepare: Callable[[], object] | None = None,
) -> AbstractContextManager[Pool]:
    """The workers of the Dask `scheduler`, or else local ones: by default one for each core.

    No more are started than there are `tasks`. Each local worker calls `prepare` at once, so that
    slow imports overlap with the caller's own work.
    """
    workers = check_pool(workers, scheduler)
    if scheduler is not None:
        return cluster_pool(scheduler)
    return local_pool(min(workers or usable_cores(), tasks), prepare)
