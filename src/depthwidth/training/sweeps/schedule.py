"""Keeping every worker busy, longest trial first, with a checkpoint after each job."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from depthwidth.core.pool import Pool
from depthwidth.training.jobs import run_job
from depthwidth.training.recipe import Recipe, Trial
from depthwidth.training.state import State

CHECKPOINT_SECONDS = 2.0
# A large network's checkpoint takes long to write, so it is written less often.
_LARGE_NETWORK = 400_000
_STEP_OVERHEAD = 150_000


@dataclass(frozen=True)
class Progress:
    """`done` and `total` are in units of work that are roughly proportional to time."""

    name: str
    done: int
    total: int
    finished_trials: int
    trials: int


Listener = Callable[[Progress], None]


def train_all(
    pool: Pool,
    recipe: Recipe,
    states: dict[Trial, State],
    parameters: Mapping[Trial, int],
    save: Callable[[Trial, State], None],
    name: str,
    listener: Listener | None,
) -> None:
    """Train every trial to its end, updating `states` and calling `save` on the way."""
    cost = {trial: parameters[trial] * recipe.batch + _STEP_OVERHEAD for trial in states}
    total = recipe.steps * sum(cost.values())

    def work_left(trial: Trial) -> int:
        state = states[trial]
        return (recipe.steps - state.step) * cost[trial] if state.status == "running" else 0

    unfinished = [trial for trial, state in states.items() if state.status == "running"]
    waiting = deque(sorted(unfinished, key=work_left, reverse=True))
    left = sum(map(work_left, waiting))
    running = 0
    unsaved = None
    while True:
        # Jobs go out before the checkpoint is written, so that no worker waits for the disk.
        try:
            while waiting and running < pool.capacity():
                trial = waiting.popleft()
                seconds = CHECKPOINT_SECONDS * max(1, parameters[trial] / _LARGE_NETWORK)
                pool.submit(trial, run_job, recipe, trial, states[trial], seconds)
                running += 1
        finally:
            if unsaved:
                save(unsaved, states[unsaved])
        if listener:
            finished = len(states) - running - len(waiting)
            listener(Progress(name, total - left, total, finished, len(states)))
        if not running:
            return
        unsaved, state = pool.collect()
        running -= 1
        left -= work_left(unsaved)
        states[unsaved] = state
        left += work_left(unsaved)
        if state.status == "running":
            waiting.appendleft(unsaved)
