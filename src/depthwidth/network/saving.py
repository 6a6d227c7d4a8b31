"""Saving a network, in the format that the path names."""

from pathlib import Path

from depthwidth.core.errors import InputError
from depthwidth.core.files import PathLike, write_atomically
from depthwidth.exchange.nnet import to_nnet_text
from depthwidth.network import Network
from depthwidth.network.float_box import Ranges, certified_ranges
from depthwidth.network.onnx_writer import to_onnx_bytes

_OTHER_FORMATS = (".pt", ".pth", ".pkl", ".h5", ".keras", ".npz", ".json", ".csv")


def save(network: Network, path: PathLike) -> None:
    """Write the network atomically: as NNet if the path ends in .nnet, else as ONNX."""
    write_atomically(path, encode(network, path))


def encode(network: Network, path: PathLike, box: Ranges | None = None) -> bytes:
    """What `save` writes. An NNet file states `box`, or else the certificate's box."""
    suffix = Path(path).suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise InputError(
            f"Cannot write {path}: networks are saved as .onnx or .nnet. "
            "For PyTorch, call to_torch() on the network."
        )
    if suffix != ".nnet":
        return to_onnx_bytes(network)
    return to_nnet_text(network, box or certified_ranges(network)).encode()
