"""The largest error that gradient descent leaves at the layer sizes that were built."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.floors import Floors
from depthwidth.inspection.estimates import estimate_error
from depthwidth.inspection.scope import Scope, choose_scope
from depthwidth.network import Network
from depthwidth.studies.tradeoffs.rows import DepthResult, Trained
from depthwidth.target import Target
from depthwidth.training.sweeps import sweep
from depthwidth.training.sweeps.options import MAX_DEPTH, read_rates, read_recipe, read_seeds
from depthwidth.training.sweeps.runs import Shape
from depthwidth.training.sweeps.schedule import Listener

MAX_PARAMETERS = 100_000
_OPTIONS = (
    *("seeds", "rates", "steps", "batch", "optimizer", "momentum", "schedule", "decay"),
    *("decay_every", "min_rate", "init", "keep", "scale", "train_size", "val_size", "test_size"),
    *("data_seed", "workers", "scheduler"),
)
_FREE_ON_RESUMING = ("seeds", "rates", "workers", "scheduler")


def read_training(train: object) -> dict[str, Any]:
    """The keywords for the sweep, checked before any time is spent on building."""
    if not (train is True or isinstance(train, Mapping)):
        raise InputError('Cannot read train. Give True, or options of sweep, as {"steps": 2000}.')
    options = {} if train is True else {k: v for k, v in train.items() if v is not None}
    for name in options:
        if name not in _OPTIONS:
            raise InputError(f"train has no option {name!r}. Use any of {', '.join(_OPTIONS)}.")
    read_seeds(options)
    read_rates(options, read_recipe(options))
    return options


def with_training(
    rows: Sequence[DepthResult],
    floors: Floors,
    options: Mapping[str, Any],
    folder: Path | None,
    progress: Listener | None,
) -> tuple[list[DepthResult], list[str]]:
    """The rows with their error floors and trained errors, and notes on what was left out."""
    target = floors.target
    built = {row.network.hidden: row.network for row in rows if row.network and row.neurons}
    shapes = [hidden for hidden, network in built.items() if _trainable(network)]
    trained: dict[tuple[int, ...], Trained] = {}
    notes = []
    if shapes:
        output = folder and folder / _study_name(target, options)
        result = sweep(target, hidden=shapes, output=output, progress=progress, **options)
        scope, _ = choose_scope(built[shapes[0]], None, None, {}, None, None)
        assert scope is not None
        trained = {shape.hidden: _measured(shape, target, scope) for shape in result.shapes}
    if len(shapes) < len(built):
        notes.append(
            f"Shapes past {MAX_PARAMETERS:,} parameters or depth {MAX_DEPTH} were not trained. "
            f"Loosen {option('eps')}, or train them with `depthwidth sweep`."
        )
    if not built:
        notes.append("No network with a hidden layer was built, so there was nothing to train.")

    def extended(row: DepthResult) -> DepthResult:
        if row.network is None or row.network.hidden not in built:
            return row
        hidden = row.network.hidden
        return replace(row, error_floor=floors.for_hidden(hidden), trained=trained.get(hidden))

    return list(map(extended, rows)), notes


def _trainable(network: Network) -> bool:
    return network.parameters <= MAX_PARAMETERS and network.depth <= MAX_DEPTH


def _study_name(target: Target, options: Mapping[str, Any]) -> str:
    """A folder name for this target and these options: a sweep's folder holds one study."""
    recipe = {name: value for name, value in options.items() if name not in _FREE_ON_RESUMING}
    study = json.dumps([target.to_json(), recipe], sort_keys=True, default=str)
    return f"training-{hashlib.sha256(study.encode()).hexdigest()[:8]}"


def _measured(shape: Shape, target: Target, scope: Scope) -> Trained:
    scored = [
        (estimate_error(run.network, target, scope, seed=0).worst.error, run)
        for run in shape.runs
        if run.network is not None
    ]
    if not scored:
        return Trained((), None, len(shape.runs), None)
    scored.sort(key=lambda pair: pair[0])
    best = scored[0][1]
    errors = tuple(error for error, _ in scored)
    return Trained(errors, best.test_rmse, len(shape.runs), best.network)
