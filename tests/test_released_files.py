"""Files that formats 1 and 2 wrote. Every later release opens them whole. Never regenerate them."""

import json
import shutil
from pathlib import Path

import pytest
from build_oracle import worst_error
from released_formulas import SCALAR, SIDES, VECTOR

import depthwidth

FIXTURES = Path(__file__).parent / "fixtures"
FORMULAS = SCALAR | VECTOR
SWEEPS = ["sweep-v1", "sweep-table-v1", "sweep-law-v1", "sweep-default-v1"]


@pytest.mark.parametrize("name", FORMULAS)
def test_every_form_of_the_language_checks_and_keeps_its_meaning(name):
    text, meaning = FORMULAS[name]
    verdict = depthwidth.check(FIXTURES / "language-v1" / f"{name}.onnx")
    network = verdict.network
    assert list(verdict.target.texts) == ([text] if isinstance(text, str) else text)
    assert verdict.bound <= network.bound <= 0.02
    for output in range(network.outputs):
        error = worst_error(network, lambda point, at=output: meaning(*point)[at], SIDES, output)
        assert error <= verdict.bound


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("networks-v*/*.onnx")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_every_kind_of_claim_checks_after_it_is_saved_again(path, tmp_path):
    original = depthwidth.check(path)
    depthwidth.load(path).save(tmp_path / "again.onnx")
    assert depthwidth.check(tmp_path / "again.onnx").bound == original.bound
    assert original.bound <= original.network.bound


@pytest.mark.parametrize("name", SWEEPS)
def test_a_sweep_opens_with_its_figures_and_networks(name):
    saved = json.loads((FIXTURES / name / "results.json").read_text())
    result = depthwidth.open_sweep(FIXTURES / name)
    for run, stored in zip(result.runs, saved["runs"], strict=True):
        assert (run.val_rmse, run.test_rmse) == (stored["val_rmse"], stored["test_rmse"])
        assert list(run.network.hidden) == stored["hidden"]
    assert list(result.answer.best.hidden) == saved["best"]["hidden"]


@pytest.mark.parametrize("name", SWEEPS)
def test_a_spec_resumes_its_sweep_without_training(name, tmp_path):
    folder = shutil.copytree(FIXTURES / name, tmp_path / name)
    before = {path: path.read_bytes() for path in folder.glob("checkpoints/*")}
    result = depthwidth.sweep(folder / "study.toml", output=folder)
    assert result.runs == depthwidth.open_sweep(FIXTURES / name).runs
    assert {path: path.read_bytes() for path in folder.glob("checkpoints/*")} == before
