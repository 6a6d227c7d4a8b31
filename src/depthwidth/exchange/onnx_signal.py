"""ONNX operators on the signal: the one tensor that depends on the network's input.

The reader runs the graph on labels in place of numbers. Each cell of the tensor holds
`point * size + value`, so reshapes and transposes act on labels as they would on data, and each
product or broadcast can be checked to treat all the points of a batch alike.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from depthwidth.exchange.folding import Chain, Refusal
from depthwidth.exchange.onnx_constants import (
    FLOAT_TYPES,
    Array,
    Operands,
    Settings,
    cast_type,
    optional,
)
from depthwidth.network import Activation, Network

MAX_CELLS = 2**24


def require_cells(cells: int) -> None:
    if cells > MAX_CELLS:
        raise Refusal(
            f"holds more than the limit of {MAX_CELLS:,} values. "
            "Export the network with a batch size of 1, or a variable one."
        )


class Signal:
    def __init__(self, labels: Array, size: int, dtype: Any) -> None:
        self.labels = labels
        self.chain = Chain(size)
        self.dtype = np.dtype(dtype)
        self.is_boolean = False
        self._widest = self.dtype

    def network(self) -> Network:
        labels = self.labels.ravel()
        self.chain.reorder(labels[labels < self.chain.size])
        return self.chain.network(self._widest)

    def retype(self, dtype: Any) -> None:
        self.dtype, self.is_boolean = np.dtype(dtype), False
        self._widest = np.promote_types(self._widest, dtype)

    def spread(self, constant: Array) -> Array:
        """One entry for each of a point's values, from a constant that is broadcast over them."""
        shape = np.broadcast_shapes(self.labels.shape, constant.shape)
        if np.prod(shape, dtype=object) != self.labels.size:
            raise Refusal(
                f"broadcasts a tensor of shape {self.labels.shape} to {shape}. "
                "Give it one constant for each value."
            )
        self._take_type_of(constant)
        self.labels = self.labels.reshape(shape)
        table = np.empty(self.labels.size)
        table[self.labels] = constant
        rows = table.reshape(-1, self.chain.size)
        if not np.array_equal(rows, np.broadcast_to(rows[0], rows.shape), equal_nan=True):
            raise Refusal("treats the points of a batch differently. Use one constant for all.")
        return np.array(rows[0])

    def contract(self, axis: int, matrix: Array) -> None:
        """Apply `matrix`, with one row for each new value, along `axis`."""
        size = self.chain.size
        moved = np.moveaxis(self.labels, axis, -1)
        if moved.shape[-1] != matrix.shape[1]:
            raise Refusal(
                f"takes {matrix.shape[1]} values, but receives {moved.shape[-1]}. "
                "Make the layers' sizes agree."
            )
        points, values = np.divmod(moved.reshape(-1, moved.shape[-1]), size)
        if (
            moved.shape[-1] != size
            or (points != points[:, :1]).any()
            or (values != values[0]).any()
        ):
            raise Refusal("is not a fully connected layer. Export a plain chain of such layers.")
        require_cells(len(points) * len(matrix))
        self._take_type_of(matrix)
        self.chain.multiply(matrix[:, np.argsort(values[0])])
        labels = points[:, :1] * len(matrix) + np.arange(len(matrix))
        self.labels = np.moveaxis(labels.reshape(*moved.shape[:-1], -1), -1, axis)

    def _take_type_of(self, constant: Array) -> None:
        if constant.dtype.kind != "f":
            raise Refusal("has integer weights. Export the network in float32 or float64.")
        self._widest = np.promote_types(self._widest, constant.dtype)


def _other(signal: Signal, operands: Operands) -> Any:
    first, second = operands
    return second if first is signal else first


def _require_first(signal: Signal, operands: Operands) -> None:
    if operands[0] is not signal:
        raise Refusal(
            "is not linear in the network's input. Export a plain chain of fully connected layers."
        )


def _matmul(signal: Signal, operands: Operands, settings: Settings) -> None:
    constant, rank = _other(signal, operands), signal.labels.ndim
    on_left = operands[0] is signal
    if any(size != 1 for size in constant.shape[:-2]):
        raise Refusal("multiplies by a stack of matrices. Use one matrix for each layer.")
    axis = -1 if on_left or rank == 1 else -2
    if constant.ndim == 1:
        signal.contract(axis, constant[None])
        signal.labels = signal.labels.squeeze(axis)
        return
    matrix = constant.reshape(constant.shape[-2:])
    signal.contract(axis, matrix.T if on_left else matrix)
    signal.labels = signal.labels[(None,) * (constant.ndim - max(rank, 2))]


def _gemm(signal: Signal, operands: Operands, settings: Settings) -> None:
    offset = optional(operands, 2)
    if offset is signal:
        raise Refusal("takes the network's input as its bias. Write it as an Add.")
    factors = list(operands[:2])
    for place, flag in enumerate(("transA", "transB")):
        if settings.get(flag) and factors[place] is signal:
            signal.labels = signal.labels.T
        elif settings.get(flag):
            factors[place] = factors[place].T
    _matmul(signal, factors, {})
    signal.chain.scale(settings.get("alpha", 1.0))
    if offset is not None:
        beta = settings.get("beta", 1.0)
        signal.chain.shift(beta * signal.spread(offset))
        signal.chain.folded |= beta != 1


def _add(signal: Signal, operands: Operands, settings: Settings) -> None:
    signal.chain.shift(signal.spread(_other(signal, operands)))


def _subtract(signal: Signal, operands: Operands, settings: Settings) -> None:
    signal.chain.shift(-signal.spread(_other(signal, operands)))
    if operands[0] is not signal:
        signal.chain.scale(-1.0)


def _multiply(signal: Signal, operands: Operands, settings: Settings) -> None:
    signal.chain.scale(signal.spread(_other(signal, operands)))


def _divide(signal: Signal, operands: Operands, settings: Settings) -> None:
    _require_first(signal, operands)
    signal.chain.divide(signal.spread(_other(signal, operands)))


def _scaler(signal: Signal, operands: Operands, settings: Settings) -> None:
    signal.chain.shift(-signal.spread(np.array(settings.get("offset", 0), np.float32)))
    signal.chain.scale(signal.spread(np.array(settings.get("scale", 1), np.float32)))


def _batch_normalisation(signal: Signal, operands: Operands, settings: Settings) -> None:
    _require_first(signal, operands)
    _require_inference(settings.get("training_mode") or not settings.get("is_test", 1))
    along_channels = (-1, *[1] * (signal.labels.ndim - 2))
    gain, offset, mean, variance = (
        signal.spread(constant.reshape(along_channels)) for constant in operands[1:]
    )
    signal.chain.standardise(mean, variance, settings.get("epsilon", float(np.float32(1e-5))))
    signal.chain.scale(gain)
    signal.chain.shift(offset)


def _dropout(signal: Signal, operands: Operands, settings: Settings) -> None:
    _require_first(signal, operands)
    _require_inference(optional(operands, 2) or not settings.get("is_test", 1))


def _require_inference(training: object) -> None:
    if training:
        raise Refusal("is in training mode. Call model.eval() and export it again.")


def _activation(name: Activation) -> "Step":
    return lambda signal, operands, settings: signal.chain.activate(name)


def _clip(signal: Signal, operands: Operands, settings: Settings) -> None:
    _require_first(signal, operands)
    low, high = optional(operands, 1), optional(operands, 2)
    low = settings.get("min", -np.inf) if low is None else low
    high = settings.get("max", np.inf) if high is None else high
    if low != 0 or not high >= np.finfo(signal.dtype).max:
        raise Refusal("clips to a range other than [0, ∞). Write it with Relu nodes.")
    signal.chain.activate("relu")


def _maximum(signal: Signal, operands: Operands, settings: Settings) -> None:
    if signal.spread(_other(signal, operands)).any():
        raise Refusal("takes a maximum with a constant other than 0. Write it with a Relu node.")
    signal.chain.activate("relu")


def _greater(signal: Signal, operands: Operands, settings: Settings) -> None:
    _subtract(signal, operands, settings)
    signal.chain.activate("threshold")
    signal.is_boolean = True


Step = Callable[[Signal, Operands, Settings], None]
STEPS: dict[str, Step] = {
    "Gemm": _gemm,
    "MatMul": _matmul,
    "Add": _add,
    "Sub": _subtract,
    "Mul": _multiply,
    "Div": _divide,
    "Neg": lambda signal, operands, settings: signal.chain.scale(-1.0),
    "Scaler": _scaler,
    "BatchNormalization": _batch_normalisation,
    "Dropout": _dropout,
    "Cast": lambda signal, operands, settings: signal.retype(cast_type(settings, FLOAT_TYPES)),
    "Relu": _activation("relu"),
    "Sigmoid": _activation("sigmoid"),
    "Tanh": _activation("tanh"),
    "Clip": _clip,
    "Max": _maximum,
    "Greater": _greater,
}
