"""From a Keras 3 model, on any backend.

Each layer's own `call` runs on symbolic tensors, which records the Keras operations that it is
made of. Lambda layers and subclasses are therefore read just as the built-in layers are.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.exchange.graphs.ends import Shape, finish, given_shapes, input_signals
from depthwidth.exchange.graphs.refusals import ADVICE, Refusal, naming
from depthwidth.exchange.graphs.signals import Signal, Value
from depthwidth.exchange.keras_steps import LAYERS, OPERATIONS, as_array, keras
from depthwidth.exchange.result import Reading

# With two points in the batch, a step that mixes them is noticed.
_POINTS = 2


def from_keras(model: Any, input_shape: object = None) -> Reading:
    """The network that `model.predict` computes."""
    if not (hasattr(keras, "ops") and getattr(model, "built", False)):
        raise InputError(
            f"The {type(model).__name__} is not a built Keras 3 model. "
            "Give it an Input, or call it on some data first."
        )
    shapes = _stated_shapes(model) if input_shape is None else given_shapes(input_shape)
    signals = input_signals([(_POINTS, *shape) for shape in shapes], _POINTS)
    names = [tensor.name for tensor in model.inputs] if _is_graph(model) else []
    walk, given = _Walk(), signals[0] if len(signals) == 1 else signals
    with naming(_describe(model)):
        results = keras.tree.flatten(walk.applied(model, (given,), {}))
    if walk.ran_foreign_code:
        _require_repeatable(model, given)
    outputs = {f"number {at}": result for at, result in enumerate(results, start=1)}
    labels = list(map(repr, names)) or [f"number {at + 1}" for at in range(len(signals))]
    wide = any(weight.dtype == "float64" for weight in model.weights)
    return finish(
        outputs, np.float64 if wide else np.float32, dict(zip(labels, signals, strict=True))
    )


def _stated_shapes(model: Any) -> list[Shape]:
    if _is_graph(model):
        shapes = [tensor.shape for tensor in model.inputs]
    else:
        shapes = [(model.get_build_config() or {}).get("input_shape") or (None, None)]
    # A model that was built on several inputs lists their shapes, which this refuses too.
    if not all(type(size) is int for shape in shapes for size in list(shape)[1:]):
        raise InputError(
            f"Cannot tell the shape of {model.name}'s input. Give the shape of one point, "
            f"as {option('input_shape', (4,))}."
        )
    return [tuple(shape[1:]) for shape in shapes]


def _is_own(operation: Any) -> bool:
    """Whether Keras itself defines the `call` that the operation runs."""
    return str(getattr(operation.call, "__module__", "")).startswith("keras.")


def _is_graph(layer: Any) -> bool:
    """Whether it is a Sequential or a Functional model, which has recorded its layers already."""
    return isinstance(layer, keras.Model) and _is_own(layer) and hasattr(layer, "outputs")


def _describe(operation: Any) -> str:
    role = "layer" if isinstance(operation, keras.Layer) else "operation"
    return f"{role} {operation.name!r} ({type(operation).__name__})"


def _require_repeatable(model: Any, given: Any) -> None:
    """Random numbers that a layer draws would have been recorded as constants."""
    draw = np.random.default_rng(0).normal
    points = keras.tree.map_structure(lambda one: draw(size=one.shape).astype("float32"), given)
    if _is_graph(model) and not isinstance(model, keras.Sequential):
        points = keras.tree.pack_sequence_as(model.input, keras.tree.flatten(points))
    first, second = (keras.tree.flatten(model(points, training=False)) for _ in range(2))
    for one, other in zip(first, second, strict=True):
        if not np.array_equal(as_array(one), as_array(other), equal_nan=True):
            raise InputError(
                f"The {_describe(model)} gives different results for the same points. "
                "Leave out whatever draws random numbers or keeps state."
            )


class _Walk:
    def __init__(self) -> None:
        self.ran_foreign_code = False

    def applied(self, step: Any, arguments: Any, keywords: Mapping[str, Any]) -> Value:
        """The result of a layer or an operation, whose arguments hold signals."""
        kind = type(step).__name__
        if not isinstance(step, keras.Layer):
            if not _is_own(step) or kind not in OPERATIONS:
                raise Refusal(f"is not supported. {ADVICE}")
            arguments, keywords = keras.tree.map_structure(as_array, (arguments, keywords))
            return OPERATIONS[kind](step, *arguments, **keywords)
        if keywords.get("training") or step.quantization_mode:
            raise Refusal("is quantised, or is called with training=True. Use it as for inference.")
        if kind in LAYERS and type(step) is getattr(keras.layers, kind):
            return LAYERS[kind](step, *arguments)
        if _is_graph(step):
            given = keras.tree.flatten(arguments[0])
            if len(given) != len(step.inputs):
                raise Refusal(f"takes {len(step.inputs)} inputs. Give the shape of each.")
            return self._followed(dict(zip(map(id, step.inputs), given, strict=True)), step.outputs)
        self.ran_foreign_code |= kind == "Lambda" or not _is_own(step)
        return self._traced(step, arguments, keywords)

    def _traced(self, layer: Any, arguments: Any, keywords: Mapping[str, Any]) -> Value:
        values: dict[int, Value] = {}

        def symbolic(value: Value) -> Any:
            if not isinstance(value, Signal):
                return value
            tensor = keras.KerasTensor(value.shape, layer.compute_dtype)
            values[id(tensor)] = value
            return tensor

        arguments, keywords = keras.tree.map_structure(symbolic, (arguments, keywords))
        try:
            outputs = layer.call(*arguments, **keywords)
        except Exception as error:  # The layer's own code runs here, and may raise anything.
            advice = ADVICE if _is_own(layer) else "Write it with keras.ops alone."
            raise Refusal(f"cannot be run on symbolic tensors. {advice}") from error
        return self._followed(values, outputs, f" in {_describe(layer)}")

    def _followed(self, values: dict[int, Value], outputs: Any, place: str = "") -> Value:
        """The values of symbolic `outputs`, from those of the tensors that they come from."""
        pending = [one for one in keras.tree.flatten(outputs) if isinstance(one, keras.KerasTensor)]
        while pending:
            if id(pending[-1]) in values:
                pending.pop()
                continue
            step, index, _ = pending[-1]._keras_history
            node = step._inbound_nodes[index]
            if not node.input_tensors:
                raise Refusal("takes a tensor from outside the model. Make it an input.")
            if missing := [one for one in node.input_tensors if id(one) not in values]:
                pending += reversed(missing)
                continue
            with naming(_describe(step) + place):
                results = keras.tree.flatten(self.applied(step, *node.arguments.fill_in(values)))
                values.update(zip(map(id, node.outputs), results, strict=True))
        return keras.tree.map_structure(lambda one: values.get(id(one), one), outputs)
