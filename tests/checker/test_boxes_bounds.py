"""Each bound on a box, against mpmath, with no slack. Small networks keep the bounds sharp."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import onnxruntime
import pytest
from exact_values import ORACLE, function_of, interval, mp, number
from region_cases import mirrored, network_of, random_network

from depthwidth.checker.boxes.bounds import ErrorBounds
from depthwidth.checker.boxes.cube import Cube, half_widths, halves
from depthwidth.checker.boxes.curves import Curve
from depthwidth.checker.boxes.forward import Forward
from depthwidth.checker.boxes.neurons import Parabola, enclose_relu
from depthwidth.network.onnx_writer import to_onnx_bytes
from depthwidth.target import make_target
from depthwidth.target.formula.ranges import Ranges
from depthwidth.target.functions import FUNCTIONS, power

BOX = {"x": "-1:1", "y": "0:1/3", "z": "1:2"}


def bounds_of(network, formula, box=BOX, with_runtime=False):
    target = make_target(formula, box)
    ranges, cube = Ranges(target.formula, target.box), Cube.of_box(target.box.outer)
    return ErrorBounds(network, target.formula, ranges, cube, with_runtime), target.box.outer


def random_boxes(rng, count, axes):
    """From the whole cube down to boxes on which rounding is all that is left."""
    halvings = rng.integers(0, 3, (count, axes)) + rng.choice([0, 0, 2, 8, 45], (count, 1))
    return (2 * np.floor(rng.random((count, axes)) * 2.0**halvings) + 1) / 2.0**halvings - 1


def exact_outputs(network, point):
    for index, layer in enumerate(network.layers):
        point = list(map(ORACLE[network.activation], point)) if index else point
        rows = zip(layer.weights.tolist(), layer.bias.tolist(), strict=True)
        point = [mp.fdot(row, point) + bias for row, bias in rows]
    return point


def assert_sound(network, formulas, oracles, box=BOX, boxes=14):
    bounds_on, ranges = bounds_of(network, formulas, box)
    rng = np.random.default_rng(0)
    centres = random_boxes(rng, boxes, len(ranges))
    found = bounds_on(centres)
    for row, (centre, radii) in enumerate(zip(centres, half_widths(centres), strict=True)):
        steps = np.vstack([found.peak[row], rng.integers(-2, 3, (4, len(ranges))) / 2])
        for step in steps:
            shares = [
                (number(c) + number(r * t) + 1) / 2
                for c, r, t in zip(centre, radii, step, strict=True)
            ]
            point = [
                number(a) + s * number(b - a) for s, (a, b) in zip(shares, ranges, strict=True)
            ]
            for output, ours in enumerate(exact_outputs(network, point)):
                theirs = oracles[output](*point)
                assert abs(ours - theirs) <= found.real[row, output]
                assert abs(theirs) >= found.least[row, output]


def test_a_box_is_known_by_its_centre():
    children = halves(np.array([[0.0, 0.5], [-0.25, 0.0]]), np.array([1, 0]))
    assert children.tolist() == [[0, 0.25], [0, 0.75], [-0.375, 0], [-0.125, 0]]
    assert half_widths(children).tolist() == [[1, 0.25], [1, 0.25], [0.125, 1], [0.125, 1]]


@pytest.mark.parametrize(
    ("function", "oracle", "low", "high"),
    [
        *[
            (FUNCTIONS[name], ORACLE[name], low, high)
            for name, low, high in [
                ("sin", -30, 30),
                ("exp", -20, 20),
                ("log", "1/1000", 3),
                ("log", 10**120, 10**122),
                ("acos", -1, 1),
                ("tanh", -9, 9),
                ("abs", -1, 2),
            ]
        ],
        (power(Fraction(1, 2)), mp.sqrt, 0, 2),
        (power(Fraction(1, 2)), mp.sqrt, 10**200, 10**201),
        (power(Fraction(-1)), lambda x: 1 / x, -2, "-1/3"),
    ],
)
def test_an_arc_encloses_its_function(function, oracle, low, high):
    domain, rng = interval(low, high), np.random.default_rng(0)
    low, high = float(Fraction(low)), float(Fraction(high))
    middles = np.append(rng.uniform(low, high, 27), np.clip([low, high, 0], low, high))
    radii = (high - low) * 2.0 ** -rng.choice([0, 2, 4, 6, 12, 30, 60], 30)
    lows, highs = np.clip([middles - radii, middles + radii], low, high)
    with np.errstate(all="ignore"):
        arcs = Curve(function, domain).arcs(lows, highs)
    for start, end, *arc in zip(lows, highs, *arcs, strict=True):
        middle, scale, value, slope, bend, error = map(number, arc)
        # A cubic is farthest from its parabola at 0.211 and 0.789 of the way.
        for share in (0, 0.211, 0.5, 0.789, 1):
            x = number(start) + share * (number(end) - number(start))
            t = (x - middle) * scale
            assert abs(oracle(x) - (value + slope * t + bend * t * t)) <= error


@pytest.mark.parametrize("is_first", [True, False])
def test_lines_and_parabolas_enclose_a_relu(is_first):
    grid = np.meshgrid(np.linspace(-3, 3, 49), [2.0**-300, 0.25, 1, 2], [2.0**-300, 0.125, 1])
    centre, linear, rest = (axis.reshape(-1, 1) for axis in grid)
    one = enclose_relu(centre, linear, rest, is_first)
    below = one.below if isinstance(one.below, Parabola) else Parabola(one.below, 0, 0)
    along, rounding = linear * np.linspace(-1, 1, 129), 2.0**-48 * one.size
    for side in (-1, -0.5, 0, 0.5, 1):
        z = centre + along + side * rest
        low, high = (p.slope * z + p.bend * along**2 + p.offset for p in (below, one.above))
        assert (low - rounding <= np.maximum(z, 0)).all()
        assert (np.maximum(z, 0) <= high + rounding).all()
        line = one.middle + one.slope * (z - centre)
        assert (np.abs(np.maximum(z, 0) - line) <= one.gap + rounding).all()


@pytest.mark.parametrize(
    "formula",
    [
        "x*y*z + pi",
        "sin(3*x*z) - z^2/7",
        "sqrt(x^2 + y^2) + (x - z)^3",
        "abs(x - y)*z + relu(y - x/3)",
        "max(x, y*z) - min(x, y)",
        "(x < y)*z",
        "exp(x*y)/(y + z) + x^5",
    ],
)
def test_a_formula_is_enclosed(formula):
    assert_sound(network_of(([[0, 0, 0]], [0])), formula, [function_of(formula, "xyz")], boxes=25)


@pytest.mark.parametrize("activation", ["relu", "tanh", "sigmoid"])
@pytest.mark.parametrize("hidden", [(1,), (2, 1), (3, 2, 2), (2, 2, 2, 2, 2)])
def test_a_network_is_enclosed(activation, hidden):
    network = replace(random_network([3, *hidden, 2], seed=len(hidden)), activation=activation)
    texts = ["0", "x*z/4"]
    assert_sound(network, texts, [function_of(text, "xyz") for text in texts])


@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize("seed", range(3))
def test_no_sum_leaves_its_range(activation, seed):
    network = replace(random_network([1, 3, 3, 3, 3, 1], seed), activation=activation)
    centres = np.array([[0], [0.5], [-0.5], [0.25], [-0.25], [0.75], [-0.75]])
    radii, forward = half_widths(centres), Forward(network, Cube.of_box([(-2, 2)]), 1e-12, False)
    with np.errstate(all="ignore"):
        hidden = forward(centres, radii).hidden
    values = 2 * (centres + radii * np.linspace(-1, 1, 257))[..., None]
    for layer, step in zip(hidden, forward.steps, strict=False):
        sums = values @ step.bent + step.bias
        assert (np.abs(sums).max(axis=1) <= layer.enclosure.size).all()
        assert (np.ptp(sums, axis=1) <= 2 * layer.radius).all()
        values = np.maximum(sums, 0) if activation == "relu" else np.tanh(sums)


@pytest.mark.parametrize("leak", [0.1, 1])
def test_opposite_neurons_are_enclosed(leak):
    assert_sound(mirrored(random_network([3, 2, 2, 2, 1]), leak), "0", [lambda *_: 0], boxes=30)


def test_a_skip_connection_costs_nothing():
    network = mirrored(network_of(([[1, 2, 0]], [0]), ([[1]], [0]), ([[1]], [0])), leak=1)
    assert bounds_of(network, "x + 2*y")[0](np.zeros((1, 3))).real < 1e-9


def test_many_inputs_are_enclosed_without_quadratic_terms():
    oracle = [lambda *x: x[0] * x[39]]
    assert_sound(random_network([40, 2, 2, 1]), "x[0]*x[39]", oracle, {"x[40]": "-1/8:1/8"}, 6)


@pytest.mark.parametrize("leak", [None, 0.1])
def test_a_runtime_stays_within_the_rounded_bound(leak):
    """The offset of 4096 cancels in real arithmetic, and costs float32 its last digits."""
    layers = ([[1, 1, 0]], [4096]), ([[1]], [-4096]), ([[1]], [2.0**-10])
    network = network_of(*layers, dtype="float32")
    network = mirrored(network, leak) if leak else network
    box = {"x": "1/4:1", "y": "0:1/3", "z": "1:2"}
    found = bounds_of(network, "x + y + 2^-10", box, with_runtime=True)[0](np.zeros((1, 3)))
    points = make_target("0", box).sample(np.random.default_rng(0), 2000)
    session = onnxruntime.InferenceSession(to_onnx_bytes(network))
    (values,) = session.run(None, {session.get_inputs()[0].name: points.astype(np.float32)})
    worst = np.abs(values[:, 0] - (points[:, 0] + points[:, 1] + 2.0**-10)).max()
    assert found.real < 1e-6 < worst <= found.rounded < 0.02


def test_values_that_overflow_float32_have_no_bound():
    network = network_of(([[1e30, 0, 0]], [0]), ([[1e30]], [0]), dtype="float32")
    assert bounds_of(network, "0", with_runtime=True)[0](np.zeros((1, 3))).rounded == np.inf


def test_a_third_derivative_below_the_least_float_still_counts():
    """The chord of log on [1, 2] errs most at 1/log 2, and a parabola misses some of that."""
    chord = network_of(([[np.log(2)]], [np.log(1e120 / 2)]))
    found = bounds_of(chord, "log(1e120*x + 1)", {"x": "1:2"})[0](np.zeros((1, 1)))
    x = 1 / mp.log(2)
    assert mp.log(10**120 * x + 1) - exact_outputs(chord, [x])[0] <= found.real[0, 0] < 1
