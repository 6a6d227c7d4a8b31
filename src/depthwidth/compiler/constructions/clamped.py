"""A square that solvers handle well.

Interval arithmetic, from which solvers take their big M, doubles a sawtooth's range at each level.
A clamp is one neuron that changes nothing on the true range, and cuts the excess off. Each level
also rescales its zigzag to unit size, since tiny activations drown in a solver's tolerances.
"""

import math
from collections.abc import Sequence

import numpy as np

from depthwidth.compiler.circuit.circuit import Bank, Circuit
from depthwidth.compiler.constructions.bank import Broken, Part, bank_of
from depthwidth.compiler.constructions.design import Block, Emit
from depthwidth.compiler.constructions.sawtooth import sawtooth
from depthwidth.core.affine import Form, combine

_LEVELS_PER_CLAMP = 2
# Solvers drop weights near 1e-9. Past this many doublings the activations shrink instead.
_MOST_DOUBLINGS = 10


def clamped_sawtooth(levels: int, lo: float, hi: float) -> Emit:
    """The square of a value in [lo, hi], with the error of 2^levels pieces."""

    def emit(circuit: Circuit, operands: Sequence[Form]) -> tuple[Form, Block]:
        whole = _halvings(levels, lo, hi, 0)
        # The interval bounds of an input are exact. Those of anything else may be far too wide.
        if any(symbol in circuit.taps for symbol in operands[0].terms):
            whole = _clamp(lo, hi, -1, _clamp(lo, hi, 1, whole))
        return whole(circuit, operands)

    return emit


def _halvings(levels: int, lo: float, hi: float, done: int) -> Emit:
    if levels == 1:
        return sawtooth((2,), lo, hi)
    edges = np.linspace(lo, hi, 3)
    half = (hi - lo) / 4
    scale = 2.0 ** -math.frexp(1.5 * half)[1] if done < _MOST_DOUBLINGS else 1.0
    reach = scale * half
    rest = _halvings(levels - 1, -reach, reach, done + 1)
    if done % _LEVELS_PER_CLAMP == _LEVELS_PER_CLAMP - 1:
        rest = _clamp(-reach, reach, -1, rest)
    folded = Broken(np.array([reach, -reach, reach]), np.array([-scale, scale]))
    main = Broken(edges**2 - half**2, edges[:-1] + edges[1:])
    part = Part("square", scale**-2, folded, rest)
    return bank_of(edges, main, [part])


def _clamp(lo: float, hi: float, side: int, rest: Emit) -> Emit:
    """Passes on max(t, lo) for side 1, and min(t, hi) for side −1."""
    knot = lo if side > 0 else hi

    def emit(circuit: Circuit, operands: Sequence[Form]) -> tuple[Form, Block]:
        bank = circuit.add_bank(Bank(operands[0], np.array([knot]), np.array([1.0 * side]), lo, hi))
        form, block = rest(circuit, [combine([(side, circuit.tap(bank, np.ones(1)))], knot)])
        line = {"value": knot, "slope": 0, "weights": [side]}
        part = {"of": "square", "weight": 1, "line": line, "block": block}
        hints = {"kind": "bank", "bank": bank, "knots": [knot], "sides": [side], "origin": knot}
        return form, {**hints, "line": {"value": 0, "slope": 0, "weights": [0]}, "parts": [part]}

    return emit
