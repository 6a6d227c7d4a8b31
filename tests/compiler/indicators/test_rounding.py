"""Runtimes stay far below worst-case rounding, so these bounds are held to the manual's proof."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
from indicator_cases import MATRIX, OFFSET, SHAPES, changed, with_margin

from depthwidth.checker.hints import Hint
from depthwidth.checker.indicator.claims import margin_error
from depthwidth.checker.indicator.geometry import Geometry
from depthwidth.checker.indicator.sides import make_side
from depthwidth.checker.indicator.summands import shifted_summand
from depthwidth.checker.indicator.wiring import Wiring
from depthwidth.core.rigor import Interval, Rational, rational, to_fraction, working_precision
from depthwidth.target import Target

UNIT = Fraction(1, 2**24)


@pytest.fixture(autouse=True)
def precise():
    with working_precision(), mpmath.workprec(200):
        yield


def gamma(count):
    return count * UNIT / (1 - count * UNIT)


def wiring_of(network):
    geometry = Geometry.of(Target.from_json(network.certificate["target"]))
    return Wiring.read(network, geometry, Hint(network.certificate.proof))


def real(value):
    return mpmath.mpf(int(value.p)) / int(value.q)


@pytest.mark.parametrize("radius", [1.0, 2.0, 1e6])
def test_knots_move_by_the_rounding_of_the_largest_first_layer_sum(radius):
    wiring = wiring_of(with_margin("ellipsoid", "relu", "float32"))
    directions = np.linalg.inv(MATRIX)  # Each input is largest along its own row.
    points = [SHAPES["ellipsoid"].point(v, radius) for v in [*directions, *-directions]]
    sums = np.abs(points) @ np.abs(MATRIX.T) + np.abs(OFFSET)
    largest = Fraction(sums.max()) / 3
    for pair, slack in zip(wiring.pairs, wiring.knot_slacks(radius), strict=True):
        least = (UNIT + gamma(3 + 2)) * (largest + to_fraction(pair.knot))
        assert least <= to_fraction(slack) < 2 * least


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("activation", ["relu", "sigmoid", "threshold"])
def test_each_side_moves_the_knots_against_the_claim(activation, sign):
    wiring = wiring_of(with_margin("ball", activation, "float32"))
    furthest = 1.0 if sign > 0 else 10.0 if activation == "sigmoid" else 2.0
    profile = make_side(wiring, sign, [], 10.0).summand
    if activation == "sigmoid":
        knots = [pair.knot for pair in profile.pairs]
    else:
        knots = [piece.start for piece in profile.pieces[1:]]
    for pair, knot, slack in zip(wiring.pairs, knots, wiring.knot_slacks(furthest), strict=True):
        assert sign * (pair.knot - knot) == slack


def test_a_ramps_rounding_covers_both_neurons_and_their_difference():
    network = with_margin("ball", "relu", "float32")
    top, second = Fraction(float(network.layers[1].bias[0])), gamma(network.width + 1)
    least = 2 * second * top * (1 + second) / (1 - second) + gamma(2) * (2 * top + 1)
    assert least <= network.certificate["rounding"] <= network.bound < 1.001 * least


def test_a_sigmoids_own_error_reaches_the_second_layer_and_the_output():
    network = with_margin("ball", "sigmoid", "float32")
    weights = sum(Fraction(-weight) for weight in network.layers[1].weights[0].tolist())
    bias, second = Fraction(float(network.layers[1].bias[0])), gamma(network.width + 1)
    for sign in (1, -1):
        edge = sign * to_fraction(make_side(wiring_of(network), sign, [], 10.0).stop)
        assert sign * (bias - edge) >= second * (bias + edge) + 8 * UNIT * weights
    assert network.certificate["rounding"] >= 9 * UNIT


@pytest.mark.parametrize("factor", [0.95, 1.05])
def test_a_margins_error_is_attained_where_the_profile_is_exact(factor):
    shape = SHAPES["diamond"]
    network = changed(with_margin("diamond"), 1, "weights", slice(None), lambda w: w * factor)
    outputs = network([shape.point(np.ones(3), radius) for radius in (0.95, 1.05)])[:, 0]
    error = np.abs(outputs - [1, 0]).max()
    proven = margin_error(wiring_of(network), Rational(1, 20), 1e300)
    assert 0.1 < error <= to_fraction(proven) < error + 1e-9


@pytest.mark.parametrize("sign", [1, -1])
def test_a_sigmoid_cell_is_enclosed_where_only_the_remainder_covers_it(sign):
    wiring = wiring_of(with_margin("ball", "sigmoid"))
    pair = wiring.pairs[0]._replace(knot=Rational(40), gain=Rational(1), weight=Rational(1))
    profile = type(shifted_summand(wiring, [Rational(0)], sign))(wiring, sign, [pair])
    for middle in (34, 40, 46):
        # With the tangent taken away, the cubic term decides.
        bell = mpmath.sigmoid(middle - 40) * mpmath.sigmoid(40 - middle)
        slope = rational(float(bell / (2 * middle)))
        cell = Interval(middle - Rational(1, 4), middle + Rational(1, 4))
        peak = real(profile._enclose(cell, slope)[1])
        for t in mpmath.linspace(real(cell.lo), real(cell.hi), 9):
            value = mpmath.sigmoid(t - 40) + mpmath.sigmoid(-t - 40) - real(slope) * t * t
            assert sign * value <= peak
