"""Reading and writing networks."""

from dataclasses import replace

from depthwidth.certificate import METADATA_KEY, decode_certificate
from depthwidth.errors import CheckFailed, InputError
from depthwidth.files import PathLike, read_limited, write_atomically
from depthwidth.formats.limits import MAX_FILE_BYTES, MAX_PARAMETERS
from depthwidth.formats.onnx_file import metadata, parse_model
from depthwidth.formats.onnx_profile import Departure, read_profile
from depthwidth.formats.onnx_writer import to_onnx_bytes
from depthwidth.network import Network

__all__ = ["MAX_PARAMETERS", "from_onnx_bytes", "load", "load_certified", "save", "to_onnx_bytes"]


def from_onnx_bytes(data: bytes) -> Network:
    model = parse_model(data)
    stored = [decode_certificate(text) for text in metadata(model, METADATA_KEY)]
    try:
        return replace(read_profile(model), certificate=stored[0] if stored else None)
    except Departure as departure:
        if stored:
            raise CheckFailed(f"The file is not in the plain profile: {departure}.") from None
        raise InputError(f"The file is not in the plain profile: {departure}.") from None


def load(path: PathLike) -> Network:
    return from_onnx_bytes(read_limited(path, MAX_FILE_BYTES))


def load_certified(path: PathLike) -> Network:
    network = load(path)
    if network.certificate is None:
        raise InputError(f"{path} has no certificate. Use `depthwidth inspect`.")
    return network


def save(network: Network, path: PathLike) -> None:
    write_atomically(path, to_onnx_bytes(network))
