"""Float32 networks within 1e-5 of their output's range."""

import mpmath as mp
import numpy as np
import pytest
from build_oracle import run_exactly, worst_error

import depthwidth
from depthwidth.compiler.circuit.gathering import gathered
from depthwidth.network import Layer, Network


@pytest.mark.parametrize(
    ("text", "box", "spread", "truth"),
    [
        ("(1 - x^2)*v - x", dict.fromkeys("xv", (-3, 3)), 54, lambda x, v: (1 - x * x) * v - x),
        ("tanh(x)", {"x": (-4, 4)}, 1.99, mp.tanh),
    ],
)
def test_float32_reaches_five_digits(text, box, spread, truth, tmp_path):
    depthwidth.build(text, box, 1e-5 * spread, dtype="float32").save(tmp_path / "net.onnx")
    network = depthwidth.check(tmp_path / "net.onnx").network
    error = worst_error(network, lambda point: truth(*point), [*box.values()])
    assert network.dtype == "float32" and error <= network.bound <= 1e-5 * spread


def test_splitting_sums_keeps_the_function_exactly():
    rng = np.random.default_rng(0)
    shapes = (40, 2), (30, 40), (2, 30)
    layers = tuple(Layer(rng.normal(size=shape), rng.normal(size=shape[0])) for shape in shapes)
    proof = {"limits": [*range(1, 71)], "banks": [[2, 41], [42, 71]]}
    split, renumbered = gathered(layers, [np.ones(40), np.ones(30)], proof)
    assert len(split) == 5
    for point in rng.normal(size=(3, 2)):
        assert run_exactly(Network(split), point) == run_exactly(Network(layers), point)
    limits = [[renumbered["limits"][at - 2] for at in bank] for bank in renumbered["banks"]]
    assert limits == [[1, 40], [41, 70]] and len(renumbered["limits"]) == Network(split).neurons
