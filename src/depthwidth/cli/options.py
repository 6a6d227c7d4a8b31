"""Flags that several commands share, and how they become arguments of the public functions."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Protocol, TypeVar

import typer

from depthwidth.core.errors import InputError

_DEPTHS = re.compile(r"\s*([0-9]{1,9})\s*(?:[-:]\s*([0-9]{1,9})\s*)?")
_EXAMPLES = {"--box": "x=0:1", "--dist": "x[20]=normal()", "--fix": "z=0.5", "--net": "u=net.onnx"}
_Number = TypeVar("_Number", int, float)


class _Result(Protocol):
    def summary(self) -> Mapping[str, Any]: ...


def flag(text: str, metavar: str | None = None, *names: str) -> Any:
    """An option with its help. Its name is its parameter's, unless `names` are given."""
    return typer.Option(*names, help=text, metavar=metavar)


OUTPUT = "--output", "-o"
BoxFlags = Annotated[
    list[str] | None,
    flag("An input and its range, as x=0:pi or x[100]=-1:1.", "NAME=LO:HI", "--box"),
]
DistFlags = Annotated[
    list[str] | None,
    flag("An input and its law, as x[20]=radial(p=2, max=2).", "NAME=LAW", "--dist"),
]
ConstFlags = Annotated[
    list[str] | None, flag("A constant: a number, or a CSV file.", "NAME=VALUE", "--const")
]
Formulas = Annotated[
    list[str] | None, typer.Argument(metavar="[FORMULA]", help="One formula for each output.")
]
ModelFlag = Annotated[
    Path | None, flag("A file of inputs, steps and outputs. Flags override it.", "FILE", "--model")
]
NetFlags = Annotated[
    list[str] | None, flag("A network that formulas may call by name.", "NAME=FILE", "--net")
]
UnrollFlag = Annotated[
    int | None, flag("The outputs are the next state: take this many steps.", "N", "--unroll")
]
EpsFlags = Annotated[
    list[str] | None,
    flag("The largest error allowed. Repeat it for each output, or name one: heat=50.", "ERROR"),
]
RtolFlags = Annotated[
    list[str] | None,
    flag(
        "Also allow this share of the value, as 0.001 or 0.1%. It repeats as --eps does.", "SHARE"
    ),
]
DtypeFlag = Annotated[str, flag("The type that the bound is proven for.", "float64|float32")]
MethodFlag = Annotated[str, flag("bits is the long multiplication of Theorem 5.", "auto|bits")]
PreferFlag = Annotated[
    str,
    flag(
        "Fewest neurons, safe numbers for solvers, or fewest stored weights.", "size|solver|weights"
    ),
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def named(word: str, assignments: Sequence[str] | None) -> dict[str, str] | None:
    """Repeated NAME=VALUE flags as a mapping, in the order given."""
    values: dict[str, str] = {}
    for assignment in assignments or ():
        name, equals, value = (part.strip() for part in assignment.partition("="))
        if not (name and equals and value):
            example = _EXAMPLES.get(word, "A=a.csv")
            raise InputError(f"Cannot read {word} {assignment!r}. Write it as {word} {example}.")
        if name in values:
            raise InputError(f"{word} names {name} twice. Give it once.")
        values[name] = value
    return values or None


def hidden_sizes(text: str) -> tuple[int, ...]:
    """The value of --hidden: layer sizes separated by commas."""
    try:
        sizes = tuple(int(part) for part in text.split(","))
    except ValueError:
        sizes = ()
    if not sizes or min(sizes) < 1:
        raise InputError(f"Cannot read --hidden {text!r}. Give positive layer sizes, as 40,10.")
    return sizes


def depth_ranges(texts: list[str]) -> Iterator[int]:
    """The value of --depths. It is lazy, because a range may be far past any limit."""
    for part in ",".join(texts).split(","):
        match = _DEPTHS.fullmatch(part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else None
        if not span:
            raise InputError(
                f"Cannot read {part.strip()!r} in --depths. Give depths or ranges, as 2-6,10."
            )
        yield from span


def numbers(
    name: str, texts: list[str] | None, kind: Callable[[str], _Number]
) -> list[_Number] | None:
    """The values of a flag that may be repeated, or hold a list with commas."""
    try:
        return [kind(part) for text in texts or () for part in text.split(",")] or None
    except ValueError:
        example = "2,3,4" if kind is int else "1e-2,1e-4"
        raise InputError(
            f"Cannot read {name} {' '.join(texts or ()).strip()!r}. Give numbers, as {example}."
        ) from None


def show(result: _Result, as_json: bool) -> None:
    print(json.dumps(result.summary(), allow_nan=False) if as_json else result)


def print_json(result: Mapping[str, Any]) -> None:
    print(json.dumps(result, allow_nan=False))
