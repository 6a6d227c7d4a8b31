"""Flags that several commands share, and how they become arguments of the public functions."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

import typer

from depthwidth.core.errors import InputError

_DEPTHS = re.compile(r"\s*([0-9]{1,9})\s*(?:[-:]\s*([0-9]{1,9})\s*)?")

BoxFlags = Annotated[
    list[str] | None,
    typer.Option(
        "--box", metavar="NAME=LO:HI", help="An input and its range, as x=0:pi or x[100]=-1:1."
    ),
]
DistFlags = Annotated[
    list[str] | None,
    typer.Option(
        "--dist", metavar="NAME=LAW", help="An input and its law, as x[20]=radial(p=2, max=2)."
    ),
]
ConstFlags = Annotated[
    list[str] | None,
    typer.Option("--const", metavar="NAME=VALUE", help="A constant: a number, or a CSV file."),
]
Formulas = Annotated[
    list[str], typer.Argument(metavar="FORMULA", help="One formula for each output.")
]
DtypeFlag = Annotated[
    str, typer.Option(metavar="float64|float32", help="The type that the bound is proven for.")
]
MethodFlag = Annotated[
    str, typer.Option(metavar="auto|bits", help="bits is the long multiplication of Theorem 5.")
]
PreferFlag = Annotated[
    str, typer.Option(metavar="size|solver", help="solver keeps interval bounds tight.")
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def named(flag: str, assignments: Sequence[str] | None) -> dict[str, str] | None:
    """Repeated NAME=VALUE flags as a mapping, in the order given."""
    values: dict[str, str] = {}
    for assignment in assignments or ():
        name, equals, value = (part.strip() for part in assignment.partition("="))
        if not (name and equals and value):
            example = {"--box": "x=0:1", "--dist": "x[20]=normal()", "--fix": "z=0.5"}.get(
                flag, "A=a.csv"
            )
            raise InputError(f"Cannot read {flag} {assignment!r}. Write it as {flag} {example}.")
        if name in values:
            raise InputError(f"{flag} names {name} twice. Give it once.")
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


def print_json(result: Mapping[str, Any]) -> None:
    print(json.dumps(result, allow_nan=False))
