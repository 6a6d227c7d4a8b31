"""Lowers the largest error: polish on a high p-norm, find the new worst points, and repeat."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from depthwidth.training.fitting.problem import Problem
from depthwidth.training.polish import Polisher, Samples
from depthwidth.training.weights import Weights

RISING_POWERS = (4, 8, 8, 8, 16, 16, 16, 32, 32, 32, 32, 64, 64, 64, 64)
HIGH_POWERS = (32, 32, 64, 64, 64, 128, 128, 128)
_STEPS_PER_ROUND = 3
_KEPT_ROUNDS = 6
# The second half of the rounds seldom lowers the error by more than this factor.
_LATE_GAIN = 1.2
_FLOAT32_REACH = 1e-4


@dataclass(frozen=True)
class Candidate:
    """`error` is an estimate: the largest that was found, at the points `worst`."""

    weights: Weights
    error: float
    worst: Samples

    @property
    def neurons(self) -> int:
        return sum(self.weights.hidden)


def measured(
    problem: Problem, weights: Weights, known: Samples | None = None, care: int = 1
) -> Candidate:
    """The weights with their worst points, which are sought afresh and near the `known` ones."""
    count = _worst_count(weights)
    starts = problem.drawn(8 * count * care)
    worst = problem.climbed(weights, starts if known is None else starts + known, count, 10 * care)
    errors = [np.abs(part.errors(weights)).max() for part in (worst, known) if part]
    return Candidate(weights, float(np.nan_to_num(max(errors), nan=np.inf)), worst)


def levelled(
    problem: Problem, start: Candidate, powers: Sequence[int], enough: float = 0
) -> Candidate:
    """The best candidate after a round at each power, or the first whose error is `enough`."""
    best, polisher = start, Polisher(precise_enough(start.weights, start.error))
    spread, hard = problem.drawn(8 * _worst_count(start.weights)), [start.worst]
    for number, power in enumerate(powers, start=1):
        is_hopeless = 2 * number > len(powers) and 0 < _LATE_GAIN * enough < best.error
        if best.error <= enough or is_hopeless:
            break
        known = sum(hard[1:], hard[0])
        found = measured(problem, polisher.run(spread + known, power, _STEPS_PER_ROUND), known)
        if found.error <= enough or (number == len(powers) and not enough):
            found = measured(problem, found.weights, known + found.worst, care=5)
        hard = [*hard[1 - _KEPT_ROUNDS :], found.worst]
        best = min(best, found, key=lambda candidate: candidate.error)
    return best


def precise_enough(weights: Weights, error: float) -> Weights:
    """The weights in float32, which is faster, unless `error` is too small for that."""
    return weights.astype(np.float32 if error > _FLOAT32_REACH else np.float64)


def _worst_count(weights: Weights) -> int:
    return min(max(2 * weights.size, 1_000), 5_000)
