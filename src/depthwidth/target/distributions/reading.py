"""From text such as radial(p=2, max=2) to a distribution. The text is parsed, never executed."""

import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from depthwidth.core.errors import InputError
from depthwidth.core.exact import exact_number
from depthwidth.target.distributions.base import Distribution
from depthwidth.target.distributions.eldan_shamir import EldanShamir
from depthwidth.target.distributions.laws import Normal, Radial
from depthwidth.target.distributions.transformed import Transformed, split_of
from depthwidth.target.formula.graph import Formula
from depthwidth.target.formula.radial import affine_rows

LAWS: dict[str, type[Distribution]] = {
    "eldan_shamir": EldanShamir,
    "normal": Normal,
    "radial": Radial,
}

MAX_TEXT = 1000
_LARGEST = 10**30
_CALL = re.compile(r"(\w+)\s*(?:\(([^()]*)\))?", re.ASCII)
_EXAMPLE = "radial(p=2, min=0, max=2)"


def read_law(text: str, dimension: int, formula_of: Callable[[str], Formula]) -> Distribution:
    """As `parse_distribution`, for text that may hold `of=A @ x + b`, which `formula_of` reads."""
    law_text, vector = split_of(text)
    law = parse_distribution(law_text, dimension)
    return law if vector is None else Transformed.of(law, affine_rows(formula_of(vector)), vector)


def parse_distribution(text: str, dimension: int) -> Distribution:
    """The law that `text` names, such as radial(p=2, max=2), on vectors of this dimension."""
    if dimension < 1:
        raise InputError(f"A distribution has {dimension} dimensions. Give at least one.")
    call = _CALL.fullmatch(text.strip()) if len(text) <= MAX_TEXT else None
    if call is None:
        raise InputError(f"Cannot read the distribution {text[:80]!r}. Write it as {_EXAMPLE}.")
    name, listed = call[1], (call[2] or "").strip()
    if name not in LAWS:
        known = ", ".join(f"{law}()" for law in sorted(LAWS))
        raise InputError(f"Unknown distribution {name!r}. Use one of {known}.")
    accepted = LAWS[name].parameter_names()
    parameters: dict[str, Any] = {}
    for assignment in listed.split(",") if listed else ():
        key, _, value = (part.strip() for part in assignment.partition("="))
        if key not in accepted:
            cure = f"Use {', '.join(f'{a}=' for a in accepted)}" if accepted else f"Write {name}()"
            raise InputError(f"{name} has no parameter {key!r}. {cure}.")
        if key in parameters:
            raise InputError(f"{name} is given {key} twice. Give it once.")
        parameters[key] = _number(name, key, value)
    return LAWS[name](dimension, **parameters)


def _number(law: str, key: str, text: str) -> Fraction:
    value = exact_number(text)
    if value is not None and (value == 0 or Fraction(1, _LARGEST) <= abs(value) <= _LARGEST):
        return value
    raise InputError(
        f"Cannot read {key}={text!r} in {law}. Give 0 or a number between 1e-30 and 1e30, "
        "such as 2, 0.95 or 1/3."
    )
