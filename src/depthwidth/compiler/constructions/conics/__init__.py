"""Any curve, from one layer of hinges and up to two quotients P²/Q.

The pieces are parts of hyperbolas, and the hinges grow as eps^(−1/4). A quotient with one layer
grows at that rate too, which is the least that any network of depth 3 can have.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from depthwidth.compiler.circuit.circuit import Circuit, Floats
from depthwidth.compiler.constructions.bank import Part, bank_of
from depthwidth.compiler.constructions.conics.knots import ConicFitter
from depthwidth.compiler.constructions.curve import Curve
from depthwidth.compiler.constructions.design import Block, Design, Style, least
from depthwidth.compiler.constructions.quotients import over
from depthwidth.compiler.constructions.spline import square_errors
from depthwidth.compiler.constructions.squares import SquareShape, square_shape
from depthwidth.core.affine import Form

Counts = NDArray[np.int_]

MAX_PIECES = 512
# The checker's bound may exceed the sampled error by this factor.
_ALLOWANCE = 1.012
# Refining a shallow fit leaves about this share of its error, most of it in the quotients.
_REFINED, _IN_QUOTIENTS = 0.5, 0.7


class Conic:
    def __init__(self, curve: Curve) -> None:
        self._curve = curve
        self._fitters = ConicFitter(curve, False), ConicFitter(curve, True)
        self._figures = cache(self._estimates)
        self._within, self._sized = cache(self._best_within), cache(self._design)

    def design(self, price: float, style: Style) -> Design:
        """`style.levels` must be at least 2."""
        levels, floor, most = style.levels - 1, 16 * self._curve.noise, 1
        limit = min(style.width or MAX_PIECES, MAX_PIECES)
        while most < limit:
            error = self._figures(most, levels == 1)[0, -1]
            if error <= floor or price * error <= most / 8:
                break
            most = min(limit, max(most + 1, most * 3 // 2))
        room = len(square_errors("sawtooth", levels)) - 1
        if style.width:
            # Beside the hinges are the sum so far and, until the last layer, both Q.
            room = min(room, levels * max(style.width - (3 if levels > 1 else 1), 0))

        def good_enough(hinges: int) -> bool:
            pieces, rest, error = self._within(hinges, most, room, levels)
            worth = pieces / 4 + max(1.8, rest / 4 / levels)
            return error <= floor or price * error <= worth

        hinges = least(good_enough, 1, most + room)
        pieces, rest, error = self._within(hinges, most, room, levels)
        if levels == 1 and style.width and pieces + rest == limit + room:
            # Nothing wider is allowed, so the refined fit decides, and not its estimate.
            error = self._split(pieces, rest, levels)[0]
        return self._sized(pieces, rest, levels, error)

    def _estimates(self, most: int, shallow: bool) -> Floats:
        """`ConicFit.figures` for 1 to `most` pieces."""
        figures = self._fitters[shallow].estimates(np.arange(1.0, most + 1))
        if shallow:
            added = _shared(figures[1:3], np.arange(most), 1)[1]
            total = _REFINED * (np.clip(added, figures[0] / 4, figures[0]) + added)
            figures[0] = (1 - _IN_QUOTIENTS) * total
            figures[1:3] *= _IN_QUOTIENTS * total / np.maximum(added, 1e-300)
        return figures

    def _best_within(
        self, hinges: int, most: int, room: int, levels: int
    ) -> tuple[int, int, float]:
        """The best number of pieces, the hinges that are left for the quotients, and the error."""
        figures = self._figures(most, levels == 1)[:, :hinges]
        rests = np.minimum(hinges - 1 - np.arange(figures.shape[1]), room)
        errors = np.nan_to_num(figures[0] + _shared(figures[1:3], rests, levels)[1], nan=np.inf)
        best = int(errors.argmin())
        return best + 1, int(rests[best]), float(errors[best]) * _ALLOWANCE

    def _design(self, pieces: int, rest: int, levels: int, error: float) -> Design:
        _, *largest, steepness, rounding = self._figures(pieces, levels == 1)[:, -1].tolist()
        first = int(_shared(np.array(largest), np.array([rest]), levels)[0][0])
        shapes = [square_shape(count, "sawtooth", levels) for count in (first, rest - first)]
        # Each Q is carried to each of its layers but the first.
        carries = sum(max(shape.levels - 1, 0) for shape in shapes)
        depth = max(shape.levels for shape in shapes)
        rounding += sum(4 * q * shape.rounding for q, shape in zip(largest, shapes, strict=True))
        return Design(
            key=("conic", pieces, rest, min(levels, depth + 1)),
            hinges=pieces - (pieces == 1) + rest + carries,
            levels=(pieces > 1) + depth,
            error=error,
            gains=(steepness,),
            rounding=rounding + 8 * depth * self._curve.size,
            emit=lambda circuit, operands: self._emit(circuit, operands, pieces, rest, levels),
            measure=lambda: self._split(pieces, rest, levels)[0],
        )

    def _split(self, pieces: int, rest: int, levels: int) -> tuple[float, list[SquareShape]]:
        """The error of the real fit, with the best shapes for its convex and its concave term."""
        fit, errors = self._fitters[levels == 1].conic(pieces), square_errors("sawtooth", levels)
        largest = fit.denominators.max(axis=1)
        guess = int(_shared(largest, np.array([rest]), levels)[0][0])
        nearby = range(max(guess - 3, 0), min(guess + 3, rest) + 1) if largest.all() else [guess]
        error, first = min((fit.error(errors[[count, rest - count]]), count) for count in nearby)
        shapes = [square_shape(count, "sawtooth", levels) for count in (first, rest - first)]
        return error * _ALLOWANCE, shapes

    def _emit(
        self, circuit: Circuit, operands: Sequence[Form], pieces: int, rest: int, levels: int
    ) -> tuple[Form, Block]:
        fit, shapes = self._fitters[levels == 1].conic(pieces), self._split(pieces, rest, levels)[1]
        main, terms = fit.lines
        parts = []
        for weight, top, bottom in terms:
            emit = over(shapes[weight < 0].emitter(-0.5, 0.5), bottom.span[1])
            parts.append(Part("quotient", weight, top, emit, bottom))
        form, block = bank_of(fit.edges, main, parts)(circuit, operands)
        return form, {**block, "kind": "conic"}


def _shared(largest: Floats, hinges: Counts, levels: int) -> tuple[Counts, Floats]:
    """How many of the hinges the convex term should have, and about the error of both terms.

    `largest` has the largest Q of each term. The two are seldom in the same place.
    """
    errors = square_errors("sawtooth", levels)
    firsts = np.rint(np.linspace(0, 1, 33)[:, None] * hinges).astype(int)
    totals = np.hypot(largest[0] * errors[firsts], largest[1] * errors[hinges - firsts])
    best = totals.argmin(axis=0), np.arange(len(hinges))
    return firsts[best], totals[best]
