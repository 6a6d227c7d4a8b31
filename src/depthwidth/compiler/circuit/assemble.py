"""Turns a layout into matrices. A carry gets a bias, its lift, that keeps its ReLU switched on."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from depthwidth.compiler.circuit.carries import Combination
from depthwidth.compiler.circuit.circuit import Bank, Circuit, Floats
from depthwidth.compiler.circuit.schedule import Layout
from depthwidth.core.affine import Form
from depthwidth.core.rigor import Rational, rational
from depthwidth.network import Layer
from depthwidth.network.sparse import Entries, FloatArray, Indices

# Room for the errors of earlier blocks, as a share of the width of a bank's range.
_LIMIT_PADDING = 1 / 32
_LIFT_BITS = 8
_ONE = np.ones(1)


@dataclass(frozen=True)
class Assembly:
    layers: tuple[Layer, ...]
    banks: list[list[int]]
    """The neurons of each bank, numbered after the inputs."""
    limits: list[float | None]
    """For each hidden neuron: how large a hinge may get, or None for a carry."""


@dataclass
class _Offer:
    """The values of one layer, as the next can read them."""

    lo: Floats
    hi: Floats
    columns: dict[int, tuple[slice, Floats]]
    lifts: dict[int, Rational]

    def write(self, row: Combination, constant: Rational) -> tuple[Floats, Rational]:
        """The weights and bias that compute constant + row."""
        weights = np.zeros(len(self.lo))
        for column, weight in row.items():
            span, shares = self.columns[column]
            weights[span] += float(weight) * shares
            if column in self.lifts:
                constant -= weight * self.lifts[column]
        return weights, constant


class _Rows:
    """Collects the nonzero weights of a layer, from its first neuron to its last."""

    def __init__(self, columns: int, dtype: str) -> None:
        self._columns, self._dtype, self._count = columns, dtype, 0
        self._parts: list[tuple[Indices, Indices, FloatArray]] = []

    def add(self, row: Floats, sides: Floats = _ONE) -> tuple[Indices, FloatArray]:
        """One neuron for each side, with the weights side·row. Returns the row as it is stored."""
        stored = row.astype(self._dtype, copy=False)
        used = np.flatnonzero(stored != 0)
        neurons = np.arange(self._count, self._count + len(sides))
        values = np.outer(sides.astype(self._dtype), stored[used]).ravel()
        self._parts.append((neurons.repeat(len(used)), np.tile(used, len(sides)), values))
        self._count += len(sides)
        return used, stored[used]

    def layer(self, bias: FloatArray) -> Layer:
        rows, columns, values = map(np.concatenate, zip(*self._parts, strict=True))
        if not (np.isfinite(values).all() and np.isfinite(bias).all()):
            raise OverflowError
        # Adding zero clears the negative zeros.
        return Layer(Entries((self._count, self._columns), rows, columns, values), bias + 0)


def assemble(circuit: Circuit, layout: Layout, dtype: str, raised: Mapping[int, float]) -> Assembly:
    """The layers. `raised` gives limits for hinges that get larger than their range suggests.

    Raises OverflowError if a weight does not fit the type.
    """
    lo, hi = np.array(circuit.input_ranges).T
    offer = _Offer(lo, hi, {at: (slice(at, at + 1), _ONE) for at in range(len(lo))}, {})
    taps_of: dict[int, list[int]] = {}
    for symbol, tap in circuit.taps.items():
        taps_of.setdefault(tap.bank, []).append(symbol)
    layers: list[Layer] = []
    banks: list[list[int]] = [[] for _ in circuit.banks]
    limits: list[float | None] = []
    for stage in layout.stages:
        weights = _Rows(len(offer.lo), dtype)
        bias = np.zeros(stage.width, dtype=dtype)
        following = _Offer(np.zeros(stage.width), np.zeros(stage.width), {}, {})
        at = 0
        for placement in stage.placements:
            bank, chosen = circuit.banks[placement.bank], slice(placement.start, placement.stop)
            span = slice(at, at + placement.stop - placement.start)
            row, constant = offer.write(placement.row, bank.argument.constant)
            weights.add(row, bank.sides[chosen])
            bias[span] = bank.sides[chosen] * (float(constant) - bank.knots[chosen])
            first = len(circuit.input_ranges) + len(limits)
            neurons = range(first, first + span.stop - span.start)
            padded = _padded_reaches(bank, dtype, in_first_layer=not layers)[chosen]
            following.hi[span] = np.maximum(padded, [raised.get(neuron, 0) for neuron in neurons])
            banks[placement.bank] += neurons
            limits += following.hi[span].tolist()
            for symbol in taps_of.get(placement.bank, ()):
                following.columns[symbol] = span, circuit.taps[symbol].weights[chosen]
            at = span.stop
        for number, carried in enumerate(stage.carries):
            row, constant = offer.write(carried, Rational(0))
            bias[at], following.lo[at], following.hi[at] = _lift(*weights.add(row), offer, dtype)
            following.columns[~number] = slice(at, at + 1), _ONE
            following.lifts[~number] = rational(float(bias[at])) - constant
            limits.append(None)
            at += 1
        layers.append(weights.layer(bias))
        offer = following
    constants = (form.constant for form in circuit.outputs)
    rows = list(map(offer.write, layout.outputs, constants))
    weights = _Rows(len(offer.lo), dtype)
    for row, _ in rows:
        weights.add(row)
    bias = np.array([float(constant) for _, constant in rows], dtype=dtype)
    return Assembly((*layers, weights.layer(bias)), banks, limits)


def _padded_reaches(bank: Bank, dtype: str, in_first_layer: bool) -> Floats:
    """A limit for each hinge: its largest value, plus room for the error of its argument."""
    if not (in_first_layer and any(bank.argument == Form.of(at) for at in bank.argument.terms)):
        return bank.reaches + _LIMIT_PADDING * (bank.hi - bank.lo)
    kind = np.finfo(dtype)
    sizes = np.abs(np.where(bank.sides > 0, bank.hi, bank.lo)) + np.abs(bank.knots)
    rounding = 4 * float(kind.eps) * sizes + 16 * float(kind.tiny)
    padded: Floats = bank.reaches * (1 + _LIMIT_PADDING) + rounding
    return padded


def _lift(used: Indices, row: FloatArray, offer: _Offer, dtype: str) -> tuple[float, float, float]:
    """A bias that keeps the sum positive by interval arithmetic, and the range that results.

    The bias has few bits, so that taking it away again later is exact.
    """
    weights, kind = row.astype(np.float64), np.finfo(dtype)
    ends = weights * offer.lo[used], weights * offer.hi[used]
    lo, hi = float(np.minimum(*ends).sum()), float(np.maximum(*ends).sum())
    magnitude = float(np.maximum(np.abs(ends[0]), np.abs(ends[1])).sum())
    terms = len(used) + 16
    margin = (2 * terms * float(kind.eps) + terms * 2.0**-48) * magnitude
    margin += 8 * float(kind.tiny) * (terms + float(np.abs(weights).sum() + offer.hi[used].sum()))
    if not math.isfinite(hi - lo + margin):
        raise OverflowError
    if 2 * margin <= lo <= (hi - lo) / 8:
        return 0.0, lo - margin, hi + margin
    step = max(
        2.0 ** (math.frexp(hi - lo + margin)[1] - _LIFT_BITS),
        2.0 ** math.frexp(2 * (abs(lo) + margin) * float(kind.eps))[1],
    )
    bias = math.ceil((2 * margin - lo) / step) * step
    return bias, lo + bias - margin, hi + bias + margin
