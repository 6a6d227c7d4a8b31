"""One worker process for each core of this machine.

Workers start from this package, not from the user's script, so it needs no `__main__` guard.
"""

import atexit
import contextlib
import importlib.util
import json
import math
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from depthwidth.core.errors import InputError
from depthwidth.training.dataset import Dataset
from depthwidth.training.jobs import ONE_THREAD, Job
from depthwidth.training.recipe import Trial
from depthwidth.training.state import State

_ATTEMPTS = 3
_WARM_SECONDS = 30
_SHARE_FROM_BYTES = 1 << 24
# Replies keep the real standard output to themselves; whatever a library prints goes to stderr.
_PROGRAM = """
import json, os, sys
replies = os.dup(1)
os.dup2(2, 1)
sys.path[:] = json.loads(sys.argv[1])
from depthwidth.training.worker import serve
serve(replies)
"""


class _WorkerLost(Exception):
    pass


class _Worker:
    def __init__(self) -> None:
        self.loaded = False
        self.parent = os.getpid()
        self.expiry: threading.Timer | None = None
        # A process group of its own keeps Ctrl-C for the parent, which then stops the workers.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, json.dumps([str(p) for p in sys.path])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD,
            process_group=0,
        )

    def ask(self, request: str, *arguments: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        try:
            pickle.dump((request, arguments), self.process.stdin, pickle.HIGHEST_PROTOCOL)
            self.process.stdin.flush()
            succeeded, answer = pickle.load(self.process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError) as error:
            raise _WorkerLost from error
        if succeeded:
            return answer
        if "MemoryError" in answer or "RESOURCE_EXHAUSTED" in answer:
            raise InputError("A worker ran out of memory. Use fewer workers, or smaller shapes.")
        raise RuntimeError(f"A worker failed:\n{answer}")

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        for stream in (self.process.stdin, self.process.stdout):
            with contextlib.suppress(OSError):
                assert stream
                stream.close()


# Workers wait here for a while after a sweep, so that the next one need not start JAX again.
_warm: list[_Worker] = []
_warm_lock = threading.Lock()


def _hire() -> _Worker:
    with _warm_lock:
        while _warm:
            worker = _warm.pop()
            if worker.parent == os.getpid() and worker.expiry:
                worker.expiry.cancel()
                return worker
    return _Worker()


def _keep_warm(worker: _Worker) -> None:
    worker.expiry = threading.Timer(_WARM_SECONDS, _dismiss, [worker])
    worker.expiry.daemon = True
    with _warm_lock:
        _warm.append(worker)
    worker.expiry.start()


def _dismiss(worker: _Worker) -> None:
    with _warm_lock:
        if worker in _warm and worker.parent == os.getpid():
            _warm.remove(worker)
            worker.stop()


@atexit.register
def dismiss_warm_workers() -> None:
    for worker in list(_warm):
        _dismiss(worker)


def usable_cores() -> int:
    """The cores that this process may use, within a container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with contextlib.suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return min(cores or 1, math.ceil(int(quota) / int(period)))
    return cores or 1


class LocalPool:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._workers: list[_Worker] = []
        self._free: list[int] = []
        self._done: queue.SimpleQueue[tuple[int, Trial, State | Exception]] = queue.SimpleQueue()
        self._rows: tuple[Dataset, dict[str, str]] | None = None
        self._closed = False
        self._lock = threading.Lock()

    def start(self, workers: int | None, trials: int) -> None:
        """Start workers: by default one for each GPU, or else one for each core."""
        self._workers.append(_hire())
        if workers is None and importlib.util.find_spec("jax_plugins"):
            with contextlib.suppress(_WorkerLost):
                workers = self._workers[0].ask("accelerators")
        while len(self._workers) < min(workers or usable_cores(), trials):
            self._workers.append(_hire())
        self._free = list(range(len(self._workers)))

    def share(self, dataset: Dataset) -> None:
        """Large rows go in files that all workers map. Others, or on a full disk, are copied."""
        self._rows = (dataset, {})
        self._remove_files()
        if dataset.inputs.nbytes >= _SHARE_FROM_BYTES:
            try:
                for name, path in self._files().items():
                    np.save(path, getattr(dataset, name))
            except OSError:
                self._remove_files()
            else:
                empty = np.empty(0, np.float32)
                self._rows = (replace(dataset, inputs=empty, outputs=empty), self._files())

    def capacity(self) -> int:
        return len(self._workers)

    def submit(self, job: Job) -> None:
        # The worker freed last has this trial's shape compiled already.
        threading.Thread(target=self._attend, args=(self._free.pop(), job), daemon=True).start()

    def collect(self) -> tuple[Trial, State]:
        slot, trial, outcome = self._done.get()
        self._free.append(slot)
        if isinstance(outcome, Exception):
            raise outcome
        return trial, outcome

    def close(self, keep_warm: bool) -> None:
        with self._lock:
            self._closed = True
        for worker in self._workers:
            if keep_warm:
                with contextlib.suppress(_WorkerLost):
                    if worker.loaded:
                        worker.ask("unload")
                    worker.loaded = False
                    _keep_warm(worker)
                    continue
            worker.stop()
        self._remove_files()

    def _attend(self, slot: int, job: Job) -> None:
        try:
            self._done.put((slot, job.trial, self._run(slot, job)))
        except Exception as error:
            self._done.put((slot, job.trial, error))

    def _run(self, slot: int, job: Job) -> State:
        assert self._rows
        for _ in range(_ATTEMPTS):
            worker = self._workers[slot]
            try:
                if not worker.loaded:
                    worker.ask("load", *self._rows, slot)
                    worker.loaded = True
                state: State = worker.ask("run", job)
                return state
            except _WorkerLost:
                with self._lock:
                    if self._closed:
                        break
                    worker.stop()
                    self._workers[slot] = _Worker()
        raise InputError(
            f"A worker died {_ATTEMPTS} times on the same job, most likely for want of memory. "
            "Run the same command with fewer workers: it resumes."
        )

    def _files(self) -> dict[str, str]:
        return {n: str(self._scratch.absolute() / f".{n}.npy") for n in ("inputs", "outputs")}

    def _remove_files(self) -> None:
        for path in self._files().values():
            with contextlib.suppress(OSError):
                os.unlink(path)


@contextlib.contextmanager
def local_pool(scratch: Path, workers: int | None, trials: int) -> Iterator[LocalPool]:
    pool = LocalPool(scratch)
    finished = False
    try:
        pool.start(workers, trials)
        yield pool
        finished = True
    finally:
        pool.close(keep_warm=finished)
