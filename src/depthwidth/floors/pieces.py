"""A function of one variable as a piecewise polynomial, with a proven mean squared gap."""

import heapq
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from depthwidth.core.errors import InputError
from depthwidth.core.rigor import Ball, Interval, Polynomial, Rational, to_fraction, upper
from depthwidth.target.box import Box
from depthwidth.target.formula.editor import Editor
from depthwidth.target.formula.enclosure import Undefined, enclose
from depthwidth.target.formula.evaluate import evaluate
from depthwidth.target.formula.extension import extended
from depthwidth.target.formula.graph import Formula
from depthwidth.target.formula.series import expansion
from depthwidth.target.functions.record import Values

Mass = Callable[[Interval], Rational]
"""An upper bound of the probability of an interval."""

_TERMS = 8
_MOST_SPLITS_IN_DOUBT = 200


@dataclass(frozen=True)
class PolynomialPiece:
    """The function is within `error` of the polynomial inside the cell."""

    cell: Interval
    polynomial: Polynomial
    error: Rational


def heights_of(profile: Formula, levels: Values) -> Values:
    """The profile in floats, for searches. A branch that is not taken may be undefined."""
    return evaluate(profile, levels.reshape(-1, 1)).reshape(levels.shape)


def squared_gap(pieces: Sequence[PolynomialPiece], mass: Mass) -> Rational:
    """An upper bound of the mean squared difference between the function and its pieces."""
    return sum((piece.error**2 * mass(piece.cell) for piece in pieces if piece.error), Rational(0))


def fit_pieces(
    profile: Formula, span: Interval, mass: Mass, goal: Rational, limit: int
) -> list[PolynomialPiece]:
    """Pieces in order, halved until `squared_gap` is at most `goal` or there are `limit`."""
    profile = _defined_on(profile, span)
    heap: list[tuple[Rational, Rational, PolynomialPiece]] = []
    gap, pending, doubts = Rational(0), [span], 0
    while pending:
        cell = pending.pop()
        try:
            piece = _fit(profile, cell)
        except Undefined as doubt:
            doubts += 1
            if doubts > _MOST_SPLITS_IN_DOUBT:
                raise InputError(
                    f"{profile.labels[doubt.node]} may be undefined or too large for some norms in "
                    "range. Give a formula that is bounded there, as 1/(1+norm2(x)) is."
                ) from None
            pending += cell.halves()
            continue
        share = squared_gap([piece], mass)
        gap += share
        heapq.heappush(heap, (-share, cell.lo, piece))
        if not pending and gap > goal and len(heap) < limit:
            worst, _, piece = heapq.heappop(heap)
            gap += worst
            pending += piece.cell.halves()
    return sorted((piece for _, _, piece in heap), key=lambda piece: piece.cell.lo)


def _defined_on(profile: Formula, span: Interval) -> Formula:
    """The same function, with its limits taken and each branch kept to where it is taken."""
    with suppress(Undefined):
        enclose(profile, profile.outputs[0], {0: span})
        return profile
    sides = ((to_fraction(span.lo), to_fraction(span.hi)),)
    editor = Editor(profile.input_names, box=Box(profile.input_names, sides, sides))
    nodes = [editor.input(0)]
    for node, label in zip(profile.nodes[1:], profile.labels[1:], strict=True):
        editor.label = label
        nodes.append(editor.repeated(node, nodes))
    return extended(editor, [nodes[profile.outputs[0]]], profile.output_names)[0]


def _fit(profile: Formula, cell: Interval) -> PolynomialPiece:
    """The Taylor polynomial with Lagrange's remainder, or a constant where that is closer."""
    root = profile.outputs[0]
    values = enclose(profile, root, {0: cell})
    constant = PolynomialPiece(cell, Polynomial([values.middle]), values.radius)
    if (found := expansion(profile, root, 0, cell, Ball(1), _TERMS)) is None:
        return constant
    try:
        terms = [Interval.around(ball) for ball in found[0]]
        slack = [*(term.radius for term in terms), upper(abs(found[1]))]
        error = upper(Ball(Polynomial(slack)(cell.radius)))
    except OverflowError:
        return constant
    polynomial = Polynomial([term.middle for term in terms])(Polynomial([-cell.middle, 1]))
    return PolynomialPiece(cell, polynomial, error) if error < constant.error else constant
