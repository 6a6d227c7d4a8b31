"""Tables, splines, networks and whole graphs in mpmath, written without the package's rules."""

from bisect import bisect_right
from fractions import Fraction
from itertools import product

import numpy as np
from exact_values import ORACLE, mp, number

from depthwidth import Layer, Network
from depthwidth.target.formula.graph import Call, Input, Linear, Maximum, Pi, Power, Product

# The oracle itself has 600 bits.
EXACTLY = mp.mpf(2) ** -500


def node_values(formula, point):
    values = []
    for node in formula.nodes:
        match node:
            case Input(index):
                value = number(point[index])
            case Pi():
                value = +mp.pi
            case Linear(terms, constant):
                value = number(constant) + sum(number(weight) * values[at] for at, weight in terms)
            case Product(left, right):
                value = values[left] * values[right]
            case Maximum(left, right):
                value = max(values[left], values[right])
            case Power(base, exponent):
                value = values[base] ** number(exponent)
            case Call(function, argument):
                value = ORACLE[function](values[argument])
        values.append(value)
    return values


def outputs_at(target, point):
    values = node_values(target.formula, point)
    return [values[at] for at in target.formula.outputs]


def look_up(x, xs, ys):
    xs = [number(at) for at in xs]
    x = min(max(x, xs[0]), xs[-1])
    at = min(bisect_right(xs, x), len(xs) - 1)
    return ys[at - 1] + (ys[at] - ys[at - 1]) * (x - xs[at - 1]) / (xs[at] - xs[at - 1])


def look_up2(x, y, xs, ys, grid):
    return look_up(x, xs, [look_up(y, ys, [*map(number, row)]) for row in grid])


def spline_at(spline, x):
    at = min(max(bisect_right(spline.x, x), 1), len(spline.x) - 1) - 1
    return mp.polyval([*map(number, spline.c[:, at])], x - number(spline.x[at]))


def network_at(network, values):
    for layer in network.layers:
        sums = [
            mp.fdot(map(number, row), values) + number(bias)
            for row, bias in zip(layer.weights.tolist(), layer.bias.tolist(), strict=True)
        ]
        values = [*map(ORACLE[network.activation], sums)]
    return sums


def random_network(seed, sizes, activation="relu"):
    rng = np.random.default_rng(seed)
    layers = [
        Layer(rng.normal(size=(after, before)) / before**0.5, rng.normal(size=after) / 3)
        for before, after in zip(sizes, sizes[1:], strict=False)  # noqa: RUF007
    ]
    return Network(tuple(layers), activation)


def uneven_axis(rng, count):
    return np.cumsum(rng.integers(1, 40, count)) / 16 - 3


def points_of(target, rng, count):
    """The corners and the centre of a box with dyadic ends, and random dyadic points of it."""
    sides = target.box.outer
    shares = [*product((0, 1024), repeat=len(sides)), (512,) * len(sides)]
    shares += rng.integers(0, 1025, (count, len(sides))).tolist()
    return [
        [lo + (hi - lo) * Fraction(share, 1024) for (lo, hi), share in zip(sides, row, strict=True)]
        for row in shares
    ]


def worst_error(network, points, truth):
    """Of the network in floating point, against `truth`, which gives a list of outputs."""
    computed = network([[float(x) for x in point] for point in points]).tolist()
    return max(
        abs(number(value) - true)
        for point, row in zip(points, computed, strict=True)
        for value, true in zip(row, truth(*map(number, point)), strict=True)
    )
