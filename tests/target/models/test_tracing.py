"""Python functions of NumPy arithmetic as formulas."""

import math

import numpy as np
import pytest
import scipy.special
import sympy
from exact_values import mp, number
from hypothesis import given, settings
from hypothesis import strategies as st
from model_oracle import EXACTLY, outputs_at, points_of, random_network, worst_error
from scipy.interpolate import CubicSpline

from depthwidth import InputError, build
from depthwidth.exchange.targets import read_target

BOX = {"x": (0.25, 1), "y": (-1, 2)}
A = np.array([[1.0, -2, 0.5], [0, 3, 1]])
X_Y = sympy.symbols("x y")
SPLINE = CubicSpline([0, 0.5, 1, 3], [1, 0, 2, 1])
NETWORK = random_network(0, (2, 4, 2))


def in_place(x, y):
    state = np.stack([x, y])
    alias = state
    state += 1
    state[0] *= y
    return alias


def filled_in(x, y):
    def add_drag(forces):
        forces += -y * abs(y)

    forces = np.zeros(2)
    add_drag(forces)
    forces[0] += x
    return np.maximum(np.asarray(forces, dtype=float), -1) * np.ones(2)


def accelerations(x, y):
    mass = np.array([[2 + x, np.cos(y), 0], [x, 3, y], [1, 0, 4]])
    return np.linalg.solve(mass, np.array([x, 1, y])) + np.linalg.inv(mass)[0] * np.linalg.det(mass)


@pytest.mark.parametrize(
    "function",
    [
        filled_in,
        accelerations,
        sympy.lambdify(X_Y, sympy.Piecewise((X_Y[1] ** 2, X_Y[1] < 1), (X_Y[0], True))),
        lambda x, y: np.sin(np.array([x, 1.0])) + np.clip(np.array([x, y]), 0.5, np.inf),
        lambda x, y: np.minimum(x, np.inf) + np.exp(y).clip(max=2) + np.greater(y, 0).astype(float),
        lambda x, y: np.piecewise(y, [y < 1, y < 0], [lambda t: t * t, 5, lambda t: -t]),
        lambda x, y: np.heaviside(y - 0.25, 0.5) + np.copysign(x - 1, y),
        lambda x, y: scipy.special.exprel(-y) / scipy.special.logit(x / 3),
        lambda x, y: 1 / scipy.special.ndtr(x + y),
        lambda x, y: NETWORK(np.array([[x, y], [y, x]]))[:, 1],
        lambda x, y: x * np.sin(y),
        lambda y, x: x - y,
        lambda a, b: a - b,
        lambda x, y, gain=3: gain * abs(y) ** 1.5 / -x + 2**y,
        lambda x, y: (np.arctan(y), np.hypot(x, y), np.float64(2) * np.log10(x), 4),
        lambda x, y: np.maximum(x, y) + np.clip(y, 0, None) + np.clip(y, x, 1),
        lambda x, y: np.where((y > 0) & (y < 5), y * y, 0),
        lambda x, y: np.where(y < x, x, y) + np.sinc(x),
        lambda x, y: np.select([y < 0, (y < 1) | (y < 0.5)], [0, y], 1) + np.sign(y) * y**2,
        lambda x, y: np.arctan2(y, x) + np.deg2rad(x) + np.cbrt(y) + (x + 4) % 2 + (x + 4) // 2,
        lambda x, y: np.exp(np.array([x, y])) @ np.array([1, 2]),
        lambda x, y: np.polyval([1, -2, 3], y) + np.interp(y, [0, 1], [2, 5]),
        lambda x, y: scipy.special.expit(y) + scipy.special.erf(x) + np.logaddexp(x, y),
        lambda x, y: SPLINE(x) * SPLINE(y, 1),
        lambda x, y: NETWORK([x, y])[0] * x,
        in_place,
    ],
)
def test_a_traced_function_is_the_function(function):
    target = read_target(function, BOX)
    for x, y in [(0.3, -0.7), (0.9, 1.7), (0.5, 0.25)]:
        is_named = "x" in function.__code__.co_varnames
        true = function(x=x, y=y) if is_named else function(x, y)
        assert target([x, y])[0] == pytest.approx(np.ravel(true), rel=1e-12)


@pytest.mark.parametrize(
    "function",
    [
        lambda v: np.tanh(A @ v),
        lambda v: np.linalg.norm(v) + np.linalg.norm(v[1:], 1) + np.linalg.norm(v, np.inf),
        lambda v: v.sum() + v.max() + np.mean(v**2) + np.prod(v) + np.min(v) + sum(v) + v.mean(),
        lambda v: np.sum(A * v, axis=1) + np.dot(v, v),
        lambda v: np.concatenate([np.diff(v), np.cross(v, A[0])]),
        lambda v: np.maximum(v, 0)[::-1],
    ],
)
def test_vectors_are_arrays(function):
    point = np.array([0.3, -0.8, 0.5])
    traced = read_target(function, {"v[3]": (-1, 1)})(point)[0]
    assert traced == pytest.approx(np.ravel(function(point)), rel=1e-12)


def test_constants_and_steps_arrive_with_their_shapes():
    const = {"w": "[1, 2, 2]", "A": A}
    target = read_target(lambda x, w, A: np.dot(w, w) * x + A @ w, {"x": (0, 1)}, const=const)
    assert target([0.5]).tolist() == [[2.5, 12.5]]
    model = "x in 0:1\nv = [x, 2*x]\noutput v eps 1"
    assert read_target(lambda v: np.dot(v, v), model=model)([0.5]).tolist() == [[1.25]]


def test_each_output_may_have_its_own_function():
    target = read_target([lambda x, y: x * y, "x", lambda x, y: (y, -y)], BOX)
    assert target([0.5, 2]).tolist() == [[1, 0.5, 2, -2]]


def test_tracing_leaves_numpy_as_it_was():
    zeros = np.zeros
    read_target(filled_in, BOX)
    assert np.zeros is zeros


def random_expression(rng, depth):
    if not depth:
        return rng.choice(["x", "y", "x", "(-2)", "0.5"])
    pattern = rng.choice(
        ["({} + {})", "({} - {})", "({} * {})", "({} / (3 + x))", "(-{})"] * 2
        + ["({}**2)", "({} / x / x)", "(x / (x * x) * {})", "(x**-2 - {})"]
    )
    return pattern.format(*(random_expression(rng, depth - 1) for _ in range(2)))


@settings(max_examples=40)
@given(st.randoms(use_true_random=True))
def test_brackets_keep_pythons_meaning(rng):
    function = eval(f"lambda x, y: {random_expression(rng, 4)}")
    (value,) = outputs_at(read_target(function, BOX), [0.375, -1.25])
    assert abs(value - function(number(0.375), number(-1.25))) < EXACTLY


def test_a_traced_function_builds_and_names_its_outputs():
    target = read_target(lambda x, y: {"force": x * np.sin(y)}, BOX)
    network = build(lambda x, y: {"force": x * np.sin(y)}, BOX, 1e-2)
    assert network.output_names == ("force",)
    points = points_of(target, np.random.default_rng(0), 20)
    assert worst_error(network, points, lambda x, y: [x * mp.sin(y)]) <= network.bound
    assert read_target(lambda x, y: x * np.sin(y), BOX).texts == ("x*sin(y)",)


def test_a_long_loop_makes_text_in_proportion():
    def iterate(x):
        for _ in range(300):
            x = x - np.sin(x) * x / 100
        return x

    target = read_target(iterate, {"x": (0, 1)})
    assert len(str(target.to_json())) < 300 * 80
    assert target([0.5])[0, 0] == pytest.approx(iterate(0.5))


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x, y: x if x > y else y, "np.where"),
        (lambda x, y: max(x, y), "np.maximum"),
        (lambda x, y: math.sin(x), "Use np.sin"),
        (lambda x, y: np.array([x, y], dtype=int), "np.stack"),
        (lambda x, y: np.add(x, y, out=np.full(1, 0.0)), "in place"),
        (lambda x, y: scipy.special.j0(x), "no function j0"),
        (lambda x, y: x * 1j, "real number"),
        (lambda x, y: None, "NoneType"),
        (lambda x, z: x, r"takes \(x, z\)"),
        (lambda x, y: x[0], "cannot be traced"),
    ],
)
def test_what_cannot_be_traced_is_refused_with_the_cure(function, words):
    with pytest.raises(InputError, match=words):
        read_target(function, BOX)
    assert SPLINE(0.5) == 0
