"""Writing the plain ONNX profile: a chain of Gemm nodes with one activation between them."""

from typing import TYPE_CHECKING

import numpy as np
import onnx
from onnx import helper, numpy_helper

from depthwidth.core.errors import InputError
from depthwidth.network.certificate import MAX_CERTIFICATE_BYTES, METADATA_KEY, encode_certificate
from depthwidth.network.limits import require_storable
from depthwidth.network.names import NAMES_KEY, encode_names
from depthwidth.network.onnx_file import ACTIVATION_OPERATORS, IR_VERSION, OPSET

if TYPE_CHECKING:
    from depthwidth.network.model import Network


def to_onnx_bytes(network: "Network") -> bytes:
    """The network as an ONNX file. Equal networks give equal bytes."""
    require_storable(network.layers)
    model = onnx.ModelProto(
        ir_version=IR_VERSION,
        opset_import=[helper.make_opsetid("", OPSET)],
        producer_name="depthwidth",
    )
    _fill_graph(model.graph, network)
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
    return bytes(model.SerializeToString(deterministic=True))


def _fill_graph(graph: onnx.GraphProto, network: "Network") -> None:
    element = helper.np_dtype_to_tensor_dtype(np.dtype(network.dtype))
    graph.name = "network"
    graph.input.append(helper.make_tensor_value_info("input", element, ["N", network.inputs]))
    graph.output.append(helper.make_tensor_value_info("output", element, ["N", network.outputs]))
    if network.activation == "threshold" and network.hidden:
        graph.initializer.append(numpy_helper.from_array(np.zeros((), network.dtype), "zero"))
    value = "input"
    for number, layer in enumerate(network.layers, start=1):
        weights, bias = f"weights_{number}", f"bias_{number}"
        graph.initializer.append(numpy_helper.from_array(layer.weights, weights))
        graph.initializer.append(numpy_helper.from_array(layer.bias, bias))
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
