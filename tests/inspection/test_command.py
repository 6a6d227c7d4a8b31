import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from region_cases import network_of, random_network, sawtooth_product, sawtooth_square

from depthwidth.core.errors import InputError
from depthwidth.exchange.conversion import convert
from depthwidth.inspection import inspect
from depthwidth.inspection.regions import MAX_REGIONS
from depthwidth.network.certificate import make_certificate
from depthwidth.target import make_target

SQUARE = ["--box", "x=-1:1", "--box", "y=-1:1"]


@pytest.fixture
def run(cli):
    sawtooth_square(3).save("square.onnx")
    sawtooth_product(2).save("product.onnx")
    random_network([3, 8, 8, 1]).save("three.onnx")
    return lambda *words: cli("inspect", *words)


def test_a_plane_with_its_files(run):
    found = run("product.onnx", *SQUARE, "--against", "x*y", "-o", "out", "--json").json
    assert [found[key] for key in ("depth", "width", "neurons", "regions")] == [4, 6, 16, 40]
    assert found["pieces"] is None
    assert json.loads(Path("out/summary.json").read_text()) == {
        "schema": "depthwidth.inspection",
        "version": 1,
        "format": 1,
        **found,
    }
    for name in ("function", "regions", "error"):
        assert Path(f"out/{name}.png").read_bytes().startswith(b"\x89PNG")
    assert Path("out/report.html").read_text().count("data:image/png") == 3
    regions = json.loads(Path("out/regions.json").read_text())["regions"]
    assert len(regions) == 40
    for region in regions:
        centre = np.mean(region["corners"], axis=0)
        affine = np.dot(region["slopes"], centre) + region["offsets"]
        assert affine == pytest.approx(sawtooth_product(2)(centre)[0])


def test_a_line_against_a_formula(run):
    found = run("square.onnx", "--box", "x=0:1", "--against", "x^2", "--json").json
    assert (found["pieces"], found["most_pieces"], found["error_kind"]) == (8, 64, "proven")
    assert 1 / 256 <= found["sup_error"] <= 1.01 / 256
    assert found["mse_floor"] < found["mse_lower"] <= 8**-4 / 30 <= found["mse"]
    text = run("square.onnx", "--box", "x=0:1", "--against", "x^2").out
    assert "8 (exact), of at most 64" in text
    assert "0.0039062 to 0.0039063 (proven)" in text


def test_pieces_are_written_merged(tmp_path):
    network = network_of(([[1], [-1], [1]], [0, 0, -0.5]), ([[1, -1, 2]], [0]))
    result = inspect(network, {"x": (-1, 1)}, output=tmp_path)
    assert (result.regions, result.pieces) == (3, 2)
    _, *rows = csv.reader((tmp_path / "pieces.csv").read_text().splitlines())
    assert np.array(rows, dtype=float).tolist() == [
        [-1, 0.5, 2, 1, 0, -1, 0.5],
        [0.5, 1, 1, 3, -1, 0.5, 2],
    ]


def test_no_box_still_gives_the_shape(run):
    found = run("three.onnx", "--json", "-o", "out").json
    assert (found["depth"], found["neurons"], found["regions"]) == (3, 16, None)
    assert "--box" in Path("out/report.html").read_text()


def certified(network, box, const=None):
    target = make_target("x^2", box, const=const)
    return replace(
        network, certificate=make_certificate("uniform", target, 1.0, {}, real_bound=0.003)
    )


def test_the_certificate_supplies_the_box(run):
    certified(sawtooth_square(3), {"x": "0:a"}, {"a": "1/2"}).save("certified.onnx")
    assert run("certified.onnx", "--json").json["pieces"] == 4
    assert run("certified.onnx", "--against", "2*a*x^2", "--json").json["sup_error"] < 0.004
    assert run("certified.onnx", "--box", "x=0:1", "--json").json["pieces"] == 8


def test_a_false_certificate_is_refuted():
    network = certified(sawtooth_square(3), {"x": (0, 1)})
    result = inspect(network, against="x^2", floors=False)
    assert result.summary()["refutes_certificate"] is True
    assert "FALSE" in str(result)
    assert inspect(network, against="x^3", floors=False).refutes_certificate is None
    better = certified(sawtooth_square(4), {"x": (0, 1)})
    assert inspect(better, against="x^2", floors=False).refutes_certificate is False


def test_the_limit_stops_a_count_but_not_the_shape(run, monkeypatch):
    stopped = run("square.onnx", "--box", "x=0:1", "--max-regions", 7)
    assert stopped.status == 2
    assert "more than 7 regions" in stopped.err
    monkeypatch.setitem(MAX_REGIONS, 1, 7)
    result = inspect(certified(sawtooth_square(3), {"x": (0, 1)}))
    assert result.regions is None
    assert "more than 7 regions" in result.notes[0]


def test_stored_names_outrank_the_order_of_boxes():
    network = network_of(([[1, 2]], [0]), input_names=("x", "y"))
    assert inspect(network, {"y": (0, 1), "x": (0, 1)}, "x + 2*y").sup_error == 0
    assert inspect(network, None, "x + 2*y", through=[(0, 0), (1, 1)]).sup_error == 0
    assert inspect(network, {"b": (0, 1), "a": (0, 1)}, "b + 2*a").sup_error == 0


def test_every_way_to_name_a_slice_agrees(run):
    Path("points.csv").write_text("a,b,c\n-1,-1,0.25\n1,-1,0.25\n-1,1,0.25\n")
    Path("corner.csv").write_text("-1\n-1\n0.25\n")
    ways = [
        [*SQUARE, "--box", "z=0:1", "--fix", "z=1/4"],
        [*SQUARE, "--box", "z=0.25:0.25"],
        ["--box", "x[3]=-1:1", "--fix", "x[2]=0.25"],
        ["--through", "-1,-1,.25", "--through", "(1, -1, 1/4)", "--through", "[-1 1 25e-2]"],
        ["--through", "points.csv"],
        ["--through", "corner.csv", "--through", "1,-1,0.25", "--through", "-1,1,0.25"],
    ]
    (count,) = {run("three.onnx", *way, "--json").json["regions"] for way in ways}
    assert count > 10


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("absent.onnx", "Cannot read absent.onnx"),
        ("product.onnx --box x=0:1", "takes 2 input(s), but the box has 1"),
        ("product.onnx --against x*y", "Add --box x=-1:1 --box y=-1:1"),
        ("square.onnx --box x=0:1 --against x --against x", "1 output(s), but --against gives 2"),
        ("square.onnx --box x=-1:1 --against 1/x", "1/x"),
        ("square.onnx --box x=1:1", "Every input is fixed"),
        ("square.onnx --box x=0:1 --max-regions 0", "at least 1"),
        ("square.onnx --box x=0:1 -o square.onnx", "Cannot create the folder"),
        ("three.onnx --box x[3]=0:1 --fix z=0", "not an input"),
        ("three.onnx --box x[3]=0:1 --fix x[0]=2", "outside its range"),
        ("three.onnx --box x[3]=0:1 --fix x[0]=1/0", "Give a number"),
        ("three.onnx --box x[3]=0:1 --fix x[0]", "--fix z=0.5"),
        ("three.onnx --box x[3]=0:1 --fix x[0]=0 --through 0,0,0", "Give one of them"),
        ("three.onnx --through 0,0,0", "two points"),
        ("three.onnx --through 0,0 --through 1,1", "has 2 coordinates"),
        ("three.onnx --through 0,0,0 --through 0,0,nan", "Cannot read 'nan'"),
        ("three.onnx --through 0,0,0 --through 0,0,1e400", "limit"),
        ("three.onnx --through 0,0,0 --through 0,0,0", "equal"),
        ("three.onnx --through 0,0,0 --through 1,1,1 --through 2,2,2", "one line"),
        ("three.onnx --through absent.csv", "Cannot read absent.csv"),
    ],
)
def test_bad_input_gets_one_message(run, words, message):
    outcome = run(*words.split(), "--json")
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_a_weight_that_is_not_finite_is_refused():
    with pytest.raises(InputError, match="NaN"):
        inspect(network_of(([[np.nan]], [0])), {"x": (0, 1)})


def test_a_notebook_shows_text_as_text():
    html = inspect(sawtooth_square(2), {"x": (0, 1)}, "x<0.5", floors=False)._repr_html_()
    assert "x&lt;0.5" in html
    assert html.count("<img") == 3


def test_a_dense_error_plot_keeps_its_peaks():
    result = inspect(sawtooth_square(12), {"x": (0, 1)}, "x^2")
    ax = Figure().add_subplot()
    assert result.plot_error(ax) is ax
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert band.max() == pytest.approx(result.sup_error, rel=0.01)
    with pytest.raises(InputError, match="output is 1"):
        result.plot_function(output=1)
    with pytest.raises(InputError, match="against"):
        inspect(sawtooth_square(1), {"x": (0, 1)}).plot_error()


def test_a_kink_within_rounding_of_an_end_is_not_called_exact():
    network = network_of(([[1], [1]], [-0.5, -1]), ([[1, 1]], [0]))
    doubtful = inspect(network, {"x": "0:log(e)"})
    assert (doubtful.summary()["regions_lower"], doubtful.regions) == (2, 3)
    assert "(exact)" not in str(doubtful)
    clear = inspect(network, {"x": "0:pi"})
    assert (clear.summary()["pieces_lower"], clear.pieces, clear.notes) == (3, 3, ())


def test_a_header_names_the_coordinates_of_points(tmp_path):
    network = network_of(([[1, 2]], [0]), input_names=("x", "y"))
    (tmp_path / "named.csv").write_text("note,Y,x\nstart,0,0\nend,1,5\n")
    assert inspect(network, through=tmp_path / "named.csv").scope.slice.directions == ((5, 1),)
    (tmp_path / "half.csv").write_text("y,z\n0,0\n1,5\n")
    with pytest.raises(InputError, match="no column 'x'"):
        inspect(network, through=tmp_path / "half.csv")


def test_an_nnet_header_supplies_the_box(run):
    convert("square.onnx", "half.nnet", box=[(0, 0.5)])
    found = run("half.nnet", "--against", "x^2", "--json").json
    assert (found["pieces"], found["where"], found["notes"]) == (4, "x=0:0.5", [])
    assert "clips x to 0:0.5" in run("half.nnet", "--box", "x=0:1").out
    convert("three.onnx", "flat.nnet", box=[(-1, 1), (0.25, 0.25), (0, 2)])
    assert run("flat.nnet", "--json").json["slice"]["ranges"] == [[-1, 1], [0, 2]]
    convert("square.onnx", "unbounded.nnet")
    assert run("unbounded.nnet", "--json").json["regions"] is None


@pytest.mark.parametrize("names", [("sin", "y"), ("a", "b", "a"), ("a b", "c")])
def test_names_that_no_formula_can_use_give_way(tmp_path, names):
    network = network_of(([[1] * len(names)], [0]), input_names=names)
    convert(network, tmp_path / "a.nnet", box=[(0, 1)] * len(names))
    assert inspect(tmp_path / "a.nnet").network.inputs == len(names)
    assert inspect(network, through=[[0] * len(names), [1] * len(names)]).regions == 1


def test_folded_weights_are_mentioned(tmp_path):
    (tmp_path / "a.nnet").write_text("1,1,1,1,\n1,1,\n0,\n0,\n3,\n0,0,\n3,1,\n1,\n0,\n")
    assert "folded" in inspect(tmp_path / "a.nnet", against="x/3").notes[0]


def test_outputs_are_shown_by_name_and_each_has_its_pictures(tmp_path):
    network = network_of(([[1], [2]], [0, 0]), input_names=("x",), output_names=("duty", "purity"))
    result = inspect(network, {"x": (0, 1)}, ["x", "x"], eps=[1, 0.5], output=tmp_path)
    assert "1.0 for duty, 0.5 for purity FAILS" in str(result) and "output purity" in str(result)
    assert result.plot_error().get_ylabel() == "network − formula, purity"
    assert result.plot_function(output="duty").get_ylabel() == "duty"
    assert {"function-0.png", "error-0.png"} < {path.name for path in tmp_path.iterdir()}


@pytest.mark.parametrize(("eps", "holds"), [(50, True), (1e-3, False)])
def test_a_tolerance_on_a_plane_stops_as_soon_as_it_is_decided(eps, holds):
    heard = []
    box = {"x": (0, 3), "y": (0, 3)}
    result = inspect(network_of(([[0, 0]], [0])), box, "sin(x*y)", eps=eps, progress=heard.append)
    assert (result.holds, result.summary()["limited_by"], result.notes) == (holds, None, ())
    assert not result.error.tight and len(heard) <= 4
    assert result.sup_error_lower <= 1 <= result.sup_error


def test_ctrl_c_on_a_line_gives_the_ends_so_far_and_no_certificate(tmp_path):
    def press(now):
        if now.boxes:
            raise KeyboardInterrupt

    zero, file = network_of(([[0]], [0])), tmp_path / "a.onnx"
    result = inspect(zero, {"x": "0:4*pi"}, "sin(x)", progress=press, certify=file)
    assert result.was_interrupted and not file.exists()
    assert result.sup_error_lower <= 1 <= result.sup_error
    assert result.error.mse_lower <= 0.5 <= result.mse
