"""The lines and directions of a target from which floors are drawn."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from depthwidth.core.rigor import Rational, float_down, rational
from depthwidth.floors.curvature import Curvature
from depthwidth.floors.directions import best_headings, best_segment
from depthwidth.floors.fits import fit_bounds
from depthwidth.floors.line_table import LineTable
from depthwidth.floors.packing import Packing, packing_for_pieces
from depthwidth.floors.restriction import Restriction, inputs_of, on_box, on_segment
from depthwidth.floors.triples import triples_for_error, triples_for_pieces
from depthwidth.floors.witness import Bound
from depthwidth.target.box import Box
from depthwidth.target.formula.graph import Formula, Linear, operands
from depthwidth.target.formula.parts import extract, independent_groups, supports

_MOST_TRIPLES = 8192
_TRIPLE_WORK = 300_000
# Operands of all the outputs that are searched.
_OUTPUT_WORK = 40_000
_MOST_OUTPUTS = 16
_FINE, _COARSE = 129, 5
FEW_PIECES = 32


@dataclass
class Source:
    curvature: Curvature
    norm: str
    only_for_few: bool = False
    """Whether another source is known to be better past FEW_PIECES."""

    @cached_property
    def _table(self) -> LineTable:
        return LineTable(self.curvature.part)

    @property
    def _most_triples(self) -> int:
        return max(8, min(_MOST_TRIPLES, _TRIPLE_WORK // self.curvature.part.cost))

    def for_pieces(self, pieces: int) -> list[Bound]:
        if self.only_for_few and pieces > FEW_PIECES:
            return []
        found: list[Bound] = [*self.curvature.bounds(pieces)]
        if self.curvature.is_uniform or self.curvature.part.dimension > 1:
            return found
        if self.norm == "sup" and pieces > self._most_triples:
            if found and (known := found[0].at(pieces)):
                line, cells = self.curvature.part, self.curvature.fine_cells
                found += packing_for_pieces(line, cells, pieces, known)
        elif not self._table.is_straight:
            if self.norm == "sup":
                found.append(triples_for_pieces(self._table, pieces))
            else:
                found += fit_bounds(self._table, pieces)
        return found

    def for_error(self, error: Rational, pieces: int) -> list[Bound]:
        """More floors near this error, which is already known to need so many pieces."""
        if self.norm == "mse":
            return self.for_pieces(pieces)
        if self.only_for_few and pieces > FEW_PIECES:
            return []
        if self.curvature.is_uniform:
            return []
        if pieces <= self._most_triples and not self._table.is_straight:
            triples = triples_for_error(self._table, error, self._most_triples)
            if not triples.at(self._most_triples):
                return [triples]
            return [triples, self._packing(error)]
        return [self._packing(error)] if pieces > 1 else []

    def _packing(self, error: Rational) -> Packing:
        barely_more = error * (1 + Rational(1, 2**40))
        return Packing(self.curvature.part, self.curvature.fine_cells, barely_more)


def curved_outputs(formula: Formula, box: Box) -> Iterator[Restriction]:
    """The outputs that are not affine, as many as the work allows."""
    work = count = 0
    for output, root in enumerate(formula.outputs):
        node = formula.nodes[root]
        inputs = len(formula.input_names)
        is_affine = isinstance(node, Linear) and all(term < inputs for term in operands(node))
        if supports(formula)[root] and root >= inputs and not is_affine:
            yield (part := on_box(formula, output, box))
            work, count = work + part.cost, count + 1
            if work > _OUTPUT_WORK or count == _MOST_OUTPUTS:
                return


def sup_sources(formula: Formula, box: Box) -> list[Source]:
    """The segment that is best for many pieces, and those that may be better for few."""
    parts = list(curved_outputs(formula, box))
    chosen = []
    for samples in (_FINE, _COARSE) if parts else ():
        searched = [(*best_segment(part, samples, 1 / len(parts)), part.output) for part in parts]
        _, ends, output = max(searched, key=lambda result: result[0])
        inputs = inputs_of(formula, formula.outputs[output])
        choice = output, {inputs[axis]: pair for axis, pair in ends.items()}
        if choice not in chosen:
            chosen.append(choice)
    return [
        Source(Curvature(on_segment(formula, output, box, shares), "sup"), "sup", index > 0)
        for index, (output, shares) in enumerate(chosen)
    ]


def mse_sources(formula: Formula, box: Box) -> list[list[Source]]:
    """For each output that is searched, the sources of its mean squared error."""
    parts = list(curved_outputs(formula, box))
    groups = []
    for part in parts:
        axis, is_separable = _best_separate_axis(part)
        sources = []
        if axis is not None:
            moving = inputs_of(formula, formula.outputs[part.output])[axis]
            line = on_segment(formula, part.output, box, {moving: (0.0, 1.0)})
            sources.append(Source(Curvature(line, "mse"), "mse"))
        headings = best_headings(part, 1 / len(parts)) if part.dimension > 1 else []
        for heading in headings:
            if is_separable and sum(map(bool, heading.direction)) == 1:
                continue
            direction = [rational(step) for step in heading.direction]
            effort = 1 / math.sqrt(len(parts))
            curvature = Curvature(
                part, "mse", direction, heading.sensitivities, heading.seed, effort
            )
            sources.append(Source(curvature, "mse"))
        groups.append(sources)
    return groups


def _best_separate_axis(part: Restriction) -> tuple[int | None, bool]:
    """The most bent input x for which the function is φ(x) + ψ(the others); whether all are such.

    Every line along that axis then sees the same function, up to a constant.
    """
    formula, top = part.formula, part.formula.nodes[part.root]
    if part.dimension == 1:
        return 0, True
    if not isinstance(top, Linear):
        return None, False
    weights, masks = dict(top.terms), supports(formula)
    terms: dict[Formula, int] = {}
    is_separable = True
    for group in independent_groups(formula, weights):
        used = {masks[node] for node in group} - {0}
        if len(used) == 1 and (mask := used.pop()).bit_count() == 1:
            axis = mask.bit_length() - 1
            term = Linear(tuple((node, weights[node]) for node in group), top.constant * 0)
            terms.setdefault(
                extract(formula, term, [axis], formula.needed_for(group, [axis])), axis
            )
        elif any(masks[node] for node in group):
            is_separable = False

    def bend(term: Formula) -> float:
        profile = LineTable(Restriction(term, 0, (), (), ()))
        return profile.bend("mse") * float_down(profile.unit)

    choices = list(terms)[:256]
    return (terms[max(choices, key=bend)] if choices else None), is_separable
