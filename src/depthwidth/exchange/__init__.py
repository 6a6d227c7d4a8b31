"""Reading and writing networks: ONNX, NNet, PyTorch and scikit-learn."""

from depthwidth.exchange.reading import from_onnx_bytes, load
from depthwidth.network.limits import MAX_PARAMETERS
from depthwidth.network.loading import load_certified
from depthwidth.network.onnx_writer import to_onnx_bytes
from depthwidth.network.saving import save, to_torch

__all__ = [
    "MAX_PARAMETERS",
    "from_onnx_bytes",
    "load",
    "load_certified",
    "save",
    "to_onnx_bytes",
    "to_torch",
]
