"""Chooses how a circuit is laid into layers: for the fewest neurons, or the fewest stored weights.

A file stores a weight for every pair of neurons in neighbouring layers. Two layers of 1,000 cost a
million, but only 200,000 with a layer of 100 between them that gathers their sums. Wide layers cost
less still if they take turns, since fewer sums are then under way at once.
"""

import math
from itertools import pairwise

from depthwidth.compiler.circuit.circuit import Circuit
from depthwidth.compiler.circuit.schedule import Layout, schedule
from depthwidth.compiler.request import Request
from depthwidth.network.limits import MAX_PARAMETERS

# Past this many stored weights, 400 MB in float64, more neurons are the lesser evil.
_ROOMY = 50_000_000
_PACES = ((4, 0), (0, 8), (1,), (math.inf, 0), (0, math.inf))


def lay_out(circuit: Circuit, request: Request) -> Layout | None:
    """The circuit in layers, or None if it cannot keep to the request's limits."""

    def stored(layout: Layout) -> int:
        return _parameters(layout, circuit)

    limits = request.max_width, request.max_layers
    if (eager := schedule(circuit, *limits)) is None or sum(eager.hidden) > request.max_neurons:
        return None
    if request.prefer != "weights" and stored(eager) <= _ROOMY:
        return eager
    paced = filter(None, (schedule(circuit, *limits, pace) for pace in _PACES))
    layouts = [eager, *(one for one in paced if sum(one.hidden) <= request.max_neurons)]
    if request.prefer != "weights" and (roomy := [one for one in layouts if stored(one) <= _ROOMY]):
        return min(roomy, key=lambda one: sum(one.hidden))
    lightest = min(layouts, key=stored)
    return lightest if stored(lightest) <= MAX_PARAMETERS else None


def size_of(layout: Layout, circuit: Circuit, request: Request) -> int:
    """What the search minimises, on the scale of a plan's hinges.

    A hinge seldom takes fewer stored weights than the inputs, a bias and one weight out.
    """
    if request.prefer != "weights":
        return sum(layout.hidden)
    return _parameters(layout, circuit) // (len(circuit.input_ranges) + 2)


def _parameters(layout: Layout, circuit: Circuit) -> int:
    sizes = len(circuit.input_ranges), *layout.hidden, len(circuit.outputs)
    return sum((before + 1) * after for before, after in pairwise(sizes))
