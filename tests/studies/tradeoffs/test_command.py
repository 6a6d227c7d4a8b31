import csv
import json

import pytest

import depthwidth

SQUARE = ("tradeoff", "x^2", "--box", "x=0:1")


def test_the_folder_holds_checked_networks_and_the_same_table_three_ways(cli, tmp_path):
    result = cli(
        "tradeoff", "exp(x)", "--box", "x=0:1", "--eps", "1e-4", "-o", "a/b", "--json"
    ).json
    folder = tmp_path / "a" / "b"
    assert (result["format"], result["version"]) == ("depthwidth tradeoff", 1)
    assert result["schema"] == "depthwidth.tradeoff"
    assert json.loads((folder / "tradeoff.json").read_text()) == result
    built = [*result["rows"], *(row["narrower"] for row in result["rows"] if row["narrower"])]
    assert len(built) > len(result["rows"])
    for entry in built:
        assert depthwidth.check(folder / entry["file"]).bound <= entry["bound"] <= 1e-4
        assert list(depthwidth.load(folder / entry["file"]).hidden) == entry["hidden"]
    others = {"tradeoff.json", "tradeoff.csv", "tradeoff.png", "report.html"}
    assert {path.name for path in folder.iterdir()} == {entry["file"] for entry in built} | others
    with (folder / "tradeoff.csv").open(newline="") as stream:
        table = list(csv.DictReader(stream))
    page = (folder / "report.html").read_text()
    for cells, row in zip(table, result["rows"], strict=True):
        for key in ("depth", "width", "neurons", "bound", "min_width"):
            assert float(cells[key]) == row[key]
            assert f"<td>{row[key]:g}</td>" in page


def test_the_table_is_printed_and_nothing_is_written_without_a_folder(cli, tmp_path):
    outcome = cli(*SQUARE, "--eps", "1e-4", "--depths", "2-3", "--depths", "5")
    lines = [line.split() for line in outcome.out.splitlines()]
    assert lines[2][:5] == ["Depth", "Floor", "Width", "Neurons", "Bound"]
    assert [line[:2] for line in lines[3:6]] == [["2", "35"], ["3", "5"], ["5", "2"]]
    assert not list(tmp_path.iterdir())


def test_accuracies_come_as_a_list_or_as_repeated_flags(cli, tmp_path):
    result = cli(*SQUARE, "--eps", "1e-3,1e-2", "--eps", "1e-4", "-o", "out", "--json").json
    assert result["scaling"][0]["eps"] == [1e-2, 1e-3, 1e-4]
    assert (tmp_path / "out" / "scaling.png").exists()
    for row in result["rows"]:
        assert depthwidth.load(tmp_path / "out" / row["file"]).bound == row["bound"]


def test_the_options_of_build_pass_through(cli, tmp_path):
    words = ["--const", "a=3", "--dtype", "float32", "--prefer", "solver", "--narrow-seconds", "0"]
    formulas = ["-a*x^2", "x"]
    result = cli("tradeoff", *formulas, "--box", "x=0:1", "--eps", "1e-3", *words, "--json").json
    options = {"const": {"a": 3}, "dtype": "float32", "prefer": "solver"}
    built = depthwidth.build(formulas, {"x": (0, 1)}, 1e-3, **options)
    last = result["rows"][-1]
    assert (last["hidden"], last["bound"], last["file"]) == (list(built.hidden), built.bound, None)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (SQUARE, "accuracy is missing"),
        ((*SQUARE, "--eps", "1e-3;1e-4"), "Give a positive number"),
        ((*SQUARE, "--eps", "-1"), "positive"),
        ((*SQUARE, "--eps", "nan"), "positive"),
        ((*SQUARE, "--eps", "0.1", "--depths", "1"), "give 2 for one hidden layer"),
        ((*SQUARE, "--eps", "0.1", "--depths", "5-3"), "Cannot read '5-3'"),
        ((*SQUARE, "--eps", "0.1", "--depths", "2-999999999"), "from 1 to 100"),
        ((*SQUARE, "--eps", "0.1", "--seeds", "2"), "Add --train"),
        ((*SQUARE, "--eps", "0.1", "--dtype", "half"), "one of float64, float32"),
        (("tradeoff", "1/x", "--box", "x=-1:1", "--eps", "0.1"), "1/x"),
        (("tradeoff", "x^2 <= 1", "--box", "x=-2:2", "--eps", "0.1"), "build --mse"),
    ],
)
def test_bad_input_gets_one_message(cli, words, message):
    outcome = cli(*words)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_a_file_in_place_of_the_folder_is_left_alone(cli, tmp_path):
    (tmp_path / "out").write_text("mine")
    assert cli(*SQUARE, "--eps", "0.1", "-o", "out").status == 2
    assert (tmp_path / "out").read_text() == "mine"
