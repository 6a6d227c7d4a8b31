"""The error of an output, as a function of the size of its formula's value."""

import math
from dataclasses import dataclass

from depthwidth.checker.uniform.relative import Envelope, largest_ratio
from depthwidth.checker.uniform.signals import Error
from depthwidth.core.rigor import Rational, float_up, rational


@dataclass(frozen=True)
class OutputError:
    """The output is within `noise` of 1 + `stretch` times a signal that has this envelope."""

    envelope: Envelope
    stretch: Rational
    noise: Error

    def at(self, size: Rational) -> Error:
        stretched = self.envelope.at(size) * (1 + self.stretch)
        return stretched + Error.both(abs(self.stretch) * size) + self.noise

    def load(self, eps: float, rtol: float) -> tuple[float, float]:
        """The largest error as a multiple of eps + rtol·|f|: in real arithmetic, and with rounding.

        Both are infinite if that tolerance may be zero.
        """
        allowed = [rational(eps) + rational(rtol) * size for size in self.envelope.sizes]
        load = largest_ratio(zip(map(self.at, self.envelope.sizes), allowed, strict=True))
        return (math.inf,) * 2 if load is None else (float_up(load.real), float_up(load.rounded))
