"""Relative bounds and exact points hold against mpmath, and no altered file proves too much."""

import copy
import itertools
import random
from dataclasses import replace
from functools import cache

import mpmath as mp
import numpy as np
import pytest
from build_oracle import hard_points, random_formula, run_exactly, run_saved

import depthwidth
from depthwidth import CheckFailed
from depthwidth.checker import restated
from depthwidth.network import Layer

CASES = {
    "curve": ("exp(x)", [(-4, 4)], {"rtol": 0.001}, mp.exp),
    "shallow": ("sin(x)", [(-1, 4)], {"eps": 1e-4, "rtol": 0.05, "max_depth": 2}, mp.sin),
    "product": (
        "exp(x)*y",
        [(-6, 2), (0, 2)],
        {"eps": 1e-6, "rtol": 0.02},
        lambda x, y: mp.exp(x) * y,
    ),
    "root": ("sqrt(x*y + x)", [(0.01, 9), (1, 9)], {"rtol": 0.02}, lambda x, y: mp.sqrt(x * y + x)),
    "maximum": (
        "max(exp(x), y^3) + exp(y)/99",
        [(-5, 2), (-1, 2)],
        {"rtol": 0.05},
        lambda x, y: max(mp.exp(x), y**3) + mp.exp(y) / 99,
    ),
    "outlet": ("3*exp(x)", [(-30, 20)], {"rtol": 0.1, "dtype": "float32"}, lambda x: 3 * mp.exp(x)),
    "valley": (
        "cosh(x*y)",
        [(-20, 15), (1, 2)],
        {"rtol": 0.1},
        lambda x, y: mp.cosh(x * y),
    ),
    "exact": ("exp(x)", [(-4, 4)], {"rtol": 0.001, "exact_at": "x=3"}, mp.exp),
}


@cache
def built(case):
    text, sides, options, _ = CASES[case]
    return depthwidth.build(text, dict(zip("xy", sides, strict=False)), **options)


def truths(network, sides, function, count=100):
    """Hard points, and points that close in on every corner and on zero, with their values."""
    lo, hi = np.array(sides, dtype=float).T
    shares = 2.0 ** -np.random.default_rng(1).uniform(0, 30, (count, len(lo)))
    centres = itertools.cycle([*itertools.product(*sides), np.clip(0, lo, hi)])
    near = [
        at + (lo + hi - 2 * np.array(at)) / 2 * s for at, s in zip(centres, shares, strict=False)
    ]
    points = np.vstack([hard_points(network, sides, count), near]).astype(network.dtype)
    points = points[((points > lo) & (points < hi) | (points == np.round(points))).all(axis=1)]
    with mp.workdps(50):
        return points, [function(*map(mp.mpf, point.tolist())) for point in points]


@cache
def known(case):
    return truths(built(case), CASES[case][1], CASES[case][3])


def assert_holds(computed, values, figures):
    (claim,) = figures["outputs"]
    with mp.workdps(50):
        for found, value in zip(computed[:, 0].tolist(), values, strict=True):
            allowed = claim["bound"] + claim["relative_bound"] * abs(value)
            assert abs(found - value) <= min(allowed, figures["bound"])


@pytest.mark.parametrize("case", CASES)
def test_each_rule_holds_and_is_nearly_reached(case):
    network, (points, values) = built(case), known(case)
    verdict, options = depthwidth.check(network), CASES[case][2]
    (stored,) = network.certificate["outputs"]
    assert stored["bound"] <= options.get("eps", 0) and stored["relative_bound"] <= options["rtol"]
    assert any({"floor", "outlet"} & {*step} for step in network.certificate.proof["steps"])
    assert_holds(run_saved(network, points), values, verdict.figures)
    values = np.array(values, dtype=float)
    allowed = stored["bound"] + stored["relative_bound"] * np.abs(values)
    assert (np.abs(network(points)[:, 0] - values) / allowed).max() > 0.3


@pytest.mark.parametrize("seed", range(3))
def test_random_formulas_keep_a_relative_bound(seed):
    rng = random.Random(seed)
    (one, first), (other, second) = (random_formula(rng, ["x", "y"], 1 + at) for at in range(2))
    sides = [(-2, 2), (-1, 3)]
    box = dict(zip("xy", sides, strict=True))
    network = depthwidth.build(f"exp(3*sin({one}))*({other})", box, 1e-4, rtol=0.05)
    points, values = truths(
        network, sides, lambda *at: mp.exp(3 * mp.sin(first(at))) * second(at), 60
    )
    assert_holds(run_saved(network, points), values, depthwidth.check(network).figures)


def assert_refused_or_true(case, network):
    """Whatever the checker derives for an altered network must hold for it."""
    try:
        figures = restated(network)[0]
    except CheckFailed:
        return
    points, values = known(case)
    assert_holds(network(points), values, figures)


@pytest.mark.parametrize("case", CASES)
def test_an_altered_weight_is_refused_or_paid_for(case):
    rng, network = random.Random(0), built(case)
    for _ in range(6):
        number = rng.randrange(network.depth)
        table = np.column_stack([network.layers[number].weights, network.layers[number].bias])
        rows, columns = np.nonzero(table)
        at = rng.randrange(len(rows))
        table[rows[at], columns[at]] *= 1 + rng.choice([-1, 1]) * 10 ** rng.uniform(-9, -2)
        layers = [*network.layers]
        layers[number] = Layer(table[:, :-1], table[:, -1])
        assert_refused_or_true(case, replace(network, layers=tuple(layers)))


@pytest.mark.parametrize("case", ["outlet", "root", "maximum"])
def test_no_altered_floor_or_share_proves_too_much(case):
    rng, network = random.Random(1), built(case)
    for _ in range(8):
        claim = copy.deepcopy(network.certificate)
        step, key = rng.choice(claim["proof"]["steps"]), rng.choice(["floor", "share", "outlet"])
        step[key] = rng.choice([0, 0, 1e-300, 1e-3, -1, 1e3, 1e308, None, "1"])
        assert_refused_or_true(case, replace(network, certificate=claim))


@pytest.mark.parametrize(
    ("case", "edit", "message"),
    [
        ("curve", lambda c: c["outputs"][0].update(relative_bound=0.0004), "relative_bound"),
        ("curve", lambda c: c["outputs"][0].update(relative_bound=0), "stored bound"),
        ("curve", lambda c: c["outputs"][0].update(relative_bound=-1), "malformed"),
        ("curve", lambda c: c["outputs"][0].update(name="g"), "named"),
        ("curve", lambda c: c["outputs"].clear(), "malformed"),
        ("curve", lambda c: c.update(bound=c["outputs"][0]["relative_bound"]), "stored bound"),
        ("curve", lambda c: c["proof"]["steps"][0].pop("floor"), "relative_bound"),
        ("curve", lambda c: c["proof"].update(stretches=[0.01]), "stored"),
        ("curve", lambda c: c.update(exact_at={"point": [3.3], "real_bound": 1e-9}), "exact_at"),
        ("outlet", lambda c: c["proof"]["steps"][0].pop("outlet"), "relative_bound"),
        ("product", lambda c: c["outputs"][0].update(bound=0), "none is proven"),
        ("product", lambda c: c["outputs"][0].update(bound=1e-9), "relative_bound"),
        ("exact", lambda c: c["exact_at"].update(point=[2.9]), "exact_at"),
        ("exact", lambda c: c["exact_at"].update(point=[5]), "outside the box"),
        ("exact", lambda c: c["exact_at"].update(real_bound=0), "exact_at"),
        ("exact", lambda c: c.update(exact_at=None), "malformed"),
        ("exact", lambda c: c["proof"].pop("stretches"), "stored"),
    ],
)
def test_a_stronger_claim_is_refused(case, edit, message):
    claim = copy.deepcopy(built(case).certificate)
    edit(claim)
    with pytest.raises(CheckFailed, match=message):
        depthwidth.check(replace(built(case), certificate=claim))


def test_the_error_at_the_exact_point_is_as_stated():
    network = built("exact")
    (value,), stated = run_exactly(network, [3]), depthwidth.check(network).figures["exact_at"]
    with mp.workdps(60):
        error = abs(mp.mpf(value.numerator) / value.denominator - mp.exp(3))
    assert 0.99 * stated["real_bound"] <= error <= stated["real_bound"] < 1e-13


def test_an_outlet_pays_for_terms_that_cancel():
    """Two more hinges at one knot add nothing in real arithmetic, but their sum rounds."""
    network = built("outlet")
    (first, last), claim = network.layers, copy.deepcopy(network.certificate)
    proof, block = claim["proof"], claim["proof"]["steps"][0]["block"]
    rows = [0, *range(network.width), 0]
    weights = np.array([[1e3, *last.weights[0], -1e3]], "f4")
    proof["banks"] = [[1, len(rows), *range(2, len(rows))]]
    proof["limits"] = [proof["limits"][row] for row in rows]
    if "scales" in proof:
        proof["scales"] = [proof["scales"][row] for row in rows]
    for holder, key in ((block, "knots"), (block, "sides"), (block["line"], "weights")):
        holder[key][:0] = [0, 0] if key == "weights" else holder[key][:1] * 2
    layers = Layer(first.weights[rows], first.bias[rows]), Layer(weights, last.bias)
    altered = replace(network, layers=layers, certificate=claim)
    points, values = known("outlet")
    assert np.abs(run_saved(altered, points)[:, 0] / np.array(values, float) - 1).max() > 0.5
    with pytest.raises(CheckFailed, match="relative_bound"):
        depthwidth.check(altered)


def test_a_relative_bound_survives_a_change_of_type_only_as_far_as_it_holds(tmp_path):
    result = depthwidth.convert(built("shallow"), tmp_path / "net.onnx", dtype="float32")
    assert result.certificate == "weakened"
    verdict, (points, values) = depthwidth.check(tmp_path / "net.onnx"), known("shallow")

    assert_holds(run_saved(verdict.network, points.astype("f4")), values, verdict.figures)
