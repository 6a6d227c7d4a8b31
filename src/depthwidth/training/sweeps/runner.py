"""Running a sweep from its options: train what is missing, and save the answer."""

import os
import tempfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from importlib import import_module
from itertools import product
from typing import Any

from depthwidth.core.arguments import option, shown
from depthwidth.core.errors import InputError
from depthwidth.core.pool import Pool, check_pool
from depthwidth.training.dataset import Dataset, scaled_network
from depthwidth.training.jobs import Machines, shared_rows
from depthwidth.training.measuring import complete_errors
from depthwidth.training.recipe import Trial
from depthwidth.training.state import State
from depthwidth.training.sweeps.baselines import fit_baselines
from depthwidth.training.sweeps.goal import Goal, Search
from depthwidth.training.sweeps.results import SweepResult
from depthwidth.training.sweeps.runs import Run, Shape
from depthwidth.training.sweeps.schedule import Listener, Trainer
from depthwidth.training.sweeps.shapes import Hidden
from depthwidth.training.sweeps.store import Store, environment, locked_store, saved_version
from depthwidth.training.sweeps.study import Study


def run_sweep(options: Mapping[str, Any], version: int, progress: Listener | None) -> SweepResult:
    """`version` is that of the rules to follow, unless the folder was begun under another."""
    output = options.get("output")
    if output is not None and not (isinstance(output, str | os.PathLike) and str(output)):
        raise InputError(f"{option('output')} is {shown(output)}. Give the path of a folder.")
    study = Study(options, (output and saved_version(output)) or version)
    scheduler = options.get("scheduler")
    machines = Machines(check_pool(options.get("workers"), scheduler), scheduler)
    with ExitStack() as stack:
        folder = output or stack.enter_context(tempfile.TemporaryDirectory())
        store = stack.enter_context(locked_store(folder, study.shared(), study.version))
        result = _train(study, store, machines, progress, reports=bool(output))
        if output:
            result = replace(result, folder=store.folder)
            store.finish(result)
    return result


def _train(
    study: Study, store: Store, machines: Machines, listener: Listener | None, reports: bool
) -> SweepResult:
    with ExitStack() as stack:

        @cache
        def workers() -> Pool:
            return stack.enter_context(machines.pool(len(study.trials) + study.baselines))

        @cache
        def pool() -> Pool:
            scratch = None if machines.scheduler else store.folder
            workers().share(stack.enter_context(shared_rows(data, scratch, study.version == 1)))
            return workers()

        # The workers' libraries, and Matplotlib, load while the rows are drawn.
        if not store.has_results():
            workers()
        with ThreadPoolExecutor(1) as meanwhile:
            if reports:
                meanwhile.submit(import_module, "depthwidth.training.sweeps.page")
            data = study.source.dataset()
        store.begin(study.trials)
        trainer = Trainer(study, store, pool, listener)
        if study.baselines and store.baselines() is None:
            trainer.run_beside(fit_baselines, store.save_baselines)
        runs = _Runs(study, trainer, data)
        if study.goal:
            _search(study, study.goal, runs)
        else:
            runs.train(list(study.parameters), study.seeds)
    devices = {device for state in trainer.states.values() for device in state.devices}
    result = SweepResult(
        title=study.source.title,
        runs=runs.in_order(),
        baseline_rmse=data.constant_rmse(data.val),
        study=study.shared(),
        environment=environment() | {"devices": ", ".join(sorted(devices))},
        budgets=study.grid.budgets,
        goal=study.goal,
        columns=study.source.facts,
        cautions=tuple(study.source.cautions),
    )
    if not study.baselines:
        return result
    baselines, noise = store.baselines() or {}, {}
    if good := [run for run in result.runs if run.status == "ok"]:
        from depthwidth.training.sweeps.noise import estimate_noise

        best = min(good, key=lambda run: run.error("val"))
        state = trainer.state(study.trials_of(best.hidden, best.seed, trainer.state)[1])
        model = scaled_network(state.kept, study.recipe.activation)
        # No model can beat the noise, so the error of any caps the estimate.
        noise = estimate_noise(data, model, [best.per_target, *baselines.values()])
    return replace(result, baselines=baselines, noise=noise)


class _Runs:
    """The runs that this command has asked for."""

    def __init__(self, study: Study, trainer: Trainer, data: Dataset) -> None:
        self._study, self._trainer, self._data = study, trainer, data
        self._runs: dict[tuple[Hidden, int], Run] = {}

    def train(self, shapes: list[Hidden], seeds: list[int]) -> list[Run]:
        keys = list(product(shapes, seeds))
        self._trainer.train(keys)
        for key in keys:
            if key not in self._runs:
                self._runs[key] = self._study.run(*key, self._measured, self._data)
        return [self._runs[key] for key in keys]

    def in_order(self) -> tuple[Run, ...]:
        keys = product(self._study.parameters, self._study.seeds)
        return tuple(self._runs[key] for key in keys if key in self._runs)

    def _measured(self, trial: Trial) -> State:
        state = self._trainer.state(trial)
        complete_errors(state, self._data, self._study.recipe.activation)
        return state


def _search(study: Study, goal: Goal, runs: _Runs) -> None:
    def excess(hidden: Hidden, all_seeds: bool) -> float:
        seeds = study.seeds if all_seeds else study.seeds[:1]
        return goal.typical_excess(Shape(tuple(runs.train([hidden], seeds))))

    shapes = sorted(study.parameters, key=lambda h: goal.size(h, study.parameters[h]))
    found = Search(shapes, excess).run()
    # The other depths at its budget give the verdict on depth where it matters.
    runs.train(study.grid.peers(found), study.seeds)
