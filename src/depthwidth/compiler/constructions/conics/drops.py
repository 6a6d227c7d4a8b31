"""Knots for conics whose quotients have a single layer, which errs in proportion to Q.

Good skews make Q grow as the curve flattens, and the largest Q sets the error. So the curve is
split into runs, each of which scales its Q to the same largest value. Between two runs is a short
straight piece, on which Q drops. It costs a neuron, and lets the next run have longer pieces.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from depthwidth.compiler.circuit.circuit import Floats
from depthwidth.compiler.constructions.knots import apportion

# Where a piece hardly sags, its skew cannot be fitted well either, so it may not grow much.
_LEAST_NEED = 0.6


def with_drops(edges: Floats, sags: Floats, skews: Floats) -> tuple[Floats, NDArray[np.int_]]:
    """New edges for as many pieces, and which of those pieces are the drops."""
    count, logs = len(sags), np.concatenate([[0], np.cumsum(skews)])
    # The new pieces that each old one needs, if the largest Q of its run were 1.
    needs = np.sqrt(np.abs(sags) * np.exp(-(logs[:-1] + logs[1:]) / 2)) + 1e-300
    turns = np.flatnonzero(np.diff(sags < 0)) + 1
    cuts = _best_runs(needs * count / (np.sqrt(np.abs(sags)).sum() + 1e-300), logs, turns)
    for start, stop in pairwise(cuts):
        needs[start:stop] *= np.exp(logs[start : stop + 1].max() / 2)
    drops = np.setdiff1d(cuts[1:-1], turns)
    if count < len(cuts) + len(drops):
        return edges, np.empty(0, int)
    sums = np.concatenate([[0], np.cumsum(np.maximum(needs, _LEAST_NEED * needs.mean()))])
    firsts = np.concatenate([[0], np.cumsum(apportion(np.diff(sums[cuts]), count - len(drops)))])
    marks = np.interp(np.arange(firsts[-1] + 1), firsts, sums[cuts])
    edges, at = np.interp(marks, sums, edges), firsts[np.isin(cuts, drops)]
    edges = np.insert(edges, at + 1, edges[at] + np.diff(edges)[at] / (2 * count))
    return edges, at + np.arange(len(at))


def _best_runs(needs: Floats, logs: Floats, turns: NDArray[np.int_]) -> list[int]:
    """The edges between runs that take the fewest pieces in all. Each turn of sign is one."""
    sums = np.concatenate([[0], np.cumsum(needs)])
    costs, starts = np.zeros(len(sums)), [0] * len(sums)
    for stop in range(1, len(sums)):
        first = int(turns[turns < stop].max(initial=0))
        tops = np.maximum.accumulate(logs[first : stop + 1][::-1])[:0:-1]
        totals = costs[first:stop] + 1 + np.exp(tops / 2) * (sums[stop] - sums[first:stop])
        costs[stop], starts[stop] = totals.min(), first + int(totals.argmin())
    cuts = [len(needs)]
    while cuts[0]:
        cuts.insert(0, starts[cuts[0]])
    return cuts
