"""PyTorch's operators on signals. Each takes its arguments by their names in its schema."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from depthwidth.exchange.graphs import kinks, windows
from depthwidth.exchange.graphs.refusals import Refusal
from depthwidth.exchange.graphs.signals import NOT_LINEAR, Signal, summed

Arguments = Mapping[str, Any]
Step = Callable[[Arguments], Signal]
_PAD_MODES = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def _linear(given: Arguments) -> Any:
    if isinstance(given["weight"], Signal) or not isinstance(given["input"], Signal):
        raise Refusal(NOT_LINEAR)
    z = given["input"] @ given["weight"].T
    return z if given["bias"] is None else z + given["bias"]


def _divide(given: Arguments) -> Any:
    if given.get("rounding_mode"):
        raise Refusal("rounds its quotient, which is not continuous. Leave rounding_mode out.")
    return given["self"] / given["other"]


def _prelu(given: Arguments) -> Signal:
    z = given["self"]
    return kinks.leaky_relu(z, given["weight"].reshape(-1, *[1] * (len(z.shape) - 2)))


def _reduction(how: str) -> Step:
    def step(given: Arguments) -> Signal:
        if "other" in given:
            return {"max": kinks.maximum, "min": kinks.minimum}[how](given["self"], given["other"])
        axes = None if given.get("dim") is None else np.ravel(given["dim"]).tolist()
        return kinks.reduced(given["self"], how, axes, given.get("keepdim", False))

    return step


def _batch_norm(given: Arguments) -> Signal:
    if given.get("training") or given.get("running_mean") is None:
        raise Refusal(
            "uses the statistics of its batch. Train it with track_running_stats=True, "
            "and call eval()."
        )
    mean, variance = given["running_mean"], given["running_var"]
    gain, offset = given["weight"], given["bias"]
    return windows.normalised(given["input"], mean, variance, given["eps"], gain, offset)


def _on_images(z: Signal, rank: int, step: Callable[[Signal], Signal]) -> Signal:
    """PyTorch's windows also take one image, without the batch's axis."""
    if len(z.shape) == rank + 2:
        return step(z)
    return step(z.moved(lambda cells: cells[None])).moved(lambda cells: cells[0])


def _convolution(given: Arguments) -> Signal:
    weights, padding = given["weight"], given["padding"]
    if isinstance(weights, Signal):
        raise Refusal(NOT_LINEAR)
    if given.get("transposed"):
        raise Refusal("is a transposed convolution, which is not supported. Use an ordinary one.")
    pads = 0 if isinstance(padding, str) else padding
    window = windows.Window.of(weights.shape[2:], given["stride"], given["dilation"], pads)

    def step(z: Signal) -> Signal:
        fitted = window.same(z) if padding == "same" else window
        return windows.convolved(z, weights, given["bias"], fitted, given["groups"])

    return _on_images(given["input"], weights.ndim - 2, step)


def _pool(rank: int, average: bool) -> Step:
    def step(given: Arguments) -> Signal:
        if given["ceil_mode"] or given.get("divisor_override"):
            raise Refusal("has ceil_mode or divisor_override. Pad or scale in place of that.")
        kernel = np.broadcast_to(given["kernel_size"], rank).tolist()
        strides, dilations = given["stride"] or kernel, given.get("dilation", 1)
        window = windows.Window.of(kernel, strides, dilations, given["padding"])
        if average:
            pads = given["count_include_pad"]
            return _on_images(
                given["self"], rank, lambda z: windows.average_pooled(z, window, pads)
            )
        return _on_images(given["self"], rank, lambda z: windows.max_pooled(z, window))

    return step


def _adaptive_average(given: Arguments) -> Signal:
    z: Signal = given["self"]
    for axis, count in enumerate(given["output_size"], start=-len(given["output_size"])):
        size, bins = z.shape[axis], np.arange(count)
        cells = np.arange(size)[:, None]
        inside = (bins * size // count <= cells) & (cells < -(-(bins + 1) * size // count))
        turned = np.swapaxes(z.labels, axis, -1)
        z = replace(z, labels=turned) @ inside / inside.sum(axis=0)
        z = replace(z, labels=np.swapaxes(z.labels, axis, -1))
    return z


def _pad(given: Arguments) -> Signal:
    z, pairs = given["self"], np.reshape(given["pad"], (-1, 2)).tolist()
    pads = [(0, 0)] * (len(z.shape) - len(pairs)) + pairs[::-1]
    return windows.padded(z, pads, _PAD_MODES[given.get("mode", "constant")], given["value"] or 0.0)


def _dropout(given: Arguments) -> Any:
    if given["train"]:
        raise Refusal("draws random numbers. Leave it out in eval mode.")
    return given["input"]


def _clamp(given: Arguments) -> Signal:
    return kinks.clip(given["self"], given.get("min"), given.get("max"))


STEPS: dict[str, Step] = {
    "linear": _linear,
    "matmul": lambda given: given["self"] @ given["other"],
    "mm": lambda given: given["self"] @ given["mat2"],
    "mv": lambda given: given["self"] @ given["vec"],
    "addmm": lambda given: summed(
        [given["self"], given["mat1"] @ given["mat2"]], [given["beta"], given["alpha"]]
    ),
    "add": lambda given: summed([given["self"], given["other"]], [1, given["alpha"]]),
    "sub": lambda given: summed([given["self"], given["other"]], [1, -given["alpha"]]),
    "rsub": lambda given: summed([given["self"], given["other"]], [-given["alpha"], 1]),
    "mul": lambda given: given["self"] * given["other"],
    "div": _divide,
    "neg": lambda given: -given["self"],
    **dict.fromkeys(("_to_copy", "type_as"), lambda given: given["self"]),
    "dropout": _dropout,
    "relu": lambda given: kinks.relu(given["self"]),
    "sigmoid": lambda given: given["self"].activated("sigmoid"),
    "tanh": lambda given: given["self"].activated("tanh"),
    "gt": lambda given: (given["self"] - given["other"]).activated("threshold"),
    "leaky_relu": lambda given: kinks.leaky_relu(given["self"], given["negative_slope"]),
    "prelu": _prelu,
    "abs": lambda given: kinks.absolute(given["self"]),
    "relu6": lambda given: kinks.clip(given["self"], 0.0, 6.0),
    "hardtanh": lambda given: kinks.clip(given["self"], given["min_val"], given["max_val"]),
    "hardsigmoid": lambda given: kinks.clip(given["self"] + 3.0, 0.0, 6.0) / 6.0,
    **dict.fromkeys(("clamp", "clip", "clamp_min", "clamp_max"), _clamp),
    **dict.fromkeys(("max", "amax", "maximum"), _reduction("max")),
    **dict.fromkeys(("min", "amin", "minimum"), _reduction("min")),
    "sum": _reduction("sum"),
    "mean": _reduction("mean"),
    **dict.fromkeys(
        ("batch_norm", "_native_batch_norm_legit", "_native_batch_norm_legit_no_training"),
        _batch_norm,
    ),
    **dict.fromkeys(("convolution", "conv1d", "conv2d", "conv3d"), _convolution),
    **{f"avg_pool{rank}d": _pool(rank, average=True) for rank in (1, 2, 3)},
    **{f"max_pool{rank}d": _pool(rank, average=False) for rank in (1, 2, 3)},
    **{f"adaptive_avg_pool{rank}d": _adaptive_average for rank in (1, 2, 3)},
    **dict.fromkeys(("pad", "constant_pad_nd"), _pad),
}
