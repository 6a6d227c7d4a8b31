"""The law of x when A @ x + b has a given law: what an ellipsoid needs to look like a ball."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from depthwidth.core.errors import InputError
from depthwidth.target.distributions.base import Distribution, Points
from depthwidth.target.distributions.norms import AffineNorm, Row

_KEYWORD = re.compile(r"[(,]\s*of\s*=")
_MAX_CONDITION = 1e12


def split_of(text: str) -> tuple[str, str | None]:
    """Split `radial(max=2, of=A @ x + b)` into `radial(max=2)` and `A @ x + b`."""
    found = _KEYWORD.search(text)
    body = text.rstrip()
    if found is None or not body.endswith(")"):
        return text, None
    end, nesting = len(body) - 1, 0
    for position in range(found.end(), len(body) - 1):
        nesting += (body[position] in "([") - (body[position] in ")]")
        if body[position] == "," and nesting == 0:
            end = position
            break
    vector = body[found.end() : end].strip()
    if not vector:
        raise InputError("of= names no vector. Write it as radial(max=2, of=A @ x + b).")
    before, after = body[: found.start()], body[end:]
    if found[0].startswith("("):
        return f"{before}({after.removeprefix(',')}", vector
    return before + after, vector


@dataclass(frozen=True)
class Transformed(Distribution):
    """x such that the rows, an invertible affine map of x, have the law `base`."""

    base: Distribution
    rows: tuple[Row, ...]
    written: str

    @staticmethod
    def of(base: Distribution, rows: Sequence[Row], written: str) -> "Transformed":
        size = base.dimension
        if len(rows) != size:
            raise InputError(
                f"of={written} has {len(rows)} entries for {size} inputs. "
                f"Give a square matrix, {size} by {size}."
            )
        if not AffineNorm(2, size, tuple(rows)).is_injective():
            raise InputError(
                f"The matrix in of={written} is singular, so no law of the inputs matches. "
                "Give an invertible matrix."
            )
        return Transformed(size, base, tuple(rows), written)

    @property
    def text(self) -> str:
        opening = self.base.text.removesuffix(")")
        return f"{opening}{'' if opening.endswith('(') else ', '}of={self.written})"

    def sample(self, rng: np.random.Generator, count: int) -> Points:
        inverse, offsets = self._inverse
        return (self.base.sample(rng, count) - offsets) @ inverse.T

    @cached_property
    def _inverse(self) -> tuple[Points, Points]:
        matrix, offsets = AffineNorm(2, self.dimension, self.rows).matrix()
        # Columns in different units are harmless, so they do not count against the matrix.
        scales = np.abs(matrix).max(axis=0)
        if not (scales.all() and np.linalg.cond(matrix / scales) < _MAX_CONDITION):
            raise InputError(
                f"The matrix in of={self.written} is too near singular to sample in float64. "
                f"Give one with a condition number below {_MAX_CONDITION:g}."
            )
        return np.linalg.inv(matrix / scales) / scales[:, None], offsets
