"""The order in which a model's steps can be computed, and the state of an unrolled model."""

import re
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.printing import abridged
from depthwidth.target.description import placed
from depthwidth.target.formula.lowering import names_in

_NEXT = (re.compile(r"(?:next|new)_?(.+)"), re.compile(r"(.+?)_?(?:next|new|plus|1)"))


def in_order(steps: Mapping[str, str], places: Mapping[str, str]) -> list[list[str]]:
    """Pairs of a name and a formula, each after the steps that it names."""
    uses = {}
    for name, text in steps.items():
        with placed(places.get(name)):
            uses[name] = [used for used in names_in(text) if used in steps]
    try:
        return [[name, steps[name]] for name in TopologicalSorter(uses).static_order()]
    except CycleError as error:
        cycle = error.args[1][::-1]
    with placed(places.get(cycle[0])):
        raise InputError(
            f"{cycle[0]} depends on itself, in the cycle {abridged(cycle, separator=' → ')}. "
            f"Solve for it, or give the new value another name, as {cycle[0]}_next."
        )


def state_of(outputs: Sequence[str], inputs: Sequence[str]) -> list[str]:
    """The input that each output is the next value of, if names such as `x_next` say so.

    Otherwise the list is empty, and the outputs replace all the inputs, in order.
    """

    def follows(output: str) -> str:
        stems = (match[1] for form in _NEXT if (match := form.fullmatch(output)))
        return next((stem for stem in stems if stem in inputs), "")

    state = list(map(follows, outputs))
    if all(state) and len(set(state)) == len(state):
        return state
    for at, (output, name) in enumerate(zip(outputs, state, strict=True)):
        if name and list(inputs[at : at + 1]) != [name]:
            raise InputError(
                f"For {option('unroll')}, {output} seems to be the next {name}, but is not in its "
                f"place. Name every output after its input, as {name}_next, or keep their order."
            )
    return []
