"""One entry for every source of a network, and the rule for when a certificate comes with it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import onnx

from depthwidth.core.errors import CheckFailed, InputError
from depthwidth.core.files import PathLike, read_limited
from depthwidth.exchange.nnet import read_nnet
from depthwidth.exchange.onnx_reader import read_graph
from depthwidth.exchange.pytorch import from_torch
from depthwidth.exchange.scikit import from_scikit
from depthwidth.network import Network
from depthwidth.network.certificate import METADATA_KEY, decode_certificate
from depthwidth.network.float_box import Ranges
from depthwidth.network.limits import MAX_FILE_BYTES
from depthwidth.network.onnx_file import metadata, parse_model, read_names
from depthwidth.network.onnx_profile import Departure, read_profile

_PICKLES = (b"PK\x03\x04", b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05", b"\x89HDF")
_TEXT_STARTS = (b"//", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")


@dataclass(frozen=True)
class Reading:
    """A network, with what its source said that a Network does not hold."""

    network: Network
    folded: bool = False
    """Whether affine steps were multiplied out, which rounds the weights."""
    box: Ranges | None = None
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
        with _about(source):
            if _is_nnet(source, data):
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
    with _about("the network"):
        return _read_onnx(parse_model(data), None).network


def load_certified(source: PathLike | Network) -> Network:
    """A network with its certificate, from a file that executes exactly as that network."""
    if not isinstance(source, str | os.PathLike):
        if (network := load(source)).certificate is None:
            raise _uncertified("The network")
        return network
    data = read_limited(source, MAX_FILE_BYTES)
    with _about(source):
        model = None if _is_nnet(source, data) else parse_model(data)
        stored = [] if model is None else metadata(model, METADATA_KEY)
        certificate = decode_certificate(stored[0]) if stored else None
    if model is None or certificate is None:
        raise _uncertified(os.fspath(source))
    try:
        return replace(read_profile(model), certificate=certificate)
    except Departure as departure:
        raise CheckFailed(
            f"{source} is not the plain graph that its certificate covers: {departure}. "
            "Use the file as it was built, or build it again."
        ) from None


def _read_onnx(model: onnx.ModelProto, folder: Path | None) -> Reading:
    stored = metadata(model, METADATA_KEY)
    certificate = decode_certificate(stored[0]) if stored else None
    try:
        return Reading(replace(read_profile(model), certificate=certificate))
    except Departure as departure:
        reason = str(departure) if stored else None
    network, folded = read_graph(model, folder)
    inputs, outputs = read_names(model, network.inputs, network.outputs)
    return Reading(replace(network, input_names=inputs, output_names=outputs), folded, None, reason)


def _is_nnet(path: PathLike, data: bytes) -> bool:
    if data.startswith(_PICKLES):
        raise InputError(
            "It is a pickle or an archive, which is never opened because that can run code. "
            "Export the model to ONNX, or pass the model itself to depthwidth.load."
        )
    if data.startswith(b"version https://git-lfs"):
        raise InputError("It is a Git LFS pointer. Fetch the file itself with: git lfs pull")
    # An ONNX file opens with its IR version, whose tag is the byte 8.
    if data.startswith(b"\x08"):
        return False
    return Path(path).suffix.lower() == ".nnet" or data.startswith(_TEXT_STARTS)


def _refuse_nnet_options(normalise: bool, clip: bool) -> None:
    if clip or not normalise:
        raise InputError("The normalise and clip options apply to NNet files only. Leave them out.")


def _uncertified(what: str) -> InputError:
    return InputError(
        f"{what} has no certificate, so there is no claim to check. To measure its error, run "
        "`depthwidth inspect` with --box and --against."
    )


@contextmanager
def _about(source: PathLike) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot read {source}. {error}") from None
