"""Theorem 5, repaired: long multiplication in Gray code.

The paper reads each binary digit with a steep ramp, which is half on at dyadic points. Here a digit
folds t and flips the sign of s with it. The gate that flips s errs only near t = 0, where its error
is multiplied by t.
"""

import math

import numpy as np

from depthwidth.compiler.circuit.circuit import Bank, Circuit
from depthwidth.compiler.constructions.design import Block
from depthwidth.core.affine import Form, combine

HINGES_PER_DIGIT = 4
MAX_DIGITS = 56
# The gates together add at most this share to the error of the digits left out.
_GATE_SHARE = 1 / 16


def bits_error(digits: int) -> float:
    """For two factors in [−1, 1]."""
    return 2.0**-digits * (1 + _GATE_SHARE)


def long_multiplication(
    circuit: Circuit, factors: tuple[Form, Form], radii: tuple[float, float], digits: int
) -> tuple[Form, list[Block]]:
    """The product of two factors that are centred on zero, and the hints for each digit."""
    (t, s), (t_size, s_size) = factors, radii
    least_gate = digits * 2.0**digits * s_size / (2 * _GATE_SHARE * t_size)
    gate = 2.0 ** math.frexp(least_gate)[1]
    both, one = np.array([-1.0, 1.0]), np.ones(1)
    total, hints = Form(), []
    # Folds that ran ahead of s would be carried, and the gates would magnify that rounding.
    after = frozenset(circuit.taps[symbol].bank for symbol in s.terms if symbol in circuit.taps)
    for _ in range(digits):
        banks = [circuit.add_bank(Bank(t, np.zeros(2), both, -t_size, t_size, after))]
        negative = circuit.tap(banks[0], np.array([1.0, 0.0]))
        flipped = [(-1.0, s)]
        for sign in (1.0, -1.0):
            argument = combine([(sign, s), (-gate, negative)])
            banks.append(circuit.add_bank(Bank(argument, np.zeros(1), one, -s_size, s_size)))
            flipped.append((2 * sign, circuit.tap(banks[-1], one)))
        t_size /= 2
        t, s = combine([(1, circuit.tap(banks[0], np.ones(2)))], -t_size), combine(flipped)
        total = combine([(1, total), (t_size, s)])
        hints.append({"centre": t_size, "gate": gate, "banks": banks})
    return total, hints
