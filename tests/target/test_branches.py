"""Branches: the joined graph equals the text at every point, the cuts themselves included."""

import random
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from exact_values import function_of, holds, interval, number, random_formula

from depthwidth.core.errors import InputError
from depthwidth.exchange.targets import read_target
from depthwidth.target import make_target
from depthwidth.target.formula.enclosure import enclose
from depthwidth.target.formula.graph import jumps
from depthwidth.target.formula.poles import proven_ranges

SQUARE = {"x": (-1, 1), "y": (-1, 1)}
GRID = [Fraction(k, 4) for k in (-4, -2, -1, 0, 1, 2, 3, 4)]
SIDES = ["x", "x", "y", "x - y", "abs(x)", "x^2", "-2*x", "x*y", "abs(x + y)", "x^2 + y^2", "y^3"]


def random_condition(rng):
    relation = rng.choice(["<", "<=", ">", ">=", "<", ">", "==", "!="])
    test = f"{rng.choice(SIDES)} {relation} {rng.choice([-1, -0.5, 0, 0, 0.25, 1, 2])}"
    if rng.random() < 0.75:
        return test
    return f"({test} {rng.choice(['and', 'or', 'and not'])} {random_condition(rng)})"


def random_branches(rng, depth):
    if depth == 0:
        return rng.choice([random_formula(rng, depth=1), "x", "y", "1", "0"])
    a, b = (random_branches(rng, rng.randrange(depth)) for _ in range(2))
    pattern = rng.choice(["({a} if {c} else {b})"] * 3 + ["(({c})*{a} + {b})", "({a} * sin({b}))"])
    nested = f"{random_branches(rng, depth - 1)} < 0.3" if rng.random() < 0.15 else ""
    return pattern.format(a=a, b=b, c=nested or random_condition(rng))


@pytest.mark.parametrize("seed", range(24))
def test_random_branches_agree_with_python(seed):
    text = random_branches(random.Random(seed), 3)
    target, exact = make_target(text, SQUARE), function_of(text)
    formula, (root,) = target.formula, target.formula.outputs
    points = list(product(GRID, GRID))
    truth = [exact(*map(number, point)) for point in points]
    for point, value in zip(points, truth, strict=True):
        found = enclose(formula, root, {axis: interval(at, at) for axis, at in enumerate(point)})
        assert holds(found, value), (text, point)
        assert number(found.radius) < 1e-15, (text, point)
    # In floats a point on a cut may fall to either side of it.
    points = target.sample(np.random.default_rng(seed), 32)
    truth = [float(exact(*map(number, point))) for point in points]
    assert target(points)[:, 0] == pytest.approx(truth, abs=1e-7)


@pytest.mark.parametrize(
    "text",
    [
        "(x<0.5)*x^2 + (x>=0.5)*(x-0.25)",
        "(x^2/2 if abs(x) < 0.5 else abs(x)/2 - 0.125)",
        "(sqrt(x) if x > 0 else 0)",
        "(y*sqrt(x) if x > 0 else -sqrt(-x))",
        "(sqrt(x*y) if x > 0 and y > 0 else 0)",
        "(x<0)*(y<0)*x*y + (x<=0)*(y<=0.5)*x*(y-0.5)",
        "(x*y if x < 0 and y < 0 else -x*y if x < 0 else 0)",
        "(sqrt(1 - x^2 - y^2) if x^2 + y^2 < 1 else 0)",
        "(sqrt(0.5 - x^2) if x^2 < 0.5 else 0)",
        "((y - x^2)^1.5 if y > x^2 else 0)",
        "(x*y if x < y else y^2)",
        "(x*log(x) if x > 0 else 0)",
        "(1 if x == 0 else sin(x)/x)",
        "(0 if x <= 0 else log(x + 1) if log(x + 1) < 0.5 else 0.5)",
        "(log(x - 5) if x > 7 else x)",
        "(x if x >= -1 else 9) + (y if y <= 1 else 9)",
    ],
)
def test_a_continuous_formula_keeps_no_jump_and_needs_no_untaken_branch(text):
    target, exact = make_target(text, SQUARE), function_of(text)
    proven_ranges(target.formula, target.box)
    assert not any(map(jumps, target.formula.nodes))
    points = list(product(GRID, GRID))
    truth = np.array([exact(*map(number, point)) for point in points], float)
    unboxed = make_target(text, dist={"x": "normal()", "y": "normal()"})
    for each in (target, unboxed):
        assert each(np.array(points, float))[:, 0] == pytest.approx(truth, abs=1e-14)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("where(x > 0, 1/x, 0)", "1/x is undefined at x = 0, which its branch reaches"),
        ("where(x > -0.5, sqrt(x), 0)", r"sqrt\(x\) is undefined at x = -0.5"),
        ("where(x > 0, log(y), 0)", r"log\(y\) is undefined"),
        ("where(log(x) < 0, x, 1)", r"log\(x\) is undefined"),
        ("where(x + 0*log(y) > 0, x, 0)", "is undefined at y = -1"),
        ("where(x == 0, x*log(y), x)", r"log\(y\) is undefined"),
    ],
)
def test_a_branch_must_be_defined_where_it_is_taken(text, words):
    with pytest.raises(InputError, match=words):
        target = make_target(text, SQUARE)
        proven_ranges(target.formula, target.box)


@pytest.mark.parametrize(
    ("text", "side"),
    [
        ("1/((1/x if x != 0 else 0) + 2)", (-0.25, 0.25)),
        ("((x + (y > 0))^1.3 - (y > 0)^1.3)/x", (0, 1)),
        ("((((x + y^2)^1.3 - (y^2)^1.3)/x if y == 0 else 0) + y > 0.5)*x", (0, 1)),
    ],
)
def test_a_limit_that_leaves_zero_times_infinity_is_never_taken_for_zero(text, side):
    """Each text is defined and not 0 at the point. A graph that dropped the fault gave 0."""
    point = (0 if side[0] < 0 else 0.75), 0
    truth = function_of(text)(*map(number, point))
    assert truth > 0.4
    with pytest.raises(InputError, match=r"undefined|pole"):
        target = make_target(text, {"x": side, "y": (-1, 1)})
        proven_ranges(target.formula, target.box)


@pytest.mark.parametrize("up", ["(y > 0)", "where(y > 0, y, 0)", "ceil(y/2)"])
def test_atan2_is_not_taken_for_zero_on_its_cut(up):
    with pytest.raises(InputError, match="atan2"):
        target = make_target(f"atan2({up}, x + 0.5*(x > 0) - 0.25)", SQUARE)
        proven_ranges(target.formula, target.box)


def test_atan2_of_a_branch_that_keeps_off_the_cut():
    target = make_target("atan2(where(y > 0, y, 0), x + y + y^2)", {"x": (0.5, 1), "y": (-1, 1)})
    proven_ranges(target.formula, target.box)
    x, y = np.array([[0.5, 1, 0.5], [-1, 0, 0.5]])
    assert target(np.c_[x, y])[:, 0] == pytest.approx(np.arctan2(np.maximum(y, 0), x + y + y**2))


def test_a_divisor_that_branches_but_is_never_zero_still_has_its_limit():
    target = make_target("1/(where(y > 0, 1, 2)/x + 1)", {"x": (0, 1), "y": (-1, 1)})
    proven_ranges(target.formula, target.box)
    assert target([[0, 1], [1, 1], [1, 0]])[:, 0] == pytest.approx([0, 1 / 2, 1 / 3], abs=1e-15)


def test_the_graph_grows_linearly_with_branches_in_different_inputs():
    sizes = [
        len(make_target("sum(sign(v)*v^2)", {f"v[{n}]": (-1, 1)}).formula.nodes) for n in (10, 100)
    ]
    assert sizes[1] <= 10 * sizes[0]


def test_a_long_chain_of_branches_on_earlier_branches_is_joined(tmp_path):
    steps = [f"s{k + 1} = where(s{k} > 0.25, (s{k} - 0.25)/2, 0.25 - s{k})" for k in range(18)]
    (path := tmp_path / "chain.txt").write_text("\n".join(["s0 in -1:1", *steps, "output s18"]))
    target, points = read_target(None, None, None, None, model=path), np.linspace(-1, 1, 33)
    assert not any(map(jumps, target.formula.nodes))
    state = points
    for _ in steps:
        state = np.where(state > 0.25, (state - 0.25) / 2, 0.25 - state)
    assert target(points)[:, 0] == pytest.approx(state, abs=1e-13)


def test_a_branch_in_a_model_is_refused_with_its_line(tmp_path):
    (path := tmp_path / "tank.txt").write_text("h in -1:1\nq = where(h > 0, 1/h, 0)\noutput q")
    with pytest.raises(InputError, match="line 2: 1/h is undefined at h = 0"):
        read_target(None, None, None, None, model=path)
