"""What is proven about the norm of a random input. Use these inside `working_precision()`.

Laws are stated in the level, norm^order, as `AffineNorm` is.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from depthwidth.distributions.base import Distribution, Points
from depthwidth.distributions.eldan_shamir import EldanShamir
from depthwidth.distributions.laws import Normal, Radial
from depthwidth.distributions.norms import AffineNorm
from depthwidth.distributions.transformed import Transformed
from depthwidth.errors import InputError
from depthwidth.rigor import PRECISION_BITS, Ball, Rational, lower, rational, working_precision

_MAX_BITS = 1 << 16
_TOLERANCE = 2.0**-80


@dataclass(frozen=True)
class LevelLaw(ABC):
    """The law of scale·‖y‖^order for y drawn from a radial distribution. It has no atoms."""

    dimension: int
    order: int
    scale: Fraction

    @property
    def bottom(self) -> Rational:
        """The level is never below this."""
        return Rational(0)

    @property
    def top(self) -> Rational | None:
        """The level is never above this; None if it is unbounded."""
        return None

    def mass(self, lo: Rational, hi: Rational | None) -> Ball:
        """P(lo ≤ level ≤ hi), where None is infinity."""
        if hi is not None and hi <= lo:
            return Ball(0)
        return (Ball(1) if hi is None else self._below(hi)) - self._below(lo)

    def sample(self, rng: np.random.Generator, count: int) -> Points:
        return float(self.scale) * self._sample_norms(rng, count) ** self.order

    @abstractmethod
    def least_density(self, lo: Rational, hi: Rational) -> Rational:
        """A lower bound of the level's density on (lo, hi), for 0 ≤ lo < hi."""

    @abstractmethod
    def _unscaled_below(self, level: Rational) -> Ball:
        """P(‖y‖^order ≤ level) for a positive level."""

    @abstractmethod
    def _sample_norms(self, rng: np.random.Generator, count: int) -> Points: ...

    def _below(self, level: Rational) -> Ball:
        return self._unscaled_below(level / rational(self.scale)) if level > 0 else Ball(0)


@dataclass(frozen=True)
class UniformNorm(LevelLaw):
    least: Fraction
    greatest: Fraction

    @property
    def bottom(self) -> Rational:
        return rational(self.scale * self.least**self.order)

    @property
    def top(self) -> Rational:
        return rational(self.scale * self.greatest**self.order)

    def least_density(self, lo: Rational, hi: Rational) -> Rational:
        if lo < self.bottom or hi > self.top:
            return Rational(0)
        slope = Ball(rational(self.scale))
        if self.order == 2:
            slope = 2 * (slope * hi).sqrt()
        return lower(1 / (slope * rational(self.greatest - self.least)))

    def _unscaled_below(self, level: Rational) -> Ball:
        if level <= rational(self.least**self.order):
            return Ball(0)
        if level >= rational(self.greatest**self.order):
            return Ball(1)
        norm = Ball(level).sqrt() if self.order == 2 else Ball(level)
        return (norm - rational(self.least)) / rational(self.greatest - self.least)

    def _sample_norms(self, rng: np.random.Generator, count: int) -> Points:
        return rng.uniform(float(self.least), float(self.greatest), count)


@dataclass(frozen=True)
class ChiSquared(LevelLaw):
    def least_density(self, lo: Rational, hi: Rational) -> Rational:
        # The density rises and then falls, so it is least at an end.
        ends = [hi] if lo == 0 and self.dimension <= 2 else [lo, hi]
        return min(lower(self._density(end)) if end > 0 else Rational(0) for end in ends)

    def _density(self, level: Rational) -> Ball:
        shape, unit = Ball(self.dimension) / 2, 2 * rational(self.scale)
        half = Ball(level / unit)
        return ((shape - 1) * half.log() - half - shape.lgamma()).exp() / unit

    def _unscaled_below(self, level: Rational) -> Ball:
        bits = PRECISION_BITS
        while bits <= _MAX_BITS:
            with working_precision(bits):
                below = Ball(level / 2).gamma_lower(Ball(self.dimension) / 2, regularized=1)
            if below.rad() < _TOLERANCE:
                return below
            bits *= 2
        return Ball(0).union(Ball(1))

    def _sample_norms(self, rng: np.random.Generator, count: int) -> Points:
        return np.sqrt(rng.chisquare(self.dimension, count))


@dataclass(frozen=True)
class BesselSquared(LevelLaw):
    """The squared norm under `EldanShamir`. Its density is ν·J²(z)/level at the phase z."""

    def least_density(self, lo: Rational, hi: Rational) -> Rational:
        if lo == 0:
            return Rational(0)
        ends = [self._bessel(level / rational(self.scale)) for level in (lo, hi)]
        (start, first, _), (stop, last, _) = ends
        # Zeros of J are at least π apart for ν ≥ 1/2, and |J| rises then falls between two.
        before_first_zero = stop < Ball(self.dimension) / 2
        if not (first * last > 0 and (stop - start < Ball.pi() or before_first_zero)):
            return Rational(0)
        return min(lower(value * value * self.dimension / (2 * hi)) for value in (first, last))

    def _unscaled_below(self, level: Rational) -> Ball:
        return self._bessel(level)[2]

    def _bessel(self, level: Rational) -> tuple[Ball, Ball, Ball]:
        """The phase z, J(z), and the probability F of a smaller phase.

        Each step up in order takes J(ν)² + J(ν+1)² from F. The recurrence for J loses bits, which
        the balls record, so the precision doubles until enough are left.
        """
        bits = PRECISION_BITS + self.dimension
        while True:
            with working_precision(bits):
                radius = ((Ball(self.dimension) / 2 + 1).lgamma() / self.dimension).exp()
                phase = 2 * radius * (Ball.pi() * level).sqrt()
                start = Ball(self.dimension % 2) / 2
                here, following = phase.bessel_j(start), phase.bessel_j(start + 1)
                below = Ball(1)
                if self.dimension % 2:
                    below = 2 * (2 * phase).si() / Ball.pi() - here * here
                for step in range(1, self.dimension // 2 + 1):
                    below -= here * here + following * following
                    here, following = following, 2 * (start + step) * following / phase - here
            if below.rad() < _TOLERANCE and here.rad() < _TOLERANCE:
                return phase, here, below
            if bits > _MAX_BITS:
                return phase, Ball(0, 1), Ball(0).union(Ball(1))
            bits *= 2

    def _sample_norms(self, rng: np.random.Generator, count: int) -> Points:
        return EldanShamir(self.dimension).sample_norms(rng, count)


def level_law(distribution: Distribution, norm: AffineNorm) -> LevelLaw:
    """The law of `norm.level(x)`, or an InputError that says which distribution would do."""
    base = distribution.base if isinstance(distribution, Transformed) else distribution
    size = distribution.dimension
    order = base.p if isinstance(base, Radial) else 2
    if not isinstance(base, Radial | Normal | EldanShamir) or order != norm.order:
        raise InputError(
            f"The law of an L{norm.order} norm under {distribution.text} is not known. "
            f"Use radial(p={norm.order}, min=..., max=...)."
        )
    own = AffineNorm.plain(order, size)
    if isinstance(distribution, Transformed):
        own = AffineNorm(order, size, distribution.rows)
    scale = norm.ratio_to(own)
    if scale is None:
        cure = Transformed(size, base, (), "A @ x + b").text
        raise InputError(
            f"The formula's norm is not the one in which {distribution.text} is radial, so its law "
            f"is not known. Give the law to the vector inside the norm, as in {cure}."
        )
    if isinstance(base, Radial):
        return UniformNorm(size, order, scale, base.min, base.max)
    return (ChiSquared if isinstance(base, Normal) else BesselSquared)(size, order, scale)
