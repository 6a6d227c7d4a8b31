"""Opening a saved network with its certificate, which is all the reading that `check` trusts."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import onnx

from depthwidth.core.errors import CheckFailed, InputError
from depthwidth.core.files import PathLike, read_limited
from depthwidth.network.certificate import METADATA_KEY, Certificate, decode_certificate
from depthwidth.network.limits import MAX_FILE_BYTES
from depthwidth.network.model import Network
from depthwidth.network.onnx_file import metadata, parse_model, parse_outline
from depthwidth.network.onnx_profile import Departure, read_profile

_PICKLES = (b"PK\x03\x04", b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05", b"\x89HDF")
_TEXT_STARTS = (b"//", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")


def load_certified(source: PathLike | Network | onnx.ModelProto) -> Network:
    """A network with its certificate, from a file that executes exactly as that network."""
    if isinstance(source, Network) and source.certificate is not None:
        return source
    name = "The network"
    model, values = None, dict[int, memoryview]()
    if isinstance(source, str | os.PathLike):
        name, data = os.fspath(source), read_limited(source, MAX_FILE_BYTES)
        with about(name):
            if not is_nnet(source, data):
                model, values = parse_outline(data)
    elif isinstance(source, onnx.ModelProto):
        model = parse_model(source.SerializeToString())
    elif not isinstance(source, Network):
        name = f"A {type(source).__name__}"
    with about(name):
        certificate = None if model is None else stored_certificate(model)
    if model is None or certificate is None:
        raise InputError(
            f"{name} has no certificate, so there is no claim to check. To measure its error "
            "against a formula, use `depthwidth inspect`."
        )
    try:
        return replace(read_profile(model, values), certificate=certificate)
    except Departure as departure:
        raise CheckFailed(
            f"{name} is not the plain graph that its certificate covers: {departure}. "
            "Use the file as it was written, or certify this one with `depthwidth inspect`."
        ) from None


def stored_certificate(model: onnx.ModelProto) -> Certificate | None:
    stored = metadata(model, METADATA_KEY)
    return decode_certificate(stored[0]) if stored else None


def is_nnet(path: PathLike, data: bytes) -> bool:
    """Whether a file is NNet rather than ONNX. One that is plainly neither is refused."""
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


@contextmanager
def about(source: PathLike) -> Iterator[None]:
    """Open each InputError raised inside with the name of the file that was being read."""
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot read {source}. {error}") from None
