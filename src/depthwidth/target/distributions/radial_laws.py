"""What is proven about the norm of a random input. Use these inside `working_precision()`.

Laws are stated for the *level*, which is norm^order: the squared norm for L2, the norm for L1.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from depthwidth.core.errors import InputError
from depthwidth.core.rigor import (
    PRECISION_BITS,
    Ball,
    Rational,
    lower,
    rational,
    upper,
    working_precision,
)
from depthwidth.target.distributions.base import Distribution, Points
from depthwidth.target.distributions.eldan_shamir import EldanShamir
from depthwidth.target.distributions.laws import Normal, Radial
from depthwidth.target.distributions.norms import AffineNorm
from depthwidth.target.distributions.transformed import Transformed

_MAX_BITS = 1 << 16
_TOLERANCE = 2.0**-80


class Minorant(NamedTuple):
    """density ≥ exp(log_factor − rate·level)·level^(d/2−1−pole) on [lo, hi]; None is infinity.

    One of `rate` and `pole` is positive and the other is zero.
    """

    lo: Rational
    hi: Rational | None
    log_factor: Rational
    rate: Rational
    pole: Rational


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
    def minorants(self) -> list[Minorant]:
        """Lower bounds of the level's density, for order 2, on adjoining ranges that start at 0.

        They stop where the density first vanishes, so a law with a hole at the centre has none.
        """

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

    def minorants(self) -> list[Minorant]:
        if self.least > 0:
            return []
        factor = 1 / (2 * Ball(self.top).sqrt())
        pole = Rational(self.dimension - 1, 2)
        return [Minorant(Rational(0), self.top, lower(factor.log()), Rational(0), pole)]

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
    def minorants(self) -> list[Minorant]:
        shape, unit = Ball(self.dimension) / 2, 2 * rational(self.scale)
        log_factor = lower(-shape * Ball(unit).log() - shape.lgamma())
        return [Minorant(Rational(0), None, log_factor, 1 / unit, Rational(0))]

    def _unscaled_below(self, level: Rational) -> Ball:
        return _accurately(
            lambda: Ball(level / 2).gamma_lower(Ball(self.dimension) / 2, regularized=1), 0
        )

    def _sample_norms(self, rng: np.random.Generator, count: int) -> Points:
        return np.sqrt(rng.chisquare(self.dimension, count))


@dataclass(frozen=True)
class BesselSquared(LevelLaw):
    """The squared norm under `EldanShamir`. Its density is ν·J²(z)/level at the phase z."""

    def minorants(self) -> list[Minorant]:
        """Chords of log(density/level^(ν−1)), which is concave up to the first zero of J.

        Zeros lie past ν and at least π apart, so the steps below cannot pass one unseen.
        """
        order = Rational(self.dimension, 2)
        with working_precision(PRECISION_BITS + 2 * self.dimension):
            rate = self._frequency() ** 2 / rational(self.scale)
            constant = Ball(order).log() + order * (rate / 4).log()
            found: list[Minorant] = []
            start, first = Rational(0), constant - 2 * Ball(order + 1).lgamma()
            phase, step = 0.0, min(self.dimension ** (1 / 3) / 16, 3)
            while True:
                phase += max(step, (self.dimension / 2 - phase) / 8)
                stop = lower((Ball(phase) ** 2 / rate).mid())
                # J(z)/(z/2)^ν
                value = (-rate * stop / 4).hypgeom_0f1(order + 1, regularized=True)
                if not value > 0:
                    return found
                last = constant + 2 * value.log()
                fall = upper((first - last) / (stop - start))
                found.append(Minorant(start, stop, lower(first) + fall * start, fall, Rational(0)))
                start, first = stop, last

    def _frequency(self) -> Ball:
        """The phase at norm 1."""
        root = ((Ball(self.dimension) / 2 + 1).lgamma() / self.dimension).exp()
        return 2 * root * Ball.pi().sqrt()

    def _unscaled_below(self, level: Rational) -> Ball:
        # The recurrence for J loses about a bit for each dimension.
        return _accurately(lambda: self._by_recurrence(level), self.dimension)

    def _by_recurrence(self, level: Rational) -> Ball:
        """Each step up in the order ν takes J(ν)² + J(ν+1)² from the probability."""
        phase = self._frequency() * Ball(level).sqrt()
        start = Ball(self.dimension % 2) / 2
        here, following = phase.bessel_j(start), phase.bessel_j(start + 1)
        below = Ball(1)
        if self.dimension % 2:
            below = 2 * (2 * phase).si() / Ball.pi() - here * here
        for step in range(1, self.dimension // 2 + 1):
            below -= here * here + following * following
            here, following = following, 2 * (start + step) * following / phase - here
        return below

    def _sample_norms(self, rng: np.random.Generator, count: int) -> Points:
        return EldanShamir(self.dimension).sample_norms(rng, count)


def _accurately(probability: Callable[[], Ball], spare_bits: int) -> Ball:
    """The probability, at a precision that doubles until its ball is narrow."""
    bits = PRECISION_BITS + spare_bits
    while bits <= _MAX_BITS:
        with working_precision(bits):
            found = probability()
        if found.rad() < _TOLERANCE:
            return found
        bits *= 2
    return Ball(0).union(Ball(1))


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
