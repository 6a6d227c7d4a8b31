"""A smooth function of one variable, by whichever construction the style names."""

from dataclasses import replace
from functools import cached_property

from depthwidth.compiler.constructions.conics import Conic
from depthwidth.compiler.constructions.curve import Curve
from depthwidth.compiler.constructions.design import Design, Style
from depthwidth.compiler.constructions.fold import Fold, find_fold
from depthwidth.compiler.constructions.polynomial import Polynomial
from depthwidth.compiler.constructions.reflection import LEVELS, Reflection, find_reflection
from depthwidth.compiler.constructions.spline import Spline

# With this many hinges, a reflection beats conics on the whole, and conics beat a spline.
_REFLECTION_WINS, _CONIC_WINS = 32, 18


class Smooth:
    def __init__(self, curve: Curve) -> None:
        self._curve = curve
        self._spline, self._polynomial = Spline(curve), Polynomial(curve)
        self._conic = Conic(curve)

    @cached_property
    def _folded(self) -> tuple[Fold, "Smooth"] | None:
        fold = None if self._polynomial.is_quadratic else find_fold(self._curve)
        return (fold, Smooth(fold.reduced)) if fold else None

    @cached_property
    def _reflected(self) -> tuple[Reflection, "Smooth"] | None:
        reflection = find_reflection(self._curve)
        return (reflection, Smooth(reflection.half)) if reflection else None

    @property
    def can_fold(self) -> bool:
        return self._folded is not None

    @property
    def has_choices(self) -> bool:
        """A quadratic is one square, whatever the style."""
        return not self._polynomial.is_quadratic

    def design(self, price: float, style: Style) -> Design:
        if style.fold and self._folded:
            fold, reduced = self._folded
            if style.curves == "polynomial":
                return fold.around(reduced.design(price, style), fold.best_levels)
            if style.levels > 1:
                depth = min(fold.best_levels, style.levels // 2)
                inner = reduced.design(price, style.with_levels(style.levels - depth))
                return fold.around(inner, depth)
        series = self._polynomial
        if series.is_quadratic or (style.curves == "polynomial" and series.converges):
            return series.design(price, style)
        if style.curves != "conic" or style.levels < 2:
            return self._spline.design(price, style)
        return self._cheapest(price, style)

    def _cheapest(self, price: float, style: Style) -> Design:
        """The best of a reflected half, conics and a spline. No clear loser is fitted."""
        designs = []

        def wins(design: Design, hinges: int) -> bool:
            designs.append(design)
            return design.hinges >= max(hinges, price * design.error)

        if style.levels > LEVELS + 2 and self._reflected:
            reflection, half = self._reflected
            inner = half.design(price, replace(style, levels=style.levels - LEVELS, fold=False))
            if wins(reflection.around(inner), _REFLECTION_WINS):
                return designs[0]
        if not wins(self._conic.design(price, style), _CONIC_WINS):
            designs.append(self._spline.design(price, style))
        return min(designs, key=lambda design: design.hinges + price * design.error)
