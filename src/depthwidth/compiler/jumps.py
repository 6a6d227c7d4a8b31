"""Finds where a formula jumps, to refuse a tolerance that no continuous network can meet."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError, UnreachableError
from depthwidth.core.printing import abridged, rounded_up
from depthwidth.target import Target
from depthwidth.target.formula.evaluate import evaluate, values
from depthwidth.target.formula.graph import Formula, Indicator, is_indicator, jumps, operands
from depthwidth.target.formula.limits import MAX_CUTS
from depthwidth.target.formula.parts import supports
from depthwidth.target.functions.record import Values

_POINTS, _BISECTIONS, _CLEAR_BISECTIONS = 512, 64, 28
_STEP = 2.0**-6
_WORK = 100_000


@dataclass(frozen=True)
class Jump:
    """An output takes values from `low` to `high` at and beside each row of `points`. Estimated."""

    points: Values
    low: Values
    high: Values
    """Both have a row for each point, and a column for each output."""
    inputs: int
    """A bit mask of those that decide where the jump is."""
    node: int
    """The comparison or floor that makes it."""


def find_jumps(target: Target) -> list[Jump]:
    formula = target.formula
    makers = {operands(node)[0]: at for at, node in enumerate(formula.nodes) if jumps(node)}
    edges = {edge: isinstance(formula.nodes[at], Indicator) for edge, at in makers.items()}
    if not edges:
        return []
    ((_, most),) = Counter(supports(formula)[argument] for argument in edges).most_common(1)
    if most > MAX_CUTS:
        raise InputError(
            f"The formula branches at {most:,} places on the same inputs, past the limit of "
            f"{MAX_CUTS}. Use fewer branches, or a table with interp."
        )
    probe = replace(formula, outputs=tuple(edges))
    found, sample = [], _sample(target)
    heights = evaluate(probe, sample).T
    for argument, own in list(zip(edges, heights, strict=True))[
        : 1 + _WORK // len(formula.nodes) // target.outputs
    ]:
        level = 0.0 if edges[argument] else float(np.floor(np.nanmax(own)))
        # The argument may stay on its level over a whole region. Only the rims of that can jump.
        limits = (level, np.nextafter(level, np.inf)) if (own == level).any() else (level,)
        brackets = [_crossings(formula, argument, limit, sample, own) for limit in limits]
        points, before, after = map(np.vstack, zip(*brackets, strict=True))
        if len(points):
            ends = np.array([evaluate(probe, side).T for side in (before, after)])
            taken = _values_across(formula, edges, points, ends, np.ptp(heights, axis=1))
            mask = supports(formula)[argument]
            low, high = taken.min(axis=0).T, taken.max(axis=0).T
            found.append(Jump(points, low, high, mask, makers[argument]))
    return found


def _values_across(
    formula: Formula, edges: Mapping[int, bool], points: Values, ends: Values, spans: Values
) -> Values:
    """The outputs just before, on and just after each point, by side, output and point.

    `ends` holds the argument of each edge before and after the points. All that change sides there
    do so together, since their jumps may cancel, as in (x > 0) - (sin(x) > 0).
    """
    levels = np.where(np.array([*edges.values()])[:, None], 0.0, np.floor(ends.max(axis=0)))
    sides = np.sign(ends - levels)
    # An argument that jumps itself follows the edges that it is made from.
    passes = (sides[0] != sides[1]) & (np.abs(ends[1] - ends[0]) <= _STEP * spans[:, None])
    passing = [(argument, at) for at, argument in enumerate(edges) if passes[at].any()]
    taken = []
    for side in (sides[0], np.zeros_like(levels), sides[1]):
        given = dict(enumerate(points.T))
        for argument, at in sorted(passing):
            beside = np.nextafter(levels[at], levels[at] + side[at])
            given[argument] = np.where(passes[at], beside, values(formula, argument, given))
        taken.append([values(formula, root, given) for root in formula.outputs])
    return np.array(taken)


def _sample(target: Target) -> Values:
    """Random points, many of them on faces and corners, where a jump is often largest."""
    assert target.box is not None
    rng = np.random.default_rng(0)
    inside = target.box.sample(rng, _POINTS)
    ends = np.where(rng.random(inside.shape) < 0.5, *target.box.nearest())
    return np.where(rng.random(inside.shape) < np.linspace(0, 1, _POINTS)[:, None], ends, inside)


def _crossings(
    formula: Formula, argument: int, limit: float, sample: Values, heights: Values
) -> tuple[Values, Values, Values]:
    """Points where the argument reaches the limit, and others on each side, clear of rounding."""
    sides = sample[heights < limit], sample[heights >= limit]
    shape = sample.shape if all(map(len, sides)) else (0, sample.shape[1])
    below, above = clear = tuple(np.resize(side, shape) for side in sides)
    for count in range(_BISECTIONS if len(below) else 0):
        clear = (below, above) if count == _CLEAR_BISECTIONS else clear
        middle = np.where(below == above, below, below / 2 + above / 2)
        is_below = (values(formula, argument, dict(enumerate(middle.T))) < limit)[:, None]
        below, above = np.where(is_below, middle, below), np.where(is_below, above, middle)
    return above, clear[0], clear[1]


def refuse_jumps(
    target: Target, found: list[Jump], eps: Sequence[float], rtol: Sequence[float]
) -> None:
    """Raise unless one value can be within the tolerance of both sides of every jump."""
    worst, message = 0.0, ""
    for jump in found:
        needed = np.nan_to_num(jump.high - jump.low - (abs(jump.low) + abs(jump.high)) * rtol) / 2
        excess = np.where(needed > eps, needed, 0.0)
        row, output = np.unravel_index(excess.argmax(), excess.shape)
        if excess[row, output] > worst:
            worst = float(excess[row, output])
            message = _message(target, jump, int(row), int(output), worst)
    if message:
        raise UnreachableError(message)


def _message(target: Target, jump: Jump, row: int, output: int, least: float) -> str:
    formula, sizes = target.formula, (jump.high - jump.low)[:, output]
    # The other inputs matter only if the size of the jump depends on them.
    is_constant = np.ptp(sizes) <= 1e-9 * sizes[row]
    named = jump.inputs | (0 if is_constant else supports(formula)[formula.outputs[output]])
    assert target.box is not None
    spans = np.abs(target.box.nearest()).max(axis=0)
    point = np.where(np.abs(jump.points[row]) < 1e-15 * spans, 0.0, jump.points[row])
    place = [
        f"{name} = {point[at]:.6g}"
        for at, name in enumerate(formula.input_names)
        if named >> at & 1
    ]
    enough = rounded_up(least * (1 - 1e-12))
    is_named = target.outputs > 1 or target.stated_eps
    subject = formula.output_names[output] if is_named else "The formula"
    cure = "Otherwise make the branches meet, or keep the box to one side of the jump."
    if is_indicator(formula):
        cure += (
            f" For the indicator of a ball, use {option('mse')} for a mean squared error, or "
            f"{option('margin')} to be exact away from the boundary."
        )
    return formula.located(
        jump.node,
        f"{subject} jumps by {sizes[row]:.3g} at {abridged(place, 4)}, and a network is "
        f"continuous. The least {option('eps')} that could work is {enough}. These figures are "
        f"estimated, by sampling. {cure}",
    )
