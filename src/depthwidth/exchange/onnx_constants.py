"""ONNX operators on known arrays: the arithmetic that exporters do on weights and on shapes."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from depthwidth.exchange.graphs.refusals import Refusal
from depthwidth.network.limits import require_size
from depthwidth.network.onnx_file import type_name

Array = NDArray[Any]
Settings = Mapping[str, Any]
# An optional input that a node leaves out is None.
Operands = Sequence[Any]
Rule = Callable[[Operands, Settings], Array]

FLOAT_TYPES: dict[int, Any] = {
    TensorProto.FLOAT16: np.float16,
    TensorProto.FLOAT: np.float32,
    TensorProto.DOUBLE: np.float64,
}
_TYPES = {**FLOAT_TYPES, TensorProto.INT32: np.int32, TensorProto.INT64: np.int64}


def optional(operands: Operands, index: int) -> Any:
    return operands[index] if index < len(operands) else None


def integers(operands: Operands, index: int, settings: Settings, name: str) -> Any:
    """Integers that newer opsets pass as an input, and older ones as an attribute."""
    given = optional(operands, index)
    values = settings.get(name) if given is None else given
    if values is None:
        return None
    if np.size(values) > 64:
        raise ValueError(name)
    return tuple(int(value) for value in np.ravel(values))


def _reshape(operands: Operands, settings: Settings) -> Array:
    array: Array = operands[0]
    sizes = integers(operands, 1, settings, "shape")
    copy_zeros = not settings.get("allowzero")
    return array.reshape(
        [array.shape[i] if copy_zeros and not n else n for i, n in enumerate(sizes)]
    )


def _flatten(operands: Operands, settings: Settings) -> Array:
    array: Array = operands[0]
    return array.reshape(math.prod(array.shape[: settings.get("axis", 1)]), -1)


def _slice(operands: Operands, settings: Settings) -> Array:
    array: Array = operands[0]
    starts, ends, axes, steps = (
        integers(operands, index, settings, name)
        for index, name in enumerate(("starts", "ends", "axes", "steps"), start=1)
    )
    cuts = [slice(None)] * array.ndim
    for place, (start, end) in enumerate(zip(starts, ends, strict=True)):
        cuts[axes[place] if axes else place] = slice(start, end, steps[place] if steps else 1)
    return array[tuple(cuts)]


def _gather(operands: Operands, settings: Settings) -> Array:
    array, indices = operands
    axis = settings.get("axis", 0)
    require_size(array.size // max(array.shape[axis], 1) * indices.size)
    return np.asarray(np.take(array, indices, axis))


def _concatenate(operands: Operands, settings: Settings) -> Array:
    require_size(sum(array.size for array in operands))
    return np.concatenate(operands, settings["axis"])


def _expand(operands: Operands, settings: Settings) -> Array:
    shape = np.broadcast_shapes(operands[0].shape, integers(operands, 1, settings, "shape"))
    require_size(math.prod(shape))
    return np.broadcast_to(operands[0], shape)


def _tile(operands: Operands, settings: Settings) -> Array:
    repeats = integers(operands, 1, settings, "repeats")
    require_size(operands[0].size * math.prod(repeats))
    return np.tile(operands[0], repeats)


def split(operands: Operands, settings: Settings, count: int) -> list[Array]:
    """The operator Split, which alone has several results."""
    array, axis = operands[0], settings.get("axis", 0)
    sizes = settings.get("split") if optional(operands, 1) is None else operands[1]
    if sizes is None:
        sizes = [-(-array.shape[axis] // count)] * count
    elif len(sizes) != count or sum(sizes) != array.shape[axis]:
        raise ValueError("split")
    return np.split(array, np.cumsum(sizes)[:-1], axis)


def _fill(operands: Operands, settings: Settings) -> Array:
    value = np.reshape(settings.get("value", np.float32(0)), ())
    return _expand([value, operands[0]], {})


def _constant(operands: Operands, settings: Settings) -> Array:
    ((name, value),) = settings.items()
    return np.asarray(value, np.float32 if name.startswith("value_float") else None)


def cast_type(settings: Settings, allowed: Mapping[int, Any] = _TYPES) -> Any:
    if settings["to"] not in allowed:
        raise Refusal(
            f"casts to {type_name(settings['to'])}. Export the network in float32 or float64."
        )
    return allowed[settings["to"]]


def _arithmetic(operation: Callable[..., Any], count: int, kind: Any = None) -> Rule:
    """An operator on `count` arrays. Its result has the type `kind`, or that of the last."""

    def rule(operands: Operands, settings: Settings) -> Array:
        if len(operands) != count:
            raise ValueError("operands")
        require_size(math.prod(np.broadcast_shapes(*(array.shape for array in operands))))
        # The cast also truncates a quotient of integers, as ONNX does.
        return np.asarray(operation(*operands)).astype(kind or operands[-1].dtype)

    return rule


# Operators that only move values, so that they apply to a signal's labels as well.
MOVES: dict[str, Rule] = {
    "Identity": lambda operands, settings: operands[0],
    "Reshape": _reshape,
    "Flatten": _flatten,
    "Expand": _expand,
    "Gather": _gather,
    "Slice": _slice,
    "Tile": _tile,
    "Transpose": lambda operands, settings: operands[0].transpose(settings.get("perm")),
    "Squeeze": lambda operands, settings: operands[0].squeeze(
        integers(operands, 1, settings, "axes")
    ),
    "Unsqueeze": lambda operands, settings: np.expand_dims(
        operands[0], integers(operands, 1, settings, "axes")
    ),
}
RULES: dict[str, Rule] = {
    **MOVES,
    "Constant": _constant,
    "ConstantOfShape": _fill,
    "Cast": lambda operands, settings: operands[0].astype(cast_type(settings)),
    "CastLike": lambda operands, settings: operands[0].astype(operands[1].dtype),
    "Concat": _concatenate,
    "Shape": lambda operands, settings: np.array(
        operands[0].shape[settings.get("start", 0) : settings.get("end")], np.int64
    ),
    "Add": _arithmetic(np.add, 2),
    "Sub": _arithmetic(np.subtract, 2),
    "Mul": _arithmetic(np.multiply, 2),
    "Div": _arithmetic(np.divide, 2),
    "Max": _arithmetic(np.maximum, 2),
    "Min": _arithmetic(np.minimum, 2),
    "Equal": _arithmetic(np.equal, 2, bool),
    "Where": _arithmetic(np.where, 3),
    "Abs": _arithmetic(np.abs, 1),
    "Neg": _arithmetic(np.negative, 1),
    "Reciprocal": _arithmetic(np.reciprocal, 1),
    "Sqrt": _arithmetic(np.sqrt, 1),
}
