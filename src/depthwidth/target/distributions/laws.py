"""The elementary laws."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from depthwidth.core.errors import InputError
from depthwidth.target.distributions.base import Distribution, Points, directions


@dataclass(frozen=True)
class Radial(Distribution):
    """A direction uniform on the unit Lp sphere, times a norm uniform on [min, max]."""

    p: int = 2
    min: Fraction = Fraction(0)
    max: Fraction = Fraction(1)

    def __post_init__(self) -> None:
        if self.p not in (1, 2):
            raise InputError(f"radial has p={self.p}. Use p=1 or p=2.")
        object.__setattr__(self, "p", int(self.p))
        object.__setattr__(self, "min", Fraction(self.min))
        object.__setattr__(self, "max", Fraction(self.max))
        if not 0 <= self.min < self.max:
            raise InputError(
                f"radial has min={_exact(self.min)} and max={_exact(self.max)}. "
                "They bound the norm, so give 0 <= min < max."
            )

    @property
    def text(self) -> str:
        return f"radial(p={self.p}, min={_exact(self.min)}, max={_exact(self.max)})"

    def sample(self, rng: np.random.Generator, count: int) -> Points:
        points = directions(rng, count, self.dimension, self.p)
        points *= rng.uniform(float(self.min), float(self.max), (count, 1))
        return points


@dataclass(frozen=True)
class Normal(Distribution):
    """Independent standard normal coordinates."""

    @property
    def text(self) -> str:
        return "normal()"

    def sample(self, rng: np.random.Generator, count: int) -> Points:
        return rng.standard_normal((count, self.dimension))


def _exact(value: Fraction) -> str:
    decimal = repr(float(value)).removesuffix(".0")
    return decimal if Fraction(decimal) == value else str(value)
