"""Tolerances for each output, relative tolerances and exact points, as users ask for them."""

from pathlib import Path

import numpy as np
import pytest

import depthwidth
from depthwidth import InputError, UnreachableError

ARRHENIUS = "7.2e10*exp(-72750/(8.314*T))"
REACTOR = """
T in 300:450
c in 0:2
E = 72750
k = 7.2e10 * exp(-E / (8.314*T))
rate = k * c
heat = 5e4 * rate - 800 * (T - 300)
output rate  eps 1e-6  rtol 0.1%
output heat  eps 50
"""


def arrhenius(temperatures):
    return 7.2e10 * np.exp(-72750 / (8.314 * temperatures))


def test_a_rate_over_nine_decades_takes_few_neurons(cli):
    built = cli(
        "build", ARRHENIUS, "--box", "T=250:600", "--rtol", "0.1%", "-o", "k.onnx", "--json"
    )
    checked = cli("check", "k.onnx", "--json").json
    assert built.json["neurons"] <= 120 and checked["output_count"] == 1
    (stored,), (derived,) = built.json["outputs"], checked["outputs"]
    assert (stored["name"], stored["bound"], derived["bound"]) == ("f", 0, 0)
    assert derived["relative_bound"] <= stored["relative_bound"] <= 0.001
    points = np.linspace(250, 600, 20_001)
    shares = depthwidth.load("k.onnx")(points)[:, 0] / arrhenius(points) - 1
    assert np.abs(shares).max() <= derived["relative_bound"]


def test_a_model_gives_each_output_its_tolerance(cli):
    Path("reactor.txt").write_text(REACTOR)
    built = cli("build", "--model", "reactor.txt", "-o", "reactor.onnx")
    assert "·|rate|" in built.out and "heat: at most" in built.out
    verdict = depthwidth.check("reactor.onnx")
    rate, heat = verdict.outputs
    assert rate["bound"] <= 1e-6 and rate["relative_bound"] <= 0.001
    assert heat["bound"] <= 50 and heat["relative_bound"] == 0
    assert verdict.network.neurons < 200
    grid = np.meshgrid(np.linspace(300, 450, 301), [0, *np.geomspace(1e-9, 2, 60)])
    t, c = (axis.ravel() for axis in grid)
    found, truth = verdict.network(np.column_stack([t, c])), arrhenius(t) * c
    assert (np.abs(found[:, 0] - truth) <= rate["bound"] + rate["relative_bound"] * truth).all()
    assert np.abs(found[:, 1] - (5e4 * truth - 800 * (t - 300))).max() <= heat["bound"]


def test_a_loose_output_does_not_pay_for_a_tight_one(cli):
    texts, box = ["sin(x)", "1e6*x^2"], "x=0:3"
    result = cli("build", *texts, "--box", box, "--eps", "1e-3", "--eps", "1e4", "--json").json
    tight, loose = (one["bound"] for one in result["outputs"])
    assert tight <= 1e-3 < loose == result["bound"] <= 1e4
    assert result["neurons"] < depthwidth.build(texts, {"x": "0:3"}, 1e-3).neurons


@pytest.mark.parametrize("text", ["sin(x)", "(x - 0.3)^2", "x*y", "exp(y) - 1 - y"])
def test_a_zero_is_refused_with_an_eps_that_works(text):
    box = {"x": (-1, 1), "y": (0, 1)}
    with pytest.raises(UnreachableError, match=r"reaches zero.*as eps=") as refusal:
        depthwidth.build(text, box, rtol=0.01)
    eps = float(str(refusal.value).split("as eps=")[1].split(",")[0])
    assert depthwidth.build(text, box, eps, rtol=0.01).certificate["outputs"][0]["bound"] <= eps


@pytest.mark.parametrize("text", ["abs(x)", "max(x, y) - 0.1*x", "x", "0*x"])
def test_a_zero_that_is_met_exactly_leaves_only_rounding(text):
    network = depthwidth.build(text, {"x": (-1, 1), "y": (0, 1)}, rtol=0.01)
    assert network.bound < 1e-14 and network.certificate["real_bound"] < 1e-16


def test_a_function_that_only_nears_zero_is_built():
    network = depthwidth.build("x^2 - x + 0.250001", {"x": (0, 1)}, rtol=0.01)
    assert abs(network([0.5])[0, 0] / 1e-6 - 1) <= 0.01


def test_a_range_past_rounding_is_refused_with_a_tolerance_that_works():
    with pytest.raises(
        UnreachableError, match=r"rounding.*works with eps=\S+ rtol=0.05"
    ) as refusal:
        depthwidth.build("exp(x)*y", {"x": (0, 50), "y": (1, 2)}, rtol=0.05)
    eps = float(str(refusal.value).split("with eps=")[1].split()[0])
    assert depthwidth.build("exp(x)*y", {"x": (0, 50), "y": (1, 2)}, eps, rtol=0.05).neurons


def test_a_shape_that_is_too_small_is_refused_in_flags(cli):
    flags = "--rtol", "1%", "--max-depth", "2", "--max-width", "5"
    outcome = cli("build", "exp(x)", "--box", "x=0:9", *flags)
    assert outcome.status == 2 and "reaches --rtol 0.01 with" in outcome.err


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_an_equilibrium_stays_at_rest(cli, dtype):
    flags = "--box", "x=-1:2", "--box", "v=-3:5", "--eps", "0.1", "--dtype", dtype
    built = cli(
        "build", "v", "-sin(x) - 0.4*v*abs(v)", *flags, "--exact-at", "x=0, v=0", "-o", "a.onnx"
    )
    assert "x = 0.0, v = 0.0" in built.out
    verdict = depthwidth.check("a.onnx")
    rounding = 64 * np.finfo(dtype).eps
    assert verdict.bound <= 0.1 and verdict.figures["exact_at"]["real_bound"] <= rounding
    assert np.abs(verdict.network([0, 0])).max() <= rounding


@pytest.mark.parametrize(
    "point",
    [
        "x=0.5,y=pi/32",
        "y=pi/32,x=[0.5, 1/2]",
        "x[0]=0.5,x[1]=.5,y=pi/32",
        {"x": np.full(2, 0.5), "y": np.pi / 32},
    ],
)
def test_a_point_is_read_as_people_write_it(point):
    network = depthwidth.build("sum(x^2) + y", {"x[2]": (0, 1), "y": (0, 1)}, 0.1, exact_at=point)
    assert network.certificate["exact_at"]["point"] == [0.5, 0.5, np.pi / 32]


def test_a_point_may_be_an_end_that_no_float_holds():
    network = depthwidth.build("x^2", {"x": "0:0.1"}, 1e-3, exact_at="x=0.1")
    assert abs(network([0.1])[0, 0] - 0.01) < 1e-16


@pytest.mark.parametrize(
    ("point", "message"),
    [
        ("x=0", "lacks y"),
        ("x=0,y=0,z=0", "inputs are x, y"),
        ("x=0,y=0,x=1", "twice"),
        ("x=0,y=2", "outside"),
        ("x=0,y=x", "Give a number"),
        ("x=0,y=[0,1]", "Give a number"),
        ("x=0,y=0,5", "Give a number"),
        ("x=0 y=0", "Cannot read"),
        ("0,0", "Cannot read"),
        ([0, 0], "Cannot read"),
    ],
)
def test_an_unclear_point_is_refused_by_cause(point, message):
    with pytest.raises(InputError, match=message):
        depthwidth.build("x*y", {"x": (0, 1), "y": (0, 1)}, 0.1, exact_at=point)
