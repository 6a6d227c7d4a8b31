"""The range of every neuron on a batch of boxes, layer by layer.

Each sum is kept as a centre, plus slopes times the cube's coordinates, plus the effects of earlier
neurons' gaps. A gap is one more unknown, so its effects along different paths can cancel.
"""

from typing import NamedTuple

import numpy as np

from depthwidth.checker.boxes.cube import HUGE, TINY, Cube, Floats
from depthwidth.checker.boxes.layers import Step, is_piecewise_linear, steps_of
from depthwidth.checker.boxes.neurons import (
    Enclosure,
    activation_curve,
    enclose_relu,
    enclose_smooth,
)
from depthwidth.network import Network


class Hidden(NamedTuple):
    """One hidden layer on the boxes. Arrays that all boxes share lack the axis of boxes."""

    slopes: Floats
    """Of each sum along each axis of the cube."""
    steepness: Floats
    """The sizes of the slopes."""
    linear: Floats
    radius: Floats
    """How far the slopes alone, and how far everything, can move each sum from its centre."""
    enclosure: Enclosure


class Noise(NamedTuple):
    """How far a layer's sums may be moved by our own rounding, and by a runtime's."""

    own: Floats
    runtime: Floats | None

    @property
    def total(self) -> Floats:
        return self.own if self.runtime is None else self.own + self.runtime


class Pass(NamedTuple):
    first: Floats
    """The first layer's sums at the boxes' centres."""
    hidden: list[Hidden]
    noises: list[Noise]
    """Of the hidden layers, and then of the outputs."""


class Forward:
    """`slack` must exceed 64 times the relative rounding of the longest sum."""

    def __init__(self, network: Network, cube: Cube, slack: float, with_runtime: bool) -> None:
        self.steps = steps_of(network)
        self.first_slopes = cube.steps @ self.steps[0].bent
        self._cube, self._slack, self._with_runtime = cube, slack, with_runtime
        self._curve = None if is_piecewise_linear(network) else activation_curve(network.activation)

    def __call__(self, centres: Floats, radii: Floats) -> Pass:
        cube, slack, steps = self._cube, self._slack, self.steps
        inputs = cube.inputs(centres)
        reach = np.abs(inputs) + radii @ np.abs(cube.steps) + slack * cube.sizes
        noises = [self._noise(steps[0], cube.sizes[None], reach, None)]
        first = centre = inputs @ steps[0].bent + steps[0].bias
        slopes, loose = self.first_slopes, noises[0].total
        hidden: list[Hidden] = []
        gaps: list[Floats] = []
        effects: list[Floats] = []
        for step in steps[1:]:
            steepness = np.abs(slopes)
            linear = _weighted(radii, steepness) * (1 + slack) + TINY
            rest = sum(map(_weighted, gaps, map(np.abs, effects)), loose) * (1 + slack)
            if self._curve:
                one = enclose_smooth(self._curve, centre, linear, rest)
            else:
                one = enclose_relu(centre, linear, rest, is_first=not hidden)
            radius = linear + rest
            hidden.append(Hidden(slopes, steepness, linear, radius, one))
            if self._with_runtime:
                # relu(centre + radius), unless a neuron also stands for its opposite.
                top = centre + radius
                reach = one.size if step.straight is not None else (top + np.abs(top)) / 2
            noises.append(self._noise(step, one.size, reach, noises[-1].runtime))
            if step is steps[-1]:
                break
            if len(gaps) > 1:
                shape = len(centres), *effects[1].shape
                effects = [np.concatenate([effects[0], np.broadcast_to(effects[1], shape)], axis=1)]
                gaps = [np.concatenate(gaps, axis=1)]
            slopes, *effects = (_carried(old, one.slope, step) for old in (slopes, *effects))
            gaps.append(one.gap + np.abs(one.slope) * loose)
            effects.append(step.bent)
            sums, noise = one.middle @ step.bent + step.bias, noises[-1].total
            if step.straight is not None:
                sums, noise = sums + centre @ step.straight, noise + loose @ np.abs(step.straight)
            centre, loose = sums, noise
        return Pass(first, hidden, noises)

    def _noise(self, step: Step, sizes: Floats, reach: Floats, before: Floats | None) -> Noise:
        """Of a step that reads values up to `reach`, whose enclosures have these `sizes`."""
        size = sizes @ step.sizes + np.abs(step.bias)
        # Past HUGE, float32 may overflow and our own underflow is not covered.
        if not (sizes.max() < HUGE and size.max() < HUGE):
            size[~(np.maximum(sizes.max(axis=1), size.max(axis=1)) < HUGE)] = np.nan
        runtime = step.runtime_rounding(reach, before) if self._with_runtime else None
        return Noise(size * self._slack + TINY, runtime)


def product(rows: Floats, matrix: Floats) -> Floats:
    """rows @ matrix as one call to BLAS, however many leading axes the rows have."""
    return (rows.reshape(-1, len(matrix)) @ matrix).reshape(*rows.shape[:-1], -1)


def _weighted(radii: Floats, sizes: Floats) -> Floats:
    """Σ radii[box, i]·sizes[box, i, neuron], over i."""
    return radii @ sizes if sizes.ndim == 2 else (radii[:, None] @ sizes)[:, 0]


def _carried(effects: Floats, slope: Floats, step: Step) -> Floats:
    """The effects of some unknowns on the next layer's sums, from those on this layer's."""
    carried = product(effects * slope[:, None], step.bent)
    return carried if step.straight is None else carried + product(effects, step.straight)
