"""The graph that a formula becomes. Certificates name its nodes by position."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from depthwidth.core.errors import InputError
from depthwidth.target import make_target
from depthwidth.target.formula.graph import (
    Call,
    Indicator,
    Input,
    Linear,
    Maximum,
    Pi,
    Power,
    Product,
    operands,
)

BOX = {"x": (-1, 1), "y": (-1, 1)}


def graph(formula, box=BOX, **keywords):
    """Under laws, as a box would have limits taken and branches joined."""
    return make_target(formula, dist=dict.fromkeys(box, "normal()"), **keywords).formula


def test_numbering_is_that_of_format_version_1():
    formula = graph(["3*y*x*pi + sin(x/2)/y", "min(x, y, 1)^2 + 2^x", "norm2([x, y]) > 0.1"])
    half = Fraction(1, 2)
    assert formula.nodes == (
        Input(0),
        Input(1),
        Pi(),
        Product(0, 1),
        Product(2, 3),
        Linear(((0, half),), 0),
        Call("sin", 5),
        Power(1, -1),
        Product(6, 7),
        Linear(((0, -1),), 0),
        Linear(((1, -1),), 0),
        Maximum(9, 10),
        Linear((), -1),
        Maximum(11, 12),
        Power(13, 2),
        Linear((), 2),
        Call("log", 15),
        Product(0, 16),
        Call("exp", 17),
        Power(0, 2),
        Power(1, 2),
        Linear(((19, 1), (20, 1)), 0),
        Power(21, half),
        Linear(((22, -1),), Fraction(1, 10)),
        Indicator(23, strict=True),
        Linear(((4, 3), (8, 1)), 0),
        Linear(((14, 1), (18, 1)), 0),
    )
    assert formula.outputs == (25, 26, 24)
    assert formula.output_names == ("f[0]", "f[1]", "f[2]")


@pytest.mark.parametrize(
    "spellings",
    [
        ["x*x", "x^2", "x²", "(-x)^2", "x^(4/2)"],
        ["x*x*x", "x^2*x", "x^3"],
        ["(2*x)*(3*y)", "6*y*x", "y*(x*12)/2"],
        ["x/y", "x*y^-1", "(1/y)*x"],
        ["1/sqrt(x)", "x^-0.5"],
        ["2*(x + y) - y", "y + x + x"],
        ["0.1*x + 0.2*x", "0.3*x"],
        ["sqrt(9/4)*x", "8^(1/3)*x*3/4"],
        ["e^x", "exp(x)", "math.e**x"],
        ["max(x, 0)", "max(0, x)", "relu(x)"],
        ["abs(-2*x)", "2*abs(x)"],
        ["norm2([x, y])^2", "sqrt(x^2 + y^2)^2", "x^2 + y^2"],
        ["x <= y", "y ≥ x"],
        ["0*sin(x) + y", "y", "y*cos(x)^0"],
    ],
)
def test_equal_work_is_stored_once(spellings):
    assert len(set(graph(spellings).outputs)) == 1


@pytest.mark.parametrize(
    ("formula", "x"),
    [
        ("x/x", 0),
        ("x^2/x", 0),
        ("1/(1/x)", 0),
        ("1/x - 1/x", 0),
        ("0*log(x)", -1),
        ("log(x)^0", -1),
        ("sqrt(x)^2", -1),
        ("sqrt(x)*sqrt(x)", -1),
        ("sqrt(x^3)^2", -1),
        ("sqrt(x^2 - 1)^2", 0),
        ("(x^3)^(1/3)", -1),
        ("log(x) <= log(x)", -1),
        ("abs(0*sin(sqrt(x)))*y", -1),
    ],
)
def test_no_rewrite_hides_an_undefined_value(formula, x):
    assert exact_value(graph(formula), Fraction(x), Fraction(1)) is None


def test_labels_quote_the_text():
    formula = graph("1 + log( x+y )*2 + sum(sqrt([x, y]))")
    assert formula.labels[:6] == (
        "x",
        "y",
        "x+y",
        "log( x+y )",
        "entry 0 of sqrt([x, y])",
        "entry 1 of sqrt([x, y])",
    )


def test_a_maximum_is_a_balanced_tree():
    heights = []
    for node in graph("max(x)", {"x[64]": (0, 1)}).nodes:
        heights.append(1 + max((heights[part] for part in operands(node)), default=-1))
    assert heights[-1] == 6


def test_a_long_sum_is_one_node():
    formula = graph(" + ".join(f"{k}*x" for k in range(5000)))
    assert formula.nodes[2:] == (Linear(((0, sum(range(5000))),), 0),)
    assert len(formula.labels[2]) < 100


def test_a_matrix_product_is_one_node_a_row():
    matrix = np.random.default_rng(0).normal(size=(30, 20))
    formula = graph("A @ x", {"x[20]": (0, 1)}, const={"A": matrix})
    assert [[weight for _, weight in node.terms] for node in formula.nodes[20:]] == matrix.tolist()


def strict_power(base, exponent):
    if (base < 0 and exponent.denominator > 1) or (base == 0 and exponent < 0):
        raise ArithmeticError
    return base ** (mpmath.mpf(exponent.numerator) / exponent.denominator)


def real(value):
    return mpmath.mpf(value.numerator) / value.denominator


RULES = {"abs": abs, "relu": lambda u: max(u, mpmath.mpf(0)), "atan": mpmath.atan}


def exact_value(formula, *point):
    """The first output to many digits, or None if any node is undefined."""
    values = []
    for node in formula.nodes:
        match node:
            case Input(index):
                values.append(real(point[index]))
            case Linear(terms, constant):
                values.append(real(constant) + sum(real(w) * values[part] for part, w in terms))
            case Product(left, right):
                values.append(values[left] * values[right])
            case Maximum(left, right):
                values.append(max(values[left], values[right]))
            case Power(base, exponent):
                try:
                    values.append(strict_power(values[base], exponent))
                except ArithmeticError:
                    return None
            case Call("log", argument) if values[argument] <= 0:
                return None
            case Call("log", argument):
                values.append(mpmath.log(values[argument]))
            case Call(function, argument):
                values.append((RULES.get(function) or mpmath.sin)(values[argument]))
            case Indicator(argument, strict):
                values.append(values[argument] < 0 if strict else values[argument] <= 0)
    return values[formula.outputs[0]]


BINARY = {
    "({}) + ({})": lambda a, b: a + b,
    "({}) - ({})": lambda a, b: a - b,
    "({}) * ({})": lambda a, b: a * b,
    "({}) / ({})": lambda a, b: a / b,
    "max({}, {})": max,
    "min({}, {})": min,
}
TREES = st.recursive(
    st.sampled_from(["x", "y", "x", "y", "0", "2", "-1", "0.25"]),
    lambda trees: (
        st.tuples(st.sampled_from(list(BINARY)), trees, trees)
        | st.tuples(st.sampled_from(list(RULES)), trees)
        | st.tuples(st.sampled_from(["0", "2", "3", "-1", "-2", "1/2", "-1/2", "3/2"]), trees)
    ),
    max_leaves=6,
)


def written(tree):
    if isinstance(tree, str):
        return tree
    head, *parts = tree
    if head in BINARY:
        return head.format(*map(written, parts))
    return f"{head}({written(*parts)})" if head in RULES else f"({written(*parts)})^({head})"


def literal_value(tree, names):
    if isinstance(tree, str):
        return real(names[tree] if tree in names else Fraction(tree))
    head, *parts = tree
    values = [literal_value(part, names) for part in parts]
    rule = BINARY.get(head) or RULES.get(head)
    return rule(*values) if rule else strict_power(*values, Fraction(head))


@settings(max_examples=300)
@given(TREES)
def test_the_normal_form_keeps_values_and_domains(tree):
    try:
        formula = graph(written(tree))
    except InputError:
        formula = None
    for x, y in [(0, 1), (-1, 4), (4, -1), (Fraction(1, 4), 0), (-4, -4)]:
        point = {"x": Fraction(x), "y": Fraction(y)}
        with mpmath.workdps(60):
            found = formula and exact_value(formula, *point.values())
            try:
                expected = literal_value(tree, point)
            except ArithmeticError:
                assert found is None
            else:
                assert mpmath.almosteq(found, expected, 1e-20, 1e-20)
