"""Training one network for a while, with its learning curve and its final errors."""

import copy
import math
import time

import numpy as np

from depthwidth.training.engine import Arrays, Engine, Rows, engine_for
from depthwidth.training.randomness import batch_rows, initial_parameters
from depthwidth.training.recipe import Recipe, Trial
from depthwidth.training.state import State, Status

CURVE_ROWS = 10_000
_ERROR_BLOCKS = 20
_FLAT_EVALUATIONS_TO_STOP = 5
_FLAT_RATIO = 1e-6
_DIVERGED_RATIO = 10


def advance(rows: Rows, recipe: Recipe, trial: Trial, state: State, seconds: float) -> State:
    """The state after about `seconds` more of training, or at its end if that comes first.

    Where it pauses has no effect on any later number.
    """
    deadline = time.monotonic() + seconds
    data = rows.dataset
    sizes = (data.inputs.shape[1], *trial.hidden, data.outputs.shape[1])
    engine = engine_for(sizes, recipe)
    state = copy.deepcopy(state)
    if not state.parameters:
        state.parameters = initial_parameters(sizes, trial.seed, recipe.init)
        state.moments = engine.initial_moments(state.parameters)
    if rows.device.device_kind not in state.devices:
        state.devices.append(rows.device.device_kind)
    parameters, moments = rows.put(state.parameters), rows.put(state.moments)
    evaluations = recipe.evaluation_steps(len(data.train[:CURVE_ROWS]) + len(data.val))
    with np.errstate(over="ignore", invalid="ignore"):
        while True:
            due = min(s for s in evaluations if s > max(state.curve_steps, default=-1))
            if state.step < due:
                start, stop = state.step, min(due, state.step + engine.stretch)
                batches = batch_rows(len(data.train), recipe.batch, trial.seed, start, stop)
                rates = recipe.rates(trial.rate, start, stop)
                parameters, moments = engine.train(rows, parameters, moments, batches, rates)
                state.step = stop
            if state.step == due:
                status = _evaluate(engine, rows, recipe, parameters, state)
                if status != "running":
                    return _finish(engine, rows, state, status)
            if time.monotonic() >= deadline:
                state.parameters = [np.array(array) for array in parameters]
                state.moments = [np.array(array) for array in moments]
                return state


def _evaluate(
    engine: Engine, rows: Rows, recipe: Recipe, parameters: Arrays, state: State
) -> Status:
    """Add a point to the learning curves, and say whether the trial has ended."""
    data = rows.dataset
    probe = data.train[:CURVE_ROWS]
    predicted = engine.predict(rows, parameters, probe)
    train = math.sqrt(data.squared_errors(predicted, probe).mean())
    val = math.sqrt(
        data.squared_errors(engine.predict(rows, parameters, data.val), data.val).mean()
    )
    weights = [np.array(array) for array in parameters]
    if not (math.isfinite(train + val) and all(np.isfinite(array).all() for array in weights)):
        return "diverged"
    if recipe.keep == "last" or val < min(state.curve_val, default=math.inf):
        state.kept, state.kept_step = weights, state.step
    state.curve_steps.append(state.step)
    state.curve_train.append(train)
    state.curve_val.append(val)

    wanted_range = np.ptp(data.outputs[: probe.stop], axis=0).max()
    flat = np.ptp(predicted, axis=0).max() < _FLAT_RATIO * wanted_range
    state.flat_evaluations = state.flat_evaluations + 1 if flat else 0
    # Momentum can revive a layer, so one flat evaluation does not end a trial.
    if state.step < recipe.steps and state.flat_evaluations < _FLAT_EVALUATIONS_TO_STOP:
        return "running"
    if train > _DIVERGED_RATIO * max(state.curve_train[0], data.constant_rmse(probe)):
        return "diverged"
    return "dead" if flat else "ok"


def _finish(engine: Engine, rows: Rows, state: State, status: Status) -> State:
    data = rows.dataset
    state.status, state.parameters, state.moments = status, [], []
    if status != "diverged":
        kept = rows.put(state.kept)
        for name, span in (("train", data.train), ("val", data.val), ("test", data.test)):
            errors = data.squared_errors(engine.predict(rows, kept, span), span)
            state.rmse[name] = math.sqrt(errors.mean())
            blocks = np.array_split(errors, min(_ERROR_BLOCKS, len(errors)))
            state.blocks[name] = [float(block.mean()) for block in blocks]
    if status == "diverged" or not math.isfinite(sum(state.rmse.values())):
        state.status, state.kept, state.rmse, state.blocks = "diverged", [], {}, {}
    return state
