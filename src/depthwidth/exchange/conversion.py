"""Rewriting a network in another format or type, and saying what that did to its certificate."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from depthwidth.checker import restated
from depthwidth.checker.kinds import claimed
from depthwidth.core.arguments import one_of, option
from depthwidth.core.errors import CheckFailed, InputError
from depthwidth.core.files import PathLike, write_atomically
from depthwidth.exchange.reading import Reading, read
from depthwidth.exchange.solvers import (
    NeuronBounds,
    bounds_files,
    bounds_paths,
    neuron_bounds,
    weight_range,
)
from depthwidth.exchange.vnnlib import vnnlib_text
from depthwidth.network import Layer, Network
from depthwidth.network.float_box import FloatBox, certified_box, contains, given_box, known_box
from depthwidth.network.limits import require_storable
from depthwidth.network.saving import WRITERS, format_of

Fate = Literal["none", "kept", "weakened", "dropped"]


@dataclass(frozen=True)
class Conversion:
    """The network as it was written, and what changed on the way."""

    network: Network
    files: tuple[Path, ...]
    """The network's file, then any bounds files, then any VNN-LIB file."""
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
        if self.files[1:]:
            lines.append(f"Wrote {' and '.join(map(str, self.files[1:]))}.")
        if self.bounds is not None:
            lines.append(str(self.bounds))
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
    vnnlib: bool | PathLike = False,
    input_shape: object = None,
) -> Conversion:
    """Write anything that `load` takes as plain ONNX or as NNet, by the destination's suffix.

    `bounds` also writes the files of `solvers.export_bounds`. `vnnlib` also writes the box for a
    verifier, to `<destination>.vnnlib` or to the path given. They, and an NNet file, use `box`,
    or else the box of the source's certificate, NNet header or training data.
    """
    dtype = dtype and one_of("dtype", getattr(dtype, "__name__", str(dtype)), "float32", "float64")
    if Path(destination).suffix.lower() == ".vnnlib":
        raise InputError(
            "A VNN-LIB file holds the box, and goes beside a network. Name a .onnx or .nnet file "
            f"to write, and add {option('vnnlib', os.fspath(destination))}."
        )
    suffix = format_of(destination)
    to_nnet = suffix == ".nnet"
    states_box = bool(to_nnet or bounds or vnnlib)
    box_path = _box_path(vnnlib, destination)
    add_bounds, add_clip = option("bounds", True), option("clip", True)
    if box is not None and not states_box:
        raise InputError(
            f"An ONNX file states no box. Add {add_bounds} or {option('vnnlib', True)}, "
            f"or leave {option('box')} out."
        )
    reading = read(source, normalise=normalise, clip=clip, input_shape=input_shape)
    original = reading.network
    ranges = reading.box if box is None else given_box(original, box)
    network = _retyped(original, dtype or original.dtype)
    network, fate, notes = _with_certificate(reading, network, to_nnet)
    rounded = not all(
        np.array_equal(old.weights, new.weights) and np.array_equal(old.bias, new.bias)
        for old, new in zip(original.layers, network.layers, strict=True)
    )
    if ranges is None and states_box:
        ranges = known_box(original)
    notes += reading.notes
    if rounded:
        notes.append(f"The weights were rounded to {network.dtype}.")
    if reading.box and not (states_box or clip):
        notes.append(
            "The source clips its inputs to a box, and this file does not: the two agree inside. "
            f"Add {add_clip} to keep the clipping, or {add_bounds} to write the box beside it."
        )
    if reading.box and ranges and not clip and not contains(reading.box, ranges):
        notes.append(
            f"The source clips its inputs to a box that {option('box')} reaches past, so the two "
            f"files differ there. Add {add_clip} to keep the clipping."
        )
    covered = None if box is None else certified_box(original)
    if covered and ranges and not contains(covered, ranges):
        notes.append(f"{option('box')} reaches past the proven box, where the bound does not hold.")
    if to_nnet and ranges is None:
        notes.append(f"The file states no limits on its inputs. Give {option('box')} for some.")

    # Everything that can be refused comes before the first write.
    content = WRITERS[suffix](network, ranges)
    if to_nnet:
        network = _retyped(replace(network, certificate=None), "float64")
    proven = neuron_bounds(network, ranges) if bounds else None
    extras = {} if proven is None else bounds_files(proven, destination)
    if vnnlib:
        extras[box_path] = vnnlib_text(network, ranges)
    write_atomically(destination, content)
    for path, text in extras.items():
        write_atomically(path, text)
    for path in bounds_paths(destination) if proven is None else ():
        if os.path.exists(path):
            notes.append(f"{path} is for an earlier network. Add {add_bounds} to replace it.")
    exact = not (rounded or reading.folded)
    return Conversion(network, (Path(destination), *extras), fate, exact, tuple(notes), proven)


def _box_path(vnnlib: bool | PathLike, destination: PathLike) -> Path:
    if not isinstance(vnnlib, str | os.PathLike):
        return Path(f"{os.fspath(destination)}.vnnlib")
    if Path(vnnlib).suffix.lower() != ".vnnlib" or not Path(vnnlib).parent.is_dir():
        raise InputError(f"Cannot write {vnnlib}. Name a .vnnlib file in a folder that exists.")
    return Path(vnnlib)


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


def _with_certificate(
    reading: Reading, retyped: Network, to_nnet: bool
) -> tuple[Network, Fate, list[str]]:
    """The network with whatever the source's proof still gives for it, and a note on that."""
    old, dropped = reading.network.certificate, "The certificate was dropped:"
    if reading.departure is not None:
        return (
            retyped,
            "dropped",
            [f"{dropped} the source is not as built, for {reading.departure}."],
        )
    if old is None:
        return retyped, "none", []
    if to_nnet:
        return retyped, "dropped", [f"{dropped} NNet cannot hold one. Keep the ONNX file to check."]
    if retyped is reading.network:
        return retyped, "kept", ["The certificate was kept."]
    advice = f"Building with {option('dtype', retyped.dtype)} fits the network to that type."
    if old.kind == "boxes":
        advice = (
            "To prove the new file, give its box and formula to `depthwidth inspect --certify`."
        )
    try:
        found = restated(replace(retyped, certificate=old)) if old.kind == "uniform" else None
    except CheckFailed:
        found = None
    if found is None:
        note = f"{dropped} its proof does not carry over to {retyped.dtype}."
        return retyped, "dropped", [f"{note} {advice}"]
    proven, bound = replace(retyped, certificate=found[0]), found[0].bound
    if found[1]:
        return proven, "kept", [f"The certificate was proven again, with the bound {bound}."]
    change = f"its bound was {old.bound}, and is now {bound}"
    if bound <= old.bound or any(one["relative_bound"] for one in found[0]["outputs"]):
        change = claimed(proven)["statement"].removesuffix(".")
    return proven, "weakened", [f"The certificate was weakened: {change}. {advice}"]
