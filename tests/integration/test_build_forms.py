"""Formulas whose steps span decades, or whose roots only touch zero, built through equal forms."""

import mpmath as mp
import pytest
from build_oracle import worst_error

import depthwidth
from depthwidth import InputError

E = mp.exp
CASES = {
    "exp(a)/(exp(a)+exp(b)+exp(c))": (
        dict.fromkeys("abc", (-10, 10)),
        lambda a, b, c: E(a) / (E(a) + E(b) + E(c)),
        300,
    ),
    "log(exp(a)+exp(b))": (dict.fromkeys("ab", (-30, 30)), lambda a, b: mp.log(E(a) + E(b)), 60),
    "x^4/(k^4+x^4)": ({"x": (0, 100), "k": (0.125, 10)}, lambda x, k: x**4 / (k**4 + x**4), 300),
    "w^3/(exp(w/T)-1)": (
        {"w": (0.25, 5), "T": (0.15625, 5)},
        lambda w, t: w**3 / mp.expm1(w / t),
        500,
    ),
    "sqrt(a^2+b^2-2*a*b*cos(t))": (
        {"a": (1, 2), "b": (1, 2), "t": (0, 3)},
        lambda a, b, t: abs(a - b * mp.expj(t)),
        300,
    ),
    "sqrt(x^2-2*x*y+y^2)": (dict.fromkeys("xy", (-1, 1)), lambda x, y: abs(x - y), 2),
    "x^y": ({"x": (0, 2), "y": (1, 3)}, lambda x, y: x**y, 300),
    "5*abs(x)^(y + 1) + y": (
        {"x": (-1, 1), "y": (0.5, 2)},
        lambda x, y: 5 * abs(x) ** (y + 1) + y,
        300,
    ),
    "(x*exp(a) - exp(b))/(exp(a) + exp(b))": (
        {"x": (-1, 1), "a": (-20, 20), "b": (-20, 20)},
        lambda x, a, b: (x * E(a) - E(b)) / (E(a) + E(b)),
        120,
    ),
    "sin(a)*cos(b) + cos(a)*sin(b)": (dict.fromkeys("ab", (-1, 1)), lambda a, b: mp.sin(a + b), 20),
    "(v*cos(h))^2 + (v*sin(h))^2": ({"v": (0, 2), "h": (-3, 3)}, lambda v, h: v * v, 14),
    "(cos(a) + cos(a + b))^2 + (sin(a) + sin(a + b))^2": (
        dict.fromkeys("ab", (-3, 3)),
        lambda a, b: 2 + 2 * mp.cos(b),
        25,
    ),
    "x*y + x*z - x*y^2": (dict.fromkeys("xyz", (-1, 1)), lambda x, y, z: x * (y + z - y * y), 45),
}


@pytest.mark.parametrize("text", CASES)
def test_a_tame_result_of_wild_steps_builds_and_holds(text, tmp_path):
    box, truth, most = CASES[text]
    depthwidth.build(text, box, 1e-3).save(tmp_path / "net.onnx")
    verdict = depthwidth.check(tmp_path / "net.onnx")
    assert verdict.target.texts == (text,) and verdict.network.neurons <= most
    error = worst_error(verdict.network, lambda point: truth(*point), list(box.values()))
    assert error <= verdict.bound <= 1e-3


@pytest.mark.parametrize(
    ("text", "box", "cause"),
    [
        ("sqrt(x^2 - 2.001*x*y + y^2)", dict.fromkeys("xy", (-1, 1)), "undefined"),
        ("x*y/(x*z)", {"x": (0, 1), "y": (1, 2), "z": (-1, 2)}, "pole"),
        ("cot(x) + sec(x)", {"x": (0, 1)}, "at x = 0, where its divisor is 0"),
        ("x^y", {"x": (0, 2), "y": (-1, 3)}, "undefined"),
        ("x^y", {"x": (-0.5, 2), "y": (1, 3)}, "undefined"),
    ],
)
def test_no_equal_form_hides_a_fault(text, box, cause):
    with pytest.raises(InputError, match=cause):
        depthwidth.build(text, box, 1e-3)


def test_a_product_of_waves_is_a_sum_of_curves():
    box = dict.fromkeys("ab", (-3, 3))
    network = depthwidth.build("cos(a)*cos(b)", box, 1e-2, max_depth=2)
    error = worst_error(network, lambda point: mp.cos(point[0]) * mp.cos(point[1]), [(-3, 3)] * 2)
    assert network.depth == 2 and error <= network.bound <= 1e-2
