"""Square roots, by making two factors nearly equal: √(u·v) is then nearly their mean.

For √x on [1, 16], start from (x, 1). Below x = 4, go to (x/√2, √2), and above it to (√8, x/√8). The
product is still x, the two maps agree at 4, and the ratio of the factors now spans 4 and not 16. A
layer of m pieces takes the m-th root of that span, and the error falls as its logarithm squared.
"""

import math
from collections.abc import Sequence

import numpy as np

from depthwidth.compiler.circuit.circuit import Bank, Circuit, Floats
from depthwidth.compiler.circuit.homogeneous import Homogeneous
from depthwidth.compiler.constructions.design import MAX_BANK, Block, Design, Style, least
from depthwidth.compiler.constructions.sawtooth import sawtooth_pieces
from depthwidth.compiler.constructions.squares import Span
from depthwidth.core.affine import Form, combine
from depthwidth.core.rigor import rational

# Roots below this, over the price, are raised to it.
_FLOOR_WORTH = 0.2
# Rounding grows as the root of the span that the first layer leaves. This is its logarithm.
_MOST_LEFT = 8.0
_MOST_PIECES = 2.0**32


class Root:
    """√(weight·u·v), for u ≥ 0 and v > 0. A missing v is 1."""

    def __init__(self, weight: float, factors: Sequence[Span]) -> None:
        self._weight, self._operands = weight, len(factors)
        self._u, v = [*factors, (1.0, 1.0)][:2]
        self._v = weight * v[0], weight * v[1]
        self._size = math.sqrt(self._u[1] * self._v[1])

    def design(self, price: float, style: Style) -> Design:
        lowest, highest = self._u[0] / self._v[1], self._u[1] / self._v[0]
        small = min(max(_FLOOR_WORTH / price, 2.0**-52 * self._size), self._size / 4)
        floor = 4.0 ** max(math.floor(math.log2(small / self._v[1])), -500)
        raised, lowest = floor > lowest, max(floor, lowest)
        width, levels = math.log(highest / lowest), max(style.levels, 1 + raised)

        def pieces(hinges: int) -> tuple[int, ...]:
            return _pieces(hinges, levels, style.squares, width, raised)

        def error(hinges: int) -> float:
            return self._size * math.tanh(width / 8 / math.prod(pieces(hinges))) ** 2

        def good_enough(hinges: int) -> bool:
            enough = price * error(hinges) <= max(1.8, hinges / (2 * levels))
            return enough or math.prod(pieces(hinges)) >= _MOST_PIECES

        hinges = least(good_enough, 0, MAX_BANK if style.squares == "sawtooth" else 2 * levels)
        counts = pieces(hinges)
        total = error(hinges) + raised * math.sqrt(floor) * self._v[1]
        # At zero the root is as steep as its own error lets it be.
        along_u = self._v[1] / max(2 * math.sqrt(self._u[0] * self._v[1]), total)
        gains = along_u, self._weight * math.sqrt(self._u[1] / self._v[0]) / 2
        left = math.exp(width / counts[0] / 2) if len(counts) > 1 else 1.0
        return Design(
            key=(counts, raised and floor),
            hinges=sum(counts) - 1 + raised + max(len(counts) - 3 + self._operands, 0),
            levels=len(counts) - (counts == (1,)),
            error=total,
            gains=gains[: self._operands],
            rounding=self._size * (4 * left + sum(count + 8 for count in counts)),
            emit=lambda circuit, operands: self._emit(circuit, operands, counts, lowest, raised),
        )

    def _emit(
        self,
        circuit: Circuit,
        operands: Sequence[Form],
        counts: tuple[int, ...],
        lowest: float,
        raised: bool,
    ) -> tuple[Form, Block]:
        u, v = [*operands, combine([], 1)][:2]
        v, span = combine([(self._weight, v)]), (lowest, self._u[1] / self._v[0])
        largest, levels = (self._v[1], math.inf), []
        for number, count in enumerate(counts, start=1):
            edges = np.geomspace(*span, count + 1)
            lines = _lines(edges, is_last=number == len(counts))
            if raised and number == 1:
                lines = [np.vstack([[line[0] @ [1, lowest], 0], line]) for line in lines]
                edges = np.append(0, edges)
            view = Homogeneous(circuit, v, *largest)
            forms, level = _written(view, view.ratio(u), edges, lines, from_top=number == 1)
            u, v = map(view.product, (forms[0], forms[-1]))
            levels.append(level)
            slant = (span[1] / span[0]) ** (1 / (2 * count))
            span, largest = (1 / slant, slant), (self._size * math.sqrt(slant),) * 2
        return u, {"levels": levels}


def _pieces(hinges: int, levels: int, kind: str, width: float, raised: bool) -> tuple[int, ...]:
    """The pieces of each layer."""
    if kind != "sawtooth":
        return (2,) * max(min((hinges + 1) // 2, levels), 1 + raised)
    first, *rest = sawtooth_pieces(max(hinges, 3 * raised), levels)
    if raised:
        rest = rest or [2]
        # Next to zero, a layer with an odd number of pieces can triple the rounding.
        first += sum(count % 2 for count in rest[:-1])
        rest[:-1] = [count - count % 2 for count in rest[:-1]]
    return max(first, math.ceil(width / _MOST_LEFT) * bool(rest)), *rest


def _lines(edges: Floats, is_last: bool) -> list[Floats]:
    """The intercept and slope on each piece: of both new factors, or at last of their mean."""
    middles = np.sqrt(np.sqrt(edges[:-1]) * np.sqrt(edges[1:]))
    if is_last:
        # The mean is never too small, so shrinking it centres the error.
        scale = 1 / (1 + math.cosh(math.log(edges[1] / edges[0]) / 4))
        return [scale * np.column_stack([middles, 1 / middles])]
    even = np.arange(len(middles)) % 2 == 0
    return [np.column_stack([middles * ~rises, rises / middles]) for rises in (even, ~even)]


def _written(
    view: Circuit, ratio: Form, edges: Floats, lines: list[Floats], from_top: bool
) -> tuple[list[Form], Block]:
    """Forms for the lines. Hinges face away from the largest ratio, or else from the middle."""
    inner = edges[1:-1]
    pivot = len(inner) if from_top else (len(inner) + 1) // 2
    # Two lines need one more hinge, so that the old top need not be carried.
    doubled = len(lines) == 2
    pivot = min(pivot, len(inner) - 1) if doubled else pivot
    knots = np.insert(inner, pivot, inner[pivot]) if doubled else inner
    sides = np.where(np.arange(len(knots)) < pivot + doubled, -1.0, 1.0)
    bank = view.add_bank(Bank(ratio, knots, sides, edges[0], edges[-1]))
    origin, forms = float(edges[pivot + doubled]), []
    level: Block = {"bank": bank, "knots": knots.tolist(), "sides": sides.astype(int).tolist()}
    for name, line in zip(("line", "other"), lines, strict=False):
        slopes = np.insert(line[:, 1], pivot + 1, 0.0) if doubled else line[:, 1]
        value, slope = float(line[pivot] @ [1, origin]), float(slopes[pivot + doubled])
        level[name] = {"value": value, "slope": slope, "weights": np.diff(slopes).tolist()}
        constant = rational(value) - rational(slope) * rational(origin)
        forms.append(combine([(1, view.tap(bank, np.diff(slopes))), (slope, ratio)], constant))
    return forms, {**level, "origin": origin}
