"""Knots from left to right, each as far on as a tolerance allows: optimal if convex, but slow."""

import numpy as np

from depthwidth.compiler.circuit.circuit import Floats
from depthwidth.compiler.constructions.curve import Curve

_MESH_POINTS = 4097
_BISECTIONS = 11


def marched_edges(curve: Curve, pieces: int, error: float) -> Floats | None:
    """Edges of a broken line that errs by less than `error`, if marching finds any."""
    points = np.unique([*np.linspace(curve.lo, curve.hi, _MESH_POINTS), *curve.kinks])
    heights = curve(points)
    # A chord is later shifted by half its sag.
    low, high, best = 0.0, 2 * error, None
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        if (edges := _march(points, heights, middle, pieces)) is None:
            low = middle
        else:
            high, best = middle, edges
    while best is not None and len(best) <= pieces:
        widest = int(np.diff(best).argmax())
        best = np.insert(best, widest + 1, best[widest : widest + 2].mean())
    return best


def _march(points: Floats, heights: Floats, sag: float, most: int) -> Floats | None:
    chosen = [0]
    for _ in range(most):
        at = chosen[-1]
        runs, rises = points[at + 1 :] - points[at], heights[at + 1 :] - heights[at]
        slopes = rises / runs
        fits = (slopes <= np.minimum.accumulate(slopes + sag / runs)) & (
            slopes >= np.maximum.accumulate(slopes - sag / runs)
        )
        chosen.append(at + 1 + int(np.flatnonzero(fits).max(initial=0)))
        if chosen[-1] == len(points) - 1:
            return points[chosen]
    return None
