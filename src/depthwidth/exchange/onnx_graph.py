"""Reading an ONNX graph from another tool: finding where a point lies in its input tensors."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx

from depthwidth.core.errors import InputError
from depthwidth.exchange.graphs.ends import Shape, batch_sizes, finish, input_signals
from depthwidth.exchange.graphs.signals import Signal
from depthwidth.exchange.onnx_constants import FLOAT_TYPES
from depthwidth.exchange.onnx_run import Run, require_known_operators
from depthwidth.exchange.result import Reading
from depthwidth.network.onnx_file import MAX_RANK, quoted, type_name


def read_graph(model: onnx.ModelProto, folder: Path | None) -> Reading:
    """The network that the graph computes for one point."""
    require_known_operators(model)
    inputs = _inputs(model.graph)
    types = {one.name: FLOAT_TYPES[one.type.tensor_type.elem_type] for one in inputs}
    failures = []
    for signals in _arrangements(model.graph, inputs):
        run, named = Run(model, folder, types), dict(zip(types, signals, strict=True))
        try:
            outputs = run.outputs(named)
            widest = np.result_type(*set(run.types.values()))
            return finish(outputs, widest, {quoted(name): one for name, one in named.items()})
        except InputError as error:
            failures.append((run.progress, error))
    raise max(failures, key=lambda failure: failure[0])[1]


def _inputs(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    if graph.sparse_initializer:
        name = quoted(graph.sparse_initializer[0].values.name)
        raise InputError(f"The tensor {name} is sparse. Export the network with dense weights.")
    stored = {tensor.name for tensor in graph.initializer}
    inputs = [one for one in graph.input if one.name not in stored]
    if len(stored) < len(graph.initializer) or len({one.name for one in inputs}) < len(inputs):
        raise InputError("Two of the inputs or stored tensors have the same name. Export it again.")
    if not inputs:
        raise InputError("The graph has no input. Export the network again.")
    for one in inputs:
        label, tensor = f"The input {quoted(one.name)}", one.type.tensor_type
        if tensor.elem_type not in FLOAT_TYPES:
            raise InputError(
                f"{label} has the type {type_name(tensor.elem_type)}. "
                "Export the network with float32 or float64 inputs."
            )
        unsized = not tensor.HasField("shape") or min(_declared(one)[1:], default=1) < 1
        if len(tensor.shape.dim) > MAX_RANK or (unsized and len(inputs) > 1):
            raise InputError(f"{label} has no usable shape. Export it with one.")
    return inputs


def _declared(value: onnx.ValueInfoProto) -> list[int]:
    return [dimension.dim_value for dimension in value.type.tensor_type.shape.dim]


def _arrangements(
    graph: onnx.GraphProto, inputs: list[onnx.ValueInfoProto]
) -> Iterator[list[Signal]]:
    """Signals for each way in which the inputs may hold points. A variable size is taken as 1.

    A tensor of shape (4, 5, 3) may be 20 points of 3 values, 4 of 15, or one of 60. The first
    way under which no node mixes two points is the one that is read.
    """
    shapes: list[Shape] = [tuple(max(size, 1) for size in _declared(one)) for one in inputs]
    if len(shapes) > 1:
        yield from (input_signals(shapes, points) for points in batch_sizes(shapes))
        return
    (shape,), declared = shapes, _declared(inputs[0])
    products = [node for node in graph.node if node.op_type in ("Gemm", "MatMul", "Conv")]
    counts = [math.prod(shape[:split]) for split in range(1, len(shape))]
    if any(node.op_type == "Conv" for node in products):
        del counts[1:]
    elif products:
        # A dense layer on the last axis makes each row a point.
        counts.reverse()
    yield from (input_signals(shapes, points) for points in dict.fromkeys(counts))
    if len(shape) == 2 and min(shape) > 1:
        yield [input_signals([shape[::-1]], shape[1])[0].moved(np.transpose)]
    if 1 not in counts:
        yield input_signals(shapes)
    if products and (not declared or declared[-1] < 1):
        leading = shape[:-1] or (1,)
        for tensor in graph.initializer:
            for size in tensor.dims[-2:] if tensor.name in products[0].input[:2] else ():
                yield input_signals([(*leading, max(size, 1))], math.prod(leading))
