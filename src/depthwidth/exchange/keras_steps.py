"""Keras's operations on signals, and the layers that call their backend in place of them."""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from importlib import import_module
from typing import Any

import numpy as np

from depthwidth.exchange.graphs import kinks, windows
from depthwidth.exchange.graphs.refusals import Refusal
from depthwidth.exchange.graphs.signals import NOT_LINEAR, Signal, Value, concatenated, merged

keras: Any = import_module("keras")
# Each takes the layer or the operation, then the arguments of its call.
Step = Callable[..., Any]


def as_array(value: Any) -> Value:
    """A variable or a backend's tensor as an array. Anything else is returned as it is."""
    if isinstance(value, keras.Variable) or keras.ops.is_tensor(value):
        array = keras.ops.convert_to_numpy(value)
        return array if array.dtype.kind in "iub" else array.astype(np.float64)
    return value


def _normalisation(layer: Any, z: Signal) -> Value:
    mean = as_array(layer.mean)
    deviation: Value = np.maximum(np.sqrt(as_array(layer.variance)), keras.config.epsilon())
    return z * deviation + mean if layer.invert else (z - mean) / deviation


def _rescaling(layer: Any, z: Signal) -> Signal:
    scale, offset = (
        np.asarray(as_array(one), layer.compute_dtype) for one in (layer.scale, layer.offset)
    )
    if scale.ndim and keras.config.image_data_format() == "channels_first":
        scale = scale.reshape(*scale.shape, *[1] * (3 - scale.ndim))
    return z * scale + offset


def _general_relu(step: Any, z: Signal) -> Signal:
    if step.threshold:
        raise Refusal("has a threshold, at which it jumps. Set threshold=0.")
    if step.max_value is None:
        return kinks.leaky_relu(z, step.negative_slope)
    clipped = kinks.clip(z, 0.0, step.max_value)
    return clipped - kinks.relu(-z) * step.negative_slope if step.negative_slope else clipped


def _cast(step: Any, z: Signal) -> Signal:
    if "float" not in str(step.dtype or "float"):
        raise Refusal(f"casts to {step.dtype}. Keep the values in float32 or float64.")
    return z


def _on_images(apply: Callable[..., Signal]) -> Step:
    """A step on channels first, for an operation that may have them last."""

    def moved(step: Any, z: Signal, *others: Value) -> Signal:
        axis = -1 if step.data_format == "channels_last" else 1
        result = apply(step, z.moved(lambda cells: np.moveaxis(cells, axis, 1)), *others)
        return result.moved(lambda cells: np.moveaxis(cells, 1, axis))

    return moved


def _window(step: Any, z: Signal, kernel: Any) -> windows.Window:
    kernel = np.broadcast_to(kernel, len(z.shape) - 2).tolist()
    window = windows.Window.of(kernel, step.strides or kernel, getattr(step, "dilation_rate", 1))
    return window.same(z) if step.padding == "same" else window


def _convolution(step: Any, z: Signal, kernel: Value) -> Signal:
    if isinstance(kernel, Signal):
        raise Refusal(NOT_LINEAR)
    if type(step).__name__ == "DepthwiseConv":
        kernel = kernel.reshape(*kernel.shape[:-2], 1, -1)
    weights = np.moveaxis(kernel, (-1, -2), (0, 1))
    groups = max(z.shape[1] // weights.shape[1], 1)
    return windows.convolved(z, weights, None, _window(step, z, weights.shape[2:]), groups)


def _reduction(how: str) -> Step:
    def reduced(step: Any, z: Signal) -> Signal:
        if getattr(step, "initial", None) is not None:
            raise Refusal("has an initial value. Leave it out.")
        axes = None if step.axis is None else np.ravel(step.axis).tolist()
        return kinks.reduced(z, how, axes, step.keepdims)

    return reduced


def _move(move: Callable[..., Any]) -> Step:
    """`move` takes the operation, an array, and any constant arguments."""

    def moved(step: Any, z: Signal, *others: Value) -> Signal:
        if any(isinstance(one, Signal) for one in keras.tree.flatten(others)):
            raise Refusal(NOT_LINEAR)
        return z.moved(lambda cells: move(step, cells, *others))

    return moved


def _pad(step: Any, z: Signal, constant_values: Value = None) -> Signal:
    pads = np.broadcast_to(step.pad_width, (len(z.shape), 2)).tolist()
    return windows.padded(z, pads, step.mode, 0.0 if constant_values is None else constant_values)


def _zero_padding(layer: Any, z: Signal) -> Signal:
    return windows.padded(z, [(0, 0), (0, 0), *np.reshape(layer.padding, (-1, 2)).tolist()])


def _flatten(layer: Any, cells: Any) -> Any:
    last = np.moveaxis(cells, 1, -1) if layer.data_format == "channels_first" else cells
    return last.reshape(len(cells), -1)


def _merge(operation: Callable[[Any, Any], Signal], average: bool = False) -> Step:
    """A layer on a list of tensors. Those of lower rank gain axes after the batch's."""

    def merge(layer: Any, parts: list[Signal]) -> Signal:
        rank = max(len(part.shape) for part in parts)
        widened = (
            part.moved(lambda cells: cells[:, *[None] * (rank - cells.ndim)]) for part in parts
        )
        result = reduce(operation, widened)
        return result / len(parts) if average else result

    return merge


LAYERS: dict[str, Step] = {
    "Normalization": _normalisation,
    "Rescaling": _rescaling,
    "PReLU": lambda layer, z: kinks.leaky_relu(z, as_array(layer.alpha)),
    "Add": _merge(operator.add),
    "Subtract": _merge(operator.sub),
    "Average": _merge(operator.add, average=True),
    "Maximum": _merge(kinks.maximum),
    "Minimum": _merge(kinks.minimum),
    "Concatenate": lambda layer, parts: concatenated(parts, layer.axis),
    "Flatten": _move(_flatten),
    "Reshape": _move(lambda layer, cells: cells.reshape(len(cells), *layer.target_shape)),
    "Permute": _move(lambda layer, cells: cells.transpose(0, *layer.dims)),
    **{f"ZeroPadding{rank}D": _on_images(_zero_padding) for rank in (1, 2, 3)},
}
OPERATIONS: dict[str, Step] = {
    "Matmul": lambda step, left, right: left @ right,
    "Add": lambda step, left, right: left + right,
    "Subtract": lambda step, left, right: left - right,
    "Multiply": lambda step, left, right: left * right,
    **dict.fromkeys(("Divide", "TrueDivide"), lambda step, left, right: left / right),
    "Negative": lambda step, z: -z,
    "BatchNorm": lambda step, z, mean, variance, offset=None, scale=None: windows.normalised(
        z, mean, variance, step.epsilon, scale, offset, step.axis
    ),
    **dict.fromkeys(("Cast", "ConvertToTensor"), _cast),
    "StopGradient": lambda step, z: z,
    "Relu": lambda step, z: kinks.relu(z),
    "Sigmoid": lambda step, z: z.activated("sigmoid"),
    "Tanh": lambda step, z: z.activated("tanh"),
    "ReLU": _general_relu,
    "Relu6": lambda step, z: kinks.clip(z, 0.0, 6.0),
    "LeakyRelu": lambda step, z: kinks.leaky_relu(z, step.negative_slope),
    "HardTanh": lambda step, z: kinks.clip(z, -1.0, 1.0),
    "HardSigmoid": lambda step, z: kinks.clip(z + 3.0, 0.0, 6.0) / 6.0,
    "Clip": lambda step, z: kinks.clip(z, as_array(step.x_min), as_array(step.x_max)),
    **dict.fromkeys(("Abs", "Absolute"), lambda step, z: kinks.absolute(z)),
    "Maximum": lambda step, left, right: kinks.maximum(left, right),
    "Minimum": lambda step, left, right: kinks.minimum(left, right),
    **{how.title(): _reduction(how) for how in ("sum", "mean", "max", "min")},
    **dict.fromkeys(("Conv", "DepthwiseConv"), _on_images(_convolution)),
    "MaxPool": _on_images(lambda step, z: windows.max_pooled(z, _window(step, z, step.pool_size))),
    "AveragePool": _on_images(
        lambda step, z: windows.average_pooled(z, _window(step, z, step.pool_size), False)
    ),
    "Pad": _pad,
    "Concatenate": lambda step, parts: concatenated(parts, step.axis),
    "Stack": lambda step, parts: merged(parts, lambda cells: np.stack(cells, step.axis)),
    "Split": lambda step, z: [
        replace(z, labels=part) for part in np.split(z.labels, step.indices_or_sections, step.axis)
    ],
    "GetItem": _move(lambda step, cells, key: cells[tuple(key) if isinstance(key, list) else key]),
    "Take": _move(lambda step, cells, indices: np.take(cells, indices, step.axis)),
    "Reshape": _move(lambda step, cells: cells.reshape(step.newshape)),
    "Transpose": _move(lambda step, cells: cells.transpose(step.axes)),
    "ExpandDims": _move(lambda step, cells: np.expand_dims(cells, step.axis)),
    "Squeeze": _move(lambda step, cells: cells.squeeze(step.axis)),
    "Repeat": _move(lambda step, cells: cells.repeat(step.repeats, step.axis)),
}
