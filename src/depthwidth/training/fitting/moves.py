"""Training that moves neurons as well as weights.

Gradient steps cannot take a neuron from where it is wasted to where it is needed. So a move
splits a few neurons, trains, removes the least useful ones, and trains again. Growing and
shrinking are the same move, with more splits or more removals.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from depthwidth.training.fitting.descent import descended, random_weights
from depthwidth.training.fitting.minimax import (
    RISING_POWERS,
    Candidate,
    levelled,
    measured,
    precise_enough,
)
from depthwidth.training.fitting.neurons import pruned, split
from depthwidth.training.fitting.problem import Problem
from depthwidth.training.polish import Polisher, Samples, p_norm
from depthwidth.training.weights import Weights

SMALL = 900
"""Up to this many weights, second-order steps are cheap enough to train with."""
_POWER = 4
_PEAKED = 4
_MOST_EXTRA = 20
_TEST_POINTS = 10_000


@dataclass(frozen=True)
class Trainer:
    """`effort` multiplies the counts of steps and moves. `report` hears a line at each stage."""

    problem: Problem
    effort: float
    report: Callable[[str], None]

    def fresh(self, hidden: Sequence[int], steps: int = 1_000) -> Weights:
        """A network with these hidden layers, trained from random weights."""
        target = self.problem.target
        weights = random_weights((target.inputs, *hidden, target.outputs), self.problem.rng)
        if not hidden:
            return Polisher(weights.astype(float)).run(self._samples(weights), 2, 20)
        self.report(f"Training {layers_text(weights)}")
        return descended(self.problem, weights, self.scaled(steps))

    def least_error(self, hidden: Sequence[int], start: Weights | None) -> Candidate:
        """The best network found with these hidden layers. Its error is an estimate."""
        weights = self.resized(start, hidden) if start else self.fresh(hidden, 2_000)
        found = [self.finished(self.improved(weights))]
        if start and start.hidden == tuple(hidden):
            found.append(measured(self.problem, start, care=5))
        return min(found, key=lambda candidate: candidate.error)

    def improved(self, weights: Weights) -> Weights:
        """The weights after long training at their own shape."""
        hidden = weights.hidden
        if weights.size > SMALL:
            self.report(f"Training {layers_text(weights)}")
            return self.better(weights, descended(self.problem, weights, self.scaled(10_000)))
        moves = self.scaled(min(80, 24_000 // weights.size)) if hidden else 0
        for move in range(moves):
            self.report(f"Moving neurons in {layers_text(weights)}: {move} of {moves}")
            if move % 8 == 4:
                self.heed(measured(self.problem, weights))
            weights = self.better(weights, self.moved(weights, sum(hidden), hidden))
        return weights

    def finished(self, weights: Weights, enough: float = 0) -> Candidate:
        """The weights, polished for their largest error until that is `enough`."""
        return levelled(self.problem, measured(self.problem, weights), RISING_POWERS, enough)

    def heed(self, candidate: Candidate) -> None:
        """If the worst errors are far above the typical one, train more near them from here on."""
        if candidate.error > _PEAKED * self.typical_error(candidate.weights):
            heights = np.abs(candidate.worst.errors(candidate.weights)).max(axis=0)
            self.problem.focus(candidate.worst.points[:, heights >= 0.7 * heights.max()])

    def resized(self, weights: Weights, hidden: Sequence[int]) -> Weights:
        """The weights, brought to these hidden layers in steps of at most a quarter."""
        while weights.hidden != tuple(hidden):
            pairs = zip(hidden, weights.hidden, strict=True)
            nearer = [min(max(size, now * 3 // 4), now * 5 // 4 + 1) for size, now in pairs]
            weights = self.moved(weights, sum(nearer), nearer)
            self.report(f"Resizing to {layers_text(weights)}")
        return weights

    def moved(self, weights: Weights, neurons: int, widest: Sequence[int]) -> Weights:
        """The weights after one move, with that many `neurons` in layers of at most `widest`."""
        rng, samples = self.problem.rng, self._samples(weights)
        few = samples[: max(2_000, 5 * max(weights.hidden))]
        extra = min(2 + neurons // (4 if neurons > sum(weights.hidden) else 8), _MOST_EXTRA)
        while np.minimum(weights.hidden, widest).sum() < neurons:
            odds = np.less(weights.hidden, widest) * weights.hidden
            weights = split(weights, few, rng.choice(len(odds), p=odds / odds.sum()), rng)
        for _ in range(extra):
            weights = split(weights, few, int(rng.integers(len(widest))), rng)
        weights = self._trained(weights, samples, 10)
        for surplus in range(sum(weights.hidden) - neurons, 0, -1):
            too_wide = np.greater(weights.hidden, widest).any()
            weights = pruned(weights, few, widest if too_wide else [1] * len(widest))
            if weights.size <= SMALL and surplus % (1 + extra // 4) == 0:
                weights = self._trained(weights, samples, 2)
        return self._trained(weights, samples, 8)

    def better(self, old: Weights, new: Weights) -> Weights:
        """The one with less error. A slightly worse `new` wins too, to leave a shallow dip."""
        samples = self.problem.drawn(_TEST_POINTS)
        before, after = (p_norm(samples.errors(weights), _POWER) for weights in (old, new))
        return new if after < 1.02 * before else old

    def typical_error(self, weights: Weights) -> float:
        """The 4-norm of the errors, which is about half of the largest that polish leaves."""
        return p_norm(self.problem.drawn(_TEST_POINTS).errors(weights), _POWER)

    def scaled(self, steps: int) -> int:
        return max(1, round(self.effort * steps))

    def _trained(self, weights: Weights, samples: Samples, steps: int) -> Weights:
        if weights.size > SMALL:
            return descended(self.problem, weights, 100 * steps, pace=0.25)
        error = p_norm(samples[:500].errors(weights), _POWER)
        return Polisher(precise_enough(weights, error)).run(samples, _POWER, steps)

    def _samples(self, weights: Weights) -> Samples:
        return self.problem.drawn(min(max(10 * weights.size, 2_500), 12_000))


def layers_text(weights: Weights) -> str:
    return ",".join(map(str, weights.hidden)) or "an affine map"
