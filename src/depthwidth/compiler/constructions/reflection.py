"""Builds an odd curve on one side of its centre only.

For tanh on [−4, 4], y = tanh|t| + 3t has the sign of t, since tanh is less steep than 3. So
tanh(t) = |y| − 3|t|, and only [0, 4] is left to build, where tanh is concave throughout.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from depthwidth.compiler.circuit.circuit import Bank, Circuit, Floats
from depthwidth.compiler.constructions.bank import Broken, Part, bank_of
from depthwidth.compiler.constructions.conics.knots import inflections
from depthwidth.compiler.constructions.curve import Curve, zeros
from depthwidth.compiler.constructions.design import Block, Design
from depthwidth.core.affine import Form, combine
from depthwidth.core.rigor import Interval, rational
from depthwidth.target.formula.slopes import gradient

LEVELS = 2
_MOST_GUESSES = 3
_LEAST_SIDE = 0.1
# In units of the curve's sampling noise.
_TOLERANCE = 16
# The checker's slopes are enclosures, and may be this many times too steep.
_SLOPE_ROOM = 3


class Reflection:
    def __init__(self, curve: Curve, centre: float) -> None:
        self._curve, self._centre = curve, centre
        self._side = 1.0 if curve.hi - centre >= centre - curve.lo else -1.0
        self.half = curve.between(*sorted((centre, curve.hi if self._side > 0 else curve.lo)))
        self._height = float(curve(np.array([centre]))[0])
        (other,) = np.nonzero(self._side * (curve.probes - centre) < 0)
        twins = curve(2 * centre - curve.probes[other])
        self.asymmetry = float(np.abs(curve.heights[other] + twins - 2 * self._height).max())

    def around(self, inner: Design) -> Design:
        """The whole curve in two more layers, given a design for its half."""
        curve, measure = self._curve, inner.measure
        edges, slope = np.array([curve.lo, self._centre, curve.hi]), _SLOPE_ROOM * curve.steepest
        away, both = np.abs(edges - self._centre), np.array([-1.0, 1.0])
        reach = (slope + curve.steepest) * float(away.max())

        def size(circuit: Circuit, lines: Sequence[Form]) -> tuple[Form, Block]:
            half, block = inner.emit(circuit, lines[:1])
            gap = combine([(1, half), (-1, lines[1])])
            bank = circuit.add_bank(Bank(gap, np.zeros(1), np.ones(1), -reach, reach))
            form = combine([(2, circuit.tap(bank, np.ones(1))), (-1, gap)])
            return form, {"half": block, "bank": bank}

        def emit(circuit: Circuit, operands: Sequence[Form]) -> tuple[Form, Block]:
            folded = Broken(self._centre + self._side * away, self._side * both)
            tilt = -self._side * slope
            offset = Broken(self._height + tilt * (edges - self._centre), np.full(2, tilt))
            main = Broken(self._height - slope * away, -slope * both)
            part = Part("curve", 1.0, folded, size, offset)
            form, block = bank_of(edges, main, [part])(circuit, operands)
            return form, {**block, "kind": "odd"}

        return replace(
            inner,
            key=("odd", inner.key),
            # |t| is carried past the half's layers.
            hinges=inner.hinges + 3 + inner.levels,
            levels=inner.levels + LEVELS,
            error=inner.error + self.asymmetry,
            gains=(curve.steepest,),
            rounding=inner.rounding + 8 * (inner.levels + LEVELS) * reach,
            emit=emit,
            measure=None if measure is None else lambda: self.asymmetry + measure(),
        )


def find_reflection(curve: Curve) -> Reflection | None:
    """A way to halve the curve, if it is odd about zero, its middle or an inflection."""
    width, guesses = curve.hi - curve.lo, inflections(curve)[:_MOST_GUESSES].tolist()
    if not (guesses or len(curve.kinks)) or not _has_slopes_past_its_ends(curve):
        return None
    centres = [0.0, curve.lo / 2 + curve.hi / 2]
    centres += (centre for guess in guesses for centre in _centres_near(curve, guess))
    for centre in centres:
        if min(centre - curve.lo, curve.hi - centre) > _LEAST_SIDE * width:
            reflection = Reflection(curve, centre)
            if reflection.asymmetry <= _TOLERANCE * curve.noise:
                return reflection
    return None


def _centres_near(curve: Curve, guess: float) -> Floats:
    """Where the curve is midway between its values a wide step to each side."""
    step = min(guess - curve.lo, curve.hi - guess) / 2
    near = guess + np.array([-1, 1]) * (curve.hi - curve.lo) / 256
    return zeros(lambda t: curve(t + step) + curve(t - step) - 2 * curve(t), near)


def _has_slopes_past_its_ends(curve: Curve) -> bool:
    """Whether the checker can bound the slope on short steps, which stick out a little."""
    points = np.linspace(curve.lo, curve.hi, 17)
    margin, formula = (curve.hi - curve.lo) / 1024, curve.formula
    for lo, hi in zip(points[:-1] - margin, points[1:] + margin, strict=True):
        found = gradient(formula, formula.outputs[0], {0: Interval(rational(lo), rational(hi))})
        if found is None or found[0].magnitude > rational(_SLOPE_ROOM * curve.steepest):
            return False
    return True
