"""Reading the values in a certificate. They are untrusted: a wrong type is a failed check."""

import sys
from dataclasses import dataclass
from typing import Any

from depthwidth.core.errors import CheckFailed
from depthwidth.core.rigor import Rational, rational
from depthwidth.network.certificate import REMAKE


def malformed(what: str) -> CheckFailed:
    return CheckFailed(f"The certificate is malformed: {what}. {REMAKE}")


@dataclass(frozen=True)
class Hint:
    """One JSON value of a certificate, with the key that it is stored under."""

    value: Any
    name: str = "certificate"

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

    def within(self, low: float, high: float = sys.float_info.max) -> float:
        if isinstance(self.value, bool) or not (
            isinstance(self.value, int | float) and low <= self.value <= high
        ):
            raise malformed(f"{self.name!r} must hold numbers from {low:g} to {high:g}")
        return float(self.value)

    def all_within(self, low: float, high: float, most: int) -> list[float]:
        if len(entries := self.entries()) > most:
            raise malformed(f"{self.name!r} has more than {most} numbers")
        return [entry.within(low, high) for entry in entries]

    def index(self, count: int) -> int:
        if type(self.value) is not int or not 0 <= self.value < count:
            raise malformed(f"{self.name!r} is not a position below {count}")
        return self.value

    def word(self, *choices: str) -> str:
        if not isinstance(self.value, str) or self.value not in choices:
            raise malformed(f"{self.name!r} is none of {', '.join(choices)}")
        return self.value
