"""What every input distribution provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]


@dataclass(frozen=True)
class Distribution(ABC):
    """A law on vectors. Fields after `dimension` are its parameters, as exact fractions."""

    dimension: int

    @property
    @abstractmethod
    def text(self) -> str:
        """The law as `parse_distribution` reads it, with every parameter given exactly."""

    @abstractmethod
    def sample(self, rng: np.random.Generator, count: int) -> Points:
        """Independent points, of shape (count, dimension)."""

    @classmethod
    def parameter_names(cls) -> tuple[str, ...]:
        return tuple(field.name for field in fields(cls) if field.init)[1:]

    def __str__(self) -> str:
        return self.text


def directions(rng: np.random.Generator, count: int, dimension: int, p: int = 2) -> Points:
    """Points uniform on the unit sphere of the L1 or L2 norm."""
    # A density that depends on the norm alone is uniform on each sphere.
    if p == 2:
        points = rng.standard_normal((count, dimension))
        norms = np.sqrt(np.einsum("ij,ij->i", points, points))
    else:
        points = rng.laplace(size=(count, dimension))
        norms = np.abs(points).sum(axis=1)
    at_origin = norms == 0
    points[at_origin, 0] = norms[at_origin] = 1
    points /= norms[:, None]
    return points
