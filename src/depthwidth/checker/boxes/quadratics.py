"""Quadratics that enclose a value on many boxes at once, in each box's own t ∈ [−1, 1]^d."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from depthwidth.checker.boxes.cube import TINY, Floats
from depthwidth.checker.boxes.curves import Arc

Monomial = tuple[int, ...]
"""The axes that are multiplied, in order: () is 1, (2,) is t₂, and (0, 2) is t₀·t₂."""
Factor = Floats | float
_Key = TypeVar("_Key")


@dataclass(frozen=True)
class Quadratic:
    """On box i the value is within radius[i] of the polynomial with the coefficients terms[m][i].

    For x = 2 + t/2, the square is 4 + 2t + t²/4, with a radius that only covers rounding.
    """

    terms: Mapping[Monomial, Floats]
    radius: Floats
    blame: Mapping[int, Floats]
    """How much of the radius each axis causes. It guides the search, and proves nothing."""
    is_bent: bool
    """Whether terms of degree two are kept. With many axes they join the radius."""

    @cached_property
    def sizes(self) -> tuple[Floats, Floats, Floats]:
        """Of the constant, the linear and the quadratic part."""
        sizes = np.zeros((3, len(self.radius)))
        for monomial, term in self.terms.items():
            sizes[len(monomial)] += np.abs(term)
        return sizes[0], sizes[1], sizes[2]

    @cached_property
    def size(self) -> Floats:
        return sum(self.sizes, self.radius)

    def bounds(self) -> tuple[Floats, Floats]:
        """Below and above the value on each box."""
        constant, linear, quadratic = self.terms[()], *self.sizes[1:]
        squares = [term for axes, term in self.terms.items() if len(axes) == 2 > len(set(axes))]
        # A square lies in [0, 1], so its term is half its coefficient, give or take as much.
        middle = sum((term / 2 for term in squares), constant)
        spread = sum((-np.abs(term) / 2 for term in squares), linear + quadratic + self.radius)
        spread += _rounding(len(self.terms), self.size)
        return middle - spread, middle + spread

    def shifted(self, value: Factor, radius: Factor = 0.0) -> "Quadratic":
        """Plus anything within `radius` of `value`."""
        terms = {**self.terms, (): self.terms[()] + value}
        radius = self.radius + radius
        return replace(self, terms=terms, radius=radius + _rounding(0, abs(terms[()]) + radius))

    def __mul__(self, other: "Quadratic") -> "Quadratic":
        ours, theirs = self.terms[()], other.terms[()]
        parts = [({**self.terms, (): ours * 0}, theirs), (other.terms, ours)]
        (_, a1, a2), (_, b1, b2) = self.sizes, other.sizes
        dropped = a1 * b2 + a2 * (b1 + b2)
        if self.is_bent:
            parts += [
                ({tuple(sorted(a + b)): term for b, term in other.terms.items() if len(b) == 1}, by)
                for a, by in self.terms.items()
                if len(a) == 1
            ]
        else:
            dropped += a1 * b1
        radius = dropped + self.radius * other.size + other.radius * (self.size - self.radius)
        radius += _rounding(len(self.terms) + len(other.terms), self.size * other.size)
        blames = [(self.blame, other.size), (other.blame, self.size)]
        blames += [(self._shares, dropped / 2), (other._shares, dropped / 2)]
        return Quadratic(_summed(parts), radius, _summed(blames), self.is_bent)

    def power(self, exponent: int) -> "Quadratic":
        """A positive whole power, by repeated squaring."""
        result = self
        for digit in f"{exponent:b}"[1:]:
            result = result * result * self if digit == "1" else result * result
        return result

    def along(self, arc: Arc) -> "Quadratic":
        """A function of this value, from an arc that encloses it wherever the value may lie."""
        t = combined([(self.shifted(-arc.middle), arc.scale)])
        return self._blamed(combined([(t, arc.slope), (t * t, arc.bend)]), arc.value, arc.error)

    def kinked(self, left_slope: int, low: Floats, high: Floats) -> "Quadratic":
        """The value where it is positive, and `left_slope` (0 or −1) times it elsewhere.

        For any a in [0, 1], relu(u) − a·u lies between 0 and max(−a·low, (1 − a)·high).
        """
        below, above = np.maximum(-low, 0), np.maximum(high, 0)
        # With few digits, the slope of the result is exact.
        share = np.rint(above / (above + below + TINY) * 2.0**30) / 2.0**30
        half_gap = (1 - left_slope) * np.maximum(share * below, (1 - share) * above) / 2
        line = combined([(self, left_slope + (1 - left_slope) * share)])
        return self._blamed(line, half_gap, half_gap)

    def within(self, low: float, high: float) -> "Quadratic":
        """Where it is looser than a range that is known, or has overflowed, that range instead."""
        radius = high / 2 - low / 2 + _rounding(0, max(high, -low))
        is_kept = (self.radius <= radius) & np.isfinite(self.size)
        if is_kept.all():
            return self
        terms = {monomial: np.where(is_kept, term, 0) for monomial, term in self.terms.items()}
        terms[()] = np.where(is_kept, terms[()], low / 2 + high / 2)
        blame = {
            axis: np.where(is_kept, self.blame.get(axis, 0), np.fmin(share, 1) * radius)
            for axis, share in self._shares.items()
        }
        return Quadratic(terms, np.where(is_kept, self.radius, radius), blame, self.is_bent)

    @cached_property
    def _shares(self) -> dict[int, Floats]:
        """How much of the value's spread each axis causes, out of 1."""
        parts = [({a: np.abs(term) for a in axes}, 1.0) for axes, term in self.terms.items()]
        spreads = _summed([*parts, (self.blame, 1.0)])
        return _summed([(spreads, 1 / sum(spreads.values(), TINY))])

    def _blamed(self, result: "Quadratic", value: Floats, error: Floats) -> "Quadratic":
        blame = _summed([(result.blame, 1.0), (self._shares, error)])
        return replace(result.shifted(value, error), blame=blame)


def combined(parts: Sequence[tuple[Quadratic, Factor]]) -> Quadratic:
    """The sum of the parts times their factors, each of which may be off by one rounding."""
    radius = sum(part.radius * np.abs(factor) for part, factor in parts)
    size = sum(part.size * (np.abs(factor) + 2.0**-1000) for part, factor in parts)
    return Quadratic(
        _summed((part.terms, factor) for part, factor in parts),
        np.asarray(radius + _rounding(len(parts), size)),
        _summed((part.blame, np.abs(factor)) for part, factor in parts),
        parts[0][0].is_bent,
    )


def _summed(parts: Iterable[tuple[Mapping[_Key, Floats], Factor]]) -> dict[_Key, Floats]:
    total: dict[_Key, Floats] = {}
    for entries, factor in parts:
        for key, entry in entries.items():
            total[key] = total[key] + entry * factor if key in total else entry * factor
    return total


def _rounding(terms: int, size: Factor) -> Factor:
    """More than the rounding of a step that adds this many terms, whose sizes sum to `size`."""
    return size * ((terms + 8) * 2.0**-50) + TINY
