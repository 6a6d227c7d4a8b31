"""The checker accepts no altered file whose claim is false."""

import copy
import random
import re
from dataclasses import replace
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from build_oracle import hard_points

import depthwidth
from depthwidth import CheckFailed, InputError
from depthwidth.core.printing import rounded_down, rounded_up
from depthwidth.network import Layer
from depthwidth.target import make_target
from depthwidth.target.formula.stored import graph_to_json

BOX = {"x": (-1, 1), "y": (-1, 1)}
SIDES = list(BOX.values())
KINDS = {
    "spline": ("x*y + sin(x)", {}),
    "shallow": ("x*y + sin(x)", {"max_depth": 2}),
    "fold": ("cos(6*x) + max(x, y)", {}),
    "norm": ("sqrt(2*x^2 + y^2 + 0.1)", {}),
    "bits": ("x*y + exp(x)", {"method": "bits"}),
    "solver": ("x*y + sin(x)", {"prefer": "solver", "dtype": "float32"}),
}
TRUTHS = {
    "sqrt(2*x^2 + y^2 + 0.1)": lambda x, y: np.sqrt(2 * x**2 + y**2 + 0.1),
    "x*y + sin(x)": lambda x, y: x * y + np.sin(x),
    "cos(6*x) + max(x, y)": lambda x, y: np.cos(6 * x) + np.maximum(x, y),
    "x*y + exp(x)": lambda x, y: x * y + np.exp(x),
}


@cache
def original(kind="spline"):
    text, options = KINDS[kind]
    return depthwidth.build(text, BOX, 1e-2, **options)


def observed_error(network, kind):
    points = hard_points(original(kind), SIDES, 1500).astype(float)
    return np.abs(network(points)[:, 0] - TRUTHS[KINDS[kind][0]](*points.T)).max()


def with_weight(network, number, row, column, change):
    """A column past the last is the bias."""
    layer = network.layers[number]
    table = np.column_stack([layer.weights, layer.bias])
    table[row, column] += change
    layers = list(network.layers)
    layers[number] = Layer(table[:, :-1], table[:, -1])
    return replace(network, layers=tuple(layers))


def with_claim(network, edit):
    certificate = copy.deepcopy(network.certificate)
    edit(certificate)
    return replace(network, certificate=certificate)


def restate(claim, text):
    """Another formula, with a graph that agrees with it."""
    target = make_target(text, BOX)
    claim.update(target=target.to_json(), graph=graph_to_json(target.formula))


def unclaimed(network):
    outputs = [{"name": "f", "bound": 1e30, "relative_bound": 0}]
    return with_claim(network, lambda c: c.update(bound=1e30, real_bound=1e30, outputs=outputs))


@pytest.mark.parametrize("kind", KINDS)
def test_an_altered_weight_is_refused_or_paid_for(kind):
    rng, network, refused = random.Random(0), original(kind), 0
    for _ in range(40):
        number = rng.randrange(network.depth)
        rows, columns = network.layers[number].weights.shape
        change = rng.choice([-1, 1]) * 10 ** rng.uniform(-4, 0)
        altered = with_weight(network, number, rng.randrange(rows), rng.randint(0, columns), change)
        error = observed_error(altered, kind)
        if error > network.bound:
            refused += 1
            with pytest.raises(CheckFailed, match=r"layer \d+, neuron \d+|output 0"):
                depthwidth.check(altered)
        try:
            assert error <= depthwidth.check(unclaimed(altered)).bound
        except CheckFailed:
            continue
    assert refused >= 5


def leaves(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from leaves(value[key], (*path, key))


@pytest.mark.parametrize("kind", KINDS)
def test_no_altered_hint_proves_too_much_or_crashes(kind):
    rng, network = random.Random(1), unclaimed(original(kind))
    paths, error = list(leaves(network.certificate["proof"])), observed_error(network, kind)
    for *parents, last in rng.sample(paths, 60):

        def edit(claim, parents=parents, last=last):
            holder = claim["proof"]
            for key in parents:
                holder = holder[key]
            old = holder[last]
            nearby = [old + 1, old - 1, -old, old / 2] if type(old) in (int, float) else []
            holder[last] = rng.choice(
                [*nearby, *nearby, 0, None, [], {}, "bits", 1e308, 10**400, True]
            )

        try:
            assert error <= depthwidth.check(with_claim(network, edit)).bound
        except CheckFailed:
            continue


@pytest.mark.parametrize(
    ("edit", "where"),
    [
        (lambda c: c["target"].update(formulas=["x*y + cos(x)"]), r"cos\(x\)"),
        (lambda c: c["target"].update(formulas=["x*y + sin(y)"]), r"sin\(y\)"),
        (lambda c: c["target"].update(formulas=["x*y - sin(x)"]), "output 0"),
        (lambda c: c["target"].update(formulas=["x*y + sin(x) + 0.02"]), "output 0"),
        (lambda c: restate(c, "x*y + cos(x)"), r"cos\(x\)"),
        (lambda c: restate(c, "x*y + sin(y)"), r"sin\(y\)"),
        (lambda c: restate(c, "x*y + sin(x) + 0.02"), "output 0.*bias"),
        (lambda c: restate(c, "x*y + sin(x) + 0*log(x)"), r"log\(x\)"),
        (lambda c: restate(c, "x + y"), "mistakes"),
        (lambda c: c["target"].update(formulas=["x*y + sin(x) + 0*log(x)"]), r"log\(x\)"),
        (lambda c: c["target"].update(formulas=["x + y"]), "formula differs"),
        (lambda c: c["target"].update(formulas=["x*y + sin(x)", "x"]), "outputs"),
        (lambda c: c["target"]["inputs"][0].update(box="-1:1.5"), r"layer \d+, neuron \d+|sin"),
        (lambda c: c["target"]["inputs"].reverse(), "inputs"),
        (lambda c: c.update(bound=c["bound"] / 2), "stored bound"),
        (lambda c: c.update(real_bound=c["real_bound"] / 2), "stored real_bound"),
        (lambda c: c["proof"]["steps"].pop(0), "No step"),
    ],
)
def test_an_altered_claim_exits_with_1_and_says_where(cli, edit, where):
    with_claim(original(), edit).save("net.onnx")
    outcome = cli("check", "net.onnx", "--json")
    assert outcome.status == 1 and outcome.json["valid"] is False
    assert re.search(where, outcome.err)


def test_a_neuron_that_no_block_accounts_for_is_refused():
    network = original("shallow")
    first, last = network.layers
    layers = (
        Layer(np.vstack([first.weights, [1.0, 0.0]]), np.append(first.bias, 0.0)),
        Layer(np.column_stack([last.weights, [0.0]]), last.bias),
    )
    grown = with_claim(replace(network, layers=layers), lambda c: c["proof"]["limits"].append(0))
    with pytest.raises(CheckFailed, match="No block accounts"):
        depthwidth.check(grown)


def test_hinge_limits_are_proven_not_trusted():
    def shrink(claim):
        claim["proof"]["limits"] = [limit and limit / 2 for limit in claim["proof"]["limits"]]

    with pytest.raises(CheckFailed, match="limit"):
        depthwidth.check(with_claim(unclaimed(original()), shrink))


def test_float64_weights_cast_to_float32_lose_the_bound():
    network = depthwidth.build("x*y", BOX, 1e-9)
    layers = [Layer(one.weights.astype("f4"), one.bias.astype("f4")) for one in network.layers]
    with pytest.raises(CheckFailed):
        depthwidth.check(replace(network, layers=tuple(layers)))


def test_another_activation_is_refused():
    with pytest.raises(CheckFailed, match="tanh"):
        depthwidth.check(replace(original(), activation="tanh"))


def test_a_newer_format_and_a_truncated_file_exit_with_2(cli):
    with_claim(original(), lambda claim: claim.update(format=3, version=3)).save("newer.onnx")
    outcome = cli("check", "newer.onnx")
    assert outcome.status == 2 and "version 3" in outcome.err
    original().save("net.onnx")
    Path("net.onnx").write_bytes(Path("net.onnx").read_bytes()[:-200])
    with pytest.raises(InputError, match="truncated"):
        depthwidth.check("net.onnx")


def test_the_verdict_shows_the_whole_claim(cli):
    """A smaller box or another constant may make a true claim, but not the one that was built."""
    constants = {"a": 2, "b": [1, 2, 3]}
    network = depthwidth.build("a*x +\r sum(b)*y", BOX, 1e-9, const=constants)
    with_claim(network, lambda c: c["target"]["inputs"][0].update(box="0:0.5")).save("net.onnx")
    claim = "a*x + sum(b)*y, with x in 0:0.5, y in -1:1, a = 2, b as stored (3 numbers)."
    assert claim in cli("check", "net.onnx").out
    assert cli("check", "net.onnx", "--json").json["target"]["constants"]["a"] == "2"


@pytest.mark.parametrize("value", [5e-324, 1e-323, 3.3e-321, 1e-5, 0.1, 999.9, 0.0])
def test_a_printed_figure_is_never_stronger_than_the_proven_one(value):
    assert Fraction(rounded_down(value)) <= Fraction(value) <= Fraction(rounded_up(value))
