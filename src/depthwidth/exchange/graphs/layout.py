"""Arranging a graph of neurons as a plain chain of layers.

A value that a later layer needs is carried through the layers between: a ReLU neuron h as relu(h),
and any other value v as relu(v) − relu(−v). Both are exact.
"""

from collections import defaultdict

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from depthwidth.exchange.graphs.forms import Forms, Indices, Sparse, product, with_columns
from depthwidth.exchange.graphs.units import Block, UnitGraph, is_signed
from depthwidth.exchange.result import Reading
from depthwidth.network import FloatArray, Layer, Network
from depthwidth.network.limits import require_size, require_storable


def lay_out(graph: UnitGraph, outputs: Forms, depth: int, dtype: DTypeLike) -> Reading:
    """The chain of `depth` hidden layers that gives `outputs`.

    It is float32 only if the source is, and only if it holds the source's own neurons and weights:
    a folded offset, or a difference of two neurons, can lose most of its digits in float32.
    """
    last_read = np.full(graph.size, -1)
    blocks: dict[tuple[int, bool], list[Block]] = defaultdict(list)
    for block in graph.blocks:
        if block.layer <= depth:
            blocks[block.layer, block.activated].append(block)
            np.maximum.at(last_read, block.forms.variables, block.layer - block.activated)
    last_read[outputs.variables] = depth

    front, matrices, rewritten = _Front(graph), [], graph.rewritten
    for layer in range(depth + 1):
        for block in blocks[layer, False]:
            front.name(block)
        if layer < depth:
            carried = front.variables[1:][last_read[front.variables[1:]] > layer]
            rewritten |= bool(len(carried))
            matrices.append(front.advance(blocks[layer + 1, True], carried))
    matrices.append(front.dense([front.express(outputs)]))

    narrow = np.dtype(dtype).itemsize <= 4 and not (front.rounded or rewritten)
    with np.errstate(over="ignore"):
        if narrow and all(np.array_equal(one, one.astype(np.float32)) for one in matrices):
            matrices = [one.astype(np.float32) for one in matrices]
    layers = tuple(Layer(one[:, 1:], one[:, 0]) for one in matrices)
    require_storable(layers)
    return Reading(Network(layers, graph.activation or "relu"), front.rounded, rewritten=rewritten)


class _Front:
    """The variables that the latest layer holds, each as an affine form of that layer's neurons."""

    def __init__(self, graph: UnitGraph) -> None:
        self.rounded = False
        self._parameters = 0
        self._places = np.zeros(graph.size, np.int64)
        self._hold(np.append(0, graph.inputs), _identity(len(graph.inputs) + 1))

    def express(self, forms: Forms) -> Sparse:
        """The forms over the layer's neurons, with the constant first."""
        held = with_columns(forms.matrix, self._places[forms.variables], len(self.variables))
        matrix, rounded = product(held, self._forms)
        self.rounded |= rounded or forms.rounded
        return matrix

    def name(self, sums: Block) -> None:
        forms = sparse.vstack([self._forms, self.express(sums.forms)], "csr")
        self._hold(np.append(self.variables, sums.variables), forms)

    def advance(self, neurons: list[Block], carried: Indices) -> FloatArray:
        """Move on to a layer of these neurons and carries. Returns its bias and weights."""
        signed = np.flatnonzero(is_signed(carried))
        rows = [self.express(block.forms) for block in neurons]
        if len(carried):
            copies = self._forms[self._places[carried]]
            rows += [copies, -copies[signed]]
        matrix = self.dense(rows)
        variables = np.concatenate([[0], *(block.variables for block in neurons), carried])
        forms = _identity(len(variables))
        if len(signed):
            negatives = forms[:, len(variables) - len(carried) + signed]
            forms = sparse.hstack([forms, -negatives], "csr")
        self._hold(variables, forms)
        return matrix

    def dense(self, parts: list[Sparse]) -> FloatArray:
        self._parameters += sum(int(part.shape[0]) * int(part.shape[1]) for part in parts)
        require_size(self._parameters)
        return np.vstack([part.toarray() for part in parts])

    def _hold(self, variables: Indices, forms: Sparse) -> None:
        self.variables, self._forms = variables, forms
        self._places[variables] = np.arange(len(variables))


def _identity(size: int) -> Sparse:
    return sparse.eye_array(size, format="csr")
