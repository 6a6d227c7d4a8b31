"""The one network type, whether built, trained or imported."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from html import escape
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from depthwidth.core.errors import InputError
from depthwidth.core.files import PathLike
from depthwidth.network.certificate import Certificate
from depthwidth.network.sparse import Entries

FloatArray = NDArray[np.floating[Any]]
Activation = Literal["relu", "sigmoid", "tanh", "threshold"]

_ACTIVATIONS: dict[str, Any] = {
    "relu": lambda z: np.maximum(z, 0),
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "tanh": np.tanh,
    "threshold": lambda z: (z > 0).astype(z.dtype),
}
_ACTIVATIONS_PER_BATCH = 1 << 22
_LEAST_SPARSE_SIZE = 1 << 12
# An entry with its place takes the room of 3 to 5 plain weights.
_LEAST_THINNING = 8


@dataclass(frozen=True, eq=False, init=False)
class Layer:
    """An affine map. `weights` has one row for each neuron. Both arrays are read-only copies.

    A large layer that is mostly zeros holds only its `entries` until `weights` is first read.
    """

    weights: FloatArray
    bias: FloatArray

    def __init__(self, weights: ArrayLike | Entries, bias: ArrayLike) -> None:
        given = weights if isinstance(weights, Entries) else np.asarray(weights)
        self._keep("bias", np.array(bias))
        if len(given.shape) != 2 or self.bias.shape != given.shape[:1]:
            raise InputError(
                f"A layer has weights of shape {given.shape} and a bias of shape "
                f"{self.bias.shape}. Give a matrix with one row, and one bias, for each neuron."
            )
        if (entries := _worth_holding_sparse(given)) is not None:
            self.__dict__["_sparse"] = entries
        else:
            dense = given.dense() if isinstance(given, Entries) else np.array(given, order="C")
            self._keep("weights", dense)

    def _keep(self, name: str, array: FloatArray) -> FloatArray:
        array.setflags(write=False)
        self.__dict__[name] = array
        return array

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name != "weights" or self._entries is None:
                raise AttributeError(f"'Layer' object has no attribute {name!r}")
            return self._keep(name, self._entries.dense())

    @property
    def _entries(self) -> Entries | None:
        return self.__dict__.get("_sparse")

    @property
    def entries(self) -> Entries:
        """The nonzero weights."""
        return self._entries or Entries.of(self.weights)

    @property
    def shape(self) -> tuple[int, int]:
        """That of `weights`: neurons, and values read."""
        return len(self.bias), (self._entries or self.weights).shape[1]

    @property
    def held(self) -> FloatArray:
        """An array that has every nonzero weight, and costs no memory to ask for."""
        return self._entries.values if self._entries else self.weights

    def blocks(self) -> Iterable[FloatArray]:
        """The rows of `weights` in order, never all at once if the layer is sparse."""
        return self._entries.blocks() if self._entries else [self.weights]

    def __call__(self, values: FloatArray) -> FloatArray:
        """The neurons' sums: one row for each row of values."""
        sums = self._entries.applied_to(values) if self._entries else values @ self.weights.T
        return sums + self.bias


def _worth_holding_sparse(weights: FloatArray | Entries) -> Entries | None:
    size = math.prod(weights.shape)
    most = size // _LEAST_THINNING if size >= _LEAST_SPARSE_SIZE else -1
    if isinstance(weights, Entries):
        return weights if len(weights.values) <= most else None
    if weights.dtype not in (np.float32, np.float64):
        return None
    # The bits are counted too, since a negative zero must be saved as it came.
    filled = np.count_nonzero(weights.view(f"u{weights.itemsize}"))
    return Entries.of(weights) if filled <= most and filled == np.count_nonzero(weights) else None


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """Affine layers with one activation between them, and a linear output layer.

    `certificate` is the stored claim with its proof hints. Only `check` says whether it is true.
    A dictionary is taken for one too.
    """

    layers: tuple[Layer, ...]
    activation: Activation = "relu"
    input_names: tuple[str, ...] = ()
    output_names: tuple[str, ...] = ()
    certificate: Certificate | None = None
    input_ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """By name, the range over which an input was trained. It claims nothing, and clips nothing."""

    def __post_init__(self) -> None:
        if self.certificate is not None:
            object.__setattr__(self, "certificate", Certificate(self.certificate))
        types = {array.dtype for layer in self.layers for array in (layer.held, layer.bias)}
        if types not in ({np.dtype("float32")}, {np.dtype("float64")}):
            raise InputError("A network needs at least one layer, all float32 or all float64.")
        if self.activation not in _ACTIVATIONS:
            raise InputError(
                f"Unknown activation {self.activation!r}. Use one of {', '.join(_ACTIVATIONS)}."
            )
        for number, (before, after) in enumerate(pairwise(self.layers), start=1):
            if len(before.bias) != after.shape[1]:
                raise InputError(
                    f"Layer {number} has {len(before.bias)} neurons, but layer {number + 1} takes "
                    f"{after.shape[1]} inputs. Make the two agree."
                )
        for names, count in ((self.input_names, self.inputs), (self.output_names, self.outputs)):
            if names and len(names) != count:
                raise InputError(f"{len(names)} names were given for {count} values. Name each.")

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A deep copy or a pickle may hold its certificate as a plain dictionary."""
        self.__dict__.update({"input_ranges": {}} | state)
        self.__post_init__()

    @property
    def inputs(self) -> int:
        return self.layers[0].shape[1]

    @property
    def outputs(self) -> int:
        return len(self.layers[-1].bias)

    @property
    def hidden(self) -> tuple[int, ...]:
        return tuple(len(layer.bias) for layer in self.layers[:-1])

    @property
    def depth(self) -> int:
        """Hidden layers plus the output layer, as in the paper."""
        return len(self.layers)

    @property
    def width(self) -> int:
        return max(self.hidden, default=0)

    @property
    def neurons(self) -> int:
        """Hidden neurons."""
        return sum(self.hidden)

    @property
    def parameters(self) -> int:
        """Stored weights and biases, zeros included."""
        return sum(math.prod(layer.shape) + layer.bias.size for layer in self.layers)

    @property
    def dtype(self) -> str:
        return str(self.layers[0].bias.dtype)

    @property
    def bound(self) -> float | None:
        """The error that the certificate claims, if there is one."""
        return None if self.certificate is None else self.certificate.get("bound")

    def summary(self) -> dict[str, Any]:
        """The shape, as commands print it with --json."""
        return {
            "depth": self.depth,
            "width": self.width,
            "neurons": self.neurons,
            "parameters": self.parameters,
            "hidden": list(self.hidden),
            "inputs": self.inputs,
            "outputs": self.outputs,
            "activation": self.activation,
            "dtype": self.dtype,
        }

    def __call__(self, points: ArrayLike) -> FloatArray:
        """Evaluate in the network's own type: one row of outputs for each row of inputs.

        A flat array is a list of points for a one-input network, and one point for any other.
        """
        rows = self._as_rows(points)
        results = np.empty((len(rows), self.outputs), dtype=self.dtype)
        batch = max(1, _ACTIVATIONS_PER_BATCH // max(self.width, 1))
        activate = _ACTIVATIONS[self.activation]
        with np.errstate(over="ignore"):
            for start in range(0, len(rows), batch):
                values = rows[start : start + batch].astype(self.dtype)
                for layer in self.layers[:-1]:
                    values = activate(layer(values))
                results[start : start + batch] = self.layers[-1](values)
        return results

    def _as_rows(self, points: ArrayLike) -> FloatArray:
        try:
            rows = np.asarray(points, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"The points are not an array of numbers: {error}.") from error
        if rows.ndim < 2:
            rows = rows.reshape((-1, 1) if self.inputs == 1 else (1, -1))
        if rows.ndim != 2 or rows.shape[1] != self.inputs:
            raise InputError(
                f"The points have shape {np.shape(points)}, but the network takes {self.inputs} "
                f"inputs. Pass an array of shape (N, {self.inputs})."
            )
        return rows

    def save(self, path: PathLike) -> None:
        """Write the network atomically, as ONNX or, for a path ending in .nnet, as NNet."""
        from depthwidth.network.saving import save

        save(self, path)

    def to_torch(self) -> Any:
        """The same network as a `torch.nn.Sequential`. It carries no certificate."""
        from depthwidth.network.saving import to_torch

        return to_torch(self)

    def _repr_html_(self) -> str:
        facts = {**self.summary(), "hidden": ", ".join(map(str, self.hidden)) or "none"}
        if self.certificate is not None:
            facts["formula"] = "; ".join(map(str, self.certificate.target.get("formulas", ())))
            facts[f"stored bound ({self.certificate.kind})"] = self.bound
        rows = "".join(
            f"<tr><th>{escape(name)}</th><td>{escape(str(value))}</td></tr>"
            for name, value in facts.items()
        )
        return f"<table><caption>Network</caption>{rows}</table>"

    def __repr__(self) -> str:
        sizes = ",".join(map(str, (self.inputs, *self.hidden, self.outputs)))
        claim = "" if self.bound is None else f", bound={self.bound!r}"
        return f"Network({sizes}, {self.activation}, {self.dtype}{claim})"
