"""What the checker knows of a quantity that the network computes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from depthwidth.core.affine import Form, combine
from depthwidth.core.rigor import Interval, Rational, float_up, rational


@dataclass(frozen=True, slots=True)
class Error:
    """Two upper bounds: in real arithmetic, and in the file's floating-point type."""

    real: Rational = field(default_factory=Rational)
    rounded: Rational = field(default_factory=Rational)

    @staticmethod
    def both(amount: Rational) -> "Error":
        return Error(amount, amount)

    def __add__(self, other: "Error") -> "Error":
        return Error(self.real + other.real, self.rounded + other.rounded)

    def __mul__(self, factor: Rational) -> "Error":
        return Error(self.real * abs(factor), self.rounded * abs(factor))

    def joined(self, other: "Error", rule: Callable[[Rational, Rational], Rational]) -> "Error":
        return Error(rule(self.real, other.real), rule(self.rounded, other.rounded))

    def shortened(self) -> "Error":
        """Rounded up to floats, so that the rationals stay short. OverflowError past them."""
        return Error(rational(float_up(self.real)), rational(float_up(self.rounded)))


@dataclass(frozen=True, slots=True)
class InputRounding:
    """Rounding x to the file's type moves it by at most share·|x| + rest."""

    share: Rational
    rest: Rational

    def at(self, x: Rational) -> Rational:
        return self.share * abs(x) + self.rest


@dataclass(frozen=True, slots=True)
class Signal:
    """A weighted sum of computed neurons that is within `error` of a true quantity.

    For x² on [0, 1], it may be x − 1/8 with error 1/8. It is said to stand for that quantity.
    `layer` is the last layer that the form, or the argument for its error, relies on.
    """

    form: Form
    error: Error = field(default_factory=Error)
    layer: int = 0
    input_rounding: InputRounding | None = None
    """Only for an input as it is given, whose error shrinks near zero."""

    def reach(self, interval: Interval) -> Interval:
        """An interval that holds the computed value, if `interval` holds the true one."""
        if (rounding := self.input_rounding) is None:
            return interval.widened(self.error.rounded)
        lo, hi = interval.lo, interval.hi
        return Interval(lo - rounding.at(lo), hi + rounding.at(hi))

    def itself(self) -> "Signal":
        """The same form, standing for its own value."""
        return Signal(self.form, Error(), self.layer)

    def loosened(self, extra: Error) -> "Signal":
        return Signal(self.form, (self.error + extra).shortened(), self.layer)


def mix(parts: Iterable[tuple[Rational, Signal]], constant: Rational | int = 0) -> Signal:
    """The signal for constant + Σ weight·quantity, from the signal for each quantity."""
    used = [(weight, signal) for weight, signal in parts if weight]
    return Signal(
        combine(((weight, signal.form) for weight, signal in used), constant),
        sum((signal.error * weight for weight, signal in used), Error()).shortened(),
        max((signal.layer for _, signal in used), default=0),
    )
