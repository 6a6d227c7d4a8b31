import pytest
from matplotlib.figure import Figure

import depthwidth
from depthwidth.core.style import png
from depthwidth.studies.tradeoffs import wording

UNIT = {"x": (0, 1)}


@pytest.fixture(scope="module")
def far_apart():
    return depthwidth.tradeoff("x^2", UNIT, 1e-5, depths=[2, 12])


def test_the_picture_draws_the_rows_on_the_axes_given(far_apart):
    ax = Figure().add_subplot()
    assert far_apart.plot(ax) is ax
    lines = {line.get_label(): dict(zip(*line.get_data(), strict=True)) for line in ax.lines}
    for row in far_apart.rows:
        assert lines["Built: fewest neurons"][row.depth] == row.width
        assert lines["Built: narrowest found"][row.depth] == row.narrowest.width
        assert lines["Floor: proven least width"][row.depth] == row.min_width


def test_only_impossible_shapes_are_shaded_between_far_rows(far_apart):
    """x² needs 112 pieces for 1e-5, since 1/(8·111²) is more than that."""
    (region,) = far_apart.plot().collections[0].get_paths()
    for depth in range(2, 13):
        for width in range(1, 120):
            possible = (width + 1) ** (depth - 1) >= 112
            assert region.contains_point((depth, width + 0.01)) != possible


def test_a_notebook_gets_the_table_and_the_picture(far_apart):
    shown = far_apart._repr_html_()
    assert "data:image/png;base64," in shown
    assert f"<td>{far_apart.rows[0].min_width}</td>" in shown
    assert repr(far_apart) == str(far_apart)


def test_pictures_that_need_more_say_what(far_apart):
    with pytest.raises(depthwidth.InputError, match="several accuracies"):
        far_apart.plot_scaling()
    with pytest.raises(depthwidth.InputError, match="train=True"):
        far_apart.plot_errors()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("formula", "eps"), [("x", [1e-3, 10]), ("x^2", [1e-300, 1e-200])])
def test_sizes_of_zero_and_huge_floors_can_be_drawn(formula, eps):
    result = depthwidth.tradeoff(formula, UNIT, eps)
    for ax in (result.plot(), result.plot_scaling()):
        assert png(ax).startswith(b"\x89PNG")
        assert ax.get_ylim()[1] > result.at()[0].min_width


def test_a_long_floor_is_rounded_down():
    assert wording.count(999_999_999_999) == "999,999,999,999"
    assert wording.count(1_999_999_999_999) == "1.99e+12"
