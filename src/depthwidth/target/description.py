"""A target as it is stored: text and numbers. Reading one opens no file, and trusts nothing."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from depthwidth.core.errors import InputError
from depthwidth.core.printing import shortened
from depthwidth.target.formula.limits import MAX_INPUTS, MAX_STEPS, MAX_UNROLL
from depthwidth.target.formula.tokens import NAME, plain_name

_DECLARATION = re.compile(rf"\s*({NAME})\s*(?:\[\s*([0-9]{{1,18}})\s*\]\s*)?")
_DAMAGED = "The stored target is damaged. Make the file again."
MODEL_KEYS = ("steps", "functions", "outputs", "unroll")
"""Each is stored only where it is used."""


class Variable(NamedTuple):
    name: str
    shape: tuple[int, ...]
    kind: Literal["box", "dist"]
    text: str

    @property
    def scalar_names(self) -> list[str]:
        return [f"{self.name}[{i}]" for i in range(*self.shape)] if self.shape else [self.name]


@dataclass(frozen=True)
class Description:
    """The parts of a stored target, with their types and names checked."""

    texts: Sequence[str]
    variables: Sequence[Variable]
    constants: Mapping[str, Any]
    functions: Mapping[str, Any]
    steps: Mapping[str, str]
    """Each formula may name the steps before it."""
    outputs: Sequence[str] = ()
    """A name for each of the texts, or none."""
    unroll: int = 0
    """How many times the texts are applied, each time to the state that they last gave."""
    state: Sequence[str] = ()
    """The input that each text gives the next value of. If empty: all the inputs, in order."""
    places: Mapping[str, str] = field(default_factory=dict)
    """For messages: where each name was defined."""

    @staticmethod
    def read(data: object, places: Mapping[str, str] | None = None) -> "Description":
        places = places or {}
        match data:
            case {"formulas": [_, *_] as texts, "inputs": [*inputs], "constants": dict(constants)}:
                assert isinstance(data, Mapping)
            case _:
                raise InputError(_DAMAGED)
        functions, steps = data.get("functions", {}), data.get("steps", [])
        if not isinstance(functions, dict) or not isinstance(steps, list):
            raise InputError(_DAMAGED)
        if len(steps) > MAX_STEPS:
            raise InputError(f"The model is past the limit of {MAX_STEPS:,} steps. Use vectors.")
        variables = list(map(_variable, inputs))
        if sum(max(variable.shape, default=1) for variable in variables) > MAX_INPUTS:
            raise InputError(f"The inputs are past the limit of {MAX_INPUTS:,}. Use fewer.")
        seen = {variable.name for variable in variables}
        if len(seen) < len(variables):
            raise InputError("An input is declared twice. Declare it once.")

        def by_name(pairs: Sequence[Sequence[Any]]) -> dict[str, Any]:
            named = {}
            for written, value in pairs:
                with placed(places.get(written)):
                    if (name := _plain(written)) in seen:
                        raise InputError(f"{name} is declared twice. Declare it once.")
                seen.add(name)
                named[name] = value
            return named

        outputs = list(map(_plain, _words(data.get("outputs", []), 0, len(texts))))
        if len(set(outputs) - seen) < len(outputs):
            raise InputError(_DAMAGED)
        return Description(
            _words(texts, len(texts)),
            variables,
            by_name(sorted(constants.items(), key=lambda item: str(item[0]))),
            by_name(sorted(functions.items(), key=lambda item: str(item[0]))),
            by_name([_words(step, 2) for step in steps]),
            outputs,
            *_unrolling(data, len(texts), {variable.name for variable in variables}),
            places=places,
        )


def _words(stored: object, *lengths: int) -> list[str]:
    if isinstance(stored, list | tuple) and len(stored) in lengths:
        words = [word for word in stored if isinstance(word, str)]
        if len(words) == len(stored):
            return words
    raise InputError(_DAMAGED)


def _variable(stored: object) -> Variable:
    match stored:
        case {"name": str(name), "box": str(text), **rest} if not rest:
            return Variable(*declared(name), "box", text)
        case {"name": str(name), "dist": str(text), **rest} if not rest:
            return Variable(*declared(name), "dist", text)
    raise InputError(_DAMAGED)


def _unrolling(data: Mapping[str, Any], texts: int, inputs: set[str]) -> tuple[int, list[str]]:
    match data.get("unroll"):
        case None:
            return 0, []
        case {"count": count, "state": names} if type(count) is int and 1 <= count <= MAX_UNROLL:
            state = _words(names, 0, texts)
            if len(inputs.intersection(state)) == len(state):
                return count, state
    raise InputError(_DAMAGED)


def declared(written: str) -> tuple[str, tuple[int, ...]]:
    """The name and shape in "x" or "x[100]"."""
    match = _DECLARATION.fullmatch(written)
    if match is None:
        raise InputError(
            f"{shortened(written)!r} is not a name. Use letters, digits and _, starting with a "
            "letter, and declare a vector as x[10]."
        )
    name = plain_name(match[1])
    if name == "pi":
        raise InputError("pi is already a constant. Choose another name.")
    if match[2] and not int(match[2]):
        raise InputError(
            f"{name}[0] declares a vector with no entries. Give its length, as {name}[2]=0:1, "
            f"or with a range for each entry, as {name}[2]=[0,-5]:[1,5]."
        )
    return name, (int(match[2]),) if match[2] else ()


def _plain(written: object) -> str:
    if not isinstance(written, str):
        raise InputError(_DAMAGED)
    name, shape = declared(written)
    if shape:
        raise InputError(f"A constant takes its shape from its value. Write {name} for {written}.")
    return name


@contextmanager
def placed(place: str | None) -> Iterator[None]:
    """Start the message of any InputError with the place, as "In tank.txt, line 5"."""
    try:
        yield
    except InputError as error:
        if not place:
            raise
        raise InputError(f"{place}: {error}") from None
