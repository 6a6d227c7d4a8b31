"""A graph of hinges. Constructions add banks to it, and never see a layer or a matrix."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from depthwidth.core.affine import Form

Floats = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Bank:
    """The hinges relu(side·(argument − knot)) on one argument, which stays near [lo, hi]."""

    argument: Form
    knots: Floats
    sides: Floats
    lo: float
    hi: float
    after: frozenset[int] = frozenset()
    """Banks to wait for, besides those that the argument reads."""

    @property
    def reaches(self) -> Floats:
        """The largest value of each hinge."""
        return np.maximum(0, np.where(self.sides > 0, self.hi - self.knots, self.knots - self.lo))


@dataclass(frozen=True, slots=True)
class Tap:
    """A weighted sum of one bank's hinges."""

    bank: int
    weights: Floats


@dataclass
class Circuit:
    """Its symbols are the inputs and then the taps, so a sum of 1,000 hinges is one term."""

    input_ranges: list[tuple[float, float]]
    banks: list[Bank] = field(default_factory=list)
    taps: dict[int, Tap] = field(default_factory=dict)
    outputs: list[Form] = field(default_factory=list)

    def add_bank(self, bank: Bank) -> int:
        self.banks.append(bank)
        return len(self.banks) - 1

    def tap(self, bank: int, weights: Floats) -> Form:
        if not weights.any():
            return Form()
        symbol = len(self.input_ranges) + len(self.taps)
        self.taps[symbol] = Tap(bank, weights)
        return Form.of(symbol)
