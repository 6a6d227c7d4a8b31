import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from scipy.optimize import linprog

from depthwidth.network import Layer, Network
from depthwidth.training import polish
from depthwidth.training.polish import Polisher, Samples, polished
from depthwidth.training.weights import Weights


def random_network(sizes, activation, rng):
    layers = (Layer(rng.normal(size=(n, m)), rng.normal(size=n)) for m, n in pairwise(sizes))
    return Network(tuple(layers), activation)


def disturbed(network, rng):
    layers = (
        Layer(a.weights * rng.normal(1, 0.03, a.weights.shape), a.bias * 1.02)
        for a in network.layers
    )
    return Network(tuple(layers), network.activation)


@pytest.mark.parametrize("activation", ["relu", "tanh", "sigmoid"])
@pytest.mark.parametrize("max_dense", [polish.MAX_DENSE, 0], ids=["dense", "iterative"])
def test_a_disturbed_network_returns_to_its_own_values(monkeypatch, activation, max_dense):
    monkeypatch.setattr(polish, "MAX_DENSE", max_dense)
    rng = np.random.default_rng(0)
    teacher = random_network((2, 4, 3, 2), activation, rng)
    points = rng.normal(size=(700, 2))
    values, start = teacher(points), disturbed(teacher, rng)
    networks = [start, *polished(start, points, values, steps=25)]
    errors = [np.mean(((one(points) - values) / values.std(axis=0)) ** 2) for one in networks]
    assert all(after < before or before < 1e-25 for before, after in pairwise(errors))
    assert errors[-1] < 1e-5 * errors[0]


def test_an_affine_network_reaches_least_squares_whatever_the_units():
    rng = np.random.default_rng(1)
    points = np.column_stack([rng.normal(1e5, 1e3, 50), rng.normal(0, 1e-4, 50), np.full(50, 7.0)])
    values = 3e8 + points @ [[20.0], [1e8], [0]] + rng.normal(0, 1e3, (50, 1))
    *_, last = polished(random_network((3, 1), "relu", rng), points, values)
    basis = np.column_stack([points[:, :2] / [1e5, 1e-4], np.ones(50)])
    assert last(points) == pytest.approx(basis @ np.linalg.lstsq(basis, values)[0], abs=0.1)


def test_rising_powers_approach_the_minimax_line():
    x = np.linspace(-1, 1, 201)
    samples = Samples(x[None], np.exp(2 * x)[None], np.ones((1, 201)))
    polisher = Polisher(Weights((np.zeros((1, 2)),)))
    for power in (2, 8, 32, 128, 512):
        weights = polisher.run(samples, power, 20)
    sides = [[sign * at, sign, -1] for sign in (1, -1) for at in x]
    ends = np.concatenate([np.exp(2 * x), -np.exp(2 * x)])
    least = linprog([0, 0, 1], sides, ends, bounds=(None, None)).fun
    assert least <= np.abs(samples.errors(weights)).max() < 1.005 * least


def test_an_exact_network_takes_no_step():
    network = Network((Layer(np.ones((1, 1)), np.zeros(1)),))
    points = np.array([[-1.0], [1.0]])
    assert list(polished(network, points, points)) == []


def test_memory_is_that_of_the_table_and_not_of_its_jacobian():
    rng = np.random.default_rng(2)
    network, points = random_network((2, 16, 16, 1), "relu", rng), rng.normal(size=(100_000, 2))
    tracemalloc.start()
    assert len(list(polished(network, points, np.sin(points[:, :1]), steps=1))) == 1
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(points) * network.parameters / 10
