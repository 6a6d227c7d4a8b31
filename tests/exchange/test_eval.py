from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from depthwidth.exchange.evaluation import evaluate
from depthwidth.network import Layer, Network
from depthwidth.network.certificate import make_certificate
from depthwidth.target import make_target


def make_network(box=None, names=("x", "y")):
    """relu(first) + 10*relu(second), with a claim on `box` that eval does not verify."""
    layers = Layer(np.eye(2), np.zeros(2)), Layer(np.array([[1.0, 10.0]]), np.zeros(1))
    network = Network(layers, input_names=names)
    if box is None:
        return network
    target = make_target("x + 10*y", box)
    return replace(network, certificate=make_certificate("uniform", target, 1e-9, {}))


@pytest.fixture
def run(cli):
    def run(network, table, *flags):
        network.save("net.onnx")
        Path("points.csv").write_text(table)
        return cli("eval", "net.onnx", "points.csv", *flags)

    return run


def test_outputs_follow_the_columns_of_the_table(run):
    result = run(make_network(), "Survey\nY;name;X;z\n0,5;=A1;1;-2,5\n\n2;b;0,25;1\n")
    assert (result.status, result.err) == (0, "")
    assert result.out == "Y,name,X,z,f\n0.5,'=A1,1.0,-2.5,6.0\n2.0,b,0.25,1,20.25\n"


@pytest.mark.parametrize(
    ("names", "table"),
    [
        (("x[0]", "x[1]"), "X_1,x0\n2,1\n"),
        (("x", "y"), "1,2\n"),
        ((), "b,a\n1,2\n"),
        ((), ",b,a\n0,1,2\n"),
    ],
)
def test_columns_match_by_name_or_position(run, names, table):
    assert run(make_network(names=names), table, "--json").json["values"] == [[21]]


def test_skipped_lines_are_reported_when_no_name_confirms_the_header(run):
    result = run(make_network(names=()), "a,b\nlow,high\n1,2\n")
    assert "in order, from row 3 on" in result.err


def test_rows_outside_the_proven_box_are_named(run):
    network = make_network({"x": (0, 0.1), "y": "0:pi"})
    table = f"x,y\n0.1,{np.pi}\n0.10000000000000002,1\n\n0,0\n0,-1e-300\n"
    result = run(network, table, "--json", "-o", "out.csv")
    assert (result.status, result.json["outside"], result.json["outside_rows"]) == (0, 2, [3, 6])
    assert "2 of 4 rows lie outside the proven box" in result.err
    assert "rows 3, 6" in result.err
    assert len(Path("out.csv").read_text().splitlines()) == 5


def test_an_overflow_is_reported_and_leaves_valid_json(run):
    result = run(make_network(), "x,y\n1,1e308\n1,1\n", "--json")
    assert result.json["values"] == [[None], [11]]
    assert "overflows float64 on row 2" in result.err


def test_a_column_of_true_values_keeps_its_name(run):
    assert run(make_network(), "x,y,f\n1,1,12\n").out == "x,y,f,network_f\n1.0,1.0,12,11.0\n"


def test_the_decimal_flag_settles_an_ambiguous_number(run):
    assert run(make_network(), "x;y\n1.500;0\n").status == 2
    result = run(make_network(), "x;y\n1.500;0\n", "--decimal", ",", "--json")
    assert result.json["values"] == [[1500]]


@pytest.mark.parametrize(
    ("names", "table", "words"),
    [
        (("x", "y"), "x,z\n1,2\n", "no column 'y'"),
        (("x", "y"), "x,y\n1,2\n3,?\n", "row 3, column 'y'"),
        (("x", "y"), "1,2,3\n", "3 columns, but the network takes 2"),
        (("x", "X"), "x,z\n1,2\n", "one column for the inputs x and X"),
    ],
)
def test_a_bad_table_leaves_the_output_alone(run, names, table, words):
    Path("out.csv").write_text("kept")
    result = run(make_network(names=names), table, "-o", "out.csv")
    assert (result.status, result.out, Path("out.csv").read_text()) == (2, "", "kept")
    assert words in result.err


@pytest.mark.parametrize("output", ["net.onnx", "points.csv"])
def test_the_output_never_replaces_an_input(run, output):
    assert run(make_network(), "x,y\n1,2\n", "-o", output).status == 2
    assert evaluate("net.onnx", "points.csv").table.names == ("x", "y")


def test_from_python(tmp_path):
    (tmp_path / "points.csv").write_text("y,x\n1,2\n")
    result = evaluate(make_network(), tmp_path / "points.csv")
    assert (result.points.tolist(), result.values.tolist()) == ([[2, 1]], [[12]])
    assert result.outside_rows is None
