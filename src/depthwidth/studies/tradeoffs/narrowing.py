"""The narrowest network at each depth, by bisection. It may have more than the fewest neurons."""

import math
from collections.abc import Sequence
from dataclasses import replace

from depthwidth.compiler import Builder
from depthwidth.compiler.request import Request
from depthwidth.network import Network
from depthwidth.studies.tradeoffs.rows import DepthResult

_NEAR_ENOUGH = 1.02
# What an attempt is charged, which is about its time on one core. No clock is read.
_SECONDS_AN_ATTEMPT, _SECONDS_A_NEURON = 0.2, 2e-4


def narrowed(
    builder: Builder, request: Request, rows: Sequence[DepthResult], seconds: float
) -> tuple[list[DepthResult], bool]:
    """The rows with their narrower networks, and whether the search ended within its budget.

    Each attempt is charged a fixed number of `seconds`, so a slow machine gives the same answer.
    The budget is shared evenly among the depths, so one huge network cannot use up the others'.
    """
    found = [row.network for row in rows if row.network]
    hopes = {row.depth: _least_to_hope_for(row) for row in rows if row.neurons}
    costs = {row.depth: row.neurons or 0 for row in rows}
    work = dict(costs)

    def narrowest(depth: int) -> Network:
        fitting = (network for network in found if network.depth <= depth)
        return min(fitting, key=lambda network: (network.width, network.neurons))

    while unsettled := [at for at in hopes if narrowest(at).width > _NEAR_ENOUGH * hopes[at]]:
        depth = min(unsettled, key=work.__getitem__)
        work[depth] += costs[depth]
        seconds -= _SECONDS_AN_ATTEMPT + _SECONDS_A_NEURON * costs[depth]
        if seconds < 0:
            break
        width = math.isqrt(hopes[depth] * (narrowest(depth).width - 1))
        if network := builder.attempt(replace(request, max_depth=depth, max_width=width)):
            found.append(network)
        else:
            hopes |= {less: max(hopes[less], width + 1) for less in hopes if less <= depth}

    def improved(row: DepthResult) -> DepthResult:
        if row.network is None:
            return row
        # A limit on width can lead the compiler to fewer neurons too.
        fitting = (row.network, *(one for one in found if one.depth <= row.depth))
        fewest, thin = min(fitting, key=lambda network: network.neurons), narrowest(row.depth)
        return replace(row, network=fewest, narrower=thin if thin.width < fewest.width else None)

    return list(map(improved, rows)), not unsettled


def _least_to_hope_for(row: DepthResult) -> int:
    """The least width worth trying: under it, we would beat our own fewest neurons."""
    return max(row.min_width, math.ceil((row.neurons or 1) / (row.depth - 1)))
