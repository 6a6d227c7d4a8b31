"""The limit on a check's work, so that hints cannot make a small file take hours or gigabytes.

Work is counted, never timed, so a file gets the same verdict on any machine. A unit is about a
microsecond.
"""

from collections.abc import Iterable

import numpy as np

from depthwidth.core.affine import Form
from depthwidth.core.errors import CheckFailed
from depthwidth.core.rigor import Rational
from depthwidth.network import Network
from depthwidth.target.formula.graph import Formula, operands

SPARE_UNITS = 40_000_000
UNITS_PER_NEURON = 2_000
UNITS_PER_TERM = 50
"""For each nonzero weight, and each operand in the formula."""
CELLS_PER_NEURON = 32
"""These are free, since an honest proof needs a few for each hinge, however long its curve."""


def size_of(formula: Formula) -> int:
    return sum(len(operands(node)) for node in formula.nodes)


def cost_of(numbers: Iterable[Rational]) -> int:
    """The units for one exact product and sum on numbers as long as the longest of these."""
    words = max(map(Rational.height_bits, numbers), default=0) >> 8
    return 3 + words + words * words // 16


class Work:
    def __init__(self, network: Network, formula: Formula) -> None:
        terms = size_of(formula) + sum(np.count_nonzero(one.held) for one in network.layers)
        self.units = SPARE_UNITS + UNITS_PER_NEURON * network.neurons + UNITS_PER_TERM * int(terms)
        self.cells = CELLS_PER_NEURON * network.neurons

    def spend(self, units: int) -> None:
        self.units -= units
        if self.units < 0:
            raise CheckFailed(
                "The certificate's proof is past the limit on work for a network and a formula of "
                "this size. Build the network again."
            )

    def read(self, form: Form) -> Form:
        """The same form, after spending the units that arithmetic on it takes."""
        self.spend((len(form.terms) + 1) * cost_of((form.constant, *form.terms.values())))
        return form

    def enclose(self, cells: int, cost: int) -> None:
        """Pay for enclosures of a curve on this many cells."""
        free = min(cells, self.cells)
        self.cells -= free
        self.spend((cells - free) * cost)
