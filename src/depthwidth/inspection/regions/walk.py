"""Taking a slice through the layers, depth first and in batches, so that memory stays small."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.inspection.regions.cells import Cells, Neurons, Split
from depthwidth.inspection.regions.integers import (
    IntegerLayer,
    IntegerNetwork,
    Integers,
    over_one_denominator,
)
from depthwidth.inspection.regions.line import split_intervals
from depthwidth.inspection.regions.plane import split_polygons
from depthwidth.inspection.regions.slices import Slice

MAX_REGIONS = {1: 2_000_000, 2: 500_000}
"""The default limits, by the slice's dimension."""
_FORMS_PER_BATCH = 1 << 15


class TooManyRegions(InputError):
    """The enumeration stopped at its limit."""


@dataclass(frozen=True)
class Batch:
    """Cells on which a layer's neurons are affine: neuron j is forms[:, :, j] / scales[j]."""

    cells: Cells
    forms: Integers
    scales: Integers


def walk(network: IntegerNetwork, where: Slice, limit: int) -> Iterator[Batch]:
    """The activation regions with the network's outputs on them; left to right on a line."""
    inputs, unit = over_one_denominator([*where.directions, where.origin])
    first = network.layers[0]
    whole = Batch(Cells.box(where.ranges), first.apply(inputs[None], unit), first.scales * unit)
    found = 1

    def check_added(added: int) -> None:
        # Later layers only cut cells further, so the limit is never reported wrongly.
        if found + added > limit:
            raise TooManyRegions(
                f"The network has more than {limit:,} regions here, which is the limit. "
                f"Inspect a smaller box or a line, or raise {option('max_regions')}."
            )

    pending: list[Iterator[Batch]] = [iter([whole])]
    while pending:
        batch = next(pending[-1], None)
        if batch is None:
            pending.pop()
        elif len(pending) == len(network.layers):
            yield batch
        else:
            neurons = Neurons(batch.forms, batch.scales)
            if where.dimension == 1:
                split = split_intervals(batch.cells, neurons)
            else:
                split = split_polygons(batch.cells, neurons, check_added)
            check_added(len(split.children) - len(batch.cells))
            found += len(split.children) - len(batch.cells)
            pending.append(_next_layer(batch.forms, split, network.layers[len(pending)], unit))


def _next_layer(forms: Integers, split: Split, layer: IntegerLayer, unit: int) -> Iterator[Batch]:
    """The next layer's forms on each child: the previous child's, plus the switched neurons."""
    count, width = len(split.children), len(layer.bias)
    is_first = np.zeros(count, dtype=bool)
    is_first[split.firsts] = True
    parents = np.cumsum(is_first) - 1
    work = np.cumsum(1 + np.bincount(split.switch_children, minlength=count))
    batches = -(-int(work[-1]) * max(width, 1) // _FORMS_PER_BATCH)
    edges = np.searchsorted(work, np.linspace(0, work[-1], batches + 1), side="right")
    previous = np.zeros((forms.shape[1], width), dtype=object)
    scales = layer.scales * unit
    for start, stop in pairwise(np.unique(edges)):
        firsts = np.flatnonzero(is_first[start:stop])
        opened = parents[start + firsts]
        result = layer.apply(np.where(split.active[opened, None], forms[opened], 0), unit)
        if len(firsts) < stop - start:
            switches = slice(*np.searchsorted(split.switch_children, [start, stop]))
            children, neurons = split.switch_children[switches], split.switch_neurons[switches]
            switched = forms[parents[children], :, neurons]
            turned_off = split.switch_signs[switches] < 0
            switched[turned_off] = -switched[turned_off]
            changes = switched[:, :, None] * layer.outgoing[neurons, None]
            totals = np.cumsum(np.concatenate([previous[None], changes]), axis=0)
            totals = totals[np.searchsorted(children, np.arange(start, stop), side="right")]
            # The running total starts afresh at each first child.
            offsets = np.concatenate([np.zeros_like(previous)[None], result - totals[firsts]])
            result = totals + offsets[np.cumsum(is_first[start:stop])]
        previous = result[-1]
        yield Batch(split.children.take(np.arange(start, stop)), result, scales)
