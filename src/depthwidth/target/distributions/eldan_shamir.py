"""The hard distribution of Theorem 1: the squared Fourier transform of the unit-volume ball."""

import math
from dataclasses import dataclass

import numpy as np

from depthwidth.target.distributions.base import Distribution, Points, directions


@dataclass(frozen=True)
class EldanShamir(Distribution):
    """The density (R/‖x‖)^d·J²(2πR‖x‖), with J the Bessel function of order ν = d/2.

    R is the radius of the ball of volume 1. The phase z = 2πR‖x‖ has the density 2ν·J²(z)/z, whose
    tail falls as 1/z²: the norm has no mean.
    """

    @property
    def text(self) -> str:
        return "eldan_shamir()"

    def sample(self, rng: np.random.Generator, count: int) -> Points:
        points = directions(rng, count, self.dimension)
        points *= self.sample_norms(rng, count)[:, None]
        return points

    def sample_norms(self, rng: np.random.Generator, count: int) -> Points:
        order = self.dimension / 2
        phases = np.empty(0)
        while len(phases) < count:
            phases = np.append(phases, _accepted_phases(rng, 3 * (count - len(phases)), order))
        frequency = 2 * math.sqrt(math.pi) * math.exp(math.lgamma(order + 1) / self.dimension)
        return phases[:count] / frequency


def _accepted_phases(rng: np.random.Generator, tries: int, order: float) -> Points:
    """Rejection sampling, with no table and no cut in the tail.

    Past z = ν, J² ≤ 2/(π√(z²−ν²)), an envelope of mass 2. Before it, log J is concave in log z, so
    J lies under its tangent J(ν)·(z/ν)^slope.
    """
    from scipy.special import jv  # Slow to import, and most commands never sample.

    turning = jv(order, order)
    slope = order * (1 - jv(order + 1, order) / turning)
    inner_mass = order * turning**2 / slope
    inner = rng.random(tries) * (inner_mass + 2) < inner_mass
    uniform = 1 - rng.random(tries)
    angles = uniform * math.pi / 2
    phases = order * np.where(inner, uniform ** (1 / (2 * slope)), 1 / np.sin(angles))
    envelope = np.where(inner, turning**2 * uniform, 2 * np.tan(angles) / (math.pi * order))
    accepted: Points = phases[rng.random(tries) * envelope < jv(order, phases) ** 2]
    return accepted
