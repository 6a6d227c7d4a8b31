import json

import pytest

import depthwidth
from depthwidth.studies.paper import ball, l1_radial


def verdicts(summary):
    return [claim["verdict"] for claim in summary["claims"]]


def test_the_ball_recipe_separates_the_depths_and_resumes(cli, tmp_path):
    words = ("reproduce", "ball", "--quick", "--steps", 300, "--workers", 1, "-o", "out", "--json")
    summary = cli(*words).json
    assert verdicts(summary) == ["holds", "asymptotic only", "holds"]
    for row in summary["widths"] + summary["dimensions"]:
        assert row["far_rmse_floor"] < row["rmse_floor"] < row["trained_depth2"]
    assert summary["widths"][-1]["built_depth3"] < summary["widths"][-1]["rmse_floor"]
    out = tmp_path / "out"
    assert depthwidth.check(out / summary["witness"]["network"]).bound < summary["witness"]["floor"]
    assert all(
        (out / f"ball-{name}.png").stat().st_size > 10_000 for name in ("width", "dimension")
    )

    kept = {path: path.stat().st_mtime_ns for path in out.glob("ball/tuned-*.onnx")}
    assert cli(*words).json == summary
    assert len(kept) == 2
    assert kept == {path: path.stat().st_mtime_ns for path in kept}


def test_the_l1_recipe_is_exact_at_depth_3_only(tmp_path):
    depthwidth.reproduce("l1-radial", output=tmp_path, quick=True, steps=1000, workers=1)
    summary = json.loads((tmp_path / "claims.json").read_text())
    assert verdicts(summary) == ["asymptotic only", "holds", "holds", "holds"]
    (exact,) = summary["exact"]
    assert len(exact["hidden"]) == 2
    assert max(exact["hidden"]) <= 2 * exact["dimension"]
    assert depthwidth.check(tmp_path / exact["network"]).bound <= 1e-9
    assert exact["mse_over_delta"] < 1e-12 < min(row["mse_over_delta"] for row in summary["shells"])
    assert (tmp_path / "l1-radial-d3.png").stat().st_size > 10_000


@pytest.mark.parametrize(
    "claim",
    [
        lambda: ball._separation({"hidden": [600, 2], "bound": 0.01, "floor": 0.002}),
        lambda: ball._above_floor([{"trained_depth2": 0.05, "rmse_floor": 0.07}]),
        lambda: ball._above_floor([{"trained_depth2": None, "rmse_floor": 0.07}]),
        lambda: l1_radial._exact_claim([{"dimension": 4, "hidden": [9, 1], "bound": 1e-15}]),
    ],
)
def test_verdicts_follow_the_figures(claim):
    assert claim().verdict == "not reproduced"


def test_a_bounded_network_trains_under_the_hard_distribution():
    # The norm has no mean, so an unbounded network's error is infinite.
    result = depthwidth.sweep(
        "norm2(x) <= 0.6",
        dist={"x[3]": "eldan_shamir()"},
        hidden=[[16, 8]],
        activation="sigmoid",
        scale="none",
        seeds=1,
        rates=[0.03],
        steps=3000,
        workers=1,
    )
    assert result.shapes[0].val_rmse < 0.7 * result.baseline_rmse
