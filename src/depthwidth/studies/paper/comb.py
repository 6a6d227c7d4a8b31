"""The counterexample to Theorem 4: curved on a connected comb, and yet close to zero.

f = h(y)·x²/2 + (1 − h(y))·2a²·sin(x/a) on the unit square, where h is 1 up to y = η and falls
smoothly to 0 at 2η. Its curvature along x is h − 2(1 − h)·sin(x/a). That is at least 1 on the
spine y ≤ η, and on the teeth where sin(x/a) ≤ −1/2, which cover a third of the square.
"""

from dataclasses import dataclass
from fractions import Fraction

from depthwidth.core.rigor import Ball, Rational, float_up, rational, upper, working_precision
from depthwidth.target import Target, make_target

LEAST_MEASURE = Rational(1, 3)
# The integral over [0, 1] of the square of the step 10s³ − 15s⁴ + 6s⁵, which is C².
_STEP_SQUARED = Rational(181, 462)


@dataclass(frozen=True)
class Comb:
    """One such f, where a = 1/(2π·teeth), and `spine` is η, at most 1/2."""

    teeth: int
    spine: Fraction

    @property
    def formula(self) -> str:
        s = f"clip(y/({self.spine}) - 1, 0, 1)"
        step, rate = f"{s}^3*(10 - 15*{s} + 6*{s}^2)", f"({2 * self.teeth}*pi)"
        return f"(1 - {step})*x^2/2 + {step}*2*sin({rate}*x)/{rate}^2"

    def target(self) -> Target:
        return make_target(self.formula, {"x": (0, 1), "y": (0, 1)})

    @working_precision()
    def mean_square(self) -> float:
        """∫f², rounded up: the MSE of the zero network. It uses ∫x²·sin(x/a) = −a."""
        a, spine = 1 / (2 * self.teeth * Ball.pi()), rational(self.spine)
        parabola = spine * (1 + _STEP_SQUARED) / 20
        cross = -2 * a**3 * spine * (Rational(1, 2) - _STEP_SQUARED)
        ripple = 2 * a**4 * (1 - 2 * spine + spine * _STEP_SQUARED)
        return float_up(upper(parabola + cross + ripple))
