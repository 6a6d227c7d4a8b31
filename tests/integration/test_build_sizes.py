import math
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from build_oracle import run_exactly

import depthwidth
from depthwidth.compiler import Builder, search
from depthwidth.compiler.constructions.curve import Curve
from depthwidth.compiler.constructions.design import Style
from depthwidth.compiler.constructions.polynomial import Polynomial
from depthwidth.compiler.request import Request
from depthwidth.core.rigor import Interval, rational
from depthwidth.target import make_target

SIDES = {
    "x^2": {"x": "0:1"},
    "x*y": {"x": "-1:1", "y": "-1:1"},
    "hypot(x, y)": {"x": "-1:1", "y": "-1:1"},
    "exp(x)": {"x": "0:1"},
    "sin(x)": {"x": "0:pi"},
    "log(x)": {"x": "1:10"},
    "x/y": {"x": "-1:1", "y": "1:2"},
    "sqrt(x)": {"x": "0:1"},
    "tanh(x)": {"x": "-3:3"},
    "x*y + sin(x)": {"x": "-1:1", "y": "-1:1"},
}


@cache
def builder(text):
    return Builder(make_target(text, SIDES[text]))


def smallest(text, eps, **limits):
    return builder(text).attempt(Request(eps, **limits))


@pytest.mark.parametrize(
    ("text", "at_depth_2", "at_depth_3", "neurons"),
    [
        ("x^2", 356, 20, 21),
        ("x*y", 2010, 66, 46),
        ("exp(x)", 330, 23, 28),
        ("sin(x)", 610, 42, 45),
        ("log(x)", 585, 34, 42),
    ],
)
def test_sizes_at_one_in_a_million(text, at_depth_2, at_depth_3, neurons):
    shallow = smallest(text, 1e-6, max_depth=2)
    middle = smallest(text, 1e-6, max_depth=3, max_width=at_depth_3)
    assert shallow.depth == 2 and shallow.width <= at_depth_2
    assert middle.depth == 3 and middle.width <= at_depth_3
    assert smallest(text, 1e-6).neurons <= neurons


def test_a_series_grows_as_the_square_of_the_digits():
    formula = make_target("exp(x)", SIDES["exp(x)"]).formula
    series, digits = Polynomial(Curve(formula, Interval(rational(0), rational(1)))), [10, 12, 14]
    sizes = [series.design(10.0**count, Style(20)).hinges for count in digits]
    assert slope(digits, sizes) == pytest.approx(2, abs=0.4)


def test_sine_to_twelve_digits():
    assert smallest("sin(x)", 1e-12).neurons <= 450


@pytest.mark.parametrize(
    ("text", "ends", "eps"),
    [
        ("exp(x)", "-3:3", 1e-4),
        ("sqrt(x)", "0:1", 1e-4),
        ("sqrt(x)", "0:1", 1e-7),
        ("x^0.25", "0:1", 1e-4),
        ("log(x)", "1e-12:1", 1e-3),
        ("1/x", "0.1:10", 1e-3),
        ("x^4", "-1:1", 1e-4),
        ("softplus(x)", "-20:20", 1e-4),
        ("max(x^2, 1 - x)", "-1:2", 1e-4),
        ("log(x)", "1:10", 1e-2),
        ("max(x^2, 0.3, x + 0.1)", "-2:2", 0.1),
        ("max(x^2, 0.3, x + 0.1)", "-2:2", 3e-3),
    ],
)
def test_convex_and_concave_functions_are_built_down_to_their_floor(text, ends, eps):
    width = depthwidth.build(text, {"x": ends}, eps, max_depth=2).width
    least = depthwidth.floor(text, {"x": ends}, eps=eps, depth=2).summary()["min_width"]
    assert least <= width <= 1.03 * least + 2


def slope(inverse_errors, sizes):
    return np.polyfit(np.log(inverse_errors), np.log(sizes), 1)[0]


@pytest.mark.parametrize(
    ("text", "depth", "rate"),
    [
        ("x^2", 2, 1 / 2),
        ("x*y", 2, 1 / 2),
        ("exp(x)", 2, 1 / 2),
        ("x^2", 3, 1 / 4),
        ("x*y", 3, 1 / 4),
        ("exp(x)", 3, 1 / 4),
    ],
)
def test_at_a_fixed_depth_size_is_a_power_of_the_error(text, depth, rate):
    errors = np.logspace(-3, -6, 4) if depth == 2 else np.logspace(-5, -9, 4)
    widths = [smallest(text, float(eps), max_depth=depth).width for eps in errors]
    assert slope(1 / errors, widths) == pytest.approx(rate, abs=0.04)


@pytest.mark.parametrize(
    ("text", "method", "digits", "power"),
    [
        ("x^2", "auto", [8, 10, 12], 1),
        ("x*y", "auto", [8, 10, 12], 1),
        ("hypot(x, y)", "auto", [8, 10, 12], 1),
        ("x*y", "bits", [4, 7, 10], 1),
        ("x/y", "auto", [8, 10, 12], 1),
        ("sqrt(x)", "auto", [7, 9, 11], 1),
        ("exp(x)", "bits", [4, 6, 8], 2),
    ],
)
def test_with_depth_size_is_a_power_of_the_digits(text, method, digits, power):
    sizes = [smallest(text, 10.0**-count, method=method).neurons for count in digits]
    assert slope(digits, sizes) == pytest.approx(power, abs=0.2 * power)


@pytest.mark.parametrize("text", ["x*y", "tanh(x)", "x*y + sin(x)"])
def test_a_looser_request_never_gives_a_larger_network(text):
    for networks in (
        [smallest(text, float(eps)) for eps in np.geomspace(1e-4, 1, 14)],
        [smallest(text, 1e-3, max_depth=depth) for depth in range(2, 8)],
        [smallest(text, 1e-3, max_width=width) for width in (6, 7, 8, 10, 14, 20)],
    ):
        sizes = [network.neurons for network in networks]
        assert sizes == sorted(sizes, reverse=True)


@pytest.mark.parametrize(("depth", "width"), [(3, 62), (None, 5), (6, 16)])
def test_shape_limits_are_kept(depth, width):
    network = smallest("sin(x)", 1e-6, max_depth=depth, max_width=width)
    assert network.width <= width and network.depth <= (depth or math.inf)


@pytest.mark.parametrize(
    ("size", "eps"), [(1, 1e-1), (1, 1e-6), (4, 1e-3), (100, 1e-4), (0.5, 1e-2)]
)
def test_long_multiplication_fits_the_budget_of_theorem_5(size, eps):
    box = {"x": (-size, size), "y": (-size, size)}
    network = depthwidth.build("x*y", box, eps, method="bits")
    assert network.width <= min(8, 4 * math.ceil(math.log2(size / eps)) + 13)
    assert network.depth <= math.ceil(2 * math.log2(size / eps)) + 9
    # The paper's own network fails at each of these.
    for x, y in [(0.5, 1), (1, 1), (Fraction(2, 3), -1), (0, 1)]:
        x, y = Fraction(x) * Fraction(size), Fraction(y) * Fraction(size)
        assert abs(run_exactly(network, (x, y))[0] - x * y) <= Fraction(network.bound)


@pytest.mark.parametrize(
    ("text", "box", "hidden"),
    [
        ("2*x - 1", {"x": "0:1"}, ()),
        ("relu(x)", {"x": "-1:1"}, (1,)),
        ("relu(x)", {"x": "1:2"}, ()),
        ("clip(x, -0.5, 0.25)", {"x": "-1:1"}, (2,)),
        ("max(x, y)", {"x": "-1:1", "y": "-1:1"}, (2,)),
        ("relu(norm1(x) - 1)", {"x[100]": "-1:1"}, (101, 1)),
        ("clip(norm1(x) - 1, 0, 2) + abs(norm1(x) - 4) + norm1(x)", {"x[10]": "-1:1"}, (11, 4)),
    ],
)
def test_piecewise_linear_formulas_are_exact(text, box, hidden):
    network = depthwidth.build(text, box, 1e-9, max_depth=len(hidden) + 1)
    assert network.hidden == hidden
    assert network.certificate["real_bound"] == 0


def test_a_smooth_function_of_the_l1_norm_needs_depth_3():
    network = depthwidth.build("exp(-norm1(x))", {"x[10]": "-1:1"}, 1e-4, max_depth=3)
    assert network.depth == 3 and network.hidden[0] <= 20


def test_outputs_share_common_work():
    box = SIDES["x*y"]
    together = depthwidth.build(["x*y", "x*y + x", "2*y*x"], box, 1e-6)
    assert together.neurons < 1.5 * depthwidth.build("2*x*y", box, 1e-6).neurons


def test_a_periodic_function_is_folded():
    many, one = (depthwidth.build("sin(x)", {"x": (0, end)}, 1e-5) for end in (300, 5))
    assert many.neurons <= one.neurons + 30


def test_long_multiplication_waits_for_a_late_factor():
    box = dict.fromkeys("abcd", "0:1")
    assert depthwidth.build("(a*b + c)*d", box, 1e-8, method="bits").width <= 8


def test_a_shape_with_room_for_few_neurons_plans_no_large_network(monkeypatch):
    largest, emit = [0], search.emit

    def watched(planner, plan, *rest):
        largest.append(plan.hinges)
        return emit(planner, plan, *rest)

    monkeypatch.setattr(search, "emit", watched)
    builder = Builder(make_target("x*y", {"x": (-1, 1), "y": (-1, 1)}))
    assert builder.attempt(Request(1e-8, max_depth=3, max_width=10)) is None
    assert max(largest) <= 40
