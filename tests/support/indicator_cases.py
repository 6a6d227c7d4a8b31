"""Indicator networks that several test files share, and an exact way to evaluate them."""

import dataclasses
from fractions import Fraction
from functools import cache

import mpmath
import numpy as np
import onnxruntime

import depthwidth
from depthwidth.exchange import to_onnx_bytes
from depthwidth.network import Layer

MATRIX = np.array([[2, 0.5, -1], [0.25, -1.5, 0.1], [1, 1, 3]])
OFFSET = np.array([0.3, -1, 2])


@dataclasses.dataclass(frozen=True, eq=False)
class Shape:
    """The set ‖matrix·x + offset‖ ≤ radius, known apart from its formula."""

    formula: str
    order: int = 2
    matrix: np.ndarray = dataclasses.field(default_factory=lambda: np.eye(3))
    offset: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros(3))
    radius: float = 1
    inside: bool = True

    def point(self, direction, radius):
        """The input that lies at this many radii from the centre."""
        unit = direction / np.linalg.norm(direction, self.order)
        return np.linalg.solve(self.matrix, unit * radius * self.radius - self.offset)

    def level(self, point):
        """(norm/radius)^order, exactly."""
        total = 0
        for row, shift in zip(self.matrix, self.offset, strict=True):
            terms = (Fraction(a) * Fraction(x) for a, x in zip(row, point, strict=True))
            total += abs(sum(terms) + Fraction(shift)) ** self.order
        return total / Fraction(self.radius) ** self.order


SHAPES = {
    "ball": Shape("norm2(x) <= 1"),
    "ellipsoid": Shape("norm2(A @ x + b) < 3", 2, MATRIX, OFFSET, 3),
    "outside": Shape("sum((x + b)^2) > 1.5^2", 2, np.eye(3), OFFSET, 1.5, inside=False),
    "diamond": Shape("2 >= norm1(A @ x + b)", 1, MATRIX, OFFSET, 2),
}


@cache
def with_margin(name, activation="relu", dtype="float64", margin=0.05):
    return depthwidth.build(
        SHAPES[name].formula,
        dist={"x[3]": "normal()"},
        const={"A": MATRIX, "b": OFFSET},
        margin=margin,
        activation=activation,
        dtype=dtype,
    )


@cache
def with_mse(activation="relu"):
    law = {"x[8]": "radial(p=2, max=2)"}
    return depthwidth.build("norm2(x) <= 1", dist=law, mse=0.05, activation=activation)


def run_onnx(network, points):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(to_onnx_bytes(network), options)
    return session.run(None, {"input": np.asarray(points, network.dtype)})[0][:, 0]


def run_exactly(network, point):
    """The output in 300-bit arithmetic, which holds these networks' products and sums exactly."""
    activate = {
        "relu": lambda z: max(z, 0),
        "sigmoid": lambda z: 1 / (1 + mpmath.exp(-z)),
        "threshold": lambda z: int(z > 0),
    }[network.activation]
    with mpmath.workprec(300):
        values = [mpmath.mpf(float(value)) for value in point]
        for layer in network.layers:
            rows = zip(layer.weights.tolist(), layer.bias.tolist(), strict=True)
            sums = [mpmath.fdot(row, values) + bias for row, bias in rows]
            values = [activate(total) for total in sums]
        return sums[0]


def changed(network, number, part, index, change):
    """The network with `change` applied to one entry, or slice, of a layer's weights or bias."""
    layers = list(network.layers)
    arrays = {name: getattr(layers[number], name).copy() for name in ("weights", "bias")}
    arrays[part][index] = change(arrays[part][index])
    layers[number] = Layer(**arrays)
    return dataclasses.replace(network, layers=tuple(layers))


def claiming(network, **claims):
    return dataclasses.replace(network, certificate={**network.certificate, **claims})
