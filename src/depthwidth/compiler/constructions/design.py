"""The interface between the planner and the constructions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from depthwidth.compiler.circuit.circuit import Circuit
from depthwidth.core.affine import Form

Block = dict[str, Any]
"""The hints that let the checker verify a part of the circuit."""
Emit = Callable[[Circuit, Sequence[Form]], tuple[Form, Block]]
"""Adds hinges that read the operands to a circuit. Returns the result, and its block."""
SquareKind = Literal["sawtooth", "halving", "clamped", "bits"]

MAX_BANK = 100_000


@dataclass(frozen=True, slots=True)
class Style:
    """The choices that stay fixed while an operation is made more accurate."""

    levels: int
    """At most this many layers: for the whole operation, or for each square of a polynomial."""
    squares: SquareKind = "sawtooth"
    curves: Literal["spline", "polynomial", "conic"] = "spline"
    fold: bool = False
    square_share: float = 0.0
    """A spline gives at least this share of its hinges to its squares, to be narrower."""
    width: int | None = None
    """A conic keeps each of its layers this narrow."""

    def with_levels(self, levels: int) -> "Style":
        return Style(levels, self.squares, self.curves, self.fold, self.square_share, self.width)


@dataclass(frozen=True, slots=True)
class Design:
    """A construction at one size, such as a square of 12 hinges in 3 layers. All are estimates."""

    key: object
    """Equal for designs of one operation that emit the same circuit."""
    hinges: int
    levels: int
    error: float
    gains: tuple[float, ...]
    """How much the result moves with an error in each operand."""
    rounding: float
    """Its rounding error, roughly, in units of the type's roundoff."""
    emit: Emit = field(compare=False)
    measure: Callable[[], float] | None = field(default=None, compare=False)
    """A better estimate of the error, which costs a fit."""


class Construction(Protocol):
    def design(self, price: float, style: Style) -> Design:
        """The size at which one more hinge would remove less than 1/`price` of error."""


def least(good_enough: Callable[[int], bool], first: int, last: int) -> int:
    """The least size that is good enough, or `last`. Small sizes are cheap, and go first."""
    low, high, step = first - 1, first, 1
    while high < last and not good_enough(high):
        low, high, step = high, min(high + step, last), 2 * step
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if good_enough(middle) else (middle, high)
    return high
