"""Keeping every worker busy, with a checkpoint after each job."""

from collections import Counter, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from depthwidth.core.pool import Pool
from depthwidth.training.jobs import run_job
from depthwidth.training.recipe import Trial
from depthwidth.training.state import State
from depthwidth.training.sweeps.shapes import Hidden
from depthwidth.training.sweeps.store import Store
from depthwidth.training.sweeps.study import Study

CHECKPOINT_SECONDS = 2.0
# A large network's checkpoint takes long to write, so it is written less often.
_LARGE_NETWORK = 400_000
# Work is counted in products of a weight and an input. These are a step's fixed cost, and what
# compiling a shape costs.
_STEP_OVERHEAD = 100_000
_COMPILING = 10_000_000_000


@dataclass(frozen=True)
class Progress:
    """`done` and `total` are in units of work that are roughly proportional to time.

    `total` and `trials` grow when a result calls for another training.
    """

    name: str
    done: int
    total: int
    finished_trials: int
    trials: int


Listener = Callable[[Progress], None]


class Trainer:
    """Trains what the folder lacks. `pool` is called only if there is work for it."""

    def __init__(
        self, study: Study, store: Store, pool: Callable[[], Pool], listener: Listener | None
    ) -> None:
        self.states: dict[Trial, State] = {}
        self._study, self._store, self._pool, self._listener = study, store, pool, listener
        self._waiting: dict[Hidden, deque[Trial]] = {}
        self._running: Counter[Hidden] = Counter()
        self._errands = 0
        self._left = self._total = self._unfinished = 0

    def state(self, trial: Trial) -> State:
        """The trial's latest state. Asking for one that is unfinished puts it in the queue."""
        if trial not in self.states:
            self.states[trial] = self._store.load(trial)
            self._total += self._study.recipe.steps * self._step_cost(trial)
            self._left += self._work_left(trial)
            if self.states[trial].status == "running":
                self._unfinished += 1
                self._waiting.setdefault(trial.hidden, deque()).append(trial)
        return self.states[trial]

    def run_beside(self, function: Callable[..., Any], keep: Callable[[Any], None]) -> None:
        """Have a worker call `function` on the rows. The next `train` hands its value to `keep`."""
        self._pool().submit(keep, function)
        self._errands += 1

    def train(self, runs: Iterable[tuple[Hidden, int]]) -> None:
        """Finish every trial of these shapes and seeds, and those that their results call for."""
        for hidden, seed in runs:
            self._study.trials_of(hidden, seed, self.state)
        last: Trial | None = None
        while self._unfinished or self._errands or last:
            # Jobs go out before the checkpoint is written, so that no worker waits for the disk.
            try:
                self._submit(last.hidden if last else None)
            finally:
                if last:
                    self._store.save(last, self.states[last])
            self._report()
            last = self._collect() if self._unfinished or self._errands else None

    def _submit(self, compiled: Hidden | None) -> None:
        """Start the longest trials. Short ones stay with the worker that compiled their shape."""

        def priority(hidden: Hidden) -> int:
            saved = 1 if hidden == compiled else -1 if self._running[hidden] else 0
            return self._work_left(self._waiting[hidden][0]) + saved * _COMPILING

        while self._waiting and self._running.total() + self._errands < self._pool().capacity():
            hidden = max(self._waiting, key=priority)
            trial = self._waiting[hidden].popleft()
            if not self._waiting[hidden]:
                del self._waiting[hidden]
            seconds = CHECKPOINT_SECONDS * max(1, self._study.parameters[hidden] / _LARGE_NETWORK)
            start = self.states[Trial(hidden, trial.seed, trial.rate)]
            self._pool().submit(trial, run_job, self._study.recipe, trial, start, seconds)
            self._running[hidden] += 1
            compiled = None

    def _collect(self) -> Trial | None:
        trial, value = self._pool().collect()
        if not isinstance(trial, Trial):
            self._errands -= 1
            trial(value)
            return None
        self._running[trial.hidden] -= 1
        self._left -= self._work_left(trial)
        self.states[trial] = value
        self._left += self._work_left(trial)
        if value.status == "running":
            self._waiting.setdefault(trial.hidden, deque()).appendleft(trial)
        else:
            self._unfinished -= 1
            self._study.trials_of(trial.hidden, trial.seed, self.state)
        return trial

    def _report(self) -> None:
        if self._listener:
            count, done = len(self.states), self._total - self._left
            title = self._study.source.title
            self._listener(Progress(title, done, self._total, count - self._unfinished, count))

    def _step_cost(self, trial: Trial) -> int:
        return self._study.parameters[trial.hidden] * self._study.recipe.batch + _STEP_OVERHEAD

    def _work_left(self, trial: Trial) -> int:
        state = self.states[trial]
        steps = self._study.recipe.steps - state.step if state.status == "running" else 0
        return steps * self._step_cost(trial)
