"""How many weights a built network stores, and how large they are."""

import copy
import dataclasses
import json
from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest
from build_oracle import run_exactly, run_saved, worst_error

import depthwidth
from depthwidth import CheckFailed
from depthwidth.cli.main import main
from depthwidth.compiler import layouts
from depthwidth.network import Layer
from depthwidth.solvers import neuron_bounds

SQUARE = {"x": (-1, 1), "y": (-1, 1)}


def sizes(network):
    weights = np.concatenate([layer.weights.ravel() for layer in network.layers])
    return np.abs(weights[weights != 0])


@pytest.mark.parametrize(
    ("text", "box", "eps", "truth"),
    [
        ("x*y + sin(3*x)", SQUARE, 1e-6, lambda p: p[0] * p[1] + mp.sin(3 * p[0])),
        ("1e-9*x^2", {"x": (0, 1)}, 1e-13, lambda p: p[0] ** 2 / 10**9),
        ("log(x)", {"x": (1e7, 1e8)}, 1e-4, lambda p: mp.log(p[0])),
        ("1e8*x^2", {"x": (-1, 1)}, 1e4, lambda p: 10**8 * p[0] ** 2),
    ],
)
def test_weights_for_solvers_stay_within_a_million_of_one(text, box, eps, truth, tmp_path):
    depthwidth.build(text, box, eps, prefer="solver").save(tmp_path / "net.onnx")
    network = depthwidth.check(tmp_path / "net.onnx").network
    assert sizes(network).min() >= 1e-6 and sizes(network).max() <= 1e6
    assert worst_error(network, truth, [*box.values()]) <= network.bound <= eps
    values = np.random.default_rng(0).uniform(*np.array([*box.values()]).T, (200, len(box)))
    for layer, (low, high) in zip(network.layers, neuron_bounds(network).layers, strict=True):
        sums = layer(values)
        assert (low <= sums).all() and (sums <= high).all()
        values = np.maximum(sums, 0)


def test_a_default_build_has_no_weight_that_solvers_ignore():
    network = depthwidth.build("1e-8*x^2", {"x": (0, 1)}, 1e-14)
    assert sizes(network).min() > 1e-9
    assert network.neurons == depthwidth.build("x^2", {"x": (0, 1)}, 1e-6).neurons


def test_a_dropped_weight_is_paid_for():
    network = depthwidth.build("1e-12*x + y", SQUARE, 1e-6)
    assert network.layers[0].weights.tolist() == [[0, 1]]
    assert Fraction(1, 10**12) <= network.certificate["real_bound"] <= 1.1e-12


def test_a_weight_that_must_stay_tiny_is_warned_of(capsys):
    with pytest.warns(UserWarning, match="from 1e-12 to 1 in size.*another network"):
        depthwidth.build("1e-12*x + y", SQUARE, 1e-14)
    flags = ["--box", "x=0:1", "--eps", "1", "--prefer", "solver", "--json"]
    with pytest.raises(SystemExit) as end:
        main(["build", "1e7*x", *flags])
    printed = capsys.readouterr()
    assert not end.value.code and json.loads(printed.out)["weight_range"] == [1e7, 1e7]
    assert printed.err.startswith("Warning: ") and "--prefer solver" in printed.err


def rescaled(network, exponent, stated=None):
    """Every hidden neuron times 2^exponent, with a certificate that says so."""
    (first, *middle, last), factor = network.layers, 2.0**exponent
    layers = (
        Layer(first.weights * factor, first.bias * factor),
        *(Layer(one.weights, one.bias * factor) for one in middle),
        Layer(last.weights / factor, last.bias),
    )
    certificate = copy.deepcopy(network.certificate)
    certificate["proof"]["scales"] = [exponent if stated is None else stated] * network.neurons
    return dataclasses.replace(network, layers=layers, certificate=certificate)


@pytest.mark.parametrize("depth", [2, 4])
def test_scales_change_no_bit_until_they_underflow_or_overflow(depth):
    network = depthwidth.build("x^2", {"x": (0, 4)}, 1e-2, dtype="float32", max_depth=depth)
    points = np.linspace(0, 4, 257, dtype="float32")[:, None]
    for exponent in (-40, 40):
        other = rescaled(network, exponent)
        assert depthwidth.check(other).bound <= network.bound
        assert np.array_equal(run_saved(other, points), run_saved(network, points))
        assert run_exactly(other, [0.3]) == run_exactly(network, [0.3])
    # A runtime may flush what is below 2^-126, and 2^-120 leaves only six bits above that.
    for exponent in (-120, 127):
        with np.errstate(over="ignore"), pytest.raises(CheckFailed):
            depthwidth.check(rescaled(network, exponent))
    for stated in (2, 3.0, True, "3", 10**30):
        with pytest.raises(CheckFailed):
            depthwidth.check(rescaled(network, 3, stated))


def test_preferring_weights_stores_fewer():
    arguments = "sum(sin(x))", {"x[12]": (-3, 3)}, 1e-3
    plain, light = depthwidth.build(*arguments), depthwidth.build(*arguments, prefer="weights")
    assert plain.neurons <= light.neurons and light.parameters < 0.6 * plain.parameters
    points = np.random.default_rng(0).integers(-64, 65, (300, 12)) * 3 / 64
    assert np.abs(run_saved(light, points)[:, 0] - np.sin(points).sum(axis=1)).max() <= light.bound


def test_preferring_weights_keeps_to_the_limits_and_never_loses():
    for limits in ({"max_depth": 3}, {"max_width": 8}):
        plain = depthwidth.build("x*y", SQUARE, 1e-4, **limits)
        light = depthwidth.build("x*y", SQUARE, 1e-4, prefer="weights", **limits)
        assert light.parameters <= plain.parameters
        assert light.depth <= limits.get("max_depth", 99)
        assert light.width <= limits.get("max_width", 99)


def test_a_network_too_large_to_store_takes_more_neurons_instead(monkeypatch):
    arguments = "sum(sin(x))", {"x[12]": (-3, 3)}, 1e-3
    most = depthwidth.build(*arguments).parameters * 2 // 3
    monkeypatch.setattr(layouts, "_ROOMY", most // 10)
    monkeypatch.setattr(layouts, "MAX_PARAMETERS", most)
    assert depthwidth.build(*arguments).parameters <= most
