"""`load`, and the table of the formats that it reads."""

import os
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import onnx

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.files import read_limited
from depthwidth.exchange.nnet import read_nnet
from depthwidth.exchange.onnx_reader import read_onnx
from depthwidth.exchange.pytorch import from_torch
from depthwidth.exchange.result import Reading
from depthwidth.exchange.scikit import from_scikit
from depthwidth.network import Network
from depthwidth.network.limits import MAX_FILE_BYTES
from depthwidth.network.loading import about, is_nnet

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


# The first row that recognises a source reads it.
FORMATS = (
    Format(
        "NNet files",
        lambda source: isinstance(source, _File) and is_nnet(*source),
        lambda file, **options: read_nnet(file.data, **options),
        ("normalise", "clip"),
    ),
    Format(
        "ONNX files",
        lambda source: isinstance(source, _File),
        lambda file: read_onnx(file.data, file.path.parent),
    ),
    Format(
        "ONNX models",
        lambda source: isinstance(source, onnx.ModelProto),
        lambda model: read_onnx(model.SerializeToString(), None),
    ),
    Format("depthwidth networks", lambda source: isinstance(source, Network), Reading),
    Format(
        "PyTorch modules",
        lambda source: _is_from("torch", source) and hasattr(source, "forward"),
        from_torch,
    ),
    Format("scikit-learn regressors", lambda source: _is_from("sklearn", source), from_scikit),
)


def load(source: object, *, normalise: bool = True, clip: bool = False) -> Network:
    """The network in an ONNX or NNet file, a `torch.nn.Sequential`, or an `MLPRegressor`.

    A certificate comes along only from a file in the plain ONNX profile. For NNet,
    `normalise=False` gives the bare layers, which take and give normalised values, and
    `clip=True` adds a hidden layer that clips inputs to the file's box.
    """
    return read(source, normalise=normalise, clip=clip).network


def read(source: object, *, normalise: bool = True, clip: bool = False) -> Reading:
    """As `load`, with the facts that a conversion reports."""
    chosen = {"normalise": (not normalise, False), "clip": (clip, True)}
    options = {name: value for name, (given, value) in chosen.items() if given}
    path = source if isinstance(source, str | os.PathLike) else None
    opened = source if path is None else _File(Path(path), read_limited(path, MAX_FILE_BYTES))
    with nullcontext() if path is None else about(path):
        found = next((row for row in FORMATS if row.recognises(opened)), None)
        if found is None:
            names = ", ".join(row.name for row in FORMATS)
            raise InputError(f"Cannot load a {type(source).__name__}. These are read: {names}.")
        for name in options.keys() - found.options:
            owner = next(row.name for row in FORMATS if name in row.options)
            raise InputError(f"The option {option(name)} applies to {owner} only. Leave it out.")
        return found.read(opened, **options)
