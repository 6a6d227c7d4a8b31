"""A target on a box, analysed once, for many questions about its floors."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from depthwidth.core.arguments import check_eps, option, whole
from depthwidth.core.errors import InputError
from depthwidth.core.rigor import Interval, Rational, rational, working_precision
from depthwidth.floors import counting
from depthwidth.floors.decimals import figure_down, most_meant_by
from depthwidth.floors.domain import usable_box
from depthwidth.floors.request import MAX_INPUTS, check_depth, check_hidden, check_norm
from depthwidth.floors.slices import Slices
from depthwidth.floors.sources import Source, curved_outputs, mse_sources, sup_sources
from depthwidth.floors.witness import Bound, Witness, corners, displacement, unit_vector
from depthwidth.target import Target

_ZERO = Rational(0)
_RETUNINGS = 8
_BISECTIONS = 14


@contextmanager
def _proving() -> Iterator[None]:
    """Floats only steer the searches here, so their overflows are harmless."""
    with working_precision(), np.errstate(all="ignore"):
        yield


@dataclass(frozen=True)
class Proof:
    """Floors in groups. The best of each group counts, and the groups add up."""

    groups: list[list[tuple[Source, Bound]]]
    share: Rational

    def at(self, pieces: int) -> Rational:
        best = (max((b.at(pieces) for _, b in group), default=_ZERO) for group in self.groups)
        return self.share * sum(best, _ZERO)

    def least_pieces(self, eps: Rational) -> int:
        return counting.least(lambda pieces: self.at(pieces) <= eps, 1)


class Floors:
    """Lower bounds on the error of every ReLU network, in real arithmetic.

    With `norm="sup"` the error is the largest over the box and the outputs. With `norm="mse"` it is
    the mean square under the uniform distribution, averaged over the outputs. `pieces` limits the
    linear pieces along any line. An answer never depends on the questions before it.
    """

    def __init__(self, target: Target, norm: str = "sup") -> None:
        if target.box is None:
            raise InputError(f"These floors need a box for every input. Give {option('box')}.")
        if target.inputs > MAX_INPUTS:
            raise InputError(
                f"Floors take at most {MAX_INPUTS:,} inputs. Make some of them constants: a floor "
                "for the largest error then holds for the whole formula too."
            )
        self.target, self.norm = target, check_norm(norm)
        box, self.output_sizes = usable_box(target.formula, target.box)
        self.box = box
        self._share = Rational(1)
        with _proving():
            if self.norm == "sup":
                self._groups = [sup_sources(target.formula, box)]
            else:
                self._groups = mse_sources(target.formula, box)
                self._share /= target.outputs
                for inner, outer in zip(box.inner, box.outer, strict=True):
                    self._share *= rational((inner[1] - inner[0]) / (outer[1] - outer[0]))
        self._by_pieces: dict[int, Proof] = {}
        self._by_eps: dict[float, tuple[int, Proof]] = {}

    def at(self, pieces: int) -> float:
        """The error that every function of at most this many linear pieces must make."""
        pieces = whole("pieces", pieces, 1)
        with _proving():
            return figure_down(self._for_pieces(pieces).at(pieces))

    def for_hidden(self, hidden: Sequence[int]) -> float:
        """The error that every network with these hidden layers must make."""
        sizes = check_hidden(hidden)
        low = self.at(counting.most_pieces(sizes))
        if not (low > 0 and self._excludes(sizes, low)):
            return low
        high = 2 * low
        while high < 1e300 and self._excludes(sizes, high):
            low, high = high, 2 * high
        for _ in range(_BISECTIONS):
            middle = low / 2 + high / 2
            low, high = (middle, high) if self._excludes(sizes, middle) else (low, middle)
        return low

    def least_pieces(self, eps: float) -> int:
        """The fewest linear pieces that could reach `eps`: any fewer err by more."""
        return self._for_eps(eps)[0]

    def least_width(self, eps: float, depth: int) -> int:
        """The least width that could reach `eps`, or 0 if an affine map is not ruled out."""
        depth = check_depth(depth)
        start = counting.least_width(self.least_pieces(eps), depth)
        return counting.least(lambda width: not self._excludes((width,) * (depth - 1), eps), start)

    def least_neurons(self, eps: float, depth: int | None = None) -> int:
        """The fewest hidden neurons that could reach `eps` at this depth, or at any."""
        depth = None if depth is None else check_depth(depth)
        along_lines = counting.least_neurons(self.least_pieces(eps), depth)
        with _proving():
            counts = [one.least_neurons(most_meant_by(eps), depth) for one in self._slices]
        return max([along_lines, *counts])

    def last_layer(self, earlier: Sequence[int], eps: float) -> list[int]:
        """The fewest neurons of a last hidden layer with positive, and with negative, weights."""
        with _proving():
            counts = (one.last_layer(earlier, most_meant_by(eps)) for one in self._slices)
            return max(counts, key=sum, default=[0, 0])

    def _excludes(self, hidden: Sequence[int], eps: float) -> bool:
        return sum(self.last_layer(hidden[:-1], eps)) > sum(hidden[-1:])

    @cached_property
    def _slices(self) -> list[Slices]:
        """With one input, or for a mean square, slices add nothing to lines."""
        parts = curved_outputs(self.target.formula, self.box) if self.norm == "sup" else ()
        return [Slices(part) for part in parts if part.dimension > 1]

    def witness_at(self, pieces: int) -> Witness | None:
        pieces = whole("pieces", pieces, 1)
        with _proving():
            return self._witness(self._for_pieces(pieces), pieces)

    def witness_for(self, eps: float) -> Witness | None:
        pieces, proof = self._for_eps(eps)
        with _proving():
            return self._witness(proof, pieces - 1) if pieces > 1 else None

    def theorem_constant(self) -> Rational:
        """K such that n pieces leave a mean square of at least K/n⁴, from one convex region.

        It is λ²σ⁵/720 with the box scaled to the unit cube, and divided by A⁴ if the region's
        shadow A exceeds 1. For the sup norm the segment stands for the box.
        """
        best = _ZERO
        with _proving():
            for source in (source for group in self._groups for source in group):
                if cell := source.curvature.region:
                    length = sum((step * step for step in cell.direction), _ZERO)
                    scale = 720 * max(length, cell.shadow**2) ** 2
                    best = max(best, cell.bend**2 * cell.volume**5 / scale)
        return best * self._share

    def _for_pieces(self, pieces: int) -> Proof:
        if pieces not in self._by_pieces:
            groups = [
                [(source, bound) for source in group for bound in source.for_pieces(pieces)]
                for group in self._groups
            ]
            self._by_pieces[pieces] = Proof(groups, self._share)
        return self._by_pieces[pieces]

    def _for_eps(self, eps: float) -> tuple[int, Proof]:
        eps = check_eps(eps)
        if eps not in self._by_eps:
            with _proving():
                self._by_eps[eps] = self._search(most_meant_by(eps))
        return self._by_eps[eps]

    def _search(self, eps: Rational) -> tuple[int, Proof]:
        """The pieces that `eps` needs, and why. Each round aims at the last round's count."""
        proof, pieces = Proof([[] for _ in self._groups], self._share), 1
        sources = [
            (s, found) for g, found in zip(self._groups, proof.groups, strict=True) for s in g
        ]
        for _ in range(_RETUNINGS):
            for source, found in sources:
                if not source.only_for_few:
                    found += [(source, bound) for bound in source.curvature.bounds(pieces)]
            earlier, pieces = pieces, proof.least_pieces(eps)
            if pieces == earlier:
                break
        for _ in range(1 if self.norm == "sup" else _RETUNINGS):
            for source, found in sources:
                found += [(source, bound) for bound in source.for_error(eps, pieces)]
            earlier, pieces = pieces, proof.least_pieces(eps)
            if pieces <= earlier + earlier // 16:
                break
        return pieces, proof

    def _witness(self, proof: Proof, pieces: int) -> Witness | None:
        entries = [entry for group in proof.groups for entry in group]
        if not proof.at(pieces) > 0:
            return None
        source, bound = max(entries, key=lambda entry: entry[1].at(pieces))
        part, cell = source.curvature.part, source.curvature.region
        vector = displacement(part, source.curvature.direction)
        stretch = rational(sum(step * step for step in vector))
        everything = [Interval(_ZERO, Rational(1))]
        details = bound.details()
        if part.dimension == 1:
            details["exact_segment"] = [
                [str(origin) for origin in part.origin],
                [str(origin + step) for origin, step in zip(part.origin, part.stride, strict=True)],
            ]
        return Witness(
            output=self.target.formula.output_names[part.output],
            method=bound.method,
            direction=unit_vector(vector),
            region=corners(part, cell.sides) if cell else None,
            curvature=figure_down(abs(cell.bend) / stretch) if cell else 0.0,
            measure=figure_down(cell.volume) if cell else 0.0,
            segment=corners(part, everything) if part.dimension == 1 else None,
            details=details,
        )
