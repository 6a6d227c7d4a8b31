import gc
import random
import weakref

import numpy as np
import pytest
from exact_values import (
    function_of,
    holds,
    interval,
    mp,
    number,
    probes,
    random_formula,
    without_dust,
)

from depthwidth.core.rigor import Ball, Interval
from depthwidth.target import make_target
from depthwidth.target.formula.enclosure import Undefined, enclose
from depthwidth.target.formula.evaluate import evaluate, values
from depthwidth.target.formula.series import taylor
from depthwidth.target.formula.slopes import gradient

pytestmark = pytest.mark.filterwarnings("error")


def graph(text, box=None, const=None):
    # Under laws, as a box would have limits taken and branches joined.
    formula = make_target(text, dist=dict.fromkeys(box or "xy", "normal()"), const=const).formula
    return formula, formula.outputs[0]


def random_case(seed):
    rng = random.Random(seed)
    text = random_formula(rng)
    starts = [rng.randrange(-16, 16) / 8 for _ in "xy"]
    spans = [(start, start + rng.choice([2**-6, 0.25, 2])) for start in starts]
    points = list(zip(probes(rng, *spans[0]), probes(rng, *spans[1]), strict=True))
    points += [(spans[0][0], spans[1][1]), (spans[0][1], spans[1][0])]
    return *graph(text), function_of(text), spans, points


@pytest.mark.parametrize("seed", range(40))
def test_values_enclosures_and_gradients_agree_with_mpmath(seed):
    formula, root, exact, spans, points = random_case(seed)
    truth = [exact(*map(number, point)) for point in points]
    rows = np.array(points, dtype=float)
    assert evaluate(formula, rows)[:, 0] == pytest.approx(np.array(truth, float), 1e-9, 1e-7)
    assert values(formula, root, dict(enumerate(rows.T))) == pytest.approx(
        np.array(truth, float), 1e-9, 1e-7
    )
    given = {axis: interval(*span) for axis, span in enumerate(spans)}
    enclosure = enclose(formula, root, given)
    assert all(holds(enclosure, value) for value in truth)
    if slopes := gradient(formula, root, given):
        for point, value in zip(points, truth, strict=True):
            dx, dy = (
                interval(a, a) - interval(b, b) for a, b in zip(point, points[0], strict=True)
            )
            assert holds(slopes[0] * dx + slopes[1] * dy, without_dust(value - truth[0]))


def test_series_hold_at_every_point_of_their_balls():
    smooth = 0
    for seed in range(40):
        formula, root, exact, spans, points = random_case(seed)
        steps = 1, (seed % 3 - 1) / 2
        given = {axis: (interval(*spans[axis]).ball(), Ball(steps[axis])) for axis in (0, 1)}
        if (terms := taylor(formula, root, given, 4)) is None:
            continue
        smooth += 1
        for x, y in (map(number, point) for point in points[1:5]):
            with mp.workprec(200):
                truth = mp.taylor(lambda s: exact(x + s, y + steps[1] * s), 0, 3, chop=False)  # noqa: B023
            for term, value in zip(terms, truth, strict=True):
                assert holds(Interval.around(term), without_dust(value)), seed
    assert smooth >= 15


def test_a_series_of_64_terms_is_not_truncated():
    terms = taylor(*graph("1/(1 - x*y)"), {0: (Ball(0), Ball(1)), 1: (Ball(1), Ball(0))}, 64)
    assert [float(term) for term in terms] == [1] * 64


@pytest.mark.parametrize("text", ["abs(x)", "max(x, y)", "sqrt(x^2)", "1/x", "x <= 0", "log(x)"])
def test_there_is_no_series_where_the_formula_is_not_smooth(text):
    for value in (Ball(0), Ball(0.25, 0.5)):
        assert taylor(*graph(text), {0: (value, Ball(1)), 1: (Ball(0), Ball(0))}, 2) is None


def test_a_kink_that_the_line_does_not_cross_is_harmless():
    given = {0: (Ball(-1), Ball(1)), 1: (Ball(0), Ball(0))}
    terms = taylor(*graph("(1 + abs(y))*x^2 + sqrt(relu(x))"), given, 3)
    assert [float(term) for term in terms] == [1, -2, 1]


@pytest.mark.parametrize("text", ["tanh(x)", "sigmoid(x)", "softplus(x)", "1/(1 + x^2)"])
def test_wide_balls_give_useful_remainders(text):
    given = {0: (Ball(0, 0.5), Ball(1)), 1: (Ball(0), Ball(0))}
    assert Interval.around(taylor(*graph(text), given, 4)[3]).magnitude < 4


def test_any_node_may_be_given():
    formula, root = graph("exp(x*y) + 1")
    product = formula.labels.index("x*y")
    assert enclose(formula, root, {product: interval(0, 0)}) == interval(2, 2)
    assert values(formula, root, {product: np.zeros((2, 3))}).tolist() == [[2] * 3] * 2
    with pytest.raises(KeyError, match="depends on y"):
        enclose(formula, root, {0: interval(0, 1)})
    assert holds(enclose(*graph("pi*e"), {}), mp.pi * mp.e)


@pytest.mark.parametrize(
    ("text", "label", "overflow"),
    [("1 + 0*log(x)", "log(x)", False), ("sin(exp(1000*x))", "exp(1000*x)", True)],
)
def test_an_enclosure_names_the_node_that_fails(text, label, overflow):
    formula, root = graph(text)
    with pytest.raises(Undefined) as failure:
        enclose(formula, root, {0: interval(0, 1)})
    assert (formula.labels[failure.value.node], failure.value.overflow) == (label, overflow)


def test_ends_stay_short_through_a_long_chain():
    text = "x"
    for _ in range(30):
        text = f"(0.3 - {text})^2"
    found = enclose(*graph(text), {0: interval("1/3", "1/3")})
    assert found.lo.height_bits() <= 512
    assert holds(found, function_of(text, "x")(mp.one / 3))


def test_a_jump_or_a_vertical_tangent_has_no_gradient():
    for text in ("x <= 0.5", "sqrt(x)"):
        assert gradient(*graph(text), {0: interval(0, 1)}) is None


def test_undefined_values_are_nan_and_do_not_spread():
    texts = ["log(x)", "1/x", "sqrt(x - 1)", "log(x) <= 1", "max(log(x), 1)", "x <= 0", "x < 0"]
    found = evaluate(graph(texts)[0], [[0.0, 0.0]])[0]
    assert np.isnan(found[:5]).all()
    assert found[5:].tolist() == [1, 0]
    formula, _ = graph(["sum(log(x[1:]))", "sum(log(x))", "sum(log(x[:-1]))"], {"x[8]": "0:1"})
    assert np.isnan(evaluate(formula, [[0.0] + [1.0] * 7])).tolist() == [[False, True, True]]


def test_matrix_formulas_over_many_chunks():
    rng = np.random.default_rng(0)
    matrix, points = rng.normal(size=(20, 30)), rng.normal(size=(10_000, 30))
    matrix[rng.random(matrix.shape) < 0.7] = 0
    formula, _ = graph(["tanh(A @ x + 1)", "x[3]", "2"], {"x[30]": "0:1"}, {"A": matrix})
    truth = np.column_stack([np.tanh(points @ matrix.T + 1), points[:, 3], np.full(10_000, 2)])
    np.testing.assert_allclose(evaluate(formula, points), truth, atol=1e-13)
    assert evaluate(formula, np.empty((0, 30))).shape == (0, 22)


def test_caches_do_not_keep_a_formula_alive():
    formula, root = graph("sin(x)")
    evaluate(formula, [[0, 0]])
    enclose(formula, root, {0: interval(0, 1)})
    reference = weakref.ref(formula)
    del formula
    gc.collect()
    assert reference() is None
