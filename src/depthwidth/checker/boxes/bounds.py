"""Upper bounds on |network − formula| on a batch of boxes. docs/proofs/boxes.md has the proof.

A forward pass finds the range of every neuron. A backward pass then bounds each output by one
quadratic in the inputs, from which the formula's quadratic is subtracted before it is maximised.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from depthwidth.checker.boxes.cube import HUGE, TINY, Cube, Floats, half_widths
from depthwidth.checker.boxes.formula import FormulaBounds
from depthwidth.checker.boxes.layers import Step, steps_of
from depthwidth.checker.boxes.neurons import (
    Enclosure,
    activation_curve,
    enclose_relu,
    enclose_smooth,
)
from depthwidth.checker.boxes.quadratics import Quadratic
from depthwidth.core.errors import InputError
from depthwidth.network import Network
from depthwidth.target.formula.graph import Formula
from depthwidth.target.formula.ranges import Ranges

MAX_AXES = 2048
_MOST_BENT_AXES = 32
_MOST_NUMBERS = 2**24
_CACHED_NUMBERS = 2**17
_SIGNS = np.array([[1.0], [-1.0]])


class Bounds(NamedTuple):
    """A row for each box. All but the last two have a column for each output."""

    real: Floats
    """At least the error in real arithmetic, at every point of the box."""
    rounded: Floats
    """The same with a runtime's rounding, if that was asked for."""
    slack: Floats
    """The part of both that covers the rounding of their own computation."""
    least: Floats
    """At most the size of the formula."""
    central: Floats
    """For the search: roughly the error at the centre."""
    blame: Floats
    """For the search: how much each axis loosens each output's bound."""
    peak: Floats
    """For the search: where in the box, from −1 to 1, each output's error seems largest."""


class _Layer(NamedTuple):
    """A layer's sums on the boxes: centre + t @ (slopes scaled by the radii) + a rest."""

    centre: Floats
    slopes: Floats
    steepness: Floats
    """The sizes of the slopes."""
    linear: Floats
    enclosure: Enclosure


class _Noise(NamedTuple):
    """How far a layer's sums may be moved by our own rounding, and by a runtime's."""

    own: Floats
    runtime: Floats | None


def refusal(network: Network, axes: int) -> str | None:
    """Why there is no proof on boxes for this network, or None if there is."""
    if network.hidden and network.activation == "threshold":
        return "Proven errors need ReLU, tanh or sigmoid neurons, and this network uses threshold."
    if axes > MAX_AXES:
        return f"A proof on boxes takes at most {MAX_AXES:,} inputs that vary, not {axes:,}."
    if _generators(network.hidden, axes) > _MOST_NUMBERS:
        return (
            f"A proof on boxes needs more than its limit of {_MOST_NUMBERS:,} numbers a box for "
            "this network, which is about its neurons times its width."
        )
    if max(np.abs(a).max() for one in network.layers for a in (one.weights, one.bias)) >= HUGE:
        return "A proof on boxes takes weights up to 1e36 in size."
    return None


class ErrorBounds:
    """`ranges` must hold on the cube. `with_runtime` needs a piecewise-linear network."""

    def __init__(
        self, network: Network, formula: Formula, ranges: Ranges, cube: Cube, with_runtime: bool
    ) -> None:
        if reason := refusal(network, cube.axes):
            raise InputError(reason)
        self.cube, self._with_runtime = cube, with_runtime
        self._is_bent = cube.axes <= _MOST_BENT_AXES
        self._steps = steps_of(network)
        is_smooth = network.activation != "relu" and bool(network.hidden)
        self._curve = activation_curve(network.activation) if is_smooth else None
        self._first_slopes = cube.steps @ self._steps[0].bent
        longest = network.neurons + network.inputs + self._is_bent * cube.axes**2 + 64
        self._slack = longest * 2.0**-47
        with np.errstate(all="ignore"):
            self._formula = FormulaBounds(formula, ranges, cube, self._is_bent)
            numbers = self._formula.numbers()
        self.cost = _cost(network, cube.axes) + 3 * numbers
        """Of one box, in about nanoseconds. It depends on the shapes alone."""
        numbers += network.outputs * cube.axes * (4 + self._is_bent * cube.axes)
        self.batch = max(1, min(4096, _MOST_NUMBERS // 2 // numbers, 2**27 // self.cost))
        """The most boxes to pass at once."""
        tensors = _generators(network.hidden, cube.axes) + 8 * network.neurons
        self._cached = max(1, min(512, max(_CACHED_NUMBERS // (tensors + 1), 2**21 // self.cost)))

    def __call__(self, centres: Floats) -> Bounds:
        radii = half_widths(centres)
        with np.errstate(all="ignore"):
            outputs = self._formula.outputs(centres, radii)
            targets = [_dense(quadratic, self.cube.axes) for quadratic, _ in outputs]
            parts = []
            for start in range(0, len(centres), self._cached):
                rows = slice(start, start + self._cached)
                forward = self._forward(centres[rows], radii[rows])
                columns = [
                    self._backward(*forward, radii[rows], output, [a[rows] for a in target])
                    for output, target in enumerate(targets)
                ]
                parts.append([np.stack(one, axis=1) for one in zip(*columns, strict=True)])
            real, rounded, slack, *advice = map(np.concatenate, zip(*parts, strict=True))
        least = np.stack([least for _, least in outputs], axis=1)
        real, rounded, slack = (np.fmin(a, np.inf) for a in (real, rounded, slack))  # Not NaN.
        return Bounds(real, rounded, slack, least, *advice)

    def _forward(self, centres: Floats, radii: Floats) -> tuple[list[_Layer], list[_Noise], Floats]:
        """The hidden layers, the noise of all layers, and the first layer's sums at the centres.

        Each neuron's gap becomes one more variable of the later layers, so that its effects cancel.
        """
        cube, slack, steps = self.cube, self._slack, self._steps
        inputs = cube.inputs(centres)
        reach = np.abs(inputs) + radii @ np.abs(cube.steps) + slack * cube.sizes
        noises = [self._noise(steps[0], cube.sizes[None], reach, None)]
        first = centre = inputs @ steps[0].bent + steps[0].bias
        slopes, loose = self._first_slopes, _total(noises[0])
        layers: list[_Layer] = []
        gaps: list[Floats] = []
        effects: list[Floats] = []
        for step in steps[1:]:
            steepness = np.abs(slopes)
            linear = _weighted(radii, steepness) * (1 + slack) + TINY
            rest = sum(map(_weighted, gaps, map(np.abs, effects)), loose) * (1 + slack)
            if self._curve:
                one = enclose_smooth(self._curve, centre, linear, rest)
            else:
                one = enclose_relu(centre, linear, rest, is_first=not layers)
            layers.append(_Layer(centre, slopes, steepness, linear, one))
            if self._with_runtime:
                reach = np.maximum(centre + linear + rest, 0) + slack * one.size
                reach = np.where(step.has_twin, one.size, reach) if step.has_twin.any() else reach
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
            passed = 0.0 if step.straight is None else centre @ step.straight
            kept = 0.0 if step.straight is None else loose @ np.abs(step.straight)
            centre, loose = one.middle @ step.bent + (step.bias + passed), _total(noises[-1]) + kept
        return layers, noises, first

    def _noise(self, step: Step, sizes: Floats, reach: Floats, before: Floats | None) -> _Noise:
        size = sizes @ step.sizes + np.abs(step.bias)
        # Past HUGE, float32 may overflow and our own underflow is not covered.
        if not (sizes.max() < HUGE and size.max() < HUGE):
            size[~(np.maximum(sizes.max(axis=1), size.max(axis=1)) < HUGE)] = np.nan
        twins = before if step.has_twin.any() else None
        runtime = step.runtime_rounding(reach, twins) if self._with_runtime else None
        return _Noise(size * self._slack + TINY, runtime)

    def _backward(
        self,
        layers: list[_Layer],
        noises: list[_Noise],
        first: Floats,
        radii: Floats,
        output: int,
        target: Sequence[Floats],
    ) -> tuple[Floats, ...]:
        """One output's columns of `Bounds`. Arrays here hold network − formula, then its negative.

        At each layer, the output is at most weights·z + constant + a quadratic form.
        """
        value, slopes, bends, radius, size, blame = target
        weights = np.zeros((2, 1, len(self._steps[-1].bias)))
        weights[:, :, output] = _SIGNS
        constant, slack, drift = -_SIGNS * value, np.zeros((2, len(value))), np.zeros((2, 1))
        form = np.zeros((2, *bends.shape))
        blame = 3 * blame
        for number in reversed(range(len(noises))):
            noise, step, strength = noises[number], self._steps[number], np.abs(weights)
            slack += np.vecdot(strength, noise.own)
            if noise.runtime is not None:
                drift = drift + np.vecdot(strength, noise.runtime)
            if not number:
                break
            layer, uses = layers[number - 1], _product(weights, step.bent.T)
            constant += weights @ step.bias
            passed = None if step.straight is None else _product(weights, step.straight.T)
            above, below = layer.enclosure.above, layer.enclosure.below
            rising = np.maximum(uses, 0)
            falling = uses - rising
            weights = rising * above.slope + falling * below.slope
            weights = weights if passed is None else weights + passed
            curvature = rising * above.bend
            constant += np.vecdot(rising, above.offset)
            if below.bend is not None:
                curvature += falling * below.bend
                constant += np.vecdot(falling, below.offset)
            if self._is_bent:
                form += _form(curvature, layer.slopes)
            else:
                constant += np.vecdot(np.maximum(curvature, 0), layer.linear * layer.linear)
            losses = (np.abs(uses[0]) + np.abs(uses[1])) * layer.enclosure.gap / layer.linear
            blame = blame + BL[min(number,2)-1] * _by_axis(losses, layer.steepness) * radii

        constant += np.vecdot(weights, first)
        slope = _product(weights, self._first_slopes.T) * radii - _SIGNS[..., None] * slopes
        steepness, bend = np.abs(slope), np.zeros_like(slope)
        if self._is_bent:
            form *= radii[:, :, None] * radii[:, None]
            form -= _SIGNS[..., None, None] * bends
            # |tᵢ·tₖ| is at most (tᵢ² + tₖ²)/2, which leaves one parabola for each axis.
            rows, diagonal = _product(np.abs(form), np.ones(len(self.cube.steps))), _diagonal(form)
            bend = rows + 2 * np.minimum(diagonal, 0)
        place = np.where(2 * bend < -steepness, steepness / (-2 * bend), 1)
        slack += self._slack * (size + np.abs(constant))
        real = constant + np.vecdot(place, steepness + bend * place) + radius + slack
        worse = (real[0] < real[1])[:, None]
        blame = blame + BL[2] * steepness + BL[3] * np.abs(bend)
        peak = np.copysign(place, slope)
        return (
            real.max(axis=0),
            (real + drift * (1 + self._slack)).max(axis=0),
            slack.max(axis=0),
            np.abs(constant[0] - constant[1]) / 2,
            np.where(worse, blame[1], blame[0]),
            np.where(worse, peak[1], peak[0]),
        )

BL=[1,1,.5,2]

def _total(noise: _Noise) -> Floats:
    return noise.own if noise.runtime is None else noise.own + noise.runtime


def _product(rows: Floats, matrix: Floats) -> Floats:
    """rows @ matrix as a single call to BLAS, however many leading axes the rows have."""
    return (rows.reshape(-1, len(matrix)) @ matrix).reshape(*rows.shape[:-1], *matrix.shape[1:])


def _weighted(radii: Floats, sizes: Floats) -> Floats:
    """Σ radii[box, i]·sizes[box, i, neuron]. Sizes that all boxes share lack the first axis."""
    return radii @ sizes if sizes.ndim == 2 else (radii[:, None] @ sizes)[:, 0]


def _by_axis(weights: Floats, sizes: Floats) -> Floats:
    """Σ weights[box, neuron]·sizes[box, axis, neuron]."""
    return weights @ sizes.T if sizes.ndim == 2 else (sizes @ weights[..., None])[..., 0]


def _carried(effects: Floats, slope: Floats, step: Step) -> Floats:
    """The effects of some variables on the next layer's sums, from those on this layer's."""
    carried = _product(effects * slope[:, None], step.bent)
    return carried if step.straight is None else carried + _product(effects, step.straight)


def _form(curvature: Floats, slopes: Floats) -> Floats:
    """The matrix of Σ curvature·L² over a layer's neurons."""
    if slopes.ndim == 2:
        pairs = (slopes[:, None] * slopes).reshape(-1, slopes.shape[1])
        return _product(curvature, pairs.T).reshape(*curvature.shape[:2], len(slopes), len(slopes))
    return (slopes * curvature[:, :, None]) @ slopes.transpose(0, 2, 1)


def _diagonal(form: Floats) -> Floats:
    return np.diagonal(form, axis1=-2, axis2=-1)


def _dense(quadratic: Quadratic, axes: int) -> tuple[Floats, ...]:
    """Its value, slopes, symmetric matrix, radius, size and blame, with a row for each box."""
    count, bent_axes = len(quadratic.radius), axes * quadratic.is_bent
    slopes, blame = np.zeros((2, count, axes))
    bends = np.zeros((count, bent_axes, bent_axes))
    for monomial, term in quadratic.terms.items():
        if len(monomial) == 1:
            slopes[:, monomial[0]] = term
        elif monomial:
            i, k = monomial
            bends[:, i, k] = bends[:, k, i] = term if i == k else term / 2
    for axis, share in quadratic.blame.items():
        blame[:, axis] = share
    return quadratic.terms[()], slopes, bends, quadratic.radius, quadratic.size, blame


def _generators(hidden: Sequence[int], axes: int) -> int:
    """About how many numbers the forward pass holds for one box."""
    return axes * sum(hidden[1:]) + sum(hidden[:-2]) * max(hidden[1:], default=0)


def _cost(network: Network, axes: int) -> int:
    hidden, cost = network.hidden, 500 + network.outputs * 20 * axes
    for number, width in enumerate(hidden):
        before = hidden[number - 1] if number else network.inputs
        variables = (axes + sum(hidden[: number - 1])) if number else 0
        cost += width * (variables * (2 + before // 32) + before * (1 + network.outputs) // 8)
        cost += width * ((30 if network.activation == "relu" else 200) + network.outputs * 20)
    return cost
