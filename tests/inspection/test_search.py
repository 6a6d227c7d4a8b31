"""The proof on boxes, from the search to the checked file."""

import base64
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from region_cases import mirrored, network_of, random_network, sawtooth_square, with_spike

from depthwidth import check, inspect, load
from depthwidth.checker.boxes.tree import tree_text
from depthwidth.core.errors import CheckFailed, InputError
from depthwidth.inspection import search
from depthwidth.inspection.search import search_error
from depthwidth.network import Layer
from depthwidth.target import make_target

CUBE = {"x[3]": (-1, 1)}
FORMULA = "x[0]*x[1] + x[2]^2"
NETWORK = random_network([3, 8, 8, 1], dtype="float32")
WORDS = "inspect", "net.onnx", "--box", "x[3]=-1:1", "--against", FORMULA, "--no-floors"


@pytest.fixture
def run(cli):
    NETWORK.save("net.onnx")
    return lambda *words: cli(*WORDS, *words)


@pytest.fixture(scope="module")
def proven():
    return search_error(NETWORK, make_target(FORMULA, CUBE)).certified()


@pytest.mark.parametrize(
    ("network", "formula", "box"),
    [
        (sawtooth_square(4), "x^2", {"x": (0, 1)}),
        (random_network([1, 6, 6, 6, 1], 1), "sin(5*x)", {"x": "0:pi"}),
        (random_network([2, 8, 8, 2], 2), ["x*y", "abs(x - y)"], {"x": (-1, 1), "y": "0:1/3"}),
        (mirrored(random_network([2, 5, 5, 1], 3), 0.25), "x - y", {"x": (-2, 2), "y": (-1, 3)}),
    ],
)
def test_boxes_agree_with_exact_regions(network, formula, box):
    exact = inspect(network, box, formula, floors=False).error
    found = search_error(network, make_target(formula, box), gap=1e-4)
    assert found.lower <= exact.sup_upper
    assert exact.sup_lower <= found.upper <= 1.0001 * found.lower


@pytest.mark.parametrize(("inputs", "height"), [(3, 0.75), (5, -0.75), (8, 0.75)])
def test_a_spike_that_sampling_misses_is_found(inputs, height):
    place = np.random.default_rng(inputs).integers(-900, 900, inputs) / 1024 + 2.0**-20
    network, box = with_spike(place, height, 2.0**-12), {f"x[{inputs}]": (-1, 1)}
    result = inspect(network, box, "sum(x) + x[0]*x[1]/8", floors=False)
    peak = abs(height - place[0] * place[1] / 8)
    assert result.error.worst.error <= 1 / 8
    assert result.sup_error_lower <= peak <= result.sup_error <= 1.01 * result.sup_error_lower
    assert result.summary()["worst_point"] == pytest.approx(place, abs=2.0**-12)


def test_the_work_limit_leaves_ends_that_hold(proven):
    result = inspect(NETWORK, CUBE, FORMULA, max_work=3, floors=False)
    assert result.sup_error_lower <= proven.bound < result.sup_error
    assert (result.summary()["limited_by"], result.summary()["tight"]) == ("work", False)
    assert "max_work" in result.notes[-1]


def test_a_hopeless_search_stops_early_unless_a_limit_is_given(monkeypatch):
    monkeypatch.setattr(search, "DEFAULT_BOXES", 4001)
    target = make_target("0", {"x[24]": (-1, 1)})
    network = random_network([24, 24, 24, 24, 1])
    assert search_error(network, target).boxes < 1000
    assert search_error(network, target, max_boxes=1001).boxes == 1001


def test_little_memory_changes_the_order_but_not_the_claim(monkeypatch):
    monkeypatch.setattr(search, "_FRONTIER_BYTES", 56 * 40)
    found = search_error(sawtooth_square(5), make_target("x^2", {"x": (0, 1)}))
    assert check(found.certified()).bound >= 4.0**-6 >= found.lower


def test_an_interrupt_leaves_ends_that_hold_and_no_file(run, proven, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    result = inspect(NETWORK, CUBE, FORMULA, progress=interrupt)
    assert result.sup_error_lower <= proven.bound < result.sup_error
    monkeypatch.setattr(search.Search, "_halve", interrupt)
    outcome = run("--certify", "proven.onnx", "--json")
    assert (outcome.status, Path("proven.onnx").exists()) == (130, False)
    assert '"limited_by": "interrupt"' in outcome.out


def test_eps_is_decided_either_way(run, proven):
    passed = run("--eps", 2 * proven.bound, "--json").json
    assert passed["holds"] is True
    assert passed["boxes"] < check(proven).figures["boxes"]
    failed = run("--eps", 0.9 * proven.bound, "--json").json
    point = failed["worst_point"]
    assert failed["holds"] is False
    assert abs(NETWORK(point) - make_target(FORMULA, CUBE)(point)) > 0.9 * proven.bound
    assert run("--eps", proven.bound, "--max-work", 1, "--json").json["holds"] is None


def test_a_tie_is_left_open():
    found = search_error(network_of(([[1, 0, 0]], [0])), make_target("0", CUBE), eps=1)
    assert (found.holds, found.limited_by) == (None, "rounding")


@pytest.mark.parametrize("inputs", [1, 3])
def test_each_output_has_its_own_tolerance(inputs, tmp_path):
    """The first output is 1% too high, and the second is 1/2 too high."""
    first = np.eye(inputs)[0]
    network, box = network_of(([101 * first, first], [0, 0.5])), {f"x[{inputs}]": (1, 9)}

    def asked(**keywords):
        return inspect(network, box, ["100*x[0]", "x[0]"], **keywords)

    assert asked(eps=[9.1, 0.6]).holds
    assert (asked(eps=[9.1, 0.4]).holds, asked(eps=[9.1, 0.4]).worst.output) == (False, 1)
    assert asked(rtol=["0.99%", 0.6]).holds is False
    result = asked(rtol=["1.1%", 0.6], certify=tmp_path / "a.onnx")
    first, second = check(tmp_path / "a.onnx").outputs
    assert first["bound"] == 0 and 0.01 < first["relative_bound"] <= 0.011
    assert result.summary()["outputs"] == 2
    stricter = result.certified.certificate.revised(
        outputs=[{**first, "relative_bound": 0.0099}, second]
    )
    with pytest.raises(CheckFailed, match="bound of the output"):
        check(replace(result.certified, certificate=stricter))


def test_a_certificate_is_written_and_checked(run, cli):
    found = run("--certify", "proven.onnx", "--json").json
    checked = cli("check", "proven.onnx", "--json").json
    assert found["sup_error_lower"] < checked["real_bound"] < checked["bound"] < found["bound"]
    assert found["bound"] <= 1.01 * found["sup_error_lower"]
    assert checked["covers_rounding"] is True
    again = cli("inspect", "proven.onnx", "--against", FORMULA, "--no-floors", "--json").json
    assert again["refutes_certificate"] is False
    network = load("proven.onnx")
    lower = network.certificate.revised(bound=found["sup_error_lower"])
    replace(network, certificate=lower).save("false.onnx")
    assert cli("check", "false.onnx").status == 1


def test_no_certificate_is_written_for_a_tolerance_that_fails(run):
    outcome = run("--eps", 0.01, "--certify", "proven.onnx")
    assert (outcome.status, Path("proven.onnx").exists()) == (2, False)
    assert "FAILS" in outcome.out


@pytest.mark.parametrize(("activation", "error"), [("tanh", 1 - np.tanh(1)), ("sigmoid", 0.5)])
def test_a_smooth_network_is_proven_in_real_arithmetic(activation, error, tmp_path):
    network = network_of(([[1]], [0]), ([[1]], [0]), activation=activation)
    result = inspect(network, {"x": (0, 1)}, "x", certify=tmp_path / "a.onnx")
    assert result.sup_error_lower == pytest.approx(error)
    assert error < result.sup_error <= 1.01 * error
    verdict = check(tmp_path / "a.onnx")
    assert "real arithmetic only" in verdict.statement
    assert verdict.figures["covers_rounding"] is False


def test_slices_are_proven_too():
    network = network_of(([[1, 1, 1, 1]], [0]), ([[1]], [0]), activation="tanh")
    box = {"x[4]": (0, 1)}
    held = inspect(network, box, "0", fix={"x[1]": "1/3"})
    assert held.worst.point == (1, 1 / 3, 1, 1)
    assert np.tanh(10 / 3) < held.sup_error < 1.01
    slanted = inspect(network, box, "0", through=[[0, 0, 0, 0], [0.5, 0, -0.25, 0]])
    assert np.tanh(0.25) < slanted.sup_error < 1.01 * np.tanh(0.25)


def test_a_proof_survives_another_order_of_summation(proven):
    first, second, last = proven.layers
    order = np.arange(8)[::-1]
    layers = (
        Layer(first.weights[order], first.bias[order]),
        Layer(second.weights[:, order], second.bias),
    )
    assert check(replace(proven, layers=(*layers, last))).bound < proven.bound


def test_other_weights_fail(proven):
    *hidden, last = proven.layers
    with pytest.raises(CheckFailed, match="on the box around"):
        check(replace(proven, layers=(*hidden, Layer(last.weights * 2, last.bias))))


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ([0], "only .* is proven"),
        ([], "does not cover"),
        ([1, 0], "does not cover"),
        ([4, 0, 0], "does not cover"),
        ([0, 1, 0], "only .* is proven"),
        ([1, *[1, 0] * 60, 0, 0], "too deep"),
        ("?", "cannot be decoded"),
        (None, "cannot be decoded"),
        (base64.b64encode(zlib.compress(bytes(3))).decode(), "cannot be decoded"),
    ],
)
def test_a_damaged_tree_fails(proven, tree, message):
    text = tree_text(np.array(tree)) if isinstance(tree, list) else tree
    with pytest.raises(CheckFailed, match=f"{message}.*inspect"):
        check(replace(proven, certificate=proven.certificate.revised(proof={"tree": text})))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--certify a.nnet", "Only ONNX"),
        ("--certify absent/a.onnx", "folder that exists"),
        ("--certify a.onnx --fix x[0]=0", "whole box"),
        ("--eps -1", "positive"),
        ("--eps 1 --eps 2", "2 values for 1 output"),
        ("--gap 0", "--gap 10%"),
        ("--workers 0", "--workers"),
    ],
)
def test_bad_input_gets_one_message(run, words, message):
    outcome = run(*words.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_a_question_needs_a_formula_and_a_network_with_a_proof():
    with pytest.raises(InputError, match="eps needs a formula"):
        inspect(NETWORK, CUBE, eps=1)
    with pytest.raises(InputError, match="threshold"):
        inspect(replace(NETWORK, activation="threshold"), CUBE, FORMULA, certify="a.onnx")


def test_the_report_shows_slices_and_where_the_error_is_large(tmp_path):
    result = inspect(NETWORK, CUBE, FORMULA, floors=False, output=tmp_path)
    assert (tmp_path / "report.html").read_text().count("data:image/png") == 2
    curve = result.plot_slices().axes[0].lines[1].get_ydata()
    assert np.abs(curve).max() == pytest.approx(result.sup_error_lower, rel=0.01)


def test_a_sampled_point_that_breaks_the_tolerance_decides_it():
    spike = "relu(1 - 30*(abs(x[0] - 0.31) + abs(x[1] - 0.62) + abs(x[2] - 0.17)))"
    result = inspect(network_of(([[0, 0, 0]], [0])), {"x[3]": "0:1"}, spike, eps=0.1, max_work=1)
    assert result.holds is False
    assert result.worst.error > 0.1


def test_a_change_of_type_says_how_to_prove_the_network_again(cli, proven):
    proven.save("a.onnx")
    outcome = cli("convert", "a.onnx", "b.onnx", "--dtype", "float64")
    assert "inspect --certify" in outcome.out
    assert "Building" not in outcome.out
