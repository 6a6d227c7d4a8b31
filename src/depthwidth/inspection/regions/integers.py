"""A network rescaled to integer weights, so that it can be evaluated with no rounding.

A *form* is an affine function of the slice's coordinates, stored as its slopes and then its
constant. An array of forms has the shape (cells, coordinates + 1, neurons).
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthwidth.core import rigor
from depthwidth.core.errors import InputError
from depthwidth.network import FloatArray, Layer, Network

Integers = NDArray[np.object_]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

MAX_WEIGHTS = 20_000_000
# Up to this many weights a neuron, a loop over them beats converting to flint's matrices.
_SPARSE_WEIGHTS = 4


class IntegerLayer:
    """A layer whose neuron i is scaled by 2^shifts[i], the least power that clears its fractions.

    ReLU commutes with a positive scale, so the next layer only has to divide it out again.
    """

    def __init__(self, layer: Layer, incoming_shifts: Indices) -> None:
        rows, columns = np.nonzero(layer.weights)
        odd, exponents = _odd_and_exponent(layer.weights[rows, columns])
        exponents -= incoming_shifts[columns]
        bias, bias_exponents = _odd_and_exponent(layer.bias)
        self.shifts: Indices = np.maximum(-bias_exponents, 0)
        np.maximum.at(self.shifts, rows, -exponents)
        self.bias: Integers = bias << (bias_exponents + self.shifts).astype(object)
        self._nonzero = odd << (exponents + self.shifts[rows]).astype(object)
        self._columns = columns
        self._fed_rows, self._row_starts = np.unique(rows, return_index=True)
        self.outgoing: Integers = np.zeros(layer.weights.shape[::-1], dtype=object)
        """Row j holds the weights that input j feeds."""
        self.outgoing[columns, rows] = self._nonzero

    @cached_property
    def scales(self) -> Integers:
        scales: Integers = 1 << self.shifts.astype(object)
        return scales

    @cached_property
    def _matrix(self) -> Any:
        return rigor.IntegerMatrix(self.outgoing.tolist())

    def apply(self, forms: Integers, unit: int) -> Integers:
        """The forms of this layer's neurons from those of its inputs; `unit` stands for 1."""
        inputs, neurons = self.outgoing.shape
        flat = forms.reshape(forms.shape[0] * forms.shape[1], inputs)
        result = np.zeros((len(flat), neurons), dtype=object)
        if len(flat) > 3 and len(self._nonzero) > _SPARSE_WEIGHTS * (inputs + neurons):
            product = rigor.IntegerMatrix(flat.tolist()) * self._matrix
            result.ravel()[:] = np.fromiter(map(int, product.entries()), object, result.size)
        elif len(self._nonzero):
            terms = flat[:, self._columns] * self._nonzero
            result[:, self._fed_rows] = np.add.reduceat(terms, self._row_starts, axis=1)
        result = result.reshape(*forms.shape[:2], neurons)
        result[:, -1] += self.bias * unit
        return result


class IntegerNetwork:
    """The same ReLU network in real arithmetic."""

    def __init__(self, network: Network) -> None:
        if sum(np.count_nonzero(layer.weights) for layer in network.layers) > MAX_WEIGHTS:
            raise InputError(
                f"The network has more than {MAX_WEIGHTS:,} nonzero weights, which is the limit "
                "for exact arithmetic. Inspect a smaller network."
            )
        self.layers: list[IntegerLayer] = []
        shifts = np.zeros(network.inputs, dtype=np.intp)
        for layer in network.layers:
            self.layers.append(IntegerLayer(layer, shifts))
            shifts = self.layers[-1].shifts

    def __call__(self, point: Sequence[Fraction]) -> list[Fraction]:
        """The exact outputs at one point."""
        values, unit = over_one_denominator([point])
        values = values[None]
        for layer in self.layers[:-1]:
            values = np.maximum(layer.apply(values, unit), 0)
        last = self.layers[-1]
        return list(map(Fraction, last.apply(values, unit)[0, 0], last.scales * unit))


def over_one_denominator(rows: Sequence[Sequence[Fraction]]) -> tuple[Integers, int]:
    unit = math.lcm(*(value.denominator for row in rows for value in row))
    return np.array([[int(value * unit) for value in row] for row in rows], dtype=object), unit


def nearest_floats(numerators: Integers, denominators: Integers) -> FloatArray:
    """Quotients rounded correctly, as Python divides integers. So their order is never reversed."""
    try:
        return np.true_divide(numerators, denominators).astype(np.float64)
    except OverflowError as error:
        raise InputError(
            "The network's values or slopes pass the range of float64. "
            "Use a smaller box, or rescale its weights."
        ) from error


def _odd_and_exponent(values: FloatArray) -> tuple[Integers, Indices]:
    """Each float as an odd integer, or zero, times a power of two."""
    fractions, exponents = np.frexp(values.astype(np.float64))
    whole = np.ldexp(fractions, 53).astype(np.int64)
    zeros = np.maximum(np.frexp(whole & -whole)[1] - 1, 0)
    powers = np.where(whole == 0, 0, exponents + zeros - 53)
    return (whole >> zeros).astype(object), powers.astype(np.intp)
