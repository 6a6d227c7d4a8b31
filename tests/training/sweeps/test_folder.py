"""Whole sweeps, small enough to take seconds, and the folders that they leave."""

import csv
import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from depthwidth.core.errors import InputError
from depthwidth.training import jobs
from depthwidth.training.state import State
from depthwidth.training.sweeps import open_sweep, schedule, sweep
from depthwidth.training.sweeps.store import locked_store

SMALL = {
    "formula": "norm2(x) <= 1",
    "dist": {"x[3]": "radial(p=2, max=2)"},
    "hidden": [[12], [8, 4]],
    "seeds": 2,
    "rates": [0.03],
    "steps": 300,
    "train_size": 1000,
    "val_size": 200,
    "test_size": 200,
    "workers": 1,
}
FIXTURE = Path(__file__).parents[2] / "fixtures" / "sweep-v1"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return sweep(**SMALL, output=tmp_path_factory.mktemp("original"))


@pytest.fixture
def copy(original, tmp_path):
    return shutil.copytree(original.folder, tmp_path / "copy")


@pytest.fixture
def no_pictures(monkeypatch):
    monkeypatch.setattr("depthwidth.training.sweeps.SweepResult.to_html", lambda self: "")


def products(folder):
    paths = [*folder.glob("*.csv"), folder / "results.json", *folder.glob("networks/*")]
    return {path.name: path.read_bytes() for path in paths}


def written(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("checkpoints/*")}


def test_the_folder_holds_the_spec_the_results_and_the_report(original):
    spec = json.loads((original.folder / "spec.json").read_text())
    assert (spec["version"], spec["seeds"], spec["hidden"]) == (2, [0, 1], [[12], [8, 4]])
    assert spec["schema"] == "depthwidth.sweep"
    assert spec["environments"][0]["numpy"] == np.__version__
    rows = list(csv.DictReader((original.folder / "results.csv").read_text().splitlines()))
    assert [float(row["val_rmse"]) for row in rows] == [run.val_rmse for run in original.runs]
    assert (original.folder / "report.html").read_text().count("data:image/png") == 4
    assert all(run.status == "ok" and run.val_rmse < 0.35 for run in original.runs)


def test_a_saved_sweep_opens_as_it_was(original):
    opened = open_sweep(original.folder)
    assert opened.summary() == original.summary()
    assert np.array_equal(opened.network(np.eye(3)), original.network(np.eye(3)))
    assert "Best shape" in opened._repr_html_()


def test_a_sweep_of_format_version_1_still_opens():
    result = open_sweep(FIXTURE)
    saved = json.loads((FIXTURE / "results.json").read_text())
    assert saved["version"] == 1
    assert [run.val_rmse for run in result.runs] == [run["val_rmse"] for run in saved["runs"]]
    assert list(result.answer.best.hidden) == saved["best"]["hidden"]
    assert result.network([0.5])[0, 0] == pytest.approx(0.18666852033634546)


@pytest.mark.usefixtures("no_pictures")
def test_a_sweep_of_format_version_1_still_takes_its_checkpoints(tmp_path):
    folder = shutil.copytree(FIXTURE, tmp_path / "sweep")
    before = written(folder)
    result = sweep(folder / "study.toml", output=folder)
    assert result.runs == open_sweep(FIXTURE).runs
    assert written(folder) == before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 2', '"version": 3', "Upgrade"),
        ('"curve"', '"c"', "damaged"),
        ("{", "", "damaged"),
    ],
)
def test_a_newer_or_damaged_folder_is_explained(copy, old, new, message):
    (copy / "results.json").write_text((copy / "results.json").read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        open_sweep(copy)


@pytest.mark.usefixtures("no_pictures")
def test_adding_a_seed_trains_only_the_new_runs(original, copy):
    before = written(copy)
    result = sweep(**SMALL | {"seeds": 3}, output=copy)
    assert written(copy).items() > before.items()
    assert tuple(run for run in result.runs if run.seed < 2) == original.runs


@pytest.mark.usefixtures("no_pictures")
def test_a_damaged_checkpoint_is_trained_again(original, copy):
    victim = next(copy.glob("checkpoints/*"))
    victim.write_bytes(victim.read_bytes()[:500])
    sweep(**SMALL, output=copy)
    assert products(copy) == products(original.folder)


@pytest.mark.usefixtures("no_pictures")
def test_a_full_disk_loses_nothing_and_more_workers_change_nothing(original, tmp_path, monkeypatch):
    monkeypatch.setattr(schedule, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(jobs, "_MAP_FROM_BYTES", 0)

    def no_space(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as disk:

        def fill_the_disk(progress):
            if progress.done > 0.6 * progress.total:
                disk.setattr(os, "fsync", no_space)

        with pytest.raises(InputError, match=r"No space left.*resume"):
            sweep(**SMALL, output=tmp_path, progress=fill_the_disk)
    states = [State.from_bytes(path.read_bytes()) for path in tmp_path.glob("checkpoints/*")]
    assert any(state.status == "running" and state.step for state in states)
    seen = []
    sweep(**SMALL | {"workers": 2}, output=tmp_path, progress=seen.append)
    assert seen[0].done > 0.6 * seen[0].total
    assert products(tmp_path) == products(original.folder)
    assert not list(tmp_path.glob(".*.npy"))


@pytest.mark.parametrize(
    ("change", "message"),
    [({"steps": 301}, "steps = 300, not 301"), ({"formula": "norm2(x) <= 2"}, "target or data")],
)
def test_a_different_study_is_refused(original, copy, change, message):
    with pytest.raises(InputError, match=message):
        sweep(**SMALL | change, output=copy)
    assert products(copy) == products(original.folder)


def test_a_second_writer_is_refused(original, copy):
    with locked_store(copy, original.study), pytest.raises(InputError, match="Another sweep"):
        sweep(**SMALL, output=copy)


def test_files_that_are_not_a_sweeps_are_left_alone(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(InputError, match="not a sweep"):
        sweep(**SMALL, output=tmp_path)
    assert (tmp_path / "results.csv").read_text() == "mine"


def test_a_rate_that_diverges_is_reported_and_the_others_go_on():
    options = SMALL | {"hidden": [[12]], "seeds": 1, "optimizer": "sgd"}
    (run,) = sweep(**options | {"rates": [0.03, 1e9]}).runs
    assert [trial.status for trial in run.trials] == ["ok", "diverged"]
    assert (run.status, run.rate) == ("ok", 0.03)
    (lost,) = sweep(**options | {"rates": [1e9]}).summary()["runs"]
    assert (lost["status"], lost["val_rmse"], lost["network"]) == ("diverged", None, None)


def test_a_table_in_awkward_units_gives_networks_on_raw_inputs(cli, tmp_path):
    rng = np.random.default_rng(0)
    time, area = 1.7e9 + rng.uniform(0, 100, 400), rng.uniform(1e-4, 2e-4, 400)
    price = 5e5 + 1e9 * area + 2e3 * abs(time - 1.7e9 - 50) + rng.normal(0, 2e3, 400)
    np.savetxt("t.csv", np.c_[time, price, area], "%.17g", ",", header="t,price,area", comments="")
    words = ["sweep", "--data", "t.csv", "--target", "price", "--hidden", "16", "--seeds", "1"]
    outcome = cli(*words, "--steps", "1000", "--workers", "1", "-o", "run", "--json")
    assert (outcome.status, outcome.err) == (0, "")
    (run,) = outcome.json["runs"]
    assert (run["hidden"], run["seed"], run["status"]) == ([16], 0, "ok")
    assert 1.2e3 < run["test_rmse"] < 3.5e3
    session = onnxruntime.InferenceSession(tmp_path / "run" / run["network"])
    (predicted,) = session.run(None, {"input": np.c_[time, area]})
    shares = {"train_rmse": 0.7, "val_rmse": 0.15, "test_rmse": 0.15}
    reported = sum(share * run[name] ** 2 for name, share in shares.items())
    assert np.mean((predicted[:, 0] - price) ** 2) == pytest.approx(reported, rel=1e-3)
    assert open_sweep("run").network.input_names == ("t", "area")

    Path("t.csv").write_text(Path("t.csv").read_text().replace(f"{price[7]:.17g}", "1"))
    assert "different study" in cli(*words, "--steps", "1000", "-o", "run").err
