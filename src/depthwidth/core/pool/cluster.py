"""The workers of a Dask cluster. Everything travels over its connections, not a disk."""

import contextlib
import pickle
import re
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from typing import Any

from depthwidth.core.errors import InputError
from depthwidth.core.pool.base import Pool

_CONNECT_SECONDS = 10
_WORKERLESS_SECONDS = 600
_POLL_SECONDS = 5
_ADDRESS = re.compile(r"((tcp|tls)://)?([\w.-]+|\[[0-9a-fA-F:]+\]):\d{1,5}")


def _call(task: bytes, context: object) -> bytes:
    function, arguments = pickle.loads(task)
    return pickle.dumps(function(context, *arguments))


class ClusterPool(Pool):
    def __init__(self, client: Any) -> None:
        self._client = client
        self._context: Any = None
        self._running: dict[Any, Any] = {}

    def share(self, context: object) -> None:
        # Scattered data dies with its workers. The scheduler keeps a task, and can repeat it.
        self._context = self._send(pickle.loads, pickle.dumps(context))

    def capacity(self) -> int:
        # With no workers yet, one waiting task lets an adaptive cluster scale up.
        return max(1, self._threads())

    def submit(self, key: Any, function: Callable[..., Any], *arguments: Any) -> None:
        self._running[self._send(_call, pickle.dumps((function, arguments)), self._context)] = key

    def collect(self) -> tuple[Any, Any]:
        from distributed import wait

        last_seen = time.monotonic()
        while time.monotonic() - last_seen < _WORKERLESS_SECONDS:
            with self._explained(), contextlib.suppress(TimeoutError):
                with self._client.as_current():
                    done = wait(list(self._running), _POLL_SECONDS, "FIRST_COMPLETED").done
                future = next(iter(done))
                value = pickle.loads(future.result())
                return self._running.pop(future), value
            if self._threads():
                last_seen = time.monotonic()
        raise InputError(
            f"The cluster has had no worker for {_WORKERLESS_SECONDS // 60} minutes. "
            "Start some, and run the same command again."
        )

    def _send(self, *call: Any) -> Any:
        with self._explained(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(*call, pure=False)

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
                "depthwidth installed on every machine, and run the same command again."
            ) from error


@contextlib.contextmanager
def cluster_pool(address: str) -> Iterator[Pool]:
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
