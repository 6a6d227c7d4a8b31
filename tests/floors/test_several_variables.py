import random
from fractions import Fraction

import numpy as np
import pytest
from exact_values import function_of, interval, mp, number, random_formula
from floor_cases import sampled_errors
from scipy.optimize import least_squares

from depthwidth.core.rigor import Rational
from depthwidth.floors import Floors
from depthwidth.floors.cells import Cell
from depthwidth.network import Layer, Network
from depthwidth.target import make_target

pytestmark = pytest.mark.filterwarnings("error")
SQUARE = {"x": "-1:1", "y": "-1:1"}


def floors(text, box=SQUARE, norm="sup"):
    return Floors(make_target(text, box), norm)


def test_a_product_bends_along_the_diagonal():
    sup, mse = floors("x*y"), floors("x*y", norm="mse")
    assert sup.at(16) == pytest.approx(1 / 512, rel=1e-12)
    assert sup.least_pieces(1e-6) == 708
    # In the unit square the second derivative is 8, and ∫ chord⁵ is 1/3.
    assert mse.at(16) == pytest.approx(64 / 3 / 720 / 16**4, rel=1e-12)
    for witness in (sup.witness_at(16), mse.witness_at(16)):
        assert np.abs(witness.direction) == pytest.approx([0.5**0.5] * 2)
        assert (witness.curvature, witness.measure) == (1, 1)


def test_the_best_segment_may_lie_on_a_face():
    found = floors("z*x^2", {"x": "0:1", "z": "0:2"})
    assert found.at(100) >= 0.999 * 2 / (8 * 100**2)


def test_signs_are_searched_in_many_dimensions():
    signs = np.random.default_rng(0).choice([-1, 1], 40)
    target = make_target("sum(s*x)^2", {"x[40]": "-1:1"}, const={"s": signs})
    assert Floors(target).at(8) == pytest.approx(80**2 / (8 * 8**2), rel=1e-9)


@pytest.mark.parametrize("norm", ["sup", "mse"])
def test_unused_and_linear_inputs_change_nothing(norm):
    alone = floors("exp(x)", {"x": "-1:1"}, norm).at(4)
    for text in ("exp(y)", "exp(y) + 3*x"):
        assert floors(text, norm=norm).at(4) == pytest.approx(alone, rel=0.005)


def test_cells_in_the_plane_come_close_to_a_real_fit():
    """A fit of exp(t) with equal pieces, read at t = x + y/1000, is a network of the plane."""
    pieces, reach = 1000, 0.251
    mean_square = np.expm1(0.5) / 0.5 * np.expm1(0.002) / 0.002
    achieved = mean_square * (reach / pieces) ** 4 / 720
    found = floors("exp(x + y/1000)", {"x": "0:0.25", "y": "0:1"}, "mse").at(pieces)
    assert 0.9 * achieved < found <= achieved


def test_a_network_written_as_a_formula_has_no_floor_at_its_own_shape():
    text, hidden = "relu(relu(x + y/3) - 2*relu(y - x/7 - 0.1) - 0.2)", [2, 1]
    for norm in ("sup", "mse"):
        assert floors(text, norm=norm).for_hidden(hidden) == 0
    assert floors(text).at(2) > 0


def test_a_long_sum():
    box, one = {"x[200]": "0:3"}, {"x": "0:3"}
    assert floors("sum(sin(x))", box).at(9) == pytest.approx(
        200 * floors("sin(x)", one).at(9), 0.005
    )
    assert floors("sum(sin(x))", box, "mse").at(4) >= 0.999 * floors("sin(x)", one, "mse").at(4)


def test_several_outputs_take_the_worst_or_the_mean():
    texts = ["x", "x^2", "3*y^2"]
    sup = floors(texts)
    assert sup.at(4) == pytest.approx(3 / 32)
    assert sup.witness_at(4).output == "f[2]"
    assert floors(texts, norm="mse").at(4) == pytest.approx((1 + 9) * 16 / 180 / 4**4 / 3)


def test_chords_match_a_direct_count():
    sides, direction = (interval(0, 0.5), interval(0.25, 1)), (Rational(1), Rational(-1, 2))
    cell = Cell(sides, Rational(1), direction)
    # The line through (0, c) meets the cell while t ≤ 1/2 and 1/4 ≤ c - t/2 ≤ 1.
    c = np.linspace(0.25, 1.25, 100_001)
    chords = np.minimum(0.5, 2 * (c - 0.25)) - np.maximum(0, 2 * (c - 1))
    assert cell.shadow == 1
    assert float(cell.chords) == pytest.approx(np.trapezoid(chords**5, c), rel=1e-6)


def test_a_connected_comb_does_not_fool_the_floor():
    """Theorem 4 as printed would put a fixed floor under a function this close to zero."""
    text = "exp(-1e6*y^2)*x^2/2 + (1 - exp(-1e6*y^2))*0.0002*sin(100*x)"
    target = make_target(text, {"x": "0:1", "y": "0:1"})
    x, y = np.meshgrid(np.linspace(0, 1, 201), np.linspace(0, 1, 5001)[1:])
    error_of_zero = np.mean(target(np.column_stack([x.ravel(), y.ravel()])) ** 2)
    assert Floors(target, "mse").at(1) <= error_of_zero


def test_witness_regions_are_as_curved_as_claimed():
    text = "exp(x*y) + sin(2*y)"
    witness, exact = floors(text, norm="mse").witness_at(100), function_of(text)
    vx, vy = map(number, witness.direction)
    cells = witness.details["cells"]
    assert sum(Fraction(cell["measure"]) for cell in cells) <= 1
    for cell in cells[:: len(cells) // 20 + 1]:
        for x, y in (map(number, corner) for corner in cell["region"]):
            with mp.workprec(100):
                bend = mp.diff(lambda s: exact(x + s * vx, y + s * vy), 0, 2)  # noqa: B023
            assert abs(bend) >= cell["curvature"] > 0


@pytest.mark.parametrize("seed", range(4))
def test_no_optimised_network_beats_its_floor(seed):
    rng = np.random.default_rng(seed)
    target = make_target(f"{random_formula(random.Random(seed), depth=1)}/4 + x^2 + x*y", SQUARE)
    points, width = target.sample(rng, 400), 1 + seed
    goal = target(points).ravel()

    def network(vector):
        first, last = vector[: 3 * width].reshape(width, 3), vector[3 * width :]
        return Network((Layer(first[:, :2], first[:, 2]), Layer(last[None, 1:], last[:1])))

    fit = least_squares(
        lambda vector: np.ravel(network(vector)(points)) - goal,
        rng.normal(size=4 * width + 1),
        max_nfev=25,
    )
    sup, mse = sampled_errors(network(fit.x), target)
    assert 0 < Floors(target).for_hidden([width]) <= sup
    assert 0 < Floors(target, "mse").for_hidden([width]) <= mse
