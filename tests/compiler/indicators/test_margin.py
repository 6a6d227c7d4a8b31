"""A margin claim, against runtimes and exact arithmetic at the points where it is tightest."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from indicator_cases import SHAPES, run_exactly, run_onnx, with_margin

import depthwidth

ACTIVATIONS = ["relu", "sigmoid", "threshold"]
MARGIN = Fraction(1, 20)


def hard_directions(shape, network):
    """Axes, diagonals, and directions with two coordinates on knots or midway between them."""
    directions = [
        np.array(signs) for signs in itertools.product([-1, 0, 1], repeat=3) if any(signs)
    ]
    knots = np.array(network.certificate["proof"]["knots"])
    special = np.concatenate([knots, (knots[1:] + knots[:-1]) / 2])
    special = special[:: 1 + len(special) // 12]
    for edge, first, second in itertools.product([0.95, 1.05], special, special):
        rest = edge**shape.order - first**shape.order - second**shape.order
        if rest >= 0:
            directions.append(np.array([first, -second, rest ** (1 / shape.order)]))
    return directions


def claimed_points(shape, directions, radii):
    """Points at these radii with their true values, each shown exactly to be outside the shell."""
    points = [shape.point(direction, radius) for direction in directions for radius in radii]
    levels = [shape.level(point) for point in points]
    inner, outer = (1 - MARGIN) ** shape.order, (1 + MARGIN) ** shape.order
    assert all(level <= inner or level >= outer for level in levels)
    return np.array(points), np.array([(level < 1) == shape.inside for level in levels], float)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("name", SHAPES)
def test_error_is_within_the_bound_at_the_edges_of_the_shell(name, activation, dtype):
    shape, network = SHAPES[name], with_margin(name, activation, dtype)
    assert (network.depth, network.activation, network.dtype) == (3, activation, dtype)
    assert network.bound < (1e-10 if dtype == "float64" else 1e-2)
    directions = hard_directions(shape, network)
    edges, truth = claimed_points(shape, directions, [0.95 - 1e-13, 1.05 + 1e-13])
    reach = network.certificate["reach"]
    others, other_truth = claimed_points(shape, directions[:26], [0, 0.5, 2, 7, reach * 0.999])
    points, truth = np.vstack([edges, others]), np.concatenate([truth, other_truth])
    for outputs in (run_onnx(network, points), network(points)[:, 0]):
        assert np.abs(outputs - truth).max() <= network.bound
    for point, value in list(zip(edges, truth, strict=False))[:: len(edges) // 5]:
        assert abs(run_exactly(network, point) - value) <= network.bound


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_output_stays_in_the_unit_interval_inside_the_shell(activation):
    shape, network = SHAPES["ellipsoid"], with_margin("ellipsoid", activation, "float32")
    rng = np.random.default_rng(0)
    points = [shape.point(rng.normal(size=3), rng.uniform(0.95, 1.05)) for _ in range(1000)]
    outputs, rounding = run_onnx(network, points).astype(float), network.certificate["rounding"]
    assert -rounding <= outputs.min() < 0.01
    assert 0.99 < outputs.max() <= 1 + rounding


def test_any_order_of_summation_stays_within_the_bound():
    network = with_margin("ball", "relu", "float32")
    first, second, _ = network.layers
    rng = np.random.default_rng(1)
    for _ in range(100):
        point = SHAPES["ball"].point(rng.normal(size=3), 0.95 - 1e-9).astype(np.float32)
        hidden = np.maximum(first.weights @ point + first.bias, 0)
        terms = np.column_stack([second.weights * hidden, second.bias])
        top, bottom = (max(np.cumsum(rng.permutation(row))[-1], 0) for row in terms)
        assert abs(float(top - bottom) - 1) <= network.bound


def test_a_runtime_sigmoid_meets_the_stated_assumption():
    for dtype in ("float32", "float64"):
        layers = [depthwidth.network.Layer(np.ones((1, 1), dtype), np.zeros(1, dtype))] * 2
        network = depthwidth.network.Network(tuple(layers), "sigmoid")
        points = np.linspace(-40, 40, 401).astype(dtype)[:, None]
        exact = [run_exactly(network, point) for point in points]
        for outputs in (run_onnx(network, points), network(points)[:, 0]):
            errors = [abs(value - float(got)) for value, got in zip(exact, outputs, strict=True)]
            assert max(errors) <= 8 * np.finfo(dtype).eps / 2
    assert "a sigmoid accurate to" in depthwidth.check(with_margin("ball", "sigmoid")).statement


@pytest.mark.parametrize(
    ("formula", "box", "inside", "outside"),
    [
        ("abs(x - 1) <= pi", {"x": (-9, 9)}, [4.1], [4.18]),
        ("x^2 + 2*y^2 < 2", {"x": (-3, 3), "y": (-3, 3)}, [0, 0.98], [1.43, 0]),
        ("x^2 + x*y + y^2 <= 3", {"x": (-3, 3), "y": (-3, 3)}, [0.98, 0.98], [1.02, 1.02]),
        ("abs(x + y) <= 1", {"x": (-3, 3), "y": (-3, 3)}, [3, -2.02], [3, -1.98]),
        ("abs(x) + abs(y) + abs(x - y) <= 2", {"x": (-3, 3), "y": (-3, 3)}, [0.98, 0], [1.02, 0]),
    ],
)
def test_other_ways_to_write_a_ball(formula, box, inside, outside):
    network = depthwidth.build(formula, box, margin=0.01)
    assert np.abs(network([inside, outside])[:, 0] - [1, 0]).max() <= network.bound < 1e-9
    assert "in the box" in depthwidth.check(network).statement


def test_inputs_in_very_different_units_cost_nothing():
    units = np.diag([1e-9, 1.0, 1e9])
    const = {"A": SHAPES["ellipsoid"].matrix @ units, "b": SHAPES["ellipsoid"].offset}
    network = depthwidth.build(
        "norm2(A @ x + b) < 3", dist={"x[3]": "normal()"}, const=const, margin=0.05, dtype="float32"
    )
    assert network.hidden == with_margin("ellipsoid", "relu", "float32").hidden


def test_width_grows_as_the_inverse_root_of_the_margin():
    coarse, fine = (with_margin("ball", margin=margin).width for margin in (1e-3, 1e-5))
    assert 9 <= fine / coarse <= 11
    assert with_margin("diamond").hidden == (6, 2)
    assert with_margin("ball", "sigmoid").hidden == (6, 1)
