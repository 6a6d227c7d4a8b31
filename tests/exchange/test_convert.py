import json

import numpy as np
import onnx
import pytest
from onnx_graphs import claimed_network, random_network, same_weights

from depthwidth import build, check, convert, load
from depthwidth.exchange.reading import read
from depthwidth.exchange.solvers import neuron_bounds

NNET = "1,1,1,1,\n1,1,\n0,\n0.0,\n4.0,\n2.0,1.0,\n3.0,2.0,\n1.5,\n0.25,\n"
SQUARE = {"x": (-1, 1), "y": (-1, 1)}


@pytest.fixture(scope="module")
def product():
    return build("x*y", box=SQUARE, eps=1e-4)


def test_to_nnet_and_back_keeps_the_weights_and_reports_the_lost_certificate(cli, product):
    product.save("a.onnx")
    there = cli("convert", "a.onnx", "b.nnet")
    assert there.status == 0
    assert "certificate was dropped" in there.out
    assert read("b.nnet").box == ((-1, 1), (-1, 1))
    back = cli("convert", "b.nnet", "c.onnx", "--json").json
    assert (back["certificate"], back["bound"], back["exact"]) == ("none", None, True)
    assert same_weights(load("c.onnx"), product)


def test_onnx_to_onnx_is_the_same_file(cli, tmp_path, product):
    product.save("a.onnx")
    assert cli("convert", "a.onnx", "b.onnx", "--json").json["certificate"] == "kept"
    assert (tmp_path / "a.onnx").read_bytes() == (tmp_path / "b.onnx").read_bytes()


def test_widening_proves_the_certificate_again(tmp_path):
    narrow = build("x*y", box=SQUARE, eps=1e-3, dtype="float32")
    result = convert(narrow, tmp_path / "wide.onnx", dtype="float64")
    assert (result.certificate, result.exact) == ("kept", True)
    assert check(tmp_path / "wide.onnx").bound <= result.network.bound <= narrow.bound


def test_narrowing_weakens_the_certificate_to_one_that_holds(tmp_path):
    wide = build("x^2", box={"x": (0, 1)}, eps=1e-9)
    result = convert(wide, tmp_path / "narrow.onnx", dtype="float32")
    assert result.certificate == "weakened"
    assert "weakened" in str(result)
    points = np.linspace(0, 1, 100_001)
    error = np.abs(load(tmp_path / "narrow.onnx")(points)[:, 0] - points**2).max()
    assert wide.bound < error <= check(tmp_path / "narrow.onnx").bound <= result.network.bound


def test_a_proof_that_does_not_carry_over_is_dropped(tmp_path):
    result = convert(claimed_network(), tmp_path / "net.onnx", dtype="float32")
    assert (result.certificate, result.exact) == ("dropped", False)
    assert load(tmp_path / "net.onnx").certificate is None


def test_an_edited_file_does_not_regain_its_certificate(cli):
    claimed_network().save("a.onnx")
    model = onnx.load("a.onnx")
    model.graph.node[0].attribute[0].f = 2.0
    onnx.save(model, "a.onnx")
    outcome = cli("convert", "a.onnx", "b.onnx")
    assert "dropped" in outcome.out
    assert "'layer_1'" in outcome.out
    assert load("b.onnx").certificate is None


def test_an_nnet_box_is_passed_on_or_its_loss_is_reported(cli, tmp_path):
    (tmp_path / "a.nnet").write_text(NNET)
    assert "clips its inputs" in cli("convert", "a.nnet", "b.onnx").out
    assert cli("convert", "a.nnet", "b.onnx", "--clip", "--bounds").status == 0
    assert load("b.onnx")([9])[0] == pytest.approx(load("a.nnet")([4])[0])
    stated = json.loads((tmp_path / "b.onnx.bounds.json").read_text())
    assert stated == [{"key": 0, "lower_bound": 0, "upper_bound": 4}]
    assert cli("convert", "a.nnet", "c.nnet", "--no-normalise", "--json").json["exact"]
    assert read("c.nnet").box == ((-2 / 3, 2 / 3),)


def test_the_certificate_narrows_the_bounds_and_they_still_hold(product):
    plain, proven = neuron_bounds(product, use_certificate=False), neuron_bounds(product)
    assert proven.used_certificate
    assert proven.largest < plain.largest
    assert not neuron_bounds(product, [(-2, 1), (-1, 1)]).used_certificate
    side = np.linspace(-1, 1, 257)
    values = np.stack(np.meshgrid(side, side), axis=-1).reshape(-1, 2)
    for layer, (low, high) in zip(product.layers, proven.layers, strict=True):
        sums = values @ layer.weights.T + layer.bias
        assert ((low <= sums) & (sums <= high)).all()
        values = np.maximum(sums, 0)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["a.onnx", "old.pt"], "to_torch"),
        (["a.onnx", "old.onnx", "--dtype", "int8"], "float32, float64"),
        (["a.onnx", "old.onnx", "--bounds"], "--box"),
        (["a.onnx", "old.onnx", "--box", "x[2]=0:1"], "--bounds"),
        (["a.onnx", "old.nnet", "--box", "x=0:1"], "takes 2 inputs"),
        (["a.onnx", "old.onnx", "--clip"], "NNet files only"),
        (["a.onnx", "old.onnx", "--vnnlib"], "finite range"),
        (["a.onnx", "old.onnx", "--vnnlib", "a.onnx", "--box", "x[2]=0:1"], ".vnnlib file"),
        (["a.onnx", "old.vnnlib"], "add --vnnlib old.vnnlib"),
        (["missing.onnx", "old.onnx"], "Cannot read missing.onnx"),
    ],
)
def test_a_refusal_changes_no_file(cli, tmp_path, words, message):
    random_network().save("a.onnx")
    (tmp_path / words[1]).write_text("old")
    outcome = cli("convert", *words)
    assert outcome.status == 2
    assert message in outcome.err
    assert (tmp_path / words[1]).read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


def test_a_box_past_the_sources_clipping_is_reported(cli, tmp_path):
    (tmp_path / "a.nnet").write_text(NNET)
    assert "differ there" in cli("convert", "a.nnet", "b.nnet", "--box", "x=0:5").out
    assert "differ there" not in cli("convert", "a.nnet", "b.nnet", "--box", "x=1:4").out


def test_bounds_left_from_an_earlier_network_are_reported(cli, tmp_path):
    (tmp_path / "a.nnet").write_text(NNET)
    assert "earlier" not in cli("convert", "a.nnet", "b.onnx", "--bounds").out
    assert "neurons.json is for an earlier" in cli("convert", "a.nnet", "b.onnx", "--clip").out


def test_the_box_as_vnnlib(cli, tmp_path):
    random_network(input_names=("x", "y")).save("a.onnx")
    boxes = "--box", "y=-1e-7:2", "--box", "x=0:1e22"
    assert cli("convert", "a.onnx", "b.onnx", "--vnnlib", *boxes, "--json").json["files"] == [
        "b.onnx",
        "b.onnx.vnnlib",
    ]
    assert "box.vnnlib" in cli("convert", "a.onnx", "b.nnet", "--vnnlib", "box.vnnlib", *boxes).out
    text = (tmp_path / "b.onnx.vnnlib").read_text()
    assert text == (tmp_path / "box.vnnlib").read_text()
    assert [line for line in text.splitlines() if line[0] != ";"] == [
        "(declare-const X_0 Real)",
        "(declare-const X_1 Real)",
        "(declare-const Y_0 Real)",
        "(assert (>= X_0 0.0))",
        "(assert (<= X_0 10000000000000000000000.0))",
        "(assert (>= X_1 -0.0000001))",
        "(assert (<= X_1 2.0))",
    ]


def test_a_box_past_the_proof_or_in_the_wrong_names_is_not_taken_silently(cli, tmp_path):
    cli("build", "abs(q) + w", "--box", "q=-1:1", "--box", "w=0:1", "--eps", 1, "-o", "a.onnx")
    for end, is_proven in ((1, True), (2, False)):
        boxes = "--box", f"w=0:{end}", "--box", "q=0:1"
        outcome = cli("convert", "a.onnx", "b.onnx", "--vnnlib", *boxes)
        assert ("reaches past the proven box" not in outcome.out) == is_proven
        assert ("states the bound" in (tmp_path / "b.onnx.vnnlib").read_text()) == is_proven
    outcome = cli("convert", "a.onnx", "b.onnx", "--vnnlib", "--box", "w=0:1", "--box", "Q=-1:1")
    assert outcome.status == 2 and "inputs are q, w" in outcome.err
