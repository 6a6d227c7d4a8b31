"""Guessing which function a misspelt name means, without ever naming a different function."""

from collections.abc import Iterable, Iterator

_WORDS = {
    "sine": "sin",
    "cosine": "cos",
    "tangent": "tan",
    "squareroot": "sqrt",
    "cuberoot": "cbrt",
}
# Shorter names differ by one letter from other functions: sin and sinc, elu and relu, cot and coth.
_LONG_NAME = 6


def intended(written: str, names: Iterable[str]) -> str | None:
    """The only name that gives `written` by a slip of the fingers: sqrt for SQRT, sqtr or sqrrt."""
    plain = _plain(written)
    found = {_plain(name) for name in names if plain in _slips(_plain(name))}
    meant = _WORDS.get(plain) or (
        plain if plain in found else min(found) if len(found) == 1 else ""
    )
    return next((name for name in names if _plain(name) == meant), None)


def _plain(name: str) -> str:
    return name.lower().replace("_", "")


def _slips(name: str) -> Iterator[str]:
    """The name itself, with a letter doubled, with two swapped, or, if it is long, one left out."""
    yield name
    for at, letter in enumerate(name):
        if letter.isalpha():
            yield name[:at] + letter + name[at:]
            if at and name[at - 1].isalpha():
                yield name[: at - 1] + letter + name[at - 1] + name[at + 1 :]
            if len(name) >= _LONG_NAME and 0 < at < len(name) - 1:
                yield name[:at] + name[at + 1 :]
