"""The search for the fewest neurons that meet a goal. Every error here is an estimate."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from depthwidth.training.fitting.minimax import Candidate
from depthwidth.training.fitting.moves import SMALL, Trainer, layers_text
from depthwidth.training.weights import Weights

MAX_SEARCHED_WEIGHTS = 10_000
MAX_SEARCHED_WIDTH = 512
_FIRST_WIDTH = 8
# Too hopeful on purpose: the first polish that fails measures the true ratio.
_FIRST_RATIO = 1.4
# A track stops growing if it needs this many times its neurons, or if that guess rises by this
# factor in four growths, which is about as fast as the neurons do.
_HOPELESS, _RECEDING = 30, 3
_GAIN_A_MOVE = 0.015


def fewest_neurons(
    trainer: Trainer, goal: float, layers: Sequence[int], max_width: int, start: Weights | None
) -> Candidate:
    """The smallest network found with an error within `goal`, or else the one that came closest.

    Each number of hidden `layers` has a track, or else `start` has the only one. The most promising
    track grows next. Each that meets the goal shrinks quickly, and the best of those patiently.
    """
    affine = trainer.finished(trainer.fresh(()))
    if affine.error <= goal or not layers:
        return affine
    if start and start.hidden:
        firsts = [trainer.resized(start, [min(size, max_width) for size in start.hidden])]
    else:
        firsts = [trainer.fresh([min(_FIRST_WIDTH, max_width)] * count) for count in layers]
    tracks = [_Track(trainer, goal, max_width, first) for first in firsts]
    growing, met = list(tracks), list[tuple[Candidate, _Track]]()
    while growing:
        track = min(growing, key=lambda one: one.needs)
        fewest = min((found.neurons for found, _ in met), default=np.inf)
        if track.needs > 1.15 * fewest:
            break
        if found := track.polished():
            met.append((track.shrunk(found, patience=1), track))
        elif track.neurons <= 1.3 * fewest and track.grow():
            continue
        elif track.weights.size > SMALL and not met and track.has_room:
            # Where the most promising depth gives up, another seldom does better.
            break
        growing.remove(track)
    if not met:
        return trainer.finished(min(tracks, key=lambda one: one.typical_error).weights)
    found, track = min(met, key=lambda pair: (pair[0].neurons, pair[0].weights.size))
    return track.shrunk(found, track.patience)


@dataclass(eq=False)
class _Track:
    """The search at one depth."""

    trainer: Trainer
    goal: float
    max_width: int
    weights: Weights
    typical_error: float = field(init=False)
    ratio: float = _FIRST_RATIO
    """The largest error that polish last left, over the typical error before it."""
    moves_at_limit: int = 0
    guesses: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._hold(self.weights)

    @property
    def neurons(self) -> int:
        return sum(self.weights.hidden)

    @property
    def needs(self) -> float:
        """A guess at the neurons that the goal takes, if error falls as their square."""
        return float(self.neurons * (self.typical_error * self.ratio / self.goal) ** 0.5)

    @property
    def has_room(self) -> bool:
        return min(self.weights.hidden) < min(self.max_width, MAX_SEARCHED_WIDTH)

    @property
    def patience(self) -> int:
        """The moves to spend at one size. They cost more as the network grows."""
        size = self.weights.size
        return self.trainer.scaled(min(24, 8_000 // size) if size <= SMALL else 2)

    def polished(self) -> Candidate | None:
        """The weights in hand, if polish brings them within the goal. It is tried if it may."""
        if self.typical_error * self.ratio > 1.02 * self.goal:
            # One poor polish must not rule out all later ones.
            self.ratio *= 0.995
            return None
        result = self.trainer.finished(self.weights, self.goal)
        if result.error <= self.goal:
            return result
        self.trainer.heed(result)
        self._hold(self.weights)
        self.ratio = result.error / max(self.typical_error, self.goal / 100)
        return None

    def grow(self) -> bool:
        """Add neurons or, at the limits, move them. False once neither is worth trying."""
        neurons, size = self.neurons, self.weights.size
        self.guesses.append(self.needs)
        is_receding = len(self.guesses) > 4 and self.needs > _RECEDING * self.guesses[-5]
        if (size > SMALL and self.needs > _HOPELESS * neurons) or is_receding:
            return False
        if self.has_room and size < MAX_SEARCHED_WEIGHTS:
            widest = [min(self.max_width, MAX_SEARCHED_WIDTH)] * len(self.weights.hidden)
            wanted = int(np.clip(self.needs, 1.1 * neurons, 1.4 * neurons)) + 1
            self._hold(self.trainer.moved(self.weights, min(wanted, sum(widest)), widest))
        elif self.moves_at_limit < self.patience and self.needs < 2 * neurons:
            self.moves_at_limit += 1
            self._move()
        else:
            return False
        self.trainer.report(f"Growing to {layers_text(self.weights)}")
        return True

    def shrunk(self, best: Candidate, patience: int) -> Candidate:
        """Take neurons from `best` for as long as `patience` moves bring it back to the goal."""
        layers = len(best.weights.hidden)
        spare = self.trainer.typical_error(best.weights) * self.ratio / self.goal
        stride = best.neurons * (1 - spare**0.4)
        while best.neurons > layers:
            least = 1 + best.neurons // 50
            stride = max(least, min(stride, 0.3 * best.neurons))
            fewer = max(best.neurons - int(stride), layers)
            # Long strides are tried briefly, so that the patience goes to the last neurons.
            if smaller := self._reached(best, fewer, patience if stride < least + 1 else 2):
                best, stride = smaller, 1.5 * stride
            elif stride < least + 1:
                break
            else:
                stride /= 2
        return best

    def _reached(self, larger: Candidate, neurons: int, patience: int) -> Candidate | None:
        self.trainer.report(f"{layers_text(larger.weights)} seems enough; trying {neurons} neurons")
        widest = [self.max_width] * len(larger.weights.hidden)
        self._hold(self.trainer.moved(larger.weights, neurons, widest))
        for remaining in range(patience, 0, -1):
            if found := self.polished():
                return found
            if self.typical_error * self.ratio > self.goal * (1.05 + _GAIN_A_MOVE * remaining):
                return None
            self._move()
        return self.polished()

    def _move(self) -> None:
        widest = [self.max_width] * len(self.weights.hidden)
        moved = self.trainer.moved(self.weights, self.neurons, widest)
        self._hold(self.trainer.better(self.weights, moved))

    def _hold(self, weights: Weights) -> None:
        self.weights, self.typical_error = weights, self.trainer.typical_error(weights)
