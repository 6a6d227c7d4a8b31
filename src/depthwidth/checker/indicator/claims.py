"""The proven claims: the error outside a shell, and the mean squared error."""

import math
from collections.abc import Sequence

from depthwidth.checker.indicator.sides import make_side, output_rounding
from depthwidth.checker.indicator.wiring import Wiring
from depthwidth.core.rigor import Ball, Rational, rational, upper
from depthwidth.target.distributions.radial_laws import LevelLaw

# Each incomplete beta function takes about a tenth of a millisecond.
_MAX_MOMENT_TERMS = 400_000


def margin_error(wiring: Wiring, margin: Rational, reach: float) -> Rational:
    """The largest error at radii from 0 to 1 − margin, and from 1 + margin to `reach`."""
    errors = []
    for sign in (1, -1):
        edge = 1 - sign * margin
        errors.append(make_side(wiring, sign, [edge], reach).worst_error(edge))
    return max(errors) + output_rounding(wiring)


def mean_squared_error(
    wiring: Wiring,
    law: LevelLaw,
    cuts: Sequence[float],
    edges: Sequence[float],
    averaged: bool,
    reach: float,
) -> Rational:
    """An upper bound of the mean squared error under `law`.

    Each shell between `cuts` counts its probability times its error nearest the sphere.
    Inputs beyond `reach` count as wrong.
    """
    geometry, rounding = wiring.geometry, output_rounding(wiring)
    level, order = geometry.level, geometry.norm.order
    # With one row for each input, a norm that has a known law also has uniform directions.
    is_uniform = geometry.rows == geometry.norm.dimension >= 2
    use_moments = averaged and is_uniform and len(cuts) * len(wiring.pairs) <= _MAX_MOMENT_TERMS

    def mass(one: Rational, other: Rational) -> Ball:
        return law.mass(level.lo * min(one, other) ** order, level.hi * max(one, other) ** order)

    assert math.isfinite(reach)  # A law comes with no box, so overflow sets a limit.
    far = rational(reach)
    total = law.mass(level.lo * far**order, None) * (1 + rounding) ** 2
    for sign, end in ((1, Rational(0)), (-1, far)):
        own_edges = [rational(edge) for edge in edges if (edge <= 1) == (sign > 0)]
        side = make_side(wiring, sign, own_edges, reach)
        own_cuts = {rational(cut) for cut in cuts if (cut < 1) == (sign > 0)}
        radii = sorted({Rational(1), *own_cuts}, reverse=sign > 0)
        squared = Rational(1)
        for near, further in zip(radii, [*radii[1:], end], strict=True):
            squared = min(squared, side.worst_error(near) ** 2)
            if use_moments and squared > 0:
                squared = min(squared, side.mean_squared_error(near))
            error = Ball(squared).sqrt() + rounding
            total += mass(near, further) * error * error
    return min(upper(total), (1 + rounding) ** 2)
