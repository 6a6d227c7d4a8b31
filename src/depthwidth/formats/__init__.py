"""Reading and writing networks: ONNX, NNet, PyTorch and scikit-learn."""

from depthwidth.formats.limits import MAX_PARAMETERS
from depthwidth.formats.onnx_writer import to_onnx_bytes
from depthwidth.formats.pytorch import to_torch
from depthwidth.formats.reading import from_onnx_bytes, load, load_certified
from depthwidth.formats.writing import save

__all__ = [
    "MAX_PARAMETERS",
    "from_onnx_bytes",
    "load",
    "load_certified",
    "save",
    "to_onnx_bytes",
    "to_torch",
]
