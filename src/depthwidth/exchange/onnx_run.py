"""Running the nodes of an ONNX graph on signals."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, helper

from depthwidth.core.errors import InputError
from depthwidth.exchange.graphs.refusals import ADVICE, Refusal, naming
from depthwidth.exchange.graphs.signals import Signal, Value
from depthwidth.exchange.onnx_constants import FLOAT_TYPES, MOVES, RULES, cast_type, split
from depthwidth.exchange.onnx_steps import STEPS, signal_first
from depthwidth.network.limits import MAX_PARAMETERS
from depthwidth.network.onnx_file import describe, quoted, read_tensor

# A small file can name one large tensor many times. This bounds the values that it may touch.
_MAX_WORK = 8 * MAX_PARAMETERS
_OPERATORS = {*STEPS, *RULES, "Split"}
_WINDOW = "auto_pad dilations kernel_shape pads strides"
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
    "AveragePool": f"{_WINDOW} ceil_mode count_include_pad",
    "Conv": f"{_WINDOW} group",
    "HardSigmoid": "alpha beta",
    "LeakyRelu": "alpha",
    "MaxPool": f"{_WINDOW} ceil_mode storage_order",
    "Pad": "mode pads value",
    "Split": "axis split num_outputs",
    **dict.fromkeys(("Add", "Sub", "Mul", "Div"), "broadcast"),
    **{name: "axes keepdims noop_with_empty_axes" for name in STEPS if name.startswith("Reduce")},
}
_NUMERIC = (AttributeProto.FLOAT, AttributeProto.INT, AttributeProto.FLOATS, AttributeProto.INTS)
_WORDS = ("round_mode", "auto_pad", "mode")


def require_known_operators(model: onnx.ModelProto) -> None:
    local = {function.name for function in model.functions}
    for index, node in enumerate(model.graph.node):
        domains = ("ai.onnx.ml",) if node.op_type == "Scaler" else ("", "ai.onnx")
        if node.op_type not in _OPERATORS:
            raise InputError(f"The {describe(node, index)} is not a supported operator. {ADVICE}")
        if node.domain not in domains or node.op_type in local:
            raise InputError(
                f"The {describe(node, index)} is a custom operator or a local function. "
                "Export the network with standard operators."
            )


class Run:
    """One pass over the nodes, in which constants are computed and signals are followed."""

    def __init__(
        self, model: onnx.ModelProto, folder: Path | None, types: Mapping[str, Any]
    ) -> None:
        self.progress = 0
        self.types = {name: np.dtype(kind) for name, kind in types.items()}
        """The type that the source gives each signal."""
        self._graph, self._folder = model.graph, folder
        self._opset = max(
            (one.version for one in model.opset_import if one.domain in ("", "ai.onnx")), default=0
        )
        self._stored = {tensor.name: tensor for tensor in model.graph.initializer}
        self._values: dict[str, Value] = {}
        self._work = 0

    def outputs(self, inputs: Mapping[str, Signal]) -> dict[str, Value]:
        """The value of each of the graph's outputs, by its quoted name."""
        self._values.update(inputs)
        nodes, wanted = self._graph.node, [value.name for value in self._graph.output]
        last_use = {name: index for index, node in enumerate(nodes) for name in node.input}
        last_use.update(dict.fromkeys(wanted, -1))
        for node in nodes:
            with naming(describe(node, self.progress)):
                self._execute(node)
            for name in node.input:
                if last_use[name] == self.progress:
                    self._values[name] = None
            self.progress += 1
        outputs: dict[str, Value] = {}
        for name in wanted:
            label = quoted(name) if quoted(name) not in outputs else f"{len(outputs) + 1}"
            with naming(f"output {label}"):
                if self.types.get(name) == np.bool_:
                    raise Refusal("is true or false, not a number. Cast it to float32.")
                outputs[label] = self._values.get(name)
        return outputs

    def _execute(self, node: onnx.NodeProto) -> None:
        operator = node.op_type
        names = list(node.output) if operator == "Split" else [node.output[0]]
        for name in names:
            if name in self._stored or name in self._values:
                raise Refusal(f"defines {quoted(name)} a second time. Export the network again.")
        if operator not in ("Dropout", "Split") and any(node.output[1:]):
            raise Refusal("has several outputs, as in training. Export the network for inference.")
        settings = self._settings(node)
        # These two read a tensor's shape or type alone.
        described = {"Shape": 0, "CastLike": 1}.get(operator)
        operands = [self._operand(name, i == described) for i, name in enumerate(node.input)]
        kinds = [
            self.types[name]
            for name, one in zip(node.input, operands, strict=True)
            if isinstance(one, Signal)
        ]
        results: list[Value]
        if kinds:
            kind = _result_type(operator, operands, settings, kinds)
            self.types.update(dict.fromkeys(names, kind))
            results = _on_signals(
                operator, operands, {**settings, "opset": self._opset}, len(names)
            )
        elif operator == "Split":
            results = split(operands, settings, len(names))
        elif operator in RULES:
            results = [np.asarray(RULES[operator](operands, settings))]
        else:
            raise Refusal("is not supported on constants. Fold them when you export the network.")
        self._values.update(zip(names, map(self._charged, results), strict=True))

    def _operand(self, name: str, described: bool) -> Value:
        if not name:
            return None
        if name not in self._values:
            if name not in self._stored:
                raise Refusal(
                    f"takes {quoted(name)}, which nothing before it defines. Export it again."
                )
            self._values[name] = read_tensor(self._stored[name], self._folder)
        value = self._values[name]
        if described and isinstance(value, Signal):
            return np.broadcast_to(np.zeros((), self.types[name]), value.shape)
        return value if isinstance(value, Signal) else self._charged(value)

    def _settings(self, node: onnx.NodeProto) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        for attribute in node.attribute:
            name = attribute.name
            known = name in _ATTRIBUTES.get(node.op_type, "").split() and name not in settings
            if known and name == "value" and node.op_type != "Pad":
                settings[name] = read_tensor(attribute.t, self._folder)
            elif known and (attribute.type in _NUMERIC or name in _WORDS):
                settings[name] = helper.get_attribute_value(attribute)
            else:
                raise Refusal(
                    f"has the unsupported attribute {quoted(name)}. "
                    "Export the network with opset 13 or later."
                )
        return settings

    def _charged(self, value: Value) -> Value:
        is_signal = isinstance(value, Signal)
        self._work += value.labels.size + value.forms.matrix.nnz if is_signal else value.size
        if self._work > _MAX_WORK:
            raise Refusal(
                f"takes the graph past the limit of {_MAX_WORK:,} values. "
                "Export a smaller network, with a batch size of 1."
            )
        return value


def _result_type(
    operator: str, operands: list[Value], settings: dict[str, Any], kinds: list[Any]
) -> Any:
    if operator == "Cast":
        return np.dtype(cast_type(settings, FLOAT_TYPES))
    if operator == "CastLike" and operands[1].dtype.kind == "f":
        return operands[1].dtype
    if operator == "CastLike" or np.dtype(bool) in kinds:
        raise Refusal(f"is not supported on the values that it is given. {ADVICE}")
    return np.dtype(bool) if operator == "Greater" else kinds[0]


def _on_signals(
    operator: str, operands: list[Value], settings: dict[str, Any], count: int
) -> list[Signal]:
    if operator in STEPS:
        return [STEPS[operator](operands, settings)]
    if operator not in (*MOVES, "Split", "Cast", "CastLike"):
        raise Refusal(f"is supported on constants only. {ADVICE}")
    signal = signal_first(operands)
    labelled = [signal.labels, *operands[1:]]
    if operator == "Split":
        return [replace(signal, labels=part) for part in split(labelled, settings, count)]
    move = MOVES.get(operator, MOVES["Identity"])
    return [replace(signal, labels=np.asarray(move(labelled, settings)))]
