"""Networks with known regions, and slow oracles in Fractions that share no product code."""

from fractions import Fraction
from itertools import pairwise

import numpy as np

from depthwidth.network import Layer, Network


def network_of(*layers, dtype="float64", **keywords):
    return Network(
        tuple(Layer(np.array(w, dtype=dtype), np.array(b, dtype=dtype)) for w, b in layers),
        **keywords,
    )


def random_network(sizes, seed=0, dtype="float64"):
    rng = np.random.default_rng(seed)
    return network_of(
        *[
            (rng.normal(size=(m, n)) * (2 / n) ** 0.5, rng.normal(size=m) * 0.3)
            for n, m in pairwise(sizes)
        ],
        dtype=dtype,
    )


def _chain(entry, levels):
    """Hidden layers for the interpolant of t² at 2^levels pieces, and the row that reads it."""
    tooth, total = np.array(entry, dtype=float), np.array(entry, dtype=float)
    layers = []
    for level in range(1, levels + 1):
        layers.append((np.array([tooth, tooth, total]), np.array([0, -0.5, 0])))
        tooth = np.array([2.0, -4, 0])
        total = np.array([0, 0, 1]) - tooth / 4**level
    return layers, total


def sawtooth_square(levels, shift=0.0):
    """Above x² on [0, 1] by at most 4^-(levels + 1), before `shift` is added."""
    layers, total = _chain([1], levels)
    return network_of(*layers, ([total], [shift]))


def sawtooth_product(levels):
    """x·y on [−1, 1]², as the difference of the squares of |x + y|/2 and |x − y|/2."""
    layers, total = _chain([0.5, 0.5], levels)
    return network_of(
        ([[1, 1], [-1, -1], [1, -1], [-1, 1]], [0, 0, 0, 0]),
        *[(np.kron(np.eye(2), w), np.tile(b, 2)) for w, b in layers],
        ([np.concatenate([total, -total])], [0]),
    )


def exact_outputs(network, point):
    values = [Fraction(x) for x in point]
    for number, layer in enumerate(network.layers):
        values = [max(v, 0) for v in values] if number else values
        values = [
            sum((Fraction(w) * v for w, v in zip(row, values, strict=True) if w), Fraction(bias))
            for row, bias in zip(layer.weights.tolist(), layer.bias.tolist(), strict=True)
        ]
    return values


def _clip(corners, heights):
    """The part of an interval or polygon where an affine function is not negative."""
    kept = []
    for k, (p, a) in enumerate(zip(corners, heights, strict=True)):
        q, b = corners[(k + 1) % len(corners)], heights[(k + 1) % len(corners)]
        if a >= 0:
            kept.append(p)
        if a * b < 0:
            kept.append(tuple(x + (y - x) * a / (a - b) for x, y in zip(p, q, strict=True)))
    return list(dict.fromkeys(kept))


def oracle_regions(network, where):
    """Each region's corners, by cutting with one neuron at a time and evaluating afresh."""
    if where.dimension == 1:
        cells = [[(end,) for end in where.ranges[0]]]
    else:
        (left, right), (bottom, top) = where.ranges
        cells = [[(left, bottom), (right, bottom), (right, top), (left, top)]]
    for depth in range(1, network.depth):
        head, known = Network(network.layers[:depth]), {}
        for neuron in range(head.outputs):
            cut = []
            for corners in cells:
                for corner in corners:
                    if corner not in known:
                        known[corner] = exact_outputs(head, where.point(corner))
                heights = [known[corner][neuron] for corner in corners]
                if min(heights) < 0 < max(heights):
                    cut += [_clip(corners, heights), _clip(corners, [-h for h in heights])]
                else:
                    cut.append(corners)
            cells = cut
    return cells


def oracle_pieces(network, where):
    knots = sorted({corner for cell in oracle_regions(network, where) for corner in cell})
    values = [exact_outputs(network, where.point(knot)) for knot in knots]
    slopes = [
        [(b - a) / (t[0] - s[0]) for a, b in zip(before, after, strict=True)]
        for (s, before), (t, after) in pairwise(zip(knots, values, strict=True))
    ]
    return 1 + sum(a != b for a, b in pairwise(slopes))


def mirrored(network, leak):
    """The network with leaky ReLU, written as relu(z) − leak·relu(−z)."""
    layers = []
    for index, layer in enumerate(network.layers):
        signs = [1] if index == network.depth - 1 else [1, -1]
        weights = np.kron([[1, -leak]], layer.weights) if index else layer.weights
        layers.append((np.kron(np.c_[signs], weights), np.kron(signs, layer.bias)))
    return network_of(*layers, dtype=network.dtype)


def with_spike(place, height, width):
    """Σx plus a spike on the L1 ball of this radius. With dyadic arguments its height is exact."""
    eye, ones = np.eye(len(place)), np.ones(len(place))
    return network_of(
        (np.vstack([eye, -eye, ones]), [*-np.array(place), *place, len(place)]),
        ([[*-ones / width, *-ones / width, 0], [*0 * ones, *0 * ones, 1]], [1, 0]),
        ([[height, 1]], [-len(place)]),
    )
