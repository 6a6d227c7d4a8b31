import math
from dataclasses import replace

import numpy as np
import pytest

from depthwidth.training import engine
from depthwidth.training.dataset import Dataset, Scaling, scaled_network
from depthwidth.training.loop import advance, engine_for
from depthwidth.training.native import code
from depthwidth.training.native.engine import NativeEngine
from depthwidth.training.randomness import batch_rows, initial_parameters
from depthwidth.training.recipe import Recipe, Trial
from depthwidth.training.rows import Rows
from depthwidth.training.state import State

# Each activation, and its derivative in terms of its value.
ACTIVATIONS = {
    "relu": (lambda z: np.maximum(z, 0), lambda a: a > 0),
    "sigmoid": (lambda z: 1 / (1 + np.exp(-z)), lambda a: a * (1 - a)),
    "tanh": (np.tanh, lambda a: 1 - a**2),
}
STAIRS = {"schedule": "staircase", "decay": 0.5, "decay_every": 7, "min_rate": 0.002}
SGD = Recipe(steps=40, batch=16, optimizer="sgd", momentum=0.95, keep="last", **STAIRS)


@pytest.fixture(scope="module")
def rows():
    inputs = np.random.default_rng(0).standard_normal((300, 3)).astype(np.float32)
    outputs = np.stack([np.sin(inputs[:, 0]) * inputs[:, 1], abs(inputs[:, 2])], axis=1)
    scalings = Scaling.uniform(3, 1.0), Scaling.uniform(2, 0.1)
    return Rows(Dataset(inputs, outputs, range(190), range(190, 253), range(253, 300), *scalings))


def finished(rows, recipe, trial):
    return advance(rows, recipe, trial, State(), math.inf)


def reference(data, recipe, trial):
    """Backpropagation and both optimisers, from their definitions, in float64."""
    activate, slope = ACTIVATIONS[recipe.activation]
    sizes = (data.inputs.shape[1], *trial.hidden, data.outputs.shape[1])
    weights = [w.astype(float) for w in initial_parameters(sizes, trial.seed, "he")]
    first, second = [0] * len(weights), [0] * len(weights)
    for step, batch in enumerate(batch_rows(190, recipe.batch, trial.seed, 0, recipe.steps)):
        values = [data.inputs[batch].astype(float)]
        for matrix, bias in zip(weights[:-2:2], weights[1:-2:2], strict=True):
            values.append(activate(values[-1] @ matrix + bias))
        residual = values[-1] @ weights[-2] + weights[-1] - data.outputs[batch]
        back, gradients = 2 * residual / residual.size, []
        for layer in reversed(range(len(values))):
            gradients[:0] = [values[layer].T @ back, back.sum(axis=0)]
            back = back @ weights[2 * layer].T * slope(values[layer])
        rate = max(trial.rate * 0.5 ** (step // 7), 0.002)
        for k, gradient in enumerate(gradients):
            if recipe.optimizer == "sgd":
                first[k] = 0.95 * first[k] + gradient
                weights[k] -= rate * first[k]
            else:
                first[k] = 0.95 * first[k] + 0.05 * gradient
                second[k] = 0.999 * second[k] + 0.001 * gradient**2
                size = np.sqrt(second[k] / (1 - 0.999 ** (step + 1))) + 1e-8
                weights[k] -= rate * first[k] / (1 - 0.95 ** (step + 1)) / size
    return weights


@pytest.mark.parametrize(
    ("optimizer", "activation", "only_jax"),
    [
        *(("sgd", "relu", False), ("adam", "relu", False), ("adam", "relu", True)),
        *(("sgd", "sigmoid", True), ("adam", "tanh", True)),
    ],
)
def test_updates_match_an_independent_float64_implementation(rows, optimizer, activation, only_jax):
    rows = replace(rows, only_jax=only_jax)
    recipe = Recipe(**vars(SGD) | {"optimizer": optimizer, "activation": activation})
    trial = Trial((6, 5), 3, 0.02)
    state = finished(rows, recipe, trial)
    for ours, theirs in zip(state.kept, reference(rows.dataset, recipe, trial), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
    assert abs(state.kept[-1]).max() > 1e-2


@pytest.mark.parametrize(("lanes", "sums"), [(16, 24), (8, 12), (4, 12)])
@pytest.mark.parametrize(
    ("sizes", "batch"), [((1, 1, 1), 1), ((35, 128, 17, 3), 13), ((16, 81, 5, 33, 18), 25)]
)
def test_generated_code_is_right_for_every_size_of_vector_and_remainder(
    sizes, batch, lanes, sums, monkeypatch
):
    host = code.processor()._replace(lanes=lanes, sums=sums)
    monkeypatch.setattr(code, "processor", lambda: host)
    rng = np.random.default_rng(1)
    inputs, outputs = (rng.standard_normal((190, n), np.float32) for n in (sizes[0], sizes[-1]))
    rows = Rows(Dataset(inputs, outputs, range(190), range(0), range(0), None, None))
    recipe, trial = replace(SGD, batch=batch, steps=6), Trial(sizes[1:-1], 3, 0.005)
    native, start = NativeEngine(sizes, recipe), initial_parameters(sizes, 3, "he")
    steps = batch_rows(190, batch, 3, 0, 6), recipe.rates(trial.rate, 0, 6)
    trained, _ = native.train(rows, start, native.initial_moments(start), *steps)
    for ours, theirs in zip(trained, reference(rows.dataset, recipe, trial), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)
    expected = scaled_network(trained, "relu")(inputs[7:])
    np.testing.assert_allclose(native.predict(rows, trained, range(7, 190)), expected, atol=1e-5)
    with pytest.raises(IndexError):
        native.predict(rows, trained, range(7, 191))


def test_jax_trains_where_code_cannot_be_generated(monkeypatch):
    def refuse():
        raise RuntimeError("No available targets are compatible with this triple")

    monkeypatch.setattr(code, "processor", refuse)
    assert isinstance(engine_for.__wrapped__((3, 4, 2), SGD), engine.JaxEngine)


def test_either_engine_goes_on_from_the_others_checkpoint(rows):
    recipe, trial = replace(SGD, optimizer="adam"), Trial((6, 5), 1, 0.02)
    state, turn = State(), 0
    while state.status == "running":
        turn += 1
        state = advance(replace(rows, only_jax=turn % 2 == 0), recipe, trial, state, 0)
    np.testing.assert_allclose(state.curve_val, finished(rows, recipe, trial).curve_val, rtol=1e-4)


def test_several_targets_choose_their_weights_on_a_common_scale(rows):
    # On the held-out rows, training helps the large target and harms the small one.
    outputs = rows.dataset.inputs[:, :2].copy()
    outputs[190:, 1] *= -1
    scaling = Scaling(np.zeros(2), np.array([1e-4, 1]))
    data = replace(rows.dataset, outputs=outputs, output_scaling=scaling)
    raw, standard = (
        finished(Rows(replace(data, standardised=on)), Recipe(400), Trial((12,), 0, 0.003))
        for on in (False, True)
    )
    assert raw.curve_val == standard.curve_val
    assert raw.rmse["val"] < standard.rmse["val"]
    assert standard.target_mse["val"][1] < 0.8 * raw.target_mse["val"][1]
    assert standard.standard_rmse["val"] == pytest.approx(min(standard.standard_curve["val"]))


def test_errors_are_those_of_the_network_in_the_targets_units(rows):
    state = finished(rows, SGD, Trial((6, 5), 0, 0.02))
    data = rows.dataset
    squares = (data.network(state.kept, "relu")(data.inputs) - 10 * data.outputs) ** 2
    for name in ("train", "val", "test"):
        expected = np.sqrt(squares[getattr(data, name)].mean())
        assert state.rmse[name] == pytest.approx(expected, rel=1e-5)


def test_pausing_at_every_chance_changes_no_bit(rows):
    recipe, trial = Recipe(**vars(SGD) | {"optimizer": "adam"}), Trial((6, 5), 1, 0.02)
    state, pauses = State(), 0
    while state.status == "running":
        state = State.from_bytes(advance(rows, recipe, trial, state, 0).to_bytes())
        pauses += 1
    whole = finished(rows, recipe, trial)
    assert pauses == len(whole.curve_steps) > 10
    assert (state.curve_val, state.rmse) == (whole.curve_val, whole.rmse)
    assert all(map(np.array_equal, state.kept, whole.kept))


def test_divergence_ends_a_trial_early_with_no_result(rows):
    state = finished(rows, SGD, Trial((6, 5), 0, 1e20))
    assert (state.status, state.kept, state.rmse) == ("diverged", [], {})
    assert state.step < SGD.steps


def test_a_layer_with_every_neuron_off_is_dead(rows):
    trial = Trial((6, 5), 0, 0.02)
    state = advance(rows, SGD, trial, State(), 0)
    state.parameters[1][:] = -100
    assert advance(rows, SGD, trial, state, math.inf).status == "dead"


@pytest.mark.parametrize("count", [7, 1000, 70_001])
def test_each_pass_visits_every_row_once_wherever_it_is_cut(count):
    steps = 3 * max(count, 30_000) // 100 + 1
    whole = batch_rows(count, 100, 5, 0, steps)
    cut = np.vstack([batch_rows(count, 100, 5, 0, 701), batch_rows(count, 100, 5, 701, steps)])
    assert np.array_equal(whole, cut)
    passes = whole.ravel()[: 3 * count].reshape(3, count)
    assert (np.sort(passes) == np.arange(count)).all()
    assert not np.array_equal(passes[0], passes[1])
    assert not np.array_equal(whole, batch_rows(count, 100, 6, 0, steps))


@pytest.mark.parametrize(("init", "variance"), [("he", 2 / 100), ("glorot", 2 / 900)])
def test_initial_weights_have_their_published_variance(init, variance):
    assert initial_parameters((100, 800, 1), 0, init)[0].var() == pytest.approx(variance, rel=0.02)


def test_a_compiler_option_that_xla_does_not_know_is_left_out(monkeypatch):
    monkeypatch.setattr(engine, "_WITHOUT_YNNPACK", {"xla_cpu_no_such_option": ""})
    assert engine._small_batch_options.__wrapped__() is None


def test_the_cosine_schedule_warms_up_then_falls_to_nothing():
    rates = Recipe(steps=1000).rates(0.1, 0, 1000)
    assert (rates[0], rates[500]) == pytest.approx((0.005, 0.05))
    assert rates.argmax() == 19
    assert 0 < rates[-1] < 1e-6
