"""Training one network for a while, with its learning curve and its final errors."""

import copy
import math
import time
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from depthwidth.training.measuring import record_errors
from depthwidth.training.randomness import batch_rows, initial_parameters
from depthwidth.training.recipe import Recipe, Trial, count_parameters
from depthwidth.training.rows import Arrays, Rows, accelerators, start_jax
from depthwidth.training.state import State, Status

if TYPE_CHECKING:
    from depthwidth.training.engine import JaxEngine
    from depthwidth.training.native.engine import NativeEngine

Engine: TypeAlias = "JaxEngine | NativeEngine"

# Past these, a step's numbers outgrow the processor's cache, and XLA's products are as fast.
_NATIVE_PARAMETERS, _NATIVE_VALUES, _NATIVE_LAYERS = 100_000, 250_000, 12
CURVE_ROWS = 10_000
_FLAT_EVALUATIONS_TO_STOP = 5
_FLAT_RATIO = 1e-6
_DIVERGED_RATIO = 10


@lru_cache(maxsize=16)
def engine_for(sizes: tuple[int, ...], recipe: Recipe, only_jax: bool = False) -> Engine:
    """Generated machine code for a small ReLU network on a CPU, and JAX for any other."""
    is_small = (
        count_parameters(sizes[0], sizes[1:-1], sizes[-1]) <= _NATIVE_PARAMETERS
        and recipe.batch * sum(sizes) <= _NATIVE_VALUES
        and len(sizes) <= _NATIVE_LAYERS
    )
    if is_small and recipe.activation == "relu" and not (only_jax or accelerators()):
        # LLVM may not load, or may not know this processor.
        with suppress(ImportError, OSError, RuntimeError):
            from depthwidth.training.native.engine import NativeEngine

            return NativeEngine(sizes, recipe)
    start_jax()
    from depthwidth.training.engine import JaxEngine

    return JaxEngine(sizes, recipe)


def advance(rows: Rows, recipe: Recipe, trial: Trial, state: State, seconds: float) -> State:
    """The state after about `seconds` more of training, or at its end if that comes first.

    Where it pauses has no effect on any later number.
    """
    deadline = time.monotonic() + seconds
    data = rows.dataset
    sizes = (data.inputs.shape[1], *trial.hidden, data.outputs.shape[1])
    engine = engine_for(sizes, recipe, rows.only_jax)
    state = copy.deepcopy(state)
    if not state.parameters:
        state.parameters = initial_parameters(sizes, trial.seed, recipe.init)
        state.moments = engine.initial_moments(state.parameters)
    if engine.device(rows) not in state.devices:
        state.devices.append(engine.device(rows))
    parameters, moments = state.parameters, state.moments
    evaluations = recipe.evaluation_steps(len(data.train[:CURVE_ROWS]) + len(data.val))
    with np.errstate(over="ignore", invalid="ignore"):
        while True:
            due = min(s for s in evaluations if s > max(state.curve_steps, default=-1))
            if state.step < due:
                start, stop = state.step, min(due, state.step + recipe.stretch(sizes))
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
    squares = {
        "train": data.squared_errors(predicted, probe),
        "val": data.squared_errors(engine.predict(rows, parameters, data.val), data.val),
    }
    train, val = (math.sqrt(errors.mean(axis=1).mean()) for errors in squares.values())
    weights = [np.array(array) for array in parameters]
    if not (math.isfinite(train + val) and all(np.isfinite(array).all() for array in weights)):
        return "diverged"
    state.curve_steps.append(state.step)
    state.curve_train.append(train)
    state.curve_val.append(val)
    for name, errors in squares.items() if data.standardised else ():
        state.standard_curve.setdefault(name, []).append(math.sqrt((errors / data.variance).mean()))
    *earlier, latest = state.standard_curve.get("val", state.curve_val)
    if recipe.keep == "last" or latest < min(earlier, default=math.inf):
        state.kept, state.kept_step = weights, state.step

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
    unmeasured = replace(state, status=status, parameters=[], moments=[])
    state = copy.deepcopy(unmeasured)
    if status != "diverged":
        record_errors(state, rows.dataset, lambda span: engine.predict(rows, state.kept, span))
    if status == "diverged" or not math.isfinite(sum(state.rmse.values())):
        return replace(unmeasured, status="diverged", kept=[])
    return state
