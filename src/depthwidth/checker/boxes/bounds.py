"""Upper bounds on |network − formula| on a batch of boxes. docs/proofs/boxes.md has the proof.

After a forward pass has enclosed every neuron, a backward pass bounds each output by one quadratic
in the inputs. The formula's quadratic is subtracted before that is maximised, so that the two
cancel: bounded apart, they would leave an error as large as the formula's change across the box.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from depthwidth.checker.boxes.cube import HUGE, Cube, Floats, half_widths
from depthwidth.checker.boxes.formula import Dense, FormulaBounds
from depthwidth.checker.boxes.forward import Forward, Hidden, Pass, product
from depthwidth.checker.boxes.neurons import Parabola
from depthwidth.core.errors import InputError
from depthwidth.network import Network
from depthwidth.target.formula.graph import Formula
from depthwidth.target.formula.ranges import Ranges

MAX_AXES = 2048
_MOST_BENT_AXES = 32
_MOST_NUMBERS = 2**24
_CACHED_NUMBERS = 2**18
_SIGNS = np.array([[1.0], [-1.0]])


class Bounds(NamedTuple):
    """By box and by output. The last three, which only guide a search, are also by axis."""

    real: Floats
    """At least the error in real arithmetic, at every point of the box."""
    rounded: Floats
    """The same with a runtime's rounding, if that was asked for."""
    slack: Floats
    """The part of both that covers the rounding of their own computation."""
    least: Floats
    """At most the size of the formula."""
    change: Floats
    """How much each axis changes the formula."""
    blame: Floats
    """How much each axis loosens the bound."""
    peak: Floats
    """Where in the box, from −1 to 1, the error seems largest."""


class _Above(NamedTuple):
    """An output, and then its negative, is at most constant + slope·t + t·form·t + slack."""

    constant: Floats
    slope: Floats
    form: Floats
    slack: Floats
    drift: Floats
    """What a runtime's rounding may add."""
    blame: Floats


def refusal(network: Network, axes: int) -> str | None:
    """Why there is no proof on boxes for this network, or None if there is."""
    if network.hidden and network.activation == "threshold":
        return "Proven errors need ReLU, tanh or sigmoid neurons, and this network uses threshold."
    if axes > MAX_AXES:
        return f"A proof on boxes takes at most {MAX_AXES:,} inputs that vary, not {axes:,}."
    pairs = network.layers[0].shape[0] * axes**2 * (axes <= _MOST_BENT_AXES)
    if max(network.parameters, pairs, _held(network.hidden, axes)) > _MOST_NUMBERS:
        return (
            f"A proof on boxes holds at most {_MOST_NUMBERS:,} weights, and as many numbers for "
            "one box. This network needs more."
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
        self.cube = cube
        self._bent_axes = cube.axes * (cube.axes <= _MOST_BENT_AXES)
        longest = network.neurons + network.inputs + self._bent_axes**2 + 64
        self._slack = longest * 2.0**-47
        with np.errstate(all="ignore"):
            self._forward = Forward(network, cube, self._slack, with_runtime)
            self._formula = FormulaBounds(formula, ranges, cube, self._bent_axes > 0)
            numbers = self._formula.numbers()
            first = self._forward.first_slopes[: self._bent_axes].T
            self._first_pairs = (first[:, :, None] * first[:, None]).reshape(len(first), -1)
        self.cost = _cost(network, cube.axes) + 3 * numbers
        """Of one box, in about nanoseconds. It depends on the shapes alone."""
        numbers += network.outputs * (4 * cube.axes + self._bent_axes**2)
        self.batch = max(1, min(4096, _MOST_NUMBERS // 2 // numbers, 2**27 // self.cost))
        """The most boxes to pass at once."""
        held = _held(network.hidden, cube.axes) + 4 * network.neurons + self._bent_axes**2
        self._cached = max(1, _CACHED_NUMBERS // (held + 256), min(32, 2**21 // held))

    def __call__(self, centres: Floats) -> Bounds:
        radii, parts = half_widths(centres), []
        with np.errstate(all="ignore"):
            targets = self._formula.outputs(centres, radii)
            for start in range(0, len(centres), self._cached):
                rows = slice(start, start + self._cached)
                forward = self._forward(centres[rows], radii[rows])
                columns = [
                    self._largest(self._backward(forward, radii[rows], output), target.take(rows))
                    for output, target in enumerate(targets)
                ]
                parts.append([np.stack(one, axis=1) for one in zip(*columns, strict=True)])
        return Bounds(*map(np.concatenate, zip(*parts, strict=True)))

    def _backward(self, forward: Pass, radii: Floats, output: int) -> _Above:
        """At each layer, ±output is at most weights·z + constant + a quadratic form."""
        steps, count, axes = self._forward.steps, len(radii), self._bent_axes
        weights = np.zeros((2, 1, len(steps[-1].bias)))
        weights[:, :, output] = _SIGNS
        constant, slack, drift = np.zeros((3, 2, count))
        form, blame = np.zeros((2, count, axes, axes)), np.zeros_like(radii)
        losses = None
        for number in reversed(range(len(steps))):
            noise, step, strength = forward.noises[number], steps[number], np.abs(weights)
            slack += np.vecdot(strength, noise.own)
            if noise.runtime is not None:
                drift += np.vecdot(strength, noise.runtime)
            if not number:
                break
            layer, uses = forward.hidden[number - 1], product(weights, step.backward)
            above, below = layer.enclosure.above, layer.enclosure.below
            constant += weights @ step.bias
            passed = None if step.straight is None else weights @ step.straight.T
            # A neuron that raises the output is bounded from above, and any other from below.
            sizes = np.abs(uses)
            rising = (uses + sizes) / 2
            falling = uses - rising
            weights = rising * above.slope
            weights += falling * (below.slope if isinstance(below, Parabola) else below)
            if passed is not None:
                weights += passed
            curvature = rising * above.bend
            constant += np.vecdot(rising, above.offset)
            if isinstance(below, Parabola):
                curvature += falling * below.bend
                constant += np.vecdot(falling, below.offset)
            if axes:
                form += self._form(curvature, layer)
            else:
                constant += np.vecdot(np.maximum(curvature, 0), layer.linear * layer.linear)
            # A gap also widens the later neurons that it feeds.
            share = sizes[0] + sizes[1] + (0 if losses is None else losses @ step.sizes.T)
            losses = share * layer.enclosure.gap / layer.radius
            blame += _by_axis(losses, layer.steepness)
        constant += np.vecdot(weights, forward.first)
        slope = weights @ self._forward.first_slopes.T * radii
        form *= radii[:, :axes, None] * radii[:, None, :axes]
        return _Above(constant, slope, form, slack, drift, blame * radii)

    def _form(self, curvature: Floats, layer: Hidden) -> Floats:
        """The matrix of Σ curvature·L² over a layer's neurons."""
        slopes, axes = layer.slopes, self._bent_axes
        if slopes.ndim == 2:
            return product(curvature, self._first_pairs).reshape(2, -1, axes, axes)
        return (slopes * curvature[:, :, None]) @ slopes.transpose(0, 2, 1)

    def _largest(self, network: _Above, target: Dense) -> Bounds:
        """One output's columns, from the most that network − formula and its negative can be."""
        constant = network.constant - _SIGNS * target.value
        slope = network.slope - _SIGNS[..., None] * target.slopes
        steepness, bend = np.abs(slope), np.zeros_like(slope)
        if self._bent_axes:
            form = network.form - _SIGNS[..., None, None] * target.form
            # |tᵢ·tₖ| is at most (tᵢ² + tₖ²)/2, which leaves one parabola for each axis.
            rows = product(np.abs(form), np.ones((self._bent_axes, 1)))[..., 0]
            bend = rows + 2 * np.minimum(np.diagonal(form, axis1=-2, axis2=-1), 0)
        place = np.where(2 * bend < -steepness, steepness / (-2 * bend), 1)
        slack = network.slack + self._slack * target.size
        real = constant + np.vecdot(place, steepness + bend * place) + target.radius + slack
        rounded = real + network.drift * (1 + self._slack)
        is_negative = (real[0] < real[1])[:, None]
        blame = network.blame + 4 * target.blame + steepness / 2 + 3 * np.abs(bend)
        peak = np.copysign(place, slope)
        return Bounds(  # fmin turns a NaN into infinity.
            real=np.fmin(real.max(axis=0), np.inf),
            rounded=np.fmin(rounded.max(axis=0), np.inf),
            slack=np.fmin(slack.max(axis=0), np.inf),
            least=target.least,
            change=np.abs(target.slopes) + target.blame,
            blame=np.where(is_negative, blame[1], blame[0]),
            peak=np.where(is_negative, peak[1], peak[0]),
        )


def _by_axis(weights: Floats, sizes: Floats) -> Floats:
    """Σ weights[box, neuron]·sizes[box, axis, neuron], over the neurons."""
    return weights @ sizes.T if sizes.ndim == 2 else (sizes @ weights[..., None])[..., 0]


def _held(hidden: Sequence[int], axes: int) -> int:
    """About how many numbers the forward pass holds for one box."""
    return axes * (1 + sum(hidden[1:])) + sum(hidden[:-2]) * max(hidden[1:], default=0)


def _cost(network: Network, axes: int) -> int:
    hidden, cost = network.hidden, 500 + network.outputs * 20 * axes
    for number, width in enumerate(hidden):
        before = hidden[number - 1] if number else network.inputs
        unknowns = (axes + sum(hidden[: number - 1])) if number else 0
        cost += width * (unknowns * (2 + before // 32) + before * (1 + network.outputs) // 8)
        cost += width * ((30 if network.activation == "relu" else 200) + network.outputs * 20)
    return cost
