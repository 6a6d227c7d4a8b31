"""Rewriting a network in another format or type, and saying what that did to its certificate."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from depthwidth.core.errors import CheckFailed, InputError
from depthwidth.core.files import PathLike, write_atomically
from depthwidth.core.printing import rounded_up
from depthwidth.exchange.reading import Reading, read
from depthwidth.exchange.solvers import (
    NeuronBounds,
    bounds_files,
    bounds_paths,
    neuron_bounds,
    weight_range,
)
from depthwidth.network import Layer, Network
from depthwidth.network.float_box import FloatBox, certified_box, given_box
from depthwidth.network.limits import require_storable
from depthwidth.network.saving import encode

Fate = Literal["none", "kept", "weakened", "dropped"]


@dataclass(frozen=True)
class Conversion:
    """The network as it was written, and what changed on the way."""

    network: Network
    files: tuple[Path, ...]
    """The network's file, then any bounds files."""
    certificate: Fate
    """What became of the source's certificate. "none" means that there was none."""
    exact: bool
    """Whether every weight has the value that the source stores."""
    notes: tuple[str, ...]
    bounds: NeuronBounds | None

    def summary(self) -> dict[str, Any]:
        weights = weight_range(self.network)
        return {
            **self.network.summary(),
            "file": str(self.files[0]),
            "files": list(map(str, self.files)),
            "certificate": self.certificate,
            "bound": self.network.bound,
            "exact": self.exact,
            "weight_range": weights and list(weights),
            "notes": list(self.notes),
        }

    def __str__(self) -> str:
        network = self.network
        lines = [
            f"Wrote {self.files[0]}: depth {network.depth}, width {network.width:,}, "
            f"{network.neurons:,} neurons, {network.activation}, {network.dtype}.",
            *self.notes,
        ]
        if self.bounds is not None:
            lines += [f"Wrote {' and '.join(map(str, self.files[1:]))}.", str(self.bounds)]
        return "\n".join(lines)


def convert(
    source: object,
    destination: PathLike,
    *,
    dtype: str | None = None,
    box: Mapping[str, Any] | FloatBox | None = None,
    bounds: bool = False,
    normalise: bool = True,
    clip: bool = False,
) -> Conversion:
    """Write anything that `load` takes as plain ONNX or as NNet, by the destination's suffix.

    `bounds` also writes the files of `solvers.export_bounds`. They, and an NNet file, use `box`,
    or else the box of the source's certificate or NNet header.
    """
    dtype = dtype and getattr(dtype, "__name__", str(dtype))
    to_nnet = _is_nnet(destination, dtype)
    if box is not None and not (to_nnet or bounds):
        raise InputError("An ONNX file states no box. Add --bounds, or leave --box out.")
    reading = read(source, normalise=normalise, clip=clip)
    original = reading.network
    ranges = reading.box if box is None else given_box(original, box)
    network = _retyped(original, dtype or original.dtype)
    fate: Fate
    if reading.departure is not None:
        fate = "dropped"
        notes = [
            f"The certificate was dropped: the source is not as built, for {reading.departure}."
        ]
    elif original.certificate is None:
        fate, notes = "none", []
    elif to_nnet:
        fate = "dropped"
        notes = ["The certificate was dropped: NNet cannot hold one. Keep the ONNX file to check."]
    elif network is original:
        fate, notes = "kept", ["The certificate was kept."]
    else:
        network, fate, notes = _proved_again(original, network)
    rounded = not all(
        np.array_equal(old.weights, new.weights) and np.array_equal(old.bias, new.bias)
        for old, new in zip(original.layers, network.layers, strict=True)
    )
    if ranges is None and (to_nnet or bounds):
        ranges = certified_box(original)
    notes += _changes(reading, network, rounded, states_box=to_nnet or bounds, clip=clip)
    if reading.box and ranges and not clip and not _contains(reading.box, ranges):
        notes.append(
            "The source clips its inputs to a box that --box reaches past, so the two files "
            "differ there. Add --clip to keep the clipping."
        )
    if to_nnet and ranges is None:
        notes.append("The file states no limits on its inputs. Give --box to state them.")

    # Everything that can be refused comes before the first write.
    content = encode(network, destination, ranges)
    if to_nnet:
        network = _retyped(replace(network, certificate=None), "float64")
    proven = neuron_bounds(network, ranges) if bounds else None
    extras = {} if proven is None else bounds_files(proven, destination)
    write_atomically(destination, content)
    for path, text in extras.items():
        write_atomically(path, text)
    for path in bounds_paths(destination) if proven is None else ():
        if os.path.exists(path):
            notes.append(f"{path} is for an earlier network. Add --bounds to replace it.")
    exact = not (rounded or reading.folded)
    return Conversion(network, (Path(destination), *extras), fate, exact, tuple(notes), proven)


def _contains(outer: FloatBox, inner: FloatBox) -> bool:
    return all(a <= c and d <= b for (a, b), (c, d) in zip(outer, inner, strict=True))


def _is_nnet(destination: PathLike, dtype: str | None) -> bool:
    suffix = Path(destination).suffix.lower()
    if suffix not in (".onnx", ".nnet"):
        raise InputError(
            f"Cannot tell which format {os.fspath(destination)} should have. "
            "End its name in .onnx or .nnet. For PyTorch, call to_torch() on the loaded network."
        )
    if dtype not in (None, "float32", "float64"):
        raise InputError(f"Unknown --dtype {dtype!r}. Use float32 or float64.")
    return suffix == ".nnet"


def _retyped(network: Network, dtype: str) -> Network:
    """The network in `dtype`. A change of type leaves the certificate behind."""
    if dtype == network.dtype:
        return network
    with np.errstate(over="ignore"):
        layers = tuple(
            Layer(layer.weights.astype(dtype), layer.bias.astype(dtype)) for layer in network.layers
        )
    require_storable(layers)
    return replace(network, layers=layers, certificate=None)


def _proved_again(original: Network, retyped: Network) -> tuple[Network, Fate, list[str]]:
    """The network in its new type, with whatever bound the old proof still gives for it."""
    old = original.certificate
    assert old is not None
    advice = f"Building with --dtype {retyped.dtype} fits the network to that type."
    try:
        figures = _rederived(retyped, old) if old["kind"] == "uniform" else None
    except CheckFailed:
        figures = None
    if figures is None:
        note = f"The certificate was dropped: its proof does not carry over to {retyped.dtype}."
        return retyped, "dropped", [f"{note} {advice}"]
    proven = replace(retyped, certificate={**old, **figures})
    bound = rounded_up(figures["bound"])
    if figures["bound"] <= old["bound"]:
        return proven, "kept", [f"The certificate was proven again, with the bound {bound}."]
    note = f"The certificate was weakened: its bound was {old['bound']}, and is now {bound}."
    return proven, "weakened", [f"{note} {advice}"]


def _rederived(network: Network, certificate: Mapping[str, Any]) -> dict[str, float]:
    from depthwidth.checker import check

    unclaimed = dict.fromkeys(("bound", "real_bound"), sys.float_info.max)
    figures = check(replace(network, certificate={**certificate, **unclaimed})).figures
    # The headroom lets a checker on another machine, whose last bits may differ, agree.
    return {key: float(rounded_up(figures[key] * (1 + 2.0**-20))) for key in unclaimed}


def _changes(
    reading: Reading, network: Network, rounded: bool, *, states_box: bool, clip: bool
) -> list[str]:
    notes = []
    if reading.folded:
        notes.append("Scaling and normalisation were folded into the weights, which rounds them.")
    if rounded:
        notes.append(f"The weights were rounded to {network.dtype}.")
    if reading.box is not None and not (states_box or clip):
        notes.append(
            "The source clips its inputs to a box, and this file does not: the two agree inside "
            "that box. Add --clip to keep the clipping, or --bounds to write the box beside it."
        )
    return notes
