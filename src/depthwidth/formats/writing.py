"""Saving a network, in the format that the path names."""

from pathlib import Path

from depthwidth.domain import Box
from depthwidth.errors import InputError
from depthwidth.files import PathLike, write_atomically
from depthwidth.formats.nnet import Ranges, to_nnet_text
from depthwidth.formats.onnx_writer import to_onnx_bytes
from depthwidth.network import Network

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


def certified_ranges(network: Network) -> Ranges | None:
    """The box of the network's certificate, if it has one."""
    if network.certificate is None:
        return None
    from depthwidth.target import box_from_json

    box = box_from_json(network.certificate["target"])
    if box is not None and box.dimension != network.inputs:
        raise InputError("The certificate's box does not fit the network. Build it again.")
    return None if box is None else float_ranges(box)


def float_ranges(box: Box) -> Ranges:
    """The least box with float64 ends that contains `box`."""
    from depthwidth.rigor import float_down, float_up, rational

    return tuple((float_down(rational(low)), float_up(rational(high))) for low, high in box.outer)
