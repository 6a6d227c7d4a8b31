"""Piecewise-linear operations, which need no approximation."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from depthwidth.compiler.circuit.circuit import Bank, Circuit
from depthwidth.compiler.constructions.bank import Broken, bank_of
from depthwidth.compiler.constructions.design import Block, Design, Style
from depthwidth.compiler.constructions.squares import Span
from depthwidth.core.affine import Form, combine
from depthwidth.core.rigor import Rational
from depthwidth.target.formula.univariate import Vertices


class Exact:
    """A construction that has one size, at any price."""

    def __init__(self, design: Design) -> None:
        self._design = design

    def design(self, price: float, style: Style) -> Design:
        return self._design


class Sum(Exact):
    """constant + Σ weight·operand, which takes no neuron."""

    def __init__(self, weights: Sequence[Rational], constant: Rational, error: float = 0.0) -> None:
        def emit(circuit: Circuit, operands: Sequence[Form]) -> tuple[Form, Block]:
            return combine(zip(weights, operands, strict=True), constant), {}

        self.weights, self.constant = weights, constant
        gains = tuple(abs(float(weight)) for weight in weights)
        super().__init__(Design(None, 0, 0, error, gains, 0.0, emit))


class ExactLine(Exact):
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
        rounding = 4 * steepest * float(np.abs(edges).max())

        def emit(circuit: Circuit, operands: Sequence[Form]) -> tuple[Form, Block]:
            return bank_of(edges, line)(circuit, operands)

        super().__init__(Design(None, hinges, min(hinges, 1), 0.0, (steepest,), rounding, emit))


class Larger(Exact):
    """max(a, b) = a + relu(b − a)."""

    def __init__(self, left: Span, right: Span) -> None:
        self._gap = right[0] - left[1], right[1] - left[0]
        size = max(map(abs, (*left, *right)))
        super().__init__(Design(None, 1, 1, 0.0, (1.0, 1.0), 4 * size, self._emit))

    def _emit(self, circuit: Circuit, operands: Sequence[Form]) -> tuple[Form, Block]:
        left, right = operands
        gap = combine([(1, right), (-1, left)])
        bank = circuit.add_bank(Bank(gap, np.zeros(1), np.ones(1), *self._gap))
        return combine([(1, left), (1, circuit.tap(bank, np.ones(1)))]), {"bank": bank}
