"""Small networks and ONNX graphs for the tests of the file formats."""

from itertools import pairwise

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

from depthwidth.network import Layer, Network
from depthwidth.network.certificate import make_certificate
from depthwidth.target import make_target


def random_network(sizes=(2, 4, 3, 1), activation="relu", dtype="float64", seed=0, **fields):
    rng = np.random.default_rng(seed)
    layers = tuple(
        Layer(rng.normal(size=(after, before)).astype(dtype), rng.normal(size=after).astype(dtype))
        for before, after in pairwise(sizes)
    )
    return Network(layers, activation, **fields)


def claimed_network(**options):
    """A two-input network with a well-formed certificate, which is not a true one."""
    target = make_target("x*y", box={"x": (-1, 1), "y": "0:0.1"})
    return random_network(
        input_names=("x", "y"),
        output_names=("f",),
        certificate=make_certificate("claimed", target, 0.5, {}),
        **options,
    )


def same_weights(first, second):
    def stored(network):
        return [
            (one.weights.shape, one.weights.tobytes(), one.bias.tobytes()) for one in network.layers
        ]

    return stored(first) == stored(second)


def node(operator, inputs, output, **attributes):
    domain = "ai.onnx.ml" if operator == "Scaler" else ""
    return helper.make_node(operator, inputs.split(), output.split(), domain=domain, **attributes)


def graph_model(nodes, shape=("N", 3), dtype="float32", opset=15, **constants):
    """A model from "x" to "y". A constant given as a tuple is a random array of that shape."""
    rng = np.random.default_rng(1)
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    tensors = []
    for name, value in constants.items():
        array = rng.normal(size=value) if isinstance(value, tuple) else np.asarray(value)
        tensors.append(
            numpy_helper.from_array(array.astype(dtype) if array.dtype.kind == "f" else array, name)
        )
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info("x", element, shape)],
        [helper.make_tensor_value_info("y", element, None)],
        tensors,
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("ai.onnx.ml", 1)]
    return helper.make_model(graph, ir_version=8, opset_imports=opsets)


def run_onnx(source, values):
    """What onnxruntime computes, from a model's bytes or its path."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(source, options)
    return session.run(None, {session.get_inputs()[0].name: values})[0]
