import math
import time
from dataclasses import replace
from fractions import Fraction
from itertools import count, pairwise
from types import SimpleNamespace

import numpy as np
import pytest

import depthwidth
from depthwidth.compiler import Builder
from depthwidth.compiler.request import Request
from depthwidth.studies.tradeoffs.depths import default_depths
from depthwidth.studies.tradeoffs.narrowing import narrowed

UNIT = {"x": (0, 1)}


@pytest.fixture(scope="module")
def sine():
    return depthwidth.tradeoff("sin(x)", {"x": "0:pi"}, 1e-4, narrow_seconds=math.inf)


def test_depths_run_from_two_to_the_smallest_network(sine):
    smallest = depthwidth.build("sin(x)", {"x": "0:pi"}, 1e-4)
    assert sine.depths == tuple(range(2, smallest.depth + 1))
    assert sine.rows[-1].neurons == smallest.neurons
    assert all(a.neurons >= b.neurons for a, b in pairwise(sine.rows))
    assert sine.notes == ()


def test_a_row_is_what_build_and_floor_give(sine):
    row = sine.rows[1]
    built = depthwidth.build("sin(x)", {"x": "0:pi"}, 1e-4, max_depth=3)
    floor = depthwidth.floor("sin(x)", {"x": "0:pi"}, eps=1e-4, depth=3)
    assert (row.depth, row.network.hidden, row.bound) == (3, built.hidden, built.bound)
    assert (row.min_width, row.min_neurons) == (floor.min_width, floor.min_neurons)


def test_every_network_keeps_its_bound_and_respects_its_floor(sine):
    points = np.linspace(0, math.pi, 2**14 + 1)
    for row in sine.rows:
        for network in (row.network, row.narrowest):
            assert np.abs(network(points)[:, 0] - np.sin(points)).max() <= network.bound <= row.eps
            assert network.depth <= row.depth
            assert network.width >= row.min_width
            assert network.neurons >= row.min_neurons


def test_the_floor_of_a_square_is_the_known_one():
    """n pieces leave x² on [0, 1] an error of exactly 1/(8n²)."""
    pieces = next(n for n in range(1, 999) if Fraction(1, 8 * n * n) <= Fraction(1, 10**4))
    rows = depthwidth.tradeoff("x^2", UNIT, 1e-4, depths=[3, 2, 3], narrow_seconds=0).rows
    assert [(row.depth, row.min_width) for row in rows] == [(2, pieces - 1), (3, 5)]


def test_the_narrowest_cannot_lose_another_neuron_of_width(sine):
    row = [row for row in sine.rows if row.narrower][-1]
    assert row.narrower.width < row.width
    assert all(a.narrowest.width >= b.narrowest.width for a, b in pairwise(sine.rows))
    assert Builder(sine.target).attempt(Request(1e-4, row.depth, row.narrower.width - 1)) is None


def test_a_search_out_of_steps_keeps_the_rows_and_says_so(sine):
    plain = [replace(row, narrower=None) for row in sine.rows]
    assert narrowed(None, Request(1e-4), plain, 0) == (plain, False)
    result = depthwidth.tradeoff("x*y", {"x": (0, 1), "y": (0, 1)}, 1e-3, narrow_seconds=1e-9)
    assert "narrow_seconds" in result.notes[0]


def test_a_narrower_network_with_fewer_neurons_becomes_the_row(sine):
    row = replace(sine.rows[1], narrower=None)
    better = SimpleNamespace(depth=row.depth, width=row.width - 1, neurons=row.neurons - 1)
    (found,), _ = narrowed(SimpleNamespace(attempt=lambda _: better), Request(1e-4), [row], 0.3)
    assert found.network is better and found.narrower is None


def test_the_search_takes_the_same_steps_on_a_slow_machine(sine, monkeypatch):
    plain = [replace(row, narrower=None) for row in sine.rows]

    def attempts(seconds):
        asked = []
        narrowed(SimpleNamespace(attempt=asked.append), Request(1e-4), plain, seconds)
        return asked

    quick = attempts(1)
    for clock in ("process_time", "monotonic", "perf_counter"):
        monkeypatch.setattr(time, clock, count(step=1000).__next__)
    assert attempts(1) == quick == attempts(math.inf)[:4]


def test_the_ratio_is_the_least_width_over_the_floor(sine):
    lines = [line.split() for line in str(sine).splitlines()[3:]]
    for row, entry, cells in zip(sine.rows, sine.summary()["rows"], lines, strict=False):
        assert entry["ratio"] == row.narrowest.width / row.min_width >= 1
        assert f"{entry['ratio']:.2f}" in cells


def test_the_summary_names_the_depth_at_which_the_saving_stops(sine):
    depth = next(row.depth for row in sine.rows if row.neurons == sine.rows[-1].neurons)
    assert f"The saving stops at depth {depth}:" in " ".join(str(sine).split())
    assert "Depth 2 is enough" in " ".join(
        str(depthwidth.tradeoff("abs(x)", {"x": "-1:1"}, 1e-4)).split()
    )


def test_a_depth_past_the_smallest_network_says_that_it_is_shallower():
    result = depthwidth.tradeoff("x^2", UNIT, 1e-2, depths=[2, 30], narrow_seconds=0)
    row = result.summary()["rows"][-1]
    assert row["depth"] == 30 > row["built_depth"] == len(row["hidden"]) + 1
    assert f"(depth {row['built_depth']})" in str(result)


def test_a_limit_that_costs_neurons_says_what_more_depth_gives():
    result = depthwidth.tradeoff("x^2", UNIT, 1e-4, depths=2)
    fewest = depthwidth.build("x^2", UNIT, 1e-4).neurons
    assert f"With more depth we can build {fewest}." in " ".join(str(result).split())


def test_a_depth_that_cannot_be_built_shows_its_floor():
    box = {"x": (-1, 1), "y": (-1, 1)}
    result = depthwidth.tradeoff("x*y", box, 1e-2, method="bits", narrow_seconds=0)
    first, *_, last = result.summary()["rows"]
    assert (first["width"], first["neurons"], first["bound"]) == (None, None, None)
    assert first["min_width"] >= 7
    assert last["bound"] <= 1e-2
    assert "not built" in str(result)


def test_an_accuracy_out_of_reach_gives_floors_and_the_reason():
    result = depthwidth.tradeoff("x^2", UNIT, 1e-12, dtype=np.float32)
    assert not any(row.network for row in result.rows)
    assert 0.99 * 353_553 <= result.rows[0].min_width <= 353_553
    assert "dtype='float64'" in result.notes[0]


def test_rows_past_a_limit_on_neurons_are_left_unbuilt():
    result = depthwidth.tradeoff("x^2", UNIT, 1e-4, depths=[2, 3], max_neurons=20)
    assert [row.neurons for row in result.rows] == [None, 12]
    assert "max_neurons=20" in result.notes[0]


def test_a_linear_formula_needs_no_neurons():
    result = depthwidth.tradeoff("2*x + 1", UNIT, 1e-6)
    assert [(row.depth, row.width, row.min_width) for row in result.rows] == [(2, 0, 0)]
    assert result.summary()["rows"][0]["neurons"] == 0
    assert "no hidden layer is needed" in str(result)


@pytest.mark.parametrize("last", [1, 2, 12, 13, 17, 33, 200, 4000])
def test_default_depths_thin_out_and_end_at_the_smallest_network(last):
    depths = default_depths([None, SimpleNamespace(depth=last)])
    assert (depths[0], depths[-1]) == (2, min(max(last, 2), 1000))
    assert all(a < b <= 1.5 * a for a, b in pairwise(depths))
    assert len(depths) <= 28


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"eps": None}, "accuracy is missing"),
        ({"eps": []}, "from 1 to 16"),
        ({"eps": "small"}, "positive number"),
        ({"eps": [1e-2, True]}, "positive number"),
        ({"depths": [2.5]}, "whole number"),
        ({"depths": range(2, 10**12)}, "from 1 to 100"),
        ({"narrow_seconds": math.nan}, "narrow_seconds"),
        ({"max_neurons": 0}, "max_neurons"),
        ({"train": "yes"}, "Give True"),
        ({"train": {"activation": "tanh"}}, "no option 'activation'"),
        ({"train": {"steps": 0}}, "steps is 0"),
    ],
)
def test_bad_keywords_are_refused_before_a_folder_is_made(tmp_path, keywords, words):
    with pytest.raises(depthwidth.InputError, match=words):
        depthwidth.tradeoff("x^2", UNIT, **{"eps": 1e-2, **keywords}, output=tmp_path / "out")
    assert not list(tmp_path.iterdir())
