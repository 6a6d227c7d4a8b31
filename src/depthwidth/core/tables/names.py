"""When a column's name counts as the name that was asked for."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

_INDEX = re.compile(r"(?<=\D)[ \[(.]{1,2}([0-9]+)[\])]?$")
_UNIT = re.compile(r" ?[\[(][^\[\]()]*[\])]$")
_MAX_LENGTH = 200


def loose(name: str) -> str:
    """The same for any case and spacing, and for x[0], x_0 and x0."""
    folded = unicodedata.normalize("NFKC", name).casefold().replace("_", " ")
    spaced = " ".join(folded.split())
    return _INDEX.sub(r"\1", spaced) if len(spaced) <= _MAX_LENGTH else spaced


def without_unit(name: str) -> str:
    """The loose form of "speed (m/s)" is that of "speed"."""
    return loose(_UNIT.sub("", loose(name)))


def respellings(words: Iterable[str]) -> dict[str, str]:
    """The commonest spelling, for each word that differs from it only as "OIL" or "oil." do."""
    counts, usual = Counter(words), dict[str, str]()
    ranked = sorted(counts, key=lambda word: (-counts[word], word))
    found = {word: usual.setdefault(spelling(word), word) for word in ranked if word}
    return {word: meant for word, meant in found.items() if word != meant}


def spelling(word: str) -> str:
    """The same for any letter case or width, and with or without a closing full stop."""
    return unicodedata.normalize("NFKC", word).casefold().removesuffix(".")


def divisions(name: str) -> list[tuple[str, str]]:
    """The ways to read an input's name, as "fuel=gas", as a column and one of its words."""
    return [
        (name[:at], name[at + 1 :]) for at in range(1, len(name[:_MAX_LENGTH])) if name[at] == "="
    ]
