"""An oracle for built networks that shares no code with the package: onnxruntime and mpmath."""

import itertools
from fractions import Fraction

import mpmath as mp
import numpy as np
import onnxruntime

from depthwidth.exchange import to_onnx_bytes

FUNCTIONS = {
    "sin": mp.sin,
    "cos": mp.cos,
    "atan": mp.atan,
    "tanh": mp.tanh,
    "erf": mp.erf,
    "abs": abs,
    "relu": lambda t: max(t, 0),
    "sigmoid": lambda t: 1 / (1 + mp.exp(-t)),
    "softplus": lambda t: mp.log(1 + mp.exp(t)),
    "gelu": lambda t: t * mp.ncdf(t),
}
# Defined for every argument, so that random formulas have no poles.
GUARDED = {
    "exp(({})/4)": lambda t: mp.exp(t / 4),
    "log(1 + ({})^2)": lambda t: mp.log(1 + t * t),
    "1/(2 + ({})^2)": lambda t: 1 / (2 + t * t),
    "sqrt(0.5 + abs({}))": lambda t: mp.sqrt(mp.mpf("0.5") + abs(t)),
    "tan(tanh({}))": lambda t: mp.tan(mp.tanh(t)),
    "({})^2": lambda t: t * t,
    "({})^3": lambda t: t**3,
    "pi*({})": lambda t: mp.pi * t,
    "clip({}, -0.3, 0.5)": lambda t: min(max(t, mp.mpf("-0.3")), mp.mpf("0.5")),
}
BINARY = {
    "({}) + 0.7*({})": lambda a, b: a + mp.mpf("0.7") * b,
    "({}) - ({})": lambda a, b: a - b,
    "({})*({})": lambda a, b: a * b,
    "max({}, {})": max,
    "min({}, {})": min,
}


def random_formula(rng, names, depth):
    """Its text, and the same function of a list of mpmath numbers."""
    if depth == 0:
        at = rng.randrange(len(names))
        return names[at], lambda point: point[at]
    text, inner = random_formula(rng, names, depth - 1)
    if rng.random() < 0.5:
        pattern, rule = rng.choice(list(BINARY.items()))
        other_text, other = random_formula(rng, names, rng.randrange(depth))
        return pattern.format(text, other_text), lambda point: rule(inner(point), other(point))
    unary = {**{f"{name}({{}})": rule for name, rule in FUNCTIONS.items()}, **GUARDED}
    pattern, rule = rng.choice(list(unary.items()))
    return pattern.format(text), lambda point: rule(inner(point))


def hard_points(network, sides, count=150):
    """Corners, dyadic points, the first layer's knots and the middles between them, and others."""
    rng = np.random.default_rng(0)
    lo, hi = np.array(sides, dtype=float).T
    points = [np.array(list(itertools.product(*sides)), dtype=float)]
    points.append(lo + (hi - lo) * rng.integers(0, 65, (count, len(lo))) / 64)
    points.append(rng.uniform(lo, hi, (count, len(lo))))
    first = network.layers[0]
    weights, bias = first.weights.astype(float), first.bias.astype(float)
    for row in rng.permutation(np.flatnonzero(weights.any(axis=1)))[:count]:
        start = rng.uniform(lo, hi)
        step = (weights[row] @ start + bias[row]) / (weights[row] @ weights[row])
        points.append([start - step * weights[row]])
    points = np.concatenate(points)
    if len(lo) == 1:
        line = np.unique(points)
        points = np.concatenate([line, (line[1:] + line[:-1]) / 2])[:, None]
    points = points.astype(network.dtype)
    return points[((points >= lo) & (points <= hi)).all(axis=1)]


def run_saved(network, points):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(to_onnx_bytes(network), options)
    return session.run(None, {session.get_inputs()[0].name: points})[0]


def worst_error(network, function, sides, output=0):
    points = hard_points(network, sides)
    computed = run_saved(network, points)[:, output]
    with mp.workdps(50):
        return max(
            abs(mp.mpf(float(value)) - function([mp.mpf(float(x)) for x in point]))
            for point, value in zip(points, computed, strict=True)
        )


def run_exactly(network, point):
    """The outputs in rational arithmetic."""
    values = [Fraction(x) for x in point]
    for number, layer in enumerate(network.layers, start=1):
        values = [
            Fraction(bias) + sum(Fraction(w) * v for w, v in zip(row, values, strict=True) if w)
            for row, bias in zip(layer.weights.tolist(), layer.bias.tolist(), strict=True)
        ]
        if number < network.depth:
            values = [max(value, 0) for value in values]
    return values
