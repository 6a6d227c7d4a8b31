import numpy as np
import pytest
from browser import load_page

import depthwidth
from depthwidth.studies.tradeoffs import descent

UNIT = {"x": (0, 1)}


def test_floor_built_and_trained_stand_in_one_norm_on_one_page(cli, tmp_path):
    words = ["--eps", "1e-2,1e-3", "--depths", "2,3", "--steps", "300", "--seeds", "2", "--train"]
    result = cli("tradeoff", "x^2", "--box", "x=0:1", *words, "-o", "out", "--json").json
    points = np.linspace(0, 1, 100_001)
    for row in result["rows"]:
        trained = depthwidth.load(tmp_path / "out" / row["trained"]["file"])
        assert list(trained.hidden) == row["hidden"]
        error = np.abs(trained(points)[:, 0] - points**2).max()
        assert row["trained"]["error"] == pytest.approx(error, rel=1e-3)
        assert 0 < row["error_floor"] <= min(row["bound"], *row["trained"]["errors"])
        assert row["trained"]["rmse"] < error
    facts = load_page(tmp_path / "out" / "report.html", tmp_path)
    assert len(facts["pictures"]) == 3
    assert "Trained errors are estimated" in facts["text"]


def test_each_series_is_labelled_and_another_recipe_shares_the_folder(tmp_path):
    for steps in (20, 30):
        train = {"steps": steps, "seeds": 1, "rates": [0.01]}
        result = depthwidth.tradeoff("x^2", UNIT, 1e-2, depths=2, train=train, output=tmp_path)
    assert len(list(tmp_path.glob("training-*/results.json"))) == 2
    (row,) = result.rows
    assert {line.get_label(): line.get_ydata()[0] for line in result.plot_errors().lines} == {
        "Trained: best seed (estimated)": row.trained.error,
        "Built: at most this (proven)": row.bound,
        "Floor: at least this (proven)": row.error_floor,
    }


def test_seeds_that_diverge_are_reported():
    train = {"steps": 200, "seeds": 1, "rates": [1e20], "optimizer": "sgd"}
    result = depthwidth.tradeoff("x^2", UNIT, 1e-2, depths=2, train=train)
    assert result.summary()["rows"][0]["trained"]["error"] is None
    assert "diverged" in str(result)
    assert "diverged" in result.to_html()


def test_shapes_too_large_to_train_keep_their_floor(monkeypatch):
    monkeypatch.setattr(descent, "MAX_PARAMETERS", 5)
    result = depthwidth.tradeoff("x^2", UNIT, 1e-2, depths=2, train=True)
    assert result.rows[0].trained is None
    assert result.rows[0].error_floor > 0
    assert "were not trained" in result.notes[0]
    assert "not trained" in result.to_html()
