"""The general reader: any ONNX graph that is one chain of affine steps and activations."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, helper

from depthwidth.core.errors import InputError
from depthwidth.exchange.folding import Refusal, naming
from depthwidth.exchange.onnx_constants import FLOAT_TYPES, MOVES, RULES, Array
from depthwidth.exchange.onnx_signal import STEPS, Signal, require_cells
from depthwidth.exchange.result import Reading
from depthwidth.network import Network
from depthwidth.network.limits import MAX_PARAMETERS
from depthwidth.network.loading import stored_certificate
from depthwidth.network.onnx_file import (
    MAX_RANK,
    describe,
    parse_model,
    quoted,
    read_names,
    read_tensor,
    type_name,
)
from depthwidth.network.onnx_profile import Departure, read_profile

# A small file can name one large tensor many times. This bounds the values that it may touch.
_MAX_WORK = 4 * MAX_PARAMETERS
_CHAIN_ADVICE = "Export a plain chain of fully connected layers with one activation."
# An attribute outside these could change the operator's meaning, so it is refused.
_ATTRIBUTES = {
    "BatchNormalization": "epsilon momentum training_mode is_test spatial",
    "Cast": "to saturate round_mode",
    "CastLike": "saturate round_mode",
    "Clip": "min max",
    "Concat": "axis",
    "Constant": "value value_float value_floats value_int value_ints",
    "ConstantOfShape": "value",
    "Dropout": "ratio seed is_test",
    "Flatten": "axis",
    "Gather": "axis",
    "Gemm": "alpha beta transA transB broadcast",
    "Reshape": "shape allowzero",
    "Scaler": "offset scale",
    "Shape": "start end",
    "Slice": "starts ends axes",
    "Squeeze": "axes",
    "Transpose": "perm",
    "Unsqueeze": "axes",
    **dict.fromkeys(("Add", "Sub", "Mul", "Div"), "broadcast"),
}
_NUMERIC = (AttributeProto.FLOAT, AttributeProto.INT, AttributeProto.FLOATS, AttributeProto.INTS)
# What NumPy raises for operands, shapes and attributes that do not fit together.
_MISFITS = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)


def read_onnx(data: bytes, folder: Path | None) -> Reading:
    """The model's network, with its certificate if the graph is still the plain one it covers."""
    model = parse_model(data)
    certificate = stored_certificate(model)
    try:
        return Reading(replace(read_profile(model), certificate=certificate))
    except Departure as departure:
        reason = None if certificate is None else str(departure)
    network, folded = _read_graph(model, folder)
    inputs, outputs = read_names(model, network.inputs, network.outputs)
    return Reading(replace(network, input_names=inputs, output_names=outputs), folded, None, reason)


def _read_graph(model: onnx.ModelProto, folder: Path | None) -> tuple[Network, bool]:
    """The network that the graph computes for one point, and whether steps were folded."""
    graph = model.graph
    _require_known_operators(model)
    source = _only_input(graph)
    failures = []
    for shape, size, by_columns in _input_layouts(graph, source):
        with naming(f"input {quoted(source.name)}"):
            require_cells(math.prod(shape))
        labels = np.arange(math.prod(shape)).reshape(shape[::-1] if by_columns else shape)
        dtype = FLOAT_TYPES[source.type.tensor_type.elem_type]
        run = _Run(
            graph, folder, source.name, Signal(labels.T if by_columns else labels, size, dtype)
        )
        try:
            return run.network(), run.signal.chain.folded
        except InputError as error:
            failures.append((run.progress, error))
    if not failures:
        raise InputError(
            f"The input {quoted(source.name)} has no usable shape. Export it with one."
        )
    raise max(failures, key=lambda failure: failure[0])[1]


def _require_known_operators(model: onnx.ModelProto) -> None:
    local = {function.name for function in model.functions}
    for index, node in enumerate(model.graph.node):
        domains = ("ai.onnx.ml",) if node.op_type == "Scaler" else ("", "ai.onnx")
        if node.op_type not in STEPS and node.op_type not in RULES:
            raise InputError(
                f"The {describe(node, index)} is not a supported operator. {_CHAIN_ADVICE}"
            )
        if node.domain not in domains or node.op_type in local:
            raise InputError(
                f"The {describe(node, index)} is a custom operator or a local function. "
                "Export the network with standard operators."
            )


def _only_input(graph: onnx.GraphProto) -> onnx.ValueInfoProto:
    if graph.sparse_initializer:
        name = quoted(graph.sparse_initializer[0].values.name)
        raise InputError(f"The tensor {name} is sparse. Export the network with dense weights.")
    stored = {tensor.name for tensor in graph.initializer}
    if len(stored) < len(graph.initializer):
        raise InputError("Two of the stored tensors have the same name. Export it again.")
    inputs: list[onnx.ValueInfoProto] = [one for one in graph.input if one.name not in stored]
    for kind, values in (("input", inputs), ("output", list(graph.output))):
        if len(values) != 1:
            names = [value.name for value in values[:4]]
            nodes = [
                describe(node, index)
                for index, node in enumerate(graph.node)
                if any(name in getattr(node, kind) for name in names)
            ]
            where = f", at {' and '.join(nodes[:4])}" if nodes else ""
            raise InputError(
                f"The graph has {len(values)} {kind}s ({', '.join(map(quoted, names))}){where}. "
                f"Export it with all the {kind}s in one tensor."
            )
    if (element := inputs[0].type.tensor_type.elem_type) not in FLOAT_TYPES:
        raise InputError(
            f"The input {quoted(inputs[0].name)} has the type {type_name(element)}. "
            "Export the network with a float32 or float64 input."
        )
    return inputs[0]


def _input_layouts(
    graph: onnx.GraphProto, source: onnx.ValueInfoProto
) -> Iterator[tuple[tuple[int, ...], int, bool]]:
    """Each way in which the input may hold points: its shape, a point's size, points as columns.

    Only the first product tells which is meant. A variable batch size is taken as 1.
    """
    declared = [dimension.dim_value for dimension in source.type.tensor_type.shape.dim]
    if len(declared) > MAX_RANK:
        return
    shape = tuple(max(size, 1) for size in declared)
    splits = [*range(1, len(shape)), 0]
    for size in dict.fromkeys(math.prod(shape[split:]) for split in splits):
        yield shape, size, False
    if len(shape) == 2 and min(shape) > 1:
        yield shape, shape[0], True
    if not declared or declared[-1] < 1:
        products = (node for node in graph.node if node.op_type in ("Gemm", "MatMul"))
        factors: list[str] = next((node.input[:2] for node in products), [])
        for tensor in graph.initializer:
            if tensor.name in factors:
                sizes = (size for size in tensor.dims[-2:] if size > 1)
                yield from (((*(shape[:-1] or (1,)), size), size, False) for size in sizes)


class _Run:
    """One pass over the nodes, in which constants are computed and the signal is followed."""

    def __init__(
        self, graph: onnx.GraphProto, folder: Path | None, name: str, signal: Signal
    ) -> None:
        self.signal = signal
        self.progress = 0
        self._graph, self._folder = graph, folder
        self._stored = {tensor.name: tensor for tensor in graph.initializer}
        self._constants: dict[str, Array] = {}
        # Stand-ins for each tensor that the signal has been, with its shape and type.
        self._past: dict[str, Array] = {}
        self._work = 0
        self._place = "the input"
        self._advance(name)

    def network(self) -> Network:
        for node in self._graph.node:
            place = describe(node, self.progress)
            with naming(place):
                try:
                    self._execute(node, place)
                except InputError:
                    raise
                except _MISFITS as error:
                    raise Refusal(
                        "has inputs or attributes that do not fit it. Export the network again."
                    ) from error
            self.progress += 1
        output = self._graph.output[0].name
        if output != self._current or self.signal.is_boolean:
            raise InputError(
                f"The output {quoted(output)} is not the numeric result of the last step, "
                f"{self._place}. {_CHAIN_ADVICE}"
            )
        return self.signal.network()

    def _execute(self, node: onnx.NodeProto, place: str) -> None:
        operator, result = node.op_type, node.output[0]
        if any(result in names for names in (self._stored, self._constants, self._past)):
            raise Refusal(f"defines {quoted(result)} a second time. Export the network again.")
        if operator != "Dropout" and any(node.output[1:]):
            raise Refusal("has several outputs, as in training. Export the network for inference.")
        settings = self._settings(node)
        # These two read a tensor's shape or type alone, which does not branch the graph.
        described = {"Shape": 0, "CastLike": 1}.get(operator)
        operands = [self._operand(name, i == described) for i, name in enumerate(node.input)]
        uses = sum(operand is self.signal for operand in operands)
        if uses > 1:
            raise Refusal(f"combines the network's values with themselves. {_CHAIN_ADVICE}")
        if not uses and operator in RULES:
            self._constants[result] = self._charged(np.asarray(RULES[operator](operands, settings)))
            return
        if not uses or (self.signal.is_boolean and operator != "Cast"):
            raise Refusal(f"is not supported on the values that it is given. {_CHAIN_ADVICE}")
        if operator in MOVES and operands[0] is self.signal:
            self.signal.labels = MOVES[operator]([self.signal.labels, *operands[1:]], settings)
        elif operator == "CastLike" and operands[1].dtype.kind == "f":
            self.signal.retype(operands[1].dtype)
        elif operator in STEPS:
            STEPS[operator](self.signal, operands, settings)
        else:
            raise Refusal(f"is supported on constants only. {_CHAIN_ADVICE}")
        self._charged(self.signal.labels)
        self._place = place
        self._advance(result)

    def _advance(self, name: str) -> None:
        self._current = name
        blank = np.zeros((), self.signal.dtype)
        self._past[name] = np.broadcast_to(blank, self.signal.labels.shape)

    def _operand(self, name: str, described: bool) -> Any:
        if not name:
            return None
        if name in self._past:
            if described:
                return self._past[name]
            if name != self._current:
                raise Refusal(
                    f"takes {quoted(name)}, which an earlier node takes too, so the graph "
                    f"branches ({self._place} is on the other branch). {_CHAIN_ADVICE}"
                )
            return self.signal
        if name not in self._constants:
            if name not in self._stored:
                raise Refusal(
                    f"takes {quoted(name)}, which nothing before it defines. Export it again."
                )
            self._constants[name] = read_tensor(self._stored[name], self._folder)
        return self._charged(self._constants[name])

    def _settings(self, node: onnx.NodeProto) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        for attribute in node.attribute:
            name = attribute.name
            known = name in _ATTRIBUTES.get(node.op_type, "").split() and name not in settings
            if known and name == "value":
                settings[name] = read_tensor(attribute.t, self._folder)
            elif known and (attribute.type in _NUMERIC or name == "round_mode"):
                settings[name] = helper.get_attribute_value(attribute)
            else:
                raise Refusal(
                    f"has the unsupported attribute {quoted(name)}. "
                    "Export the network with opset 13 or later."
                )
        return settings

    def _charged(self, array: Array) -> Array:
        self._work += array.size
        if self._work > _MAX_WORK:
            raise Refusal(
                f"takes the graph past the limit of {_MAX_WORK:,} values. "
                "Export a smaller network, with a batch size of 1."
            )
        return array
