"""The one network type, whether built, trained or imported."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from depthwidth.core.errors import InputError
from depthwidth.core.files import PathLike
from depthwidth.network.certificate import Certificate

FloatArray = NDArray[np.floating[Any]]
Activation = Literal["relu", "sigmoid", "tanh", "threshold"]

_ACTIVATIONS: dict[str, Any] = {
    "relu": lambda z: np.maximum(z, 0),
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "tanh": np.tanh,
    "threshold": lambda z: (z > 0).astype(z.dtype),
}
_ACTIVATIONS_PER_BATCH = 1 << 22


@dataclass(frozen=True, eq=False)
class Layer:
    """An affine map. `weights` has one row for each neuron. Both arrays are read-only copies."""

    weights: FloatArray
    bias: FloatArray

    def __post_init__(self) -> None:
        for name in ("weights", "bias"):
            array = np.array(getattr(self, name), order="C")
            array.setflags(write=False)
            object.__setattr__(self, name, array)
        if self.weights.ndim != 2 or self.bias.shape != self.weights.shape[:1]:
            raise InputError(
                f"A layer has weights of shape {self.weights.shape} and a bias of shape "
                f"{self.bias.shape}. Give a matrix with one row, and one bias, for each neuron."
            )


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
        types = {array.dtype for layer in self.layers for array in (layer.weights, layer.bias)}
        if types not in ({np.dtype("float32")}, {np.dtype("float64")}):
            raise InputError("A network needs at least one layer, all float32 or all float64.")
        if self.activation not in _ACTIVATIONS:
            raise InputError(
                f"Unknown activation {self.activation!r}. Use one of {', '.join(_ACTIVATIONS)}."
            )
        for number, (before, after) in enumerate(pairwise(self.layers), start=1):
            if len(before.bias) != after.weights.shape[1]:
                raise InputError(
                    f"Layer {number} has {len(before.bias)} neurons, but layer {number + 1} takes "
                    f"{after.weights.shape[1]} inputs. Make the two agree."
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
        return int(self.layers[0].weights.shape[1])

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
        return sum(layer.weights.size + layer.bias.size for layer in self.layers)

    @property
    def dtype(self) -> str:
        return str(self.layers[0].weights.dtype)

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
                    values = activate(values @ layer.weights.T + layer.bias)
                last = self.layers[-1]
                results[start : start + batch] = values @ last.weights.T + last.bias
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
