"""Floors of formulas with roots, powers, branches and limits at the edge of a domain."""

import pytest

import depthwidth


def test_a_root_that_touches_zero_has_a_floor():
    # It is |x² - 1/2|, whose halves are parabolas.
    found, same = (
        depthwidth.floor(text, {"x": (0, 1)}, eps=1e-3, depth=2).min_width
        for text in ("sqrt(x^4 - x^2 + 1/4)", "abs(x^2 - 1/2)")
    )
    assert found == same > 5


def test_a_power_from_zero_has_a_tradeoff():
    (row,) = depthwidth.tradeoff("x^pi", {"x": (0, 1)}, 0.05, depths=[8], narrow_seconds=0).rows
    assert 0 < row.min_neurons <= row.neurons


@pytest.mark.parametrize(
    ("text", "plain", "law"),
    [
        ("where(norm1(x) < 1, 0, sqrt(norm1(x) - 1))", "sqrt(relu(norm1(x) - 1))", "p=1"),
        (
            "where(norm2(x) < 1, 0, log(norm2(x) - 0.5))",
            "(norm2(x) >= 1)*log(max(norm2(x), 1) - 0.5)",
            "min=0.25",
        ),
        ("sin(9*norm1(x) - 9)/(9*norm1(x) - 9)", "sinc((9*norm1(x) - 9)/pi)", "p=1"),
    ],
)
def test_a_profile_need_only_be_defined_where_it_is_taken(text, plain, law):
    dist = {"x[5]": f"radial({law}, max=2)"}
    found, same = (depthwidth.floor(one, dist=dist, hidden=[1]).floor for one in (text, plain))
    assert found == pytest.approx(same, rel=0.01) and found > 0
