"""First training: Adam in the eigenbasis of each layer's gradients (SOAP), on rising p-norms."""

from itertools import pairwise

import numpy as np

from depthwidth.inspection.search import DEFAULT_BOXES
from depthwidth.network import FloatArray
from depthwidth.training.fitting.problem import Problem
from depthwidth.training.polish import evenly_drawn, p_norm, relative_power
from depthwidth.training.weights import Weights

_BATCH, _STRETCH, _FRESH, _HARD = 512, 50, 12_000, 1_000
_RATE, _MOMENTUM, _MEMORY = 0.03, 0.95, 0.99
_LAST_POWER = 10
_DECAY = 0.02
_PATH_PENALTY, _MOST_PENALTY = 0.01, 3e-4


def random_weights(sizes: tuple[int, ...], rng: np.random.Generator) -> Weights:
    matrices = [rng.normal(size=(n, m + 1)) / np.sqrt(m) for m, n in pairwise(sizes)]
    for matrix in matrices:
        matrix[:, -1] /= 2
    matrices[-1] *= 0.3
    return Weights(tuple(matrices)).astype(np.float32)


def descended(problem: Problem, start: Weights, steps: int, pace: float = 1) -> Weights:
    """The weights after `steps` batches of fresh points. A `pace` under 1 stays near `start`."""
    weights, rng = start.astype(np.float32), problem.rng
    layers = [_Moments(matrix) for matrix in weights.matrices]
    hard = problem.drawn(_HARD)
    # Bends that cancel leave the function alone, but loosen a proof by the square of a box's side.
    side = DEFAULT_BOXES ** (-1 / problem.target.inputs)
    penalty = min(_PATH_PENALTY * side**2, _MOST_PENALTY)
    for first in range(0, steps, _STRETCH):
        power = round(2 * (_LAST_POWER / 2) ** max(0, (first / steps - 0.3) / 0.7))
        samples = problem.drawn(_FRESH)
        if power > 2:
            hard = problem.climbed(weights, samples[: _FRESH // 4] + hard, _HARD, 3)
            samples += hard
        errors = samples.errors(weights)
        if not 0 < (norm := p_norm(errors, power)) < np.inf:
            break
        # Points of large error are drawn more often, and count for less each time.
        odds = relative_power(np.abs(errors).max(axis=0), power // 2 - 1)
        odds = odds / odds.mean() + 0.3
        order = rng.permutation(evenly_drawn(odds, _BATCH * _STRETCH, rng.random()))
        drawn, shares = samples[order], 1 / (_BATCH * odds[order])
        emphasis = drawn.emphasis / norm
        for step in range(first, min(first + _STRETCH, steps)):
            at = slice((step - first) * _BATCH, (step - first + 1) * _BATCH)
            inputs, outputs = weights.forward(drawn.points[:, at])
            misses = (outputs - drawn.values[:, at]) * emphasis[:, at]
            pull = misses * np.clip(np.abs(misses), 0.05, 1 + 8 / power) ** (power - 2)
            gradients = weights.gradients(inputs, pull * emphasis[:, at] * shares[at])
            for gradient, more in zip(gradients, _path_gradients(weights), strict=True):
                gradient[:, :-1] += penalty / norm * more
            rate = pace * _RATE * min(1, (step + 1) / 50) * (1 - step / steps) ** 1.5
            for matrix, moments, gradient in zip(weights.matrices, layers, gradients, strict=True):
                matrix -= rate * (moments.direction(gradient, step) + _DECAY * matrix)
    return weights


def _path_gradients(weights: Weights) -> list[FloatArray]:
    """The derivative, by each weight, of the sum over paths of |the product of their weights|.

    That sum is the slope that the network would have if none of its neurons cancelled another.
    """
    matrices = [matrix[:, :-1] for matrix in weights.matrices]
    sizes = [np.abs(matrix) for matrix in matrices]
    into, out = [np.ones(sizes[0].shape[1], np.float32)], [np.ones(len(sizes[-1]), np.float32)]
    for before, after in zip(sizes[:-1], sizes[:0:-1], strict=True):
        into.append(before @ into[-1])
        out.insert(0, out[0] @ after)
    return [np.sign(m) * np.outer(o, i) for m, o, i in zip(matrices, out, into, strict=True)]


class _Moments:
    """Running averages of one matrix's gradients, and the bases in which they are uncorrelated."""

    def __init__(self, matrix: FloatArray) -> None:
        self._mean, self._square = np.zeros_like(matrix), np.zeros_like(matrix)
        self._rows, self._columns = (np.zeros((n, n), matrix.dtype) for n in matrix.shape)

    def direction(self, gradient: FloatArray, step: int) -> FloatArray:
        if step % 2 == 0:
            self._rows += 0.02 * (gradient @ gradient.T - self._rows)
            self._columns += 0.02 * (gradient.T @ gradient - self._columns)
        if step % 40 == 0:
            self._bases = np.linalg.eigh(self._rows)[1], np.linalg.eigh(self._columns)[1]
        left, right = self._bases
        self._mean += (1 - _MOMENTUM) * (gradient - self._mean)
        turned = left.T @ gradient @ right
        self._square += max(1 - _MEMORY, 1 / (step + 1)) * (turned * turned - self._square)
        scale = np.sqrt(self._square)
        scale += 1e-5 * scale.max() + 1e-20
        return np.asarray(left @ (left.T @ self._mean @ right / scale) @ right.T)
