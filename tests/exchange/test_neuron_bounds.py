import json
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx_graphs import claimed_network, random_network

from depthwidth.core.errors import InputError
from depthwidth.exchange.solvers import export_bounds, neuron_bounds, weight_range
from depthwidth.network import Layer, Network


def sums(network, point, number, order=1):
    """Each layer's values before the activation, in the arithmetic of `number`."""
    values = [number(value) for value in point]
    for layer in network.layers:
        totals = []
        for row, bias in zip(layer.weights.tolist(), layer.bias.tolist(), strict=True):
            terms = [number(bias), *(number(w) * v for w, v in zip(row, values, strict=True))]
            totals.append(sum(terms[::order], number(0)))
        yield totals
        relu = network.activation == "relu"
        values = [max(z, number(0)) if relu else number(int(z > 0)) for z in totals]


@settings(max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    dtype=st.sampled_from(["float32", "float64"]),
    activation=st.sampled_from(["relu", "threshold"]),
    scale=st.sampled_from([1e-44, 1e-3, 1, 1e12]),
    span=st.sampled_from([0, 1e-9, 1]),
)
def test_bounds_hold_exactly_and_in_the_files_type(seed, dtype, activation, scale, span):
    network = random_network((3, 6, 5, 2), activation, dtype, seed)
    rng = np.random.default_rng(seed)
    lows = scale * rng.normal(size=3)
    box = list(zip(lows, lows + scale * span, strict=True))
    bounds = neuron_bounds(network, box)
    arithmetics = (Fraction, 1), (np.dtype(dtype).type, 1), (np.dtype(dtype).type, -1)
    for point, (number, order) in product(product(*box), arithmetics):
        for totals, ends in zip(sums(network, point, number, order), bounds.layers, strict=True):
            for total, low, high in zip(totals, *ends, strict=True):
                exact = total if number is Fraction else Fraction(float(total))
                assert Fraction(low) <= exact <= Fraction(high)


def test_bounds_cover_rounding_that_swallows_a_term():
    layer = Layer(np.float32([[1, 1, -1]]), np.float32([0]))
    low, high = neuron_bounds(Network((layer,)), [(2**24,) * 2, (1, 1), (2**24,) * 2]).layers[0]
    assert low[0] <= 0
    assert high[0] >= 1


def test_first_layer_is_tight():
    network = random_network()
    low, high = neuron_bounds(network, {"x[2]": (-1, 1)}).layers[0]
    first = network.layers[0]
    np.testing.assert_allclose(high, first.bias + np.abs(first.weights).sum(axis=1), atol=1e-13)
    np.testing.assert_allclose(low, first.bias - np.abs(first.weights).sum(axis=1), atol=1e-13)


@pytest.mark.parametrize("activation", ["sigmoid", "tanh"])
def test_smooth_activations_are_bounded(activation):
    network = random_network(activation=activation)
    low, high = neuron_bounds(network, [(-50, 50)] * 2).layers[-1]
    values = network(np.random.default_rng(0).uniform(-50, 50, (1000, 2)))
    assert low <= values.min() < values.max() <= high


def test_a_box_with_the_networks_names_may_come_in_any_order():
    bounds = neuron_bounds(claimed_network(), {"y": (2, 3), "x": "0:1/3"})
    assert bounds.box == ((0, 1 / 3), (2, 3))


def test_export_uses_the_certificates_box(tmp_path):
    bounds = export_bounds(claimed_network(), tmp_path / "net.onnx")
    assert json.loads((tmp_path / "net.onnx.bounds.json").read_text()) == [
        {"key": 0, "lower_bound": -1, "upper_bound": 1},
        {"key": 1, "lower_bound": 0, "upper_bound": 0.1},
    ]
    stored = json.loads((tmp_path / "net.onnx.neurons.json").read_text())
    assert stored["format"] == 1
    assert stored["hidden"][1]["upper"] == bounds.layers[1][1].tolist()


def test_weight_range_leaves_out_zeros_and_biases():
    assert weight_range(Network((Layer([[0, -0.25, 3.0]], [100.0]),))) == (0.25, 3)
    assert weight_range(Network((Layer([[0.0]], [1.0]),))) is None


@pytest.mark.parametrize(
    ("box", "message"),
    [
        (None, "as box="),
        ([(0, np.inf)] * 2, "finite"),
        ({"x": (0, 1)}, "1 range"),
        ([(1, 0), (0, 1)], "Cannot read the box"),
        ([(0, 1e300)] * 2, "range of float32"),
    ],
)
def test_unusable_boxes_are_refused(box, message):
    with pytest.raises(InputError, match=message):
        neuron_bounds(random_network(dtype="float32"), box)
