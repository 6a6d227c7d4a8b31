"""Removable singularities: the graph equals the text, has its limit, and hides no other fault."""

import random
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from exact_values import ORACLE, function_of, holds, interval, mp, number, probes, without_dust

from depthwidth.core.errors import InputError
from depthwidth.core.rigor import Interval, working_precision
from depthwidth.target import make_target
from depthwidth.target.formula.enclosure import enclose
from depthwidth.target.formula.poles import proven_ranges
from depthwidth.target.functions import FUNCTIONS

LIMITS = [
    ("sin(x)/x", (-10, 10)),
    ("(exp(x)-1)/x", (-3, 3)),
    ("x/(1-exp(-x))", (-20, 20)),
    ("0.1*(x+40)/(1-exp(-(x+40)/10))", (-100, 20)),
    ("x*log(x)", (0, 2)),
    ("log((x+1)/2)/(x-1)", (0, 1)),
    ("(1-cos(x))/x^2", (-5, 5)),
    ("(x-sin(x))/x^3", (-5, 5)),
    ("(exp(x)-1-x-x^2/2)/(x*sin(x)^2)", (-1, 1)),
    ("1/tanh(x)-1/x", (-5, 5)),
    ("x^3/(exp(x)-1)", (0, 20)),
    ("(x^2-1)/(x^3-1)", (0, 2)),
    ("(1/x^2-1)/(x-1)", (0.5, 1.5)),
    ("sin(pi*x)/(x-1)", (0, 2)),
    ("cos(pi*x/2)/(1-x)", (0, 2)),
    ("x^x", (0, 2)),
    ("(1+x)^(1/x)", (-0.5, 2)),
    ("-x*log(x)-(1-x)*log(1-x)", (0, 1)),
    ("sqrt(x)*log(3*x^2)", (0, 1)),
    ("(exp(x)-1)*(log(x)-1)", (0, 1)),
    ("(x^1.5-8)/(x-4)", (1, 7)),
    ("asin(x)/erf(x)", (-1, 1)),
    ("sin(x)/sqrt(x)", (0, 1)),
    ("(1-cos(sqrt(x)))/x", (0, 4)),
    ("1/(1+1/x)", (0, 1)),
    ("x/(1-(1+x)^-360)", (0, 0.125)),
    ("x*log(x)/(x-1)", (0, 2)),
    ("sin(pi*x)/(x*(1-x))", (0, 1)),
    ("sin(2*pi*x)/sin(pi*x)", (-0.5, 1.5)),
    ("(exp(y*log(x))-1)/y", (0.5, 3), (-1, 1)),
    ("x/(1-exp(-x/y))", (-8, 8), (1, 2)),
    ("(1-exp(-x*(1-y)))/(1-y*exp(-x*(1-y)))", (0, 4), (0, 1)),
    ("(sin(x-y)/(x-y))^2", (-2, 2), (-2, 2)),
    ("(x-y)/log(x/y)", (5, 80), (5, 80)),
    ("(x-y)/(log(x)-log(y))", (5, 80), (5, 80)),
    ("(exp(x)-exp(y))/(x-y)", (-1, 1), (-1, 1)),
    *((f"({f}(x)-{f}(y))/(x-y)", (-1, 1), (-1, 1)) for f in ("sin", "cos", "tan", "tanh")),
    ("(exp(x*y)-1)/x", (-1, 1), (-1, 1)),
    ("x*log(x/y)", (0, 1), (1, 2)),
    ("sin(x)*sin(y)/(x*y)", (-3, 3), (-3, 3)),
    ("sin(3*sqrt(x^2+y^2))/sqrt(x^2+y^2)", (-3, 3), (-3, 3)),
]


@pytest.mark.parametrize(("text", "sides"), [(text, sides) for text, *sides in LIMITS])
def test_the_graph_has_the_value_or_the_limit_of_the_text(text, sides):
    names, rng = "xy"[: len(sides)], random.Random(0)
    target, exact = (
        make_target(text, dict(zip(names, sides, strict=True))),
        function_of(text, names),
    )
    formula, (root,) = target.formula, target.formula.outputs
    reach = proven_ranges(formula, target.box)[root]
    assert "continuous extension" in target.notes[0]
    for point in product(*(probes(rng, *side, 6 // len(sides) ** 2) for side in sides)):
        # A step of 2^-400 into the box moves the value by far less than 1e-50.
        inward = [
            (1 if at < hi else -1) * mp.ldexp(k + 1, -400)
            for k, (at, (_, hi)) in enumerate(zip(point, sides, strict=True))
        ]
        with mp.workprec(2400):
            truth = exact(*(number(at) + step for at, step in zip(point, inward, strict=True)))
        found = enclose(formula, root, {axis: interval(at, at) for axis, at in enumerate(point)})
        assert number(found.radius) < 1e-25
        assert abs(number(found.middle) - truth) <= number(found.radius) + 1e-50, point
        assert number(reach.lo) - 1e-50 <= truth <= number(reach.hi) + 1e-50
        assert target(np.array(point, float)).item() == pytest.approx(float(truth), 1e-12, 1e-14)


def rest(name, order):
    centre = number(FUNCTIONS[name].centre)
    with mp.workprec(300):
        head = [
            without_dust(term * mp.factorial(k)) / mp.factorial(k)
            for k, term in enumerate(mp.taylor(ORACLE[name], centre, order))
        ]

    def exact(x):
        step = x - centre
        return (
            (ORACLE[name](x) - mp.polyval(head[-2::-1], step)) / step**order if step else head[-1]
        )

    return exact


@pytest.mark.parametrize(
    ("name", "order"),
    [
        ("sin", 1),
        ("cos", 2),
        ("exp", 1),
        ("exp", 3),
        ("log", 1),
        ("log", 2),
        ("tanh", 1),
        ("atan", 3),
    ],
)
@working_precision()
def test_the_rest_of_a_series_is_enclosed(name, order):
    record, exact = FUNCTIONS[f"{name}_rest{order}"], rest(name, order)
    rng, centre = random.Random(1), Fraction(name == "log")
    for lo, hi in [
        (-0.5, 0.25),
        (0, 2**-20),
        (2**-30, 2**-29),
        (0.25, 0.375),
        (1, 9),
        (-0.875, -0.75),
    ]:
        lo, hi = centre + Fraction(lo), centre + Fraction(hi)
        span, points = interval(lo, hi), [number(at) for at in sorted({*probes(rng, lo, hi, 3)})]
        reach, slope, terms = record.range(span), record.slope(span), record.taylor(span.ball(), 4)
        assert all(holds(reach, exact(point)) for point in points)
        assert all(
            holds(slope, (exact(a) - exact(points[0])) / (a - points[0])) for a in points[1:]
        )
        for point in (points[1], points[-1]):
            truth = [
                mp.diff(exact, point, k, h=mp.ldexp(1, -70)) / mp.factorial(k) for k in range(4)
            ]
            assert all(
                holds(Interval.around(term), value)
                for term, value in zip(terms, truth, strict=True)
            )


@working_precision()
def test_xlogx_is_enclosed_from_zero():
    record = FUNCTIONS["xlogx"]
    assert holds(record.range(interval(0, 1)), -1 / mp.e)
    assert record.range(interval(0, 1)).hi == 0
    assert record.taylor(interval(0, 1).ball(), 2) is None
    terms = record.taylor(interval(0.25, 0.5).ball(), 4)
    for point in map(number, (0.25, 0.375, 0.5)):
        truth = [point * mp.log(point), mp.log(point) + 1, 1 / (2 * point), -1 / (6 * point**2)]
        assert all(
            holds(Interval.around(term), value) for term, value in zip(terms, truth, strict=True)
        )


@pytest.mark.parametrize(
    ("text", "box", "words"),
    [
        ("sin(x)/x^2", "-1:1", "has a pole"),
        ("(exp(x)-1.001)/x", "-1:1", "has a pole"),
        ("1/x-1/sin(2*x)", "-1:1", "has a pole"),
        ("log(x)/x", "0:1", "at x = 0"),
        ("sqrt(x^2)/x", "-1:1", "divides by zero at x = 0, and no limit"),
        ("(x^4-4)/(x^2-2)", "1:2", "divides by zero at x = 1.41421, and no limit"),
        ("sin(x)/(x*(x-2))", "-1:5", r"^sin.* has a pole .* at x = 2"),
        ("x*log(x)", "-1:1", "undefined at x = -1"),
        ("x*log(x)/log(x)", "-1:2", "undefined"),
        ("sin(x)/sqrt(x)", "-1:1", "undefined at x = -1"),
        ("(log(x)-log(y))/(x-y)", "-2:-1", "undefined"),
        ("sqrt(sin(x))", "0:pi+1e-12", "undefined"),
        ("atan2(y, x)", "-1:1", "cut"),
    ],
)
def test_a_fault_that_has_no_limit_is_still_refused(text, box, words):
    with pytest.raises(InputError, match=words):
        target = make_target(text, {"x": box, "y": box})
        proven_ranges(target.formula, target.box)


def test_a_formula_that_needs_no_limit_keeps_its_graph():
    for text in ("sin(x)/x", "sin(x^2-x+1)/(x^2-x+1)"):
        boxed, free = make_target(text, {"x": "0.125:3"}), make_target(text, dist={"x": "normal()"})
        assert (boxed.formula, boxed.notes) == (free.formula, ())


@pytest.mark.parametrize(
    ("text", "box"),
    [
        ("sqrt(sin(x))", "0:pi"),
        ("asin(x/pi)", "-pi:pi"),
        ("sqrt(sin(pi*x))", "0:1"),
        ("sqrt(2-x^2)", "0:sqrt(2)"),
    ],
)
def test_a_domain_may_end_at_an_irrational_end_of_the_box(text, box):
    target = make_target(text, {"x": box})
    reach = proven_ranges(target.formula, target.box)[target.formula.outputs[0]]
    ends = (function_of(text, "x")(number(end)) for end in target.box.inner[0])
    assert all(holds(reach, mp.re(end)) for end in ends)
    assert "edge of its domain" in target.notes[0]
