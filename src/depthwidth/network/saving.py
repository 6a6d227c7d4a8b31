"""Handing a network to other tools: as the file that a path names, or as a PyTorch module."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from depthwidth.core.errors import InputError
from depthwidth.core.files import PathLike, write_atomically
from depthwidth.network.float_box import FloatBox, known_box
from depthwidth.network.nnet_writer import to_nnet_text
from depthwidth.network.onnx_writer import onnx_pieces, to_onnx_bytes

if TYPE_CHECKING:
    from depthwidth.network.model import Network

# Each takes the network, and the box to state if the format states one.
WRITERS: dict[str, Callable[["Network", FloatBox | None], bytes]] = {
    ".onnx": lambda network, box: to_onnx_bytes(network),
    ".nnet": lambda network, box: to_nnet_text(network, box or known_box(network)).encode(),
}
_OTHER_FORMATS = (".pt", ".pth", ".pkl", ".h5", ".keras", ".npz", ".json", ".csv")


def save(network: "Network", path: PathLike) -> None:
    """Write the network atomically: as NNet if the path ends in .nnet, else as ONNX."""
    suffix = format_of(path, ".onnx")
    content = onnx_pieces(network) if suffix == ".onnx" else WRITERS[suffix](network, None)
    write_atomically(path, content)


def format_of(path: PathLike, default: str | None = None) -> str:
    """The key of `WRITERS` that a path ends in, or `default` if its end means nothing."""
    suffix = Path(path).suffix.lower()
    if suffix in WRITERS:
        return suffix
    if default is None or suffix in _OTHER_FORMATS:
        raise InputError(
            f"Cannot write {path}: networks are saved as {' or '.join(WRITERS)}. "
            "For PyTorch, call to_torch() on the network."
        )
    return default


def to_torch(network: "Network") -> Any:
    """The network as a `torch.nn.Sequential` of its own type. It carries no certificate."""
    try:
        import torch
    except ImportError as error:
        raise InputError("to_torch needs PyTorch. Install it with: pip install torch") from error
    from depthwidth.network.pytorch_step import Step

    kinds = {"relu": torch.nn.ReLU, "sigmoid": torch.nn.Sigmoid, "tanh": torch.nn.Tanh}
    modules = []
    for layer in network.layers:
        # The meta device skips initialisation, which would draw from the user's random stream.
        linear = torch.nn.Linear(*layer.weights.shape[::-1], device="meta")
        linear.weight = torch.nn.Parameter(torch.tensor(layer.weights))
        linear.bias = torch.nn.Parameter(torch.tensor(layer.bias))
        modules += [linear, kinds.get(network.activation, Step)()]
    return torch.nn.Sequential(*modules[:-1]).eval()
