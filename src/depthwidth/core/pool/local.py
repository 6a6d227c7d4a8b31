"""Worker processes on this machine. loky starts them, so a script needs no `__main__` guard."""

import contextlib
import multiprocessing
import os
import signal
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Any, NamedTuple

import loky

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.pool.base import Pool

# One thread a task uses the cores best, and makes sums independent of how many there are.
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
# A stray random.py in the current folder must not be run, and a large context is not a leak.
_ENVIRONMENT = ONE_THREAD | {"PYTHONSAFEPATH": "1", "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}
_ATTEMPTS = 3
_WARM_SECONDS = 30

# Executors wait here after use, by process and slot, so that the next pool starts at once.
_idle: dict[tuple[int, int], Any] = {}
# Inside a worker: the shared context, under its token.
_context: dict[str, object] = {}


class _Task(NamedTuple):
    key: Any
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    deaths: int = 0


class _ContextNeeded(Exception):
    """The worker is new, or was given another context."""


def usable_cores() -> int:
    """The cores that this process may use, within a container's quota."""
    return int(loky.cpu_count())


def worker_slot() -> int:
    """Inside a local worker, its number from 0, by which it can choose a GPU. Elsewhere 0."""
    return int(os.environ.get("DEPTHWIDTH_WORKER", 0))


class LocalPool(Pool):
    """Each worker has an executor to itself, so one death loses one task."""

    def __init__(self, workers: int) -> None:
        self._executors = [_idle.pop((os.getpid(), slot), None) for slot in range(workers)]
        self._free = list(reversed(range(workers)))
        self._waiting: deque[_Task] = deque()
        self._running: dict[Future[Any], tuple[int, _Task]] = {}
        self.share(None)

    def share(self, context: object) -> None:
        self._token, self._context = uuid.uuid4().hex, context
        self._informed: set[int] = set()

    def capacity(self) -> int:
        return len(self._executors)

    def submit(self, key: Any, function: Callable[..., Any], *arguments: Any) -> None:
        self._waiting.append(_Task(key, function, arguments))
        self._dispatch()

    def collect(self) -> tuple[Any, Any]:
        while True:
            future = wait(self._running, return_when=FIRST_COMPLETED).done.pop()
            slot, task = self._running.pop(future)
            self._free.append(slot)
            error = future.exception()
            if isinstance(error, BrokenExecutor | _ContextNeeded):
                task = task._replace(deaths=task.deaths + isinstance(error, BrokenExecutor))
                if task.deaths == _ATTEMPTS:
                    raise InputError(
                        f"A worker died {_ATTEMPTS} times on the same task, most likely for want "
                        f"of memory. Run it again with fewer {option('workers')}."
                    ) from error
                self._informed.discard(slot)
                self._waiting.appendleft(task)
            elif isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in str(error):
                raise InputError(
                    f"A worker ran out of memory. Use fewer {option('workers')}, or smaller shapes."
                ) from error
            else:
                self._dispatch()
                return task.key, future.result()
            self._dispatch()

    def send(self, slot: int, function: Callable[..., Any], *arguments: Any) -> Any:
        """The future of a call in one worker, which is started if it is not alive."""
        with _starting_workers():
            if self._executors[slot]:
                with contextlib.suppress(BrokenExecutor):
                    return self._executors[slot].submit(function, *arguments)
            self._executors[slot] = loky.ProcessPoolExecutor(
                max_workers=1,
                timeout=_WARM_SECONDS,
                initializer=_begin,
                initargs=(os.getpid(),),
                env=_ENVIRONMENT | {"DEPTHWIDTH_WORKER": str(slot)},
            )
            return self._executors[slot].submit(function, *arguments)

    def close(self, keep_warm: bool) -> None:
        for slot, executor in enumerate(self._executors):
            if executor and keep_warm and slot in self._free:
                if slot in self._informed:
                    self.send(slot, _forget)
                _idle[os.getpid(), slot] = self._executors[slot]
            elif executor:
                executor.shutdown(kill_workers=True)

    def _dispatch(self) -> None:
        while self._waiting and self._free:
            # The worker that was freed last is the likeliest to have the task's code compiled.
            slot, task = self._free.pop(), self._waiting.popleft()
            news = {} if slot in self._informed else {self._token: self._context}
            self._informed.add(slot)
            future = self.send(slot, _call, self._token, news, task.function, task.arguments)
            self._running[future] = slot, task


@contextlib.contextmanager
def local_pool(workers: int, prepare: Callable[[], object] | None) -> Iterator[Pool]:
    pool, finished = LocalPool(workers), False
    try:
        for slot in range(workers):
            pool.send(slot, prepare or _forget)
        yield pool
        finished = True
    finally:
        pool.close(keep_warm=finished)


@contextlib.contextmanager
def _starting_workers() -> Iterator[None]:
    """Processes that start in this block inherit a blocked Ctrl-C, which is the caller's alone."""
    from multiprocessing import resource_tracker

    from loky.backend import resource_tracker as loky_tracker

    process = multiprocessing.current_process()
    # Python denies children to a daemon, lest they be orphaned. These end with their parent.
    daemon, process.daemon = process.daemon, False
    # The trackers take no `env`, and would warn of each lock that they free after a kill.
    quiet = {"PYTHONSAFEPATH": "1", "PYTHONWARNINGS": "ignore"}
    saved = {name: os.environ[name] for name in quiet if name in os.environ}
    os.environ.update(quiet)
    resource_tracker.ensure_running()
    loky_tracker.ensure_running()
    for name in quiet:
        os.environ.pop(name, None)
    os.environ.update(saved)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        process.daemon = daemon
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _begin(parent: int) -> None:
    """Send whatever a library prints to stderr, and end this worker when its parent is killed."""
    os.dup2(2, 1)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


def _forget() -> None:
    _context.clear()


def _call(token: str, news: dict[str, object], function: Callable[..., Any], arguments: Any) -> Any:
    if news:
        _forget()
        _context.update(news)
    if token not in _context:
        raise _ContextNeeded
    return function(_context[token], *arguments)
