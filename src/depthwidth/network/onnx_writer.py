"""Writing the plain ONNX profile: a chain of Gemm nodes with one activation between them."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import onnx
from google.protobuf.message import Message
from numpy.typing import NDArray
from onnx import helper

from depthwidth.core.errors import InputError
from depthwidth.network.certificate import MAX_CERTIFICATE_BYTES, METADATA_KEY, encode_certificate
from depthwidth.network.limits import require_storable
from depthwidth.network.names import NAMES_KEY, encode_names
from depthwidth.network.onnx_file import ACTIVATION_OPERATORS, IR_VERSION, OPSET
from depthwidth.network.wire import GRAPH, INITIALIZER, RAW_DATA, field_start

if TYPE_CHECKING:
    from depthwidth.network.model import Network

_Part = tuple[int, Iterable[bytes]]
"""A stretch of the file: its length, and its bytes once they are asked for."""


def to_onnx_bytes(network: "Network") -> bytes:
    """The network as an ONNX file. Equal networks give equal bytes."""
    return b"".join(onnx_pieces(network))


def onnx_pieces(network: "Network") -> Iterator[bytes]:
    """The same file in pieces, so that a sparse network is never spelled out whole in memory.

    Protobuf writes a message's fields in the order of their numbers, and so does this.
    """
    require_storable(network.layers)
    element = helper.np_dtype_to_tensor_dtype(np.dtype(network.dtype))
    ports = onnx.GraphProto(
        input=[helper.make_tensor_value_info("input", element, ["N", network.inputs])],
        output=[helper.make_tensor_value_info("output", element, ["N", network.outputs])],
    )
    graph = [_whole(_nodes(network, element)), *_tensors(network, element), _whole(ports)]
    _, head = _whole(onnx.ModelProto(ir_version=IR_VERSION, producer_name="depthwidth"))
    _, tail = _whole(_opset_and_metadata(network))
    return chain(head, _field(GRAPH, graph)[1], tail)


def _whole(message: Message) -> _Part:
    data = message.SerializeToString(deterministic=True)
    return len(data), [data]


def _field(number: int, parts: list[_Part]) -> _Part:
    size = sum(length for length, _ in parts)
    start = field_start(number, size)
    return len(start) + size, chain([start], *(pieces for _, pieces in parts))


def _tensors(network: "Network", element: int) -> Iterator[_Part]:
    stored = np.dtype(network.dtype).newbyteorder("<")

    def tensor(name: str, shape: tuple[int, ...], blocks: Iterable[NDArray[Any]]) -> _Part:
        head = _whole(onnx.TensorProto(dims=shape, data_type=element, name=name))
        pieces = (block.astype(stored, copy=False).tobytes() for block in blocks)
        values = _field(RAW_DATA, [(math.prod(shape) * stored.itemsize, pieces)])
        return _field(INITIALIZER, [head, values])

    if network.activation == "threshold" and network.hidden:
        yield tensor("zero", (), [np.zeros(())])
    for number, layer in enumerate(network.layers, start=1):
        yield tensor(f"weights_{number}", layer.shape, layer.blocks())
        yield tensor(f"bias_{number}", layer.bias.shape, [layer.bias])


def _opset_and_metadata(network: "Network") -> onnx.ModelProto:
    model = onnx.ModelProto(opset_import=[helper.make_opsetid("", OPSET)])
    if network.input_names or network.output_names:
        model.metadata_props.add(key=NAMES_KEY, value=encode_names(network))
    if network.certificate is not None:
        text = encode_certificate(network.certificate)
        if len(text) > MAX_CERTIFICATE_BYTES:
            raise InputError(
                f"The certificate is longer than the limit of {MAX_CERTIFICATE_BYTES // 2**20} "
                "MiB. Build a smaller network."
            )
        model.metadata_props.add(key=METADATA_KEY, value=text)
    return model


def _nodes(network: "Network", element: int) -> onnx.GraphProto:
    graph, value = onnx.GraphProto(name="network"), "input"
    for number in range(1, network.depth + 1):
        weights, bias = f"weights_{number}", f"bias_{number}"
        total = "output" if number == network.depth else f"sum_{number}"
        graph.node.append(
            helper.make_node(
                "Gemm",
                [value, weights, bias],
                [total],
                f"layer_{number}",
                alpha=1.0,
                beta=1.0,
                transB=1,
            )
        )
        if number < network.depth:
            value = f"hidden_{number}"
            graph.node.extend(_activation(network, number, total, value, element))
    return graph


def _activation(
    network: "Network", number: int, source: str, result: str, element: int
) -> list[onnx.NodeProto]:
    name = f"{network.activation}_{number}"
    operator = ACTIVATION_OPERATORS[network.activation]
    if network.activation != "threshold":
        return [helper.make_node(operator, [source], [result], name)]
    flags = f"positive_{number}"
    return [
        helper.make_node(operator, [source, "zero"], [flags], name),
        helper.make_node("Cast", [flags], [result], f"cast_{number}", to=element),
    ]
