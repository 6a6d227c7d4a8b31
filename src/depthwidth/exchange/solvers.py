"""What MILP solvers and verifiers need beside a network: proven bounds for every neuron."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from depthwidth.checker import activation_bounds
from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.files import PathLike, write_atomically
from depthwidth.core.printing import rounded_up
from depthwidth.core.stamps import stamp
from depthwidth.network import FloatArray, Layer, Network
from depthwidth.network.float_box import FloatBox, certified_box, contains, given_box, trained_box
from depthwidth.network.rounding import gamma

BOUNDS_VERSION = 1

Ends = tuple[FloatArray, FloatArray]


@dataclass(frozen=True, eq=False)
class NeuronBounds:
    """Proven bounds on each neuron's value before its activation, for every input in `box`."""

    box: FloatBox
    layers: tuple[Ends, ...]
    """The lower and upper bounds of each hidden layer, then of the outputs."""
    weight_range: tuple[float, float] | None
    dtype: str
    used_certificate: bool
    """Whether the checker's bounds narrowed those of plain interval arithmetic."""

    @property
    def largest(self) -> float:
        """The largest bound of a hidden neuron in size: the big M of a MILP encoding."""
        return max((float(np.abs(ends).max()) for ends in self.layers[:-1]), default=0.0)

    @property
    def unstable(self) -> int:
        """Hidden neurons whose sign the bounds leave open. Each costs a binary variable."""
        return sum(int(((low < 0) & (high > 0)).sum()) for low, high in self.layers[:-1])

    def summary(self) -> dict[str, Any]:
        """The contents of the per-neuron file."""
        return {
            **stamp("neurons", BOUNDS_VERSION),
            "format": BOUNDS_VERSION,
            "dtype": self.dtype,
            "used_certificate": self.used_certificate,
            "weight_range": self.weight_range and list(self.weight_range),
            "largest": self.largest,
            "unstable": self.unstable,
            "inputs": _listed(tuple(np.array(self.box).T)),
            "hidden": [_listed(ends) for ends in self.layers[:-1]],
            "outputs": _listed(self.layers[-1]),
        }

    def __str__(self) -> str:
        neurons = sum(len(low) for low, _ in self.layers[:-1])
        text = (
            f"Proven: every hidden neuron stays within ±{rounded_up(self.largest)}, and at most "
            f"{self.unstable:,} of {neurons:,} change sign."
        )
        if self.weight_range is None:
            return text
        smallest, largest = self.weight_range
        return f"{text}\nNonzero weights range from {smallest:.3g} to {largest:.3g} in size."


def weight_range(network: Network) -> tuple[float, float] | None:
    """The least and greatest size of a nonzero weight, biases aside. None if all are zero."""
    sizes = np.concatenate([np.abs(one.entries.values) for one in network.layers])
    return (float(sizes.min()), float(sizes.max())) if sizes.size else None


def neuron_bounds(
    network: Network,
    box: Mapping[str, Any] | FloatBox | None = None,
    *,
    use_certificate: bool = True,
) -> NeuronBounds:
    """Bounds that hold in real arithmetic, and in the network's type in any order of summation.

    `box` is a mapping as for `build`, or one (low, high) pair for each input. It defaults to the
    certificate's box, or the trained one. `use_certificate=False` gives the plain interval bounds
    that a solver derives for itself.
    """
    certified = certified_box(network) if box is None or use_certificate else None
    ranges = (certified or trained_box(network)) if box is None else given_box(network, box)
    if ranges is None or not np.isfinite(ranges).all():
        example = option("box", {"x": "-1:1"})
        raise InputError(f"Bounds need a finite range for each input. Give them, as {example}.")
    known = _checked_activations(network, ranges, certified) if use_certificate else None
    layers: list[Ends] = []
    with np.errstate(all="ignore"):
        values = _in_type(ranges, network.dtype)
        for index, layer in enumerate(network.layers):
            low, high = _affine_bounds(layer, values, index + 1)
            if known is not None and index < len(known):
                floor, ceiling = known[index]
                # A ReLU's input is at most its output, and equals an output that is positive.
                low = np.where(floor > 0, np.maximum(low, floor), low)
                high = np.minimum(high, ceiling)
            layers.append((low, high))
            values = _activated(network, low, high)
    return NeuronBounds(
        ranges, tuple(layers), weight_range(network), network.dtype, known is not None
    )


def export_bounds(
    network: Network, onnx_path: PathLike, box: Mapping[str, Any] | FloatBox | None = None
) -> NeuronBounds:
    """Write OMLT's `<onnx_path>.bounds.json` and the per-neuron `<onnx_path>.neurons.json`."""
    bounds = neuron_bounds(network, box)
    for path, text in bounds_files(bounds, onnx_path).items():
        write_atomically(path, text)
    return bounds


def bounds_paths(network_path: PathLike) -> list[Path]:
    return [Path(f"{os.fspath(network_path)}.{kind}.json") for kind in ("bounds", "neurons")]


def bounds_files(bounds: NeuronBounds, network_path: PathLike) -> dict[Path, str]:
    inputs = [
        {"key": key, "lower_bound": low, "upper_bound": high}
        for key, (low, high) in enumerate(bounds.box)
    ]
    contents = zip(bounds_paths(network_path), (inputs, bounds.summary()), strict=True)
    return {path: json.dumps(content, allow_nan=False) + "\n" for path, content in contents}


def _checked_activations(
    network: Network, ranges: FloatBox, certified: FloatBox | None
) -> list[Ends] | None:
    if network.certificate is None or network.certificate.kind != "uniform" or not certified:
        return None
    if not contains(certified, ranges):
        return None
    return [(np.array(low), np.array(high)) for low, high in activation_bounds(network)]


def _in_type(ranges: FloatBox, dtype: str) -> Ends:
    """The box, widened to hold its points once they are rounded to `dtype`."""
    low, high = np.array(ranges).T
    return np.minimum(low, low.astype(dtype)), np.maximum(high, high.astype(dtype))


def _affine_bounds(layer: Layer, values: Ends, number: int) -> Ends:
    """Interval arithmetic in float64, widened by the network's rounding and by its own."""
    kind = np.finfo(layer.weights.dtype)
    weights, bias = layer.weights.astype(np.float64), layer.bias.astype(np.float64)
    low, high = values
    sizes, magnitudes = np.abs(weights), np.maximum(-low, high)
    # A zero weight adds an exact zero, so only the other terms and the bias can round.
    terms = np.count_nonzero(weights, axis=1) + 1
    total = sizes @ magnitudes + np.abs(bias)
    relative = gamma(terms, kind.dtype) + gamma(terms + 1, np.float64)
    # This covers underflow, even in a runtime that flushes subnormal operands to zero.
    underflow = (8 * terms + 2 * sizes.sum(axis=1) + 2 * magnitudes.sum()) * float(kind.tiny)
    # The last factor outweighs the rounding of `total` and of this line.
    slack = (relative * total + underflow) * (1 + 2.0**-20)
    if not (total + slack < float(kind.max) / 2).all():
        raise InputError(
            f"The bounds of layer {number} pass the range of {layer.weights.dtype}. "
            "Use a smaller box."
        )
    positive, negative = np.maximum(weights, 0), np.minimum(weights, 0)
    return (
        np.nextafter(positive @ low + negative @ high + bias - slack, -np.inf),
        np.nextafter(positive @ high + negative @ low + bias + slack, np.inf),
    )


def _activated(network: Network, low: FloatArray, high: FloatArray) -> Ends:
    if network.activation == "relu":
        return np.maximum(low, 0), np.maximum(high, 0)
    if network.activation == "threshold":
        return (low > 0).astype(np.float64), (high > 0).astype(np.float64)
    # Runtimes approximate sigmoid and tanh to no stated accuracy, so only the range is used.
    ones = np.ones_like(high)
    return (-ones if network.activation == "tanh" else 0 * ones), ones


def _listed(ends: tuple[FloatArray, ...]) -> dict[str, list[float]]:
    return {"lower": ends[0].tolist(), "upper": ends[1].tolist()}
