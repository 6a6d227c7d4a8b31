"""The lemmas for quotients, roots, conics and odd curves never prove less than the true error."""

import copy
import itertools
import random
from dataclasses import replace
from functools import cache

import mpmath as mp
import numpy as np
import pytest
from build_oracle import hard_points, run_exactly, worst_error
from handmade_proofs import bank, certified, curve, line

import depthwidth
from depthwidth import CheckFailed, check
from depthwidth.checker.uniform.fans import Ratio, largest_move
from depthwidth.checker.uniform.lines import pieces_of
from depthwidth.checker.uniform.residual import Difference, largest_residual
from depthwidth.checker.uniform.signals import Error, Signal
from depthwidth.checker.uniform.work import Work
from depthwidth.core.affine import Form
from depthwidth.core.rigor import Interval, Rational, rational
from depthwidth.network import Layer
from depthwidth.target import make_target

# The formula, its sides, eps, what the proof must contain, and the function for NumPy or mpmath.
CASES = {
    "quotient": ("x/y", [(-1, 1), (1, 2)], 1e-3, "quotient", lambda m, x, y: x / y),
    "negative": (
        "x*z/y",
        [(0, 1), (-3, -1), (1, 2)],
        1e-3,
        "quotient",
        lambda m, x, y, z: x * z / y,
    ),
    "square": ("x^2/y", [(-1, 2), (1, 3)], 1e-3, "quotient", lambda m, x, y: x * x / y),
    "root": ("sqrt(x)", [(0, 1)], 1e-4, "root", lambda m, x: m.sqrt(x)),
    "mean": ("sqrt(3*x*y)", [(0.5, 4), (1, 9)], 1e-3, "root", lambda m, x, y: m.sqrt(3 * x * y)),
    "conic": ("exp(x)", [(0, 1)], 1e-5, "conic", lambda m, x: m.exp(x)),
    "two terms": ("x*exp(x)", [(-4, 0)], 1e-5, "conic", lambda m, x: x * m.exp(x)),
    "odd": ("tanh(x)", [(-3, 2)], 1e-4, "odd", lambda m, x: m.tanh(x)),
}


def box_of(sides):
    return dict(zip("xyz", sides, strict=False))


def kinds(hint):
    if isinstance(hint, dict):
        return {hint.get("kind"), hint.get("rule")}.union(*map(kinds, hint.values()))
    return set().union(*map(kinds, hint)) if isinstance(hint, list) else set()


def proof_of(network):
    return copy.deepcopy(network.certificate)["proof"]


@cache
def built(name):
    text, sides, eps, kind, _ = CASES[name]
    network = depthwidth.build(text, box_of(sides), eps)
    assert kind in kinds(proof_of(network))
    return network


def restated(name, layers, proof, text=None, sides=None):
    """These layers with this proof, claiming next to nothing."""
    text, sides = text or CASES[name][0], sides or CASES[name][1]
    pairs = [(layer.weights, layer.bias) for layer in layers]
    return certified(text, box_of(sides), pairs, proof["steps"], proof["banks"], proof["limits"])


def seen_error(name, network, sides=None):
    points = hard_points(built(name), sides or CASES[name][1], 1000)
    return np.abs(network(points)[:, 0] - CASES[name][4](np, *points.T)).max()


@pytest.mark.parametrize("name", CASES)
def test_the_bound_holds_and_is_near_the_true_error(name):
    _, sides, eps, _, function = CASES[name]
    worst = worst_error(built(name), lambda point: function(mp, *point), sides)
    assert worst <= built(name).bound <= min(eps, 2 * worst)


@pytest.mark.parametrize(
    ("text", "sides", "eps", "dtype", "kind", "function"),
    [
        ("sqrt(x)", [(0, 1)], 1e-11, "float64", "root", mp.sqrt),
        ("sqrt(x*y)", [(1, 4), (1, 2)], 3e-4, "float32", "root", lambda x, y: mp.sqrt(x * y)),
        ("1/x", [(1, 10)], 1e-11, "float64", "conic", lambda x: 1 / x),
        ("log(x)", [(1, 3)], 3e-5, "float32", "conic", mp.log),
        ("x*abs(x)", [(-1, 2)], 1e-10, "float64", "odd", lambda x: x * abs(x)),
        ("x/y", [(-1, 1), (1, 2)], 1e-12, "float64", "quotient", lambda x, y: x / y),
    ],
)
def test_the_bound_holds_where_rounding_matters(text, sides, eps, dtype, kind, function):
    network = depthwidth.build(text, box_of(sides), eps, dtype=dtype)
    assert kind in kinds(proof_of(network))
    assert worst_error(network, lambda point: function(*point), sides) <= network.bound <= eps
    with mp.workdps(60):
        for share in (0, 1, *(2.0**-power for power in range(1, 100, 7))):
            point = [lo + share * (hi - lo) for lo, hi in sides]
            value = run_exactly(network, point)[0]
            error = abs(mp.mpf(value.numerator) / value.denominator - function(*map(mp.mpf, point)))
            assert error <= network.certificate["real_bound"]


@pytest.mark.parametrize(
    ("name", "node"), [(name, node) for name in CASES for node in range(len(CASES[name][1]))]
)
def test_the_error_of_each_operand_is_paid_for(name, node):
    """The network reads one input 1/64 too high, and its proof says so."""
    network, sides, by = built(name), list(CASES[name][1]), 1 / 64
    sides[node] = sides[node][0] + 2 * by, sides[node][1] - 2 * by
    first, proof = network.layers[0], proof_of(network)
    layers = [Layer(first.weights, first.bias + by * first.weights[:, node]), *network.layers[1:]]
    proof["steps"].insert(0, curve(bank(len(proof["banks"]), line(by, 1)), node, node))
    proof["banks"].append([])
    moved = restated(name, layers, proof, sides=sides)
    error = seen_error(name, moved, sides)
    assert error <= check(moved).real_bound <= 1.6 * error


@pytest.mark.parametrize("name", CASES)
def test_an_altered_weight_is_refused_or_paid_for(name):
    rng, network, paid = random.Random(0), built(name), 0
    for _ in range(12):
        number = rng.randrange(network.depth)
        table = np.column_stack([network.layers[number].weights, network.layers[number].bias])
        table[tuple(map(rng.randrange, table.shape))] += rng.choice([-1, 1]) * 10 ** rng.uniform(
            -5, -2
        )
        layers = list(network.layers)
        layers[number] = Layer(table[:, :-1], table[:, -1])
        error = seen_error(name, replace(network, layers=tuple(layers)))
        try:
            assert error <= check(restated(name, layers, proof_of(network))).bound
            paid += 1
        except CheckFailed:
            continue
    assert paid >= 3


def places(hint):
    if isinstance(hint, dict | list):
        for key in hint if isinstance(hint, dict) else range(len(hint)):
            yield hint, key
            yield from places(hint[key])


@pytest.mark.parametrize("name", CASES)
def test_no_altered_hint_proves_too_much_or_crashes(name):
    rng, network = random.Random(1), built(name)
    error = seen_error(name, network)
    for _ in range(25):
        proof = proof_of(network)
        holder, key = rng.choice(
            [*places([step["block"] for step in proof["steps"] if "block" in step])]
        )
        old = holder[key]
        nearby = [old + 1, old - 1, -old, old / 2, old * 1.001] if type(old) in (int, float) else []
        holder[key] = rng.choice([*nearby, *nearby, 0, None, [], {}, "bank", 1e308, 5e-324, True])
        try:
            assert error <= check(restated(name, network.layers, proof)).bound
        except CheckFailed:
            continue


@pytest.mark.parametrize(
    ("name", "text", "rule"),
    [
        ("quotient", "x/y^2", "quotient"),
        ("quotient", "x*sqrt(y)", "quotient"),
        ("square", "x^3/y", "quotient"),
        ("mean", "(3*x*y)^1.5", "root"),
        ("mean", "sqrt(3*x*y + 1)", "root"),
    ],
)
def test_another_formula_is_not_taken_for_a_quotient_or_a_root(name, text, rule):
    with pytest.raises(CheckFailed, match=f"for a {rule}"):
        check(restated(name, built(name).layers, proof_of(built(name)), text))


def test_a_root_heeds_the_weight_under_it():
    with pytest.raises(CheckFailed, match="layer 1, neuron 0"):
        check(restated("mean", built("mean").layers, proof_of(built("mean")), "sqrt(3.1*x*y)"))


def test_a_product_is_not_taken_for_a_square_over_a_divisor():
    step = {"rule": "quotient", "node": -1, "factors": [0], "divisor": 1}
    steps = [{**step, "block": bank(0, line())}]
    with pytest.raises(CheckFailed, match="not a square"):
        check(certified("x/y", {"x": (0, 1), "y": (1, 2)}, [([[0, 0]], [0])], steps, [[]]))


def test_a_conic_needs_a_positive_denominator():
    part = {"weight": 1, "line": line(1), "other": line(-0.5, 1), "block": bank(0, line())}
    steps = [curve({**bank(0, line(), parts=[part]), "kind": "conic"})]
    with pytest.raises(CheckFailed, match="denominator"):
        check(certified("exp(x)", {"x": (0, 1)}, [([[0]], [0])], steps, [[]]))


def test_a_root_pays_for_a_level_that_changes_the_product():
    """(x, 1) becomes (4x, 1), whose mean is then taken."""
    first = {**bank(0, line(0, 4)), "other": line(1)}
    block = {"levels": [first, bank(0, line(1, 0.25))]}
    steps = [{"rule": "root", "node": -1, "factors": [0], "block": block}]
    network = certified("sqrt(x)", {"x": (1, 1.125)}, [([[1]], [1])], steps)
    assert run_exactly(network, [1])[0] - 1 <= check(network).real_bound <= 3.5


def test_a_reflection_pays_where_its_gap_changes_sign():
    """y = 3t + 2.5 is mostly positive, and 2t = y − t − 2.5. At −1, |y| is 1 more than y."""
    part = {"weight": 1, "line": line(0, 1), "other": line(-2.5, -1)}
    part["block"] = {"half": bank(0, line(0, 2)), "bank": 1}
    # The residual is zero, so without an expected error its search would spend all its work.
    steps = [curve({**bank(0, line(-2.5, -1), parts=[part]), "kind": "odd"}, error=1)]
    layers = [([[3], [1]], [2.5, 2]), ([[2, -4]], [3])]
    network = certified("2*x", {"x": (-1, 1)}, layers, steps, [[], [1]], [9, None])
    assert run_exactly(network, [-1])[0] + 2 == 1 <= check(network).real_bound <= 1.01


def test_a_reflection_pays_where_its_tilt_is_too_weak():
    """For f = 2t and C = −t, |f(|t|) − C| − |t| is 0 left of zero, and not f."""
    both = {"knots": [0, 0], "sides": [-1, 1]}
    half = bank(1, line(0, 2))
    part = {"weight": 1, "line": line(0, 0, [1, 1]), "other": line(0, 0, [1, -1])}
    part["block"] = {"half": half, "bank": 2}
    steps = [curve({**bank(0, line(0, 0, [-1, -1]), parts=[part]), **both, "kind": "odd"})]
    layers = [([[-1], [1]], [0, 0]), ([[1, 3], [2, 4]], [0, 1]), ([[2, -1]], [1])]
    network = certified("2*x", {"x": (-1, 1)}, layers, steps, [[1, 2], [], [3]], [2, 2, 9, None])
    error = max(abs(run_exactly(network, [x])[0] - 2 * x) for x in (-1, 0, 1))
    assert 2 <= error <= check(network).real_bound <= 1.01 * error


@pytest.mark.parametrize(("least", "steepest"), [(Rational(1, 2), 1), (Rational(1, 64), 3)])
def test_a_fan_is_steeper_where_its_computed_denominator_may_be_negative(least, steepest):
    knots, weights = [Rational(-1), Rational(1)], [Rational(-2), Rational(2)]
    pieces = pieces_of(Rational(0), Rational(1), weights, [(knot, 1) for knot in knots])

    def value(p, q):
        return p + sum(w * max(p - k * q, 0) for w, k in zip(weights, knots, strict=True))

    errors = Rational(1, 4), Rational(1, 4)
    signals = (Signal(Form(), Error.both(error)) for error in errors)
    ratio = Ratio(*signals, Interval(Rational(-99), Rational(99)), Interval(least, Rational(1)))
    steps = [Rational(k, 8) for k in range(-8, 9)]
    worst = max(
        abs(value(p + dp * errors[0], least + dq * errors[1]) - value(p, least))
        for p, dp, dq in itertools.product(steps, steps, (-1, 1))
    )
    bound = largest_move(pieces, knots, ratio).real
    assert worst <= bound and bound >= steepest * errors[0]
    assert bound <= 2 * worst


@pytest.mark.parametrize("least", [Rational(1, 2), Rational(1, 30), Rational(1, 1000)])
def test_the_series_of_a_quotient_keeps_its_tail(least):
    """1/(least + t) against zero on [0, 1], on one cell that is never split."""
    formula, zero, one = make_target("x", {"x": (0, 1)}).formula, Rational(0), Rational(1)
    piece = Difference(
        Interval(zero, one), (zero, one, zero), quotients=((one, one, zero, least, one),)
    )
    found = largest_residual(formula, (piece,), 1e300, 1e300, Work(built("conic"), formula))
    assert not found.splits and 1 / least <= rational(found.bound) <= 2 / least
