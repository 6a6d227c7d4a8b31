"""Polynomials in several variables at depths 2 and 3, as sums of ridge functions."""

import mpmath as mp
import pytest
from build_oracle import worst_error

import depthwidth
from depthwidth.compiler.forms.ridges import MAX_DEGREE, as_ridges
from depthwidth.target import make_target

WIDE, OFF_CENTRE = dict.fromkeys("xy", (-3, 3)), dict.fromkeys("xyz", (1, 2))
CASES = [
    ("(1 - x^2)*y - x", WIDE, 1e-3, 2, 600, lambda x, y: (1 - x * x) * y - x),
    ("(1 - x^2)*y - x", WIDE, 1e-1, 3, 60, lambda x, y: (1 - x * x) * y - x),
    ("x*y*z", OFF_CENTRE, 1e-2, 2, 125, lambda x, y, z: x * y * z),
    ("(x + y + z)^2*x", OFF_CENTRE, 1e-1, 2, 60, lambda x, y, z: (x + y + z) ** 2 * x),
    (
        "(y - x^2/pi)^2 + cos(x)",
        WIDE,
        1e-1,
        2,
        120,
        lambda x, y: (y - x * x / mp.pi) ** 2 + mp.cos(x),
    ),
    ("x*y*sin(z)", OFF_CENTRE, 1e-2, 3, 80, lambda x, y, z: x * y * mp.sin(z)),
    ("sin(x^2*y/9)", WIDE, 1e-1, 3, 60, lambda x, y: mp.sin(x * x * y / 9)),
]


@pytest.mark.parametrize(("text", "box", "eps", "depth", "most", "truth"), CASES)
def test_products_of_products_build_in_few_layers(text, box, eps, depth, most, truth, tmp_path):
    depthwidth.build(text, box, eps, max_depth=depth).save(tmp_path / "net.onnx")
    verdict = depthwidth.check(tmp_path / "net.onnx")
    network = verdict.network
    assert verdict.target.texts == (text,) and network.depth <= depth and network.neurons <= most
    assert (
        worst_error(network, lambda point: truth(*point), [*box.values()]) <= network.bound <= eps
    )


@pytest.mark.parametrize("text", ["x*y", "x^5 + y", "(x + y)^3", "sin(x)*y", f"x^{MAX_DEGREE}*y"])
def test_what_ridges_would_not_flatten_is_left_alone(text):
    target = make_target(text, WIDE)
    assert as_ridges(target.formula, target.box) is None
