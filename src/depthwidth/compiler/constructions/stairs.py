"""A function that is constant between its jumps, as a line through the middle of each jump."""

from dataclasses import replace
from functools import partial

import numpy as np

from depthwidth.compiler.constructions.curve import Curve, zeros
from depthwidth.compiler.constructions.design import Style
from depthwidth.compiler.constructions.kinks import Exact, ExactLine
from depthwidth.core.rigor import rational
from depthwidth.target.formula.evaluate import values
from depthwidth.target.formula.graph import Indicator


class Stairs(Exact):
    """It errs by half the largest jump, where a constant for each would err by half their sum."""

    def __init__(self, curve: Curve) -> None:
        def height(node: int, points: np.ndarray) -> np.ndarray:
            return values(curve.formula, node, {0: points})

        arguments = {node.argument for node in curve.formula.nodes if isinstance(node, Indicator)}
        cuts = [zeros(partial(height, argument), curve.probes) for argument in arguments]
        places = np.unique(np.concatenate([[curve.lo, curve.hi], *cuts]))
        near = 2.0**-40 * (curve.hi - curve.lo)
        taken = np.array([curve(places + step) for step in (-near, 0, near)])
        spreads = np.ptp(taken, axis=0)
        middles = taken.min(axis=0) + spreads / 2
        if np.count_nonzero(spreads) == 1:
            places, middles = places[[0, -1]], np.full(2, middles[spreads.argmax()])
        line = ExactLine([(rational(x), rational(y)) for x, y in zip(places, middles, strict=True)])
        super().__init__(replace(line.design(1.0, Style(1)), error=float(spreads.max()) / 2))
