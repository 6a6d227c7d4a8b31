"""A second test of certificates: the true error of built networks, from their exact regions."""

import numpy as np
import pytest

from depthwidth import build, inspect

UNIT, LINE, SQUARE = {"x": (0, 1)}, {"x": (-1, 1)}, {"x": (-1, 1), "y": (-1, 1)}
OUTER = ["sin({})", "exp({})", "tanh(3*({}))", "abs({})", "({})^2", "relu({})", "atan({})"]


def assert_certificate_holds(formula, box, eps, **options):
    network = build(formula, box, eps, **options)
    result = inspect(network, against=formula, floors=False)
    real_bound = network.certificate["real_bound"]
    assert result.error.sup_lower <= real_bound <= network.bound <= eps
    # The upper end may pass the bound only by its own 1%.
    assert result.sup_error <= 1.01 * real_bound
    assert result.error.tight
    assert result.refutes_certificate is False
    return result


@pytest.mark.parametrize(
    ("formula", "box", "eps", "options"),
    [
        ("x^2", UNIT, 1e-9, {}),
        ("x^2", UNIT, 1e-6, {"max_depth": 2}),
        ("sin(x)", {"x": "0:pi"}, 1e-7, {}),
        ("log(x)", {"x": (1, 10)}, 1e-4, {"dtype": "float32"}),
        ("sqrt(1 - x^2)", LINE, 1e-3, {}),
        ("x^0.25", UNIT, 1e-2, {}),
        ("abs(x^2 - 0.3)", LINE, 1e-5, {"max_depth": 3}),
        ("tanh(5*x)", LINE, 1e-5, {"prefer": "solver"}),
        (["x^3", "exp(x)"], LINE, 1e-4, {}),
        ("x*y", SQUARE, 1e-4, {}),
        ("x*y", SQUARE, 1e-2, {"method": "bits"}),
        ("x*y + sin(x)", SQUARE, 1e-3, {}),
        ("sqrt(x^2 + y^2)", SQUARE, 3e-2, {}),
        ("abs(x^2 - y)", SQUARE, 1e-3, {}),
        ("max(x, y)", SQUARE, 1e-6, {}),
    ],
)
def test_each_construction(formula, box, eps, options):
    assert_certificate_holds(formula, box, eps, **options)


@pytest.mark.parametrize("seed", range(10))
def test_random_formulas(seed):
    rng = np.random.default_rng(seed)
    a, b, c = rng.integers(1, 10, 3) / 10
    in_plane = seed % 3 == 0
    inner = f"{a}*x*y - {b}*y" if in_plane else f"{a}*x^2 - {b}*x"
    formula = f"{rng.choice(OUTER).format(inner)} + {c}*{rng.choice(OUTER).format('x')}"
    eps = 3e-2 if in_plane else 10.0 ** -rng.integers(2, 6)
    assert_certificate_holds(formula, SQUARE if in_plane else LINE, eps)
