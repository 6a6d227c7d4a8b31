"""Piecewise-linear operations, which need no approximation."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from depthwidth.compiler.circuit.circuit import Bank, Circuit
from depthwidth.compiler.constructions.bank import Broken, bank_of
from depthwidth.compiler.constructions.design import Block, Design, Style
from depthwidth.compiler.constructions.squares import Span
from depthwidth.core.affine import Form, combine
from depthwidth.target.formula.univariate import Vertices


class ExactLine:
    """A piecewise-linear function of one argument, however deeply its kinks were nested."""

    def __init__(self, graph: Vertices) -> None:
        edges, values = np.array([[float(x), float(y)] for x, y in graph]).T
        slopes = [
            float((y1 - y0) / (x1 - x0)) if x1 > x0 else 0.0
            for (x0, y0), (x1, y1) in pairwise(graph)
        ]
        line, hinges = Broken(values, np.array(slopes)), len(graph) - 2
        if not hinges:
            # A straight line is pinned at zero, where its value is likeliest to be a float.
            (x0, y0), (x1, y1) = graph
            pinned = float(y0 - x0 * (y1 - y0) / (x1 - x0)) if x1 > x0 else float(y0)
            edges, line = np.zeros(2), Broken(np.full(2, pinned), line.slopes)
        steepest = float(np.abs(slopes).max())
        self._design = Design(
            key=None,
            hinges=hinges,
            levels=min(hinges, 1),
            error=0.0,
            gains=(steepest,),
            rounding=4 * steepest * float(np.abs(edges).max()),
            emit=lambda circuit, operands: bank_of(edges, line)(circuit, operands),
        )

    def design(self, price: float, style: Style) -> Design:
        return self._design


class Larger:
    """max(a, b) = a + relu(b − a)."""

    def __init__(self, left: Span, right: Span) -> None:
        self._gap = right[0] - left[1], right[1] - left[0]
        size = max(map(abs, (*left, *right)))
        self._design = Design(None, 1, 1, 0.0, (1.0, 1.0), 4 * size, self._emit)

    def design(self, price: float, style: Style) -> Design:
        return self._design

    def _emit(self, circuit: Circuit, operands: Sequence[Form]) -> tuple[Form, Block]:
        left, right = operands
        gap = combine([(1, right), (-1, left)])
        bank = circuit.add_bank(Bank(gap, np.zeros(1), np.ones(1), *self._gap))
        return combine([(1, left), (1, circuit.tap(bank, np.ones(1)))]), {"bank": bank}
