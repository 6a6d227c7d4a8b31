"""The two ends of a graph: signals for a source's inputs, and the network for its outputs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from depthwidth.core.arguments import listed, whole
from depthwidth.core.errors import InputError
from depthwidth.core.printing import abridged, counted
from depthwidth.exchange.graphs.forms import Forms, Indices
from depthwidth.exchange.graphs.layout import lay_out
from depthwidth.exchange.graphs.refusals import MAX_CELLS, Refusal, naming, require_cells
from depthwidth.exchange.graphs.signals import Signal, Value, concatenated
from depthwidth.exchange.graphs.units import UnitGraph
from depthwidth.exchange.result import Reading

Shape = tuple[int, ...]


def input_signals(shapes: Sequence[Shape], points: int = 1) -> list[Signal]:
    """A signal for each input tensor. Each tensor holds `points` points, one after another."""
    with naming("input"):
        require_cells([sum(map(math.prod, shapes))])
    sizes = [math.prod(shape) // points for shape in shapes]
    graph = UnitGraph(sum(sizes), points)
    signals = []
    for shape, variables in zip(shapes, np.split(graph.inputs, np.cumsum(sizes)), strict=False):
        labels = np.arange(len(variables)) * (points + 1) + np.arange(1, points + 1)[:, None]
        signals.append(Signal(graph, Forms.of_variables(variables), labels.reshape(shape)))
    return signals


def given_shapes(input_shape: object) -> list[Shape]:
    """A caller's `input_shape` as one shape for each input: 4, (1, 8, 8), or [(4,), (2,)]."""
    entries = listed("input_shape", input_shape, 64)
    several = any(isinstance(entry, Sequence) for entry in entries)
    return [
        tuple(whole("input_shape", size, 1, MAX_CELLS) for size in listed("input_shape", shape, 7))
        for shape in (entries if several else [entries])
    ]


def batch_sizes(shapes: Sequence[Shape]) -> list[int]:
    """How many points tensors of these shapes may hold: their common first size, or else one."""
    leading = {shape[0] if len(shape) > 1 else 1 for shape in shapes}
    return [max(leading), 1] if len(leading) == 1 and leading != {1} else [1]


def finish(
    outputs: Mapping[str, Value], dtype: DTypeLike, inputs: Mapping[str, Signal] | None = None
) -> Reading:
    """The network that gives the outputs of one point, in order. The keys name them in messages."""
    if not outputs:
        raise InputError("The source gives no output. Have it return a tensor.")
    parts = {}
    for name, value in outputs.items():
        with naming(f"output {name}"):
            if not isinstance(value, Signal) or not value.labels.size:
                raise Refusal("does not depend on the input. Leave it out.")
            parts[name] = _by_point(value)
    with naming(f"list of outputs ({abridged(list(outputs))})"):
        joined = concatenated(list(parts.values()), 1)
        rows, _ = joined.split_labels()
        reading = lay_out(joined.graph, joined.forms.take(rows[0]), joined.layer, dtype)
    orders = [_order("inputs", inputs or {}), _order("outputs", parts)]
    return replace(reading, remarks=tuple(filter(None, orders)))


def _by_point(signal: Signal) -> Signal:
    """The signal with one row for each point. All the rows must hold the same forms."""
    count = signal.graph.points
    rows, points = (part.ravel() for part in signal.split_labels())
    # A constant cell goes with the point in whose share of the tensor it stands.
    points = np.where(points, points, np.arange(len(points)) * count // len(points) + 1)
    order: Indices = np.argsort(points, kind="stable")
    if (np.bincount(points, minlength=count + 1)[1:] * count == len(points)).all():
        order = order.reshape(count, -1)
        if (rows[order] == rows[order[0]]).all():
            return signal.moved(lambda labels: labels.ravel()[order])
    raise Refusal("treats the points of a batch differently. Treat each point alike.")


def _order(kind: str, tensors: Mapping[str, Signal]) -> str | None:
    parts = [
        f"{name} ({counted(signal.labels.size // signal.graph.points, 'value')})"
        for name, signal in tensors.items()
    ]
    return f"The {kind} are, in order: {abridged(parts)}." if len(parts) > 1 else None
