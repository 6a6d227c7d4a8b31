"""The network type, its certificate, and the plain ONNX file that holds both."""

from depthwidth.network.certificate import Certificate
from depthwidth.network.model import Activation, FloatArray, Layer, Network

__all__ = ["Activation", "Certificate", "FloatArray", "Layer", "Network"]
