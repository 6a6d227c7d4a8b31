"""Searches, in floats, for the segments and directions along which a function bends most.

Nothing here is trusted: any segment and any direction give a true floor.
"""

from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np

from depthwidth.floors.restriction import Restriction, inputs_of
from depthwidth.target.formula.evaluate import evaluate
from depthwidth.target.formula.graph import Linear
from depthwidth.target.formula.parts import supports
from depthwidth.target.functions.record import Values

# Operands times points, for one round of a search.
_WORK = 6_000_000
_ROUNDS = 40
_LATTICE = 1024
_STEP = 2.0**-9


def _values(part: Restriction, points: Values) -> Values:
    found = evaluate(part.formula, points.reshape(-1, part.dimension))
    return found.reshape(points.shape[:-1])


def _affordable_points(part: Restriction, effort: float) -> int:
    return int(effort * _WORK / (part.cost + 4 * part.dimension))


def _bending(first: Values, middle: Values, last: Values, sign: int = 0) -> Values:
    """Second differences of that sign, or either, without those that rounding could explain."""
    gap = first / 4 - middle / 2 + last / 4
    gap = sign * gap if sign else np.abs(gap)
    return np.nan_to_num(np.where(gap > 4e-16 * np.abs(middle), gap, 0.0), posinf=0.0)


def _coupled_pairs(part: Restriction, most: int) -> list[tuple[int, int]]:
    """Pairs of inputs that meet in some product or function."""
    masks, pairs = supports(part.formula), set[tuple[int, int]]()
    for position, node in enumerate(part.formula.nodes):
        if len(pairs) < most and masks[position].bit_count() > 1 and not isinstance(node, Linear):
            pairs.update(islice(combinations(inputs_of(part.formula, position), 2), most))
    return sorted(pairs)[:most]


def _first_directions(part: Restriction, count: int, rng: np.random.Generator) -> Values:
    """The main diagonal, axes, the diagonals of coupled pairs, and other long diagonals."""
    size = part.dimension
    moves = [{int(axis): 1} for axis in rng.permutation(size)[: max(1, count // 3)]]
    for first, second in _coupled_pairs(part, max(1, count // 4)):
        moves += [{first: 1, second: 1}, {first: 1, second: -1}]
    sparse = np.zeros((len(moves), size))
    for row, move in zip(sparse, moves, strict=True):
        row[list(move)] = list(move.values())
    signs = rng.choice([-1.0, 1.0], (min(count // 6, 1 << min(size, 8)), size))
    return np.vstack([sparse, np.ones((1, size)), signs])


def best_segment(
    part: Restriction, samples: int, effort: float, sign: int = 0
) -> tuple[float, dict[int, tuple[float, float]]]:
    """A segment of the cube on which ∫√|f″| is large: that score, and each axis's two ends.

    A `sign` counts only the stretches that are convex, for 1, or concave, for −1.
    """
    size, rng = part.dimension, np.random.default_rng(0)
    points = _affordable_points(part, effort)
    samples = max(3, min(samples, points // 16 | 1))
    count = max(4, min(192, points // samples))
    along = np.linspace(0, 1, samples)[:, None]

    def scores(segments: Values) -> Values:
        found = _values(part, segments[:, None, 0] * (1 - along) + segments[:, None, 1] * along)
        bends = _bending(found[:, :-2], found[:, 1:-1], found[:, 2:], sign)
        return np.asarray(np.sqrt(bends).sum(axis=1))

    if size == 1:
        return float(scores(np.array([[[0.0], [1.0]]]))[0]), {0: (0.0, 1.0)}
    steps = _first_directions(part, count, rng)
    starts = []
    for rest in (0.5, 0.0, 1.0):
        both = [np.where(steps == 0, rest, (1 + sign * steps) / 2) for sign in (-1, 1)]
        starts.append(np.stack(both, axis=1))
    starts.append(rng.integers(0, 9, (count, 2, size)) / 8)
    segments = np.concatenate(starts)
    ranked = scores(segments)
    results = []
    for index in np.argsort(-ranked, kind="stable")[: 3 if count > 64 else 1]:
        score, segment = float(ranked[index]), segments[index]
        stalls = 0
        for _ in range(_ROUNDS):
            axes, ends = _moves(segment, count, rng)
            trials = np.repeat(segment[None], count, axis=0)
            trials[np.arange(count), :, axes] = ends
            gains = scores(trials)
            order = np.argsort(-gains, kind="stable")
            order = order[gains[order] > score * (1 + 1e-6)]
            if not len(order):
                if (stalls := stalls + 1) == 3:
                    break
                continue
            # In many dimensions, good moves mostly add up: try the best 1, 2, 4, … together.
            merged = np.repeat(segment[None], len(order).bit_length() + 1, axis=0)
            for doubling, trial in enumerate(merged):
                taken = order[: 1 << doubling][::-1]
                trial[:, axes[taken]] = ends[taken].T
            gains = scores(merged)
            score, segment = float(gains.max()), merged[gains.argmax()]
        results.append((score, segment))
    score, segment = max(results, key=lambda result: result[0])
    return score, {axis: (float(a), float(b)) for axis, (a, b) in enumerate(segment.T)}


def _moves(segment: Values, count: int, rng: np.random.Generator) -> tuple[np.ndarray, Values]:
    """Changes to one coordinate each: a swap of its ends, a corner, or a nudge."""
    axes = np.resize(rng.permutation(segment.shape[1]), count)
    current = segment[:, axes].T
    nudges = rng.normal(size=(count, 2)) * 2.0 ** -rng.integers(1, 7, (count, 1))
    nudged = np.clip(current + nudges * (rng.random((count, 2)) < 0.6), 0, 1)
    kinds = rng.random((count, 1))
    ends = np.where(kinds < 0.3, current[:, ::-1], rng.integers(0, 2, (count, 2)))
    return axes, np.round(np.where(kinds < 0.55, ends, nudged) * _LATTICE) / _LATTICE


@dataclass(frozen=True)
class Heading:
    direction: tuple[float, ...]
    sensitivities: tuple[float, ...]
    """How much the curvature changes along each axis."""
    seed: tuple[float, ...]
    """A point of high curvature."""


def best_headings(part: Restriction, effort: float) -> list[Heading]:
    """For the mean square: the best direction found, and the best axis if that is another."""
    size, rng = part.dimension, np.random.default_rng(0)
    affordable = _affordable_points(part, effort)
    samples = max(4, min(128, affordable // 128))
    count = max(4, min(192, affordable // samples))
    points = _STEP + (1 - 2 * _STEP) * rng.random((samples, size))

    def densities(at: Values, steps: Values) -> Values:
        offsets = _STEP * steps[:, None]
        sides = _values(part, at - offsets), _values(part, at + offsets)
        return _bending(sides[0], _values(part, at), sides[1]) ** 0.4

    def scores(steps: Values) -> Values:
        lengths = np.abs(steps).sum(axis=1)
        # Unequal chords count for more than their mean does, up to five times on a diagonal.
        bonus = 5 ** (0.2 * np.minimum(1, lengths - 1) ** 2)
        return np.asarray(densities(points, steps).mean(axis=1) / lengths**0.8 * bonus)

    steps = _first_directions(part, count, rng)
    ranked = scores(steps)
    if not ranked.max() > 0:
        return []
    axis = steps[np.where(np.abs(steps).sum(axis=1) == 1, ranked, -1).argmax()]
    score, best = ranked.max(), steps[ranked.argmax()]
    for _ in range(_ROUNDS // 4):
        trials = np.repeat(best[None], count, axis=0)
        trials[np.arange(count), rng.integers(0, size, count)] += rng.integers(-16, 17, count) / 16
        trials = trials[np.any(trials, axis=1)]
        trials = np.round(trials / np.abs(trials).max(axis=1, keepdims=True) * 64) / 64
        gains = scores(trials)
        if not gains.max(initial=0) > score * 1.002:
            break
        score, best = gains.max(), trials[gains.argmax()]

    headings = []
    for step in [best] if np.array_equal(best, axis) else [best, axis]:
        here = densities(points, step[None])[0]
        changes = np.zeros(size)
        for index in np.argsort(-np.abs(step), kind="stable")[:count]:
            moved = points.copy()
            moved[:, index] = np.roll(points[:, index], 1)
            changes[index] = np.abs(densities(moved, step[None])[0] - here).mean()
        changes = changes / changes.max() + 0.02 if changes.max() > 0 else changes + 1
        seed = np.round(points[here.argmax()] * _LATTICE) / _LATTICE
        headings.append(Heading(*(tuple(array.tolist()) for array in (step, changes, seed))))
    return headings
