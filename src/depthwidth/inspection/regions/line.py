"""Cutting intervals at the zeros of one layer's neurons."""

import numpy as np

from depthwidth.inspection.regions.cells import (
    Cells,
    Neurons,
    Split,
    points_of,
    with_positive_denominators,
)
from depthwidth.inspection.regions.integers import Indices, Integers, Mask
from depthwidth.network import FloatArray


def split_intervals(cells: Cells, neurons: Neurons) -> Split:
    """The intervals come left to right, and so do their children."""
    forms = np.arange(len(neurons.exact))
    left = neurons.signs(forms, cells, 2 * (forms // neurons.width))
    right = neurons.signs(forms, cells, 2 * (forms // neurons.width) + 1)
    active = (left > 0) | ((left == 0) & (right > 0))

    crossing = np.flatnonzero(left * right < 0)
    slopes, constants = neurons.exact[crossing].T
    roots = with_positive_denominators(np.stack([-constants, slopes], axis=1))
    points = points_of(roots)
    order, is_new = _sorted_exactly(roots, points[:, 0])
    crossing, kinks = crossing[order], order[is_new]
    parents = crossing // neurons.width

    count = len(cells)
    kinks_before = np.searchsorted(parents[is_new], np.arange(count + 1))
    firsts = np.arange(count + 1) + kinks_before
    entered = parents + np.cumsum(is_new)
    # Each child's two ends, as rows of the parents' corners followed by the roots.
    ends = np.empty((firsts[-1], 2), dtype=np.intp)
    ends[firsts[:-1], 0] = 2 * np.arange(count)
    ends[firsts[1:] - 1, 1] = 2 * np.arange(count) + 1
    ends[entered[is_new], 0] = ends[entered[is_new] - 1, 1] = 2 * count + kinks
    rows = ends.ravel()
    children = Cells(
        np.concatenate([cells.corners, roots])[rows],
        np.concatenate([cells.points, points])[rows],
        np.empty((len(rows), 0), dtype=object),
        np.arange(0, len(rows) + 1, 2),
    )
    active, switched = active.reshape(count, neurons.width), crossing % neurons.width
    return Split(children, firsts[:-1], active, entered, switched, right[crossing])


def _sorted_exactly(roots: Integers, nearest: FloatArray) -> tuple[Indices, Mask]:
    """The rising order of the roots, and which of them then differ from the one before."""
    order = np.argsort(nearest, kind="stable")
    is_new = np.ones(len(order), dtype=bool)
    is_new[1:] = np.diff(nearest[order]) > 0
    tied = np.flatnonzero(~is_new | ~np.roll(is_new, -1))
    if len(tied):
        # Different fractions with denominators below 2ᵇ are more than 4⁻ᵇ apart.
        numerators, denominators = roots[order[tied]].T
        keys = (numerators << 2 * denominators.max().bit_length()) // denominators
        by_key = np.argsort(keys, kind="stable")
        order[tied], keys = order[tied][by_key], keys[by_key]
        is_new[tied[1:]] = keys[1:] != keys[:-1]
    return order, is_new
