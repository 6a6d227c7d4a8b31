"""Boxes, constants, and the stored form of a target."""

import json
import math
import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest

from depthwidth.core.errors import InputError
from depthwidth.target import Target, box_from_json, make_target


def test_inputs_follow_the_order_given():
    target = make_target("x + y[1]", {"y[2]": (0, 1), "x": " -1:1"})
    assert target.box.names == target.formula.input_names == ("y[0]", "y[1]", "x")
    assert target.box.outer == target.box.inner == ((0, 1), (0, 1), (-1, 1))


@pytest.mark.parametrize(
    "ends", [(0.1, 0.3), "0.1:3/10", np.array([0.1, 0.3]), (Fraction(1, 10), "0.3"), "a:3*a"]
)
def test_box_ends_are_exact_decimals(ends):
    box = make_target("x", {"x": ends}, const={"a": 0.1}).box
    assert box.outer == ((Fraction(1, 10), Fraction(3, 10)),)


def test_irrational_ends_lie_between_neighbouring_floats():
    box = make_target("x", {"x": "-sqrt(2):2*pi"}).box
    (least, greatest), (low, high) = box.outer[0], box.inner[0]
    with mpmath.workdps(50):
        assert float(least) < -mpmath.sqrt(2) < float(low)
        assert float(high) < 2 * mpmath.pi < float(greatest)
    assert math.nextafter(least, 0) == low
    assert math.nextafter(high, 7) == greatest


def test_a_vector_may_have_a_range_for_each_entry():
    expected = ((0, 1), (-5, 1), (Fraction(1, 2), 1))
    assert make_target("x", {"x[3]": "[0, -5, 0.5]:1"}).box.outer == expected
    assert make_target("x", {"x[3]": ([0, -5, 0.5], np.ones(3))}).box.outer == expected


@pytest.mark.parametrize(
    ("box", "words"),
    [
        (None, "x has no box"),
        ({"x": "1:0"}, "reversed. Put the lower end first, as x=0:1"),
        ({"x": (1, 1)}, "no width"),
        ({"x": "pi:pi"}, "no width"),
        ({"x": (0, math.inf)}, "infinite"),
        ({"x": (0, math.nan)}, "not finite"),
        ({"x": "0:1e400"}, "overflows"),
        ({"x": "0:exp(1000)"}, "overflows"),
        ({"x": "0:exp(exp(exp(10)))"}, "overflows"),
        ({"x": "log(0):1"}, "undefined"),
        ({"x": "0,1"}, "LOW:HIGH"),
        ({"x": "0:y", "y": "0:1"}, "y is not a constant"),
        ({"x": 3}, "Give a pair"),
        ({"x": (None, 1)}, "not a number"),
        ({"x[2]": [(0, 1), (2, 3)]}, "may be two ranges"),
        ({"x[2]": "[0, 0, 0]:1"}, "one for each entry"),
        ({"x[0]": (0, 1)}, "no entries"),
        ({"x[1000000000]": (0, 1)}, "limit of 100,000"),
        ({"x": (0, 1), "x[2]": (0, 1)}, "declared twice"),
        ({"2x": (0, 1)}, "is not a name"),
        ({"pi": (0, 1)}, "already a constant"),
        ([(0, 1)], "mapping"),
    ],
)
def test_bad_boxes(box, words):
    with pytest.raises(InputError) as refusal:
        make_target("x", box)
    assert words in str(refusal.value)


def test_a_variable_named_e_shadows_the_constant():
    assert make_target("e^2 + math.e", {"e": (0, 5)})([3.0])[0, 0] == pytest.approx(9 + math.e)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (0.1, Fraction(1, 10)),
        (" -1e-1", Fraction(-1, 10)),
        ("1/3", Fraction(1, 3)),
        ([0.1], Fraction(1, 10)),
        ([Fraction(1, 3)], Fraction(1, 3)),
        (np.array([0.1]), Fraction(0.1)),
        (np.array([0.1], dtype="float32"), Fraction(float(np.float32(0.1)))),
        (np.array([2**62 + 1]), 2**62 + 1),
    ],
)
def test_constants_are_exact(given, expected):
    assert make_target("a*x", {"x": (0, 1)}, const={"a": given}).formula.nodes[1].terms == (
        (0, expected),
    )


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("missing.csv", "Cannot read missing.csv"),
        ("nothing", "path of a CSV file"),
        (np.array([1, np.nan]), "infinite or NaN"),
        ([1, math.inf], "inf is not a number"),
        ([[1, 2], [3]], "rows of equal length"),
        (np.array([1j]), "real numbers"),
        (np.ones((2, 2, 2)), "more than two axes"),
        ([], "empty"),
    ],
)
def test_bad_constants(given, words):
    with pytest.raises(InputError, match=words):
        make_target("x", {"x": (0, 1)}, const={"a": given})


def test_the_stored_form_is_exact_and_needs_no_file(tmp_path):
    (tmp_path / "a.csv").write_text("0,1;2\n3;-4,5\n")
    (tmp_path / "b.csv").write_text("b\n0.1\n0.2\n")
    const = {"A": str(tmp_path / "a.csv"), "b": tmp_path / "b.csv", "c": np.array([0.1, 0.7])}
    target = make_target(["A @ x + b + c", "t"], {"x[2]": "0:pi", "t": (0, 0.1)}, const=const)
    for file in tmp_path.iterdir():
        file.unlink()
    stored = json.loads(json.dumps(target.to_json(), sort_keys=True))
    assert stored["constants"]["A"] == {"shape": [2, 2], "exact": "0.1 2 3 -4.5"}
    for copy in Target.from_json(stored), pickle.loads(pickle.dumps(target)):
        assert (copy, copy.formula, copy.box) == (target, target.formula, target.box)
    assert box_from_json(stored) == target.box
    assert target.formula.nodes[3].constant == Fraction(1, 10) + Fraction(0.1)


def test_a_file_of_one_column_is_a_matrix_on_one_input(tmp_path):
    (tmp_path / "a.csv").write_text("2\n3\n")
    target = make_target("A @ x", {"x[1]": (0, 1)}, const={"A": tmp_path / "a.csv"})
    assert target([0.5]).tolist() == [[1, 1.5]]


@pytest.mark.parametrize(
    "change",
    [
        {"formulas": []},
        {"formulas": "x"},
        {"formulas": [1]},
        {"inputs": [{"name": "x", "box": [0, 1]}]},
        {"constants": []},
        {"constants": {"a": "a.csv"}},
        {"constants": {"a": {"shape": [2], "exact": "1"}}},
        {"constants": {"a": {"shape": [1], "exact": "1/0"}}},
        {"constants": {"a": {"shape": [10**12], "exact": "1"}}},
        {"constants": {"a": {"shape": [1], "float64": "é"}}},
    ],
)
def test_a_damaged_stored_form_is_refused(change, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("1\n")
    with pytest.raises(InputError):
        Target.from_json(make_target("x", {"x": (0, 1)}).to_json() | change)


def test_samples_come_from_each_domain():
    rng = np.random.default_rng(0)
    law = {"z[3]": "radial(p=2, min=1, max=2)"}
    mixed = make_target("x + sum(z)", {"x": (2, 3)}, law)
    points = mixed.sample(rng, 2000)
    radii = np.linalg.norm(points[:, 1:], axis=1)
    assert (mixed.box, mixed.distribution) == (None, None)
    assert np.quantile(points[:, 0], [0, 0.25, 1]) == pytest.approx([2, 2.25, 3], abs=0.03)
    assert (radii.min(), radii.max()) == pytest.approx((1, 2), abs=0.01)
    assert make_target("sum(z)", dist=law).distribution.dimension == 3


def test_the_widest_box_samples_without_overflow():
    points = make_target("x", {"x": (-1.7e308, 1.7e308)}).sample(np.random.default_rng(0), 100)
    assert points.min() < -1e308 < 1e308 < points.max() <= 1.7e308
