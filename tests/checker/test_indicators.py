"""The checker must reject a damaged network or claim, and never crash on one."""

import dataclasses

import numpy as np
import pytest
from indicator_cases import MATRIX, OFFSET, SHAPES, changed, claiming, with_margin, with_mse

import depthwidth
from depthwidth.core.errors import CheckFailed
from depthwidth.target import make_target
from depthwidth.target.formula.stored import graph_to_json

ACTIVATIONS = ["relu", "sigmoid", "threshold"]
JUNK = [None, "1", True, -1, 1e308, 10**400, [], [None], [[1]], [-1], [1e308], [0.5] * 3000, {}]


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_change_to_any_weight_is_named(activation):
    network = with_margin("ellipsoid", activation)
    rng = np.random.default_rng(0)
    for number, layer in enumerate(network.layers):
        for _ in range(8):
            index = tuple(rng.integers(layer.weights.shape))
            damaged = changed(network, number, "weights", index, lambda w: w * (1 + 1e-12))
            with pytest.raises(CheckFailed, match=["layer 1", "layer 2", "output layer"][number]):
                depthwidth.check(damaged)


@pytest.mark.parametrize(
    ("number", "part", "index", "change", "message"),
    [
        (0, "bias", 7, lambda b: b + 1e-9, "Neuron 8 of layer 1"),
        (0, "weights", (0, 1), lambda w: 1e-200, "Neuron 1 of layer 1"),
        (0, "weights", (0, 0), lambda w: np.nan, "normal range"),
        (1, "bias", 0, lambda b: np.inf, "normal range"),
        (1, "bias", 1, lambda b: b + 1e-9, "do not make a ramp"),
        (1, "bias", slice(None), lambda b: b + 2, "prove only"),
        (1, "bias", slice(None), lambda b: b - 2, "prove only"),
        (1, "weights", slice(None), lambda w: w * 1.02, "prove only"),
        (1, "weights", slice(None), lambda w: w * 0.98, "prove only"),
        (1, "weights", slice(None), lambda w: -w, "negative weight"),
        (1, "weights", slice(None), lambda w: w * 1e300, "overflow"),
        (2, "bias", 0, lambda b: 1e-300, "output layer"),
    ],
)
def test_damage_is_rejected(number, part, index, change, message):
    with pytest.raises(CheckFailed, match=message):
        depthwidth.check(changed(with_margin("ball"), number, part, index, change))


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_moved_ramp_is_rejected_whenever_it_errs(activation):
    """The checker may also refuse a ramp that is still right, but not by much."""
    shape, network = SHAPES["ball"], with_margin("ball", activation)
    directions = np.vstack(
        [np.random.default_rng(0).normal(size=(2000, 3)), np.eye(3), [[1, 1, 1]]]
    )
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    points = np.vstack([0.95 * directions, 1.05 * directions])
    truth = np.linalg.norm(points, axis=1) <= shape.radius
    seen = set()
    for factor in 1 + np.outer([-1, 1], np.geomspace(1e-6, 0.1, 6)).ravel():
        moved = changed(network, 1, "weights", slice(None), lambda w, factor=factor: w * factor)
        errs = np.abs(moved(points)[:, 0] - truth).max() > network.bound
        try:
            depthwidth.check(moved)
        except CheckFailed:
            seen.add("rejected" if errs else "doubted")
        else:
            assert not errs
            seen.add("accepted")
    assert {"accepted", "rejected"} <= seen


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_stronger_claim_is_rejected(activation):
    margin, mse = with_margin("ellipsoid", activation), with_mse(activation)
    shifted = changed(mse, 1, "weights", slice(None), lambda w: w * 1.2)
    for damaged in (claiming(margin, margin=0.01), claiming(mse, bound=mse.bound * 0.99), shifted):
        with pytest.raises(CheckFailed, match="prove only"):
            depthwidth.check(damaged)
    assert depthwidth.check(claiming(margin, margin=0.2)).bound <= margin.bound


def test_a_smaller_rounding_claim_is_rejected():
    with pytest.raises(CheckFailed, match="rounding"):
        depthwidth.check(claiming(with_mse(), rounding=0))


@pytest.mark.parametrize(
    "formula",
    [
        "norm2(A @ x + b) < 3.001",
        "norm2(A @ x - b) < 3",
        "norm2(A @ x + b) > 3",
        "norm1(A @ x + b) < 3",
        "x[0]",
    ],
)
def test_another_formula_is_rejected(formula):
    target = make_target(formula, dist={"x[3]": "normal()"}, const={"A": MATRIX, "b": OFFSET})
    stated = claiming(with_margin("ellipsoid"), target=target.to_json())
    for network in (stated, claiming(stated, graph=graph_to_json(target.formula))):
        with pytest.raises(CheckFailed):
            depthwidth.check(network)


@pytest.mark.parametrize(
    ("domain", "message"),
    [
        ({"dist": {"x[8]": "radial(p=2, min=0.9, max=1.1)"}}, "prove only"),
        ({"dist": {"x[8]": "radial(p=1, max=2)"}}, "not known"),
        ({"box": {"x[8]": (-1, 1)}}, "no distribution"),
    ],
)
def test_another_distribution_is_rejected(domain, message):
    target = make_target("norm2(x) <= 1", **domain)
    with pytest.raises(CheckFailed, match=message):
        depthwidth.check(claiming(with_mse(), target=target.to_json()))


@pytest.mark.parametrize("activation", ["sigmoid", "threshold", "tanh"])
def test_another_activation_is_rejected(activation):
    with pytest.raises(CheckFailed):
        depthwidth.check(dataclasses.replace(with_margin("ball"), activation=activation))


@pytest.mark.parametrize("key", ["knots", "gains", "edges", "cuts", "reach"])
def test_a_malformed_hint_fails_the_check(key):
    network = with_mse()
    for junk in JUNK:
        proof = {**network.certificate["proof"], key: junk}
        with pytest.raises(CheckFailed):
            depthwidth.check(claiming(network, proof=proof))


@pytest.mark.parametrize("key", ["kind", "margin", "proof", "reach"])
def test_a_malformed_claim_fails_the_check(key):
    for junk in JUNK:
        with pytest.raises(CheckFailed):
            depthwidth.check(claiming(with_margin("ball"), **{key: junk}))


@pytest.mark.parametrize(
    "claim",
    [
        {"bound": 10**400},
        {"rounding": 10**400},
        {"rmse_bound": 1e-9},
        {"reach": None},
        {"reach": 1e300},
        {"law": "normal()"},
        {"tail": True},
        {"boxed": True},
        {"margin": 1e-9},
        {"estimate": {"rmse": 0}},
    ],
)
def test_every_stored_figure_is_checked(claim):
    with pytest.raises(CheckFailed, match=next(iter(claim))):
        depthwidth.check(claiming(with_mse("sigmoid"), **claim))


def test_no_sentence_is_stored_or_read():
    network = with_mse()
    assert "statement" not in network.certificate
    boastful = claiming(network, statement="Proven: no error at all.")
    assert depthwidth.check(boastful).statement == depthwidth.check(network).statement
