"""Networks from and for other tools: reading, converting, evaluating, and bounds for solvers."""

from depthwidth.exchange.reading import load
from depthwidth.network.onnx_writer import to_onnx_bytes

__all__ = ["load", "to_onnx_bytes"]
