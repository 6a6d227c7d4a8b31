"""The size that a network needs when its outputs have their own tolerances, or relative ones."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product

import numpy as np

from depthwidth.core.rigor import Interval, Rational, float_up, working_precision
from depthwidth.core.tolerance import Tolerance
from depthwidth.floors import counting
from depthwidth.floors.analysis import Floors
from depthwidth.floors.decimals import most_meant_by
from depthwidth.floors.relative import RelativeLine
from depthwidth.floors.restriction import Restriction, inputs_of, on_segment
from depthwidth.floors.sources import curved_outputs
from depthwidth.floors.witness import Witness, corners, displacement, unit_vector
from depthwidth.target.box import Box
from depthwidth.target.formula.graph import Formula

_MOST_SEGMENTS = 120
# Operands of all the segments that are compared.
_WORK = 20_000
_MOVES = (0.0, 1.0), (0.0, 0.0), (1.0, 1.0), (1.0, 0.0), (0.5, 0.5)


@dataclass(frozen=True)
class Needs:
    """What every network within a tolerance has: `pieces` along the line of `witness`."""

    tolerance: Tolerance
    pieces: int
    witness: Witness | None
    absolute: tuple[tuple[Floors, float], ...]
    """For each output, its own floors, and the most that it may err by anywhere."""

    def least_width(self, depth: int) -> int:
        widths = (floors.least_width(eps, depth) for floors, eps in self.absolute)
        return max([counting.least_width(self.pieces, depth), *widths])

    def least_neurons(self, depth: int | None = None) -> int:
        counts = (floors.least_neurons(eps, depth) for floors, eps in self.absolute)
        return max([counting.least_neurons(self.pieces, depth), *counts])


class ToleranceFloors:
    """Analyses the outputs of a target one by one, for any number of tolerances."""

    def __init__(self, floors: Floors) -> None:
        self._floors, self._target = floors, floors.target
        self._single: dict[int, Floors] = {0: floors} if floors.target.outputs == 1 else {}

    def needs(self, tolerance: Tolerance) -> Needs:
        if (eps := tolerance.single) is not None:
            floors = self._floors
            return Needs(
                tolerance, floors.least_pieces(eps), floors.witness_for(eps), ((floors, eps),)
            )
        formula, box, absolute = self._target.formula, self._floors.box, []
        found: list[tuple[int, Witness | None]] = [(1, None)]
        for part in curved_outputs(formula, box):
            eps, rtol = tolerance.eps[part.output], tolerance.rtol[part.output]
            floors = self._alone(part.output)
            if rtol:
                found.append(_along_a_line(formula, box, part, eps, rtol))
                size = self._floors.output_sizes[part.output]
                eps = min(float_up(most_meant_by(eps) + most_meant_by(rtol) * size), 1e308)
            if eps < 1e308:
                absolute.append((floors, eps))
                found.append((floors.least_pieces(eps), floors.witness_for(eps)))
        return Needs(tolerance, *max(found, key=lambda pair: pair[0]), tuple(absolute))

    def _alone(self, output: int) -> Floors:
        if output not in self._single:
            formula, chosen = self._target.formula, slice(output, output + 1)
            names = formula.output_names[chosen]
            alone = replace(formula, outputs=formula.outputs[chosen], output_names=names)
            self._single[output] = Floors(replace(self._target, formula=alone))
        return self._single[output]


@working_precision()
@np.errstate(all="ignore")
def _along_a_line(
    formula: Formula, box: Box, part: Restriction, eps: float, rtol: float
) -> tuple[int, Witness | None]:
    """The pieces that the most demanding of some edges and diagonals of the box needs."""
    most = max(2, min(_MOST_SEGMENTS, _WORK // part.cost))
    lines = islice(_segments(formula, box, part.output), most)
    best = max((RelativeLine(line, eps, rtol) for line in lines), key=lambda one: one.estimate)
    (pieces, method, details), line = best.proven(), best.line
    ends = [
        [str(origin + share * step) for origin, step in zip(line.origin, line.stride, strict=True)]
        for share in (0, 1)
    ]
    witness = Witness(
        output=formula.output_names[part.output],
        method=method,
        direction=unit_vector(displacement(line, [Rational(1)])),
        region=None,
        curvature=0.0,
        measure=0.0,
        segment=corners(line, [Interval(Rational(0), Rational(1))]),
        details={**details, "exact_segment": ends},
    )
    return pieces, witness if pieces > 1 else None


def _segments(formula: Formula, box: Box, output: int) -> Iterator[Restriction]:
    """Each input rises, falls, or rests at an end or the middle: every way, or at random."""
    inputs, rng = inputs_of(formula, formula.outputs[output]), np.random.default_rng(0)
    ways: Iterable[Sequence[int]] = product(range(len(_MOVES)), repeat=len(inputs))
    if len(_MOVES) ** len(inputs) > 2 * _MOST_SEGMENTS:
        drawn = rng.integers(0, len(_MOVES), (_MOST_SEGMENTS, len(inputs))).tolist()
        ways = [[0] * len(inputs), *drawn]
    for way in ways:
        if 0 in way:
            shares = {index: _MOVES[move] for index, move in zip(inputs, way, strict=True)}
            yield on_segment(formula, output, box, shares)
