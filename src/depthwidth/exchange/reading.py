"""`load`, and the table of the formats that it reads."""

import os
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import onnx

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.files import read_limited
from depthwidth.exchange.result import Reading
from depthwidth.network import Network
from depthwidth.network.limits import MAX_FILE_BYTES
from depthwidth.network.loading import about, is_nnet, stored_certificate
from depthwidth.network.onnx_file import parse_model, parse_outline, read_names
from depthwidth.network.onnx_profile import Departure, read_profile

__all__ = ["Reading", "load", "read"]


class _File(NamedTuple):
    path: Path
    data: bytes


class Format(NamedTuple):
    name: str
    recognises: Callable[[Any], bool]
    read: Callable[..., Reading]
    options: tuple[str, ...] = ()
    """The keywords of `load` that apply."""


def _is_from(library: str, source: object) -> bool:
    """Whether the source's class descends from one of `library`, which is not imported to ask."""
    return any(kind.__module__.partition(".")[0] == library for kind in type(source).__mro__)


def _reader(module: str, name: str) -> Callable[..., Reading]:
    """A reader that is imported on use, so that opening our own files does not pay for SciPy."""

    def call(*arguments: Any, **options: Any) -> Reading:
        function = getattr(import_module(f"depthwidth.exchange.{module}"), name)
        reading: Reading = function(*arguments, **options)
        return reading

    return call


def _read_onnx(data: bytes, folder: Path | None) -> Reading:
    """The model's network, with its certificate if the graph is still the plain one it covers."""
    model, values = parse_outline(data)
    certificate = stored_certificate(model)
    try:
        return Reading(replace(read_profile(model, values), certificate=certificate))
    except Departure as departure:
        reason = None if certificate is None else str(departure)
    reading = _reader("onnx_graph", "read_graph")(parse_model(data) if values else model, folder)
    inputs, outputs = read_names(model, reading.network.inputs, reading.network.outputs)
    network = replace(reading.network, input_names=inputs, output_names=outputs)
    return replace(reading, network=network, departure=reason)


# The first row that recognises a source reads it.
FORMATS = (
    Format(
        "NNet files",
        lambda source: isinstance(source, _File) and is_nnet(*source),
        lambda file, **options: _reader("nnet", "read_nnet")(file.data, **options),
        ("normalise", "clip"),
    ),
    Format(
        "ONNX files",
        lambda source: isinstance(source, _File),
        lambda file: _read_onnx(file.data, file.path.parent),
    ),
    Format(
        "ONNX models",
        lambda source: isinstance(source, onnx.ModelProto),
        lambda model: _read_onnx(model.SerializeToString(), None),
    ),
    Format("depthwidth networks", lambda source: isinstance(source, Network), Reading),
    # A Keras model on the PyTorch backend is a PyTorch module too.
    Format(
        "Keras models",
        lambda source: _is_from("keras", source),
        _reader("keras_model", "from_keras"),
        ("input_shape",),
    ),
    Format(
        "PyTorch modules",
        lambda source: _is_from("torch", source) and hasattr(source, "forward"),
        _reader("pytorch", "from_torch"),
        ("input_shape",),
    ),
    Format(
        "exported PyTorch programs",
        lambda source: _is_from("torch", source) and hasattr(source, "graph_signature"),
        _reader("pytorch_program", "from_program"),
    ),
    Format(
        "scikit-learn regressors",
        lambda source: _is_from("sklearn", source),
        _reader("scikit", "from_scikit"),
    ),
)


def load(
    source: object, *, normalise: bool = True, clip: bool = False, input_shape: object = None
) -> Network:
    """The network in an ONNX or NNet file, or in a PyTorch, Keras or scikit-learn model.

    Skip connections, convolutions and other piecewise-linear steps are rewritten as a plain chain,
    with a warning if that rounds a weight. A certificate comes along only from a file in the plain
    ONNX profile.

    For NNet, `normalise=False` gives the bare layers, which take and give normalised values, and
    `clip=True` adds a hidden layer that clips inputs to the file's box. `input_shape` is the shape
    of one point, for a model that does not tell: `4`, `(1, 8, 8)`, or `[(4,), (2,)]` for two
    inputs.
    """
    reading = read(source, normalise=normalise, clip=clip, input_shape=input_shape)
    if reading.rewritten and reading.folded:
        warnings.warn(" ".join(reading.notes), stacklevel=2)
    return reading.network


def read(
    source: object, *, normalise: bool = True, clip: bool = False, input_shape: object = None
) -> Reading:
    """As `load`, with the facts that a conversion reports."""
    chosen = {
        "normalise": None if normalise else False,
        "clip": clip or None,
        "input_shape": input_shape,
    }
    options = {name: value for name, value in chosen.items() if value is not None}
    path = source if isinstance(source, str | os.PathLike) else None
    opened = source if path is None else _File(Path(path), read_limited(path, MAX_FILE_BYTES))
    with nullcontext() if path is None else about(path):
        found = next((row for row in FORMATS if row.recognises(opened)), None)
        if found is None:
            names = ", ".join(row.name for row in FORMATS)
            raise InputError(f"Cannot load a {type(source).__name__}. These are read: {names}.")
        for name in options.keys() - found.options:
            owner = " and ".join(row.name for row in FORMATS if name in row.options)
            raise InputError(f"The option {option(name)} applies to {owner} only. Leave it out.")
        return found.read(opened, **options)
