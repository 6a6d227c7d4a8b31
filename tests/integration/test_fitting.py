import csv

import numpy as np
import pytest
from browser import load_page

import depthwidth


def test_three_inputs_at_a_large_shape_beat_a_quarter_of_adams_error():
    """Adam leaves this shape a true error of about 0.1, and `fit` gets a fifth of its steps."""
    box = dict.fromkeys("abc", (-1, 1))
    network = depthwidth.fit("a*cos(2*b) + b*exp(c/2)", box, hidden=(32, 32), effort=0.2, workers=1)
    points = np.clip(np.random.default_rng(0).uniform(-1.3, 1.3, (200_000, 3)), -1, 1)
    a, b, c = points.T
    worst = np.abs(network(points)[:, 0] - a * np.cos(2 * b) - b * np.exp(c / 2)).max()
    assert worst <= network.bound <= 0.025


def test_a_search_keeps_to_a_width_by_going_deeper():
    network = depthwidth.fit("x*y", {"x": (0, 1), "y": (0, 1)}, 0.015, max_width=4, effort=0.2)
    x, y = (axis.ravel() for axis in np.meshgrid(*[np.linspace(0, 1, 257)] * 2))
    assert network.width <= 4 and network.depth > 2
    assert np.abs(network(np.column_stack([x, y]))[:, 0] - x * y).max() <= network.bound <= 0.015


def test_a_tradeoff_sets_fit_beside_what_is_built(cli, tmp_path):
    words = [
        "--eps",
        "0.02,1e-9",
        "--depths",
        "2",
        "--max-neurons",
        "99",
        "--fit",
        "--effort",
        "0.1",
    ]
    result = cli("tradeoff", "exp(x)", "--box", "x=0:1", *words, "-o", "out", "--json").json
    loose, tight = result["rows"]
    proven = depthwidth.check(tmp_path / "out" / loose["fitted"]["file"]).bound
    assert proven <= loose["fitted"]["bound"] <= 0.02
    assert loose["min_neurons"] <= loose["fitted"]["neurons"] <= loose["neurons"]
    assert tight["fitted"] is None and "fit has no network" in result["notes"][-1]
    with (tmp_path / "out" / "tradeoff.csv").open(newline="") as stream:
        assert next(csv.DictReader(stream))["fitted_file"] == loose["fitted"]["file"]
    assert "trained by fit" in load_page(tmp_path / "out" / "report.html", tmp_path)["text"]


def test_the_picture_draws_the_widths_of_fit():
    result = depthwidth.tradeoff("x^2", {"x": (0, 1)}, 0.02, depths=2, fit={"effort": 0.05})
    lines = {line.get_label(): list(line.get_ydata()) for line in result.plot().lines}
    assert lines["Fit: trained and proven"] == [result.rows[0].fitted.width]
    with pytest.raises(depthwidth.InputError, match="no option 'steps'"):
        depthwidth.tradeoff("x^2", {"x": (0, 1)}, 0.02, fit={"steps": 5})
