"""Running a sweep from its options: check them, train what is missing, and save the answer."""

import os
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict
from itertools import product
from typing import Any

from depthwidth.core.arguments import option, shown
from depthwidth.core.errors import InputError
from depthwidth.core.pool import check_pool
from depthwidth.training.dataset import Dataset
from depthwidth.training.jobs import Machines, shared_rows
from depthwidth.training.recipe import Recipe, Trial, count_parameters
from depthwidth.training.state import State
from depthwidth.training.sweeps import options as reading
from depthwidth.training.sweeps.results import SweepResult
from depthwidth.training.sweeps.runs import Curve, RateTrial, Run
from depthwidth.training.sweeps.schedule import Listener, train_all
from depthwidth.training.sweeps.shapes import Hidden, read_shapes
from depthwidth.training.sweeps.sources import Source, read_source
from depthwidth.training.sweeps.store import Store, environment, locked_store

_MAX_ACTIVATIONS = 1 << 28
_MAX_PARAMETERS_IN_ALL = 500_000_000
_PREFERENCE = ("ok", "dead", "diverged")


class Study:
    """A checked request. A trial is one shape, seed and learning rate."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.recipe: Recipe = reading.read_recipe(options)
        self.seeds = reading.read_seeds(options)
        self.rates = reading.read_rates(options, self.recipe)
        self.source: Source = read_source(options, reading.read_sampling(options))
        inputs, outputs = len(self.source.input_names), len(self.source.output_names)
        self.parameters = {
            hidden: count_parameters(inputs, hidden, outputs)
            for hidden in read_shapes(options, inputs, outputs)
        }
        self._check_limits()
        self.trials = [Trial(*key) for key in product(self.parameters, self.seeds, self.rates)]

    def shared(self) -> dict[str, Any]:
        """All that the runs in one folder must have in common."""
        sizes = dict(zip(("train_size", "val_size", "test_size"), self.source.sizes, strict=True))
        settings = asdict(self.source.sampling) | sizes | asdict(self.recipe)
        return {"source": self.source.identity, **settings}

    def run(self, hidden: Hidden, seed: int, states: Mapping[Trial, State], data: Dataset) -> Run:
        tried = {rate: states[Trial(hidden, seed, rate)] for rate in self.rates}
        rate, state = min(
            tried.items(),
            key=lambda item: (_PREFERENCE.index(item[1].status), item[1].rmse.get("val", 0)),
        )
        return Run(
            hidden=hidden,
            seed=seed,
            rate=rate,
            status=state.status,
            parameters=self.parameters[hidden],
            train_rmse=state.rmse.get("train"),
            val_rmse=state.rmse.get("val"),
            test_rmse=state.rmse.get("test"),
            kept_step=state.kept_step,
            trials=tuple(RateTrial(r, s.status, s.rmse.get("val")) for r, s in tried.items()),
            curve=Curve(state.curve_steps, state.curve_train, state.curve_val),
            blocks={rows: state.blocks[rows] for rows in ("val", "test") if rows in state.blocks},
            network=data.network(state.kept, self.recipe.activation) if state.kept else None,
        )

    def _check_limits(self) -> None:
        repeats = len(self.seeds) * len(self.rates)
        if len(self.parameters) * repeats > reading.MAX_TRIALS:
            raise InputError(
                f"{len(self.parameters):,} shapes, {len(self.seeds):,} seeds and "
                f"{len(self.rates):,} rates make more than the limit of {reading.MAX_TRIALS:,} "
                "trainings. Use fewer."
            )
        if sum(self.parameters.values()) * repeats > _MAX_PARAMETERS_IN_ALL:
            raise InputError(
                f"The trainings have more than the limit of {_MAX_PARAMETERS_IN_ALL:,} parameters "
                "in all. Use fewer or smaller shapes."
            )
        values = len(self.source.input_names) + max(map(sum, self.parameters))
        if values * self.recipe.batch > _MAX_ACTIVATIONS:
            raise InputError(
                f"A batch would hold more than {_MAX_ACTIVATIONS:,} values. Use a smaller batch."
            )


def run_sweep(options: Mapping[str, Any], progress: Listener | None) -> SweepResult:
    study = Study(options)
    output = options.get("output")
    if output is not None and not (isinstance(output, str | os.PathLike) and str(output)):
        raise InputError(f"{option('output')} is {shown(output)}. Give the path of a folder.")
    scheduler = options.get("scheduler")
    machines = Machines(check_pool(options.get("workers"), scheduler), scheduler)
    with ExitStack() as stack:
        folder = output or stack.enter_context(tempfile.TemporaryDirectory())
        store = stack.enter_context(locked_store(folder, study.shared()))
        states = {trial: store.load(trial) for trial in study.trials}
        data = _train(study, states, store, machines, progress)
        devices = {device for state in states.values() for device in state.devices}
        result = SweepResult(
            title=study.source.title,
            runs=tuple(
                study.run(hidden, seed, states, data)
                for hidden, seed in product(study.parameters, study.seeds)
            ),
            baseline_rmse=data.constant_rmse(data.val),
            study=study.shared(),
            environment=environment() | {"devices": ", ".join(sorted(devices))},
            folder=store.folder if output else None,
        )
        if output:
            store.finish(result)
    return result


def _train(
    study: Study,
    states: dict[Trial, State],
    store: Store,
    machines: Machines,
    progress: Listener | None,
) -> Dataset:
    unfinished = sum(state.status == "running" for state in states.values())
    with ExitStack() as stack:
        # Workers start first, so that they load JAX while the rows are drawn.
        pool = stack.enter_context(machines.pool(unfinished)) if unfinished else None
        data = study.source.dataset()
        store.begin(study.trials)
        if pool:
            scratch = None if machines.scheduler else store.folder
            pool.share(stack.enter_context(shared_rows(data, scratch)))
            sizes = {trial: study.parameters[trial.hidden] for trial in states}
            train_all(pool, study.recipe, states, sizes, store.save, study.source.title, progress)
    return data
