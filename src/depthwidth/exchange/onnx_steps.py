"""ONNX operators on the tensors that depend on the network's input."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from depthwidth.exchange.graphs import kinks, windows
from depthwidth.exchange.graphs.refusals import Refusal
from depthwidth.exchange.graphs.signals import NOT_LINEAR, Signal, concatenated, summed
from depthwidth.exchange.onnx_constants import Operands, Settings, integers, optional
from depthwidth.network import Activation

Step = Callable[[Operands, Settings], Signal]


def signal_first(operands: Operands) -> Signal:
    """The first operand, which must be the only one that depends on the input."""
    if any(isinstance(operand, Signal) for operand in operands[1:]):
        raise Refusal(NOT_LINEAR)
    signal: Signal = operands[0]
    return signal


def _gemm(operands: Operands, settings: Settings) -> Signal:
    left, right = (
        (one.moved(np.transpose) if isinstance(one, Signal) else one.T)
        if settings.get(flag)
        else one
        for one, flag in zip(operands[:2], ("transA", "transB"), strict=True)
    )
    if not (isinstance(left, Signal) or isinstance(right, Signal)):
        raise Refusal("takes the network's input as its bias alone. Write it as an Add.")
    result: Signal = left @ right
    offset, weights = optional(operands, 2), [settings.get(key, 1.0) for key in ("alpha", "beta")]
    return result * weights[0] if offset is None else summed([result, offset], weights)


def _scaler(operands: Operands, settings: Settings) -> Any:
    return (signal_first(operands) - settings.get("offset", 0.0)) * settings.get("scale", 1.0)


def _batch_normalisation(operands: Operands, settings: Settings) -> Signal:
    _require_inference(settings.get("training_mode") or not settings.get("is_test", 1))
    _, gain, offset, mean, variance = operands
    epsilon = _real(settings, "epsilon", 1e-5)
    return windows.normalised(signal_first(operands), mean, variance, epsilon, gain, offset)


def _dropout(operands: Operands, settings: Settings) -> Signal:
    _require_inference(optional(operands, 2) or not settings.get("is_test", 1))
    return signal_first(operands)


def _require_inference(training: object) -> None:
    if training:
        raise Refusal("is in training mode. Call model.eval() and export it again.")


def _real(settings: Settings, name: str, default: float) -> float:
    """An attribute. Its default is a float32, as the attribute would be."""
    return float(settings.get(name, np.float32(default)))


def _activation(name: Activation) -> Step:
    return lambda operands, settings: signal_first(operands).activated(name)


def _prelu(operands: Operands, settings: Settings) -> Signal:
    z, slope = signal_first(operands), operands[1]
    if settings["opset"] < 7 and slope.ndim == 1:
        slope = slope.reshape(-1, *[1] * (len(z.shape) - 2))
    return kinks.leaky_relu(z, slope)


def _clip(operands: Operands, settings: Settings) -> Signal:
    if not isinstance(operands[0], Signal):
        raise Refusal("clips a constant to limits that vary. Write it with Max and Min.")
    low, high = (
        settings.get(name) if optional(operands, place) is None else operands[place]
        for place, name in enumerate(("min", "max"), start=1)
    )
    return kinks.clip(operands[0], low, high)


def _hard_sigmoid(operands: Operands, settings: Settings) -> Signal:
    line = operands[0] * _real(settings, "alpha", 0.2) + _real(settings, "beta", 0.5)
    return kinks.clip(line, 0.0, 1.0)


def _folded(operation: Callable[[Any, Any], Signal]) -> Step:
    """A step for any number of operands, which starts from one that is a signal."""
    return lambda operands, settings: reduce(
        operation, sorted(operands, key=lambda one: not isinstance(one, Signal))
    )


def _reduction(how: str) -> Step:
    def step(operands: Operands, settings: Settings) -> Signal:
        z, axes = signal_first(operands), integers(operands, 1, settings, "axes")
        if not axes and settings.get("noop_with_empty_axes"):
            return z
        return kinks.reduced(z, how, axes, settings.get("keepdims", True))

    return step


def _global(how: str) -> Step:
    return lambda operands, settings: kinks.reduced(
        operands[0], how, range(2, max(len(operands[0].shape), 3)), keep=True
    )


def _window(z: Signal, kernel: Any, settings: Settings) -> windows.Window:
    if settings.get("ceil_mode"):
        raise Refusal("has ceil_mode=1. Pad its input in place of that.")
    pads = np.reshape(settings["pads"], (2, -1)).T if "pads" in settings else 0
    window = windows.Window.of(
        kernel, settings.get("strides", 1), settings.get("dilations", 1), pads
    )
    odd_first = {b"NOTSET": None, b"VALID": None, b"SAME_UPPER": False, b"SAME_LOWER": True}[
        settings.get("auto_pad", b"NOTSET")
    ]
    return window if odd_first is None else window.same(z, odd_first)


def _convolution(operands: Operands, settings: Settings) -> Signal:
    z, weights = signal_first(operands), operands[1]
    window = _window(z, weights.shape[2:], settings)
    return windows.convolved(z, weights, optional(operands, 2), window, settings.get("group", 1))


def _average_pool(operands: Operands, settings: Settings) -> Signal:
    window = _window(operands[0], settings["kernel_shape"], settings)
    return windows.average_pooled(operands[0], window, settings.get("count_include_pad", False))


def _max_pool(operands: Operands, settings: Settings) -> Signal:
    return windows.max_pooled(operands[0], _window(operands[0], settings["kernel_shape"], settings))


def _pad(operands: Operands, settings: Settings) -> Signal:
    z, value = signal_first(operands), optional(operands, 2)
    axes = integers(operands, 3, settings, "axes") or range(len(z.shape))
    pads = np.zeros((len(z.shape), 2), np.int64)
    pads[list(axes)] = np.reshape(integers(operands, 1, settings, "pads"), (2, len(axes))).T
    value = settings.get("value", 0.0) if value is None else value
    return windows.padded(z, pads.tolist(), settings.get("mode", b"constant").decode(), value)


STEPS: dict[str, Step] = {
    "Gemm": _gemm,
    "MatMul": lambda operands, settings: operands[0] @ operands[1],
    "Add": lambda operands, settings: summed(operands, [1, 1]),
    "Sub": lambda operands, settings: summed(operands, [1, -1]),
    "Sum": lambda operands, settings: summed(operands, np.ones(len(operands))),
    "Mean": lambda operands, settings: summed(operands, np.ones(len(operands))) / len(operands),
    "Mul": lambda operands, settings: operands[0] * operands[1],
    "Div": lambda operands, settings: operands[0] / operands[1],
    "Neg": lambda operands, settings: -operands[0],
    "Concat": lambda operands, settings: concatenated(operands, settings["axis"]),
    "Scaler": _scaler,
    "BatchNormalization": _batch_normalisation,
    "Dropout": _dropout,
    "Relu": _activation("relu"),
    "Sigmoid": _activation("sigmoid"),
    "Tanh": _activation("tanh"),
    "Greater": lambda operands, settings: summed(operands, [1, -1]).activated("threshold"),
    "LeakyRelu": lambda operands, settings: kinks.leaky_relu(
        operands[0], _real(settings, "alpha", 0.01)
    ),
    "PRelu": _prelu,
    "Abs": lambda operands, settings: kinks.absolute(operands[0]),
    "Clip": _clip,
    "HardSigmoid": _hard_sigmoid,
    "Max": _folded(kinks.maximum),
    "Min": _folded(kinks.minimum),
    **{f"Reduce{how.title()}": _reduction(how) for how in ("sum", "mean", "max", "min")},
    "Conv": _convolution,
    "AveragePool": _average_pool,
    "MaxPool": _max_pool,
    "GlobalAveragePool": _global("mean"),
    "GlobalMaxPool": _global("max"),
    "Pad": _pad,
}
