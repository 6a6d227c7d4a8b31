import json
import math

import numpy as np
import pytest
from numpy.polynomial import chebyshev, legendre
from scipy.optimize import minimize

from depthwidth.core.errors import InputError
from depthwidth.floors import floor
from depthwidth.target import make_target

UNIFORM = "radial(p=2, max=2)"


def floor_of(text, dimension, law=UNIFORM, const=None, **request):
    return floor(make_target(text, dist={f"x[{dimension}]": law}, const=const), **request)


def quadrature(dimension, angles):
    """Points and weights for the uniform norm on [0, 2], with a break at the unit sphere."""
    nodes, masses = legendre.leggauss(24 if dimension == 2 else 10)
    norms, masses = np.concatenate([nodes + 1, nodes + 3]) / 2, np.tile(masses, 2)
    turn = 2 * np.pi * (np.arange(angles) + 0.3) / angles
    directions, shares = np.c_[np.cos(turn), np.sin(turn)], np.ones(angles)
    if dimension == 3:
        heights, bands = legendre.leggauss(angles // 2)
        rings = [np.c_[math.sqrt(1 - h * h) * directions, np.full(angles, h)] for h in heights]
        directions, shares = np.vstack(rings), np.repeat(bands, angles)
    weights = np.outer(masses, shares).ravel()
    return (norms[:, None, None] * directions).reshape(-1, dimension), weights / weights.sum()


def least_squares(features, values, weights):
    roots = np.sqrt(weights)
    solution = np.linalg.lstsq(features * roots[:, None], values * roots, rcond=1e-10)[0]
    return solution, features @ solution - values


@pytest.mark.parametrize(("width", "rmse"), [(800, 0.075), (10**9, 0.05)])
def test_the_unit_ball_in_a_hundred_dimensions(width, rmse):
    result = floor_of("norm2(x) <= 1", 100, hidden=(width,))
    summary = json.loads(json.dumps(result.summary(), allow_nan=False))
    assert rmse <= summary["rmse_floor"] < rmse * 1.06
    assert summary["floor"] == pytest.approx(summary["rmse_floor"] ** 2)
    assert "Proven" in str(result)


@pytest.mark.parametrize(("width", "best"), [(1, 38), (12, 16), (19, 2), (20, 0)])
def test_the_floor_is_nearly_sharp_for_the_squared_norm(width, best):
    # Squaring `width` coordinates and adding the mean of the rest leaves a variance of 2 for each.
    floor = floor_of("norm2(x)^2", 20, "normal()", hidden=(width,)).floor
    assert 0.95 * best <= floor <= best


@pytest.mark.parametrize("text", ["norm2(x) <= 1", "exp(-3*norm2(x)^2)", "relu(norm2(x) - 1)"])
@pytest.mark.parametrize("width", [2, 5])
def test_no_sum_of_free_ridge_functions_in_the_plane_is_below_the_floor(text, width):
    target = make_target(text, dist={"x[2]": UNIFORM})
    points, weights = quadrature(2, 90)
    turns = np.pi * np.arange(width) / width
    ridges = points @ np.array([np.cos(turns), np.sin(turns)]) / 2
    features = chebyshev.chebvander(ridges, 30)[..., ::2].reshape(len(points), -1)
    achieved = weights @ least_squares(features, target(points)[:, 0], weights)[1] ** 2
    assert 0 < floor(target, hidden=(width,)).floor <= achieved


@pytest.mark.parametrize(("dimension", "width"), [(2, 3), (2, 6), (3, 4), (3, 8)])
def test_no_optimised_relu_network_is_below_the_floor(dimension, width):
    target = make_target("norm2(x) <= 1", dist={f"x[{dimension}]": UNIFORM})

    def loss(flat, points, weights):
        inputs = np.c_[points, np.ones(len(points))]
        active = np.maximum(inputs @ flat.reshape(-1, width), 0)
        inside = np.linalg.norm(points, axis=1) <= 1
        outer, residual = least_squares(np.c_[active, inputs], inside, weights)
        slope = inputs.T @ ((2 * weights * residual)[:, None] * (active > 0) * outer[:width])
        return weights @ residual**2, slope.ravel()

    starts = np.random.default_rng(0).standard_normal((2, (dimension + 1) * width))
    coarse, fine = quadrature(dimension, 16), quadrature(dimension, 60)
    fits = [minimize(loss, start, coarse, jac=True, options={"maxiter": 60}) for start in starts]
    achieved = min(loss(fit.x, *fine)[0] for fit in fits)
    assert achieved / 30 < floor(target, hidden=(width,)).floor <= achieved < 0.2


def test_an_ellipsoid_under_its_own_law_has_the_floor_of_the_ball():
    const = {"A": [[2, 1, 0], [0, -1, 0.5], [1, 1, 3]], "b": [0.5, -1, 0]}
    law = "radial(max=6, of=A @ x + b)"
    moved = floor_of("norm2(A @ x + b) > 3", 3, law, const, hidden=(10,))
    assert moved.floor == pytest.approx(floor_of("norm2(x) <= 1", 3, hidden=(10,)).floor, rel=0.02)
    with pytest.raises(InputError, match="of=A @ x"):
        floor_of("norm2(A @ x + b) > 3", 3, UNIFORM, const, hidden=(10,))


def test_the_least_width_is_where_the_floor_crosses_the_goal():
    result = floor_of("norm2(x) <= 1", 10, eps=5e-3, depth=2)
    assert result.floor > 5e-3
    assert result.summary()["min_width"] == result.width + 1 > 100
    assert floor_of("norm2(x) <= 1", 10, hidden=(result.min_width * 11 // 10,)).floor < 5e-3


def test_no_neuron_is_demanded_where_a_constant_will_do():
    # The constant 1/2 has an MSE of 1/4.
    assert floor_of("norm2(x) <= 1", 10, eps=0.25).min_width == 0
    assert floor_of("norm2(x) <= 1", 10, "radial(min=0.5, max=2)", eps=0.25).min_width == 0
    # The variance of the squared norm is 40, and one ridge function leaves 38.
    widths = [floor_of("norm2(x)^2", 20, "normal()", eps=eps).min_width for eps in (40, 38)]
    assert widths == [0, 1]


def test_the_hard_distribution_has_a_floor():
    assert floor_of("norm2(x) <= 3.4", 100, "eldan_shamir()", hidden=(800,)).rmse_floor > 0.1


@pytest.mark.parametrize(
    ("text", "dimension", "law", "reason"),
    [
        ("norm2(x) <= 1", 2, "radial(min=0.5, max=2)", "min=0"),
        ("norm2(x) <= 5", 5, UNIFORM, "finds nothing"),
        ("norm2(x) <= 5", 5, "eldan_shamir()", "first zero"),
    ],
)
def test_a_zero_floor_says_why(text, dimension, law, reason):
    result = floor_of(text, dimension, law, hidden=(10,))
    assert result.floor == 0
    assert reason in str(result)


@pytest.mark.parametrize(
    ("text", "dimension", "request_", "cause"),
    [
        ("norm2(x) <= 1", 5, {"hidden": (10, 10)}, "only for depth 2"),
        ("norm2(x) <= 1", 5, {"eps": 0.1, "depth": 3}, "only for depth 2"),
        ("norm2(x) <= 1", 5, {"hidden": (10,), "norm": "sup"}, "norm='mse'"),
        ("norm2(x) <= 1", 5, {}, "either a shape"),
        ("norm2(x) <= 1", 5, {"eps": math.nan}, "positive"),
        ("norm2(x) <= 1", 5, {"hidden": (10**301,)}, "out of range"),
        ("norm2(x) <= 1", 1, {"hidden": (10,)}, "one input"),
        ("norm1(x) <= 1", 5, {"hidden": (10,)}, "Use radial.p=1"),
        ("x[0] * norm2(x)", 5, {"hidden": (10,)}, "one norm"),
        ("1/norm2(x)", 5, {"hidden": (10,)}, "undefined"),
        ("sqrt(1 - norm2(x))", 5, {"hidden": (10,)}, "undefined at some norms"),
    ],
)
def test_what_has_no_floor_is_told_so(text, dimension, request_, cause):
    with pytest.raises(InputError, match=cause):
        floor_of(text, dimension, **request_)


def test_the_command_reaches_both_floors(cli):
    ball = cli("floor", "norm2(x) <= 1", "--dist", f"x[100]={UNIFORM}", "--hidden", 800, "--json")
    assert ball.json["rmse_floor"] >= 0.075
    hinge = ("floor", "relu(norm1(x) - 1)", "--box", "x[9]=-1:1")
    shell = cli(*hinge, "--radius", "0.95", "--shell", "0.1", "--json")
    assert shell.json["delta"] == pytest.approx(4.66157e-5, rel=1e-5)


@pytest.mark.parametrize("text", ["norm2(x) <= 1", "exp(-norm2(x)^2)"])
def test_a_law_with_a_hole_has_a_floor_that_no_fit_is_under(text):
    target = make_target(text, dist={"x[3]": "radial(p=2, min=0.5, max=2)"})
    points = target.sample(np.random.default_rng(0), 40_000)
    features = chebyshev.chebvander(points / 2, 20)[..., ::2].reshape(len(points), -1)
    weights = np.full(len(points), 1 / len(points))
    achieved = weights @ least_squares(features, target(points)[:, 0], weights)[1] ** 2
    assert achieved / 300 < floor(target, hidden=(3,)).floor <= achieved
