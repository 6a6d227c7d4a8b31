"""The algebra calls two formulas identical only if they are, and both are defined."""

import random
from dataclasses import replace
from fractions import Fraction

import pytest
from exact_values import function_of, mp

import depthwidth
from depthwidth import CheckFailed
from depthwidth.checker.identities import are_identical
from depthwidth.core.rigor import working_precision
from depthwidth.target import make_target
from depthwidth.target.formula.ranges import Ranges

POSITIVE, BOTH_SIGNS, NEGATIVE, FROM_ZERO = (0.5, 2), (-1, 2), (-2, -0.5), (0, 2)


def identical(ours, written, side):
    """Under a law, the graphs stay as they are written: no singularity is removed."""
    laws, box = dict.fromkeys("xy", "normal()"), make_target("x", dict.fromkeys("xy", side)).box
    graph, text = (make_target(one, dist=laws).formula for one in (ours, written))
    with working_precision():
        return are_identical(graph, text, box, Ranges(graph, box))


@pytest.mark.parametrize(
    ("ours", "written", "side"),
    [
        ("(x + y)^3", "x^3 + 3*x*y*(x + y) + y^3", BOTH_SIGNS),
        ("x + log(1 + exp(y - x))", "log(exp(x) + exp(y))", BOTH_SIGNS),
        ("exp(log(x)/2 - log(3*y))", "sqrt(x)/(3*y)", POSITIVE),
        ("exp(log(-x) + log(-y))", "x*y", NEGATIVE),
        ("2*abs(x - y)", "sqrt(4*x^2 - 8*x*y + 4*y^2)", BOTH_SIGNS),
        ("1/x + 1/y", "(x + y)/(x*y)", NEGATIVE),
        ("sqrt((x - cos(y))^2 + sin(y)^2)", "sqrt(1 + x^2 - 2*x*cos(y))", BOTH_SIGNS),
        ("tanh(x*(y + 1)) + max(x, y*x)", "tanh(x*y + x) + max(x*y, x)", BOTH_SIGNS),
        ("log(6)*sqrt(8)*x", "2*sqrt(2)*(log(2) + log(3))*x", BOTH_SIGNS),
        ("sin(x - y + 1)", "sin(x + 1)*cos(y) - cos(x + 1)*sin(y)", BOTH_SIGNS),
        ("cos(y)", "cos(x)*cos(x + y) + sin(-x)*sin(-x - y)", BOTH_SIGNS),
        ("(cos(x - y/3) - cos(x + y/3))/2", "sin(x)*sin(y/3)", BOTH_SIGNS),
        ("log(x/3)/2 + log(1 + y/sqrt(x/3))", "log(sqrt(x/3) + y)", POSITIVE),
    ],
)
def test_true_identities_are_proven(ours, written, side):
    assert identical(ours, written, side)


@pytest.mark.parametrize(
    ("ours", "written", "side"),
    [
        ("x", "sqrt(x^2)", BOTH_SIGNS),
        ("x", "sqrt(x^2)", NEGATIVE),
        ("x", "sqrt(x)^2", BOTH_SIGNS),
        ("abs(x)", "sqrt(x)^2", BOTH_SIGNS),
        ("x", "exp(log(x))", FROM_ZERO),
        ("x*y", "sqrt(x^2*y^2)", BOTH_SIGNS),
        ("sqrt(-x)*sqrt(-y)", "sqrt(x)*sqrt(y)", NEGATIVE),
        ("log(-x) + log(-y)", "log(x) + log(y)", NEGATIVE),
        ("sin(x + y)", "sqrt(1 - cos(x + y)^2)", BOTH_SIGNS),
        ("sin(x + y)", "sin(x)*cos(y) - cos(x)*sin(y)", BOTH_SIGNS),
        ("cos(x + y)", "cos(x)*cos(y) + sin(x)*sin(y)", BOTH_SIGNS),
        ("sin(-x)", "sin(x)", BOTH_SIGNS),
        ("sin(2*x)", "sin(x)", BOTH_SIGNS),
        ("sin(x)", "sin(x + log(y) - log(y))", BOTH_SIGNS),
        ("x", "x + 0*asin(y)", BOTH_SIGNS),
        ("x + log(1 + exp(y - x))", "log(exp(x) + exp(y) + 1e-30)", BOTH_SIGNS),
        ("max(x, y)", "max(x, -y)", BOTH_SIGNS),
    ],
)
def test_false_identities_and_hidden_faults_are_not(ours, written, side):
    assert not identical(ours, written, side)


def test_random_pairs_that_pass_have_equal_values():
    """Small random formulas often coincide, by laws that hold and by laws that nearly do."""
    rng, passed = random.Random(0), 0
    unary = ["sqrt({})", "({})^2", "1/({})", "exp({})", "log({})", "abs({})", "-({})", "({})^3"]

    def chain():
        text = rng.choice(["x", "(x*y)", "(x/y)", "(x - 3*y)"])
        for pattern in rng.choices(unary, k=rng.randrange(4)):
            text = pattern.format(f"({text})")
        return text

    for side in (POSITIVE, BOTH_SIGNS, NEGATIVE):
        ends = [mp.mpf(side[0]), mp.mpf(side[1]), mp.mpf(3) / 4 * side[1]]
        by_size = {}
        for text in sorted({chain() for _ in range(250)}):
            values = [_value(text, x, y) for x in ends for y in ends]
            key = mp.nstr(abs(_value(text, mp.mpc(0.75), mp.mpc(0.625)) or 0), 12)
            for other, expected in by_size.setdefault(key, [])[:4]:
                if identical(other, text, side):
                    passed += 1
                    for value, wanted in zip(values, expected, strict=True):
                        assert isinstance(value, type(ends[0])), (other, text)
                        assert mp.almosteq(value, wanted, 1e-100), (other, text)
            by_size[key].append((text, values))
    assert passed > 50


def _value(text, x, y):
    try:
        return function_of(text)(x, y)
    except (ZeroDivisionError, OverflowError):
        return None


def test_random_products_of_waves_pass_just_when_their_values_agree():
    rng, passed = random.Random(0), 0
    angles = ["x", "-x", "y", "-y", "x*y", "x + y", "y - 1"]
    points = [(mp.mpf(3) / 7, mp.mpf(-5) / 11), (mp.mpf(13) / 8, mp.mpf(9) / 10)]
    for _ in range(300):
        a, b = rng.sample(angles, 2)
        f, g, h = rng.choices(["sin", "cos"], k=3)
        s, t = rng.choices("+-", k=2)
        pair = f"({s}{h}({a} + ({b})) {t} {h}({a} - ({b})))/2", f"{f}({a})*{g}({b})"
        if identical(*pair, BOTH_SIGNS):
            passed += 1
            assert all(
                abs(function_of(pair[0])(*p) - function_of(pair[1])(*p)) < 1e-30 for p in points
            )
    assert passed > 15


def test_an_angle_that_is_zero_only_once_factored_has_no_terms():
    zero = "(x/(x + y) + y/(x + y) - 1)*((1 + x + y)^20 + (1 + sin(x))^30)"
    assert identical("sin(x + y)", f"sin(x)*cos(y) + cos(x)*sin(y) + sin({zero})", POSITIVE)


def test_a_huge_expansion_gives_up_at_once():
    power = "((x + y + 1)^999 + x)^999"
    assert not identical("x", f"tanh(x + 0*{power}) + (3*x + 1)^999*(7*y + 1)^999", POSITIVE)


@pytest.mark.parametrize(
    ("text", "box", "other"),
    [
        ("log(exp(x) + exp(y))", {"x": (-9, 9), "y": (-9, 9)}, "log(exp(x) + 2*exp(y))"),
        ("x^y", {"x": (0, 1), "y": (2, 3)}, "x^(y + 0.001)"),
    ],
)
def test_a_rewritten_proof_covers_no_other_formula(text, box, other):
    network = depthwidth.build(text, box, 0.05)
    target = make_target(other, box).to_json()
    with pytest.raises(CheckFailed, match="differs"):
        depthwidth.check(replace(network, certificate=network.certificate.revised(target=target)))


def test_a_shortfall_is_paid_for_in_the_bound():
    network = depthwidth.build("x^y", {"x": (0, 1), "y": (1, 2)}, 0.05)
    (node,) = (one for one in network.certificate["graph"]["nodes"] if one["node"] == "Shortfall")
    assert depthwidth.check(network).bound > Fraction(node["floor"]) / 2
    assert abs(network([0, 1])[0, 0]) <= network.bound
