from dataclasses import replace

import numpy as np
import pytest

from depthwidth.core.tolerance import Tolerance
from depthwidth.target import make_target
from depthwidth.training.fitting.descent import random_weights
from depthwidth.training.fitting.minimax import Candidate
from depthwidth.training.fitting.moves import Trainer
from depthwidth.training.fitting.neurons import pruned, split
from depthwidth.training.fitting.problem import Problem
from depthwidth.training.fitting.proving import Prover
from depthwidth.training.polish import Samples
from depthwidth.training.weights import Weights


def trainer_for(formula, eps=1.0):
    target = make_target(formula, {"x": (-1, 1), "y": (-1, 1)})
    return Trainer(Problem(target, Tolerance((eps,), (0.0,)), seed=0), 1, lambda line: None)


@pytest.mark.parametrize("layer", [0, 1])
def test_a_neuron_that_is_split_and_removed_again_leaves_the_function(layer):
    rng = np.random.default_rng(0)
    weights, points = random_weights((2, 5, 4, 2), rng).astype(float), rng.normal(size=(2, 500))
    exact = Samples(points, weights(points), np.ones((2, 500)))
    wider = split(weights, exact, layer, rng)
    assert wider.hidden == ((6, 4), (5, 5))[layer]
    again = pruned(wider, exact, (5, 4))
    assert again.hidden == (5, 4)
    assert np.abs(exact.errors(again)).max() < 1e-6


def test_a_move_keeps_within_the_widths():
    trainer = trainer_for("x*y")
    weights = random_weights((2, 9, 2, 1), trainer.problem.rng)
    assert trainer.moved(weights, 10, (5, 5)).hidden == (5, 5)
    assert trainer.resized(weights, (3, 6)).hidden == (3, 6)


def test_a_spike_that_sampling_misses_is_found_by_the_proof_and_trained_away():
    trainer = trainer_for("x", eps=0.01)
    problem, width = trainer.problem, 1e-5
    spread, offset = problem.units.spread[0], problem.units.offset[0]
    first = [[1, 0, 1], *([1, 0, -0.3 + shift * width] for shift in (1, 0, -1))]
    last = np.array([[1, *(np.array([1, -2, 1]) * 0.5 / width), -1 - offset]]) / spread
    weights, samples = Weights((np.array(first, float), last)), problem.drawn(1000)
    unaware = Candidate(weights, np.abs(samples.errors(weights)).max(), samples)
    prover = Prover(replace(trainer, effort=0.1), "float64", None, 1)
    assert unaware.error < problem.goal
    assert prover.proof(weights, problem.tolerance).holds is False
    assert prover.within_tolerance(unaware).proof.holds
