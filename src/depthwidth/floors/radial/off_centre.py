"""The problem on a hyperplane that just clears the hole in a distribution's centre.

There a ridge function is still one, and a function of the norm is a function of the distance from
the hyperplane's own centre. So the floor for a ball applies, in one dimension fewer.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from depthwidth.core.rigor import Ball, Rational, lower, to_fraction
from depthwidth.target.distributions.base import Points
from depthwidth.target.distributions.norms import AffineNorm
from depthwidth.target.distributions.radial_laws import LevelLaw, Minorant, UniformNorm
from depthwidth.target.formula.builder import GraphBuilder, number
from depthwidth.target.formula.radial import RadialForm

_RANGES = 32
_SMALLEST = 1e-250


@dataclass(frozen=True)
class Excess:
    """The law of the level less its least value, for a uniform norm with a hole."""

    law: UniformNorm

    @property
    def dimension(self) -> int:
        return self.law.dimension - 1

    def sample(self, rng: np.random.Generator, count: int) -> Points:
        """Levels less the least one would cancel to zero in a thin shell, so this is factored."""
        law = self.law
        past = rng.uniform(0, float(law.greatest - law.least), count)
        return np.maximum(float(law.scale) * past * (past + 2 * float(law.least)), _SMALLEST)

    def minorants(self) -> list[Minorant]:
        """The density, 1/(2·√level·span), falls: on each range it is at least its last value."""
        bottom, top = self.law.bottom, self.law.top
        span = (top - bottom) / (Ball(top).sqrt() + Ball(bottom).sqrt())
        pole = Rational(self.dimension - 2, 2)
        # A minorant needs a pole or a rate. In the plane a slight rate stands in.
        rate = Rational(0) if pole else 1 / (1024 * top)
        ends = [(top - bottom) * Rational(k, _RANGES) ** 2 for k in range(_RANGES + 1)]
        return [
            Minorant(lo, hi, lower(-(2 * span * Ball(bottom + hi).sqrt()).log()), rate, pole)
            for lo, hi in pairwise(ends)
        ]


def past_the_hole(form: RadialForm, law: LevelLaw) -> tuple[RadialForm, LevelLaw | Excess]:
    """The same pair, unless the law has a hole and the hyperplane has at least two dimensions."""
    if not (isinstance(law, UniformNorm) and law.bottom > 0 and law.dimension > 2):
        return form, law
    builder, profile = GraphBuilder(form.profile.input_names), form.profile
    nodes = [builder.total([builder.input(0), number(to_fraction(law.bottom))])]
    for node, label in zip(profile.nodes[1:], profile.labels[1:], strict=True):
        builder.label = label
        nodes.append(builder.repeated(node, nodes))
    shifted = builder.finish([nodes[profile.outputs[0]]], profile.output_names)
    threshold = form.threshold
    if threshold is not None:
        level = threshold.level.shifted(-law.bottom)
        threshold = replace(threshold, level=level) if level.lo > 0 else None
    return RadialForm(AffineNorm.plain(2, law.dimension - 1), shifted, threshold), Excess(law)
