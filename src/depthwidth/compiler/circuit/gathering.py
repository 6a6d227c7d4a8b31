"""Splits long sums across layers, so that they round less.

In any order of summation, each of a neuron's additions may round by a share of its whole sum.
Adding 36 equal terms costs 35 such shares. Six neurons that add six terms each, and one that adds
those, cost 10. Terms of one sign need no bias to pass a ReLU, and a copy does not round at all.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from depthwidth.network import FloatArray, Layer
from depthwidth.network.sparse import Entries

_Sum = tuple[tuple[int, float], ...]
"""Neurons of the layer before, each with a positive weight."""

# A layer is added only where it leaves at most this share of the rounding.
_WORTHWHILE = 0.9


def gathered(
    layers: tuple[Layer, ...], sizes: Sequence[FloatArray], proof: dict[str, Any]
) -> tuple[tuple[Layer, ...], dict[str, Any]]:
    """The same function with layers of partial sums added, and the proof renumbered to match.

    `sizes` bounds the neurons of each hidden layer.
    """
    inputs, new_layers = layers[0].shape[1], [layers[0]]
    limits: list[float | None] = []
    moved: list[int] = []
    for layer, read in zip(layers[1:], sizes, strict=True):
        limits += proof["limits"][len(moved) : len(moved) + len(read)]
        moved += range(inputs + len(limits) - len(read), inputs + len(limits))
        *added, last = _split(layer, read)
        limits += [None] * sum(len(one.bias) for one in added)
        new_layers += [*added, last]
    banks = [[moved[neuron - inputs] for neuron in bank] for bank in proof["banks"]]
    return tuple(new_layers), {**proof, "banks": banks, "limits": limits}


def _split(layer: Layer, sizes: FloatArray) -> list[Layer]:
    """The layer itself, or one of partial sums and one that finishes them."""
    entries = layer.entries
    starts = np.searchsorted(entries.rows, np.arange(len(layer.bias) + 1))
    partials: dict[_Sum, int] = {}
    rows: list[dict[int, float]] = []
    before = after = 0.0
    for span in map(slice, starts, starts[1:]):
        columns, weights = entries.columns[span], entries.values[span]
        terms = weights * sizes[columns]
        whole = max(terms[terms > 0].sum(), -terms[terms < 0].sum())
        rows.append({})
        for group in _groups(terms, whole):
            if len(group) == 1:
                part: _Sum = ((int(columns[group[0]]), 1.0),)
                weight = float(weights[group[0]])
            else:
                part = (
                    *sorted(
                        zip(columns[group].tolist(), np.abs(weights[group]).tolist(), strict=True)
                    ),
                )
                weight = float(np.sign(weights[group[0]]))
            rows[-1][partials.setdefault(part, len(partials))] = weight
            after += whole + (len(group) - 1) * abs(terms[group].sum())
        before += whole * len(terms)
    if not after < _WORTHWHILE * before:
        return [layer]
    first = _layer(
        [*map(dict, partials)], layer.shape[1], np.zeros(len(partials), layer.bias.dtype)
    )
    return [first, _layer(rows, len(partials), layer.bias)]


def _groups(terms: FloatArray, whole: float) -> Iterator[list[int]]:
    """Terms of one sign, smallest first. A group ends where a new one would round less."""
    order = np.argsort(np.abs(terms), kind="stable")
    for side in (order[np.signbit(terms[order])], order[~np.signbit(terms[order])]):
        group: list[int] = []
        total = 0.0
        for at in side.tolist():
            total += abs(terms[at])
            if group and len(group) * total > whole:
                yield group
                group, total = [], abs(terms[at])
            group.append(at)
        if group:
            yield group


def _layer(rows: list[dict[int, float]], columns: int, bias: FloatArray) -> Layer:
    triples = [(at, *entry) for at, row in enumerate(rows) for entry in sorted(row.items())]
    places = np.array([triple[:2] for triple in triples], np.intp)
    values = np.array([triple[2] for triple in triples], bias.dtype)
    return Layer(Entries((len(rows), columns), places[:, 0], places[:, 1], values), bias)
