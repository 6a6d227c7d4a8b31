"""The neurons of a source, as a graph in which each may read any earlier one."""

from typing import NamedTuple

import numpy as np

from depthwidth.exchange.graphs.forms import Forms, Indices
from depthwidth.exchange.graphs.refusals import Refusal
from depthwidth.network import Activation
from depthwidth.network.limits import require_size


class Block(NamedTuple):
    """New variables, each defined by one of the forms."""

    variables: Indices
    forms: Forms
    layer: int
    """The hidden layer that gives these variables. The inputs are layer 0."""
    activated: bool
    """Whether they are neurons. If not, they only name sums that a later layer needs."""


class UnitGraph:
    """Variables are numbered as they are made: even for neurons, odd for inputs and sums."""

    def __init__(self, inputs: int, points: int = 1) -> None:
        self.points = points
        """How many points the source's tensors hold at once."""
        self.blocks: list[Block] = []
        self.activation: Activation | None = None
        self.rewritten = False
        """Whether ReLU neurons stand in for a step that the source has in another form."""
        self.size = 2
        self._coefficients = 0
        self.inputs = self._numbered(inputs, activated=False)

    def neurons(self, forms: Forms, layer: int, activation: Activation) -> Forms:
        """Add a neuron to `layer` for each form, and return their values."""
        if self.activation not in (None, activation):
            raise Refusal(
                f"needs {activation} neurons, but earlier layers use {self.activation}, and a "
                "network has one activation throughout. If it is the last step, leave it out."
            )
        self.activation = activation
        return self._defined(forms, layer, activated=True)

    def kept_past(self, forms: Forms, layer: int) -> Forms:
        """The same forms, restated so that few neurons carry them from `layer` to a later one.

        Two sums of 64 neurons cost 64 neurons a layer as they are, and 4 as variables of their own.
        """
        if len(forms.variables) > 1 and self.activation != "relu":
            raise Refusal(
                f"joins values from different layers, which a chain of {self.activation} neurons "
                "cannot carry exactly. Use ReLU, or remove the skip connection."
            )
        cost = len(forms.variables) - 1 + int(is_signed(forms.variables).sum())
        return self._defined(forms, layer, activated=False) if cost > 2 * len(forms) else forms

    def _defined(self, forms: Forms, layer: int, activated: bool) -> Forms:
        self._coefficients += max(forms.matrix.nnz, len(forms))
        require_size(self._coefficients)
        variables = self._numbered(len(forms), activated)
        self.blocks.append(Block(variables, forms, layer, activated))
        return Forms.of_variables(variables)

    def _numbered(self, count: int, activated: bool) -> Indices:
        first = self.size + (not activated)
        self.size += 2 * count
        return np.arange(first, self.size, 2)


def is_signed(variables: Indices) -> Indices:
    """1 for each variable that may be negative, which takes two ReLU neurons to carry, else 0."""
    return variables % 2
