"""A smooth function of one variable, by whichever construction the style names."""

from functools import cached_property

from depthwidth.compiler.constructions.curve import Curve
from depthwidth.compiler.constructions.design import Design, Style
from depthwidth.compiler.constructions.fold import Fold, find_fold
from depthwidth.compiler.constructions.polynomial import Polynomial
from depthwidth.compiler.constructions.spline import Spline


class Smooth:
    def __init__(self, curve: Curve) -> None:
        self._curve = curve
        self._spline, self._polynomial = Spline(curve), Polynomial(curve)

    @cached_property
    def _folded(self) -> tuple[Fold, "Smooth"] | None:
        fold = None if self._polynomial.is_quadratic else find_fold(self._curve)
        return (fold, Smooth(fold.reduced)) if fold else None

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
        return self._spline.design(price, style)
