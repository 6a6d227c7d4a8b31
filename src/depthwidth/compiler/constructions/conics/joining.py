"""Joins arches into the broken lines P and Q, and refines them all together."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from depthwidth.compiler.circuit.circuit import Floats
from depthwidth.compiler.constructions.bank import zigzag
from depthwidth.compiler.constructions.conics.fit import STATIONS, ConicFit, fitted_arches, gaps_of
from depthwidth.compiler.constructions.conics.minimax import lowered
from depthwidth.compiler.constructions.curve import Curve

# Where a term is flat, its Q must still stay above its rounding error.
_LEAST_SHARE = 2.0**-10
_POWERS = (8, 24, 64, 160, 400)
_BETWEEN = np.array([1 - STATIONS, STATIONS])
# The settings have a row for each knot: its place, its height over the curve, a change to the sag
# of the piece after it, and log Q for the convex term and for the concave one.
_PLACE, _SHIFT, _EXTRA_SAG, _CONVEX, _CONCAVE = range(5)


class Joining:
    def __init__(
        self,
        curve: Curve,
        edges: Floats,
        sags: Floats,
        skews: Floats,
        drops: NDArray[np.int_],
        error: float,
    ) -> None:
        """Each run of one sign, between drops, gets the least Q for which no move passes 1."""
        self._curve, self._concave = curve, sags < 0
        bends = [np.abs(sags[self._concave == side]).max(initial=0) for side in (False, True)]
        if min(bends) <= max(error, 8 * curve.noise):
            self._concave[:] = bends[1] > bends[0]
        self._signs = np.where(self._concave, -1, 1)
        self._signs[drops] = 0
        self._sides = np.array([~self._concave, self._concave])
        self._used = np.pad(self._sides, ((0, 0), (0, 1))) | np.pad(self._sides, ((0, 0), (1, 0)))
        self._start = np.zeros((len(edges), 5))
        self._start[:, _PLACE] = edges
        logs = np.concatenate([[0], np.cumsum(skews)])
        needs = np.log(np.abs(sags) + curve.noise + 1e-300) - (logs[:-1] + logs[1:]) / 2
        cuts = np.concatenate([np.flatnonzero(np.diff(self._concave)) + 1, drops, drops + 1])
        for run in np.split(np.arange(len(sags)), np.unique(cuts)):
            if len(run) and self._signs[run[0]]:
                knots, column = slice(run[0], run[-1] + 2), _CONVEX + self._concave[run[0]]
                self._start[knots, column] = logs[knots] + needs[run].max()
        self._start[:, _SHIFT] = _shifts(gaps_of(curve, edges[:-1], edges[1:]), skews)
        self._movable = ~np.isin(edges, [curve.lo, curve.hi, *curve.kinks])
        self._shares, self._largest, self._rooms = np.zeros(2), 1.0, np.ones(len(sags))

    @cached_property
    def plain(self) -> ConicFit:
        return self._fit(self._start)

    @cached_property
    def refined(self) -> ConicFit:
        """The best fit found for one layer of quotients, with as many pieces as there are knots."""
        roots = np.sqrt(self.plain.denominators.max(axis=1))
        self._shares = 1 / (8 * np.fmax(len(self._signs) * roots / roots.sum(), 1) ** 2)
        settings = lowered(self._start, _POWERS, self._restart, self._errors)
        fits = [self.plain, self._fit(settings)]
        # P/Q may not fit its moves into a window as narrow as the largest. Then shorten some.
        while len(fits) < 4 and fits[-1].error(self._shares) > 1.03 * self._largest:
            self._restart(settings)
            moves = np.sqrt(self._pieces(settings[:-1], settings[1:])[2]) * self._sides
            self._rooms = (np.array([*map(_rooms, moves)]) ** 2 * self._sides).sum(axis=0)
            settings = lowered(settings, _POWERS[1:], self._restart, self._errors)
            fits.append(self._fit(settings))
        return min(fits, key=lambda fit: fit.error(self._shares))

    def _pieces(self, left: Floats, right: Floats) -> tuple[Floats, Floats, Floats]:
        """For each piece: its errors and both Q at the stations, and the square of P/Q's move."""
        ends = np.stack([left, right], axis=-1)
        gaps = gaps_of(self._curve, left[..., _PLACE], right[..., _PLACE])
        gaps -= ends[..., _SHIFT, :] @ _BETWEEN
        logs = np.where(self._concave[:, None], ends[..., _CONCAVE, :], ends[..., _CONVEX, :])
        arches, sags = fitted_arches(gaps, logs[..., 1] - logs[..., 0])
        sags = np.maximum(self._signs * (sags + left[..., _EXTRA_SAG]), 0)
        used = np.stack([self._used.T[:-1], self._used.T[1:]], axis=-1)
        heights = np.exp(ends[..., _CONVEX:, :]) * used @ _BETWEEN
        gaps -= (self._signs * sags)[..., None] * arches
        return gaps, heights, sags / np.exp(logs.mean(axis=-1))

    def _errors(self, left: Floats, right: Floats) -> Floats:
        """The total error each way over the largest so far, and each move over its room."""
        gaps, heights, moves = self._pieces(left, right)
        added = self._shares @ heights
        totals = np.concatenate([added + gaps, added - gaps], axis=-1) / self._largest
        return np.concatenate([totals, (moves / self._rooms)[..., None]], axis=-1)

    def _restart(self, settings: Floats) -> Floats:
        """Scales each Q until a move just fills its room. Returns each setting's natural step."""
        gaps, heights, moves = self._pieces(settings[:-1], settings[1:])
        widest = np.maximum((moves / self._rooms * self._sides).max(axis=1), 1e-3)
        settings[:, _CONVEX:] += np.log(widest)
        self._largest = float((np.abs(gaps) + self._shares * widest @ heights).max()) + 1e-300
        widths = np.diff(settings[:, _PLACE])
        room = np.minimum(np.append(widths, 0), np.append(0, widths)) * self._movable
        sizes = np.full(len(room), 8 * self._largest)
        return np.column_stack([room, sizes, 4 * sizes, self._used.T])

    def _fit(self, settings: Floats) -> ConicFit:
        edges, steps = settings[:, _PLACE], np.arange(float(len(settings)))
        moves = np.sqrt(self._pieces(settings[:-1], settings[1:])[2]) * self._sides
        ratios = np.array([zigzag(steps, row).values for row in np.nan_to_num(moves)])
        windows = np.ptp(ratios, axis=1, keepdims=True)
        heights = np.exp(settings[:, _CONVEX:]).T * windows**2 * self._used
        heights += _LEAST_SHARE * heights.max(axis=1, keepdims=True) * ~self._used
        values = self._curve(edges) + settings[:, _SHIFT]
        return ConicFit(self._curve, edges, values, ratios / np.maximum(windows, 1e-300), heights)


def _shifts(gaps: Floats, skews: Floats) -> Floats:
    """How far to move each knot off the curve, so that the errors of its pieces are centred."""
    arches, sags = fitted_arches(gaps, skews)
    level = 1 - fitted_arches(np.ones_like(gaps), skews)[1][:, None] * arches
    best = ((gaps - sags[:, None] * arches) * level).sum(axis=1) / (level * level).sum(axis=1)
    left, right = np.append(best[0], best), np.append(best, best[-1])
    shifts: Floats = (left + right) / 2
    return shifts


def _rooms(moves: Floats) -> Floats:
    """How far a zigzag in [0, 1] could move on each piece, going outward from its largest move."""
    rooms, peak = np.ones(len(moves)), int(moves.argmax())
    for pieces in (range(peak + 1, len(moves)), range(peak - 1, -1, -1)):
        room = 1.0
        for piece in pieces:
            move = min(float(moves[piece]), room)
            rooms[piece] = room if room < min(0.97, moves[piece] + 0.03) else 1
            room = room + move if room + move <= 1 else max(room - move, 1 - room + move)
    return rooms
