"""The command from end to end, and each refusal's cause and cure."""

import numpy as np
import pytest

import depthwidth
from depthwidth.core.errors import InputError

BALL = "norm2(x) <= 1"
LAW = {"x[3]": "radial(p=2, max=2)"}
BOX = {"x[3]": (-2, 2)}


@pytest.mark.parametrize("activation", ["relu", "sigmoid", "threshold"])
def test_a_gate_is_built_saved_and_checked(cli, tmp_path, activation):
    (tmp_path / "a.csv").write_text("2,1\n0.5,-3\n")
    (tmp_path / "b.csv").write_text("1\n0.25\n")
    built = cli(
        "build",
        "norm2(A @ x + b) <= 3",
        "--const",
        "A=a.csv",
        "--const",
        "b=b.csv",
        "--box",
        "x[2]=-5:5",
        "--margin",
        0.01,
        "--activation",
        activation,
        "-o",
        "gate.onnx",
        "--json",
    ).json
    checked = cli("check", "gate.onnx", "--json").json
    assert (built["depth"], built["margin"], checked["margin"]) == (3, 0.01, 0.01)
    assert built["bound"] == checked["bound"] < 1e-9
    network = depthwidth.load(tmp_path / "gate.onnx")
    assert checked["statement"] == built["statement"]
    assert network([[0, 0], [5, 5]]).round(6).tolist() == [[1], [0]]


def test_eps_is_refused_with_the_flags_that_work(cli):
    result = cli("build", BALL, "--box", "x[3]=-2:2", "--eps", 0.1, "-o", "n.onnx")
    assert result.status == 2
    assert "--mse" in result.err and "--margin" in result.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "no continuous network.*margin.*mse.*tune"),
        ({"margin": 0.1, "mse": 0.1}, "margin and mse"),
        ({"margin": 0.1, "tune": True}, "margin and tune"),
        ({"tune": True}, "tune needs.*max_width"),
        ({"mse": 0.1, "sample": "points.csv"}, "Add tune"),
        *[({"margin": bad}, "margin is") for bad in (0, 1, -0.1, np.nan, "0.1", True)],
        *[({"mse": bad}, "mse is") for bad in (0, 2, np.inf)],
        ({"mse": 0.1, "activation": "tanh"}, "relu, sigmoid, threshold"),
        ({"mse": 0.1, "dtype": "float16"}, "float64, float32"),
        ({"mse": 0.1, "max_depth": 2}, "depth 3"),
        ({"mse": 0.1, "max_width": 0}, "max_width is 0"),
        ({"mse": 0.1, "max_width": True}, "max_width is True"),
        ({"mse": 0.1, "seed": -1}, "seed"),
        ({"tune": True, "max_width": 5}, "first layer of 6 neurons"),
        ({"margin": 1e-12, "activation": "threshold"}, "past the limit"),
        ({"margin": 1e-4, "dtype": "float32"}, "dtype='float64'"),
        ({"tune": True, "max_width": 6, "sample": np.ones((200, 2))}, r"shape \(N, 3\)"),
        ({"tune": True, "max_width": 6, "sample": np.ones((5, 3))}, "at least 100"),
        ({"tune": True, "max_width": 6, "sample": np.full((200, 3), np.nan)}, "not finite"),
        ({"tune": True, "max_width": 6, "sample": [["a"]]}, "not an array of numbers"),
        ({"tune": True, "max_width": 6, "sample": "missing.csv"}, "missing.csv"),
    ],
)
def test_a_bad_request_is_explained(options, message):
    with pytest.raises(InputError, match=message):
        depthwidth.build(BALL, dist=LAW, **options)


@pytest.mark.parametrize("goal", [{"margin": 0.01}, {"mse": 0.003}])
def test_the_width_that_a_refusal_names_is_enough(goal):
    with pytest.raises(InputError, match="max_width is 6") as refusal:
        depthwidth.build(BALL, dist=LAW, max_width=6, **goal)
    width = int(str(refusal.value).split(" neurons")[0].split()[-1])
    assert depthwidth.build(BALL, dist=LAW, max_width=width, **goal).width == width


@pytest.mark.parametrize(
    ("formula", "domain", "message"),
    [
        (BALL, {"box": BOX}, "mse needs one distribution"),
        ("norm2(x - 1) <= 1", {"dist": LAW}, "of=A @ x"),
        ("norm1(x) <= 1", {"dist": LAW}, "p=1"),
        ("norm2(x) <= -1", {"dist": LAW}, "positive radius"),
        ("x[0] * x[1] <= 1", {"dist": LAW}, "not the indicator of a ball"),
        ([BALL, BALL], {"dist": LAW}, "only formula"),
    ],
)
def test_a_target_that_cannot_be_served_is_explained(formula, domain, message):
    with pytest.raises(InputError, match=message):
        depthwidth.build(formula, mse=0.1, **domain)


@pytest.mark.parametrize(
    ("matrix", "domain", "message"),
    [
        ([[1, 2, 3], [4, 5, 6], [7, 8, 9]], {"box": BOX}, "matrix A is singular.*rank 2"),
        ([[1, 0, 0], [0, 1, 0], [0, 0, 0]], {"box": BOX}, "matrix A is singular.*rank 2"),
        ([[1, 2, 3], [2, 4, 6], [0, 0, 1]], {"box": BOX}, "matrix A is singular.*rank 2"),
        ([[1, 2, 3], [0, 1, 1]], {"dist": LAW}, "singular.*cylinder"),
        ([[1, 1, 0], [1, 1 + 2**-52, 0], [0, 0, 1]], {"dist": LAW}, "singular"),
        ([[1, 0], [0, 1]], {"box": BOX}, "2 columns|2 by 2|2×2"),
        (np.eye(3) * 1e200, {"box": BOX}, "Rescale"),
    ],
)
def test_a_singular_or_misshapen_matrix_is_named(matrix, domain, message):
    with pytest.raises(InputError, match=message):
        depthwidth.build("norm2(A @ x) <= 1", const={"A": matrix}, margin=0.1, **domain)


def test_too_many_inputs_are_refused_before_any_matrix_is_made():
    with pytest.raises(InputError, match="6,000 inputs needs more than the limit"):
        depthwidth.build("norm1(x) <= 1", {"x[6000]": (-1, 1)}, margin=0.1)
