"""Shrinks a curve's range by its mirror symmetries, before it is approximated.

On [0, π], sin(t) = sin(z) with z = π/2 − |t − π/2|, so two hinges leave only [0, π/2] to build.
In general, if f(c + s) − f(c − s) is linear in s, f(t) is a broken line plus f of a zigzag that
turns at c. Evenly spaced mirrors fold a periodic curve onto half a period.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from depthwidth.compiler.circuit.circuit import Circuit, Floats
from depthwidth.compiler.constructions.bank import Broken, Part, bank_of
from depthwidth.compiler.constructions.curve import Curve, zeros
from depthwidth.compiler.constructions.design import Block, Design
from depthwidth.core.affine import Form

_MOST_CANDIDATES = 12
_MOST_MIRRORS = 4000
_PIECES_PER_LEVEL = 4
# A mirror near an end of the range saves less than it costs.
_LEAST_SIDE = 0.1
# In units of the curve's sampling noise.
_TOLERANCE = 16


@dataclass(frozen=True)
class _Level:
    """A zigzag that turns at the inner edges, and is the identity on the piece `kept`."""

    edges: Floats
    kept: int

    def lines(self, curve: Curve) -> tuple[Broken, Broken]:
        """What is left of the curve once its folded copy is taken away, and the zigzag."""
        pieces = np.arange(len(self.edges) - 1)
        slopes = np.where((pieces - self.kept) % 2, -1.0, 1.0)
        values = np.concatenate([[0], np.cumsum(slopes * np.diff(self.edges))])
        values += self.edges[self.kept] - values[self.kept]
        rest = curve(self.edges) - curve(values)
        rest[np.abs(rest) <= _TOLERANCE * curve.noise] = 0
        return Broken.through(self.edges, rest), Broken(values, slopes)

    def asymmetry(self, curve: Curve) -> float:
        points = curve.probes[(self.edges[0] <= curve.probes) & (curve.probes <= self.edges[-1])]
        rest, folded = (np.interp(points, self.edges, line.values) for line in self.lines(curve))
        return float(np.abs(curve(points) - curve(folded) - rest).max(initial=0))


class Fold:
    def __init__(self, curve: Curve, mirrors: Floats) -> None:
        self._curve = curve
        edges = np.concatenate([[curve.lo], mirrors, [curve.hi]])
        kept = int(np.diff(edges).argmax()) if len(mirrors) < 2 else len(mirrors) // 2
        self._whole = _Level(edges, kept)
        self.asymmetry = self._whole.asymmetry(curve)
        self.reduced = curve.between(float(edges[kept]), float(edges[kept + 1]))
        self.best_levels = max(1, round(math.log(len(mirrors) + 1, _PIECES_PER_LEVEL)))
        self._levels = cache(self._split)

    def around(self, inner: Design, depth: int) -> Design:
        """The whole curve in at most `depth` more layers, given a design for the reduced one."""
        levels, tilt = self._levels(depth)
        error, gain, measure = self.asymmetry * len(levels), tilt + inner.gains[0], inner.measure
        far = max(abs(self._curve.lo), abs(self._curve.hi))

        def emit(circuit: Circuit, operands: Sequence[Form]) -> tuple[Form, Block]:
            whole = inner.emit
            for level in reversed(levels):
                main, folded = level.lines(self._curve)
                whole = bank_of(level.edges, main, [Part("curve", 1.0, folded, whole)])
            return whole(circuit, operands)

        return Design(
            key=("fold", depth, inner.key),
            hinges=sum(len(level.edges) - 1 for level in levels) + inner.hinges,
            levels=len(levels) + inner.levels,
            error=error + inner.error,
            gains=(gain,),
            rounding=inner.rounding + len(levels[0].edges) ** 2 * far * gain,
            emit=emit,
            measure=None if measure is None else lambda: error + measure(),
        )

    def _split(self, depth: int) -> tuple[list[_Level], float]:
        """Each level turns at every few mirrors. Also returns how steep their lines are."""
        edges, kept = self._whole.edges, self._whole.kept
        levels: list[_Level] = []
        for left in range(depth, 1, -1):
            stride = round((len(edges) - 1) ** (1 - 1 / left))
            start = min(kept, len(edges) - 2 - stride)
            # The stretch that is kept must lie between two mirrors, so that no other is longer.
            if stride > 1 and (start >= 1 or levels) and 0 <= start <= kept < start + stride:
                chosen = [0, *range(start % stride or stride, len(edges) - 1, stride), -1]
                levels.append(_Level(edges[chosen], chosen.index(start)))
                edges, kept = edges[start : start + stride + 1], kept - start
        levels.append(_Level(edges, kept))
        tilt = sum(float(np.abs(level.lines(self._curve)[0].slopes).max()) for level in levels)
        return levels, tilt


def find_fold(curve: Curve) -> Fold | None:
    """A way to fold the curve, if it has a mirror at an extreme, at its middle or at zero."""
    rising = np.sign(np.diff(curve.heights))
    moving = np.flatnonzero(rising)
    turns = moving[:-1][rising[moving[:-1]] != rising[moving[1:]]]
    guesses = curve.probes[turns + 1]
    mirrors = [
        mirror
        for at, guess in enumerate(guesses[:_MOST_CANDIDATES])
        if (mirror := _refined(curve, float(guess), np.delete(guesses, at))) is not None
    ]
    options = [np.array([mirror]) for mirror in (0.0, curve.lo / 2 + curve.hi / 2, *mirrors)]
    if len(mirrors) > 1:
        options.insert(0, _periodic(curve, mirrors[0], mirrors[1] - mirrors[0]))
    width = curve.hi - curve.lo
    for option in options:
        if len(option) and min(option[-1] - curve.lo, curve.hi - option[0]) > _LEAST_SIDE * width:
            fold = Fold(curve, option)
            if fold.asymmetry <= _TOLERANCE * curve.noise * math.sqrt(len(option)):
                return fold
    return None


def _refined(curve: Curve, guess: float, others: Floats) -> float | None:
    """The mirror near a guess, if there is one: where the curve is level across a wide step."""
    room = float(np.abs(np.concatenate([others, [curve.lo, curve.hi]]) - guess).min())
    near = zeros(
        lambda t: curve(t + room / 2) - curve(t - room / 2), guess + np.array([-0.4, 0.4]) * room
    )
    if not len(near):
        return None
    steps = np.linspace(0, room / 2, 9)
    lopsided = np.abs(curve(near[0] + steps) - curve(near[0] - steps)).max()
    return float(near[0]) if lopsided <= _TOLERANCE * curve.noise else None


def _periodic(curve: Curve, first: float, spacing: float) -> Floats:
    count = (curve.hi - curve.lo) / spacing if spacing > 0 else math.inf
    if count > _MOST_MIRRORS:
        return np.empty(0)
    # A far mirror fixes the spacing to full precision.
    steps = math.floor((curve.hi - first) / spacing - 0.5)
    guess = first + steps * spacing
    if steps > 1 and (last := _refined(curve, guess, np.array([guess - spacing]))) is not None:
        spacing = (last - first) / steps
    mirrors = first + spacing * np.arange(math.floor((curve.lo - first) / spacing), count + 1)
    margin = 2.0**-44 * spacing
    inside: Floats = mirrors[(mirrors > curve.lo + margin) & (mirrors < curve.hi - margin)]
    return inside
