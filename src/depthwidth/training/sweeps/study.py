"""A sweep's request, checked: its rows, its shapes, and the trainings that each run needs."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from itertools import product
from typing import Any

from depthwidth.core.errors import InputError
from depthwidth.training.dataset import Dataset
from depthwidth.training.recipe import Trial, count_parameters
from depthwidth.training.state import State
from depthwidth.training.sweeps import options as reading
from depthwidth.training.sweeps.goal import read_goal
from depthwidth.training.sweeps.rates import Merit, Rates
from depthwidth.training.sweeps.runs import Curve, RateTrial, Run
from depthwidth.training.sweeps.shapes import Hidden, read_grid
from depthwidth.training.sweeps.sources import read_source

_MAX_ACTIVATIONS = 1 << 28
_MAX_PARAMETERS_IN_ALL = 500_000_000
_PREFERENCE = ("ok", "dead", "diverged")

StateOf = Callable[[Trial], State]


class Study:
    """A trial is one shape, seed and learning rate. A run is a shape and seed at its best rate.

    A study of `version` 1 keeps that version's rules: its default shapes, a fixed grid of rates,
    numbered identifiers as inputs, JAX for every step, and weights and rates that are chosen in the
    targets' own units.
    """

    def __init__(self, options: Mapping[str, Any], version: int = reading.VERSION) -> None:
        self.version = version
        self.recipe = reading.read_recipe(options)
        self.seeds = reading.read_seeds(options)
        rates = reading.read_rates(options, self.recipe)
        is_fixed = version == 1 or len(rates) == 1 or reading.names_its_grid(options)
        extend = reading.read_switch(options, "extend_rates", not is_fixed)
        self.rates = Rates(rates, extend, self.recipe.min_rate)
        self.polish = reading.read_switch(options, "polish", False)
        self.baselines = reading.read_switch(options, "baselines", "data" in options)
        self.source = read_source(options, version)
        self.goal = read_goal(options, self.source.output_names)
        inputs, outputs = len(self.source.input_names), len(self.source.output_names)
        self.grid = read_grid(options, inputs, outputs, version)
        self.parameters = {h: count_parameters(inputs, h, outputs) for h in self.grid.shapes}
        self._check_limits()
        self.trials = [Trial(*key) for key in product(self.parameters, self.seeds, rates)]

    def shared(self) -> dict[str, Any]:
        """All that the runs in one folder must have in common."""
        sizes = dict(zip(("train_size", "val_size", "test_size"), self.source.sizes, strict=True))
        sampling = {k: v for k, v in asdict(self.source.sampling).items() if v is not None}
        return {"source": self.source.identity, **sizes, **sampling | sizes, **asdict(self.recipe)}

    def trials_of(self, hidden: Hidden, seed: int, state_of: StateOf) -> tuple[list[Trial], Trial]:
        """A run's trial at each rate, and the one that gives its result, as far as is known yet.

        `state_of` is called for each of them.
        """

        def merit(rate: float) -> Merit | None:
            state = state_of(Trial(hidden, seed, rate))
            if state.status == "running":
                return None
            standardised = state.standard_rmse.get("val") if self.version > 1 else None
            error = state.rmse.get("val", 0) if standardised is None else standardised
            return _PREFERENCE.index(state.status), error

        merits = {rate: merit(rate) for rate in self.rates.to_try(merit)}
        rate = min(merits, key=lambda rate: merits[rate] or ())
        status = state_of(Trial(hidden, seed, rate)).status
        result = Trial(hidden, seed, rate, polish=self.polish and status == "ok")
        state_of(result)
        return [Trial(hidden, seed, rate) for rate in merits], result

    def run(self, hidden: Hidden, seed: int, state_of: StateOf, data: Dataset) -> Run:
        trials, chosen = self.trials_of(hidden, seed, state_of)
        state = state_of(chosen)
        tried = [(trial.rate, state_of(trial)) for trial in trials]
        held_out = [rows for rows in ("val", "test") if rows in state.blocks]
        return Run(
            hidden=hidden,
            seed=seed,
            rate=chosen.rate,
            status=state.status,
            parameters=self.parameters[hidden],
            train_rmse=state.rmse.get("train"),
            val_rmse=state.rmse.get("val"),
            test_rmse=state.rmse.get("test"),
            kept_step=state.kept_step,
            trials=tuple(
                RateTrial(rate, s.status, s.rmse.get("val"), s.standard_rmse.get("val"))
                for rate, s in tried
            ),
            curve=Curve(
                state.curve_steps, state.curve_train, state.curve_val, state.standard_curve
            ),
            blocks={rows: state.blocks[rows] for rows in held_out},
            network=data.network(state.kept, self.recipe.activation) if state.kept else None,
            per_target=data.per_target(state.target_mse) if state.kept else {},
            standardised=state.standard_rmse,
            standard_blocks={r: b for r, b in state.standard_blocks.items() if r in held_out},
            polish_steps=state.polish_steps,
        )

    def _check_limits(self) -> None:
        repeats = len(self.seeds) * len(self.rates.grid)
        if len(self.parameters) * repeats > reading.MAX_TRIALS:
            raise InputError(
                f"{len(self.parameters):,} shapes, {len(self.seeds):,} seeds and "
                f"{len(self.rates.grid):,} rates make more than the limit of "
                f"{reading.MAX_TRIALS:,} trainings. Use fewer."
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
