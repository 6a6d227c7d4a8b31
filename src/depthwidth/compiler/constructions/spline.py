"""Any curve, from one layer of hinges and up to two squares.

That layer alone gives a broken line, with eps^(−1/2) hinges. Quadratic pieces are a broken line
plus p² − q², where p has slope ±√(f″/2) on the convex pieces and q on the concave ones. The same
layer gives all three lines, with eps^(−1/3) hinges.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from depthwidth.compiler.circuit.circuit import Circuit, Floats
from depthwidth.compiler.constructions.bank import Broken, Part, bank_of
from depthwidth.compiler.constructions.curve import Curve
from depthwidth.compiler.constructions.design import MAX_BANK, Block, Design, Style, least
from depthwidth.compiler.constructions.knots import Fitter
from depthwidth.compiler.constructions.squares import SquareShape, most_square_hinges, square_shape
from depthwidth.core.affine import Form

# The checker's bound may exceed the sampled error by these factors.
_LINEAR_ALLOWANCE, _QUADRATIC_ALLOWANCE = 1.0015, 1.009
_MOST_SQUARE_HINGES = 4000
# Past this, a broken line is never better than quadratic pieces, unless it can sit on kinks.
_FEW_HINGES, _FEW_WITH_KINKS = 16, 64


class Spline:
    def __init__(self, curve: Curve, fitter: Callable[[Curve, int], Fitter] = Fitter) -> None:
        self._curve = curve
        self._linear, self._quadratic = fitter(curve, 1), fitter(curve, 2)
        self._broken_line = cache(self._design_broken_line)
        self._with_squares = cache(self._design_with_squares)

    def design(self, price: float, style: Style) -> Design:
        rate, floor = min(style.levels + 1, 3), 4 * self._curve.noise

        def good_enough(hinges: int) -> bool:
            error = self._within(hinges, style).error
            return error <= floor or price * error <= (hinges + 1) / rate

        return self._within(least(good_enough, 0, MAX_BANK), style)

    def _within(self, hinges: int, style: Style) -> Design:
        if style.levels < 2 or hinges < 3:
            return self._broken_line(hinges)
        curved = self._with_squares(hinges, style.squares, style.levels - 1, style.square_share)
        if hinges > (_FEW_WITH_KINKS if len(self._curve.kinks) else _FEW_HINGES):
            return curved
        return min(self._broken_line(hinges), curved, key=lambda design: design.error)

    def _design_broken_line(self, hinges: int) -> Design:
        error, _, _, steepness, rounding = self._linear.estimates(np.array([hinges + 1.0]))[:, 0]

        def emit(circuit: Circuit, operands: Sequence[Form]) -> tuple[Form, Block]:
            fit = self._linear.fit(hinges + 1)
            return bank_of(fit.edges, Broken.through(fit.edges, fit.values))(circuit, operands)

        return Design(
            key=hinges,
            hinges=hinges,
            levels=min(hinges, 1),
            error=float(error) * _LINEAR_ALLOWANCE,
            gains=(float(steepness),),
            rounding=float(rounding),
            emit=emit,
            measure=lambda: self._linear.fit(hinges + 1).error * _LINEAR_ALLOWANCE,
        )

    def _design_with_squares(self, hinges: int, kind: str, levels: int, share: float) -> Design:
        """The best way to divide the hinges among the bank and the two squares."""
        errors_of = square_errors(kind, levels)
        most = min(hinges - 2, 2 * (len(errors_of) - 1))
        totals = np.arange(min(most, int(share * hinges)), most + 1)
        figures = self._quadratic.estimates((hinges - totals).astype(np.float64))
        halves = totals[:, None] // 2 + np.arange(-4, 5)
        convex = np.hstack([halves, (totals[:, None] * np.linspace(0, 1, 9)).astype(int)])
        convex = np.clip(convex, 0, totals[:, None])
        split = np.minimum([convex, totals[:, None] - convex], len(errors_of) - 1)
        errors = figures[0, :, None] * _QUADRATIC_ALLOWANCE
        errors = errors + (figures[1:3, :, None] ** 2 * errors_of[split]).sum(axis=0)
        row, column = np.unravel_index(errors.argmin(), errors.shape)
        pieces = hinges - int(totals[row])
        shapes = tuple(square_shape(int(count), kind, levels) for count in split[:, row, column])
        depth = max(shape.levels for shape in shapes)

        def measure() -> float:
            error, *widths = self._quadratic.fit(pieces).figures[:3].tolist()
            squares = widths[0] ** 2 * shapes[0].error + widths[1] ** 2 * shapes[1].error
            return float(error * _QUADRATIC_ALLOWANCE + squares)

        return Design(
            key=(pieces, shapes),
            hinges=pieces + sum(shape.hinges for shape in shapes),
            levels=1 + depth,
            error=float(errors[row, column]),
            gains=(float(figures[3, row]),),
            rounding=float(figures[4, row]) + 8 * depth * self._curve.size,
            emit=lambda circuit, operands: self._emit(circuit, operands[0], pieces, shapes),
            measure=measure,
        )

    def _emit(
        self, circuit: Circuit, argument: Form, pieces: int, shapes: Sequence[SquareShape]
    ) -> tuple[Form, Block]:
        fit = self._quadratic.fit(pieces)
        values, parts = fit.values, []
        for sign, line, shape in zip((1.0, -1.0), fit.zigzags, shapes, strict=True):
            if line.slopes.any():
                values = values - sign * line.values**2
                (lo, hi), room = line.span, fit.margin * float(np.ptp(line.values))
                parts.append(Part("square", sign, line, shape.emitter(lo - room, hi + room)))
        return bank_of(fit.edges, Broken.through(fit.edges, values), parts)(circuit, [argument])


@cache
def square_errors(kind: str, levels: int) -> Floats:
    most = min(most_square_hinges(kind, levels), _MOST_SQUARE_HINGES)
    return np.array([square_shape(hinges, kind, levels).error for hinges in range(most + 1)])
