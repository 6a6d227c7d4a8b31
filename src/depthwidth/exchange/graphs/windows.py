"""Convolution, pooling, padding and normalisation, on signals shaped (batch, channels, ...)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from depthwidth.exchange.graphs.kinks import greatest
from depthwidth.exchange.graphs.refusals import Refusal, require_cells
from depthwidth.exchange.graphs.signals import NOT_LINEAR, Signal, Value, concatenated, merged

Pads = Sequence[Sequence[int]]


@dataclass(frozen=True)
class Window:
    """How a kernel slides over the axes after the channels. Each field has an entry for each."""

    kernel: Sequence[int]
    strides: Sequence[int]
    dilations: Sequence[int]
    pads: Pads

    @staticmethod
    def of(kernel: Sequence[int], strides: Any = 1, dilations: Any = 1, pads: Any = 0) -> "Window":
        """A single stride, dilation or pad serves every axis, and a pad both sides."""
        strides, dilations = (np.broadcast_to(one, len(kernel)) for one in (strides, dilations))
        if min(*kernel, *strides, *dilations) < 1:
            raise ValueError("window")
        sides = np.reshape(pads, (-1, 1)) if np.ndim(pads) < 2 else pads
        both = np.broadcast_to(sides, (len(kernel), 2)).tolist()
        return Window(tuple(kernel), strides.tolist(), dilations.tolist(), both)

    @property
    def reach(self) -> list[int]:
        return [
            (size - 1) * step + 1 for size, step in zip(self.kernel, self.dilations, strict=True)
        ]

    def same(self, z: Signal, odd_first: bool = False) -> "Window":
        """The window, padded to give ceil(size / stride) places. An odd pad is larger behind."""
        pads = []
        for size, stride, reach in zip(z.shape[2:], self.strides, self.reach, strict=True):
            total = max((size - 1) // stride * stride + reach - size, 0)
            before = (total + odd_first) // 2
            pads.append((before, total - before))
        return replace(self, pads=pads)

    def gather(self, cells: Any, fill: Any) -> Any:
        """An array shaped (batch, channels, *places, the cells under the kernel)."""
        rank = len(self.kernel)
        if cells.ndim != rank + 2:
            raise ValueError("rank")
        whole = _padded(cells, [(0, 0), (0, 0), *self.pads], constant_values=fill)
        steps = (slice(None, None, step) for step in (*self.strides, *self.dilations))
        views = sliding_window_view(whole, self.reach, tuple(range(2, rank + 2)))[:, :, *steps]
        require_cells(views.shape)
        return views.reshape(*views.shape[:-rank], -1)

    def with_zeros(self, z: Signal) -> Signal:
        return merged([z, 0.0], lambda parts: self.gather(*parts))


def convolved(z: Signal, weights: Value, bias: Value, window: Window, groups: int = 1) -> Signal:
    """Cross-correlation with weights shaped (new channels, channels / groups, *kernel)."""
    taken, made = weights.shape[1], len(weights) // groups
    if z.shape[1] != taken * groups or made * groups != len(weights):
        raise Refusal(
            f"takes {taken * groups} channels, but receives {z.shape[1]}. Make the sizes agree."
        )
    patches = window.with_zeros(z)
    cells = np.moveaxis(patches.labels, 1, -2)
    cells = cells.reshape(*cells.shape[:-2], groups, -1)
    kernels = weights.reshape(groups, made, -1)
    parts = [replace(patches, labels=cells[..., at, :]) @ kernels[at].T for at in range(groups)]
    result = concatenated(parts, -1)
    return (result if bias is None else result + bias).moved(lambda one: np.moveaxis(one, -1, 1))


def average_pooled(z: Signal, window: Window, count_pads: bool) -> Signal:
    counts = window.gather(np.ones((1, 1, *z.shape[2:])), float(count_pads)).sum(-1)
    patches = window.with_zeros(z)
    averages: Signal = patches @ np.ones(patches.shape[-1]) / counts
    return averages


def max_pooled(z: Signal, window: Window) -> Signal:
    # A padded place repeats a cell of its window, which leaves the maximum as it is.
    cells = window.gather(z.labels, -1)
    cells = np.where(cells < 0, cells.max(-1, keepdims=True), cells)
    if (cells < 0).any():
        raise Refusal("has a window of padding alone. Use less padding.")
    return greatest(replace(z, labels=cells))


def padded(z: Signal, pads: Pads, mode: Any = "constant", value: Value = 0.0) -> Signal:
    """`pads` has a pair for each axis, and `mode` is NumPy's: constant, reflect, edge or wrap."""
    if mode == "constant":
        return merged([z, value], lambda two: _padded(two[0], pads, constant_values=two[1].item()))
    if mode not in ("reflect", "symmetric", "edge", "wrap"):
        raise ValueError(mode)
    return z.moved(lambda cells: _padded(cells, pads, mode=mode))


def normalised(
    z: Signal,
    mean: Value,
    variance: Value,
    epsilon: float,
    gain: Value,
    offset: Value,
    axis: int = 1,
) -> Signal:
    """Batch normalisation at inference. The gain and the offset may be None."""
    if any(isinstance(one, Signal) for one in (mean, variance, gain, offset)):
        raise Refusal(NOT_LINEAR)
    behind = len(z.shape) - 1 - axis % len(z.shape)

    def along(values: Value) -> Value:
        return np.asarray(values, np.float64).reshape(-1, *[1] * behind)

    if not ((spread := along(variance) + epsilon) > 0).all():
        raise Refusal("has a variance that is not positive. Train the network again.")
    z = (z - along(mean)) / np.sqrt(spread)
    scaled: Signal = z if gain is None else z * along(gain)
    shifted: Signal = scaled if offset is None else scaled + along(offset)
    return shifted


def _padded(cells: Any, pads: Pads, **options: Any) -> Any:
    if np.min(pads) < 0:
        raise Refusal("has a negative pad. Use a slice in its place.")
    require_cells([size + sum(map(int, pad)) for size, pad in zip(cells.shape, pads, strict=True)])
    return np.pad(cells, pads, **options)
