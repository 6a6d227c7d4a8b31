"""Whole studies of generated tables whose answer is known."""

import json

import numpy as np
import pytest
from browser import load_page

import depthwidth

QUICK = {"workers": 1, "baselines": False}


def verdict(function):
    points = np.random.default_rng(0).uniform(-1, 1, (6000, 6))
    options = {"depths": [2, 3], "budgets": [250], "rates": [0.01], "steps": 4000, "seeds": 4}
    result = depthwidth.sweep(data=(points, function(points)), **options, **QUICK)
    (row,) = result.summary()["depth_comparison"]
    assert max(row["parameters"]) <= 1.1 * min(row["parameters"])
    return row["verdict"]


def test_depth_2_does_not_lose_on_a_sum_of_ridge_functions():
    directions = np.random.default_rng(1).standard_normal((6, 3))
    found = verdict(lambda x: np.tanh(x @ directions).sum(axis=1))
    assert found in ("depth 2 wins", "no clear difference")


def test_depth_3_wins_on_a_function_of_the_l1_norm():
    assert verdict(lambda x: np.abs(np.abs(x).sum(axis=1) - 3)) == "depth 3 wins"


def test_a_goal_gives_a_network_that_meets_it_and_is_ready_for_a_solver(cli, tmp_path):
    def plant(flow, heat, is_oil):
        return np.c_[1e4 * flow + 500 * is_oil, 0.9 + 0.05 * np.abs(heat - 350) / 50]

    rng = np.random.default_rng(0)
    flow, heat, is_oil = rng.uniform(0, 2, 600), rng.uniform(300, 400, 600), rng.random(600) < 0.5
    measured = plant(flow, heat, is_oil) + rng.normal(0, [40, 0.0005], (600, 2))
    rows = zip(range(600), flow, heat, np.where(is_oil, "oil", "gas"), *measured.T, strict=True)
    lines = [
        "id,flow,heat,fuel,duty,purity",
        ",kg/s,K,,kW,-",
        *(",".join(map(str, r)) for r in rows),
    ]
    (tmp_path / "plant.csv").write_text("\n".join(lines))
    words = ["sweep", "--data", "plant.csv", "--target", "duty", "--target", "purity"]
    words += ["--depths", "2", "--widths", "1,2,8,40,200", "--steps", "1500", "-o", "study"]
    goals = ["--goal-rmse", "duty=150", "--goal-rmse", "purity=0.002"]
    result = cli(*words, *goals, "--json").json

    assert (result["recommended"]["hidden"], result["closest"]) == ([8], None)
    assert {shape["hidden"][0]: shape["seeds"] for shape in result["shapes"]} == {2: 1, 8: 3}
    for run in result["runs"]:
        best = min(run["trials"], key=lambda trial: trial["standardised"] or np.inf)
        assert run["rate"] == best["rate"]
        assert run["trials"][0]["rate"] < run["rate"] < run["trials"][-1]["rate"]
    assert result["noise"] == pytest.approx({"duty": 40, "purity": 0.0005}, rel=0.3)
    line, trees = (result["baselines"][key]["purity"] for key in ("linear", "boosted_trees"))
    assert line["test_r2"] < 0.1 < 0.99 < trees["test_r2"]

    network = depthwidth.load(tmp_path / "study" / result["recommended"]["network"])
    errors = (network(np.c_[flow, heat, ~is_oil, is_oil]) - measured) ** 2
    shares = {"train": 0.7, "val": 0.15, "test": 0.15}
    for own, mse in zip(result["recommended"]["per_target"].values(), errors.mean(0), strict=True):
        assert sum(s * own[f"{k}_rmse"] ** 2 for k, s in shares.items()) == pytest.approx(mse, 1e-3)
    assert (np.sqrt(errors.mean(axis=0)) < [150, 0.002]).all()
    assert cli("convert", "study/recommended.onnx", "out.onnx", "--bounds").status == 0
    bounds = json.loads((tmp_path / "out.onnx.bounds.json").read_text())
    assert (bounds[1]["lower_bound"], bounds[1]["upper_bound"]) == (heat.min(), heat.max())
    assert depthwidth.open_sweep("study").summary() == result
    facts = load_page(tmp_path / "study" / "report.html", tmp_path)
    assert all(text in facts["text"] for text in ("Recommended: 8", "duty (kW)", "'id'"))

    missed = cli(*words, "--goal-rmse", "duty=1", "--seeds", "1")
    assert (missed.status, "No shape met the goal. Closest" in missed.out) == (0, True)
    assert not (tmp_path / "study" / "recommended.onnx").exists()


def test_the_polish_gains_on_a_smooth_table_and_reuses_the_training(tmp_path, monkeypatch):
    monkeypatch.setattr("depthwidth.training.sweeps.SweepResult.to_html", lambda self: "")
    points = np.random.default_rng(0).uniform(-1, 1, (500, 2))
    values = np.sin(2 * points[:, 0]) * points[:, 1]
    options = {"hidden": [12], "activation": "tanh", "rates": [0.02], "seeds": 1, "steps": 2000}
    options |= {"data": (points, values), "output": tmp_path, **QUICK}
    (plain,) = depthwidth.sweep(**options).runs
    (polished,) = depthwidth.sweep(**options, polish=True).runs
    assert polished.trials == plain.trials
    assert polished.test_rmse < plain.test_rmse / 3
    assert np.abs(polished.network(points)[:, 0] - values).std() < plain.test_rmse / 3
    assert depthwidth.sweep(**options).runs == (plain,)


def test_a_model_file_is_a_target(tmp_path):
    (tmp_path / "m.txt").write_text("T in 300:450\nrate = T / 150\noutput rate eps 0.1\n")
    options = {"hidden": [4], "seeds": 1, "rates": [0.03], "steps": 300, "train_size": 500}
    network = depthwidth.sweep(model=tmp_path / "m.txt", **options, **QUICK).network
    assert (network.output_names, network.input_ranges) == (("rate",), {"T": (300, 450)})
    assert network([375])[0, 0] == pytest.approx(2.5, abs=0.05)
