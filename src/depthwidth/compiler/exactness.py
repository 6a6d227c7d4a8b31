"""Makes a network exact at one point, as an equilibrium needs, by adjusting its output layer."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from depthwidth.checker.uniform import derive
from depthwidth.checker.uniform.point import errors_at
from depthwidth.compiler.draft import Proven
from depthwidth.core.arguments import listed, option, shown
from depthwidth.core.errors import InputError
from depthwidth.core.exact import number_text
from depthwidth.core.printing import abridged
from depthwidth.core.rigor import Rational, float_down, float_up, rational
from depthwidth.core.tolerance import Tolerance
from depthwidth.network import Layer
from depthwidth.target import Target, make_target
from depthwidth.target.formula.ranges import Ranges

_BEFORE_A_NAME = re.compile(r",(?=[^,=]*=)")


def read_point(given: object, target: Target) -> tuple[float, ...]:
    """The float64 point of the box that "x=0,v=pi/2" or {"x": 0, "v": "pi/2"} names.

    A vector takes a list, or one value for all its entries.
    """
    assert target.box is not None
    names = target.formula.input_names
    positions: dict[str, list[int]] = {}
    for at, name in enumerate(names):
        for key in {name, name.partition("[")[0]}:
            positions.setdefault(key, []).append(at)
    point: dict[int, float] = {}
    for name, value in _assignments(given):
        if name not in positions or any(at in point for at in positions[name]):
            fault = "twice" if name in positions else f"but the inputs are {abridged(names)}"
            raise InputError(f"{option('exact_at')} names {shown(name)} {fault}. Give one point.")
        values = _values(name, value, len(positions[name]))
        point |= zip(positions[name], values, strict=True)
    if missing := [name for at, name in enumerate(names) if at not in point]:
        raise InputError(f"{option('exact_at')} lacks {abridged(missing)}. Give every input.")
    return tuple(
        _inside(names[at], point[at], *map(rational, ends))
        for at, ends in enumerate(target.box.outer)
    )


def _assignments(given: object) -> list[tuple[str, object]]:
    if isinstance(given, Mapping):
        return [(str(name).strip(), value) for name, value in given.items()]
    parts = (
        [part.split("=") for part in _BEFORE_A_NAME.split(given)] if isinstance(given, str) else []
    )
    if not parts or any(len(part) != 2 for part in parts):
        raise InputError(
            f"Cannot read {option('exact_at')}. Give each input its value, as "
            f"{option('exact_at', 'x=0,v=0')}."
        )
    return [(name.strip(), value) for name, value in parts]


def _values(name: str, given: object, count: int) -> list[float]:
    texts = [number_text(one) or str(one) for one in listed("exact_at", given, count)]
    try:
        constants = make_target(texts, {"_": (0, 1)})
    except InputError:
        constants = None
    values = [] if constants is None else constants([0.0])[0].tolist()
    if len(values) not in (1, count) or not np.isfinite(values).all():
        wanted = "a number" if count == 1 else f"one number or {count}"
        raise InputError(f"{option('exact_at')} gives {name} as {shown(given)}. Give {wanted}.")
    return values * (count // len(values))


def _inside(name: str, value: float, lo: Rational, hi: Rational) -> float:
    """The float of an end such as 0.1 may lie just outside the box. Its neighbour then serves."""
    nearest = min(max(value, float_up(lo)), float_down(hi))
    if abs(nearest - value) > 4 * np.spacing(abs(value)) or not lo <= rational(nearest) <= hi:
        raise InputError(
            f"{option('exact_at')} puts {name} at {value!r}, outside its range of {float(lo):g} to "
            f"{float(hi):g}. Give a point of the box."
        )
    return nearest


def made_exact(
    found: Proven, target: Target, ranges: Ranges, tolerance: Tolerance, point: Sequence[float]
) -> Proven:
    """The same network with no error at the point, and what can be proven of it then.

    Each output is stretched and shifted in the proportions of its `rtol` and `eps`, which adds
    about the same share of the tolerance everywhere that the error took at the point.
    """
    values, last = target([point])[0], found.network.layers[-1]
    errors = [float(error.middle) for error in errors_at(found.network, target, point)]
    outputs = values + errors
    shares = -np.array(errors) / tolerance.allowed(outputs)
    stretches, shifts = shares * np.sign(outputs) * tolerance.rtol, shares * tolerance.eps
    weights, bias = last.weights * (1 + stretches[:, None]), last.bias * (1 + stretches) + shifts
    last = Layer(weights.astype(found.network.dtype), bias.astype(found.network.dtype))
    network = replace(found.network, layers=(*found.network.layers[:-1], last))
    proof = {**found.proof, "stretches": stretches.tolist()}
    derivation = derive(network, target, proof, ranges)
    return replace(found, network=network, proof=proof, derivation=derivation)
