"""One entry for every source of a network, and the rule for when a certificate comes with it."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import onnx

from depthwidth.core.errors import InputError
from depthwidth.core.files import read_limited
from depthwidth.exchange.nnet import read_nnet
from depthwidth.exchange.onnx_reader import read_graph
from depthwidth.exchange.pytorch import from_torch
from depthwidth.exchange.scikit import from_scikit
from depthwidth.network import Network
from depthwidth.network.float_box import FloatBox
from depthwidth.network.limits import MAX_FILE_BYTES
from depthwidth.network.loading import about, is_nnet, stored_certificate
from depthwidth.network.onnx_file import parse_model, read_names
from depthwidth.network.onnx_profile import Departure, read_profile


@dataclass(frozen=True)
class Reading:
    """A network, with what its source said that a Network does not hold."""

    network: Network
    folded: bool = False
    """Whether affine steps were multiplied out, which rounds the weights."""
    box: FloatBox | None = None
    """The input ranges that an NNet file states."""
    departure: str | None = None
    """Why the file's certificate was left behind, if it was."""


def load(source: object, *, normalise: bool = True, clip: bool = False) -> Network:
    """The network in an ONNX or NNet file, a `torch.nn.Sequential`, or an `MLPRegressor`.

    A certificate comes along only from a file in the plain ONNX profile. For NNet,
    `normalise=False` gives the bare layers, which take and give normalised values, and
    `clip=True` adds a hidden layer that clips inputs to the file's box.
    """
    return read(source, normalise=normalise, clip=clip).network


def read(source: object, *, normalise: bool = True, clip: bool = False) -> Reading:
    """As `load`, with the facts that a conversion reports."""
    if isinstance(source, str | os.PathLike):
        data = read_limited(source, MAX_FILE_BYTES)
        with about(source):
            if is_nnet(source, data):
                network, box, folded = read_nnet(data, normalise=normalise, clip=clip)
                return Reading(network, folded, box)
            _refuse_nnet_options(normalise, clip)
            return _read_onnx(parse_model(data), Path(source).parent)
    _refuse_nnet_options(normalise, clip)
    if isinstance(source, Network):
        return Reading(source)
    if isinstance(source, onnx.ModelProto):
        return _read_onnx(parse_model(source.SerializeToString()), None)
    libraries = {kind.__module__.partition(".")[0] for kind in type(source).__mro__}
    if "torch" in libraries and hasattr(source, "forward"):
        return Reading(*from_torch(source))
    if "sklearn" in libraries:
        return Reading(*from_scikit(source))
    raise InputError(
        f"Cannot load a {type(source).__name__}. Give the path of an ONNX or NNet file, "
        "a torch.nn.Sequential, or an MLPRegressor."
    )


def from_onnx_bytes(data: bytes) -> Network:
    """As `load`, for the bytes of an ONNX file that has no external data."""
    with about("the network"):
        return _read_onnx(parse_model(data), None).network


def _read_onnx(model: onnx.ModelProto, folder: Path | None) -> Reading:
    certificate = stored_certificate(model)
    try:
        return Reading(replace(read_profile(model), certificate=certificate))
    except Departure as departure:
        reason = None if certificate is None else str(departure)
    network, folded = read_graph(model, folder)
    inputs, outputs = read_names(model, network.inputs, network.outputs)
    return Reading(replace(network, input_names=inputs, output_names=outputs), folded, None, reason)


def _refuse_nnet_options(normalise: bool, clip: bool) -> None:
    if clip or not normalise:
        raise InputError("The normalise and clip options apply to NNet files only. Leave them out.")
