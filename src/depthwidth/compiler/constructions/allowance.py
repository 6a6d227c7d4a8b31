"""How a value's error may grow with its size. It steers the search, and proves nothing."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from depthwidth.checker.uniform.relative import nearest_zero
from depthwidth.compiler.circuit.circuit import Floats
from depthwidth.core.rigor import Interval, float_down, float_up

# An allowance that varies by less than this factor is taken to be the same everywhere.
_WORTH_FOLLOWING = 1.25
_TINY, _HUGE = 1e-290, 1e290


@dataclass(frozen=True)
class Allowance:
    """A value of size s, from `least` to `greatest`, may err by min(cap, rest + share·s)."""

    least: float
    greatest: float
    rest: float
    share: float = 0.0
    cap: float = math.inf

    @staticmethod
    def on(span: Interval, rest: float, share: float, cap: float = math.inf) -> "Allowance":
        return Allowance(float_down(nearest_zero(span)), float_up(span.magnitude), rest, share, cap)

    def at(self, size: float) -> float:
        return min(self.cap, self.rest + self.share * size)

    def slack(self, values: Floats) -> Floats:
        """The allowance at these values, as a multiple of the tightest."""
        allowed = np.minimum(self.cap, self.rest + self.share * np.abs(values))
        slack: Floats = np.maximum(allowed / self.tightest, 1.0)
        return slack

    @property
    def tightest(self) -> float:
        return self.at(self.least)

    @property
    def widest(self) -> float:
        return self.at(self.greatest)

    @property
    def is_relative(self) -> bool:
        return self.widest > _WORTH_FOLLOWING * self.tightest

    @property
    def floor(self) -> float:
        """The size under which the allowance is mostly `rest`."""
        return self.rest / self.share if self.is_relative else min(self.greatest, _HUGE)

    @property
    def shape(self) -> "Allowance":
        """Scaled to be 1 where it is tightest, in few digits, so that multiples compare equal."""
        terms = (float(f"{term / self.tightest:.9g}") for term in (self.rest, self.share, self.cap))
        return Allowance(self.least, self.greatest, *terms)

    def flat(self) -> "Allowance":
        return Allowance(self.least, self.greatest, min(max(self.tightest, _TINY), _HUGE))

    def meet(self, other: "Allowance") -> "Allowance":
        """An allowance within both."""
        cap = min(self.widest, other.widest)
        growing = [one for one in (self, other) if one.is_relative and one.tightest < cap]
        if not growing:
            return Allowance(self.least, self.greatest, min(self.tightest, other.tightest))
        share = min(one.share for one in growing)
        rest = min(one.tightest for one in growing) - share * self.least
        return replace(self, rest=max(rest, 0.0), share=share, cap=cap)

    def over(self, other: "Allowance") -> float:
        """The largest ratio of this allowance to one that has no cap."""
        bend = (self.cap - self.rest) / self.share if self.share else self.least
        sizes = self.least, self.greatest, min(max(bend, self.least), self.greatest)
        return max(self.at(size) / other.at(size) for size in sizes)

    def passed_to(self, span: Interval, gain: float, share: float) -> "Allowance":
        """For an operand that moves the result by up to `gain`, and may err by this `share`."""
        gain = max(gain, _TINY)
        rest, cap = (min(max(term / gain, _TINY), _HUGE) for term in (self.tightest, self.widest))
        operand = Allowance.on(span, rest, share, cap)
        return replace(operand, rest=max(rest - share * operand.least, 0.0))

    def share_for_term(self, term: Interval, total: Interval) -> float:
        """The share of itself by which one term of a sum may err, if others can cancel it."""
        below, above = total.lo - term.lo, total.hi - term.hi
        opposed = max(-below if term.hi > 0 else 0, above if term.lo < 0 else 0, 0)
        size = min(self.least + float(opposed), float_up(term.magnitude))
        return min(self.share, self.tightest / size) if size else self.share

    def hints(self, error: float) -> dict[str, Any]:
        """The errors that a curve's checker may expect, from its error at the tightest place."""
        hints = {"error": min(error * self.widest / self.tightest, 1e300)}
        return hints | {"share": error / (self.floor + self.least)} if self.is_relative else hints
