"""The network with the fewest neurons, and the floors, at each depth."""

from collections.abc import Sequence
from dataclasses import replace

from depthwidth.compiler import Builder
from depthwidth.compiler.request import Request
from depthwidth.floors.request import MAX_DEPTH
from depthwidth.floors.tolerances import Needs
from depthwidth.network import Network
from depthwidth.studies.tradeoffs.rows import DepthResult

_EVERY_DEPTH_UP_TO = 8


def default_depths(unlimited: Sequence[Network | None]) -> tuple[int, ...]:
    """From 2 to the depth of the smallest network of all, and in longer steps when that is far."""
    reached = [network.depth for network in unlimited if network]
    last = min(max(2, *reached), MAX_DEPTH) if reached else _EVERY_DEPTH_UP_TO
    if last <= _EVERY_DEPTH_UP_TO + 4:
        return tuple(range(2, last + 1))
    depths = list(range(2, _EVERY_DEPTH_UP_TO + 1))
    # 10, 12, 16, 20, 24, 32, 40, 48, 64, ...
    for octave in range(MAX_DEPTH.bit_length()):
        depths += [step << octave for step in (10, 12, 16) if 1.1 * (step << octave) < last]
    return (*depths, last)


def build_rows(
    builder: Builder,
    level: float,
    needs: Needs,
    request: Request,
    depths: Sequence[int],
    unlimited: Network | None,
) -> list[DepthResult]:
    """A row for each depth. `unlimited` is the network built with no limit on depth or size."""
    rows: list[DepthResult] = []
    best: Network | None = None
    for depth in depths:
        if unlimited and unlimited.depth <= depth and unlimited.neurons <= request.max_neurons:
            found: Network | None = unlimited
        else:
            found = builder.attempt(replace(request, max_depth=depth))
        # A tie keeps the shallower network, so that its rows share one file.
        if found and (best is None or (found.neurons, found.width) < (best.neurons, best.width)):
            best = found
        least = needs.pieces, needs.least_width(depth), needs.least_neurons(depth)
        rows.append(DepthResult(level, needs.tolerance, depth, *least, best))
    return rows
