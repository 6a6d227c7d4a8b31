"""Reading the proof hints of a certificate. They are untrusted: a wrong type is a failed check."""

from dataclasses import dataclass
from typing import Any

from depthwidth.core.errors import CheckFailed
from depthwidth.core.rigor import Rational, rational


def malformed(what: str) -> CheckFailed:
    return CheckFailed(f"The certificate's proof is malformed: {what}. Build the network again.")


@dataclass(frozen=True)
class Hint:
    """One JSON value of the proof."""

    value: Any
    name: str = "proof"

    def __getitem__(self, key: str) -> "Hint":
        if not self.has(key):
            raise malformed(f"{self.name!r} has no {key!r}")
        return Hint(self.value[key], key)

    def has(self, key: str) -> bool:
        return isinstance(self.value, dict) and key in self.value

    def entries(self, count: int | None = None) -> list["Hint"]:
        if not isinstance(self.value, list) or count not in (None, len(self.value)):
            raise malformed(f"{self.name!r} is not a list of the expected length")
        return [Hint(entry, self.name) for entry in self.value]

    def number(self) -> Rational:
        if type(self.value) not in (int, float) or not abs(self.value) < float("inf"):
            raise malformed(f"{self.name!r} is not a finite number")
        return rational(self.value)

    def numbers(self, count: int | None = None) -> list[Rational]:
        return [entry.number() for entry in self.entries(count)]

    def index(self, count: int) -> int:
        if type(self.value) is not int or not 0 <= self.value < count:
            raise malformed(f"{self.name!r} is not a position below {count}")
        return self.value

    def word(self, *choices: str) -> str:
        if not isinstance(self.value, str) or self.value not in choices:
            raise malformed(f"{self.name!r} is none of {', '.join(choices)}")
        return self.value
