"""Floors from convex and concave slices never pass the error of a real network."""

import math

import pytest

import depthwidth
from depthwidth.floors import Floors
from depthwidth.target import make_target

SQUARE = {"x": (-1, 1), "y": (-1, 1)}


def width(text, box, eps=1e-6, depth=2):
    return depthwidth.floor(text, box, eps=eps, depth=depth).min_width


def test_the_two_diagonals_of_a_product_add_up():
    result = depthwidth.floor("x*y", SQUARE, eps=1e-6, depth=2)
    assert (result.min_width, result.min_neurons, result.min_pieces) == (1414, 1414, 708)
    assert result.summary()["last_layer"] == {"up": 707, "down": 707}


def test_a_sum_of_squares_needs_as_many_regions_as_discs_fill_its_square():
    regions = 4 / (math.pi * 2e-6)
    assert width("sum(x^2)", {"x[2]": (-1, 1)}) == math.ceil(math.sqrt(2 * regions) - 1.5)


@pytest.mark.parametrize("text", ["sum(x^2)", "sum(sin(x))"])
def test_the_floor_grows_with_the_inputs_as_the_network_does(text):
    few, many = (width(text, {f"x[{count}]": (-1, 1)}, 1e-3) for count in (40, 160))
    assert 1.4 < math.log(many / few, 4) < 1.55


@pytest.mark.parametrize("depth", [2, 4])
@pytest.mark.parametrize(
    "text", ["x*y", "x^2 + y^2 + z^2", "x^2 - exp(y) + sin(3*z)", "x*y + abs(z) + z^3"]
)
def test_no_built_network_is_under_a_floor(text, depth):
    box = {**SQUARE, "z": (-1, 1)}
    floors = Floors(make_target(text, box))
    for eps in (0.3, 0.01):
        network = depthwidth.build(text, box, eps, max_depth=depth)
        assert floors.for_hidden(network.hidden) <= network.bound
        assert floors.least_width(network.bound, depth) <= network.width
        assert floors.least_neurons(network.bound, depth) <= network.neurons


@pytest.mark.parametrize("pieces", [2, 3, 10, 1000])
def test_a_square_grid_is_not_under_the_floor(pieces):
    """Chords on equal pieces of each input, lowered by half their gap, err by exactly 1/pieces²."""
    floor = Floors(make_target("x^2 + y^2", SQUARE)).for_hidden([2 * (pieces - 1)])
    assert 1 / (3.2 * pieces**2) < floor <= 1 / pieces**2


def test_the_last_layer_is_stated_with_the_layers_before_it():
    result = depthwidth.floor("sum(x^2)", {"x[6]": (-1, 1)}, eps=1e-6, depth=3)
    assert f"after layers of {result.min_width - 1} takes" in str(result)
