"""The strict reader. It accepts a graph only if a runtime executes exactly the layers returned.

A certificate speaks of `Network.layers` evaluated in the file's type. Anything that could make a
runtime compute something else, even by a rounding, is a departure from the profile.
"""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np
import onnx
from onnx import AttributeProto, TensorProto

from depthwidth.core.errors import InputError
from depthwidth.network.limits import require_storable
from depthwidth.network.model import Activation, FloatArray, Layer, Network
from depthwidth.network.onnx_file import (
    ACTIVATION_OPERATORS,
    OPSET,
    describe,
    quoted,
    read_names,
    read_ranges,
    read_tensor,
)

_ACTIVATIONS = {operator: name for name, operator in ACTIVATION_OPERATORS.items()}
_GEMM_DEFAULTS = {"alpha": 1.0, "beta": 1.0, "transA": 0, "transB": 0}
_GEMM_SETTINGS = {**_GEMM_DEFAULTS, "transB": 1}


class Departure(Exception):
    """The first place where a file leaves the profile."""


def read_profile(model: onnx.ModelProto, values: Mapping[int, memoryview] | None = None) -> Network:
    """The network of a file in the plain profile, without its certificate.

    `values` are the bytes that `parse_outline` kept apart from the model.
    """
    _require_plain_model(model)
    graph = model.graph
    walk = _Walk(graph, values or {})
    layers, activations = [walk.layer()], []
    while walk.remaining:
        place = walk.upcoming
        activations.append(walk.activation())
        if activations[-1] != activations[0]:
            raise Departure(f"{place} differs from the earlier activations")
        layers.append(walk.layer())
    if walk.value != graph.output[0].name:
        raise Departure(f"the graph's output is not that of the last layer, {walk.place}")
    for name in walk.unused:
        raise Departure(f"the initializer {quoted(name)} is not used")
    inputs, outputs = layers[0].shape[1], len(layers[-1].bias)
    _require_batch_of(graph.input[0], inputs, walk.element)
    _require_batch_of(graph.output[0], outputs, walk.element)
    try:
        require_storable(layers)
    except InputError as error:
        raise Departure(str(error).rstrip(".")) from error
    activation = activations[0] if activations else "relu"
    names = read_names(model, inputs, outputs)
    return Network(tuple(layers), activation, *names, input_ranges=read_ranges(model))


def _require_plain_model(model: onnx.ModelProto) -> None:
    graph = model.graph
    for index, node in enumerate(graph.node):
        if node.domain or node.overload:
            raise Departure(f"{describe(node, index)} is in a custom domain or overloaded")
    if model.functions:
        raise Departure(f"it defines the local function {quoted(model.functions[0].name)}")
    if [(entry.domain, entry.version) for entry in model.opset_import] != [("", OPSET)]:
        raise Departure(f"it does not import opset {OPSET} alone")
    # Before IR version 4, initializers had to be inputs too.
    if model.ir_version < 4 or model.training_info or graph.quantization_annotation:
        raise Departure("it has an old IR version, training steps or quantisation")
    if graph.sparse_initializer:
        name = graph.sparse_initializer[0].values.name
        raise Departure(f"the initializer {quoted(name)} is sparse")
    for key, count in Counter(entry.key for entry in model.metadata_props).items():
        if count > 1:
            raise Departure(f"the metadata key {quoted(key)} appears {count} times")
    stored = {tensor.name for tensor in graph.initializer}
    for value in graph.input:
        if value.name in stored:
            raise Departure(f"the initializer {quoted(value.name)} can be overridden as an input")
    for kind, values in (("inputs", graph.input), ("outputs", graph.output)):
        if len(values) != 1:
            listed = ", ".join(quoted(value.name) for value in values[:4])
            raise Departure(f"the graph has {len(values)} {kind} ({listed})")
    names = Counter(_defined_names(graph))
    for name, count in names.items():
        if count > 1 or not name:
            raise Departure(f"the name {quoted(name)} is empty or defined more than once")


def _defined_names(graph: onnx.GraphProto) -> Iterator[str]:
    yield from (value.name for value in graph.input)
    yield from (tensor.name for tensor in graph.initializer)
    yield from (name for node in graph.node for name in node.output)


def _require_batch_of(value: onnx.ValueInfoProto, size: int, element: int) -> None:
    tensor = value.type.tensor_type
    dimensions = tensor.shape.dim
    if tensor.elem_type != element or len(dimensions) != 2 or dimensions[1].dim_value != size:
        raise Departure(f"{quoted(value.name)} is not declared as [N, {size}] in the weights' type")


class _Walk:
    """Walks the nodes in order. Each must take the value of the one before it."""

    def __init__(self, graph: onnx.GraphProto, values: Mapping[int, memoryview]) -> None:
        self._raw = {graph.initializer[at].name: raw for at, raw in values.items()}
        self._nodes = graph.node
        self._index = 0
        self._stored = {tensor.name: tensor for tensor in graph.initializer}
        self._size: int | None = None
        self.unused = dict.fromkeys(self._stored)
        self.value = graph.input[0].name
        self.element = graph.input[0].type.tensor_type.elem_type
        self.place = "the input"
        if self.element not in (TensorProto.FLOAT, TensorProto.DOUBLE):
            raise Departure("the input is neither float32 nor float64")

    @property
    def remaining(self) -> bool:
        return self._index < len(self._nodes)

    @property
    def upcoming(self) -> str:
        return describe(self._nodes[self._index], self._index)

    def layer(self) -> Layer:
        weights, bias = self._step("Gemm", 2, _GEMM_SETTINGS, _GEMM_DEFAULTS)
        fits = weights.ndim == 2 and self._size in (None, weights.shape[1])
        if not fits or bias.shape != weights.shape[:1]:
            raise Departure(f"{self.place} has weights or a bias of the wrong shape")
        self._size = len(bias)
        return Layer(weights, bias)

    def activation(self) -> Activation:
        operator = self._nodes[self._index].op_type
        if operator not in _ACTIVATIONS:
            raise Departure(f"{self.upcoming} stands where an activation belongs")
        if operator != "Greater":
            self._step(operator, 0, {}, {})
        else:
            (level,) = self._step(operator, 1, {}, {})
            if level.shape != () or level != 0:
                raise Departure(f"{self.place} does not compare with zero")
            self._step("Cast", 0, {"to": self.element}, {})
        return _ACTIVATIONS[operator]

    def _step(
        self,
        operator: str,
        constants: int,
        settings: Mapping[str, float],
        defaults: Mapping[str, float],
    ) -> list[FloatArray]:
        if not self.remaining:
            raise Departure(f"no {operator} follows {self.place}")
        node, self.place = self._nodes[self._index], self.upcoming
        if node.op_type != operator:
            raise Departure(f"{self.place} stands where a {operator} belongs")
        if len(node.input) != constants + 1 or len(node.output) != 1:
            raise Departure(f"{self.place} has the wrong number of inputs or outputs")
        if node.input[0] != self.value:
            raise Departure(f"{self.place} does not take the value of the step before it")
        self._require_settings(node, settings, defaults)
        self._index += 1
        self.value = node.output[0]
        return [self._constant(name) for name in node.input[1:]]

    def _require_settings(
        self, node: onnx.NodeProto, settings: Mapping[str, float], defaults: Mapping[str, float]
    ) -> None:
        given: dict[str, float] = {}
        for attribute in node.attribute:
            name = attribute.name
            real = isinstance(settings.get(name), float)
            kind = AttributeProto.FLOAT if real else AttributeProto.INT
            if (
                name not in settings
                or name in given
                or attribute.type != kind
                or attribute.ref_attr_name
            ):
                raise Departure(f"{self.place} has an unexpected attribute {quoted(name)}")
            given[name] = attribute.f if real else attribute.i
        for name, expected in settings.items():
            if (found := given.get(name, defaults.get(name))) != expected:
                raise Departure(f"{self.place} has {name}={found} in place of {expected}")

    def _constant(self, name: str) -> FloatArray:
        label = f"{self.place} takes {quoted(name)}, which"
        if name not in self._stored:
            raise Departure(f"{label} is not an initializer")
        tensor = self._stored[name]
        if tensor.data_type != self.element:
            raise Departure(f"{label} has another type than the input")
        if tensor.data_location != TensorProto.DEFAULT or tensor.external_data:
            raise Departure(f"{label} is stored outside the file")
        if name not in self.unused and tensor.dims:
            raise Departure(f"{label} an earlier layer takes too")
        try:
            values = read_tensor(tensor, raw=self._raw.get(name))
        except InputError as error:
            raise Departure(f"{label} does not hold the values that its shape says") from error
        if not np.isfinite(values).all():
            raise Departure(f"{label} holds an infinity or a NaN")
        self.unused.pop(name, None)
        return values
