import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sympy

import depthwidth

BOX = ["--box", "x=-1:1", "--box", "y=-1:1"]


def test_build_check_and_eval(cli):
    built = cli("build", "x*y + sin(x)", *BOX, "--eps", "1e-6", "-o", "net.onnx", "--json").json
    network = depthwidth.load("net.onnx")
    for key in ("depth", "width", "neurons", "parameters", "bound"):
        assert built[key] == getattr(network, key)
    assert built["real_bound"] <= built["bound"] <= 1e-6
    assert cli("check", "net.onnx", "--json").json["bound"] <= built["bound"]
    Path("points.csv").write_text("y,x\n0.5,0.25\n")
    value = float(cli("eval", "net.onnx", "points.csv").out.splitlines()[1].split(",")[-1])
    assert abs(value - (0.125 + np.sin(0.25))) <= built["bound"]


def test_the_summary_gives_shape_bound_and_file(cli):
    out = cli("build", "-x^2", "--box", "x=0:1", "--eps", "1e-3", "-o", "net.onnx").out
    assert re.search(r"Depth \d+, width \d+.*Proven.*real arithmetic.*net\.onnx", out, re.DOTALL)
    assert depthwidth.load("net.onnx")([0.5])[0, 0] == pytest.approx(-0.25, abs=1e-3)


def test_inputs_follow_the_box_flags_and_constants_come_from_files(cli):
    Path("a.csv").write_text("1,2\n3,-4\n")
    flags = ["--box", "t=0:1", "--box", "x[2]=-1:1", "--const", "A=a.csv", "--eps", "1e-9"]
    assert cli("build", "relu(A @ x) + t", *flags, "-o", "net.onnx").status == 0
    assert depthwidth.load("net.onnx")([0.25, 0.5, 0.5])[0] == pytest.approx([1.75, 0.25], abs=1e-9)


def test_sympy_expressions_build():
    x = sympy.Symbol("x")
    network = depthwidth.build(sympy.cos(x) ** 2, box={"x": (0, 1)}, eps=1e-4)
    assert network([0.5])[0, 0] == pytest.approx(np.cos(0.5) ** 2, abs=1e-4)


def test_building_twice_gives_the_same_bytes(cli):
    for name in ("a.onnx", "b.onnx"):
        cli("build", "exp(x)*y", *BOX, "--eps", "1e-3", "-o", name)
    assert Path("a.onnx").read_bytes() == Path("b.onnx").read_bytes()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["x*+", *BOX, "--eps", "1e-3"], r"\^"),
        (["sinn(x)", *BOX, "--eps", "1e-3"], r"\bsin\b"),
        (["x*z", *BOX, "--eps", "1e-3"], "--box"),
        (["x", "--box", "x=1:0", "--eps", "1e-3"], "0:1"),
        (["x", "--box", "x=0:inf", "--eps", "1e-3"], "finite"),
        (["y + 1/(x-0.5)", *BOX, "--eps", "1e-3"], r"x-0\.5.*pole"),
        (["log(x)", *BOX, "--eps", "1e-3"], r"log\(x\)"),
        (["x*y", *BOX], "--eps"),
        (["x*y", *BOX, "--eps", "0"], "positive"),
        (["x*y", *BOX, "--eps", "-1e-3"], "positive"),
        (["x*y", *BOX, "--eps", "nan"], "positive"),
        (["x*y", *BOX, "--eps", "1e-3", "--max-depth", "0"], "at least 1"),
        (["x*y", *BOX, "--eps", "1e-3", "--dtype", "half"], "float64, float32"),
        (["x*y", *BOX, "--eps", "1e-3", "--method", "bits", "--prefer", "solver"], "Drop"),
        (["x*y", *BOX, "--eps", "1e-3", "--activation", "tanh"], "indicators"),
        (["exp(exp(9*x))", *BOX, "--eps", "1e-3"], "overflow"),
        (["exp(100*x)", *BOX, "--eps", "1e-3", "--dtype", "float32"], "overflow float32"),
        (["sum(sin(x))", "--box", "x[30000]=0:1", "--eps", "1"], "limit"),
        (["norm2(x) <= 1", "--box", "x[3]=-2:2", "--eps", "1e-3"], "--mse.*--margin"),
        (["x^2", "--dist", "x=normal()", "--eps", "1e-3"], "--box"),
    ],
)
def test_bad_requests_say_why_and_leave_the_file(cli, words, message):
    Path("net.onnx").write_text("precious")
    outcome = cli("build", *words, "-o", "net.onnx", "--json")
    assert (outcome.status, outcome.out) == (2, "")
    assert re.search(message, outcome.err, re.DOTALL)
    assert Path("net.onnx").read_text() == "precious"


@pytest.mark.parametrize(
    "words",
    [
        ["x*y", "--eps", "1e-18"],
        ["x*y", "--eps", "1e-9", "--dtype", "float32"],
        ["x*y", "--eps", "1e-6", "--max-depth", "1"],
        ["x*y", "--eps", "1e-6", "--max-width", "2"],
        ["x*y", "--eps", "1e-6", "--max-depth", "3", "--max-width", "20"],
        ["sin(x*y)", "--eps", "1e-3", "--max-depth", "2"],
    ],
)
def test_an_unreachable_request_names_flags_that_work(cli, words):
    outcome = cli("build", *words, *BOX)
    assert outcome.status == 2
    cures = re.findall(
        r"(?:--(?:eps|max-depth|max-width) [\d.e+-]*\d ?)+", outcome.err.split("works with")[1]
    )
    assert cures
    for cure in cures:
        kept = words[: words.index("--eps")] + words[words.index("--eps") + 2 :]
        assert cli("build", *(kept if "--eps" in cure else words), *BOX, *cure.split()).status == 0


@pytest.mark.parametrize("limit", [{"max_width": True}, {"max_depth": 2.5}])
def test_a_limit_must_be_a_whole_number_and_is_named_as_python_spells_it(limit):
    with pytest.raises(depthwidth.InputError, match=f"^{next(iter(limit))} is .*whole number"):
        depthwidth.build("x^2", {"x": (0, 1)}, 1e-3, **limit)


def test_building_imports_neither_jax_nor_matplotlib(tmp_path):
    script = """
import contextlib, sys
from depthwidth.cli.main import main
for words in (["--help"], ["build", "x^2", "--box", "x=0:1", "--eps", "1e-3", "-o", "net.onnx"]):
    with contextlib.suppress(SystemExit):
        main(words)
sys.exit(" ".join({"jax", "matplotlib", "sympy", "torch"} & set(sys.modules)) or 0)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "net.onnx").exists()
