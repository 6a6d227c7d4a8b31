import csv
import json

import numpy as np
import pytest
from browser import load_page

from depthwidth.exchange import load


def test_markup_in_a_column_name_stays_text(cli, tmp_path):
    target = "<script>console.error(1)</script><blink>$\\frac{$ [bold]"
    names = ["=1+1", "<marquee>" + "long" * 40, target]
    with open("t.csv", "w", newline="") as stream:
        csv.writer(stream).writerows([names, *np.random.default_rng(0).random((60, 3))])
    words = ["--target", target, "--hidden", "4", "--hidden", "3,3", "--steps", "50", "-o", "run"]
    outcome = cli("sweep", "--data", "t.csv", *words)
    assert target in outcome.out
    facts = load_page(tmp_path / "run" / "report.html", tmp_path)
    assert all(name in facts["text"] for name in names)
    assert not {"script", "blink", "marquee"} & set(facts["tags"])
    assert len(facts["pictures"]) == 4


@pytest.mark.parametrize("name", ["figure1", "l1"])
def test_an_experiment_runs_from_the_command_to_the_page(cli, tmp_path, name):
    words = ["--quick", "--steps", "200", "--seeds", "1", "-o", "out", "--json"]
    result = cli("reproduce", name, *words).json
    assert [run["hidden"] for run in result["runs"]] == [[100, 20], [100], [200], [400], [800]]
    assert load(tmp_path / "out" / result["runs"][0]["network"]).hidden == (100, 20)
    assert json.loads((tmp_path / "out" / "claims.json").read_text()) == result
    facts = load_page(tmp_path / "out" / "report.html", tmp_path)
    assert len(facts["pictures"]) == 2
    assert "reduced size" in facts["text"]
    assert ("our own design" in facts["text"]) == (name == "l1")
    assert all(f"{c['name']}: {c['verdict']}" in facts["text"] for c in result["claims"])
