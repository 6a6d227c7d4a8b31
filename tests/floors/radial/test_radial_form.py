from fractions import Fraction

import mpmath
import numpy as np
import pytest

from depthwidth.core.errors import InputError
from depthwidth.core.rigor import to_fraction
from depthwidth.target import make_target
from depthwidth.target.formula.evaluate import evaluate
from depthwidth.target.formula.radial import affine_rows, radial_form

CONSTANTS = {
    "A": [[2, 1, 0], [0, -1, 0.5], [1, 1, 3]],
    "b": [0.5, -1, 0],
    "S": [[2, 1, 0], [1, 2, 0.5], [0, 0.5, 1]],
}


def target_of(text):
    return make_target(text, box={"x[3]": (-1, 1)}, const=CONSTANTS)


def assert_same_function(target, form):
    points = target.sample(np.random.default_rng(0), 2000)
    levels = form.norm.level(points)[:, None]
    np.testing.assert_allclose(evaluate(form.profile, levels), target(points), atol=1e-12)


@pytest.mark.parametrize(
    ("text", "order", "level", "inside", "closed"),
    [
        ("norm2(x) <= 1", 2, 1, True, True),
        ("sum(x^2) < 0.25", 2, Fraction(1, 4), True, False),
        ("x[0]^2 + 2*x[1]^2 <= 1", 2, 1, True, True),
        ("1 >= norm1(x)", 1, 1, True, True),
        ("norm2(A @ x + b) > 3", 2, 9, False, False),
        ("norm1(A @ x + b) >= 3", 1, 3, False, True),
        ("1 - (norm2(x) < 0.5)", 2, Fraction(1, 4), False, True),
        ("3 - 2*norm2(x) >= 1", 2, 1, True, True),
        ("norm2(2*x) <= 1", 2, Fraction(1, 4), True, True),
        ("norm1(x)^2 <= 4", 1, 2, True, True),
        ("(x - b) @ S @ (x - b) <= 3", 2, Fraction(3, 2), True, True),
        ("x[0]^2 + x[1]^2 <= 2*x[0]", 2, 1, True, True),
    ],
)
def test_indicators_of_balls(text, order, level, inside, closed):
    target = target_of(text)
    form = radial_form(target.formula)
    found = form.threshold
    assert (form.norm.order, found.inside, found.closed) == (order, inside, closed)
    assert to_fraction(found.level.lo) == level == to_fraction(found.level.hi)
    assert_same_function(target, form)


@pytest.mark.parametrize(
    ("text", "level"),
    [("norm2(x) <= pi", lambda: mpmath.pi**2), ("norm1(x)^2 <= 2", lambda: mpmath.sqrt(2))],
)
def test_an_irrational_radius_is_enclosed(text, level):
    found = radial_form(target_of(text).formula).threshold.level
    with mpmath.workdps(80):
        lo, hi = (mpmath.mpf(int(end.p)) / int(end.q) for end in (found.lo, found.hi))
        assert lo < level() < hi < lo + 1e-30


@pytest.mark.parametrize(
    "text",
    [
        "exp(-norm2(x)^2)",
        "relu(norm1(x) - 1)",
        "sum(x^2)",
        "abs(x[0])",
        "sum(x^2) + sin(norm2(x)) * pi",
        "max(norm1(x), 1) - norm1(2*x)",
        "0.5 <= norm2(x) <= 1",
        "2*(norm2(x) <= 1)",
        "(norm2(x) - 1)^2 <= 0.25",
        "norm2(x) <= -1",
        "norm2(x) <= 0",
    ],
)
def test_other_profiles_have_no_threshold(text):
    target = target_of(text)
    form = radial_form(target.formula)
    assert form.threshold is None
    assert_same_function(target, form)


@pytest.mark.parametrize(
    "text",
    [
        "x[0]",
        "3",
        "x[0]*x[1] <= 1",
        "x[0]^2 - x[1]^2 <= 1",
        "x[0]^2 + x[1] <= 1",
        "norm2(x) + x[0]",
        "norm2(x) <= norm1(x)",
        "norm2(x) + norm2(x - b)",
        "abs(x[0]) - abs(x[1])",
        "abs(x[0]) + x[1]^2",
        "sin(x[0]) * norm2(x)",
    ],
)
def test_what_is_not_radial(text):
    assert radial_form(target_of(text).formula) is None


def test_a_thousand_inputs_stay_sparse():
    form = radial_form(make_target("norm2(x - 1) <= 1", box={"x[1000]": (0, 2)}).formula)
    assert [len(row.terms) for row in form.norm.rows] == [1] * 1000
    assert form.norm.is_injective()


def test_rows_must_be_affine():
    rows = affine_rows(target_of("A @ x + b").formula)
    assert rows[1] == (((1, -1), (2, Fraction(1, 2))), -1, 1)
    with pytest.raises(InputError, match="not affine"):
        affine_rows(target_of("x^2").formula)
