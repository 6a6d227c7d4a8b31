"""Each term of the bound is needed: here is a network whose true error would pass it otherwise."""

import copy
import itertools
import random
from dataclasses import replace
from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest
from build_oracle import run_exactly
from handmade_proofs import bank, certified, curve, line, parabola, shifted

from depthwidth import CheckFailed, check
from depthwidth.checker import activation_bounds
from depthwidth.checker.uniform import residual
from depthwidth.checker.uniform.chebyshev import polynomial_range
from depthwidth.checker.uniform.multiplication import _digit_error
from depthwidth.checker.uniform.residual import Difference, _search
from depthwidth.core.rigor import Ball, Interval, Polynomial, rational, to_fraction
from depthwidth.target import make_target
from depthwidth.target.formula.univariate import height, piecewise_linear

U = 2.0**-24
SUM = {"rule": "sum", "node": -1, "groups": []}
X, XY = {"x": (-1, 1)}, {"x": (-1, 1), "y": (-1, 1)}
GRID = [Fraction(k, 8) for k in range(-8, 9)]


def assert_sharp(network, function, points, within=1.01):
    verdict = check(network)
    error = max(abs(run_exactly(network, point)[0] - function(*point)) for point in points)
    assert error <= verdict.real_bound <= verdict.bound <= within * error


def run_in_order(network, point, flush=False):
    """In the network's type, adding from left to right and the bias last."""
    kind = np.finfo(network.dtype)
    values = np.array(point).astype(network.dtype)
    for number, layer in enumerate(network.layers, start=1):
        weights = np.where(flush & (abs(layer.weights) < kind.tiny), 0, layer.weights)
        terms = np.column_stack([weights * values, layer.bias])
        values = np.cumsum(terms, axis=1, dtype=network.dtype)[:, -1]
        values = np.maximum(values, 0) if number < network.depth else values
    return Fraction(float(values[0]))


def test_the_input_the_product_and_the_sum_each_round():
    weight = 1 + 2.0**-12
    x = weight + U
    text = f"{Fraction(weight)}*x + {Fraction(U)}"
    box = {"x": (1, Fraction(x))}
    network = certified(text, box, [([[weight]], [U])], [SUM], dtype="float32")
    error = Fraction(weight) * Fraction(x) + Fraction(U) - run_in_order(network, [x])
    assert 3 * U <= error <= check(network).bound <= 3.01 * U


def test_a_hinge_on_an_input_rounds_once_more():
    weight = 1 + 2.0**-12
    x = weight + U
    text = f"{Fraction(weight)}*relu(x + {Fraction(U)}) + {Fraction(U)}"
    layers, step = [([[1]], [U]), ([[weight]], [U])], curve(bank(0, line(U, 0, [weight]), [-U]))
    network = certified(text, {"x": (1, Fraction(x))}, layers, [step], [[1]], [1.001], "float32")
    truth = Fraction(weight) * (Fraction(x) + Fraction(U)) + Fraction(U)
    assert 4 * U <= truth - run_in_order(network, [x]) <= check(network).bound <= 5.01 * U


@pytest.mark.parametrize("knot", [1, 2.0**-60])
def test_an_input_is_rounded_by_a_share_of_its_size_where_the_line_is_steep(knot):
    # The line is steep just past the knot and flat from there to the far end of the box.
    top = knot * (1 + 2.0**-10)
    text = f"relu({Fraction(top)} - x) - relu({Fraction(knot)} - x)"
    block = {**bank(0, line(0, 0, [-1, 1]), [knot, top]), "sides": [-1, -1]}
    layers = [([[-1], [-1]], [knot, top]), ([[-1, 1]], [0])]
    box, limits = {"x": (Fraction(knot), 2)}, [knot * 2.0**-9] * 2
    network = certified(text, box, layers, [curve(block)], [[1, 2]], limits, "float32")
    x = knot * (1 + U)
    error = run_in_order(network, [x]) - (Fraction(top) - Fraction(x))
    assert knot * U == error <= check(network).bound <= 1.02 * error


def test_rounding_grows_with_the_number_of_terms():
    box = {"x": (0, 1), "y[60]": (0, Fraction(U))}
    network = certified("x + sum(y)", box, [([[1] * 61], [0])], [SUM], dtype="float32")
    error = 1 + 60 * Fraction(U) - run_in_order(network, [1] + [U] * 60)
    assert error <= check(network).bound <= 1.1 * error


def test_carries_pass_their_rounding_on():
    layers, text = [([[1]], [U])] * 20, f"x + {20 * Fraction(U)}"
    network = certified(text, {"x": (0.5, 1)}, layers, [SUM], [], [None] * 19, "float32")
    error = 1 + 20 * Fraction(U) - run_in_order(network, [1])
    assert error <= check(network).bound <= 2.1 * error


def test_a_carry_is_bounded_as_computed_and_not_as_in_real_arithmetic():
    layers = [([[1] * 9], [0]), ([[1]], [0])]
    box = {"x": (1, 2), "y[8]": (Fraction(U), Fraction(2 * U))}
    network = certified("x + sum(y)", box, layers, [SUM], [], [None], "float32")
    ((lo, _),) = activation_bounds(network)
    assert lo[0] <= run_in_order(network, [1] + [U] * 8) == 1


@pytest.mark.parametrize(("weight", "x"), [(2.0**-100, 2.0**-60), (2.0**-127, 2.0**100)])
def test_underflow_and_flushed_weights_are_paid_for(weight, x):
    text, box = f"{Fraction(weight)}*x", {"x": (0, Fraction(x))}
    network = certified(text, box, [([[weight]], [0])], [SUM], dtype="float32")
    assert run_in_order(network, [x], flush=True) == 0
    assert weight * x <= check(network).bound


@pytest.mark.parametrize(
    ("exponent", "limit", "lost"), [(-126, 2**61, 0), (-127, 2**63, 2**30), (-149, 2**85, 2**30)]
)
def test_a_hinge_on_an_input_pays_if_its_scaled_weight_may_be_flushed(exponent, limit, lost):
    layers = [([[2.0**exponent]], [0]), ([[2.0 ** (-exponent - 30)]], [0])]
    steps, box = [curve(bank(0, line(0, 0, [2.0**-30]), [0]))], {"x": (-1, 2**60)}
    network = certified("relu(x)/2^30", box, layers, steps, [[1]], [limit], "float32")
    certificate = copy.deepcopy(network.certificate)
    certificate["proof"]["scales"] = [exponent]
    assert 2**30 - run_in_order(network, [2.0**60], flush=True) == lost
    bound = check(replace(network, certificate=certificate)).bound
    assert lost <= bound <= (lost + 2**10) * limit / 2**60


def test_a_partial_sum_that_overflows_is_refused():
    box = {"x[3]": ("1.9e38", "2e38")}
    network = certified("x[0] + x[1] - x[2]", box, [([[1, 1, -1]], [0])], [SUM], dtype="float32")
    with pytest.raises(CheckFailed, match="output 0 may overflow float32"):
        check(network)
    wide = certified("x/1e9", {"x": (0, 1e39)}, [([[1e-9]], [0])], [SUM], dtype="float32")
    with pytest.raises(CheckFailed, match="Input 0 may overflow float32"):
        check(wide)


def test_a_constant_pays_for_the_range_that_it_stands_for():
    network = certified("x^2", X, [([[0]], [0.5])], [{"rule": "constant", "node": -1}])
    assert_sharp(network, lambda x: x * x, zip(GRID))


def ramp(shift=0.0, weight=1.0, bias=0.0, limit=2):
    """3·relu(x), from one hinge on x + shift."""
    steps = [shifted(0, shift), curve(bank(1, line(0, 0, [3]), [0]))]
    layers = [([[weight]], [shift + bias]), ([[3]], [0])]
    return certified("3*relu(x)", X, layers, steps, [[], [1]], [limit])


@pytest.mark.parametrize("fault", [{"shift": 0.25}, {"weight": 1.25}, {"bias": 0.25}])
def test_a_line_pays_for_its_argument_and_for_its_hinges(fault):
    assert_sharp(ramp(**fault), lambda x: 3 * max(x, 0), zip(GRID))


@pytest.mark.parametrize("fault", [{"shift": 0.25}, {"bias": 0.25}])
def test_a_limit_leaves_room_for_the_same_errors(fault):
    check(ramp(**fault, limit=1.26))
    with pytest.raises(CheckFailed, match="not proven"):
        check(ramp(**fault, limit=1.24))


@pytest.mark.parametrize(("weight", "side"), [(1.5, 1), (1, -1)])
def test_each_hinge_of_a_bank_is_matched_by_its_own_weights_and_side(weight, side):
    block = {**bank(0, line(0, 0, [1, 1]), [0, 0]), "sides": [1, side]}
    text, function = ("2*relu(x)", lambda x: 2 * max(x, 0)) if side > 0 else ("abs(x)", abs)
    layers = [([[1], [weight]], [0, 0]), ([[1, 1]], [0])]
    network = certified(text, X, layers, [curve(block)], [[1, 2]], [9, 9])
    assert_sharp(network, function, zip(GRID), 2.01)


def test_a_hinge_cannot_be_matched_to_its_own_layer():
    block = bank(0, line(0, 0, [1]), [0])
    steps = [curve(block, node=1), curve(block, argument=1)]
    network = certified("relu(relu(x))", X, [([[1]], [0]), ([[1]], [0])], steps, [[1]], [9])
    with pytest.raises(CheckFailed, match="cannot be a hinge"):
        check(network)


def test_a_carry_that_switches_off_is_refused():
    network = certified("x", X, [([[1]], [0.75]), ([[1]], [-0.75])], [], [], [None])
    with pytest.raises(CheckFailed, match="may switch off"):
        check(network)


def test_knots_out_of_order_are_refused():
    steps = [curve(bank(0, line(0, 0, [1, -1]), [0.5, 0]))]
    layers = [([[1], [1]], [-0.5, 0]), ([[1, -1]], [0])]
    with pytest.raises(CheckFailed, match="out of order"):
        check(certified("sin(x)", X, layers, steps, [[1, 2]], [9, 9]))


@pytest.mark.parametrize(("dx", "dy", "bias"), [(0.25, 0, 0), (0, 0.25, 0), (0, 0, 0.25)])
def test_a_maximum_pays_for_either_operand_and_for_its_hinge(dx, dy, bias):
    steps = [shifted(0, dx), shifted(1, dy), {"rule": "maximum", "node": -1, "block": {"bank": 1}}]
    layers = [([[-1, 1], [1, 0]], [dy - dx + bias, 2 + dx]), ([[1, 1]], [-2])]
    network = certified("max(x, y)", XY, layers, steps, [[], [2]], [3, None])
    assert_sharp(network, max, itertools.product(GRID[::4], repeat=2))


def multiplier(dx, dy, leap=0):
    """x·y, from parabolas on x + dx and y + dy. One may leap where no true x + y reaches."""
    knots, main = parabola(-2, 2)
    leaping = {**main, "weights": list(main["weights"])}
    leaping["weights"][knots.index(1)] += leap
    block = {"kind": "squares", "centres": [0, 0], "scales": [0.5, 0.5]}
    block["squares"] = [bank(1, leaping, knots), bank(2, main, knots)]
    steps = [shifted(0, dx), shifted(1, dy), {"rule": "product", "node": -1, "block": block}]
    rows = [([0.5, side], dx / 2 + side * dy - knot) for side in (0.5, -0.5) for knot in knots]
    last = [*leaping["weights"], *(-weight for weight in main["weights"])]
    layers = [tuple(zip(*rows, strict=True)), ([last], [0])]
    banks = [[], list(range(2, 66)), list(range(66, 130))]
    return certified("x*y", XY, layers, steps, banks, [9] * 128)


@pytest.mark.parametrize("faults", [(0.5, 0.25), (0.25, 0, 1000), (0, 0.25, 1000)])
def test_a_product_pays_for_both_factors_and_is_checked_wherever_they_may_lie(faults):
    assert_sharp(multiplier(*faults), lambda x, y: x * y, [(1, 1)])


@pytest.mark.parametrize("shift", [0, 0.5])
def test_a_product_that_is_left_out_is_paid_for(shift):
    block = {"kind": "linear", "centres": [0, 0]}
    steps = [shifted(0, shift), {"rule": "product", "node": -1, "block": block}]
    network = certified("x*y", XY, [([[0, 0]], [0])], steps, [[]])
    assert_sharp(network, lambda x, y: x * y, [(1, 1)], 1.01 + 2 * shift)


def squarer(kind, shift, lo, hi, cells=64):
    """x², from a parabola on x + shift, as a part of a bank or of a polynomial."""
    knots, main = parabola(lo, hi, cells)
    inner = bank(1, main, knots)
    part = {"weight": 1, "of": kind, "line": line(0, 1), "block": inner}
    block = bank(0, line(), parts=[part])
    if kind == "polynomial":
        squares = [{"of": [0, 0.25], "block": inner}]
        block = {"kind": kind, "scale": 4, "centre": 0, "squares": squares, "sum": [0, 0, 1]}
    layers = [([[1]] * cells, [shift - knot for knot in knots]), ([main["weights"]], [lo * lo])]
    banks = [[], list(range(1, cells + 1))]
    steps = [shifted(0, shift), curve(block, error=0.01)]
    return certified("x^2", X, layers, steps, banks, [9] * cells)


@pytest.mark.parametrize("kind", ["square", "curve", "polynomial"])
def test_a_square_pays_for_its_argument(kind):
    assert_sharp(squarer(kind, 0.5, -2, 2), lambda x: x * x, zip(GRID), 1.7)


@pytest.mark.parametrize("kind", ["square", "curve", "polynomial"])
def test_a_square_pays_for_the_middle_of_a_cell(kind):
    assert_sharp(squarer(kind, 0, -1, 1, 4), lambda x: x * x, zip(GRID))


@pytest.mark.parametrize("kind", ["square", "polynomial"])
def test_a_square_is_checked_wherever_its_computed_argument_may_lie(kind):
    """The parabola is exact on the box, but one more hinge leaps just past its end."""
    network = squarer(kind, 0.25, -1, 1.125, 17)
    first, last = network.layers
    weights = [*last.weights[0, :-1].tolist(), 1000.0]
    proof = copy.deepcopy(network.certificate.proof)
    block = proof["steps"][1]["block"]
    block["parts" if kind == "square" else "squares"][0]["block"]["line"]["weights"] = weights
    layers = [(first.weights, first.bias), ([weights], last.bias)]
    leaping = certified("x^2", X, layers, proof["steps"], proof["banks"], proof["limits"])
    assert_sharp(leaping, lambda x: x * x, zip(GRID))


def test_a_polynomial_pays_for_its_distance_from_the_curve():
    block = {"kind": "polynomial", "scale": 1, "centre": 0, "squares": [], "sum": [0, 0.75]}
    network = certified("x^3", X, [([[0.75]], [0])], [curve(block, error=0.25)])
    assert_sharp(network, lambda x: x**3, zip(GRID), 1.02)


def test_a_kink_between_knots_is_paid_for():
    network = certified("abs(x)", X, [([[0]], [1])], [curve(bank(0, line(1)))], [[]])
    assert_sharp(network, abs, zip(GRID))


def test_a_fold_pays_for_a_copy_that_is_out_of_place():
    part = {"weight": 1, "of": "curve", "line": line(0.5, 1)}
    part["block"] = bank(1, line(0, 0, [1]), [0])
    steps = [curve(bank(0, line(), parts=[part]), error=0.5)]
    network = certified("relu(x)", X, [([[1]], [0.5]), ([[1]], [0])], steps, [[], [1]], [9])
    assert_sharp(network, lambda x: max(x, 0), zip(GRID))


def test_a_polynomial_stays_in_its_range():
    rng = random.Random(0)
    for degree in range(12):
        terms = [rng.randint(-9, 9) for _ in range(degree + 1)]
        found = polynomial_range(Polynomial(terms))
        values = [sum(term * x**power for power, term in enumerate(terms)) for x in GRID]
        assert to_fraction(found.lo) <= min(values) and max(values) <= to_fraction(found.hi)


def test_a_cubic_is_bounded_even_if_its_turning_points_are_missed(monkeypatch):
    monkeypatch.setattr(residual, "_turning_points", lambda *_: [])
    assert residual._cubic_size(*map(Ball, (0, -1, 0, 1))) > 0.385


CURVES = {
    "x^3 - x": lambda x: x**3 - x,
    "x^4": lambda x: x**4,
    "x^5": lambda x: x**5,
    "x^6": lambda x: x**6,
    "x^13": lambda x: x**13,
    "8*x^4 - 8*x^2 + 1": lambda x: mp.chebyt(4, x),
    "16*x^5 - 20*x^3 + 5*x": lambda x: mp.chebyt(5, x),
    "sin(5*x)": lambda x: mp.sin(5 * x),
    "exp(3*x)": lambda x: mp.exp(3 * x),
    "sqrt(abs(x))": lambda x: mp.sqrt(abs(x)),
    "max(x^2, 0.3)": lambda x: max(x * x, mp.mpf(3) / 10),
}


@pytest.mark.parametrize("text", CURVES)
def test_a_residual_holds_on_one_wide_cell(text):
    """Splitting would shrink a missing remainder until no test could see it."""
    rng, function, formula = random.Random(0), CURVES[text], make_target(text, X).formula
    for case in range(12):
        lo, hi = (-1, 1) if case < 6 else sorted(k / 8 for k in rng.sample(range(-8, 9), 2))
        polynomial = [rng.randint(-8, 8) / 8 for _ in range((0, 3, 9)[case % 3])] or [0]
        copies = [(-2, 0.5, 0.25), (-1, 1, 0)][: case % 2 * 2]
        piece = Difference(
            Interval(rational(lo), rational(hi)),
            tuple(map(rational, polynomial)),
            tuple(tuple(map(rational, copy)) for copy in copies),
        )
        with mp.workdps(60):
            error = max(
                abs(
                    function(x)
                    - mp.polyval(polynomial[::-1], x)
                    - sum(weight * function(slope * x + shift) for weight, slope, shift in copies)
                )
                for x in (lo + (hi - lo) * mp.mpf(k) / 32 for k in range(33))
            )
            assert error <= _search(formula, (piece,), 0.0, 0.0, 0).bound


@pytest.mark.parametrize(
    ("gate", "centre", "sign_bias", "gate_bias"),
    [(64, 0.5, 0, 0), (64, 0.25, 0, 0), (64, 0.75, 0, 0), (0.125, 0.5, 0, 0), (64, 0.5, 0, 0.5)],
)
def test_one_digit_of_long_multiplication(gate, centre, sign_bias, gate_bias):
    digits = [{"centre": centre, "gate": gate, "banks": [0, 1, 2]}]
    block = {"kind": "bits", "centres": [0, 0], "digits": digits}
    layers = [
        ([[-1, 0], [1, 0], [0, 1]], [sign_bias, 0, 2]),
        ([[-gate, 0, 1], [-gate, 0, -1], [0, 0, 1]], [gate_bias - 2, 2 - gate_bias, 0]),
        ([[2 * centre, -2 * centre, -centre]], [2 * centre]),
    ]
    steps = [{"rule": "product", "node": -1, "block": block}]
    network = certified("x*y", XY, layers, steps, [[2, 3], [5], [6]], [2, 2, None, 3, 3, None])
    points = itertools.product(GRID, GRID[::4])
    assert_sharp(network, lambda x, y: x * y, points, 1.02 if gate > 1 and not gate_bias else 4)


@pytest.mark.parametrize("nu", [0, Fraction(1, 8)])
@pytest.mark.parametrize("mu", [0, Fraction(1, 8)])
@pytest.mark.parametrize("gate", [Fraction(1, 2), 8, 1024])
def test_the_lemma_for_a_digit_holds_at_every_extreme_of_its_noise(nu, mu, gate):
    bound = to_fraction(_digit_error(*map(rational, (nu, mu, 1, 1, gate))))
    nus, mus = {nu, -nu}, {mu, -mu}
    for t, s, nu1, nu2, mu1, mu2 in itertools.product(GRID, (-1, 0, 1), nus, nus, mus, mus):
        plus, minus = max(t + nu1, 0), max(nu2 - t, 0)
        flipped = 2 * (max(s - gate * minus + mu1, 0) - max(-s - gate * minus + mu2, 0)) - s
        assert abs(flipped) <= 1 + 2 * mu
        assert abs(t * s - (plus + minus) * flipped) <= bound


@pytest.mark.parametrize(("lo", "hi"), [(-1, 1), (-0.25, 0.5), (0.5, 0.5)])
def test_the_graph_of_a_piecewise_linear_formula_is_exact(lo, hi):
    formula = make_target("abs(2*abs(x) - 1) - max(x, 1/4 - x) + relu(x) - x/2 + 3", X).formula
    graph = piecewise_linear(formula, Interval(rational(lo), rational(hi)))
    for x in (Fraction(k, 48) for k in range(int(48 * lo), int(48 * hi) + 1)):
        exact = abs(2 * abs(x) - 1) - max(x, Fraction(1, 4) - x) + max(x, 0) - x / 2 + 3
        assert to_fraction(height(graph, rational(x))) == exact
