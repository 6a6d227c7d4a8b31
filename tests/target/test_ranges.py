import random
from itertools import product

import pytest
from exact_values import function_of, holds, mp, number, probes, random_formula

from depthwidth.core.errors import InputError
from depthwidth.target import make_target
from depthwidth.target.formula.poles import proven_ranges
from depthwidth.target.formula.ranges import Ranges

SQUARE = {"x": "-1:1", "y": "-1:1"}


def output_range(text, box):
    target = make_target(text, box)
    return proven_ranges(target.formula, target.box)[target.formula.outputs[0]]


@pytest.mark.parametrize("seed", range(24))
def test_ranges_hold_at_corners_and_dyadic_points(seed):
    rng = random.Random(seed)
    text = random_formula(rng)
    box = {name: (lo := rng.randrange(-8, 4) / 4, lo + rng.choice([0.5, 1, 3])) for name in "xy"}
    found, exact = output_range(text, box), function_of(text)
    for point in product(*(probes(rng, *box[name], 4) for name in "xy")):
        assert holds(found, exact(*map(number, point))), text


@pytest.mark.parametrize(
    ("text", "box", "least", "greatest"),
    [
        ("1/(1+x^2)", {"x": "-5:5"}, "1/26", "1"),
        ("log(x^2-x+1)", {"x": "-1000:1000"}, "log(0.75)", "log(1001001)"),
        ("log(1+x*(x-1))", {"x": "-100:100"}, "log(0.75)", "log(10101)"),
        ("exp(-10*(x^2-x+1))", {"x": "-20:20"}, "exp(-4210)", "exp(-7.5)"),
        ("x^2-2000001*x", {"x": "1e6:1000001"}, "-1000001000000.25", "-1000001000000"),
        ("16*x^5-20*x^3+5*x", {"x": "-1:1"}, "-1", "1"),
        ("x*y+sin(x)", SQUARE, "-1-sin(1)", "1+sin(1)"),
        ("1/(x^2-x*y+y^2+0.25)", {"x": "-1:2", "y": "-1:1"}, "4/29", "4"),
        ("sqrt(x-x^2)+x", {"x": "0:1"}, "0", "(1+sqrt(2))/2"),
        ("tan(6*x-6*x^2)", {"x": "0:1"}, "0", "tan(1.5)"),
        ("sum(sin(x))", {"x[1000]": "-1:1"}, "-1000*sin(1)", "1000*sin(1)"),
        ("sum(x^2-x)", {"x[200]": "0:1"}, "-50", "0"),
        ("sin(sum(x))*cos(sum(x))", {"x[100]": "0:0.02"}, "sin(4)/2", "0.5"),
    ],
)
def test_ranges_are_tight(text, box, least, greatest):
    found = output_range(text, box)
    lo, hi = function_of(least, "")(), function_of(greatest, "")()
    assert holds(found, lo)
    assert holds(found, hi)
    assert number(found.hi - found.lo) <= (hi - lo) * mp.mpf("1.001")


@pytest.mark.parametrize(
    ("text", "box"),
    [
        ("sqrt(x^2+y^2)", {"x": "-1:2", "y": "-1:1"}),
        ("sqrt(1-x^2)", {"x": "-1:1"}),
        ("sqrt(x*(1-x))", {"x": "0:1"}),
        ("sqrt(x^2-2*x+1)", {"x": "0:2"}),
        ("sqrt(1-cos(x))", {"x": "-1:2"}),
    ],
)
def test_a_root_may_touch_zero(text, box):
    assert output_range(text, box).lo == 0


def test_the_order_of_questions_does_not_matter():
    target = make_target(["log(x^2-x+1)*sin(x*y+x)", "1/(2+y*cos(y))+(x^2-x+1)"], SQUARE)
    nodes = range(len(target.formula.nodes))
    forward, backward = (Ranges(target.formula, target.box) for _ in range(2))
    assert [forward[node] for node in nodes] == [backward[node] for node in nodes[::-1]][::-1]


@pytest.mark.parametrize(
    ("text", "box", "message"),
    [
        ("1+tan(x)", "0:2", r"tan\(x\) has a pole"),
        (
            "1+log(x)",
            "0:1",
            r"log\(x\) is undefined at x = 0\. Choose a box on which x stays above",
        ),
        ("x+0*log(x)", "-1:1", r"log\(x\) is undefined"),
        ("x+log(0)", "0:1", r"log\(0\) is undefined"),
        ("sqrt(1-x^2)", "0:2", r"is undefined at x = 2, where 1-x\^2 is -3"),
        ("1/(x^2-2)", "0:2", r"has a pole inside the box, where x\^2-2 crosses zero"),
        ("1/(x^2-0.6*x+0.09)", "0:1", r"has a pole .* at x = 0\.3"),
        ("exp(exp(x))", "0:10", r"exp\(exp\(x\)\) overflows at x = 10\..*Shrink the box"),
        ("tan(x)", "0:pi/2", r"tan\(x\) may have a pole"),
        ("sqrt(sin(pi*x)*(1+x)-sin(pi*x))", "0:1", r"may be undefined.*write relu\("),
        ("asin(x)", "0:2", r"asin\(x\) is undefined at x = 2\. .* x stays between -1 and 1"),
        ("acosh(x)", "0:2", r"undefined at x = 0\. .* x stays at least 1"),
        ("atanh(x)", "0:1", r"undefined at x = 1\. .* x stays strictly between -1 and 1"),
        ("1/(floor(1000*x)-0.5)", "0:1", "may have a pole"),
    ],
)
def test_faults_are_named_and_doubts_say_may(text, box, message):
    with pytest.raises(InputError, match=message):
        output_range(text, {"x": box})
