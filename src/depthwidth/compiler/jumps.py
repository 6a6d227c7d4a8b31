"""Finds where a formula jumps, to refuse a tolerance that no continuous network can meet."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError, UnreachableError
from depthwidth.core.printing import abridged, rounded_up
from depthwidth.target import Target
from depthwidth.target.formula.evaluate import values
from depthwidth.target.formula.graph import Indicator, is_indicator, jumps, operands
from depthwidth.target.formula.limits import MAX_CUTS
from depthwidth.target.formula.parts import supports
from depthwidth.target.functions.record import Values

_POINTS, _BISECTIONS = 512, 64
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


def find_jumps(target: Target) -> list[Jump]:
    formula = target.formula
    edges = {
        operands(node)[0]: isinstance(node, Indicator) for node in formula.nodes if jumps(node)
    }
    if not edges:
        return []
    ((_, most),) = Counter(supports(formula)[argument] for argument in edges).most_common(1)
    if most > MAX_CUTS:
        raise InputError(
            f"The formula branches at {most:,} places on the same inputs, past the limit of "
            f"{MAX_CUTS}. Use fewer branches, or a table with interp."
        )
    found, sample = [], _sample(target)
    for argument, is_at_zero in list(edges.items())[
        : 1 + _WORK // len(formula.nodes) // target.outputs
    ]:
        heights = values(formula, argument, dict(enumerate(sample.T)))
        level = 0.0 if is_at_zero else float(np.floor(np.nanmax(heights)))
        points = np.vstack(
            [sample[heights == level], *_crossings(target, argument, level, sample, heights)]
        )
        sides = [
            level,
            *(np.nextafter(level, end) for end in (np.nanmin(heights), np.nanmax(heights))),
        ]
        given = [
            {**dict(enumerate(points.T)), argument: np.full(len(points), side)} for side in sides
        ]
        taken = np.array([[values(formula, root, at) for root in formula.outputs] for at in given])
        if taken.size:
            mask = supports(formula)[argument]
            found.append(Jump(points, taken.min(axis=0).T, taken.max(axis=0).T, mask))
    return found


def _sample(target: Target) -> Values:
    """Random points, many of them on faces and corners, where a jump is often largest."""
    assert target.box is not None
    rng = np.random.default_rng(0)
    inside = target.box.sample(rng, _POINTS)
    ends = np.where(rng.random(inside.shape) < 0.5, *target.box.nearest())
    return np.where(rng.random(inside.shape) < np.linspace(0, 1, _POINTS)[:, None], ends, inside)


def _crossings(
    target: Target, argument: int, level: float, sample: Values, heights: Values
) -> Iterator[Values]:
    below, above = sample[heights < level], sample[heights > level]
    if len(below) and len(above):
        below, above = (np.resize(side, sample.shape) for side in (below, above))
        for _ in range(_BISECTIONS):
            middle = np.where(below == above, below, below / 2 + above / 2)
            is_below = (values(target.formula, argument, dict(enumerate(middle.T))) < level)[
                :, None
            ]
            below, above = np.where(is_below, middle, below), np.where(is_below, above, middle)
        yield above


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
    subject = formula.output_names[output] if target.outputs > 1 else "The formula"
    cure = "Otherwise make the branches meet, or keep the box to one side of the jump."
    if is_indicator(formula):
        cure = (
            f"For an indicator, use {option('mse')} for a mean squared error, or "
            f"{option('margin')} to be exact away from the boundary."
        )
    return (
        f"{subject} jumps by {sizes[row]:.3g} at {abridged(place, 4)}, and a network is "
        f"continuous. The least {option('eps')} that could work is {enough}. {cure}"
    )
