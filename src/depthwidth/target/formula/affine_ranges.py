"""Ranges of all the nodes of a deep formula at once, by affine arithmetic on a grid of cells.

Intervals forget that a controller's output opposes the state that it was computed from, so through
a closed loop they grow several times wider at each step. An affine form keeps that link.
docs/proofs/models.md has the proof.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from depthwidth.core.rigor import Interval, Rational, float_down, float_up, rational
from depthwidth.target.box import Box
from depthwidth.target.formula.enclosure import Undefined, enclose, enclose_all
from depthwidth.target.formula.graph import Call, Formula, Input, Linear, operands
from depthwidth.target.formula.slopes import gradient_from
from depthwidth.target.functions import RELU

# The cells are as many as each of these allows: floats multiplied, floats held, exact enclosures.
_MOST_PRODUCTS, _MOST_FLOATS, _MOST_ENCLOSURES, _MOST_CELLS = 10**8, 12 * 10**6, 2000, 256
# Far above what underflow can lose, even in a weight that is then multiplied by a large value.
_TINY = 1e-290
_GRID_BITS = 8

_Floats = NDArray[np.float64]


@dataclass(frozen=True)
class _Form:
    """On each cell, the node is centre + Σ weight·symbol ± slack, and lies in [lo, hi].

    Every symbol lies in [−1, 1]. `rows` holds a cell's centre, and then its weights.
    """

    rows: _Floats
    slack: _Floats
    size: _Floats
    """The sum of the sizes of a row's entries and of its slack, up to rounding."""
    lo: _Floats
    hi: _Floats


def affine_ranges(formula: Formula, box: Box) -> dict[int, Interval]:
    """Proven ranges of the nodes. One that may be undefined or overflow is left out."""
    curved = [node for node in formula.nodes if not isinstance(node, Linear)]
    exact = sum(not isinstance(node, Input) and not _is_relu(node) for node in curved)
    most_cells = min(
        _MOST_PRODUCTS // (len(curved) * (1 + sum(len(operands(one)) for one in formula.nodes))),
        _MOST_FLOATS // (len(curved) * len(formula.nodes)),
        _MOST_ENCLOSURES // max(exact, 1),
        _MOST_CELLS,
    )
    if not most_cells:
        return {}
    forms: dict[int, _Form] = {}
    with np.errstate(all="ignore"):
        walk = _Walk(formula, forms, most_cells.bit_length() - 1, box)
        for position, node in enumerate(formula.nodes):
            if all(operand in forms for operand in operands(node)):
                try:
                    forms[position] = walk.form(position)
                except (Undefined, OverflowError):
                    continue
    return {position: _coarse(one.lo.min(), one.hi.max()) for position, one in forms.items()}


def _is_relu(node: object) -> bool:
    return isinstance(node, Call) and node.function == RELU.name


def _coarse(lo: float, hi: float) -> Interval:
    """Rounded outward to a few bits, so that the order of NumPy's sums hardly ever shows."""
    step = Rational(2) ** (math.frexp(hi / 2 - lo / 2)[1] - _GRID_BITS)
    return Interval((rational(lo) / step).floor() * step, (rational(hi) / step).ceil() * step)


class _Walk:
    def __init__(self, formula: Formula, forms: dict[int, _Form], halvings: int, box: Box) -> None:
        self._formula, self._forms, self._box = formula, forms, box
        self._halvings, self._cells, self._symbols = halvings, 1 << halvings, 0

    def form(self, position: int) -> _Form:
        node = self._formula.nodes[position]
        if isinstance(node, Input):
            lo, hi = self._sides(node.index)
            return self._sum([], lo, hi, lo, hi)
        if isinstance(node, Linear):
            return self._linear(node)
        if not _is_relu(node):
            return self._curved(position)
        inner = self._forms[operands(node)[0]]
        below, above = np.maximum(-inner.lo, 0), np.maximum(inner.hi, 0)
        slope = np.where(above > 0, np.minimum(above / (above + below), 1), 0)
        # For any slope in [0, 1], relu(t) − slope·t = max(−slope·t, (1 − slope)·t).
        gap = np.maximum(slope * below, (1 - slope) * above) * (1 + 2.0**-50) + _TINY
        return self._sum([(slope, inner)], 0 * gap, gap, np.maximum(inner.lo, 0), above)

    def _sides(self, index: int) -> tuple[_Floats, _Floats]:
        """The inputs take turns to be halved. Each owns a run of the bits of a cell's number."""
        each, extra = divmod(self._halvings, self._box.dimension)
        parts = 1 << (each + (index < extra))
        part = (np.arange(self._cells) >> (each * index + min(index, extra))) % parts
        lo, hi = map(rational, self._box.outer[index])
        edges = [lo + (hi - lo) * at / parts for at in range(parts + 1)]
        return np.array([*map(float_down, edges)])[part], np.array([*map(float_up, edges)])[
            part + 1
        ]

    def _linear(self, node: Linear) -> _Form:
        parts = [(float(weight), self._forms[term]) for term, weight in node.terms]
        constant = np.full(self._cells, float(node.constant))
        lo, hi, size = constant.copy(), constant.copy(), np.abs(constant)
        for weight, form in parts:
            lo += weight * (form.lo if weight > 0 else form.hi)
            hi += weight * (form.hi if weight > 0 else form.lo)
            size += (abs(weight) + _TINY) * np.maximum(-form.lo, form.hi)
        margin = _rounding(size, len(parts))
        return self._sum(parts, constant, None, lo - margin, hi + margin)

    def _curved(self, position: int) -> _Form:
        """By the mean value form, in exact arithmetic: f(t) − f(m) lies in slopes·(t − m)."""
        used = {at: self._forms[at] for at in operands(self._formula.nodes[position])}
        slopes, ends = np.zeros((len(used), self._cells)), np.zeros((4, self._cells))
        for cell in range(self._cells):
            given = {
                at: Interval(rational(form.lo[cell]), rational(form.hi[cell]))
                for at, form in used.items()
            }
            known = enclose_all(self._formula, position, given)
            rest = values = known[position]
            if found := gradient_from(self._formula, position, given, known):
                middle = {at: Interval.point(side.middle) for at, side in given.items()}
                chosen = [float_down(found[at].middle) for at in used]
                offset = enclose(self._formula, position, middle)
                for at, slope in zip(used, map(rational, chosen), strict=True):
                    spread = found[at].shifted(-slope).magnitude * given[at].radius
                    offset = offset.shifted(-slope * given[at].middle).widened(spread)
                if offset.radius < values.radius:
                    rest, slopes[:, cell] = offset, chosen
            ends[::2, cell] = float_down(rest.lo), float_down(values.lo)
            ends[1::2, cell] = float_up(rest.hi), float_up(values.hi)
        return self._sum(list(zip(slopes, used.values(), strict=True)), *ends)

    def _sum(
        self,
        parts: Sequence[tuple[float | _Floats, _Form]],
        least: _Floats,
        greatest: _Floats | None,
        lo: _Floats,
        hi: _Floats,
    ) -> _Form:
        """Σ weight·form + something from `least` to `greatest`, known to lie in [lo, hi].

        That something gets a new symbol, which takes up the slack too, unless it is just `least`.
        """
        self._symbols += greatest is not None
        rows, slack = np.zeros((self._cells, 1 + self._symbols)), np.zeros(self._cells)
        size = np.abs(least) + np.abs(least if greatest is None else greatest)
        for weight, form in parts:
            rows[:, : form.rows.shape[1]] += np.reshape(weight, (-1, 1)) * form.rows
            slack += np.abs(weight) * form.slack
            size += (np.abs(weight) + _TINY) * form.size
        slack += _rounding(size, len(parts))
        if greatest is None:
            rows[:, 0] += least
        else:
            rows[:, 0] += least / 2 + greatest / 2
            rows[:, -1], slack = greatest / 2 - least / 2 + slack, 0 * slack
        radius = np.abs(rows[:, 1:]).sum(axis=1) + slack
        size = np.abs(rows[:, 0]) + radius
        radius += _rounding(size, self._symbols)
        lo, hi = np.maximum(lo, rows[:, 0] - radius), np.minimum(hi, rows[:, 0] + radius)
        if not np.isfinite([lo, hi, size]).all():
            raise OverflowError
        return _Form(rows, slack, size, lo, hi)


def _rounding(size: _Floats, terms: int) -> _Floats:
    """Several times the rounding of a weighted sum of this many terms and this total size."""
    return (terms + 8) * 2.0**-50 * size + _TINY
