"""No built network errs by more than its bound. There is no slack in any comparison."""

import random
from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest
from build_oracle import hard_points, random_formula, run_exactly, worst_error

import depthwidth
from depthwidth.checker import activation_bounds

SQUARE = [(-1, 1), (-1, 1)]


def built(text, sides, eps, **options):
    return depthwidth.build(text, dict(zip("xyz", sides, strict=False)), eps, **options)


@pytest.mark.parametrize("seed", range(24))
def test_random_formulas_stay_within_their_bound(seed):
    rng = random.Random(seed)
    names = "xyz"[: rng.choice([1, 2, 2, 3])]
    text, function = random_formula(rng, names, rng.choice([1, 2, 3]))
    lows = [rng.choice([-2, -1, -0.75, 0, 0.125]) for _ in names]
    sides = [(lo, lo + rng.choice([0.5, 1, 2.5])) for lo in lows]
    dtype = rng.choice(["float64", "float64", "float32"])
    eps = 10 ** rng.uniform(-7, -1) if dtype == "float64" else 10 ** rng.uniform(-2, -1)
    options = rng.choice([{}, {}, {}, {"method": "bits"}, {"prefer": "solver"}])
    network = built(text, sides, eps, dtype=dtype, **options)
    assert worst_error(network, function, sides) <= network.bound <= eps, text


CASES = [
    ("x*y + sin(x)", lambda p: p[0] * p[1] + mp.sin(p[0]), SQUARE, 1e-6, {}),
    ("x*y + sin(x)", lambda p: p[0] * p[1] + mp.sin(p[0]), SQUARE, 1e-4, {"dtype": "float32"}),
    ("x*y + sin(x)", lambda p: p[0] * p[1] + mp.sin(p[0]), SQUARE, 1e-3, {"max_width": 8}),
    ("x^2", lambda p: p[0] ** 2, [(0, 1)], 1e-12, {}),
    ("x*y", lambda p: p[0] * p[1], [(0, 1), (0, 1)], 1e-12, {}),
    ("exp(x)", lambda p: mp.exp(p[0]), [(0, 1)], 1e-12, {}),
    ("sin(x)", lambda p: mp.sin(p[0]), [(0, 1)], 1e-12, {}),
    ("1/(1+x^2)", lambda p: 1 / (1 + p[0] ** 2), [(-5, 5)], 1e-6, {}),
    ("sqrt(x^2+y^2)", lambda p: mp.hypot(*p), SQUARE, 1e-5, {}),
    ("sqrt(x^2+y^2)", lambda p: mp.hypot(*p), SQUARE, 1e-3, {"max_depth": 5}),
    ("sqrt(x^2+y^2)", lambda p: mp.hypot(*p), SQUARE, 1e-12, {}),
    (
        "sqrt(0.3*x^2 + sin(y)^2 + 2)",
        lambda p: mp.sqrt(3 * p[0] ** 2 / 10 + mp.sin(p[1]) ** 2 + 2),
        [(0, 3), (-1, 2)],
        1e-4,
        {"dtype": "float32"},
    ),
    ("log(x^2-x+1)", lambda p: mp.log(p[0] ** 2 - p[0] + 1), [(-1, 2)], 1e-6, {}),
    ("sqrt(x)", lambda p: mp.sqrt(p[0]), [(0, 1)], 1e-9, {}),
    ("sqrt(-x)", lambda p: mp.sqrt(-p[0]), [(-1, 0)], 1e-4, {"dtype": "float32"}),
    ("x^0.25", lambda p: mp.root(p[0], 4), [(0, 1)], 1e-5, {"max_depth": 2}),
    ("log(x)", lambda p: mp.log(p[0]), [(2.0**-40, 1)], 1e-6, {}),
    ("sin(x)", lambda p: mp.sin(p[0]), [(10**6, 10**6 + 1)], 1e-6, {}),
    ("sin(x)", lambda p: mp.sin(p[0]), [(-60, 45)], 1e-5, {}),
    ("x*y", lambda p: p[0] * p[1], [(1000, 1001), (-2000, -1999)], 1e-6, {}),
    ("x/y", lambda p: p[0] / p[1], [(-1, 1), (1, 2)], 1e-6, {}),
    ("x^y", lambda p: p[0] ** p[1], [(1, 2), (1, 2)], 1e-4, {}),
    ("x*(x+1)*(x-1)/(x+3)", lambda p: (p[0] ** 3 - p[0]) / (p[0] + 3), [(-2, 2)], 1e-6, {}),
    ("abs(sin(3*x))", lambda p: abs(mp.sin(3 * p[0])), [(-2, 2)], 1e-4, {"max_depth": 2}),
    ("x*y", lambda p: p[0] * p[1], SQUARE, 1e-11, {"method": "bits"}),
    ("x*y - x^2", lambda p: p[0] * p[1] - p[0] ** 2, SQUARE, 1e-6, {"prefer": "solver"}),
]


@pytest.mark.parametrize(("text", "function", "sides", "eps", "options"), CASES)
def test_bound_holds_and_is_near_the_true_error(text, function, sides, eps, options):
    network = built(text, sides, eps, **options)
    worst = worst_error(network, function, sides)
    assert worst <= network.bound <= eps
    # A few hundred points find only part of the worst error.
    assert network.bound <= 6 * worst


@pytest.mark.parametrize(
    "options", [{}, {"max_depth": 2}, {"method": "bits"}, {"dtype": "float32"}]
)
def test_real_bound_holds_in_rational_arithmetic(options):
    network = built("x*y", SQUARE, 1e-3, **options)
    grid = [Fraction(k, 8) for k in range(-8, 9)]
    worst = max(abs(run_exactly(network, (x, y))[0] - x * y) for x in grid for y in grid[::2])
    assert worst <= Fraction(network.certificate["real_bound"]) <= Fraction(network.bound)


@pytest.mark.parametrize("order", ["forward", "backward", "largest first"])
def test_float32_bound_holds_in_other_orders_of_summation(order):
    network = built("exp(x)", [(0, 1)], 2e-5, dtype="float32")
    points = hard_points(network, [(0, 1)])
    values = points
    for number, layer in enumerate(network.layers, start=1):
        bias = np.broadcast_to(layer.bias[:, None], (len(values), len(layer.bias), 1))
        terms = np.concatenate([values[:, None, :] * layer.weights, bias], axis=2)
        terms = {"forward": terms, "backward": terms[..., ::-1]}.get(order, -np.sort(-terms))
        values = np.cumsum(terms, axis=2, dtype=np.float32)[..., -1]
        values = np.maximum(values, 0) if number < network.depth else values
    assert np.abs(values - np.exp(points.astype(float))).max() <= network.bound


def test_a_spike_between_grid_points_is_not_missed():
    network = built("exp(-1e9*(x-0.3137)^2)", [(-1, 1)], 1e-3)
    points = 0.3137 + np.linspace(-2e-4, 2e-4, 801)
    truth = np.exp(-1e9 * (points - 0.3137) ** 2)
    assert np.abs(network(points)[:, 0] - truth).max() <= network.bound <= 1e-3


def test_every_output_meets_the_bound():
    network = built(["x*y", "sin(x*y)", "x", "3"], SQUARE, 1e-5)
    truths = [lambda p: p[0] * p[1], lambda p: mp.sin(p[0] * p[1]), lambda p: p[0], lambda p: 3]
    for output, function in enumerate(truths):
        assert worst_error(network, function, SQUARE, output) <= network.bound


def test_activation_bounds_hold():
    network = built("x*y + sin(x)", SQUARE, 1e-4)
    values = hard_points(network, SQUARE)
    for layer, (lo, hi) in zip(network.layers[:-1], activation_bounds(network), strict=True):
        values = np.maximum(values @ layer.weights.T + layer.bias, 0)
        assert ((lo <= values) & (values <= hi)).all()


@pytest.mark.parametrize(
    ("text", "end", "value"),
    [("sigmoid(1/(2+x^2))", 1e-319, 0.622459), ("log(1+x^2)", 1e-200, 0), ("x^2", 1e-200, 0)],
)
def test_a_vanishing_box_needs_no_neuron(text, end, value):
    network = built(text, [(0, end)], 1e-6)
    assert network.neurons == 0
    assert network([end])[0, 0] == pytest.approx(value, abs=2e-6)
