"""The target's ball in coordinates y = M·x + c that give it radius 1."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from depthwidth.core.errors import CheckFailed
from depthwidth.core.rigor import Ball, Interval, float_up, rational
from depthwidth.target import Target
from depthwidth.target.distributions.norms import AffineNorm
from depthwidth.target.formula.graph import Formula
from depthwidth.target.formula.radial import radial_form

Array = NDArray[np.float64]

DOUBLE_ROUNDOFF = 2.0**-53
# Far enough inside float64 that a product of three entries neither overflows nor underflows.
_SMALLEST, _LARGEST = 1e-100, 1e100
# Covers the rounding of float64 sums of up to 2^27 terms of one sign, several times over.
_PADDING = 1 + 2.0**-20
_MAX_ENTRIES = 2**26


@dataclass(frozen=True, eq=False)
class Geometry:
    """The *radius* of x is the norm of y. Each entry of M and c is within 5 roundoffs."""

    norm: AffineNorm
    level: Interval
    """Encloses the norm's level on the sphere."""
    inside: bool
    matrix: Array
    offsets: Array
    corner: Array | None
    """Upper bounds of |x| on the box, if there is one."""

    @staticmethod
    def of(target: Target) -> "Geometry":
        form = radial_form(target.formula) if len(target.formula.outputs) == 1 else None
        if form is None or form.threshold is None:
            raise CheckFailed("The certificate's formula is not the indicator of a ball.")
        if len(form.norm.rows) * form.norm.dimension > _MAX_ENTRIES:
            raise CheckFailed("The certificate's norm has more entries than any network holds.")
        matrix, offsets = _unit_coordinates(form.norm, form.threshold.level)
        corner = None
        if target.box is not None:
            corner = np.array([float_up(rational(max(-lo, hi))) for lo, hi in target.box.outer])
        return Geometry(
            form.norm, form.threshold.level, form.threshold.inside, matrix, offsets, corner
        )

    @property
    def rows(self) -> int:
        return len(self.offsets)

    def sizes(self, radius: float) -> tuple[float, float]:
        """Bounds of |x_l| and of Σ|M_il·x_l| + |c_i|, for inputs out to this radius.

        Both are infinite if nothing is known, and grow no faster than the radius does.
        """
        bounds = [self._sizes_on_box]
        if self._growth is not None and math.isfinite(radius):
            with np.errstate(over="ignore", invalid="ignore"):
                bounds.append(self._sizes_within(self._growth[0] * radius + self._growth[1]))
        return min(bounds, key=lambda pair: pair[1])

    @cached_property
    def _sizes_on_box(self) -> tuple[float, float]:
        with np.errstate(over="ignore", invalid="ignore"):
            return (math.inf, math.inf) if self.corner is None else self._sizes_within(self.corner)

    def _sizes_within(self, corner: Array) -> tuple[float, float]:
        terms = float((np.abs(self.matrix) @ corner + np.abs(self.offsets)).max())
        if not math.isfinite(terms):
            return math.inf, math.inf
        return float(corner.max()) * _PADDING, terms * _PADDING + _SMALLEST

    @cached_property
    def _growth(self) -> tuple[Array, Array] | None:
        """(a, b) with |x| ≤ a·radius + b, from an approximate left inverse L of M.

        x = L(y − c) + (I − LM)x, and ‖y‖₂ is at most the radius.
        """
        rows, columns = self.matrix.shape
        tallest = np.abs(self.matrix).max(axis=0)
        if rows < columns or not tallest.all():
            return None
        # Scaling columns by powers of two is exact, and makes the inputs' units irrelevant.
        units = np.ldexp(1.0, -np.frexp(tallest)[1])
        scaled = self.matrix * units
        try:
            inverse = np.linalg.inv(scaled) if rows == columns else np.linalg.pinv(scaled)
        except np.linalg.LinAlgError:
            return None
        with np.errstate(over="ignore", invalid="ignore"):
            products = np.abs(inverse) @ np.abs(scaled).sum(axis=1)
            residuals = np.abs(np.eye(columns) - inverse @ scaled).sum(axis=1)
            defect = float((residuals + (rows + 8) * DOUBLE_ROUNDOFF * products).max()) * _PADDING
            if not defect < 0.5:
                return None
            direct = np.linalg.norm(inverse, axis=1), np.abs(inverse) @ np.abs(self.offsets)
        defect += _SMALLEST
        slope, offset = (
            (part + part.max() * defect / (1 - defect)) * units * _PADDING for part in direct
        )
        return slope, offset


def confirm_norm(graph: Formula, written: Formula) -> None:
    """Raise CheckFailed unless two graphs of one ball measure it by the same norm, up to scale.

    x² ≤ 1 and (x + 10)² + (x − 10)² ≤ 202 are one set, but a margin of 10% is far wider in the
    second.
    """
    ours, theirs = radial_form(graph), radial_form(written)
    if ours is not None and (theirs is None or ours.norm.ratio_to(theirs.norm) is None):
        raise CheckFailed("The proof measures the ball by another norm than the formula does.")


def _unit_coordinates(norm: AffineNorm, level: Interval) -> tuple[Array, Array]:
    augmented = np.zeros((len(norm.rows), norm.dimension + 1))
    for position, (terms, offset, weight) in enumerate(norm.rows):
        exact = (Ball(rational(weight)) / level.ball()).root(norm.order)
        scale = float(exact.mid())
        if not abs(Ball(scale) / exact - 1) < 2 * DOUBLE_ROUNDOFF:
            raise CheckFailed("The ball's radius is too extreme, or too loosely known, to check.")
        columns = [index for index, value in (*terms, (norm.dimension, offset)) if value]
        try:
            entries = np.array([float(v) for _, v in (*terms, (0, offset)) if v])
        except OverflowError:
            entries = np.full(len(columns), math.inf)
        with np.errstate(over="ignore"):
            sizes = np.abs([*entries, *(entries * scale)])
        if not ((sizes >= _SMALLEST) & (sizes <= _LARGEST)).all():
            raise CheckFailed(
                f"Row {position + 1} of the norm has a nonzero coefficient outside "
                f"{_SMALLEST:g} to {_LARGEST:g}, as written or divided by the radius."
            )
        augmented[position, columns] = entries * scale
    return augmented[:, :-1].copy(), augmented[:, -1].copy()
