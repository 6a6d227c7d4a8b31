"""Turns any construction for g(t) into one for Q·g(P/Q), with no division.

For Q > 0, Q·relu(P/Q − knot) is relu(P − knot·Q). So each constant becomes a multiple of Q.
"""

import math

import numpy as np

from depthwidth.compiler.circuit.circuit import Bank, Circuit, Floats
from depthwidth.core.affine import Form, combine

_ZERO, _ONE = np.zeros(1), np.ones(1)


class Homogeneous(Circuit):
    """A view of a circuit, in which a form stands for its value divided by `unit`."""

    def __init__(self, circuit: Circuit, unit: Form, largest: float, top: float = math.inf) -> None:
        """`largest` bounds the unit, and `top` any hinge that faces right."""
        super().__init__(circuit.input_ranges, circuit.banks, circuit.taps)
        self._unit, self._largest, self._top = unit, largest, top
        self._operands: list[Form] = []
        self._hinges: dict[int, Form] = {}

    def ratio(self, form: Form) -> Form:
        """A form of this view, for a form of the circuit over the unit."""
        self._operands.append(form)
        return Form.of(-len(self._operands))

    def product(self, form: Form) -> Form:
        """A form of the circuit, for a form of this view times the unit."""
        plain = Form({symbol: weight for symbol, weight in form.terms.items() if symbol >= 0})
        given = [(weight, self._operands[~at]) for at, weight in form.terms.items() if at < 0]
        return combine([(1, plain), *given, (form.constant, self._unit)])

    def add_bank(self, bank: Bank) -> int:
        """Adds a bank for each hinge, and returns the number of the first."""
        first, argument = len(self.banks), self.product(bank.argument)
        # The checker wants each hinge after the unit, even one that does not read it.
        read = (*argument.terms, *self._unit.terms)
        after = frozenset(self.taps[symbol].bank for symbol in read if symbol in self.taps)
        for knot, side, reach in zip(bank.knots, bank.sides, bank.reaches.tolist(), strict=True):
            most = reach * self._largest
            lo, hi = (0.0, min(most, self._top)) if side > 0 else (-most, 0.0)
            own = combine([(1, argument), (-float(knot), self._unit)])
            number = super().add_bank(Bank(own, _ZERO, side * _ONE, lo, hi, after))
            self._hinges[number] = super().tap(number, _ONE)
        return first

    def tap(self, bank: int, weights: Floats) -> Form:
        return combine(
            (weight, self._hinges[at]) for at, weight in enumerate(weights.tolist(), bank)
        )
