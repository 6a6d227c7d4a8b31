"""Sizes that only quotients, roots and conics reach."""

import pytest

import depthwidth


@pytest.mark.parametrize(
    ("text", "box", "eps", "neurons"),
    [
        ("1/x", {"x": "1:10"}, 1e-6, 32),
        ("1/x", {"x": "1:10"}, 1e-11, 65),
        ("x/y", {"x": "-1:1", "y": "1:2"}, 1e-6, 50),
        ("sqrt(x)", {"x": "1:100"}, 1e-6, 42),
        ("sqrt(x)", {"x": "0:1"}, 1e-11, 80),
        ("sqrt(x*y)", {"x": "1:10", "y": "1:10"}, 1e-6, 60),
        ("tanh(x)", {"x": "-4:4"}, 1e-6, 80),
        ("softplus(x)", {"x": "-8:8"}, 1e-6, 62),
    ],
)
def test_quotients_roots_and_sigmoids_cost_about_what_products_cost(text, box, eps, neurons):
    assert depthwidth.build(text, box, eps).neurons <= neurons


@pytest.mark.parametrize(
    ("text", "ends", "width"),
    [
        ("1/x", "1:10", 30),
        ("sqrt(x)", "1:100", 48),
        ("tanh(x)", "-4:4", 56),
        ("softplus(x)", "-8:8", 54),
    ],
)
def test_depth_3_needs_about_twice_the_width_of_its_floor(text, ends, width):
    assert depthwidth.build(text, {"x": ends}, 1e-6, max_depth=3, max_width=width).width <= width
