"""Functions that a target holds by value: networks, and piecewise polynomials.

A network is {"kind": "network", "activation": ..., "layers": [[weights, bias], ...]}. A piecewise
polynomial is {"kind": "pieces", "breaks": ..., "coefficients": ..., "extrapolate": ...}, with a row
of coefficients for each piece, from the constant upward. Each array is a stored constant.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from itertools import pairwise
from typing import Any

from numpy.typing import NDArray

from depthwidth.core.errors import InputError
from depthwidth.core.printing import approximately, counted
from depthwidth.target.formula.arrays import Value, array, elementwise, entries
from depthwidth.target.formula.builder import MINUS_ONE, ONE, ZERO, GraphBuilder, Scalar, number
from depthwidth.target.formula.constants import constant_value
from depthwidth.target.formula.lowering import Function

ACTIVATIONS = ("relu", "tanh", "sigmoid")

_Layer = list[tuple[list[Fraction], Fraction]]
"""Each neuron's weights and bias."""


def stored_function(builder: GraphBuilder, name: str, stored: object) -> Function:
    """The function that `stored` describes. It reads no file, and trusts nothing in `stored`."""

    def numbers(constant: object, axes: int) -> list[Any]:
        value = constant_value(builder, name, constant) if isinstance(constant, dict) else None
        if value is None or isinstance(value, Scalar) or value.ndim != axes:
            raise _damaged(name)
        return _fractions(value)

    match stored:
        case {"kind": "network", "activation": activation, "layers": [_, *_] as pairs}:
            if activation not in ACTIVATIONS or any(
                not isinstance(pair, list) or len(pair) != 2 for pair in pairs
            ):
                raise _damaged(name)
            layers: list[_Layer] = []
            for pair in pairs:
                weights, bias = numbers(pair[0], 2), numbers(pair[1], 1)
                if len(weights) != len(bias) or (layers and len(weights[0]) != len(layers[-1])):
                    raise _damaged(name)
                layers.append(list(zip(weights, bias, strict=True)))
            return partial(_apply_network, builder, name, activation, layers)
        case {"kind": "pieces", "breaks": ends, "coefficients": rows, "extrapolate": bool(beyond)}:
            breaks, pieces = numbers(ends, 1), numbers(rows, 2)
            if len(breaks) != len(pieces) + 1 or any(a >= b for a, b in pairwise(breaks)):
                raise _damaged(name)
            rule = partial(_piecewise_polynomial, builder, name, breaks, pieces, beyond)
            return partial(_apply_entrywise, builder, name, rule)
    raise _damaged(name)


def _fractions(value: NDArray[Any]) -> list[Any]:
    return [_fractions(part) if value.ndim > 1 else part.constant for part in value]


def _damaged(name: str) -> InputError:
    return InputError(f"The stored function {name} is damaged. Make the file again.")


def _apply_network(
    builder: GraphBuilder,
    name: str,
    activation: str,
    layers: Sequence[_Layer],
    arguments: Sequence[Value],
) -> Value:
    """The inputs are the entries of the arguments, in order. One output is a number."""
    values = [entry for argument in arguments for entry in entries(argument)]
    wanted, call = len(layers[0][0][0]), builder.label
    if len(values) != wanted:
        raise InputError(
            f"{name} takes {counted(wanted, 'input')}, not {len(values)}. "
            "Give them in order, as numbers or in vectors."
        )
    for depth, layer in enumerate(layers, start=1):
        is_hidden, results = depth < len(layers), []
        for at, (weights, bias) in enumerate(layer):
            builder.label = f"layer {depth}, neuron {at} of {call}" if is_hidden else call
            total = builder.combine([*zip(weights, values, strict=True), (bias, number(ONE))])
            results.append(builder.call(activation, total) if is_hidden else total)
        values = results
    return array(values, (len(values),) if len(values) > 1 else ())


def _apply_entrywise(
    builder: GraphBuilder, name: str, rule: partial[Scalar], arguments: Sequence[Value]
) -> Value:
    if len(arguments) != 1:
        raise InputError(f"{name} takes 1 argument, not {len(arguments)}. Write it as {name}(x).")
    return elementwise(builder, rule, arguments)


def _piecewise_polynomial(
    builder: GraphBuilder,
    name: str,
    breaks: Sequence[Fraction],
    pieces: Sequence[Sequence[Fraction]],
    extrapolate: bool,
    x: Scalar,
) -> Scalar:
    """The first constant, plus each piece's rise over the part of its span that lies below x.

    A piece's linear coefficient is taken to be the one that ends it at the next piece's constant.
    That closes the gaps, of the size of rounding, that float coefficients leave at the breaks.
    """
    parts = [(pieces[0][0], number(ONE))]
    for at, ((left, right), piece) in enumerate(zip(pairwise(breaks), pieces, strict=True)):
        rises, width = list(piece[1:]) or [ZERO], right - left
        covered = builder.total([x, number(-left)])
        if at > 0:
            covered = builder.call("relu", covered)
        if at + 1 < len(pieces):
            end = sum(value * width**power for power, value in enumerate(piece))
            rises[0] += (pieces[at + 1][0] - end) / width
            left_over = builder.combine([(width, number(ONE)), (MINUS_ONE, covered)])
            covered = builder.combine(
                [(width, number(ONE)), (MINUS_ONE, builder.call("relu", left_over))]
            )
        for power, rise in enumerate(rises, start=1):
            if rise:
                parts.append((rise, builder.raised(covered, Fraction(power))))
    if not extrapolate:
        call = builder.label
        for end, side, where in ((breaks[0], ONE, "first"), (breaks[-1], MINUS_ONE, "last")):
            builder.label = f"the room before the {where} break of {name}, {approximately(end)},"
            room = builder.combine([(side, x), (-side, number(end))])
            builder.label = call
            # A root with no weight adds nothing, but is undefined outside the breaks.
            parts.append((ZERO, builder.raised(room, Fraction(1, 2))))
    return builder.combine(parts)
