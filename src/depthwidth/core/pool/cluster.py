"""The workers of a Dask cluster. Rows and checkpoints travel over its connections, not a disk."""

import contextlib
import pickle
import re
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from typing import Any

from depthwidth.core.errors import InputError
from depthwidth.training.dataset import Dataset
from depthwidth.training.jobs import Job, use_one_thread
from depthwidth.training.recipe import Trial
from depthwidth.training.state import State

_CONNECT_SECONDS = 10
_WORKERLESS_SECONDS = 600
_POLL_SECONDS = 5
_ADDRESS = re.compile(r"((tcp|tls)://)?([\w.-]+|\[[0-9a-fA-F:]+\]):\d{1,5}")


def _run(job: bytes, dataset: Dataset) -> bytes:
    use_one_thread()
    from depthwidth.training.engine import Rows

    state: State = pickle.loads(job).run(Rows(dataset))
    return state.to_bytes()


class ClusterPool:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._rows: Any = None
        self._running: dict[Any, Trial] = {}

    def share(self, dataset: Dataset) -> None:
        # Scattered data dies with its workers. The scheduler keeps a task, and can repeat it.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            self._rows = self._client.submit(pickle.loads, pickle.dumps(dataset), pure=False)

    def capacity(self) -> int:
        # With no workers yet, one waiting job lets an adaptive cluster scale up.
        return max(1, self._threads())

    def submit(self, job: Job) -> None:
        with self._explained(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            future = self._client.submit(_run, pickle.dumps(job), self._rows, pure=False)
        self._running[future] = job.trial

    def collect(self) -> tuple[Trial, State]:
        from distributed import wait

        last_seen = time.monotonic()
        while time.monotonic() - last_seen < _WORKERLESS_SECONDS:
            with self._explained(), contextlib.suppress(TimeoutError):
                with self._client.as_current():
                    done = wait(list(self._running), _POLL_SECONDS, "FIRST_COMPLETED").done
                future = next(iter(done))
                state = State.from_bytes(future.result())
                return self._running.pop(future), state
            if self._threads():
                last_seen = time.monotonic()
        raise InputError(
            f"The cluster has had no worker for {_WORKERLESS_SECONDS // 60} minutes. "
            "Start some and run the same command: it resumes."
        )

    def _threads(self) -> int:
        with self._explained():
            return sum(self._client.nthreads().values())

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (Exception, CancelledError) as error:
            cause = str(error).strip().partition("\n")[0][:300]
            raise InputError(
                f"The cluster failed ({type(error).__name__}: {cause}). Check that it is up, with "
                "depthwidth installed on every machine, and run the same command: it resumes."
            ) from error


@contextlib.contextmanager
def cluster_pool(address: str) -> Iterator[ClusterPool]:
    if not (isinstance(address, str) and _ADDRESS.fullmatch(address)):
        raise InputError(f"Cannot read the scheduler {address!r}. Write it as tcp://HOST:8786.")
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            "A scheduler needs Dask. Install it with: pip install 'depthwidth[cluster]'"
        ) from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, OverflowError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address}. Check the address and that it is running."
        ) from error
    with contextlib.closing(client):
        yield ClusterPool(client)
