"""The target in the units of training: where its samples come from, and where errors are worst."""

import numpy as np

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.tolerance import Tolerance
from depthwidth.network import FloatArray
from depthwidth.target import Target
from depthwidth.training.polish import Samples, evenly_drawn, relative_power
from depthwidth.training.weights import Units, Weights, spread_of

# Errors peak on the faces of the box, so points are drawn from a larger one and clipped to it.
_OVERSHOOT = 1.15
_PROBE, _FOCUS = 4_096, 1_024
_WIDEST_SPAN = 1e7


class Problem:
    """Inputs run over −1:1, and errors are measured in shares of the tolerance.

    They are scaled to be about 1 before training, so that an error of `goal` is the tolerance.
    """

    def __init__(self, target: Target, tolerance: Tolerance, seed: int) -> None:
        assert target.box is not None
        self.target, self.tolerance, self.rng = target, tolerance, np.random.default_rng(seed)
        self._lows, self._highs = np.array(target.box.inner, dtype=float).T
        centre, radius = self._lows / 2 + self._highs / 2, self._highs / 2 - self._lows / 2
        self._varies = (radius > 0)[:, None]
        self._focus: FloatArray = np.empty((target.inputs, 0))
        probe = np.clip(self._columns(_PROBE).T * radius + centre, self._lows, self._highs)
        values = target(probe)
        values = values[~np.isnan(values).any(axis=1)]
        if not (len(values) and np.abs(values).max() < 1e150):
            raise InputError("The formula's values are too large to train on. Rescale it.")
        self.units = Units(
            centre, np.where(radius > 0, radius, 1), values.mean(axis=0), spread_of(values)
        )
        _refuse_zeros(target, tolerance, values)
        shares = tolerance.allowed(values).mean(axis=0) / self.units.spread
        self.goal = float(np.clip(shares.min(), 1e-100, 1e100))

    def at(self, columns: FloatArray) -> Samples:
        """The samples at points of the cube −1:1."""
        columns = np.clip(columns, -1, 1) * self._varies
        points = np.clip(columns.T * self.units.radius + self.units.centre, self._lows, self._highs)
        values = self.target(points)
        # A formula that is defined on the box is NaN only where rounding leaves its domain.
        known = np.isfinite(values)
        values = np.where(known, values, self.units.offset)
        allowed = self.tolerance.allowed(values) / self.units.spread
        emphasis = known * self.goal / np.maximum(allowed, self.goal / _WIDEST_SPAN)
        return Samples(columns, self.units.values(values), np.ascontiguousarray(emphasis.T))

    def drawn(self, count: int) -> Samples:
        """Samples from the whole box. One in eight is near a point of `focus`, if there are any."""
        columns = self._columns(count)
        if known := self._focus.shape[1]:
            near = self._focus[:, self.rng.integers(known, size=len(columns[0, ::8]))]
            columns[:, ::8] = self._stepped(
                near, np.power(10, self.rng.uniform(-6, -0.5, near.shape[1]))
            )
        return self.at(columns)

    def focus(self, columns: FloatArray) -> None:
        """Draw more samples near these points from here on: even sampling sees too little there."""
        chosen = self.rng.choice(columns, _FOCUS // 4, axis=1)
        self._focus = np.hstack([chosen, self._focus])[:, :_FOCUS]

    def climbed(self, weights: Weights, starts: Samples, count: int, rounds: int) -> Samples:
        """About `count` points of large error, climbed to by random steps from bad `starts`."""
        heights = np.abs(starts.errors(weights)).max(axis=0)
        chosen = evenly_drawn(relative_power(heights, 6), count, self.rng.random())
        places, heights = starts.points[:, chosen], heights[chosen]
        for _ in range(rounds):
            # Steps of many lengths, in few or many inputs, so that nothing needs tuning.
            tries = self.at(self._stepped(places, 10 ** -self.rng.gamma(2, 0.7, count)))
            reached = np.abs(tries.errors(weights)).max(axis=0)
            places = np.where(reached > heights, tries.points, places)
            heights = np.maximum(reached, heights)
        return self.at(places)

    def _stepped(self, places: FloatArray, lengths: FloatArray) -> FloatArray:
        moved = self.rng.random(places.shape) <= len(places) ** -self.rng.random(len(lengths))
        return np.asarray(places + lengths * moved * self.rng.standard_normal(places.shape))

    def _columns(self, count: int) -> FloatArray:
        return self.rng.uniform(-_OVERSHOOT, _OVERSHOOT, (self.target.inputs, count))


def _refuse_zeros(target: Target, tolerance: Tolerance, values: FloatArray) -> None:
    for name, eps, column in zip(target.formula.output_names, tolerance.eps, values.T, strict=True):
        sizes = np.abs(column)
        crosses = column.min() < 0 < column.max()
        if not eps and (crosses or sizes.min() * _WIDEST_SPAN <= sizes.max()):
            raise InputError(
                f"The output {name} reaches or nears zero, where {option('rtol')} allows no error. "
                f"Add an amount that is allowed everywhere, as {option('eps', 1e-3)}."
            )
