"""From a stored target to its graph and its domains. Each step is expanded once."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.printing import counted, shortened
from depthwidth.target.box import Box
from depthwidth.target.description import Description, Variable, placed
from depthwidth.target.distributions import Distribution
from depthwidth.target.formula.arrays import Value, array, described, entries, shape_of
from depthwidth.target.formula.boxes import read_box
from depthwidth.target.formula.builder import GraphBuilder, Scalar, Shorthands
from depthwidth.target.formula.constants import constant_value
from depthwidth.target.formula.editor import Editor
from depthwidth.target.formula.extension import extended
from depthwidth.target.formula.graph import Formula
from depthwidth.target.formula.lowering import Function, lower
from depthwidth.target.formula.stored_functions import stored_function
from depthwidth.target.formula.tokens import NAME, plain_name

_UNDEFINED = 'Add a line "{name} = ..." for a step, or "{name} in 0:1" for an input.'
_Names = dict[str, Value | Function]


def formula_of(
    description: Description, shorthands: Shorthands | None = None, box: Box | None = None
) -> tuple[Formula, tuple[str, ...]]:
    """The graph of the outputs, in which a step that is used twice is one part, and notes on it."""
    variables = description.variables
    inputs = [name for variable in variables for name in variable.scalar_names]
    builder = Editor(inputs, shorthands, box)
    names = _fixed_values(builder, description)
    state = _split(map(builder.input, range(len(inputs))), variables)
    for taken in range(1, (description.unroll or 1) + 1):
        names.update(state)
        _expand_steps(builder, description, names)
        values = [_output(builder, text, names) for text in description.texts]
        if description.unroll:
            state.update(_next_state(builder, description, values, taken))
    outputs = [entry for value in values for entry in entries(value)]
    return extended(builder, outputs, _output_names(description.outputs, values, names))


def shapes_of(description: Description, wanted: Iterable[str]) -> dict[str, tuple[int, ...]]:
    """The shape of each of these constants and steps. Functions are left out."""
    inputs = [name for variable in description.variables for name in variable.scalar_names]
    builder = Editor(inputs, None, None)
    names = _fixed_values(builder, description)
    names.update(_split(map(builder.input, range(len(inputs))), description.variables))
    _expand_steps(builder, description, names)
    return {name: shape_of(one) for name in wanted if not callable(one := names[name])}


def _split(scalars: Iterable[Scalar], variables: Sequence[Variable]) -> dict[str, Value]:
    remaining = iter(scalars)
    return {
        variable.name: array(islice(remaining, max(variable.shape, default=1)), variable.shape)
        for variable in variables
    }


def _fixed_values(builder: GraphBuilder, description: Description) -> _Names:
    # Constants cannot name each other, and are read by name, so their order never matters.
    names: _Names = {}
    for name, stored in description.constants.items():
        with placed(description.places.get(name)):
            names[name] = constant_value(builder, name, stored)
    for name, stored in description.functions.items():
        with placed(description.places.get(name)):
            names[name] = stored_function(builder, name, stored)
    return names


def _expand_steps(builder: GraphBuilder, description: Description, names: _Names) -> None:
    # Or a step could read a later one, as the last round of an unrolled model left it.
    for name in description.steps:
        names.pop(name, None)
    for name, text in description.steps.items():
        builder.place = description.places.get(name, "")
        builder.spend(len(text))
        with placed(builder.place):
            value = lower(builder, text, names, undefined=_UNDEFINED if builder.place else "")
            names[name] = _named(builder, name, value)
    builder.place = ""


def _named(builder: GraphBuilder, name: str, value: Value) -> Value:
    if isinstance(value, Scalar):
        return builder.named(name, value)
    builder.spend(value.size)
    labels = (f"{name}[{at}]" if value.ndim == 1 else name for at in range(value.size))
    return array(map(builder.named, labels, entries(value)), value.shape)


def _output(builder: GraphBuilder, text: str, names: _Names) -> Value:
    value = lower(builder, text, names)
    if len(shape_of(value)) > 1 and 1 not in shape_of(value):
        raise InputError(
            f"{shortened(text)} is {described(shape_of(value))}. "
            "Give a formula whose value is a number or a vector."
        )
    builder.spend(len(entries(value)) + len(text))
    return value


def _next_state(
    builder: GraphBuilder, description: Description, values: Sequence[Value], taken: int
) -> dict[str, Value]:
    by_name = {variable.name: variable for variable in description.variables}
    variables = [by_name[name] for name in description.state or by_name]
    given = [len(entries(value)) for value in values]
    wanted = [max(variable.shape, default=1) for variable in variables]
    if given != wanted if description.state else sum(given) != sum(wanted):
        raise InputError(
            f"{option('unroll')} takes the outputs as the next state, but they have "
            f"{counted(sum(given), 'value')} for {counted(sum(wanted), 'input')}. Give one for "
            "each input, in order, or name each after its own input, as x_next."
        )
    names = (name for variable in variables for name in variable.scalar_names)
    labels = (f"{name} after {counted(taken, 'step')}" for name in names)
    scalars = map(builder.named, labels, (one for value in values for one in entries(value)))
    return _split(scalars, variables)


def _output_names(
    given: Sequence[str], values: Sequence[Value], taken: Mapping[str, object]
) -> list[str]:
    sizes = [len(entries(value)) for value in values]
    if not given:
        stem = "f"
        while stem in taken:
            stem += "_"
        given, sizes = [stem], [sum(sizes)]
    return [
        f"{name}[{at}]" if size > 1 else name
        for name, size in zip(given, sizes, strict=True)
        for at in range(size)
    ]


def domains_of(description: Description) -> list[Box | Distribution]:
    """The box or the law of each variable. The ends of a box may name constant steps."""
    boxes = [variable for variable in description.variables if variable.kind == "box"]
    needed = _needed_for(description, " ".join(variable.text for variable in boxes))
    builder = GraphBuilder(())
    names = _fixed_values(builder, needed)
    _expand_steps(builder, needed, names)
    domains: list[Box | Distribution] = []
    for one in description.variables:
        with placed(description.places.get(one.name)):
            domains.append(
                read_box(one.name, one.scalar_names, one.text, builder, names)
                if one.kind == "box"
                else _law(one, description)
            )
    return domains


def _needed_for(description: Description, text: str) -> Description:
    """The description with only the constants and constant steps that `text` may lead to."""

    def words(text: str) -> set[str]:
        return set(map(plain_name, re.findall(NAME, text)))

    needed = words(text)
    for name, step in reversed(list(description.steps.items())):
        needed |= words(step) if name in needed else set()
    varying, steps = {variable.name for variable in description.variables}, {}
    for name, step in description.steps.items():
        if name in needed and varying.isdisjoint(words(step)):
            steps[name] = step
        else:
            varying.add(name)
    constants, functions = (
        {name: stored for name, stored in kind.items() if name in needed}
        for kind in (description.constants, description.functions)
    )
    return Description((), (), constants, functions, steps, places=description.places)


def _law(variable: Variable, description: Description) -> Distribution:
    # Imported late, so that a proof on a box loads none of the laws.
    from depthwidth.target.distributions.reading import read_law

    def affine_map(text: str) -> Formula:
        needed = _needed_for(description, text)
        return formula_of(replace(needed, texts=[text], variables=[variable], places={}))[0]

    return read_law(variable.text, len(variable.scalar_names), affine_map)
