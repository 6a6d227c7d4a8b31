import json
import math
import pickle
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import depthwidth
from depthwidth.core.errors import InputError
from depthwidth.floors import Floors
from depthwidth.floors.counting import least_neurons, least_width, most_pieces
from depthwidth.target import make_target

SQUARE = ("x^2", "--box", "x=0:1")


def test_a_floor_for_a_shape(cli):
    found = cli("floor", "exp(x)", "--box", "x=0:1", "--hidden", "3,3", "--norm", "mse", "--json")
    answer = found.json
    assert (answer["pieces"], answer["depth"], answer["status"]) == (16, 3, "proven")
    assert 0 < answer["paper"]["floor"] < answer["floor"] < 5.956e-8
    assert answer["paper"]["pieces"] == 6**3
    witness = answer["witness"]
    (lo,), (hi,) = witness["region"]
    assert 0.9 < witness["curvature"] <= math.exp(lo)
    assert witness["measure"] == hi - lo


@pytest.mark.parametrize(("depth", "width"), [(2, 353), (3, 18), (4, 7), (10, 1)])
def test_a_width_for_an_error(cli, depth, width):
    answer = cli("floor", *SQUARE, "--eps", "1e-6", "--depth", depth, "--json").json
    assert (answer["min_width"], answer["min_pieces"]) == (width, 354)
    assert 0 < answer["paper"]["min_width"] <= width


def test_the_text_rounds_down_and_says_what_is_proven(cli):
    text = cli("floor", "-x^2", "--box", "x=0:1", "--hidden", "15").out
    assert "at least 0.0004882 " in text
    assert "real arithmetic" in text
    assert "(2m)^l = 900" in text
    assert "λ ≥ 2 " in text
    assert "at least 9 at any depth" in cli("floor", *SQUARE, "--eps", "1e-6").out


def test_the_text_does_not_round_the_goal_up(cli):
    # A line errs by exactly 0.125, so "width at least 1 for 0.125" would be false.
    text = cli("floor", *SQUARE, "--eps", "0.12499999", "--depth", "2").out
    assert "width at least 1 at depth 2, for a largest error of 0.12499999" in text


def test_the_text_tells_the_ends_of_a_far_box_apart(cli):
    text = cli("floor", "x^2", "--box", "x=1e12:1e12+1", "--hidden", "3").out
    assert "from 1000000000000 to 1000000000001" in text


@pytest.mark.parametrize("pieces", [13, 15, 26, 30])
def test_json_digits_are_a_floor_when_read_exactly(cli, pieces):
    text = cli("floor", *SQUARE, "--hidden", pieces - 1, "--json").out
    assert json.loads(text, parse_float=Fraction)["floor"] <= Fraction(1, 8 * pieces**2)


def test_a_goal_that_no_float_holds_is_not_rounded_down(cli):
    """Three pieces attain 1/72, whose float is a little less."""
    words = "--eps", "0.01388888888888888889", "--depth", "2", "--json"
    assert cli("floor", *SQUARE, *words).json["min_width"] == 2
    floors = Floors(make_target("x^2", {"x": "0:1"}))
    assert [floors.least_pieces(Fraction(1, 8 * n * n)) for n in range(1, 30)] == [*range(1, 30)]


def test_bad_numbers_from_python_get_a_cure():
    floors = Floors(make_target("x^2", {"x": "0:1"}))
    for pieces in (0, 1.5, "3", True):
        with pytest.raises(InputError, match=r"pieces is .* whole number of at least 1"):
            floors.at(pieces)
    with pytest.raises(InputError, match="positive number"):
        floors.least_pieces(10**400)


def test_extreme_requests_are_answered(cli):
    assert cli("floor", *SQUARE, "--hidden", ",".join(["1000"] * 300), "--json").json["floor"] == 0
    assert "at least 3.535e+149" in cli("floor", *SQUARE, "--eps", "1e-300", "--depth", "2").out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((), "Give either a shape"),
        (("--hidden", "4", "--eps", "0.1"), "Give either a shape"),
        (("--hidden", "4,0"), "positive layer sizes"),
        (("--hidden", "4", "--depth", "3"), "make depth 2, not 3"),
        (("--hidden", ",".join(["2"] * 1000)), "past the limit"),
        (("--hidden", "4", "--norm", "rmse"), "Use one of sup, mse"),
        (("--eps", "0"), "positive number"),
        (("--eps", "nan"), "positive number"),
        (("--eps", "1e-3", "--depth", "1"), "give 2 for one hidden layer"),
        (("--radius", "1"), "--radius and --shell"),
        (("--hidden", "4", "--dist", "y[2]=normal()"), "a box for every input"),
        (("--hidden", "4", "--box", "y[20000]=0:1"), "at most 20,000 inputs"),
        (("1/x", "--hidden", "4"), "1/x has a pole"),
    ],
)
def test_bad_requests_get_a_cure(cli, words, message):
    outcome = cli("floor", *SQUARE, *words, "--json")
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_radial_questions_reach_their_floors(cli):
    ball = cli("floor", "norm2(x) <= 1", "--dist", "x[2]=radial(max=2)", "--hidden", "2", "--json")
    assert 0 < ball.json["floor"] < 0.25
    words = "--box", "x=0:2", "--radius", "0.95", "--shell", "0.1", "--json"
    assert cli("floor", "relu(x - 1)", *words).json["delta"] == pytest.approx(4.66157e-5, 1e-5)


def test_from_python():
    result = depthwidth.floor("x*y", {"x": (-1, 1), "y": (-1, 1)}, hidden=np.array([3, 3]))
    # One diagonal gets at most one of the last three neurons, and so 4·2 pieces.
    assert 0.9999 / 128 < result.floor <= 1 / 128
    assert pickle.loads(pickle.dumps(result)) == result
    for hidden in ("3,3", [2.5], [True]):
        with pytest.raises(InputError, match=r"hidden is .* whole number of at least 1"):
            depthwidth.floor("x^2", {"x": (0, 1)}, hidden=hidden)


def test_least_shapes_match_a_full_search():
    for depth, pieces in product((2, 3, 4), (1, 2, 3, 9, 10, 13)):
        shapes = [s for s in product(range(13), repeat=depth - 1) if most_pieces(s) >= pieces]
        assert least_width(pieces, depth) == min(map(max, shapes))
        assert least_neurons(pieces, depth) == min(map(sum, shapes))
    assert [least_neurons(pieces) for pieces in (1, 2, 1024, 1025)] == [0, 1, 10, 11]
