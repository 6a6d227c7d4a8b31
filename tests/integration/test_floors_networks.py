"""No network that we build or train beats its floor."""

import random

import pytest
from exact_values import random_formula
from floor_cases import sampled_errors

import depthwidth
from depthwidth.floors import Floors
from depthwidth.target import make_target

LINE, SQUARE = {"x": "-1:1"}, {"x": "-1:1", "y": "-1:1"}
CASES = [
    ("x^2", LINE, 2),
    ("x^2", LINE, 3),
    ("exp(x)", LINE, 2),
    ("sin(3*x)", LINE, 3),
    ("x*y", SQUARE, 2),
    ("x*y + sin(x)", SQUARE, None),
    *((random_formula(random.Random(seed), "x", 2), LINE, None) for seed in range(6)),
]


def assert_above_floors(network, target):
    sup, mse = sampled_errors(network, target)
    assert Floors(target).for_hidden(network.hidden) <= (network.bound or sup)
    assert Floors(target, "mse").for_hidden(network.hidden) <= mse


@pytest.mark.parametrize(("text", "box", "depth"), CASES)
def test_built_networks(text, box, depth):
    network = depthwidth.build(text, box=box, eps=1e-2, max_depth=depth)
    target = make_target(text, box)
    assert_above_floors(network, target)
    floors = Floors(target)
    assert floors.least_width(network.bound or 1e-300, max(2, network.depth)) <= network.width
    assert floors.least_neurons(network.bound or 1e-300) <= network.neurons


@pytest.mark.parametrize(("text", "box"), [("exp(x)", LINE), ("x*y", SQUARE)])
def test_trained_networks(text, box):
    result = depthwidth.sweep(
        text, box=box, hidden=[[3], [2, 2]], seeds=2, rates=[0.01], steps=2000, workers=1
    )
    networks = [run.network for run in result.runs if run.network is not None]
    assert networks
    for network in networks:
        assert_above_floors(network, make_target(text, box))
