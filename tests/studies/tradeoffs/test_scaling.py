import math

import numpy as np
import pytest

import depthwidth
from depthwidth.studies.tradeoffs.scaling import fit

ACCURACIES = [1e-3, 1e-4, 1e-5, 1e-6]


@pytest.fixture(scope="module")
def square():
    return depthwidth.tradeoff("x^2", {"x": (0, 1)}, np.array(ACCURACIES[::-1]))


def test_a_square_grows_at_the_known_rates(square):
    """With d − 1 hidden layers, eps^(−1/2) pieces take about eps^(−1/(2(d − 1))) neurons."""
    two, three, *_, free = square.growth
    for line, slope in ((two, 1 / 2), (three, 1 / 4)):
        assert line.fit.slope == pytest.approx(slope, abs=0.04)
        assert line.floor_fit.slope == pytest.approx(slope, abs=0.04)
    assert (free.depth, free.fit.law) == (None, "polylog")
    # The size is a·ln(1/eps) − b, whose exponent falls towards 1 from above.
    assert 1 < free.fit.slope < 2


def test_every_accuracy_has_every_depth(square):
    rows = square.summary()["rows"]
    expected = [(eps, depth) for eps in ACCURACIES for depth in square.depths]
    assert [(row["eps"], row["depth"]) for row in rows] == expected
    assert all(row["bound"] <= row["eps"] and row["width"] >= row["min_width"] for row in rows)
    assert square.any_depth.neurons == square.growth[-2].neurons
    assert {row.eps for row in square.at()} == {1e-6}
    with pytest.raises(depthwidth.InputError, match="no eps of"):
        square.at(0.5)


def test_slopes_are_labelled_as_fits(square):
    legend = [text.get_text() for text in square.plot_scaling().get_legend().get_texts()]
    assert legend[0].startswith("Depth 2: fit")
    assert f"{square.growth[0].fit.slope:.2f}" in legend[0]
    assert legend[-2].startswith("Any depth: fit")
    assert "least-squares fits" in str(square)


def test_a_fit_recovers_its_law():
    power = fit("power", [1e-2, 1e-4, 1e-6, 1e-8], [30, 300, None, 30_000])
    assert (power.slope, power.factor, power.points) == pytest.approx((0.5, 3, 3))
    assert power.misfit < 1e-12
    polylog = fit("polylog", [5, *(math.exp(-k) for k in (1, 2, 3))], [1, 2, 8, 18])
    assert (polylog.slope, polylog.factor, polylog.points) == pytest.approx((2, 2, 3))
    assert polylog(math.exp(-10)) == pytest.approx(200)
    assert fit("power", [1e-1, 1e-2, 1e-3], [1, 8, 1]).misfit == pytest.approx(1)


@pytest.mark.parametrize(
    ("accuracies", "sizes"),
    [([1e-2, 1e-4], [None, None]), ([1e-2, 1e-4], [0, 5]), ([1e-4, 1.001e-4], [36, 35])],
)
def test_too_little_data_gives_no_fit(accuracies, sizes):
    assert fit("power", accuracies, sizes) is None
