"""A stored proof outlives the parser's numbering, and its graph must mean the formula's text."""

import copy
import json
import pickle
import random
from dataclasses import replace
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from released_formulas import SCALAR

import depthwidth
from depthwidth import CheckFailed, InputError
from depthwidth.checker import meaning
from depthwidth.checker.meaning import confirm_meaning
from depthwidth.network import Certificate
from depthwidth.target import make_target
from depthwidth.target.formula import calls
from depthwidth.target.formula.builder import MINUS_ONE
from depthwidth.target.formula.stored import graph_from_json, graph_to_json

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "language-v1"
BOX = {"x": (1, 2), "y": (1, 2), "z": (1, 2)}
JUNK = [None, True, -1, 0, 1, 2, 99, 0.5, 10**400, "1/0", "1e999999999", "cos", "Input", [], {}]


def graph(text):
    return make_target(text, BOX).formula


@cache
def built(text="sinh(x)*y + log(z + 1, x + 1)/3"):
    return depthwidth.build(text, BOX, 0.1)


def swap_lines(monkeypatch):
    """The same shorthands, which make their nodes in the other order."""

    def logarithm(builder, value, base):
        divisor = builder.raised(builder.call("log", base), MINUS_ONE)
        return builder.product([builder.call("log", value), divisor])

    def hyperbolic(builder, value, sign):
        falling = builder.call("exp", builder.scaled(MINUS_ONE, value))
        rising = builder.call("exp", value)
        return builder.combine([(Fraction(1, 2), rising), (Fraction(sign, 2), falling)])

    monkeypatch.setattr(calls, "_logarithm", logarithm)
    for name, sign in (("sinh", -1), ("cosh", 1)):
        rule = lambda builder, x, sign=sign: hyperbolic(builder, x, sign)  # noqa: E731
        monkeypatch.setitem(calls._DERIVED, name, ("x", rule))


@pytest.mark.parametrize("name", ["sinh", "cosh", "hyperbolic", "log2", "log10", "base"])
def test_both_formats_check_after_the_parser_changes_its_order(name, monkeypatch):
    old = depthwidth.check(FORMAT_1 / f"{name}.onnx")
    box = {one["name"]: one["box"] for one in old.target.to_json()["inputs"]}
    new = depthwidth.check(depthwidth.build(SCALAR[name][0], box, 0.1))
    swap_lines(monkeypatch)
    for before in (old, new):
        after = depthwidth.check(before.network)
        assert after.target.formula.nodes != before.target.formula.nodes
        assert after.bound == before.bound


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("sin(x) + cos(y)", "cos(y) + sin(x)"),
        ("sin(x)*cos(y)*exp(z)", "exp(z)*sin(x)*cos(y)"),
        ("(x*y)*x", "y*x^2"),
        ("max(sin(x), cos(y))", "max(cos(y), sin(x))"),
    ],
)
def test_order_and_grouping_do_not_matter(one, other):
    assert graph(one).nodes != graph(other).nodes
    confirm_meaning(graph(one), graph(other))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("(x*y)*x", "x*y^2"),
        ("sin(x) + 2*cos(y)", "cos(y) + 2*sin(x)"),
        ("x + 0*log(y - 1.5)", "x"),
        (["x", "y"], ["y", "x"]),
        ("x < y", "x <= y"),
    ],
)
def test_another_value_or_domain_is_refused(one, other):
    for pair in ((one, other), (other, one)):
        with pytest.raises(CheckFailed, match="formula differs"):
            confirm_meaning(*map(graph, pair))


def test_a_margin_is_measured_in_the_norm_of_the_text():
    box = {"x": (-2, 2), "y": (-2, 2)}
    padded = make_target("(x + 10)^2 + (x - 10)^2 + 2*y^2 <= 202", box)
    plain = make_target("2*x^2 + 2*y^2 <= 2", box)
    network = depthwidth.build(padded.texts[0], box, margin=0.1)
    assert network([0, 0])[0, 0] < 0.5
    with pytest.raises(CheckFailed, match="formula differs"):
        depthwidth.check(
            replace(network, certificate=network.certificate.revised(target=plain.to_json()))
        )

    # Products in place of squares make the checker complete the square, which is another norm.
    network = depthwidth.build(plain.texts[0], box, margin=0.1)
    stored = graph_to_json(padded.formula)
    for node in stored["nodes"]:
        if node["node"] == "Power":
            node.update(node="Product", left=node["base"], right=node["base"])
    claim = network.certificate.revised(target=padded.to_json(), graph=stored)
    with pytest.raises(CheckFailed, match="another norm"):
        depthwidth.check(replace(network, certificate=claim))


def test_a_ball_checks_with_its_rows_in_another_order():
    box = {"x": (-2, 2), "y": (-2, 2)}
    network = depthwidth.build("x^2 + 3*(y - 1)^2 <= 1", box, margin=0.1)
    target = make_target("3*(y - 1)^2 + x^2 <= 1", box).to_json()
    moved = replace(network, certificate=network.certificate.revised(target=target))
    assert depthwidth.check(moved).bound == depthwidth.check(network).bound


def test_products_nested_past_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr(meaning, "_MAX_FACTORS", 3)
    with pytest.raises(CheckFailed, match="limit"):
        confirm_meaning(graph("(x*y)*x"), graph("y*x^2"))


@pytest.mark.parametrize(
    "text", ["max(x/3, pi*y)^2 - 1e-400*(x < 0.1)", "10^400*x + 2^-1074*y + 2^53*z - 0.375"]
)
def test_a_graph_survives_json_exactly(text):
    formula = graph(text)
    assert graph_from_json(json.loads(json.dumps(graph_to_json(formula))), formula) == formula


def test_a_sum_cannot_name_one_node_twice():
    formula = graph("(x*y)*z + x*(y*z)")
    stored = graph_to_json(formula)
    (first, _), _ = stored["nodes"][-1]["terms"]
    stored["nodes"][-1]["terms"] = [[first, 1], [first, 1]]
    with pytest.raises(ValueError, match="out of order"):
        graph_from_json(stored, formula)


def test_an_altered_graph_is_refused_and_never_crashes():
    network, rng = built(), random.Random(0)
    nodes = network.certificate["graph"]["nodes"]
    for at, field in [(at, field) for at, node in enumerate(nodes) for field in node]:
        for junk in rng.sample(JUNK, 4) if field != "name" else ():
            claim = copy.deepcopy(network.certificate)
            claim["graph"]["nodes"][at][field] = junk
            if junk != nodes[at][field]:
                with pytest.raises(CheckFailed):
                    depthwidth.check(replace(network, certificate=claim))
    for junk in [*JUNK, {"nodes": nodes}, {"nodes": nodes, "outputs": [0]}]:
        with pytest.raises(CheckFailed):
            depthwidth.check(replace(network, certificate=network.certificate.revised(graph=junk)))


def test_the_stored_graph_grows_linearly():
    def size(count):
        formula = make_target("prod(sin(x)) + sum(x)", {f"x[{count}]": (0, 1)}).formula
        return len(json.dumps(graph_to_json(formula)))

    assert size(1000) < 11 * size(100)


def test_a_certificate_is_immutable_and_reads_as_its_json():
    certificate = built().certificate
    assert (certificate.kind, certificate.version, certificate["format"]) == ("uniform", 2, 2)
    assert certificate["schema"] == "depthwidth.certificate"
    assert json.loads(json.dumps(certificate)) == {**certificate} == certificate
    for change in (
        lambda: certificate.update(bound=0),
        lambda: certificate.target["formulas"].append("x"),
        lambda: certificate.proof["steps"][0].pop("rule"),
    ):
        with pytest.raises(TypeError, match="read-only"):
            change()


def test_a_network_keeps_its_certificate_through_copies():
    network = built()
    plain = json.loads(json.dumps(network.certificate))
    copies = [pickle.loads(pickle.dumps(network)), copy.deepcopy(network)]
    copies.append(replace(network, certificate=plain))
    plain["proof"]["steps"].clear()
    for other in copies:
        assert isinstance(other.certificate, Certificate)
        assert depthwidth.check(other).bound == depthwidth.check(network).bound
        assert np.array_equal(other([1, 1, 1]), network([1, 1, 1]))


def test_two_versions_in_one_certificate_are_refused():
    network = built()
    with pytest.raises(InputError, match="two versions"):
        depthwidth.check(replace(network, certificate=network.certificate.revised(format=1)))
