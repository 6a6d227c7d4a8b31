"""A last broken line whose hinges all face away from its smallest value.

Near that value most hinges are off, and add no rounding. It takes more neurons than quadratic
pieces, but keeps a relative error over any number of decades, and in float32.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from depthwidth.compiler.circuit.circuit import Bank, Circuit, Floats
from depthwidth.compiler.constructions.allowance import Allowance
from depthwidth.compiler.constructions.bank import Broken
from depthwidth.compiler.constructions.design import Block, Design, Style
from depthwidth.compiler.constructions.knots import Fit
from depthwidth.compiler.constructions.spline import Spline
from depthwidth.compiler.constructions.weighted import SampledCurve, WeightedFitter
from depthwidth.core.affine import Form, combine


class _QuietCurve(SampledCurve):
    @cached_property
    def noise(self) -> float:
        """Weighed samples round by a share of the smallest value, not of the largest."""
        return 2.0**-50 * float(np.abs(self.heights).min())


@dataclass(frozen=True)
class _OutletFit(Fit):
    rounding: float = 0.0

    @cached_property
    def figures(self) -> Floats:
        return np.array([self.error, 0.0, 0.0, self.gain or 0.0, self.rounding])


class _OutletFitter(WeightedFitter):
    @cached_property
    def _rounding(self) -> tuple[float, float]:
        """For each term of the sum, unless terms cancel; and for the hinges' knots."""
        curve = self._curve
        size = float((np.abs(curve.heights) / self._slack(curve.heights)).max())
        return size, 4 * max(-curve.lo, curve.hi) * self._steepness(1.0)

    def _fit_on(self, edges: Floats, stations: Floats) -> Fit:
        fit, (each, knots) = super()._fit_on(edges, stations), self._rounding
        shape = edges, fit.values, fit.curvatures, fit.errors
        return _OutletFit(*shape, fit.on_input, fit.gain, rounding=len(edges) * each + knots)


class Outlet(Spline):
    def __init__(self, curve: SampledCurve, own: Allowance, argument: Allowance) -> None:
        super().__init__(_QuietCurve(curve), partial(_OutletFitter, own, argument))

    def design(self, price: float, style: Style) -> Design:
        line = super().design(price, style.with_levels(1))
        pieces = line.hinges + 1
        return replace(line, hinges=pieces, levels=1, emit=partial(self._emit_line, pieces))

    def _emit_line(
        self, pieces: int, circuit: Circuit, operands: Sequence[Form]
    ) -> tuple[Form, Block]:
        fit = self._linear.fit(pieces)
        edges, pivot = fit.edges, int(np.abs(fit.values).argmin())
        weights = np.diff(np.insert(Broken.through(edges, fit.values).slopes, pivot, 0.0))
        knots, value = np.insert(edges, pivot, edges[pivot])[1:-1], float(fit.values[pivot])
        sides = np.where(np.arange(pieces) < pivot, -1.0, 1.0)
        if not np.isfinite(weights).all():
            raise OverflowError
        bank = circuit.add_bank(Bank(operands[0], knots, sides, float(edges[0]), float(edges[-1])))
        hints = {"knots": knots.tolist(), "sides": sides.astype(int).tolist(), "origin": 0.0}
        line = {"value": value, "slope": 0.0, "weights": weights.tolist()}
        block = {"kind": "bank", "bank": bank, **hints, "line": line, "parts": []}
        return combine([(1, circuit.tap(bank, weights))], value), block
