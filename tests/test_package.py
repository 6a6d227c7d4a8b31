"""The public names, the network type, and files that earlier releases wrote."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import depthwidth
from depthwidth import InputError, Layer, Network
from depthwidth.core.files import write_atomically
from depthwidth.core.printing import rounded_down, rounded_up

FIXTURES = Path(__file__).parent / "fixtures"
SAVED = {
    "spline": lambda x, y: x * y + np.sin(x) + np.cos(6 * y),
    "bits": lambda x, y: x * y + np.exp(x),
    "solver": lambda x, y: np.maximum(x * y, np.pi * np.hypot(x, y) - 2),
}


def test_every_public_name_loads():
    assert all(callable(getattr(depthwidth, name)) for name in depthwidth.__all__)
    assert not hasattr(depthwidth, "no_such_name")


@pytest.mark.parametrize("name", SAVED)
def test_networks_of_format_1_still_open_and_check(name):
    path = FIXTURES / "networks-v1" / f"{name}.onnx"
    network, points = depthwidth.load(path), np.random.default_rng(0).uniform(-1, 1, (200, 2))
    assert network.certificate["format"] == 1
    assert depthwidth.check(path).bound <= network.bound
    assert np.abs(network(points)[:, 0] - SAVED[name](*points.T)).max() <= network.bound


@pytest.mark.parametrize("kind", ["margin", "mse", "tuned"])
def test_indicators_of_format_1_still_open_and_check(kind):
    verdict = depthwidth.check(FIXTURES / "networks-v1" / f"{kind}.onnx")
    assert verdict.network.certificate["kind"] == kind
    assert verdict.network([[0, 0, 0], [1, 1, 1]])[:, 0] == pytest.approx([1, 0], abs=1e-9)


def test_a_network_is_immutable_and_checks_its_points():
    weights = np.array([[1.0, -1.0]])
    network = Network((Layer(weights, np.zeros(1)), Layer(np.ones((1, 1)), np.ones(1))))
    weights[0, 0] = 5
    assert network([[3, 1], [1, 3]]).tolist() == [[3], [1]]
    assert network([3, 1]).tolist() == [[3]]
    with pytest.raises(ValueError, match="read-only"):
        network.layers[0].weights[0, 0] = 2
    with pytest.raises(InputError, match=r"\(N, 2\)"):
        network([[1, 2, 3]])


def test_a_notebook_shows_the_formula_as_text():
    network = depthwidth.load(FIXTURES / "networks-v1" / "spline.onnx")
    marked = {**network.certificate, "target": {"formulas": ["<b>x</b>"]}}
    page = replace(network, certificate=marked)._repr_html_()
    assert "&lt;b&gt;x" in page and f"<td>{network.neurons}</td>" in page


def test_printed_figures_never_strengthen_a_claim():
    assert (rounded_up(1.2301e-7), rounded_down(1.2399e-7)) == ("1.24e-07", "1.23e-07")
    assert (rounded_up(0.25), rounded_down(0.25), rounded_up(0.0)) == ("0.25", "0.25", "0")
    assert (rounded_down(5e-324, 4), rounded_up(1.797e308)) == ("4.940e-324", "1.80e+308")


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "net.onnx").write_text("old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(InputError, match="No space left"):
        write_atomically(tmp_path / "net.onnx", "new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("net.onnx", "old")]
