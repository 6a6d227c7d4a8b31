import random
from fractions import Fraction
from functools import cache
from itertools import combinations, pairwise

import numpy as np
import pytest
from exact_values import function_of, mp, number, random_formula
from floor_cases import best_convex_error, chord_gaps, least_squares, spread_knots
from scipy.optimize import minimize

from depthwidth.core.rigor import working_precision
from depthwidth.floors import Floors, fits
from depthwidth.floors.line_table import LineTable
from depthwidth.floors.restriction import on_box
from depthwidth.target import make_target

pytestmark = pytest.mark.filterwarnings("error")


@cache
def floors(text, box, norm="sup"):
    return Floors(make_target(text, {"x": box}), norm)


def curve(found):
    return lambda x: found.target(np.reshape(x, (-1, 1))).reshape(np.shape(x))


# With 16 and 64 pieces: the least mean squared errors known, and the sharp sup floors.
REFERENCE = [
    ("x^2", "0:1", (8.477e-8, 3.311e-10), (4.883e-4, 3.052e-5)),
    ("exp(x)", "0:1", (5.956e-8, 2.327e-10), (4.110e-4, 2.569e-5)),
    ("sin(x)", "0:pi", (6.958e-7, 2.631e-9), (1.429e-3, 8.803e-5)),
    ("x^3", "-1:1", (2.043e-6, 8.572e-9), (2.654e-3, 1.635e-4)),
]


@pytest.mark.parametrize(("text", "box", "mses", "sups"), REFERENCE)
def test_floors_come_close_to_the_reference_and_stay_under_real_fits(text, box, mses, sups):
    mse, sup = floors(text, box, "mse"), floors(text, box)
    (lo,), (hi,) = mse.target.box.nearest()
    for pieces, best_mse, best_sup in zip((16, 64), mses, sups, strict=True):
        _, achieved = least_squares(curve(mse), spread_knots(curve(mse), lo, hi, pieces, 0.4))
        assert 0.95 * best_mse <= mse.at(pieces) <= achieved * (1 + 1e-9)
        assert sup.at(pieces) >= 0.99 * best_sup


@pytest.mark.parametrize("pieces", [1, 7, 441, 10**9, 10**30])
def test_the_square_attains_its_floors(pieces):
    for norm, exact in (("sup", Fraction(1, 8 * pieces**2)), ("mse", Fraction(1, 180 * pieces**4))):
        found = Fraction(floors("x^2", "0:1", norm).at(pieces))
        assert exact * (1 - Fraction(1, 10**14)) <= found <= exact


@pytest.mark.parametrize(
    ("text", "box"),
    [("exp(x)", "0:1"), ("sin(x)", "0:pi"), ("log(x)", "1:10"), ("sqrt(x)", "0:1")],
)
@pytest.mark.parametrize("pieces", [3, 300])
def test_the_sup_floor_is_sharp_for_convex_and_concave_functions(text, box, pieces):
    found = floors(text, box)
    (lo,), (hi,) = found.target.box.nearest()
    achieved = best_convex_error(curve(found), lo, hi, pieces)
    assert 0.995 * achieved <= found.at(pieces) <= achieved
    assert found.least_pieces(achieved * 1.0001) in (pieces - 1, pieces)


@pytest.mark.parametrize("norm", ["sup", "mse"])
@pytest.mark.parametrize("text", ["3*x + 1", "7", "pi*x", "abs(x + 5)", "x*(x + 1) - x^2"])
def test_a_linear_function_gets_zero(text, norm):
    found = floors(text, "0:1", norm)
    assert (found.at(1), found.at(10**9), found.least_width(1e-12, 2)) == (0, 0, 0)
    assert found.witness_at(1) is None


def test_irrational_ends_are_rounded_inward():
    """The box is a few hundred floats long, so one more would show."""
    length = Fraction(1, 10**13)
    for norm, exact in (("sup", length**2 / 8), ("mse", length**4 / 180)):
        assert 0.9 * exact < floors("x^2", "pi:pi + 1e-13", norm).at(1) <= exact


def test_a_grid_that_misreads_a_spike_pays_for_it():
    target = make_target("exp(-1e4*x^2)", {"x": "-1:1"})
    with working_precision():
        grid = fits._Grid(LineTable(on_box(target.formula, 0, target.box)), 2, 1)
        bound = fits.FitBound(grid, grid.whole_misfit())
        error_of_zero = mp.sqrt(mp.pi / 20_000) / 2
        assert number(bound.at(1)) <= error_of_zero < bound.details()["total"]


def test_kinks():
    assert 0.499 < floors("abs(x)", "-1:1").at(1) <= 0.5
    assert 0.99 / 12 < floors("abs(x)", "-1:1", "mse").at(1) <= Fraction(1, 12)
    for norm in ("sup", "mse"):
        zigzag = floors("abs(abs(abs(x) - 0.5) - 0.25)", "-1:1", norm)
        assert zigzag.at(7) > 0 == zigzag.at(8)
        assert zigzag.least_pieces(1e-9) == 8
    assert floors("relu(x)^2", "-1:1").least_pieces(1e-6) == 354


@pytest.mark.parametrize(
    ("text", "scale"), [("1e15 + 1e9*x + sin(x)", 1), ("1e-200*sin(x)", 1e-200)]
)
def test_offsets_and_scales_that_defeat_floats(text, scale):
    expected = floors("sin(x)", "0:pi").at(16) * scale
    assert floors(text, "0:pi").at(16) == pytest.approx(expected, rel=0.005, abs=0)


def test_an_error_that_is_exactly_attained_is_not_ruled_out():
    for pieces in (2, 5, 10, 25, 50, 100, 1000):
        assert floors("x^2", "0:1").least_pieces(1 / (8 * pieces**2)) == pieces


@pytest.mark.parametrize("seed", range(8))
def test_no_optimised_fit_beats_its_floor(seed):
    rng = random.Random(seed)
    text, pieces = f"{random_formula(rng, 'x', 2)} + sin(x)/4", rng.choice([2, 3, 5, 8])
    mse, sup = floors(text, "-2:2", "mse"), floors(text, "-2:2")
    function, grid = curve(mse), np.linspace(-2, 2, 40_001)

    def knots(logs):
        reached = np.cumsum(np.exp(np.clip(np.append(0, logs), -8, 8)))
        return np.append(-2, 4 * reached / reached[-1] - 2)

    start = np.log(np.diff(spread_knots(function, -2, 2, pieces, 0.4)))
    best = minimize(
        lambda logs: np.log(least_squares(function, knots(logs))[1]),
        start[1:] - start[0],
        options={"maxiter": 15},
    )
    errors = np.interp(grid, knots(best.x), least_squares(function, knots(best.x))[0])
    errors -= function(grid)
    assert 0 < mse.at(pieces) <= np.mean(errors**2), text
    assert 0 < sup.at(pieces) <= np.ptp(errors) / 2, text
    assert sup.at(pieces) <= chord_gaps(function, knots(best.x)).max()
    assert mse.least_pieces(float(np.mean(errors**2))) <= pieces


def test_the_points_of_a_witness_prove_the_floor_alone():
    text = "x*sin(3*x) + abs(x - 1)"
    found, exact = floors(text, "-1:2"), function_of(text, "x")
    details = found.witness_at(20).details
    (start,), (end,) = ([number(Fraction(x)) for x in point] for point in details["exact_segment"])
    assert all(before[2] <= after[0] for before, after in pairwise(details["points"]))
    errors = []
    for triple in details["points"]:
        a, b, c = (start + number(t) * (end - start) for t in triple)
        errors.append(abs(exact(b) - ((c - b) * exact(a) + (b - a) * exact(c)) / (c - a)) / 2)
    assert sorted(errors)[-20] >= found.at(20) > 0


def test_the_cells_of_a_witness_are_as_curved_as_claimed():
    witness = floors("x^3", "-1:1").witness_at(10**6)
    whole = {"region": witness.region, "curvature": witness.curvature}
    for cell in [*witness.details["cells"], whole]:
        (lo,), (hi,) = cell["region"]
        assert lo * hi > 0
        assert 0 < cell["curvature"] <= 6 * min(abs(lo), abs(hi))


def test_the_dynamic_programme_matches_brute_force():
    target = make_target("sin(5*x) + abs(x - 0.3)", {"x": "0:1"})
    with working_precision():
        grid = fits._Grid(LineTable(on_box(target.formula, 0, target.box)), 14, 3)
    for price in (grid.whole_misfit() // share for share in (1, 10, 100, 10**4)):
        totals = []
        for count in range(5):
            for deleted in combinations(range(grid.cells), count):
                stretches = pairwise([-1, *deleted, grid.cells])
                totals.append(count * price + sum(grid._misfit(a + 1, b) for a, b in stretches))
        total, knots = grid.cheapest(price)
        assert total == min(totals) if knots < 5 else total <= min(totals)


@pytest.mark.parametrize("text", ["sqrt(x)", "abs(x - 0.3) + exp(3*x)", "sin(40*x)"])
def test_the_broken_line_is_as_near_as_claimed(text):
    target, exact = make_target(text, {"x": "0:1"}), function_of(text, "x")
    with working_precision():
        grid = fits._Grid(LineTable(on_box(target.formula, 0, target.box)), 24, 2)
    points, shares = (
        [mp.mpf(x) / fits._GRID for x in grid._x],
        [mp.mpf(k + 0.5) / 32 for k in range(32)],
    )
    squared = sum(
        (b - a) / 32 * (exact(a + s * (b - a)) - (1 - s) * exact(a) - s * exact(b)) ** 2
        for a, b in pairwise(points)
        for s in shares
    )
    assert mp.sqrt(squared) <= number(grid.distance)
