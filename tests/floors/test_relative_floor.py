"""Floors under a relative tolerance, or one for each output."""

import math
from fractions import Fraction
from itertools import pairwise

import mpmath as mp
import pytest

import depthwidth
from depthwidth import InputError


def geometric_pieces(span, rtol):
    """The fewest pieces for exp: the band's lower chord touches its upper edge on each."""

    def room(h):
        slope = (1 - rtol) * mp.expm1(h) / h
        touch = mp.log(slope / (1 + rtol))
        return slope - (1 - rtol) - slope * touch

    with mp.workdps(40):
        return math.ceil(span / mp.findroot(room, 4 * mp.sqrt(rtol)))


@pytest.mark.parametrize(
    ("rtol", "method"), [(0.1, "points"), (1e-4, "points"), (1e-10, "packing")]
)
def test_the_floor_for_an_exponential_is_just_under_the_truth(rtol, method):
    found = depthwidth.floor("exp(x)", {"x": (-10, 20)}, rtol=rtol, depth=2)
    assert 0.95 * geometric_pieces(30, rtol) <= found.min_pieces <= geometric_pieces(30, rtol)
    assert found.min_width == found.min_pieces - 1 and found.witness.method == method


@pytest.mark.parametrize(
    ("text", "box", "function"),
    [
        ("sin(x)", {"x": (-4, 4)}, mp.sin),
        ("abs(x - 1)^3", {"x": (0, 3)}, lambda x: abs(x - 1) ** 3),
        ("exp(x)*y", {"x": (-9, 3), "y": (0, 2)}, lambda x, y: mp.exp(x) * y),
    ],
)
def test_each_triple_of_the_witness_rules_out_every_line(text, box, function):
    found = depthwidth.floor(text, box, eps=1e-6, rtol="1%")
    details = found.witness.details
    ends = [
        [mp.mpf(Fraction(x).numerator) / Fraction(x).denominator for x in end]
        for end in details["exact_segment"]
    ]
    assert found.min_pieces == 1 + len(details["points"]) > 10
    assert all(one[2] <= other[0] for one, other in pairwise(details["points"]))
    with mp.workdps(50):
        for triple in details["points"]:
            a, b, c = map(mp.mpf, triple)
            values = [
                function(*(p + t * (q - p) for p, q in zip(*ends, strict=True))) for t in (a, b, c)
            ]
            shares = (c - b) / (c - a), -1, (b - a) / (c - a)
            allowed = [mp.mpf("1e-6") + abs(value) / 100 for value in values]
            assert abs(mp.fdot(shares, values)) > mp.fdot(map(abs, shares), allowed)


def test_a_built_network_is_just_above_the_floor(cli):
    words = "7.2e10*exp(-72750/(8.314*T))", "--box", "T=250:600", "--rtol", "0.1%"
    floor = cli("floor", *words, "--depth", "2", "--json").json
    width = cli("build", *words, "--max-depth", "2", "--json").json["width"]
    assert (floor["eps"], floor["rtol"]) == (None, 0.001)
    assert floor["min_width"] <= width <= 1.06 * floor["min_width"]
    assert "an error within 0.001·|f|" in cli("floor", *words).out


def test_the_most_demanding_output_sets_the_floor():
    texts, box = ["x", "1000*x^2", "sin(x)"], {"x": (0, 3)}
    found = depthwidth.floor(texts, box, eps=[1e-9, 10, 1e-4], depth=2)
    assert found.min_width == depthwidth.floor("sin(x)", box, eps=1e-4, depth=2).min_width
    assert found.witness.output == "f[2]" and found.summary()["eps"] == [1e-9, 10, 1e-4]


@pytest.mark.parametrize("text", ["2*x + 1", "abs(x + 2)", "0*x"])
def test_a_straight_line_needs_one_piece(text):
    assert depthwidth.floor(text, {"x": (-1, 1)}, rtol=1e-3).min_pieces == 1


@pytest.mark.parametrize("options", [{"norm": "mse"}, {"hidden": [4]}, {"radius": 1, "shell": 0.1}])
def test_a_relative_error_goes_with_no_other_question(options):
    with pytest.raises(InputError):
        depthwidth.floor("exp(x)", {"x": (0, 1)}, rtol=0.01, **options)


def test_the_tolerance_is_stated_in_full():
    # A line is within 1/8 of x², so the floor would be false for that.
    result = depthwidth.floor(["x^2", "x"], {"x": (0, 1)}, eps=[0.12499999999999, 1], depth=2)
    assert result.min_width == 1 and "(0.12499999999999, 1)" in str(result)
