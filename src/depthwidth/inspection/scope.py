"""Where to look, and against what: a box, a box with inputs held still, or a slanted slice."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import groupby
from typing import Any

import numpy as np

from depthwidth.checker.boxes.cube import Cube, Floats
from depthwidth.core.arguments import option, shown
from depthwidth.core.errors import InputError
from depthwidth.core.printing import abridged, shortened
from depthwidth.exchange.targets import read_target
from depthwidth.inspection.points import coordinate, read_points
from depthwidth.inspection.regions import Slice
from depthwidth.inspection.witness import clipped
from depthwidth.network import Layer, Network
from depthwidth.network.float_box import FloatBox
from depthwidth.target import Target, box_from_json, make_target
from depthwidth.target.box import Box, Ends
from depthwidth.target.models.model import stored_model

_LARGEST_STATED = 1e299


@dataclass(frozen=True)
class Scope:
    hull: Box
    """A box around all the inputs looked at."""
    slice: Slice | None
    """None where more than two inputs vary."""
    inner: tuple[Ends, ...]
    """The slice's ranges, with irrational ends rounded inward and not outward."""
    axes: tuple[str, ...]
    """The names of the slice's coordinates."""
    is_whole_box: bool
    text: str

    @property
    def inner_share(self) -> Fraction:
        """The part of the slice that surely lies in the true box."""
        assert self.slice is not None
        pairs = zip(self.inner, self.slice.ranges, strict=True)
        return Fraction(math.prod((b - a) / (d - c) for (a, b), (c, d) in pairs))

    def cube(self) -> Cube:
        if self.slice is None:
            return Cube.of_box(self.hull.outer)
        where = self.slice
        steps = [
            [(high - low) / 2 * entry for entry in direction]
            for (low, high), direction in zip(where.ranges, where.directions, strict=True)
        ]
        origin = where.point([(low + high) / 2 for low, high in where.ranges])
        return Cube(np.array(origin, float), np.array(steps, float))

    def exact_point(self, place: Floats) -> tuple[Sequence[Fraction], Sequence[Fraction]]:
        """Inputs in the true box near this place in the cube, and their slice's coordinates."""
        lows, highs = np.array(self.inner, float).T
        inside = clipped(lows * (1 - place) / 2 + highs * (1 + place) / 2, self.inner)
        if self.slice is not None:
            return self.slice.point(inside), inside
        free = dict(zip(self.axes, inside, strict=True))
        pairs = zip(self.hull.names, self.hull.inner, strict=True)
        return [free.get(name, low) for name, (low, _) in pairs], ()

    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = {"input_names": list(self.hull.names), "where": self.text}
        if self.slice is not None:
            summary["slice"] = {
                "axes": list(self.axes),
                "ranges": [list(map(float, ends)) for ends in self.slice.ranges],
                "origin": list(map(float, self.slice.origin)),
                "directions": [list(map(float, step)) for step in self.slice.directions],
            }
        return summary


def choose_scope(
    network: Network,
    box: Mapping[str, Any] | None,
    against: object,
    options: Mapping[str, Any],
    fix: Mapping[str, Any] | None,
    through: object,
    stated: FloatBox | None = None,
) -> tuple[Scope | None, Target | None]:
    """Where to look and the formula, each None if not given.

    `options` are the keywords of `read_target`, and `stated` is an NNet header's box.
    """
    if fix and through is not None:
        raise InputError(f"{option('fix')} and {option('through')} both slice. Give one of them.")
    fixed = _fixed_values(fix, network.input_names)
    labels: Sequence[str] = ()
    has_model = options.get("model") is not None
    has_formula = has_model or against is not None
    formula = against if has_formula else "0"
    if box or has_model:
        target = read_target(formula, _widened(box or {}, fixed), **options)
    elif network.certificate is not None and box_from_json(network.certificate.target):
        target = read_target(
            formula, **{**options, "model": stored_model(network.certificate.target)}
        )
    elif through is not None:
        target = read_target(formula, dict.fromkeys(_declarations(network), "0:1"), **options)
    elif own := stated_box(network, stated, fixed):
        target = read_target(formula, own, **options)
        labels = network.input_names
    elif against is None and not fixed:
        return None, None
    else:
        raise InputError(
            f"{option('fix' if fixed else 'against')} needs a range for each input, and the "
            f"network carries none. Add {_example_box(network)}."
        )
    assert target.box is not None
    _check_sizes(network, target, has_formula)
    if through is not None:
        scope = _slanted(target.box, through)
        # The slice may leave the box, and reach branches that the box rules out.
        target = replace(target, formula=target.graph_on(scope.hull), box=scope.hull)
    elif len(set(labels)) == network.inputs and tuple(labels) != target.formula.input_names:
        scope = _labelled(target, fixed, labels, has_formula)
    else:
        scope = _boxed(target, fixed)
    return scope, target if has_formula else None


def whole_box(target: Target) -> Scope:
    return _boxed(target, {})


def in_order_of(network: Network, inputs: Sequence[str], outputs: Sequence[str] = ()) -> Network:
    """The same function, with its inputs and outputs in these orders if it stores these names."""
    if _is_reordering(inputs, network.input_names):
        first, *rest = network.layers
        columns = [network.input_names.index(name) for name in inputs]
        layers = (Layer(first.weights[:, columns], first.bias), *rest)
        network = replace(network, layers=layers, input_names=tuple(inputs), certificate=None)
    if _is_reordering(outputs, network.output_names):
        *rest, last = network.layers
        rows = [network.output_names.index(name) for name in outputs]
        layers = (*rest, Layer(last.weights[rows], last.bias[rows]))
        network = replace(network, layers=layers, output_names=tuple(outputs), certificate=None)
    return network


def _is_reordering(names: Sequence[str], stored: tuple[str, ...]) -> bool:
    return sorted(names) == sorted(stored) and tuple(names) != stored


def _fixed_values(fix: object, inputs: Sequence[str]) -> dict[str, Fraction]:
    """By name. A word, as fuel="gas", sets each of the inputs "fuel=gas" and "fuel=oil"."""
    if fix is not None and not isinstance(fix, Mapping):
        raise InputError('Cannot read fix. Give a mapping by name, as fix={"z": 0.5}.')
    values: dict[str, Fraction] = {}
    for name, given in (fix or {}).items():
        stem = _unspaced(f"{name}=")
        if flags := [flag for flag in map(_unspaced, inputs) if flag.startswith(stem)]:
            if (chosen := stem + _unspaced(given)) not in flags:
                words = abridged([flag.removeprefix(stem) for flag in flags])
                raise InputError(f"Cannot fix {name} at {shown(given)}. Give one of {words}.")
            values |= {flag: Fraction(flag == chosen) for flag in flags}
            continue
        if (value := coordinate(given)) is None:
            raise InputError(f"Cannot fix {name} at {shown(given)}. Give a number, as 0.5 or 1/3.")
        values[_unspaced(name)] = value
    return values


def _unspaced(name: object) -> str:
    return "".join(str(name).split())


def _widened(box: Mapping[str, Any], fixed: dict[str, Fraction]) -> Mapping[str, Any]:
    """The box with each one-number range, as z=2:2, made z=2:3. That value joins `fixed`."""
    if not isinstance(box, Mapping):
        return box
    widened = dict(box)
    for name, given in box.items():
        ends = given.split(":") if isinstance(given, str) else given
        if "[" not in str(name) and isinstance(ends, list | tuple) and len(ends) == 2:
            low, high = map(coordinate, ends)
            if low is not None and low == high:
                if fixed.setdefault(str(name).strip(), low) != low:
                    raise InputError(f"{name} is held at two values. Give it one.")
                widened[name] = (low, low + 1)
    return widened


def stated_box(
    network: Network, stated: FloatBox | None, fixed: dict[str, Fraction]
) -> dict[str, str] | None:
    """A file's ranges as a box, if finite. An input whose range is one number joins `fixed`."""
    if not stated or any(abs(end) > _LARGEST_STATED for ends in stated for end in ends):
        return None
    box, remaining = {}, iter(stated)
    for declaration in _declarations(network):
        stem, _, size = declaration.removesuffix("]").partition("[")
        lows, highs = [], []
        for name in [f"{stem}[{index}]" for index in range(int(size))] if size else [stem]:
            low, high = next(remaining)
            if low == high:
                fixed.setdefault(name, Fraction(repr(low)))
                high += max(1, abs(high))
            lows.append(repr(low).removesuffix(".0"))
            highs.append(repr(high).removesuffix(".0"))
        box[declaration] = ":".join(
            ends[0] if len(set(ends)) == 1 else f"[{', '.join(ends)}]" for ends in (lows, highs)
        )
    return box


def _declarations(network: Network) -> list[str]:
    """The network's own input names as boxes declare them, or else x or x[n]."""
    declarations: list[str] = []
    for stem, group in groupby(network.input_names, lambda name: name.partition("[")[0]):
        names = list(group)
        is_vector = names == [f"{stem}[{index}]" for index in range(len(names))]
        if not (stem.isidentifier() and stem.isascii() and (is_vector or names == [stem])):
            declarations = []
            break
        declarations.append(f"{stem}[{len(names)}]" if is_vector else stem)
    # A trained network's inputs may repeat a name, or take one such as `sin`.
    if declarations and len(set(declarations)) == len(declarations):
        with suppress(InputError):
            make_target("0", dict.fromkeys(declarations, "0:1"))
            return declarations
    return ["x" if network.inputs == 1 else f"x[{network.inputs}]"]


def _example_box(network: Network) -> str:
    names = _declarations(network)
    if len(names) > 4:
        names = [f"x[{network.inputs}]"]
    return option("box", dict.fromkeys(["x", "y"] if names == ["x[2]"] else names, "-1:1"))


def _check_sizes(network: Network, target: Target, has_formula: bool) -> None:
    if target.inputs != network.inputs:
        raise InputError(
            f"The network takes {network.inputs} input(s), but the box has {target.inputs}. "
            f"Give each a range, in order, as {_example_box(network)}."
        )
    if has_formula and target.outputs != network.outputs:
        raise InputError(
            f"The network has {network.outputs} output(s), but {option('against')} gives "
            f"{target.outputs}. Give one formula for each output, in order."
        )


def _boxed(target: Target, values: Mapping[str, Fraction]) -> Scope:
    box = target.box
    assert box is not None
    outer, inner, fixed = list(box.outer), list(box.inner), {}
    for name, value in values.items():
        if name not in box.names:
            raise InputError(
                f"{option('fix')} names {shortened(name)}, which is not an input. "
                f"Name one of {shortened(', '.join(box.names))}."
            )
        index = box.names.index(name)
        low, high = outer[index]
        if not low <= value <= high:
            raise InputError(
                f"{name} is fixed at {float(value):g}, outside its range {float(low):g}:"
                f"{float(high):g}. Choose a value inside, or widen the range."
            )
        fixed[index] = value
        outer[index] = inner[index] = (value, value)
    free = [index for index in range(box.dimension) if index not in fixed]
    if not free:
        raise InputError("Every input is fixed, which leaves a point. Let one or two vary.")
    parts = [
        f"{item['name']}={item['box']}"
        for item in target.to_json()["inputs"]
        if item["name"] not in values
    ]
    parts += [f"{name}={float(value):.15g}" for name, value in values.items()]
    return Scope(
        Box(box.names, tuple(outer), tuple(inner)),
        Slice.of_box(outer, fixed) if len(free) <= 2 else None,
        tuple(inner[index] for index in free),
        tuple(box.names[index] for index in free),
        not fixed,
        abridged(parts),
    )


def _labelled(
    target: Target, values: Mapping[str, Fraction], labels: Sequence[str], has_formula: bool
) -> Scope:
    """The scope of a network with names, as "feed rate", for which a formula has to write x[i]."""
    assert target.box is not None
    names = labels if not has_formula else target.box.names
    known = (target.box.names, map(_unspaced, labels))
    spellings = {own: name for some in known for own, name in zip(some, names, strict=True)}
    values = {spellings.get(name, name): value for name, value in values.items()}
    scope = _boxed(replace(target, box=replace(target.box, names=tuple(names))), values)
    if has_formula:
        return scope
    parts = [
        f"{name}={float(low):.15g}" + (f":{float(high):.15g}" if low < high else "")
        for name, (low, high) in zip(labels, scope.hull.inner, strict=True)
    ]
    return replace(scope, text=abridged(parts))


def _slanted(box: Box, through: object) -> Scope:
    points = read_points(through, box.names)
    where = Slice.through(points)
    corners = [*points, where.point([Fraction(1)] * where.dimension)]
    hull = tuple((min(values), max(values)) for values in zip(*corners, strict=True))
    first, *others = (f"({abridged([f'{float(x):g}' for x in point])})" for point in points)
    kind = "segment" if where.dimension == 1 else "parallelogram"
    text = f"the {kind} from {first} to {' and '.join(others)}"
    axes = ("s", "t")[: where.dimension]
    return Scope(Box(box.names, hull, hull), where, where.ranges, axes, False, text)
