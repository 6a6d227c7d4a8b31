"""Floors of formulas that jump, or that only touch the edge of their domain."""

import pytest

import depthwidth
from depthwidth import InputError

pytestmark = pytest.mark.filterwarnings("error")
POWERS = {"x": (0, 2), "y": (1, 3)}


@pytest.mark.parametrize(
    "question",
    [{"hidden": [8]}, {"hidden": [2], "norm": "mse"}],
)
def test_a_power_from_zero_has_the_floor_of_its_rational_neighbour(question):
    found, near = (
        depthwidth.floor(text, {"x": (0, 1)}, **question).floor for text in ("x^pi", "x^3.14159")
    )
    assert found == pytest.approx(near, rel=0.01) and found > 0


def test_a_variable_power_needs_what_its_most_curved_edge_does():
    goal = {"eps": 1e-2, "rtol": 1e-2, "depth": 2}
    edge = depthwidth.floor("x^3", {"x": (0, 2)}, **goal).min_width
    assert depthwidth.floor("x^y", POWERS, **goal).min_width >= edge > 5


@pytest.mark.parametrize(
    "text", ["x^(-y)", "x^y + log(x)", "(x - 1)^y", "sqrt(x - 1e-9)", "asin(x)"]
)
def test_a_fault_is_still_refused(text):
    with pytest.raises(InputError, match="is undefined at x = "):
        depthwidth.floor(text, POWERS, hidden=[4])


def test_a_jump_at_the_last_point_is_counted():
    # Each step needs a knot, and a ramp at each does as well as any network can.
    steps = depthwidth.floor("floor(10*x)", {"x": (0, 1)}, eps=0.4, depth=2)
    assert steps.min_width >= 9
    assert depthwidth.floor("floor(10*x)", {"x": (0, 1)}, eps=0.5, depth=2).min_width == 0


def test_a_curvature_at_the_end_of_the_floats_gives_zero():
    box = dict.fromkeys("xy", (-1490, -1488))
    assert depthwidth.floor("exp(x) + exp(y)", box, eps=1e-3, depth=2).min_width == 0
