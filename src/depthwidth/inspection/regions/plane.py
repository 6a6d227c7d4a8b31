"""Cutting convex polygons along the zero lines of one layer's neurons.

Each round cuts every unfinished polygon in two. A half is then tested only against the neurons
that crossed the whole, so the work follows the number of regions, not regions × neurons.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from depthwidth.inspection.regions.cells import (
    Cells,
    Neurons,
    Signs,
    Split,
    cross,
    points_of,
    starts_of,
    with_positive_denominators,
)
from depthwidth.inspection.regions.integers import Indices, Integers, Mask

# From here on it pays to foresee the limit: the crossings would fill memory before the polygons.
_MANY_CROSSINGS = 200_000


@dataclass(frozen=True)
class _Round:
    """The next round's polygons are the positive halves of those cut here, then the negative."""

    is_cut: Mask
    finished: Cells
    active_polygons: Indices
    """With `active_forms`: the neurons found, in this round, to be active on a whole polygon."""
    active_forms: Indices


def split_polygons(cells: Cells, neurons: Neurons, check_added: Callable[[int], None]) -> Split:
    """`check_added` hears a number of polygons that the cuts surely add, and may stop the work."""
    # Cutting in a shuffled order halves a stack of parallel lines, as in quicksort.
    shuffled = np.random.default_rng(0).permutation(neurons.width)
    polygons = np.repeat(np.arange(len(cells)), neurons.width)
    forms = polygons * neurons.width + np.tile(shuffled, len(cells))
    last_cuts = np.empty(0, dtype=np.intp)
    rounds: list[_Round] = []
    added = 0
    while len(cells):
        rows, starts = cells.rows_of(polygons)
        signs = neurons.signs(np.repeat(forms, np.diff(starts)), cells, rows)
        positive = np.logical_or.reduceat(signs > 0, starts[:-1])
        negative = np.logical_or.reduceat(signs < 0, starts[:-1])
        active, crossing = positive & ~negative, np.flatnonzero(positive & negative)
        is_chosen = np.diff(polygons[crossing], prepend=-1) > 0
        chosen, waiting = crossing[is_chosen], crossing[~is_chosen]
        is_cut = np.zeros(len(cells), dtype=bool)
        is_cut[polygons[chosen]] = True
        rounds.append(
            _Round(
                is_cut,
                cells.take(np.flatnonzero(~is_cut)),
                np.concatenate([np.arange(len(last_cuts)), polygons[active]]),
                np.concatenate([last_cuts, forms[active]]),
            )
        )
        if len(crossing) > _MANY_CROSSINGS:
            # Each different line that crosses a polygon will add at least one more.
            pairs = polygons[crossing] * len(neurons.exact) + neurons.lines[forms[crossing]]
            check_added(added + 1 + int(np.count_nonzero(np.diff(np.sort(pairs)))))
        added += len(chosen)
        check_added(added)

        whole, last_cuts = cells.take(polygons[chosen]), forms[chosen]
        sign_rows = np.arange(whole.starts[-1])
        sign_rows += np.repeat(starts[chosen] - whole.starts[:-1], whole.sizes)
        cells = _halves(whole, neurons.exact[last_cuts], signs[sign_rows])
        halves = (np.cumsum(is_chosen) - 1)[~is_chosen]
        polygons = np.concatenate([halves, halves + len(chosen)])
        forms = np.tile(forms[waiting], 2)
    return _in_tree_order(rounds, neurons.width)


def _halves(cells: Cells, lines: Integers, signs: Signs) -> Cells:
    """Each polygon's positive half, then each one's negative half, from its corners' signs."""
    count = len(signs)
    owners = np.repeat(np.arange(len(cells)), cells.sizes)
    following = np.arange(1, count + 1)
    following[cells.starts[1:] - 1] = cells.starts[:-1]
    is_crossed = signs * signs[following] < 0
    # A corner comes from two lines, never from two corners, so its digits do not pile up.
    new = with_positive_denominators(cross(cells.sides[is_crossed], lines[owners[is_crossed]]))
    corners = np.concatenate([cells.corners, new])
    points = np.concatenate([cells.points, points_of(new)])
    sides = np.concatenate([cells.sides, lines])

    own = np.arange(count)
    candidates = np.stack([own, count + np.cumsum(is_crossed) - 1], axis=1)
    parts = []
    for here in (signs, -signs):
        is_kept = np.stack([here >= 0, is_crossed], axis=1)
        turns_onto_line = np.stack([(here == 0) & (here[following] < 0), here > 0], axis=1)
        side_rows = np.where(turns_onto_line, (count + owners)[:, None], own[:, None])[is_kept]
        sizes = np.add.reduceat(is_kept.sum(axis=1), cells.starts[:-1])
        rows = candidates[is_kept]
        parts.append(Cells(corners[rows], points[rows], sides[side_rows], starts_of(sizes)))
    return Cells.joined(parts)


def _in_tree_order(rounds: list[_Round], width: int) -> Split:
    """Order the finished polygons so that those inside any earlier polygon are consecutive."""
    leaves = [np.empty(0, dtype=np.intp)]
    for round_ in reversed(rounds):
        inside = np.ones(len(round_.is_cut), dtype=np.intp)
        inside[round_.is_cut] = leaves[0].reshape(2, -1).sum(axis=0)
        leaves.insert(0, inside)

    bounds = starts_of(leaves[0])
    first = bounds[:-1]
    active = np.zeros(len(first) * width, dtype=bool)
    places, turned_on, turned_off = [], [], []
    for round_, inside, inside_halves in zip(rounds, leaves, leaves[1:], strict=False):
        parents, neurons = np.divmod(round_.active_forms, width)
        start = first[round_.active_polygons]
        stop = start + inside[round_.active_polygons]
        from_first = start == bounds[parents]
        active[round_.active_forms[from_first]] = True
        turned_on.append((start * width + neurons)[~from_first])
        turned_off.append((stop * width + neurons)[stop < bounds[parents + 1]])
        places.append(first[~round_.is_cut])
        first = first[round_.is_cut]
        first = np.concatenate([first, first + inside_halves[: len(first)]])

    on, off = np.concatenate(turned_on), np.concatenate(turned_off)
    switches, slots = np.unique(np.concatenate([on, off]), return_inverse=True)
    signs = np.bincount(slots, np.repeat([1, -1], [len(on), len(off)])).astype(np.int8)
    children, neurons = np.divmod(switches[signs != 0], width)
    finished = Cells.joined([round_.finished for round_ in rounds])
    ordered = finished.take(np.argsort(np.concatenate(places)))
    at_first = active.reshape(len(bounds) - 1, width)
    return Split(ordered, bounds[:-1], at_first, children, neurons, signs[signs != 0])
