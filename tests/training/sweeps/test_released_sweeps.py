"""A sweep that the first release left in mid-training. Never regenerate it."""

import shutil
from pathlib import Path

import numpy as np

from depthwidth.training.state import State
from depthwidth.training.sweeps import sweep

INTERRUPTED = Path(__file__).parents[2] / "fixtures" / "sweep-interrupted-v1"


def test_an_interrupted_sweep_resumes_to_the_numbers_of_a_whole_one(tmp_path, monkeypatch):
    monkeypatch.setattr("depthwidth.training.sweeps.SweepResult.to_html", lambda self: "")
    folder = shutil.copytree(INTERRUPTED, tmp_path / "resumed")
    saved = State.from_bytes(next(folder.glob("checkpoints/*")).read_bytes())
    seen = []
    (resumed,) = sweep(folder / "study.toml", progress=seen.append).runs
    (whole,) = sweep(folder / "study.toml", output=tmp_path / "whole").runs
    assert 0 < seen[0].done / seen[0].total == saved.step / 240 < 0.5
    assert resumed.curve.val[: len(saved.curve_val)] == saved.curve_val
    # Its first steps were rounded by another CPU. Tanh does not amplify that, as a kink could.
    np.testing.assert_allclose(resumed.curve.val, whole.curve.val, rtol=1e-3)
    np.testing.assert_allclose(resumed.curve.train, whole.curve.train, rtol=1e-3)
    for run in (resumed, whole):
        assert run.kept_step == 86
        np.testing.assert_allclose([run.val_rmse, run.test_rmse], [1343.411, 1737.156], rtol=1e-3)
