"""Limits, branches and jumps, from `build` through the other commands."""

import copy
from dataclasses import replace

import numpy as np
import pytest
from exact_values import function_of, number
from scipy import special

import depthwidth
from depthwidth.compiler.jumps import find_jumps
from depthwidth.core.errors import CheckFailed, UnreachableError
from depthwidth.target import make_target

STAIRS = "(0 if x < 1 else 0.018 if x < 2 else 0.036*sqrt(1.1) if x <= 3 else 0.02) + x^2/8"


@pytest.mark.parametrize(
    ("text", "side", "special"),
    [
        ("x/(1-exp(-x))", (-4, 4), {0: 1}),
        ("x*log(x)", (0, 2), {0: 0}),
        ("(x<1)*x^2 + (x>=1)*(2*x-1)", (-1, 3), {}),
        ("(sqrt(x) if x > 0 else 0.019)", (-1, 1), {}),
        ("(0.019 + x if x == 0.5 else x)", (0, 1), {}),
        (STAIRS, (0, 4), {}),
    ],
)
def test_the_bound_holds_at_and_beside_each_cut_and_limit(text, side, special):
    box, exact = {"x": side}, function_of(text, "x")
    network = depthwidth.build(text, box, 1e-2, max_depth=2)
    grid = np.linspace(*side, 65)
    points = np.clip(np.concatenate([grid, grid - 2.0**-50, grid + 2.0**-50]), *side)
    for point, value in zip(points, network(points[:, None])[:, 0], strict=True):
        truth = special[point] if point in special else exact(number(point))
        assert abs(number(value) - truth) <= number(network.bound)
    assert ("continuous extension" in depthwidth.check(network).statement) == bool(special)
    error = depthwidth.inspect(network, box, text).error
    assert depthwidth.floor(text, box, hidden=network.hidden).floor <= error.sup_upper
    assert error.sup_lower <= network.bound <= 1e-2


def test_a_small_jump_in_two_variables_builds():
    text = "(x*y if x < y else y^2 + 0.01*x)"
    network = depthwidth.build(text, {"x": (-1, 1), "y": (-1, 1)}, 2e-2, max_depth=4)
    points = np.stack(np.meshgrid(*[np.linspace(-1, 1, 17)] * 2), axis=-1).reshape(-1, 2)
    for point, value in zip(points, network(points)[:, 0], strict=True):
        assert abs(number(value) - function_of(text)(*map(number, point))) <= number(network.bound)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("where(x < 0.3, x, x + 0.1)", "jumps by 0.1 at x = 0.3, .* could work is 0.05\\."),
        ("sign(x) + y", "jumps by 2 at x = 0, .* could work is 1\\."),
        ("y*(x > 0.5)", "jumps by 2 at x = 0.5, y = 2, .* could work is 1\\."),
        ("floor(y/2) + x", "jumps by 1 at y = 2, "),
        ("mod(1000*y, 1)", "jumps by 1 at y = "),
        ("where(x == 0, 5, x)", "jumps by 5 at x = 0, .* could work is 2.5\\."),
        (["x", "where(x < y, 0, 1) + x"], r"f\[1\] jumps by 1 at x = "),
        ("x^2 + y^2 <= 1", "jumps by 1 .* estimated, by sampling.* mse"),
        ("y + (relu(x) > 0)", "jumps by 1 at x = 0, "),
        ("(x > 0) + (sin(x) > 0)", "jumps by 2 at x = 0, "),
    ],
)
def test_a_large_jump_is_refused_with_its_place_and_size(text, words):
    with pytest.raises(UnreachableError, match=words):
        depthwidth.build(text, {"x": (-1, 1), "y": (0, 2)}, 1e-2)


@pytest.mark.parametrize(
    ("text", "changes"),
    [
        (
            STAIRS,
            [
                ("x < 1", "x < 1.25"),
                ("0.018", "0.03"),
                ("x <= 3", "x >= 3"),
                (" if x < 2", " if x == 2"),
            ],
        ),
        ("sin(x)/x", [("/x", "/x^2"), ("sin", "tanh"), ("sin(x)", "(sin(x) + 1e-30)")]),
        ("x*log(x)", [("x*", "x^2*"), ("log(x)", "log(x - 1e-30)")]),
    ],
)
def test_a_changed_claim_fails(text, changes):
    network = depthwidth.build(text, {"x": (0, 4)}, 1e-2, max_depth=2)
    stored = copy.deepcopy(network.certificate)
    claims = [{**stored["target"], "formulas": [text.replace(*change)]} for change in changes]
    forged = [network.certificate.revised(target=claim) for claim in claims]
    forged.append(network.certificate.revised(bound=0.9 * network.bound))
    for at, node in enumerate(stored["graph"]["nodes"]):
        if node["node"] == "Indicator" or "_rest" in node.get("function", ""):
            graph = copy.deepcopy(stored["graph"])
            graph["nodes"][at] |= {"strict": not node.get("strict"), "function": "sin_rest2"}
            forged.append(network.certificate.revised(graph=graph))
    for certificate in forged:
        with pytest.raises(CheckFailed):
            depthwidth.check(replace(network, certificate=certificate))


def test_too_many_branches_are_refused_at_once():
    with pytest.raises(depthwidth.InputError, match="limit of 128"):
        depthwidth.build(
            "sum((x < k)*(x - k))", {"x": (0, 200)}, 1e-2, const={"k": [*range(1, 130)]}
        )


def test_the_command_says_that_it_built_the_continuous_extension(cli):
    built = cli("build", "sin(x)/x", "--box", "x=-1:1", "--eps", "1e-2", "-o", "net.onnx")
    for outcome in (built, cli("check", "net.onnx")):
        assert "continuous extension of sin(x)/x" in outcome.out


def test_any_network_can_be_certified_against_limits_and_branches(tmp_path):
    text, box = (
        "sinc(x) * where(y > 0, y^2, 0) + z*log(z)",
        {"x": (-1, 1), "y": (-1, 1), "z": (0, 1)},
    )
    network = replace(depthwidth.build(text, box, 5e-2, max_depth=4), certificate=None)
    depthwidth.inspect(network, box, text, eps=0.1, certify=tmp_path / "net.onnx", workers=1)
    points = np.stack(np.meshgrid(*(np.linspace(*side, 9) for side in box.values())), -1).reshape(
        -1, 3
    )
    x, y, z = points.T
    truth = np.sinc(x) * np.maximum(y, 0) ** 2 + special.xlogy(z, z)
    bound = depthwidth.check(tmp_path / "net.onnx").bound
    assert np.abs(network(points)[:, 0] - truth).max() <= bound <= 0.1


def test_a_sweep_needs_no_branch_that_is_not_taken():
    options = {"hidden": [[8]], "seeds": 1, "workers": 1, "baselines": False, "steps": 300}
    (run,) = depthwidth.sweep("where(x > 0, sqrt(x), 0)", dist={"x": "normal()"}, **options).runs
    assert run.test_rmse < 0.2


def test_a_branch_outside_the_box_counts_on_a_slice_that_reaches_it():
    text, box = "where(x < 2, x, 2*x - 2) + floor(y/8)", {"x": (0, 1), "y": (0, 1)}
    network = depthwidth.build(text, box, 1e-6)
    error = depthwidth.inspect(network, box, text, through=["0,0", "5,9"]).error
    assert error.sup_lower <= 4 + 1e-9 and 4 - 1e-9 <= error.sup_upper < 4.1
    assert make_target(text, box)([[0.5, 0.5], [5, 9]]).tolist() == [[0.5], [9]]


@pytest.mark.parametrize(
    ("cut", "words"),
    [
        (0, "jumps by 0.03 at x = 0, y = 0"),
        (0.3, r"eps=0.02\. Jumps on different variables add up"),
    ],
)
def test_jumps_that_are_too_large_only_together_are_named(cut, words):
    """Sampling finds the point where they cross only if it is on a diagonal of the box."""
    text = f"x + 0.015*(x < 0) + 0.015*(y < {cut})"
    with pytest.raises(UnreachableError, match=words):
        depthwidth.build(text, {"x": (-1, 1), "y": (-1, 1)}, 1e-2)


@pytest.mark.parametrize(
    "text",
    [
        "(sin(x) > 0) - (x > 0) + x",
        "sign(x)*sign(x + x^3) + (x == 0)",
        "x*(relu(x) > 0)",
        "(x^3 + x > 1/3) - (exp(x^3 + x) > exp(1/3))",
    ],
)
def test_a_continuous_formula_is_not_said_to_jump(text):
    target = make_target(text, {"x": (-1, 1)})
    assert all((jump.high - jump.low).max() < 1e-9 for jump in find_jumps(target))


@pytest.mark.parametrize("text", ["sqrt(exp(x) - 1)", "acosh(exp(x))"])
def test_a_huge_range_does_not_pass_an_undefined_part_off_as_rounding(text):
    with pytest.raises(depthwidth.InputError, match="undefined at x = -"):
        depthwidth.build(text, {"x": (-1, 100)}, 1e30)


@pytest.mark.parametrize(
    ("text", "power"), [("(x > 0)*x*log(x)", 1), ("(x>0)*sqrt(x)*log(x)", 0.5)]
)
def test_a_limit_needs_no_value_where_a_comparison_makes_it_zero(text, power):
    network = depthwidth.build(text, {"x": (-1, 1)}, 5e-2, max_depth=2)
    x = np.linspace(-1, 1, 65)
    truth = special.xlogy(np.maximum(x, 0) ** power, np.abs(x))
    assert np.abs(network(x[:, None])[:, 0] - truth).max() <= network.bound
    with pytest.raises(depthwidth.InputError, match="undefined"):
        depthwidth.build(text.replace("0)", "-0.5)"), {"x": (-1, 1)}, 5e-2)
