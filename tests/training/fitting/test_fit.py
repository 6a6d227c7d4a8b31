import time
from itertools import count

import numpy as np
import onnxruntime
import pytest

import depthwidth
from depthwidth import InputError, Layer, Network, UnreachableError

UNIT = {"x": (0, 1)}
SQUARE = ("fit", "x^2", "--box", "x=0:1", "--effort", "0.1")
LINE = np.linspace(0, 1, 2**12 + 1)[:, None]


def test_a_shape_comes_near_the_least_error_that_it_can_have():
    """n equal pieces leave x² on [0, 1] an error of 1/(8n²), and 4 neurons make at most 5."""
    network = depthwidth.fit("x^2", UNIT, hidden=4, effort=0.1)
    worst = np.abs(network(LINE) - LINE**2).max()
    assert network.hidden == (4,)
    assert 1 / (8 * 5**2) <= worst <= network.bound <= 1.05 / (8 * 4**2)


def test_the_command_writes_the_fewest_neurons_with_the_keys_of_build(cli, tmp_path):
    words = ("--eps", "0.006", "--max-depth", "2", "--dtype", "float32", "--json", "-o")
    result = cli(*SQUARE, *words, "fit.onnx").json
    assert result.keys() >= cli("build", *SQUARE[1:4], *words, "built.onnx").json.keys()
    assert result["hidden"] in ([4], [5])
    session = onnxruntime.InferenceSession(tmp_path / "fit.onnx")
    (values,) = session.run(None, {session.get_inputs()[0].name: LINE.astype(np.float32)})
    proven = depthwidth.check(tmp_path / "fit.onnx").bound
    assert np.abs(values - LINE**2).max() <= proven <= result["bound"] <= 0.006


def test_a_seed_gives_one_network_however_slow_the_machine(monkeypatch):
    def weights(seed):
        network = depthwidth.fit("sin(3*x)", UNIT, hidden=(3, 2), seed=seed, effort=0.02)
        return [layer.weights.tobytes() for layer in network.layers]

    first = weights(1)
    for clock in ("process_time", "monotonic", "perf_counter"):
        monkeypatch.setattr(time, clock, count(step=1000).__next__)
    assert weights(1) == first != weights(2)


def test_an_error_out_of_reach_names_what_was_reached_and_writes_nothing(cli, tmp_path):
    (tmp_path / "net.onnx").write_text("mine")
    outcome = cli(*SQUARE, "--eps", "1e-4", "--max-depth", "1", "-o", "net.onnx", "--json")
    assert (outcome.status, outcome.out) == (2, "")
    # The best line is 1/8 from x².
    assert "a proven error of 0.12" in outcome.err and "raise --max-depth," in outcome.err
    assert (tmp_path / "net.onnx").read_text() == "mine"


@pytest.mark.parametrize("formula", ["3*x - 1", "7"])
def test_an_affine_formula_takes_no_neurons(formula):
    network = depthwidth.fit(formula, UNIT, 1e-9)
    assert network.hidden == () and network.bound <= 1e-9


def test_each_output_keeps_its_own_tolerance_in_its_own_units():
    formulas, box = ["1e6*exp(T/50 - 6)", "1e-3*sin(T/50)"], {"T": (300, 400)}
    network = depthwidth.fit(formulas, box, [0, 5e-5], rtol=["2%", 0], max_depth=2, effort=0.1)
    T = 300 + 100 * LINE
    rate, wave = 1e6 * np.exp(T / 50 - 6), 1e-3 * np.sin(T / 50)
    errors = np.abs(network(T) - np.hstack([rate, wave]))
    assert np.all(errors <= np.hstack([0.02 * rate, 5e-5 + 0 * wave]))
    assert network.neurons <= 8


def test_a_start_is_improved_in_its_own_activation_and_order_of_inputs():
    rng = np.random.default_rng(0)
    layers = (Layer(rng.normal(size=(n, m)), rng.normal(size=n)) for m, n in ((2, 5), (5, 1)))
    start = Network(tuple(layers), "tanh", input_names=("y", "x"))
    network = depthwidth.fit("x^2 + y", {"x": (0, 1), "y": (0, 1)}, start=start, effort=0.02)
    points = rng.random((1000, 2))
    assert (network.hidden, network.activation, network.input_names) == ((5,), "tanh", ("x", "y"))
    assert np.abs(network(points)[:, 0] - points[:, 0] ** 2 - points[:, 1]).max() <= network.bound
    assert network.bound < 1e-2


def test_a_certified_start_brings_its_target_and_shrinks_to_a_looser_error():
    built = depthwidth.build("x^2", UNIT, 1e-3, max_depth=2)
    network = depthwidth.fit(eps=0.02, start=built, effort=0.1)
    assert network.neurons <= 3 < built.neurons
    assert np.abs(network(LINE) - LINE**2).max() <= network.bound <= 0.02


@pytest.mark.parametrize(
    ("given", "formula", "box"),
    [({"formula": "x^3"}, "x^3", "0:1"), ({"box": {"x": "0:2"}}, "x^2", "0:2")],
)
def test_a_start_keeps_its_type_and_whatever_of_its_target_is_not_given(given, formula, box):
    built = depthwidth.build("x^2", UNIT, 0.05, max_depth=2, dtype="float32")
    network = depthwidth.fit(start=built, effort=0.01, **given)
    target = network.certificate.target
    assert (list(target["formulas"]), target["inputs"][0]["box"]) == ([formula], box)
    assert network.dtype == "float32"


def test_a_start_on_another_box_keeps_its_models_names_and_steps():
    model = "x in 0:1\na = 2\nx_next = a*x\noutput x_next eps 1e-6"
    built = depthwidth.build(model=model, unroll=2)
    network = depthwidth.fit(start=built, box={"x": (1, 2)}, const={"a": 3}, effort=0.01)
    assert network.output_names == built.output_names
    assert abs(network([[2.0]])[0, 0] - 3 * 3 * 2) <= network.bound < 1


def test_a_start_from_a_sweep_brings_its_box():
    start = Network(ONE_NEURON, input_names=("T",), input_ranges={"T": (1.0, 2.5)})
    network = depthwidth.fit("log(T)", start=start, effort=0.01)
    assert network.certificate.target["inputs"][0]["box"] == "1:2.5"


def test_a_width_that_was_too_little_is_named():
    with pytest.raises(UnreachableError, match="raise max_width or max_depth,"):
        depthwidth.fit("x^2", UNIT, 1e-4, max_width=2, max_depth=2, effort=0.01)


def test_a_start_whose_certificate_cannot_be_beaten_comes_back():
    built = depthwidth.build("x^2", UNIT, 1e-2, max_depth=2)
    assert depthwidth.fit(start=built, effort=0.01, max_work=1).bound == built.bound


def test_a_models_tolerance_only_weighs_its_outputs_at_a_given_shape():
    model = "x in 0:1\nsmall = x^2\nlarge = 1000*x^2\noutput small eps 1e-6\noutput large eps 1e-3"
    network = depthwidth.fit(model=model, hidden=3, effort=0.05)
    errors = np.abs(network(LINE) - LINE**2 * [1, 1000]).max(axis=0)
    assert network.output_names == ("small", "large")
    assert np.all(errors <= [one["bound"] for one in network.certificate["outputs"]])
    assert errors[1] / errors[0] == pytest.approx(1000, rel=0.1)
    with pytest.raises(UnreachableError, match="times the tolerance"):
        depthwidth.fit(model=model, max_depth=1)


def test_a_proof_that_runs_out_of_work_says_so():
    with pytest.raises(UnreachableError, match="raise max_work"):
        depthwidth.fit("x^2", UNIT, 0.02, hidden=4, max_work=1, effort=0.05)


ONE_NEURON = Layer(np.ones((1, 1)), np.zeros(1)), Layer(np.ones((1, 1)), np.zeros(1))


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"eps": None}, "or the hidden layers"),
        ({"eps": -1}, "positive number"),
        ({"hidden": (4, 0)}, "whole number"),
        ({"hidden": (1000, 1000)}, "limit of 100,000"),
        ({"hidden": (4, 4), "max_depth": 2}, "past max_depth=2"),
        ({"hidden": 9, "max_width": 8}, "past max_width=8"),
        ({"effort": 0}, "above 0"),
        ({"seed": -1}, "whole number"),
        ({"dtype": "half"}, "float32"),
        ({"formula": "1/x"}, "1/x"),
        ({"formula": "where(x < 0.5, x, x + 1)"}, "jump"),
        ({"formula": "norm2(v) <= 1", "box": {"v[2]": (-2, 2)}}, "--mse"),
        ({"formula": "sum(v)", "box": {"v[99]": (0, 1)}}, "at most 32 inputs"),
        ({"formula": "x - 0.5", "eps": None, "rtol": 0.01}, "reaches or nears zero"),
        ({"formula": ["x", "x"], "start": Network(ONE_NEURON)}, "1 input and 1 output"),
        ({"start": Network(ONE_NEURON, "threshold")}, "no slope"),
        ({"start": Network(ONE_NEURON), "hidden": (2, 2)}, "1 hidden layer,"),
    ],
)
def test_bad_arguments_are_refused_before_any_training(keywords, words):
    arguments = {"formula": "x^2", "box": UNIT, "eps": 0.1, **keywords}
    with pytest.raises(InputError, match=words):
        depthwidth.fit(**arguments, progress=pytest.fail)


@pytest.mark.parametrize("output", ["net.nnet", "net.pt", "missing/net.onnx", "."])
def test_a_file_that_cannot_be_written_is_refused_before_any_training(cli, monkeypatch, output):
    monkeypatch.setattr("depthwidth.training.fitting.fit", pytest.fail)
    assert cli(*SQUARE, "--eps", "0.1", "-o", output).status == 2
