"""What a formula means, and what is said of one that means nothing."""

import math
import subprocess
import sys
from itertools import product

import mpmath
import numpy as np
import pytest
import sympy
from scipy import special

from depthwidth.core.errors import InputError
from depthwidth.target import make_target
from depthwidth.target.formula.calls import ALIASES, FUNCTION_NAMES
from depthwidth.target.formula.limits import MAX_CHARACTERS, MAX_NESTING
from depthwidth.target.formula.spelling import intended

BOX = {"x": (0.1, 1), "y": (0.1, 2), "v[3]": (-1, 1)}
X, Y, V = 0.7, 1.3, np.array([0.2, -0.5, 0.9])
A = np.array([[1.0, 2.0, 3.0], [0.0, -1.0, 0.5]])


def value(formula):
    return make_target(formula, BOX, const={"A": A, "b": [1, 2]})([X, Y, *V])[0]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("-x^2", -(X**2)),
        (" -x**2", -(X**2)),
        ("2^3^2", 512),
        ("2^-x^2", 2 ** -(X**2)),
        ("x^-1*y", Y / X),
        ("x/y/2", X / Y / 2),
        ("x/y*2", 2 * X / Y),
        ("x - y - 1", X - Y - 1),
        ("x - -y", X + Y),
        ("1e-1 + .5 + 2. + 1_000", 1002.6),
        ("x^y", X**Y),
        ("e^x + pi", math.exp(X) + math.pi),
        ("np.sin(x) + math.pi*ln(y)", math.sin(X) + math.pi * math.log(Y)),
        ("x² − π·y⁻¹", X**2 - math.pi / Y),
        ("√x×y ÷ 2", math.sqrt(X) * Y / 2),
        ("2^x²", 2 ** (X**2)),
        ("x +\n\ty\u00a0", X + Y),
        ("log(x, 2) + log10(y)", math.log2(X) + math.log10(Y)),
        ("sinh(x) + 2*cosh(y)", math.sinh(X) + 2 * math.cosh(Y)),
        (
            "log1p(x) + 2*expm1(y) + hypot(x, y)",
            math.log1p(X) + 2 * math.expm1(Y) + math.hypot(X, Y),
        ),
        ("min(x, y, 0.9) + 2*max(x, y, 0.9)", X + 2 * Y),
        ("clip(v, -0.3, x)", np.clip(V, -0.3, X)),
        ("max(v) - 2*min(v)", 1.9),
        ("max(v, 0)", np.maximum(V, 0)),
        ("sum(sin(v))", np.sin(V).sum()),
        ("mean(v) + prod(v)", V.mean() + V.prod()),
        ("norm1(v) + 2*np.linalg.norm(v)", 1.6 + 2 * np.linalg.norm(V)),
        ("v[0] + 2*v[-1]", 2.0),
        ("v[1:] - v[:-1]", np.diff(V)),
        ("A @ v + b", A @ V + [1, 2]),
        ("2*A @ v * x", 2 * A @ V * X),
        ("v.T @ A.T @ A @ v", V @ A.T @ A @ V),
        ("A[1, 2]*dot(A[0], v)", 0.5 * A[0] @ V),
        ("[[1, 2], [3, 4]] @ [x, y]", [X + 2 * Y, 3 * X + 4 * Y]),
        ("[x <= y, x ≥ y, x < 0.7 + y, y > x, 1 < 1, 1 <= 1]", [1, 0, 1, 1, 0, 1]),
        ("0 <= v < 0.5", [1, 0, 0]),
        ("cot(x) + 2*sec(y) + 4*csc(y)", 1 / math.tan(X) + 2 / math.cos(Y) + 4 / math.sin(Y)),
        ("[deg2rad(x), rad2deg(y), np.sinc(x)]", [np.deg2rad(X), np.rad2deg(Y), np.sinc(X)]),
        ("cbrt(v) + sign(v) + silu(v)", np.cbrt(V) + np.sign(V) + V * special.expit(V)),
        ("[logsumexp(v), logaddexp(x, y)]", [special.logsumexp(V), np.logaddexp(X, Y)]),
        ("softmax(v)", special.softmax(V)),
        ("softmax([x, y, 1, 2, 3])", special.softmax([X, Y, 1, 2, 3])),
        ("floor(3*v) + 10*ceil(3*v)", np.floor(3 * V) + 10 * np.ceil(3 * V)),
        ("mod(v, 0.375) + 10*mod(v, -x)", np.mod(V, 0.375) + 10 * np.mod(V, -X)),
        ("floor(1e4*v + 0.5)", np.floor(1e4 * V + 0.5)),
        ("atan2(v, x)", np.arctan2(V, X)),
        ("atan2(y, v) + 10*arctan2(-y, v)", np.arctan2(Y, V) + 10 * np.arctan2(-Y, V)),
        ("atan2(v, v[1])", np.arctan2(V, V[1])),
        ("atan2(v^2, -x)", np.arctan2(V**2, -X)),
        ("np.where(v > 0, sqrt(v), -1)", [0.2**0.5, -1, 0.9**0.5]),
        ("1 if x > 1 else 2 if y < 1 else 3 + x", 3 + X),
        ("v < 0 or v > 0.5 and x < y", [0, 1, 1]),
        ("(v > 0) & ~(v > 0.5) | (x == y)", [1, 0, 0]),
        ("[not x < y, not not x, x != y, where(x - y, 2, 3)]", [0, 1, 1, 2]),
        (["x*y", "v"], [X * Y, *V]),
        ("(" * MAX_NESTING + "x" + ")" * MAX_NESTING, X),
    ],
)
def test_meaning(formula, expected):
    np.testing.assert_allclose(value(formula), expected, rtol=1e-13)


def test_every_alias_names_a_function():
    assert set(ALIASES.values()) <= set(FUNCTION_NAMES)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("", "empty"),
        ("2x", "write 2*x"),
        ("2π", "write 2*π"),
        ("x(y + 1)", "write x*("),
        ("xy", "Did you mean x*y?"),
        ("v1", "Did you mean v[1]?"),
        ("sin x", "sin(x)"),
        ("sin^2(x)", "operator is missing"),
        ("sin + 1", "sin is a function"),
        ("sine(x)", "Did you mean sin?"),
        ("SQRT(x)", "Did you mean sqrt?"),
        ("sqtr(x)", "Did you mean sqrt?"),
        ("sigmod(x)", "Did you mean sigmoid?"),
        ("x if x < 1", "else is missing"),
        ("x % 2", "mod(x, 2)"),
        ("sympy.sinc(x)", "Write sin(x)/x"),
        ("softmax(x)", "takes one vector"),
        ("x + z", "z has no box"),
        ("x +", "ends too early"),
        ("(x + 1", "never closed"),
        ("x + 1)", "matches no open bracket"),
        ("0,5*x", "decimals with a point"),
        ("|x|", "abs(x)"),
        ("y = x", "Leave out a name"),
        ("sin(x, y)", "takes 1 argument, not 2"),
        ("max(x)", "a vector or several values"),
        ("norm2(v, 1)", "takes one vector"),
        ("clip(x, 1, 0)", "reversed"),
        ("v[3]", "from 0 to 2"),
        ("v[2:1]", "outside"),
        ("v[x]", "whole numbers"),
        ("v[::0]", "whole numbers"),
        ("x[0]", "too many indices"),
        ("A*v", "A @ x"),
        ("A @ b", "2×3 matrix by a vector of 2"),
        ("A", "is a 2×3 matrix"),
        ("[v, x]", "neither a vector nor a matrix"),
        ("x/(y - y)", "divides by zero"),
        ("(-8)^(1/3)", "root of a negative"),
        ("x + np.inf", "not finite"),
        ("9^9^9", "limit of 8192 bits"),
        ("1e999999999", "limit of 2,457 digits"),
        pytest.param("9" * 5000, "limit of 2,457 digits", id="long number"),
        ("(x^100)^100", "limit of ±1000"),
        pytest.param("(" * 5000 + "x", "limit of 100 levels", id="brackets"),
        pytest.param("-" * 5000 + "x", "limit of 100 levels", id="signs"),
        pytest.param("x^" * 5000 + "x", "limit of 100 levels", id="tower"),
        pytest.param("x" * (MAX_CHARACTERS + 1), "characters", id="long text"),
        ("__import__('os').system('true')", "Unexpected character"),
        ("x.__class__", "Unexpected character"),
        (math, "is not a formula"),
        ([], "No formula"),
    ],
)
def test_refusal(formula, words):
    with pytest.raises(InputError) as refusal:
        value(formula)
    assert words in str(refusal.value)
    assert len(str(refusal.value)) < 500


def test_a_hint_never_names_a_different_function():
    others = {*dir(np), *dir(math), *dir(special), *dir(sympy.functions), *dir(mpmath)}
    others |= {"elu", "selu", "celu", "relu6", "softmin", "sind", "cosd", "sqr", "arccot", "arcsec"}
    hints = {name: intended(name, [*FUNCTION_NAMES, *ALIASES]) for name in others}
    for name, hint in hints.items():
        assert hint is None or hint.lower().replace("_", "") == name.lower().replace("_", "")


def test_the_words_of_a_branch_are_still_names():
    target = make_target("not - if*or + and", dict.fromkeys(["not", "if", "or", "and"], (0, 9)))
    assert target([1, 2, 3, 4]).item() == -1


def test_sympy_branches():
    x, y = sympy.symbols("x y")
    expression = sympy.Piecewise(
        (sympy.sinc(x), (x < 0) & ~(y > 1)),
        (sympy.Mod(x, 2) + sympy.Heaviside(y), (x < 1) | sympy.Eq(y, 2)),
        (sympy.sqrt(x - 1) * sympy.sign(y), x >= 1),
    )
    target = make_target(2 * expression, {x: (-1, 2), y: (-1, 2)})
    for point in product([-1, 0, 0.5, 1, 2], repeat=2):
        expected = 2 * float(expression.subs(dict(zip((x, y), point, strict=True))))
        assert target(point).item() == pytest.approx(expected, abs=1e-14)
    with pytest.raises(InputError, match="undefined at x = 1"):
        make_target(sympy.Piecewise((x, x < 1)), {x: (0, 2)})


@pytest.mark.parametrize("lead", ["", "x +\t", "x + " * 1000])
def test_caret_points_at_the_fault(lead):
    with pytest.raises(InputError) as refusal:
        value(lead + "y + $ + 1")
    *_, line, caret = str(refusal.value).splitlines()
    assert line[caret.index("^")] == "$"


def test_a_product_too_large_is_refused_before_it_starts():
    with pytest.raises(InputError, match="expands past the limit"):
        make_target("A @ A @ x", {"x[300]": (0, 1)}, const={"A": np.ones((300, 300))})


def test_sympy_expressions():
    x, y = sympy.symbols("x y")
    v = sympy.IndexedBase("v")
    expression = (
        sympy.E**x * sympy.Abs(v[1])
        - sympy.Max(x, y) ** sympy.Rational(1, 3) / sympy.sqrt(y)
        + sympy.erf(sympy.pi * x) / 3
        + sympy.E
    )
    expected = float(expression.subs({x: X, y: Y, v[1]: V[1]}))
    np.testing.assert_allclose(value([expression, x <= y]), [expected, 1], rtol=1e-13)
    np.testing.assert_allclose(value(sympy.Matrix([x, x * y])), [X, X * Y])
    assert make_target(x * (0.1 + 0.2), {x: (0, sympy.pi)}).texts == ("0.30000000000000004*x",)


@pytest.mark.parametrize("name", ["e", "pi", "x+y"])
def test_a_sympy_symbol_never_changes_meaning(name):
    with pytest.raises(InputError, match="has no box"):
        value(sympy.Symbol(name))


def test_sympy_operators_and_names_keep_their_meaning_as_text():
    x, y = sympy.symbols("x y")
    tests = x > 0, y > 0, x > y
    for count in (2, 3):
        target = make_target(sympy.Xor(*tests[:count]), {x: (-2, 2), y: (-2, 2)})
        for a, b in product([-2, -1, 0, 1, 2], repeat=2):
            assert target([a, b]).item() == sum([a > 0, b > 0, a > b][:count]) % 2
    assert make_target(sympy.Symbol("x²"), {"x": (0, 9), "x2": (0, 9)})([3, 5]).item() == 5
    for constant in (sympy.I, sympy.EulerGamma):
        with pytest.raises(InputError, match=f"holds the constant {constant}"):
            make_target(constant * x, {x: (0, 1)}, const={str(constant): 3})


def test_text_formulas_do_not_import_sympy():
    program = (
        "import sys; from depthwidth.target import make_target;"
        "make_target('x', {'x': '0:pi'}); print('sympy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
