"""Tables as people have them, up to the rows that would be trained on."""

import re

import numpy as np
import pytest

from depthwidth import inspect
from depthwidth.core.errors import InputError
from depthwidth.core.tables import read_table
from depthwidth.network import Layer, Network
from depthwidth.training.sweeps.noise import estimate_noise
from depthwidth.training.sweeps.study import Study

ROWS = range(40)


@pytest.fixture
def source(tmp_path):
    """The source of a table with these columns, besides x = row / 4 and the target y = row."""

    def make(columns, version=2, units=None, **options):
        columns = {"x": [k / 4 for k in ROWS], **columns, "y": columns.get("y", ROWS)}
        rows = [columns, *([units] if units else []), *zip(*columns.values(), strict=True)]
        (tmp_path / "t.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
        return Study({"data": tmp_path / "t.csv", "target": "y", **options}, version).source

    return make


def joined(parts):
    return [row for part in parts for row in part]


def raw(source):
    """The unscaled inputs, and the target's values in each part."""
    data = source.dataset()
    inputs = data.inputs / data.input_scaling.gain + data.input_scaling.centre
    target = np.rint(data.outputs[:, 0] / data.output_scaling.gain + data.output_scaling.centre)
    return inputs, [target[span].astype(int).tolist() for span in data.parts.values()]


def test_words_become_one_input_for_each_category(source):
    found = source({"fuel": ["gas", " oil", "None", "gas "] * 10})
    assert found.input_names == ("x", "fuel=None", "fuel=gas", "fuel=oil")
    assert found.facts.categories == {"fuel": ["None", "gas", "oil"]}
    inputs, parts = raw(found)
    assert inputs[:, 1:].argmax(axis=1).tolist() == [[1, 2, 0, 1][k % 4] for k in joined(parts)]
    assert source({"line": [1, 2] * 20}, categories="line").input_names[1:] == ("line=1", "line=2")


@pytest.mark.parametrize(
    ("name", "cell", "kind"),
    [
        ("id", "{}", "identifiers"),
        ("sampleID", "10{}", "identifiers"),
        ("Run No.", "{}", "identifiers"),
        ("tag", "R-{}", "identifiers"),
        ("hash", "{}f3a9c1d", "identifiers"),
        ("when", "2024-03-01T10:{:02}:00Z", "dates"),
        ("when", "1.3.2024 10:{:02}", "dates"),
        ("when", "3 Jan 19{:02}", "dates"),
        ("when", "10:{:02}", "dates"),
        ("timestamp", "17000000{:02}", "dates"),
        ("when", "2024-03-01  10:{:02} CET", "dates"),
        ("Date/Time", "45292.{:02}", "dates"),
        ("timestamp (UTC)", "17000000{:02}", "dates"),
        ("start date", "452{:02}", "dates"),
        ("Time", "45292.{:02}", "dates"),
        ("time", "17000000{:02}", "dates"),
        ("Remarks", "checked", "one word"),
        ("time (s)", "452{:02}", None),
        ("batch", "{}.5", None),
        ("batch size", "{}", None),
        ("yield to date", "50{:02}", None),
        ("datum", "{}.5", None),
        ("acid", "{}", None),
        ("time", "{}", None),
        ("pipe ID", "0.{:02}5", None),
    ],
)
def test_identifiers_and_dates_are_left_out_and_named(source, name, cell, kind):
    found = source({name: [cell.format(k) for k in ROWS]})
    assert found.facts.left_out == ({name: kind} if kind else {})
    assert (name in found.input_names) != (name in " ".join(found.facts.notes()))


def test_words_that_look_alike_are_pointed_out(source):
    (caution,) = source({"fuel": ["gas", "Gas."] * 20}, categories="fuel").cautions
    assert "'fuel' look alike" in caution


def test_a_numbered_identifier_is_kept_on_request_and_in_an_old_study(source):
    assert source({"id": ROWS}, features=["id"]).input_names == ("id",)
    assert source({"id": ROWS}, version=1).input_names == ("x", "id")


@pytest.mark.parametrize(
    "cells",
    [
        [*range(39), "seven"],
        [k / 2 if k < 12 else "Bad Input" for k in ROWS],
        *([cell.format(k % 4) for k in ROWS] for cell in ("{} kg", "{}.5 m3/h", "EUR {}.50")),
        *([cell.format(k) for k in ROWS] for cell in ("1.{}D-03", "1.{}x10^-3")),
    ],
)
def test_damaged_numbers_are_not_taken_for_words(source, cells):
    with pytest.raises(InputError, match=r"column 'mass'.*not a finite number"):
        source({"mass": cells}, missing="drop")


@pytest.mark.parametrize("words", [["K", "Na"], ["+", "-"]])
def test_sodium_and_a_low_level_are_not_gaps(source, words):
    found = source({"kind": words * 20}, missing="drop")
    assert (found.facts.categories, found.facts.dropped_rows) == ({"kind": words}, 0)


@pytest.mark.parametrize("word", ["NA", "n/a", "-"])
def test_a_word_that_may_be_a_gap_is_named_with_the_way_to_keep_it(source, word):
    region, cure = {"region": ["EU", word, "US", "EU"] * 10}, "give categories=['region']"
    with pytest.raises(InputError, match=f"row 3.*missing='drop'.*{re.escape(cure)}"):
        source(region)
    dropped = source(region, missing="drop").facts
    assert dropped.dropped_rows == 10 and cure in " ".join(dropped.notes())
    kept = source(region, missing="drop", categories="region").facts
    assert (kept.categories, kept.dropped_rows) == ({"region": sorted(["EU", "US", word])}, 0)


@pytest.mark.parametrize("cells", [[1, 2, "NA", 2], ["a", "b", "NaN", "a"], ["a", "b", "", "a"]])
def test_a_category_still_has_plain_gaps(source, cells):
    facts = source({"line": cells * 10}, missing="drop", categories="line").facts
    assert (len(facts.categories["line"]), facts.dropped_rows, facts.gap_words) == (2, 10, {})


@pytest.mark.parametrize(("name", "cell"), [("batch", "B{}"), ("LotNo", "{}"), ("batch_id", "{}")])
def test_batches_are_no_input_and_a_random_split_of_them_is_pointed_out(source, name, cell):
    batches = {name: [cell.format(k // 4) for k in ROWS]}
    found = source(batches)
    assert found.input_names == ("x",) and f"split_by={name!r}" in found.cautions[0]
    assert len(source(batches, categories=name).input_names) == 11


def test_a_batch_for_each_row_is_no_reason_for_care(source):
    assert not source({"batch": [f"B{k}" for k in ROWS]}).cautions


def test_groups_of_one_row_are_pointed_out(source):
    assert "split is random" in source({"id": ROWS}, split_by="id").cautions[0]


def test_a_target_of_words_is_refused_as_a_whole(source):
    with pytest.raises(InputError, match="'y' holds words, and a sweep predicts numbers"):
        source({"y": ["pass", "fail"] * 20})


def test_a_column_that_costs_most_rows_is_named(source):
    found = source({"remark": ["ok", "", ""] * 13 + ["redo"]}, missing="drop")
    assert "Most rows have no 'remark'" in found.facts.notes()[-1]


def test_numbers_that_end_in_the_year_do_not_order_the_rows(source):
    with pytest.raises(InputError, match="such as 01012024"):
        source({"date": [f"{k % 20 + 1:02}0{k // 20 + 1}2024" for k in ROWS]}, split="last")
    found = source({"date": [f"20240{2 - k // 20}{k % 20 + 1:02}" for k in ROWS]}, split="last")
    assert sorted(raw(found)[1][2]) == list(range(14, 20))


def test_inspect_knows_the_columns_by_their_names_and_words(cli, tmp_path):
    ranges = {"feed rate": (2, 4), "fuel=gas": (0, 1), "fuel=oil": (0, 1), "T": (300, 310)}
    layers = Layer(np.array([[1.0, -3, -9, 0]]), np.zeros(1)), Layer(np.ones((1, 1)), np.zeros(1))
    Network(layers, "relu", tuple(ranges), ("y",), input_ranges=ranges).save(tmp_path / "n.onnx")
    assert "feed rate=2:4, fuel=gas=0:1" in cli("inspect", "n.onnx").out
    for fuel, regions in (("gas", 2), ("oil", 1)):
        found = inspect(tmp_path / "n.onnx", fix={"fuel": fuel, "T": 305})
        assert (found.scope.axes, found.summary()["regions"]) == (("feed rate",), regions)
    held = ("--fix", "fuel=gas", "--fix", "feed rate=3")
    assert cli("inspect", "n.onnx", *held, "--against", "x[3]/300").status == 0
    assert "one of gas, oil" in cli("inspect", "n.onnx", "--fix", "fuel=coal").err


GAPS = {
    "a": ["" if k in (3, 4) else k % 7 for k in ROWS],
    "fuel": ["n/a" if k == 5 else ["gas", "oil"][k % 2] for k in ROWS],
    "y": ["NaN" if k == 6 else k for k in ROWS],
}


def test_empty_cells_are_refused_with_the_choices(source, cli):
    source(GAPS, missing="drop")
    outcome = cli("sweep", "--data", "t.csv", "--target", "y")
    assert outcome.status == 2
    assert all(text in outcome.err for text in ("row 8", "--missing drop", "--missing mean"))


def test_dropping_counts_the_rows(source):
    found = source(GAPS, missing="drop")
    assert sorted(joined(raw(found)[1])) == [0, 1, 2, *range(7, 40)]
    assert "Dropped 4 rows with a missing value." in found.facts.notes()


def test_gaps_get_the_mean_of_the_training_rows_and_no_target_is_made_up(source):
    found = source(GAPS, missing="mean")
    assert (found.facts.filled, found.facts.dropped_rows) == ({"a": 2, "fuel": 1}, 1)
    inputs, parts = raw(found)
    mean = np.mean([k % 7 for k in parts[0] if k not in (3, 4)])
    assert inputs[joined(parts).index(3), 1] == pytest.approx(mean)


def test_arrays_may_have_gaps_and_are_not_changed():
    points = np.where(np.arange(20) == 4, np.nan, np.arange(20.0))[:, None]
    found = Study({"data": (points, np.arange(20)), "missing": "mean"}).source
    assert found.facts.filled == {"x": 1}
    assert np.isnan(points[4, 0])


@pytest.mark.parametrize(
    ("row", "units"),
    [(["[1/s]", "", "kW"], {"x": "1/s", "y": "kW"}), (["-", "", "(%)"], {"y": "%"})],
)
def test_a_row_under_the_header_is_read_as_units(source, row, units):
    found = source({"fuel": ["gas", "oil"] * 20}, units=row)
    assert (found.facts.units, sum(found.sizes)) == (units, 40)
    with pytest.raises(InputError, match="Its columns are 'x', 'fuel', 'y'"):
        source({"fuel": ["gas", "oil"] * 20}, units=row, target="z")


@pytest.mark.parametrize("split", ["random", "last"])
def test_groups_stay_whole(source, split):
    found = source({"lot": [f"L{k // 3}" for k in ROWS]}, split_by="lot", split=split)
    parts = raw(found)[1]
    groups = [{k // 3 for k in part} for part in parts]
    assert sum(map(len, groups)) == len(set.union(*groups)) == 14
    assert sorted(joined(parts)) == list(ROWS)
    assert all(4 <= len(part) <= 8 for part in parts[1:])
    assert (max(parts[0]) < min(parts[1]) < min(parts[2])) == (split == "last")
    assert found.input_names == ("x",)


def test_two_groups_are_too_few(source):
    with pytest.raises(InputError, match="2 groups"):
        source({"lot": ["a", "b"] * 20}, split_by="lot")


@pytest.mark.parametrize(
    ("dates", "latest"),
    [
        (None, range(34, 40)),
        ([f"2024-01-01 {23 - k // 2}:{59 - k:02}" for k in ROWS], range(6)),
        ([f"{k % 20 + 1}/{2 - k // 20}/2024" for k in ROWS], range(14, 20)),
        ([f"{2 - k // 20}/{k % 20 + 1}/24" for k in ROWS], range(14, 20)),
        ([f"{k % 10 + 1}.{k // 10 + 1}.2024" for k in ROWS], range(34, 40)),
        ([f"5 May 2024 {k // 2 % 12 + 1}:{k:02} {'AP'[k < 12]}M" for k in ROWS], range(6, 12)),
    ],
)
def test_the_latest_rows_are_held_out(source, dates, latest):
    found = source({"logged": dates} if dates else {}, split="last")
    assert sorted(raw(found)[1][2]) == list(latest)


def test_dates_that_could_be_in_two_orders_are_refused(source):
    with pytest.raises(InputError, match="day or the month"):
        source({"logged": [f"{k * 7 % 12 + 1}/{k % 5 + 1}/2024" for k in ROWS]}, split="last")


def test_eval_reads_the_words_that_a_network_was_trained_on(cli, tmp_path):
    layer = Layer(np.array([[1.0, 10, 20]]), np.zeros(1))
    Network((layer,), "relu", ("x", "fuel=NA", "fuel=oil"), ("y",)).save(tmp_path / "n.onnx")
    (tmp_path / "t.csv").write_text("fuel,x\noil,1\nNA,2\n")
    assert [line.split(",")[-1] for line in cli("eval", "n.onnx", "t.csv").out.split()] == [
        *("y", "21.0", "12.0")
    ]
    (tmp_path / "t.csv").write_text("fuel,x\noil,1\ncoal,2\n")
    assert "'coal' is not a known category" in cli("eval", "n.onnx", "t.csv").err


@pytest.mark.parametrize("noise", [0, 0.01, 0.3])
def test_the_noise_is_found_even_by_way_of_a_poor_model(noise):
    rng = np.random.default_rng(0)
    points = rng.uniform(-1, 1, (600, 3))
    values = np.sin(2 * points[:, 0]) + points[:, 1] ** 3 + rng.normal(0, noise, 600)
    data = Study({"data": (points, 50 * values)}).source.dataset()
    line = Network((Layer(np.array([[0.8, 0.5, 0]]), np.zeros(1)),))
    assert estimate_noise(data, line, [])["y"] == pytest.approx(50 * noise, rel=0.15, abs=0.02)


def test_another_spelling_of_a_word_is_the_same_category(source):
    fuel = {"fuel": ["gas", "oil"] * 18 + ["OIL", "oil.", "Gas", "ｏｉｌ"]}
    found = source(fuel)
    assert found.facts.categories == {"fuel": ["gas", "oil"]}
    assert any("'OIL' as 'oil'" in note for note in found.facts.notes())
    assert len(source(fuel, categories="fuel").facts.categories["fuel"]) == 6


def test_words_are_matched_to_a_networks_inputs_in_any_case_unless_case_parts_them(tmp_path):
    (tmp_path / "t.csv").write_text("x,gas\n1,AIR\n2,Co\n3,CO\n")
    names = ["x", "gas=air", "gas=CO", "gas=Co"]
    table = read_table(tmp_path / "t.csv", expect=names)
    assert table.numbers([2, 3, 4]).tolist() == [[1, 0, 0], [0, 0, 1], [0, 1, 0]]


def test_a_row_of_dashes_under_the_header_is_units(source):
    found = source({"fuel": ["gas", "oil"] * 20}, units=["-", "", "-"])
    assert sorted(joined(raw(found)[1])) == [*ROWS]
