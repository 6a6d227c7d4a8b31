from fractions import Fraction
from functools import partial
from itertools import pairwise

import mpmath
import numpy as np
import pytest
from region_cases import (
    exact_outputs,
    network_of,
    oracle_regions,
    random_network,
    sawtooth_product,
    sawtooth_square,
)

from depthwidth import inspection
from depthwidth.core.errors import InputError
from depthwidth.inspection.arithmetic import EXTENDED

inspect = partial(inspection.inspect, floors=False)
UNIT, LINE, SQUARE = {"x": (0, 1)}, {"x": (-1, 1)}, {"x": (-1, 1), "y": (-1, 1)}
ABS = network_of(([[1], [-1]], [0, 0]), ([[1, 1]], [0]))


def constant(inputs, value=0):
    return network_of((np.zeros((1, inputs)), [value]))


def real(value):
    value = Fraction(value)
    return mpmath.mpf(value.numerator) / value.denominator


def assert_enclosed(result, sup, mse):
    error = result.error
    assert error.sup_lower <= sup <= result.sup_error <= 1.01 * error.sup_lower
    assert error.mse_lower <= mse <= result.mse <= 1.01 * error.mse_lower
    assert error.tight
    assert not result.notes


@pytest.mark.parametrize("levels", [1, 4, 11])
def test_the_sawtooth_square_has_its_known_error(levels):
    h = Fraction(1, 2**levels)
    result = inspect(sawtooth_square(levels), UNIT, "x^2", floors=True)
    assert_enclosed(result, h**2 / 4, h**4 / 30)
    assert result.error.worst.point[0] / h % 1 == 0.5
    assert 0 < result.sup_floor <= result.error.sup_lower
    assert 0 < result.mse_floor <= result.error.mse_lower


def test_the_sawtooth_product_has_its_known_error():
    # The error is the difference of two independent copies of the square's.
    h = Fraction(1, 8)
    assert_enclosed(inspect(sawtooth_product(3), SQUARE, "x*y"), h**2 / 4, h**4 / 90)


@pytest.mark.parametrize(
    ("text", "box", "sup", "mse"),
    [
        ("sqrt(x)", UNIT, 1, Fraction(1, 2)),
        ("1 - x^0.1", UNIT, 1, Fraction(1, 66)),
        ("1 - sqrt(1 - x^2)", LINE, 1, lambda: 5 / mpmath.mpf(3) - mpmath.pi / 2),
        ("sin(x)", {"x": "0:pi"}, 1, Fraction(1, 2)),
        ("x", {"x": "0:pi"}, lambda: +mpmath.pi, lambda: mpmath.pi**2 / 3),
        ("x < 1/3", UNIT, 1, Fraction(1, 3)),
        ("relu(1 - 1e9*abs(x - 0.3))", UNIT, 1, Fraction(2, 3 * 10**9)),
        ("exp(-1e8*(x - 0.3)^2)", UNIT, 1, lambda: mpmath.sqrt(mpmath.pi / 2) / 10**4),
        ("2 - abs(x - y)", SQUARE, 2, 2),
        ("sqrt(x^2 + y^2)", SQUARE, lambda: mpmath.sqrt(2), Fraction(2, 3)),
        ("x^2 + y^2 <= 1/4", SQUARE, 1, lambda: mpmath.pi / 16),
        ("sin(pi*x)*cos(pi*y)", SQUARE, 1, Fraction(1, 4)),
        ("1 - sqrt(abs(x))", SQUARE, 1, Fraction(1, 6)),
    ],
)
def test_kinks_roots_jumps_and_spikes(text, box, sup, mse):
    with mpmath.workprec(200):
        sup, mse = (value() if callable(value) else value for value in (sup, mse))
        assert_enclosed(inspect(constant(len(box)), box, text), sup, mse)


@pytest.mark.parametrize(
    ("text", "oracle", "slope_inverse"),
    [("exp(x)", mpmath.exp, mpmath.log), ("sqrt(x)", mpmath.sqrt, lambda m: 1 / (2 * m) ** 2)],
)
def test_an_interpolant_against_mpmath(text, oracle, slope_inverse):
    knots = np.linspace(0, 1, 9) ** 4
    values = np.array([float(oracle(knot)) for knot in knots])
    bends = np.diff(np.diff(values) / np.diff(knots), prepend=0)
    network = network_of((np.ones((8, 1)), -knots[:-1]), ([bends], values[:1]))
    result = inspect(network, UNIT, text)
    ends = sorted({end for cell in oracle_regions(network, result.scope.slice) for end in cell})
    with mpmath.workprec(100):
        sup = mse = 0
        for left, right in pairwise(ends):
            a, b = real(*left), real(*right)
            at_a, at_b = (real(*exact_outputs(network, end)) for end in (left, right))
            slope = (at_b - at_a) / (b - a)

            def error(x, a=a, at_a=at_a, slope=slope):
                return at_a + slope * (x - a) - oracle(x)

            sup = max(sup, *(abs(error(x)) for x in (a, b, slope_inverse(slope))))
            mse += mpmath.quad(lambda x, error=error: error(x) ** 2, [a, b])
        assert_enclosed(result, sup, mse)


@pytest.mark.parametrize("seed", range(3))
def test_no_corner_of_a_random_network_passes_the_bound(seed):
    network = random_network([2, 5, 4, 2], seed, dtype="float32")
    result = inspect(network, SQUARE, ["x*y", "abs(x - y^2)"])

    def errors(x, y):
        first, second = exact_outputs(network, (x, y))
        return abs(first - x * y), abs(second - abs(x - y * y))

    for cell in oracle_regions(network, result.scope.slice):
        assert all(max(errors(*corner)) <= result.sup_error for corner in cell)
    worst = result.error.worst
    assert errors(*map(Fraction, worst.point))[worst.output] >= worst.error
    assert worst.error * 1.01 >= result.sup_error
    axis = (np.arange(300) + 0.5) / 150 - 1
    points = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    assert result.mse == pytest.approx(
        np.mean((network(points) - result.target(points)) ** 2), rel=0.01
    )


def test_an_exact_network_has_no_error_at_all():
    maximum = network_of(([[1, -1], [0, 1], [0, -1]], [0, 0, 0]), ([[1, 1, -1]], [0]))
    assert_enclosed(inspect(ABS, LINE, "abs(x)"), 0, 0)
    assert_enclosed(inspect(maximum, SQUARE, "max(x, y)"), 0, 0)


def test_errors_below_float64_rounding():
    gap = Fraction(0.1) - Fraction(1, 10)
    assert_enclosed(inspect(network_of(([[0.1]], [0])), UNIT, "x/10"), gap, gap**2 / 3)
    result = inspect(ABS, {"x": "1:2"}, "x + 1e-15*sqrt(x - 1)")
    assert result.error.sup_lower <= Fraction(1, 10**15) <= result.sup_error
    assert result.error.tight == (EXTENDED is not None)


def test_rounding_that_cannot_be_beaten_is_reported():
    result = inspect(ABS, {"x": "1:2"}, "x + 1e-40*sin(x)")
    assert result.error.limited_by == "rounding"
    assert result.error.sup_lower <= 1e-40 <= result.sup_error < 1e-14
    assert "rounding" in result.notes[0]


def test_the_work_limit_widens_the_ends_and_says_so():
    result = inspect(constant(1), UNIT, "sin(100*pi*x)", max_work=0)
    assert (result.error.tight, result.summary()["limited_by"]) == (False, "work")
    assert result.error.sup_lower <= 1 <= result.sup_error
    assert result.error.mse_lower <= 0.5 <= result.mse
    assert "max_work" in str(result)


def test_slices_of_three_inputs():
    cube = {"x[3]": (0, 1)}
    fixed = inspect(constant(3), cube, "x[0]*x[1]*x[2]", fix={"x[1]": "1/3"}, floors=True)
    assert_enclosed(fixed, Fraction(1, 3), Fraction(1, 81))
    assert fixed.error.worst.point == (1, 1 / 3, 1)
    assert fixed.sup_floor is None
    diagonal = inspect(constant(3), None, "x[0]*x[1]*x[2]", through=[[0, 0, 0], [1, 2, 1]])
    assert_enclosed(diagonal, 2, Fraction(4, 7))
    corners = np.array([[1.0, 0, 0], [2, 0, 1], [1, 1, 1]])
    assert_enclosed(inspect(constant(3), cube, "x[2]", through=corners), 2, Fraction(7, 6))


def test_more_inputs_give_a_proven_sup_and_an_estimated_mse():
    result = inspect(constant(4), {"x[4]": (0, 1)}, "x[0]*x[1]*4*x[2]*(1 - x[2])")
    summary = result.summary()
    assert summary["error_kind"] == "proven"
    assert summary["mse"] is summary["regions"] is None
    assert summary["mse_interval"][0] < 8 / 135 < summary["mse_interval"][1]
    assert 0.999 < summary["sup_error_lower"] <= 1 <= summary["sup_error"] <= 1.01
    assert "estimated" in str(result)


def test_threshold_neurons_give_labelled_estimates():
    network = network_of(([[1]], [0]), ([[1]], [0]), activation="threshold")
    result = inspect(network, UNIT, "x", eps=2)
    assert result.regions is result.sup_error is result.sup_floor is result.holds is None
    assert result.summary()["sup_error_lower"] is None
    assert result.summary()["error_kind"] == "estimated"
    assert result.error.worst.error == pytest.approx(1, abs=1e-3)
    assert "need ReLU" in str(result)


@pytest.mark.parametrize("inputs", [1, 3])
def test_an_error_past_float64_is_refused(inputs):
    with pytest.raises(InputError, match="range of float64"):
        inspect(constant(inputs, 1e200), {f"x[{inputs}]": (0, 1)}, "x[0]", max_work=1000)


@pytest.mark.parametrize("box", [LINE, SQUARE])
def test_a_peak_near_the_largest_float_is_not_lost(box):
    result = inspect(constant(len(box)), box, "5e307*x - 1e308*x^2 > 1e306", max_work=20_000)
    assert result.error.sup_lower <= 1 <= result.sup_error
    with mpmath.workprec(100):
        assert result.error.mse_lower <= mpmath.sqrt(21) / 20 <= result.mse


def test_a_coefficient_past_float64_is_refused():
    with pytest.raises(InputError, match="range of float64"):
        inspect(constant(1), {"x": "0:1e-300"}, "1e400*x")
